"""Loop trees and graphs as stable text, for debugging."""

from cgra_map.dfg.graph import Graph, Use
from cgra_map.dfg.ir.tree import Item, Loop, Program
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.operations import operand_types


def graph_text(graph: Graph) -> str:
    lines = []
    for number, node in graph.nodes.items():
        count = len(node.operands)
        types = operand_types(node.opcode, node.type, node.source, count) if graph.executable else [node.type] * count
        operands = [
            f"n{each.node}" + f"@-{each.distance}" * bool(each.distance) if isinstance(each, Use) else each.show(type_)
            for each, type_ in zip(node.operands, types, strict=True)
        ]
        lines.append(f"n{number} = {node.opcode} {node.type} {', '.join(operands)}  ; {node.role}; {node.location}")
    lines += [f"order n{order.before} -> n{order.after}, distance {order.distance}" for order in graph.orders]
    return "\n".join(lines) + "\n"


def tree_text(program: Program) -> str:
    lines: list[str] = []
    names: dict[Value, str] = {}

    def name(value: Value, indent: str) -> str:
        if value.op in ("number", "symbol"):
            return repr(value)
        if value not in names:
            args = [name(arg, indent) for arg in value.args]
            names[value] = f"v{len(names)}"
            if args:
                lines.append(f"{indent}{names[value]} = {value.op} {value.type} {', '.join(args)}")
        return names[value]

    def write(items: list[Item], indent: str) -> None:
        for item in items:
            guard = "" if item.guard.op == "number" else f" if {name(item.guard, indent)}"
            if not isinstance(item, Loop):
                operands = ", ".join(name(each, indent) for each in item.operands)
                result = f"{name(item.result, indent)} = " if item.result else ""
                lines.append(f"{indent}{result}{item.op} {item.type} {operands}{guard}")
                continue
            inner = indent + "  "
            firsts = "".join(f", {name(each.value, indent)} = {name(each.first, indent)}" for each in item.carries)
            lines.append(f"{indent}loop {name(item.counter, indent)} by {item.step}{firsts}{guard}")
            write(item.body, inner)
            results = [(f"next {name(each.value, inner)}", each.next) for each in item.carries]
            results += [(f"exit {name(leaf, inner)}", value) for leaf, value in item.exits.items()]
            for label, value in [*results, ("again", item.again)]:
                lines.append(f"{inner}{label} = {name(value, inner)}")

    write(program.body, "")
    ending = f"return {name(program.result, '')}" if program.result else "return"
    return "\n".join([*lines, ending]) + "\n"

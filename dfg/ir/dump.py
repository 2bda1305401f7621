"""Loop trees, ticks and graphs as stable text, for debugging."""

from cgra_map.dfg.graph import Graph, Operand, Use
from cgra_map.dfg.ir.tick import Tick
from cgra_map.dfg.ir.tree import Effect, Item, Loop, Program
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.operations import operand_types


def _operand_text(operand: Operand, type_: str) -> str:
    if not isinstance(operand, Use):
        return operand.show(type_)
    return f"n{operand.node}@-{operand.distance}" if operand.distance else f"n{operand.node}"


def graph_text(graph: Graph) -> str:
    lines = []
    for number, node in graph.nodes.items():
        count = len(node.operands)
        types = operand_types(node.opcode, node.type, node.source, count) if graph.executable else [node.type] * count
        operands = ", ".join(map(_operand_text, node.operands, types, strict=True))
        lines.append(f"n{number} = {node.opcode} {node.type} {operands}  ; {node.role}; {node.location}")
    lines += [f"order n{order.before} -> n{order.after}, distance {order.distance}" for order in graph.orders]
    return "\n".join(lines) + "\n"


class _Listing:
    """Gives each value a name, and a line of its own before its first use."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[Value, str] = {}
        self.indent = ""

    def add(self, line: str) -> None:
        self.lines.append(self.indent + line)

    def name(self, value: Value) -> str:
        if value.op in ("number", "symbol"):
            return repr(value)
        if value not in self.names:
            args = [self.name(arg) for arg in value.args]
            self.names[value] = f"v{len(self.names)}"
            if args:
                self.add(f"{self.names[value]} = {value.op} {value.type} {', '.join(args)}")
        return self.names[value]

    def condition(self, guard: Value) -> str:
        return "" if guard.op == "number" else f" if {self.name(guard)}"

    def effect(self, effect: Effect) -> None:
        guard, operands = self.condition(effect.guard), ", ".join(map(self.name, effect.operands))
        result = f"{self.name(effect.result)} = " if effect.result else ""
        self.add(f"{result}{effect.op} {effect.type} {operands}{guard}")

    def loop(self, loop: Loop) -> None:
        guard = self.condition(loop.guard)
        firsts = "".join(f", {self.name(each.value)} = {self.name(each.first)}" for each in loop.carries)
        self.add(f"{'repeat' if loop.is_repeated else 'loop'} {self.name(loop.counter)} by {loop.step}{firsts}{guard}")
        outer = self.indent
        self.indent += "  "
        self.items(loop.body)
        results = [(f"next {self.name(each.value)}", each.next) for each in loop.carries]
        results += [(f"exit {self.name(leaf)}", value) for leaf, value in loop.exits.items()]
        for label, value in [*results, ("again", loop.again)]:
            self.add(f"{label} = {self.name(value)}")
        self.indent = outer

    def items(self, items: list[Item]) -> None:
        for item in items:
            if isinstance(item, Loop):
                self.loop(item)
            else:
                self.effect(item)

    def ending(self, result: Value | None, condition: str = "") -> str:
        self.add(f"return {self.name(result)}{condition}" if result else f"return{condition}")
        return "\n".join(self.lines) + "\n"


def tree_text(program: Program) -> str:
    listing = _Listing()
    listing.items(program.body)
    return listing.ending(program.result)


def tick_text(tick: Tick) -> str:
    listing = _Listing()
    for leaf in tick.states:
        listing.add(f"state {listing.name(leaf)} {leaf.type}  ; {leaf.role}")
    listing.add(f"running = {listing.name(tick.running)}")
    listing.items(list(tick.effects.values()))
    for leaf, state in tick.states.items():
        listing.add(f"first {listing.name(leaf)} = {listing.name(state.first)}{listing.condition(state.start)}")
        listing.add(f"next {listing.name(leaf)} = {listing.name(state.next)}{listing.condition(state.keep)}")
    return listing.ending(tick.result, listing.condition(tick.last))

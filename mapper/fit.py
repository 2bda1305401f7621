"""Rewrites a graph to use what the array has: its fused operations, and no more immediates than it allows."""

from collections import Counter
from dataclasses import replace

import networkx as nx

from arch.array import Array
from dfg.errors import UnsupportedError
from dfg.graph import Graph, Immediate, Node, Operand, Use
from dfg.operations import OPERATIONS, operand_types


def _fuse_float_sums(graph: Graph, array: Array) -> None:
    uses = Counter(use.node for _, _, use in graph.edges())
    components = nx.strongly_connected_components(graph.dependences(carried=True))
    cycle_of = {node: number for number, component in enumerate(components) for node in component}
    for number in list(graph.nodes):
        node = graph.nodes[number]
        if node.opcode != "fadd":
            continue
        options = []
        for inner, other in (node.operands, node.operands[::-1]):
            if isinstance(inner, Use) and uses[inner.node] == 1:
                first = graph.nodes[inner.node]
                opcode, operands = f"{first.opcode}_fadd", (*first.operands, other)
                if opcode in array.opcodes and sum(isinstance(each, Immediate) for each in operands) <= 1:
                    # Shortening a recurrence comes first; otherwise a product saves a slot as well as a sum does.
                    shortens = cycle_of[inner.node] == cycle_of[number]
                    options.append((shortens, first.opcode == "fmul", inner.node, opcode, operands))
        if options:
            *_, absorbed, opcode, operands = max(options, key=lambda option: option[:3])
            del graph.nodes[absorbed]
            graph.nodes[number] = replace(node, opcode=opcode, operands=operands)


def _place_constants(graph: Graph, array: Array) -> None:
    constants: dict[tuple[Immediate, str], int] = {}
    wanted = Counter(operand for node in graph.nodes.values() for operand in node.operands)
    for number, node in list(graph.nodes.items()):
        operands: list[Operand] = list(node.operands)
        immediates = [(wanted[each], at, each) for at, each in enumerate(operands) if isinstance(each, Immediate)]
        for _, position, immediate in sorted(immediates, key=lambda entry: entry[:2])[array.immediates(node.opcode) :]:
            type_ = operand_types(node.opcode, node.type, node.source)[position]
            if (immediate, type_) not in constants:
                role = f"the value {immediate.show(type_).lstrip('#')}"
                constants[immediate, type_] = graph.add(
                    Node("constant", (immediate,), node.location, type_, type_, role)
                )
            operands[position] = Use(constants[immediate, type_])
        graph.nodes[number] = replace(node, operands=tuple(operands))


def _check_operations(graph: Graph, array: Array) -> None:
    for node in graph.nodes.values():
        if node.opcode in OPERATIONS and node.opcode not in array.opcodes:
            unit = OPERATIONS[node.opcode].unit
            where = "`memory: tiles` and `operations`" if unit.startswith("mem") else "`operations`"
            advice = f"no tile of {array.name} has it; add `{unit}` under {where} in the architecture file"
            raise UnsupportedError(f"the operation {node.opcode}", advice, node.location)


def fit(graph: Graph, array: Array) -> Graph:
    fitted = Graph(graph.name, dict(graph.nodes), list(graph.orders), graph.executable)
    if graph.executable:
        _fuse_float_sums(fitted, array)
        _place_constants(fitted, array)
    _check_operations(fitted, array)
    fitted.check()
    return fitted.renumbered()

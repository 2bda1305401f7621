"""Rewrites a graph to use what the array has: its operations, its widths, and no more immediates than it allows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import networkx as nx

from cgra_map.arch.array import Array
from cgra_map.dfg import scalars
from cgra_map.dfg.behaviour import Behaviour
from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.graph import Graph, Immediate, Node, Operand, Use
from cgra_map.dfg.operations import COMMUTATIVE, OPERATIONS
from cgra_map.dfg.scalars import BOOL
from cgra_map.mapper.fit import patterns, start, widths
from cgra_map.mapper.fit.floats import with_floats_in_integers
from cgra_map.mapper.fit.narrow import narrowed
from cgra_map.mapper.fit.substitutes import mirrored, missing_operation, with_substitutes, with_the_arrays_signs
from cgra_map.mapper.fit.subwords import in_whole_words
from cgra_map.mapper.fit.word_addresses import word_addressed

# Morpher's CLT, CGT, DIV, SELECT and SEXT, as they are read.
_HYCUBE_UNITS = {"icmp_slt": "icmp_ult", "icmp_sgt": "icmp_ugt", "sdiv": "udiv", "sel": "phi", "sext": "ashr"}


def _fuse_float_sums(graph: Graph, array: Array) -> None:
    uses = Counter(use.node for _, _, use in graph.edges())
    components = nx.strongly_connected_components(graph.dependences(carried=True))
    cycle_of = {node: number for number, component in enumerate(components) for node in component}
    # A slow fused operation is kept off a recurrence that it would make longer than the slots that the graph needs.
    sizes, slots_of_a_tile = Counter(cycle_of.values()), len(graph.nodes) / len(array.tiles)
    sums_in = Counter(
        cycle_of[n] for n, node in graph.nodes.items() if node.opcode == "fadd" and sizes[cycle_of[n]] > 1
    )
    for number in list(graph.nodes):
        node = graph.nodes[number]
        if node.opcode != "fadd":
            continue
        options = []
        for inner, other in (node.operands, node.operands[::-1]):
            if isinstance(inner, Use) and uses[inner.node] == 1:
                first = graph.nodes[inner.node]
                opcode, operands = f"{first.opcode}_fadd", (*first.operands, other)
                saves_time = array.latency(opcode) <= array.latency(first.opcode) + array.latency("fadd")
                if (
                    opcode in array.opcodes
                    and saves_time
                    and sum(isinstance(each, Immediate) for each in operands) <= 1
                ):
                    # Shortening a recurrence comes first; otherwise a product saves a slot as well as a sum does.
                    shortens = cycle_of[inner.node] == cycle_of[number]
                    lengthens = not shortens and array.latency(opcode) > array.latency("fadd")
                    if not lengthens or sums_in[cycle_of[number]] * array.latency(opcode) <= slots_of_a_tile:
                        options.append((shortens, first.opcode == "fmul", inner.node, opcode, operands))
        if options:
            *_, absorbed, opcode, operands = max(options, key=lambda option: option[:3])
            del graph.nodes[absorbed]
            graph.nodes[number] = replace(node, opcode=opcode, operands=operands)


def _has_mirror_for_immediate(node: Node, array: Array) -> bool:
    """Whether `#k < x` needs a constant, where `x > #k` does not."""
    other = mirrored(node.opcode)
    is_possible = other != node.opcode and other in array.opcodes and array.takes_immediate(other, 1, 2)
    return is_possible and not array.takes_immediate(node.opcode, 0, 2)


def _place_constants(graph: Graph, array: Array) -> None:
    constants: dict[tuple[Immediate, str], int] = {}
    wanted = Counter(operand for node in graph.nodes.values() for operand in node.operands)
    for number, node in list(graph.nodes.items()):
        operands: list[Operand] = list(node.operands)
        if (node.opcode in COMMUTATIVE or node.opcode in ("icmp_eq", "icmp_ne")) and isinstance(operands[0], Immediate):
            operands.reverse()
        elif isinstance(operands[0], Immediate) and _has_mirror_for_immediate(node, array):
            node = replace(node, opcode=mirrored(node.opcode))
            operands.reverse()
        immediates = [(at, each) for at, each in enumerate(operands) if isinstance(each, Immediate)]
        allowed = [
            (at, each)
            for at, each in immediates
            if array.takes_immediate(node.opcode, at, len(operands)) and array.holds_immediate(each, graph.buffers)
        ]
        # The rarest stay, since the others can share a constant node.
        kept = sorted(allowed, key=lambda entry: wanted[entry[1]])[: array.most_immediates(node.opcode)]
        for position, immediate in (entry for entry in immediates if entry not in kept):
            type_ = array.operand_types(node.opcode, node.type, node.source)[position]
            is_narrow = scalars.width(type_) < array.description.data_width and type_[0] == "i" and type_ != BOOL
            if scalars.width(type_) > array.description.data_width or (
                is_narrow and not array.description.narrow_types
            ):
                type_ = f"i{array.description.data_width}"
            if (immediate, type_) not in constants:
                role = f"the value {immediate.show(type_).lstrip('#')}"
                opcode = "constant" if array.holds_immediate(immediate, graph.buffers) else "load_constant"
                constants[immediate, type_] = graph.add(Node(opcode, (immediate,), node.location, type_, type_, role))
            operands[position] = Use(constants[immediate, type_])
        graph.nodes[number] = replace(node, operands=tuple(operands))


def fitting_passes(graph: Graph, array: Array, custom: Sequence[Behaviour]) -> Iterator[tuple[str, Graph]]:
    """The graph after each pass, up to `finished`. `custom` has the custom operations to use wherever they match."""
    graph, description = replace(graph, nodes=dict(graph.nodes)), array.description
    for behaviour in custom:
        yield "custom-operation", (graph := patterns.with_custom_operation(graph, behaviour))
    graph = with_floats_in_integers(graph, array)
    _fuse_float_sums(graph, array)
    yield "fused", graph
    graph = with_the_arrays_signs(graph, array)
    if description.data_width < 64:
        yield "narrowed", (graph := narrowed(graph, array))
    if description.memory.addressing == "word":
        graph = in_whole_words(graph, array)
    if not description.narrow_types:
        yield "widened", (graph := widths.widened(graph, array))
    if description.memory.addressing == "word":
        yield "word-addressed", (graph := word_addressed(graph, array))
    yield "substituted", with_substitutes(patterns.with_optional_units(graph, array), array)


def computable(graph: Graph, array: Array, custom: Sequence[Behaviour]) -> Graph:
    *_, (_, graph) = fitting_passes(graph, array, custom)
    return graph


def finished(graph: Graph, array: Array) -> Graph:
    """A computable graph with its start, its end and its constants as the array needs them."""
    graph = replace(graph, nodes=dict(graph.nodes))
    if not array.restrictions.start_delays:
        graph = start.with_one_start(graph)
    if array.restrictions.returns_through_memory:
        start.store_the_result(graph)
    _place_constants(graph, array)
    if not array.restrictions.start_delays:
        start.order_after_the_start(graph)
    return _checked(graph.renumbered(), array)


def _as_on_hycube(node: Node) -> Node:
    """A bare graph has no meaning to keep, so it gets the opcode that takes the same unit there."""
    return replace(node, opcode=_HYCUBE_UNITS.get(node.opcode, node.opcode))


def fit(graph: Graph, array: Array, custom: Sequence[Behaviour] = ()) -> Graph:
    if graph.executable:
        return finished(computable(graph, array, custom), array)
    if array.description.machine_files == "hycube":
        graph = replace(graph, nodes={number: _as_on_hycube(node) for number, node in graph.nodes.items()})
    return _checked(graph, array)


def _checked(graph: Graph, array: Array) -> Graph:
    for node in graph.nodes.values():
        if node.opcode in OPERATIONS and node.opcode not in array.opcodes:
            raise missing_operation(node, array)
        if graph.executable and array.machine_lacks(node.opcode):
            advice = (
                f"the file of {array.name} gives it to tiles, but {array.machine_name(node.opcode)} is not among the "
                "`machine_opcodes`; take it out, or set `machine_files: false` to map for a variant of the machine"
            )
            raise UnsupportedError(f"the operation {node.opcode}", advice, node.location)
    graph.check()
    return graph

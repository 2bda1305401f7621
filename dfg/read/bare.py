"""Bare graphs in DOT and Morpher XML: opcodes and edges, with no data to run on."""

from collections.abc import Callable
from pathlib import Path

import networkx as nx

from cgra_map.dfg.errors import Location, read_text
from cgra_map.dfg.graph import Graph, Immediate, Node, Operand, Order, Use
from cgra_map.dfg.hints import MAX_NODES
from cgra_map.dfg.operations import COMMUTATIVE, OPERATIONS
from cgra_map.dfg.read.listing import ANY_POSITION, ListedEdge, Listing
from cgra_map.dfg.read.suffixes import Format, format_of
lazy from cgra_map.dfg.read.dot import read_dot
lazy from cgra_map.dfg.read.morpher import read_morpher

MAX_FILE_BYTES = 4 << 20

TakesImmediate = Callable[[str, int, int], bool]  # of an opcode, an operand's position, and the number of operands
_FROM_OUTSIDE = ("constant", "input", "input_pred")


def _read_listing(path: Path) -> Listing:
    text = read_text(path, MAX_FILE_BYTES)
    if format_of(path) is Format.MORPHER:
        return read_morpher(text, path)
    return read_dot(text, path)


def _check(listing: Listing) -> None:
    count = sum(not node.folds for node in listing.nodes.values())
    if not 0 < count <= MAX_NODES:
        raise listing.refusal(f"has {count} operations; it needs 1 to {MAX_NODES}")
    for node in listing.nodes.values():
        if node.opcode.endswith("_mov"):
            raise listing.refusal(f"node {node.name} is a {node.opcode}; leave moves out, since routing adds them")
    for end in (end for edge in listing.edges for end in (edge.source, edge.target)):
        if end not in listing.nodes:
            raise listing.refusal(f"an edge names node {end}, which has no opcode")


def _carry_into_started_phis(listing: Listing) -> None:
    """A phi that starts from a constant or an input takes its other value from the iteration before."""
    into_phis = [edge for edge in listing.edges if listing.nodes[edge.target].opcode == "phi" and not edge.is_order]
    started = {edge.target for edge in into_phis if listing.nodes[edge.source].opcode in _FROM_OUTSIDE}
    for edge in into_phis:
        if edge.distance is None and edge.target in started and listing.nodes[edge.source].opcode not in _FROM_OUTSIDE:
            edge.distance = 1


def _break_cycles(listing: Listing) -> None:
    """Unmarked edges that close a cycle get distance 1: those into a phi, then those that point up the file."""
    position = {name: number for number, name in enumerate(listing.nodes)}

    def enters_phi(edge: ListedEdge) -> bool:
        return listing.nodes[edge.target].opcode.startswith("phi")

    def points_up(edge: ListedEdge) -> bool:
        return position[edge.source] >= position[edge.target]

    for conditions in ((enters_phi, points_up), (enters_phi,), (points_up,)):
        within = nx.DiGraph([(edge.source, edge.target) for edge in listing.edges if not edge.distance])
        cycle_of = {name: n for n, cycle in enumerate(nx.strongly_connected_components(within)) for name in cycle}
        for edge in listing.edges:
            is_on_cycle = edge.distance is None and cycle_of[edge.source] == cycle_of[edge.target]
            if is_on_cycle and all(holds(edge) for holds in conditions):
                edge.distance = 1


def _folded(
    opcode: str, edges: list[ListedEdge], constants: set[str], takes: TakesImmediate
) -> list[ListedEdge | None]:
    """An operation's operands, with None for the one constant that it holds itself."""
    last = len(edges) - 1
    for position, edge in enumerate(edges):
        if edge.source not in constants:
            continue
        before, after = edges[:position], edges[position + 1 :]
        if takes(opcode, position, len(edges)):
            return [*before, None, *after]
        may_move = edge.position == ANY_POSITION or opcode in {*COMMUTATIVE, "icmp_eq", "icmp_ne", "constant"}
        if may_move and takes(opcode, last, len(edges)):
            return [*before, *after, None]
    return list(edges)


def read_bare_graph(path: Path, takes_immediate: TakesImmediate) -> Graph:
    listing = _read_listing(path)
    _check(listing)
    _carry_into_started_phis(listing)
    _break_cycles(listing)
    numbers = {name: number for number, name in enumerate(listing.nodes)}
    constants = {name for name, node in listing.nodes.items() if node.folds} - {edge.target for edge in listing.edges}
    graph, kept = Graph(path.stem, executable=False), set(listing.nodes) - constants
    values: dict[str, list[ListedEdge]] = {name: [] for name in listing.nodes}
    for edge in sorted(listing.edges, key=lambda edge: edge.position):
        if edge.is_order:
            graph.orders.append(Order(numbers[edge.source], numbers[edge.target], edge.distance or 0))
            kept.add(edge.source)
        else:
            values[edge.target].append(edge)
    operands: dict[str, list[Operand]] = {name: [] for name in listing.nodes}
    for name, node in listing.nodes.items():
        for routed in _folded(node.opcode, values[name], constants, takes_immediate):
            if routed:
                kept.add(routed.source)
            operands[name].append(Use(numbers[routed.source], routed.distance or 0) if routed else Immediate(0))
    for name, node in listing.nodes.items():
        if name in kept:
            given = [Immediate(0)] if name in constants else operands[name]
            location = Location(path.name, block=f"node {name}")
            graph.nodes[numbers[name]] = Node(node.opcode, tuple(given), location, role=node.role or name)
    if not nx.is_directed_acyclic_graph(within := graph.dependences(carried=False)):
        cycle = " -> ".join(list(listing.nodes)[source] for source, *_ in nx.find_cycle(within))
        raise listing.refusal(f"the cycle {cycle} has no loop-carried edge")
    return graph.renumbered()


def unknown_opcodes(graph: Graph) -> list[str]:
    return sorted({node.opcode for node in graph.nodes.values()} - set(OPERATIONS))

"""Bare graphs in DOT and Morpher XML: opcodes and edges, with no data to run on."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import networkx as nx

from cgra_map.dfg.errors import InputError, Location, read_text
from cgra_map.dfg.graph import Graph, Immediate, Node, Operand, Order, Use
from cgra_map.dfg.hints import MAX_NODES
from cgra_map.dfg.operations import OPERATIONS

SUFFIXES = (".dot", ".gv", ".xml")
MAX_FILE_BYTES = 4 << 20

_SPELLINGS = {
    "load": ("lod", "memr", "ld", "loadb", "loadh", "oload", "oloadb", "oloadh"),
    "store": ("str", "memw", "st", "storeb", "storeh", "ostore", "ostoreb", "ostoreh"),
    "constant": ("const", "movc"),
    "ashr": ("shra", "asr", "ars"),
    "lshr": ("shrl", "lsr", "rs"),
    "shl": ("lsl", "ls"),
    "sdiv": ("div",),
    "srem": ("rem",),
    "sub": ("neg",),
    "add": ("gep", "getelementptr"),
    "sel": ("select",),
    "grant_predicate": ("cmerge",),
    "icmp_eq": ("cmp", "icmp"),
    "icmp_ne": ("bne",),
    "icmp_slt": ("clt", "les"),
    "icmp_sgt": ("cgt",),
    "icmp_sge": ("bge",),
    "cast_trunc": ("cast", "trunc"),
    "return_value": ("return", "ret"),
}
_OPCODES = {spelling: opcode for opcode, spellings in _SPELLINGS.items() for spelling in spellings}
_POSITIONS = {"lhs": 0, "i1": 0, "data": 0, "rhs": 1, "i2": 1, "addr": 1}


@dataclass
class _Edge:
    source: str
    target: str
    distance: int | None  # None where the file does not say
    position: str = ""
    is_order: bool = False


@dataclass
class _Listing:
    nodes: list[tuple[str, str, str]] = field(default_factory=list)  # name, opcode, role
    edges: list[_Edge] = field(default_factory=list)
    with_constant: set[str] = field(default_factory=set)


def _number(text: str | None, what: str, path: Path) -> int | None:
    if text is not None and not re.fullmatch(r"\d{1,2}", text.strip()):
        raise InputError(f"{path}: {what} must be a whole number below 100, not {text!r}")
    return None if text is None else int(text)


def _read_dot(text: str, path: Path) -> _Listing:
    import pydot
    import pyparsing
    from pydot.dot_parser import GraphParser

    try:
        graphs = list(GraphParser.parser.parse_string(text, parse_all=True))
    except (pyparsing.ParseBaseException, RecursionError) as error:
        raise InputError(f"{path}:{getattr(error, 'lineno', 1)}: not valid DOT") from None
    if len(graphs) != 1 or graphs[0].get_type() != "digraph":
        raise InputError(f"{path}: expected exactly one `digraph`")

    def attributes(item: pydot.Node | pydot.Edge) -> dict[str, str]:
        return {key.lower(): str(value).strip('"') for key, value in item.get_attributes().items()}

    def name(end: object) -> str:
        if not isinstance(end, str):
            raise InputError(f"{path}: an edge must join two nodes, not groups of them")
        return end.split('"')[1] if end.startswith('"') else end.split(":")[0]

    listing = _Listing()
    while graphs:
        graph = graphs.pop(0)
        graphs += graph.get_subgraphs()
        for node in graph.get_nodes():
            given = attributes(node)
            opcode = given.get("opcode") or given.get("label")
            if opcode and node.get_name() not in ("node", "edge", "graph"):
                listing.nodes.append((name(node.get_name()), opcode, given.get("role", "")))
        for edge in sorted(graph.get_edges(), key=lambda edge: edge.get_sequence() or 0):
            given = attributes(edge)
            ends = name(edge.get_source()), name(edge.get_destination())
            distance = _number(given.get("distance"), "distance", path)
            listing.edges.append(_Edge(*ends, distance, given.get("operand", ""), given.get("kind") == "order"))
    return listing


def _read_morpher(text: str, path: Path) -> _Listing:
    from lxml import etree

    # Morpher writes two roots, and attributes with no space between them.
    body = re.sub(r'(="[^"<>]*")(?=\w)', r"\1 ", re.sub(r"<\?xml.*?\?>", "", text))
    try:
        root = etree.fromstring(f"<file>{body}</file>", etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise InputError(f"{path}:{error.lineno}: not valid XML: {error.msg}") from None
    listing = _Listing()
    for node in root.iter("Node"):
        name = node.get("idx", "")
        listing.nodes.append((name, (node.findtext("OP") or "").strip(), ""))
        if node.get("CONST") is not None:
            listing.with_constant.add(name)
        for output in node.iter("Output"):
            kind, distance = output.get("type", ""), _number(output.get("nextiter", "0"), "nextiter", path)
            listing.edges.append(_Edge(name, output.get("idx", ""), distance, kind, kind == "PS"))
        for parent in node.iter("RecParent"):
            listing.edges.append(_Edge(name, parent.get("idx", ""), 1, is_order=True))
    return listing


def _infer_distances(listing: _Listing, opcodes: dict[str, str]) -> None:
    """Unmarked edges that close a cycle get distance 1: those into a phi, then those that point up the file."""
    position = {name: number for number, name in enumerate(opcodes)}
    rules: tuple[Callable[[_Edge], bool], ...] = (
        lambda edge: opcodes[edge.target].startswith("phi") and position[edge.source] >= position[edge.target],
        lambda edge: opcodes[edge.target].startswith("phi"),
        lambda edge: position[edge.source] >= position[edge.target],
    )
    for closes in rules:
        within = nx.DiGraph([(edge.source, edge.target) for edge in listing.edges if not edge.distance])
        cycle_of = {name: n for n, cycle in enumerate(nx.strongly_connected_components(within)) for name in cycle}
        for edge in listing.edges:
            if edge.distance is None and cycle_of[edge.source] == cycle_of[edge.target] and closes(edge):
                edge.distance = 1


def _check(listing: _Listing, path: Path) -> None:
    if not 0 < len(listing.nodes) <= MAX_NODES:
        raise InputError(f"{path}: has {len(listing.nodes)} nodes with an opcode; it needs 1 to {MAX_NODES}")
    counts = Counter(name for name, _, _ in listing.nodes)
    for name, opcode, _ in listing.nodes:
        if counts[name] > 1:
            both = " and ".join(opcode for other, opcode, _ in listing.nodes if other == name)
            raise InputError(f"{path}: ambiguous: the node id {name} is reused, for {both}; give each its own id")
        if not opcode:
            raise InputError(f"{path}: node {name} has no opcode")
    for end in (end for edge in listing.edges for end in (edge.source, edge.target)):
        if end not in counts:
            raise InputError(f"{path}: an edge names node {end}, which has no opcode")


def read_bare_graph(path: Path) -> Graph:
    text = read_text(path, MAX_FILE_BYTES)
    listing = _read_morpher(text, path) if path.suffix.lower() == ".xml" else _read_dot(text, path)
    _check(listing, path)
    opcodes = {name: _OPCODES.get(opcode.lower(), opcode.lower()) for name, opcode, _ in listing.nodes}
    _infer_distances(listing, opcodes)
    numbers = {name: number for number, name in enumerate(opcodes)}
    graph = Graph(path.stem, executable=False)
    operands: dict[str, list[Operand]] = {name: [] for name in opcodes}
    fed = {edge.target for edge in listing.edges}
    # `constant` in our own and Neura's graphs is an operation that has already been found to need a slot.
    foldable = {name for name, opcode, _ in listing.nodes if opcode.lower() == "const" and name not in fed}
    folded, kept = set(listing.with_constant), set(opcodes) - foldable
    for edge in sorted(
        listing.edges,
        key=lambda e: int(e.position) if e.position.isdecimal() else _POSITIONS.get(e.position.lower(), 9),
    ):
        if edge.is_order:
            graph.orders.append(Order(numbers[edge.source], numbers[edge.target], edge.distance or 0))
        elif edge.source in foldable and edge.target not in folded:
            folded.add(edge.target)
            operands[edge.target].append(Immediate(0))
            continue
        else:
            operands[edge.target].append(Use(numbers[edge.source], edge.distance or 0))
        kept.add(edge.source)
    for name, _, role in listing.nodes:
        if name in kept:
            given = (*operands[name], *[Immediate(0)] * (name in listing.with_constant))
            graph.nodes[numbers[name]] = Node(
                opcodes[name], given, Location(path.name, block=f"node {name}"), role=role or name
            )
    if not graph.nodes:
        raise InputError(f"{path}: has nothing but constants")
    if not nx.is_directed_acyclic_graph(within := graph.dependences(carried=False)):
        cycle = " -> ".join(list(opcodes)[source] for source, *_ in nx.find_cycle(within))
        raise InputError(f"{path}: the cycle {cycle} has no loop-carried edge")
    return graph.renumbered()


def unknown_opcodes(graph: Graph) -> list[str]:
    return sorted({node.opcode for node in graph.nodes.values()} - set(OPERATIONS))

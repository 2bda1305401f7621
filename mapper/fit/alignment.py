"""Proves that each address is a whole number of words, for memory that cannot reach anything else.

It finds how many low bits of each value are always zero. A buffer starts at a whole word, so with words of 4 bytes
`a + 4 * i + 8` has two such bits, but a packed struct's `a + 5 * i + 1`, or `a + offset`, has none.
"""

import networkx as nx

from cgra_map.arch.array import Array
from cgra_map.dfg import scalars
from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.graph import Graph, Immediate, Node, Operand, Use
from cgra_map.dfg.operations import LOADS, RESIZES, STORES

_ALL = 64
_BUFFER = -1
_POINTER_OPERANDS = {
    **dict.fromkeys(("add", "phi", "phi_start"), slice(None)),
    **dict.fromkeys(("sub", "grant_once", "grant_predicate"), slice(1)),
    "sel": slice(1, None),
}
_KEEP_COMMON_ZEROS = {"add", "sub", "or", "xor", "smin", "smax", "umin", "umax", "phi", "phi_start"}
_KEEP_FIRSTS_ZEROS = {"grant_once", "grant_predicate", "constant", "abs", *RESIZES}


class _LowZeros:
    """Starts by assuming that every value is zero, and gives up bits until each loop agrees."""

    def __init__(self, graph: Graph, word_zeros: int, saved_pointers: set[int]) -> None:
        self.buffers, self.word_zeros = graph.buffers, word_zeros
        self.known = dict.fromkeys(graph.nodes, _ALL)
        order, before = graph.firing_order(), None
        while self.known != before:
            before = dict(self.known)
            for number in order:
                zeros = word_zeros if number in saved_pointers else self._of_result(graph.nodes[number])
                self.known[number] = min(_ALL, zeros)

    def of(self, operand: Operand) -> int:
        if not isinstance(operand, Immediate):
            return self.known[operand.node]
        zeros = (operand.number & -operand.number).bit_length() - 1 if operand.number else _ALL
        if operand.symbol is None:
            return zeros
        return min(zeros, self.word_zeros) if operand.symbol in self.buffers else 0

    def _of_result(self, node: Node) -> int:
        zeros, last = [self.of(each) for each in node.operands], node.operands[-1]
        amount = last.number % scalars.width(node.type) if isinstance(last, Immediate) and not last.symbol else None
        match node.opcode:
            case opcode if opcode in _KEEP_COMMON_ZEROS:
                return min(zeros)
            case opcode if opcode in _KEEP_FIRSTS_ZEROS:
                return zeros[0]
            case "sel":
                return min(zeros[1:])
            case "and":
                return max(zeros)
            case "mul":
                return sum(zeros)
            case "shl":
                return zeros[0] + (amount or 0)
            case "lshr" | "ashr" if amount is not None:
                return max(0, zeros[0] - amount)
        return 0


def _pointer_flow(graph: Graph) -> "nx.DiGraph[int]":
    """An edge wherever a result is an operand passed on, or moved by an offset. `_BUFFER` stands for all buffers."""
    flow: nx.DiGraph[int] = nx.DiGraph()
    flow.add_nodes_from([_BUFFER, *graph.nodes])
    for number, node in graph.nodes.items():
        for operand in node.operands[_POINTER_OPERANDS.get(node.opcode, slice(0))]:
            if isinstance(operand, Use):
                flow.add_edge(operand.node, number)
            elif operand.symbol in graph.buffers:
                flow.add_edge(_BUFFER, number)
    return flow


def _base(access: Node) -> Operand:
    return access.operands[1 if access.opcode in STORES else 0]


def _saved_pointers(graph: Graph, flow: "nx.DiGraph[int]", accesses: list[Node]) -> set[int]:
    """The loads of pointers that an earlier configuration saved: each is all that some address can come from."""
    saved: set[int] = set()
    for base in map(_base, accesses):
        origins = {base.node, *nx.ancestors(flow, base.node)} if isinstance(base, Use) else {_BUFFER}
        if _BUFFER not in origins:
            loads = {number for number in origins if graph.nodes[number].opcode in LOADS}
            if len(loads) == 1:
                saved |= loads
    return saved


def check_alignment(graph: Graph, array: Array) -> None:
    """A saved pointer is checked where it is stored, and trusted where it is loaded."""
    unit, flow = array.address_unit, _pointer_flow(graph)
    accesses = [
        node for node in graph.nodes.values() if node.opcode in LOADS | STORES and scalars.size_of(node.type) == unit
    ]
    saved = _saved_pointers(graph, flow, accesses)
    pointers = saved.union(*(nx.descendants(flow, start) for start in (_BUFFER, *saved)))
    zeros = _LowZeros(graph, unit.bit_length() - 1, saved)
    for node in accesses:
        addresses, first = [_base(node)], node.operands[0]
        if node.opcode in STORES and isinstance(first, Use) and first.node in pointers:
            addresses.append(first)
        if min(map(zeros.of, addresses)) < zeros.word_zeros:
            advice = (
                f"{array.name} loads and stores only whole words, so keep offsets and strides to multiples of {unit} "
                "bytes: drop `packed`, and count run-time offsets in elements"
            )
            raise UnsupportedError("an address that may be misaligned", advice, node.location)

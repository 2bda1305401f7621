"""How many bits each value of a graph can have, and how many of its low bits anything reads.

In `(x & 0xFFF) >> 4 & 7`, the shift's operand has 12 bits, and 3 bits of its result are wanted.
"""

from cgra_map.dfg import scalars
from cgra_map.dfg.graph import Graph, Node, Operand, Use
from cgra_map.dfg.ir.value import Interval, Value, fits, full_interval, interval_of
from cgra_map.dfg.operations import RESIZES, Trait, having
from cgra_map.mapper.fit.rewrite import constant_of

_ALL = 64
_PASS_ON_THEIR_FIRST = {"grant_predicate", "constant"}
_NEED_ONLY_LOW_BITS = having(Trait.LOW_BITS) - RESIZES | {"phi", "grant_predicate"}


def _bits_read(node: Node, position: int, wanted: int) -> int:
    """Of this operand, if so many are wanted of the node."""
    constant = constant_of(node.operands[-1 - position]) if len(node.operands) == 2 else None
    is_condition = (node.opcode, position) in (("sel", 0), ("grant_predicate", 1))
    if node.opcode == "and" and constant is not None:
        return min(wanted, constant.bit_length())
    if node.opcode in _NEED_ONLY_LOW_BITS and not is_condition:
        return wanted
    if node.opcode == "shl" and position == 0:
        return wanted
    if node.opcode in ("lshr", "ashr") and position == 0 and constant is not None:
        return min(_ALL, wanted + constant)
    return _ALL


class Widths:
    def __init__(self, graph: Graph) -> None:
        self.graph, order = graph, graph.firing_order()
        self.intervals: dict[int, Interval] = {}  # of each value, read as signed
        for number in order:
            self.intervals[number] = self._of_result(graph.nodes[number])
        self.wanted = dict.fromkeys(order, 1) | {use.node: _ALL for _, _, use in graph.edges() if use.distance}
        for number in reversed(order):
            node = graph.nodes[number]
            for position, operand in enumerate(node.operands):
                if isinstance(operand, Use):
                    read = _bits_read(node, position, self.wanted[number])
                    self.wanted[operand.node] = max(self.wanted[operand.node], read)

    def _interval(self, operand: Operand, type_: str) -> Interval:
        if (constant := constant_of(operand)) is not None:
            return (scalars.signed(constant & scalars.mask(type_), type_),) * 2
        if not isinstance(operand, Use) or operand.distance:
            return full_interval(type_)
        interval, own = self.intervals[operand.node], self.graph.nodes[operand.node].type
        if scalars.width(own) < scalars.width(type_) and interval[0] < 0:
            return 0, scalars.mask(own)  # in whole words, a narrow value has zeros above it
        return interval if fits(interval, type_) else full_interval(type_)

    def _of_result(self, node: Node) -> Interval:
        if scalars.is_float(node.type) or node.source != node.type:
            return full_interval(node.type)
        intervals = [self._interval(each, node.type) for each in node.operands]
        if node.opcode in _PASS_ON_THEIR_FIRST:
            return intervals[0]
        if node.opcode == "phi":
            return min(low for low, _ in intervals), max(high for _, high in intervals)
        operands = tuple(Value("leaf", node.type, (), 0, node.location, each) for each in intervals)
        return interval_of(node.opcode, node.type, operands)

    def signed(self, operand: Operand, type_: str) -> int:
        low, high = self._interval(operand, type_)
        return 1 + max(high, ~low).bit_length()

    def unsigned(self, operand: Operand, type_: str) -> int:
        low, high = self._interval(operand, type_)
        return scalars.width(type_) if low < 0 else max(1, high.bit_length())

    def most(self, amount: Operand, type_: str) -> int:
        """Of a shift's amount, which in C is below the width."""
        low, high = self._interval(amount, type_)
        return scalars.width(type_) - 1 if low < 0 else min(high, scalars.width(type_) - 1)

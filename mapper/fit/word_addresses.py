"""Addresses for memory that counts words. A buffer's name then stands for a word address.

Addresses that the kernel computes with stay in bytes. Where one is a sum of multiples of the word size, it gets a twin
that counts words, since a shift may take dozens of operations: `a + 4 * i + 24 * j` has the twin `a + i + 6 * j`.
"""

from dataclasses import replace

from cgra_map.arch.array import Array
from cgra_map.dfg import scalars
from cgra_map.dfg.graph import Graph, Immediate, Node, Operand, Use
from cgra_map.dfg.operations import LOADS, STORES
from cgra_map.mapper.fit.rewrite import COPY, New, Term, constant_of, new, node_for, without_copies

# For each opcode, the sets of operands that can be divided in place of its result.
_DIVIDED_THROUGH = {
    **dict.fromkeys(("add", "sub", "phi", "phi_start"), ((0, 1),)),
    **dict.fromkeys(("grant_once", "grant_predicate", "constant", "shl"), ((0,),)),
    "mul": ((1,), (0,)),
    "sel": ((1, 2),),
}


class _Converter:
    def __init__(self, graph: Graph, array: Array) -> None:
        self.old, self.graph, self.array = graph, replace(graph, nodes=dict(graph.nodes)), array
        self.unit, self.word = array.address_unit, f"i{array.description.data_width}"
        self.shift = self.unit.bit_length() - 1
        self.twins: dict[int, int] = {}
        # Starts with every node, and drops some until each loop agrees.
        self.multiples = {number for number, node in graph.nodes.items() if node.type == self.word}
        while others := {number for number in self.multiples if self._divided(graph.nodes[number]) is None}:
            self.multiples -= others

    def _is_buffer(self, operand: Operand) -> bool:
        return isinstance(operand, Immediate) and operand.symbol in self.old.buffers

    def _is_multiple(self, operand: Operand) -> bool:
        if isinstance(operand, Use):
            return operand.node in self.multiples
        return (operand.symbol is None or self._is_buffer(operand)) and operand.number % self.unit == 0

    def _divided(self, node: Node) -> tuple[int, ...] | None:
        """The operands that its twin takes divided: none for a long enough shift. None if it has no twin."""
        if node.opcode == "shl" and self.shift <= (constant_of(node.operands[1]) or 0) < scalars.width(self.word):
            return ()
        choices = _DIVIDED_THROUGH.get(node.opcode, ())
        return next((each for each in choices if all(self._is_multiple(node.operands[at]) for at in each)), None)

    def _in_bytes(self, operand: Operand) -> Term:
        if isinstance(operand, Immediate) and self._is_buffer(operand):
            start = new("shl", self.word, Immediate(0, operand.symbol), self.shift)
            return new("add", self.word, start, operand.number) if operand.number else start
        return operand

    def _twin(self, operand: Operand) -> Operand:
        if isinstance(operand, Immediate):
            if operand.symbol:
                return replace(operand, number=operand.number // self.unit)
            return Immediate(scalars.signed(operand.number, self.word) // self.unit & scalars.mask(self.word))
        if operand.node not in self.twins:
            node = self.old.nodes[operand.node]
            self.twins[operand.node] = self.graph.add(node)  # its number is needed first, for a loop
            self.graph.nodes[self.twins[operand.node]] = self._twin_node(node)
        return Use(self.twins[operand.node], operand.distance)

    def _twin_node(self, node: Node) -> Node:
        opcode, divided = node.opcode, self._divided(node) or ()
        operands = [self._twin(x) if at in divided else self._in_bytes(x) for at, x in enumerate(node.operands)]
        if not divided:
            operands[1] = Immediate((constant_of(operands[1]) or 0) - self.shift)
        if (opcode, constant_of(operands[-1])) in (("shl", 0), ("mul", 1)):
            opcode, operands = COPY, operands[:1]
        return node_for(self.graph, new(opcode, self.word, *operands), replace(node, lineage=None))

    def _in_words(self, address: Operand) -> Term:
        if self._is_multiple(address) or self._is_buffer(address):
            return self._twin(address)
        capacity = self.array.capacity
        if not capacity or not self.array.opcodes.isdisjoint({"lshr", "ashr"}):
            return new("lshr", self.word, address, self.shift)
        # A right shift is then made bit by bit, so the bits that no address has are shifted out first.
        unused = max(0, scalars.width(self.word) - (capacity - 1).bit_length())
        return new("lshr", self.word, new("shl", self.word, address, unused), unused + self.shift)

    def run(self) -> Graph:
        for number, node in self.old.nodes.items():
            at = int(node.opcode in STORES) if node.opcode in LOADS | STORES else None
            operands = [self._in_words(x) if n == at else self._in_bytes(x) for n, x in enumerate(node.operands)]
            term = New(node.opcode, node.type, node.source, tuple(operands))
            self.graph.nodes[number] = node_for(self.graph, term, node)
        return without_copies(self.graph)


def word_addressed(graph: Graph, array: Array) -> Graph:
    return _Converter(graph, array).run()

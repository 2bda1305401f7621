"""Fits values that are wider than the data path, by halving: from 64 bits to 32, and then perhaps to 16.

Each wide node becomes two, for its low and its high word, and whatever nothing needs is dropped. Most high words are:
sums and products need only their operands' low bits, and a compare needs no more if its operands are known to fit.
"""

from dataclasses import replace

import networkx as nx

from cgra_map.arch.array import Array
from cgra_map.dfg import scalars
from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.graph import Graph, Immediate, Node, Order, Use
from cgra_map.dfg.lower.orders import needed_orders
from cgra_map.dfg.operations import LOADS, OPERATIONS, RESIZES, RETURNS, STORES
from cgra_map.mapper.fit.halves import Halves, Pair
from cgra_map.mapper.fit.rewrite import COPY, New, Term, as_new, has_effect, node_for, without_copies
from cgra_map.mapper.fit.substitutes import in_simpler_operations, plus

_IMPOSSIBLE = "impossible"  # an opcode that does not outlive this pass
_WORD_BY_WORD = {"phi", "phi_start", "grant_once", "grant_predicate", "constant", "sel"}
_NO_WORD = New(_IMPOSSIBLE, scalars.WORD, scalars.WORD, ())


class _Halver:
    def __init__(self, graph: Graph, array: Array, bits: int) -> None:
        graph = graph.renumbered()
        self.old, self.array, self.halves, self.word = graph, array, Halves(bits), f"i{bits}"
        self.graph = replace(graph, nodes=dict(graph.nodes))
        self.high = {number: self.graph.add(node) for number, node in graph.nodes.items() if self.has_two(node)}
        self.step = bits // 8  # from the low word's address to the high one's
        self.wanted: dict[int, None] = {}  # the nodes whose high words something has asked for, in that order
        self.origins: dict[int, Node] = {}  # of the words that cannot be computed
        self.known: dict[int, tuple[New, Pair | Term]] = {}

    def is_wide(self, type_: str) -> bool:
        return scalars.width(type_) > self.halves.bits

    def has_two(self, node: Node) -> bool:
        return self.is_wide(node.type) and node.opcode not in RETURNS

    def fitting(self, type_: str) -> str:
        return self.word if self.is_wide(type_) else type_

    def pair(self, term: Term) -> Pair:
        if isinstance(term, Immediate):
            return self.halves.of_immediate(term, term.symbol in self.old.buffers)
        if isinstance(term, Use):
            if term.node not in self.high:
                return Pair(term, _NO_WORD)
            # An extension is looked through, so that its high word can be seen to be zero.
            if self.old.nodes[term.node].opcode == "zext" and not term.distance:
                return self.pair(as_new(self.old.nodes[term.node]))
            self.wanted[term.node] = None
            return Pair(term, Use(self.high[term.node], term.distance))
        if id(term) not in self.known:
            self.known[id(term)] = term, self.split(term)  # holding the term keeps its id from being reused
        result = self.known[id(term)][1]
        return result if isinstance(result, Pair) else Pair(result, _NO_WORD)

    def low(self, term: Term) -> Term:
        return term if isinstance(term, Use) else self.pair(term).low

    def low_word(self, term: New) -> Term:
        """From the operands' low words alone."""
        operands = tuple(map(self.low, term.operands))
        if term.opcode in RESIZES and self.fitting(term.type) == self.fitting(term.source):
            return operands[0]
        return New(term.opcode, self.fitting(term.type), self.fitting(term.source), operands)

    def resized(self, term: New) -> Pair | Term:
        signed = term.opcode == "sext"
        if not self.is_wide(term.type):
            return self.low_word(term)
        if not self.is_wide(term.source):
            return self.halves.extended(self.low_word(term), signed)
        return self.halves.clean(self.pair(term.operands[0]), term.source, signed)

    def split(self, term: New) -> Pair | Term:
        """Whatever the operands' values are."""
        if not (self.is_wide(term.type) or self.is_wide(term.source)):
            return self.low_word(term)
        pairs = [self.pair(each) for each in term.operands]
        if term.opcode in _WORD_BY_WORD:
            condition = {"sel": 0, "grant_predicate": 1}.get(term.opcode)
            highs = tuple(each.low if at == condition else each.high for at, each in enumerate(pairs))
            return Pair(self.low_word(term), New(term.opcode, self.word, self.word, highs))
        if term.opcode in RESIZES:
            return self.resized(term)
        if term.opcode == "cast_bits":
            return pairs[0]
        is_of_floats = scalars.is_float(term.type) or scalars.is_float(term.source)
        if term.opcode not in OPERATIONS or (is_of_floats and term.opcode not in ("fneg", "fabs")):
            return _NO_WORD
        if not is_of_floats and (result := self.halves.computed(term.opcode, term.source, pairs[0], pairs[-1])):
            return result
        return self.pair(in_simpler_operations(term))

    def word_of_access(self, node: Node, at: int) -> New:
        values = [self.pair(each)[at] for each in node.operands[: node.opcode in STORES]]
        address, *indexes = node.operands[len(values) :]
        base = plus(self.word, self.low(address), at * self.step)
        extended = [self.low_word(New("sext", self.word, node.source, (each,))) for each in indexes]
        return self.halves.op(node.opcode, *values, base, *(self.halves.op("shl", each, 1) for each in extended))

    def word_of(self, node: Node, at: int) -> Term:
        """The low word for 0, and the high one for 1. It uses what is known of the operands' sizes."""
        term, types = as_new(node), {node.type, node.source}
        if has_effect(node):
            return self.word_of_access(node, at) if self.has_two(node) else self.low_word(term)
        if node.opcode in self.array.functions:
            types = {node.type, *self.array.operand_types(node.opcode, node.type, node.source)}
            return _NO_WORD if any(map(self.is_wide, types)) else self.low_word(term)
        floats = set(filter(scalars.is_float, types))
        if node.exact_bits <= self.halves.bits and not any(map(self.is_wide, floats)):
            if not at:
                return self.low_word(term)
            if node.exact_bits and node.opcode != "shl" and not floats:  # then its result fits a word too
                return self.halves.sign(self.low_word(term))
        return self.pair(term)[at]

    def define(self, number: int, node: Node, at: int) -> None:
        term, before = self.word_of(node, at), len(self.graph.nodes)
        like = node
        if node.address:
            like = replace(node, address=replace(node.address, constant=node.address.constant + at * self.step))
        if at or node.exact_bits > self.halves.bits or not isinstance(term, New) or term.opcode != node.opcode:
            # What the next halving finds here may need all its bits.
            like = replace(like, exact_bits=self.halves.bits, has_natural_operands=False)
        term = term if isinstance(term, New) else self.halves.op(COPY, term)
        self.graph.nodes[number] = node_for(self.graph, term, like)
        self.origins |= dict.fromkeys([number, *range(before, len(self.graph.nodes))], node)

    def define_all(self) -> None:
        for number, node in self.old.nodes.items():
            self.define(number, node, 0)
            if node.opcode in STORES and number in self.high:
                self.wanted[number] = None
        done: set[int] = set()
        while pending := [number for number in self.wanted if number not in done]:
            for number in pending:
                self.define(self.high[number], self.old.nodes[number], 1)
            done.update(pending)

    def orders(self) -> list[Order]:
        """An order that a value kept between a load and a later effect may now hold for only one of its words."""
        old, within = self.old, self.old.dependences(carried=False)
        effects = {number for number, node in old.nodes.items() if has_effect(node)}
        implied = [
            Order(load, effect, 0)
            for load in sorted(effects)
            if old.nodes[load].opcode in LOADS
            for effect in sorted(effects & nx.descendants(within, load))
        ]
        words = {number: {number, self.high.get(number, number)} & self.graph.nodes.keys() for number in effects}
        return [
            Order(before, after, order.distance)
            for order in dict.fromkeys([*old.orders, *implied])
            for before in sorted(words[order.before])
            for after in sorted(words[order.after])
        ]

    def refusal(self, node: Node) -> UnsupportedError:
        widest = max(node.type, node.source, key=scalars.width)
        bits = self.array.description.data_width
        advice = f"the data path of {self.array.name} has {bits} bits, and cannot do this in parts; use a narrower type"
        return UnsupportedError(f"{node.opcode} on a value of type {widest}", advice, node.location)

    def run(self) -> Graph:
        graph = self.graph
        self.define_all()
        roots = [number for number, node in graph.nodes.items() if node.opcode in STORES | RETURNS]
        # A load stays for its orders' sake, but not a word of one that nothing reads.
        graph.drop_unused(roots + [n for n, node in self.old.nodes.items() if has_effect(node) and n not in self.high])
        for number, node in graph.nodes.items():
            if node.opcode == _IMPOSSIBLE:
                raise self.refusal(self.origins[number])
        if not graph.nodes.keys().isdisjoint(self.high.values()):
            graph.orders = needed_orders(graph, self.orders())
        return without_copies(graph)


def narrowed(graph: Graph, array: Array) -> Graph:
    bits = scalars.width(scalars.WORD)
    while bits > array.description.data_width:
        bits //= 2
        graph = _Halver(graph, array, bits).run()
    return graph

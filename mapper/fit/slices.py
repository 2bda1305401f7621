"""Cuts a graph that runs once into slices, each of which becomes a configuration of its own.

It works on the array's own operations, so even one long division can be cut. A value that a later slice needs is stored
in a cell. If it may be false, a flag says whether it is true:

    x = grant_predicate(a, c)           first slice     flag = 0;  flag = 1 if x is true;  cell = x
    y = x + 1                           second slice    x = load(grant_predicate(cell, load flag));  y = x + 1

Values that are true under the same conditions share a flag.
"""

from dataclasses import dataclass, field, replace

import networkx as nx

from cgra_map.arch.array import Array
from cgra_map.dfg import scalars
from cgra_map.dfg.graph import Graph, Immediate, Node, Operand, Order, Use
from cgra_map.dfg.lower.orders import needed_orders
from cgra_map.dfg.operations import RETURNS
from cgra_map.dfg.scalars import BOOL
from cgra_map.mapper.fit.rewrite import New, Term, has_effect, new, node_for, rewritten
from cgra_map.mapper.fit.substitutes import with_substitutes

CELL_BYTES = 8
LABEL = "saved values"

_MOST_COPIED = 3  # operations on immediates; a value that takes no more is computed again
_SHORTEST = 0.7  # a slice may give up all but this share of its length, to end where fewer values cross

Doubts = frozenset[int]  # the nodes that can make a value false


def can_be_sliced(graph: Graph) -> bool:
    return not graph.is_oversized and not any(use.distance for _, _, use in graph.edges())


def _doubts(graph: Graph) -> dict[int, Doubts]:
    doubts: dict[int, Doubts] = {}
    for number in graph.firing_order():
        node = graph.nodes[number]
        inherited = Doubts().union(*(doubts[use.node] for use in node.uses))
        # These are true under conditions of their own. On some machines `grant_once` ignores its operand's.
        decides = node.opcode == "grant_predicate" or (bool(inherited) and node.opcode in ("phi", "grant_once"))
        doubts[number] = Doubts({number}) if decides else inherited
    return doubts


def _cheap_to_copy(graph: Graph) -> set[int]:
    cones: dict[int, set[int]] = {}
    for number in graph.firing_order():
        node = graph.nodes[number]
        if not has_effect(node) and all(use.node in cones for use in node.uses):
            cone = {number}.union(*(cones[use.node] for use in node.uses))
            if len(cone) <= _MOST_COPIED:
                cones[number] = cone
    return set(cones)


def _depth_first(graph: Graph) -> list[int]:
    """Each value comes just before its first use, so that few wait at any point. The return comes last."""
    needs, start = graph.dependences(carried=False).reverse(), -1
    effects = [number for number in graph.firing_order() if has_effect(graph.nodes[number])]
    needs.add_edges_from((start, n) for n in sorted(effects, key=lambda n: graph.nodes[n].opcode in RETURNS))
    return list(nx.dfs_postorder_nodes(needs, start))[:-1]


@dataclass(frozen=True)
class Progress:
    """What the slices so far have done."""

    position: int = 0  # among the slicer's nodes
    cells: dict[int | Doubts, int] = field(default_factory=dict)  # the number of each value's, and of each flag


class Slicer:
    def __init__(self, graph: Graph, array: Array, buffer: str) -> None:
        """`buffer` names the private buffer for the cells."""
        self.graph, self.array, self.buffer = graph, array, buffer
        self.doubts, self.copied = _doubts(graph), _cheap_to_copy(graph)
        self.nodes = [number for number in _depth_first(graph) if number not in self.copied]
        self.last_use = {use.node: at for at, number in enumerate(self.nodes) for use in graph.nodes[number].uses}

    def is_done(self, progress: Progress) -> bool:
        return progress.position == len(self.nodes)

    def needed_later(self, start: int, stop: int) -> list[int]:
        return [number for number in self.nodes[start:stop] if self.last_use.get(number, 0) >= stop]

    def next_slice(self, progress: Progress, most_nodes: int) -> tuple[Graph, Progress]:
        """Besides so many of the graph's nodes, it has those that it copies, and the cells' loads and stores."""
        start, stop = progress.position, len(self.nodes)
        if start + most_nodes < stop:
            stops = range(start + most_nodes, start + int(_SHORTEST * most_nodes), -1)
            stop = min(stops, key=lambda each: len(self.needed_later(start, each)))
        writer = _SliceWriter(self, dict(progress.cells))
        return writer.written(start, stop), Progress(stop, writer.cells)


class _SliceWriter:
    def __init__(self, slicer: Slicer, cells: dict[int | Doubts, int]) -> None:
        self.slicer, self.cells, self.whole, self.array = slicer, cells, slicer.graph, slicer.array
        self.graph = replace(self.whole, nodes={}, orders=[], buffers=self.whole.buffers | {slicer.buffer})
        self.word = f"i{self.array.description.data_width}"
        self.here: dict[int | Doubts, Use] = {}  # each value and flag that this slice has

    def add(self, term: New, like: Node, role: str) -> Use:
        plain = Node(term.opcode, (), like.location, role=role, purpose="control")
        if term.opcode in ("load", "store"):
            plain = replace(plain, buffer=LABEL, groups=frozenset({self.slicer.buffer}))
        return Use(self.graph.add(node_for(self.graph, term, plain)))

    def cell(self, key: int | Doubts) -> Immediate:
        number = self.cells.setdefault(key, len(self.cells))
        return Immediate(number * CELL_BYTES // self.array.address_unit, self.slicer.buffer)

    def once(self, immediate: Immediate) -> New:
        return new("grant_once", self.word, immediate)

    def saved_type(self, type_: str) -> str:
        """A whole word, since memory may have no other size."""
        return type_ if scalars.width(type_) == scalars.width(self.word) else self.word

    def has_own_width(self, type_: str) -> bool:
        is_narrow = scalars.width(type_) < scalars.width(self.word)
        return is_narrow and (self.array.description.narrow_types or scalars.is_float(type_))

    def as_word(self, value: Term, type_: str) -> Term:
        integer = f"i{scalars.width(type_)}"
        bits = New("cast_bits", integer, type_, (value,)) if scalars.is_float(type_) else value
        return New("zext", self.word, integer, (bits,)) if self.has_own_width(type_) else bits

    def from_word(self, word: Use, like: Node) -> Use:
        integer = f"i{scalars.width(like.type)}"
        value = New("cast_trunc", integer, self.word, (word,))
        if scalars.is_float(like.type):
            value = New("cast_bits", like.type, integer, (value,))
        return self.add(value, like, like.role)

    def load(self, number: int) -> Use:
        node, doubts = self.whole.nodes[number], self.slicer.doubts[number]
        address = self.once(self.cell(number))
        if doubts:
            if doubts not in self.here:
                flag = new("load", self.word, self.once(self.cell(doubts)))
                self.here[doubts] = self.add(flag, node, "whether saved values are true")
            address = new("grant_predicate", self.word, self.cell(number), self.here[doubts])
        word = self.add(new("load", self.saved_type(node.type), address), node, f"saved {node.role}")
        return self.from_word(word, node) if self.has_own_width(node.type) else word

    def store(self, number: int) -> None:
        node, doubts, value = self.whole.nodes[number], self.slicer.doubts[number], self.here[number]
        saved = self.as_word(value, node.type) if self.has_own_width(node.type) else value
        self.add(new("store", self.saved_type(node.type), saved, self.once(self.cell(number))), node, "save a value")
        if doubts and doubts not in self.cells:
            one = new("add", self.word, new("mul", self.word, self.as_word(value, node.type), 0), 1)
            stores = [new("store", self.word, each, self.once(self.cell(doubts))) for each in (0, one)]
            first, second = (self.add(each, node, "save whether it is true") for each in stores)
            self.graph.orders.append(Order(first.node, second.node, 0))

    def operand(self, operand: Operand) -> Operand:
        if not isinstance(operand, Use):
            return operand
        if operand.node not in self.here:
            number = operand.node
            self.here[number] = self.copy(number) if number in self.slicer.copied else self.load(number)
        return self.here[operand.node]

    def copy(self, number: int) -> Use:
        node = self.whole.nodes[number]
        return Use(self.graph.add(replace(node, operands=tuple(map(self.operand, node.operands)))))

    def written(self, start: int, stop: int) -> Graph:
        graph, own = self.graph, self.slicer.nodes[start:stop]
        for number in own:
            self.here[number] = self.copy(number)
        for number in self.slicer.needed_later(start, stop):
            self.store(number)
        last = self.whole.nodes[own[-1]]
        end = self.here[own[-1]]
        if last.opcode not in RETURNS:
            end = self.add(new("return_void", BOOL, new("grant_once", BOOL, 1)), last, "end of the slice")
        inner = [each for each in self.whole.orders if not each.distance and {each.before, each.after} <= set(own)]
        orders = [Order(self.here[each.before].node, self.here[each.after].node, 0) for each in inner]
        orders += [Order(n, end.node, 0) for n, node in graph.nodes.items() if has_effect(node) and n != end.node]
        graph.orders = needed_orders(graph, graph.orders + orders)
        return with_substitutes(rewritten(graph, lambda node: node), self.array)

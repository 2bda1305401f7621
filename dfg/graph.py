"""The predicated dataflow graph: every node fires once per iteration."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

lazy import networkx as nx  # cgra-sim starts a fifth sooner without it

from cgra_map.dfg import scalars
from cgra_map.dfg.address import Address
from cgra_map.dfg.errors import Location
from cgra_map.dfg.lineage import Lineage, Purpose
from cgra_map.dfg.operations import OPERATIONS, STORES
from cgra_map.dfg.scalars import WORD

_HIGH = ".high"


@dataclass(frozen=True)
class Use:
    """The result of another node, from `distance` iterations ago."""

    node: int
    distance: int = 0


@dataclass(frozen=True)
class Immediate:
    """A bit pattern; with a symbol, a signed offset from that argument's value or that buffer's address."""

    number: int
    symbol: str | None = None

    def shifted_right(self, bits: int) -> Immediate:
        """For the upper words of an argument: `arg0.high32` stands for (arg0 + the offset) >> 32."""
        name, earlier = self.argument_and_shift
        return replace(self, symbol=f"{name}{_HIGH}{earlier + bits}")

    @property
    def argument_and_shift(self) -> tuple[str, int]:
        found = re.fullmatch(rf"(.+){re.escape(_HIGH)}(16|32|48)", self.symbol or "")
        return (found[1], int(found[2])) if found else (self.symbol or "", 0)

    def show(self, type_: str) -> str:
        if self.symbol is None:
            return "#" + scalars.show(scalars.from_bits(self.number, type_), type_)
        return f"{self.symbol}{self.number:+}" if self.number else self.symbol


Operand = Use | Immediate


@dataclass(frozen=True)
class Node:
    opcode: str
    operands: tuple[Operand, ...]
    location: Location
    type: str = WORD
    source: str = WORD  # see `operand_types`
    role: str = ""
    exact_bits: int = 0  # the narrowest data path that computes it right, from operands whose low bits are right
    has_natural_operands: bool = False  # none is negative
    purpose: Purpose = "data"
    is_spill: bool = False  # an access that passes a value between configurations
    buffer: str = ""  # what a load or store reaches, in the source's words
    groups: frozenset[str] = frozenset()  # one name for each set of its buffers that may overlap
    is_indirect: bool = False  # whether data decides where in that buffer
    address: Address | None = None  # of a load or store
    lineage: Lineage | None = None  # None for loop control and address arithmetic, and in a bare graph

    @property
    def is_steering(self) -> bool:
        """Whether it only passes a value on, or holds it back."""
        return self.opcode in OPERATIONS and OPERATIONS[self.opcode].unit in ("grant", "phi", "phi_const", "constant")

    @property
    def uses(self) -> list[Use]:
        return [operand for operand in self.operands if isinstance(operand, Use)]


@dataclass(frozen=True)
class Order:
    """`after` of `distance` iterations later must not overtake `before`."""

    before: int
    after: int
    distance: int


@dataclass
class Graph:
    name: str
    nodes: dict[int, Node] = field(default_factory=dict)
    orders: list[Order] = field(default_factory=list)
    buffers: frozenset[str] = frozenset()  # the symbols that are addresses
    is_oversized: bool = False  # too large to map, so its orders were not worked out
    executable: bool = True  # False for a bare graph, which has structure but no meaning

    def add(self, node: Node) -> int:
        number = next(reversed(self.nodes), -1) + 1
        self.nodes[number] = node
        return number

    def edges(self) -> Iterator[tuple[int, int, Use]]:
        """Each (consumer, operand position, use)."""
        for number, node in self.nodes.items():
            for position, operand in enumerate(node.operands):
                if isinstance(operand, Use):
                    yield number, position, operand

    def dependences(self, carried: bool) -> nx.DiGraph[int]:
        """Uses and orders as one digraph, with or without those that cross iterations."""
        digraph: nx.DiGraph[int] = nx.DiGraph()
        digraph.add_nodes_from(self.nodes)
        digraph.add_edges_from((use.node, user) for user, _, use in self.edges() if carried or not use.distance)
        digraph.add_edges_from((order.before, order.after) for order in self.orders if carried or not order.distance)
        return digraph

    def firing_order(self) -> list[int]:
        return list(nx.lexicographical_topological_sort(self.dependences(carried=False)))

    def order_gap(self, order: Order) -> int:
        """Cycles that an order needs: a store shows to other accesses one cycle later."""
        is_return = self.nodes[order.after].opcode.startswith("return")
        return int(self.nodes[order.before].opcode in STORES and not is_return)

    def drop_unused(self, roots: list[int]) -> None:
        live, pending = set(roots), list(roots)
        while pending:
            new = {use.node for use in self.nodes[pending.pop()].uses} - live
            live |= new
            pending += new
        self.nodes = {number: node for number, node in self.nodes.items() if number in live}

    def renumbered(self) -> Graph:
        """The same graph, numbered from 0 in firing order."""
        new = {old: number for number, old in enumerate(self.firing_order())}
        nodes = {
            number: replace(
                self.nodes[old],
                operands=tuple(
                    Use(new[operand.node], operand.distance) if isinstance(operand, Use) else operand
                    for operand in self.nodes[old].operands
                ),
            )
            for old, number in new.items()
        }
        orders = [Order(new[order.before], new[order.after], order.distance) for order in self.orders]
        return replace(self, nodes=nodes, orders=orders)

    def check(self) -> None:
        """Asserts what every pass may rely on."""
        for _, _, use in self.edges():
            assert use.node in self.nodes, f"node {use.node} is used but missing"
        assert nx.is_directed_acyclic_graph(self.dependences(carried=False)), "a cycle within one iteration"
        if self.executable:
            for number, node in self.nodes.items():
                known = OPERATIONS.get(node.opcode)
                assert not known or len(node.operands) == known.arity, f"node {number} has the wrong arity"
            for user, position, use in self.edges():
                is_back_edge = self.nodes[user].opcode in ("phi_start", "phi_const") and position == 1
                assert use.distance <= is_back_edge, f"node {user} uses an earlier iteration without a phi_start"

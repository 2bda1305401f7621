"""A fitted graph and an array as numbered tables, which is all that the search sees."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from cgra_map.arch.array import Array
from cgra_map.arch.routing.network import FREE
from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.graph import Graph, Node, Use
from cgra_map.dfg.operations import LOADS, RETURNS, STORES
from cgra_map.mapper.banking import Banking
from cgra_map.mapper.fabric import Fabric, Flags, Ints, ints


class Edge(NamedTuple):
    """`target`, `distance` iterations later, starts at least `delay` cycles after `source`."""

    source: int
    target: int
    distance: int
    delay: int
    is_routed: bool  # it carries a value, whose travel adds to the delay
    starts_in_register: bool = False
    ends_in_register: bool = False

    @property
    def kind(self) -> int:
        """Which of the fabric's tables of travel applies."""
        return 1 + 2 * self.starts_in_register + self.ends_in_register if self.is_routed else 0


def _needs_register(array: Array, user: Node, position: int, use: Use) -> bool:
    """Whether an operand cannot be read straight from a link."""
    if array.restrictions.register_operands.get(user.opcode) == position:
        return True
    # A link's tokens are taken one for each firing, apart from the first firing of a phi's second operand. At any other
    # distance a token would be missing or left over, so a move takes them, into a register.
    skips_first_firing = user.opcode in ("phi_start", "phi_const") and position == 1
    return array.is_elastic and use.distance != int(skips_first_firing)


class Problem:
    """Holds only what is true of every legal mapping, and no choices, since the bounds are taken from it."""

    def __init__(self, graph: Graph, fabric: Fabric) -> None:
        self.graph, self.fabric, self.size = graph, fabric, len(graph.nodes)
        nodes, array = graph.nodes, fabric.array
        needs_register: dict[tuple[int, int, int], bool] = {}
        for user, position, use in graph.edges():
            is_required = _needs_register(array, nodes[user], position, use)
            key = use.node, user, use.distance
            needs_register[key] = is_required or needs_register.get(key, False)
        self.latency = [array.latency(node.opcode) for node in nodes.values()]
        self.starts_in_register = [
            array.restrictions.loads_into_registers and node.opcode in LOADS for node in nodes.values()
        ]
        self.edges = [
            Edge(source, target, distance, self.latency[source], True, self.starts_in_register[source], ends)
            for (source, target, distance), ends in needs_register.items()
        ]
        self.edges += [Edge(o.before, o.after, o.distance, array.order_gap(graph, o), False) for o in graph.orders]
        self.edges.sort()
        by_opcode = {
            opcode: tuple(
                n for n, tile in enumerate(fabric.tiles) if opcode in tile.opcodes or opcode not in array.opcodes
            )
            for opcode in {node.opcode for node in nodes.values()}
        }
        self.allowed = [by_opcode[node.opcode] for node in nodes.values()]
        self.ties = self._ties()
        for tied in self.ties:
            tiles = self._tiles_for_all(tied)
            for node in tied:
                self.allowed[node] = tiles
        self.busy = [array.busy_cycles(node.opcode) for node in nodes.values()]
        self.in_constant_ring = [
            array.description.immediates.within_one_ii and len(node.uses) < len(node.operands)
            for node in nodes.values()
        ]
        self.end = next((n for n, node in nodes.items() if node.opcode in RETURNS and graph.executable), -1)

    def _ties(self) -> list[list[int]]:
        """The sets of nodes that must share a tile. An elastic array keeps an order only within a tile."""
        array = self.fabric.array
        pairs: nx.Graph[int] = nx.Graph()
        if array.is_elastic:
            pairs.add_edges_from((order.before, order.after) for order in self.graph.orders)
        if array.restrictions.one_storing_tile:
            nx.add_path(pairs, [number for number, node in self.graph.nodes.items() if node.opcode in STORES])
        return sorted(sorted(tied) for tied in nx.connected_components(pairs) if len(tied) > 1)

    def _tiles_for_all(self, tied: list[int]) -> tuple[int, ...]:
        tiles = set.intersection(*(set(self.allowed[node]) for node in tied))
        if not tiles:
            opcodes = ", ".join(sorted({self.graph.nodes[node].opcode for node in tied}))
            advice = f"this array keeps order only within a tile, and no tile has all of {opcodes}"
            raise UnsupportedError("this order of effects", advice, self.graph.nodes[tied[0]].location)
        return tuple(sorted(tiles))

    def with_ties_on(self, tiles: list[int]) -> Problem:
        """The narrower problem in which each tied set has its tile. Its bounds say nothing about this one."""
        narrower = copy(self)
        narrower.allowed = list(self.allowed)
        vars(narrower).pop("kinds", None)
        for tied, tile in zip(self.ties, tiles, strict=True):
            for node in tied:
                narrower.allowed[node] = (tile,)
        return narrower

    @cached_property
    def banking(self) -> Banking:
        return Banking(self.graph, self.fabric.array.description.memory)

    @cached_property
    def edge_table(self) -> NDArray[np.void]:
        return np.array(self.edges, list(Edge.__annotations__.items()))

    @cached_property
    def kinds(self) -> tuple[Ints, Flags]:
        """Each node's kind, and whether a (kind, tile) is allowed. The same tiles can run all nodes of a kind."""
        numbers = {tiles: number for number, tiles in enumerate(dict.fromkeys(self.allowed))}
        table = np.zeros((len(numbers), len(self.fabric.tiles)), np.bool_)
        for tiles, number in numbers.items():
            table[number, tiles] = True
        return ints([numbers[tiles] for tiles in self.allowed]), table

    @cached_property
    def depth(self) -> int:
        """The fewest cycles that one iteration can take."""
        start = [0] * self.size
        for edge in self.edges:
            if not edge.distance:
                start[edge.target] = max(start[edge.target], start[edge.source] + edge.delay)
        return 1 + max(start)

    def earliest(self, ii: int) -> list[int]:
        """Each node's first possible cycle, at an II that its recurrences allow."""
        start, changed = [0] * self.size, True
        while changed:
            changed = False
            for source, target, distance, delay, *_ in self.edges:
                if (time := start[source] + delay - distance * ii) > start[target]:
                    start[target], changed = time, True
        return start

    def gap(self, edge: Edge, source_tile: int, target_tile: int, ii: int) -> int:
        """The fewest cycles from the start of the source to that of the target, on these tiles."""
        return edge.delay + int(self.fabric.travel[edge.kind, source_tile, target_tile]) - edge.distance * ii

    def late_edges(self, tiles: Sequence[int], cycles: Sequence[int], ii: int) -> list[Edge]:
        return [
            edge
            for edge in self.edges
            if cycles[edge.target] - cycles[edge.source] < self.gap(edge, tiles[edge.source], tiles[edge.target], ii)
        ]

    def start_of(self, node: int, tile: int, cycle: int) -> tuple[int, int]:
        """The point and the cycle in which the node's routes begin."""
        return int(self.fabric.starts[int(self.starts_in_register[node]), tile]), cycle + self.latency[node] - 1

    def end_of(self, edge: Edge, tile: int, cycle: int, ii: int) -> tuple[int, int]:
        """The point and the cycle in which the edge's route ends, given where and when its target starts."""
        return int(self.fabric.ends[int(edge.ends_in_register), tile]), cycle + edge.distance * ii

    def claims_of(self, node: int, tile: int, cycle: int) -> list[tuple[int, int]]:
        """The resources that an operation takes from the routes, each with its cycle."""
        unit = self.fabric.network.units[tile]
        claims = [(unit.slot, cycle + each) for each in range(self.busy[node])]
        claims.append((unit.output, cycle + self.latency[node] - 1))
        return [claim for claim in claims if claim[0] != FREE]

    @cached_property
    def heights(self) -> list[int]:
        """The fewest cycles from each node to the end of its iteration."""
        height = [0] * self.size
        for edge in reversed(self.edges):
            if not edge.distance:
                height[edge.source] = max(height[edge.source], height[edge.target] + edge.delay)
        return height

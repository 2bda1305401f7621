"""What a mapper is asked, and what it answers. Ours and a user's have this one interface."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import networkx as nx

from cgra_map.arch.routing.network import Kind, Network
from cgra_map.mapper.problem import Edge, Problem


class Budget:
    """The clock. Work is sized by counts, so results depend on it only once it has run out."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.deadline = time.monotonic() + seconds
        self.stopped_by: str | None = None

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def is_spent(self) -> bool:
        if not self.stopped_by and self.seconds_left <= 0:
            self.stopped_by = "time limit"
        return bool(self.stopped_by)


class Effort(Enum):
    QUICK = "quick"  # one try of many
    THOROUGH = "thorough"  # the II above has been mapped
    LAST = "last"  # likewise, the other tries have failed, and this graph is worth a long one
    POLISH = "polish"  # this II has been mapped, and a shorter pipeline is wanted


class Step(NamedTuple):
    way: int  # in the network
    cycle: int  # in which the value sets out, counted as the producer's cycle is


@dataclass(frozen=True)
class Placement:
    """By node: its tile's number, and the cycle in which it starts. `routes` are by edge, from result to operand."""

    tiles: list[int]
    cycles: list[int]
    routes: dict[int, list[Step]] | None = None
    made_by: str = ""

    @property
    def length(self) -> int:
        return 1 + max(self.cycles) - min(self.cycles)

    def starting_at(self, first: int) -> Placement:
        shift = first - min(self.cycles)
        routes = self.routes and {
            edge: [Step(way, cycle + shift) for way, cycle in route] for edge, route in self.routes.items()
        }
        return replace(self, cycles=[cycle + shift for cycle in self.cycles], routes=routes)


class Wait(Enum):
    """What can run out besides a resource. The values are the words in reports."""

    TRAVEL = "travel time"
    START_DELAYS = "start delays"


Shortage = Kind | Wait


@dataclass(frozen=True)
class Infeasible:
    """Proved: no mapping has this II, even with plenty of everything but the operations' own slots and these."""

    resources: tuple[Shortage, ...]


@dataclass(frozen=True)
class Unknown:
    shortage: Shortage | None = None  # what seemed to run out
    nearly: Placement | None = None  # the best that was found; it overbooks something, or lacks routes
    conflicts: float = math.inf  # in `nearly`


Answer = Placement | Infeasible | Unknown


@dataclass(frozen=True)
class Task:
    problem: Problem
    ii: int
    seed: int = 0
    effort: Effort = Effort.QUICK
    budget: Budget = field(default_factory=Budget)
    hint: Placement | None = None  # a mapping to shorten

    @cached_property
    def graph(self) -> nx.MultiDiGraph[int]:
        """An edge's key is its number. Nodes are numbered so that edges of distance 0 lead upward."""
        problem = self.problem
        graph: nx.MultiDiGraph[int] = nx.MultiDiGraph()
        for number, node in problem.graph.nodes.items():
            timing = {"latency": problem.latency[number], "busy": problem.busy[number]}
            graph.add_node(number, opcode=node.opcode, tiles=problem.allowed[number], **timing)
        for number, edge in enumerate(problem.edges):
            graph.add_edge(edge.source, edge.target, number, distance=edge.distance, is_routed=edge.is_routed)
        return graph

    @cached_property
    def array(self) -> nx.DiGraph[int]:
        fabric = self.problem.fabric
        array: nx.DiGraph[int] = nx.DiGraph()
        for number, tile in enumerate(fabric.tiles):
            array.add_node(number, position=tile.position, opcodes=tile.opcodes, registers=tile.registers)
        for link in fabric.array.links:
            array.add_edge(fabric.tile_numbers[link.source], fabric.tile_numbers[link.target], latency=link.latency)
        return array

    @property
    def network(self) -> Network:
        return self.problem.fabric.network

    @property
    def edges(self) -> list[Edge]:
        return self.problem.edges

    @property
    def ties(self) -> list[list[int]]:
        """The sets of nodes that must share a tile."""
        return self.problem.ties

    def stalls(self, placement: Placement) -> float:
        """The cycles that each iteration is likely to wait for memory banks."""
        return self.problem.banking.stalls(placement.cycles, self.ii)

    def gap(self, edge: int, source_tile: int, target_tile: int) -> int:
        """The fewest cycles from the start of the edge's source to that of its target. It can be negative."""
        return self.problem.gap(self.problem.edges[edge], source_tile, target_tile, self.ii)


Mapper = Callable[[Task], Answer | None]

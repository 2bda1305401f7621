"""What a placement and its routes take of the network's resources."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from cgra_map.arch.routing.network import FREE, Kind, Network
from cgra_map.mapper.problem import Problem
from cgra_map.mapper.task import Placement, Step

Cell = tuple[int, int]  # a resource and a slot

STEPS = Kind.SLOTS, Kind.LINKS, Kind.PORTS  # the routes' length counts these


def holds_of(network: Network, route: list[Step]) -> Iterator[tuple[int, int]]:
    """Each (store, cycle) in which the route has its value in that store."""
    for entry, leaving in pairwise(route):
        way = network.ways[entry.way]
        if network.points[way.target].rounds:
            yield from ((way.target, cycle) for cycle in range(entry.cycle + way.cycles, leaving.cycle + 1))


class Usage:
    """The routes of one value pay only once for what they share."""

    def __init__(self, problem: Problem, ii: int) -> None:
        self.problem, self.ii, self.network = problem, ii, problem.fabric.network
        self.taken: Counter[Cell] = Counter()
        self.steps: dict[tuple[int, Step], list[Step]] = {}  # (value, step) -> a route that has it
        self.holds: set[tuple[int, int, int]] = set()  # (value, store, cycle)
        self.nodes_in: dict[Cell, list[int]] = defaultdict(list)
        self.edges_in: dict[Cell, list[int]] = defaultdict(list)

    def add_node(self, node: int, tile: int, cycle: int) -> None:
        for resource, claimed in self.problem.claims_of(node, tile, cycle):
            self.taken[resource, claimed % self.ii] += 1
            self.nodes_in[resource, claimed % self.ii].append(node)

    def _claim(self, edge: int, resource: int, cycle: int, is_new: bool) -> None:
        if resource != FREE:
            self.taken[resource, cycle % self.ii] += is_new
            self.edges_in[resource, cycle % self.ii].append(edge)

    def add_routes(self, routes: Iterable[tuple[int, list[Step]]]) -> None:
        for edge, route in routes:
            value = self.problem.edges[edge].source
            for step in route:
                self._claim(edge, self.network.ways[step.way].resource, step.cycle, (value, step) not in self.steps)
                self.steps.setdefault((value, step), route)
            for store, cycle in holds_of(self.network, route):
                self._claim(edge, self.network.points[store].room, cycle - 1, (value, store, cycle) not in self.holds)
                self.holds.add((value, store, cycle))

    def room(self, resource: int, cycle: int) -> int:
        return self.network.resources[resource].capacity - self.taken.get((resource, cycle % self.ii), 0)

    def overbooked(self) -> list[Cell]:
        return [cell for cell in self.taken if self.room(*cell) < 0]

    def route_length(self) -> int:
        """Moves that take a slot, hops, and reads and writes of registers."""
        ways, resources = self.network.ways, self.network.resources
        return sum(resources[ways[step.way].resource].kind in STEPS for _, step in self.steps)

    @staticmethod
    def of(problem: Problem, ii: int, placement: Placement) -> Usage:
        usage = Usage(problem, ii)
        for node, (tile, cycle) in enumerate(zip(placement.tiles, placement.cycles, strict=True)):
            usage.add_node(node, tile, cycle)
        usage.add_routes((placement.routes or {}).items())
        return usage

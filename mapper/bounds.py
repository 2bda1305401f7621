"""Lower bounds on II, each with its reason."""

from collections import Counter
from dataclasses import dataclass

from cgra_map.dfg.operations import OPERATIONS
from cgra_map.mapper.problem import Edge, Problem


@dataclass(frozen=True)
class Bounds:
    recurrence: int
    cycle: tuple[Edge, ...]  # the recurrence that sets it
    units: int
    unit_kind: str  # `tiles`, `memory`, `unpipelined`, `ordered`, or the kinds of unit that are scarcest
    unit_demand: int
    unit_supply: int

    @property
    def ii(self) -> int:
        return max(self.recurrence, self.units)


def _cycle_in(reached_by: list[Edge | None]) -> list[Edge]:
    walk_of = [-1] * len(reached_by)
    for start in range(len(reached_by)):
        node, path = start, []
        while walk_of[node] < 0 and (edge := reached_by[node]):
            walk_of[node] = start
            path.append(edge)
            node = edge.source
        if walk_of[node] == start:
            return path[[edge.target for edge in path].index(node) :][::-1]
    return []


def _cycle_longer_than(problem: Problem, ii: int) -> list[Edge]:
    """Bellman-Ford, which stops as soon as its tree of longest paths closes on itself."""
    start = [0] * problem.size
    reached_by: list[Edge | None] = [None] * problem.size
    while True:
        changed = False
        for edge in problem.edges:
            if (time := start[edge.source] + edge.delay - edge.distance * ii) > start[edge.target]:
                start[edge.target], reached_by[edge.target], changed = time, edge, True
        if not changed:
            return []
        if cycle := _cycle_in(reached_by):
            return cycle


def recurrence_bound(problem: Problem) -> tuple[int, tuple[Edge, ...]]:
    """A cycle of edges must fit into the iterations that it spans."""
    ii = 0
    critical: list[Edge] = []
    while cycle := _cycle_longer_than(problem, ii):
        critical = cycle
        ii = -(-sum(edge.delay for edge in cycle) // sum(edge.distance for edge in cycle))
    return max(1, ii), tuple(critical)


def unit_bound(problem: Problem) -> tuple[int, str, int, int]:
    """The operations that only some set of tiles can run must fit into those tiles' slots."""
    demand: Counter[frozenset[int]] = Counter()
    for (allowed, cycles), count in Counter(zip(problem.allowed, problem.busy, strict=True)).items():
        demand[frozenset(allowed)] += cycles * count
    everything = frozenset(range(len(problem.fabric.tiles)))
    groups = dict.fromkeys([everything, *demand, *(a | b for a in demand for b in demand)])
    need = {tiles: sum(count for allowed, count in demand.items() if allowed <= tiles) for tiles in groups}
    tiles = max(groups, key=lambda tiles: need[tiles] / len(tiles))
    nodes = [
        node
        for node, allowed in zip(problem.graph.nodes.values(), problem.allowed, strict=True)
        if tiles >= set(allowed)
    ]
    units = sorted({OPERATIONS[node.opcode].unit if node.opcode in OPERATIONS else node.opcode for node in nodes})
    kind = (
        "tiles"
        if tiles == everything
        else "memory"
        if all(unit.startswith("mem") for unit in units)
        else ", ".join(units)
    )
    if problem.fabric.array.is_elastic and len(tiles) == 1 < len(everything) and {"mem", "return"} & set(units):
        kind = "ordered"
    if max(problem.busy) * len(tiles) > need[tiles] and max(problem.busy) > 1:
        return max(problem.busy), "unpipelined", max(problem.busy), 1
    return -(-need[tiles] // len(tiles)), kind, need[tiles], len(tiles)


def lower_bounds(problem: Problem) -> Bounds:
    recurrence, cycle = recurrence_bound(problem)
    return Bounds(recurrence, cycle, *unit_bound(problem))

"""CP-SAT placement and modulo scheduling, in a neighbourhood of a placement that may still have late values.

The free nodes may take any of the nearest tiles that can run them; every node may move in time.
"""

from collections import Counter
from itertools import pairwise

from ortools.sat.python import cp_model

from cgra_map.mapper.cpsat.solver import solved
from cgra_map.mapper.problem import Edge, Placement, Problem, ints

Sum = cp_model.LinearExpr | int

_CHOICES = 16


class PlacementModel:
    def __init__(self, problem: Problem, ii: int, start: Placement, free: set[int], horizon: int) -> None:
        self.problem, self.ii, self.model = problem, ii, cp_model.CpModel()
        self.hops: list[list[int]] = problem.fabric.hops.tolist()
        self.time = [self.model.new_int_var(earliest, horizon, "") for earliest in problem.earliest(ii)]
        self.on_tile: list[dict[int, cp_model.IntVar]] = []
        for node, (allowed, now) in enumerate(zip(problem.allowed, start.tile.tolist(), strict=True)):
            near = sorted(allowed, key=self.hops[now].__getitem__)[:_CHOICES] if node in free else [now]
            self.on_tile.append({tile: self.model.new_bool_var("") for tile in sorted(near)})
        self.slot = [self.model.new_int_var(0, ii - 1, "") for _ in self.time]
        self.extra_hops: list[Sum] = []
        self.one_tile_each()
        self.one_operation_per_slot(horizon)
        if any(problem.in_constant_ring):
            self.immediates_within_one_ii(horizon)
        for edge in problem.edges:
            self.value_arrives_in_time(edge)
        self.prefer_short_pipeline_and_routes()
        for node, choices in enumerate(self.on_tile):
            self.model.add_hint(self.time[node], int(start.time[node]))
            self.model.add_hint(self.slot[node], int(start.time[node]) % ii)
            for tile, chosen in choices.items():
                self.model.add_hint(chosen, tile == int(start.tile[node]))

    def lag(self, edge: Edge) -> Sum:
        return self.time[edge.target] - self.time[edge.source] + edge.distance * self.ii

    def one_tile_each(self) -> None:
        for choices in self.on_tile:
            self.model.add_exactly_one(choices.values())

    def one_operation_per_slot(self, horizon: int) -> None:
        """A tile starts one operation in each of the II cycles."""
        cells: dict[int, list[cp_model.IntervalVar]] = {}
        for time, slot, choices, busy in zip(self.time, self.slot, self.on_tile, self.problem.busy, strict=True):
            self.model.add(time == slot + self.ii * self.model.new_int_var(0, horizon // self.ii, ""))
            for tile, chosen in choices.items():
                # An unpipelined one may run over the end of the round, into the next.
                for start in [slot, slot - self.ii][: 1 + (busy > 1)]:
                    cells.setdefault(tile, []).append(
                        self.model.new_optional_fixed_size_interval_var(start, busy, chosen, "")
                    )
        for intervals in cells.values():
            self.model.add_no_overlap(intervals)

    def immediates_within_one_ii(self, horizon: int) -> None:
        first = [self.model.new_int_var(0, horizon, "") for _ in self.hops]
        for time, choices, in_ring in zip(self.time, self.on_tile, self.problem.in_constant_ring, strict=True):
            for tile, chosen in choices.items() if in_ring else ():
                self.model.add_linear_constraint(time - first[tile], 0, self.ii - 1).only_enforce_if(chosen)

    def value_arrives_in_time(self, edge: Edge) -> None:
        """A consumer waits for its producer's latency, and one more cycle for each hop after the first."""
        sources, targets = self.on_tile[edge.source], self.on_tile[edge.target]
        travel = {(a, b): edge.travel(self.hops[a][b]) for a in sources for b in targets}
        steps = sorted(set(travel.values()))
        extra: Sum = steps[0]
        for shorter, cycles in pairwise(steps):
            takes_this_long = self.model.new_bool_var("")
            extra += (cycles - shorter) * takes_this_long
            for a, chosen in sources.items():
                close = [other for b, other in targets.items() if travel[a, b] < cycles]
                if len(close) < len(targets):
                    self.model.add_bool_or([~chosen, takes_this_long, *close])
        self.model.add(self.lag(edge) >= edge.delay + extra)
        self.extra_hops.append(extra)

    def prefer_short_pipeline_and_routes(self) -> None:
        fan_out = Counter(edge.source for edge in self.problem.edges if edge.is_routed)
        costs = [
            round(4 * fan_out[edge.source] ** -0.5) * (self.lag(edge) + self.ii * extra)
            for edge, extra in zip(self.problem.edges, self.extra_hops, strict=True)
            if edge.is_routed
        ]
        length = 24 * self.ii * self.time[self.problem.end] if self.problem.end >= 0 else 0
        self.model.minimize(sum(costs) + length)

    def solve(self, effort: float, seconds: float, seed: int) -> Placement | None:
        """`effort` is in CP-SAT's deterministic time, so the answer depends on the clock only if `seconds` run out."""
        solver = solved(self.model, effort, random_seed=seed % (1 << 31), max_time_in_seconds=max(seconds, 0.01))
        if not solver:
            return None
        tiles = [next(tile for tile, chosen in choices.items() if solver.value(chosen)) for choices in self.on_tile]
        return Placement(ints(tiles), ints([solver.value(time) for time in self.time]))

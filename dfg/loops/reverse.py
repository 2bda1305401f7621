"""Runs a loop backwards where an outer counter sets its start. Rows of a tile then share their columns.

for i < n: for j = i; j < n; j++: ... a[j]        for i < n: for c < n - i: ... a[n - 1 - c]
"""

from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.linear import linear
from cgra_map.dfg.ir.tree import Item, Loop, Rewriter, nests_in, reachable, values_used
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.loops.distances import Distances


class Reverser(Rewriter):
    def __init__(self, build: Builder, distances: Distances, body: list[Item]) -> None:
        super().__init__(build)
        self.distances, self.changed = distances, list[Loop]()
        self.nests = {nest[-1]: nest for nest in nests_in(body)}

    def __call__(self, value: Value) -> Value:
        """Lets the outer counter cancel."""
        copy = super().__call__(value)
        if copy.op in ("add", "sub"):
            plain = self.build.sum(linear(copy), copy.type)
            self.done[value] = copy = plain if plain.leaves < copy.leaves else copy
        return copy

    def _starts_at_an_outer_counter(self, loop: Loop) -> bool:
        assert loop.limit
        starts = {atom for atom, scale in linear(loop.limit).terms if atom.is_counter and scale < 0}
        sums = [value for value in reachable(values_used(loop.body)) if value.op == "add"]
        return any(loop.counter in value.leaves and not value.leaves.isdisjoint(starts) for value in sums)

    def _can_reverse(self, loop: Loop) -> bool:
        is_free = not loop.carries and not loop.exits and not any(self.distances.carried_by(loop))
        return is_free and self.distances.formulas.runs_as_often_as_its_limit(self.nests[loop])

    def loop(self, loop: Loop, guard: Value) -> list[Item]:
        if not loop.limit or not self._starts_at_an_outer_counter(loop) or not self._can_reverse(loop):
            return super().loop(loop, guard)
        self.changed.append(loop)
        limit = self(loop.limit)
        copy = self.start_loop(loop, guard, limit, 1)
        self.done[loop.counter] = self.build("sub", self.build("add", limit, -1), copy.counter)
        copy.body = self.items(loop.body)
        return [copy]

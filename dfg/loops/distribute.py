"""Distribution: one loop over several inner nests becomes a loop for each, so that each can fill the array.

for i: { for j: c[i][j] *= b;  for k: ... }        for i: for j: c[i][j] *= b
                                                   for i: for k: ...
"""

from dataclasses import replace
from itertools import pairwise

from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.tree import Item, Loop, Rewriter, effects_in, results_of, values_used
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.loops.distances import Distances
from cgra_map.dfg.loops.split import cuts_between_loops


def _can_cut(loop: Loop, position: int, distances: Distances) -> bool:
    """No value crosses the cut, and nothing after it is needed before it in a later iteration."""
    before, after = loop.body[:position], loop.body[position:]
    made = {result for item in before for result in results_of(item)}
    if any(not value.leaves.isdisjoint(made) for value in values_used(after)):
        return False
    early = {effect for effect, _ in effects_in(before)}
    return not any(a.effect not in early and b.effect in early for a, b, _ in distances.carried_by(loop))


def _cuts(loop: Loop, distances: Distances) -> list[int]:
    if not loop.limit or loop.carries or loop.exits:
        return []
    return [position for position in cuts_between_loops(loop.body) if _can_cut(loop, position, distances)]


class Distributor(Rewriter):
    """Distributes the outermost loops that allow it."""

    def __init__(self, build: Builder, distances: Distances) -> None:
        super().__init__(build)
        self.distances, self.changed = distances, list[Loop]()

    def loop(self, loop: Loop, guard: Value) -> list[Item]:
        if not (cuts := _cuts(loop, self.distances)):
            return super().loop(loop, guard)
        self.changed.append(loop)
        parts = [replace(loop, body=loop.body[start:end]) for start, end in pairwise([0, *cuts, len(loop.body)])]
        return [copy for part in parts for copy in self.fork().loop(part, guard)]

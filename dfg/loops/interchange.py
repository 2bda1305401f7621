"""Interchange: swaps an innermost loop with the loop around it, which moves a recurrence out or a shared cell in.

for i: for j: a[i][j] += a[i][j-1]        for j: for i: a[i][j] += a[i][j-1]
"""

from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.tree import Effect, Item, Loop, Rewriter, effects_in
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.loops.distances import Distances


def _can_swap(outer: Loop, distances: Distances) -> bool:
    inner = outer.body[-1] if outer.body else None
    if not isinstance(inner, Loop) or inner.children or len(outer.children) > 1:
        return False
    if any(not loop.limit or loop.carries or loop.exits for loop in (outer, inner)):
        return False
    if any(not control.leaves.isdisjoint(outer.defined()) for control in inner.controls):
        return False
    # What stands between the two headers moves inside, so it has to be a load that nothing changes.
    stores = [effect for effect, _ in effects_in(outer.body) if not effect.result]
    for item in outer.body[:-1]:
        assert isinstance(item, Effect)
        if item.op != "load" or any(distances.between(item, each) or distances.between(each, item) for each in stores):
            return False
    return all(box[1][0] >= 0 for _, _, box in distances.carried_by(outer))


class Interchanger(Rewriter):
    def __init__(self, build: Builder, distances: Distances) -> None:
        super().__init__(build)
        self.distances, self.changed = distances, list[Loop]()

    def loop(self, loop: Loop, guard: Value) -> list[Item]:
        if not _can_swap(loop, self.distances):
            return super().loop(loop, guard)
        self.changed.append(loop)
        (inner,) = loop.children
        outside = self.start_loop(
            inner, self.build.both(guard, self(inner.guard)), inner.limit and self(inner.limit), 1
        )
        inside = self.start_loop(loop, self.build.true, loop.limit and self(loop.limit), 1)
        self.done |= {inner.counter: outside.counter, loop.counter: inside.counter}
        inside.body = self.items([*loop.body[:-1], *inner.body])
        outside.body = [inside]
        return [outside]

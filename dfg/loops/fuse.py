"""Fusion: two loops of one length that follow each other become one, and share their control and their loads.

for i < n: b[i] = a[i] + 1        for i < n: { b[i] = a[i] + 1;  s += b[i] }
for i < n: s += b[i]
"""

from dataclasses import replace

from cgra_map.dfg.interface import Interface
from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.tree import Item, Loop, Rewriter, effects_in, values_used
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.loops.distances import Distances, carrying_level


class Fuser(Rewriter):
    """Fuses each such pair, and then the loops inside it that have become neighbours."""

    def __init__(self, build: Builder, interface: Interface) -> None:
        super().__init__(build)
        self.interface, self.changed = interface, list[Loop]()

    def _joined(self, first: Loop, second: Loop) -> Loop | None:
        if not first.limit or first.controls != second.controls:
            return None
        if any(not value.leaves.isdisjoint(first.exits) for value in values_used([second])):
            return None
        moved = Rewriter(self.build, {second.counter: first.counter})
        leaves = [moved.fresh(carry.value) for carry in second.carries]
        later = moved.items(second.body)
        carries = [replace(c, value=leaf, next=moved(c.next)) for c, leaf in zip(second.carries, leaves, strict=True)]
        exits = first.exits | {leaf: moved(value) for leaf, value in second.exits.items()}
        joined = replace(first, body=[*first.body, *later], carries=[*first.carries, *carries], exits=exits)
        # The second loop's accesses all came after the first's, so none may now meet one of a later iteration.
        distances = Distances(self.build, [joined], self.interface)
        for early, _ in effects_in(first.body):
            for late, _ in effects_in(later):
                if (
                    early.buffers
                    and late.buffers
                    and any(carrying_level(box) == 0 for box in distances.between(late, early))
                ):
                    return None
        self.changed.append(second)
        return replace(joined, body=self._fused(joined.body))

    def _fused(self, items: list[Item]) -> list[Item]:
        kept: list[Item] = []
        for item in items:
            previous = kept[-1] if kept else None
            if isinstance(previous, Loop) and isinstance(item, Loop) and (joined := self._joined(previous, item)):
                kept[-1] = joined
            else:
                kept.append(item)
        return kept

    def items(self, items: list[Item], condition: Value | None = None) -> list[Item]:
        return self._fused(super().items(items, condition))

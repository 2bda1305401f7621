"""Within one iteration: reuses loaded and stored values, and drops stores that are overwritten unread."""

from dataclasses import replace

from cgra_map.dfg.interface import Interface
from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.linear import difference
from cgra_map.dfg.ir.tree import Effect, Item, Loop, Rewriter
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.loops.dependence import Access, can_overlap
from cgra_map.dfg.lower.predicate import holds

_WINDOW = 256  # accesses looked back over


class Reuser(Rewriter):
    def __init__(self, build: Builder, interface: Interface) -> None:
        super().__init__(build)
        self.interface = interface

    def _covers(self, wide: Effect, narrow: Effect) -> bool:
        """Whether `wide` happens whenever `narrow` does."""
        known = frozenset(self.build.conjuncts(narrow.guard))
        return all(holds(part, known) for part in self.build.conjuncts(wide.guard))

    def _meeting(self, effect: Effect, earlier: list[Item]) -> list[tuple[Effect, bool]]:
        """The earlier accesses that may meet this one, latest first, each with whether it is to the same place."""
        access, found = Access.of(effect, self.interface), []
        for item in earlier[: -_WINDOW - 1 : -1]:
            if isinstance(item, Loop):
                break
            other = Access.of(item, self.interface)
            if not other.groups.isdisjoint(access.groups):
                gap = difference(access.address, other.address)
                if can_overlap(gap, other, access, []):
                    found.append((item, not gap.terms and not gap.constant and item.type == effect.type))
        return found

    def items(self, items: list[Item], condition: Value | None = None) -> list[Item]:
        kept: list[Item] = []
        for item in items:
            if isinstance(item, Loop) or not item.buffers:
                kept += super().items([item], condition)
                continue
            probe = replace(item, operands=tuple(map(self, item.operands)), guard=self(item.guard))
            for other, is_same_place in self._meeting(probe, kept):
                if item.result and is_same_place and self._covers(other, probe):
                    self.done[item.result] = other.result or other.operands[1]
                    break
                if not item.result and not other.result and is_same_place and self._covers(probe, other):
                    kept.remove(other)
                elif bool(item.result) != bool(other.result):
                    break
            if not item.result or item.result not in self.done:
                kept += super().items([item], condition)
        return kept

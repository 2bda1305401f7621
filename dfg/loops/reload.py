"""Loads again what LLVM carries over from the iteration before. A tile shares such loads more cheaply than that.

p = a[0];  for i: { q = a[i+1];  b[i] = p + q;  p = q }        for i: b[i] = a[i] + a[i+1]
"""

from dataclasses import replace

from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.conditions import covers
from cgra_map.dfg.ir.linear import linear
from cgra_map.dfg.ir.tree import Carry, Effect, Item, Loop, Program, Rewriter, values_used
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.loops.distances import Distances, carrying_level


def _load_of(value: Value, items: list[Item]) -> Effect | None:
    return next((each for each in items if isinstance(each, Effect) and each.buffers and each.result is value), None)


def _is_read_only(items: list[Item]) -> bool:
    return all(isinstance(each, Effect) and each.result for each in items)


class Reloader(Rewriter):
    def __init__(self, build: Builder, distances: Distances) -> None:
        super().__init__(build)
        self.distances, self.changed = distances, list[Loop]()
        self.firsts: set[Value] = set()  # the loads before the loops, which may no longer be needed

    def _reload(self, loop: Loop, carry: Carry, before: list[Item]) -> Effect | None:
        """The load that gives the carried value, at the top of the body."""
        build, first, load = self.build, _load_of(carry.first, before), _load_of(carry.next, loop.body)
        if not first or not load or load.guard is not build.true or not covers(build, first.guard, loop.guard):
            return None
        address = load.operands[0]
        if address.leaves & loop.defined() != {loop.counter} or not _is_read_only(before[before.index(first) :]):
            return None
        earlier = Rewriter(build, {loop.counter: build("add", loop.counter, -1)})(address)
        if linear(Rewriter(build, {loop.counter: build.number(0)})(earlier)) != linear(first.operands[0]):
            return None
        stores = [each for each in loop.body if isinstance(each, Effect) and not each.result]
        if any(carrying_level(box) is None for store in stores for box in self.distances.between(load, store)):
            return None
        self.firsts.add(self(carry.first))
        return replace(load, operands=(earlier,), result=carry.value)

    def items(self, items: list[Item], condition: Value | None = None) -> list[Item]:
        copies: list[Item] = []
        for position, item in enumerate(items):
            if isinstance(item, Loop) and not item.children:
                loads = {carry: self._reload(item, carry, items[:position]) for carry in item.carries}
                self.changed += [item for load in loads.values() if load]
                body = [*filter(None, loads.values()), *item.body]
                item = replace(item, body=body, carries=[carry for carry, load in loads.items() if not load])
            copies += super().items([item], condition)
        return copies

    def _without(self, items: list[Item], unused: set[Value]) -> list[Item]:
        return [
            replace(each, body=self._without(each.body, unused)) if isinstance(each, Loop) else each
            for each in items
            if isinstance(each, Loop) or each.result not in unused
        ]

    def program(self, program: Program) -> Program:
        copy = super().program(program)
        used = {leaf for value in (*values_used(copy.body), *filter(None, [copy.result])) for leaf in value.leaves}
        return Program(self._without(copy.body, self.firsts - used), copy.result)

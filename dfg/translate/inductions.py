"""Finds the counters that LLVM has hidden, as where `y + 1` is computed on two paths and joined by a phi."""

from dataclasses import replace

from cgra_map.dfg import scalars
from cgra_map.dfg.ir.linear import difference
from cgra_map.dfg.ir.tree import Carry, Item, Loop, Rewriter
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.translate.trips import count_trips


def _step(carry: Carry) -> int | None:
    if scalars.is_float(carry.value.type) or carry.value.type == scalars.BOOL:
        return None
    change = difference(carry.next, carry.value)
    return None if change.terms else change.constant


class Inductions(Rewriter):
    """A carried value that moves by a constant becomes a function of its loop's counter."""

    def loop(self, loop: Loop, guard: Value) -> list[Item]:
        build = self.build
        steps = {carry: step for carry in loop.carries if (step := _step(carry)) is not None}
        if not steps:
            return super().loop(loop, guard)
        build.location, counted = loop.location, Rewriter(build)
        for carry, step in steps.items():
            moved = build("mul", build.resize(loop.counter, carry.value.type, False), step)
            counted.done[carry.value] = build("add", carry.first, moved)
        plain = replace(
            loop,
            body=counted.items(loop.body),
            carries=[replace(carry, next=counted(carry.next)) for carry in loop.carries if carry not in steps],
            again=counted(loop.again),
            exits={leaf: counted(value) for leaf, value in loop.exits.items()},
        )
        if not plain.limit:
            count_trips(build, plain, plain.guard)
        return super().loop(plain, guard)

"""Unroll-and-jam: several iterations of a loop share the ticks of the one loop inside it."""

from cgra_map.dfg.interface import Interface
from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.tree import Carry, Item, Loop, Rewriter, values_used
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.loops.dependence import Dependences
from cgra_map.dfg.loops.unroll import iteration


def can_jam(build: Builder, outer: Loop, interface: Interface) -> bool:
    """Whether the outer iterations are independent until the inner loop has ended, and run it equally long."""
    if len(outer.children) != 1 or not outer.trips:
        return False
    (inner,) = outer.children
    if inner.children or not inner.limit or not (inner.limit.leaves | inner.guard.leaves).isdisjoint(outer.defined()):
        return False
    carried = {carry.value for carry in outer.carries}
    if any(not value.leaves.isdisjoint(carried) for value in values_used(outer.body[: outer.body.index(inner) + 1])):
        return False
    dependences = Dependences(build, [outer], interface)
    return not any(
        dependences.meet_across(a, b, 0) and not dependences.keeps_order_when_jammed(a, b)
        for a in dependences.accesses
        for b in dependences.accesses
        if "store" in (a.effect.op, b.effect.op)
    )


class Jammer(Rewriter):
    def __init__(self, build: Builder, outer: Loop, factor: int) -> None:
        super().__init__(build)
        self.outer, self.factor = outer, factor

    def loop(self, loop: Loop, guard: Value) -> list[Item]:
        if loop is not self.outer:
            return super().loop(loop, guard)
        build, (inner,) = self.build, loop.children
        position = loop.body.index(inner)
        wider = self.start_loop(loop, guard, loop.limit, self.factor)
        shared = self.start_loop(inner, self(inner.guard), inner.limit and self(inner.limit), 1)
        copies = [self.fork() for _ in range(self.factor)]
        for number, copy in enumerate(copies):
            copy.done[loop.counter] = build("add", wider.counter, number)
            wider.body += copy.items(loop.body[:position])
            values = [build.leaf(carry.value.type, carry.value.role, True) for carry in inner.carries]
            inside = iteration(copy, inner, shared.counter, values)
            shared.body += inside.items(inner.body)
            for value, carry in zip(values, inner.carries, strict=True):
                shared.carries.append(Carry(value, copy(carry.first), inside(carry.next)))
            shared.exits |= {copy.fresh(leaf): inside(value) for leaf, value in inner.exits.items()}
        wider.body.append(shared)
        wider.carries = [
            Carry(build.leaf(c.value.type, c.value.role, True), self(c.first), c.next) for c in loop.carries
        ]
        carried = [carry.value for carry in wider.carries]
        for copy in copies:
            after = iteration(copy, loop, copy(loop.counter), carried)
            wider.body += after.items(loop.body[position + 1 :])
            carried = [after(carry.next) for carry in loop.carries]
        for carry, value in zip(wider.carries, carried, strict=True):
            carry.next = value
        wider.exits = {self.fresh(leaf): after(value) for leaf, value in loop.exits.items()}
        return [wider]

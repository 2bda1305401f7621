"""Unrolling: each innermost loop does several iterations in a tick. One that is used up gives way to its parent."""

from dataclasses import replace

from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.tree import Carry, Item, Loop, Program, Rewriter, continues
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.operations import COMMUTATIVE


def _is_reduction(build: Builder, carry: Carry) -> bool:
    update = carry.next
    if build.identity(update.op, update.type) is None or len(update.args) != 2:
        return False
    orders = [update.args, update.args[::-1]] if update.op in COMMUTATIVE else [update.args]
    return any(old is carry.value and not change.recurrent for old, change in orders)


def iteration(outside: Rewriter, loop: Loop, counter: Value, carried: list[Value]) -> Rewriter:
    """The values of one copy of a loop's body."""
    inside = outside.fork()
    inside.done[loop.counter] = counter
    inside.done |= {carry.value: value for carry, value in zip(loop.carries, carried, strict=True)}
    return inside


def _in_full(values: Rewriter, loop: Loop, trips: int) -> list[Item]:
    items: list[Item] = []
    carried = [carry.first for carry in loop.carries]
    for trip in range(trips):
        inside = iteration(Rewriter(values.build), loop, values.build.number(trip * loop.step), carried)
        items += inside.items(loop.body, loop.guard)
        carried = [inside(carry.next) for carry in loop.carries]
    values.done |= {leaf: inside(value) for leaf, value in loop.exits.items()}
    return items


def _by_factor(values: Rewriter, loop: Loop, factor: int, is_exact: bool) -> Loop:
    """Unless the trip count is a multiple of the factor, each copy but the first has a guard of its own."""
    build = values.build
    wider = values.start_loop(loop, loop.guard, loop.limit, factor)
    wider.carries = [Carry(build.leaf(c.value.type, c.value.role, True), c.first, c.next) for c in loop.carries]
    carried = [carry.value for carry in wider.carries]
    sums = {carry.next: position for position, carry in enumerate(loop.carries) if _is_reduction(build, carry)}
    finals: dict[Value, Value] = {}
    happens = build.true
    for copy in range(factor):
        inside = iteration(Rewriter(build), loop, build("add", wider.counter, copy), carried)
        wider.body += inside.items(loop.body, happens)
        # A reduction ignores the copies that do not happen; any other value matters only if they all do.
        carried = [
            build.select(happens, inside(carry.next), old) if carry.next in sums else inside(carry.next)
            for carry, old in zip(loop.carries, carried, strict=True)
        ]
        for leaf, value in loop.exits.items():
            latest = inside(value)
            finals[leaf] = (
                carried[sums[value]] if value in sums else build.select(happens, latest, finals.get(leaf, latest))
            )
        if not loop.limit:
            wider.again = happens = build.both(happens, inside(loop.again))
        elif not is_exact:
            happens = continues(build, wider.counter, loop.limit, copy + 1)
    for carry, value in zip(wider.carries, carried, strict=True):
        carry.next = value
    wider.exits = finals
    return wider


class Unroller(Rewriter):
    def __init__(self, build: Builder, factor: int) -> None:
        super().__init__(build)
        self.factor = factor
        self.spent = 1  # copies already made by the loops inside the one at hand
        self.most_copies = 1

    def loop(self, loop: Loop, guard: Value) -> list[Item]:
        before, self.spent = self.spent, 1
        (copy,) = super().loop(loop, guard)
        assert isinstance(copy, Loop)
        factor, items = 1 if copy.children else self.factor // self.spent, [copy]
        if copy.trips and copy.trips <= factor:
            finals = Rewriter(self.build)
            self.most_copies = max(self.most_copies, self.spent * copy.trips)
            self.spent = max(before, self.spent * copy.trips)
            straight = _in_full(finals, copy, copy.trips)
            self.done |= {leaf: finals(self.done[leaf]) for leaf in loop.exits}
            return straight
        if factor > 1:
            self.most_copies = max(self.most_copies, self.spent * factor)
            items = [_by_factor(self, copy, factor, bool(copy.trips and copy.trips % factor == 0))]
        self.spent = self.factor
        return list(items)


def _with_remainder(build: Builder, loop: Loop, factor: int) -> tuple[list[Item], dict[Value, Value]]:
    """A counted innermost loop as an unrolled one without guards on its copies, then one for what is left."""
    assert loop.limit
    values = Rewriter(build)
    build.location = loop.location
    whole = build.number(loop.trips // factor * factor) if loop.trips else build("and", loop.limit, -factor)
    entered = build("icmp_sgt", whole, 0)
    outputs = {build.leaf(carry.value.type, carry.value.role): carry.next for carry in loop.carries}
    early = {build.leaf(leaf.type, leaf.role): value for leaf, value in loop.exits.items()}
    main = replace(loop, guard=build.both(loop.guard, entered), limit=whole, exits=outputs | early)
    main = _by_factor(values, main, factor, is_exact=True)

    done = build("smax", whole, 0)
    left = build("sub", build("smax", loop.limit, 1), done)
    rest = values.start_loop(loop, build.both(loop.guard, build("icmp_sgt", left, 0)), left, 1)
    rest.limit = build("smin", left, factor - 1)
    carried = [build.leaf(carry.value.type, carry.value.role, True) for carry in loop.carries]
    inside = iteration(values, loop, build("add", rest.counter, done), carried)
    rest.body = inside.items(loop.body)
    rest.carries = [
        Carry(value, build.select(entered, output, carry.first), inside(carry.next))
        for value, output, carry in zip(carried, outputs, loop.carries, strict=True)
    ]
    rest.exits = {build.leaf(leaf.type, leaf.role): inside(value) for leaf, value in loop.exits.items()}
    finals = {
        leaf: build.select(build("icmp_sgt", left, 0), late, sooner)
        for leaf, late, sooner in zip(loop.exits, rest.exits, early, strict=True)
    }
    return [main, rest], finals


def peel_remainder(build: Builder, program: Program, factor: int) -> Program:
    """The program, with its one loop split into a main loop and a remainder."""
    position, loop = next((at, item) for at, item in enumerate(program.body) if isinstance(item, Loop))
    loops, finals = _with_remainder(build, loop, factor)
    following = Rewriter(build, finals).program(Program(program.body[position + 1 :], program.result))
    return Rewriter(build).program(Program([*program.body[:position], *loops, *following.body], following.result))

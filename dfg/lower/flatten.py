"""From the loop tree to one tick: a single loop body that runs one innermost iteration each time round.

Code before an inner loop shares that loop's first tick, and code after it the last. A loop whose guard is false
still takes one tick. Loops that follow each other take turns, each with a flag that says it is active.
"""

from dataclasses import dataclass, field, replace

from cgra_map.dfg.interface import Interface
from cgra_map.dfg.ir.builder import Builder, named
from cgra_map.dfg.ir.tree import (
    Carry,
    Effect,
    Item,
    Loop,
    Program,
    Rewriter,
    all_loops,
    continues,
    loops_in,
    results_of,
)
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.loops.dependence import written_groups
from cgra_map.dfg.lower.nests import carried_through, says_limit_is_positive
from cgra_map.dfg.scalars import BOOL, WORD


@dataclass
class State:
    """Kept between ticks: `first` where `start` holds, else the `next` of the tick before, if `keep` held."""

    first: Value
    start: Value
    next: Value
    keep: Value
    defined: Value  # it has a value exactly in the ticks in which this holds
    next_is_needed: Value  # may be assumed while computing `next`


@dataclass
class Tick:
    first: Value  # true in the first tick only
    running: Value  # true up to and including the last tick
    last: Value
    if_there_is_a_next: Value  # holds in every tick that is not the last
    result: Value | None = None
    effects: dict[Effect, Effect] = field(default_factory=dict)  # by the tree's effect, in program order
    states: dict[Value, State] = field(default_factory=dict)
    entailed: dict[Value, Value] = field(default_factory=dict)  # what holds whenever one of these flags does
    gated_counters: dict[Effect, tuple[Value, Value]] = field(default_factory=dict)  # innermost counter, loop's guard


class _Flattener:
    def __init__(self, build: Builder, program: Program, interface: Interface) -> None:
        self.build, self.interface = build, interface
        self.written = written_groups(program.body, interface)
        first = build.leaf(BOOL, "first iteration")
        self.tick = Tick(first, first, build.true, build.true)
        self.register(first, build.true, build.false)
        self.going_on: dict[Loop, Value] = {}
        self.continued: dict[Carry, Carry] = {}  # inner carry -> the outer one whose register it uses
        self.updates: dict[Carry, Value] = {}  # what such an outer one becomes after each tick

    def register(self, leaf: Value, first: Value, next_: Value) -> None:
        true = self.build.true
        self.tick.states[leaf] = State(first, self.tick.first, next_, true, true, true)

    def place(self, effect: Effect, values: Rewriter, when: Value) -> Effect:
        guard = self.build.both(when, values(effect.guard))
        operands = tuple(map(values, effect.operands))
        placed = replace(effect, operands=operands, guard=guard, result=effect.result and values.fresh(effect.result))
        self.tick.effects[effect] = placed
        return placed

    def is_repeatable(self, effect: Effect) -> bool:
        return effect.op != "store" and self.written.isdisjoint(map(self.interface.group_of, effect.buffers))

    def body(self, items: list[Item], values: Rewriter, on: Value, owner: Loop | None) -> tuple[Rewriter, Value]:
        """Places a body that runs where `on` holds. Returns its values in its last tick, and when that is."""
        build, loops = self.build, loops_in(items)
        if not loops:
            for effect in items:
                assert isinstance(effect, Effect)
                self.place(effect, values, on)
            return values, on
        build.location = loops[0].location
        active = [build.leaf(BOOL, f"loop {n + 1} active") for n in range(len(loops))] if loops[1:] else [build.true]
        bounds = [items.index(loop) for loop in loops] + [len(items)]
        finishes: list[Value] = []
        held: list[tuple[Value, Value, Value]] = []
        for phase, loop in enumerate(loops):
            here, is_alone = build.both(on, active[phase]), owner is None and len(loops) == 1
            counter = self.new_counter(loop)
            fresh = self.fresh_flag(loop, counter, owner is None and not phase, finishes[-1] if phase else None)
            if phase:
                self.tick.entailed |= {active[phase]: on, fresh: here}
            at_start = values.fork()
            if not phase:
                held = self.before_first_loop(items[: bounds[0]], values, at_start, on, build.both(here, fresh))
            after, finish = self.loop(loop, counter, values, at_start, here, fresh, is_alone)
            finishes.append(finish)
            following = items[bounds[phase] + 1 : bounds[phase + 1]]
            for effect in following:
                assert isinstance(effect, Effect)
                self.place(effect, after, finish)
            if loop is not loops[-1]:
                for result in [result for item in (loop, *following) for result in results_of(item)]:
                    kept = named(values.fresh(result), "result of an earlier loop")
                    self.register(kept, build.number(0, kept.type), build.select(finish, after(result), kept))
        if loops[1:]:
            for phase, (flag, loop) in enumerate(zip(active, loops, strict=True)):
                entered = finishes[phase - 1] if phase or owner else build.false
                waiting = build.false if phase else build.both(flag, build.negate(on))
                self.register(flag, build.number(not phase, BOOL), build.any([waiting, entered, self.going_on[loop]]))
        unfinished = build.negate(finishes[-1]) if owner else build.true
        for kept, value, loaded in held:
            defined = self.tick.states[kept].defined
            self.tick.states[kept] = State(value, loaded, kept, build.both(defined, unfinished), defined, defined)
        return after, finishes[-1]

    def before_first_loop(
        self, items: list[Item], later: Rewriter, at_start: Rewriter, on: Value, start: Value
    ) -> list[tuple[Value, Value, Value]]:
        """Repeats what is safe to repeat in every tick; the rest happens once, and its results are to be held."""
        held = []
        for effect in items:
            assert isinstance(effect, Effect)
            if effect.result and self.is_repeatable(effect):
                self.place(effect, later, on)
                at_start.done[effect.result] = later(effect.result)
                if self.tick.first in self.build.conjuncts(start):
                    # A copy for the first tick alone, so that a loop's starting values do not wait for `running`.
                    self.place(replace(effect), at_start, start)
                continue
            placed = self.place(effect, at_start, start)
            if effect.result and placed.result:
                defined = self.build.both(on, later(effect.guard))
                kept = later.fresh(effect.result)
                self.tick.states[kept] = State(kept, start, kept, defined, defined, defined)
                held.append((kept, placed.result, placed.guard))
        return held

    def new_counter(self, loop: Loop) -> Value:
        self.build.location = loop.location
        return self.build.counter(loop.counter.role)

    def fresh_flag(self, loop: Loop, counter: Value, starts_the_run: bool, previous_ends: Value | None) -> Value:
        """True in a loop's first tick, and false in its other ticks."""
        role = f"{_title(loop)} starts"
        if starts_the_run:
            return self.tick.first
        if previous_ends:
            self.register(flag := self.build.leaf(BOOL, role), self.build.false, previous_ends)
            return flag
        return self.build.leaf(BOOL, role) if loop.children else named(self.build("icmp_eq", counter, 0), role)

    def below_limit(self, loop: Loop, counter: Value, step: Value, limit: Value, on: Value, guard: Value) -> Value:
        """Whether a counted loop goes on. Folding the conditions into the limit keeps them off the counter's cycle."""
        build = self.build
        implied = [part for part in build.conjuncts(on) if says_limit_is_positive(build, part, limit)]
        # An outer loop's step is 0 until its body ends, so it needs a limit that leaves room for one iteration.
        reachable = build("smax", limit, 1) if loop.children and not implied else limit
        last = named(build("sub", reachable, step), f"limit of {counter.role}" * bool(loop.children))
        conditions = [part for part in build.conjuncts(guard if loop.children else on) if part not in implied]
        return build("icmp_before", counter, build.select(build.all(conditions), last, build.number(0)))

    def loop(
        self,
        loop: Loop,
        counter: Value,
        outside: Rewriter,
        at_start: Rewriter,
        here: Value,
        fresh: Value,
        is_alone: bool,
    ) -> tuple[Rewriter, Value]:
        """Places a loop that control is at where `here` holds. Returns the values after it, and when it finishes."""
        build, title = self.build, _title(loop)
        guard = outside(loop.guard)
        on = build.both(here, guard)
        limit = loop.limit and outside(loop.limit)
        inside = outside.fork()
        inside.done[loop.counter] = counter
        self.continued |= carried_through(build, loop)
        for carry in loop.carries:
            if carry in self.continued:
                inside.done[carry.value] = outside(carry.first)
            else:
                inside.fresh(carry.value)
        inside, end = self.body(loop.body, inside, on, loop)
        again = continues(build, counter, limit, loop.step) if limit else inside(loop.again)
        build.location = loop.location
        zero, step = build.number(0), build.number(loop.step)
        if loop.children:
            step = named(build.select(end, step, zero), f"step of {counter.role}")
            more = build.both(on, build.either(build.negate(end), again))
        else:
            self.tick.gated_counters |= {effect: (counter, on) for effect in loop.body if isinstance(effect, Effect)}
            more = build.both(on, again)
        if limit:
            more = self.below_limit(loop, counter, step, limit, on, guard)
        named(more, f"{title} goes on")
        finish = named(build.both(here, named(build.negate(more), f"{title} done")), f"{title} done")
        advanced = named(build("add", counter, step), f"{counter.role} + step")
        wrapped = advanced if is_alone else named(build.select(more, advanced, zero), f"next {counter.role}")
        self.register(counter, zero, wrapped)
        keep = guard if is_alone else build.both(here, more)
        self.going_on[loop] = build.both(here, more) if loop.children else more
        if fresh.op == "leaf" and fresh not in self.tick.states:
            self.register(fresh, build.true, build.negate(keep))
        for carry in loop.carries:
            value, next_ = inside(carry.value), inside(carry.next)
            next_ = self.updates.get(carry) or (build.select(end, next_, value) if loop.children else next_)
            if carry in self.continued:
                self.updates[self.continued[carry]] = build.select(guard, next_, value)
                continue
            if not next_.role or value.role.endswith(f" {next_.role}"):
                next_.role = f"next {value.role}" if next_.op != "number" else ""
            needed = on if loop.children else build.both(on, again)
            self.tick.states[value] = State(at_start(carry.first), build.both(on, fresh), next_, keep, on, needed)
        if is_alone:
            self.tick.if_there_is_a_next = guard
        if is_alone and limit and not limit.leaves and not guard.leaves:
            # Where the guard fails there is one tick, after which only an innermost counter has moved on.
            just_once = build.make("zext", WORD, self.tick.first) if loop.children else build.number(1)
            ticks = build.select(guard, build("smax", limit, 1), just_once)
            # A compare takes more operations than a flag, unless the count is plain; but it is on no recurrence.
            inner_controls = [each.limit or each.again for each in all_loops(loop.body)]
            waits_for_data = any(not leaf.is_counter for control in inner_controls for leaf in control.leaves)
            if ticks is limit or waits_for_data or build.hints.has_counters:
                self.tick.running = named(build("icmp_before", counter, ticks), f"{title} running")
        after = outside.fork()
        after.done |= {leaf: inside(value) for leaf, value in loop.exits.items()}
        return after, finish

    def run(self, program: Program) -> Tick:
        build, tick = self.build, self.tick
        values, tick.last = self.body(program.body, Rewriter(build), build.true, None)
        tick.result = program.result and values(program.result)
        if loops_in(program.body) and tick.running is tick.first:
            running = tick.running = build.leaf(BOOL, "kernel running")
            tick.states[running] = State(build.true, tick.first, running, build.negate(tick.last), running, running)
        return tick


def _title(loop: Loop) -> str:
    return loop.counter.role.split("counter")[0] + "loop"


def flatten(build: Builder, program: Program, interface: Interface) -> Tick:
    return _Flattener(build, program, interface).run(program)

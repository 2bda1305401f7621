"""A function without branches: a tree of loops, whose effects each carry the condition under which they happen."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from cgra_map.dfg.errors import Location
from cgra_map.dfg.ir.builder import Builder, standing_for
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.lineage import Lineage


@dataclass(frozen=True)
class Origin:
    """Which access of the untiled tree an effect is a copy of, and which copy in each loop around that."""

    source: Effect
    offsets: tuple[int, ...]


@dataclass(eq=False)
class Effect:
    """A load (address), a store (address, value), or a division that could fault."""

    op: str
    type: str
    operands: tuple[Value, ...]
    guard: Value  # within the enclosing loop's body
    result: Value | None
    location: Location
    buffers: frozenset[str] = frozenset()
    row_sizes: frozenset[int] = frozenset()  # the bytes in a row, plane and so on, where its buffer's type tells
    origins: tuple[Origin, ...] = ()  # set by tiling; several once it stands for several copies
    safe_guard: Value | None = None  # a weaker guard under which this load cannot fault either
    is_exclusive: bool = False  # no other store with this mark writes the same place in the same iteration
    is_spill: bool = False  # it hands a value to a later configuration, which needs no more bits than the array has
    lineage: Lineage | None = None


@dataclass(eq=False)
class Carry:
    value: Value
    first: Value
    next: Value


@dataclass(eq=False)
class Loop:
    """Where `guard` holds: `counter = 0; do { body } while (again)`, with the counter rising by `step`."""

    guard: Value
    counter: Value
    again: Value
    location: Location
    body: list[Item] = field(default_factory=list)
    carries: list[Carry] = field(default_factory=list)
    exits: dict[Value, Value] = field(default_factory=dict)  # leaf after the loop -> value in its last iteration
    limit: Value | None = None  # where known on entry: `again` is `counter + step < limit`
    step: int = 1
    is_repeated: bool = False  # it runs by repeating configurations, rather than within one
    title: str = "loop"

    @property
    def trips(self) -> int | None:
        limit = self.limit.number if self.limit else None
        return None if limit is None else max(1, -(-limit // self.step))

    @property
    def children(self) -> list[Loop]:
        return loops_in(self.body)

    @property
    def controls(self) -> tuple[Value, Value]:
        """What decides whether and how long it runs."""
        return self.guard, self.limit or self.again

    def defined(self) -> set[Value]:
        """The leaves that may change from one iteration to the next."""
        return {self.counter, *(carry.value for carry in self.carries)}.union(
            *(results_of(item) + list(item.defined() if isinstance(item, Loop) else ()) for item in self.body)
        )


Item = Effect | Loop


@dataclass
class Program:
    body: list[Item]
    result: Value | None


def loops_in(items: list[Item]) -> list[Loop]:
    return [item for item in items if isinstance(item, Loop)]


def all_loops(items: list[Item]) -> list[Loop]:
    return [each for loop in loops_in(items) for each in (loop, *all_loops(loop.body))]


def nests_in(items: list[Item], outer: tuple[Loop, ...] = ()) -> list[tuple[Loop, ...]]:
    """Each loop, after the loops around it."""
    return [nest for loop in loops_in(items) for nest in ((*outer, loop), *nests_in(loop.body, (*outer, loop)))]


def results_of(item: Item) -> list[Value]:
    return list(item.exits) if isinstance(item, Loop) else [item.result] if item.result else []


def effects_in(items: list[Item], nest: tuple[Loop, ...] = ()) -> Iterator[tuple[Effect, tuple[Loop, ...]]]:
    """Each effect in program order, with the loops around it."""
    for item in items:
        if isinstance(item, Loop):
            yield from effects_in(item.body, (*nest, item))
        else:
            yield item, nest


def values_used(items: list[Item]) -> Iterator[Value]:
    for item in items:
        yield item.guard
        if isinstance(item, Effect):
            yield from item.operands
        else:
            yield item.limit or item.again
            yield from (value for carry in item.carries for value in (carry.first, carry.next))
            yield from item.exits.values()
            yield from values_used(item.body)


def reachable(roots: Iterable[Value]) -> list[Value]:
    """These values and all that they are computed from, each after its operands."""
    seen: set[Value] = set()
    pending = list(roots)
    while pending:
        value = pending.pop()
        if value not in seen:
            seen.add(value)
            pending += value.args
    return sorted(seen, key=lambda value: value.serial)


def continues(build: Builder, counter: Value, limit: Value, ahead: int) -> Value:
    """`counter + ahead < limit`, in the one form that shares its left side and leaves the right an immediate."""
    return build("icmp_before", counter, build("add", limit, -ahead))


class Rewriter:
    """Copies values and items, with some leaves replaced."""

    def __init__(self, build: Builder, replacements: dict[Value, Value] | None = None) -> None:
        self.build = build
        self.done = dict(replacements or {})
        self.copy: tuple[int, ...] | None = None  # which copy of a tile it makes

    def fork(self) -> Rewriter:
        """A rewriter with the same replacements, for giving further leaves other values than here."""
        forked = Rewriter(self.build, {old: new for old, new in self.done.items() if old.op == "leaf"})
        forked.copy = self.copy
        return forked

    def __call__(self, value: Value) -> Value:
        if not value.leaves or (value.op == "leaf" and value not in self.done):
            return value
        if value not in self.done:
            args = [self(arg) for arg in value.args]
            self.build.location = value.location
            self.done[value] = standing_for(value, self.build.make(value.op, value.type, *args), self.copy)
        return self.done[value]

    def fresh(self, leaf: Value) -> Value:
        self.build.location = leaf.location
        self.done[leaf] = standing_for(leaf, self.build.leaf(leaf.type, recurrent=leaf.recurrent), self.copy)
        self.done[leaf].interval, self.done[leaf].is_control = leaf.interval, leaf.is_control
        self.done[leaf].is_quiet = leaf.is_quiet
        return self.done[leaf]

    def items(self, items: list[Item], condition: Value | None = None) -> list[Item]:
        """Copies that happen only where `condition` holds; those that never happen are left out."""
        copies: list[Item] = []
        for item in items:
            guard = self.build.both(condition or self.build.true, self(item.guard))
            if guard is self.build.false:
                self.done |= {result: self.build.number(0, result.type) for result in results_of(item)}
            elif isinstance(item, Loop):
                copies += self.loop(item, guard)
            else:
                copies.append(self.effect(item, guard))
        return copies

    def effect(self, effect: Effect, guard: Value) -> Effect:
        operands, safe_guard = tuple(map(self, effect.operands)), effect.safe_guard and self(effect.safe_guard)
        result = effect.result and self.fresh(effect.result)
        lineage = Lineage(effect.lineage.operation, self.copy) if effect.lineage and self.copy else effect.lineage
        return replace(effect, operands=operands, guard=guard, result=result, safe_guard=safe_guard, lineage=lineage)

    def start_loop(self, loop: Loop, guard: Value, limit: Value | None, step: int) -> Loop:
        """An empty loop like `loop`, whose counter knows its range."""
        self.build.location = loop.location
        highest = (limit.high - 1) // step * step if limit else math.inf
        counter = self.build.counter(loop.counter.role, highest)
        again = continues(self.build, counter, limit, step) if limit else self.build.true
        return Loop(
            guard, counter, again, loop.location, limit=limit, step=step, is_repeated=loop.is_repeated, title=loop.title
        )

    def loop(self, loop: Loop, guard: Value) -> list[Item]:
        copy = self.start_loop(loop, guard, loop.limit and self(loop.limit), loop.step)
        self.done[loop.counter] = copy.counter
        firsts = [(self(carry.first), self.fresh(carry.value)) for carry in loop.carries]
        copy.body = self.items(loop.body)
        copy.carries = [
            Carry(value, first, self(old.next)) for (first, value), old in zip(firsts, loop.carries, strict=True)
        ]
        if not copy.limit:
            copy.again = self(loop.again)
        copy.exits = {self.fresh(leaf): self(value) for leaf, value in loop.exits.items()}
        return [copy]

    def program(self, program: Program) -> Program:
        return Program(self.items(program.body), program.result and self(program.result))

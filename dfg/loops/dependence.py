"""Which memory accesses of one configuration can meet, and how few ticks apart.

Addresses are compared as sums of scaled terms, by range and stride. In `for i < 8: for j < 4: y[j] += x`, the gap
between a store and a later load is 4 * (change of j), which is 0 only once j is back where it was: four ticks on.
This needs no solver and counts ticks exactly where trip counts are constants. `distances` sees more in a nest of
run-time size, and `lower.orders` takes the better answer of the two.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import gcd

from cgra_map.dfg import scalars
from cgra_map.dfg.interface import Interface
from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.linear import Linear, linear
from cgra_map.dfg.ir.tree import Effect, Item, Loop, effects_in, loops_in
from cgra_map.dfg.ir.value import OPCODES, Interval, Value, fits, is_built_in
from cgra_map.dfg.operations import evaluator
from cgra_map.dfg.scalars import WORD

# Accesses further apart than this are ordered as if they were this far apart.
HORIZON = 16
_MAX_ENUMERATED_TICKS = 1 << 13

Trace = dict[int, int]  # for each byte, the ticks in which it is touched, as a bit set


@dataclass(eq=False)
class Access:
    effect: Effect
    groups: frozenset[str]
    nest: tuple[Loop, ...] = ()
    phases: tuple[int, ...] = ()  # in each enclosing body, from the top: which of its loops runs in this access's tick
    is_early: bool = True  # before the first loop of its body, and not after one

    @staticmethod
    def of(effect: Effect, interface: Interface) -> Access:
        return Access(effect, frozenset(map(interface.group_of, effect.buffers)))

    @property
    def address(self) -> Value:
        return self.effect.operands[0]

    @property
    def size(self) -> int:
        return scalars.size_of(self.effect.type)


def accesses_in(items: list[Item], interface: Interface) -> Iterator[Access]:
    def walk(body: list[Item], nest: tuple[Loop, ...], phases: tuple[int, ...]) -> Iterator[Access]:
        seen = 0
        for item in body:
            if isinstance(item, Loop):
                yield from walk(item.body, (*nest, item), (*phases, seen))
                seen += 1
            elif item.buffers:
                yield Access(item, Access.of(item, interface).groups, nest, (*phases, max(0, seen - 1)), not seen)

    return walk(items, (), ())


def shared_loops(a: Access, b: Access) -> tuple[Loop, ...]:
    return tuple(loop for loop, other in zip(a.nest, b.nest, strict=False) if loop is other)


def written_groups(items: list[Item], interface: Interface) -> set[str]:
    return {
        interface.group_of(name) for effect, _ in effects_in(items) if effect.op == "store" for name in effect.buffers
    }


def can_overlap(gap: Linear, a: Access, b: Access, extra: list[tuple[Interval, int]]) -> bool:
    """Whether b's address minus a's, which is `gap` plus some scaled unknowns, can be small enough to overlap."""
    unknowns = [(atom.interval, scale) for atom, scale in gap.terms] + extra
    low = high = constant = gap.constant
    stride = 0
    for (least, most), scale in unknowns:
        low, high = low + min(least * scale, most * scale), high + max(least * scale, most * scale)
        if least == most:
            constant += least * scale
        else:
            stride = gcd(stride, scale)
    if not fits((low, high), WORD):
        low, high, stride = -b.size, a.size, stride & -stride  # only powers of two survive wrapping
    candidates = range(max(low, 1 - b.size), min(high, a.size - 1) + 1)
    return any((each - constant) % stride == 0 if stride else each == constant for each in candidates)


def _ticks(body: list[Item]) -> int | None:
    """How long one run of a body takes, where it is a plain nest of known length."""
    loops = loops_in(body)
    if not loops:
        return 1
    inner = _ticks(loops[0].body)
    is_plain = len(loops) == 1 and loops[0].guard.op == "number"
    return inner * loops[0].trips if is_plain and inner and loops[0].trips else None


class Dependences:
    def __init__(self, build: Builder, items: list[Item], interface: Interface) -> None:
        self.build, self.items = build, items
        self.accesses = list(accesses_in(items, interface))
        self._varying: dict[Loop, set[Value]] = {}
        self._traces: dict[Access, Trace | None] = {}

    def varying(self, loop: Loop) -> set[Value]:
        if loop not in self._varying:
            self._varying[loop] = loop.defined()
        return self._varying[loop]

    def _gap(
        self, a: Access, b: Access, moving: set[Value]
    ) -> tuple[Linear, list[tuple[Value, int]], list[tuple[Value, int]]]:
        """b's address minus a's: the part that is the same at both moments, then each one's terms that move."""
        parts = []
        for access in (a, b):
            form = linear(access.address)
            changing = [term for term in form.terms if not term[0].leaves.isdisjoint(moving)]
            parts.append((form.plus(Linear(tuple(changing)), -1), changing))
        return parts[1][0].plus(parts[0][0], -1).wrapped(WORD), parts[0][1], parts[1][1]

    def meet_in_one_iteration(self, a: Access, b: Access) -> bool:
        """Whether they can touch the same byte in one iteration of all the loops that they share."""
        if a.groups.isdisjoint(b.groups):
            return False
        if a.nest == b.nest and self.build.both(a.effect.guard, b.effect.guard) is self.build.false:
            return False
        # Neither's address can name a value from inside a loop that only the other is in.
        if not can_overlap(linear(b.address).plus(linear(a.address), -1).wrapped(WORD), a, b, []):
            return False
        traces = self._enumerated(a, b) if a.nest == b.nest else None
        return traces is None or any(ticks & traces[1].get(at, 0) for at, ticks in traces[0].items())

    def meet_across(self, a: Access, b: Access, level: int) -> bool:
        """Whether b, in a later iteration of shared loop `level`, can touch what a did."""
        loop = a.nest[level]
        fixed, terms_a, terms_b = self._gap(a, b, self.varying(loop))
        scale_a, scale_b = dict(terms_a).get(loop.counter, 0), dict(terms_b).get(loop.counter, 0)
        last = loop.counter.high // loop.step
        unknowns = [((1, last), scale_b * loop.step), ((0, last - 1), (scale_b - scale_a) * loop.step)]
        for access, terms, sign in ((a, terms_a, -1), (b, terms_b, 1)):
            steps = {each.counter: each.step for each in access.nest}
            for atom, scale in terms:
                if atom is not loop.counter:
                    step = steps.get(atom, 1)
                    unknowns.append(((atom.low, atom.high // step), sign * scale * step))
        return last > 0 and not a.groups.isdisjoint(b.groups) and can_overlap(fixed, a, b, unknowns)

    def carried_distance(self, a: Access, b: Access) -> int | None:
        """The fewest ticks from a to a b of a later iteration that meets it; None if there is none."""
        shared = len(shared_loops(a, b))
        levels = [level for level in range(shared) if self.meet_across(a, b, level)]
        if not levels:
            return None
        if traces := self._enumerated(a, b):
            pairs = {(ticks, traces[1][at]) for at, ticks in traces[0].items() if at in traces[1]}
            gaps = (gap for gap in range(1, HORIZON) if any(early << gap & late for early, late in pairs))
            return next(gaps, HORIZON) if pairs else None
        return min(self._affine_distance(a, b, level) for level in levels)

    def _affine_distance(self, a: Access, b: Access, level: int) -> int:
        """Tries each small distance as the changes of the counters that it can stand for."""
        loop = a.nest[level]
        period = _ticks(loop.body)
        if period is None:
            return 1
        chain = [loop]
        while chain[-1].children:
            chain += chain[-1].children
        counters = {each.counter for each in chain}
        fixed, terms_a, terms_b = self._gap(a, b, self.varying(loop))
        scales_a, scales_b = dict(terms_a), dict(terms_b)
        unknowns = [(atom.interval, -scale) for atom, scale in terms_a if atom not in counters]
        unknowns += [(atom.interval, scale) for atom, scale in terms_b if atom not in counters]
        for distance in range(1, HORIZON):
            for changes in _counter_changes(distance, [each.trips or 0 for each in chain[1:]]):
                moved, drifts = 0, []
                for each, change in zip(chain, changes, strict=True):
                    (low_a, high_a), (low_b, high_b) = _iterations(a, each), _iterations(b, each)
                    span = max(low_a, low_b - change), min(high_a, high_b - change)
                    scale_a, scale_b = (s.get(each.counter, 0) * each.step for s in (scales_a, scales_b))
                    moved += scale_b * change
                    drifts.append((span, scale_b - scale_a))
                possible = changes[0] > 0 and all(low <= high for (low, high), _ in drifts)
                if possible and can_overlap(fixed.plus(Linear((), moved)), a, b, unknowns + drifts):
                    return distance
        return HORIZON

    def _enumerated(self, a: Access, b: Access) -> tuple[Trace, Trace] | None:
        """For a short nest and addresses that are not affine but depend on counters alone: each byte's ticks."""
        moving = [[term for term in linear(each.address).terms if term[0].leaves] for each in (a, b)]
        if all(atom.is_counter for terms in moving for atom, _ in terms):
            return None
        fixed = [
            linear(each.address).plus(Linear(tuple(terms)), -1).terms
            for each, terms in zip((a, b), moving, strict=True)
        ]
        first, second = (self._trace(a), self._trace(b)) if fixed[0] == fixed[1] else (None, None)
        return None if first is None or second is None else (first, second)

    def _trace(self, access: Access) -> Trace | None:
        if access not in self._traces:
            self._traces[access] = self._run_addresses(access)
        return self._traces[access]

    def _run_addresses(self, access: Access) -> Trace | None:
        total = _ticks(self.items)
        if not total or total > _MAX_ENUMERATED_TICKS or not access.nest or access.nest[-1].children:
            return None
        rows = product(*(range(0, (loop.trips or 0) * loop.step, loop.step) for loop in access.nest))
        columns = {
            loop.counter: list(column) for loop, column in zip(access.nest, zip(*rows, strict=True), strict=True)
        }
        form = linear(access.address)
        offsets = [form.constant] * total
        for atom, scale in form.terms:
            if atom.leaves:
                if (column := _column(atom, columns, total)) is None:
                    return None
                offsets = [offset + scale * number for offset, number in zip(offsets, column, strict=True)]
        touched: Trace = {}
        for tick, offset in enumerate(offsets):
            start = scalars.signed(offset, WORD)
            for byte in range(start, start + access.size):
                touched[byte] = touched.get(byte, 0) | 1 << tick
        return touched


def _iterations(access: Access, loop: Loop) -> Interval:
    """The iterations of `loop` in whose ticks the access happens."""
    last = loop.counter.high // loop.step
    return (0, last) if loop in access.nest else (0, 0) if access.is_early else (last, last)


def _counter_changes(ticks: int, inner_trips: list[int]) -> Iterator[tuple[int, ...]]:
    """Each way in which the counters, outermost first, can differ between two moments `ticks` apart."""
    if not inner_trips:
        yield (ticks,)
        return
    rounds, rest = divmod(ticks, inner_trips[-1])
    for carry in range(1 + bool(rest)):
        for outer in _counter_changes(rounds + carry, inner_trips[:-1]):
            yield (*outer, rest - carry * inner_trips[-1])


def _column(value: Value, known: dict[Value, list[int]], length: int) -> list[int] | None:
    """The value in every tick, if the counters alone decide it."""
    if value.op == "number" and not scalars.is_float(value.type):
        return [value.bits] * length
    if value not in known:
        args = [_column(arg, known, length) for arg in value.args]
        columns = [column for column in args if column is not None]
        if not args or len(columns) < len(args) or scalars.is_float(value.type) or not is_built_in(value.op):
            return None
        op = OPCODES.get(value.op, value.op)
        known[value] = list(map(int, map(evaluator(op, value.type, value.args[-1].type), *columns, strict=True)))
    return known[value]

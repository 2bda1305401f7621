"""How many times a loop runs, where that is known when it starts."""

from dataclasses import replace

from cgra_map.dfg import scalars
from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.linear import difference, linear
from cgra_map.dfg.ir.tree import Loop, Rewriter
from cgra_map.dfg.ir.value import Interval, Value, fits, full_interval, interval_of
from cgra_map.dfg.scalars import WORD

_MODEST = "i60"  # sums and differences of such values cannot overflow
_MOST_RUN = 64  # iterations that are tried out


class _DataPath:
    """Keeps counts within the array's word. What is known to hold around a loop often shows that they fit."""

    def __init__(self, build: Builder, known: Value) -> None:
        self.build, self.word = build, f"i{build.hints.width}"
        self.ranges: dict[Value, Interval] = {}
        for test in build.conjuncts(known):
            if test.op == "icmp_slt":
                self._learn(test.args[0], test.args[1], gap=1)
            elif test.op == "icmp_sge":
                self._learn(test.args[1], test.args[0], gap=0)

    def _learn(self, less: Value, more: Value, gap: int) -> None:
        (least, less_high), (more_low, most) = self._range(less), self._range(more)
        self.ranges[less] = least, min(less_high, most - gap)
        self.ranges[more] = max(more_low, least + gap), most

    def _range(self, value: Value) -> Interval:
        if value not in self.ranges:
            args = tuple(replace(arg, interval=self._range(arg)) for arg in value.args)
            self.ranges[value] = interval_of(value.op, value.type, args) if args else value.interval
        return self.ranges[value]

    def fitted(self, count: Value) -> Value | None:
        """The same count, computed from one word. It is never negative where the loop runs."""
        if fits(count.interval, self.word):
            return count
        most = self._range(count)[1]
        if most > scalars.mask(self.word):
            return None
        is_signed = most <= full_interval(self.word)[1]
        return self.build.resize(self.build.make("cast_trunc", self.word, count), WORD, is_signed)


def _slope(value: Value, loop: Loop, varying: set[Value]) -> int | None:
    """How much `value` grows in each iteration, if it does so evenly."""
    slope = 0
    for atom, scale in linear(value).terms:
        if atom is loop.counter:
            slope += scale
        elif atom.op == "cast_trunc" and (inner := _slope(atom.args[0], loop, varying)) is not None:
            slope += scale * inner
        elif not atom.leaves.isdisjoint(varying):
            return None
    return slope


def _trips_by_running(build: Builder, loop: Loop) -> int | None:
    """Where constants alone steer a short loop, as in `s *= 2`, or the flag that LLVM makes of `i < 2`."""
    carried = {carry.value: carry.first for carry in loop.carries if carry.first.op == "number"}
    for trip in range(_MOST_RUN):
        if not loop.again.leaves <= {loop.counter, *carried}:
            return None
        values = Rewriter(build, carried | {loop.counter: build.number(trip)})
        if (again := values(loop.again)) is not build.true:
            return trip + 1 if again is build.false else None
        nexts = {carry.value: values(carry.next) for carry in loop.carries if carry.value in carried}
        carried = {leaf: value for leaf, value in nexts.items() if value.op == "number"}
    return None


def count_trips(build: Builder, loop: Loop, known: Value) -> None:
    """Sets the loop's limit if that can be had without a division, given that `known` holds."""
    build.location = loop.location
    path = _DataPath(build, known)
    if not (further := _further_trips(path, loop)):
        if trips := _trips_by_running(build, loop):
            loop.limit = build.number(trips)
        return
    count = path.fitted(build.sum(linear(build("add", further, 1))))
    if count and fits(count.interval, path.word):
        loop.limit = count
    elif last := path.fitted(further):
        # A limit is compared as a signed word, which would end the loop at once. Equality needs no sign.
        last = build("smax", last, 0)
        loop.again = build("icmp_ne", *(build.resize(each, path.word, False) for each in (loop.counter, last)))


def _further_trips(path: _DataPath, loop: Loop) -> Value | None:
    """The iterations after the first; a number below 0 stands for 0."""
    build = path.build
    if loop.again is build.false:
        return build.number(0)
    if loop.again.op not in ("icmp_ne", "icmp_slt", "icmp_ult", "icmp_sge", "icmp_uge"):
        return None
    varying = loop.defined()
    left, right = (_slope(side, loop, varying) for side in loop.again.args)
    if left is None or right is None or bool(left) == bool(right):
        return None
    at_start = Rewriter(build, {loop.counter: build.number(0)})
    a, b = map(at_start, loop.again.args)
    build.location = loop.location
    if loop.again.op == "icmp_ne":
        speed = left - right
        return _steps_to_meet(path, *((a, b) if speed > 0 else (b, a)), abs(speed))
    inclusive = loop.again.op.endswith("ge")
    if inclusive:
        a, b, left, right = b, a, right, left
    return None if left < right else _steps_to_pass(path, a, b, left, right, loop.again.op[5] == "s", inclusive)


def _shift_for(divisor: int) -> int | None:
    return None if divisor & (divisor - 1) else divisor.bit_length() - 1


def _steps_to_meet(path: _DataPath, low: Value, high: Value, speed: int) -> Value | None:
    build, gap = path.build, difference(high, low)
    exact = gap.divided(speed)
    if exact and low.type == WORD and (speed == 1 or fits(exact.interval, "i52")):
        return build.sum(exact)
    wide = build.resize(build.sum(gap, low.type), WORD, signed=False)
    if wide.number is not None:
        return build.number(wide.bits // speed) if wide.bits % speed == 0 else None
    shift, fitted = _shift_for(speed), path.fitted(wide)
    if shift is None or fitted is None:
        return None
    return build("lshr" if build.hints.width == 64 else "ashr", fitted, shift)


def _steps_to_pass(
    path: _DataPath, low: Value, high: Value, rise: int, fall: int, signed: bool, inclusive: bool
) -> Value | None:
    """Steps until `low < high` (or `<=`) fails, where one side moves toward the other."""
    build, speed = path.build, rise - fall
    a, b = (build.resize(side, WORD, signed) for side in (low, high))
    if low.type != WORD:
        # A step past the end of the type would wrap round and go on.
        least, most = full_interval(low.type) if signed else (0, scalars.mask(low.type))
        if speed > 1 and (b.high + speed + inclusive - 1 > most if rise else a.low - speed - inclusive + 1 < least):
            return None
    elif not signed and min(a.low, b.low) < 0:
        if not rise or a.low < 0 or not fits(a.interval, _MODEST):
            return None  # otherwise a bound that reads as negative is never reached
    elif not fits((a if rise else b).interval, _MODEST):
        return None
    if not (fits(a.interval, _MODEST) and fits(b.interval, _MODEST)):
        a, b = (a, build("smax", b, build("add", a, -1))) if rise else (build("smin", a, build("add", b, 1)), b)
    gap = build("add", build.sum(difference(b, a)), speed - 1 + inclusive)
    if not fits(gap.interval, f"i{build.hints.width}") and build.hints.width < 64:
        runs = build("icmp_sle" if inclusive else "icmp_slt", a, b)
        if not (fitted := path.fitted(build.select(runs, gap, build.number(0)))):
            return None
        gap = fitted
    if gap.number is not None:
        return build.number(gap.number // speed)
    shift = _shift_for(speed)
    return None if shift is None else build("ashr", gap, shift)

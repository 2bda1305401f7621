"""How many times a loop runs, where that is known when it starts."""

from cgra_map.dfg import scalars
from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.linear import difference, linear
from cgra_map.dfg.ir.tree import Loop, Rewriter
from cgra_map.dfg.ir.value import Value, fits, full_interval
from cgra_map.dfg.scalars import WORD

_MODEST = "i60"  # sums and differences of such values cannot overflow


def _slope(value: Value, loop: Loop, varying: set[Value]) -> int | None:
    """How much `value` grows in each iteration, if it does so evenly."""
    slope = 0
    for atom, scale in linear(value).terms:
        if atom is loop.counter or (atom.op == "cast_trunc" and atom.args[0] is loop.counter):
            slope += scale
        elif not atom.leaves.isdisjoint(varying):
            return None
    return slope


def trip_count(build: Builder, loop: Loop) -> Value | None:
    """The number of iterations; one that is below 1 stands for 1. Needs no division."""
    if loop.again is build.false:
        return build.number(1)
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
        further = _steps_to_meet(build, *((a, b) if speed > 0 else (b, a)), abs(speed))
    else:
        inclusive = loop.again.op.endswith("ge")
        if inclusive:
            a, b, left, right = b, a, right, left
        if left < right:
            return None
        further = _steps_to_pass(build, a, b, left, right, loop.again.op[5] == "s", inclusive)
    return further and _on_data_path(build, build.sum(linear(build("add", further, 1))))


def _on_data_path(build: Builder, count: Value) -> Value:
    """A count that is never negative fits a narrow array, since no loop there may run for longer."""
    word = f"i{build.hints.width}"
    return count if fits(count.interval, word) else build.make("sext", WORD, build.make("cast_trunc", word, count))


def _shift_for(divisor: int) -> int | None:
    return None if divisor & (divisor - 1) else divisor.bit_length() - 1


def _steps_to_meet(build: Builder, low: Value, high: Value, speed: int) -> Value | None:
    gap = difference(high, low)
    exact = gap.divided(speed)
    if exact and low.type == WORD and (speed == 1 or fits(exact.interval, "i52")):
        return build.sum(exact)
    wide = build.resize(build.sum(gap, low.type), WORD, signed=False)
    if wide.number is not None:
        return build.number(wide.bits // speed) if wide.bits % speed == 0 else None
    shift = _shift_for(speed)
    return (
        None
        if shift is None
        else build("lshr" if build.hints.width == 64 else "ashr", _on_data_path(build, wide), shift)
    )


def _steps_to_pass(
    build: Builder, low: Value, high: Value, rise: int, fall: int, signed: bool, inclusive: bool
) -> Value | None:
    """Steps until `low < high` (or `<=`) fails, where one side moves toward the other."""
    speed = rise - fall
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
        gap = _on_data_path(build, build.select(runs, gap, build.number(0)))
    if gap.number is not None:
        return build.number(gap.number // speed)
    shift = _shift_for(speed)
    return None if shift is None else build("ashr", gap, shift)

"""Which conditions follow from which."""

from collections.abc import Iterable

from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.linear import difference, linear
from cgra_map.dfg.ir.value import Value, fits, split_offset
from cgra_map.dfg.scalars import WORD

Conditions = frozenset[Value]
NOTHING: Conditions = frozenset()


def _bound(condition: Value) -> tuple[Value | None, int]:
    limit = condition.args[1]
    return (None, limit.number) if limit.number is not None else split_offset(limit)


def holds(condition: Value, known: Conditions) -> bool:
    """Whether `known` has the condition, or a tighter bound on the same loop's counter."""
    if condition in known:
        return True
    if condition.op != "icmp_before":
        return False
    base, offset = _bound(condition)
    return any(
        other.op == "icmp_before"
        and other.args[0] is condition.args[0]
        and (bound := _bound(other))[0] is base
        and bound[1] <= offset
        for other in known
    )


def beyond(conditions: Iterable[Value], known: Conditions) -> list[Value]:
    """Those that do not follow from what is known."""
    return [condition for condition in conditions if not holds(condition, known)]


def covers(build: Builder, wide: Value, narrow: Value) -> bool:
    """Whether `wide` holds wherever `narrow` does."""
    return not beyond(build.conjuncts(wide), frozenset(build.conjuncts(narrow)))


def says_limit_is_positive(build: Builder, condition: Value, limit: Value) -> bool:
    """Whether the condition is exactly `limit > 0`, and comparing with the limit is safe where it is false."""
    if condition.op != "icmp_slt" or build.hints.width < 64:
        return False
    low, high = (build.resize(side, WORD, signed=True) for side in condition.args)
    return fits(low.interval, "i60") and fits(high.interval, "i60") and difference(high, low) == linear(limit)

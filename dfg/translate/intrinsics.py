"""Intrinsics and library functions without effects, written in the array's operations."""

from collections.abc import Callable
from functools import partial

from cgra_map.dfg import scalars
from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.value import Value, full_interval
from cgra_map.dfg.scalars import WORD
from cgra_map.dfg.translate.wide import high_product

Expansion = Callable[..., Value]


def _direct(op: str, arity: int, build: Builder, *args: Value) -> Value:
    return build.make(op, args[0].type, *args[:arity])


def _repeated(pattern: int, period: int) -> int:
    return sum(pattern << shift for shift in range(0, 64, period))


def _count_ones(build: Builder, value: Value) -> Value:
    bits = max(8, 1 << (scalars.width(value.type) - 1).bit_length())
    x = build.resize(value, f"i{bits}", signed=False)
    x = build("sub", x, build("and", build("lshr", x, 1), _repeated(1, 2)))
    x = build("add", build("and", x, _repeated(3, 4)), build("and", build("lshr", x, 2), _repeated(3, 4)))
    x = build("and", build("add", x, build("lshr", x, 4)), _repeated(15, 8))
    return build.resize(build("lshr", build("mul", x, _repeated(1, 8)), bits - 8), value.type, signed=False)


def _leading_zeros(build: Builder, x: Value, _zero_is_poison: Value) -> Value:
    for step in range((scalars.width(x.type) - 1).bit_length()):
        x = build("or", x, build("lshr", x, 1 << step))
    return _count_ones(build, build("xor", x, -1))


def _trailing_zeros(build: Builder, x: Value, _zero_is_poison: Value) -> Value:
    return _count_ones(build, build("and", build("add", x, -1), build("xor", x, -1)))


def _reverse(unit: int, build: Builder, value: Value) -> Value:
    """Reverses the order of bits or bytes, by swapping halves of ever larger groups."""
    bits = 1 << (scalars.width(value.type) - 1).bit_length()
    x = build.resize(value, f"i{bits}", signed=False)
    while unit < bits:
        lower = _repeated((1 << unit) - 1, 2 * unit)
        x = build("or", build("shl", build("and", x, lower), unit), build("and", build("lshr", x, unit), lower))
        unit *= 2
    return build.resize(build("lshr", x, bits - scalars.width(value.type)), value.type, signed=False)


def _funnel(left: bool, build: Builder, high: Value, low: Value, amount: Value) -> Value:
    bits = scalars.width(high.type)
    amount = build("urem", amount, bits) if bits & (bits - 1) else build("and", amount, bits - 1)
    (near, kept), (far, other) = (("shl", high), ("lshr", low))[:: 1 if left else -1]
    rest = build("sub", build.number(bits - 1, high.type), amount)
    if rest.number is not None:
        return build("or", build(near, kept, amount), build(far, other, rest.number + 1)) if amount.number else kept
    return build("or", build(near, kept, amount), build(far, build(far, other, 1), rest))


def overflows(build: Builder, op: str, signed: bool, a: Value, b: Value) -> Value:
    result = build(op, a, b)
    if op == "mul":
        x, y = build.resize(a, WORD, signed), build.resize(b, WORD, signed)
        low = build("mul", x, y)
        cut = build("icmp_ne", build.resize(result, WORD, signed), low) if a.type != WORD else build.false
        if scalars.width(a.type) <= 32:
            return cut
        high = high_product(build, x, y)
        if signed:
            high = build(
                "sub", high, build("add", *(build("and", build("ashr", p, 63), q) for p, q in ((x, y), (y, x))))
            )
        return build.either(cut, build("icmp_ne", high, build("ashr", low, 63) if signed else 0))
    if not signed:
        return build("icmp_ult", result, a) if op == "add" else build("icmp_ult", a, b)
    other = build("xor", result, b) if op == "add" else build("xor", a, b)
    return build("icmp_slt", build("and", build("xor", result, a), other), 0)


def _saturating(op: str, signed: bool, build: Builder, a: Value, b: Value) -> Value:
    if not signed:
        return (
            build("add", build("umin", a, build("xor", b, -1)), b)
            if op == "add"
            else build("sub", build("umax", a, b), b)
        )
    extreme = build("xor", build("ashr", a, scalars.width(a.type) - 1), full_interval(a.type)[1])
    return build.select(overflows(build, op, True, a, b), extreme, build(op, a, b))


def _copy_sign(build: Builder, magnitude: Value, sign: Value) -> Value:
    negative = build("icmp_slt", build.make("cast_bits", f"i{scalars.width(sign.type)}", sign), 0)
    size = build.make("fabs", magnitude.type, magnitude)
    return build.select(negative, build.make("fneg", size.type, size), size)


def _extreme_or_nan(op: str, build: Builder, a: Value, b: Value) -> Value:
    """IEEE 754's minimum and maximum. The sum passes a NaN on, and makes it quiet."""
    return build.select(build("fcmp_uno", a, b), build("fadd", a, b), build(op, a, b))


def three_way(build: Builder, kind: str, type_: str, a: Value, b: Value) -> Value:
    above, below = (build.make("zext", type_, build(f"icmp_{kind}{test}", a, b)) for test in ("gt", "lt"))
    return build("sub", above, below)


def float_class(build: Builder, value: Value, classes: int) -> Value:
    """llvm.is.fpclass: each class is a range of bit patterns."""
    bits = build.make("cast_bits", f"i{scalars.width(value.type)}", value)
    normal, sign = 1 << (23 if value.type == "f32" else 52), 1 << (scalars.width(value.type) - 1)
    infinity = sign - normal
    starts = [0, 1, normal, infinity, infinity + 1, infinity + normal // 2, sign]
    flags = {0: (6, 7, 8, 9, 0, 1), sign: (5, 4, 3, 2, 0, 1)}
    ranges: list[list[int]] = []
    for base, numbers in flags.items():
        for start, end, number in zip(starts, starts[1:], numbers, strict=False):
            if classes >> number & 1:
                joined = ranges.pop()[0] if ranges and ranges[-1][1] == base + start else base + start
                ranges.append([joined, base + end])
    return build.any(build("icmp_ule", build("sub", bits, start), end - start - 1) for start, end in ranges)


_ONE_FLOAT = {"sqrt": "fsqrt", "fabs": "fabs", "floor": "ffloor", "ceil": "fceil", "trunc": "ftrunc", "round": "fround"}
_ONE_FLOAT |= dict.fromkeys(("rint", "nearbyint", "roundeven"), "frint")
_FLOAT: dict[str, Expansion] = {
    **{name: partial(_direct, op, 1) for name, op in _ONE_FLOAT.items()},
    "fma": partial(_direct, "fma", 3),
    "copysign": _copy_sign,
}
_LIBRARY: dict[str, Expansion] = {
    **_FLOAT,
    **dict.fromkeys(("fmin", "fminimum_num"), partial(_direct, "fmin", 2)),
    **dict.fromkeys(("fmax", "fmaximum_num"), partial(_direct, "fmax", 2)),
    "fminimum": partial(_extreme_or_nan, "fmin"),
    "fmaximum": partial(_extreme_or_nan, "fmax"),
    "fmod": partial(_direct, "frem", 2),
}
EXPANSIONS: dict[str, Expansion] = {
    **{f"llvm.{name}": expansion for name, expansion in _FLOAT.items()},
    **{f"{name}{suffix}": expansion for name, expansion in _LIBRARY.items() for suffix in ("", "f")},
    **{f"llvm.{op}": partial(_direct, op, 2) for op in ("smin", "smax", "umin", "umax")},
    **dict.fromkeys(("llvm.minnum", "llvm.minimumnum"), _LIBRARY["fmin"]),
    **dict.fromkeys(("llvm.maxnum", "llvm.maximumnum"), _LIBRARY["fmax"]),
    "llvm.minimum": _LIBRARY["fminimum"],
    "llvm.maximum": _LIBRARY["fmaximum"],
    **{f"llvm.{sign}{op}.sat": partial(_saturating, op, sign == "s") for op in ("add", "sub") for sign in "su"},
    "llvm.abs": partial(_direct, "abs", 1),
    "llvm.ctpop": _count_ones,
    "llvm.ctlz": _leading_zeros,
    "llvm.cttz": _trailing_zeros,
    "llvm.bswap": partial(_reverse, 8),
    "llvm.bitreverse": partial(_reverse, 1),
    "llvm.fshl": partial(_funnel, True),
    "llvm.fshr": partial(_funnel, False),
}

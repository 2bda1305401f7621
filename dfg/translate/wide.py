"""Integers of 65 to 128 bits, as a low word and a high part. Compilers use them for closed forms and magic divisors."""

from cgra_map.dfg import scalars
from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.scalars import WORD

Pair = list[Value]


def high_product(build: Builder, a: Value, b: Value) -> Value:
    """The upper word of the unsigned product of two words."""
    (a0, a1), (b0, b1) = ((build("and", x, 0xFFFFFFFF), build("lshr", x, 32)) for x in (a, b))
    first = build("add", build("mul", a1, b0), build("lshr", build("mul", a0, b0), 32))
    second = build("add", build("mul", a0, b1), build("and", first, 0xFFFFFFFF))
    return build("add", build("mul", a1, b1), build("add", build("lshr", first, 32), build("lshr", second, 32)))


def resize(build: Builder, parts: Pair, types: list[str], signed: bool) -> Pair:
    low = build.resize(parts[0], types[0], signed)
    if len(types) == 1:
        return [low]
    high = parts[1] if len(parts) == 2 else build("ashr", low, 63) if signed else build.number(0)
    return [low, build.resize(high, types[1], signed)]


def _shift(build: Builder, op: str, a: Pair, amount: int) -> Pair:
    low, high = a[0], build.resize(a[1], WORD, signed=op == "ashr")
    if op == "shl" and amount >= 64:
        low, high = build.number(0), build("shl", low, amount - 64)
    elif op == "shl":
        low, high = build("shl", low, amount), build("or", build(op, high, amount), build("lshr", low, 64 - amount))
    elif amount >= 64:
        low, high = build(op, high, amount - 64), build(op, high, 63) if op == "ashr" else build.number(0)
    else:
        low, high = build("or", build("lshr", low, amount), build("shl", high, 64 - amount)), build(op, high, amount)
    return [low, build.resize(high, a[1].type, signed=False)]


def binary(build: Builder, op: str, a: Pair, b: Pair) -> Pair:
    def upper(value: Value) -> Value:
        return build.resize(value, a[1].type, signed=False)

    if op in ("and", "or", "xor"):
        return [build(op, x, y) for x, y in zip(a, b, strict=True)]
    if op in ("add", "sub"):
        low = build(op, a[0], b[0])
        carry = build("icmp_ult", low, a[0]) if op == "add" else build("icmp_ult", a[0], b[0])
        return [low, build(op, build(op, a[1], b[1]), upper(carry))]
    if op == "mul":
        cross = build("add", build("mul", upper(a[0]), b[1]), build("mul", a[1], upper(b[0])))
        return [build("mul", a[0], b[0]), build("add", upper(high_product(build, a[0], b[0])), cross)]
    if op in ("shl", "lshr", "ashr") and b[0].number is not None:
        return _shift(build, op, a, b[0].number) if b[0].number else a
    if op in ("icmp_eq", "icmp_ne"):
        return [(build.both if op == "icmp_eq" else build.either)(build(op, a[0], b[0]), build(op, a[1], b[1]))]
    if op.startswith("icmp"):
        return [build.select(build("icmp_eq", a[1], b[1]), build(f"icmp_u{op[6:]}", a[0], b[0]), build(op, a[1], b[1]))]
    raise UnsupportedError(f"{op} on {64 + scalars.width(a[1].type)}-bit integers", "use at most 64 bits here")

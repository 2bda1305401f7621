"""IEEE 754 arithmetic on a float's bits, in integer operations. It rounds to nearest, with ties to even.

An operation takes its operands apart, computes a significand with a few bits to spare, and has `Format.rounded` put the
result together. Whatever is shifted out sets the lowest spare bit, so that a tie can be told from a near tie. Zeros,
infinities and NaNs are chosen last, over whatever that made of them.
"""

from dataclasses import dataclass
from functools import cached_property

from cgra_map.dfg import scalars
from cgra_map.dfg.operations import INVERSE_TEST
from cgra_map.mapper.fit.integers import Integer
from cgra_map.mapper.fit.substitutes import high_product

_FRACTION_BITS = {32: 23, 64: 52}
_EXPONENT = "i32"
_OFFSET = 4096  # added to every biased exponent here, so that none is negative


class Format:
    def __init__(self, bits: int) -> None:
        self.bits, self.type, self.fraction = bits, f"i{bits}", _FRACTION_BITS[bits]
        self.sign, self.unit = 1 << bits - 1, 1 << self.fraction
        self.infinity = self.sign - self.unit
        self.nan, self.bias = self.infinity | self.unit >> 1, self.infinity >> self.fraction + 1
        self.top = bits - 2  # the place of a significand's leading bit, before rounding
        self.spare = self.top - self.fraction

    def rounded(self, exponent: Integer, significand: Integer) -> Integer:
        """Without a sign. The significand is 0, or has its leading bit at `top`."""
        normal = exponent.at_least(_OFFSET + 1)
        kept = _sticky_shift(significand, (normal - exponent).at_most(self.bits - 1))
        is_odd = (kept & 1 << self.spare).differs(0)
        fraction = (kept + (1 << self.spare - 1) - 1 + is_odd) >> self.spare
        # The leading bit adds the last 1 to the exponent, and a carry from rounding adds another.
        result = ((normal - (_OFFSET + 1)).resized(self.type) << self.fraction) + fraction
        return result.unless(exponent.above(_OFFSET + 2 * self.bias), self.infinity).unless(significand.equals(0), 0)


def _sticky_shift(value: Integer, amount: Integer | int) -> Integer:
    shifted = value >> amount
    return shifted | (shifted << amount).differs(value)


def _normalised(exponent: Integer, significand: Integer, top: int, most: int) -> tuple[Integer, Integer]:
    """With the leading bit moved up to `top`, by at most `most` places."""
    for power in reversed(range(most.bit_length())):
        has_room = significand.below(1 << top + 1 - (1 << power))
        amount = has_room.resized(_EXPONENT) * (1 << power)
        exponent = exponent - amount
        if significand.type == "i32":
            significand = significand << amount
        else:  # in two words, a shift by a constant costs far less
            significand = significand.unless(has_room, significand << (1 << power))
    return exponent, significand


@dataclass(frozen=True, eq=False)
class Float:
    bits: Integer

    @cached_property
    def format(self) -> Format:
        return Format(scalars.width(self.bits.type))

    @cached_property
    def sign(self) -> Integer:
        return self.bits & self.format.sign

    @cached_property
    def size(self) -> Integer:
        return self.bits & self.format.sign - 1

    @cached_property
    def field(self) -> Integer:
        """The biased exponent, as it is stored."""
        return (self.size >> self.format.fraction).resized(_EXPONENT)

    @cached_property
    def parts(self) -> tuple[Integer, Integer]:
        """The exponent and the significand. A subnormal's has no leading bit."""
        field = self.field.at_least(1)
        return field + _OFFSET, self.size - ((field - 1).resized(self.bits.type) << self.format.fraction)

    @cached_property
    def normal_parts(self) -> tuple[Integer, Integer]:
        return _normalised(*self.parts, self.format.fraction, self.format.fraction)

    @property
    def is_nan(self) -> Integer:
        return self.size.above(self.format.infinity)

    @property
    def is_infinite(self) -> Integer:
        return self.size.equals(self.format.infinity)

    @property
    def is_zero(self) -> Integer:
        return self.size.equals(0)


def add(a: Float, b: Float) -> Integer:
    form, is_smaller = a.format, a.size.below(b.size)
    large, small = Float(b.bits.when(is_smaller, a.bits)), Float(a.bits.when(is_smaller, b.bits))
    (exponent, first), (lower, second) = large.parts, small.parts
    first, second = first << form.spare - 1, second << form.spare - 1
    second, are_opposed = _sticky_shift(second, (exponent - lower).at_most(form.bits - 1)), (a.sign ^ b.sign).differs(0)
    total = (first - second).when(are_opposed, first + second)
    result = form.rounded(*_normalised(exponent + 1, total, form.top, form.top))
    result = (result | large.sign).unless(total.equals(0), a.sign & b.sign).unless(large.is_infinite, large.bits)
    return result.unless(large.is_nan | small.is_infinite & are_opposed, form.nan)


def multiply(a: Float, b: Float) -> Integer:
    form, (a_exponent, x), (b_exponent, y) = a.format, a.normal_parts, b.normal_parts
    x, y = x << form.spare + 1, y << form.spare
    product = Integer(high_product(form.type, x.term, y.term), form.type) | (x * y).differs(0)
    result = form.rounded(*_normalised(a_exponent + b_exponent + (1 - _OFFSET - form.bias), product, form.top, 1))
    is_infinite = a.is_infinite | b.is_infinite
    result = result.unless(is_infinite, form.infinity) | a.sign ^ b.sign
    return result.unless(a.is_nan | b.is_nan | is_infinite & (a.is_zero | b.is_zero), form.nan)


def divide(a: Float, b: Float) -> Integer:
    form, (a_exponent, rest), (b_exponent, divisor) = a.format, a.normal_parts, b.normal_parts
    count = form.fraction + 3  # with the leading bit, one to round by, and one that may be a leading zero
    inverted = Integer.of(0, form.type)
    for _ in range(count):
        is_less = rest.below(divisor)
        rest, inverted = rest.when(is_less, rest - divisor), inverted + inverted + is_less
        rest = rest + rest
    quotient = ((1 << count) - 1 - inverted) << form.top + 1 - count | rest.differs(0)
    result = form.rounded(*_normalised(a_exponent - b_exponent + (_OFFSET + form.bias), quotient, form.top, 1))
    result = result.unless(b.is_infinite, 0).unless(a.is_infinite | b.is_zero, form.infinity) | a.sign ^ b.sign
    return result.unless(a.is_nan | b.is_nan | a.is_infinite & b.is_infinite | a.is_zero & b.is_zero, form.nan)


def square_root(a: Float) -> Integer:
    """Bit by bit: `rest` is what the root so far leaves of the operand, scaled up as the bits get smaller."""
    form, (exponent, rest) = a.format, a.normal_parts
    exponent = exponent + (_OFFSET + form.bias)
    rest, twice = rest << (exponent & 1) + 1, Integer.of(0, form.type)
    for place in reversed(range(form.fraction + 2)):
        needed = twice + (1 << place)
        is_less = rest.below(needed)
        rest, twice = rest.when(is_less, rest - needed), twice.when(is_less, twice + (2 << place))
        rest = rest + rest
    result = form.rounded(exponent >> 1, twice << form.spare - 2 | rest.differs(0))
    # Read as unsigned, NaNs and negative numbers lie above infinity.
    return result.unless(a.bits.above(form.infinity), form.nan).unless(a.is_zero | a.bits.equals(form.infinity), a.bits)


def compare(opcode: str, a: Float, b: Float) -> Integer:
    if opcode == "fcmp_uno":
        return a.is_nan | b.is_nan
    if opcode == "fcmp_ord" or opcode.startswith("fcmp_u"):
        return compare(INVERSE_TEST[opcode], a, b).equals(0)
    x, y = (each.size.when(each.sign.equals(0), 0 - each.size) for each in (a, b))
    test = opcode.removeprefix("fcmp_o")
    return x.operation(f"icmp_{test}" if test in ("eq", "ne") else f"icmp_s{test}", y) & compare("fcmp_ord", a, b)


def extreme(opcode: str, a: Float, b: Float) -> Integer:
    """-0 is below +0, and a NaN is passed over."""
    x, y = (each.size.when(each.sign.equals(0), -1 - each.size) for each in (a, b))
    takes_b = y.operation("icmp_slt" if opcode == "fmin" else "icmp_sgt", x)
    return b.bits.when(takes_b & b.is_nan.equals(0) | a.is_nan, a.bits)


def integral(opcode: str, a: Float) -> Integer:
    """Adds what carries into the units where the number is to grow, and clears the fraction."""
    form, nothing = a.format, Integer.of(0, a.bits.type)
    one, half = form.bias << form.fraction, form.bias - 1 << form.fraction
    mask = Integer.of(form.unit - 1, form.type) >> (a.field.at_least(form.bias) - form.bias).at_most(form.fraction)
    if opcode in ("ffloor", "fceil"):
        grows = a.sign.differs(0) if opcode == "ffloor" else a.sign.equals(0)
        added, small_grows = mask.when(grows, 0), grows & a.size.differs(0)
    elif opcode == "ftrunc":
        added, small_grows = nothing, nothing.differs(0)
    elif opcode == "fround":
        added, small_grows = (mask + 1) >> 1, a.size.above(half - 1)
    else:
        added, small_grows = (mask + (a.size & mask + 1).differs(0)) >> 1, a.size.above(half)
    return (a.size + added & -1 - mask).unless(a.size.below(one), nothing.unless(small_grows, one)) | a.sign


def _holding_both(first: str, second: str) -> str:
    return "i32" if max(scalars.width(first), scalars.width(second)) <= 32 else "i64"


def _moved_to_top(significand: Integer, leading: int, form: Format) -> Integer:
    wide = significand.resized(_holding_both(significand.type, form.type))
    moved = wide << form.top - leading if form.top > leading else _sticky_shift(wide, leading - form.top)
    return moved.resized(form.type)


def from_integer(a: Integer, signed: bool, form: Format) -> Integer:
    a = a.resized(_holding_both(a.type, a.type), signed)
    top, is_negative = scalars.width(a.type) - 1, a.operation("icmp_slt", 0)
    size = a.unless(is_negative, 0 - a) if signed else a
    exponent, significand = _normalised(Integer.of(_OFFSET + form.bias + top, _EXPONENT), size, top, top)
    result = form.rounded(exponent, _moved_to_top(significand, top, form))
    return result.unless(is_negative, result | form.sign) if signed else result


def to_integer(a: Float, type_: str) -> Integer:
    """For a value that the type can hold, as signed or as unsigned."""
    form, wide = a.format, _holding_both(type_, a.bits.type)
    top = scalars.width(wide) - 1
    significand = a.bits.resized(wide) << top - form.fraction | 1 << top
    size = (significand >> (form.bias + top - a.field & top)).unless(a.field.below(form.bias), 0)
    return size.when(a.sign.equals(0), 0 - size).resized(type_)


def converted(a: Float, form: Format) -> Integer:
    exponent, significand = a.normal_parts
    result = form.rounded(exponent + (form.bias - a.format.bias), _moved_to_top(significand, a.format.fraction, form))
    result = result.unless(a.is_infinite, form.infinity).unless(a.is_nan, form.nan)
    return result.when(a.sign.equals(0), result | form.sign)

"""Arithmetic on a value of two words, in operations on one.

    add i64 a, b        low = add a.low, b.low;   high = a.high + b.high + (low < a.low, unsigned)

A type such as i33 also takes two words, and has junk above its bits until something reads them. Both words of a result
depend on every operand, so each is true exactly when the whole value is.
"""

from typing import NamedTuple

from cgra_map.dfg import scalars
from cgra_map.dfg.graph import Immediate
from cgra_map.dfg.operations import OPERATIONS, Trait
from cgra_map.dfg.scalars import BOOL
from cgra_map.mapper.fit.rewrite import New, Term, constant_of, new
from cgra_map.mapper.fit.substitutes import high_product


class Pair(NamedTuple):
    low: Term
    high: Term


class Halves:
    def __init__(self, bits: int) -> None:
        self.bits, self.word = bits, f"i{bits}"

    def op(self, opcode: str, *operands: Term | int) -> New:
        return new(opcode, self.word, *operands)

    def zero(self, like: Term) -> Term:
        """True when `like` is."""
        return self.op("mul", like, 0)

    def sign(self, word: Term) -> Term:
        return self.op("ashr", word, self.bits - 1)

    def _is_zero(self, word: Term) -> bool:
        return constant_of(word.operands[1] if isinstance(word, New) and word.opcode == "mul" else word) == 0

    def _bit(self, test: Term) -> Term:
        return New("zext", self.word, BOOL, (test,))

    def _sum(self, first: Term, *others: Term) -> Term:
        """`first` must already depend on whatever the others do."""
        for other in others:
            first = first if self._is_zero(other) else self.op("add", first, other)
        return first

    def extended(self, word: Term, signed: bool) -> Pair:
        return Pair(word, self.sign(word) if signed else self.zero(word))

    def clean(self, a: Pair, type_: str, signed: bool) -> Pair:
        """With copies of its sign, or zeros, in place of the junk."""
        spare = 2 * self.bits - scalars.width(type_)
        if not spare:
            return a
        if signed:
            return Pair(a.low, self.op("ashr", self.op("shl", a.high, spare), spare))
        return Pair(a.low, self.op("and", a.high, scalars.mask(self.word) >> spare))

    def select(self, condition: Term, a: Pair, b: Pair) -> Pair:
        return Pair(*(self.op("sel", condition, x, y) for x, y in zip(a, b, strict=True)))

    def add(self, a: Pair, b: Pair) -> Pair:
        low = self.op("add", a.low, b.low)
        return Pair(low, self._sum(self._bit(self.op("icmp_ult", low, b.low)), a.high, b.high))

    def subtract(self, a: Pair, b: Pair) -> Pair:
        owed = self._sum(self._bit(self.op("icmp_ult", a.low, b.low)), b.high)
        return Pair(self.op("sub", a.low, b.low), self.op("sub", a.high, owed))

    def multiply(self, a: Pair, b: Pair) -> Pair:
        crossed = [self.op("mul", x, y) for x, y in ((a.low, b.high), (b.low, a.high)) if not self._is_zero(y)]
        return Pair(self.op("mul", a.low, b.low), self._sum(high_product(self.word, a.low, b.low), *crossed))

    def compare(self, opcode: str, a: Pair, b: Pair) -> Term:
        if opcode in ("icmp_eq", "icmp_ne"):
            return self.op(opcode, self.op("or", self.op("xor", a.low, b.low), self.op("xor", a.high, b.high)), 0)
        test = opcode.removeprefix("icmp_")
        by_high = self.op(f"icmp_{test[:2]}t", a.high, b.high)
        by_low = new("and", BOOL, self.op("icmp_eq", a.high, b.high), self.op(f"icmp_u{test[1:]}", a.low, b.low))
        return new("or", BOOL, by_high, by_low)

    def shift(self, opcode: str, a: Pair, amount: Term) -> Pair:
        """Bits leave the `giver` for the `taker`, and with an amount of a word or more, replace it."""
        is_left = opcode == "shl"
        giver, taker = a if is_left else a[::-1]
        onward, backward = ("shl", "lshr") if is_left else ("lshr", "shl")
        filler = self.sign(giver) if opcode == "ashr" else self.zero(giver)
        if (number := constant_of(amount)) is not None:
            is_far, rest = number // self.bits % 2, number % self.bits
            moved = self.op(opcode, giver, rest) if rest else giver
            if rest and not is_far:
                taker = self.op("or", self.op(onward, taker, rest), self.op(backward, giver, self.bits - rest))
            giver, taker = (filler, moved) if is_far else (moved, taker)
        else:
            within, far = (
                self.op("and", amount, self.bits - 1),
                self.op("icmp_ne", self.op("and", amount, self.bits), 0),
            )
            # In two steps, since an amount of 0 would need a shift by a whole word.
            passed = self.op(backward, self.op(backward, giver, 1), self.op("xor", within, self.bits - 1))
            moved, near = self.op(opcode, giver, within), self.op("or", self.op(onward, taker, within), passed)
            giver, taker = self.op("sel", far, filler, moved), self.op("sel", far, moved, near)
        return Pair(giver, taker) if is_left else Pair(taker, giver)

    def of_immediate(self, immediate: Immediate, is_address: bool) -> Pair:
        if immediate.symbol is None:
            return Pair(*(Immediate(immediate.number >> by & scalars.mask(self.word)) for by in (0, self.bits)))
        return Pair(immediate, Immediate(0) if is_address else immediate.shifted_right(self.bits))

    def computed(self, opcode: str, type_: str, a: Pair, b: Pair) -> Pair | Term | None:
        """An operation whose operands are of `type_`. None if it has to be made from others first."""
        if opcode in ("and", "or", "xor"):
            return Pair(self.op(opcode, a.low, b.low), self.op(opcode, a.high, b.high))
        if method := {"add": self.add, "sub": self.subtract, "mul": self.multiply}.get(opcode):
            return method(a, b)
        if opcode == "shl":
            return self.shift(opcode, a, b.low)
        a, b = (self.clean(each, type_, Trait.READS_SIGN in OPERATIONS[opcode].traits) for each in (a, b))
        if opcode in ("lshr", "ashr"):
            return self.shift(opcode, a, b.low)
        if opcode == "not":
            return self.op("not", self.op("or", *a))
        return self.compare(opcode, a, b) if opcode.startswith("icmp") else None

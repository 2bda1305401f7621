"""Integer values as polynomials, which is what an address such as `a + 4 * (i * n + j)` is once `n` is an argument."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, reduce

from cgra_map.dfg import scalars
from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.linear import Linear, linear
from cgra_map.dfg.ir.value import Interval, Value, fits
from cgra_map.dfg.scalars import WORD

Monomial = tuple[Value, ...]  # its factors, oldest first; () is the constant

_MOST_TERMS = 48  # a product that would expand to more stays one atom


def _ordered(factors: Monomial) -> Monomial:
    return tuple(sorted(factors, key=lambda atom: atom.serial))


@dataclass(frozen=True)
class Polynomial:
    terms: Mapping[Monomial, int] = field(default_factory=dict)

    @staticmethod
    def of(atom: Value | int) -> Polynomial:
        return Polynomial({(atom,): 1}) if isinstance(atom, Value) else Polynomial({(): atom} if atom else {})

    def __add__(self, other: Polynomial | int) -> Polynomial:
        terms = dict(self.terms)
        for monomial, scale in _lifted(other).terms.items():
            terms[monomial] = terms.get(monomial, 0) + scale
        return Polynomial({monomial: scale for monomial, scale in terms.items() if scale})

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        total = Polynomial()
        for factors, scale in _lifted(other).terms.items():
            total += Polynomial({_ordered(own + factors): mine * scale for own, mine in self.terms.items()})
        return total

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + _lifted(other) * -1

    @property
    def constant(self) -> int:
        return self.terms.get((), 0)

    @property
    def degree(self) -> int:
        return max(map(len, self.terms), default=0)

    @property
    def atoms(self) -> list[Value]:
        return list(dict.fromkeys(atom for monomial in self.terms for atom in monomial))

    @property
    def interval(self) -> Interval:
        """Its range if nothing wraps."""
        low = high = 0
        for monomial, scale in self.terms.items():
            ends = [scale]
            for atom in monomial:
                ends = [end * bound for end in (min(ends), max(ends)) for bound in atom.interval]
            low, high = low + min(ends), high + max(ends)
        return low, high

    def replaced(self, replacement: Callable[[Value], Polynomial]) -> Polynomial:
        total = Polynomial()
        for monomial, scale in self.terms.items():
            total += reduce(Polynomial.__mul__, map(replacement, monomial), Polynomial.of(scale))
        return total

    def by_moving_part(self) -> dict[Monomial, Polynomial]:
        """`i*n + 4*i + n` as {i: n + 4, (): n}. An atom moves if it depends on a leaf."""
        parts: dict[Monomial, Polynomial] = {}
        for monomial, scale in self.terms.items():
            moving = tuple(atom for atom in monomial if atom.leaves)
            fixed = tuple(atom for atom in monomial if not atom.leaves)
            parts[moving] = parts.get(moving, Polynomial()) + Polynomial({fixed: scale})
        return parts

    def without_content(self) -> tuple[int, Polynomial]:
        """`-8*n - 4` as -4 and `2*n + 1`."""
        content = math.gcd(*self.terms.values())
        if self.terms[max(self.terms, key=len)] < 0:
            content = -content
        return content, Polynomial({monomial: scale // content for monomial, scale in self.terms.items()})

    def built(self, build: Builder) -> Value:
        """As a 64-bit value, with one product for each moving part, so that equal polynomials give one value."""

        def product(factors: Monomial) -> Value:
            return reduce(lambda a, b: build("mul", a, b), factors, build.number(1))

        def plain(part: Polynomial) -> Linear:
            form = Linear(())
            for monomial, scale in part.terms.items():
                form = form.plus(linear(product(monomial)), scale)
            return form

        form = Linear(())
        for moving, coefficient in self.by_moving_part().items():
            if moving:
                content, stride = coefficient.without_content()
                form = form.plus(linear(build("mul", product(moving), build.sum(plain(stride)))), content)
            else:
                form = form.plus(plain(coefficient))
        return build.sum(form.wrapped(WORD))


def _lifted(operand: Polynomial | int) -> Polynomial:
    return operand if isinstance(operand, Polynomial) else Polynomial.of(operand)


@lru_cache(maxsize=1 << 14)
def polynomial(value: Value) -> Polynomial:
    """Equal to the value modulo its width."""
    form = linear(value)
    total = Polynomial.of(form.constant)
    for atom, scale in form.terms:
        expanded = Polynomial.of(atom)
        if atom.op == "mul":
            a, b = map(polynomial, atom.args)
            if len(a.terms) * len(b.terms) <= _MOST_TERMS:
                expanded = a * b
        elif atom.op == "xor" and atom.args[1].number == -1:
            expanded = polynomial(atom.args[0]) * -1 - 1
        total += expanded * scale
    return total


def exact_polynomial(build: Builder, value: Value, signed: bool = True) -> Polynomial | None:
    """The number that the value stands for, over 64-bit atoms, if their ranges show that it does not wrap."""
    form = polynomial(value)
    if value.type != WORD:
        form = form.replaced(lambda atom: polynomial(_as_word(build, atom)))
    low, high = form.interval
    is_exact = fits((low, high), value.type) if signed else low >= 0 and high <= scalars.mask(value.type)
    return form if is_exact else None


def _as_word(build: Builder, atom: Value) -> Value:
    """Any 64-bit value with the same low bits will do."""
    if atom.op == "cast_trunc" and atom.args[0].type == WORD:
        return atom.args[0]
    return build.resize(atom, WORD, signed=True)

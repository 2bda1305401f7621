"""Integer values as sums of scaled terms, modulo their width."""

from dataclasses import dataclass
from functools import lru_cache

from cgra_map.dfg import scalars
from cgra_map.dfg.ir.value import Interval, Value

_MAX_TERMS = 12


@dataclass(frozen=True)
class Linear:
    terms: tuple[tuple[Value, int], ...]  # oldest first, so that sums share their outer-loop parts
    constant: int = 0

    @staticmethod
    def of(terms: dict[Value, int], constant: int = 0) -> Linear:
        ordered = sorted(terms.items(), key=lambda term: (term[0].newest_leaf, term[0].serial))
        return Linear(tuple(term for term in ordered if term[1]), constant)

    def plus(self, other: Linear, scale: int = 1) -> Linear:
        terms = dict(self.terms)
        for atom, coefficient in other.terms:
            terms[atom] = terms.get(atom, 0) + scale * coefficient
        return Linear.of(terms, self.constant + scale * other.constant)

    def wrapped(self, type_: str) -> Linear:
        terms = {atom: scalars.signed(coefficient, type_) for atom, coefficient in self.terms}
        return Linear.of(terms, scalars.signed(self.constant, type_))

    def divided(self, divisor: int) -> Linear | None:
        if self.constant % divisor or any(coefficient % divisor for _, coefficient in self.terms):
            return None
        return Linear(tuple((atom, scale // divisor) for atom, scale in self.terms), self.constant // divisor)

    @property
    def interval(self) -> Interval:
        """The range of the sum if it did not wrap."""
        ends = [sorted((atom.low * scale, atom.high * scale)) for atom, scale in self.terms]
        return self.constant + sum(end[0] for end in ends), self.constant + sum(end[1] for end in ends)


ZERO = Linear(())


@lru_cache(maxsize=1 << 16)
def linear(value: Value) -> Linear:
    if value.number is not None:
        return Linear((), value.number)
    form = None
    if value.op in ("add", "sub"):
        form = linear(value.args[0]).plus(linear(value.args[1]), 1 if value.op == "add" else -1)
    elif value.op in ("mul", "shl") and (factor := value.args[1].number) is not None:
        scale = factor if value.op == "mul" else 1 << factor % scalars.width(value.type)
        form = ZERO.plus(linear(value.args[0]), scale)
    return form.wrapped(value.type) if form and len(form.terms) <= _MAX_TERMS else Linear(((value, 1),))


def difference(a: Value, b: Value) -> Linear:
    return linear(a).plus(linear(b), -1).wrapped(a.type)

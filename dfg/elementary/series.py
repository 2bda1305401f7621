"""The polynomials of the elementary functions, worked out from their definitions in high precision."""

from collections.abc import Callable
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cache
from itertools import count

DIGITS = 60
_NODES = 32  # more than any polynomial's degree

Function = Callable[[Decimal], Decimal]


@cache
def pi(bits: int) -> Fraction:
    """By Machin's formula."""
    one = 1 << bits + 16

    def arc_cotangent(x: int) -> int:
        return sum((-1) ** n * (one // x ** (2 * n + 1) // (2 * n + 1)) for n in range(bits // 4 + 4))

    return Fraction(16 * arc_cotangent(5) - 4 * arc_cotangent(239), one)


def _pi() -> Decimal:
    return Decimal(pi(4 * DIGITS).numerator) / pi(4 * DIGITS).denominator


def ln2() -> Fraction:
    with localcontext(prec=DIGITS):
        return Fraction(Decimal(2).ln())


def _sum(first: Decimal, ratio: Callable[[int], Decimal]) -> Decimal:
    """Of a series whose term n, from 1, is `ratio(n)` times the one before."""
    total = term = first
    for n in count(1):
        term *= ratio(n)
        if total + term == total:
            break
        total += term
    return total


def cos(x: Decimal) -> Decimal:
    return _sum(Decimal(1), lambda n: -x * x / (2 * n * (2 * n - 1)))


def sin(x: Decimal) -> Decimal:
    return _sum(x, lambda n: -x * x / (2 * n * (2 * n + 1)))


def tanh(x: Decimal) -> Decimal:
    return 1 - 2 / ((2 * x).exp() + 1)


def atanh(x: Decimal) -> Decimal:
    return ((1 + x) / (1 - x)).ln() / 2


def erf(x: Decimal) -> Decimal:
    return 2 / _pi().sqrt() * (-x * x).exp() * _sum(x, lambda n: 2 * x * x / (2 * n + 1))


def polynomial(function: Function, low: float, high: float, error: float) -> list[float]:
    """The coefficients, lowest first, of the function's Chebyshev series, cut where the rest is below `error`."""
    with localcontext(prec=DIGITS):
        middle, radius = (Decimal(high) + Decimal(low)) / 2, (Decimal(high) - Decimal(low)) / 2
        nodes = [cos(_pi() * (2 * at + 1) / (2 * _NODES)) for at in range(_NODES)]
        values = [function(middle + radius * node) for node in nodes]
        # Each Chebyshev polynomial is held twice: by its values at the nodes, and by its coefficients in x.
        at_nodes = [[Decimal(1)] * _NODES, nodes]
        in_x = [[Decimal(1)], [-middle / radius, 1 / radius]]
        zero = Decimal(0)
        for _ in range(2, _NODES):
            at_nodes.append([2 * node * a - b for node, a, b in zip(nodes, at_nodes[-1], at_nodes[-2], strict=True)])
            columns = zip([zero, *in_x[-1]], [*in_x[-1], zero], [*in_x[-2], zero, zero], strict=True)
            in_x.append([2 * (raised - middle * same) / radius - earlier for raised, same, earlier in columns])
        weights = [2 * sum(map(Decimal.__mul__, values, row, strict=True), zero) / _NODES for row in at_nodes]
        weights[0] /= 2
        kept = next(size for size in range(1, _NODES) if sum(map(abs, weights[size:])) < error)
        return [float(sum(weights[n] * in_x[n][power] for n in range(power, kept))) for power in range(kept)]

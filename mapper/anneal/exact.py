"""Arithmetic that gives the same bits on every processor, so that a seed gives one mapping.

A price that differs in its last bit breaks a tie the other way, and the whole search then takes another path. NumPy
chooses its code for `power`, `geomspace` and `@` by the processor, and each rounds in its own way. Sums, products,
quotients and square roots are safe.
"""

from cgra_map.mapper.fabric import Floats, Ints

_DECIMALS = 9  # so few that no library's error reaches them


def geometric(first: float, last: float, count: int) -> list[float]:
    """From `first` to `last`, by one ratio."""
    return [round(first * (last / first) ** (step / (count - 1)), _DECIMALS) for step in range(count)]


def dot(weights: Floats, values: Floats | Ints) -> float:
    return float((weights * values).sum())

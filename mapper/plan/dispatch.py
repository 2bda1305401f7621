"""The test at launch that chooses between a kernel's tiled form and its plain one.

The tiled form may need its sizes within certain ranges. It can also be the slower one where they are tiny, since a
tick that is mostly spare copies still takes its whole II. So the ranges start where it is no longer much slower.
"""

from collections.abc import Callable, Iterator
from itertools import product

from cgra_map.dfg.loops.sizes import Ranges, Sizes

Cycles = Callable[[Sizes], float]

# The tiled form takes at most this share of the plain form's cycles, plus so many.
SLOWEST_SHARE, SLOWEST_EXTRA = 1.1, 50
_LARGE = 200  # stands for any size at which fixed costs no longer matter
_HIGHEST_THRESHOLD = 160
_MOST_CORNERS = 4  # sizes; with more, only one is large or small at a time


def _corners(names: list[str]) -> Iterator[set[str]]:
    """Which sizes are at their least, the others being large."""
    if len(names) <= _MOST_CORNERS:
        for flags in product((True, False), repeat=len(names)):
            yield {name for name, is_least in zip(names, flags, strict=True) if is_least}
    else:
        yield set(names)
        yield from ({name} for name in names)
        yield from (set(names) - {name} for name in names)


class _Thresholds:
    def __init__(self, ranges: Ranges, tiled: Cycles, plain: Cycles, likely: Sizes) -> None:
        self.likely, self.highs = likely, {name: high for name, (_, high) in ranges.items()}
        self.lows = {name: max(0, low) for name, (low, _) in ranges.items()}
        self.names = [name for name in ranges if likely[name] > 0]  # the others start a range, rather than end it
        self.tiled, self.plain = tiled, plain
        self._excesses: dict[tuple[int, ...], float] = {}

    def excess(self, sizes: Sizes) -> float:
        """Above 1 where the tiled form is too slow."""
        if (key := tuple(sizes.values())) not in self._excesses:
            given = {**self.likely, **sizes}
            self._excesses[key] = self.tiled(given) / (SLOWEST_SHARE * self.plain(given) + SLOWEST_EXTRA)
        return self._excesses[key]

    def corner(self, least: set[str]) -> dict[str, int]:
        return {name: self.lows[name] if name in least else min(_LARGE, self.highs[name]) for name in self.names}

    def raise_one(self, least: set[str]) -> bool:
        """The size that helps this corner most, for the least loss of likely sizes. False if there is none."""
        sizes = self.corner(least)

        def step(name: str) -> int:
            return 1 + sizes[name] // 4

        def worth(name: str) -> tuple[bool, float, float]:
            raised = sizes[name] + step(name)
            gain = self.excess(sizes) - self.excess(sizes | {name: raised})
            return (
                raised <= self.likely[name],
                max(0, gain) * self.likely[name] / step(name),
                -raised / self.likely[name],
            )

        open_ = [
            name for name in self.names if name in least and sizes[name] < min(_HIGHEST_THRESHOLD, self.highs[name])
        ]
        if open_:
            name = max(open_, key=worth)
            self.lows[name] = min(self.highs[name], sizes[name] + step(name))
        return bool(open_)

    def clear_corners(self) -> bool:
        while True:
            worst = max(_corners(self.names), key=lambda least: self.excess(self.corner(least)))
            if self.excess(self.corner(worst)) <= 1:
                return True
            if not self.raise_one(worst):
                return False

    def clear_first_tiles(self, widest: int) -> None:
        """Just past a whole tile, nearly half of the copies are spare again."""
        for name in self.names:
            for others in (set(self.names), set()):
                sizes = self.corner(others)
                tried = range(self.lows[name], min(self.highs[name], self.lows[name] + widest + 2))
                too_slow = [size for size in tried if self.excess(sizes | {name: size}) > 1]
                self.lows[name] = max([self.lows[name], *(size + 1 for size in too_slow)])


def worthwhile_ranges(ranges: Ranges, tiled: Cycles, plain: Cycles, likely: Sizes, widest: int) -> Ranges | None:
    """Those parts of the ranges in which the tiled form is never much slower; None if there are none."""
    thresholds = _Thresholds(ranges, tiled, plain, likely)
    if not thresholds.clear_corners():
        return None
    thresholds.clear_first_tiles(widest)
    return {name: (thresholds.lows[name] or low, high) for name, (low, high) in ranges.items()}

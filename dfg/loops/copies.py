"""Whether two copies that tiling made can meet in memory, from the distances between the accesses that they copy.

With the box ((1, 1), (0, 0)) and tiles of 4 by 8, the copy at (0, 5) meets only the copy at (1, 5) in its own tick,
and the copy at (3, 5) only the one at (0, 5) in the next row of tiles.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

from cgra_map.dfg.ir.tree import Effect, Origin
from cgra_map.dfg.ir.value import Interval
from cgra_map.dfg.loops.dependence import shared_loops
from cgra_map.dfg.loops.distances import Box, Distances
from cgra_map.dfg.loops.tiling import Rest, Step, Steps, is_used_up


@dataclass(frozen=True)
class Meeting:
    """When a second access may touch what a first did, within one run of a configuration."""

    in_one_iteration: bool  # of all the tiled loops that they share
    ticks: int | None  # the fewest from the first to a second of a later iteration; None if there is none


ANY_TIME = Meeting(True, 1)


def _tiles_apart(distance: Interval, offset: int, step: Step) -> Interval:
    """`offset` is how far the second copy is ahead of the first, within a tile."""
    low, high = distance
    if step.rest is Rest.SHIFT and distance != (0, 0):
        return low // step.factor, -(-high // step.factor)  # in the last tile, the copies stand for other iterations
    return -((offset - low) // step.factor), (high - offset) // step.factor


class Copies:
    def __init__(self, distances: Distances, steps: Steps) -> None:
        self.distances, self.steps = distances, steps
        self._of_sources = cache(self._between_sources)

    def _in_tiles(self, box: Box, first: Effect, second: Effect, offsets: tuple[int, ...]) -> list[Interval] | None:
        """The box, counted in tiles; None if these two copies are never so far apart."""
        loops = shared_loops(self.distances.accesses[first], self.distances.accesses[second])
        ranges, behind = [], 0
        for loop, distance, offset in zip(loops, box, offsets, strict=True):
            step = self.steps[loop]
            has_one_tile = is_used_up(loop, self.steps)
            low, high = _tiles_apart(distance, offset if has_one_tile else offset - behind, step)
            if step.is_repeated or has_one_tile:
                low, high = max(low, 0), min(high, 0)
            if low > high:
                return None
            ranges.append((low, high))
            behind = step.skew * offset
        return ranges

    def _between_sources(self, first: Effect, second: Effect, offsets: tuple[int, ...]) -> Meeting:
        is_together, gaps = False, []
        for box in self.distances.between(first, second):
            if (ranges := self._in_tiles(box, first, second, offsets)) is None:
                continue
            for low, high in ranges:
                if high > 0:
                    gaps.append(max(1, low))  # each iteration of any loop takes a tick or more
                if not low <= 0 <= high:
                    break
            else:
                is_together = True
        return Meeting(is_together, min(gaps, default=None))

    def _of_origins(self, a: Origin, b: Origin) -> Meeting:
        depth = len(shared_loops(self.distances.accesses[a.source], self.distances.accesses[b.source]))
        offsets = tuple(y - x for x, y in zip(a.offsets[:depth], b.offsets, strict=False))
        return self._of_sources(a.source, b.source, offsets)

    def meeting(self, first: Effect, second: Effect) -> Meeting:
        if not (first.origins and second.origins):
            return ANY_TIME
        each = [self._of_origins(a, b) for a, b in product(first.origins, second.origins)]
        ticks = min((one.ticks for one in each if one.ticks), default=None)
        return Meeting(any(one.in_one_iteration for one in each), ticks)

    def meet_in_one_iteration(self, a: Effect, b: Effect) -> bool:
        return self.meeting(a, b).in_one_iteration or self.meeting(b, a).in_one_iteration

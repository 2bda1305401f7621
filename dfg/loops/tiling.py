"""A tiling: how many iterations of each loop run side by side in one tick, and what becomes of those left over."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

from cgra_map.dfg.ir.tree import Item, Loop, all_loops, loops_in


class Rest(Enum):
    """What the last tile does when a loop has fewer iterations left than the tile has copies."""

    NONE = "none"  # that cannot happen
    GUARD = "guard"  # the spare copies do nothing
    CLAMP = "clamp"  # they repeat the last iteration's loads, and change nothing
    SHIFT = "shift"  # the tile moves back to end with the loop, and the copies that have run already change nothing
    PEEL = "peel"  # a second configuration runs the left-over iterations, one at a time


@dataclass(frozen=True)
class Step:
    """One loop's share of a tiling."""

    factor: int = 1
    rest: Rest = Rest.NONE
    skew: int = 0  # each copy runs the loop inside this one so many iterations behind the copy before
    is_repeated: bool = False  # see `Loop.is_repeated`


Steps = Mapping[Loop, Step]


def is_used_up(loop: Loop, steps: Steps) -> bool:
    """Whether one tile covers it and all the loops inside it, so that it becomes straight-line code."""
    is_covered = loop.trips is not None and loop.trips <= steps[loop].factor and not steps[loop].is_repeated
    return is_covered and all(is_used_up(child, steps) for child in loop.children)


@dataclass(frozen=True)
class Tiling:
    steps: tuple[Step, ...]  # for each loop, outer ones before those inside them
    uses_distances: bool = False  # whether isl is asked which copies can meet, as any jam needs
    apart: bool = False  # whether the code around inner loops gets ticks of its own
    most_values: int | None = None  # if set, code outside loops gets configurations of its own, of about this size

    @property
    def peels(self) -> bool:
        return any(step.rest is Rest.PEEL for step in self.steps)


def unrolled(items: list[Item], copies: int = 1) -> Tiling:
    """So many copies of each innermost body, taken from the loops around it once it is used up."""
    steps: dict[Loop, Step] = {}

    def spent_by(loop: Loop) -> int:
        spent = max(map(spent_by, loop.children), default=1)
        factor = copies // spent if all(is_used_up(child, steps) for child in loop.children) else 1
        factor = min(factor, loop.trips or factor)
        is_exact = factor == 1 or (loop.trips and loop.trips % factor == 0)
        steps[loop] = Step(factor, Rest.NONE if is_exact else Rest.GUARD)
        return spent * factor

    for loop in loops_in(items):
        spent_by(loop)
    return Tiling(tuple(steps[loop] for loop in all_loops(items)))

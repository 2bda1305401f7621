"""Whether a loop's iterations may run side by side through the loops inside it: unroll-and-jam."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from cgra_map.dfg.ir.tree import Item, Loop, all_loops, values_used
from cgra_map.dfg.loops.dependence import Access, shared_loops
from cgra_map.dfg.loops.distances import Distances

MOST_SKEW = 4


@dataclass(frozen=True)
class Freedom:
    most: float = math.inf  # copies
    skew: int = 0  # that they need
    obstacle: str = ""  # what allows no more


def segments(body: list[Item], used_up: Collection[Loop]) -> list[list[Item]]:
    """Straight-line code and single loops in turn. The first and the last are straight-line code, perhaps empty."""
    parts: list[list[Item]] = [[]]
    for item in body:
        if isinstance(item, Loop) and item not in used_up:
            parts += [[item], []]
        else:
            parts[-1].append(item)
    return parts


def _segment_of(access: Access, loop: Loop, used_up: Collection[Loop]) -> int:
    item = (*access.nest, access.effect)[access.nest.index(loop) + 1]
    return next(number for number, part in enumerate(segments(loop.body, used_up)) if item in part)


def _control_obstacle(loop: Loop, used_up: Collection[Loop]) -> str:
    if not loop.limit:
        return "its trip count is not known when it starts"
    varying = {leaf for leaf in loop.defined() if not leaf.is_counter}
    for inner in all_loops(loop.body):
        is_steady = inner.limit and all(control.leaves.isdisjoint(varying) for control in inner.controls)
        if inner not in used_up and not is_steady:
            return "the length of the loop inside it depends on data"
    carried = {carry.value for carry in loop.carries}
    early = [item for part in segments(loop.body, used_up)[:-1] for item in part]
    if any(not value.leaves.isdisjoint(carried) for value in values_used(early)):
        return "the loop inside it needs a value from the iteration before"
    return ""


def jam_freedom(loop: Loop, used_up: Collection[Loop], distances: Distances) -> Freedom:
    """`used_up` has the loops inside it that become straight-line code. If all do, this is plain unrolling."""
    remaining = [each for each in all_loops(loop.body) if each not in used_up]
    if not remaining:
        return Freedom()
    if obstacle := _control_obstacle(loop, used_up):
        return Freedom(1, 0, obstacle)
    most, skew = math.inf, 0
    for a, b, ((nearest, _), *inner) in distances.carried_by(loop):
        shared = shared_loops(a, b)[a.nest.index(loop) :]
        kept = [each for each in shared if each not in used_up]
        lag = max((-low for low, _ in inner[: len(kept) - 1]), default=0)
        # In one tick of the loops that they share, all copies finish one segment before any starts the next.
        is_reversed = _segment_of(a, kept[-1], used_up) > _segment_of(b, kept[-1], used_up)
        if is_reversed or (lag > 0 and (len(remaining) > 1 or lag > MOST_SKEW * nearest)):
            most = min(most, nearest)
        elif lag > 0:
            skew = max(skew, -(-lag // nearest))
    return Freedom(most, skew, "its iterations may meet in memory" if most < math.inf else "")

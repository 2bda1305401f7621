"""The CP-SAT mapper. One lane looks for a mapping in ever longer windows of cycles, and another for a proof."""

import random
import threading
from collections.abc import Callable

from cgra_map.mapper.cpsat.model import find_in
from cgra_map.mapper.cpsat.proof import prove
from cgra_map.mapper.cpsat.scope import Scope, compact_tiles, windows
from cgra_map.mapper.cpsat.shorten import shorten
from cgra_map.mapper.cpsat.solver import Stop
from cgra_map.mapper.lanes import side_by_side
from cgra_map.mapper.task import Answer, Effort, Placement, Task, Unknown

_EFFORTS = {Effort.QUICK: 1.0, Effort.THOROUGH: 2.0, Effort.LAST: 6.0}  # of each lane
_HEAD_START = 0.5  # seconds; building two models at once slows both, and most mappings are found by then
_SLACKS = 1, 2, 3, 5, 8, 13, 21, 34, 55  # cycles by which an iteration may be longer than its longest chain
_SPARE_SLOTS = 3.0  # on a large array, the part that is searched has this many slots for each operation
_MOST_SPOTS = 50_000  # (node, tile, cycle)


def _find(task: Task, effort: float, must_stop: Stop) -> Placement | None:
    problem, ii = task.problem, task.ii
    tiles, shortest = compact_tiles(problem, ii, _SPARE_SLOTS), 1 + max(problem.earliest(ii))
    # The operations cannot start in fewer cycles than this.
    shortest = max(shortest, -(-problem.size // len(problem.fabric.tiles)))
    chance = random.Random(task.seed)  # CP-SAT's own seed changes little, but the order of its variables does
    tiles = [tuple(chance.sample(each, len(each))) for each in tiles]
    for slack in _SLACKS:
        cycles = windows(problem, ii, shortest + slack)
        if effort <= 0 or sum(len(a) * len(b) for a, b in zip(tiles, cycles, strict=True)) > _MOST_SPOTS:
            break
        found = find_in(task, Scope(tiles, cycles), effort, must_stop)
        if found.placement:
            return found.placement
        effort -= found.effort
    return None


def find_or_prove(task: Task, effort: float) -> Answer:
    """At most one lane can succeed, so the answer does not depend on which is faster."""
    is_settled = threading.Event()

    def must_stop() -> bool:
        return is_settled.is_set() or task.budget.is_spent()

    def lane(work: Callable[[Task, float, Stop], Answer | None]) -> Answer | None:
        if work is prove:
            is_settled.wait(_HEAD_START)
        if answer := work(task, effort, must_stop):
            is_settled.set()
        return answer

    return next(filter(None, side_by_side(task.budget, lane, [_find, prove])), Unknown())


def map_with_cpsat(task: Task) -> Answer:
    if task.effort is Effort.POLISH and task.hint:
        return shorten(task, task.hint)
    return find_or_prove(task, _EFFORTS[task.effort])

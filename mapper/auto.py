"""The default mapper. Annealing goes first, since it is quick, and CP-SAT takes over from where it ends.

CP-SAT is imported lazily, since that takes half a second and many runs do without it.
"""

from cgra_map.mapper.anneal.attempt import map_by_annealing
from cgra_map.mapper.mappers import EASY_OPERATIONS
from cgra_map.mapper.task import Answer, Effort, Placement, Task, Unknown, Wait
lazy from cgra_map.mapper.cpsat.cuts import prove_by_a_cut
lazy from cgra_map.mapper.cpsat.mapper import map_with_cpsat
lazy from cgra_map.mapper.cpsat.windows import mend

_QUICK_TO_MEND = 500  # operations; in a larger graph, setting up a window takes longer than annealing again
_MENDABLE = {Effort.QUICK: 3, Effort.THOROUGH: 6, Effort.LAST: 24, Effort.POLISH: 0}  # conflicts


def _is_mendable(task: Task, failure: Unknown) -> bool:
    """A value that is late mostly lies on a recurrence, which is larger than a window."""
    is_affordable = task.effort is not Effort.QUICK or task.problem.size <= _QUICK_TO_MEND
    return is_affordable and failure.conflicts <= _MENDABLE[task.effort] and failure.shortage is not Wait.TRAVEL


def map_with_both(task: Task) -> Answer:
    is_small = task.problem.size <= EASY_OPERATIONS
    if is_small and task.effort is Effort.POLISH:
        return map_with_cpsat(task)
    annealed = map_by_annealing(task)
    if isinstance(annealed, Placement) or task.budget.is_spent():
        return annealed
    exact: Answer | None = None
    if is_small and task.effort is Effort.LAST:
        exact = map_with_cpsat(task)
    elif not is_small and annealed.nearly and _is_mendable(task, annealed):
        exact = prove_by_a_cut(task) or mend(task, annealed.nearly)
    return annealed if exact is None or isinstance(exact, Unknown) else exact

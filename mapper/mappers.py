"""The mappers that `--mapper` can name. Each is imported when it is chosen, since that takes a while."""

import math
from typing import NamedTuple

from cgra_map.mapper.task import Mapper
lazy from cgra_map.mapper.anneal.attempt import compile_annealer, map_by_annealing
lazy from cgra_map.mapper.auto import map_with_both
lazy from cgra_map.mapper.cpsat.mapper import map_with_cpsat
lazy from cgra_map.mapper.custom import checked_and_routed

MOST_OPERATIONS, EASY_OPERATIONS = 100, 64  # in a graph that CP-SAT takes whole


class Choice(NamedTuple):
    name: str
    function: Mapper
    most_operations: float = math.inf
    easy_operations: float = math.inf  # unrolling stays within this


def choose(mapper: str | Mapper) -> Choice:
    """Has Numba compile or load the annealer, so that doing so does not count against the time limit."""
    if mapper == "cpsat":
        return Choice("cpsat", map_with_cpsat, MOST_OPERATIONS, EASY_OPERATIONS)
    compile_annealer()
    if isinstance(mapper, str):
        return Choice(mapper, {"auto": map_with_both, "anneal": map_by_annealing}[mapper])
    name = getattr(mapper, "__name__", type(mapper).__name__)
    return Choice(name, checked_and_routed(mapper, name))

"""What a mapper of your own needs: the types that it is given and returns, and our mappers, which it may call."""

from cgra_map.mapper.anneal.attempt import map_by_annealing as anneal
from cgra_map.mapper.auto import map_with_both as auto
from cgra_map.mapper.task import Effort, Infeasible, Placement, Step, Task, Unknown
lazy from cgra_map.mapper.cpsat.mapper import map_with_cpsat as cpsat

__all__ = ["Effort", "Infeasible", "Placement", "Step", "Task", "Unknown", "anneal", "auto", "cpsat"]

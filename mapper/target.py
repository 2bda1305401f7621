"""A graph that has been fitted to an array, and what the search has learnt about it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, takewhile

from cgra_map.dfg.behaviour import Behaviour
from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.graph import Graph
from cgra_map.mapper.bounds import Bounds, lower_bounds
from cgra_map.mapper.fabric import Fabric
from cgra_map.mapper.fit.passes import fit
from cgra_map.mapper.problem import Problem
from cgra_map.mapper.task import Infeasible, Shortage

_WORSE_THAN_IDEAL = 1.5  # stalls, since dependences keep accesses from the slots that would suit the banks


@dataclass(frozen=True)
class Target:
    problem: Problem
    bounds: Bounds
    custom: Sequence[Behaviour] = ()
    shortages: Counter[Shortage] = field(default_factory=Counter)  # what ran out in the attempts that failed
    proofs: dict[int, Infeasible] = field(default_factory=dict)  # by II

    @property
    def proved_bounds(self) -> Bounds:
        """A proof for one II says nothing of a lower one, so only an unbroken run of them raises the bound."""
        iis = takewhile(self.proofs.__contains__, count(self.bounds.ii))
        return replace(self.bounds, proofs=tuple(self.proofs[ii] for ii in iis))

    @cached_property
    def _likely_periods(self) -> dict[int, float]:
        """By II, from the bound up for as long as a higher one may save as many stalls as it costs."""
        periods: dict[int, float] = {}
        for ii in range(self.bounds.ii, max(self.bounds.ii, self.highest_ii) + 1):
            if ii > min(periods.values(), default=ii):
                break
            periods[ii] = ii + _WORSE_THAN_IDEAL * self.problem.banking.fewest_stalls(ii)
        return periods

    @property
    def best_ii(self) -> int:
        """The one to aim for. Of two that take as long, the higher has fewer stalls and is easier to map."""
        return min(self._likely_periods, key=lambda ii: (round(self._likely_periods[ii], 1), -ii))

    def likely_period(self, ii: int) -> float:
        return self._likely_periods.get(ii, ii)

    @property
    def shortage(self) -> Shortage | None:
        return max(self.shortages, key=self.shortages.__getitem__, default=None)

    @staticmethod
    def of_fitted(graph: Graph, fabric: Fabric, custom: Sequence[Behaviour]) -> Target:
        problem = Problem(graph, fabric)
        return Target(problem, lower_bounds(problem), custom)

    @staticmethod
    def of(graph: Graph, fabric: Fabric) -> Target:
        """Takes each custom operation that lowers the bound, or else the pipeline's depth or the graph's size."""
        array = fabric.array
        chosen: list[Behaviour] = []
        usable = [each for each in array.custom.values() if each.name in array.opcodes and graph.executable]

        def using(custom: list[Behaviour]) -> Target:
            return Target.of_fitted(fit(graph, array, custom), fabric, custom)

        try:
            best = using([])
        except UnsupportedError:
            return using(usable)  # they may be the only way to do something
        for behaviour in usable:
            if (other := using([*chosen, behaviour])).merit < best.merit:
                best, chosen = other, [*chosen, behaviour]
        return best

    @property
    def merit(self) -> tuple[int, int, int]:
        return self.bounds.ii, self.problem.depth, self.problem.size

    @property
    def highest_ii(self) -> int:
        return self.problem.fabric.array.description.control_words

    @property
    def fits(self) -> bool:
        return self.bounds.ii <= self.highest_ii and not self.problem.graph.is_oversized

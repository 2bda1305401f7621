"""A variant on an array, and the cycles that it takes: first as promised by its bounds, then as mapped."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cgra_map.arch.program.tiles import TileProgram
from cgra_map.dfg.loops.counts import Counts
from cgra_map.dfg.loops.tiling import Rest, Steps
from cgra_map.dfg.loops.variants import Variant
from cgra_map.mapper.fabric import Fabric
from cgra_map.mapper.plan.workload import Workload
from cgra_map.mapper.search import Search
from cgra_map.mapper.solution import Solution
from cgra_map.mapper.target import Target

Timing = tuple[float, float]  # a stage's II with its stalls, and its pipeline's length

# For each copy: the chance that the size is less, times the loss if it is. Sums over three channels or taps are common.
_SIZE_RISK, _SHORT_SUM_RISK = 0.007, 0.04
_WORTH_A_LONG_TRY = 0.03
_WORTH_POLISHING = 0.03  # the share of the cycles that a stage must spend filling its pipeline
_SLACK_WEIGHT = 4  # but a pipeline that is nearly as short as its chain counts for less
_QUICK_TO_POLISH = 500  # operations; a larger graph has to spend that much more


def size_risk(steps: Steps, workload: Workload) -> float:
    """A shifted tile is used only if an unknown size fills it. This is the factor by which that adds to its cost."""
    shifted = [loop for loop, step in steps.items() if step.rest is Rest.SHIFT and not loop.trips]
    risk = sum((_SHORT_SUM_RISK if loop.carries else _SIZE_RISK) * (steps[loop].factor - 1) for loop in shifted)
    return 1 if workload.is_known else 1 + risk


def likely_length(depth: float, operations: float, tiles: int) -> float:
    """Operations wait for their slots, and values travel further in a larger graph."""
    return depth + operations / tiles + math.sqrt(operations) / 4


@dataclass(frozen=True, eq=False)
class Candidate:
    variant: Variant
    targets: list[Target]
    workload: Workload
    counts: Counts

    @staticmethod
    def of(variant: Variant, fabric: Fabric, workload: Workload) -> Candidate:
        targets = [Target.of(stage.graph, fabric) for stage in variant.stages]
        return Candidate(variant, targets, workload, workload.counts(variant.tree.body))

    def at(self, workload: Workload) -> Candidate:
        return replace(self, workload=workload, counts=workload.counts(self.variant.tree.body))

    @property
    def fits(self) -> bool:
        return all(target.fits for target in self.targets)

    @property
    def risk(self) -> float:
        return size_risk(dict(zip(self.variant.part.loops, self.variant.tiling.steps, strict=True)), self.workload)

    @property
    def size(self) -> int:
        return sum(target.problem.size for target in self.targets)

    def stage_cycles(self, timings: Sequence[Timing]) -> list[float]:
        """Each with the switch that comes before it."""
        switch, counts = self.targets[0].problem.fabric.array.description.switch_cycles, self.counts
        return [
            stage.ticks(counts) * ii + stage.runs(counts) * (length - ii + switch)
            for stage, (ii, length) in zip(self.variant.stages, timings, strict=True)
        ]

    @property
    def best_timings(self) -> list[Timing]:
        return [(target.bounds.ii, target.problem.depth) for target in self.targets]

    @property
    def likely_timings(self) -> list[Timing]:
        return [
            (
                each.likely_period(each.best_ii),
                likely_length(each.problem.depth, each.problem.size, len(each.problem.fabric.tiles)),
            )
            for each in self.targets
        ]

    @property
    def fewest_cycles(self) -> float:
        return sum(self.stage_cycles(self.best_timings))

    @property
    def likely_cycles(self) -> float:
        return sum(self.stage_cycles(self.likely_timings))


@dataclass(frozen=True)
class Mapped:
    candidate: Candidate
    solutions: list[Solution]

    @property
    def programs(self) -> list[TileProgram]:
        return [solution.program for solution in self.solutions]

    @property
    def timings(self) -> list[Timing]:
        return [(each.period, each.program.length) for each in self.solutions]

    @property
    def cycles(self) -> float:
        return sum(self.candidate.stage_cycles(self.timings))

    def lowered(self, search: Search, share: float = _WORTH_A_LONG_TRY) -> Mapped:
        """A stage gets a long last try if one cycle less of II would save this share of all the cycles."""
        candidate, solutions = self.candidate, []
        for stage, target, solution in zip(candidate.variant.stages, candidate.targets, self.solutions, strict=True):
            matters = stage.ticks(candidate.counts) >= share * self.cycles
            has_use_for_ii = stage.loops or len(self.solutions) == 1
            solutions.append(search.lower(target, solution, matters) if has_use_for_ii else solution)
        return Mapped(candidate, solutions)

    def polished(self, search: Search, share: float = _WORTH_POLISHING) -> Mapped:
        """With a `share` of 0, a lone configuration is always polished."""
        candidate, solutions = self.candidate, []
        share = share if len(self.solutions) == 1 else _WORTH_POLISHING
        for stage, target, solution in zip(candidate.variant.stages, candidate.targets, self.solutions, strict=True):
            effort = max(1, target.problem.size / _QUICK_TO_POLISH)
            length, runs = solution.program.length, stage.runs(candidate.counts)
            stalls = stage.ticks(candidate.counts) * max(0, solution.period - target.likely_period(solution.ii))
            to_gain = runs * min(length, _SLACK_WEIGHT * (length - target.problem.depth)) + stalls
            matters = to_gain >= effort * share * self.cycles
            solutions.append(search.polish(target, solution) if matters else solution)
        return Mapped(candidate, solutions)


def first_mapping(search: Search, candidate: Candidate) -> Mapped:
    return Mapped(candidate, [search.first_mapping(target) for target in candidate.targets])

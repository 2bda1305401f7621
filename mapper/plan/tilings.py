"""Finds the fastest tiling of one part: the model proposes, the best few are lowered, and the best of those mapped."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace

from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.ir.tree import nests_in
from cgra_map.dfg.loops.tiling import Tiling
from cgra_map.dfg.loops.variants import Part
from cgra_map.mapper.fabric import Fabric
from cgra_map.mapper.plan.candidate import Candidate, Mapped, Timing
from cgra_map.mapper.plan.choices import Choice, Choices
from cgra_map.mapper.plan.model import Room
from cgra_map.mapper.plan.workload import Workload
from cgra_map.mapper.search import Search
from cgra_map.mapper.solution import Solution
from cgra_map.mapper.target import Target
from cgra_map.mapper.task import Effort

_MOST_OPERATIONS = 3600  # beyond this, a larger tile costs more search than it saves cycles
_MOST_REPEATED_DEPTH = 3
_MOST_LOWERED = 8
_LOWERED_PER_SLOT = 5  # operations in all the graphs that are lowered to choose among
_FEWEST_LOWERED = 3
_CLOSE = 1.03  # a tiling that the model puts within this of the best so far is worth lowering
_HOPELESS = 2  # times the cycles to beat; once it has seen a graph, the model is not so far out
_WORTHWHILE = 0.98  # a tiling has to promise at most this share of the plain form's cycles
_CROWDED = 0.96  # after a second failure, the next try asks for this share of the slots, and then for ever fewer
_MOST_FAILURES = 10
_LARGE = 100  # slots; a smaller graph that fails says nothing about how full the array can be


class TilingSearch:
    def __init__(self, search: Search, part: Part, fabric: Fabric, workload: Workload, has_ranges: bool) -> None:
        self.search, self.part, self.fabric, self.workload = search, part, fabric, workload
        self.room = Room(fabric, int(min(_MOST_OPERATIONS, search.mapper.easy_operations)))
        counts = workload.counts(part.program.body)
        deepest = max(len(nest) for nest in nests_in(part.program.body))
        self.depths = [
            Choices(part, depth, self.room, workload, counts, has_ranges)
            for depth in range(min(deepest, _MOST_REPEATED_DEPTH + 1))
        ]
        self.rankings = {choices: choices.ranked() for choices in self.depths}
        self.tried: set[tuple[Choices, Choice]] = set()
        self.candidates: list[Candidate] = []
        self.refusals, self.has_seen_a_graph = 0, False
        self.has_failed = False  # whether a tiling that promised to gain was too big to map

    @property
    def modelled_cycles(self) -> float:
        return min((ranking[0][0] for ranking in self.rankings.values() if ranking), default=math.inf)

    def _untried(self) -> tuple[float, Choices, Choice] | None:
        firsts = [
            next(((cycles, choices, each) for cycles, each in ranking if (choices, each) not in self.tried), None)
            for choices, ranking in self.rankings.items()
        ]
        return min(filter(None, firsts), key=lambda first: first[0], default=None)

    def _lower(self, choices: Choices, tiling: Tiling) -> Candidate:
        candidate = Candidate.of(self.part.lower(tiling), self.fabric, self.workload)
        steps, self.has_seen_a_graph = dict(zip(self.part.loops, tiling.steps, strict=True)), True
        looping = [
            target for stage, target in zip(candidate.variant.stages, candidate.targets, strict=True) if stage.loops
        ]
        if len(looping) == len(choices.stages) + tiling.peels:  # not so if a whole nest is used up
            for model, target in zip(choices.stages, looping, strict=False):
                model.learn(steps, target)
        elif len(choices.stages) == 1:
            choices.stages[0].learn(steps, max(candidate.targets, key=lambda each: each.problem.size))
        return candidate

    def lower_next(self, to_beat: float) -> Candidate | None:
        """The model's best tiling that has not been tried. It learns from the graphs."""
        if not (untried := self._untried()) or self.search.budget.is_spent():
            return None
        cycles, choices, choice = untried
        if self.has_seen_a_graph and cycles > _HOPELESS * to_beat:
            return None
        self.tried.add((choices, choice))
        tiling = choices.tiling(choice)
        self.search.report(f"tiling {' x '.join(str(step.factor) for step in tiling.steps)}")
        try:
            forms = [self._lower(choices, tiling)]
            if self.part.has_data_dependent_nest and not choices.repeated:
                forms.append(Candidate.of(self.part.lower(replace(tiling, apart=True)), self.fabric, self.workload))
        except UnsupportedError:  # its guards need an operation that this array lacks
            self.refusals += 1
            return self.lower_next(to_beat) if self.refusals < _MOST_LOWERED else None
        self.rankings[choices] = choices.ranked()
        self.candidates += [each for each in forms if each.fits]
        return forms[0]

    def _is_promising(self) -> bool:
        lowered = [choices.cycles(choice) for choices, choice in self.tried]
        return bool((untried := self._untried()) and untried[0] < _CLOSE * min(lowered, default=math.inf))

    def _measure_substitutes(self) -> None:
        """They can make an operation hundreds, so the model sees the untiled graphs before it proposes larger ones."""
        for choices in reversed(self.depths):
            untiled = self._lower(choices, choices.tiling(choices.untiled))
            if choices is self.depths[-1] and any(each.bounds.units > each.highest_ii for each in untiled.targets):
                self.rankings = {each: [] for each in self.depths}  # even the smallest graphs are too big
                return
            for stage in choices.stages:
                stage.forget_small_errors()
            self.rankings[choices] = choices.ranked()

    def lower_the_best(self, to_beat: float) -> None:
        description = self.room.description
        if description.long_substitutes or description.float_substitutes or description.memory.addressing == "word":
            with suppress(UnsupportedError):
                self._measure_substitutes()
        slots = min(self.room.tiles * self.room.description.control_words, _MOST_OPERATIONS // 3)
        allowance = _LOWERED_PER_SLOT * slots
        for count in range(_MOST_LOWERED):
            if self.candidates and count >= _FEWEST_LOWERED and (allowance <= 0 or not self._is_promising()):
                return
            if not (candidate := self.lower_next(to_beat)):
                return
            allowance -= candidate.size

    def best_mapping(self, to_beat: float) -> Mapped | None:
        """Works on the candidate that promises most. A failure lowers its promise, and that of others as full."""
        attempts = _Attempts(self.room)
        while attempts.failures < _MOST_FAILURES and not self.search.budget.is_spent():
            best = min(self.candidates, key=attempts.promise, default=None)
            promise = attempts.promise(best) if best else math.inf
            self.has_failed = bool(attempts.failures) or promise == math.inf
            if not best or promise > to_beat * _WORTHWHILE:
                if not self.has_failed or not self.lower_next(to_beat):
                    break
                attempts.failures += 1
            elif mapped := attempts.advance(self.search, best):
                return mapped
            elif attempts.promise(best) == math.inf:
                self.rankings = {choices: choices.ranked() for choices in self.depths}
                self.lower_next(to_beat)
        return None


@dataclass
class _Attempts:
    room: Room
    failures: int = 0
    solutions: dict[int, Solution] = field(default_factory=dict)  # by the id of the target
    failed_at: dict[int, int] = field(default_factory=dict)

    def _next_ii(self, target: Target) -> int:
        size = sum(target.problem.busy)
        roomy = (
            math.ceil(size / self.room.tiles / self.room.fill)
            if size >= _LARGE or self.room.fabric.forwards_in_slots
            else 0
        )
        return max(target.best_ii, self.failed_at.get(id(target), 0) + 1, roomy)

    def _period(self, target: Target) -> float:
        found = self.solutions.get(id(target))
        return found.period if found else target.likely_period(self._next_ii(target))

    def _timings(self, candidate: Candidate) -> list[Timing]:
        """A mapped stage keeps its likely length, so that luck in that does not favour starting another candidate."""
        return [
            (self._period(target), length)
            for target, (_, length) in zip(candidate.targets, candidate.likely_timings, strict=True)
        ]

    def promise(self, candidate: Candidate) -> float:
        waiting = [target for target in candidate.targets if id(target) not in self.solutions]
        if any(self._next_ii(target) > self.room.description.control_words for target in waiting):
            return math.inf
        return sum(candidate.stage_cycles(self._timings(candidate))) * candidate.risk

    def _tightened(self, search: Search, target: Target, best: Solution) -> Solution:
        """Gives a turn to the IIs that were skipped as too crowded."""
        lowest = max(target.best_ii, self.failed_at.get(id(target), 0) + 1)
        while best.ii > lowest and (better := search.try_ii(target, best.ii - 1, Effort.QUICK)):
            best = min(better, best, key=lambda each: each.period)
            lowest = lowest if best is better else best.ii
        return best

    def advance(self, search: Search, candidate: Candidate) -> Mapped | None:
        """Tries its largest stage that is not mapped yet. Returns the mapping once it is whole."""
        waiting = [target for target in candidate.targets if id(target) not in self.solutions]
        if not waiting:
            return Mapped(candidate, [self.solutions[id(target)] for target in candidate.targets])
        target = max(waiting, key=lambda each: each.problem.size)
        ii, size = self._next_ii(target), sum(target.problem.busy)
        if found := search.try_ii(target, ii, Effort.QUICK):
            self.solutions[id(target)] = self._tightened(search, target, found)
            return self.advance(search, candidate) if len(waiting) == 1 else None
        self.failed_at[id(target)] = ii
        if size >= _LARGE:
            self.failures += 1
            fill, share = self.room.fill, _CROWDED ** (self.failures - 1)
            self.room.fill = share * min(fill, max(size / self.room.tiles / ii, share * fill))
        return None

"""The tilings that a part allows, and a local search among them for the fewest cycles by the cost model."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import permutations

from cgra_map.dfg.ir.tree import Loop, all_loops, loops_in, nests_in
from cgra_map.dfg.loops.counts import Counts
from cgra_map.dfg.loops.legality import Freedom, jam_freedom
from cgra_map.dfg.loops.sizes import least_size_for
from cgra_map.dfg.loops.tiling import Rest, Step, Steps, Tiling, is_used_up
from cgra_map.dfg.loops.variants import Part
from cgra_map.mapper.plan.model import Room, StageModel, stage_roots
from cgra_map.mapper.plan.workload import Workload

MAX_FACTOR = 128
_USUAL_FACTORS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 64, 96, 128)
_NOTCHES = (1, 2)  # how far two factors may move at once, one up and one down
_MOST_ROUNDS = 64

Choice = tuple[Step, ...]  # as a tiling's steps, before skews and the plain kind of rest are filled in


class Choices:
    """The tilings in which the loops with children are repeated down to one depth."""

    def __init__(
        self, part: Part, depth: int, room: Room, workload: Workload, counts: Counts, has_ranges: bool
    ) -> None:
        self.part, self.workload, self.counts, self.has_ranges = part, workload, counts, has_ranges
        self.repeated = {nest[-1] for nest in nests_in(part.program.body) if len(nest) <= depth and nest[-1].children}
        roots = stage_roots(loops_in(part.program.body), self.repeated)
        self.stages = [StageModel(part, each, room, workload, counts) for each in roots]
        self.options = [self._options(loop) for loop in part.loops]
        self.untiled = tuple(options[0] for options in self.options)
        self.freedom = cache(self._freedom)
        self.steps = cache(self._steps)
        related = {pair for stage in self.stages for pair in permutations(map(part.loops.index, stage.loops), 2)}
        self.pairs = sorted(related)

    def _can_shift(self, loop: Loop, factor: int) -> bool:
        if not loop.limit or any(control.leaves for control in loop.controls):
            return False
        if not loop.trips:
            need = least_size_for(loop.limit, factor) if self.has_ranges else None
            if not need or need[1] > min(sizes[need[0]] for sizes in self.workload.samples):
                return False
        return not any(self.part.distances.carried_by(loop))

    def _options(self, loop: Loop) -> list[Step]:
        """In order of factor."""
        plain, longest = Step(is_repeated=loop in self.repeated), loop.limit.high if loop.limit else MAX_FACTOR
        likely = loop.trips or round(self.counts.iterations[loop] / (self.counts.entries[loop] or 1))
        is_settled = loop.trips or self.workload.is_known
        divisors = [n for n in range(2, min(likely, MAX_FACTOR) + 1) if is_settled and likely % n == 0]
        can_peel = self.part.loops == [loop] and loop.limit
        options = [plain]
        for factor in sorted({*divisors, *(n for n in _USUAL_FACTORS if n <= longest)}):
            rests = [Rest.NONE]
            if not loop.trips or loop.trips % factor:
                rests = [Rest.GUARD, *([Rest.SHIFT] if self._can_shift(loop, factor) else [])]
                if can_peel and (loop.trips or factor.bit_count() == 1):
                    rests.append(Rest.PEEL)
            options += [replace(plain, factor=factor, rest=rest) for rest in rests]
        return options

    def _freedom(self, loop: Loop, used_up: frozenset[Loop]) -> Freedom:
        return jam_freedom(loop, used_up, self.part.distances)

    def freedom_in(self, loop: Loop, steps: Steps) -> Freedom:
        return self.freedom(loop, frozenset(each for each in all_loops(loop.body) if is_used_up(each, steps)))

    def _steps(self, choice: Choice) -> Steps | None:
        """None if the tiling would change a result."""
        steps = dict(zip(self.part.loops, choice, strict=True))
        for loop, step in steps.items():
            if step.factor > 1 and not all(is_used_up(child, steps) for child in loop.children):
                freedom = self.freedom_in(loop, steps)
                if step.factor > freedom.most:
                    return None
                steps[loop] = replace(
                    step, skew=freedom.skew, rest=Rest.CLAMP if step.rest is Rest.GUARD else step.rest
                )
                if freedom.skew and any(steps[child].rest is Rest.SHIFT for child in loop.children):
                    return None
        return None if any(stage.is_too_scattered(steps) for stage in self.stages) else steps

    def cycles(self, choice: Choice) -> float:
        steps = self.steps(choice)
        return sum(stage.cycles(steps) for stage in self.stages) if steps else math.inf

    def tiling(self, choice: Choice) -> Tiling:
        steps = self.steps(choice)
        assert steps
        return Tiling(tuple(steps.values()), uses_distances=True)

    def _moved(self, choice: Choice, at: int, notches: int) -> list[Choice]:
        """With one loop's factor so many places further along its options, and any kind of rest."""
        factors = sorted({option.factor for option in self.options[at]})
        position = factors.index(choice[at].factor) + notches
        factor = factors[position] if 0 <= position < len(factors) else None
        return [(*choice[:at], option, *choice[at + 1 :]) for option in self.options[at] if option.factor == factor]

    def _grown(self, choice: Choice) -> Iterator[Choice]:
        for at in range(len(choice)):
            yield from self._moved(choice, at, 1)

    def _neighbours(self, choice: Choice) -> Iterator[Choice]:
        for at, options in enumerate(self.options):
            yield from ((*choice[:at], option, *choice[at + 1 :]) for option in options)
        for up, down in self.pairs:
            for larger in (each for notches in _NOTCHES for each in self._moved(choice, up, notches)):
                yield from (each for notches in _NOTCHES for each in self._moved(larger, down, -notches))

    def _starts(self) -> Iterator[Choice]:
        """No tiling; and each set of constant loops used up, from the inside out, since that can end a recurrence."""
        steps = dict(zip(self.part.loops, self.untiled, strict=True))
        yield tuple(steps.values())
        while ready := [
            loop
            for loop, step in steps.items()
            if step.factor < (loop.trips or 0) <= MAX_FACTOR
            and not step.is_repeated
            and all(is_used_up(child, steps) for child in loop.children)
        ]:
            steps |= {loop: Step(loop.trips or 1) for loop in ready}
            yield tuple(steps.values())

    def ranked(self) -> list[tuple[float, Choice]]:
        """All that the search came by, best first. It grows all factors evenly, then trades one against another."""
        seen: dict[Choice, float] = {}

        def cost(choice: Choice) -> float:
            if choice not in seen:
                seen[choice] = self.cycles(choice)
            return seen[choice]

        for choice in self._starts():
            for moves in (self._grown, self._neighbours):
                for _ in range(_MOST_ROUNDS):
                    best = min([choice, *moves(choice)], key=cost)
                    if best == choice:
                        break
                    choice = best
        return sorted(((cycles, each) for each, cycles in seen.items() if cycles < math.inf), key=lambda each: each[0])

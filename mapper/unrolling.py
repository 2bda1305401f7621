"""Chooses how far to unroll one part of a kernel, by predicting cycles from the bounds and trying the best first."""

import math
from dataclasses import dataclass

from cgra_map.arch.program.tiles import TileProgram
from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.loops.variants import Part, Unrolling, Variant
from cgra_map.mapper.anneal.attempt import QUICK
from cgra_map.mapper.problem import Fabric
from cgra_map.mapper.search import NoMappingError, Search, Target

_MOST_OPERATIONS = 640  # beyond this, automatic unrolling costs more search than it saves cycles
_WORTHWHILE = 0.98  # a larger graph has to promise at most this share of the cycles
_TRIES = 10


@dataclass(frozen=True)
class Candidate:
    """A variant on an array. Its first stage is the one that runs longest; a second runs the remainder."""

    variant: Variant
    targets: list[Target]

    @staticmethod
    def of(variant: Variant, fabric: Fabric) -> "Candidate":
        return Candidate(variant, [Target.of(stage.graph, fabric) for stage in variant.stages])

    @property
    def fits(self) -> bool:
        return all(target.fits for target in self.targets)

    @property
    def size(self) -> int:
        return self.targets[0].problem.size

    def cycles(self, timings: list[tuple[int, float]]) -> float:
        """From each stage's II and pipeline length."""
        switch = self.targets[0].problem.fabric.array.description.switch_cycles
        stages = zip(self.variant.stages, timings, strict=True)
        return sum((stage.ticks - 1) * ii + length + switch for stage, (ii, length) in stages) - switch

    @property
    def fewest_cycles(self) -> float:
        return self.cycles([(target.bounds.ii, target.problem.depth) for target in self.targets])

    def likely_cycles(self, extra_ii: int = 0) -> float:
        """Operations wait for their slots, and values travel further in a larger graph."""
        timings = []
        for position, target in enumerate(self.targets):
            problem = target.problem
            waiting = problem.size / len(problem.fabric.tiles) + math.sqrt(problem.size) / 4
            timings.append((target.bounds.ii + extra_ii * (not position), problem.depth + waiting))
        return self.cycles(timings)


@dataclass(frozen=True)
class Mapped:
    candidate: Candidate
    programs: list[TileProgram]

    @property
    def cycles(self) -> float:
        return self.candidate.cycles([(program.ii, program.length) for program in self.programs])


def first_mapping(search: Search, candidate: Candidate) -> Mapped:
    return Mapped(candidate, [search.first_mapping(target) for target in candidate.targets])


def improved(search: Search, mapped: Mapped) -> Mapped:
    pairs = zip(mapped.candidate.targets, mapped.programs, strict=True)
    return Mapped(mapped.candidate, [search.polish(target, search.lower(target, program)) for target, program in pairs])


def unrolled_candidates(search: Search, part: Part, fabric: Fabric) -> list[Candidate]:
    """Follows each family of unrollings until it stops gaining, or would no longer fit."""
    plain = Candidate.of(part.lower(Unrolling()), fabric)
    room = min(_MOST_OPERATIONS, len(fabric.tiles) * plain.targets[0].highest_ii)
    found = []
    for family in part.unrollings():
        previous, expected, best, idle = plain, 0.0, plain.likely_cycles(), 0
        for unrolling in family:
            is_whole = part.uses_up_a_loop(unrolling)
            added = unrolling.copies - previous.variant.unrolling.copies
            if previous.size + expected * added > room * 1.1 or search.budget.is_spent():
                break
            if idle >= 2 and not is_whole:
                continue
            search.report(f"unrolling {unrolling.copies} times")
            try:
                candidate = Candidate.of(part.lower(unrolling), fabric)
            except UnsupportedError:
                break  # its guards need an operation that this array lacks
            expected, previous = (candidate.size - previous.size) / max(1, added), candidate
            gains = candidate.likely_cycles() < best * _WORTHWHILE
            best, idle = min(best, candidate.likely_cycles()), 0 if gains else idle + 1
            if candidate.fits and candidate.size <= room:
                found.append(candidate)
    return found


def best_unrolled(search: Search, candidates: list[Candidate], to_beat: float) -> Mapped | None:
    """After each failure, skips ahead to tries that ask less of the array."""
    tries = [
        (candidate.likely_cycles(extra) * (1 + candidate.size / 8000), position, extra)
        for position, candidate in enumerate(candidates)
        for extra in range(min(6, candidate.targets[0].highest_ii - candidate.targets[0].bounds.ii) + 1)
    ]
    floor, failures = 0.0, 0
    for promise, position, extra in sorted(tries):
        candidate = candidates[position]
        if promise < floor or candidate.likely_cycles(extra) > to_beat * _WORTHWHILE or failures >= _TRIES:
            continue
        main, *others = candidate.targets
        if program := search.try_ii(main, main.bounds.ii + extra, QUICK):
            try:
                rest = [search.polish(other, search.first_mapping(other)) for other in others]
            except NoMappingError:
                continue
            return Mapped(candidate, [search.polish(main, program), *rest])
        floor, failures = promise * (1 + 0.004 * failures**2), failures + 1
    return None


def fewest_cycles(search: Search, part: Part, plain: Mapped) -> Mapped:
    """The best unrolling, or the same result as without unrolling if that is no worse."""
    fabric = plain.candidate.targets[0].problem.fabric
    unrolled = best_unrolled(search, unrolled_candidates(search, part, fabric), plain.cycles)
    if unrolled and unrolled.cycles < plain.candidate.fewest_cycles:
        return unrolled
    return min(filter(None, (improved(search, plain), unrolled)), key=lambda mapped: mapped.cycles)

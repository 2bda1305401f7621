"""The search for one graph's lowest II, and then for its shortest pipeline."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from cgra_map.arch.array import Array
from cgra_map.arch.program.tiles import TileProgram
from cgra_map.arch.schema import Description
from cgra_map.dfg.behaviour import Behaviour
from cgra_map.dfg.errors import CgraError, Location, UnsupportedError
from cgra_map.dfg.graph import Graph, Node, Use
from cgra_map.mapper.anneal.attempt import POLISH, QUICK, THOROUGH, Budget, Effort, attempt
from cgra_map.mapper.bounds import Bounds, lower_bounds
from cgra_map.mapper.fit.passes import fit
from cgra_map.mapper.problem import Fabric, Problem

_SEEDS_AT_ONCE = 2  # fixed, so that results do not depend on the machine


class NoMappingError(CgraError):
    pass


class CutShortError(NoMappingError):
    """The time limit or an interrupt came first, so another run may succeed."""


@dataclass(frozen=True)
class Target:
    """A graph that has been fitted to an array."""

    problem: Problem
    bounds: Bounds
    custom: Sequence[Behaviour] = ()
    shortages: Counter[str] = field(default_factory=Counter)  # what ran out in the attempts that failed

    @property
    def shortage(self) -> str | None:
        return max(self.shortages, key=self.shortages.__getitem__, default=None)

    @staticmethod
    def of(graph: Graph, fabric: Fabric) -> "Target":
        """Takes each custom operation that lowers the bound, or else the pipeline's depth or the graph's size."""
        array = fabric.array
        chosen: list[Behaviour] = []
        usable = [each for each in array.custom.values() if each.name in array.opcodes and graph.executable]

        def using(custom: list[Behaviour]) -> Target:
            problem = Problem(fit(graph, array, custom), fabric)
            return Target(problem, lower_bounds(problem), custom)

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


def compile_search() -> None:
    """Has Numba compile or load the search, so that doing so does not count against the time limit."""
    here = Location("")
    graph = Graph("", {0: Node("a", (), here), 1: Node("b", (Use(0),), here)}, executable=False)
    attempt(Problem(graph, Fabric(Array(Description(rows=1, columns=1)))), 2, Effort(240, 1, 0.01), 0, Budget())


class Search:
    def __init__(self, seed: int, budget: Budget, report: Callable[[str], None]) -> None:
        self.seed, self.budget, self.report = seed, budget, report

    def stop_if_spent(self, kernel: str) -> None:
        if self.budget.is_spent():
            raise cut_short(kernel, self.budget)

    @contextmanager
    def past_the_limit(self) -> Iterator[None]:
        """For a small step without which all that was found so far would be lost."""
        budget, self.budget = self.budget, Budget()
        try:
            yield
        finally:
            self.budget = budget

    def try_ii(self, target: Target, ii: int, effort: Effort, turn: int = 0) -> TileProgram | None:
        """The shortest of a few attempts that run side by side. Ctrl-C ends the search, not the run."""
        if self.budget.is_spent():
            return None
        self.report(f"{target.problem.size} operations at II {ii} (bound {target.bounds.ii})")
        seeds = [zlib.crc32(repr((self.seed, ii, effort, turn, lane)).encode()) for lane in range(_SEEDS_AT_ONCE)]
        with ThreadPoolExecutor(_SEEDS_AT_ONCE) as pool:
            try:
                found = list(pool.map(lambda seed: attempt(target.problem, ii, effort, seed, self.budget), seeds))
            except KeyboardInterrupt:
                self.budget.stopped_by = "interrupt"
                return None
        if not self.budget.stopped_by:
            target.shortages.update(each for each in found if isinstance(each, str))
        programs = [each for each in found if isinstance(each, TileProgram)]
        return min(programs, key=lambda program: program.length, default=None)

    def first_mapping(self, target: Target) -> TileProgram:
        """Any mapping, soon: from the bound up, in growing steps."""
        if not target.fits:
            raise NoMappingError(too_big(target))
        ii, failures = target.bounds.ii, 0
        while not (program := self.try_ii(target, ii, QUICK)) and ii < target.highest_ii:
            ii, failures = min(target.highest_ii, ii + 1 + failures // 2), failures + 1
        middle = (target.bounds.ii + target.highest_ii + 1) // 2
        for turn, ii in enumerate((target.highest_ii, middle, target.highest_ii)):
            program = program or self.try_ii(target, ii, THOROUGH, turn)
        if not program:
            self.stop_if_spent(target.problem.graph.name)
            raise NoMappingError(not_found(target))
        return program

    def lower(self, target: Target, program: TileProgram) -> TileProgram:
        """Comes down one II at a time, for as long as that works."""
        while program.ii > target.bounds.ii:
            turns = range(4 if target.problem.size < 150 else 2)
            tries = (self.try_ii(target, program.ii - 1, THOROUGH, turn) for turn in turns)
            if not (better := next(filter(None, tries), None)):
                break
            program = better
        return program

    def polish(self, target: Target, program: TileProgram) -> TileProgram:
        if target.problem.end < 0 or program.length == target.problem.depth:
            return program
        shorter = self.try_ii(target, program.ii, POLISH)
        return shorter if shorter and shorter.length < program.length else program


def _counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def what_binds(bounds: Bounds, recurrences: bool = True) -> str:
    if recurrences and bounds.recurrence >= bounds.units and bounds.cycle:
        through_memory = any(not edge.is_routed for edge in bounds.cycle)
        kind = "memory dependence" if through_memory else "recurrence"
        return f"a {kind} of {_counted(len(bounds.cycle), 'operation')}"
    if bounds.unit_kind == "memory":
        return f"{bounds.unit_demand} memory accesses on {_counted(bounds.unit_supply, 'port')}"
    if bounds.unit_kind == "unpipelined":
        return f"an unpipelined operation of {bounds.unit_demand} cycles"
    kind = "" if bounds.unit_kind == "tiles" else f"{bounds.unit_kind} "
    return f"{bounds.unit_demand} {kind}operations on {_counted(bounds.unit_supply, 'tile')}"


def too_big(target: Target) -> str:
    graph, array = target.problem.graph, target.problem.fabric.array
    if target.bounds.ii <= target.highest_ii:
        return (
            f"{graph.name} has {target.problem.size:,} operations in one loop; the limit is {array.hints.most_nodes:,}"
        )
    is_recurrence = target.bounds.recurrence > target.highest_ii
    advice = "raise control_words" if is_recurrence else "use a larger array or raise control_words"
    return (
        f"{graph.name} is too big for {array.name}: it needs II {target.bounds.ii} or more, for "
        f"{what_binds(target.bounds)}, and the array has {_counted(target.highest_ii, 'control word')}; {advice}"
    )


def remedy_for_shortage(shortage: str | None) -> str:
    remedies = {
        "links": "add links, as `topology: king_mesh` does",
        "registers": "add registers or register banks",
        "travel time": "add links, lower link_latency, or give each tile more operations",
        "start delays": "raise start_delay_spread",
    }
    return remedies.get(shortage or "", "add tiles or control words")


def cut_short(kernel: str, budget: Budget) -> CutShortError:
    advice = "; raise --time-limit" if budget.seconds_left <= 0 else ""
    return CutShortError(f"no mapping of {kernel} was found before the {budget.stopped_by}{advice}")


def not_found(target: Target) -> str:
    start = f"no mapping of {target.problem.graph.name} ({target.problem.size} operations) was found"
    span = f"II {target.bounds.ii} to {target.highest_ii}"
    return f"{start} at {span}: {target.shortage} ran out; {remedy_for_shortage(target.shortage)}"

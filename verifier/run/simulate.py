"""Runs tile programs cycle by cycle on tiles, links, registers and memory. It knows nothing of the graph."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cgra_map.arch.array import Array
from cgra_map.arch.program.tiles import TileProgram, successors_of
from cgra_map.dfg.operations import RETURNS
from cgra_map.dfg.scalars import Payload
from cgra_map.verifier.run.firing import Code, EndlessError, Observer, RunError
from cgra_map.verifier.run.lock_step import write_round
from cgra_map.verifier.run.memory import Memory
from cgra_map.verifier.run.rounds import Rounds, Run
lazy from cgra_map.verifier.run.drift import Timer  # Numba is slow to load

DEFAULT_MAX_CYCLES = 20_000_000


Watcher = Callable[[int, int], Observer | None]  # given a configuration's position and the cycle at which it starts


class Visit(NamedTuple):
    """One run of one configuration."""

    position: int
    start: int
    iterations: int


@dataclass
class Total:
    """All the runs of one configuration."""

    runs: int = 0
    iterations: int = 0
    cycles: int = 0
    stalls: int = 0
    firings: Counter[int] = field(default_factory=Counter)  # how often loads, stores and some others were true


@dataclass(frozen=True)
class Simulation:
    returned: Payload | None
    cycles: int
    visits: list[Visit]
    totals: list[Total]  # by configuration

    @property
    def longest(self) -> int:
        """The configuration that ran for the most cycles."""
        return max(range(len(self.totals)), key=lambda at: self.totals[at].cycles)


class Loaded:
    """A program that has passed `array_violations`, bound to one memory. It can run any number of times."""

    def __init__(self, program: TileProgram, array: Array, memory: Memory, is_observed: bool) -> None:
        operations = program.operations
        ends = [each for each in operations.values() if each.opcode in RETURNS]
        if len(ends) != 1 or len(operations) != sum(not each.is_move for each in program.instructions):
            raise RunError("a configuration needs exactly one return, and a different id for each operation")
        self.program, self.end, self.start = program, ends[0], 0
        self.observer: Observer | None = None
        code = Code(memory, self._place_of, self._observe if is_observed else None, program.locations)
        write_round(program, array, code)
        self.rounds = Rounds(code, drain=program.length // program.ii + 2)
        self.timer = None
        if array.drift:
            self.timer = Timer(
                program, array, array.drift, list(code.accesses) if array.description.memory.banks else []
            )

    def _place_of(self, node: int, iteration: int) -> str:
        each = self.program.operations[node]
        return f"{each} at cycle {self.start + each.time + iteration * self.program.ii}"

    def _observe(self, node: int, iteration: int, value: Payload | None, address: int | None) -> None:
        if self.observer:
            self.observer(node, iteration, value, address)

    def run(self, start: int, most_cycles: int, observer: Observer | None = None) -> tuple[Run, int]:
        """The run, and the cycle after its return."""
        self.start, self.observer, ii = start, observer, self.program.ii
        run = self.rounds.run((most_cycles - start) // ii) if start <= most_cycles else None
        if not run:
            raise EndlessError(
                f"the kernel did not return within {most_cycles:,} cycles; raise --max-cycles if it needs more"
            )
        if self.timer:
            log = self.rounds.code.log[: self.end.time // ii + run.iterations + self.rounds.drain]
            cycles = self.timer.cycles(run.iterations, log)
            run.stalls = max(0, cycles - self.timer.cycles(run.iterations, np.zeros_like(log[:1])))
            return run, start + cycles
        return run, start + self.end.time + (run.iterations - 1) * ii + run.stalls + 1


def _chosen(successors: tuple[int, ...], returned: Payload | None) -> int:
    if len(successors) == 1:
        return successors[0]
    if not isinstance(returned, int) or returned >= len(successors):
        raise RunError(f"a configuration with {len(successors)} successors returned {returned}")
    return successors[returned]


class Simulator:
    """Keeps what it has generated and compiled for these programs, from one memory of their kernel to the next."""

    def __init__(self, programs: Sequence[TileProgram], array: Array) -> None:
        self.programs, self.array, self.successors = programs, array, successors_of(programs)
        self._loaded: dict[tuple[int, bool], Loaded] = {}
        self._lock = threading.RLock()

    def _load(self, position: int, memory: Memory, is_observed: bool) -> Loaded:
        if (key := (position, is_observed)) not in self._loaded:
            self._loaded[key] = Loaded(self.programs[position], self.array, memory, is_observed)
        self._loaded[key].rounds.code.rebind(memory)
        return self._loaded[key]

    def _run(self, memory: Memory, most_cycles: int, watcher: Watcher | None) -> Simulation:
        totals, visits = [Total() for _ in self.programs], []
        position = start = 0
        delay = self.array.description.start_cycles
        try:
            while True:
                loaded, successors = self._load(position, memory, watcher is not None), self.successors[position]
                run, end = loaded.run(start + delay, most_cycles, watcher and watcher(position, start + delay))
                visits.append(Visit(position, start, run.iterations))
                total = totals[position]
                total.runs, total.iterations = total.runs + 1, total.iterations + run.iterations
                total.cycles, total.stalls = total.cycles + end - start, total.stalls + run.stalls
                total.firings.update(run.firings)
                if not successors:
                    return Simulation(memory.result(run.returned), end, visits, totals)
                position, start = _chosen(successors, run.returned), end + self.array.description.switch_cycles
        except RunError as error:
            error.configuration = position
            raise

    def run(self, memory: Memory, most_cycles: int = DEFAULT_MAX_CYCLES, watcher: Watcher | None = None) -> Simulation:
        """Starts at the first program, and follows the successors."""
        with self._lock:
            return self._run(memory, most_cycles, watcher)


def simulate(
    programs: Sequence[TileProgram],
    array: Array,
    memory: Memory,
    most_cycles: int = DEFAULT_MAX_CYCLES,
    watcher: Watcher | None = None,
) -> Simulation:
    return Simulator(programs, array).run(memory, most_cycles, watcher)

"""Runs the mapping and the reference on one data set, and judges the outcome."""

import re
from functools import cached_property

from cgra_map.dfg.read.llvm.source import Source
from cgra_map.verifier.mapped import Mapped, VerificationError, arguments_of
from cgra_map.verifier.reference.explain import explain
from cgra_map.verifier.reference.mismatch import NOISE, Difference, Slack, first_difference
from cgra_map.verifier.reference.native import AS_WRITTEN, Arithmetic, Reference
from cgra_map.verifier.reference.sites import Kind, Site, Trace
from cgra_map.verifier.run.elastic import Elastic
from cgra_map.verifier.run.firing import DataError, EndlessError, RunError
from cgra_map.verifier.run.memory import Data, Memory
from cgra_map.verifier.run.simulate import Simulation

_NOISY_RUNS = 8
_SPARE_STEPS = 64
_STALL_PATTERNS = 3
_STALLED_CYCLES = 6_000  # for all the short runs together, since the elastic simulator is slow
_SHORT_RUN = 5_000  # cycles


class InconclusiveError(VerificationError):
    """The mapping and the reference disagree, on data for which the language allows that."""


class TooLongError(VerificationError):
    """The run needs more cycles than the user allows."""


def _with_arguments(memory: Memory, problem: object) -> str:
    arguments = ", ".join(f"{name} = {value}" for name, value in arguments_of(memory).items())
    return f"with {arguments}: {problem}" if arguments else str(problem)


class Comparer:
    def __init__(self, source: Source, reference: Reference, mapped: Mapped, most_cycles: int) -> None:
        self.source, self.reference, self.mapped, self.most_cycles = source, reference, mapped, most_cycles
        self.ignores_signs = bool(re.search(r" (fast|nsz) ", reference.code))
        self.stalled_cycles = 0
        self.elastic: dict[int, Elastic] = {}  # by configuration

    @cached_property
    def _optimised(self) -> Reference:
        return Reference(self.source, self.mapped.interface, self.source.optimised)

    def _expected(self, reference: Reference, before: Memory, trace: Trace, arithmetic: Arithmetic) -> Data | None:
        memory = before.copy()
        again = reference.run(memory, 4 * trace.steps + _SPARE_STEPS, arithmetic)
        return None if again.fault else memory.outputs(again.returned)

    def _difference(self, found: Data, expected: Data, before: Memory, trace: Trace) -> Difference | None:
        zeros = self.ignores_signs or bool(trace.doubt(Kind.ZEROS))
        if not first_difference(found, expected, Slack(zeros)):
            return None
        other = self._expected(self.reference, before, trace, Arithmetic(other_choices=True))
        noisy = []
        if self.mapped.interface.fast_math:
            noises = [Arithmetic(noise=NOISE, seed=seed) for seed in range(_NOISY_RUNS)]
            noisy = [expected, *filter(None, (self._expected(self.reference, before, trace, each) for each in noises))]
        return first_difference(found, expected, Slack(zeros, other, noisy))

    def _excuse(self, expected: Data, before: Memory, trace: Trace) -> Site | None:
        """Where the kernel's undefined behaviour lets a right mapping disagree with the reference."""
        if site := trace.doubt(Kind.UNDEFINED):
            return site
        # An overflow wraps here as it does on the array, so it excuses only what LLVM's own passes change.
        if site := trace.doubt(Kind.OVERFLOW):
            optimised = self._expected(self._optimised, before, trace, AS_WRITTEN)
            if not optimised or first_difference(optimised, expected):
                return site
        return None

    def _under_stalls(self, before: Memory, expected: Data, trace: Trace, simulation: Simulation, seeds: range) -> None:
        for seed in seeds:
            memory = before.copy()
            try:
                for position, _, iterations in simulation.visits:
                    if position not in self.elastic:
                        self.elastic[position] = Elastic(self.mapped.programs[position], self.mapped.array, memory)
                    returned = self.elastic[position].run(memory, iterations, seed)
            except RunError as error:
                raise VerificationError(_with_arguments(before, error)) from None
            if difference := self._difference(memory.outputs(memory.result(returned)), expected, before, trace):
                problem = f"under random stalls, element {difference.index} of {difference.name} differs"
                raise VerificationError(_with_arguments(before, problem))

    def _stall_seeds(self, simulation: Simulation, is_main: bool) -> range:
        if is_main:
            return range(_STALL_PATTERNS if simulation.cycles < _SHORT_RUN else 1)
        self.stalled_cycles += simulation.cycles + _STALLED_CYCLES // 12
        return (
            range(self.stalled_cycles, self.stalled_cycles + 1) if self.stalled_cycles < _STALLED_CYCLES else range(0)
        )

    def _simulated(self, memory: Memory, trace: Trace) -> Simulation:
        allowed = self.mapped.most_cycles_for(trace.steps + _SPARE_STEPS)
        try:
            return self.mapped.simulate(memory, min(allowed, self.most_cycles))
        except EndlessError as error:
            if allowed > self.most_cycles:
                raise TooLongError(_with_arguments(memory, error)) from None
            raise DataError(f"the mapping has not returned after {allowed:,} cycles") from None

    def compare(self, before: Memory, trace: Trace, is_main: bool) -> Simulation:
        """`trace` is of the reference on this data, and has no fault. So any fault here is the mapping's."""
        expected, after = self._expected(self.reference, before, trace, AS_WRITTEN), before.copy()
        assert expected is not None, "the reference repeats itself"

        def failure(problem: str) -> VerificationError:
            if site := self._excuse(expected, before, trace):
                cause = f"the mapping and the original code disagree, but {site.location} {site.kind.value}"
                return InconclusiveError(_with_arguments(before, cause))
            return VerificationError(_with_arguments(before, problem))

        try:
            simulation = self._simulated(after, trace)
        except DataError as error:
            raise failure(f"{error}; the original code has no such fault") from None
        except RunError as error:
            raise VerificationError(_with_arguments(before, error)) from None
        found = after.outputs(simulation.returned)
        if difference := self._difference(found, expected, before, trace):
            raise failure(explain(difference, self.mapped, before, simulation))
        if self.mapped.array.is_elastic:
            self._under_stalls(before, expected, trace, simulation, self._stall_seeds(simulation, is_main))
        return simulation

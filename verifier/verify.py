"""The whole check of a mapping: rules, execution, and comparison with the original code."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from cgra_map.arch.array import Array
from cgra_map.arch.program.tiles import TileProgram
from cgra_map.dfg.errors import CgraError
from cgra_map.dfg.graph import Graph
from cgra_map.dfg.interface import Interface
from cgra_map.dfg.operations import STORES
from cgra_map.dfg.read.llvm.source import Source
from cgra_map.verifier.reference.mismatch import explain, first_difference
from cgra_map.verifier.reference.native import run_native
from cgra_map.verifier.reference.testdata import EMPTY_LOOPS, Recipe, recipes, run_on_recipe
from cgra_map.verifier.rules import check as rules
from cgra_map.verifier.run.elastic import run_elastic
from cgra_map.verifier.run.firing import DataError, EndlessError, RunError
from cgra_map.verifier.run.memory import Data, Memory
from cgra_map.verifier.run.simulate import DEFAULT_MAX_CYCLES, Simulation, simulate

_GENERATED_CYCLES = 1_000_000  # for one made-up data set, unless the kernel is known to need more
_ENOUGH_DATA_SETS = 2
_MOST_ENDLESS_RUNS = 4
_STALL_PATTERNS = 3
_SHORT_RUN = 5000  # cycles


class VerificationError(CgraError):
    def __str__(self) -> str:
        return f"verification failed: {super().__str__()}"


def check_rules(program: TileProgram, array: Array, graph: Graph) -> None:
    if broken := rules.violations(program, array, graph):
        raise VerificationError(broken[0])


@dataclass
class Verifier:
    source: Source
    interface: Interface
    graphs: Sequence[Graph]
    programs: Sequence[TileProgram]
    array: Array
    most_cycles: int
    checked: list[tuple[Memory, Simulation]] = field(default_factory=list)  # each with the memory that it began with
    first_exercising: int = 0

    def compare(self, before: Memory, after: Memory, simulation: Simulation) -> None:
        reference = before.copy()
        expected = reference.outputs(run_native(self.source, reference))
        if difference := first_difference(after.outputs(simulation.returned), expected, self.interface.fast_math):
            raise VerificationError(explain(difference, self.graphs, self.programs, self.array, before, simulation))
        if self.array.is_elastic:
            self.compare_under_stalls(before, after.outputs(simulation.returned), simulation)
        self.checked.append((before, simulation))
        self.first_exercising += not self.has_exercised_the_kernel

    def compare_under_stalls(self, before: Memory, expected: Data, simulation: Simulation) -> None:
        for seed in range(_STALL_PATTERNS if simulation.cycles < _SHORT_RUN else 1):
            memory = before.copy()
            try:
                for program, run in zip(self.programs, simulation.runs, strict=True):
                    returned = run_elastic(program, self.array, memory, run.iterations, seed)
            except RunError as error:
                raise VerificationError(str(error)) from None
            if difference := first_difference(memory.outputs(returned), expected, fast_math=False):
                raise VerificationError(f"under random stalls, element {difference.index} of {difference.name} differs")

    @property
    def accesses(self) -> dict[tuple[int, int], bool]:
        """Whether each load and store has been true in some run."""
        found: dict[tuple[int, int], bool] = {}
        for _, simulation in self.checked:
            for stage, run in enumerate(simulation.runs):
                found |= {(stage, node): bool(count or found.get((stage, node))) for node, count in run.firings.items()}
        return found

    @property
    def has_exercised_the_kernel(self) -> bool:
        """Whether a loop has gone round, and a store (or, with none, a load) has reached the caller's memory."""
        private = {symbol.name for symbol in self.interface.symbols if symbol.kind == "private"}
        visible = {
            (stage, node): ran
            for (stage, node), ran in self.accesses.items()
            if private.isdisjoint(
                getattr(operand, "symbol", None) for operand in self.graphs[stage].nodes[node].operands
            )
        }
        stores = [ran for (stage, node), ran in visible.items() if self.graphs[stage].nodes[node].opcode in STORES]
        has_loop = any(use.distance for graph in self.graphs for _, _, use in graph.edges())
        has_run = any(run.iterations > has_loop for _, simulation in self.checked for run in simulation.runs)
        return any(stores or visible.values()) and (has_run or all(visible.values())) if visible else has_run

    def on_given_data(self, before: Memory) -> None:
        after = before.copy()
        self.compare(before, after, simulate(self.programs, self.array, after, self.most_cycles))

    def on_recipe(self, recipe: Recipe, seed: int, most_cycles: int) -> tuple[Memory, Memory, Simulation]:
        run = partial(simulate, self.programs, self.array, most_cycles=min(most_cycles, self.most_cycles))
        return run_on_recipe(self.interface, self.array, recipe, seed, run)

    def on_empty_loops(self, seed: int) -> None:
        """Bounds of zero may be outside what the kernel is meant for, but never break the rules of predicates."""
        for recipe in EMPTY_LOOPS if any(symbol.kind == "scalar" for symbol in self.interface.symbols) else ():
            with suppress(DataError):
                self.on_recipe(recipe, seed, _SHORT_RUN)

    def on_generated_data(self, seed: int, known_cycles: int, nominal_trips: int) -> None:
        failures: list[DataError] = []
        limit = _GENERATED_CYCLES + known_cycles if self.most_cycles == DEFAULT_MAX_CYCLES else self.most_cycles
        for recipe in recipes(nominal_trips):
            spent = sum(simulation.cycles for _, simulation in self.checked)
            is_covered = len(self.checked) >= _ENOUGH_DATA_SETS and all(self.accesses.values())
            is_lost = sum(isinstance(each, EndlessError) for each in failures) > _MOST_ENDLESS_RUNS
            if is_lost or (self.has_exercised_the_kernel and (is_covered or spent > _GENERATED_CYCLES)):
                break
            try:
                self.compare(*self.on_recipe(recipe, seed, limit))
            except DataError as error:
                failures.append(error)
        # Stores may hang on a condition that no recipe meets; loads that ran again and again are still evidence.
        counts = [count for _, simulation in self.checked for run in simulation.runs for count in run.firings.values()]
        if not self.has_exercised_the_kernel and max(counts, default=0) < 2:
            advice = "give data with --inputs, and --alias if two pointers point into one buffer"
            cause = f"; with the first, {failures[0]}" if failures and not self.checked else ""
            raise VerificationError(f"no generated data made the kernel do its work{cause}; {advice}")

    def run(self, given: Memory | None, seed: int, known_cycles: int, nominal_trips: int) -> tuple[Memory, Simulation]:
        """Raises unless all is right. Returns the given data's run, or the first generated one that did work."""
        for graph, program in zip(self.graphs, self.programs, strict=True):
            check_rules(program, self.array, graph)
        if known_cycles > self.most_cycles:
            raise VerificationError(f"the kernel takes over {known_cycles:,} cycles; raise --max-cycles to simulate it")
        try:
            if given:
                self.on_given_data(given)
            if not self.has_exercised_the_kernel:
                self.on_generated_data(seed, known_cycles, nominal_trips)
            self.on_empty_loops(seed)
        except RunError as error:
            raise VerificationError(str(error)) from None
        return self.checked[0 if given else self.first_exercising % len(self.checked)]

"""The whole check of a mapping.

The rules prove, for all data, that each tile program is its graph on this array. That the graphs are the kernel is
tested: the programs and the user's own code run on the same data, and must give the same bits.

The user's code runs first, natively and instrumented. It alone decides whether data suits the kernel, so a fault that
the mapping then has is the mapping's. `Explorer` finds the data, `Comparer` judges each run, and `Tally` keeps what
was and was not reached.
"""

from dataclasses import dataclass
from functools import partial
from itertools import islice

from cgra_map.arch.array import Array
from cgra_map.arch.program.tiles import TileProgram
from cgra_map.dfg import scalars
from cgra_map.dfg.errors import InputError
from cgra_map.dfg.graph import Graph
from cgra_map.dfg.isolation import ChildDiedError, isolated
from cgra_map.dfg.read.llvm.source import Source
from cgra_map.verifier.compare import Comparer, InconclusiveError, TooLongError
from cgra_map.verifier.coverage import Tally
from cgra_map.verifier.mapped import Coverage, Evidence, Mapped, VerificationError
from cgra_map.verifier.reference.explore import Explorer
from cgra_map.verifier.reference.native import Reference
from cgra_map.verifier.reference.probe import BYTES_PER_STEP, DataSet, Prober
from cgra_map.verifier.reference.sites import Kind
from cgra_map.verifier.rules import check as rules
from cgra_map.verifier.run.memory import Inputs, Memory, Overlaps
from cgra_map.verifier.run.simulate import Simulation

# In steps of the reference, each an access or a round of a loop.
_NOMINAL_STEPS = 3_000_000  # for the data whose cycles are reported, unless the kernel is known to need more
_SIMULATED_STEPS = 300_000  # for all the other data sets
_SETUP_STEPS = 3_000  # what a simulation costs before its first cycle
_STEPS_PER_OPERATION = 16  # at most, since LLVM and the loop passes remove accesses and loops

_FURTHER_DATA_SETS = 8
_SECONDS = 7 * 24 * 3600  # every run is limited by its steps or cycles instead


def check_rules(program: TileProgram, array: Array, graph: Graph) -> None:
    if broken := rules.violations(program, array, graph):
        raise VerificationError(broken[0])


@dataclass(frozen=True)
class Request:
    inputs: Inputs | None
    overlaps: Overlaps
    seed: int
    most_cycles: int


class _Test:
    def __init__(self, source: Source, mapped: Mapped, request: Request) -> None:
        self.mapped, self.request = mapped, request
        self.reference = Reference(source, mapped.interface)
        self.prober = Prober(source, self.reference, mapped.array, request.inputs or {}, request.seed)
        self.explorer = Explorer(self.prober, mapped.factors, request.seed)
        self.comparer = Comparer(source, self.reference, mapped, request.most_cycles)
        self.tally = Tally(self.reference, mapped)
        self.passed: list[tuple[DataSet, Simulation]] = []
        self.objections: list[VerificationError] = []

    def steps_in(self, cycles: int) -> int:
        return _NOMINAL_STEPS + cycles * len(self.mapped.array.tiles) * _STEPS_PER_OPERATION

    def check_first_contents(self) -> None:
        for symbol in self.mapped.interface.buffers:
            held = self.reference.first_contents.get(symbol.name)
            if held is None or symbol.is_extern:
                continue
            if held[: len(symbol.initial)].tobytes() == symbol.initial and not held[len(symbol.initial) :].any():
                continue
            if self.reference.has_initialised:
                raise VerificationError(f"{symbol.label} does not start with what its initialisers give it")
            self.tally.unjudged.append(f"the first contents of {symbol.label}: an initialiser needs another library")

    def compare(self, data_set: DataSet, is_main: bool) -> None:
        simulation = self.comparer.compare(self.prober.memory(data_set), data_set.trace, is_main)
        self.tally.add(data_set.trace, simulation)
        self.passed.append((data_set, simulation))

    def compare_generated(self, data_set: DataSet, is_main: bool = False) -> None:
        try:
            self.compare(data_set, is_main)
        except (InconclusiveError, TooLongError) as error:
            if not self.objections:
                self.tally.unjudged.append(f"some data could not be judged: {error.args[0]}")
            self.objections.append(error)

    def users_data(self, inputs: Inputs) -> DataSet:
        memory = Memory(self.mapped.interface, inputs, self.request.overlaps, self.mapped.array)
        trace = self.reference.run(memory, min(self.steps_in(self.request.most_cycles), 1 << 62))
        if trace.fault and trace.fault.site.kind is Kind.TOO_LONG:
            most = self.request.most_cycles
            raise TooLongError(f"the kernel did not return within {most:,} cycles; raise --max-cycles if it needs more")
        if trace.fault:
            raise InputError(f"{trace.fault}; the original code does so on your data, whatever the mapping")
        numbers = {
            each.name: scalars.signed(int(memory.scalars[each.name]), each.type) for each in self.explorer.integers
        }
        return self.explorer.given(numbers, self.request.overlaps, trace)

    def compare_variations(self, bases: list[DataSet], main: DataSet) -> None:
        """The shortest first, so that a failure is shown on the simplest data that has it."""
        explorer = self.explorer
        explorer.start_from(bases)
        explorer.at_lengths()
        explorer.at_edges()
        if min(base.trace.steps for base in explorer.bases) <= _NOMINAL_STEPS:
            explorer.at_offsets()
            explorer.with_values()
            explorer.with_pointers()
            explorer.for_guards(main.trace.branches)
        spent, fixed_bytes = 0, sum(each.size for each in self.mapped.interface.buffers)
        for data_set in sorted(explorer.found, key=lambda each: each.trace.steps):
            is_new = not data_set.trace.branches <= self.tally.branches | main.trace.branches
            if spent < _SIMULATED_STEPS or is_new:
                self.compare_generated(data_set)
                spent += _SETUP_STEPS + fixed_bytes // BYTES_PER_STEP + data_set.trace.steps

    def compare_until_everything_has_run(self) -> None:
        further, spent = islice(self.explorer.further(), _FURTHER_DATA_SETS), 0
        while not self.tally.has_run_everything and spent < _SIMULATED_STEPS and (data_set := next(further, None)):
            self.compare_generated(data_set)
            spent += data_set.trace.steps

    def without_data(self) -> VerificationError:
        if too_long := [each for each in self.objections if isinstance(each, TooLongError)]:
            return too_long[0]
        causes = [*(each.args[0] for each in self.objections), self.explorer.first_objection]
        cause = f"; with the first, {causes[0]}" if causes[0] and not self.passed else ""
        advice = "give data with --inputs, and --alias if two pointers point into one buffer"
        return VerificationError(f"no generated data made the kernel do its work{cause}; {advice}")

    def run(self) -> tuple[Inputs, Overlaps, Simulation, Coverage]:
        self.check_first_contents()
        bases = []
        if self.request.inputs is not None:
            bases.append(self.users_data(self.request.inputs))
            self.compare(bases[0], is_main=True)
        # Only data whose cycles are reported needs to be long.
        most_steps = self.steps_in(self.mapped.least_cycles) if not bases else _SIMULATED_STEPS
        if nominal := self.explorer.nominal(self.mapped.nominal_trips, most_steps):
            bases.append(nominal)
        if not bases:
            raise self.without_data()
        main = bases[0]
        self.compare_variations(sorted(bases, key=lambda each: not each.trace.does_work), main)
        if self.request.inputs is None:
            self.compare_generated(main, is_main=True)
        self.compare_until_everything_has_run()
        if not self.tally.has_seen_work:
            raise self.without_data()
        unjudged = [each for each in self.objections if isinstance(each, InconclusiveError)]
        if len(unjudged) > sum(trace.does_work for trace in self.tally.traces) and self.request.inputs is None:
            raise VerificationError(f"{unjudged[0].args[0]}, as on most generated data; give data with --inputs")
        if self.request.inputs is None and not main.trace.does_work:
            main = max((data_set for data_set, _ in self.passed), key=lambda each: each.trace.steps)
        shown, simulation = max(self.passed, key=lambda passed: (passed[0] is main, passed[1].cycles))
        governed = {loop for slopes in self.explorer.slopes.values() for loop in slopes}
        return (
            self.prober.data(shown),
            shown.recipe.overlaps,
            simulation,
            self.tally.coverage(governed),
        )


def _test(source: Source, mapped: Mapped, request: Request) -> tuple[Inputs, Overlaps, Simulation, Coverage]:
    return _Test(source, mapped, request).run()


def verify(source: Source, mapped: Mapped, request: Request) -> Evidence:
    """Raises unless all is right."""
    for graph, program in zip(mapped.graphs, mapped.programs, strict=True):
        check_rules(program, mapped.array, graph)
    if mapped.least_cycles > request.most_cycles:
        raise TooLongError(f"the kernel takes over {mapped.least_cycles:,} cycles; raise --max-cycles to simulate it")
    try:
        data, overlaps, simulation, coverage = isolated(partial(_test, source, mapped, request), _SECONDS)
    except ChildDiedError as error:
        raise VerificationError(f"the original code could not be run natively: {error}") from None
    memory = Memory(mapped.interface, data, overlaps, mapped.array)
    return Evidence(memory, simulation, request.inputs is not None, coverage)

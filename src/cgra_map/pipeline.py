"""The whole job: read, lower, map, verify."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cgra_map.arch.array import Array
from cgra_map.dfg.errors import InputError
from cgra_map.dfg.loops.variants import Part, nominal_trips
from cgra_map.dfg.read import bare
from cgra_map.dfg.read.llvm.source import read_source
from cgra_map.dfg.translate.function import translate
from cgra_map.launch import Launch
from cgra_map.mapper.anneal.attempt import Budget
from cgra_map.mapper.plan import Configuration, map_graph, map_kernel
from cgra_map.mapper.search import Search, compile_search
from cgra_map.offload.signature import c_signature
from cgra_map.output.outcome import Outcome
from cgra_map.output.passes import pass_files
from cgra_map.verifier.mapped import Mapped, VerificationError
from cgra_map.verifier.run.memory import Inputs, Memory, Overlaps
from cgra_map.verifier.run.simulate import DEFAULT_MAX_CYCLES
from cgra_map.verifier.verify import Request, check_rules, verify

# Values are rebuilt recursively, as deep as the longest chain of instructions.
_RECURSION_LIMIT = 400_000


@dataclass(frozen=True)
class Options:
    function: str | None = None
    inputs: Inputs | None = None
    unroll: int | None = None  # None: choose
    time_limit: float = 60.0
    seed: int = 0
    aliases: Sequence[Sequence[str]] = ()
    overlaps: Overlaps = field(default_factory=dict)
    compiler_flags: Sequence[str] = ()
    max_cycles: int = DEFAULT_MAX_CYCLES
    dump_passes: bool = False
    emit_c: bool = False
    progress: Callable[[str], None] = lambda _: None


def _search(options: Options) -> Search:
    options.progress("loading the search (compiled on first use)")
    compile_search()
    return Search(options.seed, Budget(options.time_limit), options.progress)


def _known_cycles(configurations: list[Configuration], array: Array) -> tuple[int, bool]:
    """The cycles that the kernel takes at least, and whether it takes exactly those."""
    switches = array.description.switch_cycles * (len(configurations) - 1)
    cycles = sum(((each.ticks or 1) - 1) * each.program.ii + each.program.length for each in configurations)
    return int(cycles) + switches, all(each.ticks for each in configurations)


def _factors(configurations: list[Configuration]) -> set[int]:
    """The lengths around which the mapping's loops change their ways."""
    unrollings = [each.unrolling for each in configurations]
    return {factor for each in unrollings for factor in (each.factor, each.jam) if factor > 1}


def _read_back(files: dict[str, str]) -> Launch:
    """The files are what users run, so they are what is verified."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        try:
            return Launch.read(Path(folder))
        except InputError as error:
            raise VerificationError(str(error).replace(f"{folder}{os.sep}", "")) from None


def _map_bare_graph(path: Path, array: Array, options: Options, started: float) -> Outcome:
    if options.inputs or options.function or options.aliases or (options.unroll or 1) > 1:
        raise InputError(
            f"{path}: a bare graph is mapped as given; --inputs, --function, --alias and --unroll do not apply"
        )
    if options.emit_c:
        raise InputError(f"{path}: a bare graph has no function for --emit-c to write")
    graph = bare.read_bare_graph(path)
    search = _search(options)
    configuration = map_graph(graph, array, search)
    check_rules(configuration.program, array, configuration.graph)
    launch = Launch(array, [configuration.program], None, None)
    return Outcome(
        launch, [configuration], None, options.seed, search.budget.stopped_by, time.perf_counter() - started, path
    )


def run_pipeline(path: Path, array: Array, options: Options) -> Outcome:
    started = time.perf_counter()
    if path.suffix.lower() in bare.SUFFIXES:
        return _map_bare_graph(path, array, options, started)
    options.progress("reading the kernel")
    source = read_source(path, options.function, options.aliases, options.compiler_flags)
    previous_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(previous_limit, _RECURSION_LIMIT))
    try:
        build, program, interface = translate(source, array.hints)
        signature = c_signature(source, interface) if options.emit_c else None
        if options.inputs is not None:
            Memory(interface, options.inputs, options.overlaps, array)  # bad data is reported before the search
        search = _search(options)
        configurations, interface = map_kernel(Part(build, program, interface, "saved"), array, options.unroll, search)
        passes = pass_files(source.optimised, program, configurations, array) if options.dump_passes else {}
    finally:
        sys.setrecursionlimit(previous_limit)

    options.progress("verifying")
    least_cycles, is_exact = _known_cycles(configurations, array)
    programs = [each.program.located(each.graph) for each in configurations]
    launch = Launch(array, programs, interface, least_cycles if is_exact else None)
    saved, graphs = _read_back(launch.files()), [each.graph for each in configurations]
    mapped = Mapped(
        saved.executable_interface(),
        graphs,
        [each.located(graph) for each, graph in zip(saved.programs, graphs, strict=True)],
        array,
        _factors(configurations),
        nominal_trips(program.body),
        least_cycles,
    )
    evidence = verify(source, mapped, Request(options.inputs, options.overlaps, options.seed, options.max_cycles))
    seconds = time.perf_counter() - started
    return Outcome(
        launch, configurations, evidence, options.seed, search.budget.stopped_by, seconds, path, passes, signature
    )

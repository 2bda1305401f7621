"""Compares random kernels with native execution, and proofs with brute force.

python tests/fuzz.py graph|pointers|narrow|slices|mapped|arrays|proofs FIRST COUNT
"""

import math
import random
import subprocess
import sys
import tempfile
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

import networkx as nx
from brute_force import has_mapping
from random_arrays import roomy_array, tiny_array
from random_kernels import Kernel
from random_nests import Nest
from random_pointers import Pointers, native_function, native_state, python_state
from support import bare

from cgra_map.arch.read import build_array, read_array
from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.hints import Hints
from cgra_map.dfg.interface import Symbol
from cgra_map.dfg.ir.tree import nests_in
from cgra_map.dfg.isolation import isolated
from cgra_map.dfg.loops.forms import RESTRUCTURINGS
from cgra_map.dfg.loops.sizes import size_ranges
from cgra_map.dfg.loops.split import cuts_between_loops
from cgra_map.dfg.loops.tiling import Step, Tiling, unrolled
from cgra_map.dfg.loops.variants import Part, interface_of, needed_ranges
from cgra_map.dfg.operations import LOADS, STORES
from cgra_map.dfg.read.llvm.source import find_compiler, read_source
from cgra_map.dfg.scalars import size_of
from cgra_map.dfg.translate.function import translate
from cgra_map.mapper.fabric import Fabric
from cgra_map.mapper.fit.passes import computable, finished, fit
from cgra_map.mapper.fit.slices import CELL_BYTES, Progress, Slicer
from cgra_map.mapper.mappers import choose
from cgra_map.mapper.plan.choices import Choices
from cgra_map.mapper.plan.model import Room
from cgra_map.mapper.plan.workload import Workload
from cgra_map.mapper.reasons import NoMappingError
from cgra_map.mapper.search import Search
from cgra_map.mapper.target import Target
from cgra_map.mapper.task import Budget, Effort
from cgra_map.pipeline import Options, run_pipeline
from cgra_map.structures import Structures
from cgra_map.verifier.reference.mismatch import first_difference
from cgra_map.verifier.reference.native import Reference
from cgra_map.verifier.rules.check import violations
from cgra_map.verifier.run.interpret import interpret
from cgra_map.verifier.run.memory import Memory

RUNS = 4
MOST_COPIES = 24
MOST_STEPS, SECONDS = 100_000_000, 60  # of the native runs


def compile_kernel(kernel, folder):
    source, ir = Path(folder, "kernel.c"), Path(folder, "kernel.ll")
    source.write_text(kernel.source)
    flags = [*kernel.cflags.split(), "-w", "-fno-strict-aliasing", "-S", "-emit-llvm"]
    subprocess.run([*find_compiler(), *flags, source, "-o", ir], check=True)
    return ir, [["arg0", "arg1"]] if kernel.aliased else []


class OrderChecker:
    """An observer that finds the accesses that meet without a path in the graph that keeps them in order.

    Two such stores are a fault. A spare copy of a tile may load at any time, since nothing uses what it loads. So
    each such load is noted in `racing`, and a second run gives it other bytes, which must not change the result.
    """

    def __init__(self, graph):
        self.graph, paths = graph, nx.MultiDiGraph()
        paths.add_nodes_from(graph.nodes)
        paths.add_weighted_edges_from((use.node, user, use.distance) for user, _, use in graph.edges())
        paths.add_weighted_edges_from((order.before, order.after, order.distance) for order in graph.orders)
        self.sizes = {n: size_of(node.type) for n, node in graph.nodes.items() if node.opcode in LOADS | STORES}
        self.apart = cache(partial(nx.single_source_dijkstra_path_length, paths))

    def observer(self, racing):
        latest, stores = defaultdict(dict), {n for n in self.sizes if self.graph.nodes[n].opcode in STORES}

        def observe(node, iteration, value, address):
            if value is None or node not in self.sizes:
                return
            for byte in range(address, address + self.sizes[node]):
                for other, (when, where) in latest[byte].items():
                    if (node in stores or other in stores) and self.apart(other).get(node, math.inf) > iteration - when:
                        assert not {node, other} <= stores, f"stores {other} and {node} are not ordered"
                        racing.update({(other, when): where} if node in stores else {(node, iteration): address})
                latest[byte][node] = iteration, address

        return observe

    def spoiler(self, racing, memory):
        """Flips the bytes of each racing load just before it fires, and back just after."""
        order = self.graph.firing_order()
        following = dict(pairwise(order))

        def observe(node, iteration, _value, _address):
            for load in (node, following.get(node)):
                if (address := racing.get((load, iteration))) is not None:
                    for byte in range(address, address + self.sizes[load]):
                        memory.bytes[byte] ^= 0x55

        return observe


def run_variants(variants, memory, may_race):
    """Follows the successors from stage to stage, and gives the last one's result."""
    for variant in variants:
        checkers, at = [OrderChecker(stage.graph) for stage in variant.stages], 0
        while at < len(variant.stages):
            stage, racing, before = variant.stages[at], {}, memory.copy()
            returned = interpret(stage.graph, memory, 200_000, checkers[at].observer(racing)).returned
            if racing:
                assert may_race, f"loads {racing} are not ordered"
                again = interpret(stage.graph, before, 200_000, checkers[at].spoiler(racing, before)).returned
                assert repr(again) == repr(returned), f"loads {racing} are not ordered"
                memory.bytes = before.bytes
            at = stage.successors[returned if len(stage.successors) > 1 else 0]
    return returned


def native_outputs(source, interface, data_sets):
    reference, outputs = Reference(source, interface), []
    for inputs, overlaps in data_sets:
        memory = Memory(interface, inputs, overlaps)
        trace = reference.run(memory, MOST_STEPS)
        assert not trace.fault, trace.fault
        outputs.append(memory.outputs(trace.returned))
    return outputs


def assert_same(kernel, source, interface, execute, ranges=None):
    data_sets = [kernel.data(run) for run in range(RUNS)]
    for inputs, _ in data_sets:
        inputs |= {name: inputs[name].clip(low, high) for name, (low, high) in (ranges or {}).items()}
    outputs = isolated(partial(native_outputs, source, interface, data_sets), SECONDS)
    for (inputs, overlaps), expected in zip(data_sets, outputs, strict=True):
        assert first_difference(execute(inputs, overlaps), expected, False) is None


def random_kernel(seed, **options):
    """Every other one is an affine nest."""
    return Nest(seed) if seed % 2 else Kernel(seed, **options)


def random_tiling(pick, part, ranges):
    """Any that the planner could choose, whatever it would cost."""
    workload = Workload((dict.fromkeys(("arg3", "arg4"), 6),), 8)
    room, depth = Room(Fabric(build_array({"rows": 4, "columns": 4}, "array")), 1000), pick.choice([0, 0, 0, 1, 1, 2])
    choices = Choices(part, depth, room, workload, workload.counts(part.program.body), bool(ranges))
    choice = choices.untiled
    for _ in range(3 * len(choice)):
        at = pick.randrange(len(choice))
        step = pick.choice([each for each in choices.options[at] if each.factor <= pick.choice([3, 3, 5, 8])])
        other = (*choice[:at], step, *choice[at + 1 :])
        copies = max(
            math.prod(other[part.loops.index(loop)].factor for loop in nest) for nest in nests_in(part.program.body)
        )
        if copies <= MOST_COPIES and choices.steps(other):
            choice = other
    tiling = choices.tiling(choice)
    if not any(step.is_repeated for step in tiling.steps) and pick.random() < 0.15:
        return replace(tiling, apart=True)
    return replace(tiling, most_values=pick.choice([6, 20])) if pick.random() < 0.1 else tiling


def random_variants(pick, whole):
    """The kernel for some ranges of its sizes, restructured, cut and tiled at random; and those ranges."""
    ranges = size_ranges(whole.build, whole.program, {}) if pick.random() < 0.9 else {}
    whole = whole.within(ranges) if ranges else whole
    for restructure in pick.sample(RESTRUCTURINGS, len(RESTRUCTURINGS)):
        whole = (pick.random() < 0.6 and restructure(whole)) or whole
    body = whole.program.body
    cuts = {*cuts_between_loops(body), *pick.sample(range(len(body)), min(len(body), pick.randint(0, 1)))} - {0}
    variants = []
    for part in whole.cut(sorted(cut for cut in cuts if pick.random() < 0.85)):
        if part.loops and pick.random() < 0.9:
            variants.append(part.lower(random_tiling(pick, part, ranges)))
        elif pick.random() < 0.5:
            variants.append(part.lower(unrolled(part.program.body, pick.choice([3, 8]))))
        else:
            variants.append(
                part.lower(Tiling((Step(is_repeated=True),) * len(part.loops), most_values=pick.choice([None, 10])))
            )
    return variants, needed_ranges(ranges, variants)


def check_graphs(seed):
    """Lowers a kernel plainly and in a random tiled form, and interprets both."""
    kernel, pick = random_kernel(seed), random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        ir, aliases = compile_kernel(kernel, folder)
        source = read_source(ir, None, aliases)
    whole = Part(*translate(source, Hints(most_nodes=1 << 30)))
    for variants, ranges in (([whole.lower(unrolled(whole.program.body))], {}), random_variants(pick, whole)):
        interface = interface_of(variants)
        may_race = any(variant.tiling.uses_distances for variant in variants)

        def execute(inputs, overlaps, variants=variants, interface=interface, may_race=may_race):
            memory = Memory(interface, inputs, overlaps)
            return memory.outputs(run_variants(variants, memory, may_race))

        assert_same(kernel, source, interface, execute, ranges)
    return "right"


def check_pointers(seed):
    """Interprets a kernel that moves pointers about, and compares it with a plain shared library."""
    kernel = Pointers(seed)
    with tempfile.TemporaryDirectory() as folder:
        source, native = read_source(compile_kernel(kernel, folder)[0], None, []), native_function(Path(folder))
    whole = Part(*translate(source, Hints(most_nodes=1 << 30)))
    variant = whole.lower(unrolled(whole.program.body, 1 + seed % 3))
    for run in range(2):
        given, arrays = kernel.data(run)
        built = Structures(whole.interface, given)
        memory = Memory(whole.interface, built.inputs, built.overlaps)
        result = run_variants([variant], memory, may_race=False)
        built.write_back(memory.outputs(result))
        assert python_state(result, given, arrays) == native_state(native, *kernel.data(run))
    return "right"


NARROW_ARRAY = {
    "rows": 16,
    "columns": 16,
    "data_width": 32,
    "narrow_types": False,
    "operations": ["all", "counter"],
    "without": ["icmp_sge", "icmp_ne", "smax", "smin", "umin", "load_indexed", "store_indexed"],
    "restrictions": {"first_firing_is_true": True},
}


NARROW_CHANGES = [
    {},
    {"data_width": 16},
    {"memory": {"addressing": "word"}},
    {"data_width": 16, "narrow_types": True, "memory": {"addressing": "word"}},
    {"narrow_types": True},
]
MACHINES = ["hycube", "zeonica", "vectorcgra"]


def narrow_kernel(seed, statements=7):
    """With a narrow array that lacks much, or a real machine."""
    arrays = [*(build_array(NARROW_ARRAY | each, "array") for each in NARROW_CHANGES), *map(read_array, MACHINES)]
    array = arrays[seed % len(arrays)]
    can_divide = "fdiv" in array.opcodes and array.description.data_width == 32
    has_floats = seed % 3 == 0 and (can_divide or array.description.float_substitutes)
    kernel = Kernel(seed, statements, narrow=has_floats and can_divide, floats=has_floats)
    kernel.least_offset = array.address_unit
    with tempfile.TemporaryDirectory() as folder:
        ir, aliases = compile_kernel(kernel, folder)
        source = read_source(ir, None, aliases)
    return array, kernel, source, Part(*translate(source, replace(array.hints, most_nodes=1 << 30)), "saved")


def check_narrow(seed):
    """Fits a kernel to such an array, and interprets that graph."""
    array, kernel, source, part = narrow_kernel(seed)
    try:
        graph = fit(part.lower(unrolled(part.program.body, 1 + seed % 3)).stages[0].graph, array)
    except UnsupportedError:
        return "refused"

    def execute(inputs, overlaps):
        memory, racing = Memory(part.interface, inputs, overlaps, array), {}
        returned = interpret(graph, memory, 200_000, OrderChecker(graph).observer(racing)).returned
        # A load of a whole word may race with a store to a part of it that is not wanted.
        assert not racing or array.address_unit > 1, f"loads {racing} are not ordered"
        return memory.outputs(memory.result(returned))

    assert_same(kernel, source, part.interface, execute)
    return "right"


def sliced(graph, array, buffer, pick):
    """Of random lengths, and their buffer."""
    slicer, progress, slices = Slicer(computable(graph, array, ()), array, buffer), Progress(), []
    while not slicer.is_done(progress):
        graph, progress = slicer.next_slice(progress, pick.choice([1, 5, 20, 100, len(slicer.nodes) // 3 + 1]))
        slices.append(finished(graph, array))
    return slices, Symbol(buffer, "private", "", buffer, CELL_BYTES * (1 + len(progress.cells)))


def check_slices(seed):
    """Repeats every loop of a kernel, cuts each stage at random, and interprets the slices."""
    (array, kernel, source, part), pick = narrow_kernel(seed, statements=3), random.Random(seed)
    variant = part.lower(Tiling((Step(is_repeated=True),) * len(part.loops)))
    stages = [sliced(stage.graph, array, f"cells{at}", pick) for at, stage in enumerate(variant.stages)]
    interface = interface_of([variant]).with_buffers([buffer for _, buffer in stages])
    array.capacity = array.capacity and 1 << 16  # for the cells of so many slices

    def execute(inputs, overlaps):
        memory, at = Memory(interface, inputs, overlaps, array), 0
        while at < len(stages):
            for graph in stages[at][0]:
                returned = interpret(graph, memory, 2).returned
            successors = variant.stages[at].successors
            at = successors[returned if len(successors) > 1 else 0]
        return memory.outputs(memory.result(returned))

    assert_same(kernel, source, interface, execute)
    return "right"


def assert_maps(kernel, fields, **options):
    with tempfile.TemporaryDirectory() as folder:
        ir, aliases = compile_kernel(kernel, folder)
        source, (inputs, overlaps) = read_source(ir, None, aliases), kernel.data(0)
        options = Options(inputs=inputs, overlaps=overlaps, aliases=aliases, **options)
        launch = run_pipeline(ir, build_array(fields, "array"), options).launch
    assert_same(kernel, source, launch.interface, lambda *data: launch.run(*data)[0])


def check_mapped(seed):
    """Maps a kernel on a 4x4 array, and simulates it."""
    unroll = [1, None, None][seed % 3]
    assert_maps(random_kernel(seed, statements=5), {"rows": 4, "columns": 4}, unroll=unroll, seed=seed)
    return "right"


def check_arrays(seed, seconds=20):
    """Likewise on a random array, with any mapper."""
    pick = random.Random(seed)
    fields, mapper = roomy_array(pick), pick.choice(["auto", "anneal", "cpsat"])
    try:
        assert_maps(random_kernel(seed, statements=2), fields, unroll=1, mapper=mapper, seed=seed, time_limit=seconds)
    except NoMappingError:
        return "not mapped"
    return "right"


def tiny_graph(pick):
    count = pick.randint(2, 5)
    edges = {(pick.randrange(node), node) for node in range(1, count) for _ in range(pick.choice([1, 2, 2, 3]))}
    carried = [(pick.randrange(count), pick.randrange(count), pick.choice([1, 1, 2])) for _ in range(2)]
    opcodes = [pick.choice(["add", "add", "load"]) for _ in range(count)]
    return bare(opcodes, sorted(edges) + carried[: pick.randint(0, 1)], carried[1 : pick.randint(0, 2)])


def check_proofs(seed, most_steps=300_000):
    """At each II up to the first that is mapped, brute force must find a mapping just if CP-SAT does."""
    pick = random.Random(seed)
    graph, array = tiny_graph(pick), build_array(tiny_array(pick), "array")
    target, search = Target.of(graph, Fabric(array)), Search(choose("cpsat"), seed, Budget(), lambda _: None)
    verdict = "nothing to prove"
    for ii in range(1, target.highest_ii + 1):
        found = search.try_ii(target, ii, Effort.QUICK) if ii >= target.bounds.ii else None
        length = found.program.length if found else target.problem.depth + 3
        exists = has_mapping(target.problem.graph, array, ii, length, most_steps)
        assert exists in (None, bool(found)), f"at II {ii}, brute force says {exists}; proof {target.proofs.get(ii)}"
        if found:
            assert violations(found.program, array, target.problem.graph) == []
            break
        if ii >= target.bounds.ii:
            verdict = "unknown" if ii not in target.proofs else "proof agreed" if exists is False else "too long"
    return verdict


CHECKS = {
    "graph": check_graphs,
    "pointers": check_pointers,
    "narrow": check_narrow,
    "slices": check_slices,
    "mapped": check_mapped,
    "arrays": check_arrays,
    "proofs": check_proofs,
}


def _attempt(task):
    sys.setrecursionlimit(100_000)
    try:
        return CHECKS[task[0]](task[1])
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        print(f"seed {task[1]}: {Path(frame.filename).name}:{frame.lineno}: {error!r:.200}", flush=True)
        return "FAILED"


if __name__ == "__main__":
    mode, first, count = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    with ProcessPoolExecutor() as pool:
        outcomes = Counter(pool.map(_attempt, [(mode, seed) for seed in range(first, first + count)]))
    print(dict(outcomes))
    sys.exit("FAILED" in outcomes)

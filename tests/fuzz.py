"""Compares random kernels with native execution: `python tests/fuzz.py graph|narrow|mapped FIRST COUNT`."""

import math
import random
import subprocess
import sys
import tempfile
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import networkx as nx
from random_kernels import Kernel

from cgra_map.arch.read import build_array
from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.hints import Hints
from cgra_map.dfg.loops.split import cuts_between_loops
from cgra_map.dfg.loops.variants import Part, Unrolling
from cgra_map.dfg.operations import LOADS, STORES
from cgra_map.dfg.read.llvm.source import find_compiler, read_source
from cgra_map.dfg.scalars import size_of
from cgra_map.dfg.translate.function import translate
from cgra_map.mapper.fit.passes import fit
from cgra_map.mapper.search import NoMappingError
from cgra_map.pipeline import Options, run_pipeline
from cgra_map.verifier.reference.mismatch import first_difference
from cgra_map.verifier.reference.native import run_native
from cgra_map.verifier.run.interpret import interpret
from cgra_map.verifier.run.memory import Memory

RUNS = 4


def compile_kernel(kernel, folder):
    source, ir = Path(folder, "kernel.c"), Path(folder, "kernel.ll")
    source.write_text(kernel.source)
    flags = [*kernel.cflags.split(), "-w", "-fno-strict-aliasing", "-S", "-emit-llvm"]
    subprocess.run([*find_compiler(), *flags, source, "-o", ir], check=True)
    return ir, [["arg0", "arg1"]] if kernel.aliased else []


def order_checker(graph):
    """An observer that fails if two accesses meet without a path in the graph that keeps them in order."""
    paths = nx.MultiDiGraph()
    paths.add_nodes_from(graph.nodes)
    paths.add_weighted_edges_from((use.node, user, use.distance) for user, _, use in graph.edges())
    paths.add_weighted_edges_from((order.before, order.after, order.distance) for order in graph.orders)
    accesses = [number for number, node in graph.nodes.items() if node.opcode in LOADS | STORES]
    apart = {node: nx.single_source_dijkstra_path_length(paths, node) for node in accesses}
    latest = defaultdict(dict)

    def observe(node, iteration, value, address):
        if value is None or node not in apart:
            return
        for byte in range(address, address + size_of(graph.nodes[node].type)):
            for other, when in latest[byte].items():
                if STORES & {graph.nodes[node].opcode, graph.nodes[other].opcode}:
                    assert apart[other].get(node, math.inf) <= iteration - when, f"{other} and {node} are not ordered"
            latest[byte][node] = iteration

    return observe


def assert_same(kernel, source, interface, execute):
    for run in range(RUNS):
        inputs, overlaps = kernel.data(run)
        reference = Memory(interface, inputs, overlaps)
        expected = reference.outputs(run_native(source, reference))
        assert first_difference(execute(inputs, overlaps), expected, False) is None


def check_graphs(seed):
    """Lowers a kernel plainly and in a randomly cut and unrolled form, and interprets both."""
    kernel, pick = Kernel(seed), random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        ir, aliases = compile_kernel(kernel, folder)
        source = read_source(ir, None, aliases)
    whole = Part(*translate(source, Hints(most_nodes=1 << 30)), "saved")
    body = whole.program.body
    cuts = sorted({*cuts_between_loops(body), *pick.sample(range(len(body)), min(len(body), pick.randint(0, 1)))} - {0})
    parts = whole.cut(cuts)
    choices = [[[each for each in family if each.copies <= 24] for family in part.unrollings()] for part in parts]
    unrollings = [pick.choice(pick.choice([f for f in families if f] or [[Unrolling(3)]])) for families in choices]
    unrollings = [replace(each, apart=each.apart or pick.random() < 0.25) for each in unrollings]
    for plan in ([(whole, Unrolling())], list(zip(parts, unrollings, strict=True))):
        variants = [part.lower(unrolling) for part, unrolling in plan]
        interface = plan[0][0].interface.with_buffers(spill for variant in variants for spill in variant.spills)

        def execute(inputs, overlaps, variants=variants, interface=interface):
            memory = Memory(interface, inputs, overlaps)
            for stage in (stage for variant in variants for stage in variant.stages):
                run = interpret(stage.graph, memory, 200_000, order_checker(stage.graph))
            return memory.outputs(run.returned)

        assert_same(kernel, source, interface, execute)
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


def check_narrow(seed):
    """Fits a kernel of 32-bit types to an array that lacks much, and interprets that graph."""
    kernel, array = Kernel(seed, narrow=True), build_array(NARROW_ARRAY, "array")
    with tempfile.TemporaryDirectory() as folder:
        ir, aliases = compile_kernel(kernel, folder)
        source = read_source(ir, None, aliases)
    part = Part(*translate(source, array.hints), "saved")
    try:
        graph = fit(part.lower(Unrolling(1 + seed % 3)).stages[0].graph, array)
    except UnsupportedError:
        return "refused"

    def execute(inputs, overlaps):
        memory = Memory(part.interface, inputs, overlaps, array)
        return memory.outputs(interpret(graph, memory, 200_000).returned)

    assert_same(kernel, source, part.interface, execute)
    return "right"


def check_mapped(seed):
    """Maps a kernel on a 4x4 array or, if it is too big for that, a larger one, and simulates it."""
    kernel = Kernel(seed, statements=5)
    with tempfile.TemporaryDirectory() as folder:
        ir, aliases = compile_kernel(kernel, folder)
        source, (inputs, overlaps) = read_source(ir, None, aliases), kernel.data(0)
        options = Options(inputs=inputs, overlaps=overlaps, aliases=aliases, unroll=[1, 2, None][seed % 3], seed=seed)
        for array in ({"rows": 4, "columns": 4}, {"rows": 8, "columns": 8, "control_words": 128}):
            try:
                launch = run_pipeline(ir, build_array(array, "array"), options).launch
            except NoMappingError as error:
                if "too big" not in str(error) and array["rows"] > 4:
                    raise
            else:
                assert_same(kernel, source, launch.interface, lambda *data, launch=launch: launch.run(*data)[0])
                return f"right on {launch.array.name}"
    return "too big"


def _attempt(task):
    sys.setrecursionlimit(100_000)
    try:
        return {"graph": check_graphs, "narrow": check_narrow, "mapped": check_mapped}[task[0]](task[1])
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

"""Compares a simulation with the reference, and traces a difference to the first wrong value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cgra_map.arch.array import Array
from cgra_map.arch.program.tiles import TileProgram
from cgra_map.dfg import scalars
from cgra_map.dfg.graph import Graph
from cgra_map.dfg.operations import RETURNS, STORES
from cgra_map.dfg.scalars import Payload
from cgra_map.verifier.run.firing import Observer, RunError
from cgra_map.verifier.run.interpret import interpret
from cgra_map.verifier.run.memory import Data, Memory
from cgra_map.verifier.run.simulate import Simulation, simulate

FAST_MATH_TOLERANCE = 1e-4  # of the largest magnitude in the buffer
_TRACED_ITERATIONS = 20_000


@dataclass(frozen=True)
class Difference:
    name: str
    index: int
    found: object
    expected: object


def first_difference(found: Data, expected: Data, fast_math: bool) -> Difference | None:
    for name, right in expected.items():
        ours, right = found[name].ravel(), right.ravel()
        same = ours == right
        if right.dtype.kind in "fc":
            scale = np.abs(right[np.isfinite(right)]).max(initial=1) * FAST_MATH_TOLERANCE * fast_math
            same = np.isclose(ours, right, rtol=0, atol=scale, equal_nan=True)
        elif right.dtype.kind == "V":
            same = np.array([a.tobytes() == b.tobytes() for a, b in zip(ours, right, strict=True)], bool)
        if not same.all():
            index = int(same.argmin())
            return Difference(name, index, ours[index], right[index])
    return None


def explain(
    difference: Difference,
    graphs: Sequence[Graph],
    programs: Sequence[TileProgram],
    array: Array,
    before: Memory,
    simulation: Simulation,
) -> str:
    """Reruns the graphs and the programs side by side. If they agree, names the last write of the wrong value."""
    meant: dict[tuple[int, int, int], Payload | None] = {}
    wrong: list[tuple[int, str]] = []
    writers = ["no operation wrote it"]
    buffer = before.buffers.get(difference.name)
    address = buffer.start + difference.index * buffer.dtype.itemsize if buffer else None

    def record(stage: int) -> Observer:
        def observe(node: int, iteration: int, value: Payload | None, _: int | None) -> None:
            if iteration < _TRACED_ITERATIONS:
                meant[stage, node, iteration] = value

        return observe

    def compare(stage: int) -> Observer:
        operations = programs[stage].operations

        def observe(node: int, iteration: int, value: Payload | None, at: int | None) -> None:
            each = operations[node]
            cycle = simulation.starts[stage] + each.time + iteration * programs[stage].ii
            if not wrong and repr(right := meant.get((stage, node, iteration), value)) != repr(value):
                shown = ["false" if v is None else scalars.show(v, each.type) for v in (value, right)]
                wrong.append((cycle, f"{each} gives {shown[0]} at cycle {cycle}, where the graph gives {shown[1]}"))
            covers = (
                each.opcode in STORES
                and at
                and address
                and buffer
                and -buffer.dtype.itemsize < address - at < scalars.size_of(each.type)
            )
            if value is not None and (covers or (not buffer and each.opcode in RETURNS)):
                writers[0] = f"it comes from {each} at cycle {cycle}"

        return observe

    element = f"{buffer.symbol.label}[{difference.index}]" if buffer else "the return value"
    summary = f"{element} is {difference.found}, but the original code gives {difference.expected}"
    memory = before.copy()
    try:
        for stage, graph in enumerate(graphs):
            interpret(graph, memory, simulation.cycles, record(stage))
    except RunError as error:
        return f"{summary}; the graph itself fails: {error}"
    simulate(programs, array, before.copy(), simulation.cycles, [compare(stage) for stage in range(len(programs))])
    if wrong:
        return f"{summary}; the first wrong value: {wrong[0][1]}"
    cause = (
        "the graph gives the same, so either the kernel has undefined behaviour on this data or the lowering is wrong"
    )
    return f"{summary}; {writers[0]}; {cause}"

"""report.html: one page that works offline. This gathers its data; `report.html` and `report.js` show it."""

import html
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

from cgra_map.arch.array import Array
from cgra_map.arch.program.tiles import Instruction, Port, Register, TileProgram
from cgra_map.dfg import scalars
from cgra_map.dfg.errors import InputError, read_text
from cgra_map.dfg.graph import Graph, Immediate
from cgra_map.dfg.operations import LOADS
from cgra_map.dfg.scalars import Payload
from cgra_map.verifier.rules.check import Wires
from cgra_map.verifier.run.memory import Memory
from cgra_map.verifier.run.simulate import Simulation, run_program
from cgra_map.viz.dot import category, operation_text

_TRACED_ITERATIONS = 32
_TRACED_VALUES = 6000
_SOURCE_SUFFIXES = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".mlir")
_CONTEXT_LINES = 2


@dataclass(frozen=True)
class Picture:
    graph: Graph
    program: TileProgram
    svg: str | None
    limits: list[dict[str, str]]


class _EnoughTracedError(Exception):
    pass


def _trace(program: TileProgram, array: Array, memory: Memory, most_cycles: int) -> dict[int, list[str | None]]:
    """Each node's results in the first iterations."""
    iterations = max(2, min(_TRACED_ITERATIONS, _TRACED_VALUES // len(program.operations)))
    values: dict[int, list[str | None]] = {number: [] for number in program.operations}

    def observe(node: int, iteration: int, value: Payload | None, _: int | None) -> None:
        each = program.operations[node]
        if each.time + iteration * program.ii >= program.length + iterations * program.ii:
            raise _EnoughTracedError
        is_float = value is not None and scalars.is_float(each.type)
        values[node].append(None if value is None else f"{value:.6g}" if is_float else scalars.show(value, each.type))

    with suppress(_EnoughTracedError):
        run_program(program, array, memory.copy(), 0, most_cycles, observe)
    return values


def _carried_node(wires: Wires, instruction: Instruction) -> int:
    while instruction.is_move and not isinstance(source := instruction.sources[0], Immediate):
        write = wires.last_write(instruction.tile, source, instruction.time)
        assert write
        instruction = write[0]
    return instruction.id


def _configuration(picture: Picture, array: Array) -> dict[str, Any]:
    program, wires = picture.program, Wires(picture.program, array)
    hops, holds = [], []
    for each in program.instructions:
        carried = {"node": _carried_node(wires, each), "time": wires.write_time(each)}
        for place in each.destinations:
            if isinstance(place, Port):
                hops.append(carried | {"from": each.tile, "to": array.outgoing[each.tile, place.name].target})
            elif isinstance(place, Register):
                holds.append(carried | {"tile": each.tile, "register": place.number})
    nodes = [
        {
            "opcode": node.opcode,
            "operation": operation_text(node, picture.graph.executable),
            "role": node.role,
            "category": category(node),
            "tile": program.operations[number].tile,
            "time": program.operations[number].time,
            "file": node.location.file,
            "line": node.location.line,
            "place": str(node.location),
        }
        for number, node in picture.graph.nodes.items()
    ]
    svg = picture.svg and picture.svg[picture.svg.index("<svg") :]
    return {
        "ii": program.ii,
        "length": program.length,
        "nodes": nodes,
        "hops": hops,
        "holds": holds,
        "svg": svg,
        "limits": picture.limits,
    }


def _source_lines(pictures: Sequence[Picture], folder: Path) -> dict[str, dict[int, str]]:
    """The lines that nodes come from, with a few around them, from the files that can be found."""
    wanted: dict[str, set[int]] = {}
    for node in (node for picture in pictures for node in picture.graph.nodes.values() if node.location.line):
        line = node.location.line
        wanted.setdefault(node.location.file, set()).update(range(line - _CONTEXT_LINES, line + _CONTEXT_LINES + 1))
    found = {}
    for file, numbers in wanted.items():
        paths = [
            path
            for path in (folder / file, folder / Path(file).name, Path(file))
            if path.suffix.lower() in _SOURCE_SUFFIXES
        ]
        with suppress(InputError, OSError):
            if path := next(filter(Path.is_file, paths), None):
                found[file] = {
                    n: text.rstrip() for n, text in enumerate(read_text(path).split("\n"), 1) if n in numbers
                }
    return found


def report_html(
    title: str,
    summary: list[tuple[str, str]],
    pictures: Sequence[Picture],
    array: Array,
    run: tuple[Memory, Simulation] | None,
    source_folder: Path,
) -> str:
    configurations = [_configuration(picture, array) for picture in pictures]
    if run:
        memory, simulation = run[0].copy(), run[1]
        for stage, (picture, shown) in enumerate(zip(pictures, configurations, strict=True)):
            program = picture.program
            shown["values"] = _trace(program, array, memory, simulation.cycles)
            traced = min(
                program.operations[node].time + len(values) * program.ii for node, values in shown["values"].items()
            )
            whole = program.length + (simulation.runs[stage].iterations - 1) * program.ii
            shown |= {"start": simulation.starts[stage], "cycles": min(traced, whole)}
            if picture is not pictures[-1]:
                run_program(program, array, memory, 0, simulation.cycles)
    data = {
        "summary": summary,
        "tiles": [{"at": tile.position, "memory": bool(tile.opcodes & LOADS)} for tile in array.tiles.values()],
        "links": [[link.source, link.target] for link in array.links],
        "configurations": configurations,
        "longest": run[1].longest if run else 0,
        "source": _source_lines(pictures, source_folder),
    }
    page, script = (
        resources.files("cgra_map.viz").joinpath(name).read_text("utf-8") for name in ("report.html", "report.js")
    )
    return Template(page).substitute(
        title=html.escape(title), data=json.dumps(data).replace("<", "\\u003c"), script=script
    )

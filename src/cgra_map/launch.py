"""A saved mapping: its tile programs, and what is needed to launch them."""

import json
import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt, ValidationError

from cgra_map.arch.array import Array
from cgra_map.arch.program.tiles import TileProgram, run_in_order, successors_of
from cgra_map.arch.program.yaml_form import program_text, read_program
from cgra_map.arch.read import build_array
from cgra_map.dfg import scalars
from cgra_map.dfg.errors import InputError, Location, read_text
from cgra_map.dfg.interface import POINTER, Interface, Symbol
from cgra_map.verifier.rules import check as rules
from cgra_map.verifier.run.arguments import NULL_TEXT, numpy_type
from cgra_map.verifier.run.firing import RunError
from cgra_map.verifier.run.memory import MAX_MEMORY_BYTES, Data, Inputs, Memory, Overlaps
from cgra_map.verifier.run.simulate import DEFAULT_MAX_CYCLES, Simulation, Simulator, Watcher

LAUNCH_FILE = "launch.json"
_MOST_DIMENSIONS = 32  # NumPy's limit


class _LaunchFile(BaseModel):
    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    format_version: Literal[1, 2]
    configurations: PositiveInt
    successors: list[list[PositiveInt]] | None = None  # numbered from 1; without it, each runs once, in order
    known_cycles: NonNegativeInt | None
    interface: Interface | None
    array: dict[str, Any]
    locations: dict[int, dict[int, Location]] = {}  # by configuration, from 1, and operation


def numbered(name: str, position: int) -> str:
    """instructions.yaml, instructions-2.yaml, ..."""
    return name.replace(".", f"-{position + 1}.") if position else name


def _is_valid_buffer(symbol: Symbol) -> bool:
    if not {symbol.type, *symbol.other_types} <= {*scalars.MEMORY_FORMATS, ""} or symbol.fixed is not None:
        return False
    for each in symbol.fields:
        if each.type not in (POINTER, *scalars.MEMORY_FORMATS) or (each.targets and each.type != POINTER):
            return False
        if not 0 <= each.offset < each.offset + each.size <= symbol.stride <= MAX_MEMORY_BYTES:
            return False
    if not len(symbol.initial) <= symbol.size <= MAX_MEMORY_BYTES or len(symbol.shape) > _MOST_DIMENSIONS:
        return False
    if (symbol.by_value and symbol.kind != "pointer") or (symbol.is_extern and symbol.kind != "global"):
        return False
    count, rest = divmod(symbol.size, numpy_type(symbol.type).itemsize)
    if symbol.shape in ((), (-1,)):
        return not rest
    return not rest and all(0 <= each <= MAX_MEMORY_BYTES for each in symbol.shape) and math.prod(symbol.shape) == count


def _is_valid_scalar(symbol: Symbol) -> bool:
    try:
        return symbol.type in scalars.TYPES and (symbol.fixed is None or math.isfinite(symbol.payload(symbol.fixed)))
    except InputError:
        return False


def _damage(interface: Interface) -> str | None:
    """What is wrong with an interface that cgra-map cannot have written."""
    if interface.returns not in {*scalars.TYPES, None}:
        return f"{interface.returns!r} is not a type"
    names = Counter(["return", *(symbol.name for symbol in interface.symbols)])
    for symbol in interface.symbols:
        if names[symbol.name] > 1:
            return f"the name {symbol.name!r} is used twice"
        if not (_is_valid_scalar(symbol) if symbol.kind == "scalar" else _is_valid_buffer(symbol)):
            return f"the type, size, shape or contents of {symbol.name!r} do not agree"
    grouped = Counter(name for group in interface.aliases for name in group)
    shared = [symbol.name for symbol in interface.buffers if symbol.kind != "private"]
    if grouped - Counter(shared):
        return "an alias is listed twice, or is not a pointer"
    targets = [name for symbol in interface.symbols for each in symbol.links for name in each.targets]
    if not {*targets, *(interface.result_targets or ())} <= set(shared):
        return "a pointer leads to a buffer that the kernel lacks"
    return None


@dataclass(frozen=True)
class Launch:
    array: Array
    programs: list[TileProgram]
    interface: Interface | None  # None for a bare graph
    known_cycles: int | None  # where they do not depend on the data
    kept: Data = field(default_factory=dict, compare=False, repr=False)  # the globals, as calls have left them

    @cached_property
    def files(self) -> dict[str, str]:
        header = _LaunchFile(
            format_version=1 if run_in_order(self.programs) else 2,  # a reader of version 1 would pass over a branch
            configurations=len(self.programs),
            successors=[[position + 1 for position in each] for each in successors_of(self.programs)],
            known_cycles=self.known_cycles,
            interface=self.interface,
            array=self.array.description.model_dump(mode="json"),
            locations={at + 1: each.fault_locations for at, each in enumerate(self.programs)},
        )
        texts = {
            numbered("instructions.yaml", at): program_text(each, self.array) for at, each in enumerate(self.programs)
        }
        return texts | {LAUNCH_FILE: json.dumps(header.model_dump(mode="json"), indent=1) + "\n"}

    @staticmethod
    def read(folder: Path) -> Launch:
        path = folder / LAUNCH_FILE
        if not path.is_file():
            raise InputError(f"{folder}: not a folder that cgra-map wrote; it has no {LAUNCH_FILE}")
        try:
            header = _LaunchFile.model_validate_json(read_text(path, MAX_MEMORY_BYTES))
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"{path}: damaged, or from a newer cgra-map: {'.'.join(map(str, first['loc']))} {first['msg']}"
            ) from None
        if header.interface and (damage := _damage(header.interface)):
            raise InputError(f"{path}: damaged: {damage}")
        array, count = build_array(header.array, str(path)), header.configurations if header.interface else 0
        programs = [read_program(folder / numbered("instructions.yaml", at), array) for at in range(count)]
        if header.successors is not None and programs:
            if len(header.successors) != count or any(number > count for each in header.successors for number in each):
                raise InputError(f"{path}: damaged: `successors` needs {count} lists of numbers from 1 to {count}")
            programs = [
                replace(program, successors=tuple(number - 1 for number in numbers))
                for program, numbers in zip(programs, header.successors, strict=True)
            ]
        programs = [replace(each, locations=header.locations.get(at + 1, {})) for at, each in enumerate(programs)]
        return Launch(array, programs, header.interface, header.known_cycles)

    def executable_interface(self) -> Interface:
        if not self.interface:
            raise InputError("this is the mapping of a bare graph, which has nothing to execute")
        return self.interface

    @cached_property
    def _broken_rule(self) -> str | None:
        for position, program in enumerate(self.programs):
            if broken := rules.array_violations(program, self.array):
                return f"{numbered('instructions.yaml', position)}: {broken[0]}"
        return None

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self.programs, self.array)

    def prepared(self, inputs: Inputs, overlaps: Overlaps | None, max_cycles: int | None) -> tuple[Memory, int]:
        """The memory as a run finds it, and the most cycles that it may take."""
        memory = Memory(self.executable_interface(), inputs, overlaps, self.array)
        if self._broken_rule:
            raise RunError(self._broken_rule)
        # An edited program may take longer than the original, but one that takes ten times as long is lost.
        return memory, max_cycles or (10 * self.known_cycles + 100_000 if self.known_cycles else DEFAULT_MAX_CYCLES)

    def run(
        self,
        inputs: Inputs,
        overlaps: Overlaps | None = None,
        max_cycles: int | None = None,
        watcher: Watcher | None = None,
    ) -> tuple[Data, Simulation]:
        memory, limit = self.prepared(inputs, overlaps, max_cycles)
        simulation = self.simulator.run(memory, limit, watcher)
        nulls = {name: np.array(NULL_TEXT) for name, buffer in memory.buffers.items() if buffer.is_null}
        return memory.outputs(simulation.returned) | nulls, simulation

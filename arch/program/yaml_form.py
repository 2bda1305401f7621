"""Tile programs in Neura's instruction format, with extra keys for types and exact immediates."""

import math
import re
from collections import Counter
from itertools import groupby
from pathlib import Path

import yaml

from cgra_map.arch.array import Array
from cgra_map.arch.program.tiles import MOVES, Instruction, Place, TileProgram, read_place
from cgra_map.arch.program.yaml_schema import FORMAT_VERSION, OperandEntry, OperationEntry, parse_config
from cgra_map.dfg import scalars
from cgra_map.dfg.errors import InputError, read_text
from cgra_map.dfg.graph import Immediate
from cgra_map.dfg.operations import OPERATIONS, operand_types
from cgra_map.dfg.scalars import WORD

_MAX_TIME = 1 << 16
_ARGUMENT = re.compile(r"(arg\d+)([+-]\d+)?|@(.+)([+-]\d+)", re.S)


def source_types(instruction: Instruction) -> tuple[str, ...]:
    count = len(instruction.sources)
    if not instruction.is_typed or instruction.is_move:
        return (WORD,) * count
    return operand_types(instruction.opcode, instruction.type, instruction.source_type, count)


def operand_text(operand: Place | Immediate, type_: str) -> str:
    if not isinstance(operand, Immediate):
        return str(operand)
    is_named = operand.symbol and not re.fullmatch(r"arg\d+", operand.symbol)
    return f"@{operand.symbol}{operand.number:+}" if is_named else operand.show(type_)


def _operand(operand: Place | Immediate, type_: str = WORD) -> dict[str, object]:
    entry: dict[str, object] = {"operand": operand_text(operand, type_), "color": "RED"}
    return entry | ({"bits": operand.number} if isinstance(operand, Immediate) and entry["operand"] == "#nan" else {})


def _operation(instruction: Instruction, ii: int) -> dict[str, object]:
    entry: dict[str, object] = {"opcode": instruction.opcode.upper(), "id": instruction.id}
    entry |= {"time_step": instruction.time, "invalid_iterations": instruction.time // ii}
    if instruction.is_typed and not instruction.is_move:
        entry["type"] = instruction.type
        if instruction.source_type != instruction.type:
            entry["source_type"] = instruction.source_type
    if instruction.sources:
        entry["src_operands"] = list(map(_operand, instruction.sources, source_types(instruction), strict=True))
    if instruction.destinations:
        entry["dst_operands"] = list(map(_operand, instruction.destinations))
    return entry


def program_text(program: TileProgram, array: Array) -> str:
    ii, columns = program.ii, array.description.columns
    cores = []
    for (x, y), on_tile in groupby(program.groups.items(), lambda entry: entry[0][0]):
        groups = [
            {"index_per_ii": slot, "operations": [_operation(each, ii) for each in group]}
            for (_, slot), group in on_tile
        ]
        entries = [{"entry_id": "entry0", "instructions": groups}]
        cores.append({"column": x, "row": y, "core_id": str(y * columns + x), "entries": entries})
    config = {"columns": columns, "rows": array.description.rows, "compiled_ii": ii, "cores": cores}
    document = {"format_version": FORMAT_VERSION, "array_config": config}
    return yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False, default_flow_style=None)


def _read_number(entry: OperandEntry, type_: str) -> int:
    """The bit pattern of an operand such as #-5."""
    try:
        payload = float(entry.operand[1:]) if scalars.is_float(type_) else int(entry.operand[1:], 0)
    except ValueError:
        raise ValueError(f"{entry.operand} is not a number of type {type_}") from None
    if isinstance(payload, int) and not -(1 << scalars.width(type_) - 1) <= payload <= scalars.mask(type_):
        raise ValueError(f"{entry.operand} does not fit in {type_}")
    if entry.bits is None or not math.isnan(payload):
        return scalars.to_bits(payload, type_)
    if not (0 <= entry.bits <= scalars.mask(type_) and math.isnan(scalars.from_bits(entry.bits, type_))):
        raise ValueError(f"bits: {entry.bits} is not a NaN of type {type_}")
    return entry.bits


def _read_source(entry: OperandEntry, type_: str) -> Place | Immediate:
    if found := _ARGUMENT.fullmatch(entry.operand):
        return Immediate(int(found[2] or found[4] or 0), found[1] or found[3])
    return Immediate(_read_number(entry, type_)) if entry.operand.startswith("#") else read_place(entry.operand)


def _read_instruction(entry: OperationEntry, tile: tuple[int, int], slot: int, ii: int, array: Array) -> Instruction:
    opcode, time = entry.opcode.lower(), slot + ii * entry.invalid_iterations
    if slot >= ii or time != entry.time_step:
        raise ValueError("time_step must be index_per_ii + invalid_iterations * compiled_ii")
    if time >= _MAX_TIME:
        raise ValueError(f"time_step must be below {_MAX_TIME}")
    if not any(opcode in known for known in (OPERATIONS, MOVES, array.custom, array.functions)):
        raise ValueError(f"unknown opcode {entry.opcode}")
    type_ = WORD if opcode in MOVES else entry.type or ""
    source_type = entry.source_type or type_
    if not {type_, source_type} <= scalars.TYPES:
        raise ValueError("types are i1 to i64, f32 and f64")
    types = (WORD,) if opcode in MOVES else array.operand_types(opcode, type_, source_type)
    if len(given := entry.src_operands or []) != len(types):
        raise ValueError(f"{entry.opcode} takes {len(types)} operands")
    sources = tuple(map(_read_source, given, types, strict=True))
    destinations = tuple(read_place(each.operand) for each in entry.dst_operands or [])
    return Instruction(entry.id, opcode, tile, time, sources, destinations, type_, source_type)


def _parse_program(text: str, array: Array) -> TileProgram:
    config, instructions = parse_config(text), []
    for core in config.cores:
        for slot in core.entries[0].instructions:
            for entry in slot.operations:
                try:
                    each = _read_instruction(
                        entry, (core.column, core.row), slot.index_per_ii, config.compiled_ii, array
                    )
                except ValueError as error:
                    raise ValueError(f"operation {entry.id}: {error}") from None
                instructions.append(each)
    ids = Counter(each.id for each in instructions if not each.is_move)
    if not ids:
        raise ValueError("it has no operations")
    if repeated := [number for number, count in ids.items() if count > 1]:
        raise ValueError(f"two operations have the id {repeated[0]}")
    return TileProgram(config.compiled_ii, tuple(instructions))


def read_program(path: Path, array: Array) -> TileProgram:
    try:
        return _parse_program(read_text(path), array)
    except ValueError as error:
        raise InputError(f"{path}: not a tile program: {error}") from None

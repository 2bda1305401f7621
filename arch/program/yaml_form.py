"""Tile programs in Neura's instruction format, with extra keys for types and exact immediates."""

import math
import re
from itertools import groupby
from pathlib import Path
from typing import Any

import yaml

from cgra_map.arch.array import Array
from cgra_map.arch.program.tiles import MOVES, Instruction, Place, Port, Register, TileProgram
from cgra_map.dfg import scalars
from cgra_map.dfg.errors import InputError, read_text
from cgra_map.dfg.graph import Immediate
from cgra_map.dfg.operations import OPERATIONS, operand_types
from cgra_map.dfg.scalars import WORD

FORMAT_VERSION = 1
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
        entry |= {"source_type": instruction.source_type} if instruction.source_type != instruction.type else {}
    if instruction.sources:
        entry["src_operands"] = list(map(_operand, instruction.sources, source_types(instruction)))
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


def _read_place(text: str) -> Place:
    return Register(int(text[1:])) if text.startswith("$") else Port(text.upper())


def _read_source(entry: Any, type_: str) -> Place | Immediate:
    text = str(entry["operand"])
    if found := _ARGUMENT.fullmatch(text):
        return Immediate(int(found[2] or found[4] or 0), found[1] or found[3])
    if not text.startswith("#"):
        return _read_place(text)
    payload = float(text[1:]) if scalars.is_float(type_) else int(text[1:], 0)
    return Immediate(int(entry["bits"]) if math.isnan(payload) and "bits" in entry else scalars.to_bits(payload, type_))


def _read_instruction(entry: Any, tile: tuple[int, int], slot: int, ii: int, array: Array) -> Instruction:
    opcode, number = str(entry["opcode"]).lower(), int(entry["id"])
    time = slot + ii * int(entry["invalid_iterations"])
    if not 0 <= slot < ii or not 0 <= time < _MAX_TIME or time != entry["time_step"]:
        raise ValueError(f"operation {number}: time_step must be index_per_ii + invalid_iterations * compiled_ii")
    custom = array.custom.get(opcode)
    if not (custom or opcode in OPERATIONS or opcode in MOVES):
        raise ValueError(f"operation {number}: unknown opcode {entry['opcode']}")
    type_ = WORD if opcode in MOVES else entry["type"]
    source_type = entry.get("source_type", type_)
    if not {type_, source_type} <= scalars.TYPES:
        raise ValueError(f"operation {number}: types are i1 to i64, f32 and f64")
    types = (WORD,) if opcode in MOVES else operand_types(opcode, type_, source_type, custom.arity if custom else 0)
    if len(given := entry.get("src_operands") or []) != len(types):
        raise ValueError(f"operation {number}: {entry['opcode']} takes {len(types)} operands")
    destinations = tuple(_read_place(str(each["operand"])) for each in entry.get("dst_operands") or [])
    return Instruction(
        number, opcode, tile, time, tuple(map(_read_source, given, types)), destinations, type_, source_type
    )


def read_program(path: Path, array: Array) -> TileProgram:
    try:
        document = yaml.load(read_text(path), yaml.CSafeLoader)
        if document["format_version"] != FORMAT_VERSION:
            raise ValueError(f"format_version {document['format_version']} needs a newer cgra-map")
        config = document["array_config"]
        ii = int(config["compiled_ii"])
        instructions = [
            _read_instruction(entry, (int(core["column"]), int(core["row"])), int(group["index_per_ii"]), ii, array)
            for core in config["cores"]
            for group in core["entries"][0]["instructions"]
            for entry in group["operations"]
        ]
    except KeyError as error:
        raise InputError(f"{path}: not a tile program: the key {error} is missing") from None
    except (yaml.YAMLError, ValueError, TypeError, IndexError, AttributeError, OverflowError) as error:
        raise InputError(f"{path}: not a tile program: {' '.join(str(error).split())}") from None
    return TileProgram(ii, tuple(instructions))

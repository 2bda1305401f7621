"""A tile program as others read it: Neura's assembly listing, and the form that a machine's loader takes."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from cgra_map.arch.array import Array
from cgra_map.arch.program.tiles import Instruction, Place, Port, TileProgram
from cgra_map.arch.program.yaml_form import operand_text, program_text, source_types
from cgra_map.dfg import scalars
from cgra_map.dfg.graph import Immediate
from cgra_map.dfg.operations import LOADS, STORES
from cgra_map.dfg.scalars import Payload

# Tokens in flight, constants and each operation's "first time" flag outlive a return, and no packet clears them.
_BEFORE_LOADING = "# Reset every tile and link before loading this file. Keep only the data memory.\n"


def _listed(operand: Place | Immediate, type_: str = scalars.WORD) -> str:
    return f"[{operand}, RED]" if isinstance(operand, Port) else f"[{operand_text(operand, type_)}]"


def listing_text(program: TileProgram) -> str:
    lines = [f"# Compiled II: {program.ii}"]
    for (x, y), groups in groupby(program.groups.items(), lambda entry: entry[0][0]):
        lines += ["", f"PE({x},{y}):"]
        for (_, slot), group in groups:
            lines.append("{")
            for each in group:
                text = ", ".join([each.opcode.upper(), *map(_listed, each.sources, source_types(each), strict=True)])
                arrow = f" -> {', '.join(map(_listed, each.destinations))}" if each.destinations else ""
                lines.append(f"  {text}{arrow} (t={each.time}, inv_iters={each.time // program.ii})")
            lines.append(f"}} (idx_per_ii={slot})")
    return "\n".join(lines) + "\n"


def as_loaded(program: TileProgram, array: Array) -> TileProgram:
    """An access ends during its tile's next group, unless it is in the last. An elastic tile may start at any slot."""
    if not (array.is_elastic and array.restrictions.accesses_hold_their_tile):
        return program
    ii = program.ii
    accesses = {(each.tile, each.time % ii) for each in program.instructions if each.opcode in LOADS | STORES}

    def shifted(each: Instruction) -> Instruction:
        shift = next((by for by in range(ii) if (each.tile, ii - 1 - by) not in accesses), 0)
        return replace(each, time=each.time + shift)

    return TileProgram(ii, tuple(map(shifted, program.instructions)))


def bound_text(program: TileProgram, array: Array, bind: Callable[[Immediate, str], Payload]) -> str:
    """Arguments become numbers, floats their bit patterns, and opcodes take the machine's names."""
    program = as_loaded(program, array)
    word, ii = f"i{array.description.data_width}", program.ii

    def bound(each: Instruction) -> Instruction:
        sources = tuple(
            Immediate(scalars.signed(scalars.to_bits(bind(source, type_), type_), word) & scalars.mask(scalars.WORD))
            if isinstance(source, Immediate)
            else source
            for source, type_ in zip(each.sources, source_types(each), strict=False)
        )
        time = each.time - program.first_rounds[each.tile] * ii if array.is_elastic else each.time
        assert each.is_move or not array.machine_lacks(each.opcode), f"the machine lacks {each.opcode}"
        opcode = each.opcode if each.is_move else array.machine_name(each.opcode)
        return replace(each, opcode=opcode, sources=sources, time=time, is_typed=False)

    return _BEFORE_LOADING + program_text(TileProgram(ii, tuple(map(bound, program.instructions))), array)

"""Estimates of an array's energy and area. The architecture file may give any figure; these are the defaults.

All are for 40 nm. Logic is from Aladdin's tables for 32 bits at 5 ns, as Accelergy's plug-in publishes them, and
memory is fitted to runs of CACTI 7. docs/energy.md has the sources, and says which figures are our own guesses.
"""

from typing import NamedTuple

from cgra_map.arch.array import Array, opcodes_named
from cgra_map.dfg import scalars
from cgra_map.dfg.behaviour import Step, Term
from cgra_map.dfg.operations import LOADS, OPERATIONS, STORES


class _Part(NamedTuple):
    energy: float  # pJ for each use
    area: float  # square micrometres
    growth: int = 1  # both are in proportion to this power of the width

    def at(self, bits: int) -> _Part:
        scale = (max(bits, _NARROWEST) / _TABLE_BITS) ** self.growth
        return _Part(self.energy * scale, self.area * scale)

    def times(self, count: float) -> _Part:
        return self._replace(energy=self.energy * count, area=self.area * count)


_TABLE_BITS, _NARROWEST = 32, 16
_ADDER, _BITWISE, _COMPARATOR = _Part(0.0857, 179), _Part(0.018, 50.4), _Part(0.029, 70)
_SHIFTER, _MULTIPLIER, _COUNTER = _Part(0.417, 250), _Part(8.63, 4600, 2), _Part(0.206, 250.5)
_FLOAT_ADDER, _FLOAT_MULTIPLIER = _Part(7.93, 2060), _Part(24.4, 2060, 2)
_REGISTER = _Part(0.009 * _TABLE_BITS, 5.98 * _TABLE_BITS)
_SWITCH = _Part(0.682, 569.5)  # from one input to any of four outputs
_CONTROL_WORD = _REGISTER.at(64)
_DIVIDER_IN_MULTIPLIERS = 2
_FUNCTION_IN_MULTIPLIERS = 4

_UNITS = {
    "add": [_ADDER],
    "mul": [_MULTIPLIER],
    "div": [_MULTIPLIER.times(_DIVIDER_IN_MULTIPLIERS)],
    "shift": [_SHIFTER],
    "cmp": [_COMPARATOR],
    "fadd": [_FLOAT_ADDER],
    "fmul": [_FLOAT_MULTIPLIER],
    "fdiv": [_FLOAT_MULTIPLIER.times(_DIVIDER_IN_MULTIPLIERS)],
    "fmul_fadd": [_FLOAT_MULTIPLIER, _FLOAT_ADDER],
    "fadd_fadd": [_FLOAT_ADDER, _FLOAT_ADDER],
    "type_conv": [_SHIFTER],
    "mem_indexed": [_ADDER],
    "counter": [_COUNTER],
}  # any other only passes a value on, or works bit by bit

_USUAL_CAPACITY = 16 << 10  # bytes, where the file gives none
_KIB_AREA, _BANK_AREA = 4800.0, 1000.0
_LOAD_FROM_A_KIB, _LOAD_GROWTH = 1.1, 2 / 3  # pJ, and the power of the bank's size with which that grows
_STORE_TO_A_KIB, _STORE_GROWTH = 1.7, 0.45
_PORT_ENERGY, _PORT_AREA_GROWTH = 0.35, 1.5  # a share for each further port, and a power of their number


class _Memory(NamedTuple):
    """One without banks has no conflicts, so it is one bank with a port for each memory tile."""

    kib: float
    banks: int
    ports: int  # of each bank
    tiles: int


def _memory_of(array: Array) -> _Memory:
    memory = array.description.memory
    tiles = sum(bool(tile.opcodes & (LOADS | STORES)) for tile in array.tiles.values())
    size = memory.costed_size or memory.capacity or _USUAL_CAPACITY
    return _Memory(size / 1024, memory.banks or 1, 1 if memory.banks else tiles, tiles)


def kind_of(opcode: str) -> str:
    """A custom operation is a kind of its own."""
    return OPERATIONS[opcode].unit if opcode in OPERATIONS else opcode


def _steps(term: Term) -> list[str]:
    return (
        [term.opcode, *(each for operand in term.operands for each in _steps(operand))]
        if isinstance(term, Step)
        else []
    )


def _parts_of(array: Array, kind: str) -> list[_Part]:
    if kind in array.functions:
        return [_FLOAT_MULTIPLIER.times(_FUNCTION_IN_MULTIPLIERS)]
    if kind in array.custom:
        return [part for opcode in _steps(array.custom[kind].body) for part in _parts_of(array, kind_of(opcode))]
    return _UNITS.get(kind, [_BITWISE])


def _given(figures: dict[str, float], opcode: str) -> float | None:
    """That of the narrowest name that covers the operation."""
    names = [name for name in figures if opcode in opcodes_named(name)]
    return figures[min(names, key=lambda name: len(opcodes_named(name)))] if names else None


def _either(given: float | None, default: float) -> float:
    return default if given is None else given


def operation_energy(array: Array, opcode: str, type_: str) -> float:
    bits = min(scalars.width(type_), array.description.data_width)
    default = sum(part.at(bits).energy for part in _parts_of(array, kind_of(opcode)))
    return _either(_given(array.description.energy.operations, opcode), default)


class Energies(NamedTuple):
    """In pJ, for each."""

    hop: float
    register_read: float
    register_write: float
    load: float
    store: float
    tile_cycle: float


def energies_of(array: Array) -> Energies:
    given, memory, bits = array.description.energy, _memory_of(array), array.description.data_width
    bank, ports = memory.kib / memory.banks, 1 + _PORT_ENERGY * (memory.ports - 1)
    to_the_bank = _SWITCH.energy * memory.banks / 4 if memory.banks > 1 else 0
    return Energies(
        _either(given.hop, _SWITCH.at(bits).energy),
        _either(given.register_read, _REGISTER.at(bits).energy),
        _either(given.register_write, _REGISTER.at(bits).energy),
        _either(given.load, _LOAD_FROM_A_KIB * bank**_LOAD_GROWTH * ports + to_the_bank),
        _either(given.store, _STORE_TO_A_KIB * bank**_STORE_GROWTH * ports + to_the_bank),
        _either(given.tile_cycle, _CONTROL_WORD.energy),
    )


def register_count(array: Array) -> int:
    """With port registers, there is one more at the end of each link."""
    return sum(file.registers for file in array.register_files) + array.description.port_registers * len(array.links)


def _unit_area(array: Array, opcodes: list[str]) -> float:
    """Of one kind of unit on one tile."""
    default = sum(part.at(array.description.data_width).area for part in _parts_of(array, kind_of(opcodes[0])))
    return max(_either(_given(array.description.area.units, opcode), default) for opcode in opcodes)


def areas_of(array: Array) -> dict[str, float]:
    """In square micrometres, by part."""
    description, memory = array.description, _memory_of(array)
    given, bits, units = description.area, description.data_width, 0.0
    for tile in array.tiles.values():
        for kind in sorted(set(map(kind_of, tile.opcodes))):
            units += _unit_area(array, [opcode for opcode in tile.opcodes if kind_of(opcode) == kind])
    cells = memory.kib * _either(given.memory_kib, _KIB_AREA) * memory.ports**_PORT_AREA_GROWTH
    # Each memory tile reaches each bank, in both directions.
    crossings = memory.tiles * memory.banks * _either(given.memory_port, 2 * _SWITCH.at(bits).area / 4)
    return {
        "units": units,
        "links": len(array.links) * _either(given.link, _SWITCH.at(bits).area),
        "registers": register_count(array) * _either(given.register_, _REGISTER.at(bits).area),
        "control": len(array.tiles) * description.control_words * _either(given.control_word, _CONTROL_WORD.area),
        "memory": cells + memory.banks * _either(given.memory_bank, _BANK_AREA) + crossings,
    }

"""Gives each waiting value on a tile a register, quickly. It may miss a way, which CP-SAT then finds.

Sets of slots are bit masks. At II 4, a value written in cycle 3 and read in cycle 5 takes its bank's write port in
0b1000, its read port in 0b0010, and its register in 0b1001. A value that fits nowhere pushes others out.
"""

import random
from typing import NamedTuple

from cgra_map.arch.array import Tile
from cgra_map.arch.schema import Restrictions
from cgra_map.mapper.stays import Stay

_TURNS_PER_STAY = 8


class _Needs(NamedTuple):
    ports: int  # the write port's slots, then the read port's
    register: int


def _needs(stay: Stay, ii: int, rules: Restrictions) -> _Needs:
    ports = 1 << stay.written % ii
    for cycle in stay.reads:
        ports |= 1 << ii + cycle % ii
    cycles = max(stay.reads) - stay.written + (not rules.read_during_write)
    held = (1 << cycles) - 1 << stay.written % ii
    return _Needs(ports, (held | held >> ii) & (1 << ii) - 1)


def fit_registers(tile: Tile, stays: list[Stay], ii: int, rules: Restrictions) -> bool:
    """Sets each stay's register, if it finds a way. It knows nothing of shared lanes."""
    needs = [_needs(stay, ii, rules) for stay in stays]
    size, chance = tile.bank_size, random.Random(0)
    ports, held = [0] * tile.banks, [0] * (tile.banks * size)
    placed: dict[int, int] = {}  # stay -> register
    pending = sorted(
        range(len(stays)), key=lambda stay: (needs[stay].ports.bit_count(), needs[stay].register.bit_count())
    )

    def in_the_way(stay: int, register: int) -> list[int]:
        return [
            other
            for other, its in placed.items()
            if its // size == register // size
            and (
                needs[other].ports & needs[stay].ports
                or (its == register and needs[other].register & needs[stay].register)
            )
        ]

    def toggle(stay: int, register: int) -> None:
        ports[register // size] ^= needs[stay].ports
        held[register] ^= needs[stay].register

    for _ in range(_TURNS_PER_STAY * len(stays)):
        stay = pending.pop()
        need = needs[stay]
        free = (n for n, slots in enumerate(held) if not (slots & need.register or ports[n // size] & need.ports))
        if (register := next(free, None)) is None:
            bank = chance.randrange(tile.banks)
            choices = chance.sample(range(bank * size, (bank + 1) * size), size)
            register = min(choices, key=lambda register: len(in_the_way(stay, register)))
            for other in in_the_way(stay, register):
                toggle(other, placed.pop(other))
                pending.insert(0, other)
        placed[stay] = register
        toggle(stay, register)
        if not pending:
            for stay, register in placed.items():
                stays[stay].register = register
            return True
    return False

"""The tokens that one slot of an elastic tile takes and sends."""

from typing import NamedTuple

from cgra_map.arch.program.tiles import Instruction, Port


class Traffic(NamedTuple):
    """By port: the first of its tile's rounds in which a token passes."""

    takes: dict[str, int]
    sends: dict[str, int]


def traffic_of(instructions: list[Instruction], ii: int, first_round: int) -> Traffic:
    takes: dict[str, int] = {}
    sends: dict[str, int] = {}
    for each in instructions:
        delay = each.time // ii - first_round
        for position, source in enumerate(each.sources):
            if isinstance(source, Port):
                first = delay + (each.opcode in ("phi_start", "phi_const") and position == 1)
                takes[source.name] = min(first, takes.get(source.name, first))
        sends |= {place.name: delay for place in each.destinations if isinstance(place, Port)}
    return Traffic(takes, sends)

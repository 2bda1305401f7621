"""Runs a tile program as an elastic array does: each tile on its own, waiting for tokens, with random stalls."""

import random
from collections import deque
from typing import Any

from cgra_map.arch.array import Array
from cgra_map.arch.program.tiles import Instruction, Place, Port, Register, TileProgram
from cgra_map.arch.schema import Position
from cgra_map.dfg.graph import Immediate
from cgra_map.dfg.operations import RETURNS
from cgra_map.dfg.scalars import Payload
from cgra_map.verifier.run.firing import Code, Firing, RunError
from cgra_map.verifier.run.memory import Memory
from cgra_map.verifier.run.rounds import Steps
from cgra_map.verifier.run.tokens import traffic_of

_QUEUE_DEPTH = 2
_LATEST_START = 60
_DRAIN_STEPS = 200
_STALL_ODDS = 0, 0.1, 0.5


def _variable(place: Place, side: str) -> str:
    assert isinstance(place, Port | Register), "an elastic array has no other places"
    return f"{side}_{place.name}" if isinstance(place, Port) else f"r{place.number}"


def _write_group(code: Code, group: list[Instruction], ii: int, rebase: int) -> None:
    """Takes the group's tokens and sends its results all at once, or waits."""
    traffic = traffic_of(group, ii, rebase)
    takes = {f"in_{port}": first for port, first in traffic.takes.items()}
    sends = {f"out_{port}": first for port, first in traffic.sends.items()}
    ready = [f"(r < {first} or {queue})" for queue, first in takes.items()]
    ready += [f"(r < {first} or len({queue}) < {_QUEUE_DEPTH})" for queue, first in sends.items()]
    code.lines.append(f"while not ({' and '.join(ready) or True}): yield False")
    for queue, first in takes.items():
        code.assign(f"token_{queue}", f"{queue}.popleft() if r >= {first} else None")
    for each in group:
        operands = tuple(s if isinstance(s, Immediate) else _variable(s, "token_in") for s in each.sources)
        if each.is_move:
            code.variables.add(str(operands[0]))
            code.assign(f"v{each.id}", str(operands[0]))
        else:
            code.fire(Firing(each.id, each.opcode, each.type, each.source_type, operands, each.time // ii - rebase))
    for each in group:
        for place in each.destinations:
            name = _variable(place, "out")
            write = f"{name}.append(v{each.id})" if isinstance(place, Port) else f"{name} = v{each.id}"
            code.lines.append(f"if r >= {each.time // ii - rebase}: {write}")
    code.lines.append(
        "yield (returned,) if end is not None else True" if any(e.opcode in RETURNS for e in group) else "yield True"
    )


def _tile_code(program: TileProgram, tile: Position, memory: Memory) -> Code:
    code = Code(memory, lambda node, iteration: f"{program.operations[node]} in iteration {iteration}, under stalls,")
    for (position, _), group in program.groups.items():
        if position == tile:
            _write_group(code, group, program.ii, program.first_rounds[tile])
    return code


class Elastic:
    """One program, which can run any number of times."""

    def __init__(self, program: TileProgram, array: Array, memory: Memory) -> None:
        self.program, self.queues = program, {link: deque[Any]() for link in array.links}
        self.tiles = []
        for tile in dict.fromkeys(tile for tile, _ in program.groups):
            code = _tile_code(program, tile, memory)
            for link, queue in self.queues.items():
                if link.target == tile:
                    code.constants[f"in_{link.arrives_by}"] = queue
                if link.source == tile:
                    code.constants[f"out_{link.leaves_by}"] = queue
            self.tiles.append(Steps(code))

    def run(self, memory: Memory, iterations: int, seed: int) -> Payload | None:
        """Leaves `memory` as it is at the return, which on some machines halts every tile. It must then stay so."""
        chance, program = random.Random(seed), self.program
        for queue in self.queues.values():
            queue.clear()
        tiles = [(each.on(memory), chance.randrange(_LATEST_START), chance.choice(_STALL_ODDS)) for each in self.tiles]
        returned, at_return, idle = None, None, 0
        last_step = 64 * (iterations * program.ii + program.length) + _LATEST_START + _DRAIN_STEPS
        for step in range(last_step + _DRAIN_STEPS):
            chance.shuffle(tiles)
            idle += 1
            for tile, start, stalls in tiles:
                if step >= start and chance.random() >= stalls and (outcome := next(tile)):
                    idle = 0
                    if isinstance(outcome, tuple) and at_return is None:
                        (returned,), at_return, last_step = outcome, bytes(memory.bytes), step + _DRAIN_STEPS
            if step >= last_step or idle > _DRAIN_STEPS:
                break
        if at_return is None:
            raise RunError("under random stalls the tiles deadlock, or never return")
        if at_return != memory.bytes:
            raise RunError("under random stalls a store lands after the return")
        return returned

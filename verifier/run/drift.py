"""Counts the cycles of a run on an array whose tiles do not keep step, from the banks that its accesses reached.

Each tile starts when it is launched, and takes a cycle for a slot once its tokens have come and its links have room. So
a tile that waits for nothing runs ahead of the schedule, until its links are full. Two loads that the schedule keeps a
cycle apart can then meet in a bank, which serves them in turn; and if the one that is on time has to wait, so does the
result.

No values are computed here: they do not depend on timing, and the lock-step run has them.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

from cgra_map.arch.array import Array
from cgra_map.arch.program.machine_files import as_loaded
from cgra_map.arch.program.tiles import Instruction, Port, TileProgram
from cgra_map.arch.schema import Drift, Position
from cgra_map.dfg.operations import LOADS, RETURNS, STORES
from cgra_map.verifier.run.firing import RunError
from cgra_map.verifier.run.tokens import traffic_of

Table = Any  # a NumPy array of records
Ints = NDArray[np.int64]
Log = NDArray[np.uint16]

_NONE = -1


def _compiled[Function: Callable[..., object]](function: Function) -> Function:
    compiled: Any = numba.njit(nogil=True)(function)
    with suppress(RuntimeError):  # no folder for the cache can be written
        compiled.enable_caching()
    return cast(Function, compiled)


def _record(*fields: str) -> np.dtype[Any]:
    return np.dtype([(name, np.int64) for name in fields])


# A slot has two steps, its operation and its moves, which may be done in different cycles.
_STEPS = 2
_TILE = _record("first_step", "stop_step", "launch", "first_round", "step", "round")
_STEP = _record("first_token", "stop_token", "access", "port", "return_delay")
_TOKEN = _record("link", "next_round", "change")
_TAKEN, _SENT = -1, 1  # a token's change to the count of its link


@_compiled
def _can_pass(tokens: Table, step: Table, round_: int, queued: Ints, depth: int, change: int) -> bool:
    """Whether all that the step takes has come, or whether all that it sends has room."""
    for at in range(step.first_token, step.stop_token):
        token = tokens[at]
        if token.change == change and token.next_round <= round_ and not 0 <= queued[token.link] + change <= depth:
            return False
    return True


@_compiled
def _pass(token: Table, round_: int, queued: Ints) -> None:
    if token.next_round <= round_:
        queued[token.link] += token.change
        token.next_round = round_ + 1


@_compiled
def _send_early(tokens: Table, step: Table, round_: int, at_start: Ints, queued: Ints, depth: int) -> None:
    """The step waits for one link, but those that had room at the cycle's start get their tokens."""
    for at in range(step.first_token, step.stop_token):
        if tokens[at].change == _SENT and at_start[tokens[at].link] < depth:
            _pass(tokens[at], round_, queued)


@_compiled
def _port_wanted(tile: Table, step: Table, banks: Log) -> int:
    """Each bank has a port for loads, and may have another for stores."""
    if step.access == _NONE:
        return _NONE
    bank = np.int64(banks[(tile.round + tile.first_round) % len(banks), step.access])
    return int(2 * (bank - 1) + step.port) if bank else _NONE


@_compiled
def _cycles(
    tiles: Table,
    steps: Table,
    tokens: Table,
    links: int,
    depth: int,
    sends_apart: bool,
    banks: Log,
    ports: int,
    last: int,
) -> int:
    """To the return of iteration `last`, or _NONE on a deadlock."""
    lanes, last_launch = _STEPS * len(tiles), tiles["launch"].max()
    is_done, is_ready, wanted = np.zeros(lanes, np.bool_), np.zeros(lanes, np.bool_), np.zeros(lanes, np.int64)
    has_operands = np.zeros(lanes, np.bool_)
    queued, winners, turns = np.zeros(links, np.int64), np.full(ports, _NONE), np.zeros(ports, np.int64)
    cycle = 0
    while True:
        cycle, at_start = cycle + 1, queued.copy()
        for lane in range(lanes):
            tile = tiles[lane // _STEPS]
            step, is_due = steps[tile.step + lane % _STEPS], cycle > tile.launch and not is_done[lane]
            has_operands[lane] = is_due and _can_pass(tokens, step, tile.round, queued, depth, _TAKEN)
            is_ready[lane] = has_operands[lane] and _can_pass(tokens, step, tile.round, queued, depth, _SENT)
            port = _port_wanted(tile, step, banks) if is_ready[lane] else _NONE
            wanted[lane] = port
            if port != _NONE and (winners[port] == _NONE or winners[port] < turns[port] <= lane):
                winners[port] = lane
        for lane in range(lanes):
            tile, port = tiles[lane // _STEPS], wanted[lane]
            step = steps[tile.step + lane % _STEPS]
            if is_ready[lane] and (port == _NONE or winners[port] == lane):
                if step.return_delay != _NONE and tile.round == step.return_delay + last:
                    return cycle
                if port != _NONE:
                    winners[port], turns[port] = _NONE, lane + 1
                for at in range(step.first_token, step.stop_token):
                    _pass(tokens[at], tile.round, queued)
                is_done[lane] = True
            elif sends_apart and has_operands[lane] and not is_ready[lane]:
                _send_early(tokens, step, tile.round, at_start, queued, depth)
            if lane % _STEPS and is_done[lane - 1] and is_done[lane]:
                is_done[lane - 1] = is_done[lane] = False
                tile.step += _STEPS
                if tile.step == tile.stop_step:
                    tile.step, tile.round = tile.first_step, tile.round + 1
        if cycle > last_launch and not is_ready.any() and np.array_equal(queued, at_start):
            return _NONE


def _launches(array: Array, drift: Drift, used: list[Position]) -> list[int]:
    """One packet leaves in each cycle, and takes the shorter way round a ring of the tiles."""
    if not drift.launch_by_ring:
        return [0] * len(used)
    ring = list(array.tiles)
    arrivals = [sent + min(ring.index(tile), len(ring) - 1 - ring.index(tile)) for sent, tile in enumerate(used)]
    return [each - min(arrivals) for each in arrivals]


class Timer:
    def __init__(self, program: TileProgram, array: Array, drift: Drift, accesses: list[int]) -> None:
        """`accesses` are the nodes whose banks are logged, in the order of the log's columns."""
        program = as_loaded(program, array)
        self.program, self.array, self.drift, self.accesses = program, array, drift, accesses
        self.links = {link: at for at, link in enumerate(array.links)}
        self._steps: list[tuple[int, ...]] = []
        self._tokens: list[tuple[int, ...]] = []
        used, tiles = [tile for tile in array.tiles if tile in program.first_rounds], []
        for tile, launch in zip(used, _launches(array, drift, used), strict=True):
            first = len(self._steps)
            for group in self._groups(tile):
                self._add_slot(tile, group)
            tiles.append((first, len(self._steps), launch, program.first_rounds[tile], first, 0))
        self.tiles, self.steps = np.array(tiles, _TILE), np.array(self._steps, _STEP)
        self.tokens = np.array(self._tokens, _TOKEN)

    def _groups(self, tile: Position) -> list[list[Instruction]]:
        """Each takes a cycle. So does the end of an access that holds its tile, unless another group follows it."""
        groups = [self.program.groups.get((tile, slot), []) for slot in range(self.program.ii)]
        if not self.drift.skips_empty_slots:
            return groups
        groups = list(filter(None, groups))
        ends_with_access = any(each.opcode in LOADS | STORES for each in groups[-1])
        return [*groups, []] if ends_with_access and self.array.restrictions.accesses_hold_their_tile else groups

    def _add_slot(self, tile: Position, group: list[Instruction]) -> None:
        """An operand from a port comes through the crossbar, together with the moves."""
        reads_a_port = any(isinstance(source, Port) for each in group if not each.is_move for source in each.sources)
        apart = [each for each in group if each.is_move and self.drift.moves_run_apart and not reads_a_port]
        self._add_step(tile, [each for each in group if each not in apart])
        self._add_step(tile, apart)

    def _add_step(self, tile: Position, instructions: list[Instruction]) -> None:
        ii, first_round, first_token = self.program.ii, self.program.first_rounds[tile], len(self._tokens)
        takes, sends = traffic_of(instructions, ii, first_round)
        self._tokens += [(self.links[self.array.incoming[tile, port]], first, _TAKEN) for port, first in takes.items()]
        self._tokens += [(self.links[self.array.outgoing[tile, port]], first, _SENT) for port, first in sends.items()]
        access, port, return_delay = _NONE, 0, _NONE
        for each in instructions:
            if not each.is_move and each.id in self.accesses:
                access, port = self.accesses.index(each.id), each.opcode in STORES and not self.drift.one_port_banks
            if each.opcode in RETURNS:
                return_delay = each.time // ii - first_round
        self._steps.append((first_token, len(self._tokens), access, port, return_delay))

    def cycles(self, iterations: int, banks: Log) -> int:
        """`banks` has a row for each round, and is used again if the run is longer. See `Code.log_banks`."""
        tables = self.tiles.copy(), self.steps, self.tokens.copy()
        links = len(self.links), self.drift.link_depth, self.drift.moves_run_apart
        cycles = _cycles(*tables, *links, banks, 2 * (self.array.description.memory.banks or 0), iterations - 1)
        if cycles == _NONE:
            raise RunError(f"the tiles deadlock with links that hold {self.drift.link_depth}")
        return int(cycles)

"""Simulated annealing of tiles and cycles together, for short wires, short waits, no late values and a short pipeline.

It starts from `layout`'s tiles and a list schedule, which on a full array is about three IIs long. The first and the
last nodes are pulled toward each other. The pull grows while few values are late, and eases when more are, so the
schedule shrinks about as far as it can: a 4x4 block of sums at II 18 goes from 55 cycles to 26.

An edge that stays too short gets dearer, until its lateness has been passed on to an edge with time to spare.
"""

import math
from collections.abc import Callable

import numpy as np

from cgra_map.mapper.anneal.board import (
    Board,
    change,
    exchange,
    fit_window,
    new_board,
    propose,
    raise_pressure,
    settle,
    spare_cycles,
    tile_near,
)
from cgra_map.mapper.anneal.chance import below, is_taken
from cgra_map.mapper.anneal.exact import geometric
from cgra_map.mapper.anneal.jit import compiled, entry_point, wide
from cgra_map.mapper.anneal.layout import lay_out
from cgra_map.mapper.anneal.start import first_placement
from cgra_map.mapper.fabric import Floats, Ints, ints
from cgra_map.mapper.problem import Problem

# Prices and temperatures are in hops of wire.
_STEPS = 120
_HOTTEST, _COLDEST = 1.0, 0.1
_USUAL_SIZE = 300  # in nodes; a smaller graph gets more moves for each, and a larger one fewer
_FEWEST_SWEEPS, _MOST_SWEEPS = 0.4, 3.0  # as shares of those at the usual size
_LAYOUT_SWEEPS = 0.2  # likewise
_HOTTEST_WIRE = 0.14  # wires count for more while it is hotter, or the layout would melt
_REMELTED_SIZE = 570  # the further a graph is below this, the better it can afford that
_STAY_ODDS = 8  # one move in this many keeps its tile
_ANYWHERE = -1

_FIRST_URGENCY, _ADDED_URGENCY = 8.0, 4.0
_LAST_RISE = 0.3  # the share by which a late edge's urgency grows at the last temperature
_PRESSURE_PER_RISE = 4.0
_MOVES_PER_LATE_EDGE = 24
_MENDS, _ROUNDS_PER_MEND = 10, 10  # at the end; the pipeline may grow in each mend
_MENDABLE = 12  # with more late edges than this, lateness spreads faster than it is mended

_FIRST_PULL, _LEAST_PULL, _MOST_PULL = 0.2, 0.05, 2.0  # for each cycle, on a node at the very end
_TIGHTEN, _EASE = 1.15, 0.7
_PULLED_CYCLES = 6  # nodes are pulled if they are this close to making the pipeline longer
_RETURN_PULL = 3.0  # on top of its share
_LATE_SHARE = 0.015  # at first, this many late edges for each node are no reason to ease the pull
_STRICT_FROM = 0.8  # and from this share of the steps on, none may be late
_GROWTH = 2  # in cycles at each end and step, while some are late


@compiled
def _shake(board: Board, moves: int, temperature: float, wire_weight: float, focus: int) -> None:
    """Tries moves of any nodes, or only of those at the ends of the edge `focus`."""
    for _ in range(moves):
        node = below(board.chance, len(board.nodes))
        if focus != _ANYWHERE:
            node = wide(board.edges[focus].source if below(board.chance, 2) else board.edges[focus].target)
        tile = tile_near(board, node) if below(board.chance, _STAY_ODDS) else wide(board.nodes[node].tile)
        if propose(board, node, tile):
            if is_taken(board.chance, change(board, wire_weight), temperature):
                exchange(board)
            settle(board)


@entry_point
def _cool(board: Board, moves: int, temperature: float, wire_weight: float, rounds: int, rise: float) -> int:
    """One temperature's moves, then rounds of work on the edges that are too short. Counts those, and the clashes."""
    _shake(board, moves, temperature, wire_weight, wide(_ANYWHERE))
    late = 0
    for _ in range(rounds):
        late = 0
        for number in range(len(board.edges)):
            if spare_cycles(board, board.edges[number]) < 0:
                board.edges[number].urgency *= 1 + rise
                _shake(board, wide(_MOVES_PER_LATE_EDGE), temperature, wire_weight, number)
                late += 1
        if not late:
            break
    return late + raise_pressure(board, _PRESSURE_PER_RISE * rise)


def _squeeze(problem: Problem, board: Board, depths: Ints, heights: Ints) -> Floats:
    """The price of each node's being a cycle later. They sum to 0, so the schedule does not drift."""
    begin, finish = board.nodes["time"] - depths, board.nodes["time"] + heights
    early = (begin.min() + _PULLED_CYCLES - begin).clip(0)
    late = (finish - finish.max() + _PULLED_CYCLES).clip(0) / _PULLED_CYCLES
    if problem.end >= 0:
        late[problem.end] += _RETURN_PULL
    return np.asarray(late - early * late.sum() / early.sum())


def anneal(problem: Problem, ii: int, seed: int, sweeps: int, must_stop: Callable[[], bool]) -> Board | None:
    """`sweeps` is the number of moves tried for each node. The result may still have a few late values."""
    start = first_placement(problem, ii, lay_out(problem, ii, seed, int(sweeps * _LAYOUT_SWEEPS)))
    if start is None:
        return None
    board = new_board(problem, ii, start, seed)
    board.edges["urgency"] = _FIRST_URGENCY
    share = min(_MOST_SWEEPS, max(_FEWEST_SWEEPS, math.sqrt(_USUAL_SIZE / problem.size)))
    moves = int(problem.size * sweeps * share / _STEPS)
    hottest_wire = _HOTTEST_WIRE * max(1, _REMELTED_SIZE / problem.size)
    depths, heights = ints(problem.earliest(ii)), ints(problem.heights)
    pull, late = _FIRST_PULL, 1
    for step, temperature in enumerate(geometric(_HOTTEST, _COLDEST, _STEPS)):
        if must_stop():
            return None
        progress = step / _STEPS
        board.edges["urgency"] += _ADDED_URGENCY / _STEPS
        board.nodes["cycle_price"] = pull * _squeeze(problem, board, depths, heights)
        fit_window(board, _GROWTH if late else 0)
        late = _cool(board, moves, temperature, max(1.0, temperature / hottest_wire), 1, _LAST_RISE * progress)
        is_easy = late <= _LATE_SHARE * problem.size * max(0, _STRICT_FROM - progress)
        pull = min(_MOST_PULL, pull * _TIGHTEN) if is_easy else max(_LEAST_PULL, pull * _EASE)
    board.nodes["cycle_price"] = 0
    for _ in range(_MENDS):
        if 0 < late <= _MENDABLE:
            fit_window(board, 1)
            late = _cool(board, 0, _COLDEST, 1.0, _ROUNDS_PER_MEND, _LAST_RISE)
    return board

"""Simulated annealing of tiles and cycles together, for short wires, short waits and no late values."""

from collections import Counter
from collections.abc import Callable

import networkx as nx
import numpy as np

from cgra_map.mapper.anneal.compiled import (
    Board,
    below,
    estimate_move,
    exchange,
    new_board,
    propose,
    raise_pressure,
    spare_cycles,
    tolerance,
)
from cgra_map.mapper.anneal.jit import entry_point
from cgra_map.mapper.problem import Placement, Problem, ints

# Costs are in hops of wire.
_TEMPERATURES = np.geomspace(2.0, 0.08, 240)
_FIRST_URGENCY, _LAST_URGENCY = 2.0, 5.0
_STRETCH = 1.8  # a loose first schedule shrinks more easily than a tight one grows
_NEAR = 16  # how many tiles a move considers, once the array has taken shape


def first_placement(problem: Problem, ii: int, seed: int) -> Placement | None:
    """Gives each node a slot of its own near its earliest cycle, if the tiles that can run it have room."""
    demand = Counter(problem.allowed)
    network: nx.DiGraph[object] = nx.DiGraph()
    random = np.random.default_rng(seed)
    groups = list(demand)
    tiles = len(problem.fabric.tiles)
    # Nodes are numbers, because their hashes must not differ from run to run.
    network.add_edges_from((-1, tiles + group, {"capacity": demand[allowed]}) for group, allowed in enumerate(groups))
    network.add_edges_from((tiles + group, tile) for group, allowed in enumerate(groups) for tile in allowed)
    network.add_edges_from((tile, -2, {"capacity": ii}) for tile in range(tiles))
    placed, flow = nx.maximum_flow(network, -1, -2)
    if placed < problem.size:
        return None
    pools = {
        allowed: random.permutation(
            [tile for tile, count in flow[tiles + group].items() for _ in range(count)]
        ).tolist()
        for group, allowed in enumerate(groups)
    }
    tile = [pools[allowed].pop() for allowed in problem.allowed]
    time, taken = [int(start * _STRETCH) for start in problem.earliest(ii)], set()
    for node in range(problem.size):
        while (tile[node], time[node] % ii) in taken:
            time[node] += 1
        taken.add((tile[node], time[node] % ii))
    return Placement(ints(tile), ints(time))


@entry_point
def _cool(board: Board, moves: int, temperature: float, reach: int, bump: float) -> None:
    """One temperature's moves. Then raises the price of the edges that are still too short."""
    for _ in range(moves):
        if propose(board, below(board, len(board.tile)), reach):
            before = estimate_move(board)
            exchange(board)
            change = estimate_move(board) - before
            if change > 0 and (change > 12 * temperature or change > tolerance(board, temperature)):
                exchange(board)
    for edge in range(len(board.edges)):
        if spare_cycles(board, edge) < 0:
            board.urgency[edge] += bump
    raise_pressure(board, bump)


def anneal(problem: Problem, ii: int, seed: int, sweeps: int, must_stop: Callable[[], bool]) -> Board | None:
    """`sweeps` is the number of moves tried for each node. The result may still have a few late values."""
    start = first_placement(problem, ii, seed)
    if start is None:
        return None
    board = new_board(problem, ii, start, seed)
    tiles = len(board.hops)
    board.urgency[:] = _FIRST_URGENCY
    steps = len(_TEMPERATURES)
    for step, temperature in enumerate(_TEMPERATURES):
        if must_stop():
            return None
        reach = min(tiles, max(_NEAR, int(tiles * (1 - 2 * step / steps))))
        board.urgency[:] += (_LAST_URGENCY - _FIRST_URGENCY) / steps
        _cool(board, problem.size * sweeps // steps, temperature, reach, 0.3 * step / steps)
    return board

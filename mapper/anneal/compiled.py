"""The state of a local search, and the small steps that annealing and routing share. Numba compiles these."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from cgra_map.mapper.anneal.jit import compiled, inlined
from cgra_map.mapper.problem import Floats, Ints, Placement, Problem, ints

# The columns of Board.edges. DELAY has the iteration distance folded in.
SOURCE, TARGET, DELAY, ROUTED, STARTS_IN_REGISTER, ENDS_IN_REGISTER = range(6)
EMPTY = -1


class Board(NamedTuple):
    ii: int
    horizon: int  # times stay below this
    end: int  # the return's node, or -1
    edges: Ints
    first_incident: Ints  # node -> where its edges start in `incident`
    incident: Ints
    hops: Ints
    nearest: Ints  # (tile, rank) -> tile
    allowed: Ints  # (node, tile) -> 0 or 1
    share: Floats  # of an edge's wire that other uses of the same value do not pay for
    urgency: Floats  # the price of each cycle by which an edge is too short
    has_tile_rules: bool  # whether operations on one tile can clash in more than their slots
    busy: Ints  # of each node
    in_constant_ring: Ints
    pressure: Floats  # the price of each of a node's clashes
    tile: Ints
    time: Ints
    occupant: Ints  # (tile, slot) -> node
    move: Ints  # two rows of (node, tile, time)
    random_state: Ints


def new_board(problem: Problem, ii: int, placement: Placement, seed: int) -> Board:
    edges, hops = problem.edges, problem.fabric.hops
    incident: list[list[int]] = [[] for _ in range(problem.size)]
    for number, edge in enumerate(edges):
        for node in {edge.source, edge.target}:
            incident[node].append(number)
    fan_out = Counter(edge.source for edge in edges if edge.is_routed)
    allowed = np.zeros((problem.size, len(hops)), np.int64)
    for node, tiles in enumerate(problem.allowed):
        allowed[node, tiles] = 1
    occupant = np.full((len(hops), ii), EMPTY, np.int64)
    occupant[placement.tile, placement.time % ii] = np.arange(problem.size)
    return Board(
        ii,
        2 * int(placement.time.max()) + 2 * ii + 16,
        problem.end,
        ints([(e.source, e.target, e.delay - e.distance * ii, *e[4:]) for e in edges]).reshape(-1, 6),
        ints(np.cumsum([0, *map(len, incident)])),
        ints([number for numbers in incident for number in numbers]),
        hops,
        ints(np.argsort(np.minimum(hops, hops.T), axis=1, kind="stable")),
        allowed,
        np.array([edge.is_routed and fan_out[edge.source] ** -0.5 for edge in edges], np.float64),
        np.ones(len(edges)),
        max(problem.busy) > 1 or any(problem.in_constant_ring),
        ints(problem.busy),
        ints(problem.in_constant_ring),
        np.ones(problem.size),
        placement.tile.copy(),
        placement.time.copy(),
        occupant,
        np.zeros((2, 3), np.int64),
        ints([np.random.default_rng(seed).integers(1 << 62)]),
    )


@inlined
def below(board: Board, limit: int) -> int:
    """A random number in range(limit), from Knuth's 64-bit linear congruential generator."""
    board.random_state[0] = board.random_state[0] * 6364136223846793005 + 1442695040888963407
    return int(((board.random_state[0] >> 33) & 0x7FFFFFFF) * limit >> 31)


@inlined
def tolerance(board: Board, temperature: float) -> float:
    """How much worse a move may be and still be taken."""
    return float(-temperature * np.log((1 + below(board, 1 << 20)) / (1 << 20)))


@inlined
def travel(board: Board, edge: int, source_tile: int, target_tile: int) -> int:
    """The cycles that distance adds to an edge."""
    hops = board.hops[source_tile, target_tile] * board.edges[edge, ROUTED]
    return int((hops - 1 + board.edges[edge, STARTS_IN_REGISTER] + board.edges[edge, ENDS_IN_REGISTER]) * (hops > 0))


@compiled
def clashes(board: Board, node: int, skipped: int) -> float:
    """The price of overlapping an unpipelined operation, and of immediates that lie II or more apart."""
    cost = 0.0
    for slot in range(board.ii):
        other = board.occupant[board.tile[node], slot]
        if other != EMPTY and other != node and other != skipped:
            apart = board.time[other] - board.time[node]
            overlap = max(0, board.busy[node] - apart % board.ii) + max(0, board.busy[other] - -apart % board.ii)
            if board.in_constant_ring[node] and board.in_constant_ring[other]:
                overlap += min(2, abs(apart) // board.ii)
            cost += overlap * (board.pressure[node] + board.pressure[other])
    return cost


@inlined
def spare_cycles(board: Board, edge: int) -> int:
    """How long the edge's value waits; negative if it comes too late."""
    source, target = board.edges[edge, SOURCE], board.edges[edge, TARGET]
    needed = board.edges[edge, DELAY] + travel(board, edge, board.tile[source], board.tile[target])
    return int(board.time[target] - board.time[source] - needed)


@inlined
def estimate(board: Board, node: int, skipped: int) -> float:
    """What the edges at `node` cost in wire, waiting and lateness, without those that it shares with `skipped`."""
    cost = 2.0 * board.time[node] if node == board.end else 0.0  # pulls the pipeline short
    for position in range(board.first_incident[node], board.first_incident[node + 1]):
        edge = board.incident[position]
        source, target = board.edges[edge, SOURCE], board.edges[edge, TARGET]
        if source != skipped and target != skipped:
            spare = spare_cycles(board, edge)
            cost += board.share[edge] * max(0.6, board.hops[board.tile[source], board.tile[target]])
            cost += -spare * board.urgency[edge] if spare < 0 else spare * board.share[edge] * (0.04 + 0.5 / board.ii)
    return float(cost)


@compiled
def move_clashes(board: Board) -> float:
    node, other = board.move[0, 0], board.move[1, 0]
    cost = 0.0
    for row in range(1 + (other != EMPTY)):
        cost += clashes(board, other if row else node, EMPTY if row else other)
    return cost


@compiled
def raise_pressure(board: Board, rise: float) -> int:
    """Makes the clashes that remain dearer, and counts the nodes in them."""
    count = 0
    for node in range(len(board.tile) * board.has_tile_rules):
        if clashes(board, node, node):
            board.pressure[node] += rise
            count += 1
    return count


@inlined
def estimate_move(board: Board) -> float:
    node, other = board.move[0, 0], board.move[1, 0]
    cost = 0.0
    for row in range(1 + (other != EMPTY)):
        cost += estimate(board, other if row else node, EMPTY if row else other)
    return cost + (move_clashes(board) if board.has_tile_rules else 0.0)


@inlined
def exchange(board: Board) -> None:
    """Makes the proposed move, and leaves in its place the move that undoes it."""
    for row in range(2):
        node = board.move[row, 0]
        if node != EMPTY:
            board.occupant[board.tile[node], board.time[node] % board.ii] = EMPTY
    for row in range(2):
        node = board.move[row, 0]
        if node != EMPTY:
            board.tile[node], board.move[row, 1] = board.move[row, 1], board.tile[node]
            board.time[node], board.move[row, 2] = board.move[row, 2], board.time[node]
            board.occupant[board.tile[node], board.time[node] % board.ii] = node


@inlined
def propose(board: Board, node: int, reach: int) -> bool:
    """Picks a tile and cycle for `node`. Whatever holds that slot takes the one that it leaves."""
    first, last = board.first_incident[node], board.first_incident[node + 1]
    anchor = node
    if last > first and below(board, 2):
        edge = board.incident[first + below(board, last - first)]
        anchor = board.edges[edge, SOURCE] + board.edges[edge, TARGET] - node
    tile = board.nearest[board.tile[anchor], below(board, 1 + below(board, reach))]
    if not board.allowed[node, tile]:
        tile = board.tile[node] if below(board, 2) else below(board, len(board.hops))
        if not board.allowed[node, tile]:
            return False
    time = board.time[node] + below(board, 3) - 1
    if below(board, 4):
        earliest, latest = 0, board.horizon
        for position in range(first, last):
            edge = board.incident[position]
            source, target = board.edges[edge, SOURCE], board.edges[edge, TARGET]
            if source != node:
                needed = board.edges[edge, DELAY] + travel(board, edge, board.tile[source], tile)
                earliest = max(earliest, board.time[source] + needed)
            elif target != node:
                needed = board.edges[edge, DELAY] + travel(board, edge, tile, board.tile[target])
                latest = min(latest, board.time[target] - needed)
        time = board.time[node] + below(board, 2 * board.ii + 1) - board.ii
        if not earliest <= time <= latest:
            slack = below(board, 1 + min(max(latest - earliest, 0), board.ii - 1))
            time = earliest + slack if time < earliest else latest - slack
    if not 0 <= time < board.horizon or (tile == board.tile[node] and time == board.time[node]):
        return False
    other = board.occupant[tile, time % board.ii]
    board.move[0, 0], board.move[0, 1], board.move[0, 2] = node, tile, time
    board.move[1, 0] = EMPTY if other == node else other
    if board.move[1, 0] == EMPTY:
        return True
    later = (board.time[node] - board.time[other]) % board.ii
    board.move[1, 1] = board.tile[node]
    board.move[1, 2] = board.time[other] + later - (board.ii if below(board, board.ii) < later else 0)
    return bool(board.allowed[other, board.tile[node]] and 0 <= board.move[1, 2] < board.horizon)

"""Negotiated routing over (tile, cycle). Where new routes alone do not clear a conflict, operations move too.

In each cycle a value on a tile can go out on a link, or into a register for up to II cycles. Register ports are
counted for each tile; `registers` picks the banks afterwards. Uses of one value share what they have in common.

A state is a tile. Where it matters how a value got there, a second set of states is for values just read from a
register.
"""

from typing import NamedTuple

import numpy as np

from cgra_map.mapper.anneal.compiled import (
    DELAY,
    EMPTY,
    ENDS_IN_REGISTER,
    ROUTED,
    SOURCE,
    STARTS_IN_REGISTER,
    TARGET,
    Board,
    below,
    clashes,
    estimate_move,
    exchange,
    move_clashes,
    propose,
    raise_pressure,
    spare_cycles,
    tolerance,
)
from cgra_map.mapper.anneal.jit import compiled, entry_point, inlined
from cgra_map.mapper.problem import Floats, Ints, Problem, ints

_NEVER = 1e30
_DETOUR_HOPS = 4
_MOVES_PER_CONFLICT = 20
_WORTH_ROUTING = 6.0  # a move whose estimate is worse than this is not tried
_TEMPERATURE = 0.3
_PRICE_RISE = 0.3


class Routes(NamedTuple):
    first_link: Ints  # tile -> where its links start
    links: Ints  # (link) -> target tile, latency
    latency: Ints  # of each node
    capacity: Ints
    counts_registers: bool  # False where the ports alone keep the registers from filling
    lifetime: int  # the most cycles in one register
    moves_registers: bool
    shares_lanes: bool  # then operands from ports, and moves from ports into registers, count as reads
    most_detour: int
    usage: Ints  # (resource, slot)
    history: Floats  # (resource, slot): rises in each round in which it is overused
    steps: Ints  # (edge, step) -> resource, cycle; the rows after the real edges hold routes for undoing
    length: Ints
    mark: Ints  # (cycles since the result, resource) -> the stamp, where the same value has it already
    stamp: Ints
    best: Floats  # (cycles since the result, state)
    came_by: Ints  # -> a link or minus the cycles spent in a register, and the state before
    touched: Ints


def new_routes(problem: Problem, board: Board) -> Routes:
    fabric, edges = problem.fabric, len(problem.edges)
    lags = [board.time[e.target] + e.distance * board.ii - board.time[e.source] for e in problem.edges if e.is_routed]
    longest = int(max(lags, default=0)) + board.ii + 8
    spare_rows = 2 * int(np.diff(board.first_incident).max())
    tiles, resources = len(fabric.tiles), len(fabric.capacity)
    restrictions, states = fabric.array.restrictions, tiles * (1 + problem.tells_registers_apart)
    return Routes(
        ints(np.searchsorted([source for source, _ in fabric.link_ends], range(tiles + 1))),
        ints([(ends[1], link.latency) for ends, link in zip(fabric.link_ends, fabric.links, strict=True)]).reshape(
            -1, 2
        ),
        ints([fabric.array.latency(node.opcode) for node in problem.graph.nodes.values()]),
        fabric.capacity,
        any(tile.registers < tile.banks * board.ii for tile in fabric.tiles),
        board.ii - (not restrictions.read_during_write),
        restrictions.register_moves,
        restrictions.shared_lanes,
        _DETOUR_HOPS * max((link.latency for link in fabric.links), default=1),
        np.zeros((resources, board.ii), np.int64),
        np.zeros((resources, board.ii)),
        np.zeros((edges + spare_rows, 4 * longest, 2), np.int64),
        np.zeros(edges + spare_rows, np.int64),
        np.zeros((longest + 1, resources), np.int64),
        ints([0]),
        np.zeros((longest + 1, states)),
        np.zeros((longest + 1, states, 2), np.int64),
        np.zeros(spare_rows, np.int64),
    )


@inlined
def _result_cycle(board: Board, routes: Routes, edge: int) -> int:
    source = board.edges[edge, SOURCE]
    return int(board.time[source] + routes.latency[source] - 1)


@compiled
def _mark_shared(board: Board, routes: Routes, edge: int) -> None:
    source, start = board.edges[edge, SOURCE], _result_cycle(board, routes, edge)
    routes.stamp[0] += 1
    for position in range(board.first_incident[source], board.first_incident[source + 1]):
        other = board.incident[position]
        if other != edge and board.edges[other, SOURCE] == source:
            for step in range(routes.length[other]):
                routes.mark[routes.steps[other, step, 1] - start, routes.steps[other, step, 0]] = routes.stamp[0]


@inlined
def _price(routes: Routes, resource: int, offset: int, slot: int) -> float:
    if routes.mark[offset, resource] == routes.stamp[0]:
        return 0.0
    after_links = resource - len(routes.links)
    base = 0.6 if after_links < 0 else 0.2 if after_links < 2 * (len(routes.first_link) - 1) else 0.01
    history = routes.history[resource, slot]
    is_full = routes.usage[resource, slot] >= routes.capacity[resource]
    # Some of the history counts even where there is room, since a long route can crowd out its own later steps.
    return float(base + (1.5 + history if is_full else 0.15 * history))


@compiled
def _book(board: Board, routes: Routes, edge: int, change: int) -> float:
    """Takes (1) or frees (-1) the route's resources, apart from those marked as shared. Returns their price."""
    start, total = _result_cycle(board, routes, edge), 0.0
    for step in range(routes.length[edge]):
        resource, cycle = routes.steps[edge, step, 0], routes.steps[edge, step, 1]
        if routes.mark[cycle - start, resource] != routes.stamp[0]:
            routes.usage[resource, cycle % board.ii] += min(change, 0)
            total += _price(routes, resource, cycle - start, cycle % board.ii)
            routes.usage[resource, cycle % board.ii] += max(change, 0)
    return total


@inlined
def _append(routes: Routes, edge: int, resource: int, cycle: int) -> None:
    routes.steps[edge, routes.length[edge], 0], routes.steps[edge, routes.length[edge], 1] = resource, cycle
    routes.length[edge] += 1


@inlined
def _reach(routes: Routes, offset: int, state: int, cost: float, way: int, before: int) -> None:
    if cost < routes.best[offset, state]:
        routes.best[offset, state] = cost
        routes.came_by[offset, state, 0], routes.came_by[offset, state, 1] = way, before


@compiled
def _explore(board: Board, routes: Routes, edge: int, lag: int) -> None:
    """The cheapest way to each state in each cycle, by dynamic programming."""
    origin, goal = board.tile[board.edges[edge, SOURCE]], board.tile[board.edges[edge, TARGET]]
    start, tiles, ii = _result_cycle(board, routes, edge), len(board.hops), board.ii
    writes, states = len(routes.links), routes.best.shape[1]
    for offset in range(lag + 1):
        for state in range(states):
            routes.best[offset, state] = _NEVER
    routes.best[0, origin] = 0.0
    for offset in range(lag):
        slot = (start + offset) % ii
        for state in range(states):
            here, tile = routes.best[offset, state], state if state < tiles else state - tiles
            if here >= _NEVER:
                continue
            for link in range(routes.first_link[tile], routes.first_link[tile + 1]):
                target, arrival = routes.links[link, 0], offset + routes.links[link, 1]
                left = board.hops[target, goal]
                detour = board.hops[origin, target] + left - board.hops[origin, goal]
                may_leave = offset > 0 or not board.edges[edge, STARTS_IN_REGISTER]
                if may_leave and arrival + left <= lag and detour <= routes.most_detour:
                    _reach(routes, arrival, target, here + _price(routes, link, offset, slot), link, state)
            if routes.capacity[writes + tile] and (state < tiles or routes.moves_registers):
                held, read_slot = here + _price(routes, writes + tile, offset, slot), slot
                if routes.shares_lanes and offset and state < tiles:
                    held += _price(routes, writes + tiles + tile, offset, slot)
                for stay in range(1, min(routes.lifetime, lag - offset - board.hops[tile, goal]) + 1):
                    if routes.counts_registers:
                        held += _price(routes, writes + 2 * tiles + tile, offset + stay - 1, read_slot)
                    read_slot = read_slot + 1 if read_slot + 1 < ii else 0
                    cost = held + _price(routes, writes + tiles + tile, offset + stay, read_slot)
                    cost += 0.25 if stay == ii and lag > 3 * ii else 0  # whole turns all take the same two ports
                    _reach(routes, offset + stay, states - tiles + tile, cost, -stay, state)


@compiled
def _search(board: Board, routes: Routes, edge: int, lag: int) -> None:
    """Finds the cheapest route, if there is one, and lists its steps from the consumer backward."""
    _explore(board, routes, edge, lag)
    start, tiles, writes = _result_cycle(board, routes, edge), len(board.hops), len(routes.links)
    goal = board.tile[board.edges[edge, TARGET]]
    offset, state = lag, routes.best.shape[1] - tiles + goal
    lane = _price(routes, writes + tiles + goal, lag, (start + lag) % board.ii) * routes.shares_lanes
    if not board.edges[edge, ENDS_IN_REGISTER] and routes.best[lag, goal] + lane < routes.best[lag, state]:
        state = goal
    if routes.best[lag, state] >= _NEVER:
        return
    while offset:
        way, tile = routes.came_by[offset, state, 0], state % tiles
        state = routes.came_by[offset, state, 1]
        if way < 0 or (routes.shares_lanes and offset == lag):
            _append(routes, edge, writes + tiles + tile, start + offset)
        for cycle in range(start + offset + way, start + offset):
            if routes.counts_registers:
                _append(routes, edge, writes + 2 * tiles + tile, cycle)
        offset += way if way < 0 else -routes.links[way, 1]
        _append(routes, edge, writes + tile if way < 0 else way, start + offset)
        if way < 0 and routes.shares_lanes and offset and state < tiles:
            _append(routes, edge, writes + tiles + tile, start + offset)


@compiled
def _lateness(board: Board, routes: Routes, edge: int) -> float:
    """The price of an edge that is too short, or has no route."""
    missing = board.edges[edge, ROUTED] > 0 and not routes.length[edge]
    return float(max(-spare_cycles(board, edge), missing) * (3 + board.urgency[edge]))


@compiled
def _lay(board: Board, routes: Routes, edge: int) -> float:
    target, source = board.edges[edge, TARGET], board.edges[edge, SOURCE]
    lag = board.time[target] - board.time[source] - board.edges[edge, DELAY] + 1
    if board.edges[edge, ROUTED] and spare_cycles(board, edge) >= 0 and lag < len(routes.best):
        _mark_shared(board, routes, edge)
        _search(board, routes, edge, lag)
    return _book(board, routes, edge, 1) + _lateness(board, routes, edge)


@compiled
def _rip(board: Board, routes: Routes, edge: int) -> float:
    _mark_shared(board, routes, edge)
    price = _book(board, routes, edge, -1) + _lateness(board, routes, edge)
    routes.length[edge] = 0
    return price


@compiled
def _copy(routes: Routes, edge: int, to: int) -> None:
    routes.length[to] = 0
    for step in range(routes.length[edge]):
        _append(routes, to, routes.steps[edge, step, 0], routes.steps[edge, step, 1])


@compiled
def _try_move(board: Board, routes: Routes) -> None:
    """Makes the proposed move with new routes, and takes it back if the array is then worse off."""
    count, saved, change = 0, len(board.edges), 0.0
    for row in range(2):
        node = board.move[row, 0]
        if node != EMPTY:
            for position in range(board.first_incident[node], board.first_incident[node + 1]):
                edge = board.incident[position]
                if row == 0 or board.edges[edge, SOURCE] + board.edges[edge, TARGET] - node != board.move[0, 0]:
                    routes.touched[count] = edge
                    _copy(routes, edge, saved + count)
                    change -= _rip(board, routes, edge)
                    count += 1
    change -= 2 * move_clashes(board)
    exchange(board)
    change += 2 * move_clashes(board)
    allowed = tolerance(board, _TEMPERATURE)
    for index in range(count):
        if change <= allowed:
            change += _lay(board, routes, routes.touched[index])
    if change > allowed:
        for index in range(count):
            _rip(board, routes, routes.touched[index])
        exchange(board)
        for index in range(count):
            _copy(routes, saved + index, routes.touched[index])
            _mark_shared(board, routes, routes.touched[index])
            _book(board, routes, routes.touched[index], 1)


@compiled
def _in_conflict(board: Board, routes: Routes, edge: int) -> bool:
    for step in range(routes.length[edge]):
        resource = routes.steps[edge, step, 0]
        if routes.usage[resource, routes.steps[edge, step, 1] % board.ii] > routes.capacity[resource]:
            return True
    if board.has_tile_rules and clashes(board, board.edges[edge, TARGET], board.edges[edge, TARGET]):
        return True
    return _lateness(board, routes, edge) > 0


@entry_point
def negotiate(board: Board, routes: Routes) -> int:
    """One round: reroutes, tries moves at the ends of edges in conflict, and raises prices. Returns the conflicts."""
    edges = len(board.edges)
    first = below(board, max(1, edges))
    for turn in range(edges):
        edge = (first + turn) % edges
        if _in_conflict(board, routes, edge) or below(board, 8) == 0:
            _rip(board, routes, edge)
            _lay(board, routes, edge)
        for _ in range(_MOVES_PER_CONFLICT):
            if not _in_conflict(board, routes, edge):
                break
            if propose(board, board.edges[edge, below(board, 2)], min(len(board.hops), 16)):
                before = estimate_move(board)
                exchange(board)
                is_promising = estimate_move(board) - before < _WORTH_ROUTING
                exchange(board)
                if is_promising:
                    _try_move(board, routes)
    conflicts = raise_pressure(board, _PRICE_RISE)
    for edge in range(edges):
        if _lateness(board, routes, edge) > 0:
            board.urgency[edge] += _PRICE_RISE
            conflicts += 1
    for resource in range(len(routes.usage)):
        for slot in range(board.ii):
            routes.history[resource, slot] *= 0.98
            if routes.usage[resource, slot] > routes.capacity[resource]:
                routes.history[resource, slot] += _PRICE_RISE
                conflicts += routes.usage[resource, slot] - routes.capacity[resource]
    return conflicts

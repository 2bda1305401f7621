"""Where and when each node runs during a search, and the moves that annealing and routing share.

A move sends one node to another tile and cycle, and whatever holds that slot takes the one that it leaves. At II 4:

    before   tile 0: a in cycle 1     tile 1: b in cycle 6, which is slot 2
    move     a to tile 1, cycle 2
    after    tile 1: a in cycle 2     tile 0: b in cycle 5 or 9, which are slot 1

So no two nodes ever share a slot, but a value may come too late. That has a price, as have wire and waiting.
`propose` writes a move into the nodes' `next_tile` and `next_time`, `change` prices it, `exchange` makes it or takes it
back, and `settle` forgets it. Prices are in hops of wire.
"""

from typing import NamedTuple

import numpy as np

from cgra_map.mapper.anneal.chance import below, new_chance
from cgra_map.mapper.anneal.jit import Records, compiled, grouped, indices, inlined, records, wide
from cgra_map.mapper.anneal.prices import wire_prices
from cgra_map.mapper.anneal.wires import move_ends, net_change, new_nets, places_of, wires_of
from cgra_map.mapper.banking import LEADS
from cgra_map.mapper.fabric import Flags, Ints, ints
from cgra_map.mapper.problem import Problem
from cgra_map.mapper.task import Placement

EMPTY = -1

_CYCLE_IN_A_REGISTER = 0.04
_TURN_IN_A_REGISTER = 0.5  # for each II cycles of waiting, after which a value must move on
_MEETING = 50.0  # for two accesses that always meet in a bank
_MOST_RING_CLASH = 2  # immediates that lie further apart than this many IIs cost no more
_HEADROOM = 1 << 12  # IIs before the first cycle, so that times stay positive however early nodes move
_REACH = 13  # how many tiles a move considers
_NUDGE_ODDS = 4  # one move in this many changes the time by at most a cycle


class Board(NamedTuple):
    ii: int
    window: Ints  # the first and the last cycle that a node may move to
    has_tile_rules: bool  # whether operations on one tile can clash in more than their slots
    nodes: Records
    edges: Records  # in the problem's order, so each node's outgoing edges are adjacent
    incident: Records  # edge numbers, from each node's `first_edge` to its `stop_edge`
    nets: Records
    memberships: Records  # net numbers, from each node's `first_net` to its `stop_net`
    places: Records
    hops: Ints
    wire: Records  # (tile, tile) -> the price of a route
    travel: Records  # (edge's kind, tile, tile)
    nearest: Records  # (tile, rank) -> tile
    allowed: Flags  # (node's kind, tile)
    occupant: Ints  # (tile, slot) -> node
    ports: Ints  # the tiles that reach a banked memory
    meeting_prices: Records  # as `Banking.odds`
    moving: Ints  # the proposed move's node, and the one that it displaces or EMPTY
    chance: Ints


def new_board(problem: Problem, ii: int, placement: Placement, seed: int) -> Board:
    table, fabric, wires = problem.edge_table, problem.fabric, wires_of(problem)
    source, target, numbers = table["source"], table["target"], np.arange(len(table))
    users = np.bincount(source[table["is_routed"]], minlength=problem.size)
    waiting = _CYCLE_IN_A_REGISTER + _TURN_IN_A_REGISTER / ii
    edges = records(
        source=indices(source),
        target=indices(target),
        delay=(table["delay"] - table["distance"] * ii).astype(np.int32),
        is_routed=table["is_routed"],
        starts_in_register=table["starts_in_register"],
        ends_in_register=table["ends_in_register"],
        kind=np.array([edge.kind for edge in problem.edges], np.uint8),
        hop_price=wires.edge_weights,
        wait_price=table["is_routed"] * waiting / np.sqrt(np.maximum(users[source], 1)),
        urgency=1.0,  # the price of each cycle by which the edge is too short
    )
    is_loop = source == target
    by_node, first_edge, stop_edge = grouped(np.concatenate([source, target[~is_loop]]), problem.size)
    by_member, first_net, stop_net = grouped(wires.nodes, problem.size)
    tile, time = ints(placement.tiles), ints(placement.cycles) + _HEADROOM * ii
    kinds, allowed = problem.kinds
    accesses, access = problem.banking.nodes, np.full(problem.size, EMPTY, np.int32)
    access[accesses] = np.arange(len(accesses))
    nodes = records(
        tile=indices(tile),
        next_tile=indices(tile),
        time=time.astype(np.int32),
        next_time=time.astype(np.int32),
        first_edge=first_edge,
        stop_edge=stop_edge,
        first_net=first_net,
        stop_net=stop_net,
        kind=indices(kinds),
        latency=indices(problem.latency),
        busy=indices(problem.busy),
        in_constant_ring=problem.in_constant_ring,
        access=access,  # its number among those that may meet in a bank, or EMPTY
        cycle_price=0.0,  # of each cycle by which the node is later
        pressure=1.0,  # the price of each of the node's clashes
    )
    occupant = np.full((len(fabric.tiles), ii), EMPTY, np.int64)
    occupant[tile, time % ii] = np.arange(problem.size)
    places = places_of(problem)
    return Board(
        ii=ii,
        window=ints([time.min(), time.max()]),
        has_tile_rules=max(problem.busy) > 1 or any(problem.in_constant_ring),
        nodes=nodes,
        edges=edges,
        incident=indices(np.concatenate([numbers, numbers[~is_loop]])[by_node]),
        nets=new_nets(wires, places, tile),
        memberships=indices(wires.nets[by_member]),
        places=places,
        hops=fabric.hops,
        wire=wire_prices(fabric),
        travel=fabric.travel,
        nearest=indices(fabric.nearest),
        allowed=allowed,
        occupant=occupant,
        ports=ints(sorted({tile for node in accesses for tile in problem.allowed[node]})),
        meeting_prices=np.float32(_MEETING) * problem.banking.odds,
        moving=ints([EMPTY, EMPTY]),
        chance=new_chance(seed),
    )


def placement_on(board: Board) -> Placement:
    return Placement(board.nodes["tile"].tolist(), (board.nodes["time"] - board.nodes["time"].min()).tolist())


def fit_window(board: Board, margin: int) -> None:
    """Keeps moves from making the pipeline longer by more than `margin` cycles at each end."""
    board.window[:] = board.nodes["time"].min() - margin, board.nodes["time"].max() + margin


@inlined
def slot_of(board: Board, time: int) -> int:
    """For a time that is not negative. A narrow unsigned division is much the fastest."""
    return np.uint32(time) % np.uint32(board.ii)  # type: ignore[return-value]


@inlined
def cycles_needed(board: Board, edge: Records, source_tile: int, target_tile: int) -> int:
    """From the source's start to the target's."""
    return int(edge.delay + board.travel[edge.kind, source_tile, target_tile])


@inlined
def spare_cycles(board: Board, edge: Records) -> int:
    """How long the edge's value waits; negative if it comes too late."""
    source, target = board.nodes[edge.source], board.nodes[edge.target]
    return int(target.time - source.time - cycles_needed(board, edge, source.tile, target.tile))


@compiled
def clashes(board: Board, number: int, skipped: int) -> float:
    """The price of overlapping an unpipelined operation, and of immediates that lie II or more apart."""
    cost, node = 0.0, board.nodes[number]
    for slot in range(board.ii):
        occupant = board.occupant[node.tile, slot]
        if occupant != EMPTY and occupant != number and occupant != skipped:
            other = board.nodes[occupant]
            apart = other.time - node.time
            overlap = max(0, node.busy - apart % board.ii) + max(0, other.busy - -apart % board.ii)
            if node.in_constant_ring and other.in_constant_ring:
                overlap += min(_MOST_RING_CLASH, abs(apart) // board.ii)
            cost += overlap * (node.pressure + other.pressure)
    return cost


@inlined
def clashes_of_moving(board: Board) -> float:
    if not board.has_tile_rules:
        return 0.0
    node, other = board.moving[0], board.moving[1]
    return clashes(board, node, other) + (0.0 if other == EMPTY else clashes(board, other, wide(EMPTY)))


@compiled
def _meetings(board: Board, number: int, skipped: int) -> float:
    """The price of the node's meeting other accesses in a bank."""
    total, node = 0.0, board.nodes[number]
    if node.access != EMPTY:
        slot = slot_of(board, node.time)
        for port in range(len(board.ports)):
            occupant = board.occupant[board.ports[port], slot]
            if occupant != EMPTY and occupant != skipped and board.nodes[occupant].access != EMPTY:
                other = board.nodes[occupant]
                total += board.meeting_prices[node.access, other.access, (other.time - node.time) // board.ii % LEADS]
    return total


@inlined
def moves_an_access(board: Board) -> bool:
    node, other = board.moving[0], board.moving[1]
    return bool(board.nodes[node].access != EMPTY or (other != EMPTY and board.nodes[other].access != EMPTY))


@inlined
def stalls_of_moving(board: Board) -> float:
    node, other = board.moving[0], board.moving[1]
    return _meetings(board, node, other) + (0.0 if other == EMPTY else _meetings(board, other, wide(EMPTY)))


@compiled
def raise_pressure(board: Board, rise: float) -> int:
    """Makes the clashes that remain dearer, and counts the nodes in them."""
    count = 0
    if board.has_tile_rules:
        for node in range(len(board.nodes)):
            if clashes(board, node, node):
                board.nodes[node].pressure += rise
                count += 1
    return count


@inlined
def moving_count(board: Board) -> int:
    return 1 if board.moving[1] == EMPTY else 2


@inlined
def exchange(board: Board) -> None:
    """Makes the proposed move, and leaves in its place the move that undoes it."""
    for row in range(moving_count(board)):
        node = board.nodes[board.moving[row]]
        board.occupant[node.tile, slot_of(board, node.time)] = EMPTY
    for row in range(moving_count(board)):
        node = board.nodes[board.moving[row]]
        if node.tile != node.next_tile:
            for position in range(node.first_net, node.stop_net):
                net = board.nets[board.memberships[position]]
                move_ends(net, 1.0, board.places[node.tile], board.places[node.next_tile])
        node.tile, node.next_tile = node.next_tile, node.tile
        node.time, node.next_time = node.next_time, node.time
        board.occupant[node.tile, slot_of(board, node.time)] = board.moving[row]


@inlined
def settle(board: Board) -> None:
    for row in range(moving_count(board)):
        node = board.nodes[board.moving[row]]
        node.next_tile, node.next_time = node.tile, node.time


@inlined
def _edge_price(board: Board, edge: Records, source: int, target: int, cycles: int, wire_weight: float) -> float:
    """Between these two tiles."""
    spare = cycles - cycles_needed(board, edge, source, target)
    wire = wire_weight * edge.hop_price * board.wire[source, target]
    return float(wire + max(spare * edge.wait_price, -spare * edge.urgency))


@inlined
def change(board: Board, wire_weight: float) -> float:
    """What the proposed move would add in wire, waiting, lateness, clashes and stalls."""
    total = 0.0
    for row in range(moving_count(board)):
        node = board.nodes[board.moving[row]]
        counted = board.moving[0] if row else EMPTY
        total += node.cycle_price * (node.next_time - node.time)
        for position in range(node.first_edge, node.stop_edge):
            edge = board.edges[board.incident[position]]
            if edge.source != counted and edge.target != counted:
                source, target = board.nodes[edge.source], board.nodes[edge.target]
                cycles, next_cycles = target.time - source.time, target.next_time - source.next_time
                total += _edge_price(board, edge, source.next_tile, target.next_tile, next_cycles, wire_weight)
                total -= _edge_price(board, edge, source.tile, target.tile, cycles, wire_weight)
        if node.tile != node.next_tile:
            for position in range(node.first_net, node.stop_net):
                net = board.nets[board.memberships[position]]
                total += wire_weight * net_change(net, 1.0, board.places[node.tile], board.places[node.next_tile])
    if board.has_tile_rules or moves_an_access(board):
        for sign in (-1.0, 1.0):
            total += sign * (clashes_of_moving(board) + stalls_of_moving(board))
            exchange(board)
    return total


@inlined
def tile_near(board: Board, number: int) -> int:
    """One of the tiles nearest to the node or to a neighbour in the graph, the nearer ones more often."""
    node, anchor = board.nodes[number], number
    degree = node.stop_edge - node.first_edge
    if degree and below(board.chance, 2):
        edge = board.edges[board.incident[node.first_edge + below(board.chance, wide(degree))]]
        anchor = edge.target if edge.source == number else edge.source
    reach = min(len(board.hops), _REACH)
    tile = board.nearest[board.nodes[anchor].tile, below(board.chance, 1 + below(board.chance, reach))]
    if not board.allowed[node.kind, tile]:
        tile = below(board.chance, len(board.hops))
    return int(tile if board.allowed[node.kind, tile] else node.tile)


@inlined
def _time_on(board: Board, number: int, tile: int) -> int:
    """A cycle near the node's present one, and if possible one in which none of its edges is too short."""
    node = board.nodes[number]
    if not below(board.chance, _NUDGE_ODDS):
        return int(node.time + below(board.chance, 3) - 1)
    earliest, latest = board.window[0], board.window[1]
    for position in range(node.first_edge, node.stop_edge):
        edge = board.edges[board.incident[position]]
        source, target = board.nodes[edge.source], board.nodes[edge.target]
        if edge.source != number:
            earliest = max(earliest, source.time + cycles_needed(board, edge, source.tile, tile))
        elif edge.target != number:
            latest = min(latest, target.time - cycles_needed(board, edge, tile, target.tile))
    time = node.time + below(board.chance, 2 * board.ii + 1) - board.ii
    if earliest <= time <= latest:
        return int(time)
    slack = below(board.chance, 1 + min(max(latest - earliest, 0), board.ii - 1))
    return int(earliest + slack if time < earliest else latest - slack)


@inlined
def propose(board: Board, number: int, tile: int) -> bool:
    """Picks a cycle for the node on `tile`. After True, `settle` must follow."""
    node, time = board.nodes[number], _time_on(board, number, tile)
    if not board.window[0] <= time <= board.window[1] or (tile == node.tile and time == node.time):
        return False
    occupant = board.occupant[tile, slot_of(board, time)]
    board.moving[0], board.moving[1] = number, EMPTY if occupant == number else occupant
    if board.moving[1] != EMPTY:
        other = board.nodes[occupant]
        later = wide(slot_of(board, node.time + _HEADROOM * board.ii - other.time))
        # Of the two nearest cycles in the vacated slot, the nearer is the likelier.
        other_time = other.time + later - (board.ii if below(board.chance, board.ii) < later else 0)
        if other_time < board.window[0]:
            other_time += board.ii
        elif other_time > board.window[1]:
            other_time -= board.ii
        if not (board.allowed[other.kind, node.tile] and board.window[0] <= other_time <= board.window[1]):
            return False
        other.next_tile, other.next_time = node.tile, other_time
    node.next_tile, node.next_time = tile, time
    return True

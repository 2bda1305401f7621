"""The cheapest way to bring a value to one more user, from anywhere on the tree that it already has.

In each cycle a value on a tile can go out on a link, or into a register for up to II cycles. Dynamic programming fills
a table of (cycle, tile) with the price of having the value there. For a result on tile A, wanted on C after 4 cycles:

    cycles since the result   0     1     2     3     4
    A                         0     0.4   0.4   .     .      0.4: written into a register, and read again
    B                         .     0.6   1.0   1.0   .      0.6: over a link
    C                         .     .     1.2   1.6   1.6

Only a corridor of tiles is searched, between the user and the nearest point of the tree that is early enough.

On some arrays it matters how a value got to a tile. A cell then has two sides, for values from links and from
registers; elsewhere both are side 0.
"""

from typing import NamedTuple

import numpy as np

from cgra_map.mapper.anneal.board import Board, slot_of
from cgra_map.mapper.anneal.jit import Records, compiled, grouped, indices, inlined, records, wide
from cgra_map.mapper.anneal.trees import HOLD, LANE, LINK, NOWHERE, READ, ROOT, WRITE, Trees, has_room, new_step
from cgra_map.mapper.problem import Ints, Problem, ints

_NEVER = 1e30
_ON_THE_TREE = -1  # a cell's `way`; otherwise that is a link, or _FROM_REGISTER
_FROM_REGISTER = -2
_LONG_WAIT = 3  # in IIs
_WHOLE_TURN = 0.25  # in a long wait, stays of exactly II would all take the same two ports


class Rules(NamedTuple):
    counts_registers: bool  # False where the ports alone keep the registers from filling
    lifetime: int  # the most cycles in one register
    moves_registers: bool
    shares_lanes: bool  # then operands from links, and moves from links into registers, count as reads
    register_side: int
    hop: int  # the cycles of the slowest link


class Paths(NamedTuple):
    rules: Rules
    tiles: Records  # each one's resources, and the search's notes on it
    links: Records
    cells: Records  # (cycles since the result, place in the corridor, side)
    writes: Records  # (cycles since the result, place in the corridor)
    corridor: Records  # tile numbers
    tree: Ints  # the steps of the value that is being routed
    trail: Records  # the cells of the way found, from its end
    searches: Ints  # one number: how many there have been


def new_paths(problem: Problem, ii: int, longest: int) -> Paths:
    fabric, restrictions = problem.fabric, problem.fabric.array.restrictions
    count, numbers = len(fabric.tiles), np.arange(len(fabric.tiles))
    sources, targets = ints(fabric.link_ends).reshape(-1, 2).T
    _, first_link, stop_link = grouped(sources, count)
    rules = Rules(
        counts_registers=any(tile.registers < tile.banks * ii for tile in fabric.tiles),
        lifetime=ii if restrictions.read_during_write else ii - 1,
        moves_registers=restrictions.register_moves,
        shares_lanes=restrictions.shared_lanes,
        register_side=int(problem.tells_registers_apart),
        hop=max((link.latency for link in fabric.links), default=1),
    )
    tiles = records(
        first_link=first_link,
        stop_link=stop_link,
        write_port=indices(fabric.first_write_port + numbers),
        read_port=indices(fabric.first_read_port + numbers),
        register_file=indices(fabric.first_register_file + numbers),
        has_registers=[tile.banks > 0 and rules.lifetime > 0 for tile in fabric.tiles],
        place=NOWHERE,  # in the corridor
        deadline=0,  # the last cycle from which the user can still be reached
        best_write=NOWHERE,  # the cycle of the cheapest write that can still be read
        rent=0.0,  # the price of holding a register since the search's first cycle
    )
    latencies = ints([link.latency for link in fabric.links])
    rows = (longest + 1) * count
    return Paths(
        rules=rules,
        tiles=tiles,
        links=records(source=indices(sources), target=indices(targets), latency=latencies),
        # `origin` is the step on the tree, the side that a link was taken from, or the cycle of the write.
        cells=records(price=np.zeros(rows * 2), way=np.int32(0), origin=np.int32(0)).reshape(-1, count, 2),
        # `price` has the rent up to the write taken off, so that writes of different cycles compare.
        writes=records(price=np.zeros(rows), step=np.int32(0), side=np.int32(0)).reshape(-1, count),
        corridor=indices(numbers),
        tree=np.empty(4 * rows, np.int64),
        trail=records(offset=np.zeros(longest + 1, np.int64), place=0, side=0),
        searches=ints([0]),
    )


@inlined
def _arrival(paths: Paths, step: Records) -> tuple[int, int]:
    """The tile and cycle at which a LINK, WRITE or READ leaves the value."""
    if step.kind == LINK:
        link = paths.links[step.resource]
        return wide(link.target), step.cycle + link.latency
    first = paths.tiles[0].write_port if step.kind == WRITE else paths.tiles[0].read_port
    return wide(step.resource) - wide(first), wide(step.cycle)


@inlined
def _list_tree(board: Board, trees: Trees, paths: Paths, value: int) -> int:
    """Puts the value's links, writes and reads into `paths.tree`, and counts them."""
    paths.searches[0] += 1
    count, node = 0, board.nodes[value]
    for position in range(node.first_edge, node.stop_edge):
        edge = board.incident[position]
        number = trees.ends[edge] if board.edges[edge].source == value else NOWHERE
        while number >= 0 and trees.steps[number].seen != paths.searches[0]:
            step = trees.steps[number]
            step.seen = paths.searches[0]
            if step.kind != HOLD and step.kind != LANE and count < len(paths.tree):
                paths.tree[count] = number
                count += 1
            number = step.before
    return count


@inlined
def _nearest_on_tree(board: Board, trees: Trees, paths: Paths, edge: Records, steps: int, due: int) -> int:
    nearest, goal = wide(board.nodes[edge.source].tile), board.nodes[edge.target].tile
    for position in range(steps):
        tile, cycle = _arrival(paths, trees.steps[paths.tree[position]])
        hops = board.hops[tile, goal]
        if hops < board.hops[nearest, goal] and cycle + hops + edge.ends_in_register <= due:
            nearest = tile
    return int(nearest)


@inlined
def _open_corridor(board: Board, paths: Paths, anchor: int, goal: int, lag: int, detour: int) -> int:
    width, longest = 0, board.hops[anchor, goal] + detour * paths.rules.hop
    for rank in range(len(paths.tiles)):
        number = board.nearest[goal, rank]
        left = board.hops[number, goal]
        if min(left, board.hops[goal, number]) > longest:
            break
        if board.hops[anchor, number] + left <= longest and left <= lag:
            tile = paths.tiles[number]
            tile.place, tile.deadline, tile.best_write, tile.rent = width, lag - left, NOWHERE, 0.0
            paths.corridor[width] = number
            width += 1
    for offset in range(lag + 1):
        for place in range(width):
            paths.cells[offset, place, 0].price = paths.cells[offset, place, 1].price = _NEVER
            paths.writes[offset, place].price, paths.writes[offset, place].step = _NEVER, NOWHERE
    return width


@inlined
def _reach(cell: Records, price: float, way: int, origin: int) -> None:
    if price < cell.price:
        cell.price, cell.way, cell.origin = price, way, origin


@inlined
def _enter_tree(trees: Trees, paths: Paths, home: int, steps: int, start: int, lag: int) -> int:
    """Makes the tree's points in the corridor free. Returns the earliest."""
    first = lag
    if paths.tiles[home].place != NOWHERE:
        _reach(paths.cells[0, paths.tiles[home].place, 0], 0.0, _ON_THE_TREE, ROOT)
        first = 0
    for position in range(steps):
        number = paths.tree[position]
        step = trees.steps[number]
        tile, cycle = _arrival(paths, step)
        place, offset = paths.tiles[tile].place, cycle - start
        if place != NOWHERE and offset <= lag:
            first = min(first, offset)
            if step.kind == WRITE:
                paths.writes[offset, place].step = number
            else:
                side = paths.rules.register_side if step.kind == READ else 0
                _reach(paths.cells[offset, place, side], 0.0, _ON_THE_TREE, number)
    return first


@inlined
def _read(board: Board, trees: Trees, paths: Paths, tile: Records, offset: int, slot: int, lag: int) -> None:
    """Offers the value from the register that was cheapest to write."""
    price = paths.writes[tile.best_write, tile.place].price
    if offset - tile.best_write >= paths.rules.lifetime:
        price, tile.best_write = _NEVER, NOWHERE
        for written in range(max(0, offset - paths.rules.lifetime), offset):
            offer = paths.writes[written, tile.place].price
            if offset - written == board.ii and lag > _LONG_WAIT * board.ii:
                offer += _WHOLE_TURN
            if offer <= price and offer < _NEVER:
                price, tile.best_write = offer, written
    price += tile.rent + trees.prices[tile.read_port, slot]
    if tile.best_write != NOWHERE:
        _reach(paths.cells[offset, tile.place, paths.rules.register_side], price, _FROM_REGISTER, tile.best_write)


@inlined
def _write(trees: Trees, paths: Paths, tile: Records, offset: int, slot: int) -> None:
    """Notes the price of having the value written into a register in this cycle."""
    write, price = paths.writes[offset, tile.place], 0.0
    if write.step == NOWHERE:
        price, write.side = paths.cells[offset, tile.place, 0].price, 0
        if paths.rules.shares_lanes and offset:
            price += trees.prices[tile.read_port, slot]
        if paths.rules.moves_registers and paths.cells[offset, tile.place, 1].price < price:
            price, write.side = paths.cells[offset, tile.place, 1].price, 1
        price += trees.prices[tile.write_port, slot]
    if price < _NEVER:
        write.price = price - tile.rent
        if tile.best_write == NOWHERE or write.price <= paths.writes[tile.best_write, tile.place].price:
            tile.best_write = offset
    if paths.rules.counts_registers:
        tile.rent += trees.prices[tile.register_file, slot]


@inlined
def _send(trees: Trees, paths: Paths, tile: Records, offset: int, slot: int) -> None:
    side = 1 if paths.cells[offset, tile.place, 1].price < paths.cells[offset, tile.place, 0].price else 0
    price = paths.cells[offset, tile.place, side].price
    if price < _NEVER:
        for number in range(tile.first_link, tile.stop_link):
            link = paths.links[number]
            target, arrival = paths.tiles[link.target], offset + link.latency
            if target.place != NOWHERE and arrival <= target.deadline:
                _reach(paths.cells[arrival, target.place, 0], price + trees.prices[number, slot], number, side)


@inlined
def _stay(board: Board, trees: Trees, paths: Paths, tile: Records, write: int, cycle: int) -> int:
    """The steps from a write to a read in `cycle`."""
    last = write
    if paths.rules.counts_registers:
        for held in range(trees.steps[write].cycle, cycle):
            longer = trees.steps[last].longer
            last = longer if longer != NOWHERE else new_step(board, trees, last, HOLD, tile.register_file, held)
    return new_step(board, trees, last, READ, tile.read_port, cycle)


@inlined
def _build(board: Board, trees: Trees, paths: Paths, start: int, offset: int, place: int, side: int) -> int:
    """Follows the table back from a cell to the tree, and then makes the steps. Returns the last."""
    length, last = 0, NOWHERE
    while last == NOWHERE:
        cell = paths.cells[offset, place, side]
        if cell.way == _ON_THE_TREE:
            last = cell.origin
            break
        paths.trail[length].offset, paths.trail[length].place, paths.trail[length].side = offset, place, side
        length += 1
        if cell.way == _FROM_REGISTER:
            write = paths.writes[cell.origin, place]
            offset, side, last = cell.origin, write.side, write.step
        else:
            link = paths.links[cell.way]
            offset, place, side = offset - link.latency, paths.tiles[link.source].place, cell.origin
    for position in range(length - 1, -1, -1):
        at = paths.trail[position]
        cell, tile = paths.cells[at.offset, at.place, at.side], paths.tiles[paths.corridor[at.place]]
        if cell.way != _FROM_REGISTER:
            last = new_step(board, trees, last, LINK, cell.way, start + at.offset - paths.links[cell.way].latency)
            continue
        write = paths.writes[cell.origin, at.place]
        if write.step == NOWHERE:
            if paths.rules.shares_lanes and cell.origin and not write.side:
                last = new_step(board, trees, last, LANE, tile.read_port, start + cell.origin)
            last = new_step(board, trees, last, WRITE, tile.write_port, start + cell.origin)
        last = _stay(board, trees, paths, tile, last, start + at.offset)
    return last


@compiled
def find_path(board: Board, trees: Trees, paths: Paths, number: int, detour: int) -> int:
    """The last step of the cheapest route for an edge, or NOWHERE. It strays by at most `detour` hops."""
    edge = board.edges[number]
    source, target = board.nodes[edge.source], board.nodes[edge.target]
    start, lag = source.time + wide(source.latency) - 1, target.time - source.time - edge.delay + 1
    if lag >= len(paths.cells) or not has_room(trees, lag):
        return NOWHERE
    steps = _list_tree(board, trees, paths, edge.source)
    anchor = _nearest_on_tree(board, trees, paths, edge, steps, start + lag)
    width = _open_corridor(board, paths, anchor, target.tile, lag, detour)
    for offset in range(_enter_tree(trees, paths, source.tile, steps, start, lag), lag + 1):
        slot = slot_of(board, start + offset)
        for place in range(width):
            tile = paths.tiles[paths.corridor[place]]
            if offset <= tile.deadline:
                if tile.best_write != NOWHERE:
                    _read(board, trees, paths, tile, offset, slot, lag)
                if tile.has_registers:
                    _write(trees, paths, tile, offset, slot)
                if offset or not edge.starts_in_register:
                    _send(trees, paths, tile, offset, slot)

    goal, side, last = paths.tiles[target.tile], paths.rules.register_side, NOWHERE
    lane = trees.prices[goal.read_port, slot_of(board, start + lag)] if paths.rules.shares_lanes else 0.0
    by_link, by_register = paths.cells[lag, goal.place, 0].price + lane, paths.cells[lag, goal.place, side].price
    if by_link < by_register and not edge.ends_in_register:
        side = 0
    if paths.cells[lag, goal.place, side].price < _NEVER:
        last = _build(board, trees, paths, start, lag, goal.place, side)
        if paths.rules.shares_lanes and not side:
            last = new_step(board, trees, last, LANE, goal.read_port, start + lag)
    for place in range(width):
        paths.tiles[paths.corridor[place]].place = NOWHERE
    return last

"""The routes of every value, as trees of steps, and what they take of the array.

A step takes one resource in one cycle, and points to the step before it. A result of cycle 3 that a neighbour uses in
cycles 4 and 6 has this tree:

    ROOT <- LINK 3 <- WRITE 4 <- HOLD 4 <- HOLD 5 <- READ 6
              ^ first edge ends here                   ^ second edge ends here

A step counts the edges and steps that hang on it, and is booked for as long as there are any. One that has been given
up stays intact until `recycle`, so a move is undone by attaching the old ends again.

Register ports are counted for each tile, and banks are picked afterwards. Resources may be overbooked, at a price that
rises for as long as they are.
"""

from typing import NamedTuple

import numpy as np

from cgra_map.mapper.anneal.board import Board, slot_of
from cgra_map.mapper.anneal.jit import Records, inlined, records
from cgra_map.mapper.problem import Floats, Ints, Problem

# LANE is the read port that an operand from a link, or a move from a link into a register, takes on some arrays.
LINK, WRITE, HOLD, READ, LANE = range(5)
ROOT = -1  # before a value's first step
NOWHERE = -2

_BASE_PRICES = {"link": 0.6, "port": 0.2, "register": 0.01}
_OVERBOOKING = 1.5
_LINGERING = 0.15  # the share of history that counts where there is room, since a route can crowd out its own steps
_STEPS_IN_A_CYCLE = 4  # at most: a read, a lane, a write and a hold

_STEP = np.dtype(
    [
        ("kind", np.int32),
        ("resource", np.uint32),
        ("cycle", np.int32),
        ("slot", np.uint32),
        ("before", np.int32),
        ("users", np.int32),
        ("longer", np.int32),  # after a WRITE or HOLD: the HOLD of the next cycle, or NOWHERE
        ("seen", np.int32),  # by which search
    ]
)


class Trees(NamedTuple):
    steps: Records
    ends: Ints  # edge -> its last step, or NOWHERE
    bookings: Records  # (resource, slot) -> room, history and base price
    prices: Records  # (resource, slot) -> the price of one more use
    free: Ints  # a stack of steps to use again
    given_up: Ints  # a stack of the steps that were released since `recycle`
    tolls: Floats  # of each resource, in all its slots
    counts: Records  # one row: the heights of those stacks, and how many steps have ever been used


def new_trees(problem: Problem, ii: int, cycles: int) -> Trees:
    """`cycles` is for how long all routes together may last."""
    fabric = problem.fabric
    base = np.full(len(fabric.capacity), _BASE_PRICES["port"], np.float32)
    base[: fabric.first_write_port] = _BASE_PRICES["link"]
    base[fabric.first_register_file :] = _BASE_PRICES["register"]
    room = np.repeat(fabric.capacity, ii).astype(np.int32)
    bookings = records(room=room, history=np.float32(0), base=np.repeat(base, ii)).reshape(-1, ii)
    # Enough for an old and a new route of every edge. Pages that are never touched cost nothing.
    most = 2 * _STEPS_IN_A_CYCLE * cycles
    return Trees(
        steps=np.empty(most, _STEP),
        ends=np.full(len(problem.edges), NOWHERE, np.int64),
        bookings=bookings,
        prices=bookings["base"].copy(),
        free=np.empty(most, np.int64),
        given_up=np.empty(most, np.int64),
        tolls=np.zeros(len(base)),
        counts=records(free=[0], given_up=0, used=0),
    )


@inlined
def reprice(trees: Trees, resource: int, slot: int) -> None:
    booking = trees.bookings[resource, slot]
    extra = _LINGERING * booking.history if booking.room > 0 else _OVERBOOKING + booking.history
    trees.prices[resource, slot] = booking.base + trees.tolls[resource] + extra


@inlined
def has_room(trees: Trees, cycles: int) -> bool:
    """For the steps of one more route that lasts this long."""
    counts = trees.counts[0]
    return bool(counts.free + len(trees.steps) - counts.used >= _STEPS_IN_A_CYCLE * (cycles + 1))


@inlined
def new_step(board: Board, trees: Trees, before: int, kind: int, resource: int, cycle: int) -> int:
    """A step that is not booked until something is attached to it."""
    counts = trees.counts[0]
    if counts.free:
        counts.free -= 1
        number = trees.free[counts.free]
    else:
        number = counts.used
        counts.used += 1
    step = trees.steps[number]
    step.kind, step.resource, step.cycle, step.slot = kind, resource, cycle, slot_of(board, cycle)
    step.before, step.users, step.longer, step.seen = before, 0, NOWHERE, 0
    return int(number)


@inlined
def attach(trees: Trees, edge: int, end: int) -> float:
    """Ends the edge at this step, and books the steps up to it that were not booked. Returns their price."""
    trees.ends[edge], number, price = end, end, 0.0
    while number >= 0:
        step = trees.steps[number]
        step.users += 1
        if step.users > 1:
            break
        price += trees.prices[step.resource, step.slot]
        trees.bookings[step.resource, step.slot].room -= 1
        reprice(trees, step.resource, step.slot)
        if step.kind == HOLD:
            trees.steps[step.before].longer = number
        number = step.before
    return price


@inlined
def detach(trees: Trees, edge: int) -> float:
    """Releases the steps that only this edge needed. Returns their price."""
    number, price, counts = trees.ends[edge], 0.0, trees.counts[0]
    trees.ends[edge] = NOWHERE
    while number >= 0:
        step = trees.steps[number]
        step.users -= 1
        if step.users:
            break
        trees.bookings[step.resource, step.slot].room += 1
        reprice(trees, step.resource, step.slot)
        price += trees.prices[step.resource, step.slot]
        if step.kind == HOLD:
            trees.steps[step.before].longer = NOWHERE
        trees.given_up[counts.given_up] = number
        counts.given_up += 1
        number = step.before
    return price


@inlined
def recycle(trees: Trees) -> None:
    counts = trees.counts[0]
    for position in range(counts.given_up):
        if not trees.steps[trees.given_up[position]].users:
            trees.free[counts.free] = trees.given_up[position]
            counts.free += 1
    counts.given_up = 0


@inlined
def overbooking(trees: Trees, edge: int) -> float:
    """The price of the dearest overbooked step on the edge's route, or 0."""
    number, dearest = trees.ends[edge], 0.0
    while number >= 0:
        step = trees.steps[number]
        if trees.bookings[step.resource, step.slot].room < 0:
            dearest = max(dearest, trees.prices[step.resource, step.slot])
        number = step.before
    return dearest

"""The routes of every value, as trees of steps, and what they take of the array.

A step is a way of the network, or one cycle in a store. It takes one resource in one cycle, and points to the step
before it. A result of cycle 3 that a neighbour uses in cycles 4 and 6 has this tree:

    ROOT <- link 3 <- write 4 <- HOLD 4 <- HOLD 5 <- read 6
              ^ first edge ends here                   ^ second edge ends here

A step counts the edges and steps that hang on it, and is booked for as long as there are any. One that has been given
up stays intact until `recycle`, so a move is undone by attaching the old ends again.

Resources may be overbooked, at a price that rises for as long as they are.
"""

from typing import NamedTuple

import numpy as np

from cgra_map.mapper.anneal.board import Board, slot_of
from cgra_map.mapper.anneal.jit import Records, inlined, records
from cgra_map.mapper.anneal.prices import base_prices
from cgra_map.mapper.fabric import Floats, Ints
from cgra_map.mapper.problem import Problem
from cgra_map.mapper.task import Step

HOLD = -1  # as a step's way
ROOT = -1  # before a value's first step
NOWHERE = -2

_OVERBOOKING = 1.5
_LINGERING = 0.15  # the share of history that counts where there is room, since a route can crowd out its own steps

_STEP = np.dtype(
    [
        ("way", np.int32),
        ("resource", np.uint32),
        ("cycle", np.int32),
        ("slot", np.uint32),
        ("point", np.uint32),  # where it leaves the value,
        ("arrival", np.int32),  # in which cycle,
        ("since", np.int32),  # and when the value first got there
        ("before", np.int32),
        ("users", np.int32),
        ("longer", np.int32),  # in a store: the HOLD of the next cycle, or NOWHERE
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


def new_trees(problem: Problem, ii: int, most: int) -> Trees:
    """With room for `most` steps. Pages that are never touched cost nothing."""
    base = base_prices(problem.fabric)
    room = np.repeat([resource.capacity for resource in problem.fabric.network.resources], ii).astype(np.int32)
    bookings = records(room=room, history=np.float32(0), base=np.repeat(base, ii)).reshape(-1, ii)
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


def routes_in(trees: Trees, first_cycle: int) -> dict[int, list[Step]]:
    """Of the edges that have one, with cycles counted from `first_cycle`."""
    used = trees.steps[: trees.counts[0]["used"]]
    ways, befores = used["way"].tolist(), used["before"].tolist()
    steps = list(map(Step, ways, (used["cycle"] - first_cycle).tolist(), strict=True))
    routes = {}
    for edge, number in enumerate(trees.ends.tolist()):
        backwards = []
        while number >= 0:
            if ways[number] != HOLD:
                backwards.append(steps[number])
            number = befores[number]
        if backwards:
            routes[edge] = backwards[::-1]
    return routes


@inlined
def reprice(trees: Trees, resource: int, slot: int) -> None:
    booking = trees.bookings[resource, slot]
    extra = _LINGERING * booking.history if booking.room > 0 else _OVERBOOKING + booking.history
    trees.prices[resource, slot] = booking.base + trees.tolls[resource] + extra


@inlined
def book(trees: Trees, resource: int, slot: int, uses: int) -> float:
    """Adds one use, or with -1 takes one away. Returns the price of that use."""
    before = trees.prices[resource, slot]
    trees.bookings[resource, slot].room -= uses
    reprice(trees, resource, slot)
    return float(before if uses > 0 else trees.prices[resource, slot])


@inlined
def has_room(trees: Trees, steps: int) -> bool:
    counts = trees.counts[0]
    return bool(counts.free + len(trees.steps) - counts.used >= steps)


@inlined
def new_step(
    board: Board, trees: Trees, before: int, way: int, resource: int, cycle: int, point: int, arrival: int
) -> int:
    """A step that is not booked until something is attached to it."""
    counts = trees.counts[0]
    if counts.free:
        counts.free -= 1
        number = trees.free[counts.free]
    else:
        number = counts.used
        counts.used += 1
    step = trees.steps[number]
    step.way, step.resource, step.cycle, step.slot = way, resource, cycle, slot_of(board, cycle)
    step.point, step.arrival, step.since = point, arrival, trees.steps[before].since if way == HOLD else arrival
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
        price += book(trees, step.resource, step.slot, 1)
        if step.way == HOLD:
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
        price += book(trees, step.resource, step.slot, -1)
        if step.way == HOLD:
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

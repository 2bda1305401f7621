"""Estimates how many links a placement needs, before there are routes.

A value with few users pays for the hops to each. A value with many is a *net*: its users share one tree, whose length
is estimated from how its ends are spread along each axis, as sqrt(sum((x - mean)**2)). Eight users in one row then cost
9 hops, and scattered over an 8x8 array 18, which is close to the truth. Moving one end changes only four sums.
"""

import math
from typing import NamedTuple

import numpy as np

from cgra_map.mapper.anneal.jit import Records, inlined, records
from cgra_map.mapper.fabric import Floats, Ints, ints
from cgra_map.mapper.problem import Problem

_FEWEST_USERS = 4  # of a net
_HOPS_PER_SPREAD = math.sqrt(2)  # which is exact for two ends
_SMOOTHING = 0.5  # keeps the first step out of a perfect line from being too dear


class Wires(NamedTuple):
    edge_weights: Floats  # the price of each hop of an edge; 0 within a net
    net_weights: Floats
    nodes: Ints  # with `nets`, lists every end of every net
    nets: Ints


def wires_of(problem: Problem) -> Wires:
    source, target, is_routed = (problem.edge_table[name] for name in ("source", "target", "is_routed"))
    users = np.bincount(source[is_routed], minlength=problem.size)
    is_net = users >= _FEWEST_USERS
    number = np.cumsum(is_net) - 1
    in_net = is_routed & is_net[source]
    edge_weights = np.where(is_routed & ~in_net, 1 / np.sqrt(np.maximum(users[source], 1)), 0.0)
    # A tree reaches each tile only once, however many users are there.
    net_weights = _HOPS_PER_SPREAD * np.sqrt(np.minimum(1, len(problem.fabric.tiles) / users[is_net]))
    nodes = np.concatenate([is_net.nonzero()[0], target[in_net]])
    return Wires(edge_weights, net_weights, ints(nodes), ints(np.concatenate([number[is_net], number[source[in_net]]])))


def new_nets(wires: Wires, places: Records, tiles: Ints) -> Records:
    """The sums for each net, with the nodes on `tiles`."""
    x, y = (places[axis][tiles[wires.nodes]] for axis in "xy")
    terms = {"ends": np.ones(len(x)), "x": x, "y": y, "xx": x * x, "yy": y * y}
    sums = {name: np.bincount(wires.nets, term).astype(np.float64) for name, term in terms.items()}
    return records(weight=wires.net_weights, per_end=1 / sums.pop("ends"), **sums)


def net_lengths(nets: Records) -> Floats:
    spreads = [np.sqrt(nets[axis * 2] - nets[axis] ** 2 * nets["per_end"] + _SMOOTHING) for axis in "xy"]
    return np.asarray(nets["weight"] * sum(spreads))


def places_of(problem: Problem) -> Records:
    x, y = np.array([tile.position for tile in problem.fabric.tiles], np.float64).T
    return records(x=x, y=y)


@inlined
def _spread_change(total: float, squares: float, per_end: float, ends: float, old: float, new: float) -> float:
    if old == new:
        return 0.0
    before = squares - total * total * per_end
    total += ends * (new - old)
    after = squares + ends * (new * new - old * old) - total * total * per_end
    return float(np.sqrt(after + _SMOOTHING) - np.sqrt(before + _SMOOTHING))


@inlined
def net_change(net: Records, ends: float, old: Records, new: Records) -> float:
    """How much longer the net would be if this many of its ends went from one place to another."""
    across = _spread_change(net.x, net.xx, net.per_end, ends, old.x, new.x)
    return float(net.weight * (across + _spread_change(net.y, net.yy, net.per_end, ends, old.y, new.y)))


@inlined
def move_ends(net: Records, ends: float, old: Records, new: Records) -> None:
    net.x += ends * (new.x - old.x)
    net.y += ends * (new.y - old.y)
    net.xx += ends * (new.x * new.x - old.x * old.x)
    net.yy += ends * (new.y * new.y - old.y * old.y)

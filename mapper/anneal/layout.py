"""Gives each node a tile, for short wires, before any node has a cycle.

Moving one node at a time cannot untangle a large graph. So nodes that are joined by private wires are merged into
clusters, again and again, and annealing starts with the largest clusters and ends with single nodes. In a block of a
matrix product, the steps of one sum become a cluster, and the sums that share a load then line up in a row.

A tile may be overfull meanwhile, at a price that rises for as long as it is. A few nodes may still be left over.
"""

from typing import NamedTuple

import numpy as np

from cgra_map.mapper.anneal.chance import below, is_taken, new_chance
from cgra_map.mapper.anneal.clusters import cluster_levels, distinct_nets, neighbours, summed
from cgra_map.mapper.anneal.exact import dot, geometric
from cgra_map.mapper.anneal.jit import Records, entry_point, grouped, indices, inlined, records, wide
from cgra_map.mapper.anneal.wires import Wires, move_ends, net_change, net_lengths, new_nets, places_of, wires_of
from cgra_map.mapper.fabric import Flags, Floats, Ints, ints
from cgra_map.mapper.problem import Problem

_LARGEST_CLUSTER = 0.75  # as a share of a tile's slots
_STARTS = 5  # the largest clusters can freeze the wrong way round, so the best of several starts is kept
_STEPS = 40  # temperatures at each level
# Temperatures and prices are in hops, and are for clusters of one node.
_HOTTEST, _REHEATED, _COLDEST = 1.5, 0.3, 0.15
_FIRST_CROWDING, _CROWDING, _LAST_CROWDING = 0.8, 0.2, 1.0  # for the square of the nodes too many on a tile
_RENT_RISE = 0.7
_NEAR = 9  # how many tiles a move considers, once the array has taken shape
_EASY_TRAFFIC = 0.62  # if the estimate of wire is more than this share of the links, nodes are spread over more tiles


class _Level(NamedTuple):
    clusters: Records
    neighbours: Records  # from each cluster's `first_neighbour` to its `stop_neighbour`
    memberships: Records  # from its `first_net` to its `stop_net`
    nets: Records
    places: Records
    tiles: Records  # by how many nodes each is overfull, and the rent that this has led to
    hops: Ints
    nearest: Records
    allowed: Flags
    chance: Ints


def _level(problem: Problem, wires: Wires, cluster: Ints, tile: Ints, room: Records, chance: Ints) -> _Level:
    count, places = int(cluster.max()) + 1, places_of(problem)
    kinds, allowed = problem.kinds
    member = np.unique(cluster, return_index=True)[1]
    owners, others, weights = neighbours(problem, wires, cluster)
    members, nets, ends = summed(cluster[wires.nodes], wires.nets, np.ones(len(wires.nets)))
    _, first_neighbour, stop_neighbour = grouped(owners, count)
    _, first_net, stop_net = grouped(members, count)
    clusters = records(
        tile=indices(tile[member]),
        kind=indices(kinds[member]),
        size=np.bincount(cluster, problem.busy),
        first_neighbour=first_neighbour,
        stop_neighbour=stop_neighbour,
        first_net=first_net,
        stop_net=stop_net,
    )
    return _Level(
        clusters=clusters,
        neighbours=records(cluster=indices(others), weight=weights),
        memberships=records(net=indices(nets), ends=ends),
        nets=new_nets(wires, places, tile),
        places=places,
        tiles=room,
        hops=problem.fabric.hops,
        nearest=indices(problem.fabric.nearest),
        allowed=allowed,
        chance=chance,
    )


@inlined
def _crowding_change(tile: Records, added: float, crowding: float) -> float:
    before = tile.excess + tile.rent / crowding
    return float(crowding * (max(0.0, before + added) ** 2 - max(0.0, before) ** 2))


@inlined
def _wire_change(level: _Level, cluster: Records, tile: int) -> float:
    total = 0.0
    for position in range(cluster.first_neighbour, cluster.stop_neighbour):
        neighbour = level.neighbours[position]
        there = level.clusters[neighbour.cluster].tile
        total += neighbour.weight * (level.hops[tile, there] - level.hops[cluster.tile, there])
    for position in range(cluster.first_net, cluster.stop_net):
        member = level.memberships[position]
        total += net_change(level.nets[member.net], member.ends, level.places[cluster.tile], level.places[tile])
    return total


@entry_point
def _cool(level: _Level, moves: int, temperature: float, reach: int, crowding: float) -> None:
    """One temperature's moves. Then adjusts each tile's rent."""
    for _ in range(moves):
        cluster = level.clusters[below(level.chance, len(level.clusters))]
        anchor, choices = cluster.tile, wide(cluster.stop_neighbour) - wide(cluster.first_neighbour)
        if choices and below(level.chance, 2):
            anchor = level.clusters[
                level.neighbours[cluster.first_neighbour + below(level.chance, choices)].cluster
            ].tile
        tile = level.nearest[anchor, below(level.chance, reach)]
        if not level.allowed[cluster.kind, tile]:
            tile = level.nearest[anchor, below(level.chance, len(level.tiles))]
        if tile == cluster.tile or not level.allowed[cluster.kind, tile]:
            continue
        old, new = level.tiles[cluster.tile], level.tiles[tile]
        change = _crowding_change(new, cluster.size, crowding) + _crowding_change(old, -cluster.size, crowding)
        if is_taken(level.chance, change + _wire_change(level, cluster, tile), temperature):
            for position in range(cluster.first_net, cluster.stop_net):
                member = level.memberships[position]
                move_ends(level.nets[member.net], member.ends, level.places[cluster.tile], level.places[tile])
            old.excess -= cluster.size
            new.excess += cluster.size
            cluster.tile = tile
    for number in range(len(level.tiles)):
        each = level.tiles[number]
        each.rent = max(0.0, each.rent + _RENT_RISE * crowding * each.excess)


def _anneal(level: _Level, sweeps: int, is_first: bool, is_last: bool) -> None:
    sizes, tiles = level.clusters["size"], len(level.tiles)
    size = float((sizes**2).sum() / sizes.sum())  # of the cluster that the average node is in
    temperatures = geometric(_HOTTEST if is_first else _REHEATED, _COLDEST, _STEPS)
    crowding = _FIRST_CROWDING if is_first else _CROWDING
    crowdings = geometric(crowding, _LAST_CROWDING if is_last else crowding, _STEPS)
    for step in range(_STEPS):
        reach = max(_NEAR, int(tiles * (1 - step / _STEPS))) if is_first else _NEAR
        _cool(
            level, len(sizes) * sweeps // _STEPS, size * temperatures[step], min(tiles, reach), crowdings[step] / size
        )


def _length(level: _Level) -> float:
    clusters, others = level.clusters, level.neighbours
    here = np.repeat(clusters["tile"], clusters["stop_neighbour"] - clusters["first_neighbour"])
    both_ways = dot(others["weight"], level.hops[here, clusters["tile"][others["cluster"]]])
    return float(both_ways / 2 + net_lengths(level.nets).sum())


def _merit(level: _Level) -> float:
    """Overfull tiles shorten the wires, by about twice the rent for each node."""
    return _length(level) + 2 * dot(level.tiles["rent"], level.tiles["excess"])


def _slots_to_leave(problem: Problem, ii: int, level: _Level) -> Floats:
    """On each tile. Over twice the area, there are twice the links for wires that are only sqrt(2) as long."""
    fabric, work = problem.fabric, sum(problem.busy)
    traffic = _length(level) * len(fabric.tiles) / (work * max(1, len(fabric.array.links)))
    fill = max(work / (len(fabric.tiles) * ii), (_EASY_TRAFFIC / max(traffic, _EASY_TRAFFIC)) ** 2)
    is_scarce = level.allowed[~level.allowed.all(axis=1)].any(axis=0)  # such as the tiles that reach memory
    return np.where(is_scarce, 0.0, ii * (1 - fill))


def lay_out(problem: Problem, ii: int, seed: int, sweeps: int) -> Ints:
    """Each node's tile. `sweeps` is the number of moves tried for each cluster at each level."""
    wires, chance, tiles = wires_of(problem), new_chance(seed), len(problem.fabric.tiles)
    random = np.random.default_rng(seed)
    kinds, allowed = problem.kinds
    cluster, *finer = cluster_levels(problem, wires, _LARGEST_CLUSTER * ii, random)
    starts = []
    for _ in range(_STARTS):
        tile = ints((allowed[kinds] * (1 + random.random((cluster.max() + 1, tiles))[cluster])).argmax(axis=1))
        room = records(excess=np.bincount(tile, problem.busy, tiles) - ii, rent=0.0)
        starts.append(_level(problem, distinct_nets(wires, cluster, random), cluster, tile, room, chance))
        _anneal(starts[-1], sweeps, is_first=True, is_last=False)
    level = min(starts, key=_merit)
    if (spare := _slots_to_leave(problem, ii, level)).max() >= 1:
        level.tiles["excess"] += spare
        _anneal(level, sweeps, is_first=False, is_last=False)
    for smaller in finer or [cluster]:
        tile, cluster = ints(level.clusters["tile"][cluster]), smaller
        level = _level(problem, distinct_nets(wires, cluster, random), cluster, tile, level.tiles, chance)
        _anneal(level, sweeps, is_first=False, is_last=len(level.clusters) == problem.size)
    return ints(level.clusters["tile"])

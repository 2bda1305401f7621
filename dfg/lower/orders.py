"""The orders that keep memory as the source has it."""

from collections.abc import Iterator

import networkx as nx

from cgra_map.dfg.graph import Graph, Order
from cgra_map.dfg.ir.tree import Effect
from cgra_map.dfg.loops.copies import ANY_TIME, Copies
from cgra_map.dfg.loops.dependence import HORIZON, Access, Dependences


def effect_orders(dependences: Dependences, copies: Copies | None) -> Iterator[tuple[Effect, Effect, int]]:
    """Each (before, after, ticks). Two accesses meet only where both analyses allow it."""

    def carried(a: Access, b: Access, fewest: int | None) -> int | None:
        own = fewest and dependences.carried_distance(a, b)
        return max(own, min(fewest, HORIZON)) if own and fewest else None

    for position, b in enumerate(dependences.accesses):
        for a in dependences.accesses[:position]:
            if "store" not in (a.effect.op, b.effect.op) or a.groups.isdisjoint(b.groups):
                continue
            forward = copies.meeting(a.effect, b.effect) if copies else ANY_TIME
            backward = copies.meeting(b.effect, a.effect) if copies else ANY_TIME
            are_exclusive = a.effect.is_exclusive and b.effect.is_exclusive and a.nest == b.nest
            is_together = (forward.in_one_iteration or backward.in_one_iteration) and not are_exclusive
            if is_together and dependences.meet_in_one_iteration(a, b):
                apart = any(x != y for x, y in zip(a.phases, b.phases, strict=False))
                yield a.effect, b.effect, int(apart)
            elif distance := carried(a, b, forward.ticks):
                yield a.effect, b.effect, distance
            if distance := carried(b, a, backward.ticks):
                yield b.effect, a.effect, distance


def needed_orders(graph: Graph, orders: list[Order]) -> list[Order]:
    """Leaves out each order that a path of uses and other orders already keeps."""
    graph.orders = orders
    within = graph.dependences(carried=False)
    later: dict[int, set[int]] = {}
    for node in reversed(list(nx.topological_sort(within))):
        later[node] = {node}.union(*(later[successor] for successor in within[node]))
    used = {(use.node, user) for user, _, use in graph.edges() if not use.distance}
    kept = [
        order
        for order in orders
        if not order.distance
        and (order.before, order.after) not in used
        and not any(order.after in later[other] for other in within[order.before] if other != order.after)
    ]
    # A path from a store starts with an order, so it is as slow as the order that it replaces.
    carried: list[Order] = []
    span = {order: len(later[order.before]) - len(later[order.after]) for order in orders if order.distance}
    for order in sorted(span, key=lambda order: (order.distance, span[order])):
        if order.after not in later[order.before] and not any(
            other.before in later[order.before] and order.after in later[other.after] for other in carried
        ):
            carried.append(order)
    return kept + carried

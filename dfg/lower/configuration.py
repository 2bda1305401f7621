"""The graph of one configuration: the passes from a loop tree to a checked graph, in order."""

import networkx as nx

from cgra_map.dfg.graph import Graph, Order
from cgra_map.dfg.interface import Interface
from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.check import check_tick, check_tree
from cgra_map.dfg.ir.tree import Program
from cgra_map.dfg.loops.dependence import Dependences
from cgra_map.dfg.lower.balance import balance
from cgra_map.dfg.lower.flatten import flatten
from cgra_map.dfg.lower.narrow import narrow
from cgra_map.dfg.lower.predicate import Predicator


def _needed_orders(graph: Graph, orders: list[Order]) -> list[Order]:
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


def build_graph(build: Builder, program: Program, interface: Interface) -> Graph:
    tick = check_tick(narrow(build, balance(build, flatten(build, check_tree(program), interface))))
    graph, placed, end = Predicator(build, tick, interface).run()
    graph.drop_unused([end, *(node for effect, node in placed.items() if effect.op == "store")])
    if len(graph.nodes) > build.hints.most_nodes:
        graph.is_oversized = True
        return graph.renumbered()
    placed = {effect: node for effect, node in placed.items() if node in graph.nodes}
    orders = [
        Order(placed[before], placed[after], distance)
        for before, after, distance in Dependences(build, program.body, interface).orders()
        if before in placed and after in placed
    ]
    graph.orders = _needed_orders(graph, orders + [Order(node, end, 0) for node in placed.values()])
    graph.check()
    return graph.renumbered()

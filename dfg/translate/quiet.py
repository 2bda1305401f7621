"""Finds the carried floats that are never a signalling NaN. Adding -0 to one of those changes no bit."""

from cgra_map.dfg.ir.tree import Item, all_loops, reachable
from cgra_map.dfg.ir.value import Value


def mark_quiet_leaves(body: list[Item]) -> None:
    """Assumes that all are, and gives up each that may take a value that is not."""
    sources: dict[Value, list[Value]] = {}
    for loop in all_loops(body):
        sources |= {carry.value: [carry.first, carry.next] for carry in loop.carries}
        sources |= {leaf: [value] for leaf, value in loop.exits.items()}
    selects = [each for each in reachable(x for values in sources.values() for x in values) if each.op == "sel"]
    sources |= {each: list(each.args[1:]) for each in selects}
    quiet = set(sources)
    while lost := {each for each in quiet if not all(x in quiet or x.is_quiet for x in sources[each])}:
        quiet -= lost
    for each in quiet:
        each.is_quiet = True

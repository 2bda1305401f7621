"""Why a mapping has its II, and what would lower it."""

from collections import Counter
from dataclasses import dataclass

from cgra_map.arch.array import Array
from cgra_map.dfg.errors import Location
from cgra_map.dfg.graph import Node
from cgra_map.dfg.operations import LOADS, STORES
from cgra_map.mapper.plan.result import Configuration
from cgra_map.mapper.reasons import remedy_for_shortage, what_binds

_MOST_STEPS = 4  # in a recurrence that is told operation by operation
_MOST_LINES = 4
_COUNTER_CYCLE = 2  # operations: a phi and an add, which a counter unit replaces
_USE_AUTO = "so use --unroll auto to share it among iterations"


@dataclass(frozen=True)
class Limit:
    kind: str  # recurrence, memory dependence, memory ports, memory banks, units, tiles, routing or switches
    cause: str
    remedy: str


def _step(node: Node) -> str:
    return f"{node.role} (line {node.location.line})" if node.location.line else node.role


def _subject(node: Node) -> str:
    if node.lineage:
        return node.lineage.operation.words
    return {"control": "loop control", "address": "addresses"}.get(node.purpose, node.opcode)


def _by_source_line(chain: list[Node]) -> str:
    """Each line of a long chain, with what most of its operations there are copies of."""
    lines: dict[Location | str, list[Node]] = {}
    for node in chain:
        location = node.lineage.operation.location if node.lineage else node.location
        lines.setdefault(location if location.line else _subject(node), []).append(node)
    has_one_file = len({place.file for place in lines if isinstance(place, Location)}) == 1
    parts = []
    for place, nodes in sorted(lines.items(), key=lambda entry: -len(entry[1]))[:_MOST_LINES]:
        ((subject, _),) = Counter(map(_subject, nodes)).most_common(1)
        if isinstance(place, Location):
            parts.append(f"{len(nodes)} on {f'line {place.line}' if has_one_file else place} ({subject})")
        else:
            parts.append(f"{len(nodes)} of {subject}")
    more = f", and {len(lines) - _MOST_LINES} more lines" if len(lines) > _MOST_LINES else ""
    return f"a chain of {len(chain)} operations feeds the next iteration: {', '.join(parts)}{more}"


def _chain_text(chain: list[Node]) -> str:
    if len(chain) > _MOST_STEPS:
        return _by_source_line(chain)
    return " -> ".join([*map(_step, chain), "next iteration"])


def _memory_remedy(chain: list[Node], is_chosen: bool) -> str:
    accesses = [node for node in chain if node.opcode in LOADS | STORES]
    names = " and ".join(sorted({node.buffer or node.role for node in accesses}))
    if any(node.is_indirect for node in accesses):
        advice = "data decides their places, so split the updates over several buffers"
    elif is_chosen:
        advice = "if no iteration needs what an earlier one stored, write the results to another buffer"
    else:
        advice = "use --unroll auto, which can test sizes at launch and so tell more accesses apart"
    return f"the accesses to {names} may meet, and more tiles will not help; {advice}"


def _recurrence(configuration: Configuration, array: Array, is_chosen: bool) -> Limit:
    cycle, nodes = configuration.bounds.cycle, configuration.graph.nodes
    start = next(at for at, edge in enumerate(cycle) if edge.distance) + 1
    chain = [nodes[edge.source] for edge in (*cycle[start:], *cycle[:start])]
    cause = _chain_text(chain)
    slow = sorted({node.opcode for node in chain if array.latency(node.opcode) > 1})
    faster = f"lower the latency of {', '.join(slow)}; or " if slow else ""
    if not all(edge.is_routed for edge in cycle):
        return Limit("memory dependence", cause, faster + _memory_remedy(chain, is_chosen))
    if all(node.purpose == "control" for node in chain):
        remedy = "this is loop control, " + ("which this tile already shares" if is_chosen else _USE_AUTO)
        if "counter" not in array.opcodes and len(chain) <= _COUNTER_CYCLE:
            remedy += "; or add `counter` to the array's operations"
    elif any(node.opcode.endswith("fadd") for node in chain) and (is_chosen or configuration.copies > 1):
        remedy = "floats are added in the source's order; --fast-math, or -ffast-math for IR, lets a sum be regrouped"
    elif is_chosen:
        remedy = "shorten this chain in the kernel, or declare a custom operation for part of it"
    else:
        remedy = "shorten this chain in the kernel, declare a custom operation for part of it, or use --unroll auto"
    return Limit("recurrence", cause, faster + remedy)


def _resources(configuration: Configuration) -> Limit:
    bounds = configuration.bounds
    cause, goal = what_binds(bounds, recurrences=False), max(1, bounds.units - 1)
    needed = -(-bounds.unit_demand // goal)
    enough = f"{needed} tiles for II {goal}"
    if bounds.units == 1:
        return Limit("tiles", cause, "II cannot go below 1; unroll to do more in each cycle")
    if bounds.unit_kind == "memory":
        return Limit("memory ports", cause, f"list more tiles under `memory: tiles` ({enough}), or access memory less")
    if bounds.unit_kind in ("loads", "stores"):
        return Limit("memory banks", cause, f"raise `memory: banks` ({needed} for II {goal}), or access memory less")
    if bounds.unit_kind == "tiles":
        return Limit("tiles", cause, f"add rows or columns ({enough}), or fuse operations into custom ones")
    if bounds.unit_kind == "unpipelined":
        return Limit("units", cause, "take it out of `unpipelined`, or lower its latency")
    if bounds.unit_kind == "ordered":
        return Limit(
            "memory dependence", cause, "this array keeps order only within a tile; make fewer stores an iteration"
        )
    return Limit("units", cause, f"give more tiles {bounds.unit_kind} ({enough})")


def limits_of(configuration: Configuration, array: Array, is_chosen: bool) -> list[Limit]:
    """Everything that holds II where it is. All must go for it to drop. `is_chosen`: the tiling was not the user's."""
    bounds, ii = configuration.bounds, configuration.program.ii
    if configuration.is_one_of_several and configuration.stage and not configuration.stage.loops:
        cause = "it has no loop, so it takes its pipeline and a switch at any II"
        return [
            Limit("switches", cause, "add tiles or control words, so that more fits in one; or lower `switch_cycles`")
        ]
    if bounds.ii < ii <= configuration.calm_ii:
        cause = "at a lower II, accesses would meet in a bank and stall the array"
        return [Limit("memory banks", cause, "raise `memory: banks`, or change `interleave`")]
    if ii > bounds.ii:
        shortage = configuration.shortage
        cause = f"the bound is {bounds.ii}, but " + (
            f"{shortage.value} ran out below II {ii}" if shortage else "no lower II was reached"
        )
        return [
            Limit("routing", cause, f"{remedy_for_shortage(shortage)}; another --seed or more time may also do better")
        ]
    if bounds.proofs:
        return [Limit("routing", what_binds(bounds), remedy_for_shortage(bounds.proofs[-1].resources[0]))]
    limits = [_recurrence(configuration, array, is_chosen)] if bounds.cycle and bounds.recurrence == ii else []
    if bounds.units == ii:
        limits.append(_resources(configuration))
    return limits

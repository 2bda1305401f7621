"""The shape of a function's control flow: its loops, and within each the order of blocks and inner loops."""

from dataclasses import dataclass, field

import networkx as nx

from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.read.llvm.syntax import Function, Instruction, Literal
from cgra_map.dfg.read.llvm.text import source_name

MAX_NESTING = 12
RETURN, NEVER = "\nreturn", "\nnever"  # no block can have these names

Edge = tuple[str, str]


@dataclass(eq=False)
class Region:
    """The function, or one loop of it."""

    header: str
    blocks: set[str]
    children: dict[str, Region] = field(default_factory=dict)  # by header
    parts: list[str] = field(default_factory=list)  # its own blocks and its children's headers, in running order
    dominator: dict[str, str] = field(default_factory=dict)
    follows_dominator: set[str] = field(default_factory=set)  # parts that run whenever their dominator does


def _exits_for_endless_loops(function: Function, graph: nx.DiGraph[str], returning: set[str]) -> set[str]:
    """Gives each loop that has no way out one that is never taken. LLVM leaves such loops on impossible paths."""
    cycles = nx.strongly_connected_components(graph.subgraph(set(graph) - returning))
    stuck = sorted(min(cycle) for cycle in cycles if len(cycle) > 1 or graph.has_edge(*cycle, *cycle))
    if not stuck:
        return set()
    function.blocks[NEVER] = [Instruction("ret", operands=[Literal(function.returns, None)])]
    graph.add_edges_from([(NEVER, RETURN), *((name, NEVER) for name in stuck)])
    return nx.ancestors(graph, RETURN)


def successors(function: Function) -> nx.DiGraph[str]:
    """The flow graph, without the paths that the IR promises are never taken."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    entry = next(iter(function.blocks))
    graph.add_nodes_from([entry, RETURN])
    for name, block in function.blocks.items():
        graph.add_edges_from((name, target) for target in ([RETURN] if block[-1].opcode == "ret" else block[-1].labels))
    returning = nx.ancestors(graph, RETURN) | {RETURN}
    if entry not in returning:
        advice = "give every loop an exit, and check it for undefined behaviour"
        raise UnsupportedError("a function that never returns", advice, function.location)
    returning |= _exits_for_endless_loops(function, graph, returning)
    for name in sorted(nx.descendants(graph, entry) - returning):
        for call in function.blocks[name]:
            if call.callee and (not call.callee.startswith("llvm.") or call.callee.endswith("trap")):
                advice = "return an error code instead, or compile with -DNDEBUG if this is an assert"
                raise UnsupportedError(
                    f"the call to {source_name(call.callee)} on a path that ends the program", advice, call.location
                )
    live = returning & (nx.descendants(graph, entry) | {entry})
    graph.remove_nodes_from([name for name in list(graph) if name not in live])
    return graph


def analyse(function: Function, graph: nx.DiGraph[str]) -> Region:
    position = {name: number for number, name in enumerate(function.blocks)}

    def region(header: str, blocks: set[str], depth: int) -> Region:
        if depth > MAX_NESTING:
            location = function.blocks[header][0].location
            raise UnsupportedError(f"loops nested more than {MAX_NESTING} deep", "merge some levels", location)
        made = Region(header, blocks)
        forward: nx.DiGraph[str] = nx.DiGraph()
        forward.add_nodes_from(sorted(blocks, key=position.__getitem__))
        forward.add_edges_from((a, b) for a, b in graph.edges(list(forward)) if b in blocks and b != header)
        part_of = {name: name for name in blocks}
        for cycle in nx.strongly_connected_components(forward):
            entries = [name for name in cycle if any(source not in cycle for source in forward.pred[name])]
            if len(entries) > 1:
                location = function.blocks[min(entries, key=position.__getitem__)][0].location
                advice = "enter the loop only at its top, without a goto or case label into it"
                raise UnsupportedError("irreducible control flow", advice, location)
            if entries and (len(cycle) > 1 or forward.has_edge(entries[0], entries[0])):
                made.children[entries[0]] = region(entries[0], cycle, depth + 1)
                part_of |= dict.fromkeys(cycle, entries[0])
        parts: nx.DiGraph[str] = nx.DiGraph()
        for a, b in graph.edges(list(forward)):
            target = part_of[b] if b in blocks and b != header else RETURN
            if target != part_of[a]:
                parts.add_edge(part_of[a], target)
        made.parts = list(nx.lexicographical_topological_sort(parts, lambda name: position.get(name, 0)))[:-1]
        made.dominator = nx.immediate_dominators(parts, header)
        post_dominator = nx.immediate_dominators(parts.reverse(), RETURN)
        made.follows_dominator = {part for part in made.parts[1:] if post_dominator[made.dominator[part]] == part}
        return made

    return region(next(iter(function.blocks)), set(graph) - {RETURN}, 0)

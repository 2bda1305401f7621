"""Maps the stages that have no loop. Each runs for one iteration, so one that is too big can be cut anywhere."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from cgra_map.dfg.graph import Graph, Use
from cgra_map.dfg.interface import Symbol
from cgra_map.dfg.loops.variants import Stage
from cgra_map.dfg.operations import LOADS, STORES
from cgra_map.mapper.fit.passes import computable, finished
from cgra_map.mapper.fit.slices import CELL_BYTES, LABEL, Progress, Slicer, can_be_sliced
from cgra_map.mapper.plan.candidate import Candidate, Mapped
from cgra_map.mapper.reasons import NoMappingError, not_found, too_big
from cgra_map.mapper.search import Search
from cgra_map.mapper.solution import Solution, solution_of
from cgra_map.mapper.target import Target
from cgra_map.mapper.task import Effort, Task

_SMALL = 40  # operations; such a graph is tried at its bound first
_FULLEST = 0.8  # the share of its slots that a graph fills, at the II that is tried
_DEEPEST = 4  # IIs; in a longer pipeline, values wait for longer than they can easily be kept
_SHRINK, _SHRINK_AFTER_FAILING = 0.85, 0.6

Slice = tuple[Target, Solution]
Known = dict[Hashable, Solution | None]  # by the shape of the graph


def _easy_ii(target: Target) -> int:
    """II costs such a stage nothing, and a high one is the quickest to map."""
    return max(round(target.bounds.ii / _FULLEST), -(-target.problem.depth // _DEEPEST))


def _is_easy(target: Target) -> bool:
    return target.fits and _easy_ii(target) <= target.highest_ii


def _solution(search: Search, target: Target) -> Solution | None:
    if target.problem.size > search.mapper.most_operations:
        return None
    first = target.best_ii if target.problem.size <= _SMALL else _easy_ii(target)
    for ii in sorted({first, min(first + 1, target.highest_ii), target.highest_ii}):
        if found := search.try_ii(target, ii, Effort.QUICK):
            return found
    search.stop_if_spent(target.problem.graph.name)
    return None


def _shape(graph: Graph) -> Hashable:
    nodes = tuple(
        (node.opcode, *(x if isinstance(x, Use) else None for x in node.operands)) for node in graph.nodes.values()
    )
    return nodes, tuple(graph.orders)


def _slice_solution(search: Search, target: Target, known: Known) -> Solution | None:
    """Long substitutes repeat, and so do their slices."""
    shape = _shape(target.problem.graph)
    if earlier := known.get(shape):
        again = solution_of(Task(target.problem, earlier.ii), earlier.placement)
        return again if isinstance(again, Solution) else None
    known[shape] = _solution(search, target)
    return known[shape]


def _slices(search: Search, slicer: Slicer, whole: Target, known: Known) -> Iterator[tuple[Slice, Progress]]:
    """Each as long as is easy to map."""
    fabric, progress = whole.problem.fabric, Progress()
    longest = max(1, int(_FULLEST * len(fabric.tiles) * whole.highest_ii))
    while not slicer.is_done(progress):
        length, found = longest, None
        while not found:
            graph, after = slicer.next_slice(progress, length)
            target = Target.of_fitted(finished(graph, fabric.array), fabric, whole.custom)
            taken, is_tried = after.position - progress.position, _is_easy(target) or (length == 1 and target.fits)
            found = _slice_solution(search, target, known) if is_tried else None
            if not found and length == 1:
                raise NoMappingError(not_found(target, search.mapper.name) if target.fits else too_big(whole))
            length = max(1, int(taken * (_SHRINK_AFTER_FAILING if is_tried else _SHRINK)))
        yield (target, found), (progress := after)


def _mapped_stage(
    search: Search, stage: Stage, target: Target, buffer: str, known: Known
) -> tuple[list[Slice], list[Symbol]]:
    if stage.loops:
        return [(target, search.first_mapping(target))], []
    if _is_easy(target) and (found := _solution(search, target)):
        return [(target, found)], []
    array = target.problem.fabric.array
    graph = computable(stage.graph, array, target.custom)
    has_memory = not (array.opcodes.isdisjoint(LOADS) or array.opcodes.isdisjoint(STORES))
    if not has_memory or not can_be_sliced(graph):
        return [(target, search.first_mapping(target))], []
    slices, progress = zip(*_slices(search, Slicer(graph, array, buffer), target, known), strict=True)
    return list(slices), [Symbol(buffer, "private", "", LABEL, CELL_BYTES * max(1, len(progress[-1].cells)))]


def loops_fit(candidate: Candidate) -> bool:
    stages = zip(candidate.variant.stages, candidate.targets, strict=True)
    return all(target.fits if stage.loops else not stage.graph.is_oversized for stage, target in stages)


def mapping_in_slices(search: Search, candidate: Candidate) -> Mapped:
    """Its variant has a stage for each slice."""
    variant, spills = candidate.variant, list(candidate.variant.spills)
    slices: dict[int, list[Slice]] = {}
    known: Known = {}
    # Loops come first, since slices can be made shorter and they cannot.
    for at, stage in sorted(enumerate(variant.stages), key=lambda entry: not entry[1].loops):
        slices[at], buffers = _mapped_stage(
            search, stage, candidate.targets[at], f"{variant.part.name}.slices{at}", known
        )
        spills += buffers
    starts = [sum(len(slices[each]) for each in range(at)) for at in range(len(slices) + 1)]
    stages = []
    for at, stage in enumerate(variant.stages):
        stages += [replace(stage, successors=(following,)) for following in range(starts[at] + 1, starts[at + 1])]
        stages.append(replace(stage, successors=tuple(starts[each] for each in stage.successors)))
    targets, solutions = zip(*(each for at in sorted(slices) for each in slices[at]), strict=True)
    sliced = replace(candidate, variant=replace(variant, stages=stages, spills=spills), targets=list(targets))
    return Mapped(sliced, list(solutions))

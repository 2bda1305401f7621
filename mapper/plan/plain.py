"""A first mapping of one part, at a fixed unrolling. What is too big for one configuration is spread over several."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.ir.tree import nests_in
from cgra_map.dfg.loops.tiling import Step, Tiling, unrolled
from cgra_map.dfg.loops.variants import Part, Stage
from cgra_map.mapper.fabric import Fabric
from cgra_map.mapper.plan.candidate import Candidate, Mapped
from cgra_map.mapper.plan.once import loops_fit, mapping_in_slices
from cgra_map.mapper.plan.workload import Workload
from cgra_map.mapper.reasons import CutShortError, NoMappingError, too_big
from cgra_map.mapper.search import Search
from cgra_map.mapper.target import Target

_COMFORTABLE = 0.6  # the share of the control memory up to which two parts may share it
_MOST_FAILURES = 3  # of forms that fit the bounds, and yet were not mapped
_FAR_TOO_BIG = 2  # times the slots of the control memory
_MOST_VALUES = 400  # in one stretch of code outside loops, so that its accesses are quick to order
MAX_CONFIGURATIONS = 1024


def one_configuration(part: Part, fabric: Fabric, workload: Workload, copies: int = 1) -> Candidate:
    """In whichever form promises fewer cycles."""
    tiling = unrolled(part.program.body, copies)
    forms = [Candidate.of(part.lower(tiling), fabric, workload)]
    (target,) = forms[0].targets
    if part.has_data_dependent_nest or (not target.fits and target.bounds.units <= target.highest_ii):
        with suppress(UnsupportedError):
            forms.append(Candidate.of(part.lower(replace(tiling, apart=True)), fabric, workload))
    return min([each for each in forms if each.fits] or forms[:1], key=lambda each: each.likely_cycles)


def is_comfortable(candidate: Candidate) -> bool:
    return all(target.fits and target.bounds.ii <= _COMFORTABLE * target.highest_ii for target in candidate.targets)


def _spread_tilings(part: Part, copies: int) -> Iterator[Tiling]:
    """With ever more of the loops repeated, from the outside in; each also with its other code cut off."""
    depths = [len(nest) for nest in nests_in(part.program.body)]
    for depth in range(1 + (max(depths, default=0) if copies == 1 else 0)):
        tiling = unrolled(part.program.body, copies)
        if depth:
            yield (tiling := Tiling(tuple(Step(is_repeated=each <= depth) for each in depths)))
        yield replace(tiling, most_values=_MOST_VALUES)


def _is_far_too_big(stage: Stage, whole: Target) -> bool:
    """By what the kernel's operations became in the whole graph, since fitting thousands again takes seconds."""
    sizes = Counter(node.lineage.operation for node in whole.problem.graph.nodes.values() if node.lineage)
    operations = {node.lineage.operation for node in stage.graph.nodes.values() if node.lineage}
    return sum(sizes[each] for each in operations) > _FAR_TOO_BIG * len(whole.problem.fabric.tiles) * whole.highest_ii


def _loop_shapes(candidate: Candidate) -> tuple[tuple[int, int], ...]:
    stages = zip(candidate.variant.stages, candidate.targets, strict=True)
    return tuple((target.problem.size, target.problem.depth) for stage, target in stages if stage.loops)


def plain_mapping(search: Search, part: Part, fabric: Fabric, workload: Workload, copies: int = 1) -> Mapped:
    whole, reasons = one_configuration(part, fabric, workload, copies), []
    tried = set[object]()  # the shapes of each form's loops, which other forms may have too

    def forms() -> Iterator[Candidate]:
        yield whole
        for variant in map(part.lower, _spread_tilings(part, copies)):
            if not any(stage.loops and _is_far_too_big(stage, whole.targets[0]) for stage in variant.stages):
                yield Candidate.of(variant, fabric, workload)

    with suppress(UnsupportedError):  # the array cannot keep some value in memory
        for candidate in forms():
            shapes = _loop_shapes(candidate)
            if shapes not in tried and (len(tried) < _MOST_FAILURES or not shapes) and loops_fit(candidate):
                tried.add(shapes)
                try:
                    if len((mapped := mapping_in_slices(search, candidate)).solutions) <= MAX_CONFIGURATIONS:
                        return mapped
                except CutShortError:
                    raise
                except NoMappingError as error:
                    reasons += [str(error)] if candidate.fits else []
            search.stop_if_spent(part.interface.function)
    reason = reasons[0] if reasons else too_big(whole.targets[0])
    raise NoMappingError(f"{reason}; or lower --unroll" if copies > 1 else reason)

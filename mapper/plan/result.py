"""What planning gives: the configurations, and the order in which they run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import prod

from cgra_map.arch.program.tiles import TileProgram
from cgra_map.dfg.behaviour import Behaviour
from cgra_map.dfg.graph import Graph
from cgra_map.dfg.interface import Interface
from cgra_map.dfg.ir.tree import all_loops, nests_in
from cgra_map.dfg.loops.sizes import Ranges
from cgra_map.dfg.loops.tiling import is_used_up
from cgra_map.dfg.loops.variants import Stage, Variant, interface_of
from cgra_map.mapper.bounds import Bounds, lower_bounds
from cgra_map.mapper.fabric import Fabric
from cgra_map.mapper.plan.candidate import Mapped
from cgra_map.mapper.plan.notes import Nest, nest_notes
from cgra_map.mapper.problem import Problem
from cgra_map.mapper.task import Shortage


@dataclass(frozen=True)
class Configuration:
    graph: Graph
    program: TileProgram
    bounds: Bounds
    shortage: Shortage | None  # what ran out at lower IIs
    made_by: str
    successors: tuple[int, ...] = ()  # positions in the plan; with several, the value that it returns chooses
    stage: Stage | None = None  # None for a bare graph
    custom: Sequence[Behaviour] = ()
    copies: int = 1  # of the innermost body
    jam: int = 1  # iterations of outer loops that those span side by side
    calm_ii: int = 0  # below this, bank conflicts would cost what the lower II saves
    is_one_of_several: bool = False  # that its part of the kernel takes


@dataclass(frozen=True)
class Plan:
    configurations: list[Configuration]
    interface: Interface  # with the buffers that pass values between configurations
    nests: list[Nest] = field(default_factory=list)
    ranges: Ranges = field(default_factory=dict)  # of the sizes for which the tiled form runs, if a test chooses
    factors: frozenset[int] = frozenset()  # the trip counts around which its behaviour changes
    least_cycles: int = 0
    is_exact: bool = False  # whether it always takes just those


def _copies(variant: Variant, stage: Stage) -> tuple[int, int]:
    """In the stage's fullest body: all the copies, and those that come from jamming."""
    steps = dict(zip(variant.part.loops, variant.tiling.steps, strict=True))
    if variant.tiling.peels and stage is not variant.stages[0]:
        return 1, 1
    places = {loop.location for nest in nests_in(list(stage.loops)) for loop in nest}
    figures = [(1, 1)]
    for nest in nests_in(variant.part.program.body):
        kept = [loop for loop in nest if not is_used_up(loop, steps)]
        if (kept and kept[-1].location in places) or (not kept and len(variant.stages) == 1):
            figures.append((prod(steps[loop].factor for loop in nest), prod(steps[loop].factor for loop in kept[:-1])))
    return max(figures)


def _in_sequence(parts: Sequence[Mapped], first: int, fabric: Fabric) -> list[Configuration]:
    """The configurations of parts that run one after the other and end the kernel. `first` is the first's position."""
    configurations: list[Configuration] = []
    end = first + sum(len(mapped.programs) for mapped in parts)
    for mapped in parts:
        start, variant = first + len(configurations), mapped.candidate.variant
        for stage, target, found in zip(variant.stages, mapped.candidate.targets, mapped.solutions, strict=True):
            graph = target.problem.graph
            # The mapping may come from a corner of the array, but its bounds are the whole array's.
            bounds = target.proved_bounds if target.problem.fabric is fabric else lower_bounds(Problem(graph, fabric))
            successors = tuple(start + each for each in stage.successors if start + each != end)
            mapping = graph, found.program, bounds, target.shortage, found.placement.made_by
            configurations.append(
                Configuration(
                    *mapping,
                    successors,
                    stage,
                    target.custom,
                    *_copies(variant, stage),
                    target.best_ii,
                    len(variant.stages) > 1,
                )
            )
    return configurations


def _has_fixed_length(mapped: Mapped) -> bool:
    return all(loop.trips and loop.guard.op == "number" for loop in all_loops(mapped.candidate.variant.tree.body))


def plan_of(parts: list[Mapped], fabric: Fabric, is_chosen: bool) -> Plan:
    """Parts that run one after the other. `is_chosen` is False where the user gave the unrolling."""
    variants = [mapped.candidate.variant for mapped in parts]
    fixed = [mapped.cycles for mapped in parts if _has_fixed_length(mapped)]
    return Plan(
        _in_sequence(parts, 0, fabric),
        interface_of(variants),
        [note for mapped in parts for note in nest_notes(mapped, is_chosen)],
        factors=frozenset(step.factor for variant in variants for step in variant.tiling.steps),
        least_cycles=max(0, round(sum(fixed)) - fabric.array.description.switch_cycles),
        is_exact=len(fixed) == len(parts),
    )


def plan_with_test(test: Mapped, ranges: Ranges, plain: list[Mapped], tiled: list[Mapped], fabric: Fabric) -> Plan:
    """The test returns 1 for sizes in the ranges, which then run the tiled form, and 0 for the others."""
    (first,), plains = _in_sequence([test], 0, fabric), _in_sequence(plain, 1, fabric)
    configurations = [replace(first, successors=(1, 1 + len(plains))), *plains]
    configurations += _in_sequence(tiled, len(configurations), fabric)
    alone = plan_of(tiled, fabric, is_chosen=True)
    interface = interface_of([mapped.candidate.variant for mapped in (*plain, *tiled)])
    return Plan(
        configurations, interface, alone.nests, ranges, alone.factors | {low for low, _ in ranges.values() if low > 0}
    )

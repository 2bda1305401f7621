"""Maps a whole kernel: cuts it into configurations, gets a first mapping of each, then improves them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from cgra_map.arch.array import Array
from cgra_map.arch.program.tiles import TileProgram
from cgra_map.dfg.behaviour import Behaviour
from cgra_map.dfg.errors import InputError, UnsupportedError
from cgra_map.dfg.graph import Graph
from cgra_map.dfg.interface import Interface
from cgra_map.dfg.ir.tree import Loop
from cgra_map.dfg.loops.split import cuts_between_loops
from cgra_map.dfg.loops.variants import Part, Stage, Unrolling
from cgra_map.mapper import unrolling
from cgra_map.mapper.bounds import Bounds, lower_bounds
from cgra_map.mapper.problem import Fabric, Problem
from cgra_map.mapper.search import NoMappingError, Search, Target
from cgra_map.mapper.unrolling import Candidate, Mapped

MAX_CONFIGURATIONS = 64
_CLEAR_GAIN = 1.05
_COMFORTABLE = 0.6  # the share of the control memory beyond which code outside loops is cut off


@dataclass(frozen=True)
class Configuration:
    graph: Graph
    program: TileProgram
    bounds: Bounds
    shortage: str | None  # what ran out at lower IIs
    unrolling: Unrolling = field(default_factory=Unrolling)
    stage: Stage | None = None  # None for a bare graph
    custom: Sequence[Behaviour] = ()

    @property
    def ticks(self) -> float | None:
        """Where they do not depend on the data."""
        return self.stage.ticks if self.stage and self.stage.is_exact else None


def map_graph(graph: Graph, array: Array, search: Search) -> Configuration:
    target = Target.of(graph, Fabric(array))
    program = search.lower(target, search.first_mapping(target))
    return Configuration(target.problem.graph, program, target.bounds, target.shortage)


class _Planner:
    def __init__(self, array: Array, factor: int | None, search: Search) -> None:
        self.fabric, self.factor, self.search = Fabric(array), factor, search

    def base(self, part: Part, fabric: Fabric | None = None) -> Candidate:
        """The part at the given factor or not unrolled, in whichever form promises fewer cycles."""
        fabric, factor = fabric or self.fabric, self.factor or 1
        forms = [Candidate.of(part.lower(Unrolling(factor)), fabric)]
        if part.has_data_dependent_nest or (
            not forms[0].fits and forms[0].targets[0].bounds.units <= forms[0].targets[0].highest_ii
        ):
            with suppress(UnsupportedError):
                forms.append(Candidate.of(part.lower(Unrolling(factor, apart=True)), fabric))
        return min([each for each in forms if each.fits] or forms[:1], key=Candidate.likely_cycles)

    def candidates(self, part: Part, fabric: Fabric) -> list[Candidate]:
        return [
            self.base(part, fabric),
            *([] if self.factor else unrolling.unrolled_candidates(self.search, part, fabric)),
        ]

    def likely_cycles(self, part: Part) -> float:
        fitting = [each.likely_cycles() for each in self.candidates(part, self.fabric) if each.fits]
        return min(fitting, default=float("inf"))

    def between_loops(self, kernel: Part) -> list[Part]:
        """A configuration for each loop, except where two short ones cost less together than a switch does."""
        cuts, switch = cuts_between_loops(kernel.program.body), self.fabric.array.description.switch_cycles
        if not cuts:
            return [kernel]
        parts = kernel.cut(cuts)
        for cut in list(cuts):
            at = cuts.index(cut)
            apart = [self.likely_cycles(part) for part in parts[at : at + 2]]
            if min(apart) < 3 * switch:
                joined = kernel.cut([other for other in cuts if other != cut])
                if self.is_comfortable(joined[at]) and self.likely_cycles(joined[at]) <= sum(apart) + switch:
                    cuts.remove(cut)
                    parts = joined
        return parts

    def is_comfortable(self, part: Part) -> bool:
        target = self.base(part).targets[0]
        return target.fits and target.bounds.ii <= _COMFORTABLE * target.highest_ii

    def halves(self, part: Part) -> list[Part]:
        """Cuts off the longer stretch of code outside the loops; nothing if there is none."""
        body = part.program.body
        loops = [at for at, item in enumerate(body) if isinstance(item, Loop)]
        cut = len(body) // 2
        if loops:
            cut = loops[0] + 1 if loops[1:] or loops[0] < len(body) - loops[0] - 1 else loops[0]
        halves = part.cut([cut]) if 0 < cut < len(body) else []
        size = self.base(part).size
        return halves if all(self.base(half).size < 0.9 * size for half in halves) else []

    def first_mappings(self, part: Part, room: int) -> list[tuple[Part, Mapped]]:
        failure = None
        if self.is_comfortable(part) or any(isinstance(item, Loop) for item in part.program.body):
            try:
                return [(part, unrolling.first_mapping(self.search, self.base(part)))]
            except NoMappingError as error:
                failure = error
        halves = self.halves(part) if room > 1 and not self.search.budget.is_spent() else []
        if halves:
            return [found for half in halves for found in self.first_mappings(half, room // 2)]
        if failure:
            raise NoMappingError(f"{failure}; or lower --unroll") if (self.factor or 1) > 1 else failure
        return [(part, unrolling.first_mapping(self.search, self.base(part)))]

    def finished(self, part: Part, first: Mapped) -> Mapped:
        if self.factor:
            return unrolling.improved(self.search, first)
        return unrolling.fewest_cycles(self.search, part, first)

    def on_corners(self, part: Part, best: Mapped) -> Mapped:
        """Repeats the search on smaller arrays inside this one, wherever the bounds let them do better."""
        array = self.fabric.array
        for side in range(max(array.description.rows, array.description.columns) - 1, 1, -1):
            corner = array.corner(side)
            if self.search.budget.is_spent() or not corner.tiles or not part.may_beat(best.cycles, len(corner.tiles)):
                break
            fabric = Fabric(corner)
            try:
                candidates = [each for each in self.candidates(part, fabric) if each.fits]
                # The presets' sizes are searched whenever they could win, the others when they are likely to.
                is_preset = side & (side - 1) == 0
                if any(
                    (each.fewest_cycles if is_preset else each.likely_cycles() * _CLEAR_GAIN) < best.cycles
                    for each in candidates
                ):
                    smaller = self.finished(part, unrolling.first_mapping(self.search, self.base(part, fabric)))
                    best = min(best, smaller, key=lambda mapped: mapped.cycles)
            except (NoMappingError, UnsupportedError):
                break
        return best


def map_kernel(kernel: Part, array: Array, factor: int | None, search: Search) -> tuple[list[Configuration], Interface]:
    """`factor` None chooses the unrolling. The interface gains the buffers that pass values between configurations."""
    if len(cuts_between_loops(kernel.program.body)) >= MAX_CONFIGURATIONS:
        raise InputError(f"{kernel.interface.function} has more than {MAX_CONFIGURATIONS} loops in sequence")
    planner = _Planner(array, factor, search)
    firsts = [
        found for part in planner.between_loops(kernel) for found in planner.first_mappings(part, MAX_CONFIGURATIONS)
    ]
    parts, best = [part for part, _ in firsts], [mapped for _, mapped in firsts]
    try:
        for improve in (planner.finished, planner.on_corners):
            for position, part in enumerate(parts):
                best[position] = improve(part, best[position])
    except KeyboardInterrupt:
        search.budget.stopped_by = "interrupt"
    configurations, interface = [], kernel.interface
    for part, mapped in zip(parts, best, strict=True):
        variant = mapped.candidate.variant
        interface = interface.with_buffers([*part.interface.symbols, *variant.spills])
        for position, (stage, program) in enumerate(zip(variant.stages, mapped.programs, strict=True)):
            target, used = mapped.candidate.targets[position], Unrolling() if position else variant.unrolling
            # The mapping may come from a corner of the array, but its bounds are the whole array's.
            bounds = lower_bounds(Problem(target.problem.graph, planner.fabric))
            configurations.append(
                Configuration(target.problem.graph, program, bounds, target.shortage, used, stage, target.custom)
            )
    return configurations, interface

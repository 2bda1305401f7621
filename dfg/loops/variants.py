"""The ways to lower one part of a kernel, each with the ticks that it is expected to take."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import gcd

from cgra_map.dfg.graph import Graph
from cgra_map.dfg.interface import Interface, Symbol
from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.tree import Item, Loop, Program, all_loops, loops_in
from cgra_map.dfg.loops.apart import Separator
from cgra_map.dfg.loops.jam import Jammer, can_jam
from cgra_map.dfg.loops.reuse import Reuser
from cgra_map.dfg.loops.split import cuts_between_loops, split
from cgra_map.dfg.loops.unroll import Unroller, peel_remainder
from cgra_map.dfg.lower.configuration import build_graph

# What a trip count that is only known at run time is taken to be.
NOMINAL_TRIPS = 256
NOMINAL_NESTED_TRIPS = 32
MAX_FACTOR = 128
_USUAL_FACTORS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)


@dataclass(frozen=True)
class Unrolling:
    factor: int = 1  # copies of the innermost body, taken from the loops around it once it is used up
    jam: int = 1  # iterations of the loop around it that run side by side
    remainder: bool = False  # whether left-over iterations get a configuration of their own
    apart: bool = False  # whether the code around inner loops gets ticks of its own

    @property
    def copies(self) -> int:
        return self.factor * self.jam


@dataclass(frozen=True)
class Stage:
    """One configuration, before mapping."""

    program: Program
    graph: Graph
    ticks: float
    is_exact: bool  # whether `ticks` is known rather than assumed


@dataclass(frozen=True)
class Variant:
    unrolling: Unrolling
    stages: list[Stage]
    spills: list[Symbol]


def nominal_trips(items: list[Item]) -> int:
    return NOMINAL_NESTED_TRIPS if any(loop.children for loop in loops_in(items)) else NOMINAL_TRIPS


def expected_ticks(items: list[Item], nested: bool = False) -> float:
    total = 0.0
    for loop in loops_in(items):
        iterations = float(NOMINAL_NESTED_TRIPS if nested else nominal_trips([loop]))
        if loop.limit:
            iterations = min(iterations, (max(1, loop.limit.low) + max(1, loop.limit.high)) / 2)
        total += (loop.trips or (iterations + (loop.step - 1) / 2) / loop.step) * expected_ticks(loop.body, True)
    return max(1.0, total)


def _unfusable(graph: Graph) -> int:
    return sum(node.opcode != "fadd" for node in graph.nodes.values())


def _divisors(number: int) -> list[int]:
    return [divisor for divisor in range(1, min(number, MAX_FACTOR) + 1) if number % divisor == 0]


def _factors(loop: Loop) -> list[int]:
    """The factors that waste nothing on this loop or the ones inside it, and usual ones where those are scarce."""
    inner = [factor for child in loop.children for factor in _factors(child)]
    used = _unrolled_size(loop.body)
    if used is None:
        return inner
    exact = _divisors(loop.trips) if loop.trips else [1]
    usual = [n for n in _USUAL_FACTORS if not any(2 * n <= 3 * d <= 4 * n for d in exact) and n < (loop.trips or n + 1)]
    return inner + [used * factor for factor in exact + usual if used * factor <= MAX_FACTOR]


def _unrolled_size(items: list[Item]) -> int | None:
    sizes = [(loop.trips or 0) * (_unrolled_size(loop.body) or 0) for loop in loops_in(items)]
    return max(sizes, default=1) if all(sizes) else None


@dataclass
class Part:
    """A stretch of the kernel that is mapped by itself."""

    build: Builder
    program: Program
    interface: Interface
    name: str
    _variants: dict[Unrolling, Variant] = field(default_factory=dict)

    @cached_property
    def _jammable(self) -> Loop | None:
        parents = [loop for loop in all_loops(self.program.body) if any(not each.children for each in loop.children)]
        return parents[0] if len(parents) == 1 and can_jam(self.build.fork(), parents[0], self.interface) else None

    def unrollings(self) -> list[list[Unrolling]]:
        """Families of choices, each in order of size."""
        loops = loops_in(self.program.body)
        factors = sorted({factor for loop in loops for factor in _factors(loop)} - {1})
        families = [[Unrolling(factor) for factor in factors]]
        if self.has_data_dependent_nest:
            families.append([Unrolling(factor, apart=True) for factor in factors])
        if len(loops) == 1 and not loops[0].children and loops[0].limit:
            trips = loops[0].trips
            uneven = [n for n in _USUAL_FACTORS if (trips % n and trips > 4 * n if trips else gcd(n, 64) == n)]
            families.append([Unrolling(factor, remainder=True) for factor in uneven])
        if (outer := self._jammable) and outer.trips:
            inner = outer.children[0]
            partial = [factor for factor in (1, *_factors(inner)) if factor < (inner.trips or MAX_FACTOR)]
            for jam in _divisors(outer.trips)[1:5]:
                families.append([Unrolling(factor, jam) for factor in sorted(set(partial))])
        return families

    @property
    def has_data_dependent_nest(self) -> bool:
        inner = [each for loop in loops_in(self.program.body) for each in all_loops(loop.body)]
        controls = [control for each in inner for control in (each.guard, each.limit or each.again)]
        return any(not leaf.is_counter for control in controls for leaf in control.leaves)

    def uses_up_a_loop(self, unrolling: Unrolling) -> bool:
        """Such a factor can end a recurrence that smaller ones only lengthen."""
        sizes = {_unrolled_size([loop]) for loop in all_loops(self.program.body)}
        return not unrolling.remainder and unrolling.factor in sizes

    def may_beat(self, cycles: float, tiles: int) -> bool:
        """Whether so many tiles could run any variant made so far in fewer cycles, even with every float sum fused."""
        return any(
            sum((stage.ticks - 1) * -(-_unfusable(stage.graph) // tiles) for stage in variant.stages) < cycles
            for variant in self._variants.values()
        )

    def lower(self, unrolling: Unrolling) -> Variant:
        if unrolling not in self._variants:
            self._variants[unrolling] = self._lower(unrolling)
        return self._variants[unrolling]

    def _lower(self, unrolling: Unrolling) -> Variant:
        build, program, interface = self.build.fork(), self.program, self.interface
        if unrolling.jam > 1 and (outer := self._jammable):
            program = Jammer(build, outer, unrolling.jam).program(program)
        spills: list[Symbol] = []
        if unrolling.remainder:
            program = peel_remainder(build, program, unrolling.factor)
            programs, spills = split(build, program, cuts_between_loops(program.body), f"{self.name}.rest")
            interface = interface.with_buffers(spills)
        else:
            unroller = Unroller(build, unrolling.factor)
            programs = [unroller.program(program)]
            unrolling = replace(unrolling, factor=unroller.most_copies)
        if unrolling.apart:
            programs = [Separator(build).program(each) for each in programs]
        stages = []
        for each in programs:
            reused = Reuser(build, interface).program(each)
            is_exact = all(loop.trips and loop.guard is build.true for loop in all_loops(reused.body))
            stages.append(Stage(reused, build_graph(build, reused, interface), expected_ticks(reused.body), is_exact))
        return Variant(unrolling, stages, spills)

    def cut(self, positions: list[int]) -> list["Part"]:
        """The parts between these positions in the body. Their interface has the buffers that they share."""
        build = self.build.fork()
        programs, spills = split(build, self.program, positions, self.name)
        interface = self.interface.with_buffers(spills)
        return [Part(build, each, interface, f"{self.name}.part{n}") for n, each in enumerate(programs)]

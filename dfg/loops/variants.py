"""One part of a kernel, and its graphs under a given tiling: the loop passes, in order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from cgra_map.dfg.graph import Graph
from cgra_map.dfg.interface import Interface, Symbol
from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.check import check_tree
from cgra_map.dfg.ir.tick import Tick
from cgra_map.dfg.ir.tree import Loop, Program, all_loops, loops_in
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.loops.apart import Separator
from cgra_map.dfg.loops.copies import Copies
from cgra_map.dfg.loops.counts import Counts
from cgra_map.dfg.loops.distances import Distances
from cgra_map.dfg.loops.peel import peel_remainder
from cgra_map.dfg.loops.products import factor_products
from cgra_map.dfg.loops.repeat import cut_into_pieces
from cgra_map.dfg.loops.reuse import Reuser
from cgra_map.dfg.loops.scatter import Scatterer
from cgra_map.dfg.loops.sizes import Ranges, least_size_for, specialised
from cgra_map.dfg.loops.split import Spills, split
from cgra_map.dfg.loops.tile import tile
from cgra_map.dfg.loops.tiling import Rest, Step, Tiling
from cgra_map.dfg.lower.configuration import build_graph


@dataclass(frozen=True)
class Stage:
    """One configuration, before mapping."""

    program: Program
    tick: Tick
    graph: Graph
    successors: tuple[int, ...]  # positions among its variant's stages; one past the last is what follows them
    owner: Loop | None  # the repeated loop that runs it, in its variant's tree
    loops: list[Loop]  # its own, in that tree

    def runs(self, counts: Counts) -> float:
        return counts.iterations[self.owner] if self.owner else 1

    def ticks(self, counts: Counts) -> float:
        """In all its runs together."""
        return max(self.runs(counts), sum(counts.ticks[loop] for loop in self.loops))


@dataclass(frozen=True)
class Variant:
    part: Part
    tiling: Tiling
    tree: Program  # tiled, but not yet cut into stages
    stages: list[Stage]
    spills: list[Symbol]


@dataclass(eq=False)
class Part:
    """A stretch of the kernel that is mapped by itself."""

    build: Builder
    program: Program
    interface: Interface
    name: str = "saved"
    is_last: bool = True  # of the kernel
    history: tuple[str, ...] = ()  # what has been done to its loops so far, in words
    _variants: dict[Tiling, Variant] = field(default_factory=dict, init=False)

    @cached_property
    def loops(self) -> list[Loop]:
        """In the order of a tiling's steps."""
        return all_loops(self.program.body)

    @cached_property
    def distances(self) -> Distances:
        return Distances(self.build, self.program.body, self.interface)

    @property
    def has_data_dependent_nest(self) -> bool:
        inner = [each for loop in loops_in(self.program.body) for each in all_loops(loop.body)]
        return any(not leaf.is_counter for each in inner for control in each.controls for leaf in control.leaves)

    def lower(self, tiling: Tiling) -> Variant:
        if tiling not in self._variants:
            self._variants[tiling] = self._lower(tiling)
        return self._variants[tiling]

    def _tiled(self, build: Builder, tiling: Tiling) -> tuple[Program, Copies | None]:
        program, steps = self.program, dict(zip(self.loops, tiling.steps, strict=True))
        copies = Copies(self.distances, steps) if tiling.uses_distances and not tiling.peels else None
        if tiling.peels:
            program = check_tree(peel_remainder(build, program, tiling.steps[0].factor))
            steps = dict(zip(loops_in(program.body), (Step(tiling.steps[0].factor), Step()), strict=False))
        program = check_tree(tile(build, program, self.interface, steps))
        program = check_tree(Reuser(build, self.interface, copies).program(program))
        program = check_tree(Scatterer(build, self.interface).program(program))
        program = check_tree(factor_products(build, program))
        return check_tree(Separator(build).program(program)) if tiling.apart else program, copies

    def _lower(self, tiling: Tiling) -> Variant:
        build = self.build.fork()
        tree, copies = self._tiled(build, tiling)
        spills = Spills(build, f"{self.name}.tiled")
        pieces = cut_into_pieces(build, tree, spills, tiling.peels, tiling.most_values, self.is_last)
        programs = [Program(piece.body, piece.result) for piece in pieces]
        if len(programs) > 1:
            programs = spills.connected(programs)
        symbols = list(spills.symbols.values())
        interface, stages = self.interface.with_buffers(symbols), []
        for piece, program in zip(pieces, programs, strict=True):
            tick, graph = build_graph(build, program, interface, copies)
            stages.append(Stage(program, tick, graph, piece.successors, piece.owner, loops_in(piece.body)))
        return Variant(self, tiling, tree, stages, symbols)

    def cut(self, positions: list[int]) -> list[Part]:
        """The parts between these positions in the body. Their interface has the buffers that they share."""
        build = self.build.fork()
        programs, spills = split(build, self.program, positions, self.name)
        interface = self.interface.with_buffers(spills)
        return [
            Part(build, each, interface, f"{self.name}.part{n}", self.is_last and each is programs[-1], self.history)
            for n, each in enumerate(programs)
        ]

    def rewritten(self, build: Builder, program: Program, *done: str) -> Part:
        return Part(build, check_tree(program), self.interface, f"{self.name}.r", self.is_last, (*self.history, *done))

    def within(self, ranges: Ranges, facts: Sequence[Value] = ()) -> Part:
        """The same code, only for sizes that lie in these ranges and of which the facts hold."""
        return self.rewritten(*specialised(self.build, self.program, ranges, facts))


def interface_of(variants: Sequence[Variant]) -> Interface:
    """The kernel's, with the buffers that pass values between their stages."""
    symbols = (symbol for variant in variants for symbol in (*variant.part.interface.symbols, *variant.spills))
    return variants[0].part.interface.with_buffers(symbols)


def needed_ranges(assumed: Ranges, variants: Sequence[Variant]) -> Ranges:
    """The ranges that they were made for, less the sizes that are too small for a shifted tile."""
    ranges = dict(assumed)
    for variant in variants:
        for loop, step in zip(variant.part.loops, variant.tiling.steps, strict=True):
            if step.rest is Rest.SHIFT and loop.limit and (need := least_size_for(loop.limit, step.factor)):
                (name, least), (low, high) = need, ranges[need[0]]
                ranges[name] = max(low, least), high
    return ranges

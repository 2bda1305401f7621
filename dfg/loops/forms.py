"""Other shapes of one part's loops, with the same result. The cost model picks among them before tiling."""

from collections.abc import Callable

from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.loops.distribute import Distributor
from cgra_map.dfg.loops.fuse import Fuser
from cgra_map.dfg.loops.interchange import Interchanger
from cgra_map.dfg.loops.promote import Promoter
from cgra_map.dfg.loops.reload import Reloader
from cgra_map.dfg.loops.variants import Part

Pass = Distributor | Fuser | Interchanger | Promoter | Reloader


def _applied(part: Part, make: Callable[[Builder], Pass], done: str) -> Part | None:
    rewriter = make(part.build.fork())
    program = rewriter.program(part.program)
    return part.rewritten(rewriter.build, program, done) if rewriter.changed else None


def distributed(part: Part) -> Part | None:
    return _applied(part, lambda build: Distributor(build, part.distances), "distributed")


def fused(part: Part) -> Part | None:
    return _applied(part, lambda build: Fuser(build, part.interface), "fused")


def interchanged(part: Part) -> Part | None:
    return _applied(part, lambda build: Interchanger(build, part.distances), "interchanged")


def promoted(part: Part) -> Part | None:
    return _applied(part, lambda build: Promoter(build, part.distances), "a cell kept in a register")


def reloaded(part: Part) -> Part | None:
    """Again and again, since a value may be carried over several iterations."""
    other = _applied(part, lambda build: Reloader(build, part.distances), "carried values loaded again")
    return other and (reloaded(other) or other)


def interchanged_and_promoted(part: Part) -> Part | None:
    return (other := interchanged(part)) and promoted(other)


# Each is tried on the best form so far.
RESTRUCTURINGS = (reloaded, promoted, fused, distributed, interchanged, interchanged_and_promoted)

"""The fastest mapping of each part: the best of its restructured forms, tiled, on the array or on a corner of it."""

from contextlib import suppress

from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.ir.tree import loops_in
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.loops.forms import RESTRUCTURINGS, fused
from cgra_map.dfg.loops.sizes import Ranges
from cgra_map.dfg.loops.split import cuts_between_loops
from cgra_map.dfg.loops.variants import Part
from cgra_map.mapper.fabric import Fabric
from cgra_map.mapper.plan.candidate import Mapped
from cgra_map.mapper.plan.plain import plain_mapping
from cgra_map.mapper.plan.tilings import TilingSearch
from cgra_map.mapper.plan.workload import Workload
from cgra_map.mapper.reasons import NoMappingError
from cgra_map.mapper.search import Search

Form = list[TilingSearch]  # parts that run one after the other

_CLEAR_GAIN = 0.98  # a restructured form has to promise at most this share of the cycles
_CORNER_SIDES = (16, 8, 4, 2)
_CORNER_SLACK = 1.5  # a corner is tried unless the mapping keeps more than this many times its tiles busy


def _modelled(form: Form) -> float:
    return sum(each.modelled_cycles for each in form)


def _cycles(parts: list[Mapped]) -> float:
    return sum(each.cycles for each in parts)


def _busy_tiles(mapped: Mapped) -> float:
    pairs = zip(mapped.candidate.targets, mapped.programs, strict=True)
    return max(target.problem.size / program.ii for target, program in pairs)


def _top_loops(part: Part) -> int:
    return len(loops_in(part.program.body))


class Improver:
    def __init__(self, search: Search, fabric: Fabric, workload: Workload, ranges: Ranges, facts: list[Value]) -> None:
        self.search, self.fabric, self.workload, self.ranges = search, fabric, workload.within(ranges), ranges
        self.facts = facts

    def _for_ranges(self, part: Part) -> Part:
        return part.within(self.ranges, self.facts) if self.ranges else part

    def _form(self, parts: list[Part], fabric: Fabric) -> Form:
        return [TilingSearch(self.search, part, fabric, self.workload, bool(self.ranges)) for part in parts]

    def best_form(self, parts: list[Part]) -> Form:
        form = self._form(parts, self.fabric)
        for restructure in RESTRUCTURINGS:
            chosen = []
            for each in form:
                other = []
                if not self.search.budget.is_spent() and (part := restructure(each.part)):
                    is_cut = _top_loops(part) > _top_loops(each.part)
                    other = self._form(
                        part.cut(cuts_between_loops(part.program.body)) if is_cut else [part], self.fabric
                    )
                chosen += other if other and _modelled(other) < _CLEAR_GAIN * each.modelled_cycles else [each]
            form = chosen
        return form

    def _tiled(self, tilings: TilingSearch, to_beat: float) -> Mapped | None:
        tilings.lower_the_best(to_beat)
        mapped = tilings.best_mapping(to_beat)
        return mapped and mapped.polished(self.search)

    def _on_corners(self, part: Part, best: Mapped | None, to_beat: float) -> Mapped | None:
        """Annealing spreads a small graph thin on a large array, so a corner can give a shorter pipeline."""
        array = self.fabric.array
        for corner in (array.corner(side) for side in _CORNER_SIDES):
            if best and _busy_tiles(best) > _CORNER_SLACK * len(corner.tiles):
                break
            if len(corner.tiles) < len(array.tiles) and not self.search.budget.is_spent():
                (tilings,), cycles = self._form([part], Fabric(corner)), best.cycles if best else to_beat
                with suppress(NoMappingError, UnsupportedError):
                    if tilings.modelled_cycles < _CORNER_SLACK * cycles:
                        smaller = self._tiled(tilings, cycles / _CLEAR_GAIN)
                        best = smaller if smaller and smaller.cycles < cycles else best
        return best

    def mapped(self, form: Form, to_beat: float) -> list[Mapped] | None:
        """None if it cannot be mapped in fewer cycles than that."""
        parts = []
        for tilings in form:
            best = self._tiled(tilings, to_beat)
            if best or (tilings.has_failed and tilings.candidates):
                best = self._on_corners(tilings.part, best, to_beat)
            if not best and len(form) > 1:
                with suppress(NoMappingError, UnsupportedError):
                    best = plain_mapping(self.search, tilings.part, self.fabric, self.workload).lowered(self.search)
            if not best:
                return None
            parts.append(best)
        return parts if _cycles(parts) < to_beat else None

    def _instead_of(self, plain: Mapped, form: Form) -> list[Mapped]:
        at_these_sizes = plain.candidate.at(self.workload)
        tiled = self.mapped(form, sum(at_these_sizes.stage_cycles(plain.timings))) if form else None
        if tiled and _cycles(tiled) < at_these_sizes.fewest_cycles:
            return tiled
        plain = plain.lowered(self.search).polished(self.search, share=0)
        return tiled if tiled and _cycles(tiled) < sum(at_these_sizes.stage_cycles(plain.timings)) else [plain]

    def improve(self, kernel: Part, best: list[list[Mapped]]) -> None:
        """`best` starts with each part's plain mapping, and is kept whole in case the search is interrupted."""
        plains = [plain for (plain,) in best]
        parts = [plain.candidate.variant.part for plain in plains]
        forms = [self.best_form([self._for_ranges(part)]) if part.loops else [] for part in parts]
        if len(parts) > 1 and (whole := fused(self._for_ranges(kernel))) and _top_loops(whole) < _top_loops(kernel):
            form = self.best_form(whole.cut(cuts_between_loops(whole.program.body)))
            is_better = _modelled(form) < _CLEAR_GAIN * sum(map(_modelled, forms))
            if is_better and (together := self.mapped(form, _cycles(plains))):
                best[:] = [together]
                return
        for at in sorted(range(len(parts)), key=lambda at: -plains[at].cycles):
            best[at] = self._instead_of(plains[at], forms[at])

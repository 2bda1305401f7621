"""The sizes that a mapping should be fast for. It is right for all."""

from collections.abc import Iterator
from dataclasses import dataclass

from cgra_map.dfg.ir.polynomial import polynomial
from cgra_map.dfg.ir.tree import Item, Program, all_loops
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.loops.counts import Counts, count, nominal_trips
from cgra_map.dfg.loops.sizes import Ranges, Sizes, size_arguments
from cgra_map.dfg.scalars import BOOL

# Unknown sizes are costed at these multiples of the nominal one, so that no factor gains by happening to divide it.
_SPREAD = (0.72, 0.84, 1.0, 1.16, 1.34)
_MINOR_SHARE = 4  # a size that is also subtracted, as a filter's length is, is taken to be this many times smaller
_DIVISIONS = ("sdiv", "udiv")


@dataclass(frozen=True)
class Workload:
    samples: tuple[Sizes, ...]
    nominal: int  # the trips of a loop that the sizes do not settle

    @property
    def is_known(self) -> bool:
        return len(self.samples) == 1

    @property
    def typical(self) -> Sizes:
        return self.samples[len(self.samples) // 2]

    def at(self, sizes: Sizes) -> Workload:
        return Workload((sizes,), self.nominal)

    def within(self, ranges: Ranges) -> Workload:
        def clipped(sizes: Sizes) -> Sizes:
            return {**sizes, **{name: min(max(sizes[name], low), high) for name, (low, high) in ranges.items()}}

        return Workload(tuple(map(clipped, self.samples)), self.nominal)

    def counts(self, items: list[Item]) -> Counts:
        """The mean over the samples."""
        mean = Counts()
        for sizes in self.samples:
            for total, one in zip(vars(mean).values(), vars(count(items, sizes, self.nominal)).values(), strict=True):
                for loop, number in one.items():
                    total[loop] += number / len(self.samples)
        return mean


def _signs(value: Value, is_added: bool) -> Iterator[tuple[str, bool]]:
    """Each argument in a limit, and whether the limit grows with it."""
    for monomial, scale in polynomial(value).terms.items():
        for atom in monomial:
            grows = is_added == (scale > 0)
            yield atom.symbol, grows
            for position, arg in enumerate(atom.args):
                if arg.type != BOOL:
                    yield from _signs(arg, grows != (position == 1 and atom.op in _DIVISIONS))


def likely_workload(program: Program, given: Sizes | None) -> Workload:
    """`given` has the integer arguments of the user's data."""
    nominal, names = nominal_trips(program.body), [each.symbol for each in size_arguments(program)]
    if given is not None or not names:
        return Workload((given or {},), nominal)
    signs: dict[str, set[bool]] = {name: set() for name in names}
    for loop in all_loops(program.body):
        found = set(_signs(loop.limit, is_added=True)) if loop.limit else set()
        for name, is_added in found:
            signs.get(name, set()).add(is_added or (name, True) in found)

    def size(name: str, scale: float) -> int:
        if False in signs[name]:
            return round(nominal * scale / _MINOR_SHARE) if True in signs[name] else 0
        return round(nominal * scale)

    return Workload(tuple({name: size(name, scale) for name in names} for scale in _SPREAD), nominal)

"""The first data set: the one whose cycles are reported, and from which the others are varied.

Every integer argument is the nominal length if the kernel can work with that. For

    void f(int a[][8], int low, int high) { for (int i = low; i < high; i++) a[0][i]++; }

equal arguments do no work, so low becomes 0; and the shape of a then brings high down to 8.
"""

from collections.abc import Mapping

from cgra_map.verifier.data.probe import DataSet, Prober
from cgra_map.verifier.data.recipes import Recipe, Style
from cgra_map.verifier.reference.sites import Kind

_STYLES = (Style.SIGNED, Style.SMALL, Style.RISING, Style.POSITIVE, Style.BITS)
_UNEVEN_ARGUMENTS = ((21, 19, 18), (2, 13, 24, 35), (9, 3, 1), (67, 5, 2), (0, 1, 2), (1, 0))
_FULL_RUNS = 8  # the whole search may cost so many runs of the greatest length
_LONG_ENOUGH = 1 / 32  # of the greatest length


class NominalSearch:
    def __init__(self, prober: Prober, most_steps: int) -> None:
        self.prober, self.most_steps = prober, most_steps
        self.names = [each.name for each in prober.integers]
        self.lesser: list[DataSet] = []  # with no fault, but idle or outside what the kernel is meant for
        self.first_objection = ""

    def _recipe(self, style: Style, numbers: Mapping[str, int], keeps_globals: bool) -> Recipe:
        kept = {each.name for each in self.prober.own_globals if each.initial or keeps_globals}
        return Recipe({each.name: style for each in self.prober.symbols if each.name not in kept}, numbers)

    def _arguments(self, size: int) -> list[dict[str, int]]:
        """All equal; then each in turn as a start, a step or a half."""
        equal = dict.fromkeys(self.names, size)
        if len(self.names) < 2:
            return [equal]
        return [equal, *(equal | {name: other} for other in (0, 1, size // 2) for name in self.names)]

    def _working(self, numbers: Mapping[str, int]) -> DataSet | None:
        """With the first style on which the kernel does its work."""
        for keeps_globals in (False, True) if self.prober.own_globals else (False,):
            for style in _STYLES:
                found = self.prober.probe(self._recipe(style, numbers, keeps_globals), self.most_steps)
                self.first_objection = self.first_objection or self.prober.objection
                if found and found.trace.does_work and not found.trace.doubt(Kind.SHAPE, Kind.UNDEFINED):
                    return found
                if found:
                    self.lesser.append(found)
                elif self.prober.was_too_long and self.names:
                    return None
        return None

    def _largest(self, size: int, pattern: int) -> DataSet | None:
        """Halves the size until the kernel works, and then closes in on the largest at which it does."""
        found, works, fails, tried = None, 0, size + 1, size
        while tried > works:
            if larger := self._working(self._arguments(tried)[pattern]):
                found, works = larger, tried
            else:
                fails = tried
            if not self.names or (found and found.trace.steps > self.most_steps * _LONG_ENOUGH):
                break
            tried = (works + fails) // 2
        return found

    def find(self, size: int) -> DataSet | None:
        for pattern in self.prober.while_affordable(range(len(self._arguments(size))), _FULL_RUNS * self.most_steps):
            if found := self._largest(size, pattern):
                return found
        for numbers in self.prober.while_affordable(_UNEVEN_ARGUMENTS if self.names else (), self.most_steps):
            if found := self._working({name: numbers[at % len(numbers)] for at, name in enumerate(self.names)}):
                return found
        return max(self.lesser, key=lambda each: (each.trace.does_work, each.keeps_shapes), default=None)

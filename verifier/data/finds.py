"""What the searches for data share: where they start, what they know of the arguments, and what they have kept."""

import random
from collections.abc import Collection, Sequence

from cgra_map.verifier.data.probe import DataSet, Prober
from cgra_map.verifier.data.recipes import Recipe

# In steps of the reference, each an access or a round of a loop.
SHORT_RUN = 8_000
LONG_RUN = 250_000  # for a length that no short run has
SEARCH = 1_500_000  # for each search

_LEAST_CEILING = 5


def telling_lengths(factors: Collection[int]) -> list[int]:
    """Where a loop that goes in steps of these factors has no full step, one, or several, with and without a rest."""
    lengths = {0, 1, 2, 3, 7, 19}
    for factor in factors:
        lengths |= {factor - 1, factor, factor + 1, 2 * factor - 1, 2 * factor, 2 * factor + 1, 7 * factor // 2}
    return sorted(lengths)


class Finds:
    def __init__(self, prober: Prober, bases: Sequence[DataSet], factors: Collection[int], seed: int) -> None:
        self.prober, self.random = prober, random.Random(seed)
        self.lengths, self.largest_factor = telling_lengths(factors), max(factors, default=1)
        self.kept: list[DataSet] = []
        self._keeps_shapes = all(base.keeps_shapes for base in bases)
        self.bases = [self._shortened(base) for base in bases]  # what the others are varied from
        self.short_run = max(SHORT_RUN, 2 * min(base.trace.steps for base in self.bases))
        # For each argument that is a length: the rounds that each of its loops gains when it grows by 1.
        self.slopes: dict[str, dict[int, float]] = {}
        for base in self.bases:
            for name in base.recipe.numbers:
                if name not in self.slopes and (slopes := self._slopes_of(base, name)):
                    self.slopes[name] = slopes
        self._add_odd_base()

    def probe(self, recipe: Recipe, most_steps: int | None = None) -> DataSet | None:
        """Declared shapes are kept, unless the kernel never keeps them."""
        found = self.prober.probe(recipe, most_steps or 2 * self.short_run)
        return None if found and self._keeps_shapes and not found.keeps_shapes else found

    def keep(self, found: DataSet | None) -> None:
        if found and all(found.recipe != each.recipe for each in self.kept):
            self.kept.append(found)

    def fullest(self) -> DataSet:
        """The short run that reaches most of the kernel."""
        short = [each for each in (*self.bases, *self.kept) if each.trace.steps <= self.short_run]
        return max(short, key=lambda each: (len(each.trace.branches), each.trace.steps))

    def _shortened(self, base: DataSet) -> DataSet:
        """With large arguments brought down until the run is short, if the kernel still works then."""
        best, ceiling = base, max(base.recipe.numbers.values(), default=0)
        while best.trace.steps > SHORT_RUN and ceiling > _LEAST_CEILING:
            ceiling = min(ceiling // 2, self.lengths[-1])
            numbers = {name: min(number, ceiling) for name, number in base.recipe.numbers.items()}
            found = self.probe(base.recipe.with_numbers(numbers), LONG_RUN)
            if found and found.trace.does_work and found.trace.steps < best.trace.steps:
                best = found
        return best

    def _slopes_of(self, base: DataSet, name: str) -> dict[int, float]:
        number, before = base.recipe.numbers[name], base.trace.longest
        for change in (-(number // 2), -1, 1, 4, 64) if base.trace.steps <= LONG_RUN else ():
            if change and (found := self.probe(base.recipe.with_numbers({name: number + change}), LONG_RUN)):
                after = found.trace.longest
                if moved := [loop for loop, length in enumerate(after) if length != before[loop]]:
                    return {loop: (after[loop] - before[loop]) / change for loop in moved}
        return {}

    def _add_odd_base(self) -> None:
        """The other integers are powers of two so far, which hide low bits and keep strided accesses apart."""
        first = self.bases[0].recipe
        odd = {name: 3 + 2 * at for at, name in enumerate(first.numbers) if name not in self.slopes}
        if odd and (found := self.probe(first.with_numbers(odd))) and found.trace.does_work:
            self.bases.append(found)
            self.keep(found)

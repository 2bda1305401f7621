"""Finds data on which a wrong mapping would show, for a kernel whose meaning is unknown.

A native run costs next to nothing, so many recipes are tried and few are kept. For

    void f(int *a, int low, int high) { for (int i = low; i < high; i++) if (a[i] == 77) a[i] = 0; }

equal arguments do no work, so `nominal` settles on low = 0 and high = 256. Each step of `high` adds a round to the
loop, so `at_lengths` can aim it at each length that is wanted. `for_guards` then finds that a must hold 77.
"""

import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from cgra_map.dfg import scalars
from cgra_map.dfg.interface import Symbol
from cgra_map.verifier.reference.probe import DataSet, Prober
from cgra_map.verifier.reference.sites import Branch, Kind, Trace
from cgra_map.verifier.reference.testdata import Recipe, Style
from cgra_map.verifier.run.memory import Overlaps, numpy_type

# In steps of the reference, each an access or a round of a loop.
_SHORT_RUN = 8_000
_LONGEST_RUN = 250_000  # for a length that no short run has
_SEARCH = 1_500_000  # for each of the searches here

_FIRST_STYLES = (Style.SIGNED, Style.SMALL, Style.RISING, Style.POSITIVE, Style.BITS)
_VALUE_STYLES = (
    *((style,) for style in (Style.SPECIAL, Style.TIES, Style.COMPARED)),
    (Style.WIDE, Style.LARGE),
    (Style.SMALL, Style.POSITIVE),
)
_UNEVEN_ARGUMENTS = ((21, 19, 18), (2, 13, 24, 35), (9, 3, 1), (67, 5, 2), (0, 1, 2), (1, 0))
_OVERLAPS = (0, 1, -1, 2, -3, 5)  # in elements
_EDGES = (0, 1, -1)
_SHORT_LENGTHS = (1, 2, 3, 5)
_TRIES = 6  # choices of the other arguments, for one length
_GUARD_TRIES = 400


def telling_lengths(factors: Collection[int]) -> list[int]:
    """Where a loop that goes in steps of these factors has no full step, one, or several, with and without a rest."""
    lengths = {0, 1, 2, 3, 7, 19}
    for factor in factors:
        lengths |= {factor - 1, factor, factor + 1, 2 * factor - 1, 2 * factor, 2 * factor + 1, 7 * factor // 2}
    return sorted(lengths)


def _longest(trace: Trace) -> list[int]:
    return [max(lengths, default=0) for lengths in trace.trips]


class Explorer:
    def __init__(self, prober: Prober, factors: Collection[int], seed: int) -> None:
        self.prober, self.interface, self.random = prober, prober.interface, random.Random(seed)
        self.lengths, self.largest_factor = telling_lengths(factors), max(factors, default=1)
        self.symbols = [each for each in self.interface.symbols if each.kind != "private" and each.fixed is None]
        self.integers = [each for each in self.symbols if each.kind == "scalar" and not scalars.is_float(each.type)]
        self.found: list[DataSet] = []
        self.bases: list[DataSet] = []  # what the others are varied from
        self.slopes: dict[
            str, dict[int, float]
        ] = {}  # for each argument that is a length: rounds of each loop per unit
        self.first_objection = ""
        self.short_run = _SHORT_RUN

    def _budget(self, steps: int = _SEARCH) -> Iterator[int]:
        """Counts, until the reference has run for so long."""
        end, count = self.prober.spent + steps, 0
        while self.prober.spent < end:
            yield count
            count += 1

    def _probe(self, recipe: Recipe, most_steps: int) -> DataSet | None:
        """Declared shapes are kept, unless the kernel never keeps them."""
        found = self.prober.probe(recipe, most_steps)
        if found and not found.keeps_shapes and all(base.keeps_shapes for base in self.bases):
            return None
        return found

    def _uniform(self, style: Style, numbers: Mapping[str, int], keeps_globals: bool = False) -> Recipe:
        def has_contents(symbol: Symbol) -> bool:
            is_whole = symbol.kind == "global" and symbol.size and not symbol.is_extern
            return bool(is_whole and (symbol.initial or keeps_globals))

        return Recipe({each.name: style for each in self.symbols if not has_contents(each)}, numbers)

    def _arguments(self, size: int) -> Iterator[dict[str, int]]:
        """All equal; then each in turn as a start, a step or a half."""
        names = [each.name for each in self.integers]
        equal = dict.fromkeys(names, size)
        yield equal
        if len(names) > 1:
            yield from (equal | {name: other} for other in (0, 1, size // 2) for name in names)

    def _working(self, numbers: Mapping[str, int], most_steps: int, others: list[DataSet]) -> DataSet | None:
        """With the first style on which the kernel does its work. Lesser finds join `others`."""
        for keeps_globals in dict.fromkeys((False, any(each.kind == "global" for each in self.symbols))):
            for style in _FIRST_STYLES:
                found = self.prober.probe(self._uniform(style, numbers, keeps_globals), most_steps)
                self.first_objection = self.first_objection or self.prober.objection
                if found and found.trace.does_work and not found.trace.doubt(Kind.SHAPE, Kind.UNDEFINED):
                    return found
                if found:
                    others.append(found)
                elif self.prober.was_too_long and self.integers:
                    return None
        return None

    def nominal(self, size: int, most_steps: int) -> DataSet | None:
        """Data whose integer arguments are `size`, or as near to that as lets the kernel work."""
        others: list[DataSet] = []
        budget = self._budget(8 * most_steps)
        for kind, _ in zip(range(len(list(self._arguments(size)))), budget, strict=False):
            found, low, high, tried = None, 0, size + 1, size
            while tried > low:  # halves until the kernel works, then closes in on the largest size
                if larger := self._working(list(self._arguments(tried))[kind], most_steps, others):
                    found, low = larger, tried
                else:
                    high = tried
                is_enough = not self.integers or (found and found.trace.steps > most_steps // 32)
                tried = low if is_enough else (low + high) // 2
            if found:
                return found
        for numbers, _ in zip(_UNEVEN_ARGUMENTS if self.integers else (), budget, strict=False):
            cycled = {each.name: numbers[at % len(numbers)] for at, each in enumerate(self.integers)}
            if found := self._working(cycled, most_steps, others):
                return found
        return max(others, key=lambda each: (each.trace.does_work, each.keeps_shapes), default=None)

    def given(self, numbers: Mapping[str, int], overlaps: Overlaps, trace: Trace) -> DataSet:
        recipe = Recipe({each.name: Style.KEPT for each in self.symbols}, numbers, overlaps)
        return DataSet(recipe, trace, None)

    def _shortened(self, base: DataSet) -> DataSet:
        """With large arguments brought down until the run is short, if the kernel still works then."""
        best, ceiling = base, max(base.recipe.numbers.values(), default=0)
        while best.trace.steps > _SHORT_RUN and ceiling > max(_SHORT_LENGTHS):
            ceiling = min(ceiling // 2, self.lengths[-1])
            numbers = {name: min(number, ceiling) for name, number in base.recipe.numbers.items()}
            found = self._probe(base.recipe.with_numbers(numbers), _LONGEST_RUN)
            if found and found.trace.does_work and found.trace.steps < best.trace.steps:
                best = found
        return best

    def _slopes_of(self, base: DataSet, name: str) -> dict[int, float]:
        number, before = base.recipe.numbers[name], _longest(base.trace)
        for change in (-(number // 2), -1, 1, 4, 64) if base.trace.steps <= _LONGEST_RUN else ():
            if change and (found := self._probe(base.recipe.with_numbers({name: number + change}), _LONGEST_RUN)):
                after = _longest(found.trace)
                if moved := [loop for loop, length in enumerate(after) if length != before[loop]]:
                    return {loop: (after[loop] - before[loop]) / change for loop in moved}
        return {}

    def start_from(self, bases: Sequence[DataSet]) -> None:
        """Learns which arguments set the length of which loops."""
        self.bases = list(bases)
        self.bases = [self._shortened(base) for base in bases]
        self.short_run = max(_SHORT_RUN, 2 * min(base.trace.steps for base in self.bases))
        for base in self.bases:
            for name in base.recipe.numbers:
                if name not in self.slopes and (slopes := self._slopes_of(base, name)):
                    self.slopes[name] = slopes
        # The other integers are powers of two so far, which hide low bits and keep strided accesses apart.
        first = self.bases[0]
        others = [name for name in first.recipe.numbers if name not in self.slopes]
        odd = first.recipe.with_numbers({name: 3 + 2 * at for at, name in enumerate(others)})
        if others and (found := self._probe(odd, self.short_run)) and found.trace.does_work:
            self.bases.append(found)
            self._keep(found)

    def _with_length(self, recipe: Recipe, name: str, loop: int, length: int, most_steps: int) -> DataSet | None:
        """Moves one argument until a loop has this length, or as near to it as that argument gets."""
        slope = self.slopes[name][loop]
        base = next(each for each in self.bases if name in each.recipe.numbers)
        number = base.recipe.numbers[name] + round((length - _longest(base.trace)[loop]) / slope)
        found = self._probe(recipe.with_numbers({name: number}), most_steps)
        if found and (correction := round((length - _longest(found.trace)[loop]) / slope)):
            return self._probe(recipe.with_numbers({name: number + correction}), most_steps) or found
        return found

    def _others(self, length: int, longest: int) -> Iterator[tuple[dict[str, int], int]]:
        """Choices for the other lengths, each with the steps that it may take: long, short, and then related."""
        names = list(self.slopes)
        pool = [each for each in self.lengths if each > 1]
        for attempt in range(_TRIES if len(names) > 1 else 0):
            pool = [each for each in pool if each <= max(longest >> attempt, pool[0])]
            yield {name: self.random.choice(pool[len(pool) // 3 :]) for name in names}, self.short_run
        # The larger an argument that is a start, the less the kernel does.
        starts = {name: 1 for name in names if max(self.slopes[name].values()) < 0}
        for number in (3, 5):
            yield dict.fromkeys(names, number) | starts, _LONGEST_RUN
        yield {}, _LONGEST_RUN
        yield dict.fromkeys(names, length + 2), _LONGEST_RUN

    def _is_whole(self, trace: Trace, loop: int) -> bool:
        """Whether every other loop has run too, so that a mistake in this one has something to spoil."""
        usual = _longest(self.bases[0].trace)
        return all(length or not usual[other] or other == loop for other, length in enumerate(_longest(trace)))

    def _has_length(self, loop: int, length: int) -> bool:
        return any(
            length in each.trace.trips[loop] and (not length or self._is_whole(each.trace, loop)) for each in self.found
        )

    def _keep(self, found: DataSet | None) -> None:
        if found and all(found.recipe != each.recipe for each in self.found):
            self.found.append(found)

    def _find_length(self, name: str, loop: int, length: int, longest_other: int) -> DataSet | None:
        nearest = None
        for base in self.bases if length % 2 else self.bases[::-1]:
            for others, most_steps in self._others(length, longest_other):
                recipe = base.recipe.with_numbers(others).redrawn(length % 3)
                found = self._with_length(recipe, name, loop, length, most_steps)
                if (
                    found
                    and _longest(found.trace)[loop] == length
                    and (not length or self._is_whole(found.trace, loop))
                ):
                    return found
                if not found and self.prober.was_too_long and most_steps == _LONGEST_RUN:
                    return nearest
                if found and found.trace.steps <= self.short_run:
                    nearest = nearest or found
        return nearest

    def at_lengths(self) -> None:
        """Each loop that an argument governs gets each telling length, while the other arguments vary."""
        longest = 2 * self.largest_factor + 1 if self.largest_factor > 1 else self.lengths[-1]
        governed = [(name, loop) for name, slopes in self.slopes.items() for loop in slopes]
        budget, given_up = self._budget(4 * _SEARCH), set()
        for length in self.lengths:
            for name, loop in governed:
                # At 0 and 1 each argument has its own turn, with the others long.
                is_turn = length <= 1 and loop == min(self.slopes[name])
                if (name, loop) in given_up or (self._has_length(loop, length) and not is_turn):
                    continue
                if next(budget, None) is None:
                    return
                found = self._find_length(name, loop, length, longest)
                self._keep(found)
                if not found and length > max(_SHORT_LENGTHS):
                    given_up.add((name, loop))
                # A loop with a stride has one length for several values of its bound.
                if found and (stride := round(1 / abs(self.slopes[name][loop]))) > 1:
                    beside = found.recipe.numbers[name] + self.random.randrange(1, stride)
                    self._keep(self._probe(found.recipe.with_numbers({name: beside}), self.short_run))

    def at_offsets(self) -> None:
        """The other integers. One that moves an access is a distance, a stride or the size of a copy."""
        base = self._fullest()
        others = [each.name for each in self.integers if each.name not in self.slopes]

        def moves_accesses(name: str) -> bool:
            changed = (self._probe(base.recipe.with_numbers({name: number}), self.short_run) for number in (2, 7))
            return any(not each or each.trace.reached != base.trace.reached for each in changed)

        pools = {name: [*_EDGES, *self.lengths[2:], 4, 8] if moves_accesses(name) else _EDGES for name in others}
        for turn, _ in zip(range(max(map(len, pools.values()), default=0)), self._budget(), strict=False):
            best = base
            for at, (name, pool) in enumerate(pools.items()):
                numbers = {name: pool[(turn + at) % len(pool)]}
                found = self._probe(best.recipe.with_numbers(numbers), 2 * self.short_run)
                if found and found.trace.does_work < best.trace.does_work:
                    self._keep(found)  # it would hide what the next argument does
                elif found:
                    best = found
            self._keep(best)

    def at_edges(self) -> None:
        """Lengths that are negative, or huge if unsigned; and all of them 0, or 1."""
        base = self.bases[0].recipe
        for number in (0, 1):
            self._keep(self._probe(base.with_numbers(dict.fromkeys(self.slopes, number)), self.short_run))
        for name in self.slopes:
            self._keep(self._probe(base.with_numbers({name: self.random.choice((-1, -2, -5))}), self.short_run))

    def _fullest(self) -> DataSet:
        """The short run that reaches most of the kernel."""
        short = [each for each in (*self.bases, *self.found) if each.trace.steps <= self.short_run]
        return max(short, key=lambda each: (len(each.trace.branches), each.trace.steps))

    def _restyled(self, base: DataSet, styles: Sequence[Style], draw: int) -> DataSet:
        """With as many arguments and buffers in one of these styles as the kernel allows."""
        names = [each.name for each in self.symbols if each.name not in self.slopes]

        def tried(current: DataSet, changed: Sequence[str], style: Style) -> DataSet | None:
            recipe = current.recipe.redrawn(draw, changed)
            for name in changed:
                recipe = recipe.with_style(name, style)
            found = self._probe(recipe, 2 * self.short_run)
            if not found or found.trace.does_work < base.trace.does_work or 8 * found.trace.steps < base.trace.steps:
                return None
            return found if found.trace.flaws <= base.trace.flaws else None

        if found := tried(base, names, styles[0]):
            return found
        best = base
        for name, _ in zip(self.random.sample(names, len(names)), self._budget(_SEARCH // 4), strict=False):
            best = next(filter(None, (tried(best, [name], style) for style in styles)), best)
        return best

    def with_values(self) -> None:
        """Each style of values. A kernel that takes few of them in a run gets more runs."""
        base = self._fullest()
        for draw in range(3 if base.trace.longest_loop < self.lengths[-1] // 2 and base.trace.steps < 200 else 1):
            for styles in _VALUE_STYLES:
                if (found := self._restyled(base, styles, draw + 1)) is not base:
                    self._keep(found)
        if any(each.kind == "global" for each in self.symbols):
            own = self._uniform(Style.KEPT, {}, keeps_globals=True).styles
            styles_ = {name: style for name, style in base.recipe.styles.items() if name in own}
            self._keep(self._probe(replace(base.recipe, styles=styles_), 2 * self.short_run))

    def with_pointers(self) -> None:
        """Null where the kernel tests for it, and overlaps where they are allowed."""
        base = self._fullest().recipe
        nullable = [each.name for each in self.symbols if each.may_be_null]
        all_null = base
        for name in nullable:
            self._keep(self._probe(replace(base.with_style(name, Style.NULL), overlaps={}), 2 * self.short_run))
            all_null = replace(all_null.with_style(name, Style.NULL), overlaps={})
        if nullable:
            self._keep(self._probe(all_null, 2 * self.short_run))
        units = {each.name: numpy_type(each.type or "i64").itemsize for each in self.symbols}
        for distance in _OVERLAPS if self.interface.aliases else ():
            overlaps = {
                name: (group[0], distance * step * max(units[each] for each in group))
                for group in self.interface.aliases
                for step, name in enumerate(group)
                if step
            }
            self._keep(self._probe(replace(base, overlaps=overlaps), 2 * self.short_run))

    def _mutated(self, recipe: Recipe, draw: int) -> Recipe:
        styles = [Style.COMPARED, Style.FEW] * 5 + [each for each in Style if each not in (Style.KEPT, Style.NULL)]
        constants = [each + step for each in self.prober.cook.integers for step in (-1, 0, 0, 1)]
        share = self.random.choice((0.2, 0.5, 1))
        for symbol in self.symbols:
            if self.random.random() >= share:
                continue
            if symbol in self.integers and (symbol.name in self.slopes or self.random.random() < 0.5):
                pool = self.random.choice((self.lengths, constants or self.lengths))
                recipe = recipe.with_numbers({symbol.name: self.random.choice(pool)})
            else:
                recipe = recipe.with_style(symbol.name, self.random.choice(styles)).redrawn(draw, [symbol.name])
        return recipe

    def for_guards(self, covered: Collection[Branch]) -> None:
        """Mutates what has been found, and keeps whatever sends a guard a new way."""
        missing = self.prober.reference.branches.difference(covered, *(each.trace.branches for each in self.found))
        parents = [self._fullest(), *self.bases]
        for draw, _ in zip(range(_GUARD_TRIES), self._budget(), strict=False):
            if not missing:
                return
            parent = self.random.choice((parents[-1], self.random.choice(parents)))
            found = self.prober.probe(self._mutated(parent.recipe, draw), 2 * self.short_run)
            if found and missing & found.trace.branches:
                missing -= found.trace.branches
                parents.append(found)
                self._keep(found)

    def further(self) -> Iterator[DataSet]:
        """For parts of the mapping that have not run: all lengths long at once, and then random changes."""
        base = self._fullest().recipe
        growing = [name for name, slopes in self.slopes.items() if max(slopes.values()) > 0]
        most_steps = max(_LONGEST_RUN, self.short_run)
        for length in (each for each in self.lengths[::-1] if growing):
            numbers = {name: length + 3 + 2 * at for at, name in enumerate(growing)}
            if found := self._probe(base.with_numbers(numbers), most_steps):
                yield found
                break
        for draw, _ in zip(range(_GUARD_TRIES), self._budget(), strict=False):
            found = self._probe(self._mutated(self.random.choice([*self.bases, *self.found]).recipe, draw), most_steps)
            if found and found.trace.does_work:
                yield found

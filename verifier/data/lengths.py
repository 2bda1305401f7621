"""Data at the lengths where loop transformations break.

It is loops that must have those lengths, not arguments. In `for (i = 1; i < n - 1; i++)`, the reference shows that
each step of n adds a round; so for 8 rounds, n is moved to 10.
"""

from collections.abc import Iterator

from cgra_map.verifier.data.finds import LONG_RUN, SEARCH, Finds
from cgra_map.verifier.data.probe import DataSet
from cgra_map.verifier.data.recipes import Recipe
from cgra_map.verifier.reference.sites import Trace

_TRIES = 6  # random choices of the other arguments, for one length
_SHORT_LENGTHS = (3, 5)


def _with_length(finds: Finds, recipe: Recipe, name: str, loop: int, length: int, most_steps: int) -> DataSet | None:
    """Moves one argument until a loop has this length, or as near to it as that argument gets."""
    slope = finds.slopes[name][loop]
    base = next(each for each in finds.bases if name in each.recipe.numbers)
    number = base.recipe.numbers[name] + round((length - base.trace.longest[loop]) / slope)
    found = finds.probe(recipe.with_numbers({name: number}), most_steps)
    if found and (correction := round((length - found.trace.longest[loop]) / slope)):
        return finds.probe(recipe.with_numbers({name: number + correction}), most_steps) or found
    return found


def _other_lengths(finds: Finds, length: int) -> Iterator[tuple[dict[str, int], int]]:
    """Choices for the other arguments, each with the steps that it may take: long, then short, then related."""
    names, pool = list(finds.slopes), [each for each in finds.lengths if each > 1]
    longest = 2 * finds.largest_factor + 1 if finds.largest_factor > 1 else pool[-1]
    for attempt in range(_TRIES if len(names) > 1 else 0):
        pool = [each for each in pool if each <= max(longest >> attempt, pool[0])]
        yield {name: finds.random.choice(pool[len(pool) // 3 :]) for name in names}, finds.short_run
    starts = {name: 1 for name in names if max(finds.slopes[name].values()) < 0}
    for number in _SHORT_LENGTHS:
        yield dict.fromkeys(names, number) | starts, LONG_RUN
    yield {}, LONG_RUN
    yield dict.fromkeys(names, length + 2), LONG_RUN


def _shows(finds: Finds, trace: Trace, loop: int, length: int) -> bool:
    """Whether a loop had this length while every other loop ran too, so that a mistake had something to spoil."""
    pairs = enumerate(zip(finds.bases[0].trace.longest, trace.longest, strict=True))
    skipped = [other for other, (usual, here) in pairs if usual and not here and other != loop]
    return length in (trace.trips[loop] or {0}) and not (length and skipped)


def _find_length(finds: Finds, name: str, loop: int, length: int) -> DataSet | None:
    nearest = None
    for base in finds.bases if length % 2 else finds.bases[::-1]:
        for others, most_steps in _other_lengths(finds, length):
            recipe = base.recipe.with_numbers(others).redrawn(length % 3)
            found = _with_length(finds, recipe, name, loop, length, most_steps)
            if found and found.trace.longest[loop] == length and _shows(finds, found.trace, loop, length):
                return found
            if not found and finds.prober.was_too_long and most_steps == LONG_RUN:
                return nearest
            if found and found.trace.steps <= finds.short_run:
                nearest = nearest or found
    return nearest


def at_lengths(finds: Finds) -> None:
    """Each loop that an argument governs gets each telling length, while the other arguments vary."""
    governed = [(name, loop) for name, slopes in finds.slopes.items() for loop in slopes]
    wanted = [(length, name, loop) for length in finds.lengths for name, loop in governed]
    given_up = set()
    for length, name, loop in finds.prober.while_affordable(wanted, 4 * SEARCH):
        # At 0 and 1 each argument has its own turn, with the others long.
        is_turn = length <= 1 and loop == min(finds.slopes[name])
        is_shown = any(_shows(finds, each.trace, loop, length) for each in finds.kept)
        if (name, loop) in given_up or (is_shown and not is_turn):
            continue
        found = _find_length(finds, name, loop, length)
        finds.keep(found)
        if not found and length > max(_SHORT_LENGTHS):
            given_up.add((name, loop))
        # A loop with a stride has one length for several values of its bound.
        if found and (stride := round(1 / abs(finds.slopes[name][loop]))) > 1:
            beside = found.recipe.numbers[name] + finds.random.randrange(1, stride)
            finds.keep(finds.probe(found.recipe.with_numbers({name: beside})))


def at_edges(finds: Finds) -> None:
    """All lengths 0, and all 1; and each one negative, or huge if it is unsigned."""
    base = finds.bases[0].recipe
    for number in (0, 1) if finds.slopes else ():
        finds.keep(finds.probe(base.with_numbers(dict.fromkeys(finds.slopes, number))))
    for name in finds.slopes:
        finds.keep(finds.probe(base.with_numbers({name: finds.random.choice((-1, -2, -5))})))


def all_long(finds: Finds, longest: int, most_steps: int) -> DataSet | None:
    """Every length at once a little past `longest`, or as long as these steps allow, and all different."""
    base = finds.fullest().recipe
    growing = [name for name, slopes in finds.slopes.items() if max(slopes.values()) > 0]
    for length in reversed([each for each in finds.lengths if each <= longest] if growing else []):
        numbers = {name: length + 3 + 2 * at for at, name in enumerate(growing)}
        if found := finds.probe(base.with_numbers(numbers), most_steps):
            return found
    return None

"""Makes up data for a kernel whose meaning is unknown. A recipe that makes it misbehave is passed over."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from cgra_map.arch.array import Array
from cgra_map.dfg.interface import Interface, Symbol
from cgra_map.verifier.run.firing import DataError, OutOfBoundsError
from cgra_map.verifier.run.memory import Data, Memory, Overlaps, TooMuchDataError, initial_contents, numpy_type

Outcome = TypeVar("Outcome")

_FIRST_ELEMENTS = 4096
_MOST_ELEMENTS = 1 << 25


@dataclass(frozen=True)
class Recipe:
    scalars: tuple[int, ...]  # for the integer arguments, in turn
    lowest: int
    highest: int
    rising: bool = False  # as row pointers and sorted keys are
    keeps_globals: bool = False
    overlaps: bool = False


EMPTY_LOOPS = [Recipe((0,), 0, 3), Recipe((1, 0), 0, 3)]


def recipes(nominal_trips: int) -> list[Recipe]:
    """The first ones give the loops the length that unrolling was chosen for."""
    return [
        Recipe((nominal_trips,), -100, 100),
        Recipe((nominal_trips,), 0, 15, overlaps=True),
        Recipe((21, 19, 18), -100, 100),
        Recipe((2, 13, 24, 35), 0, 3, rising=True),
        Recipe((9, 3, 1), 1, 7),
        Recipe((67, 5, 2), 0, 120),
        Recipe((8,), 0, 1, keeps_globals=True),
        Recipe((1, 0), 0, 7, keeps_globals=True),
        Recipe((0, 1, 2), 0, 7),
        Recipe((1,), -3, 3),
        Recipe((301, 3), -30000, 30000),
    ]


def _contents(symbol: Symbol, recipe: Recipe, elements: int, seed: list[int]) -> NDArray[Any]:
    random, dtype = np.random.default_rng(seed), numpy_type(symbol.type or "i32")
    numbers: NDArray[Any] = random.integers(recipe.lowest, recipe.highest + 1, elements)
    if recipe.rising:
        numbers = np.cumsum(numbers)
    if dtype.kind == "f":
        numbers = numbers + np.random.default_rng([*seed, 1]).random(elements)
    return numbers.astype(dtype)


def _data(interface: Interface, recipe: Recipe, sizes: dict[str, int], seed: int) -> Data:
    data, integers = {}, 0
    for position, symbol in enumerate(interface.symbols):
        if symbol.kind == "pointer" and symbol.size:
            data[symbol.name] = _contents(symbol, recipe, math.prod(symbol.shape), [seed, position]).reshape(
                symbol.shape
            )
        elif symbol.name in sizes:
            data[symbol.name] = _contents(symbol, recipe, sizes[symbol.name], [seed, position])
        elif symbol.kind == "private" or (symbol.kind == "global" and (symbol.initial or recipe.keeps_globals)):
            continue
        elif symbol.kind == "global" and symbol.shape:
            filled = _contents(symbol, recipe, symbol.size, [seed, position]).view(np.uint8)[: symbol.size]
            like = initial_contents(symbol)
            data[symbol.name] = filled.view(like.dtype).reshape(like.shape)
        elif symbol.type[0] == "f" and recipe.rising:
            # A start, an end and a step, perhaps.
            data[symbol.name] = np.array(1.5 + 6 * (position % 2), numpy_type(symbol.type))
        elif symbol.type[0] == "f":
            data[symbol.name] = _contents(symbol, recipe, 1, [seed, position]).reshape(())
        else:
            number = recipe.scalars[integers % len(recipe.scalars)]
            data[symbol.name], integers = np.array(number).astype(numpy_type(symbol.type)), integers + 1
    return data


def _overlaps(interface: Interface, recipe: Recipe) -> Overlaps:
    groups = interface.aliases if recipe.overlaps else ()
    return {name: (group[0], 8 * step) for group in groups for step, name in enumerate(group) if step}


def run_on_recipe(
    interface: Interface, array: Array, recipe: Recipe, seed: int, run: Callable[[Memory], Outcome]
) -> tuple[Memory, Memory, Outcome]:
    """Grows each buffer until the run stays inside it. Returns the memory before and after, and the outcome."""
    is_scarce = bool(array.description.memory.capacity)
    unsized = [symbol.name for symbol in interface.buffers if symbol.kind != "private" and not symbol.size]
    sizes = dict.fromkeys(unsized, 1 if is_scarce else _FIRST_ELEMENTS)
    while True:
        try:
            before = Memory(interface, _data(interface, recipe, sizes, seed), _overlaps(interface, recipe), array)
            after = before.copy()
            return before, after, run(after)
        except TooMuchDataError as error:
            raise DataError(str(error)) from None
        except OutOfBoundsError as error:
            if not error.buffer or error.offset < 0 or (name := error.buffer.symbol.name) not in sizes:
                raise
            needed = error.offset // error.buffer.dtype.itemsize + 1
            if max(needed, sizes[name]) >= _MOST_ELEMENTS or sum(sizes.values()) > 2 * _MOST_ELEMENTS:
                raise
            generous = max(needed, sizes[name]) * 9 // 8 + 4 if is_scarce else max(8 * sizes[name], 2 * needed)
            sizes[name] = min(_MOST_ELEMENTS, generous)

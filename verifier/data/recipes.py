"""Recipes for data, and the numbers that they make."""

import math
import re
import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgra_map.dfg.interface import Field, Interface, Symbol
from cgra_map.verifier.data.structs import with_pointers
from cgra_map.verifier.run.arguments import is_null
from cgra_map.verifier.run.memory import Inputs, Overlaps, numpy_type


class Style(Enum):
    """What an argument or a buffer holds."""

    SIGNED = auto()
    SMALL = auto()  # fit to be indices
    POSITIVE = auto()  # fit to be divisors
    BITS = auto()
    TIES = auto()  # so few values that many are equal
    LARGE = auto()
    RISING = auto()  # as row pointers and sorted keys are
    WIDE = auto()  # every bit of an integer, and floats of many magnitudes
    SPECIAL = auto()  # the ends of an integer's range; zeros of both signs, infinities and NaNs
    COMPARED = auto()  # at and beside the constants that the kernel compares with
    FEW = auto()  # a few of those, so that several tests can hold at once
    KEPT = auto()  # the user's data, or a global's own first contents
    NULL = auto()


_RANGES = {
    Style.SIGNED: (-100, 100),
    Style.SMALL: (0, 15),
    Style.POSITIVE: (1, 7),
    Style.BITS: (0, 1),
    Style.TIES: (-2, 2),
    Style.LARGE: (-30_000, 30_000),
    Style.RISING: (0, 3),
}
_SPECIAL_FLOATS = (0.0, -0.0, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.5, 1e-40, -1e-310)
_NANS = {4: (0x7FC00123, 0xFFC12340, 0x7FA00001), 8: (0x7FF8000000000123, 0xFFF8123400000000, 0x7FF4000000000001)}
_LIKELY_LENGTHS = (5, 30)
_FEW = 3
_MOST_DECADES = 6
_MOST_FRESH_ELEMENTS = 65_521  # longer buffers repeat; a prime, so that no usual stride meets the period


@dataclass(frozen=True)
class Recipe:
    styles: Mapping[str, Style]
    numbers: Mapping[str, int] = field(default_factory=dict)  # integer arguments that are set outright
    overlaps: Overlaps = field(default_factory=dict)
    draws: Mapping[str, int] = field(default_factory=dict)  # which random numbers each has, if not the first

    def redrawn(self, draw: int, names: Iterable[str] | None = None) -> Recipe:
        return replace(self, draws={**self.draws, **dict.fromkeys(self.styles if names is None else names, draw)})

    def with_numbers(self, numbers: Mapping[str, int]) -> Recipe:
        return replace(self, numbers={**self.numbers, **numbers})

    def with_style(self, name: str, style: Style) -> Recipe:
        numbers = {other: number for other, number in self.numbers.items() if other != name}
        return replace(self, styles={**self.styles, name: style}, numbers=numbers)


def compared_constants(code: str) -> tuple[list[int], list[float]]:
    """The integers and floats that the IR's comparisons, switches, minima and maxima name, and multiples of
    its divisors."""
    lines = "\n".join(re.findall(r"^.*(?:= [if]cmp |, label |@llvm\.(?:[su]?m(?:in|ax))).*$", code, re.M))
    lines = re.sub(r"[%@!#][-\w.$]+|<\d+ x ", "", lines)
    floats = {float(each) for each in re.findall(r"-?\d\.\d+e[-+]\d+", lines)}
    floats |= {struct.unpack(">d", bytes.fromhex(each))[0] for each in re.findall(r"\b0x([0-9A-F]{16})\b", lines)}
    integers = {int(each) for each in re.findall(r"(?<= )-?\d+(?=[,)]|$)", lines, re.M)}
    divisors = map(int, re.findall(r"= [su](?:div|rem) .*?, (-?\d+)\b", code))
    integers |= {divisor * multiple for divisor in divisors for multiple in (1, 2, 3, 1000)}
    return sorted(integers), sorted(each for each in floats if math.isfinite(each))


class Cook:
    """Makes the data of a recipe. The numbers of a long buffer begin with those of a short one."""

    def __init__(self, interface: Interface, code: str, given: Inputs, seed: int) -> None:
        self.interface, self.given, self.seed = interface, given, seed
        self.integers, self.floats = compared_constants(code)
        self.is_finite = bool(re.search(r" (fast|nnan|ninf) ", code))
        # LLVM lets minnum and maxnum treat a signalling NaN in two ways.
        self.may_signal = not re.search(r"@(llvm\.m(in|ax)(imum)?num|fmin|fmax)", code)
        self._made: dict[tuple[str, Style, int], NDArray[Any]] = {}

    def _special_floats(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        values = np.array(_SPECIAL_FLOATS, dtype)
        if self.is_finite:
            return values
        nans = _NANS[dtype.itemsize][: 3 if self.may_signal else 2]
        ends = np.array([np.inf, -np.inf, np.finfo(dtype).max], dtype)
        return np.concatenate([values, ends, np.array(nans, f"<u{dtype.itemsize}").view(dtype)])

    def _pool(self, style: Style, dtype: np.dtype[Any]) -> NDArray[Any]:
        if dtype.kind == "f" and style is Style.SPECIAL:
            return self._special_floats(dtype)
        if dtype.kind == "f":
            exact = np.array([0.0, *self.floats, *self.integers], dtype)
            near = np.concatenate([exact, exact, exact - 1, exact + 1, np.nextafter(exact, dtype.type(np.inf))])
            return np.extract(np.isfinite(near), near)
        half = 1 << 8 * dtype.itemsize - 1
        centres = [0, half, half >> 1] if style is Style.SPECIAL else [0, *self.integers]
        return np.array([(each + step) % (1 << 64) for each in centres for step in (-1, 0, 0, 1)], np.uint64)

    def _numbers(self, style: Style, dtype: np.dtype[Any], count: int, seed: list[int]) -> NDArray[Any]:
        random, other = np.random.default_rng(seed), np.random.default_rng([*seed, 1])
        if style in (Style.SPECIAL, Style.COMPARED, Style.FEW):
            pool = self._pool(Style.SPECIAL if style is Style.SPECIAL else Style.COMPARED, dtype)
            if style is Style.FEW:
                pool = other.choice(pool, _FEW)
            return pool[random.integers(0, len(pool), count)]
        if style is Style.WIDE and dtype.kind == "f":
            return random.uniform(-1, 1, count) * 10.0 ** other.integers(-_MOST_DECADES, _MOST_DECADES, count)
        if style is Style.WIDE:
            bits = 8 * dtype.itemsize
            shifts = np.maximum(0, other.integers(-bits, bits, count))  # half are of full size
            return random.integers(-(1 << bits - 1), 1 << bits - 1, count, np.int64) >> shifts
        low, high = _RANGES[style]
        numbers: NDArray[Any] = random.integers(low, high + 1, count)
        if style is Style.RISING:
            numbers = np.cumsum(numbers)
        return numbers + other.random(count) if dtype.kind == "f" and style is not Style.TIES else numbers

    def _elements(self, symbol: Symbol, recipe: Recipe, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
        key = symbol.name, recipe.styles[symbol.name], recipe.draws.get(symbol.name, 0)
        fresh = min(count, _MOST_FRESH_ELEMENTS)
        if key not in self._made or len(self._made[key]) < fresh:
            seed = [self.seed + (key[2] << 32), self.interface.symbols.index(symbol)]
            with np.errstate(all="ignore"):
                self._made[key] = self._numbers(key[1], dtype, fresh, seed).astype(dtype)
        return self._made[key][:count] if fresh == count else np.resize(self._made[key], count)

    def _scalar(self, symbol: Symbol, recipe: Recipe) -> NDArray[Any]:
        dtype = numpy_type(symbol.type)
        if dtype.kind == "f" and recipe.styles[symbol.name] is Style.RISING:
            return np.array(1.5 + 6 * (self.interface.symbols.index(symbol) % 2), dtype)  # a start and an end, perhaps
        if dtype.kind == "f":
            return self._elements(symbol, recipe, dtype, 1).reshape(())
        number = recipe.numbers.get(symbol.name)
        if number is None:
            number = int(self._elements(symbol, recipe, dtype, 1)[0])
        return np.array(number % (1 << int(symbol.type[1:])), np.uint64)

    def _field(self, symbol: Symbol, recipe: Recipe, field: Field, count: int) -> NDArray[Any]:
        """An integer beside a pointer is usually a length, so in the plainest style it is a likely one."""
        dtype, style = numpy_type(field.type, field.is_unsigned), recipe.styles[symbol.name]
        draw = recipe.draws.get(symbol.name, 0)
        seed = [self.seed + (draw << 32), self.interface.symbols.index(symbol), field.offset]
        if style is Style.SIGNED and dtype.kind != "f":
            return np.random.default_rng(seed).integers(*_LIKELY_LENGTHS, count).astype(dtype)
        with np.errstate(all="ignore"):
            return self._numbers(style, dtype, count, seed).astype(dtype)

    def _buffer(self, symbol: Symbol, recipe: Recipe, size: int) -> NDArray[Any]:
        if recipe.styles[symbol.name] is Style.KEPT:
            given = np.asarray(self.given[symbol.name])
            return given if symbol.size else np.resize(given, -(-size // given.itemsize))
        if symbol.links:
            draw = recipe.draws.get(symbol.name, 0)
            return with_pointers(
                self.interface, symbol, symbol.size or size, draw, partial(self._field, symbol, recipe)
            )
        # A buffer of several types is filled with words, but may end at any byte.
        dtype, size = numpy_type(symbol.type or "i32", symbol.is_unsigned), symbol.size or size
        elements = self._elements(symbol, recipe, dtype, -(-size // dtype.itemsize))
        if not symbol.type:
            return elements.view(np.uint8)[:size].view("V1")
        return elements.reshape(symbol.shape) if symbol.size and symbol.shape else elements

    def data(self, recipe: Recipe, sizes: Mapping[str, int]) -> Inputs:
        """`sizes` has the bytes of each buffer whose size the kernel leaves open."""
        data: dict[str, Any] = {}
        for symbol in self.interface.symbols:
            name, style = symbol.name, recipe.styles.get(symbol.name)
            is_kept = style is Style.KEPT and name not in recipe.numbers
            if style is None or (is_kept and name not in self.given):
                continue
            if style is Style.NULL or (is_kept and is_null(self.given[name])):
                data[name] = None
            elif symbol.kind == "scalar":
                data[name] = self.given[name] if is_kept else self._scalar(symbol, recipe)
            else:
                host, ahead = recipe.overlaps.get(name, ("", 0))
                data[name] = self._buffer(symbol, recipe, sizes.get(name, 0) + (ahead if host == name else 0))
        return data

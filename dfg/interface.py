"""What a kernel exchanges with its host: arguments, buffers and the return value."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from cgra_map.dfg import scalars
from cgra_map.dfg.errors import InputError
from cgra_map.dfg.scalars import Payload


@dataclass(frozen=True)
class Symbol:
    """A name that the host binds at launch.

    A `scalar` is bound to its value, the other kinds to an address. A `pointer` is a buffer that the caller gives;
    a `global` is one that the caller may give; `private` ones are constant tables, stack arrays and spills.
    """

    name: str
    kind: Literal["scalar", "pointer", "global", "private"]
    type: str  # of the scalar, or of the buffer's elements; empty if those are of several types, or unknown
    label: str  # its name in the source
    size: int = 0  # bytes, where the kernel fixes them
    initial: bytes = b""  # the first bytes; the rest are zero
    shape: tuple[int, ...] = ()
    other_types: tuple[str, ...] = ()  # that a buffer's data may have too: a struct's fields, or bytes
    is_unsigned: bool = False
    may_be_null: bool = False  # a pointer that the kernel tests for null
    by_value: bool = False  # a pointer to the kernel's own copy of a struct; the caller sees no change to it
    is_extern: bool = False  # a global that the file only declares, so the caller must give it
    fixed: int | float | None = None  # the one value of a scalar that the kernel was compiled for

    @property
    def title(self) -> str:
        return self.name if self.label == self.name else f"{self.name} ({self.label})"

    def payload(self, number: int | float) -> Payload:
        """A number as this scalar holds it. An integer may be given with either sign."""
        is_float, highest = scalars.is_float(self.type), scalars.mask(self.type)
        if is_float and (isinstance(number, float) or abs(number) <= sys.float_info.max):
            return scalars.from_bits(scalars.to_bits(float(number), self.type), self.type)
        if not -(highest + 1) // 2 <= number <= highest or number % 1:
            raise InputError(f"{self.title} is an {self.type}, which cannot hold {number}")
        return int(number) & highest


@dataclass(frozen=True)
class Interface:
    function: str
    symbols: tuple[Symbol, ...]  # buffers lie in memory in this order
    returns: str | None
    aliases: tuple[tuple[str, ...], ...] = ()  # groups of buffers that may overlap
    fast_math: bool = False
    returns_unsigned: bool = False
    unused_globals: tuple[str, ...] | None = None  # the file's others, which data may name too; None if not known
    keeps_null_tests: bool = False  # a launch.json without this is of a kernel whose null tests were compiled away

    @property
    def parameters(self) -> list[Symbol]:
        return [symbol for symbol in self.symbols if symbol.kind in ("scalar", "pointer")]

    @property
    def buffers(self) -> list[Symbol]:
        return [symbol for symbol in self.symbols if symbol.kind != "scalar"]

    def with_buffers(self, buffers: Iterable[Symbol]) -> "Interface":
        return replace(self, symbols=tuple(dict.fromkeys([*self.symbols, *buffers])))

    def group_of(self, buffer: str) -> str:
        """One name for all the buffers that may overlap this one."""
        return next((group[0] for group in self.aliases if buffer in group), buffer)


# Separate buffers lie at least this far apart, which is what lets compilers' overlap checks fold away.
BUFFER_GAP = 4096

"""What a kernel exchanges with its host: arguments, buffers and the return value."""

import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from cgra_map.dfg import scalars
from cgra_map.dfg.errors import InputError
from cgra_map.dfg.scalars import Payload

POINTER = "ptr"
POINTER_BYTES = 8
WIDE_RESULT = "return.words"  # the private buffer for a result that is wider than the data path


@dataclass(frozen=True)
class Field:
    """A member of a struct. An element that is itself a pointer has one field, with no name."""

    name: str
    offset: int
    type: str  # a number's, or POINTER
    count: int = 1  # above 1 for an array
    is_unsigned: bool = False
    targets: tuple[str, ...] = ()  # the buffers that a pointer may lead to, if the kernel uses it; its own comes first

    @property
    def size(self) -> int:
        return self.count * (POINTER_BYTES if self.type == POINTER else scalars.size_of(self.type))

    @property
    def offsets(self) -> range:
        """Of each of its elements."""
        return range(self.offset, self.offset + self.size, self.size // self.count)


@dataclass(frozen=True)
class Symbol:
    """A name that the host binds at launch.

    A `scalar` is bound to its value, the other kinds to an address. A `pointer` is a buffer that the caller gives;
    a `global` is one that the caller may give; `private` ones are constant tables, stack arrays and spills.
    A `pointee` is all that the pointers in one field of another buffer lead to.
    """

    name: str
    kind: Literal["scalar", "pointer", "pointee", "global", "private"]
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
    stride: int = 0  # the bytes in an element that has fields
    fields: tuple[Field, ...] = ()

    @property
    def links(self) -> list[Field]:
        """The pointers in an element that the kernel uses."""
        return [each for each in self.fields if each.targets]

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
    result_targets: tuple[str, ...] | None = None  # if the result is a pointer: the buffers that it may lead to

    @cached_property
    def parameters(self) -> list[Symbol]:
        return [symbol for symbol in self.symbols if symbol.kind in ("scalar", "pointer")]

    @cached_property
    def buffers(self) -> list[Symbol]:
        return [symbol for symbol in self.symbols if symbol.kind != "scalar"]

    @cached_property
    def positions(self) -> dict[str, int]:
        """Of each buffer, among the buffers."""
        return {symbol.name: at for at, symbol in enumerate(self.buffers)}

    @cached_property
    def has_pointers_in_data(self) -> bool:
        return self.result_targets is not None or any(symbol.links for symbol in self.symbols)

    @cached_property
    def by_name(self) -> dict[str, Symbol]:
        """By their own names, and by those of their names in the source that mean only one."""
        shared = [symbol for symbol in self.symbols if symbol.kind != "private"]
        uses = Counter(["return", *(symbol.label for symbol in shared)])
        labelled = {symbol.label: symbol for symbol in shared if uses[symbol.label] == 1}
        return labelled | {symbol.name: symbol for symbol in self.symbols}

    def named(self, name: str) -> Symbol:
        return self.by_name[name]

    def own_name(self, name: str) -> str:
        """A symbol's name, from either of its names. Any other stays as it is."""
        return self.by_name[name].name if name in self.by_name else name

    def with_buffers(self, buffers: Iterable[Symbol]) -> Interface:
        return replace(self, symbols=tuple(dict.fromkeys([*self.symbols, *buffers])))

    def group_of(self, buffer: str) -> str:
        """One name for all the buffers that may overlap this one."""
        return next((group[0] for group in self.aliases if buffer in group), buffer)


# Separate buffers lie at least this far apart, which is what lets compilers' overlap checks fold away.
BUFFER_GAP = 4096

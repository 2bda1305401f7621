"""Loads, stores and block copies as effects of the sizes that memory has."""

from dataclasses import dataclass
from functools import reduce

from cgra_map.dfg import scalars
from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.linear import linear
from cgra_map.dfg.ir.tree import Effect, Item, Loop, continues
from cgra_map.dfg.ir.value import Value, fits
from cgra_map.dfg.scalars import WORD

_MAX_STRAIGHT_BYTES = 64


@dataclass(frozen=True)
class Pointer:
    address: Value
    buffers: frozenset[str]


def _pieces(size: int, largest: int = 8) -> list[tuple[int, str]]:
    """The offset and type of each access that together cover `size` bytes."""
    pieces, offset = [], 0
    while offset < size:
        unit = min(largest, 1 << (size - offset).bit_length() - 1)
        pieces.append((offset, f"i{8 * unit}"))
        offset += unit
    return pieces


@dataclass
class Emitter:
    """Appends effects to a body, all under one guard."""

    build: Builder
    items: list[Item]
    guard: Value
    labels: dict[str, str]
    is_spill: bool = False

    def effect(self, op: str, type_: str, operands: tuple[Value, ...], buffers: frozenset[str] = frozenset()) -> Value:
        label = " or ".join(self.labels[buffer] for buffer in sorted(buffers))
        result = self.build.leaf(type_, f"{label}[]" if buffers else "")
        kept = None if op == "store" else result
        location = self.build.location
        self.items.append(Effect(op, type_, operands, self.guard, kept, location, buffers, is_spill=self.is_spill))
        return result

    def load(self, pointer: Pointer, offset: Value | int, type_: str) -> Value:
        build, address = self.build, self.build("add", pointer.address, offset)
        if type_ in scalars.MEMORY_FORMATS:
            return self.effect("load", type_, (address,), pointer.buffers)
        parts = [
            build("shl", build.resize(self.load(Pointer(address, pointer.buffers), at, piece), type_, False), 8 * at)
            for at, piece in _pieces(scalars.size_of(type_))
        ]
        return reduce(lambda a, b: build("or", a, b), parts)

    def store(self, pointer: Pointer, offset: Value | int, value: Value) -> None:
        build, address = self.build, self.build("add", pointer.address, offset)
        if value.type in scalars.MEMORY_FORMATS:
            self.effect("store", value.type, (address, value), pointer.buffers)
            return
        for at, piece in _pieces(scalars.size_of(value.type)):
            self.store(Pointer(address, pointer.buffers), at, build.resize(build("lshr", value, 8 * at), piece, False))

    def compare(self, a: Pointer, b: Pointer, size: int, type_: str) -> Value:
        """memcmp: the difference between the first two bytes that differ."""
        result = self.build.number(0, type_)
        for offset in reversed(range(size)):
            x, y = (self.build.resize(self.load(side, offset, "i8"), type_, signed=False) for side in (a, b))
            result = self.build.select(self.build("icmp_eq", x, y), result, self.build("sub", x, y))
        return result

    def _block(self, target: Pointer, source: Pointer | Value, pieces: list[tuple[Value, str]]) -> None:
        if isinstance(source, Pointer):
            values = [self.load(source, offset, type_) for offset, type_ in pieces]
        else:
            spread = (self.build.resize(source, type_, signed=False) for _, type_ in pieces)
            values = [self.build("mul", byte, scalars.mask(byte.type) // 255) for byte in spread]
        for (offset, _), value in zip(pieces, values, strict=True):
            self.store(target, offset, value)

    def fill(self, target: Pointer, source: Pointer | Value, length: Value, may_overlap: bool) -> None:
        """memcpy or memmove from a pointer, or memset with a byte."""
        build, word = self.build, self.build.hints.width // 8
        if length.number is not None and length.number <= _MAX_STRAIGHT_BYTES:
            self._block(target, source, [(build.number(at), type_) for at, type_ in _pieces(length.number, word)])
            return
        unit = next(unit for unit in (8, 4, 2, 1) if unit <= word and linear(length).divided(unit))
        exact = linear(length).divided(unit)
        count = (
            build.sum(exact) if exact and fits(exact.interval, "i52") else build("lshr", length, unit.bit_length() - 1)
        )
        counter = build.counter("copy counter" if isinstance(source, Pointer) else "fill counter")
        guard = build.both(self.guard, build("icmp_sgt", count, 0))
        loop = Loop(guard, counter, continues(build, counter, count, 1), build.location, limit=count)
        index = counter
        if may_overlap and isinstance(source, Pointer):
            gap = build.sum(linear(target.address).plus(linear(source.address), -1).wrapped(WORD))
            index = build.select(build("icmp_sle", gap, 0), counter, build("sub", build("add", count, -1), counter))
        piece = (build.scaled(index, unit), f"i{8 * unit}")
        Emitter(build, loop.body, build.true, self.labels)._block(target, source, [piece])
        self.items.append(loop)

"""Binds a kernel's arguments to data: lays out its buffers in one memory, and reads the results back."""

import copy
import difflib
import math
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgra_map.arch.array import Array
from cgra_map.dfg import scalars
from cgra_map.dfg.errors import InputError
from cgra_map.dfg.graph import Immediate
from cgra_map.dfg.interface import BUFFER_GAP, Interface, Symbol
from cgra_map.dfg.scalars import Payload

Data = dict[str, NDArray[Any]]
Overlaps = Mapping[str, tuple[str, int]]  # buffer -> the buffer that it starts in, and how many bytes in

MAX_MEMORY_BYTES = 1 << 30
ALIGNMENT = 256
_TIGHT = 16  # the gap and alignment where memory is scarce


def numpy_type(type_: str) -> np.dtype[Any]:
    if type_ in ("", scalars.BOOL):
        return np.dtype(np.bool_ if type_ else np.uint8)
    return np.dtype(f"<{type_[0]}{1 << (scalars.size_of(type_) - 1).bit_length()}")


def initial_contents(symbol: Symbol) -> NDArray[Any]:
    raw = np.frombuffer(symbol.initial.ljust(symbol.size, b"\0"), numpy_type(symbol.type))
    return raw.reshape(symbol.shape or (-1,) * (len(raw) != 1))


def _title(symbol: Symbol) -> str:
    return symbol.name if symbol.label == symbol.name else f"{symbol.name} ({symbol.label})"


def _scalar(symbol: Symbol, given: NDArray[Any]) -> Payload:
    if given.size != 1 or given.dtype.kind not in "biuf":
        raise InputError(f"{_title(symbol)} is one number, but the data has {given.dtype} of shape {given.shape}")
    number = given.item()
    if scalars.is_float(symbol.type):
        return scalars.from_bits(scalars.to_bits(float(number), symbol.type), symbol.type)
    if (
        not math.isfinite(number)
        or number % 1
        or not -(scalars.mask(symbol.type) + 1) // 2 <= number <= scalars.mask(symbol.type)
    ):
        raise InputError(f"{_title(symbol)} is an {symbol.type}, which cannot hold {number}")
    return int(number) & scalars.mask(symbol.type)


def _checked_buffer(symbol: Symbol, given: NDArray[Any]) -> NDArray[Any]:
    """Bytes are taken as they are, unless their type plainly is not the one that the kernel means."""
    if given.dtype.kind not in "biufcVS" or given.dtype.hasobject:
        raise InputError(f"{_title(symbol)} has dtype {given.dtype}, which is not numeric")
    if symbol.type and given.dtype.kind in "iuf":
        wanted = numpy_type(symbol.type)
        too_wide = given.itemsize == 8 > wanted.itemsize
        if too_wide or (wanted.kind == "f" and (given.dtype.kind, given.itemsize) != ("f", wanted.itemsize)):
            advice = f"convert it with .astype(np.{wanted}), or .view(np.{wanted}) to keep its bytes"
            raise InputError(f"{_title(symbol)} has dtype {given.dtype}, but the kernel accesses {wanted}; {advice}")
    if symbol.size and given.nbytes != symbol.size:
        raise InputError(f"{_title(symbol)} takes {symbol.size} bytes, but the data has {given.nbytes}")
    return given


class TooMuchDataError(InputError):
    pass


@dataclass(frozen=True)
class Buffer:
    symbol: Symbol
    start: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    bounds: tuple[int, int]  # of what may be reached from it, which includes the buffers that overlap it


class Memory:
    def __init__(
        self, interface: Interface, inputs: Data, overlaps: Overlaps | None = None, array: Array | None = None
    ) -> None:
        self.interface, self.array, overlaps = interface, array, overlaps or {}
        self.unit = array.address_unit if array else 1
        capacity = array.description.memory.capacity if array else None
        self._gap, self._alignment = (_TIGHT, _TIGHT) if capacity or self.unit > 1 else (BUFFER_GAP, ALIGNMENT)
        self._check_names(inputs, overlaps)
        self.scalars = {s.name: _scalar(s, inputs[s.name]) for s in interface.symbols if s.kind == "scalar"}
        self.buffers: dict[str, Buffer] = {}
        self.bytes = bytearray(self._gap)
        rank = [interface.group_of(symbol.name) for symbol in interface.buffers]
        for symbol in sorted(interface.buffers, key=lambda symbol: rank.index(interface.group_of(symbol.name))):
            if symbol.name not in overlaps:
                guests = [
                    (each, overlaps[each.name][1])
                    for each in interface.buffers
                    if overlaps.get(each.name, "-")[0] == symbol.name
                ]
                self._lay_out(symbol, guests, inputs)
        if array and capacity and len(self.bytes) - self._gap > capacity:
            raise TooMuchDataError(
                f"the buffers take {len(self.bytes) - self._gap:,} bytes, but {array.name} holds {capacity:,}"
            )
        if misplaced := [name for name, buffer in self.buffers.items() if buffer.start % self.unit]:
            raise InputError(f"{misplaced[0]} must start at a whole word")
        self._regions = sorted({buffer.bounds for buffer in self.buffers.values()})

    def _check_names(self, inputs: Data, overlaps: Overlaps) -> None:
        known = [symbol.name for symbol in self.interface.symbols if symbol.kind != "private"]
        needed = [symbol for symbol in self.interface.parameters if symbol.name not in {*inputs, *overlaps}]
        if needed:
            raise InputError(
                f"the data lacks {', '.join(map(_title, needed))}; it has {', '.join(inputs) or 'nothing'}"
            )
        for name in inputs.keys() - {*known, "return"}:
            # A global that this kernel never touches may well be in the data; a misspelt one must not pass for that.
            if close := difflib.get_close_matches(name, [each for each in known if each not in inputs], 1, 0.8):
                raise InputError(f"the data has {name!r}, which the kernel lacks; did you mean {close[0]!r}?")
        pointers = [symbol.name for symbol in self.interface.symbols if symbol.kind == "pointer"]
        for name, (host, _) in overlaps.items():
            if name not in pointers or host not in pointers or host in overlaps:
                raise InputError(
                    f"--bind {name}={host}: name two of {', '.join(pointers)}, the second not bound itself"
                )
            if self.interface.group_of(name) != self.interface.group_of(host):
                raise InputError(f"{name} overlaps {host}, but was mapped as separate; map with --alias {host},{name}")

    def _lay_out(self, host: Symbol, guests: list[tuple[Symbol, int]], inputs: Data) -> None:
        def contents(symbol: Symbol) -> NDArray[Any]:
            is_given = symbol.name in inputs and symbol.kind != "private"
            return _checked_buffer(symbol, inputs[symbol.name]) if is_given else initial_contents(symbol)

        own = contents(host)
        placed = [
            (
                guest,
                offset,
                contents(guest)
                if guest.name in inputs
                else np.zeros(max(0, own.nbytes - offset) // own.itemsize, own.dtype),
            )
            for guest, offset in guests
        ]
        placed.append((host, 0, own))  # last, so that its bytes win where they overlap
        low, high = min(offset for _, offset, _ in placed), max(offset + data.nbytes for _, offset, data in placed)
        origin = -(-(len(self.bytes) - low) // self._alignment) * self._alignment
        if origin + high > MAX_MEMORY_BYTES:
            raise InputError(f"the buffers need more than the limit of {MAX_MEMORY_BYTES >> 30} GiB")
        self.bytes += bytes(origin + high + self._gap - len(self.bytes))
        for symbol, offset, data in placed:
            start = origin + offset
            self.bytes[start : start + data.nbytes] = data.astype(data.dtype.newbyteorder("<"), copy=False).tobytes()
            self.buffers[symbol.name] = Buffer(symbol, start, data.dtype, data.shape, (origin + low, origin + high))

    def copy(self) -> "Memory":
        twin = copy.copy(self)
        twin.bytes = bytearray(self.bytes)
        return twin

    def bind(self, immediate: Immediate, type_: str) -> Payload:
        """An integer argument is sign-extended before its offset is added."""
        if immediate.symbol is None:
            return scalars.from_bits(immediate.number, type_)
        if immediate.symbol in self.buffers:
            return scalars.from_bits(self.buffers[immediate.symbol].start // self.unit + immediate.number, type_)
        symbol = next((each for each in self.interface.symbols if each.name == immediate.symbol), None)
        if symbol is None:
            raise InputError(f"the program names {immediate.symbol}, which the kernel lacks")
        bits = scalars.to_bits(self.scalars[symbol.name], symbol.type)
        return scalars.from_bits(scalars.signed(bits, symbol.type) + immediate.number, type_)

    def holds(self, address: int, size: int) -> bool:
        position = bisect_right(self._regions, (address, MAX_MEMORY_BYTES)) - 1
        return position >= 0 and address + size <= self._regions[position][1]

    def nearest_buffer(self, address: int) -> Buffer | None:
        def distance(buffer: Buffer) -> int:
            return max(buffer.bounds[0] - address, address - buffer.bounds[1], 0)

        return min(self.buffers.values(), key=distance, default=None)

    def read(self, name: str) -> NDArray[Any]:
        buffer = self.buffers[name]
        stored = np.frombuffer(self.bytes, buffer.dtype.newbyteorder("<"), math.prod(buffer.shape), buffer.start)
        return stored.astype(buffer.dtype).reshape(buffer.shape)

    def outputs(self, returned: Payload | None) -> Data:
        results = {name: self.read(name) for name, buffer in self.buffers.items() if buffer.symbol.kind != "private"}
        if returned is not None and (type_ := self.interface.returns):
            value = returned if type_[0] == "f" or type_ == scalars.BOOL else scalars.signed(int(returned), type_)
            results["return"] = np.array(value, numpy_type(type_))
        return results

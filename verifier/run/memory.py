"""Binds a kernel's arguments to data: lays out its buffers in one memory, and reads the results back."""

import copy
import math
import struct
from bisect import bisect_right
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgra_map.arch.array import Array
from cgra_map.arch.banks import buffer_phase, period_of, wide_bank_size
from cgra_map.dfg import scalars
from cgra_map.dfg.address import element_size
from cgra_map.dfg.errors import InputError
from cgra_map.dfg.graph import Immediate
from cgra_map.dfg.interface import BUFFER_GAP, WIDE_RESULT, Interface, Symbol
from cgra_map.dfg.scalars import Payload
from cgra_map.verifier.run import arguments, pointers
from cgra_map.verifier.run.arguments import Inputs as Inputs
from cgra_map.verifier.run.arguments import Overlaps as Overlaps
from cgra_map.verifier.run.arguments import as_array
from cgra_map.verifier.run.arguments import numpy_type as numpy_type

Data = dict[str, NDArray[Any]]

MAX_MEMORY_BYTES = 1 << 30
ALIGNMENT = 256
_WIDEST_BANK = 1 << 20  # that is worth leaving empty
_TIGHT = 16  # the gap and alignment where memory is scarce


def initial_contents(symbol: Symbol) -> NDArray[Any]:
    raw = np.zeros(symbol.size, np.uint8)  # takes no memory until it is written
    raw[: len(symbol.initial)] = np.frombuffer(symbol.initial, np.uint8)
    elements = raw.view(numpy_type(symbol.type, symbol.is_unsigned))
    return elements.reshape(symbol.shape or (() if len(elements) == 1 else (-1,)))


def holds(regions: list[tuple[int, int]], address: int, size: int) -> bool:
    position = bisect_right(regions, (address, MAX_MEMORY_BYTES)) - 1
    return position >= 0 and address + size <= regions[position][1]


class TooMuchDataError(InputError):
    pass


@dataclass(frozen=True)
class Buffer:
    symbol: Symbol
    start: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    bounds: tuple[int, int]  # of what may be reached from it, which includes the buffers that overlap it
    ahead: int = 0  # the bytes of its array that come before `start`

    @property
    def is_null(self) -> bool:
        return self.start == 0


class Memory:
    def __init__(
        self, interface: Interface, inputs: Inputs, overlaps: Overlaps | None = None, array: Array | None = None
    ) -> None:
        self.interface, self.array, overlaps = interface, array, overlaps or {}
        self.unit = array.address_unit if array else 1
        capacity = array.capacity if array else None
        self._gap, self._alignment = (_TIGHT, _TIGHT) if capacity or self.unit > 1 else (BUFFER_GAP, ALIGNMENT)
        arguments.check_names(interface, inputs, overlaps)
        arguments.check_overlaps(interface, inputs, overlaps)
        self.scalars = {
            symbol.name: arguments.checked_scalar(symbol, inputs.get(symbol.name))
            for symbol in interface.symbols
            if symbol.kind == "scalar"
        }
        width = wide_bank_size(array.description.memory) if array else None
        contents = self._lay_out_all(inputs, overlaps, min(width or 1, _WIDEST_BANK))
        if array and width and self._end - self._gap > min(capacity or math.inf, period_of(array.description.memory)):
            contents = self._lay_out_all(inputs, overlaps, 1)
        if array and capacity and self._end - self._gap > capacity:
            raise TooMuchDataError(
                f"the buffers take {self._end - self._gap:,} bytes, but {array.name} holds {capacity:,}"
            )
        if misplaced := [name for name, buffer in self.buffers.items() if buffer.start % self.unit]:
            raise InputError(f"{misplaced[0]} must start at a whole word")
        self.bytes = bytearray(self._end)
        for name, values in contents.items():
            self.view(name)[...] = values
        self.regions = sorted({buffer.bounds for buffer in self.buffers.values() if not buffer.is_null})
        self.packed_regions = struct.pack(f"{2 * len(self.regions) + 2}q", *chain(*self.regions), 0, 0)
        self._passed_by_value = {each.name: self.read(each.name) for each in interface.buffers if each.by_value}
        self._pointers = (
            pointers.relocate(interface, self.buffers, self.bytes) if interface.has_pointers_in_data else set()
        )

    def _lay_out_all(self, inputs: Inputs, overlaps: Overlaps, bank_size: int) -> Data:
        """Each of the caller's buffers starts in a new bank of this size."""
        interface, contents = self.interface, Data()
        self.buffers: dict[str, Buffer] = {}
        self._end = self._gap
        rank = [interface.group_of(symbol.name) for symbol in interface.buffers]
        for symbol in sorted(interface.buffers, key=lambda symbol: rank.index(interface.group_of(symbol.name))):
            if symbol.kind == "pointer" and symbol.name in inputs and arguments.is_null(inputs[symbol.name]):
                self.buffers[symbol.name] = Buffer(symbol, 0, numpy_type(symbol.type), (0,), (0, 0))
            elif overlaps.get(symbol.name, (symbol.name,))[0] == symbol.name:
                if contents and symbol.kind != "private":
                    self._end = -(-self._end // bank_size) * bank_size
                contents |= self._lay_out(symbol, inputs, overlaps)
        return contents

    def _lay_out(self, host: Symbol, inputs: Inputs, overlaps: Overlaps) -> Data:
        """Places a buffer and those that start in it. Returns their contents, in the order to write them."""

        def given(symbol: Symbol) -> NDArray[Any] | None:
            values = None if symbol.kind == "private" else inputs.get(symbol.name)
            return None if values is None else arguments.checked_buffer(symbol, values)

        if (own := given(host)) is None:
            own = initial_contents(host)
        placed, ahead = [], overlaps.get(host.name, ("", 0))[1]
        for guest in self.interface.buffers:
            if guest is not host and guest.name in overlaps and overlaps[guest.name][0] == host.name:
                offset = overlaps[guest.name][1]
                if (values := given(guest)) is None:
                    rest = np.zeros(max(0, own.nbytes - ahead - offset) // own.itemsize, own.dtype)
                    values = initial_contents(guest) if guest.size else rest
                placed.append((guest, offset, values))
        placed.append((host, -ahead, own))  # last, so that its bytes win where they overlap
        low, high = min(offset for _, offset, _ in placed), max(offset + data.nbytes for _, offset, data in placed)
        origin = -(-(self._end - low) // self._alignment) * self._alignment
        origin += self._padding(host, origin)
        if origin + high > MAX_MEMORY_BYTES:
            raise InputError(f"the buffers need more than the limit of {MAX_MEMORY_BYTES >> 30} GiB")
        self._end = origin + high + self._gap
        bounds = origin + low, origin + high
        for symbol, offset, data in placed:
            before = ahead if symbol is host else 0
            self.buffers[symbol.name] = Buffer(symbol, origin + offset + before, data.dtype, data.shape, bounds, before)
        return {symbol.name: data for symbol, _, data in placed}

    def _padding(self, buffer: Symbol, origin: int) -> int:
        """Moves it to the bank that the mapper expects."""
        if not self.array:
            return 0
        memory, number = self.array.description.memory, self.interface.buffers.index(buffer)
        phase = buffer_phase(memory, number, element_size(buffer))
        if phase is None:
            return 0
        aligned = range(0, period_of(memory) * element_size(buffer), math.lcm(element_size(buffer), self.unit))
        return next((each for each in aligned if (origin + each) % period_of(memory) == phase), 0)

    def copy(self) -> Memory:
        twin = copy.copy(self)
        twin.bytes = bytearray(self.bytes)
        return twin

    def bind(self, immediate: Immediate, type_: str) -> Payload:
        """An integer argument is sign-extended before its offset is added."""
        if immediate.symbol is None:
            return scalars.from_bits(immediate.number, type_)
        if immediate.symbol in self.buffers:
            return scalars.from_bits(self.buffers[immediate.symbol].start // self.unit + immediate.number, type_)
        name, shift = immediate.argument_and_shift
        if name not in self.scalars:
            raise InputError(f"the program names {immediate.symbol}, which the kernel lacks")
        symbol = self.interface.named(name)
        bits = scalars.to_bits(self.scalars[symbol.name], symbol.type)
        return scalars.from_bits(scalars.signed(bits, symbol.type) + immediate.number >> shift, type_)

    def result(self, returned: Payload | None) -> Payload | None:
        """The kernel's, given what its last configuration returned."""
        if not (type_ := self.interface.returns):
            return None
        if WIDE_RESULT not in self.buffers:
            is_bits = scalars.is_float(type_) and isinstance(returned, int)  # from an array that has no floats
            return scalars.from_bits(int(returned or 0), type_) if is_bits else returned
        return scalars.from_bits(int.from_bytes(self.view(WIDE_RESULT).tobytes(), "little"), type_)

    def nearest_buffer(self, address: int) -> Buffer | None:
        def distance(buffer: Buffer) -> int:
            return max(buffer.bounds[0] - address, address - buffer.bounds[1], 0)

        return min(self.buffers.values(), key=distance, default=None)

    def view(self, name: str) -> NDArray[Any]:
        """A buffer in place, which changes as the memory does."""
        buffer = self.buffers[name]
        first = buffer.start - buffer.ahead
        stored = np.frombuffer(self.bytes, buffer.dtype.newbyteorder("<"), math.prod(buffer.shape), first)
        return stored.reshape(buffer.shape)

    def read(self, name: str) -> NDArray[Any]:
        return self.view(name).astype(self.buffers[name].dtype)

    def outputs(self, returned: Payload | None) -> Data:
        """What the caller sees after a run. The arrays may be views of this memory, and null pointers have none."""
        shown, targets = self, self.interface.result_targets
        if self.interface.has_pointers_in_data:
            pointers.restore(self.interface, self.buffers, (shown := self.copy()).bytes, self._pointers)
        if targets is not None and isinstance(returned, int):
            returned = pointers.as_word(self.interface, [self.buffers[name] for name in targets], returned)
        results = {
            name: shown.view(name).astype(buffer.dtype, copy=False)
            for name, buffer in self.buffers.items()
            if buffer.symbol.kind != "private" and not buffer.is_null
        }
        results |= self._passed_by_value
        if returned is not None and (type_ := self.interface.returns):
            dtype = numpy_type(type_, self.interface.returns_unsigned)
            results["return"] = as_array(returned, dtype, type_)
        return results

"""Pointers in data, which cannot be addresses, since where buffers lie depends on the array.

Such a pointer is a word: a mark, the position of a buffer among the kernel's, and a signed offset in bytes from where
that buffer's own pointer points. Null is 0. In memory it becomes an address, and in the outputs such a word again.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgra_map.dfg import scalars
from cgra_map.dfg.errors import InputError
from cgra_map.dfg.interface import POINTER_BYTES, Field, Interface, Symbol
lazy from cgra_map.verifier.run.memory import Buffer

Words = NDArray[np.int64]

MARK = 0x7FF5  # as a double this is a signalling NaN, which data does not have by chance
_MARK_SHIFT, _BUFFER_SHIFT = 48, 32


def pointer_word(interface: Interface, buffer: str, offset: Any) -> Any:
    """For one offset, or an array of them."""
    return MARK << _MARK_SHIFT | interface.positions[buffer] << _BUFFER_SHIFT | offset & scalars.mask("i32")


def pointed_at(interface: Interface, word: int) -> tuple[Symbol, int] | None:
    """The buffer and the offset."""
    position = word >> _BUFFER_SHIFT & scalars.mask("i16")
    if word >> _MARK_SHIFT != MARK or position >= len(interface.buffers):
        return None
    return interface.buffers[position], scalars.signed(word, "i32")


def slots(symbol: Symbol, field: Field, origin: int, low: int, high: int) -> Words:
    """The addresses of a field's pointers between `low` and `high`, where an element starts at `origin`."""
    elements = np.arange(low - (low - origin) % symbol.stride, high, symbol.stride)
    found: Words = np.add.outer(elements, np.array(field.offsets)).ravel()
    return found[(low <= found) & (found <= high - POINTER_BYTES)]


def _words(memory: bytearray) -> Words:
    return np.frombuffer(memory, "<i8", len(memory) // POINTER_BYTES)


def _own_slots(buffer: Buffer, field: Field) -> Words:
    return slots(buffer.symbol, field, buffer.start, *buffer.bounds) // POINTER_BYTES


def relocate(interface: Interface, buffers: Mapping[str, Buffer], memory: bytearray) -> set[int]:
    """Turns pointers into addresses, and says which words they are. Refuses those that the mapping is not meant for."""
    words, moved = _words(memory), set[int]()
    for buffer in (buffers[each.name] for each in interface.buffers if each.links):
        first = -(-buffer.bounds[0] // POINTER_BYTES)
        marked = first + np.flatnonzero(words[first : buffer.bounds[1] // POINTER_BYTES] >> _MARK_SHIFT == MARK)
        fields = {at: field for field in buffer.symbol.links for at in field.offsets}
        is_alone = not any(buffer.symbol.name in group for group in interface.aliases)
        for at, word in zip(marked.tolist(), words[marked].tolist(), strict=True):
            field = fields.get((at * POINTER_BYTES - buffer.start) % buffer.symbol.stride) if is_alone else None
            if (is_alone and not field) or not (found := pointed_at(interface, word)):
                continue
            target, label = buffers[found[0].name], buffer.symbol.label
            if field and interface.group_of(found[0].name) not in map(interface.group_of, field.targets):
                names = f"{interface.named(field.targets[0]).label},{found[0].label}"
                raise InputError(
                    f"{label} points into {found[0].label}, which was mapped as separate; map with --alias {names}"
                )
            if not target.bounds[0] <= target.start + found[1] <= target.bounds[1]:
                raise InputError(f"{label} has a pointer to byte {found[1]} of {found[0].label}, which is outside it")
            words[at] = target.start + found[1]
            moved.add(at)
    return moved


def as_word(interface: Interface, candidates: list[Buffer], address: int) -> int:
    """An address in the first of these buffers that has it; any other number stays as it is."""
    for buffer in candidates:
        if not buffer.is_null and buffer.bounds[0] <= address <= buffer.bounds[1]:
            return int(pointer_word(interface, buffer.symbol.name, address - buffer.start))
    return address


def restore(interface: Interface, buffers: Mapping[str, Buffer], memory: bytearray, moved: set[int]) -> None:
    """The reverse of `relocate`, which gave `moved`; also for the pointers that the kernel has stored since."""
    words, shared = _words(memory), [each for each in buffers.values() if each.symbol.kind != "private"]
    for buffer in shared:
        for field in buffer.symbol.links:
            at, targets = _own_slots(buffer, field), [buffers[name] for name in field.targets]
            words[at] = [as_word(interface, targets, each) for each in words[at].tolist()]
    for position in moved:
        words[position] = as_word(interface, shared, int(words[position]))

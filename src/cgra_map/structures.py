"""Python's values as C's: a dict is a struct, and a list is an array of structs or of pointers.

Each is built in a NumPy array, with real addresses for its pointers. `Packing` then makes the kernel's data of them.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgra_map.dfg.errors import InputError
from cgra_map.dfg.interface import POINTER, Field, Interface, Symbol
from cgra_map.pieces import Block, Bytes, Link, Packing, Piece
from cgra_map.verifier.run.arguments import as_array, checked_buffer, checked_scalar, is_null, numpy_type
from cgra_map.verifier.run.memory import Data


@dataclass
class _Object:
    symbol: Symbol
    given: Any
    contents: Bytes

    @property
    def address(self) -> int:
        return self.contents.ctypes.data

    @property
    def piece(self) -> Piece:
        return Piece(self.symbol.name, self.address, self.address, self.address + len(self.contents))

    @property
    def elements(self) -> Sequence[Any]:
        return [self.given] if isinstance(self.given, Mapping) else self.given


class _Member(NamedTuple):
    field: Field
    span: slice  # of its bytes
    container: Any  # that has its value, under `key`
    key: str | int


def _holder(container: Any, steps: list[str | int]) -> tuple[Any, str | int] | None:
    """The container and key at the end of these steps, if there is a value there."""
    try:
        for step in steps[:-1]:
            container = container[step]
        container[steps[-1]]
    except LookupError, TypeError:
        return None
    return container, steps[-1]


def _number_bytes(label: str, type_: str, value: Any) -> Bytes:
    payload = checked_scalar(Symbol(label, "scalar", type_, label), np.asarray(value))
    return as_array(payload, numpy_type(type_), type_).reshape(1).view(np.uint8)


def _is_built(symbol: Symbol, value: object) -> bool:
    """Whether it is not yet an array of bytes. The rows of a 2-D array may stand for a table of pointers."""
    if isinstance(value, np.ndarray):
        return bool(symbol.links) and not symbol.fields[0].name and value.ndim > 1
    return bool(symbol.fields) and isinstance(value, Mapping | list | tuple)


def has_structures(interface: Interface, inputs: Mapping[str, Any]) -> bool:
    return any(_is_built(each, inputs.get(each.name)) for each in interface.buffers)


def _steps(field: Field) -> list[str | int]:
    return [int(index) if index else key for key, index in re.findall(r"([^.\[\]]+)|\[(\d+)\]", field.name)]


def with_members_joined(interface: Interface, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """A data file cannot hold a dict, so it has a key for each member: `f.taps` and `f.coef` make `f`."""
    joined = dict(inputs)
    for symbol in interface.buffers:
        prefixes = (f"{symbol.name}.", f"{symbol.label}.")
        if symbol.fields and symbol.kind != "pointee" and not {symbol.name, symbol.label} & joined.keys():
            for key in [each for each in joined if each.startswith(prefixes)]:
                *outer, last = key.removeprefix(next(each for each in prefixes if key.startswith(each))).split(".")
                struct = joined.setdefault(symbol.label, {})
                for step in outer:
                    struct = struct.setdefault(step, {})
                struct[last] = joined.pop(key)
    return joined


class Structures:
    def __init__(self, interface: Interface, inputs: Mapping[str, Any]) -> None:
        """`inputs` has the symbols' own names."""
        self.interface, self.links = interface, list[Link]()
        self.objects: dict[tuple[int, str], _Object] = {}
        self._unfilled: list[_Object] = []
        buffers = {each.name: each for each in interface.buffers if not is_null(inputs.get(each.name))}
        for name, symbol in buffers.items():
            self._object(symbol, inputs[name])
        while self._unfilled:  # without recursion, since a list may be long
            self._fill(self._unfilled.pop())
        self._at = {each.address: each for each in reversed(self.objects.values())}
        self._by_piece = {each.piece: each for each in self.objects.values()}
        self.packing = Packing(interface, list(self._by_piece))
        data, self.overlaps = self.packing.inputs(self._read, self.links)
        others = {name: each for name, each in inputs.items() if name not in buffers}
        self.inputs = data | {name: None if is_null(each) else np.asarray(each) for name, each in others.items()}

    def _read(self, block: Block) -> Bytes:
        contents = np.zeros(block.high - block.low, np.uint8)
        for piece in block.pieces:
            contents[block.span(piece)] = self._by_piece[piece].contents
        return contents

    def _known(self, value: Any, buffers: Iterable[str]) -> _Object | None:
        return next(filter(None, (self.objects.get((id(value), name)) for name in buffers)), None)

    def _object(self, symbol: Symbol, value: Any) -> _Object:
        if (key := (id(value), symbol.name)) in self.objects:
            return self.objects[key]
        if _is_built(symbol, value):
            count = 1 if isinstance(value, Mapping) else len(value)
            same = self._known(value, self.interface.positions)  # as part of another buffer
            contents = same.contents if same else np.zeros(max(symbol.size, count * symbol.stride), np.uint8)
            self._unfilled.append(_Object(symbol, value, contents))
            self.objects[key] = self._unfilled[-1]
        elif isinstance(value, np.ndarray) and value.flags.c_contiguous:
            self.objects[key] = _Object(symbol, value, checked_buffer(symbol, value).reshape(-1).view(np.uint8))
        else:
            wanted = "a dict, or a list" if symbol.fields else "a C-contiguous NumPy array"
            raise InputError(f"{symbol.label} is a pointer, so it needs {wanted}, or None for null")
        return self.objects[key]

    def _members(self, built: _Object) -> Iterator[_Member]:
        """Those that are given."""
        symbol = built.symbol
        known = {steps[0] for each in symbol.fields if (steps := _steps(each))}
        for at, element in enumerate(built.elements):
            if known and (not isinstance(element, Mapping) or element.keys() - known):
                listed = ", ".join(sorted(map(str, known)))
                raise InputError(f"{symbol.label} is a struct, so it needs a dict of {listed}")
            for field in symbol.fields:
                if found := _holder(built.elements, [at, *_steps(field)]):
                    start = at * symbol.stride + field.offset
                    yield _Member(field, slice(start, start + field.size), *found)

    def _set_pointer(self, place: Bytes, field: Field, value: Any) -> None:
        if field.targets and not is_null(value):
            target = self._known(value, field.targets) or self._object(self.interface.named(field.targets[0]), value)
            place.view("<u8")[0] = target.address
            self.links.append(Link(place.ctypes.data, target.address, target.symbol.name))

    def _fill(self, built: _Object) -> None:
        if built.symbol.size and len(built.contents) > built.symbol.size:
            raise InputError(f"{built.symbol.title} takes {built.symbol.size // built.symbol.stride} elements")
        for field, span, container, key in self._members(built):
            label, value = ".".join(filter(None, (built.symbol.label, field.name))), container[key]
            values = [value] if field.count == 1 else value if field.type == POINTER else np.ravel(value)
            if not isinstance(values, Collection) or len(values) > field.count:
                raise InputError(f"{label} needs a list of at most {field.count} elements")
            for place, each in zip(built.contents[span].reshape(field.count, -1), values, strict=False):
                if field.type == POINTER:
                    self._set_pointer(place, field, each)
                else:
                    place[:] = _number_bytes(label, field.type, each)

    def value_at(self, address: int) -> Any:
        """What a pointer stands for: the caller's own dict, list or array, or the rest of an array from there."""
        if address in self._at:
            return self._at[address].given
        inside = [each for each in self.objects.values() if 0 < address - each.address <= len(each.contents)]
        if not (found := min(inside, key=lambda each: address == each.address + len(each.contents), default=None)):
            return address or None
        offset = address - found.address
        if not _is_built(found.symbol, found.given):
            rest = found.contents[offset:]
            return rest if offset % found.given.itemsize else rest.view(found.given.dtype)
        at, within = divmod(offset, found.symbol.stride)
        return found.contents[offset:] if within or at == len(found.elements) else found.elements[at]

    def _update(self, built: _Object, before: Bytes) -> None:
        for field, span, container, key in self._members(built):
            if np.array_equal(place := built.contents[span], before[span]):
                continue
            if field.type == POINTER:
                values = list(map(self.value_at, place.view("<u8").tolist()))
            else:
                values = place.view(numpy_type(field.type, field.is_unsigned)).tolist()
            if field.count > 1 and isinstance(container[key], np.ndarray):
                container[key].flat = values
            elif hasattr(container, "__setitem__") and not isinstance(container, np.ndarray):
                container[key] = values if field.count > 1 else values[0]
            else:
                raise InputError(f"the kernel writes {built.symbol.label}, which must be a list or a dict for that")

    def write_back(self, outputs: Data) -> None:
        changed = []
        for block, after in self.packing.unpacked(outputs):
            for piece in block.pieces:
                each, new = self._by_piece[piece], after[block.span(piece)]
                if not each.symbol.by_value and not np.array_equal(each.contents, new):
                    changed.append((each, each.contents.copy(), new))
        if locked := [each.symbol.label for each, *_ in changed if not each.contents.flags.writeable]:
            raise InputError(f"the kernel writes {locked[0]}, which is read-only")
        for each, _, new in changed:
            each.contents[:] = new
        for each, before, _ in changed:
            if _is_built(each.symbol, each.given):
                self._update(each, before)

    def result(self, returned: NDArray[Any]) -> Any:
        return self.value_at(self.packing.address_of(int(returned)))

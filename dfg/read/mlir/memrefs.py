"""MLIR passes a memref as a descriptor of many values. The kernel's entry takes one pointer, marked with its shape."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from cgra_map.dfg.errors import Location, UnsupportedError
from cgra_map.dfg.read.llvm.text import NAME, definitions, quote, unquote

_ELEMENTS = {"i1": "i8", "index": "i64"} | {name: name for name in ("i8", "i16", "i32", "i64", "f32", "f64")}
_SHAPE_ATTRIBUTE = '"cgra.memref"'


@dataclass(frozen=True)
class Memref:
    shape: tuple[int | None, ...]  # None: dynamic
    element: str


@dataclass(frozen=True)
class Parameter:
    label: str
    memref: Memref | None  # None for a scalar


def read_memref(type_: str, location: Location) -> Memref:
    found = re.fullmatch(r"memref<((?:(?:\d+|\?)x)*)(\w+)>", type_)
    if not found or found[2] not in _ELEMENTS:
        advice = f"use a ranked memref of {', '.join(_ELEMENTS)}, with no layout or memory space"
        raise UnsupportedError(f"a parameter of type {type_}", advice, location)
    return Memref(tuple(None if size == "?" else int(size) for size in found[1].split("x")[:-1]), _ELEMENTS[found[2]])


def static_shapes(text: str, kernel: str) -> dict[str, tuple[str, tuple[int, ...]]]:
    """The element type and shape of each parameter that `with_pointer_entry` marked, by its name in the IR."""
    marked = re.findall(rf'{_SHAPE_ATTRIBUTE}="((?:\d+x)*)([if]\d+)" %({NAME})', definitions(text)[kernel][0])
    return {unquote(name): (element, tuple(map(int, sizes.split("x")[:-1]))) for sizes, element, name in marked}


class _Entry:
    def __init__(self, header: str, body: str) -> None:
        self.body = body
        self.expected = iter(re.findall(r"[(,] ?([^(),]*(?:\([^)]*\)[^(),]*)*) (%\d+)(?=[,)])", header))
        self.parameters: list[str] = []
        self.dynamic_sizes: list[str] = []
        self.arguments: list[str] = []
        self.lines: list[str] = []

    def is_next_used(self) -> bool:
        return bool(re.search(rf"{next(self.expected)[1]}\b", self.body))

    def add_scalar(self, label: str) -> None:
        self.parameters.append(f"{next(self.expected)[0]} %{quote(label)}")
        self.arguments.append(self.parameters[-1])

    def add_memref(self, label: str, memref: Memref) -> None:
        """The descriptor is two pointers, an offset, the sizes and the strides."""
        rank, pointer = len(memref.shape), f"%{quote(label)}"
        used = [self.is_next_used() for _ in range(3 + 2 * rank)]
        used_sizes, used_strides = used[3 : 3 + rank], used[3 + rank :]
        sizes = []
        for axis, size in enumerate(memref.shape):
            if size is None and (used_sizes[axis] or any(used_strides[:axis])):
                sizes.append(f"%{quote(f'{label}.size{axis}')}")
                self.dynamic_sizes.append(f"i64 {sizes[-1]}")
            else:
                sizes.append(str(size or 0))
        strides = ["1"] * rank
        for axis in reversed(range(rank - 1)):
            strides[axis] = f"%{quote(f'{label}.stride{axis}')}"
            self.lines.append(f"{strides[axis]} = mul i64 {strides[axis + 1]}, {sizes[axis + 1]}")
        is_static = math.prod(size or 0 for size in memref.shape) > 0
        mark = f'{_SHAPE_ATTRIBUTE}="{"x".join([*map(str, memref.shape), memref.element])}" ' if is_static else ""
        self.parameters.append(f"ptr {mark}{pointer}")
        self.arguments += [f"ptr {pointer}"] * 2 + [f"i64 {number}" for number in ("0", *sizes, *strides)]


def with_pointer_entry(text: str, kernel: str, parameters: Sequence[Parameter]) -> str:
    """Wraps the kernel. Each dynamic size that it needs becomes one more parameter, after its own."""
    header, body = definitions(text)[kernel]
    entry = _Entry(header, body)
    for parameter in parameters:
        if parameter.memref:
            entry.add_memref(parameter.label, parameter.memref)
        else:
            entry.add_scalar(parameter.label)
    inner, returns = f"@{quote(f'{kernel}.descriptors')}", header.partition(" @")[0].split()[-1]
    call = f"call {returns} {inner}({', '.join(entry.arguments)})"
    ending = [call, "ret void"] if returns == "void" else [f'%"the result" = {call}', f'ret {returns} %"the result"']
    renamed = re.sub(rf"@({NAME})", lambda name: inner if unquote(name[1]) == kernel else name[0], text)
    signature = f"define {returns} @{quote(kernel)}({', '.join(entry.parameters + entry.dynamic_sizes)}) {{"
    return "\n".join([renamed, signature, *entry.lines, *ending, "}\n"])

"""What the source declares and the instructions do not show: names, signs, element types and structs by value.

`unsigned char f(const float *x)` is `i8 @f(ptr %0)` in IR. Debug info and attributes tell the rest, where they exist.
"""

import re
from dataclasses import dataclass, replace

from cgra_map.dfg.read.llvm.debug import DebugInfo, attached, described_locals
from cgra_map.dfg.read.llvm.layout import Layout, numbers_in
from cgra_map.dfg.read.llvm.parse import Module
from cgra_map.dfg.read.llvm.syntax import Parameter
from cgra_map.dfg.read.llvm.text import NAME, global_lines, unquote
from cgra_map.dfg.scalars import MEMORY_FORMATS

POINTER_TAGS = ("DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
_STRUCT_TAGS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")
_UNSIGNED = ("DW_ATE_unsigned", "DW_ATE_unsigned_char", "DW_ATE_boolean", "DW_ATE_UTF")
_SIGNED = ("DW_ATE_signed", "DW_ATE_signed_char")


@dataclass(frozen=True)
class Declared:
    """A scalar, a global, or what a pointer argument points to."""

    name: str = ""
    types: frozenset[str] = frozenset()  # of the numbers in it
    is_struct: bool = False
    is_unsigned: bool = False
    by_value: bool = False
    size: int = 0  # bytes, of a struct that is passed or returned in memory
    record: str | None = None  # of its type, or of its elements'


@dataclass(frozen=True)
class Declarations:
    parameters: list[Declared]
    globals: dict[str, Declared]
    returns_unsigned: bool
    types: Types


class Types:
    def __init__(self, debug: DebugInfo) -> None:
        self.debug = debug
        self.known: dict[str | None, Declared] = {}

    def bare(self, record: str | None) -> str | None:
        """The type under typedefs, qualifiers, arrays and enums."""
        while (base := self.debug.field(record, "baseType")) and self.debug.field(record, "tag") not in POINTER_TAGS:
            record = base
        return record

    def bits(self, record: str | None) -> int:
        size = self.debug.field(self.bare(record), "size") or ""
        return int(size) if size.isdigit() else 0

    def contents(self, record: str | None) -> Declared:
        record = self.bare(record)
        if record not in self.known:
            self.known[record] = Declared(is_struct=True)  # a struct may have a static member of its own type
            self.known[record] = replace(self._contents(record), record=record)
        return self.known[record]

    def _contents(self, record: str | None) -> Declared:
        if self.debug.field(record, "tag") in _STRUCT_TAGS:
            members = map(self.contents, self.debug.members(self.debug.field(record, "elements")))
            return Declared(types=frozenset().union(*(each.types for each in members)), is_struct=True)
        encoding, bits = self.debug.field(record, "encoding"), self.bits(record)
        if encoding in (*_SIGNED, *_UNSIGNED):
            type_ = f"i{bits}"
        else:
            type_ = {"DW_ATE_float": f"f{bits}", "DW_ATE_complex_float": f"f{bits // 2}"}.get(encoding or "", "")
        return Declared(types=frozenset({type_} & MEMORY_FORMATS.keys()), is_unsigned=encoding in _UNSIGNED)

    def pointee(self, record: str | None) -> Declared:
        record = self.bare(record)
        is_pointer = self.debug.field(record, "tag") in POINTER_TAGS
        return self.contents(self.debug.field(record, "baseType")) if is_pointer else Declared()


def _parameter_variables(module: Module, kernel: str, parameters: list[Parameter]) -> dict[str, tuple[str, bool]]:
    """The record of each parameter's variable, and whether the parameter is that variable's address."""
    debug, (header, body) = module.debug, module.definitions[kernel]
    subprogram = attached(header)
    positions = {
        record: int(number)
        for record, text in debug.records.items()
        if " arg: " in text and debug.field(record, "scope") == subprogram and (number := debug.field(record, "arg"))
    }
    # Unoptimised code copies each parameter to the stack, and describes that place.
    copied_from: dict[str, str] = {}
    for value, place in re.findall(rf"^  store \w+ %({NAME}), ptr %({NAME})", body, re.M):
        copied_from.setdefault(unquote(place), unquote(value))
    names = [each.name for each in parameters if "sret" not in each.attributes]
    found: dict[str, tuple[str, bool]] = {}
    for local, loads, record in described_locals(body):
        if record in positions and local in names:
            found.setdefault(local, (record, loads > 0))
        elif record in positions and loads and local in copied_from:
            found.setdefault(copied_from[local], (record, loads > 1))
    if len(debug.signature(header)) == 1 + len(names):  # otherwise a struct was split over several parameters
        for record, position in positions.items():
            if position <= len(names):
                found.setdefault(names[position - 1], (record, False))
    return found


def _parameter(module: Module, types: Types, parameter: Parameter, variable: str | None, is_address: bool) -> Declared:
    name = module.debug.field(variable, "name") or ("" if parameter.name.isdigit() else parameter.name)
    type_ = module.debug.field(variable, "type")
    if parameter.type.kind != "ptr":
        return Declared(name, is_unsigned=types.contents(type_).is_unsigned or "zeroext" in parameter.attributes)
    if parameter.struct:
        fields, size = frozenset(numbers_in(parameter.struct)), Layout(module.data_layout).size(parameter.struct)
        if "sret" in parameter.attributes:
            return Declared("result", fields, is_struct=True, size=size)
        return Declared(
            name,
            fields | types.contents(type_).types,
            is_struct=True,
            by_value=True,
            size=size,
            record=types.bare(type_),
        )
    # Without `byval`, the caller makes the copy and passes its address.
    if (is_address and types.contents(type_).is_struct) or "dead_on_return" in parameter.attributes:
        return replace(types.contents(type_), name=name, is_struct=True, by_value=True, size=types.bits(type_) // 8)
    return replace(types.pointee(type_), name=name)


def read_declarations(module: Module, kernel: str) -> Declarations:
    debug, types, header = module.debug, Types(module.debug), module.definitions[kernel][0]
    _, parameters = module.signature(kernel)
    variables = _parameter_variables(module, kernel, parameters)
    declared = [_parameter(module, types, each, *variables.get(each.name, (None, False))) for each in parameters]
    globals_ = {
        name: types.contents(debug.field(debug.field(attached(line.rest), "var"), "type"))
        for name, line in global_lines(module.text).items()
    }
    result = types.contents(next(iter(debug.signature(header)), None))
    return Declarations(declared, globals_, result.is_unsigned or " zeroext " in header.partition("@")[0], types)

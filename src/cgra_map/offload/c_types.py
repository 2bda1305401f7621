"""C types, from debug metadata or from IR types. A type is a declaration with `@` where the name goes."""

import re

from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.read.llvm.debug import DebugInfo
from cgra_map.dfg.read.llvm.declared import POINTER_TAGS

_OF_IR = {"i1": "bool", "f32": "float", "f64": "double"} | {f"i{bits}": f"int{bits}_t" for bits in (8, 16, 32, 64)}
_BASIC_WORDS = {"signed", "unsigned", "char", "short", "int", "long", "float", "double", "bool", "_Bool"}
_QUALIFIERS = {"DW_TAG_const_type": "const ", "DW_TAG_volatile_type": "volatile "}
_RECORDS = {"DW_TAG_structure_type": "struct", "DW_TAG_class_type": "struct", "DW_TAG_union_type": "union"}
STRUCT_BY_VALUE = "a struct that is passed or returned by value, with --emit-c", "pass a pointer to it"


def declare(type_: str, name: str) -> str:
    return type_.replace("@", name).strip()


def scalar_from_ir(type_: str, is_unsigned: bool = False) -> str:
    if type_ not in _OF_IR:
        raise UnsupportedError(f"a parameter or result of type {type_}, with --emit-c", "C has no such type")
    name = _OF_IR[type_]
    return f"u{name} @" if is_unsigned and name.startswith("int") else f"{name} @"


def pointer_from_ir(element: str) -> str:
    return f"{_OF_IR.get(element, 'void')} *@"


class DebugTypes:
    """Typedefs are resolved, so the result is compatible with the source's own prototype and needs no header."""

    def __init__(self, text: str) -> None:
        self.debug = DebugInfo(text)
        self.tags: list[str] = []  # the structs and unions that were named

    def of_function(self, header: str) -> list[str | None]:
        """The result, then the parameters. None stands for a type that C cannot spell."""
        return [self._spell(record, "@", "") for record in self.debug.signature(header)]

    def _spell(self, record: str | None, declarator: str, qualifiers: str) -> str | None:
        if record in (None, "null"):
            return f"{qualifiers}void {declarator}"
        tag, name, base = (self.debug.field(record, key) for key in ("tag", "name", "baseType"))
        if tag in POINTER_TAGS:
            return self._spell(base, f"*{qualifiers}{declarator}", "")
        if tag in _QUALIFIERS:
            # The qualifiers of a parameter itself are no part of the function's type.
            is_new = declarator != "@" and _QUALIFIERS[tag] not in qualifiers
            return self._spell(base, declarator, qualifiers + _QUALIFIERS[tag] if is_new else qualifiers)
        if tag == "DW_TAG_array_type":
            dimensions = self.debug.members(self.debug.field(record, "elements"))
            counts = [self.debug.field(each, "count") or "" for each in dimensions]
            if not all(count.isdigit() for count in counts[1:]):
                return None
            bounds = "".join(f"[{count}]" if count.isdigit() else "[]" for count in counts)
            element = self._spell(
                base, f"({declarator}){bounds}" if declarator[0] == "*" else declarator + bounds, qualifiers
            )
            # An array of a struct that is only declared is not valid C.
            return None if not element or re.search(r"\b(struct|union) \w+ \(", element) else element
        if tag in _RECORDS:
            if declarator == "@":
                raise UnsupportedError(*STRUCT_BY_VALUE)
            if not name or not re.fullmatch(r"[A-Za-z_]\w*", name, re.A):
                return None
            self.tags.append(f"{_RECORDS[tag]} {name}")
            return f"{qualifiers}{self.tags[-1]} {declarator}"
        if tag:
            return self._spell(base, declarator, qualifiers)
        if name and set(name.split()) <= _BASIC_WORDS:
            return f"{qualifiers}{name.replace('_Bool', 'bool')} {declarator}"
        return None

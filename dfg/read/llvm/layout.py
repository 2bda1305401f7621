"""Sizes and offsets of IR types under a module's data layout."""

import re
from collections.abc import Iterator

from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.read.llvm.syntax import Literal, Term, Type
from cgra_map.dfg.scalars import MEMORY_FORMATS, WORD, size_of, to_bits

_FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "x86_fp80": 80, "fp128": 128, "ppc_fp128": 128}


def scalar_type(type_: Type) -> str:
    """The graph's type for an IR scalar. Addresses are 64 bits wide, whatever the target."""
    if type_.kind == "ptr":
        return WORD
    if type_.kind in ("float", "double"):
        return f"f{_FLOAT_BITS[type_.kind]}"
    if re.fullmatch(r"i\d+", type_.kind) and int(type_.kind[1:]) <= 64:
        return type_.kind
    raise UnsupportedError(f"a value of type {type_.kind}", "use integers of up to 64 bits, float or double")


def numbers_in(type_: Type) -> set[str]:
    """The types of an object's numbers; an empty name stands for one that memory has no format for."""
    if type_.is_aggregate:
        return set().union(*map(numbers_in, type_.members))
    return {scalar_type(type_) if type_.kind in ("float", "double", *MEMORY_FORMATS) else ""}


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


class Layout:
    def __init__(self, description: str) -> None:
        if "E" in description.split("-"):
            raise UnsupportedError("a big-endian target", "compile for a little-endian one")
        pointer = re.search(r"\bp0?:(\d+)", description)
        self.pointer_bits = int(pointer[1]) if pointer else 64
        self.alignments = {"i64": 4} | {
            name: int(bits) // 8 for name, bits in re.findall(r"\b([ifv]\d+):(\d+)", description)
        }

    def bits(self, type_: Type) -> int:
        if type_.kind == "vector":
            return type_.count * self.bits(type_.lane)
        return self.pointer_bits if type_.kind == "ptr" else _FLOAT_BITS.get(type_.kind) or int(type_.kind[1:])

    def alignment(self, type_: Type) -> int:
        if type_.kind in ("array", "struct", "packed"):
            return 1 if type_.kind == "packed" else max(map(self.alignment, type_.members), default=1)
        natural = 1 << ((self.bits(type_) + 7) // 8 - 1).bit_length()
        if type_.kind[0] == "i":
            return self.alignments.get(f"i{natural * 8}", self.alignments["i64"] if natural > 8 else natural)
        letter = "f" if type_.kind in _FLOAT_BITS else type_.kind[0]
        return self.alignments.get(f"{letter}{self.bits(type_)}", natural)

    def size(self, type_: Type) -> int:
        if type_.kind == "array":
            return type_.count * self.size(type_.members[0])
        if type_.kind in ("struct", "packed"):
            end = self.offsets(type_)[-1] + self.size(type_.members[-1]) if type_.members else 0
        else:
            end = (self.bits(type_) + 7) // 8
        return _round_up(end, self.alignment(type_))

    def offsets(self, type_: Type) -> list[int]:
        """Where each element of an aggregate starts."""
        offsets, end = [], 0
        for member in type_.elements:
            offsets.append(end if type_.kind == "packed" else _round_up(end, self.alignment(member)))
            end = offsets[-1] + self.size(member)
        return offsets

    def addresses(self, constant: Term | None, start: int = 0) -> Iterator[tuple[int, Term]]:
        """Each part of an initializer that is not a plain number, with its offset."""
        if isinstance(constant, Literal) and isinstance(constant.value, tuple):
            for offset, member in zip(self.offsets(constant.type), constant.value, strict=True):
                yield from self.addresses(member, start + offset)
        elif constant and not isinstance(constant, Literal):
            yield start, constant

    def image(self, constant: Term) -> bytes:
        """The bytes of an initializer, with zeros for addresses and without the zeros that end it."""
        if not isinstance(constant, Literal):
            return b""
        if constant.value is None or isinstance(constant.value, bytes):
            return constant.value or b""
        if not isinstance(constant.value, tuple):
            type_ = scalar_type(constant.type)
            return to_bits(constant.value, type_).to_bytes(size_of(type_), "little").rstrip(b"\0")
        image = bytearray()
        for offset, member in zip(self.offsets(constant.type), constant.value, strict=True):
            if part := self.image(member):
                image += bytes(offset - len(image)) + part
        return bytes(image)

"""A bare graph as its file lists it, before constants are folded and unmarked distances are worked out."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from cgra_map.dfg.errors import InputError

ANY_POSITION = 50  # after the operands whose position is given
PREDICATE_POSITION = 100  # after all others

_WIDE_PRODUCTS = [
    f"mul{sign}_{part}_{end}" for sign in "su" for part in ("full", "half", "quart") for end in ("lo", "hi")
]
_SPELLINGS = {
    "load": ("lod", "memr", "ld", "loadb", "loadh", "loadcl", "oload", "oloadb", "oloadh", "oloadcl"),
    "store": ("str", "memw", "st", "storeb", "storeh", "ostore", "ostoreb", "ostoreh"),
    "constant": ("const", "movc"),
    "ashr": ("shra", "asr", "ars"),
    "lshr": ("shrl", "lsr", "rs"),
    "shl": ("lsl", "ls"),
    "mul": ("mult", *_WIDE_PRODUCTS),
    "sdiv": ("div", "invdiv"),
    "srem": ("rem",),
    "sub": ("neg",),
    "add": ("gep", "getelementptr", "add_full", "add_half", "add_quart"),
    "sel": ("select",),
    "grant_predicate": ("cmerge",),
    "icmp_eq": ("cmp", "icmp"),
    "icmp_ne": ("bne",),
    "icmp_slt": ("clt", "les"),
    "icmp_sgt": ("cgt",),
    "icmp_sge": ("bge",),
    "fcmp_oeq": ("fcmp",),
    "fsqrt": ("sqrt",),
    "cast_trunc": ("cast", "trunc"),
    "cast_fptoi": ("fp2int", "fptosi", "fptoui"),
    "cast_sitofp": ("int2fp", "sitofp"),
    "cast_uitofp": ("uitofp",),
    "return_value": ("return", "ret"),
}
_OPCODES = {spelling: opcode for opcode, spellings in _SPELLINGS.items() for spelling in spellings}


def our_opcode(spelling: str) -> str:
    return _OPCODES.get(spelling.lower(), spelling.lower())


@dataclass(frozen=True)
class ListedNode:
    name: str
    opcode: str
    role: str = ""
    folds: bool = False  # a constant that takes no slot if its consumers can hold it


@dataclass
class ListedEdge:
    source: str
    target: str
    distance: int | None  # None where the file does not say
    position: int = ANY_POSITION
    is_order: bool = False


@dataclass
class Listing:
    path: Path
    nodes: dict[str, ListedNode] = field(default_factory=dict)
    edges: list[ListedEdge] = field(default_factory=list)

    def refusal(self, reason: str) -> InputError:
        return InputError(f"{self.path}: {reason}")

    def reused(self, name: str, first: str, second: str) -> InputError:
        return self.refusal(f"ambiguous: the node id {name} is reused, for {first} and {second}; give each its own id")

    def distance(self, text: str, what: str) -> int:
        if not re.fullmatch(r"[0-9]{1,2}", text.strip()):
            raise self.refusal(f"{what} must be a whole number below 100, not {text!r}")
        return int(text)

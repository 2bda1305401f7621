"""Which operation of the kernel a value or node is a copy of, and which copy."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from cgra_map.dfg.errors import Location

Purpose = Literal["data", "address", "control"]


@dataclass(frozen=True)
class SourceOperation:
    """An operation before any loop is rewritten. A chain such as `a + b + c` is one."""

    number: int  # tells apart those that read alike; 0 for an access that the compiler adds
    opcode: str
    words: str  # "sum += a[i][j] * x[j]"
    name: str  # what its result is called: "sum"; for an access, the element
    location: Location
    purpose: Purpose = "data"

    @staticmethod
    def of_access(number: int, opcode: str, element: str, location: Location) -> SourceOperation:
        return SourceOperation(
            number, opcode, f"{'read' if opcode == 'load' else 'write'} {element}", element, location
        )


class Lineage(NamedTuple):
    """The grants, phis and casts that serve a copy have its lineage too."""

    operation: SourceOperation
    copy: tuple[int, ...] = ()  # its offset within the tile, in each loop around it
    is_helper: bool = False  # a mask, a seed or the like, which lowering made for that operation

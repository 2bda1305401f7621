"""The tile program: what each tile does in each of the II cycles that repeat."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from cgra_map.arch.schema import Position
from cgra_map.dfg.errors import Location
from cgra_map.dfg.graph import Graph, Immediate
from cgra_map.dfg.operations import DIVISIONS, LOADS, STORES
from cgra_map.dfg.scalars import WORD

BYPASS = "bypass_mov"  # takes a link's value in the cycle in which it is sent
MOVES = frozenset({"data_mov", "ctrl_mov", BYPASS})


@dataclass(frozen=True)
class Port:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Register:
    number: int
    file: str = ""  # a shared file's name

    def __str__(self) -> str:
        return f"${self.file}.{self.number}" if self.file else f"${self.number}"


@dataclass(frozen=True)
class Output:
    """Of a tile without a crossbar. All that the tile does overwrites it, so it is never listed as a destination."""

    def __str__(self) -> str:
        return "OUT"


@dataclass(frozen=True)
class PortRegister:
    port: str

    def __str__(self) -> str:
        return f"HELD_{self.port}"


@dataclass(frozen=True)
class Latch:
    """Holds an operand for one cycle, on a tile with port registers."""

    position: int

    def __str__(self) -> str:
        return f"IN{self.position}"


Place = Port | Register | Output | PortRegister | Latch


def read_place(text: str) -> Place:
    """The reverse of `str`, in any letter case. Raises ValueError for text that names no place."""
    if found := re.fullmatch(r"\$(?:([a-z][a-z0-9_]*)\.)?([0-9]+)", text.lower()):
        return Register(int(found[2]), found[1] or "")
    if not re.fullmatch(r"[A-Za-z]\w*", text):
        raise ValueError(f"{text!r} is neither a register nor a link")
    name = text.upper()
    if found := re.fullmatch(r"IN([0-9]+)", name):
        return Latch(int(found[1]))
    if found := re.fullmatch(r"HELD_(.+)", name):
        return PortRegister(found[1])
    return Output() if name == str(Output()) else Port(name)


@dataclass(frozen=True)
class Instruction:
    """Runs at `time`, and every II cycles after. An operation's `id` is its node's number in the graph."""

    id: int
    opcode: str
    tile: Position
    time: int
    sources: tuple[Place | Immediate, ...]
    destinations: tuple[Place, ...]
    type: str = WORD
    source_type: str = WORD
    is_typed: bool = True  # False in a bare graph's program, and once arguments are bound for a machine

    @property
    def is_move(self) -> bool:
        return self.opcode in MOVES

    def __str__(self) -> str:
        move = "bypass" if self.opcode == BYPASS else "move"
        what = move if self.is_move else f"node {self.id} ({self.opcode})"
        return f"{what} on tile ({self.tile[0]},{self.tile[1]})"


@dataclass(frozen=True)
class TileProgram:
    ii: int
    instructions: tuple[Instruction, ...]
    locations: Mapping[int, Location] = field(default_factory=dict, compare=False)  # by operation, where known
    # The positions of the configurations that can follow it: none ends the run, and among several, the value that it
    # returns chooses. None stands for the next in order.
    successors: tuple[int, ...] | None = None

    def located(self, graph: Graph) -> TileProgram:
        """The same program, whose run-time errors name their source lines."""
        return replace(self, locations={number: node.location for number, node in graph.nodes.items()})

    @property
    def fault_locations(self) -> dict[int, Location]:
        """Those of the operations that data can make fail, which are the ones worth saving."""
        can_fail = {each.id for each in self.operations.values() if each.opcode in LOADS | STORES | DIVISIONS}
        return {number: location for number, location in self.locations.items() if number in can_fail}

    @cached_property
    def groups(self) -> dict[tuple[Position, int], list[Instruction]]:
        """What each tile does in each slot, row by row."""
        groups: dict[tuple[Position, int], list[Instruction]] = {}
        for each in sorted(
            self.instructions, key=lambda each: (each.tile[::-1], each.time % self.ii, each.is_move, each.id)
        ):
            groups.setdefault((each.tile, each.time % self.ii), []).append(each)
        return groups

    @cached_property
    def operations(self) -> dict[int, Instruction]:
        return {instruction.id: instruction for instruction in self.instructions if not instruction.is_move}

    @cached_property
    def first_rounds(self) -> dict[Position, int]:
        """In which each tile first does anything. An elastic one waits for its tokens, so it may count from there."""
        latest_first = sorted(self.instructions, key=lambda each: -each.time)
        return {each.tile: each.time // self.ii for each in latest_first}

    @property
    def length(self) -> int:
        """Cycles from the first operation of an iteration to its last."""
        return 1 + max(operation.time for operation in self.operations.values())


def successors_of(programs: Sequence[TileProgram]) -> list[tuple[int, ...]]:
    in_order = [(position,) for position in range(1, len(programs))] + [()]
    return [
        plain if each.successors is None else each.successors for each, plain in zip(programs, in_order, strict=False)
    ]


def run_in_order(programs: Sequence[TileProgram]) -> bool:
    """Whether each runs once, after the one before it."""
    return successors_of(programs) == successors_of([replace(each, successors=None) for each in programs])

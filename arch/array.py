"""An array's tiles and links, worked out from its description."""

from dataclasses import dataclass
from functools import cached_property

from arch.schema import Description, Position, TileChange
from dfg.operations import LOADS, OPERATIONS, STORES, UNITS

_SIDES = {(0, 1): "NORTH", (0, -1): "SOUTH", (1, 0): "EAST", (-1, 0): "WEST"}
_CORNERS = {(1, 1): "NORTHEAST", (-1, 1): "NORTHWEST", (1, -1): "SOUTHEAST", (-1, -1): "SOUTHWEST"}
DIRECTIONS = _SIDES | _CORNERS
_STEPS = {
    "mesh": list(_SIDES),
    "torus": list(_SIDES),
    "king_mesh": list(DIRECTIONS),
    "one_hop": [(dx * reach, dy * reach) for reach in (1, 2) for dx, dy in _SIDES],
    "none": [],
}


@dataclass(frozen=True)
class Tile:
    position: Position
    opcodes: frozenset[str]
    registers: int
    banks: int

    @property
    def bank_size(self) -> int:
        return self.registers // self.banks if self.banks else 1


@dataclass(frozen=True)
class Link:
    source: Position
    target: Position
    leaves_by: str  # the port's name on the source
    arrives_by: str  # and on the target
    latency: int


def opcodes_named(name: str) -> list[str]:
    """A name is `all`, a kind of unit, or one operation."""
    if name == "all" or name in UNITS:
        return [opcode for opcode, operation in OPERATIONS.items() if name in ("all", operation.unit)]
    return [name]


class Array:
    def __init__(self, description: Description) -> None:
        self.description = description
        self.name = description.name or f"{description.columns}x{description.rows}"
        changes = {change.at: change for change in description.tiles}
        positions = [(x, y) for y in range(description.rows) for x in range(description.columns)]
        wanted = [changes.get(position, TileChange(at=position)) for position in positions]
        self.tiles = {change.at: self._tile(change) for change in wanted if not change.missing}
        by_breadth = sorted(description.latency.items(), key=lambda entry: -len(opcodes_named(entry[0])))
        self._latencies = {opcode: cycles for name, cycles in by_breadth for opcode in self._timed(name)}

    @staticmethod
    def _timed(name: str) -> list[str]:
        families = {"load": LOADS, "store": STORES, "mem": LOADS | STORES}
        return sorted(families.get(name, opcodes_named(name)))

    def latency(self, opcode: str) -> int:
        """Cycles from an operation's start until a neighbour can use its result."""
        return self._latencies.get(opcode, 1)

    def _has_memory_port(self, position: Position) -> bool:
        x, y = position
        sides = {"all": True, "left": x == 0, "bottom": y == 0}
        sides |= {"right": x == self.description.columns - 1, "top": y == self.description.rows - 1}
        return any(
            sides[place] if isinstance(place, str) else place == position for place in self.description.memory.tiles
        )

    def _tile(self, change: TileChange) -> Tile:
        base = self.description
        names = base.operations if change.operations is None else change.operations
        opcodes = frozenset(opcode for name in names for opcode in opcodes_named(name))
        if not self._has_memory_port(change.at):
            opcodes -= LOADS | STORES
        registers = base.registers if change.registers is None else change.registers
        return Tile(change.at, opcodes, registers, min(registers, change.register_banks or base.register_banks))

    @cached_property
    def links(self) -> list[Link]:
        base = self.description
        steps: dict[tuple[Position, Position], Position] = {}
        for x, y in self.tiles:
            for dx, dy in _STEPS[base.topology]:
                wraps = base.topology == "torus" and (base.columns if dx else base.rows) > 2
                target = ((x + dx) % base.columns, (y + dy) % base.rows) if wraps else (x + dx, y + dy)
                steps[(x, y), target] = dx, dy
        latencies = {}
        for change in base.links:
            ends = change.source, change.target
            latencies[ends] = change.latency
            steps.setdefault(ends, (change.target[0] - change.source[0], change.target[1] - change.source[1]))
            if change.missing:
                del steps[ends]
        return [
            Link(
                source,
                target,
                DIRECTIONS.get((dx, dy), f"LINK_{target[0]}_{target[1]}"),
                DIRECTIONS.get((-dx, -dy), f"LINK_{source[0]}_{source[1]}"),
                latencies.get((source, target)) or base.link_latency,
            )
            for (source, target), (dx, dy) in steps.items()
            if source in self.tiles and target in self.tiles
        ]

    @cached_property
    def outgoing(self) -> dict[tuple[Position, str], Link]:
        return {(link.source, link.leaves_by): link for link in self.links}

    @cached_property
    def incoming(self) -> dict[tuple[Position, str], Link]:
        return {(link.target, link.arrives_by): link for link in self.links}

    @cached_property
    def opcodes(self) -> frozenset[str]:
        return frozenset().union(*(tile.opcodes for tile in self.tiles.values()))

    def immediates(self, opcode: str) -> int:
        """How many of an operation's operands may be immediates or arguments."""
        return 0 if opcode.startswith(("phi", "sel")) or opcode.endswith("_mov") else 1

    def corner(self, side: int) -> "Array":
        """The tiles with x and y below `side`, and the links between them."""
        inside = Array(self.description)
        inside.tiles = {position: tile for position, tile in self.tiles.items() if max(position) < side}
        return inside

"""An array's tiles and links, worked out from its description."""

from dataclasses import dataclass
from functools import cached_property

from cgra_map.arch.schema import HYCUBE_OPERATIONS, CustomOperation, Description, Drift, Position, TileChange
from cgra_map.dfg import scalars
from cgra_map.dfg.behaviour import Behaviour, parse_behaviour
from cgra_map.dfg.graph import Graph, Immediate, Order
from cgra_map.dfg.hints import MAX_NODES, Hints
from cgra_map.dfg.operations import LOADS, OPERATIONS, OPTIONAL_UNITS, RETURNS, STORES, UNITS, operand_types
from cgra_map.dfg.units import FunctionUnit, function_unit

_LEAST_COUNTER_BITS = 32  # a narrower array counts in two words where one may not do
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
class RegisterFile:
    name: str  # empty for a tile's own
    tiles: tuple[Position, ...]  # that read and write it
    registers: int
    banks: int
    reads: int  # of each bank in a cycle
    writes: int
    rotates: bool  # after each round of II cycles, every value has the next number in its bank

    @property
    def bank_size(self) -> int:
        return self.registers // self.banks

    def after_rounds(self, register: int, rounds: int) -> int:
        """The number that the value in `register` has this many rounds later."""
        first = register - register % self.bank_size
        return first + (register + rounds) % self.bank_size if self.rotates else register


@dataclass(frozen=True)
class Link:
    source: Position
    target: Position
    leaves_by: str  # the port's name on the source
    arrives_by: str  # and on the target
    latency: int


def opcodes_named(name: str) -> list[str]:
    """A name is `all`, a kind of unit, or one operation."""
    units = set(UNITS) - set(OPTIONAL_UNITS) if name == "all" else {name}
    return [opcode for opcode, operation in OPERATIONS.items() if operation.unit in units] or [name]


def _timed(name: str) -> list[str]:
    """The operations that a latency applies to. Indexed loads go with plain ones; a store has no result to delay."""
    return sorted(set(LOADS if name in ("load", "mem") else opcodes_named(name)) - STORES - RETURNS)


def read_custom(entry: CustomOperation) -> Behaviour | FunctionUnit:
    """Raises ValueError with the reason."""
    if entry.source:
        raise ValueError("`source` can be read only from an architecture file")
    if entry.function and not entry.behaviour:
        return function_unit(entry.function, entry.name, entry.type, entry.ir)
    if entry.function or entry.name or entry.ir or not (entry.behaviour and entry.type):
        raise ValueError("give either a `behaviour` and its `type`, or a `function`")
    try:
        return parse_behaviour(entry.behaviour, entry.type)
    except ValueError as error:
        raise ValueError(f"behaviour: {error}") from None


class Array:
    def __init__(self, description: Description) -> None:
        self.description = description
        self.name = description.name or f"{description.columns}x{description.rows}"
        self.restrictions, self.is_elastic = description.restrictions, description.execution == "elastic"
        self.address_unit = description.data_width // 8 if description.memory.addressing == "word" else 1
        self.capacity = description.memory.capacity
        if description.data_width < _LEAST_COUNTER_BITS:  # a pointer is one word, and counts bytes
            reach = 1 << description.data_width
            self.capacity = min(self.capacity or reach, reach)
        custom = [(read_custom(each), each) for each in description.custom_operations]
        self.custom = {each.name: each for each, _ in custom if isinstance(each, Behaviour)}
        self.functions = {each.name: each for each, _ in custom if isinstance(each, FunctionUnit)}
        self._custom_places = {behaviour.name: each.tiles for behaviour, each in custom}
        changes = {change.at: change for change in description.tiles}
        positions = [(x, y) for y in range(description.rows) for x in range(description.columns)]
        wanted = [changes.get(position, TileChange(at=position)) for position in positions]
        self.tiles = {change.at: self._tile(change) for change in wanted if not change.missing}
        by_breadth = sorted(description.latency.items(), key=lambda entry: -len(_timed(entry[0])))
        self._latencies = {opcode: cycles for name, cycles in by_breadth for opcode in _timed(name)}
        self._latencies |= {behaviour.name: each.latency for behaviour, each in custom}
        self._unpipelined = {opcode for name in description.unpipelined for opcode in _timed(name)}
        self._unpipelined |= {behaviour.name for behaviour, each in custom if not each.pipelined}

    def latency(self, opcode: str) -> int:
        """Cycles from an operation's start until a neighbour can use its result."""
        return self._latencies.get(opcode, 1)

    def busy_cycles(self, opcode: str) -> int:
        """For how long an operation keeps its tile from starting another."""
        is_held = self.restrictions.accesses_hold_their_tile and opcode in LOADS
        return (self.latency(opcode) if opcode in self._unpipelined else 1) + is_held

    def result_delay(self, position: Position) -> int:
        """Cycles that this tile adds to every latency."""
        memory = self.description.memory
        return memory.result_delay if memory.result_delay and self._is_among(position, memory.tiles) else 0

    def order_gap(self, graph: Graph, order: Order) -> int:
        """Cycles that an order needs on this array."""
        is_overwritten = graph.nodes[order.before].opcode in LOADS and graph.nodes[order.after].opcode in STORES
        return 1 if is_overwritten and not self.restrictions.load_during_store else graph.order_gap(order)

    def _is_among(self, position: Position, places: list[str | Position]) -> bool:
        x, y = position
        sides = {"all": True, "left": x == 0, "bottom": y == 0}
        sides |= {"right": x == self.description.columns - 1, "top": y == self.description.rows - 1}
        return any(sides[place] if isinstance(place, str) else place == position for place in places)

    def _tile(self, change: TileChange) -> Tile:
        base = self.description
        names = base.operations if change.operations is None else change.operations
        opcodes = {opcode for name in names for opcode in opcodes_named(name)} - set(base.without)
        if not self._is_among(change.at, base.memory.tiles):
            opcodes -= LOADS | STORES | {"load_constant", "store_result"}
            if base.restrictions.returns_through_memory:
                opcodes -= RETURNS
        opcodes |= {name for name, places in self._custom_places.items() if self._is_among(change.at, places)}
        registers = base.registers if change.registers is None else change.registers
        return Tile(
            change.at, frozenset(opcodes), registers, min(registers, change.register_banks or base.register_banks)
        )

    @cached_property
    def drift(self) -> Drift | None:
        """None where cycles are counted in lock step, as they are if an operation or a link takes several."""
        latencies = [*self._latencies.values(), *(link.latency for link in self.links)]
        return self.description.drift if max(latencies, default=1) == 1 else None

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
    def register_files(self) -> list[RegisterFile]:
        base, ports = self.description, self.description.register_ports
        own = [
            RegisterFile("", (at,), tile.registers, tile.banks, ports.reads, ports.writes, base.rotating_registers)
            for at, tile in self.tiles.items()
            if tile.registers
        ]
        shared = [
            RegisterFile(each.name, tiles, each.registers, 1, each.reads, each.writes, each.rotating)
            for each in base.shared_registers
            if (tiles := tuple(at for at in self.tiles if self._is_among(at, each.tiles)))
        ]
        return own + shared

    @cached_property
    def files_by_name(self) -> dict[tuple[Position, str], RegisterFile]:
        """The files that each tile reaches."""
        return {(tile, file.name): file for file in self.register_files for tile in file.tiles}

    @cached_property
    def outgoing(self) -> dict[tuple[Position, str], Link]:
        return {(link.source, link.leaves_by): link for link in self.links}

    @cached_property
    def incoming(self) -> dict[tuple[Position, str], Link]:
        return {(link.target, link.arrives_by): link for link in self.links}

    @cached_property
    def opcodes(self) -> frozenset[str]:
        return frozenset().union(*(tile.opcodes for tile in self.tiles.values()))

    def machine_name(self, opcode: str) -> str:
        return self.description.opcode_names.get(opcode, opcode).upper()

    def machine_lacks(self, opcode: str) -> bool:
        """Whether the array stands for a real machine that could not load this operation."""
        if self.description.machine_files == "hycube":
            return opcode not in HYCUBE_OPERATIONS
        known = {name.upper() for name in self.description.machine_opcodes}
        return bool(self.description.machine_files) and self.machine_name(opcode) not in known

    def operand_types(self, opcode: str, type_: str, source: str) -> tuple[str, ...]:
        """Of a built-in or custom operation."""
        if opcode in self.functions:
            return self.functions[opcode].operand_types(type_)
        return operand_types(opcode, type_, source, self.custom[opcode].arity if opcode in self.custom else 0)

    def with_meanings(self, meanings: dict[str, str]) -> Array:
        """With the IR of these function units."""
        entries = [
            each.model_copy(update={"ir": meanings.get(read_custom(each).name, each.ir)})
            for each in self.description.custom_operations
        ]
        return Array(self.description.model_copy(update={"custom_operations": entries})) if meanings else self

    def most_immediates(self, opcode: str) -> int:
        """How many of an operation's operands may be immediates or arguments."""
        rule = self.description.immediates
        if opcode in ("constant", "load_constant", "counter", "phi_const"):
            return 1
        if opcode in self.functions and len(set(self.functions[opcode].signature[1:])) > 1:
            return 0  # an instruction has one type for its immediates
        if rule.operations is not None:
            return rule.count if opcode in rule.operations else 0
        return 0 if opcode in ("phi", "phi_start", "sel") or opcode.endswith("_mov") else rule.count

    def takes_immediate(self, opcode: str, position: int, arity: int) -> bool:
        if opcode == "phi_const" or opcode in self.description.immediates.left:
            return position == 0 and self.most_immediates(opcode) > 0
        return self.most_immediates(opcode) > 0 and (
            self.description.immediates.position == "any" or position == arity - 1
        )

    def holds_immediate(self, immediate: Immediate, buffers: frozenset[str]) -> bool:
        """Whether an instruction has the bits for it, whatever the arguments are."""
        description = self.description
        if (bits := description.immediates.bits) is None or bits >= description.data_width:
            return True
        size = scalars.signed(immediate.number, f"i{description.data_width}")
        if immediate.symbol is not None:
            if immediate.symbol not in buffers or not description.memory.capacity:
                return False
            size = abs(size) + description.memory.capacity
        return size == scalars.signed(size, f"i{bits}")

    @property
    def hints(self) -> Hints:
        # Fusing can shrink a graph, but not by this much.
        nodes = min(MAX_NODES, 64 + 4 * len(self.tiles) * self.description.control_words)
        return Hints(
            width=max(_LEAST_COUNTER_BITS, self.description.data_width),
            word_bits=self.description.data_width,
            most_nodes=nodes,
            has_counters="counter" in self.opcodes,
            first_firing_is_true=self.restrictions.first_firing_is_true,
            fuses_products="fmul_fadd" in self.opcodes,
        )

    def corner(self, side: int) -> Array:
        """The tiles with x and y below `side`, and the links between them."""
        inside = Array(self.description)
        inside.tiles = {position: tile for position, tile in self.tiles.items() if max(position) < side}
        return inside

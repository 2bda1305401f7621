"""The rule check: a tile program obeys its array, and wires up exactly its graph.

It proves, for every iteration at once, that each operand is the right node's value from the right iteration,
that orders are kept, and that no resource is overbooked. It does not prove that the graph is the kernel.
"""

from collections import defaultdict
from collections.abc import Iterator

from cgra_map.arch.array import Array
from cgra_map.arch.program.tiles import Instruction, Place, Port, Register, TileProgram
from cgra_map.arch.schema import Position
from cgra_map.dfg.graph import Graph, Immediate, Use
from cgra_map.dfg.operations import OPERATIONS
from cgra_map.verifier.rules.restrictions import RESTRICTIONS


class Wires:
    """Who writes each port and register, and when."""

    def __init__(self, program: TileProgram, array: Array) -> None:
        self.array, self.ii, self.most_steps = array, program.ii, len(program.instructions)
        self.writers: dict[tuple[Position, Place], list[Instruction]] = defaultdict(list)
        for instruction in program.instructions:
            for place in dict.fromkeys(instruction.destinations):
                self.writers[instruction.tile, place].append(instruction)

    def write_time(self, instruction: Instruction) -> int:
        return instruction.time + (0 if instruction.is_move else self.array.latency(instruction.opcode) - 1)

    def last_write(self, tile: Position, place: Place, cycle: int) -> tuple[Instruction, int] | None:
        """The instruction whose result is at `place` in `cycle`, and the cycle in which it wrote it."""
        if isinstance(place, Port):
            link = self.array.incoming[tile, place.name]
            sent = cycle - link.latency
            senders = self.writers[link.source, Port(link.leaves_by)]
            return next(((each, sent) for each in senders if (self.write_time(each) - sent) % self.ii == 0), None)
        writes = [
            (each, cycle - 1 - (cycle - 1 - self.write_time(each)) % self.ii) for each in self.writers[tile, place]
        ]
        return max(writes, key=lambda write: write[1], default=None)

    def delivered(self, reader: Instruction, place: Place, iteration: int) -> tuple[int, int] | None:
        """The node and iteration whose value the reader finds at `place`, following the moves back."""
        tile, cycle = reader.tile, reader.time + iteration * self.ii
        for _ in range(self.most_steps):
            if not (write := self.last_write(tile, place, cycle)):
                return None
            writer, cycle = write
            if not writer.is_move:
                return writer.id, (cycle - self.write_time(writer)) // self.ii
            if cycle < writer.time or isinstance(source := writer.sources[0], Immediate):
                return None  # the move has not started yet
            tile, place = writer.tile, source
        return None


def fits_control_memory(program: TileProgram, array: Array) -> Iterator[str]:
    if not 1 <= program.ii <= array.description.control_words:
        yield f"II {program.ii} is outside the array's {array.description.control_words} control words"


def uses_existing_hardware(program: TileProgram, array: Array) -> Iterator[str]:
    for each in program.instructions:
        if not (tile := array.tiles.get(each.tile)):
            yield f"{each}: the array has no such tile"
            continue
        if (each.opcode in OPERATIONS or each.opcode in array.custom) and each.opcode not in tile.opcodes:
            yield f"{each}: the tile cannot run this operation"
        for places, links in ((each.sources, array.incoming), (each.destinations, array.outgoing)):
            for place in places:
                if isinstance(place, Port) and (each.tile, place.name) not in links:
                    yield f"{each}: the tile has no link {place}"
                if isinstance(place, Register) and not 0 <= place.number < tile.registers:
                    yield f"{each}: the tile has no register {place}"


def within_immediate_limit(program: TileProgram, array: Array) -> Iterator[str]:
    for each in program.instructions:
        positions = [at for at, source in enumerate(each.sources) if isinstance(source, Immediate)]
        if len(positions) > array.most_immediates(each.opcode):
            yield f"{each}: too many immediates"
        elif not all(array.takes_immediate(each.opcode, at, len(each.sources)) for at in positions):
            yield f"{each}: an immediate cannot stand in this position"


def _clashes(claims: Iterator[tuple[object, object, Instruction]], what: str) -> Iterator[str]:
    """Each claim is a resource, the use made of it, and by whom. Different uses of one resource clash."""
    held: dict[object, tuple[object, Instruction]] = {}
    for resource, use, instruction in claims:
        first_use, first = held.setdefault(resource, (use, instruction))
        if first_use != use:
            yield f"{first} at cycle {first.time} and {instruction} at cycle {instruction.time} {what}"


def one_operation_per_slot(program: TileProgram, array: Array) -> Iterator[str]:
    claims = (
        ((each.tile, cycle % program.ii), (number, cycle), each)
        for number, each in enumerate(program.instructions)
        if not each.is_move
        for cycle in range(each.time, each.time + array.busy_cycles(each.opcode))
    )
    return _clashes(claims, "share a slot")


def one_writer_per_link_and_bank(program: TileProgram, array: Array) -> Iterator[str]:
    wires = Wires(program, array)

    def claims() -> Iterator[tuple[object, object, Instruction]]:
        for number, each in enumerate(program.instructions):
            for place in each.destinations:
                port = place if isinstance(place, Port) else place.number // array.tiles[each.tile].bank_size
                yield (each.tile, port, wires.write_time(each) % program.ii), (number, place), each

    return _clashes(claims(), "write one link or register bank together")


def one_read_per_bank(program: TileProgram, array: Array) -> Iterator[str]:
    claims = (
        ((each.tile, place.number // array.tiles[each.tile].bank_size, each.time % program.ii), place, each)
        for each in program.instructions
        for place in each.sources
        if isinstance(place, Register)
    )
    return _clashes(claims, "read two registers of one bank together")


def every_read_has_a_writer(program: TileProgram, array: Array) -> Iterator[str]:
    wires = Wires(program, array)
    for each in program.instructions:
        for place in each.sources:
            if not isinstance(place, Immediate) and not wires.last_write(each.tile, place, each.time):
                yield f"{each} reads {place} at cycle {each.time}, but nothing puts a value there"


def has_exactly_the_nodes(program: TileProgram, graph: Graph) -> Iterator[str]:
    placed = sorted(each.id for each in program.instructions if not each.is_move)
    if placed != sorted(graph.nodes):
        yield f"nodes {sorted(set(placed) ^ set(graph.nodes)) or placed} are missing, extra or repeated"
        return
    for number, each in program.operations.items():
        node = graph.nodes[number]
        wanted = node.opcode, node.type, node.source, len(node.operands)
        if (each.opcode, each.type, each.source_type, len(each.sources)) != wanted:
            yield f"{each}: the graph has {node.opcode} of type {node.type} here"


def operands_are_the_graphs(program: TileProgram, array: Array, graph: Graph) -> Iterator[str]:
    """If the first value that an operand needs is right, so are all later ones, since everything repeats."""
    wires = Wires(program, array)
    for number, each in program.operations.items():
        for position, (wanted, source) in enumerate(zip(graph.nodes[number].operands, each.sources, strict=True)):
            if not isinstance(wanted, Use) or isinstance(source, Immediate):
                if source != wanted:
                    yield f"{each}: operand {position} is not the graph's"
            elif (found := wires.delivered(each, source, wanted.distance)) != (wanted.node, 0):
                got = f"node {found[0]} of iteration {found[1]}" if found else "nothing"
                cycle = each.time + wanted.distance * program.ii
                yield f"{each}: at cycle {cycle} operand {position} holds {got}, not node {wanted.node} of iteration 0"


def orders_are_kept(program: TileProgram, array: Array, graph: Graph) -> Iterator[str]:
    operations = program.operations
    for order in graph.orders:
        before, after = operations[order.before], operations[order.after]
        if after.time + order.distance * program.ii < before.time + graph.order_gap(order):
            yield f"{after} at cycle {after.time} overtakes {before} at cycle {before.time}"
        elif array.is_elastic and before.tile != after.tile:
            yield f"{after} can overtake {before}, since an elastic array keeps order only within a tile"


def no_predicate_is_lost(program: TileProgram, array: Array, graph: Graph) -> Iterator[str]:
    """An `icmp_eq` that takes only its first operand's predicate needs a second that is always true."""
    if not array.restrictions.equal_takes_first_predicate:
        return
    for number, node in graph.nodes.items():
        second = node.operands[1] if node.opcode == "icmp_eq" and graph.executable else None
        if isinstance(second, Use) and graph.nodes[second.node].opcode != "constant":
            yield f"{program.operations[number]} would be true where operand 1 is false"


def array_violations(program: TileProgram, array: Array) -> list[str]:
    """What is wrong with the program on this array, whatever it is meant to compute."""
    if broken := [*fits_control_memory(program, array), *uses_existing_hardware(program, array)]:
        return broken
    rules = (
        within_immediate_limit,
        one_operation_per_slot,
        one_writer_per_link_and_bank,
        one_read_per_bank,
        every_read_has_a_writer,
        *RESTRICTIONS,
    )
    return [violation for rule in rules for violation in rule(program, array)]


def violations(program: TileProgram, array: Array, graph: Graph) -> list[str]:
    return (
        array_violations(program, array)
        or list(has_exactly_the_nodes(program, graph))
        or [
            *operands_are_the_graphs(program, array, graph),
            *orders_are_kept(program, array, graph),
            *no_predicate_is_lost(program, array, graph),
        ]
    )

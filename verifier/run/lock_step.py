"""Writes out one round of a tile program as Python, with a variable for each thing that holds a value.

Each slot fires its operations and then makes all its writes in one assignment, so every read comes before every write.
An `add` into $0 beside a move from $0 to $8 gives

    v7 = ...
    r0_0_0, r0_0_8, = v7, r0_0_0,

A bypass takes no time, so it writes the very expression that its neighbour sends. `r` counts the rounds.
"""

from collections import defaultdict
from itertools import combinations

from cgra_map.arch.array import Array, Link
from cgra_map.arch.program.tiles import (
    BYPASS,
    Instruction,
    Latch,
    Output,
    Place,
    Port,
    PortRegister,
    Register,
    TileProgram,
)
from cgra_map.arch.schema import Position
from cgra_map.dfg.graph import Immediate
from cgra_map.dfg.operations import LOADS, RETURNS, STORES
from cgra_map.verifier.run.firing import Code, Firing
from cgra_map.verifier.run.origins import buffers_of_accesses


class _Variables:
    """Names the array's storage. What holds a value for only one cycle has a variable for each slot."""

    def __init__(self, array: Array, ii: int) -> None:
        self.array, self.ii = array, ii
        self.link_numbers = {link: number for number, link in enumerate(array.links)}
        self.file_numbers = {file.name: number for number, file in enumerate(array.description.shared_registers)}

    def link_end(self, link: Link, cycle: int) -> str:
        """What the link's target sees in this cycle."""
        if self.array.description.crossbar:
            return f"l{self.link_numbers[link]}_{cycle % self.ii}"
        return f"l{self.link_numbers[link]}" if link.latency > 1 else self.at(link.source, Output(), cycle)

    def register(self, tile: Position, register: Register) -> str:
        if register.file:
            return f"s{self.file_numbers[register.file]}_{register.number}"
        return f"r{tile[0]}_{tile[1]}_{register.number}"

    def at(self, tile: Position, place: Place, cycle: int) -> str:
        """What a read in this cycle sees."""
        if isinstance(place, Register):
            return self.register(tile, place)
        if isinstance(place, Port):
            return self.link_end(self.array.incoming[tile, place.name], cycle)
        if isinstance(place, PortRegister):
            return f"held{self.link_numbers[self.array.incoming[tile, place.port]]}"
        if isinstance(place, Latch):
            return f"in{tile[0]}_{tile[1]}_{place.position}_{cycle % self.ii}"
        return f"out{tile[0]}_{tile[1]}"


class _Round:
    def __init__(self, program: TileProgram, array: Array, code: Code) -> None:
        self.ii, self.array, self.code = program.ii, array, code
        self.names = _Variables(array, program.ii)
        self.buffers = buffers_of_accesses(program, array, code.memory.interface)
        self.firings: dict[int, list[Firing]] = defaultdict(list)
        self.writes: dict[int, list[tuple[str, str]]] = defaultdict(list)
        self.rotating: dict[str, str] = {}  # each register of a bank that rotates, and the one that follows it
        self.bypasses: dict[tuple[Link, int], list[Instruction]] = defaultdict(list)  # by incoming link and slot
        self.slow_links: dict[Position, list[Link]] = defaultdict(list)
        self.pipelines = 0
        for link in array.links:
            if link.latency > 1:
                self.slow_links[link.source].append(link)
        for each in program.instructions:
            if each.opcode == BYPASS and isinstance(source := each.sources[0], Port):
                self.bypasses[array.incoming[each.tile, source.name], each.time % self.ii].append(each)

    def delayed(self, value: str, cycle: int, stages: int) -> str:
        """Passes a value through pipeline stages, one a cycle."""
        self.pipelines += 1
        for stage in range(stages):
            name = f"stage{self.pipelines}_{stage}"
            self.writes[(cycle + stage) % self.ii].append((name, value))
            value = name
        return value

    def once_started(self, move: Instruction, value: str) -> str:
        delay = move.time // self.ii
        return f"({value} if r >= {delay} else None)" if delay else value

    def send(self, link: Link, value: str, cycle: int) -> None:
        arrived, arrival = self.delayed(value, cycle, link.latency - 1), cycle + link.latency
        self.writes[(arrival - 1) % self.ii].append((self.names.link_end(link, arrival), arrived))
        for bypass in self.bypasses.get((link, cycle % self.ii), ()):
            self.write_destinations(bypass, self.once_started(bypass, value), cycle)

    def note_rotation(self, tile: Position, register: Register) -> None:
        file = self.array.files_by_name[tile, register.file]
        while file.rotates and (name := self.names.register(tile, register)) not in self.rotating:
            register = Register(file.after_rounds(register.number, 1), register.file)
            self.rotating[name] = self.names.register(tile, register)

    def write_destinations(self, each: Instruction, value: str, cycle: int) -> None:
        for place in dict.fromkeys(each.destinations):
            if isinstance(place, Port):
                self.send(self.array.outgoing[each.tile, place.name], value, cycle)
            else:
                self.writes[cycle % self.ii].append((self.names.at(each.tile, place, cycle + 1), value))
            if isinstance(place, Register):
                self.note_rotation(each.tile, place)

    def write_output(self, each: Instruction, value: str, cycle: int) -> None:
        shown = "None" if each.opcode in STORES | RETURNS else value
        self.writes[cycle % self.ii].append((self.names.at(each.tile, Output(), cycle + 1), shown))
        for link in self.slow_links[each.tile]:
            self.send(link, shown, cycle)

    def add(self, each: Instruction) -> None:
        operands = tuple(
            source if isinstance(source, Immediate) else self.names.at(each.tile, source, each.time)
            for source in each.sources
        )
        self.code.variables.update(operand for operand in operands if isinstance(operand, str))
        if each.is_move:
            value, cycle = self.once_started(each, str(operands[0])), each.time
        else:
            delay, buffer = each.time // self.ii, self.buffers.get(each.id, "")
            firing = Firing(each.id, each.opcode, each.type, each.source_type, operands, delay, buffer)
            self.firings[each.time % self.ii].append(firing)
            stages = self.array.latency(each.opcode) - 1 + self.array.result_delay(each.tile)
            value, cycle = self.delayed(f"v{each.id}", each.time, stages), each.time + stages
        self.write_destinations(each, value, cycle)
        if not self.array.description.crossbar:
            self.write_output(each, value, cycle)

    def assign_together(self, writes: list[tuple[str, str]]) -> None:
        if writes:
            targets, values = zip(*writes, strict=True)
            self.code.variables.update(targets)
            self.code.lines.append(f"{', '.join(targets)}, = {', '.join(values)},")

    def write_slot(self, slot: int) -> None:
        firings = sorted(self.firings[slot], key=lambda each: (each.opcode in RETURNS, each.opcode in STORES))
        for firing in firings:
            self.code.fire(firing)
        for a, b in combinations([each for each in firings if each.opcode in STORES], 2):
            self.code.forbid_overlap(a, b)
        memory = self.array.description.memory
        accesses = [each for each in firings if each.opcode in LOADS | STORES]
        if memory.banks and len(accesses) > 1 and not self.array.drift:
            self.code.count_conflicts(accesses, memory.banks, memory.interleave)
        self.assign_together(self.writes[slot])


def write_round(program: TileProgram, array: Array, code: Code) -> None:
    """For a program that has passed `array_violations`."""
    round_ = _Round(program, array, code)
    for each in program.instructions:
        if each.opcode != BYPASS:  # each is added by the instruction that sends its value
            round_.add(each)
    for slot in range(program.ii):
        round_.write_slot(slot)
    round_.assign_together([(following, name) for name, following in round_.rotating.items()])
    if array.drift and (memory := array.description.memory).banks:
        code.log_banks(memory.banks, memory.interleave)

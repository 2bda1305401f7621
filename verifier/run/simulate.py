"""Runs tile programs cycle by cycle on tiles, links, registers and memory. It knows nothing of the graph."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from cgra_map.arch.array import Array
from cgra_map.arch.program.tiles import Instruction, Place, Port, TileProgram
from cgra_map.arch.schema import Position
from cgra_map.dfg.graph import Immediate
from cgra_map.dfg.operations import LOADS, RETURNS, STORES
from cgra_map.dfg.scalars import Payload
from cgra_map.verifier.run.firing import Code, EndlessError, Firing, Observer, Run, RunError
from cgra_map.verifier.run.memory import Memory
from cgra_map.verifier.run.origins import buffers_of_accesses

DEFAULT_MAX_CYCLES = 20_000_000


@dataclass(frozen=True)
class Simulation:
    returned: Payload | None
    cycles: int
    runs: list[Run]
    starts: list[int]  # the cycle at which each configuration begins

    @property
    def longest(self) -> int:
        """The configuration that ran for the most cycles."""
        ends = [*self.starts[1:], self.cycles]
        return max(range(len(ends)), key=lambda at: ends[at] - self.starts[at])


class _Machine:
    """Writes out one round. In each cycle everything is read before anything is written."""

    def __init__(self, program: TileProgram, array: Array, code: Code) -> None:
        self.ii, self.array, self.code = program.ii, array, code
        self.buffers = buffers_of_accesses(program, array, code.memory.interface)
        self.link_numbers = {link: number for number, link in enumerate(array.links)}
        self.firings: dict[int, list[Firing]] = defaultdict(list)
        self.writes: dict[int, list[tuple[str, str]]] = defaultdict(list)
        for number, instruction in enumerate(program.instructions):
            self.add(number, instruction)

    def storage(self, tile: Position, place: Place, cycle: int, reads: bool) -> tuple[str, int]:
        """The variable for a register, or for a link in the cycle of arrival; and the cycles that a write takes."""
        if not isinstance(place, Port):
            return f"r{tile[0]}_{tile[1]}_{place.number}", 1
        link = (self.array.incoming if reads else self.array.outgoing)[tile, place.name]
        return f"l{self.link_numbers[link]}_{(cycle + (0 if reads else link.latency)) % self.ii}", link.latency

    def delayed(self, value: str, name: str, cycle: int, stages: int) -> str:
        """Passes a value through pipeline stages, one a cycle."""
        for stage in range(stages):
            self.writes[(cycle + stage) % self.ii].append((f"{name}_{stage}", value))
            value = f"{name}_{stage}"
        return value

    def add(self, number: int, each: Instruction) -> None:
        operands = tuple(
            source if isinstance(source, Immediate) else self.storage(each.tile, source, each.time, True)[0]
            for source in each.sources
        )
        self.code.variables.update(operand for operand in operands if isinstance(operand, str))
        cycle, delay = each.time, each.time // self.ii
        if each.is_move:
            value = f"{operands[0]} if r >= {delay} else None" if delay else str(operands[0])
        else:
            self.firings[cycle % self.ii].append(
                Firing(
                    each.id, each.opcode, each.type, each.source_type, operands, delay, self.buffers.get(each.id, "")
                )
            )
            stages = self.array.latency(each.opcode) - 1
            value, cycle = self.delayed(f"v{each.id}", f"unit{number}", cycle, stages), cycle + stages
        for position, place in enumerate(each.destinations):
            variable, latency = self.storage(each.tile, place, cycle, False)
            arrived = self.delayed(value, f"wire{number}_{position}", cycle, latency - 1)
            self.writes[(cycle + latency - 1) % self.ii].append((variable, arrived))

    def write_round(self) -> None:
        for slot in range(self.ii):
            firings = sorted(self.firings[slot], key=lambda each: (each.opcode in RETURNS, each.opcode in STORES))
            for firing in firings:
                self.code.fire(firing)
            for a, b in combinations([each for each in firings if each.opcode in STORES], 2):
                self.code.forbid_overlap(a, b)
            memory, accesses = (
                self.array.description.memory,
                [each for each in firings if each.opcode in LOADS | STORES],
            )
            if memory.banks and len(accesses) > 1:
                self.code.count_conflicts(accesses, memory.banks, memory.interleave)
            if writes := self.writes[slot]:
                self.code.variables.update(variable for variable, _ in writes)
                targets, values = zip(*writes, strict=True)
                self.code.lines.append(f"{', '.join(targets)}, = {', '.join(values)},")


def run_program(
    program: TileProgram, array: Array, memory: Memory, start: int, most_cycles: int, observer: Observer | None = None
) -> tuple[Run, int]:
    """The run, and the cycle after its return. The program must have passed `array_violations`."""
    operations = program.operations
    ends = [each for each in operations.values() if each.opcode in RETURNS]
    if len(ends) != 1 or len(operations) != sum(not each.is_move for each in program.instructions):
        raise RunError("a configuration needs exactly one return, and a different id for each operation")

    def place_of(node: int, iteration: int) -> str:
        return f"{operations[node]} at cycle {start + operations[node].time + iteration * program.ii}"

    code = Code(memory, place_of, observer, program.locations)
    _Machine(program, array, code).write_round()
    drain = program.length // program.ii + 2
    if not (run := code.run(max(0, most_cycles - start) // program.ii, drain)):
        raise EndlessError(
            f"the kernel did not return within {most_cycles:,} cycles; raise --max-cycles if it needs more"
        )
    return run, start + ends[0].time + (run.iterations - 1) * program.ii + run.stalls + 1


def simulate(
    programs: Sequence[TileProgram],
    array: Array,
    memory: Memory,
    most_cycles: int = DEFAULT_MAX_CYCLES,
    observers: Sequence[Observer] = (),
) -> Simulation:
    runs, starts, end = [], [], 0
    for position, program in enumerate(programs):
        starts.append(end + array.description.switch_cycles if position else 0)
        observer = observers[position] if observers else None
        try:
            run, end = run_program(program, array, memory, starts[-1], most_cycles, observer)
        except RunError as error:
            error.configuration = position
            raise
        runs.append(run)
    return Simulation(runs[-1].returned if memory.interface.returns else None, end, runs, starts)

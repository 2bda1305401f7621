"""Turns a placement and its routes into a tile program.

A way that writes somewhere is a destination: of the operation itself if nothing has been read since, and otherwise of a
move, whose source is what was read last. The route "link east; write a register; read it" gives

    add ... -> EAST       data_mov WEST -> $0       mul $0, ...
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from cgra_map.arch.program.tiles import BYPASS, Instruction, Latch, Place, Port, Register, TileProgram
from cgra_map.arch.routing.network import Way
from cgra_map.arch.schema import Position
from cgra_map.dfg.graph import Immediate, Operand, Use
from cgra_map.mapper.emit.banks import fit_registers
from cgra_map.mapper.emit.stays import Inputs, Stay
from cgra_map.mapper.problem import Edge, Problem
from cgra_map.mapper.task import Placement, Step
lazy from cgra_map.mapper.cpsat.registers import assign_registers  # slow to load, and seldom needed


class _Visit(NamedTuple):
    """A register that has no number yet, as it is named in one cycle."""

    store: int
    stay: Stay
    cycle: int


@dataclass
class _Move:
    opcode: str
    tile: Position
    cycle: int
    source: Place | _Visit
    destinations: list[Place | _Visit] = field(default_factory=list)


class _State(NamedTuple):
    """Of a value after some steps."""

    destinations: list[Place | _Visit]  # of the operation or move that it last came out of
    source: Place | _Visit | None = None  # what has been read since
    stay: Stay | None = None


class Wiring:
    def __init__(self, problem: Problem, ii: int, placement: Placement) -> None:
        assert placement.routes is not None
        self.problem, self.ii, self.placement, self.network = problem, ii, placement, problem.fabric.network
        self.start = min(placement.cycles)
        self.results: list[list[Place | _Visit]] = [[] for _ in placement.tiles]
        self.moves: list[_Move] = []
        self.stays: dict[int, list[Stay]] = defaultdict(list)  # by the store's point
        self.operands: dict[tuple[int, Use], Place | _Visit] = {}
        states: list[dict[Step, _State]] = [{} for _ in placement.tiles]
        # What serves only later iterations comes last, and its moves are named for that.
        for number in sorted(placement.routes, key=lambda number: problem.edges[number].distance):
            edge = problem.edges[number]
            self._follow(edge, placement.routes[number], states[edge.source])

    def _follow(self, edge: Edge, route: list[Step], states: dict[Step, _State]) -> None:
        shared = len(route)
        while shared and route[shared - 1] not in states:
            shared -= 1
        state = states[route[shared - 1]] if shared else _State(self.results[edge.source])
        for step in route[shared:]:
            state = states[step] = self._take(edge, self.network.ways[step.way], step.cycle - self.start, state)
        assert state.source is not None
        self.operands[edge.target, Use(edge.source, edge.distance)] = state.source

    def _move(self, edge: Edge, way: Way, cycle: int, source: Place | _Visit) -> list[Place | _Visit]:
        """Adds a move, and returns its list of destinations."""
        assert way.tile is not None
        opcode = "ctrl_mov" if edge.distance else "data_mov"
        self.moves.append(_Move(BYPASS if way.is_bypass else opcode, way.tile, cycle, source))
        return self.moves[-1].destinations

    def _take(self, edge: Edge, way: Way, cycle: int, state: _State) -> _State:
        destinations, source, stay = state
        if way.is_move and source:
            return _State(self._move(edge, way, cycle, source))
        if way.writes:
            written = self._move(edge, way, cycle, source) if source else destinations
            if isinstance(way.writes, Register):
                stay = Stay(cycle, from_port=isinstance(source, Port))
                self.stays[way.target].append(stay)
                written.append(_Visit(way.target, stay, cycle))
            elif isinstance(way.writes, Latch):
                operands, use = self.problem.graph.nodes[edge.target].operands, Use(edge.source, edge.distance)
                written += [Latch(position) for position, operand in enumerate(operands) if operand == use]
            else:
                written.append(way.writes)
        if isinstance(way.reads, Register) and stay:
            stay.reads.add(cycle)
            return _State(destinations, _Visit(way.source, stay, cycle))
        return _State(destinations, way.reads or source, stay)

    def _inputs(self, position: Position) -> dict[int, Inputs]:
        inputs, tile = {}, self.problem.fabric.tile_numbers[position]
        for number, node in self.problem.graph.nodes.items():
            if self.placement.tiles[number] == tile:
                from_ports = sum(isinstance(self.operands[number, use], Port) for use in node.uses)
                inputs[(self.placement.cycles[number] - self.start) % self.ii] = Inputs(len(node.uses), from_ports)
        return inputs

    def _number(self, store: int, insists: bool) -> bool:
        file, rules = self.network.points[store].file, self.problem.fabric.array.restrictions
        assert file
        if not rules.shared_lanes and fit_registers(file, self.stays[store], self.ii, rules):
            return True
        if not (insists or rules.shared_lanes):
            return False
        return assign_registers(file, self.stays[store], self.ii, rules, self._inputs(file.tiles[0]))

    def number_registers(self, insists: bool = True) -> list[int]:
        """Returns the stores where that fails. CP-SAT seldom finds what the greedy way misses, so only if `insists`."""
        return [store for store in sorted(self.stays) if not self._number(store, insists)]

    def _place(self, place: Place | _Visit) -> Place:
        if not isinstance(place, _Visit):
            return place
        file, rounds = self.network.points[place.store].file, place.cycle // self.ii - place.stay.written // self.ii
        assert file
        return Register(file.after_rounds(place.stay.register, rounds), file.name)

    def _source(self, node: int, position: int, operand: Operand) -> Place | Immediate:
        if not isinstance(operand, Use):
            return operand
        source = self.operands[node, operand]
        return Latch(position) if isinstance(source, Latch) else self._place(source)

    def program(self) -> TileProgram:
        """Needs every register to have its number."""
        graph, tiles, instructions = self.problem.graph, self.problem.fabric.tiles, []
        for number, node in graph.nodes.items():
            sources = tuple(self._source(number, position, each) for position, each in enumerate(node.operands))
            results = tuple(map(self._place, self.results[number]))
            where = tiles[self.placement.tiles[number]].position, self.placement.cycles[number] - self.start
            instructions.append(
                Instruction(number, node.opcode, *where, sources, results, node.type, node.source, graph.executable)
            )
        for move in self.moves:
            places = (self._place(move.source),), tuple(map(self._place, move.destinations))
            instructions.append(Instruction(len(instructions), move.opcode, move.tile, move.cycle, *places))
        return TileProgram(self.ii, tuple(instructions))

"""Turns a placement and its routes into a tile program.

Each link or register write on a value's tree is a destination: of the operation itself if it is a first step, and
otherwise of a move, whose source is the link or register read before it.
"""

from functools import cache
from typing import NamedTuple

from cgra_map.arch.program.tiles import Instruction, Place, Port, Register, TileProgram
from cgra_map.dfg.graph import Use
from cgra_map.mapper.anneal.banks import fit_registers
from cgra_map.mapper.anneal.board import Board
from cgra_map.mapper.anneal.trees import HOLD, LANE, LINK, READ, ROOT, WRITE, Trees
from cgra_map.mapper.problem import Problem
from cgra_map.mapper.stays import Inputs, Stay

# A large program names the same few places many thousands of times.
_port, _register = cache(Port), cache(Register)


class _Step(NamedTuple):
    kind: int
    resource: int
    cycle: int
    before: int  # leaving out holds and lanes
    is_carried: bool  # it serves only later iterations


class Wiring:
    def __init__(self, problem: Problem, board: Board, trees: Trees) -> None:
        self.problem, self.ii = problem, board.ii
        self.tile: list[int] = board.nodes["tile"].tolist()
        self.time: list[int] = board.nodes["time"].tolist()
        self.steps: dict[int, _Step] = {}
        self.results: list[list[int]] = [[] for _ in self.tile]  # each node's first steps
        self.operands: dict[tuple[int, int, int], int] = {}  # (source, target, distance) -> the last step
        self._collect(trees)
        self.stays = {
            number: Stay(step.cycle, from_port=step.before != ROOT and self.steps[step.before].kind == LINK)
            for number, step in self.steps.items()
            if step.kind == WRITE
        }
        self.stays_on: list[list[Stay]] = [[] for _ in problem.fabric.tiles]
        for number, step in self.steps.items():
            if step.kind == READ:
                self.stays[step.before].reads.add(step.cycle)
            elif step.kind == WRITE:
                self.stays_on[step.resource - problem.fabric.first_write_port].append(self.stays[number])

    def _collect(self, trees: Trees) -> None:
        used = trees.steps[: trees.counts[0]["used"]]
        kinds, resources, cycles, befores = (used[name].tolist() for name in ("kind", "resource", "cycle", "before"))

        def shown(number: int) -> int:
            while number != ROOT and kinds[number] in (HOLD, LANE):
                number = befores[number]
            return number

        routed = [entry for entry in zip(self.problem.edges, trees.ends.tolist(), strict=True) if entry[0].is_routed]
        for edge, end in sorted(routed, key=lambda entry: entry[0].distance):
            number = self.operands[edge.source, edge.target, edge.distance] = shown(end)
            while number != ROOT and number not in self.steps:
                before = shown(befores[number])
                self.steps[number] = _Step(kinds[number], resources[number], cycles[number], before, edge.distance > 0)
                if before == ROOT:
                    self.results[edge.source].append(number)
                number = before

    def _inputs(self, tile: int) -> dict[int, Inputs]:
        inputs = {}
        for number, node in self.problem.graph.nodes.items():
            if self.tile[number] == tile:
                kinds = [self.steps[self.operands[use.node, number, use.distance]].kind for use in node.uses]
                inputs[self.time[number] % self.ii] = Inputs(len(kinds), kinds.count(LINK))
        return inputs

    def assign_registers(self, number: int, insists: bool) -> bool:
        """For one tile. Where the greedy way fails there is seldom another, so CP-SAT looks only if `insists`."""
        fabric, stays = self.problem.fabric, self.stays_on[number]
        tile, rules = fabric.tiles[number], fabric.array.restrictions
        if not stays or (not rules.shared_lanes and fit_registers(tile, stays, self.ii, rules)):
            return True
        if not (insists or rules.shared_lanes):
            return False
        from cgra_map.mapper.cpsat.registers import assign_registers  # slow to load, and seldom needed

        return assign_registers(tile, stays, self.ii, rules, self._inputs(number))

    def _source(self, number: int) -> Place:
        step = self.steps[number]
        if step.kind == LINK:
            return _port(self.problem.fabric.links[step.resource].arrives_by)
        return _register(self.stays[step.before].register)

    def _destination(self, number: int) -> Place:
        step = self.steps[number]
        if step.kind == LINK:
            return _port(self.problem.fabric.links[step.resource].leaves_by)
        return _register(self.stays[number].register)

    def program(self) -> TileProgram:
        """Needs every stay to have its register."""
        graph, fabric, start = self.problem.graph, self.problem.fabric, min(self.time)
        instructions = []
        for number, node in graph.nodes.items():
            sources = tuple(
                self._source(self.operands[each.node, number, each.distance]) if isinstance(each, Use) else each
                for each in node.operands
            )
            results = tuple(map(self._destination, self.results[number]))
            where = fabric.tiles[self.tile[number]].position, self.time[number] - start
            instructions.append(
                Instruction(number, node.opcode, *where, sources, results, node.type, node.source, graph.executable)
            )
        for number, step in self.steps.items():
            if step.kind != READ and step.before != ROOT:
                if step.kind == LINK:
                    position = fabric.links[step.resource].source
                else:
                    position = fabric.tiles[step.resource - fabric.first_write_port].position
                opcode = "ctrl_mov" if step.is_carried else "data_mov"
                places = (self._source(step.before),), (self._destination(number),)
                instructions.append(Instruction(len(instructions), opcode, position, step.cycle - start, *places))
        return TileProgram(self.ii, tuple(instructions))

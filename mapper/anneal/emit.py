"""Turns a placement and its routes into a tile program."""

from typing import NamedTuple

from cgra_map.arch.array import Link
from cgra_map.arch.program.tiles import Instruction, Place, Port, Register, TileProgram
from cgra_map.dfg.graph import Use
from cgra_map.mapper.anneal.compiled import Board
from cgra_map.mapper.anneal.route import Routes
from cgra_map.mapper.cpsat.registers import Inputs, Stay, assign_registers
from cgra_map.mapper.problem import Problem


class Point(NamedTuple):
    """A node's value, on a tile, in a cycle."""

    node: int
    tile: int
    cycle: int
    from_register: bool = False  # told apart only on arrays where it matters


class Wiring:
    """The routes of each value, merged into a tree."""

    def __init__(self, problem: Problem, board: Board, routes: Routes) -> None:
        self.problem, self.ii = problem, board.ii
        self.tile: list[int] = board.tile.tolist()
        self.time: list[int] = board.time.tolist()
        self.arrival: dict[Point, Link | Stay] = {}
        self.departures: dict[Point, list[Link | Stay]] = {}
        self.stays: dict[Point, Stay] = {}
        self.reaches_back: set[Point] = set()  # points that serve only later iterations
        self.read_at: dict[tuple[Use, int], Point] = {}
        ports = problem.fabric.first_read_port
        for number, edge in sorted(enumerate(problem.edges), key=lambda entry: entry[1].distance):
            if edge.is_routed:
                steps = [step for step in routes.steps[number, : routes.length[number]].tolist() if step[0] < ports]
                cycle = self.time[edge.target] + edge.distance * self.ii
                end = Point(edge.source, self.tile[edge.target], cycle, self._is_told_register(steps))
                self.read_at[Use(edge.source, edge.distance), edge.target] = end
                self._follow(end, steps, edge.distance > 0)
        for point, stay in self.stays.items():
            stay.from_port = isinstance(self.arrival.get(point), Link)

    def _is_told_register(self, steps: list[list[int]]) -> bool:
        problem = self.problem
        return problem.tells_registers_apart and bool(steps) and steps[0][0] >= problem.fabric.first_write_port

    def _follow(self, point: Point, steps: list[list[int]], is_carried: bool) -> None:
        """Walks back over links and register writes, until it meets the producer or a route that is in the tree."""
        fabric = self.problem.fabric
        for position, (resource, cycle) in enumerate(steps):
            if point in self.arrival:
                return
            is_link = resource < len(fabric.links)
            tile = fabric.link_ends[resource][0] if is_link else point.tile
            before = Point(point.node, tile, cycle, self._is_told_register(steps[position + 1 : position + 2]))
            way = fabric.links[resource] if is_link else self.stays.setdefault(before, Stay(cycle))
            if isinstance(way, Stay):
                way.reads.add(point.cycle)
            if is_carried and before not in self.departures:
                self.reaches_back.add(before)
            self.arrival[point] = way
            ways = self.departures.setdefault(before, [])
            if way not in ways:
                ways.append(way)
            point = before

    def assign_registers(self, tile: int) -> bool:
        stays, inputs = [stay for point, stay in self.stays.items() if point.tile == tile], {}
        for number, node in self.problem.graph.nodes.items():
            if self.tile[number] == tile:
                ways = [self.arrival[self.read_at[use, number]] for use in node.uses]
                inputs[self.time[number] % self.ii] = Inputs(len(ways), sum(isinstance(way, Link) for way in ways))
        fabric = self.problem.fabric
        return not stays or assign_registers(fabric.tiles[tile], stays, self.ii, fabric.array.restrictions, inputs)

    def _source(self, point: Point) -> Place:
        way = self.arrival[point]
        return Port(way.arrives_by) if isinstance(way, Link) else Register(way.register)

    def _destinations(self, point: Point) -> tuple[Place, ...]:
        ways = self.departures.get(point, [])
        return tuple(Port(way.leaves_by) if isinstance(way, Link) else Register(way.register) for way in ways)

    def program(self) -> TileProgram:
        """Needs every stay to have its register."""
        graph, fabric, start = self.problem.graph, self.problem.fabric, min(self.time)
        instructions = []
        for number, node in graph.nodes.items():
            sources = tuple(
                self._source(self.read_at[each, number]) if isinstance(each, Use) else each for each in node.operands
            )
            tile, time = self.tile[number], self.time[number]
            results = self._destinations(Point(number, tile, time + fabric.array.latency(node.opcode) - 1))
            where, types = (fabric.tiles[tile].position, time - start), (node.type, node.source)
            instructions.append(
                Instruction(number, node.opcode, *where, sources, results, *types, is_typed=graph.executable)
            )
        for point in sorted(self.arrival):
            opcode = "ctrl_mov" if point in self.reaches_back else "data_mov"
            where = fabric.tiles[point.tile].position, point.cycle - start
            for destination in self._destinations(point):
                instructions.append(
                    Instruction(len(instructions), opcode, *where, (self._source(point),), (destination,))
                )
        return TileProgram(self.ii, tuple(instructions))

"""Turns a placement and its routes into a tile program."""

from arch.array import Link
from arch.program import Instruction, Place, Port, Register, TileProgram
from dfg.graph import Use
from mapper.compiled import Board
from mapper.problem import Problem
from mapper.registers import Stay
from mapper.route import Routes

Point = tuple[int, int, int]  # a node's value, on a tile, in a cycle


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
        for number, edge in sorted(enumerate(problem.edges), key=lambda entry: entry[1].distance):
            if edge.is_routed:
                steps = routes.steps[number, : routes.length[number]].tolist()
                self._follow(self._read_point(Use(edge.source, edge.distance), edge.target), steps, edge.distance > 0)

    def _read_point(self, use: Use, reader: int) -> Point:
        return use.node, self.tile[reader], self.time[reader] + use.distance * self.ii

    def _follow(self, point: Point, steps: list[list[int]], is_carried: bool) -> None:
        """Walks back from a consumer until it meets the producer, or a route that is already in the tree."""
        fabric, node = self.problem.fabric, point[0]
        for resource, cycle in steps:
            if point in self.arrival:
                return
            if resource < len(fabric.links):
                way: Link | Stay = fabric.links[resource]
                before = node, fabric.link_ends[resource][0], cycle
            elif resource < len(fabric.links) + len(fabric.tiles):
                before = node, point[1], cycle
                way = self.stays.setdefault(before, Stay(cycle))
                way.reads.add(point[2])
            else:
                continue
            if is_carried and before not in self.departures:
                self.reaches_back.add(before)
            self.arrival[point] = way
            ways = self.departures.setdefault(before, [])
            ways += [way] * (way not in ways)
            point = before

    def stays_on(self, tile: int) -> list[Stay]:
        return [stay for point, stay in self.stays.items() if point[1] == tile]

    def _source(self, point: Point) -> Place:
        way = self.arrival[point]
        return Port(way.arrives_by) if isinstance(way, Link) else Register(way.register)

    def _destinations(self, point: Point) -> tuple[Place, ...]:
        ways = self.departures.get(point, [])
        return tuple(Port(way.leaves_by) if isinstance(way, Link) else Register(way.register) for way in ways)

    def program(self) -> TileProgram:
        """Needs every stay to have its register."""
        tiles, start = self.problem.fabric.tiles, min(self.time)
        instructions = []
        for number, node in self.problem.graph.nodes.items():
            sources = tuple(
                self._source(self._read_point(each, number)) if isinstance(each, Use) else each
                for each in node.operands
            )
            tile, time = self.tile[number], self.time[number]
            results = self._destinations((number, tile, time + self.problem.fabric.array.latency(node.opcode) - 1))
            instructions.append(
                Instruction(
                    number, node.opcode, tiles[tile].position, time - start, sources, results, node.type, node.source
                )
            )
        for point in sorted(self.arrival):
            opcode = "ctrl_mov" if point in self.reaches_back else "data_mov"
            for destination in self._destinations(point):
                where = tiles[point[1]].position, point[2] - start
                instructions.append(
                    Instruction(len(instructions), opcode, *where, (self._source(point),), (destination,))
                )
        return TileProgram(self.ii, tuple(instructions))

"""The annealing mapper. One attempt anneals, routes, and then makes sure that the registers can be numbered."""

import math
import zlib
from collections import Counter
from dataclasses import dataclass, replace

from cgra_map.arch.array import Array
from cgra_map.arch.routing.network import Kind
from cgra_map.arch.schema import Description
from cgra_map.dfg.errors import Location
from cgra_map.dfg.graph import Graph, Node, Use
from cgra_map.mapper.anneal.board import Board, fit_window, new_board, placement_on
from cgra_map.mapper.anneal.place import anneal
from cgra_map.mapper.anneal.route import Routes, negotiate, new_routes
from cgra_map.mapper.anneal.trees import NOWHERE, routes_in
from cgra_map.mapper.emit.wiring import Wiring
from cgra_map.mapper.fabric import Fabric
from cgra_map.mapper.lanes import side_by_side
from cgra_map.mapper.problem import Problem
from cgra_map.mapper.task import Effort, Placement, Shortage, Task, Unknown, Wait
lazy from cgra_map.mapper.cpsat.ties import tiles_for_ties  # slow to load, and seldom needed

NAME = "anneal"

_SEEDS_AT_ONCE = 2  # fixed, so that results do not depend on the machine
_REGISTER_TURNS, _GREEDY_TURNS = 12, 4

_PROGRESS = 0.97  # a round of routing gains if it leaves less than this share of the fewest conflicts so far
_SLOW_PROGRESS = 0.85  # above this share, new routes alone are not enough, and operations move more
_MORE_MOVES, _USUAL_MOVES = 2, 4  # for each edge in conflict
_MOVES_FOR_THE_LAST = 200  # shared among the last few conflicts
_HOPELESS, _HOPELESS_SHARE = 100, 0.3  # conflicts, and more for each node, once new routes alone gain little
_MANY_CONFLICTS = 16
_ROUNDS_TO_GROW = 4  # without progress, after which the pipeline may get longer


@dataclass(frozen=True)
class _Work:
    sweeps: int  # annealing moves for each node
    patience: int  # routing rounds without progress


_WORK = {
    Effort.QUICK: _Work(2000, 120),
    Effort.THOROUGH: _Work(5000, 300),
    Effort.LAST: _Work(5000, 300),
    Effort.POLISH: _Work(7000, 150),
}


def _route(task: Task, board: Board, routes: Routes, may_move: bool) -> int:
    """Returns the conflicts that are left."""
    fewest, stalled, moves = math.inf, 0, 0
    fit_window(board, 0)
    while conflicts := negotiate(board, routes, moves if may_move else 0):
        if conflicts > _SLOW_PROGRESS * fewest:
            moves += _MORE_MOVES
        moves = min(moves, max(_USUAL_MOVES, _MOVES_FOR_THE_LAST // conflicts))
        if conflicts < _PROGRESS * fewest:
            fewest, stalled = conflicts, 0
        else:
            # Rounds with many conflicts are slow and far from done, so they use up patience faster.
            stalled += 1 + conflicts // _MANY_CONFLICTS
        if stalled >= _ROUNDS_TO_GROW:
            fit_window(board, 1)
        is_hopeless = moves > 0 and conflicts > _HOPELESS + _HOPELESS_SHARE * len(board.nodes)
        if is_hopeless or stalled > _WORK[task.effort].patience or task.budget.is_spent():
            break
    return conflicts


def _shortage(task: Task, board: Board, routes: Routes, placement: Placement) -> Shortage:
    late = len(task.problem.late_edges(placement.tiles, placement.cycles, task.ii))
    unrouted = int((board.edges["is_routed"] & (routes.trees.ends == NOWHERE)).sum())
    counts = Counter[Shortage]({Kind.SLOTS: 0, Wait.TRAVEL: late, Kind.REGISTERS: unrouted - late})
    excesses = (-routes.trees.bookings["room"]).clip(min=0).sum(axis=1).tolist()
    for resource, excess in zip(task.network.resources, excesses, strict=True):
        counts[resource.kind] += excess
    return counts.most_common(1)[0][0]


def _reserve_room(problem: Problem, routes: Routes, store: int, turn: int) -> None:
    """Counts alone allowed what no choice of registers does, so the file gives up room in more of its busiest slots."""
    network = problem.fabric.network
    resources = [int(routes.paths.points[store]["room"])]
    if (file := network.points[store].file) and file.banks > 1:
        resources += {way.resource for way in network.ways if way.source == store}
    for resource in resources:
        room = routes.trees.bookings["room"][resource]
        busiest = room.argsort(kind="stable")[: 1 + turn]
        room[busiest] -= room[busiest] < network.resources[resource].capacity


def _routed(task: Task, board: Board, may_move: bool) -> Placement | Unknown:
    routes = new_routes(task.problem, board)
    for turn in range(_REGISTER_TURNS):
        conflicts = _route(task, board, routes, may_move)
        found = replace(placement_on(board), routes=routes_in(routes.trees, board.nodes["time"].min()), made_by=NAME)
        if conflicts:
            return Unknown(_shortage(task, board, routes, found), found, conflicts)
        crowded = Wiring(task.problem, task.ii, found).number_registers(insists=turn >= _GREEDY_TURNS)
        if not crowded:
            return found
        for store in crowded:
            _reserve_room(task.problem, routes, store, turn)
    return Unknown(Kind.REGISTERS)


def route(task: Task, placement: Placement) -> Placement | Unknown:
    """Finds routes, and leaves every operation where it is."""
    return _routed(task, new_board(task.problem, task.ii, placement, task.seed), may_move=False)


def attempt(task: Task) -> Placement | Unknown:
    problem = task.problem
    if problem.ties:
        if not (tiles := tiles_for_ties(problem, task.ii, task.seed)):
            return Unknown(Kind.SLOTS)
        problem = problem.with_ties_on(tiles)
    board = anneal(problem, task.ii, task.seed, _WORK[task.effort].sweeps, task.budget.is_spent)
    return _routed(task, board, may_move=True) if board else Unknown(Kind.SLOTS)


def compile_annealer() -> None:
    here = Location("")
    graph = Graph("", {0: Node("a", (), here), 1: Node("b", (Use(0),), here)}, executable=False)
    attempt(Task(Problem(graph, Fabric(Array(Description(rows=1, columns=1)))), 2))


def map_by_annealing(task: Task) -> Placement | Unknown:
    """The best of a few attempts that run side by side, or else the nearest miss."""
    if task.effort is Effort.POLISH and (hint := task.hint):
        is_perfect = hint.length == task.problem.depth and not task.stalls(hint)
        if is_perfect or task.problem.end < 0:
            return hint
    tasks = [replace(task, seed=zlib.crc32(repr((task.seed, lane)).encode())) for lane in range(_SEEDS_AT_ONCE)]
    answers = side_by_side(task.budget, attempt, tasks)
    if found := [each for each in answers if isinstance(each, Placement)]:
        return min(found, key=lambda placement: (round(task.stalls(placement), 1), placement.length))
    return min((each for each in answers if isinstance(each, Unknown)), key=lambda each: each.conflicts)

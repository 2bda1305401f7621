"""One try at one II: anneal, let CP-SAT settle the schedule, route, then assign registers.

OR-Tools takes longer to load than most attempts take to run, so it is imported where it turns out to be needed.
"""

import math
import time
from dataclasses import dataclass

from cgra_map.arch.program.tiles import TileProgram
from cgra_map.mapper.anneal.board import Board, fit_window, new_board, placement_on
from cgra_map.mapper.anneal.emit import Wiring
from cgra_map.mapper.anneal.place import anneal
from cgra_map.mapper.anneal.route import Routes, negotiate, new_routes
from cgra_map.mapper.anneal.trees import NOWHERE
from cgra_map.mapper.problem import Problem

_WHOLLY_FREE = 48  # in graphs of up to this size, CP-SAT may move every node to another tile
_MOST_FREED = 24
_MOST_SOLVED = 400  # in larger graphs it finds nothing in time, and routing has to mend what is late
_REGISTER_TURNS, _GREEDY_TURNS = 12, 4

_PROGRESS = 0.97  # a round of routing gains if it leaves less than this share of the fewest conflicts so far
_SLOW_PROGRESS = 0.85  # above this share, new routes alone are not enough, and operations move more
_MORE_MOVES, _USUAL_MOVES = 2, 4  # for each edge in conflict
_MOVES_FOR_THE_LAST = 200  # shared among the last few conflicts
_HOPELESS, _HOPELESS_SHARE = 100, 0.3  # conflicts, and more for each node, once new routes alone gain little
_MANY_CONFLICTS = 16
_ROUNDS_TO_GROW = 4  # without progress, after which the pipeline may get longer


class Budget:
    """The clock. Work is sized by counts, so results depend on it only once it has run out."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.deadline = time.monotonic() + seconds
        self.stopped_by: str | None = None

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def is_spent(self) -> bool:
        if not self.stopped_by and self.seconds_left <= 0:
            self.stopped_by = "time limit"
        return bool(self.stopped_by)


@dataclass(frozen=True)
class Effort:
    sweeps: int  # annealing moves for each node
    patience: int  # routing rounds without progress
    solver: float  # CP-SAT's deterministic seconds
    shortens: bool = False  # whether CP-SAT also works on a small schedule that has no late value


QUICK = Effort(2000, 120, 0.02)
THOROUGH = Effort(5000, 300, 0.05)
POLISH = Effort(7000, 150, 0.03, shortens=True)


def _rescheduled(problem: Problem, board: Board, effort: Effort, seed: int, budget: Budget) -> Board:
    annealed = placement_on(board)
    late = problem.broken_edges(annealed, board.ii)
    is_wanted = problem.size <= _MOST_SOLVED if late else effort.shortens and problem.size <= _WHOLLY_FREE
    if not is_wanted:
        return board
    from cgra_map.mapper.cpsat.placement import PlacementModel

    free = {node for edge in late for node in (edge.source, edge.target)}
    free = set(range(problem.size)) if problem.size <= _WHOLLY_FREE else free if len(free) <= _MOST_FREED else set()
    horizon = max(int(annealed.time.max()), *problem.earliest(board.ii)) + (board.ii + 2 * len(late) if late else 0)
    solved = PlacementModel(problem, board.ii, annealed, free, horizon).solve(effort.solver, budget.seconds_left, seed)
    return new_board(problem, board.ii, solved, seed) if solved else board


def _route(board: Board, routes: Routes, effort: Effort, budget: Budget) -> bool:
    fewest, stalled, moves = math.inf, 0, 0
    fit_window(board, 0)
    while conflicts := negotiate(board, routes, moves):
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
        if is_hopeless or stalled > effort.patience or budget.is_spent():
            return False
    return True


def _shortage(problem: Problem, board: Board, routes: Routes) -> str:
    excess = (-routes.trees.bookings["room"]).clip(min=0).sum(axis=1)
    links = len(problem.fabric.links)
    late = len(problem.broken_edges(placement_on(board), board.ii))
    unrouted = sum(board.edges["is_routed"] & (routes.trees.ends == NOWHERE))
    counts = {
        "slots": 0,
        "travel time": late,
        "links": excess[:links].sum(),
        "registers": excess[links:].sum() + unrouted - late,
    }
    return max(counts, key=counts.__getitem__)


def _reserve_room(problem: Problem, routes: Routes, tile: int, turn: int) -> None:
    """Counts alone allowed what no choice of banks does, so the tile gives up room in more of its busiest slots."""
    fabric = problem.fabric
    resources = [fabric.first_read_port + tile]
    if routes.paths.rules.counts_registers:
        resources.append(fabric.first_register_file + tile)
    for resource in resources:
        room = routes.trees.bookings["room"][resource]
        busiest = room.argsort(kind="stable")[: 1 + turn]
        room[busiest] -= room[busiest] < fabric.capacity[resource]


def _start_delays_fit(program: TileProgram, problem: Problem) -> bool:
    most = problem.fabric.array.restrictions.start_delay_spread
    delays: dict[object, list[int]] = {}
    for each in program.instructions:
        delays.setdefault(each.tile, []).append(each.time // program.ii)
    return most is None or all(max(each) - min(each) <= most for each in delays.values())


def attempt(problem: Problem, ii: int, effort: Effort, seed: int, budget: Budget) -> TileProgram | str:
    """The program, or what ran out."""
    if problem.ties:
        from cgra_map.mapper.cpsat.ties import tiles_for_ties

        if not (tiles := tiles_for_ties(problem, ii, seed)):
            return "slots"
        problem = problem.with_ties_on(tiles)
    board = anneal(problem, ii, seed, effort.sweeps, budget.is_spent)
    if board is None:
        return "slots"
    board = _rescheduled(problem, board, effort, seed, budget)
    routes = new_routes(problem, board)
    for turn in range(_REGISTER_TURNS):
        if not _route(board, routes, effort, budget):
            return _shortage(problem, board, routes)
        wiring = Wiring(problem, board, routes.trees)
        insists = turn >= _GREEDY_TURNS
        crowded = [tile for tile in range(len(problem.fabric.tiles)) if not wiring.assign_registers(tile, insists)]
        if not crowded:
            program = wiring.program()
            return program if _start_delays_fit(program, problem) else "start delays"
        for number in crowded:
            _reserve_room(problem, routes, number, turn)
    return "registers"

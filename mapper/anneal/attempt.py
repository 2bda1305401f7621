"""One try at one II: anneal, let CP-SAT settle the schedule, route, then assign registers."""

import math
import time
from dataclasses import dataclass

from cgra_map.arch.program.tiles import TileProgram
from cgra_map.mapper.anneal.compiled import Board, new_board
from cgra_map.mapper.anneal.emit import Wiring
from cgra_map.mapper.anneal.place import anneal
from cgra_map.mapper.anneal.route import Routes, negotiate, new_routes
from cgra_map.mapper.cpsat.placement import PlacementModel
from cgra_map.mapper.cpsat.ties import tiles_for_ties
from cgra_map.mapper.problem import Placement, Problem

_WHOLLY_FREE = 48  # in graphs of up to this size, CP-SAT may move every node to another tile
_MOST_FREED = 24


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
    shortens: bool = False  # whether CP-SAT also works on a schedule that has no late value


QUICK = Effort(4000, 60, 0.02)
THOROUGH = Effort(14000, 250, 0.05)
POLISH = Effort(16000, 120, 0.03, shortens=True)


def _rescheduled(problem: Problem, board: Board, effort: Effort, seed: int, budget: Budget) -> Board:
    annealed = Placement(board.tile, board.time)
    late = problem.broken_edges(annealed, board.ii)
    if not (late or effort.shortens):
        return board
    free = {node for edge in late for node in (edge.source, edge.target)}
    free = set(range(problem.size)) if problem.size <= _WHOLLY_FREE else free if len(free) <= _MOST_FREED else set()
    horizon = max(int(board.time.max()), *problem.earliest(board.ii)) + (board.ii + 2 * len(late) if late else 0)
    solved = PlacementModel(problem, board.ii, annealed, free, horizon).solve(effort.solver, budget.seconds_left, seed)
    return new_board(problem, board.ii, solved, seed) if solved else board


def _route(board: Board, routes: Routes, effort: Effort, budget: Budget) -> bool:
    fewest, stalled = math.inf, 0
    while conflicts := negotiate(board, routes):
        # Rounds with many conflicts are slow and far from done, so they use up patience faster.
        fewest, stalled = min(fewest, conflicts), 0 if conflicts < fewest else stalled + 1 + conflicts // 16
        if stalled > effort.patience or budget.is_spent():
            return False
    return True


def _shortage(problem: Problem, board: Board, routes: Routes) -> str:
    excess = (routes.usage - routes.capacity[:, None]).clip(min=0).sum(axis=1)
    links = len(problem.fabric.links)
    late = len(problem.broken_edges(Placement(board.tile, board.time), board.ii))
    unrouted = sum(edge.is_routed and not routes.length[number] for number, edge in enumerate(problem.edges))
    counts = {
        "slots": 0,
        "travel time": late,
        "links": excess[:links].sum(),
        "registers": excess[links:].sum() + unrouted - late,
    }
    return max(counts, key=counts.__getitem__)


def _reserve_a_port(problem: Problem, routes: Routes, tile: int, turn: int) -> None:
    """Port counts alone allowed what no choice of banks does, so the tile's busiest cycle gives up one read."""
    fabric = problem.fabric
    reads = routes.usage[fabric.first_read_port + tile]
    busiest = (reads == reads.max()).nonzero()[0]
    reads[busiest[turn % len(busiest)]] += reads.max() > 0
    if routes.counts_registers:
        held = routes.usage[fabric.first_register_file + tile]
        held[held.argmax()] += 1


def _start_delays_fit(program: TileProgram, problem: Problem) -> bool:
    most = problem.fabric.array.restrictions.start_delay_spread
    delays: dict[object, list[int]] = {}
    for each in program.instructions:
        delays.setdefault(each.tile, []).append(each.time // program.ii)
    return most is None or all(max(each) - min(each) <= most for each in delays.values())


def attempt(problem: Problem, ii: int, effort: Effort, seed: int, budget: Budget) -> TileProgram | str:
    """The program, or what ran out."""
    if problem.ties:
        if not (tiles := tiles_for_ties(problem, ii, seed)):
            return "slots"
        problem = problem.with_ties_on(tiles)
    board = anneal(problem, ii, seed, effort.sweeps, budget.is_spent)
    if board is None:
        return "slots"
    board = _rescheduled(problem, board, effort, seed, budget)
    routes = new_routes(problem, board)
    for turn in range(8):
        if not _route(board, routes, effort, budget):
            return _shortage(problem, board, routes)
        wiring = Wiring(problem, board, routes)
        crowded = [tile for tile in range(len(problem.fabric.tiles)) if not wiring.assign_registers(tile)]
        if not crowded:
            program = wiring.program()
            return program if _start_delays_fit(program, problem) else "start delays"
        for number in crowded:
            _reserve_a_port(problem, routes, number, turn)
    return "registers"

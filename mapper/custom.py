"""Runs a user's mapper: checks its answer, says what is wrong with it in its own terms, and routes it if need be."""

from dataclasses import replace
from numbers import Integral

from cgra_map.dfg.errors import InputError
from cgra_map.mapper.anneal.attempt import route
from cgra_map.mapper.task import Answer, Infeasible, Mapper, Placement, Step, Task, Unknown
from cgra_map.mapper.usage import Usage

MAX_LENGTH = 10_000  # cycles from an iteration's first operation to its last


class _BrokenRuleError(Exception):
    pass


def _by_node(task: Task, given: object, what: str) -> list[int]:
    """From a list, an array or a dict."""
    try:
        numbers = [given[node] for node in range(task.problem.size)]  # type: ignore[index]
        is_whole = len(given) == len(numbers) and all(isinstance(each, Integral) for each in numbers)  # type: ignore[arg-type]
    except LookupError, TypeError:
        is_whole = False
    if not is_whole:
        raise _BrokenRuleError(f"`{what}` must have a whole number for each of the {task.problem.size} nodes")
    return list(map(int, numbers))


def _named(task: Task, node: int) -> str:
    return f"node {node} ({task.problem.graph.nodes[node].opcode})"


def _tiles_can_run_their_nodes(task: Task, tiles: list[int]) -> None:
    for node, tile in enumerate(tiles):
        if tile not in task.problem.allowed[node]:
            raise _BrokenRuleError(f"{_named(task, node)} is on tile {tile}, which is not among its `tiles`")
    for tied in task.ties:
        if len({tiles[node] for node in tied}) > 1:
            raise _BrokenRuleError(f"nodes {tied} must share a tile")


def _one_operation_per_slot(task: Task, tiles: list[int], cycles: list[int]) -> None:
    taken: dict[tuple[int, int], int] = {}
    for node, (tile, start) in enumerate(zip(tiles, cycles, strict=True)):
        for cycle in range(start, start + task.problem.busy[node]):
            if (other := taken.setdefault((tile, cycle % task.ii), node)) != node:
                both = f"{_named(task, other)} and {_named(task, node)}"
                raise _BrokenRuleError(f"{both} both take slot {cycle % task.ii} of tile {tile}")


def _edges_have_time(task: Task, tiles: list[int], cycles: list[int]) -> None:
    if max(cycles) - min(cycles) >= MAX_LENGTH:
        raise _BrokenRuleError(f"an iteration takes more than the limit of {MAX_LENGTH:,} cycles")
    for edge in task.problem.late_edges(tiles, cycles, task.ii):
        first = cycles[edge.source] + task.problem.gap(edge, tiles[edge.source], tiles[edge.target], task.ii)
        too_soon = f"{_named(task, edge.target)} starts in cycle {cycles[edge.target]}"
        raise _BrokenRuleError(f"{too_soon}, but {_named(task, edge.source)} lets it start only in cycle {first}")


def _steps(task: Task, routes: object, number: int) -> list[Step]:
    try:
        steps = [Step(way.__index__(), cycle.__index__()) for way, cycle in routes[number]]  # type: ignore[index]
    except LookupError, TypeError, ValueError, AttributeError:
        raise _BrokenRuleError(f"`routes` must have a list of (way, cycle) for edge {number}") from None
    if not all(0 <= step.way < len(task.network.ways) for step in steps):
        raise _BrokenRuleError(f"the route of edge {number} has a way that the network lacks")
    return steps


def _route_is_unbroken(task: Task, placement: Placement, number: int, steps: list[Step]) -> None:
    problem, edge, network = task.problem, task.edges[number], task.network
    point, cycle = problem.start_of(edge.source, placement.tiles[edge.source], placement.cycles[edge.source])
    for step in steps:
        way, longest_stay = network.ways[step.way], max(1, network.points[point].lifetime(task.ii))
        if way.source != point or not 0 <= step.cycle - cycle < longest_stay:
            where = f"the value comes to point {point} in cycle {cycle}"
            raise _BrokenRuleError(
                f"the route of edge {number} cannot take way {step.way} in cycle {step.cycle}: {where}"
            )
        point, cycle = way.target, step.cycle + way.cycles
    end = problem.end_of(edge, placement.tiles[edge.target], placement.cycles[edge.target], task.ii)
    if (point, cycle) != end:
        raise _BrokenRuleError(f"the route of edge {number} ends at (point, cycle) {point, cycle}, not at {end}")


def _checked(task: Task, given: Placement, name: str) -> Placement:
    tiles, cycles = _by_node(task, given.tiles, "tiles"), _by_node(task, given.cycles, "cycles")
    _tiles_can_run_their_nodes(task, tiles)
    _one_operation_per_slot(task, tiles, cycles)
    _edges_have_time(task, tiles, cycles)
    placement = Placement(tiles, cycles, None, name)
    if given.routes is None:
        return placement
    routes = {number: _steps(task, given.routes, number) for number, edge in enumerate(task.edges) if edge.is_routed}
    for number, steps in routes.items():
        _route_is_unbroken(task, placement, number, steps)
    placement = replace(placement, routes=routes)
    usage = Usage.of(task.problem, task.ii, placement)
    for resource, slot in usage.overbooked():
        what = f"resource {resource} ({task.network.resources[resource].kind.value}) in slot {slot}"
        raise _BrokenRuleError(f"edges {sorted(set(usage.edges_in[resource, slot]))} overbook {what}")
    return placement


def checked_and_routed(mapper: Mapper, name: str) -> Mapper:
    def answer(task: Task) -> Answer:
        given = mapper(task)
        if given is None or isinstance(given, Infeasible | Unknown):
            return Unknown()  # a proof that we cannot check must not raise the bound
        try:
            if not isinstance(given, Placement):
                raise _BrokenRuleError(f"expected a Placement or None, not {type(given).__name__}")
            placement = _checked(task, given, name)
        except _BrokenRuleError as error:
            raise InputError(f"the mapper {name}, for {task.problem.graph.name} at II {task.ii}: {error}") from None
        if placement.routes is not None:
            return placement
        routed = route(task, placement.starting_at(0))
        return replace(routed, made_by=name) if isinstance(routed, Placement) else routed

    return answer

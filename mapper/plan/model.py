"""The cost model: the cycles of a part under any tiling, from its tree and the array's description.

A configuration takes (ticks x II) + (pipeline + switch) each time it runs. II is the largest of its operations over
the tiles, its accesses over the ports or banks, and its longest recurrence. Each graph that is really lowered
corrects the counts for the tilings that are costed after it.
"""

import math
from dataclasses import dataclass, field

from cgra_map.dfg.ir.tree import Loop, loops_in
from cgra_map.dfg.loops.counts import Counts, is_triangular
from cgra_map.dfg.loops.scatter import MOST_UPDATES
from cgra_map.dfg.loops.tiling import Rest, Step, Steps, is_used_up
from cgra_map.dfg.loops.variants import Part
from cgra_map.dfg.operations import LOADS
from cgra_map.mapper.fabric import Fabric
from cgra_map.mapper.plan.candidate import likely_length, size_risk
from cgra_map.mapper.plan.chains import chain_per_copy
from cgra_map.mapper.plan.tally import Tally
from cgra_map.mapper.plan.workload import Workload
from cgra_map.mapper.target import Target

_LOOP_RECURRENCE = 2  # a phi and a grant, or a load and a store
_NEST_RECURRENCE = 3
_DEPTH = 9  # cycles of a pipeline that are not on a recurrence
_PEELED_II = 3
_TANGLED, _FEW_STORES = 1.5, 4  # the cost of ordering all of a tile's accesses after all the stores of the one before
_SEARCH_COST = 1 / 500  # for each operation of each tile, so that a larger graph has to gain something
_FILLABLE_TILES, _FILL_DECAY = 64, 0.2  # on more tiles, links run out first: at three quarters of 16x16
_FILL_BESIDE_MOVES = 0.65  # where routes take slots too
_LARGE_ERROR = 2.0
_OVERFLOW = 4  # the power by which a tiling is worse for each share that it is too big


@dataclass
class Room:
    """How much of an array a configuration may take."""

    fabric: Fabric
    most_operations: int

    def __post_init__(self) -> None:
        self.tiles, self.description = len(self.fabric.tiles), self.fabric.array.description
        self.fill: float = min(1.0, (_FILLABLE_TILES / self.tiles) ** _FILL_DECAY)  # the slots that can be used
        if self.fabric.forwards_in_slots:
            self.fill *= _FILL_BESIDE_MOVES
        self.ports = max(1, sum(bool(tile.opcodes & LOADS) for tile in self.fabric.tiles))


@dataclass
class StageModel:
    part: Part
    roots: list[Loop]
    room: Room
    workload: Workload
    counts: Counts
    load_scale: float = 1.0
    chain_scale: float = 1.0
    _known: dict[tuple[Step, ...], tuple[float, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        array = self.room.fabric.array
        self.tally = Tally(self.part, self.roots, array)
        self.loops = [*self.tally.outer, *self.tally.nests]
        self.is_tangled = any(map(self._is_tangled, self.tally.nests))
        self.chains = {
            loop: chain_per_copy(self.part, loop, array, self.tally.fused, bool(self.tally.scatters[loop]))
            for loop in self.tally.nests
        }

    def _is_tangled(self, loop: Loop) -> bool:
        """Whether any store of a tile may meet any access of the next, as in a factorisation."""
        boxes = [box for _, _, box in self.part.distances.carried_by(loop)] if loop.children and not loop.trips else []
        return any(len(box) > 2 and all(low < high for low, high in box[1:]) for box in boxes)

    def _trips(self, loop: Loop) -> float:
        return self.counts.iterations[loop] / (self.counts.entries[loop] or 1)

    def _tiles(self, loop: Loop, steps: Steps) -> float:
        """The mean iterations of the tiled loop."""
        step, trips = steps[loop], self._trips(loop)
        outer = self.tally.nests[loop][:-1] if loop in self.tally.nests else self.loops[: self.loops.index(loop)]
        for each in outer:
            if is_triangular(each) and any(each.counter in control.leaves for control in loop.controls):
                trips += (steps[each].factor - 1) / 2
            trips += steps[each].skew * (steps[each].factor - 1)
        is_settled = loop.trips or (self.workload.is_known and loop.limit and not loop.limit.leaves)
        if step.rest is Rest.PEEL:
            return max(1, trips // step.factor if is_settled else (trips - (step.factor - 1) / 2) / step.factor)
        return max(
            1, math.ceil(trips / step.factor - 1e-6) if is_settled else (trips + (step.factor - 1) / 2) / step.factor
        )

    def _ticks(self, loops: list[Loop], steps: Steps) -> float:
        kept = [loop for loop in loops if not is_used_up(loop, steps)]
        return max(1, sum(self._tiles(loop, steps) * self._ticks(loop.children, steps) for loop in kept))

    def _chain(self, steps: Steps) -> float:
        """An outer loop's chain is spread over the ticks inside it, where those are known to be many."""

        def from_here(loop: Loop) -> float:
            inner = max(map(from_here, loop.children), default=0)
            if is_used_up(loop, steps):
                is_fed = any(carry.first.recurrent for carry in loop.carries)
                return (self.chains[loop] * steps[loop].factor + inner) if is_fed else 0
            if all(is_used_up(child, steps) for child in loop.children):
                return (self.chains[loop] + inner) * steps[loop].factor
            spread = self._ticks(loop.children, steps) if all(child.trips for child in loop.children) else 1
            return self.chains[loop] * steps[loop].factor / spread + inner

        return max(map(from_here, self.roots))

    def _peeled_cycles(self, steps: Steps) -> float:
        loop, step = self.roots[0], steps[self.roots[0]]
        if step.rest is not Rest.PEEL:
            return 0
        left = self._trips(loop) % step.factor if self.workload.is_known else (step.factor - 1) / 2
        return left * _PEELED_II + _DEPTH + self.room.description.switch_cycles

    def _figures(self, steps: Steps) -> tuple[float, ...]:
        """Operations, cycles that resources need, cycles that banks need, the chain, ticks, runs, and risk."""
        key = tuple(steps[loop] for loop in self.loops)
        if key not in self._known:
            room, (operations, loads, stores) = self.room, self.tally.count(steps)
            load = max(operations / room.tiles, (loads + stores) / room.ports)
            banked = max(loads, stores) / (room.description.memory.banks or math.inf)
            runs = math.prod(self._tiles(loop, steps) for loop in self.tally.outer)
            risk = size_risk({loop: steps[loop] for loop in self.loops}, self.workload)
            if self.is_tangled and stores > _FEW_STORES:
                risk *= _TANGLED
            self._known[key] = operations, load, banked, self._chain(steps), self._ticks(self.roots, steps), runs, risk
        return self._known[key]

    def _recurrence(self, chain: float, steps: Steps) -> float:
        is_nest = any(not is_used_up(child, steps) for loop in self.roots for child in loop.children)
        is_scatter = any(self.tally.scatters.values())
        return max(_NEST_RECURRENCE if is_nest or is_scatter else 0, _LOOP_RECURRENCE + chain * self.chain_scale)

    def is_too_scattered(self, steps: Steps) -> bool:
        return any(
            len(updates) * math.prod(steps[each].factor for each in self.tally.nests[loop]) > MOST_UPDATES
            for loop, found in self.tally.scatters.items()
            for updates in found
            if any(steps[each].factor > 1 for each in self.tally.nests[loop])
        )

    def cycles(self, steps: Steps) -> float:
        room, (operations, load, banked, chain, ticks, runs, risk) = self.room, self._figures(steps)
        operations *= self.load_scale
        ii = max(load * self.load_scale / room.fill, banked, self._recurrence(chain, steps))
        excess = max(1, ii / room.description.control_words, operations / room.most_operations)
        ii = min(ii + 0.5, max(ii, room.description.control_words))  # it is rounded up
        length = likely_length(_DEPTH + chain * self.chain_scale, operations, room.tiles)
        each_run = (ticks - 1) * ii + length + room.description.switch_cycles
        cycles = (runs * each_run + self._peeled_cycles(steps)) * risk
        return cycles * (1 + _SEARCH_COST * operations / room.tiles) * (excess**_OVERFLOW + (excess > 1))

    def learn(self, steps: Steps, target: Target) -> None:
        bounds, (_, load, _, chain, *_) = target.bounds, self._figures(steps)
        self.load_scale = max(bounds.unit_demand / bounds.unit_supply, target.problem.size / self.room.tiles) / load
        is_binding = bounds.recurrence > bounds.units
        if chain and (is_binding or bounds.recurrence < self._recurrence(chain, steps)):
            self.chain_scale = max(0, bounds.recurrence - _LOOP_RECURRENCE) / chain

    def forget_small_errors(self) -> None:
        """Those in an untiled graph are mostly in its loop control, which a tile does not multiply."""
        if self.load_scale < _LARGE_ERROR:
            self.load_scale = 1.0
        if self.chain_scale < _LARGE_ERROR:
            self.chain_scale = 1.0


def stage_roots(loops: list[Loop], repeated: set[Loop], is_top: bool = True) -> list[list[Loop]]:
    """The outermost loops of each configuration that has any, in order."""
    if is_top and repeated.isdisjoint(loops):
        return [loops]
    return [
        roots
        for loop in loops
        for roots in (stage_roots(loops_in(loop.body), repeated, is_top=False) if loop in repeated else [[loop]])
    ]

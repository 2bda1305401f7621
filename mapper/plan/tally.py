"""Counts a configuration's operations under any tiling, from the untiled tree and without lowering it.

In `s += a[i][k] * b[k][j]`, the load of `a` depends on loops i and k, so a tile of 4 by 4 by 8 has 4 * 8 of it; the
product depends on all three, and has 128. Loads that neighbouring copies share are counted once. The costs of
addresses, guards and loop control are rules of thumb, which `model` corrects against the first graphs it lowers.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from cgra_map.arch.array import Array
from cgra_map.dfg.ir.polynomial import Monomial, Polynomial, polynomial
from cgra_map.dfg.ir.tree import Effect, Item, Loop, all_loops, effects_in, nests_in, reachable
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.loops.scatter import scatters
from cgra_map.dfg.loops.tiling import Rest, Steps, is_used_up
from cgra_map.dfg.loops.variants import Part

Levels = frozenset[Loop]

# In operations.
_KERNEL_CONTROL = 4
_LOOP_CONTROL = 7
_CARRIED_VALUE = 2  # its phi and its grant
_SPILL = 2  # a value from an earlier configuration: its load and its phi
_ADDRESS = 1.5  # for each counter in it
_SCATTER_PAIR = 3.7
_SPARE_LANE = {Rest.GUARD: 2.0, Rest.CLAMP: 4, Rest.SHIFT: 1}  # for each copy in a loop that has such lanes
_UNEVEN_LANE = 3
_STAND_IN_SIZE = 1009  # for an unknown stride: a prime, so that only equal addresses come out equal


@dataclass
class _Family:
    """Accesses of one kind to one buffer, whose addresses differ only by what no counter changes."""

    is_store: bool
    nest: tuple[Loop, ...]
    strides: dict[Loop, int | None]  # for each loop that changes the address: by how much, if that is fixed
    offsets: set[int] = field(default_factory=set)
    run_time_strides: Levels = frozenset()
    weight: float = 1  # the access, and the casts of what it loads

    def __post_init__(self) -> None:
        self.places = cache(self._places)

    def _places(self, copies: tuple[tuple[int, bool], ...]) -> int:
        """`copies` has each loop's factor, and whether the copies' counters differ by constants."""
        offsets, apart = self.offsets, 1
        for stride, (factor, is_regular) in zip(self.strides.values(), copies, strict=True):
            if stride is None or not is_regular or (len(offsets) == 1 and len(self.strides) == 1):
                apart *= factor
            else:
                offsets = {offset + stride * copy for offset in offsets for copy in range(factor)}
        return apart * len(offsets)


def _number(form: Polynomial) -> int:
    return sum(scale * math.prod(_STAND_IN_SIZE + 2 * each.serial for each in key) for key, scale in form.terms.items())


def _copies(levels: Iterable[Loop], steps: Steps) -> int:
    return math.prod(steps[loop].factor for loop in levels)


class Tally:
    def __init__(self, part: Part, roots: list[Loop], array: Array) -> None:
        """`roots` are the configuration's outermost loops."""
        self.array, items = array, list[Item](roots)
        nests = {nest[-1]: nest for nest in nests_in(part.program.body)}
        self.nests = {loop: nests[loop] for loop in all_loops(items)}
        self.outer = nests[roots[0]][:-1]
        self.effects = {effect: (*self.outer, *nest) for effect, nest in effects_in(items)}
        self.leaf_levels = self._leaf_levels(part)
        self.families: dict[tuple[object, ...], _Family] = {}
        self.weights: dict[Levels, float] = defaultdict(float)
        self._count_values()
        self.scatters = {loop: scatters(part.build.fork(), loop, part.interface) for loop in self.nests}

    def levels(self, *values: Value) -> Levels:
        return frozenset().union(*(self.leaf_levels.get(leaf, ()) for value in values for leaf in value.leaves))

    def _leaf_levels(self, part: Part) -> dict[Value, Levels]:
        self.leaf_levels = {}
        for nest in nests_in(part.program.body):
            self.leaf_levels[nest[-1].counter] = frozenset(nest[-1:])
            self.leaf_levels |= {carry.value: frozenset(nest) for carry in nest[-1].carries}
            self.leaf_levels |= dict.fromkeys(nest[-1].exits, frozenset(nest[:-1]))
        stored = {effect.operands[0] for effect in self.effects if not effect.result}
        for effect, nest in effects_in(part.program.body):
            if effect.result:
                is_updated = effect.operands[0] in stored
                self.leaf_levels[effect.result] = frozenset(nest) if is_updated else self.levels(*effect.operands)
        return self.leaf_levels

    def _family(self, effect: Effect) -> _Family:
        parts = polynomial(effect.operands[0]).by_moving_part()
        fixed = parts.pop((), Polynomial())
        key = effect.op, effect.buffers, self.effects[effect], frozenset((m, _number(c)) for m, c in parts.items())
        if key not in self.families:
            counters: dict[Monomial, Loop] = {(loop.counter,): loop for loop in self.effects[effect]}
            strides: dict[Loop, int | None] = {counters[m]: _number(parts[m]) for m in parts if m in counters}
            strides |= dict.fromkeys(self.levels(*(atom for m in parts if m not in counters for atom in m)))
            run_time = frozenset(counters[m] for m in parts if m in counters and parts[m].degree)
            self.families[key] = _Family(not effect.result, self.effects[effect], strides, set(), run_time)
        self.families[key].offsets.add(_number(fixed))
        return self.families[key]

    def _count_values(self) -> None:
        roots = [value for loop in self.nests for carry in loop.carries for value in (carry.first, carry.next)]
        roots += [
            value for loop in self.nests for value in (*loop.exits.values(), *([] if loop.limit else [loop.again]))
        ]
        family_of: dict[Value | None, _Family] = {}
        for effect in self.effects:
            if effect.buffers:
                family_of[effect.result] = self._family(effect)
                roots += [*polynomial(effect.operands[0]).atoms, *effect.operands[1:]]
            else:
                roots += effect.operands
                self.weights[self.levels(*effect.operands)] += self.array.busy_cycles(effect.op)
            if effect.guard.leaves:
                roots.append(effect.guard)
                self.weights[self.levels(effect.guard, effect.operands[0])] += 1
        values, inside = reachable(roots), {leaf for loop in self.nests for leaf in (*loop.defined(), *loop.exits)}
        self.users = Counter(arg for value in values for arg in set(value.args))
        self.fused = self._fused(values)
        for value in values:
            if value.op == "leaf" and value not in inside:
                self.weights[self.levels(value)] += _SPILL
            elif len(value.args) == 1 and (family := family_of.get(value.args[0])):
                family.weight += 1 / len(family.offsets)
            elif value.args and value not in self.fused:
                self.weights[self.levels(value)] += self.array.busy_cycles(value.op)

    def _fused(self, values: list[Value]) -> set[Value]:
        """Those that become part of the float sum that takes them."""
        fused: set[Value] = set()
        takers: set[Value] = set()
        for value in values:
            for arg in value.args if value.op in ("fadd", "fsub") else ():
                is_free = self.users[arg] == 1 and arg not in takers and value not in takers
                if is_free and f"{arg.op}_fadd" in self.array.opcodes and self.levels(arg) == self.levels(value):
                    fused.add(arg)
                    takers.add(value)
        return fused

    def _is_uneven(self, loop: Loop, steps: Steps) -> Levels:
        """The jammed loops whose copies run this one for different lengths."""
        causes = self.levels(*loop.controls) if loop.limit else frozenset()
        outer = self.nests[loop][:-1]
        return frozenset(each for each in outer if steps[each].factor > 1 and (each in causes or steps[each].skew))

    def _control(self, loop: Loop, steps: Steps) -> float:
        step, outer = steps[loop], _copies(self.nests[loop][:-1], steps)
        if is_used_up(loop, steps):
            return 0
        cost: float = _LOOP_CONTROL + _CARRIED_VALUE * len(loop.carries) * outer
        uneven = self._is_uneven(loop, steps)
        if uneven:
            cost += _UNEVEN_LANE * step.factor * _copies(uneven, steps)
        elif step.rest in _SPARE_LANE:
            cost += _SPARE_LANE[step.rest] * (step.factor - 1)
        if uneven or step.rest in _SPARE_LANE:
            masks = sum(carry.next in loop.exits.values() or step.rest is Rest.SHIFT for carry in loop.carries)
            # A tile's products are masked at their factors.
            cost += masks * min(outer, 2 * math.sqrt(outer)) * (step.factor - (not uneven))
        pairs = sum(math.comb(len(updates) * step.factor * outer, 2) for updates in self.scatters[loop])
        return cost + _SCATTER_PAIR * pairs

    def _accesses(self, family: _Family, steps: Steps) -> tuple[int, float]:
        """How many there are, and the operations that they take."""
        own = [steps[loop] for loop in family.strides]
        count = family.places(tuple((step.factor, step.rest is not Rest.CLAMP) for step in own))
        cost = count * family.weight + _ADDRESS * len(own)
        for loop, step in zip(family.strides, own, strict=True):
            if loop in family.run_time_strides or step.rest is Rest.CLAMP:
                cost += (step.factor - 1) * (2 if step.rest is Rest.CLAMP and len(own) > 1 else 1)
        spare = [loop for loop in family.nest if steps[loop].rest in _SPARE_LANE and steps[loop].factor > 1]
        if family.is_store and spare:
            is_by_columns = len(spare) > 1 and all(steps[loop].rest is not Rest.SHIFT for loop in spare)
            if is_by_columns:
                cost += sum(2 * steps[loop].factor for loop in spare)
            elif any(steps[loop].rest is not Rest.GUARD for loop in spare):
                cost += count
            merged = [loop for loop in spare if loop not in family.strides]
            cost += 2 * math.sqrt(count) * (_copies(merged, steps) - 1)
        return count, cost

    def count(self, steps: Steps) -> tuple[float, int, int]:
        """The operations, loads and stores of one tick."""
        operations: float = _KERNEL_CONTROL + sum(
            weight * _copies(levels, steps) for levels, weight in self.weights.items()
        )
        operations += sum(self._control(loop, steps) for loop in self.nests)
        operations += sum(_SPARE_LANE.get(steps[loop].rest, 0) * (steps[loop].factor - 1) for loop in self.outer)
        loads = stores = 0
        for family in self.families.values():
            places, cost = self._accesses(family, steps)
            operations += cost
            if family.is_store:
                stores += places
            else:
                loads += places
        return operations, loads, stores

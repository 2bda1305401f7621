"""Says in a line what was done to each loop nest, and what stopped more."""

from dataclasses import dataclass

from cgra_map.dfg.ir.tree import Loop, all_loops, loops_in, nests_in
from cgra_map.dfg.loops.legality import jam_freedom
from cgra_map.dfg.loops.tiling import Steps, is_used_up
from cgra_map.dfg.loops.variants import Variant
from cgra_map.mapper.plan.candidate import Mapped

_RESOURCES = {"tiles": "the tiles", "memory": "the memory ports", "loads": "the banks", "stores": "the banks"}
_FULL = 0.7  # of the control memory; a tile that takes more has no room to grow by a useful step


@dataclass(frozen=True)
class Nest:
    place: str
    done: str
    obstacle: str  # what stopped more; empty where the user chose the unrolling


def _done(variant: Variant, top: Loop, steps: Steps) -> str:
    own = all_loops([top])
    shapes = [[steps[loop].factor for loop in nest] for nest in nests_in([top]) if not nest[-1].children]
    tiles = [" x ".join(map(str, shape)) for shape in shapes]
    words = list(dict.fromkeys(variant.part.history))
    if any(steps[loop].factor > 1 for loop in own):
        words.append(f"tiled {' and '.join(dict.fromkeys(tiles))}" if top.children else f"unrolled {tiles[0]} times")
    if any(steps[loop].skew for loop in own):
        words.append("skewed")
    if any(effect.is_exclusive for stage in variant.stages for effect in stage.tick.effects.values()):
        words.append("updates of one place combined")
    if variant.tiling.peels:
        words.append("the remainder in a configuration of its own")
    if repeated := sum(steps[loop].is_repeated for loop in own):
        words.append(
            f"{'its outer loop repeats' if repeated == 1 else f'{repeated} outer loops repeat'} configurations"
        )
    elif variant.tiling.most_values:
        words.append("the code around it in configurations of its own")
    return ", ".join(words) or "left as it is"


def _obstacle(mapped: Mapped, top: Loop, steps: Steps) -> str:
    candidate = mapped.candidate
    cycles = candidate.stage_cycles(mapped.timings)
    longest = cycles.index(max(cycles))
    target, program = candidate.targets[longest], mapped.programs[longest]
    if is_used_up(top, steps):
        return "no loop is left"
    if any(steps[loop].is_repeated and not loop.children for loop in all_loops([top])):
        return "an iteration does not fit the control memory"
    if program.ii > target.best_ii + 1 and candidate.variant.stages[longest].loops:
        return f"{target.shortage.value if target.shortage else 'time'} ran out"
    if target.bounds.recurrence <= target.bounds.units:
        resource = _RESOURCES.get(target.bounds.unit_kind, "some units")
        is_full = program.ii >= _FULL * target.highest_ii
        return f"{resource} are full" if is_full else f"{resource} are full, and a larger tile would gain no cycles"
    used_up = {loop for loop in steps if is_used_up(loop, steps)}
    for loop in all_loops([top]):
        freedom = jam_freedom(loop, used_up, candidate.variant.part.distances)
        if steps[loop].factor >= freedom.most:
            return f"a recurrence sets II, and the loop at {loop.location} cannot be jammed: {freedom.obstacle}"
    return "a recurrence sets II"


def nest_notes(mapped: Mapped, is_chosen: bool) -> list[Nest]:
    """`is_chosen` is False where the user gave the unrolling."""
    variant = mapped.candidate.variant
    steps = dict(zip(variant.part.loops, variant.tiling.steps, strict=True))
    return [
        Nest(str(top.location), _done(variant, top, steps), _obstacle(mapped, top, steps) if is_chosen else "")
        for top in loops_in(variant.part.program.body)
    ]

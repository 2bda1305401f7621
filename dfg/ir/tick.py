"""The tick: a whole loop nest as one loop body, which runs one innermost iteration each time round."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from cgra_map.dfg.ir.tree import Effect
from cgra_map.dfg.ir.value import Value


@dataclass
class State:
    """Kept between ticks: `first` where `start` holds, else the `next` of the tick before, if `keep` held."""

    first: Value
    start: Value
    next: Value
    keep: Value
    defined: Value  # it has a value exactly in the ticks in which this holds
    next_is_needed: Value  # may be assumed while computing `next`


@dataclass
class Tick:
    first: Value  # true in the first tick only
    running: Value  # true up to and including the last tick
    last: Value
    if_there_is_a_next: Value  # holds in every tick that is not the last
    result: Value | None = None
    effects: dict[Effect, Effect] = field(default_factory=dict)  # by the tree's effect, in program order
    states: dict[Value, State] = field(default_factory=dict)
    entailed: dict[Value, Value] = field(default_factory=dict)  # what holds whenever one of these flags does
    gated_counters: dict[Effect, tuple[Value, Value]] = field(default_factory=dict)  # innermost counter, loop's guard
    in_range: dict[Value, Value] = field(default_factory=dict)  # by counter: one test for `running` and that guard
    steps: dict[Value, int] = field(default_factory=dict)  # of the counters
    shares: dict[Effect, float] = field(default_factory=dict)  # of the ticks, for effects that run once around a loop

    def roots(self) -> Iterator[Value]:
        """The values that it computes for their own sake."""
        yield from filter(None, (self.running, self.last, self.if_there_is_a_next, self.result))
        for effect in self.effects.values():
            yield from (effect.guard, *effect.operands)
        for state in self.states.values():
            yield from vars(state).values()

    def rewritten(self, rebuilt: Callable[[Value], Value]) -> Tick:
        """With each value replaced by an equal one."""
        return Tick(
            self.first,
            rebuilt(self.running),
            rebuilt(self.last),
            rebuilt(self.if_there_is_a_next),
            self.result and rebuilt(self.result),
            {
                key: replace(effect, operands=tuple(map(rebuilt, effect.operands)), guard=rebuilt(effect.guard))
                for key, effect in self.effects.items()
            },
            {leaf: State(*map(rebuilt, vars(state).values())) for leaf, state in self.states.items()},
            {flag: rebuilt(condition) for flag, condition in self.entailed.items()},
            {key: (counter, rebuilt(on)) for key, (counter, on) in self.gated_counters.items()},
            {counter: rebuilt(test) for counter, test in self.in_range.items()},
            self.steps,
            self.shares,
        )

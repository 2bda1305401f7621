"""What every pass may rely on in a loop tree or a tick. A failure here is a fault of the pass before."""

from cgra_map.dfg.ir.tick import Tick
from cgra_map.dfg.ir.tree import Effect, Item, Program, results_of
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.scalars import BOOL, WORD


def _check_use(value: Value, defined: set[Value], type_: str | None = None) -> None:
    assert value.leaves <= defined, f"{value.location}: a value is used where {set(value.leaves - defined)} is not set"
    assert type_ in (None, value.type), f"{value.location}: an {value.type} stands where an {type_} must"


def _check_effect(effect: Effect, defined: set[Value]) -> None:
    _check_use(effect.guard, defined, BOOL)
    for position, operand in enumerate(effect.operands):
        _check_use(operand, defined, WORD if effect.buffers and not position else effect.type)
    assert (effect.result is None) == (effect.op == "store"), f"{effect.location}: only a store has no result"


def _check_items(items: list[Item], defined: set[Value]) -> None:
    """Adds the items' results to `defined`."""
    for item in items:
        if isinstance(item, Effect):
            _check_effect(item, defined)
        else:
            _check_use(item.guard, defined, BOOL)
            if item.limit:
                _check_use(item.limit, defined, WORD)
            inside = defined | {item.counter, *(carry.value for carry in item.carries)}
            _check_items(item.body, inside)
            _check_use(item.again, inside, BOOL)
            for carry in item.carries:
                _check_use(carry.first, defined, carry.value.type)
                _check_use(carry.next, inside, carry.value.type)
            for leaf, value in item.exits.items():
                _check_use(value, inside, leaf.type)
        assert defined.isdisjoint(results_of(item)), f"{item.location}: a result is set twice"
        defined.update(results_of(item))


def check_tree(program: Program) -> Program:
    """Each leaf is set once, before it is used and in a body around that use; and types agree."""
    defined: set[Value] = set()
    _check_items(program.body, defined)
    if program.result:
        _check_use(program.result, defined)
    return program


def check_tick(tick: Tick) -> Tick:
    """Each leaf is a state, or the result of an effect that comes before its use."""
    defined = set(tick.states)
    for effect in tick.effects.values():
        _check_effect(effect, defined)
        defined.update(results_of(effect))
    for leaf, state in tick.states.items():
        for value in (state.first, state.next):
            _check_use(value, defined, leaf.type)
        for condition in (state.start, state.keep, state.defined, state.next_is_needed):
            _check_use(condition, defined, BOOL)
    for value in tick.roots():
        _check_use(value, defined)
    return tick

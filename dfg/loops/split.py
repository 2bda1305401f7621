"""Cuts a program into parts that run one after the other, with values handed on through memory."""

from itertools import chain, pairwise

from cgra_map.dfg.interface import Symbol
from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.tree import Effect, Item, Loop, Program, Rewriter, results_of, values_used
from cgra_map.dfg.ir.value import Value, fits
from cgra_map.dfg.translate.accesses import Emitter, Pointer

_RECOMPUTED_NODES = 8


def cuts_between_loops(body: list[Item]) -> list[int]:
    """Between each two loops: after the last store, so that loads go with the loop that needs them."""
    loops = [position for position, item in enumerate(body) if isinstance(item, Loop)]
    stores = [position for position, item in enumerate(body) if isinstance(item, Effect) and item.op == "store"]
    return [1 + max([first, *(at for at in stores if first < at < second)]) for first, second in pairwise(loops)]


def _is_costly(value: Value) -> bool:
    seen, pending = {value}, [value]
    while pending and len(seen) <= _RECOMPUTED_NODES:
        new = {arg for arg in pending.pop().args if arg.leaves} - seen
        seen |= new
        pending += new
    return len(seen) > _RECOMPUTED_NODES


def _saved_type(build: Builder, value: Value) -> str:
    """On a narrow array, one word wherever that holds the value, since memory may have no other size."""
    word = f"i{build.hints.width}"
    return word if build.hints.width < 64 and value.type[0] == "i" and fits(value.interval, word) else value.type


def _handed_on(parts: list[Program]) -> tuple[list[list[Value]], list[list[Value]]]:
    """What each part loads, and what each stores. Values that are cheap to compute again are not among them."""
    home = {leaf: at for at, part in enumerate(parts) for item in part.body for leaf in results_of(item)}
    loads: list[list[Value]] = [[] for _ in parts]
    stores: list[list[Value]] = [[] for _ in parts]
    for at in reversed(range(len(parts))):
        pending = [*values_used(parts[at].body), *stores[at], *filter(None, [parts[at].result])]
        seen: set[Value] = set()
        while pending:
            value = pending.pop()
            if value in seen or not value.leaves:
                continue
            seen.add(value)
            latest = max(home.get(leaf, at) for leaf in value.leaves)
            if latest < at and (not value.args or _is_costly(value)):
                loads[at].append(value)
                stores[latest] += [value] * (value not in stores[latest])
            else:
                pending += value.args
    return loads, stores


def split(build: Builder, program: Program, cuts: list[int], prefix: str) -> tuple[list[Program], list[Symbol]]:
    """The parts, and the buffers that hold what passes between them."""
    bodies = [program.body[start:end] for start, end in pairwise([0, *cuts, len(program.body)])]
    parts = [Program(body, None) for body in bodies[:-1]] + [Program(bodies[-1], program.result)]
    loads, stores = _handed_on(parts)
    symbols = {
        value: Symbol(f"{prefix}.{number}", "private", "", f"saved {value.role or 'value'}".removesuffix("[]"), 8)
        for number, value in enumerate(chain.from_iterable(stores))
    }
    labels = {symbol.name: symbol.label for symbol in symbols.values()}
    pointers = {
        value: Pointer(build.symbol(symbol.name), frozenset({symbol.name})) for value, symbol in symbols.items()
    }
    done = []
    for part, loaded, stored in zip(parts, loads, stores, strict=True):
        body: list[Item] = []
        values = Rewriter(build)
        for value in loaded:
            build.location = value.location
            saved = Emitter(build, body, build.true, labels).load(pointers[value], 0, _saved_type(build, value))
            values.done[value] = build.resize(saved, value.type, True) if saved.type != value.type else saved
        body += values.items(part.body)
        guards = {leaf: item.guard for item in part.body for leaf in results_of(item)}
        for value in stored:
            guard, new = values(guards.get(value, build.true)), values(value)
            build.location = value.location
            saved_type = _saved_type(build, value)
            saved = build.resize(new, saved_type, True) if saved_type != value.type else new
            Emitter(build, body, guard, labels).store(pointers[value], 0, saved)
        done.append(Program(body, part.result and values(part.result)))
    return done, list(symbols.values())

"""Cuts a program into parts that run one after the other, with values handed on through memory."""

from itertools import pairwise

from dfg import scalars
from dfg.interface import Symbol
from dfg.lower.accesses import Emitter, Pointer
from dfg.lower.builder import Builder
from dfg.lower.tree import Effect, Item, Loop, Program, Rewriter, results_of, values_used


def cuts_between_loops(body: list[Item]) -> list[int]:
    """Between each two loops: after the last store, so that loads go with the loop that needs them."""
    loops = [position for position, item in enumerate(body) if isinstance(item, Loop)]
    stores = [position for position, item in enumerate(body) if isinstance(item, Effect) and item.op == "store"]
    return [1 + max([first, *(at for at in stores if first < at < second)]) for first, second in pairwise(loops)]


def split(build: Builder, program: Program, cuts: list[int], prefix: str) -> tuple[list[Program], list[Symbol]]:
    """The parts, and the buffers that hold what passes between them."""
    bodies = [program.body[start:end] for start, end in pairwise([0, *cuts, len(program.body)])]
    parts = [Program(body, None) for body in bodies[:-1]] + [Program(bodies[-1], program.result)]
    needs = [
        set().union(*(value.leaves for value in [*values_used(part.body), *filter(None, [part.result])])) for part in parts
    ]
    spills, symbols, done = {}, [], []
    for position, part in enumerate(parts):
        body: list[Item] = []
        values = Rewriter(build)
        labels = {symbol.name: symbol.label for symbol in symbols}
        for leaf, pointer in spills.items():
            if leaf in needs[position]:
                build.location = leaf.location
                values.done[leaf] = Emitter(build, body, build.true, labels).load(pointer, 0, leaf.type)
        body += values.items(part.body)
        later = set().union(*needs[position + 1 :])
        for item in part.body:
            for leaf in filter(later.__contains__, results_of(item)):
                name, label = f"{prefix}.{len(symbols)}", f"saved {leaf.role or 'value'}".removesuffix("[]")
                symbols.append(Symbol(name, "private", "i8", label, scalars.size_of(leaf.type)))
                spills[leaf] = Pointer(build.symbol(name), frozenset({name}))
                build.location = leaf.location
                Emitter(build, body, values(item.guard), {name: label}).store(spills[leaf], 0, values(leaf))
        done.append(Program(body, part.result and values(part.result)))
    return done, symbols

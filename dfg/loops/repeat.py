"""Cuts a tree into the pieces that become configurations. A repeated loop runs by going back to its first piece.

    for t < steps:            0: t = 0                       then 1
      first nest              1: first nest                  then 2
      second nest             2: second nest;  t = t + 1     returns t < steps: then 3 if 0, or 1 if 1
    return x                  3: return x

Its counter, its carried values and its results each have a cell in memory, since nothing else survives a switch.
"""

from dataclasses import dataclass, field
from itertools import pairwise

from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.tree import Effect, Item, Loop, Program, loops_in, reachable, values_used
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.loops.split import Spills, cuts_between_loops


@dataclass
class Piece:
    owner: Loop | None  # it runs once in each iteration of this repeated loop, or just once
    body: list[Item] = field(default_factory=list)
    result: Value | None = None
    successors: tuple[int, ...] = ()  # positions among the pieces; one past the last is what follows them


class _Cutter:
    def __init__(self, build: Builder, spills: Spills, most_values: int | None) -> None:
        self.build, self.spills, self.most_values = build, spills, most_values
        self.pieces = [Piece(None)]
        self.size = 0  # of the last piece's code outside loops

    def start(self, owner: Loop | None) -> int:
        self.pieces[-1].successors = (len(self.pieces),)
        self.pieces.append(Piece(owner))
        self.size = 0
        return len(self.pieces) - 1

    def make_room(self) -> None:
        """For one more operation outside loops, where that code is kept apart and in short stretches."""
        last = self.pieces[-1]
        if self.most_values and (self.size >= self.most_values or any(isinstance(x, Loop) for x in last.body[-1:])):
            self.start(last.owner)
        self.size += 1

    def compute(self, value: Value) -> None:
        if self.most_values and value.args and value not in self.spills.homes:
            for arg in value.args:
                self.compute(arg)
            self.make_room()
            self.spills.homes[value] = len(self.pieces) - 1

    def add(self, effect: Effect) -> None:
        for value in (effect.guard, *effect.operands):
            self.compute(value)
        self.make_room()
        self.pieces[-1].body.append(effect)

    def keep(self, values: dict[Value, Value]) -> None:
        """Stores each value in its leaf's cell. The stores share a piece, so none is seen by another's value."""
        for value in values.values():
            self.compute(value)
        for leaf, value in values.items():
            self.pieces[-1].body += self.spills.stored(leaf, value)

    def repeat(self, loop: Loop) -> None:
        build = self.build
        build.location = loop.location
        # What the loop does not change comes first, since code after it may need that even if it never runs.
        varying = loop.defined()
        for value in reachable(values_used([loop])) if self.most_values else ():
            if value.leaves.isdisjoint(varying):
                self.compute(value)
        self.keep({loop.counter: build.number(0)} | {carry.value: carry.first for carry in loop.carries})
        entry = self.pieces[-1]
        first = self.start(loop)
        self.spills.cells |= dict.fromkeys([loop.counter, *(carry.value for carry in loop.carries)], first)
        self.items(loop.body, is_cut=True)
        build.location = loop.location
        self.compute(loop.again)
        following = {loop.counter: build("add", loop.counter, loop.step)}
        self.keep(following | {carry.value: carry.next for carry in loop.carries} | loop.exits)
        last = self.pieces[-1]
        after = self.start(entry.owner)
        self.spills.cells |= dict.fromkeys(loop.exits, after)
        last.result, last.successors = loop.again, (after, first)
        if loop.guard is not build.true:
            entry.result, entry.successors = loop.guard, (after, first)

    def items(self, items: list[Item], is_cut: bool) -> None:
        cuts = cuts_between_loops(items) if is_cut else []
        for start, end in pairwise([0, *cuts, len(items)]):
            is_plain = not any(loop.is_repeated for loop in loops_in(items[start:end]))
            if start and is_plain and loops_in(self.pieces[-1].body):
                self.start(self.pieces[-1].owner)
            for item in items[start:end]:
                if isinstance(item, Effect):
                    self.add(item)
                elif item.is_repeated:
                    self.repeat(item)
                else:
                    if self.most_values and self.pieces[-1].body:
                        self.start(self.pieces[-1].owner)
                    self.pieces[-1].body.append(item)


def cut_into_pieces(
    build: Builder, program: Program, spills: Spills, is_cut: bool, most_values: int | None, is_last: bool
) -> list[Piece]:
    """With `is_cut`, top-level loops get a piece each. With `most_values`, so does each such stretch of other code."""
    cutter = _Cutter(build, spills, most_values)
    cutter.items(program.body, is_cut)
    if program.result:
        cutter.compute(program.result)
    pieces = cutter.pieces
    pieces[-1].result, pieces[-1].successors = program.result, (len(pieces),)
    if len(pieces) > 1 and not pieces[-1].body and not is_last:
        pieces.pop()  # what follows can be branched to directly
    return pieces

"""Regroups chains of one associative operation into trees, with what a loop carries joined last."""

import heapq
from collections import Counter

from cgra_map.dfg.ir.builder import Builder, named
from cgra_map.dfg.ir.tick import Tick
from cgra_map.dfg.ir.value import Value
from cgra_map.dfg.operations import ASSOCIATIVE
from cgra_map.dfg.scalars import BOOL

_LATE = 1 << 20  # the depth given to carried data, so that its path through a tree is the shortest


class _Balancer:
    def __init__(self, build: Builder, tick: Tick) -> None:
        self.build = build
        self.uses: Counter[Value] = Counter()
        pending = list(tick.roots())
        while pending:
            value = pending.pop()
            self.uses[value] += 1
            if self.uses[value] == 1:
                pending += value.args
        self.updates = {state.next for state in tick.states.values()}
        self.done: dict[Value, Value] = {}
        self.depths: dict[Value, int] = {}

    def depth(self, value: Value) -> int:
        if value not in self.depths:
            start = _LATE if value.recurrent else 2 * (value.op == "leaf")
            self.depths[value] = 1 + max(map(self.depth, value.args)) if value.args else start
        return self.depths[value]

    def terms(self, root: Value, op: str) -> list[tuple[Value, bool]]:
        """The operands of the chain, each with whether it is subtracted."""
        found: list[tuple[Value, bool]] = []
        pending = [(root, False)]
        while pending:
            value, negative = pending.pop()
            # A running sum that others also read is worth repeating, to get it off the recurrence.
            is_free = value is root or self.uses[value] == 1 or (root in self.updates and value.recurrent)
            if is_free and len(found) + len(pending) < 256 and (value.op == op or (op, value.op) == ("add", "sub")):
                pending += [(value.args[1], negative ^ (value.op == "sub")), (value.args[0], negative)]
            else:
                found.append((value, negative))
        return found

    def tree(self, op: str, terms: list[tuple[Value, bool]]) -> Value:
        heap = [(self.depth(value), order, value, negative) for order, (value, negative) in enumerate(terms)]
        heapq.heapify(heap)
        while len(heap) > 1:
            (_, order, a, minus_a), (_, _, b, minus_b) = heapq.heappop(heap), heapq.heappop(heap)
            joined = self.build(op, a, b) if minus_a == minus_b else self.build("sub", *((b, a) if minus_a else (a, b)))
            heapq.heappush(heap, (self.depth(joined), order, joined, minus_a and minus_b))
        return heap[0][2]  # never negative, since the leftmost term is not

    def __call__(self, value: Value) -> Value:
        if not value.leaves or not value.args:
            return value
        if value not in self.done:
            op = "add" if value.op == "sub" else value.op
            regroups = op in ASSOCIATIVE or (op in ("fadd", "fmul") and self.build.reassociates_floats)
            terms = self.terms(value, op) if regroups and value.type != BOOL else []
            # Constants stay outermost, where addresses absorb them.
            offsets = [term for term in terms if op == "add" and term[0].op == "number"]
            if len(terms) > 2:
                terms = [(self(term), negative) for term, negative in terms]
                self.build.location = value.location
                varying = [term for term in terms if term not in offsets]
                if offsets and not value.recurrent and not all(negative for _, negative in varying):
                    result = self.tree(op, [(self.tree(op, varying), False), *offsets])
                else:
                    result = self.tree(op, terms)
            else:
                args = [self(arg) for arg in value.args]
                self.build.location = value.location
                result = self.build.make(value.op, value.type, *args)
            self.done[value] = named(result, value.role)
        return self.done[value]


def balance(build: Builder, tick: Tick) -> Tick:
    return tick.rewritten(_Balancer(build, tick))

"""Splits each address into the base and index of an indexed access, so that a tick's accesses share the most.

Usually the base is an immediate, `a + 4*3`, and the index is shared by a row: `a[i*n + j + 3]`. Where a tile's
columns differ by more than a constant, or have guards of their own, the base is a row's pointer and the index a
column. A tile of r by c accesses then takes r + c sums and grants, not r times c.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from cgra_map.dfg import scalars
from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.linear import Linear, linear
from cgra_map.dfg.ir.tree import Effect
from cgra_map.dfg.ir.value import Value

_RECENT = 8  # sums that a new one may step from
_POINTER_COST = 2  # a row's pointer takes a scaling and an addition more than its index does


@dataclass(frozen=True)
class _Split:
    """The index has the terms that depend on `leaf`."""

    leaf: Value
    index_has_constant: bool

    def of(self, form: Linear, size: int) -> tuple[Linear, Linear] | None:
        """The base in bytes, and the index in elements."""
        moving = Linear(tuple(term for term in form.terms if self.leaf in term[0].leaves))
        if self.index_has_constant:
            moving = moving.plus(Linear((), form.constant))
        index = moving.divided(size)
        return (form.plus(moving, -1), index) if index and index.terms else None


class Addresses:
    def __init__(self, build: Builder, buffers: frozenset[str], accesses: Iterable[Effect]) -> None:
        self.build, self.buffers = build, buffers
        self.sums: dict[Linear, Value] = {}
        families: dict[tuple[object, ...], list[Effect]] = defaultdict(list)
        for each in accesses:
            families[each.buffers, each.type, each.operands[0].leaves].append(each)
        self.splits = {
            each: split for family in families.values() if (split := self._cheapest(family)) for each in family
        }

    def _cost(self, family: list[Effect], split: _Split | None) -> float:
        """The sums and grants that these accesses take."""
        needed: set[tuple[object, ...]] = set()
        pointers = set()
        for each in family:
            form, tests = linear(each.operands[0]), self.build.conjuncts(each.guard)
            if split is None:
                needed |= {("sum", form.terms), ("grant", form.terms, tests)}
            elif parts := split.of(form, scalars.size_of(each.type)):
                own = tuple(test for test in tests if split.leaf in test.leaves)
                others = tuple(test for test in tests if test not in own)
                needed |= {("sum", parts[1]), ("grant", parts[1], own), ("grant", parts[0], others)}
                pointers.add(parts[0])
            else:
                return float("inf")
        return len(needed) + _POINTER_COST * len(pointers)

    def _cheapest(self, family: list[Effect]) -> _Split | None:
        leaves = sorted(family[0].operands[0].leaves, key=lambda leaf: leaf.serial)
        splits = [_Split(leaf, has) for leaf in leaves if leaf.is_counter for has in (False, True)]
        return min([None, *splits], key=lambda split: self._cost(family, split)) if len(family) > 2 else None

    def _built(self, form: Linear) -> Value:
        """A scale goes on a product's fixed factor, which all rows share."""
        build, terms = self.build, Linear((), form.constant)
        for atom, scale in form.terms:
            if atom.op == "mul" and scale > 1 and [bool(arg.leaves) for arg in atom.args].count(True) == 1:
                fixed, moving = sorted(atom.args, key=lambda arg: bool(arg.leaves))
                atom, scale = build.plain("mul", atom.type, build.scaled(fixed, scale), moving), 1
            terms = terms.plus(Linear(((atom, scale),)))
        return build.sum(terms)

    def _sum(self, form: Linear) -> Value:
        """Steps from a recent sum where one term tells them apart, as it does for a stride given at run time."""
        if form not in self.sums:
            value = None
            for earlier in list(self.sums)[: -_RECENT - 1 : -1] if len(form.terms) > 1 else ():
                step = form.plus(earlier, -1)
                is_fixed = len(step.terms) <= 1 and not any(atom.leaves for atom, _ in step.terms)
                is_one_term = len(step.terms) == 1 and abs(step.terms[0][1]) == 1 and not step.constant
                if is_one_term and step.terms[0][1] < 0:
                    value = self.build("sub", self.sums[earlier], step.terms[0][0])
                elif is_one_term or is_fixed:
                    value = self.build("add", self.sums[earlier], self.build.sum(step))
                if value:
                    break
            self.sums[form] = value or self._built(form)
        return self.sums[form]

    def split(self, access: Effect) -> tuple[Value, ...]:
        """(base, index) such that the address is base + index * size, or just (address,)."""
        build, form, size = self.build, linear(access.operands[0]), scalars.size_of(access.type)
        if access in self.splits and (parts := self.splits[access].of(form, size)):
            return self._sum(parts[0]), _unextended(self._sum(parts[1]))
        base = next((atom for atom, scale in form.terms if scale == 1 and atom.symbol in self.buffers), None)
        base = base or next((atom for atom, scale in form.terms if scale == 1 and size > 1), None)
        rest = Linear(tuple(term for term in form.terms if term[0] is not base))
        index = rest.divided(size)
        if base and index and index.terms:
            return build("add", base, form.constant), _unextended(self._sum(index))
        if base and base.symbol and not rest.terms:
            return build("add", base, form.constant), build.number(0)  # so that all such accesses share one grant
        whole = self._sum(Linear(form.terms))
        if form.constant and form.constant % size == 0:
            return whole, build.number(form.constant // size)
        return (build("add", whole, form.constant),)


def _unextended(index: Value) -> Value:
    """An index is sign-extended by the access itself."""
    return index.args[0] if index.op == "sext" else index

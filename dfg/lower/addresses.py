"""Splits each address into the base and index of an indexed access, with as much as possible in the immediate."""

from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.linear import Linear, linear
from cgra_map.dfg.ir.value import Value

_RECENT = 8


class Addresses:
    def __init__(self, build: Builder, buffers: frozenset[str]) -> None:
        self.build, self.buffers = build, buffers
        self.sums: dict[Linear, Value] = {}

    def _sum(self, form: Linear) -> Value:
        """Steps from a recent index where one term tells them apart, as it does for a stride given at run time."""
        if form not in self.sums:
            value = None
            if len(form.terms) > 1:
                for earlier in list(self.sums)[: -_RECENT - 1 : -1]:
                    step = form.plus(earlier, -1).terms
                    if len(step) == 1 and abs(step[0][1]) == 1:
                        value = self.build("add" if step[0][1] > 0 else "sub", self.sums[earlier], step[0][0])
                        break
            self.sums[form] = value or self.build.sum(form)
        return self.sums[form]

    def split(self, address: Value, size: int) -> tuple[Value, ...]:
        """(base, index) such that the address is base + index * size, or just (address,)."""
        build, form = self.build, linear(address)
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

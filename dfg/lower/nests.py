"""Facts about a nest that let its flattened form do less."""

from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.tree import Carry, Loop, values_used


def carried_through(build: Builder, outer: Loop) -> dict[Carry, Carry]:
    """Inner carries that only continue an outer one, as a sum over a matrix does. A pair needs one register."""
    if len(outer.children) != 1:
        return {}
    (inner,) = outer.children
    used, pairs = list(values_used([outer])), {}
    for whole in outer.carries:
        readers = [value for value in used if whole.value in value.leaves and value is not whole.next]
        part = next((carry for carry in inner.carries if carry.first is whole.value), None)
        if part and readers == [whole.value]:
            results = [leaf for leaf, value in inner.exits.items() if value is part.next]
            skipped = build.negate(inner.guard)
            forms = [
                (build.select(inner.guard, leaf, whole.value), build.select(skipped, whole.value, leaf))
                for leaf in results
            ]
            if any(whole.next in form for form in forms):
                pairs[part] = whole
    return pairs

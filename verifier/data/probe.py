"""Tries a recipe on the reference, which says whether the kernel is meant for that data, and how much it needs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from cgra_map.arch.array import Array
from cgra_map.dfg import scalars
from cgra_map.dfg.errors import InputError
from cgra_map.dfg.read.llvm.operands import split
from cgra_map.dfg.read.llvm.source import Source
from cgra_map.dfg.read.llvm.text import definitions
from cgra_map.verifier.data.recipes import Cook, Recipe, Style
from cgra_map.verifier.data.structs import least_bytes
from cgra_map.verifier.reference.native import Reference
from cgra_map.verifier.reference.sites import Kind, Trace
from cgra_map.verifier.run.memory import Inputs, Memory

_FIRST_BYTES = 1 << 13
_GROWTH = 8
BYTES_PER_STEP = 64  # making so much data costs about what a step does, and a run may be as sparse
_LEAST_ROOM = 1 << 20  # bytes that a buffer may grow to, however short the run
_STEPS_PER_RUN = 3000  # what a run costs before its first step


@dataclass(frozen=True)
class DataSet:
    """Data on which the kernel ends without a fault. Each buffer ends at the last element that the kernel touches."""

    recipe: Recipe
    trace: Trace
    sizes: dict[str, int] | None  # in bytes, where the kernel leaves them open; None for the user's data as it is

    @property
    def keeps_shapes(self) -> bool:
        return not self.trace.doubt(Kind.SHAPE)


def promised_bytes(source: Source) -> dict[str, int]:
    """A reference or `a[static 8]` lets a compiler read what the code does not."""
    header = definitions(source.as_written)[source.function.name][0]
    parameters = split(re.split(r'@(?:"[^"]*"|[^(]*)\(', header, maxsplit=1)[1])
    promises = [re.search(r"dereferenceable(?:_or_null)?\((\d+)\)", each) for each in parameters]
    return {f"arg{position}": int(promise[1]) for position, promise in enumerate(promises) if promise}


class Prober:
    def __init__(self, source: Source, reference: Reference, array: Array, given: Inputs, seed: int) -> None:
        self.reference, self.interface, self.array = reference, reference.interface, array
        optimised = definitions(source.optimised)[source.function.name][1]
        self.cook = Cook(self.interface, f"{reference.code}\n{optimised}", given, seed)
        self.symbols = [each for each in self.interface.symbols if each.kind != "private" and each.fixed is None]
        self.integers = [each for each in self.symbols if each.kind == "scalar" and not scalars.is_float(each.type)]
        self.own_globals = [each for each in self.symbols if each.kind == "global" and each.size and not each.is_extern]
        self.spent = 0  # steps
        self.objection = ""  # to the latest recipe that was turned down
        self.was_too_long = False
        promised = promised_bytes(source)
        unsized = [each.name for each in self.interface.buffers if each.kind != "private" and not each.size]
        self._least = {name: promised.get(name, 0) for name in unsized}
        for name, size in least_bytes(self.interface).items():
            if name in self._least:  # the user's pointers may lead anywhere in it
                self._least[name] = max(self._least[name], size, 0 if (own := given.get(name)) is None else own.nbytes)

    def while_affordable[Item](self, items: Iterable[Item], steps: int) -> Iterator[Item]:
        """The items, until the reference has run for so many more steps."""
        end = self.spent + steps
        for item in items:
            if self.spent >= end:
                return
            yield item

    def _trace(self, recipe: Recipe, most_steps: int) -> Trace:
        """Grows each buffer until the run stays inside it."""
        sizes = {name: max(least, _FIRST_BYTES) for name, least in self._least.items()}
        room = max(_LEAST_ROOM, most_steps * BYTES_PER_STEP // 2)
        while True:
            memory = Memory(self.interface, self.cook.data(recipe, sizes), recipe.overlaps)
            trace = self.reference.run(memory, most_steps)
            self.spent += _STEPS_PER_RUN + min(trace.steps, most_steps) + len(memory.bytes) // BYTES_PER_STEP
            fault = trace.fault
            if not fault or fault.buffer not in sizes or not 0 <= fault.offset < room:
                return trace
            region = memory.buffers[fault.buffer].bounds
            grown = [name for name in sizes if memory.buffers[name].bounds == region]
            if sizes[fault.buffer] >= room:
                return trace
            sizes |= dict.fromkeys(grown, min(room, max(_GROWTH * sizes[fault.buffer], 2 * fault.offset)))

    def probe(self, recipe: Recipe, most_steps: int) -> DataSet | None:
        self.was_too_long = False
        try:
            trace = self._trace(recipe, most_steps)
            if trace.fault:
                self.objection, self.was_too_long = str(trace.fault), trace.fault.site.kind is Kind.TOO_LONG
                return None
            sizes = {name: max(least, trace.reached[name]) for name, least in self._least.items()}
            found = DataSet(recipe, trace, sizes)
            self.memory(found)
        except InputError as error:  # more, or wider, than the array holds
            self.objection = str(error)
            return None
        return found

    def tamed(self, flawed: DataSet) -> DataSet | None:
        """The same lengths, with values so small that the kernel has no undefined behaviour."""
        for style in (Style.TIES, Style.POSITIVE, Style.BITS):
            styles = {name: old if old is Style.NULL else style for name, old in flawed.recipe.styles.items()}
            found = self.probe(replace(flawed.recipe, styles=styles), 2 * flawed.trace.steps)
            if found and not found.trace.flaws:
                return found
        return None

    def data(self, data_set: DataSet) -> Inputs:
        return self.cook.given if data_set.sizes is None else self.cook.data(data_set.recipe, data_set.sizes)

    def memory(self, data_set: DataSet) -> Memory:
        return Memory(self.interface, self.data(data_set), data_set.recipe.overlaps, self.array)

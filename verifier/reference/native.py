"""The reference: the user's own IR, instrumented, compiled once for this machine, and run on any number of memories.

LLVM and the user's code may crash, so a `Reference` is only ever made in a child process.
"""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import llvmlite.binding as llvm

from cgra_map.dfg import scalars
from cgra_map.dfg.interface import BUFFER_GAP, Interface
from cgra_map.dfg.read.llvm.normalise import host_machine
from cgra_map.dfg.read.llvm.source import Source
from cgra_map.dfg.read.llvm.text import callees, definitions, source_name
from cgra_map.dfg.translate.provenance import global_names
from cgra_map.dfg.units import OWN_PREFIX
from cgra_map.verifier.reference.instrument import OBJECTS, SHIFT, TRIPS, instrument
from cgra_map.verifier.reference.sites import Branch, Fault, Kind, Trace
from cgra_map.verifier.reference.whole import initialisers, link, reachable_part
from cgra_map.verifier.run.memory import Memory

# What arithmetic gives for NaN in the reference, by size in bytes. Any NaN may stand in its place.
MADE_NAN = {4: 0x7FE5C3A7, 8: 0x7FFD5E3C1B97A6D3}

_INITIALISER_STEPS = 200_000_000
_DOUBTS = (Kind.OVERFLOW, Kind.UNDEFINED, Kind.ZEROS, Kind.SHAPE)
_FIRST, _SIZE, _REACHED, _WRITTEN = range(4)  # the fields of an object


@dataclass(frozen=True)
class Arithmetic:
    """Ways to vary what the language leaves open, to see what depends on it."""

    other_choices: bool = False  # of the NaN that arithmetic makes, and of the least or greatest of two zeros
    noise: float = 0.0  # the largest relative error of a float result
    seed: int = 0


AS_WRITTEN = Arithmetic()


def _reached_from(kernel: str, text: str) -> set[str]:
    functions, found, pending = definitions(text), {kernel}, [kernel]
    while pending:
        new = {name for name in callees(functions[pending.pop()][1]) if name in functions} - found
        found |= new
        pending += new
    return found


class Reference:
    def __init__(self, source: Source, interface: Interface, text: str | None = None) -> None:
        """`text` is run in place of the code as written."""
        text, kernel = text or source.as_written, source.function.name
        first = initialisers(text)
        text = reachable_part(text, [kernel, *first])
        self.interface = interface
        self._numbers = {symbol.name: 1 + at for at, symbol in enumerate(interface.buffers)}
        shared = {symbol.name for symbol in interface.buffers if symbol.kind == "global"}
        globals_ = {ir: self._numbers[name] for ir, name in global_names(source.function).items() if name in shared}
        code = instrument(text, kernel, source.function.location, globals_, len(self._numbers) + 1)
        self.sites, self.loops, self._variables = code.sites, code.loops, code.variables
        self._first_local = max([len(self._numbers), *(each.number for each in code.variables)]) + 1
        in_kernel = {name for name in _reached_from(kernel, text) if not name.startswith(OWN_PREFIX)}
        self.code = "\n".join(body for name, (_, body) in definitions(text).items() if name in in_kernel)
        self.branches: set[Branch] = {
            (number, outcome)
            for number, site in enumerate(code.sites)
            for outcome in {Kind.GUARD: (False, True), Kind.CASE: (True,)}.get(site.kind, ())
            if site.function in in_kernel
        }
        self._doubts = {number for number, site in enumerate(code.sites) if site.kind in _DOUBTS}

        module = llvm.parse_assembly(code.text)
        link(module)
        self._engine = llvm.create_mcjit_compiler(module, host_machine())
        self._engine.finalize_object()
        signature = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
        self._call = signature(self._engine.get_function_address("cgra.call"))
        self._entry = self._engine.get_function_address("cgra.entry")
        self._objects = self._view("objects", np.int64, OBJECTS * 4).reshape(OBJECTS, 4)
        self._marks = self._view("marks", np.uint8, len(code.sites))
        self._trips = self._view("trips", np.uint8, len(code.loops) * TRIPS).reshape(-1, TRIPS)
        self._rounds = self._view("rounds", np.int64, len(code.loops))
        self._places = self._view("places", np.int64, OBJECTS)
        self._stopped = self._view("stopped", np.int64, 2)
        self._words = {name: self._view(name, np.int64, 1) for name in ("steps_left", "next_object", "shared")}
        self._words |= {name: self._view(name, np.uint64, 1) for name in ("nan", "random")}
        self._words |= {"nan32": self._view("nan32", np.uint32, 1), "noise": self._view("noise", np.float64, 1)}
        self._initialise(first, set(globals_))
        if interface.has_pointers_in_data:
            self._words["shared"][0] = len(self._numbers) + 1

    def _view(self, name: str, dtype: Any, count: int) -> NDArray[Any]:
        address = self._engine.get_global_value_address(f"cgra.{name}")
        return np.frombuffer((ctypes.c_char * (count * np.dtype(dtype).itemsize)).from_address(address), dtype)

    def _initialise(self, functions: list[str], shared: set[str]) -> None:
        """Runs the initialisers. One that needs what we cannot link stops there, and the next runs."""
        storage = {}
        for each in self._variables:
            if each.is_defined:
                first = self._engine.get_global_value_address(f"cgra.variable{each.number}")
                size = int(self._view(f"variable{each.number}.end", np.int64, 1)[0]) - first
                self._objects[each.number, :2] = first, size
                storage[each] = self._view(f"variable{each.number}", np.uint8, size)
        self.has_initialised = True
        for name in functions:
            self._reset(_INITIALISER_STEPS, AS_WRITTEN)
            if self._call(self._engine.get_function_address(name), None):
                self.has_initialised = False
        names = {number: name for name, number in self._numbers.items()}
        self.first_contents = {names[each.number]: held for each, held in storage.items() if each.name in shared}
        own = [held for each, held in storage.items() if each.name not in shared and not each.is_constant]
        self._snapshots = [(held, held.copy()) for held in own]

    def _reset(self, most_steps: int, arithmetic: Arithmetic) -> None:
        for state in (self._marks, self._trips, self._rounds, self._objects[: self._first_local, _REACHED:]):
            state.fill(0)
        # The other NaN differs in its sign and in all of its payload.
        nan, nan32 = MADE_NAN[8], MADE_NAN[4]
        if arithmetic.other_choices:
            nan, nan32 = nan ^ 0x8007FFFFFFFFFFFF, nan32 ^ 0x803FFFFF
        values = {"steps_left": most_steps, "next_object": self._first_local, "nan": nan}
        for name, value in (values | {"nan32": nan32, "noise": arithmetic.noise, "random": arithmetic.seed}).items():
            self._words[name][0] = value

    def _fault(self, memory: Memory) -> Fault:
        site, pointer = self.sites[self._stopped[0]], int(self._stopped[1])
        if site.kind not in (Kind.READ, Kind.WRITE):
            return Fault(site)
        number = pointer + (1 << SHIFT - 1) >> SHIFT
        offset = pointer - (number << SHIFT)
        if number <= 0:
            return Fault(site, detail=f"through a {'null' if abs(pointer) < BUFFER_GAP else 'wild'} pointer")
        if number > len(self._numbers):
            names = (source_name(each.name).rpartition(".")[2] for each in self._variables if each.number == number)
            name = next(names, "a local array")
            return Fault(site, detail=f"byte {offset} of {name}, which has {self._objects[number, _SIZE]} bytes")
        buffer = memory.buffers[self.interface.buffers[number - 1].name]
        offset -= 0 if buffer.symbol.kind == "global" else buffer.start - buffer.bounds[0]
        symbol, unit = buffer.symbol, buffer.dtype.itemsize
        count = (buffer.bounds[1] - buffer.start) // unit
        elements = "1 element" if count == 1 else f"{count} elements"
        return Fault(site, symbol.name, offset, f"{symbol.label}[{offset // unit}], but {symbol.label} has {elements}")

    def _lengths(self) -> list[set[int]]:
        found = []
        for loop, seen, last in zip(self.loops, self._trips, self._rounds.tolist(), strict=True):
            rounds = {last, *seen.nonzero()[0].tolist()} - {0}
            found.append({each - 1 for each in rounds} if loop.tests_first else rounds)
        return found

    def run(self, memory: Memory, most_steps: int, arithmetic: Arithmetic = AS_WRITTEN) -> Trace:
        """Changes `memory` as the kernel does."""
        self._reset(most_steps, arithmetic)
        for held, snapshot in self._snapshots:
            held[:] = snapshot
        base = np.frombuffer(memory.bytes, np.uint8).ctypes.data
        objects: dict[tuple[int, int], int] = {}  # buffers that overlap are one object
        pointers = {}
        for symbol in sorted(self.interface.buffers, key=lambda each: each.kind != "global"):
            name, number = symbol.name, self._numbers[symbol.name]
            start, (low, high) = memory.buffers[name].start, memory.buffers[name].bounds
            if symbol.kind == "global":
                low = start  # the code has its pointer as a constant
            self._objects[number, :2] = base + low, high - low
            owner = objects.setdefault((low, high), number)
            is_in_data = self.interface.has_pointers_in_data and owner == number and symbol.kind != "private"
            self._places[number] = low if is_in_data else 0
            pointers[name] = (owner << SHIFT) + start - low if start else 0
        parameters = self.interface.parameters
        words = (ctypes.c_uint64 * (len(parameters) + 1))()
        for position, each in enumerate(parameters):
            is_pointer = each.kind == "pointer"
            words[position] = (
                pointers[each.name] if is_pointer else scalars.to_bits(memory.scalars[each.name], each.type)
            )

        has_stopped = self._call(self._entry, words)
        marks, table = self._marks.tolist(), self._objects[: self._first_local].tolist()
        if self.interface.result_targets is not None:
            number = words[0] + (1 << SHIFT - 1) >> SHIFT
            words[0] += int(self._places[number % OBJECTS]) - (number << SHIFT)
        return Trace(
            returned=scalars.from_bits(words[0], self.interface.returns) if self.interface.returns else None,
            fault=self._fault(memory) if has_stopped else None,
            steps=most_steps - int(self._words["steps_left"][0]),
            branches=frozenset(branch for branch in self.branches if marks[branch[0]] >> branch[1] & 1),
            doubts={number: self.sites[number] for number in self._doubts if marks[number] >> 1},
            trips=self._lengths(),
            reached={
                name: max(0, table[pointer >> SHIFT][_REACHED] - pointer % (1 << SHIFT))
                for name, pointer in pointers.items()
            },
            has_stored=any(table[number][_WRITTEN] for number in self._numbers.values()),
        )

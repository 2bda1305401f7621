"""Generates the Python that fires operations, for the graph interpreter and the array simulator alike.

A false value is None. Only numbers and names made here enter the code, never text from a file. `rounds` runs that
code, and has it compiled once a run is long; so it keeps to the part of Python that `native` knows.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from cgra_map.arch.schema import Description
from cgra_map.dfg import scalars
from cgra_map.dfg.errors import CgraError, Location
from cgra_map.dfg.graph import Immediate
from cgra_map.dfg.operations import DIVISIONS, LOADS, RETURNS, STORES, expression, operand_types, signed_view
from cgra_map.dfg.scalars import BOOL, Payload
from cgra_map.verifier.run import conflicts
from cgra_map.verifier.run.memory import Buffer, Memory
from cgra_map.verifier.run.statements import as_payload, literal, loaded, stored
lazy from cgra_map.verifier.run.routines import Routine, routine_of

type Routines = dict[str, Routine]  # a dataclass evaluates its annotations, which would import the C reader

Observer = Callable[[int, int, Payload | None, int | None], None]  # node, iteration, result or stored value, address

_PLAIN_ARRAY = Description(rows=1, columns=1)
_LOGGED_ACCESSES = 1 << 22
_JUNK = 0x4545_4545_4545_4545  # for a false value that a machine makes true, so that a program which uses it goes wrong


class RunError(CgraError):
    """Something that no correct program does on valid data."""

    configuration = 0  # counted from 0
    node: int | None = None  # if one operation is at fault
    place = ""  # words for that operation, and for when it fired
    location: Location | None = None  # its source line

    def __str__(self) -> str:
        on_array = f"{self.place} {self.args[0]}".lstrip()
        return f"{self.location}: {on_array}" if self.location else on_array


class DataError(RunError):
    """Something that data for which the kernel is not meant can also cause."""

    def __str__(self) -> str:
        """The fault lies in the source or the data, so tiles and cycles would not help."""
        return f"{self.location}: {self.args[0]}" if self.location else super().__str__()


class OutOfBoundsError(DataError):
    def __init__(self, message: str, buffer: Buffer | None, offset: int) -> None:
        super().__init__(message)
        self.buffer, self.offset = buffer, offset


class EndlessError(DataError):
    pass


def _overrun(verb: str, buffer: Buffer, offset: int, size: int) -> str:
    """Words such as "reads a[480], but a has 480 elements". Counts bytes where the access is not one element."""
    symbol, length = buffer.symbol, buffer.bounds[1] - buffer.start
    name = symbol.label
    if not symbol.type or size != scalars.size_of(symbol.type) or offset % size:
        which = f"byte {offset}" if size == 1 else f"bytes {offset} to {offset + size - 1}"
        return f"{verb} {which} of {name}, but {name} has {length} byte{'' if length == 1 else 's'}"
    shape = symbol.shape if math.prod(symbol.shape) * size == length and symbol.shape else (length // size,)
    row, inner = offset // size, ""
    for extent in reversed(shape[1:]):
        row, inner = row // extent, f"[{row % extent}]{inner}"
    count = " x ".join(map(str, shape))
    return f"{verb} {name}[{row}]{inner}, but {name} has {count} element{'' if count == '1' else 's'}"


@dataclass(frozen=True)
class Firing:
    node: int
    opcode: str
    type: str
    source: str
    operands: tuple[str | Immediate, ...]  # variables, or constants
    delay: int = 0  # rounds before its first firing
    buffer: str = ""  # that an access must stay in, where its operands do not name one


@dataclass
class Code:
    """The body of a loop over rounds, in each of which every operation fires once."""

    memory: Memory
    place_of: Callable[[int, int], str]  # words for a node in an iteration
    observer: Observer | None = None
    locations: Mapping[int, Location] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    variables: set[str] = field(default_factory=set)
    temporaries: set[str] = field(default_factory=set)  # the variables that no round reads before it writes them
    constants: dict[str, Any] = field(default_factory=dict)  # for this memory
    sums: dict[str, str] = field(default_factory=dict)  # of constants, each with its name
    accesses: dict[int, Firing] = field(default_factory=dict)
    counted: list[int] = field(default_factory=list)  # the nodes whose true firings are counted, in `n<node>`
    log: NDArray[np.uint16] = field(default_factory=lambda: np.zeros((1, 1), np.uint16))  # see `log_banks`
    units: Routines = field(default_factory=dict)
    returns: str = scalars.WORD
    _bindings: dict[object, tuple[str, Callable[[Memory], Payload]]] = field(default_factory=dict)

    def _bound(self, key: object, binding: Callable[[Memory], Payload]) -> str:
        """The name of a number that the data decides."""
        if key not in self._bindings:
            self._bindings[key] = f"k{len(self._bindings)}", binding
            self.constants[self._bindings[key][0]] = binding(self.memory)
        return self._bindings[key][0]

    def rebind(self, memory: Memory) -> None:
        """Moves to other data for the same kernel."""
        if memory is not self.memory:
            self.memory = memory
            self.constants |= {name: binding(memory) for name, binding in self._bindings.values()}

    def _operand(self, firing: Firing, operand: str | Immediate, type_: str) -> str:
        if isinstance(operand, str):
            return operand
        # Python warns of a literal that is tested for None.
        if operand.symbol is None and not firing.opcode.startswith(("phi", "grant_once")):
            return literal(operand.number, type_)
        if operand.number and operand.symbol in self.memory.interface.by_name and not scalars.is_float(type_):
            # A tile has many offsets from one symbol, which the code adds itself, so that new data is bound quickly.
            base = self._operand(firing, Immediate(0, operand.symbol), type_)
            sum_ = f"{base} + {operand.number & scalars.mask(type_)} & {scalars.mask(type_)}"
            return self.sums.setdefault(sum_, f"sum{len(self.sums)}")
        return self._bound((operand, type_), lambda memory: memory.bind(operand, type_))

    def assign(self, variable: str, value: str) -> None:
        self.variables.add(variable)
        self.lines.append(f"{variable} = {value}")

    def base_buffer(self, firing: Firing) -> Buffer | None:
        base = firing.operands[firing.opcode in STORES]
        return self.memory.buffers.get(base.symbol or "" if isinstance(base, Immediate) else firing.buffer)

    def _fail(self, firing: Firing, problem: str, is_of_data: bool = False) -> str:
        return f"fail({problem!r}, {is_of_data}, {firing.node}, r - {firing.delay})"

    def _is_inside(self, firing: Firing) -> str:
        address, size, buffer = f"p{firing.node}", scalars.size_of(firing.type), self.base_buffer(firing)
        size = 1 if self.memory.unit > 1 else size  # a buffer of bytes may end within its last word
        if not buffer:
            return f"holds(regions, {address}, {size})"
        name = buffer.symbol.name
        first = self._bound((name, 0), lambda memory: memory.buffers[name].bounds[0])
        beyond = self._bound((name, size), lambda memory: max(0, memory.buffers[name].bounds[1] - size + 1))
        return f"{first} <= {address} < {beyond}"

    def _access(self, firing: Firing, names: list[str]) -> list[str]:
        node, size, is_store = firing.node, scalars.size_of(firing.type), firing.opcode in STORES
        if firing.type not in scalars.MEMORY_FORMATS:
            raise RunError(f"{self.place_of(node, 0)}: memory has no accesses of type {firing.type}")
        self.accesses[node] = firing
        base, *index = names[is_store:]
        start = base if self.memory.unit == 1 else f"{base} * {self.memory.unit}"
        reached = f"{start} + {signed_view(index[0], firing.source)} * {size}" if index else start
        address, value = f"p{node}", f"v{node}"
        lines = [
            f"{address} = {reached} & {(1 << self._description.data_width) - 1}",
            f"if not {self._is_inside(firing)}: overrun({address}, {node}, r - {firing.delay})",
        ]
        if is_store:
            return [*lines, f"{value} = {names[0]}", *stored(value, address, firing.type)]
        return lines + loaded(value, address, firing.type)

    def _unit_call(self, opcode: str, type_: str, names: list[str]) -> str:
        assert self.memory.array
        routine = routine_of(self.memory.array.functions[opcode], type_)
        name = next((name for name, each in self.units.items() if each is routine), f"unit{len(self.units)}")
        self.units[name] = routine
        return f"{name}({', '.join(names)})"

    @property
    def _description(self) -> Description:
        return self.memory.array.description if self.memory.array else _PLAIN_ARRAY

    def _first(self, firing: Firing, name: str) -> str:
        """What `grant_once` and `phi_start` give the first time."""
        if not self._description.restrictions.first_firing_is_true:
            return name
        return f"({literal(_JUNK, firing.type)} if {name} is None else {name})"

    def _ignores_second_predicate(self, firing: Firing) -> bool:
        return firing.opcode == "icmp_eq" and self._description.restrictions.equal_takes_first_predicate

    def _compute(self, firing: Firing, names: list[str]) -> list[str]:
        """An ordinary operation, as this array's units do it. `==` already gives 0 for a false operand."""
        description, type_, source, checks = self._description, firing.type, firing.source, []
        if not description.narrow_types:
            type_, source = (f"i{description.data_width}" if each == BOOL else each for each in (type_, source))
            if firing.opcode == "sel":
                checks.append(f"if {names[0]} > 1: {self._fail(firing, 'has a condition other than 0 or 1')}")
        if firing.opcode in DIVISIONS:
            checks.append(f"if not {names[1]}: {self._fail(firing, 'divides by zero', is_of_data=True)}")
        value = expression(firing.opcode, type_, source, names)
        if firing.opcode in ("shl", "lshr") and description.restrictions.long_shifts_give_zero:
            value = f"0 if {names[1]} >= {scalars.width(type_)} else {value}"
        return [*checks, f"v{firing.node} = {value}"]

    def _phi(self, firing: Firing, a: str, b: str) -> str:
        both = self._fail(firing, "has two true inputs")
        later = b if firing.opcode == "phi_const" else f"{a} if {b} is None else {b} if {a} is None else {both}"
        return later if firing.opcode == "phi" else f"{self._first(firing, a)} if r == {firing.delay} else {later}"

    def _when_true(self, firing: Firing, names: list[str], types: tuple[str, ...]) -> list[str]:
        result, array = f"v{firing.node}", self.memory.array
        too_late = f"if end is not None: {self._fail(firing, 'is true after the return')}"
        if firing.opcode in LOADS | STORES:
            return [too_late, *self._access(firing, names)]
        if firing.opcode in RETURNS:
            self.returns = firing.type
            return [
                too_late,
                f"{result} = {names[0]}; returned = {result}; end = r; iterations = r - {firing.delay} + 1",
            ]
        if firing.opcode == "grant_predicate":
            return [f"{result} = {names[0]} if {names[1]} else None"]
        if firing.opcode == "grant_once":
            return [f"{result} = {self._first(firing, names[0])} if r == {firing.delay} else None"]
        if firing.opcode == "counter":
            return [f"{result} = (r - {firing.delay}) * {names[0]} & {scalars.mask(firing.type)}"]
        if array and firing.opcode in array.functions:
            return [f"{result} = {self._unit_call(firing.opcode, firing.type, names)}"]
        payloads = list(map(as_payload, names, types, strict=True))
        if array and (custom := array.custom.get(firing.opcode)):
            return [f"{result} = {custom.python(payloads, as_payload)}"]
        return self._compute(firing, payloads)

    def fire(self, firing: Firing) -> None:
        """Leaves the result, or a store's value, in `v<node>`; and a true access's address in `p<node>`."""
        types_of = self.memory.array.operand_types if self.memory.array else operand_types
        types = types_of(firing.opcode, firing.type, firing.source)
        names = [self._operand(firing, *each) for each in zip(firing.operands, types, strict=True)]
        variables = list(dict.fromkeys(each for each in firing.operands if isinstance(each, str)))
        result = f"v{firing.node}"
        self.variables |= {result, f"p{firing.node}", *variables}
        self.temporaries |= {result, f"p{firing.node}"}
        started = [f"r >= {firing.delay}"] if firing.delay else []
        if firing.opcode in ("phi", "phi_start", "phi_const"):
            conditions, body = started, [f"{result} = {self._phi(firing, *names)}"]
        else:
            awaited = [] if firing.opcode == "grant_once" else variables
            if self._ignores_second_predicate(firing):
                awaited = [name for name in variables if name == firing.operands[0]]
            conditions = started + [f"{name} is not None" for name in awaited]
            body = self._when_true(firing, names, types)
        self.lines += [
            f"if {' and '.join(conditions) or True}:",
            *(f" {line}" for line in body),
            f"else: {result} = None",
        ]
        if firing.opcode in LOADS | STORES or self._description.energy.false_share < 1:
            self.counted.append(firing.node)
            self.lines.append(f"if {result} is not None: n{firing.node} += 1")
        if self.observer:
            arguments = f"{firing.node}, r - {firing.delay}, {result}, p{firing.node}"
            self.lines.append(f"if r >= {firing.delay}: observe({arguments})")

    def forbid_overlap(self, a: Firing, b: Firing) -> None:
        """For two stores of one cycle."""
        first, second, group_of = self.base_buffer(a), self.base_buffer(b), self.memory.interface.group_of
        if not (first and second) or group_of(first.symbol.name) == group_of(second.symbol.name):
            meet = f"{-scalars.size_of(b.type)} < p{b.node} - p{a.node} < {scalars.size_of(a.type)}"
            failure = self._fail(b, f"stores to the same byte as node {a.node}, in the same cycle")
            self.lines.append(f"if v{a.node} is not None and v{b.node} is not None and {meet}: {failure}")

    def count_conflicts(self, accesses: list[Firing], banks: int, interleave: int) -> None:
        """For one cycle's accesses."""
        listed = [
            conflicts.Access(f"v{each.node} is not None", f"p{each.node}", each.opcode in STORES) for each in accesses
        ]
        self.temporaries |= conflicts.VARIABLES
        self.lines += conflicts.conflict_lines(listed, banks, interleave)

    def log_banks(self, banks: int, interleave: int) -> None:
        """Ends a round by filling its row of `log` with each access's bank, counted from 1, or 0 if it is false."""
        if columns := len(self.accesses):
            self.log = np.zeros((_LOGGED_ACCESSES // columns, columns), np.uint16)
            self.lines.append(f"if r < {len(self.log)}:")
        for column, node in enumerate(self.accesses):
            bank = f"0 if v{node} is None else p{node} // {interleave} % {banks} + 1"
            self.lines.append(f" pack_i16(log, (r * {columns} + {column}) * {self.log.itemsize}, {bank})")

    def _raise(self, error: RunError, node: int, iteration: int) -> NoReturn:
        error.node, error.place, error.location = node, self.place_of(node, iteration), self.locations.get(node)
        raise error

    def fail(self, problem: str, is_of_data: bool, node: int, iteration: int) -> NoReturn:
        self._raise(DataError(problem) if is_of_data else RunError(problem), node, iteration)

    def overrun(self, address: int, node: int, iteration: int) -> NoReturn:
        access, address = self.accesses[node], scalars.signed(address, f"i{self._description.data_width}")
        buffer, size = self.base_buffer(access) or self.memory.nearest_buffer(address), scalars.size_of(access.type)
        offset = address - (buffer.start if buffer else 0)
        verb = "writes" if access.opcode in STORES else "reads"
        problem = _overrun(verb, buffer, offset, size) if buffer else f"{verb} byte {offset}, but there is no buffer"
        self._raise(OutOfBoundsError(problem, buffer, offset), node, iteration)

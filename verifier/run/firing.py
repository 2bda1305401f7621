"""Generates the Python that fires operations, for the graph interpreter and the array simulator alike.

A false value is None. Only numbers and names made here enter the code, never text from a file.
"""

import math
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType
from typing import Any, NoReturn, cast

from cgra_map.arch.schema import Description
from cgra_map.dfg import scalars
from cgra_map.dfg.errors import CgraError, Location
from cgra_map.dfg.graph import Immediate
from cgra_map.dfg.operations import DIVISIONS, HELPERS, LOADS, RETURNS, STORES, expression, operand_types, signed_view
from cgra_map.dfg.scalars import BOOL, WORD, Payload
from cgra_map.verifier.run.memory import Buffer, Memory

Observer = Callable[[int, int, Payload | None, int | None], None]  # node, iteration, result or stored value, address

_PLAIN_ARRAY = Description(rows=1, columns=1)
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


@lru_cache(maxsize=256)
def _compiled(source: str) -> CodeType:
    """Data enters as arguments, so one program's text is the same in all its runs."""
    return compile(source, "<tile program>", "exec")


@dataclass
class Run:
    returned: Payload | None
    iterations: int
    firings: dict[int, int]  # how often each load and store was true
    stalls: int  # cycles lost to bank conflicts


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
    constants: dict[str, Any] = field(default_factory=dict)
    accesses: dict[int, Firing] = field(default_factory=dict)
    _functions: dict[str, Callable[..., Any]] = field(default_factory=dict)

    def constant(self, value: object) -> str:
        self.constants[name := f"k{len(self.constants)}"] = value
        return name

    def assign(self, variable: str, value: str) -> None:
        self.variables.add(variable)
        self.lines.append(f"{variable} = {value}")

    def base_buffer(self, firing: Firing) -> Buffer | None:
        base = firing.operands[firing.opcode in STORES]
        return self.memory.buffers.get(base.symbol or "" if isinstance(base, Immediate) else firing.buffer)

    def _fail(self, firing: Firing, problem: str, kind: type[RunError] = RunError) -> str:
        return f"fail({self.constant(kind)}({problem!r}), {firing.node}, r - {firing.delay})"

    def _transfer(self, firing: Firing, stored: str) -> list[str]:
        """Moves `v<node>` from or to memory. `struct` would make a signalling f32 NaN quiet."""
        value, where = f"v{firing.node}", f"memory, p{firing.node}"
        codec, as_bits = (struct.Struct(scalars.MEMORY_FORMATS[type_]) for type_ in (firing.type, "i32"))
        if firing.opcode in STORES:
            lines = [f"{value} = {stored}; {self.constant(codec.pack_into)}({where}, {value})"]
            exactly = f"{self.constant(as_bits.pack_into)}({where}, to_bits({value}, 'f32'))"
        else:
            lines = [f"{value}, = {self.constant(codec.unpack_from)}({where})"]
            exactly = f"{value} = from_bits(*{self.constant(as_bits.unpack_from)}({where}), 'f32')"
        if firing.type == "f32":
            lines.append(f"if {value} != {value}: {exactly}")
        return lines

    def _access(self, firing: Firing, names: list[str]) -> list[str]:
        node, size, is_store = firing.node, scalars.size_of(firing.type), firing.opcode in STORES
        if firing.type not in scalars.MEMORY_FORMATS:
            raise RunError(f"{self.place_of(node, 0)}: memory has no accesses of type {firing.type}")
        self.accesses[node] = firing
        base, *index = names[is_store:]
        start = base if self.memory.unit == 1 else f"{base} * {self.memory.unit}"
        address = f"{start} + {signed_view(index[0], firing.source)} * {size}" if index else start
        buffer = self.base_buffer(firing)
        locate = f"p{node} = locate(p{node}, {size}, {self.constant(buffer)}, {node}, r - {firing.delay})"
        if buffer:
            first, last = self.constant(buffer.bounds[0]), self.constant(buffer.bounds[1] - size)
            locate = f"if not {first} <= p{node} <= {last}: {locate}"
        return [f"p{node} = {address}", locate, *self._transfer(firing, names[0]), f"n{node} += 1"]

    @property
    def _description(self) -> Description:
        return self.memory.array.description if self.memory.array else _PLAIN_ARRAY

    def _first(self, firing: Firing, name: str) -> str:
        """What `grant_once` and `phi_start` give the first time."""
        if not self._description.restrictions.first_firing_is_true:
            return name
        return f"({self.constant(scalars.from_bits(_JUNK, firing.type))} if {name} is None else {name})"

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
            checks.append(f"if not {names[1]}: {self._fail(firing, 'divides by zero', DataError)}")
        value = expression(firing.opcode, type_, source, names)
        if firing.opcode in ("shl", "lshr") and description.restrictions.long_shifts_give_zero:
            value = f"0 if {names[1]} >= {scalars.width(type_)} else {value}"
        return [*checks, f"v{firing.node} = {value}"]

    def _phi(self, firing: Firing, a: str, b: str) -> str:
        both = self._fail(firing, "has two true inputs")
        later = b if firing.opcode == "phi_const" else f"{a} if {b} is None else {b} if {a} is None else {both}"
        return later if firing.opcode == "phi" else f"{self._first(firing, a)} if r == {firing.delay} else {later}"

    def _when_true(self, firing: Firing, names: list[str]) -> list[str]:
        result = f"v{firing.node}"
        too_late = f"if end is not None: {self._fail(firing, 'is true after the return')}"
        if firing.opcode in LOADS | STORES:
            return [too_late, *self._access(firing, names)]
        if firing.opcode in RETURNS:
            return [too_late, f"returned = {result} = {names[0]}; end = r; iterations = r - {firing.delay} + 1"]
        if firing.opcode == "grant_predicate":
            return [f"{result} = {names[0]} if {names[1]} else None"]
        if firing.opcode == "grant_once":
            return [f"{result} = {self._first(firing, names[0])} if r == {firing.delay} else None"]
        if firing.opcode == "counter":
            return [f"{result} = (r - {firing.delay}) * {names[0]} & {scalars.mask(firing.type)}"]
        if self.memory.array and (custom := self.memory.array.custom.get(firing.opcode)):
            return [f"{result} = {custom.python(names)}"]
        return self._compute(firing, names)

    def fire(self, firing: Firing) -> None:
        """Leaves the result, or a store's value, in `v<node>`; and a true access's address in `p<node>`."""
        types = operand_types(firing.opcode, firing.type, firing.source, len(firing.operands))
        names = [
            each if isinstance(each, str) else self.constant(self.memory.bind(each, type_))
            for each, type_ in zip(firing.operands, types, strict=True)
        ]
        variables = list(dict.fromkeys(each for each in firing.operands if isinstance(each, str)))
        result = f"v{firing.node}"
        self.variables |= {result, f"p{firing.node}", *variables}
        started = [f"r >= {firing.delay}"] if firing.delay else []
        if firing.opcode in ("phi", "phi_start", "phi_const"):
            conditions, body = started, [f"{result} = {self._phi(firing, *names)}"]
        else:
            awaited = [] if firing.opcode == "grant_once" else variables
            if self._ignores_second_predicate(firing):
                awaited = [name for name in variables if name == firing.operands[0]]
            conditions, body = started + [f"{name} is not None" for name in awaited], self._when_true(firing, names)
        self.lines += [
            f"if {' and '.join(conditions) or True}:",
            *(f" {line}" for line in body),
            f"else: {result} = None",
        ]
        if self.observer:
            arguments = f"{firing.node}, r - {firing.delay}, {result}, p{firing.node}"
            self.lines.append(f"if r >= {firing.delay}: observe({arguments})")

    def forbid_overlap(self, a: Firing, b: Firing) -> None:
        """For two stores of one cycle."""
        buffers = self.base_buffer(a), self.base_buffer(b)
        if not (buffers[0] and buffers[1]) or buffers[0].bounds == buffers[1].bounds:
            meet = f"{-scalars.size_of(b.type)} < p{b.node} - p{a.node} < {scalars.size_of(a.type)}"
            failure = self._fail(b, f"stores to the same byte as node {a.node}, in the same cycle")
            self.lines.append(f"if v{a.node} is not None and v{b.node} is not None and {meet}: {failure}")

    def count_conflicts(self, accesses: list[Firing], banks: int, interleave: int) -> None:
        """For one cycle's accesses: a bank serves one load and one store at a time, and the array waits for it."""
        is_store = [each.opcode in STORES for each in accesses]

        def stalls(*addresses: int | None) -> int:
            pairs = zip(addresses, is_store, strict=True)
            wanted = [(address // interleave % banks, kind) for address, kind in pairs if address is not None]
            return max(map(wanted.count, wanted), default=1) - 1

        addresses = ", ".join(f"None if v{each.node} is None else p{each.node}" for each in accesses)
        self.lines.append(f"stalls += {self.constant(stalls)}({addresses})")

    def _raise(self, error: RunError, node: int, iteration: int) -> NoReturn:
        error.node, error.place, error.location = node, self.place_of(node, iteration), self.locations.get(node)
        raise error

    def _locate(self, address: int, size: int, base: Buffer | None, node: int, iteration: int) -> int:
        array = self.memory.array
        address = scalars.signed(address, f"i{array.description.data_width}" if array else WORD)
        if base.bounds[0] <= address <= base.bounds[1] - size if base else self.memory.holds(address, size):
            return address
        buffer = base or self.memory.nearest_buffer(address)
        offset = address - (buffer.start if buffer else 0)
        verb = "writes" if self.accesses[node].opcode in STORES else "reads"
        problem = _overrun(verb, buffer, offset, size) if buffer else f"{verb} byte {offset}, but there is no buffer"
        self._raise(OutOfBoundsError(problem, buffer, offset), node, iteration)

    def _function(self, after_each_round: str) -> Callable[..., Any]:
        source = [
            f"def run(memory, {', '.join(['rounds', *self.constants])}):",
            f" {' = '.join(['returned', 'end', *sorted(self.variables)])} = None",
            f" {' = '.join(['iterations', 'stalls', *(f'n{node}' for node in self.accesses)])} = 0",
            " for r in range(rounds):",
            *(f"  {line}" for line in (*self.lines, after_each_round)),
        ]
        scope: dict[str, Any] = HELPERS | {"fail": self._raise, "locate": self._locate, "observe": self.observer}
        exec(_compiled("\n".join(source)), scope)
        return cast(Callable[..., Any], scope["run"])

    def call(self, rounds: int, after_each_round: str) -> Any:
        """No line may be added after the first call."""
        if after_each_round not in self._functions:
            self._functions[after_each_round] = self._function(after_each_round)
        try:
            return self._functions[after_each_round](self.memory.bytes, rounds, *self.constants.values())
        except (TypeError, ValueError, OverflowError, struct.error) as error:
            raise RunError(f"an operation got an operand of the wrong type ({error})") from None

    def run(self, most_rounds: int, drain: int) -> Run | None:
        """None if it has not returned in time. Goes on for `drain` rounds, to see that nothing more happens."""
        counts = ", ".join(f"{node}: n{node}" for node in self.accesses)
        finish = f"if end is not None and r >= end + {drain}: return returned, iterations, {{{counts}}}, stalls"
        outcome = self.call(most_rounds + drain + 1, finish)
        return Run(*outcome) if outcome else None

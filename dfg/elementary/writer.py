"""Writes a function of floats as LLVM IR, from Python's operators.

With `x` a `Number`, `x * 2.0 + 1.0` adds an fmul and an fadd to its function. Nothing is regrouped or fused.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from cgra_map.dfg import scalars


@dataclass(frozen=True)
class Format:
    type: str
    real: str  # the IR's name for it
    whole: str  # and for an integer of its size
    fraction_bits: int
    bias: int

    @property
    def precision(self) -> int:
        return self.fraction_bits + 1

    def rounded(self, exact: Fraction | float) -> float:
        return scalars.nearest_float(Fraction(exact), self.type)

    def pieces(self, exact: Fraction, count: int) -> list[float]:
        """Floats that add up to it, each far smaller than the one before."""
        found: list[float] = []
        for _ in range(count):
            found.append(self.rounded(exact - sum(map(Fraction, found))))
        return found

    def bits(self, number: float) -> int:
        return scalars.to_bits(number, self.type)


FORMATS = {"f32": Format("f32", "float", "i32", 23, 127), "f64": Format("f64", "double", "i64", 52, 1023)}


@dataclass
class Writer:
    name: str
    format: Format
    lines: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)

    def add(self, type_: str, instruction: str) -> Number:
        self.lines.append(f"  %t{len(self.lines)} = {instruction}")
        return Number(self, type_, f"%t{len(self.lines) - 1}")

    def text(self, operand: Operand, type_: str) -> str:
        if isinstance(operand, Number):
            return operand.name
        if type_ != self.format.real:
            return str(operand)
        rounded = scalars.single(operand) if self.format.type == "f32" else operand
        return f"0x{struct.pack('>d', rounded).hex().upper()}"

    def look_up(self, rows: Sequence[Sequence[float]], row: Number) -> list[Number]:
        """The numbers in one row of a constant table."""
        real, width = self.format.real, len(rows[0])
        name = f"@{self.name}.table"
        entries = ", ".join(f"{real} {self.text(each, real)}" for listed in rows for each in listed)
        self.tables.append(f"{name} = private constant [{len(rows) * width} x {real}] [{entries}]")
        places = [f"getelementptr {real}, ptr {name}, {row.type} {(row * width + at).name}" for at in range(width)]
        return [self.add(real, f"load {real}, ptr {self.add('ptr', place).name}") for place in places]


@dataclass(frozen=True)
class Number:
    """A float, an integer of the same size, or a Boolean. Integers are signed, and wrap."""

    writer: Writer
    type: str
    name: str

    @property
    def format(self) -> Format:
        return self.writer.format

    def _binary(self, opcode: str, a: Operand, b: Operand, result: str = "") -> Number:
        operands = ", ".join(self.writer.text(each, self.type) for each in (a, b))
        return self.writer.add(result or self.type, f"{opcode} {self.type} {operands}")

    def _arithmetic(self, opcode: str, a: Operand, b: Operand) -> Number:
        return self._binary(f"f{opcode}" if self.type == self.format.real else opcode, a, b)

    def __add__(self, other: Operand) -> Number:
        return self._arithmetic("add", self, other)

    def __sub__(self, other: Operand) -> Number:
        return self._arithmetic("sub", self, other)

    def __rsub__(self, other: float) -> Number:
        return self._arithmetic("sub", other, self)

    def __mul__(self, other: Operand) -> Number:
        return self._arithmetic("mul", self, other)

    def __truediv__(self, other: Operand) -> Number:
        return self._binary("fdiv", self, other)

    def __rtruediv__(self, other: float) -> Number:
        return self._binary("fdiv", other, self)

    def __neg__(self) -> Number:
        return self.writer.add(self.type, f"fneg {self.type} {self.name}")

    def __abs__(self) -> Number:
        return self.call("fabs")

    def __and__(self, other: Operand) -> Number:
        return self._binary("and", self, other)

    def __or__(self, other: Operand) -> Number:
        return self._binary("or", self, other)

    def __xor__(self, other: Operand) -> Number:
        return self._binary("xor", self, other)

    def __lshift__(self, amount: int) -> Number:
        return self._binary("shl", self, amount)

    def __rshift__(self, amount: int) -> Number:
        return self._binary("ashr", self, amount)

    def __lt__(self, other: Operand) -> Number:
        return self.test("olt" if self.type == self.format.real else "slt", other)

    def __gt__(self, other: Operand) -> Number:
        return self.test("ogt" if self.type == self.format.real else "sgt", other)

    def test(self, predicate: str, other: Operand) -> Number:
        return self._binary(f"{'fcmp' if self.type == self.format.real else 'icmp'} {predicate}", self, other, "i1")

    def choose(self, if_true: Operand, if_false: Operand) -> Number:
        type_ = next((each.type for each in (if_true, if_false) if isinstance(each, Number)), "")
        type_ = type_ or (self.format.real if isinstance(if_true, float) else self.format.whole)
        arms = ", ".join(f"{type_} {self.writer.text(each, type_)}" for each in (if_true, if_false))
        return self.writer.add(type_, f"select i1 {self.name}, {arms}")

    def call(self, intrinsic: str, *others: Operand) -> Number:
        operands = ", ".join(f"{self.type} {self.writer.text(each, self.type)}" for each in (self, *others))
        return self.writer.add(self.type, f"call {self.type} @llvm.{intrinsic}.{self.format.type}({operands})")

    def _cast(self, opcode: str, type_: str) -> Number:
        return self.writer.add(type_, f"{opcode} {self.type} {self.name} to {type_}")

    def bits(self) -> Number:
        return self._cast("bitcast", self.format.whole)

    def from_bits(self) -> Number:
        return self._cast("bitcast", self.format.real)

    def converted(self) -> Number:
        return self._cast("sitofp", self.format.real)


Operand = Number | float

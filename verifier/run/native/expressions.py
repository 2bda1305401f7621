"""From the expressions of generated Python to LLVM IR.

An integer is 64 bits and wraps, which gives Python's answer because every meaning masks its result. A difference is
taken as signed, and anything else as unsigned. A variable is a word and a flag for whether it is None.
"""

import ast
import math
import re
from dataclasses import dataclass
from functools import cache, reduce
from importlib.resources import files
from typing import Literal

from cgra_map.dfg import scalars

Kind = Literal["unsigned", "signed", "float", "truth"]

_IR_TYPES = {"unsigned": "i64", "signed": "i64", "float": "double", "truth": "i1"}
_KINDS: dict[str, Kind] = {"i64": "unsigned", "double": "float", "i1": "truth"}
_MEMORY_TYPES = {"f32": "float", "f64": "double"}
_ARITHMETIC = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.FloorDiv: "udiv", ast.Mod: "urem"}
_ARITHMETIC |= {ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "shl", ast.RShift: "lshr"}
_TESTS = {ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}
FAILURES = ("fail", "overrun")  # calls that raise


@dataclass(frozen=True)
class Term:
    kind: Kind
    text: str
    is_set: str = "true"  # false for None


NONE = Term("unsigned", "0", "false")


@cache
def helpers() -> str:
    text = files(__package__).joinpath("helpers.ll").read_text(encoding="utf-8")
    inlined = re.sub(r"^(define .*\)) \{$", r"\1 alwaysinline {", text, flags=re.M)
    return re.sub(r"^define ", "define internal ", inlined, flags=re.M)


@cache
def _helper_results() -> dict[str, Kind]:
    return {name: _KINDS[type_] for type_, name in re.findall(r"^define internal (\w+) @([\w.]+)", helpers(), re.M)}


def _number(number: object) -> Term:
    if isinstance(number, float):
        return Term("float", f"0x{scalars.to_bits(number, 'f64'):016X}")
    return Term("unsigned", str(scalars.signed(int(number), scalars.WORD))) if isinstance(number, int) else NONE


def _is_plain(node: ast.expr) -> bool:
    """Whether it may be evaluated where Python would skip it."""
    return not any(isinstance(each, ast.Call | ast.FloorDiv | ast.Mod) for each in ast.walk(node))


class Expressions:
    """Collects the lines of one function, whose `%memory` and `%log` are the bytes that it loads and stores."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.variables: dict[str, None] = {}
        self.failures: list[ast.Call] = []
        self.block = "start"
        self._count = 0

    def fresh(self) -> str:
        self._count += 1
        return f"n.{self._count}"

    def value(self, instruction: str) -> str:
        name = f"%{self.fresh()}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def begin(self, block: str, ending: str) -> None:
        """Ends the current block."""
        self.lines += [ending, f"{block}:"]
        self.block = block

    def read(self, name: str) -> Term:
        self.variables[name] = None
        return Term("unsigned", self.value(f"load i64, ptr %{name}"), self.value(f"load i1, ptr %{name}.is_set"))

    def write(self, name: str, term: Term) -> None:
        self.variables[name] = None
        self.lines += [f"store i64 {self.word(term)}, ptr %{name}", f"store i1 {term.is_set}, ptr %{name}.is_set"]

    def word(self, term: Term) -> str:
        if term.kind == "float":
            return self.value(f"bitcast double {term.text} to i64")
        return self.value(f"zext i1 {term.text} to i64") if term.kind == "truth" else term.text

    def real(self, term: Term) -> str:
        """The only integer that a meaning mixes with floats is 0, which has the same bits."""
        return term.text if term.kind == "float" else self.value(f"bitcast i64 {term.text} to double")

    def truth(self, node: ast.expr) -> str:
        term = self.term(node)
        if term.kind == "float":
            return self.value(f"fcmp une double {term.text}, 0.0")
        return term.text if term.kind == "truth" else self.value(f"icmp ne i64 {term.text}, 0")

    def unary(self, operator: ast.unaryop, operand: ast.expr) -> Term:
        if isinstance(operator, ast.Not):
            return Term("truth", self.value(f"xor i1 {self.truth(operand)}, true"))
        term = self.term(operand)
        if isinstance(operator, ast.UAdd):
            return Term("float", self.real(term))
        if term.kind == "float":
            return Term("float", self.value(f"fneg double {term.text}"))
        return Term("signed", self.value(f"sub i64 0, {term.text}"))

    def binary(self, operator: ast.operator, a: Term, b: Term) -> Term:
        opcode = _ARITHMETIC[type(operator)]
        if "float" in (a.kind, b.kind):
            return Term("float", self.value(f"f{opcode} double {self.real(a)}, {self.real(b)}"))
        if opcode == "lshr" and a.kind == "signed":
            opcode = "ashr"
        result = self.value(f"{opcode} i64 {self.word(a)}, {self.word(b)}")
        return Term("signed" if opcode == "sub" else "unsigned", result)

    def compared(self, operator: ast.cmpop, a: Term, b: Term) -> str:
        if isinstance(operator, ast.Is | ast.IsNot):
            return a.is_set if isinstance(operator, ast.IsNot) else self.value(f"xor i1 {a.is_set}, true")
        test = _TESTS[type(operator)]
        if "float" in (a.kind, b.kind):
            return self.value(f"fcmp {'u' if test == 'ne' else 'o'}{test} double {self.real(a)}, {self.real(b)}")
        if test not in ("eq", "ne"):
            test = f"{'s' if 'signed' in (a.kind, b.kind) else 'u'}{test}"
        result = self.value(f"icmp {test} i64 {self.word(a)}, {self.word(b)}")
        return self.joined("and", [result, b.is_set]) if test == "eq" else result

    def joined(self, opcode: str, conditions: list[str]) -> str:
        return reduce(lambda a, b: self.value(f"{opcode} i1 {a}, {b}"), conditions)

    def choice(self, condition: str, arms: tuple[ast.expr, ast.expr]) -> Term:
        if all(map(_is_plain, arms)):
            a, b = map(self.term, arms)
            word = self.value(f"select i1 {condition}, i64 {self.word(a)}, i64 {self.word(b)}")
            is_set = self.value(f"select i1 {condition}, i1 {a.is_set}, i1 {b.is_set}")
            return Term("unsigned", word, is_set)
        blocks, after, result = (self.fresh(), self.fresh()), self.fresh(), self.fresh()
        ending = f"br i1 {condition}, label %{blocks[0]}, label %{blocks[1]}"
        for block, arm in zip(blocks, arms, strict=True):
            self.begin(block, ending)
            self.write(result, self.term(arm))
            ending = f"br label %{after}"
        self.begin(after, ending)
        return self.read(result)

    def access(self, type_: str, memory: ast.expr, address: ast.expr, stored: ast.expr | None) -> Term:
        place = self.value(f"getelementptr i8, ptr %{ast.unparse(memory)}, i64 {self.term(address).text}")
        is_float = scalars.is_float(type_)
        held, in_memory = "double" if is_float else "i64", _MEMORY_TYPES.get(type_, type_)
        widen, narrow = (
            ("bitcast",) * 2 if held == in_memory else ("fpext", "fptrunc") if is_float else ("zext", "trunc")
        )
        if stored:
            narrowed = self.value(f"{narrow} {held} {self.term(stored).text} to {in_memory}")
            self.lines.append(f"store {in_memory} {narrowed}, ptr {place}, align 1")
            return NONE
        loaded = self.value(f"load {in_memory}, ptr {place}, align 1")
        return Term(_KINDS[held], self.value(f"{widen} {in_memory} {loaded} to {held}"))

    def failure(self, call: ast.Call) -> Term:
        """Ends the run with this call's number, and leaves what Python needs to make the call itself."""
        self.failures.append(call)
        for position, argument in enumerate(each for each in call.args if not isinstance(each, ast.Constant)):
            place = self.value(f"getelementptr i64, ptr %arguments, i64 {position}")
            self.lines.append(f"store i64 {self.term(argument).text}, ptr {place}")
        self.begin(self.fresh(), f"ret i64 {len(self.failures)}")
        return NONE

    def helper(self, name: str, arguments: list[ast.expr]) -> Term:
        operands, kinds = [], []
        for argument in arguments:
            text = ast.unparse(argument) if isinstance(argument, ast.Name | ast.Attribute | ast.Constant) else ""
            if text == "regions":
                operands.append("ptr %regions")
            if text.startswith(("'", "math.", "round", "regions")):
                name += "." + text.strip("'")
            else:
                term = self.term(argument)
                operands.append(f"{_IR_TYPES[term.kind]} {term.text}")
                kinds.append(term.kind)
        if re.fullmatch(r"(to|from)_bits\.i\d+", name):
            return Term("unsigned", self.value(f"and {operands[0]}, {_number(scalars.mask(name.split('.')[1])).text}"))
        name = name if name in _helper_results() else f"{name}.{kinds[0]}"
        kind = _helper_results()[name]
        return Term(kind, self.value(f"call {_IR_TYPES[kind]} @{name}({', '.join(operands)})"))

    def call(self, call: ast.Call) -> Term:
        name = ast.unparse(call.func)
        if name in FAILURES:
            return self.failure(call)
        if found := re.fullmatch(r"(un)?pack_(\w+)", name):
            return self.access(found[2], call.args[0], call.args[1], None if found[1] else call.args[2])
        if name.startswith("unit"):
            operands = ", ".join(f"i64 {self.word(self.term(each))}" for each in call.args)
            return Term("unsigned", self.value(f"call i64 @{name}({operands})"))
        return self.helper(name, call.args)

    def term(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(number):
                return _number(number)
            case ast.Attribute(ast.Name("math"), name):
                return _number(getattr(math, name))
            case ast.Name(name):
                return self.read(name)
            case ast.Starred(value):
                return self.term(value)
            case ast.UnaryOp(operator, operand):
                return self.unary(operator, operand)
            case ast.BinOp(left, operation, right):
                return self.binary(operation, self.term(left), self.term(right))
            case ast.BoolOp(joiner, values):
                opcode = "and" if isinstance(joiner, ast.And) else "or"
                return Term("truth", self.joined(opcode, list(map(self.truth, values))))
            case ast.Compare(left, operators, others):
                sides = list(map(self.term, [left, *others]))
                comparisons = map(self.compared, operators, sides[:-1], sides[1:], strict=True)
                return Term("truth", self.joined("and", list(comparisons)))
            case ast.IfExp(test, body, orelse):
                return self.choice(self.truth(test), (body, orelse))
            case ast.Call():
                return self.call(node)
        raise NotImplementedError(ast.unparse(node))

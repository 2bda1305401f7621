"""Custom operations, from one line such as `mac(a, b, c) = a * b + c`. The line is parsed, never evaluated."""

import ast
from collections.abc import Callable
from dataclasses import dataclass

from cgra_map.dfg import scalars
from cgra_map.dfg.graph import Immediate
from cgra_map.dfg.operations import OPERATIONS, expression

TYPES = ("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64")
MAX_OPERANDS = 4
_MAX_LENGTH = 200
_KEPT_PREFIXES = ("load", "store", "phi", "sel")

# For signed, unsigned and float types.
_OPCODES: dict[object, tuple[str | None, str | None, str | None]] = {
    ast.Add: ("add", "add", "fadd"),
    ast.Sub: ("sub", "sub", "fsub"),
    ast.Mult: ("mul", "mul", "fmul"),
    ast.Div: ("sdiv", "udiv", "fdiv"),
    ast.Mod: ("srem", "urem", "frem"),
    ast.BitAnd: ("and", "and", None),
    ast.BitOr: ("or", "or", None),
    ast.BitXor: ("xor", "xor", None),
    ast.LShift: ("shl", "shl", None),
    ast.RShift: ("ashr", "lshr", None),
    "min": ("smin", "umin", "fmin"),
    "max": ("smax", "umax", "fmax"),
    "abs": ("abs", None, "fabs"),
    "sqrt": (None, None, "fsqrt"),
}


@dataclass(frozen=True)
class Step:
    opcode: str
    operands: tuple[Term, ...]


Term = Step | Immediate | int  # an int is the number of one of the operation's own operands


@dataclass(frozen=True)
class Behaviour:
    """Each step rounds or wraps as the same step in C does."""

    name: str
    type: str
    arity: int
    body: Step

    def python(self, operands: list[str], typed: Callable[[str, str], str] = lambda text, _: text) -> str:
        """`typed` marks the type of each step's result."""

        def text(term: Term) -> str:
            if isinstance(term, Step):
                result = expression(term.opcode, self.type, self.type, [text(each) for each in term.operands])
                return typed(f"({result})", self.type)
            return operands[term] if isinstance(term, int) else f"({scalars.from_bits(term.number, self.type)!r})"

        return text(self.body)


class _Parser:
    def __init__(self, type_: str, parameters: list[str]) -> None:
        self.kind, self.type, self.parameters = "iuf".index(type_[0]), type_.replace("u", "i"), parameters
        self.used: set[str] = set()

    def number(self, value: object) -> Immediate:
        limit = 3e38 if self.type == "f32" else 1e308 if self.type == "f64" else scalars.mask(self.type)
        if type(value) not in (int, float) or not isinstance(value, int | float) or abs(value) > limit:
            raise ValueError(f"{value!r} is not a number of this type")
        if isinstance(value, float) and not scalars.is_float(self.type):
            raise ValueError(f"{value!r} is not an integer")
        return Immediate(scalars.to_bits(value, self.type))

    def step(self, key: object, source: ast.expr, operands: list[ast.expr]) -> Step:
        opcode = _OPCODES.get(key, (None,) * 3)[self.kind]
        if not opcode or OPERATIONS[opcode].arity != len(operands):
            raise ValueError(f"`{ast.unparse(source)}` is not an operation of this type")
        step = Step(opcode, tuple(map(self.term, operands)))
        divisor = step.operands[-1]
        if OPERATIONS[opcode].unit == "div" and not (isinstance(divisor, Immediate) and divisor.number):
            raise ValueError("an integer divisor must be a constant other than 0")
        return step

    def term(self, node: ast.expr) -> Term:
        match node:
            case ast.Name(name) if name in self.parameters:
                self.used.add(name)
                return self.parameters.index(name)
            case ast.Constant(value):
                return self.number(value)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))):
                return self.number(-value)
            case ast.UnaryOp(ast.USub(), operand):
                negated = self.term(operand)
                return Step("fneg", (negated,)) if scalars.is_float(self.type) else Step("sub", (Immediate(0), negated))
            case ast.BinOp(left, operator, right):
                return self.step(type(operator), node, [left, right])
            case ast.Call(ast.Name(name), operands, []):
                return self.step(name, node, operands)
        raise ValueError(f"`{ast.unparse(node)}` is neither an operand, a number nor arithmetic")


def check_name(name: str) -> str:
    """A custom operation's opcode. Raises ValueError with the reason."""
    name = name.lower()
    is_kept = name in OPERATIONS or name.endswith("_mov") or name.startswith(_KEPT_PREFIXES)
    if is_kept or not (name.isascii() and name.isidentifier()):
        raise ValueError(f"the name {name} is kept for a built-in operation")
    return name


def parse_behaviour(line: str, type_: str) -> Behaviour:
    """Raises ValueError with the reason."""
    form = "write it as `name(a, b) = expression`"
    head, _, formula = line.partition("=")
    if len(line) > _MAX_LENGTH:
        raise ValueError(f"a behaviour has at most {_MAX_LENGTH} characters")
    try:
        call, value = (ast.parse(text.strip(), mode="eval").body for text in (head, formula))
    except SyntaxError:
        raise ValueError(form) from None
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and not call.keywords):
        raise ValueError(form)
    name, parameters = check_name(call.func.id), [ast.unparse(each) for each in call.args]
    if not 1 <= len(set(parameters)) == len(parameters) <= MAX_OPERANDS:
        raise ValueError(f"give 1 to {MAX_OPERANDS} operands, each with its own name")
    parser = _Parser(type_, parameters)
    body = parser.term(value)
    if not isinstance(body, Step) or parser.used != set(parameters):
        raise ValueError("the expression must compute something from every operand")
    return Behaviour(name, parser.type, len(parameters), body)

"""A parser for IR as LLVM itself prints it: one instruction to a line, and already verified."""

import re
import struct
from collections.abc import Callable
from functools import cached_property

from cgra_map.dfg.errors import Location, UnsupportedError
from cgra_map.dfg.read.llvm.debug import DebugInfo, attached
from cgra_map.dfg.read.llvm.syntax import (
    Function,
    Global,
    GlobalAddress,
    Instruction,
    Literal,
    Local,
    Parameter,
    Term,
    Type,
)
from cgra_map.dfg.read.llvm.text import NAME, definitions, global_lines, unescape, unquote

_TOKEN = re.compile(rf'[%@]{NAME}|c?"[^"]*"|[-+\w.$!#]+|\S')
_SCALAR = re.compile(r"i\d+|void|ptr|float|double|half|bfloat|x86_fp80|fp128|ppc_fp128|label|metadata|token")
_NUMBER = re.compile(r"-?\d")
_CASTS = frozenset(
    {"trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"}
    | {"ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast"}
)
_SAME_TYPED_PAIR = frozenset(
    {"add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"}
    | {"fadd", "fsub", "fmul", "fdiv", "frem", "icmp", "fcmp"}
)
_TYPED_LIST = frozenset({"select", "fneg", "freeze", "extractelement", "insertelement", "shufflevector", "store"})
_KEYWORD_VALUES = {"true": 1, "false": 0, "null": 0, "undef": None, "poison": None, "zeroinitializer": None}
_OPENERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


class _Line:
    def __init__(self, text: str, named_types: Callable[[str], Type]) -> None:
        self.tokens = [*_TOKEN.findall(text), "", ""]
        self.position = 0
        self.named_types = named_types

    def peek(self, ahead: int = 0) -> str:
        return str(self.tokens[self.position + ahead])

    def take(self) -> str:
        if not (token := self.peek()):
            raise UnsupportedError("this form of instruction", "rewrite it with plain scalars and arrays")
        self.position += 1
        return token

    def accept(self, token: str) -> bool:
        found = self.peek() == token
        self.position += found
        return found

    def skip(self) -> str:
        """Passes one word, with the parenthesised arguments that it may have."""
        word = self.take()
        depth = int(self.accept("("))
        while depth:
            depth += {"(": 1, ")": -1}.get(self.take(), 0)
        return word

    def at_type(self) -> bool:
        return self.peek()[:1] in ("%", "[", "{", "<") or bool(_SCALAR.fullmatch(self.peek()))

    def words(self) -> frozenset[str]:
        """The flags and attributes before a type."""
        found = []
        while not self.at_type():
            found.append(self.skip())
        return frozenset(found)

    def until[Item](self, closer: str, item: Callable[[], Item]) -> list[Item]:
        items = []
        while not self.accept(closer):
            items.append(item())
            self.accept(",")
        return items

    def type(self) -> Type:
        token = self.take()
        if token[0] == "%":
            return self.named_types(token)
        if token == "{":
            return Type("struct", tuple(self.until("}", self.type)))
        if token == "<" and self.accept("{"):
            members = tuple(self.until("}", self.type))
            self.take()
            return Type("packed", members)
        if token in ("[", "<"):
            if self.peek() == "vscale":
                raise UnsupportedError("a scalable vector", "compile with -fno-vectorize")
            count, _, member, _ = int(self.take()), self.take(), self.type(), self.take()
            return Type("array" if token == "[" else "vector", (member,), count)
        if self.peek() == "addrspace":
            self.skip()
        return Type(token)

    def typed(self) -> Term:
        return self.value(self.type())

    def value(self, type_: Type) -> Term:
        token = self.peek()
        if token in _CASTS or token in _SAME_TYPED_PAIR or token == "getelementptr":
            return self.constant_expression(type_)
        if token[:1] in ("%", "@"):
            return (Local if token[0] == "%" else GlobalAddress)(type_, unquote(self.take()[1:]))
        if token in _KEYWORD_VALUES:
            return Literal(type_, _KEYWORD_VALUES[self.take()])
        if token.startswith('c"'):
            return Literal(type_, unescape(self.take()[2:-1]))
        if _NUMBER.match(token):
            return Literal(type_, _number(self.take(), type_))
        if self.accept("splat"):
            return Literal(type_, tuple(self.until(_OPENERS[self.take()], self.typed)) * type_.count)
        if token in _OPENERS:
            packed = type_.kind == "packed" and self.accept("<")
            members = tuple(self.until(_OPENERS[self.take()], self.typed))
            self.position += packed
            return Literal(type_, members)
        if self.skip() == "align":
            self.take()
        return self.value(type_)

    def constant_expression(self, type_: Type) -> Instruction:
        expression = Instruction(self.take(), type_)
        while not self.accept("("):
            self.skip() if self.peek() == "inrange" else self.take()
        if expression.opcode == "getelementptr":
            expression.element, _ = self.type(), self.take()
        expression.operands = self.typed_list()
        if self.accept("to"):
            self.type()
        self.take()
        return expression

    def typed_list(self) -> list[Term]:
        operands = [self.typed()]
        while self.accept(",") and self.at_type():
            operands.append(self.typed())
        return operands

    def instruction(self) -> Instruction:
        name = ""
        if self.peek(1) == "=":
            name, _ = unquote(self.take()[1:]), self.take()
        if self.peek() in ("tail", "musttail", "notail"):
            self.take()
        parsed = Instruction(self.take(), name=name)
        if parsed.opcode in ("br", "switch"):
            self.branch(parsed)
        elif parsed.opcode in ("call", "ret", "phi", "load", "alloca", "getelementptr", "extractvalue", "insertvalue"):
            parsed.flags = self.words()
            getattr(self, f"after_{parsed.opcode.replace('insertvalue', 'extractvalue')}")(parsed)
        elif parsed.opcode in _SAME_TYPED_PAIR:
            parsed.flags, first, _ = self.words(), self.typed(), self.take()
            parsed.operands = [first, self.value(first.type)]
        elif parsed.opcode in _TYPED_LIST or parsed.opcode in _CASTS:
            parsed.flags, parsed.operands = self.words(), self.typed_list()
            if self.accept("to"):
                parsed.type = self.type()
        if parsed.opcode in ("load", "store") and "align" in self.tokens:
            parsed.alignment = int(self.tokens[self.tokens.index("align") + 1])
        return parsed

    def branch(self, parsed: Instruction) -> None:
        while self.peek() and self.peek()[0] != "!":
            if self.accept("label"):
                parsed.labels.append(unquote(self.take()[1:]))
            elif self.peek() in ("[", "]", ","):
                self.take()
            else:
                parsed.operands.append(self.typed())

    def after_call(self, parsed: Instruction) -> None:
        parsed.type = self.type()
        while self.peek()[:1] != "@":
            if self.peek() == "asm":
                raise UnsupportedError("inline assembly", "write it in C")
            if self.take()[0] == "%" and self.peek() == "(":
                raise UnsupportedError("a call through a function pointer", "call the function by name")
        parsed.callee, _ = unquote(self.take()[1:]), self.take()
        if "metadata" not in self.tokens:
            parsed.operands = self.until(")", self.typed)

    def after_ret(self, parsed: Instruction) -> None:
        parsed.operands = [] if self.accept("void") else [self.typed()]

    def after_phi(self, parsed: Instruction) -> None:
        parsed.type = self.type()
        while self.accept("["):
            value, _, label, _ = self.value(parsed.type), self.take(), self.take(), self.take()
            parsed.operands.append(value)
            parsed.labels.append(unquote(label[1:]))
            self.accept(",")

    def after_load(self, parsed: Instruction) -> None:
        parsed.type, _, parsed.operands = self.type(), self.take(), [self.typed()]

    def after_alloca(self, parsed: Instruction) -> None:
        parsed.element = self.type()
        if self.accept(",") and self.at_type():
            parsed.operands = self.typed_list()

    after_getelementptr = after_alloca

    def after_extractvalue(self, parsed: Instruction) -> None:
        parsed.operands = self.typed_list()
        while self.peek().isdigit():
            parsed.indices.append(int(self.take()))
            self.accept(",")

    def parameter(self) -> Parameter:
        if self.peek() == "...":
            raise UnsupportedError("a variable number of arguments", "give the kernel fixed parameters")
        type_, attributes, struct = self.type(), [], None
        while self.peek()[:1] != "%":
            if self.peek() in ("byval", "sret"):
                attribute, _, struct, _ = self.take(), self.take(), self.type(), self.take()
            else:
                attribute = self.skip()
            attributes.append(attribute)
        return Parameter(type_, unquote(self.take()[1:]), frozenset(attributes), struct)


def _number(token: str, type_: Type) -> int | float:
    if type_.kind[0] == "i":
        return int(token)
    if type_.kind not in ("float", "double"):
        raise UnsupportedError(f"the type {type_.kind}", "use float or double")
    if token.startswith("0x"):
        return float(struct.unpack(">d", int(token, 16).to_bytes(8, "big"))[0])
    return float(token)


class Module:
    """The printed text of a module, parsed on demand."""

    def __init__(self, text: str, file: str) -> None:
        self.text, self.file = text, file
        self.type_texts = dict(re.findall(rf"^(%{NAME}) = type (.*)$", text, re.M))
        self.types: dict[str, Type] = {}

    @cached_property
    def definitions(self) -> dict[str, tuple[str, str]]:
        return definitions(self.text)

    @cached_property
    def debug(self) -> DebugInfo:
        return DebugInfo(self.text)

    @property
    def data_layout(self) -> str:
        found = re.search(r'^target datalayout = "(.*)"', self.text, re.M)
        return found[1] if found else ""

    def named_type(self, name: str) -> Type:
        if name not in self.types:
            self.types[name] = self.line(self.type_texts[name]).type()
        return self.types[name]

    def line(self, text: str) -> _Line:
        return _Line(text, self.named_type)

    def globals(self) -> dict[str, Global]:
        found = {}
        for name, variable in global_lines(self.text).items():
            line = self.line(variable.rest)
            type_ = line.type()
            initializer = None if line.peek() in (",", "") else line.value(type_)
            found[name] = Global(name, type_, variable.is_constant, initializer)
        return found

    def global_location(self, name: str) -> Location | None:
        return self.debug.location(f"!dbg {self.debug.field(attached(global_lines(self.text)[name].rest), 'var')}")

    def signature(self, name: str) -> tuple[Type, list[Parameter]]:
        line = self.line(self.definitions[name][0])
        _, returns, _, _ = line.words(), line.type(), line.take(), line.take()
        return returns, line.until(")", line.parameter)

    def function(self, name: str) -> Function:
        header, body = self.definitions[name]
        debug = self.debug
        location = debug.location(header) or Location(self.file, block=f"function {name}")
        try:
            returns, parameters = self.signature(name)
            blocks: dict[str, list[Instruction]] = {}
            block = str(sum(parameter.name.isdigit() for parameter in parameters))
            start = location
            for text in re.sub(r"\[\n(.*?)\n  \]", lambda cases: " ".join(cases[0].split()), body, flags=re.S).split(
                "\n"
            ):
                if label := re.match(rf"({NAME}):", text):
                    block = unquote(label[1])
                elif text.startswith("  ") and text[2] != " ":
                    nearby = location if location.line else Location(self.file, block=f"block %{block} of {name}")
                    location = debug.location(text) or nearby
                    instruction = self.line(text).instruction()
                    instruction.location = location
                    blocks.setdefault(block, []).append(instruction)
            variables = debug.variables(body)
            return Function(name, parameters, returns, blocks, self.globals(), self.data_layout, variables, start)
        except UnsupportedError as error:
            raise UnsupportedError(error.construct, error.advice, location) from None

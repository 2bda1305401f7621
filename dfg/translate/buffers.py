"""The kernel's buffers, and which of them each pointer can reach."""

import math
from collections import Counter

from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.interface import Interface, Symbol
from cgra_map.dfg.read.llvm.layout import Layout, scalar_type
from cgra_map.dfg.read.llvm.source import Source
from cgra_map.dfg.read.llvm.syntax import Function, GlobalAddress, Instruction, Literal, Local, Term, Type
from cgra_map.dfg.read.llvm.text import source_name
from cgra_map.dfg.read.mlir.memrefs import static_shapes
from cgra_map.dfg.scalars import MEMORY_FORMATS, size_of

MAX_BUFFER_BYTES = 1 << 30
NULL = ""  # stands among the buffers that a pointer can reach if it may be null


def stack_name(alloca: Instruction) -> str:
    return f"stack.{alloca.name}"


def global_name(name: str) -> str:
    """Its key in data files, kept apart from the keys that arguments and the result have."""
    plain = source_name(name)
    return f"@{plain}" if plain == "return" or plain.rstrip("0123456789") == "arg" else plain


def _pointer_in(entry: Term) -> Term:
    """An entry of a relative table is the pointer minus the table's own address."""
    while isinstance(entry, Instruction) and entry.opcode != "getelementptr":
        entry = entry.operands[0]
    return entry


class Provenance:
    def __init__(self, function: Function, layout: Layout) -> None:
        self.reach = {
            parameter.name: frozenset({f"arg{position}"})
            for position, parameter in enumerate(function.parameters)
            if parameter.type.kind == "ptr"
        }
        instructions = [instruction for block in function.blocks.values() for instruction in block]
        self.reach |= {each.name: frozenset({stack_name(each)}) for each in instructions if each.opcode == "alloca"}
        self.globals = global_names(function)
        self.tables: dict[str, dict[int, Term]] = {}  # the pointers in each constant, by offset
        for variable in function.globals.values():
            if entries := {at: _pointer_in(term) for at, term in layout.addresses(variable.initializer)}:
                if not variable.constant:
                    raise UnsupportedError(
                        f"the writable pointer in {variable.name}", "make it const, or store an index"
                    )
                self.tables[self.globals[variable.name]] = entries
        self.everything = frozenset({NULL, *self.globals.values()}).union(*self.reach.values())
        derived = [each for each in instructions if each.name and each.opcode != "alloca"]
        while sum(map(self._update, derived)):
            pass

    def _update(self, instruction: Instruction) -> bool:
        before = self.reach.get(instruction.name, frozenset())
        self.reach[instruction.name] = self.of(instruction)
        return self.reach[instruction.name] != before

    def of(self, term: Term) -> frozenset[str]:
        if isinstance(term, Local):
            return self.reach.get(term.name, frozenset())
        if isinstance(term, GlobalAddress):
            return frozenset({self.globals[term.name]} if term.name in self.globals else ())
        if isinstance(term, Literal) and term.type.kind == "ptr":
            return frozenset({NULL})
        if isinstance(term, Literal):
            return frozenset().union(*map(self.of, term.value if isinstance(term.value, tuple) else ()))
        if term.opcode == "load" or term.callee.startswith("llvm.load.relative"):
            entries = [entry for table in self.of(term.operands[0]) for entry in self.tables.get(table, {}).values()]
            return frozenset({NULL}).union(*map(self.of, entries))
        if term.opcode == "inttoptr":
            return self.everything
        return frozenset().union(*(self.of(each) for each in term.operands if each.type.lane.kind == "ptr"))


def global_names(function: Function) -> dict[str, str]:
    uses = Counter(map(global_name, function.globals))
    return {name: global_name(name) if uses[global_name(name)] == 1 else name for name in function.globals}


def _storable(type_: Type) -> str | None:
    if type_.kind in ("float", "double") or type_.kind in MEMORY_FORMATS:
        return scalar_type(type_)
    return None


def _array_form(type_: Type) -> tuple[str, tuple[int, ...]]:
    """An object's element type and shape."""
    shape: list[int] = []
    while type_.is_sequence:
        shape.append(type_.count)
        type_ = type_.members[0]
    if type_.is_aggregate:
        kinds = {_array_form(member)[0] for member in type_.members}
        return kinds.pop() if len(kinds) == 1 else "", (-1,)
    element = _storable(type_)
    return (element, tuple(shape)) if element else ("", (-1,))


def _element_types(function: Function, provenance: Provenance) -> dict[str, str]:
    """The type in which each buffer is accessed, if there is just one."""
    seen: dict[str, set[str]] = {}
    for block in function.blocks.values():
        for each in block:
            if each.opcode == "getelementptr" and (stepped := _storable(each.element)) not in (None, "i8"):
                for buffer in provenance.of(each.operands[0]):
                    seen.setdefault(buffer, set()).add(stepped or "")
            if each.opcode in ("load", "store"):
                type_ = _storable((each.type if each.opcode == "load" else each.operands[0].type).lane)
                for buffer in provenance.of(each.operands[-1]):
                    seen.setdefault(buffer, set()).add(type_ or "")
    return {buffer: types.pop() for buffer, types in seen.items() if len(types) == 1}


def _label(function: Function, local: str, default: str) -> str:
    return function.variables.get(local) or (default if local.isdigit() else local)


def _checked_size(label: str, size: int) -> int:
    if size > MAX_BUFFER_BYTES:
        raise UnsupportedError(f"{label}, of {size:,} bytes", f"the limit is {MAX_BUFFER_BYTES >> 30} GiB")
    return size


def _object(name: str, label: str, type_: Type, layout: Layout, initial: bytes, private: bool) -> Symbol:
    element, shape = _array_form(type_)
    size = _checked_size(label, layout.size(type_))
    return Symbol(name, "private" if private else "global", element, label, size, initial, shape)


def describe_interface(source: Source, layout: Layout, provenance: Provenance) -> Interface:
    function = source.function
    elements = _element_types(function, provenance)
    shapes = static_shapes(source.original, function.name)
    symbols = []
    for position, parameter in enumerate(function.parameters):
        name = f"arg{position}"
        label = _label(function, parameter.name, name)
        if parameter.type.is_aggregate:
            raise UnsupportedError(f"the struct or vector parameter {label}", "pass a pointer to it")
        if parameter.name in shapes:
            element, shape = shapes[parameter.name]
            size = _checked_size(label, math.prod(shape) * size_of(element))
            symbols.append(Symbol(name, "pointer", element, label, size, shape=shape))
        elif parameter.type.kind == "ptr":
            symbols.append(Symbol(name, "pointer", elements.get(name, ""), label))
        else:
            symbols.append(Symbol(name, "scalar", scalar_type(parameter.type), label))
    for variable in function.globals.values():
        name = provenance.globals[variable.name]
        initial = layout.image(variable.initializer) if variable.initializer else b""
        private = variable.constant and variable.initializer is not None
        symbols.append(_object(name, name.rsplit(".", 1)[-1], variable.type, layout, initial, private))
    instructions = [each for block in function.blocks.values() for each in block]
    for each in instructions:
        if each.opcode == "alloca":
            count = each.operands[0] if each.operands else Literal(Type("i32"), 1)
            if not isinstance(count, Literal) or not isinstance(count.value, int):
                advice = "give it a constant size, or pass it in as a buffer"
                raise UnsupportedError("a variable-length stack array", advice, each.location)
            type_ = Type("array", (each.element,), count.value)
            symbols.append(_object(stack_name(each), _label(function, each.name, "local"), type_, layout, b"", True))
    if function.returns.is_aggregate or function.returns.kind == "ptr":
        what = "pointer" if function.returns.kind == "ptr" else "struct or vector"
        raise UnsupportedError(f"a {what} as the result", "return a number, or store the result in a buffer")
    returns = None if function.returns.kind == "void" else scalar_type(function.returns)
    return Interface(source_name(function.name), tuple(symbols), returns, source.aliases, source.fast_math)

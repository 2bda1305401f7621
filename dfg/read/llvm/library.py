"""Gives a kernel's calls of elementary functions and of function units their meaning.

`call float @expf` and `call float @llvm.exp.f32` both become a call of our own `@cgra.own.exp.f32`, whose definition
joins the user's module. So the mapping, the reference and a program under cgra-run all have the same code for it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

lazy import llvmlite.binding as llvm

from cgra_map.dfg.errors import InputError, Location, UnsupportedError
from cgra_map.dfg.read.llvm.debug import DebugInfo
from cgra_map.dfg.read.llvm.references import References
from cgra_map.dfg.read.llvm.text import NAME, definitions, quote, source_name, unquote
from cgra_map.dfg.units import C_NAMES, ELEMENTARY, UNIT_PREFIX, FunctionUnit, own_symbol
lazy from cgra_map.dfg.elementary.functions import definition

_TYPES = {"float": "f32", "double": "f64"}
_CALL = re.compile(rf"^  (%{NAME}) = (?:tail )?call ([^@\n]*?)(<\d+ x \w+>|\w+) @({NAME})\((.*)\)([^)\n]*)$", re.M)
_INTRINSIC = re.compile(rf"llvm\.({'|'.join(ELEMENTARY)})\.(?:v\d+)?(f32|f64)")
_SQUARE = re.compile(r"(?:float|double) (?:noundef )?(\S+), \w+ (?:noundef )?2\.000000e\+00")
_PURE = "nounwind willreturn nofree nosync speculatable memory(none)"


@dataclass(frozen=True)
class Expansion:
    """A call of an elementary function."""

    function: str
    type: str
    location: Location | None

    def written(self, is_mlir: bool) -> str:
        if is_mlir:
            return f"math.{'powf' if self.function == 'pow' else self.function}"
        return f"{self.function}f" if self.type == "f32" else self.function


def _elementary(callee: str) -> tuple[str, str] | None:
    intrinsic = _INTRINSIC.fullmatch(callee)
    return (intrinsic[1], intrinsic[2]) if intrinsic else C_NAMES.get(callee)


def _lane_by_lane(symbol: str, vector: str, arity: int) -> tuple[str, str]:
    """The name and definition of a function that applies another to each lane of its operands."""
    count, real = vector.strip("<>").split(" x ")
    name, lines, result = f"cgra.lanes{count}.{symbol}", [], "poison"
    for lane in range(int(count)):
        lines += [f"  %x{at}.{lane} = extractelement {vector} %x{at}, i32 {lane}" for at in range(arity)]
        lines.append(f"  %y{lane} = call {real} @{symbol}({', '.join(f'{real} %x{at}.{lane}' for at in range(arity))})")
        lines.append(f"  %r{lane} = insertelement {vector} {result}, {real} %y{lane}, i32 {lane}")
        result = f"%r{lane}"
    header = f"define internal {vector} @{name}({', '.join(f'{vector} %x{at}' for at in range(arity))}) {{"
    return name, "\n".join([header, *lines, f"  ret {vector} {result}", "}\n"])


def with_own_functions(text: str, roots: Sequence[str]) -> tuple[str, list[Expansion]]:
    """Changes the functions that the roots reach. The module then needs parsing, to declare our intrinsics."""
    if not re.search(rf"^declare .* @(llvm\.)?({'|'.join(ELEMENTARY)})", text, re.M):
        return text, []
    references, debug = References(text), DebugInfo(text)
    calls: list[Expansion] = []
    added: dict[str, str] = {}

    def redirected(call: re.Match[str]) -> str:
        result, _, type_, callee, operands, rest = call.groups()
        found = None if unquote(callee) in references.functions else _elementary(unquote(callee))
        if not found or _TYPES.get(type_.strip("<>").split()[-1]) != found[1]:
            return call[0]
        attached = "".join(re.findall(r", !dbg !\d+", rest))
        if found[0] == "pow" and (squared := _SQUARE.fullmatch(operands)):
            return f"  {result} = fmul {type_} {squared[1]}, {squared[1]}{attached}"
        calls.append(Expansion(*found, debug.location(rest)))
        symbol = own_symbol(*found)
        if symbol not in references.functions:
            added[symbol] = definition(*found, symbol)
        if type_.startswith("<"):
            symbol, wrapper = _lane_by_lane(symbol, type_, 1 + (found[0] == "pow"))
            added[symbol] = wrapper
        return f"  {result} = call {type_} @{symbol}({operands}){attached}"

    for name in sorted(references.reached(roots) & references.functions.keys()):
        header, body = references.functions[name]
        text = text.replace(f"{header}\n{body}", f"{header}\n{_CALL.sub(redirected, body)}")
    return "\n".join([text, *added.values()]), calls


def symbols_of(unit: FunctionUnit, text: str) -> list[str]:
    """The module's functions that a unit stands for. One that is only declared may also have the unit's own name."""
    defined = definitions(text)
    declared = map(unquote, re.findall(rf"^declare [^@\n]*@({NAME})\(", text, re.M))
    by_name = [name for name in declared if source_name(name).lower() == unit.name and name not in C_NAMES]
    if unit.types:
        return [own_symbol(unit.function, type_) for type_ in unit.types] + by_name
    declared = map(unquote, re.findall(rf"^declare [^@\n]*@({NAME})\(", text, re.M))
    return list(dict.fromkeys([name for name in (*defined, *declared) if source_name(name) == unit.function] + by_name))


def with_meanings(text: str, kernel: str, units: Sequence[FunctionUnit]) -> tuple[str, dict[str, FunctionUnit]]:
    """Defines the units' functions that the file only declares. Also gives the unit of each function that has one."""
    references = References(text)
    reached = references.reached(references.named_by(kernel))
    chosen = {symbol: unit for unit in units for symbol in symbols_of(unit, text) if symbol in reached}
    own = {own_symbol(unit.function, type_): unit for unit in units for type_ in unit.types}
    missing = [symbol for symbol in chosen if symbol not in references.functions]
    module = llvm.parse_assembly(text) if missing else None
    for symbol in missing:
        assert module is not None
        unit, declared = chosen[symbol], module.get_function(symbol).global_value_type
        if not (unit.types or unit.ir):
            advice = f"define it in this file, or give the custom operation {unit.name} a `source`"
            raise UnsupportedError(f"the call to {unit.function}, which has no meaning", advice)
        result = _TYPES.get(str(declared).split()[0], "")
        meaning = llvm.parse_assembly(
            unit.meaning(result if result in unit.types else "".join(unit.types[:1]), quote(symbol))
        )
        if str(given := meaning.get_function(symbol).global_value_type) != str(declared):
            raise InputError(f"{source_name(symbol)} is declared as {declared}, but the array's {unit.name} is {given}")
        meaning.data_layout, meaning.triple = module.data_layout, module.triple
        module.link_in(meaning)
    return str(module) if module else text, own | chosen


def with_units_called(text: str, units: dict[str, FunctionUnit]) -> str:
    """Calls of these functions become calls of declarations that LLVM can move, but neither inline nor evaluate."""
    declarations = {}

    def redirected(call: re.Match[str]) -> str:
        result, _, type_, callee, operands, rest = call.groups()
        if not (unit := units.get(unquote(callee))):
            return call[0]
        symbol = f"{UNIT_PREFIX}{unit.name}.{_TYPES.get(type_, type_)}"
        types = re.findall(r"(?:^|, )(float|double|ptr|i\d+) ", operands)
        declarations[symbol] = f"declare {type_} @{symbol}({', '.join(types)}) {_PURE}"
        return f"  {result} = call {type_} @{symbol}({operands}){''.join(re.findall(', !dbg ![0-9]+', rest))}"

    return "\n".join([_CALL.sub(redirected, text), *declarations.values()])

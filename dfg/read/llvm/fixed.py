"""Scalar parameters whose values are known at mapping time. The parameter stays, and its uses become the value."""

import math
import re
from collections.abc import Mapping
from numbers import Integral, Real

from cgra_map.dfg import scalars
from cgra_map.dfg.errors import InputError
from cgra_map.dfg.interface import Symbol
from cgra_map.dfg.read.llvm.declared import read_declarations
from cgra_map.dfg.read.llvm.layout import scalar_type
from cgra_map.dfg.read.llvm.parse import Module
from cgra_map.dfg.read.llvm.references import References
from cgra_map.dfg.read.llvm.text import NAME, source_name, unquote


def _scalar_parameters(module: Module, kernel: str) -> dict[str, Symbol]:
    """By their names in the IR."""
    parameters = zip(module.signature(kernel)[1], read_declarations(module, kernel).parameters, strict=True)
    return {
        parameter.name: Symbol(f"arg{at}", "scalar", scalar_type(parameter.type), declared.name or f"arg{at}")
        for at, (parameter, declared) in enumerate(parameters)
        if parameter.type.kind != "ptr" and not parameter.type.is_aggregate
    }


def _checked_value(symbol: Symbol, value: object) -> int | float:
    if not isinstance(value, Real):
        raise InputError(f"cannot fix {symbol.title} at {value!r}, which is not a number")
    number = int(value) if isinstance(value, Integral) else float(value)
    if not math.isfinite(symbol.payload(number)):
        raise InputError(f"cannot fix {symbol.title} at {number}, which is not a finite {symbol.type}")
    return float(number) if scalars.is_float(symbol.type) else int(number)


def _constant(symbol: Symbol, value: int | float) -> str:
    """LLVM spells a float of either width with the bits of a double."""
    payload = symbol.payload(value)
    return f"0x{scalars.to_bits(payload, 'f64'):016X}" if scalars.is_float(symbol.type) else str(payload)


def resolve_fixed(module: Module, kernel: str, fixed: Mapping[str, int | float]) -> dict[str, int | float]:
    """The same values, checked, by the names argN."""
    symbols = list(_scalar_parameters(module, kernel).values())
    by_name = {symbol.label: symbol for symbol in symbols} | {symbol.name: symbol for symbol in symbols}
    values: dict[str, int | float] = {}
    for name, value in fixed.items():
        if name not in by_name:
            listed = ", ".join(symbol.title for symbol in symbols) or "none"
            raise InputError(f"cannot fix {name!r}: the scalar parameters of {source_name(kernel)} are {listed}")
        if by_name[name].name in values:
            raise InputError(f"{by_name[name].title} is fixed twice")
        values[by_name[name].name] = _checked_value(by_name[name], value)
    return values


def with_fixed_values(module: Module, kernel: str, values: Mapping[str, int | float]) -> str:
    references = References(module.text)
    if kernel in references.reached(references.named_by(kernel)):
        raise InputError(f"cannot fix {', '.join(values)}: {source_name(kernel)} calls itself; rewrite it as a loop")
    constants = {
        local: _constant(symbol, values[symbol.name])
        for local, symbol in _scalar_parameters(module, kernel).items()
        if symbol.name in values
    }
    header, body = module.definitions[kernel]
    replaced = re.sub(rf'%({NAME})|"[^"]*"', lambda use: constants.get(unquote(use[1] or ""), use[0]), body)
    return module.text.replace(f"{header}\n{body}", f"{header}\n{replaced}")

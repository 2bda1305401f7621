"""The files of the offload library."""

import sys
import warnings
from importlib.resources import files
from string import Template

from cgra_map.dfg import scalars
from cgra_map.dfg.graph import Immediate
from cgra_map.dfg.interface import Interface, Symbol
from cgra_map.files import generated_mark
from cgra_map.launch import Launch
from cgra_map.offload import c_text, tables
from cgra_map.offload.c_types import declare
from cgra_map.offload.signature import Signature, Variable
from cgra_map.verifier.run.memory import MAX_MEMORY_BYTES, Memory


def _filled(template: str, **values: object) -> str:
    return Template(files(__package__).joinpath(template).read_text(encoding="utf-8")).substitute(values)


def _given_size(given: Memory | None, symbol: Symbol) -> int | None:
    return given.view(symbol.name).nbytes if given and not given.buffers[symbol.name].is_null else None


def _sizes(launch: Launch, signature: Signature, given: Memory | None) -> dict[str, int | None]:
    """The bytes in each buffer that the program supplies; None where it must say."""
    sources = [source for program in launch.programs for each in program.instructions for source in each.sources]
    used = {source.symbol for source in sources if isinstance(source, Immediate)}
    sizes: dict[str, int | None] = {}
    for symbol in launch.executable_interface().symbols:
        if symbol.kind == "global":
            sizes[symbol.name] = symbol.size
            if not symbol.size and symbol.name in used:
                sizes[symbol.name] = _given_size(given, symbol) or 0
        elif symbol.kind == "pointer" and symbol.name not in used:
            sizes[symbol.name] = 0
        elif symbol.kind == "pointer":
            sizes[symbol.name] = signature.sizes.get(symbol.name, _given_size(given, symbol))
    return sizes


def _prototype(signature: Signature, name: str) -> str:
    parameters = ", ".join(declare(type_, f"arg{at}") for at, type_ in enumerate(signature.parameters))
    return declare(signature.returns, f"{name}({parameters or 'void'})")


def _header(signature: Signature, interface: Interface, sizes: dict[str, int | None]) -> str:
    notes = []
    for symbol in interface.parameters:
        note = f"\n *   {symbol.name} is {c_text.identifier(symbol.label)}"
        if symbol.kind == "pointer":
            note += ": its size must be set" if sizes[symbol.name] is None else f": {sizes[symbol.name]} bytes"
        elif symbol.fixed is not None:
            note += f": it must be {symbol.fixed}"
        notes.append(note)
    lines = [*(f"{tag};" for tag in signature.tags), f"{_prototype(signature, signature.name)};"]
    if signature.mangled:
        lines = [f"/* It is the C++ function {signature.mangled}, which the program declares itself. */"]
    return _filled("kernel.h.in", name=signature.name, parameter_notes="".join(notes), declaration="\n".join(lines))


def _storage(position: int, symbol: Symbol, variable: Variable) -> str:
    """The library stands in for the kernel's source file, so it defines the globals that the file did."""
    name, linked = f"unsigned char cgra_rt_global_{position}", f"CGRA_RT_LINKED_AS({c_text.string(variable.symbol)})"
    if variable.linkage == "extern":
        return f"extern {name}[] {linked};"
    array, contents = f"_Alignas(64) {name}[{max(1, symbol.size)}]", c_text.byte_list(symbol.initial)
    if variable.linkage == "static":
        return f"static {array} = {contents};"
    return f"__attribute__((weak)) {array} {linked} = {contents};"


def _value(position: int, symbol: Symbol) -> str:
    if symbol.kind == "scalar":
        return f"{{.{symbol.type if scalars.is_float(symbol.type) else 'bits'} = arg{position}}}"
    if symbol.kind == "pointer":
        return f"{{.data = (void *)(uintptr_t)arg{position}}}"
    return f"{{.data = cgra_rt_global_{position}}}" if symbol.kind == "global" else "{0}"


def _fixed_value_check(position: int, symbol: Symbol, value: int | float) -> str:
    bits = scalars.to_bits(symbol.payload(value), symbol.type)
    message = c_text.string(f"{symbol.title} must be {value}, the value that the kernel was mapped for")
    return (
        f"  if ((cgra_rt_values[{position}].bits & {scalars.mask(symbol.type):#x}u) != {bits:#x}u)\n"
        f'    cgra_rt_fail(&cgra_rt_this, "%s", {message});'
    )


def _definition(signature: Signature, interface: Interface) -> str:
    symbols = list(enumerate(interface.symbols))
    lines = [_storage(at, each, signature.variables[each.name]) for at, each in symbols if each.kind == "global"]
    prototype = _prototype(signature, "cgra_rt_entry" if signature.mangled else signature.name)
    if signature.mangled:
        lines += [f"{tag};" for tag in signature.tags]
        lines.append(f"{prototype} CGRA_RT_LINKED_AS({c_text.string(signature.mangled)});")
    call = "cgra_rt_call(cgra_rt_values)"
    if interface.returns:
        field = interface.returns if scalars.is_float(interface.returns) else "bits"
        call = f"return ({declare(signature.returns, '')}){call}.{field}"
    values = [f"    {_value(*each)}," for each in symbols] or ["    {0},"]
    checks = [_fixed_value_check(at, each, each.fixed) for at, each in symbols if each.fixed is not None]
    body = ["  const cgra_rt_value cgra_rt_values[] = {", *values, "  };", *checks, f"  {call};"]
    return "\n".join([*lines, f"{prototype} {{", *body, "}"])


def library_files(launch: Launch, signature: Signature, given: Memory | None) -> dict[str, str]:
    """`given` is the user's test data, which sizes the buffers that the signature does not."""
    interface, name, sizes = launch.executable_interface(), signature.name, _sizes(launch, signature, given)
    if unknown := [buffer for buffer, size in sizes.items() if size is None]:
        advice = f"map with --inputs, or have the program call {name}_set_size"
        warnings.warn(f"{name}.c does not know the size of {', '.join(unknown)}; {advice}", stacklevel=1)
    listed = ["CGRA_RT_UNKNOWN" if each.name in unknown else str(sizes.get(each.name, 0)) for each in interface.symbols]
    texts = {
        f"{name}.h": _header(signature, interface, sizes),
        f"{name}.c": _filled(
            "kernel.c.in",
            name=name,
            version=tables.VERSION,
            tables=tables.tables_text(launch),
            branches=tables.branches_text(launch),
            sizes=", ".join(listed) or 0,
            definition=_definition(signature, interface),
        ),
        "cgra_runtime.h": _filled("cgra_runtime.h"),
        "cgra_runtime.c": _filled(
            "cgra_runtime.c.in", python=c_text.string(sys.executable), most_bytes=MAX_MEMORY_BYTES
        ),
    }
    return {file: generated_mark(file) + text for file, text in texts.items()}

"""The reference: the user's own IR, compiled for this machine and run in a child process."""

import ctypes
import ctypes.util
import re
from functools import partial
from typing import Any

from cgra_map.dfg import scalars
from cgra_map.dfg.interface import Interface
from cgra_map.dfg.isolation import ChildDiedError, isolated
from cgra_map.dfg.read.llvm.layout import Layout
from cgra_map.dfg.read.llvm.normalise import host_machine
from cgra_map.dfg.read.llvm.source import Source
from cgra_map.dfg.read.llvm.text import definitions, quote
from cgra_map.dfg.scalars import Payload
from cgra_map.dfg.translate.buffers import global_names
from cgra_map.verifier.run.firing import DataError
from cgra_map.verifier.run.memory import ALIGNMENT, Memory

_SECONDS = 20
_ENTRY = "cgra.map.entry"
_IR_TYPES = {"f32": "float", "f64": "double"}


def _entry(text: str, kernel: str, interface: Interface) -> str:
    """A function that takes the arguments from an array of words, and leaves the result in the first."""
    lines, arguments = [f"define void @{_ENTRY}(ptr %words) {{"], []
    for position, symbol in enumerate(interface.parameters):
        type_ = "ptr" if symbol.kind == "pointer" else _IR_TYPES.get(symbol.type, symbol.type)
        lines += [
            f"%at{position} = getelementptr i64, ptr %words, i32 {position}",
            f"%a{position} = load {type_}, ptr %at{position}",
        ]
        arguments.append(f"{type_} %a{position}")
    convention = " ".join(re.findall(r"\bfastcc\b", definitions(text)[kernel][0].split("@")[0]))
    returns = _IR_TYPES.get(interface.returns or "", interface.returns or "void")
    call = f"call {convention} {returns} @{quote(kernel)}({', '.join(arguments)})"
    lines += [f"%result = {call}", f"store {returns} %result, ptr %words"] if interface.returns else [call]
    return "\n".join([*lines, "ret void", "}"])


def _for_this_machine(source: Source) -> str:
    text = re.sub(
        r"^target datalayout = .*$|\b(thread_local(\(\w+\))?|arm_aapcs\w*cc) ", "", source.original, flags=re.M
    )
    text = re.sub(r"(?<= )((fast|reassoc|contract|arcp|afn|nsz|nnan|ninf) )+", "", text)
    layout = Layout(source.function.data_layout)
    if layout.pointer_bits == 32:
        # Struct fields keep the size and alignment that they have on the target.
        words = "ptr|double|i64" if layout.alignments["i64"] == 4 else "ptr"
        field = re.compile(rf"(?<= )({words})\b")
        text = re.sub(
            r"(?<= = type ).*", lambda body: field.sub(lambda f: "i32" if f[1] == "ptr" else "[2 x i32]", body[0]), text
        )
    return text


def _resolve_declarations(module: Any, sizes: dict[str, int]) -> dict[str, Any]:
    """The JIT crashes on a symbol that it cannot find, so each gets an address. Returns the storage made for that."""
    import llvmlite.binding as llvm

    library = (
        ctypes.CDLL(ctypes.util.find_library("m") or "msvcrt")
        if any(f.is_declaration and not f.name.startswith("llvm.") for f in module.functions)
        else None
    )
    for function in module.functions:
        if library and function.is_declaration and not function.name.startswith("llvm."):
            found = getattr(library, function.name, library.abort)
            llvm.add_symbol(function.name, ctypes.cast(found, ctypes.c_void_p).value)
    storage = {
        variable.name: ctypes.create_string_buffer(sizes.get(variable.name, 0) + 8)
        for variable in module.global_variables
        if variable.is_declaration
    }
    for name, buffer in storage.items():
        llvm.add_symbol(name, ctypes.addressof(buffer))
    return storage


def _run(source: Source, memory: Memory) -> tuple[bytes, int]:
    import llvmlite.binding as llvm

    interface, text = memory.interface, _for_this_machine(source)
    module = llvm.parse_assembly(f"{text}\n{_entry(text, source.function.name, interface)}")
    spans = {
        variable: slice(*memory.buffers[name].bounds)
        for variable, name in global_names(source.function).items()
        if memory.buffers[name].symbol.kind == "global"
    }
    storage = _resolve_declarations(module, {name: span.stop - span.start for name, span in spans.items()})
    engine = llvm.create_mcjit_compiler(module, host_machine())
    engine.finalize_object()

    arena = ctypes.create_string_buffer(len(memory.bytes) + ALIGNMENT)
    base = -(-ctypes.addressof(arena) // ALIGNMENT) * ALIGNMENT
    ctypes.memmove(base, bytes(memory.bytes), len(memory.bytes))
    homes = {
        name: ctypes.addressof(storage[name]) if name in storage else engine.get_global_value_address(name)
        for name in spans
    }
    for name, span in spans.items():
        ctypes.memmove(homes[name], base + span.start, span.stop - span.start)
    words = (ctypes.c_uint64 * (len(interface.parameters) + 1))()
    for position, symbol in enumerate(interface.parameters):
        is_pointer = symbol.kind == "pointer"
        words[position] = (
            base + memory.buffers[symbol.name].start
            if is_pointer
            else scalars.to_bits(memory.scalars[symbol.name], symbol.type)
        )
    ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address(_ENTRY))(words)
    for name, span in spans.items():
        ctypes.memmove(base + span.start, homes[name], span.stop - span.start)
    return ctypes.string_at(base, len(memory.bytes)), words[0]


def run_native(source: Source, memory: Memory) -> Payload | None:
    """Changes `memory` as the kernel does, and gives its result."""
    try:
        after, result = isolated(partial(_run, source, memory), _SECONDS)
    except (ChildDiedError, RuntimeError) as error:
        raise DataError(f"the original code could not be run natively on this data: {error}") from None
    memory.bytes[:] = after
    return scalars.from_bits(result, memory.interface.returns) if memory.interface.returns else None

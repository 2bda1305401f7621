"""The values that a file's start-up code gives the kernel's globals.

    static int squares[4];
    __attribute__((constructor)) void fill(void) { for (int i = 0; i < 4; i++) squares[i] = i * i; }

The IR says that `squares` is zero, and lists `fill` to run before main. We keep the start-up functions that may write
a global which the kernel uses, or one that those functions use in turn. If they only compute, they give the same
result in every run, so we run them once, natively, and take the globals' bytes. Otherwise the kernel is refused.
"""

import ctypes
import re
from dataclasses import replace
from functools import partial

lazy import llvmlite.binding as llvm

from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.isolation import ChildDiedError, isolated
from cgra_map.dfg.read.llvm.layout import Layout
from cgra_map.dfg.read.llvm.normalise import host_machine, runnable_part
from cgra_map.dfg.read.llvm.parse import Module
from cgra_map.dfg.read.llvm.references import References
from cgra_map.dfg.read.llvm.syntax import Function, Literal
from cgra_map.dfg.read.llvm.text import NAME, callees, quote, source_name, unquote

_SECONDS = 10
_ENTRY = "cgra.start_up"
_LISTED_IN_A_SECTION = re.compile(r', section "[^"]*(init_array|\.ctors|__mod_init_func)')
# These act only at exit, or on the C++ library's streams.
_UNRELATED_CALL = re.compile(
    rf"^  (%{NAME} = )?(tail )?call [^@\n]*@(__cxa_atexit|atexit|_ZNSt8ios_base4InitC1Ev)\(.*\n", re.M
)
_ONLY_COMPUTES = re.compile(
    r"llvm\.(?!read|x86\.|aarch64\.).*|mem(cpy|move|set|cmp)|bcmp|str(len|n?cmp|n?cpy)|l{0,2}abs"
    r"|(a?(sin|cos|tan)h?|atan2|exp(2|10|m1)?|log(2|10|1p)?|pow|sqrt|cbrt|hypot|erfc?|tgamma|ldexp|frexp|modf|fmod"
    r"|fabs|fmin|fmax|floor|ceil|trunc|l{0,2}round|l{0,2}rint|nearbyint|copysign)[fl]?"
)


class _NotKnownError(Exception):
    """Says what the start-up code does that keeps its result from being known."""


def start_up_functions(references: References) -> list[str]:
    """In the order that they run. C++ has one function that calls each global's initialiser; it gives those."""
    table = references.texts.get("llvm.global_ctors", "")
    found = []
    for _, quoted in sorted(re.findall(rf"{{ i32 (\d+), ptr @({NAME})", table), key=lambda entry: int(entry[0])):
        body = references.texts.get(unquote(quoted), "")
        is_list = re.fullmatch(rf"(({NAME}:|  call void @{NAME}\(\)|  ret void).*\n)+", body)
        found += callees(body) if is_list else [unquote(quoted)]
    return found + [name for name, line in references.globals.items() if _LISTED_IN_A_SECTION.search(line.rest)]


def _needed_for(variable: str, writes: dict[str, set[str]], references: References) -> set[str]:
    """The start-up functions on which a global's value may depend."""
    needed: set[str] = set()
    while True:
        used = references.reached([variable, *needed])
        if not (more := {name for name, written in writes.items() if written & used} - needed):
            return needed
        needed |= more


def _check_only_computes(functions: set[str], references: References) -> None:
    for name in sorted(functions):
        if name not in references.functions or not re.search(rf"@{NAME}\(\)", references.functions[name][0]):
            raise _NotKnownError(f"is run by the loader, through {source_name(name)}")
    for name in sorted(references.reached(functions)):
        if name in references.functions and re.search(r"\b(asm|volatile|inttoptr) ", references.texts[name]):
            raise _NotKnownError("uses assembly, or volatile or absolute addresses")
        if name in references.globals and references.globals[name].is_declaration:
            raise _NotKnownError(f"uses {source_name(name)}, from another file")
        if name not in references.texts and not _ONLY_COMPUTES.fullmatch(name):
            raise _NotKnownError(f"calls {source_name(name)}")


def _run(text: str, file: str, functions: list[str], sizes: dict[str, int]) -> dict[str, bytes]:
    calls = "".join(f"  call void @{quote(name)}()\n" for name in functions)
    module = runnable_part(f"{text}\ndefine void @{_ENTRY}() {{\n{calls}  ret void\n}}\n", file, _ENTRY)
    module.data_layout = ""
    engine = llvm.create_mcjit_compiler(module, host_machine())
    engine.finalize_object()
    ctypes.CFUNCTYPE(None)(engine.get_function_address(_ENTRY))()
    return {
        name: ctypes.string_at(engine.get_global_value_address(name), size).rstrip(b"\0")
        for name, size in sizes.items()
    }


def with_start_up_values(function: Function, module: Module) -> Function:
    """`module` is the user's whole file."""
    open_ = [each.name for each in function.globals.values() if each.initializer and not each.constant]
    if not open_:
        return function
    text = _UNRELATED_CALL.sub("", module.text)
    references, layout = References(text), Layout(function.data_layout)
    order = start_up_functions(references)
    writes = {name: references.may_write([name]) for name in order}
    variables = [name for name in open_ if any(name in written for written in writes.values())]
    if not variables:
        return function
    needed: set[str] = set()
    try:
        for variable in variables:
            functions = _needed_for(variable, writes, references)
            _check_only_computes(functions, references)
            if function.globals[variable].type.holds_pointer:
                raise _NotKnownError("may keep a pointer in it")
            if layout.pointer_bits != 8 * ctypes.sizeof(ctypes.c_void_p):
                raise _NotKnownError(f"is for a {layout.pointer_bits}-bit target, and so cannot be run here")
            needed |= functions
        sizes = {name: layout.size(function.globals[name].type) for name in variables}
        values = isolated(partial(_run, text, module.file, [name for name in order if name in needed], sizes), _SECONDS)
    except (_NotKnownError, ChildDiedError) as error:
        reason = error if isinstance(error, _NotKnownError) else f"failed ({error})"
        raise UnsupportedError(
            f"the global {source_name(variable)}, whose value comes from start-up code that {reason}",
            "give it a constant initializer, or pass it in as an argument",
            module.global_location(variable) or function.location,
        ) from None
    known = {
        name: replace(function.globals[name], initializer=Literal(function.globals[name].type, content))
        for name, content in values.items()
    }
    return replace(function, globals=function.globals | known)

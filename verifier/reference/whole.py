"""The user's module as this machine can run it: the kernel, the initialisers, and all that they reach.

Nothing here comes from the front end's rewriting, so a mistake there is not repeated in the reference.
"""

import ctypes
import re
from typing import Any

lazy import llvmlite.binding as llvm

from cgra_map.dfg.read.llvm.layout import Layout
from cgra_map.dfg.read.llvm.normalise import host_machine
from cgra_map.dfg.read.llvm.text import NAME, callees, definitions, unquote

# With these and the functions of floats, the library computes but never touches files or processes.
_HARMLESS = frozenset(
    {"abs", "labs", "llabs", "ffs", "ffsl", "ffsll", "toupper", "tolower", "isdigit", "isascii", "toascii"}
    | {"memcpy", "memmove", "memset", "memcmp", "bcmp", "memchr", "strlen", "strcmp", "strncmp", "strchr"}
    | {"malloc", "calloc"}
)
_OTHER_NAMES = {"_Znwm": "malloc", "_Znam": "malloc", "cgra.setjmp": "_setjmp", "cgra.longjmp": "_longjmp"}
_NOTHING = ctypes.CFUNCTYPE(ctypes.c_uint64)(lambda: 0)


def initialisers(text: str) -> list[str]:
    """The functions that run before main, in order."""
    table = re.search(r"^@llvm\.global_ctors = .*$", text, re.M)
    entries = re.findall(rf"{{ i32 (\d+), ptr @({NAME})", table[0]) if table else []
    functions, found = definitions(text), []
    for _, quoted in sorted(entries, key=lambda entry: int(entry[0])):
        name = unquote(quoted)
        lines = functions[name][1].splitlines() if name in functions else []
        # C++ has one list of calls for a file. Run apart, one that cannot finish here does not stop the rest.
        is_list = all(re.match(rf"  (ret void|call void @{NAME}\(\))|{NAME}:", line) for line in lines)
        found += callees("\n".join(lines)) if is_list else [name]
    return [name for name in found if name in functions]


def _for_this_machine(text: str) -> str:
    target = re.search(r'^target datalayout = "(.*)"', text, re.M)
    layout = Layout(target[1] if target else "")
    if layout.pointer_bits == 32:
        # Struct fields keep the size and alignment that they have on the target.
        words = "ptr|double|i64" if layout.alignments["i64"] == 4 else "ptr"
        field = re.compile(rf"(?<= )({words})\b")
        text = re.sub(
            r"(?<= = type ).*", lambda body: field.sub(lambda f: "i32" if f[1] == "ptr" else "[2 x i32]", body[0]), text
        )
    text = re.sub(r"^(attributes #\d+ = )\{.*\}$", r"\1{ nounwind }", text, flags=re.M)
    text = re.sub(r"^(module asm |@llvm\.(global_[cd]tors|used|compiler\.used) = ).*$", "", text, flags=re.M)
    return re.sub(r"^target triple = .*$|\barm_aapcs\w*cc ", "", text, flags=re.M)


def reachable_part(text: str, roots: list[str]) -> str:
    module = llvm.parse_assembly(_for_this_machine(text))
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration:
            value.linkage = "external" if value.name in roots else "internal"
    builder = llvm.create_pass_builder(host_machine(), llvm.create_pipeline_tuning_options(0))
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, builder)
    if "@llvm.matrix." in text:
        llvm.set_option("cgra-map", "--enable-matrix")
        builder.getModulePassManager().run(module, builder)
    return re.sub(r"^target datalayout = .*$", "", str(module), flags=re.M)


def link(module: Any) -> None:
    """Gives each declared function an address. One that we cannot or must not call does nothing, and gives 0."""
    library = ctypes.CDLL(None)
    for function in module.functions:
        if function.is_declaration and not function.name.startswith("llvm."):
            is_maths = any(str(argument.type) in ("float", "double") for argument in function.arguments)
            found: Any = _NOTHING
            if is_maths or function.name in _HARMLESS or function.name in _OTHER_NAMES:
                found = getattr(library, _OTHER_NAMES.get(function.name, function.name), _NOTHING)
            llvm.add_symbol(function.name, ctypes.cast(found, ctypes.c_void_p).value)

"""From a kernel's file to its parsed function."""

import importlib.util
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from cgra_map.dfg.errors import InputError, Location, read_bytes, read_text
from cgra_map.dfg.isolation import ChildDiedError, isolated
from cgra_map.dfg.read.llvm.declared import Declarations, read_declarations
from cgra_map.dfg.read.llvm.library import Expansion
from cgra_map.dfg.read.llvm.marks import MAY_BE_MARKED, loop_sites, marks_in, read_place, sites_at
from cgra_map.dfg.read.llvm.normalise import Choices, normalise, read_module
from cgra_map.dfg.read.llvm.parse import Module
from cgra_map.dfg.read.llvm.start_up import with_start_up_values
from cgra_map.dfg.read.llvm.syntax import Function
from cgra_map.dfg.read.llvm.text import definitions
from cgra_map.dfg.read.mlir.convert import lower_mlir
from cgra_map.dfg.read.suffixes import Format, format_of
from cgra_map.dfg.read.tool import TOOL_SECONDS, run_tool
from cgra_map.dfg.units import FunctionUnit
lazy from cgra_map.dfg.read.llvm.outline import outlined

_CLANG_NAMES = ("clang", *(f"clang-{version}" for version in range(22, 13, -1)))
# The front end runs LLVM's passes itself, knowing that buffers are separate; clang only parses.
_CLANG_FLAGS = ("-S", "-emit-llvm", "-g", "-O2", "-Xclang", "-disable-llvm-passes", "-fno-math-errno", "-w")
_OLD_C_FLAGS = ("-Wno-implicit-function-declaration", "-Wno-implicit-int", "-Wno-int-conversion")
# Without -femit-all-decls, clang drops a static kernel that nothing calls.
_C_FLAGS = (*_OLD_C_FLAGS, "-Xclang", "-femit-all-decls", "-x", "c")
_CPP_FLAGS = ("-fno-exceptions", "-fno-threadsafe-statics", "-fstandalone-debug", "-x", "c++")
# Otherwise a `break` or `return` leaves through clean-up blocks, which hide where a loop ends.
PLAIN_SCOPES = ("-Xclang", "-disable-lifetime-markers")
# The part of -ffast-math that regroups. NaNs and infinities keep their meaning.
_REGROUPING_FLAGS = ("-fassociative-math", "-fno-signed-zeros", "-fno-trapping-math")


@dataclass(frozen=True)
class Source:
    function: Function
    original: str  # the IR that the native reference runs
    aliases: tuple[tuple[str, ...], ...]
    optimised: str
    as_written: str  # with the linkage and calling convention that the user's program links with
    declarations: Declarations
    fixed: dict[str, int | float]  # the scalars that `function` takes as constants, by the names argN
    expansions: list[Expansion]  # the calls of elementary functions that became our own code
    unit_functions: dict[str, str]  # the symbol of each unit that the file gives its meaning

    @cached_property
    def defined(self) -> set[str]:
        return set(definitions(self.original))

    @property
    def reassociates_floats(self) -> bool:
        """Whether every float sum and product may be regrouped."""
        arithmetic = re.findall(r" = f(?:add|sub|mul) (.*)", self.original)
        return all(re.search(r"\b(fast|reassoc) ", operation) for operation in arithmetic)

    @property
    def fast_math(self) -> bool:
        """Whether the IR lets float results differ from those of its operations as written."""
        return bool(re.search(r" = (\w+ )+(fast|reassoc|arcp|afn) ", self.original))


def find_compiler() -> list[str] | None:
    if clang := next(filter(None, map(shutil.which, _CLANG_NAMES)), None):
        return [clang]
    if importlib.util.find_spec("ziglang"):
        return [sys.executable, "-m", "ziglang", "cc", "-fno-sanitize=undefined", "-fno-stack-protector"]
    return None


def compiler_for(path: Path) -> list[str]:
    if not (compiler := find_compiler()):
        raise InputError(
            f'{path}: compiling C needs clang on PATH, or `pip install ".[clang]"` in the cgra-map checkout'
        )
    return compiler


def as_operand(path: Path) -> str:
    """A file's name that no tool takes for an option."""
    return f"./{path}" if str(path).startswith(("-", "@")) else str(path)


def compile_c(path: Path, flags: Sequence[str], fast_math: bool = False) -> str:
    read_bytes(path)
    own_flags = [*_CLANG_FLAGS, *(_C_FLAGS if format_of(path) is Format.C else _CPP_FLAGS)]
    if fast_math:
        own_flags += _REGROUPING_FLAGS
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "kernel.ll")
        run_tool([*compiler_for(path), *own_flags, *flags, as_operand(path), "-o", str(output)], path)
        return read_text(output)


def marked_places(path: Path, flags: Sequence[str]) -> list[Location]:
    """Of the loops that have `#pragma cgra`, after preprocessing."""
    language = "c" if format_of(path) is Format.C else "c++"
    return marks_in(run_tool([*compiler_for(path), "-E", "-w", "-x", language, *flags, as_operand(path)], path))


def read_ir(path: Path, function: str | None, compiler_flags: Sequence[str], fast_math: bool = False) -> str | bytes:
    """A kernel's file as IR text, or as bitcode."""
    format_ = format_of(path)
    if format_.is_c_or_cpp:
        return compile_c(path, compiler_flags, fast_math)
    if compiler_flags:
        raise InputError(f"{path}: -D and -I apply only to C and C++ files")
    if fast_math:
        raise InputError(f"{path}: --fast-math applies only to C and C++ files; IR and MLIR carry their own flags")
    if format_ is Format.MLIR:
        return lower_mlir(path, function)
    if format_ is Format.BITCODE:
        return read_bytes(path)
    if "\0" in (text := read_text(path)):
        raise InputError(f"{path}: a binary file, not LLVM IR text; bitcode must be named .bc")
    return text


def in_llvm[Result](work: Callable[[], Result], file: str) -> Result:
    try:
        return isolated(work, TOOL_SECONDS)
    except ChildDiedError as death:
        raise InputError(f"{file}: LLVM could not process this file: {death}") from None


def source_of(content: str | bytes, file: str, function: str | None, choices: Choices | None = None) -> Source:
    done, name = in_llvm(partial(normalise, content, file, function, choices or Choices()), file), Path(file).name
    whole = Module(done.as_written, name)
    parsed = Module(done.optimised, name).function(done.function)
    if not choices or choices.runs_start_up:
        parsed = with_start_up_values(parsed, whole)
    return Source(
        function=parsed,
        original=done.original,
        aliases=done.aliases,
        optimised=done.optimised,
        as_written=done.as_written,
        declarations=read_declarations(whole, done.function),
        fixed=done.fixed,
        expansions=done.expansions,
        unit_functions=done.unit_functions,
    )


def _loop_as_kernel(content: str | bytes, file: str, place: Location) -> str:
    text = read_module(content, file)
    site, *others = sites_at(loop_sites(text), place)
    if others:
        raise InputError(f"{place}: this loop is in {1 + len(others)} functions, as in a template; cgra-run maps each")
    return outlined(text, site).kernel


def _chosen_loop(path: Path, function: str | None, loop: str | None, flags: Sequence[str]) -> Location | None:
    if function and loop:
        raise InputError("give --function or --loop, not both")
    if loop:
        return read_place(loop)
    if function or not (format_of(path).is_c_or_cpp and MAY_BE_MARKED.search(read_bytes(path))):
        return None
    marks = marked_places(path, flags)
    if len(marks) > 1:
        raise InputError(f"{path}: several loops are marked; choose with --loop from: {', '.join(map(str, marks))}")
    return next(iter(marks), None)


def kernel_ir(
    path: Path, function: str | None, compiler_flags: Sequence[str], fast_math: bool, loop: str | None = None
) -> str | bytes:
    """As `read_ir`, but a loop that is marked or named has become a function, which is then the kernel."""
    if not (place := _chosen_loop(path, function, loop, compiler_flags)):
        return read_ir(path, function, compiler_flags, fast_math)
    flags = [*compiler_flags, *PLAIN_SCOPES] if format_of(path).is_c_or_cpp else compiler_flags
    return in_llvm(partial(_loop_as_kernel, read_ir(path, None, flags, fast_math), str(path), place), str(path))


def read_source(
    path: Path,
    function: str | None = None,
    aliases: Sequence[Sequence[str]] = (),
    compiler_flags: Sequence[str] = (),
    *,
    loop: str | None = None,
    fast_math: bool = False,
    fixed: Mapping[str, int | float] | None = None,
    units: Sequence[FunctionUnit] = (),
) -> Source:
    """`fixed` gives scalar parameters, by argN or by name, the one value that the kernel will be launched with."""
    content = kernel_ir(path, function, compiler_flags, fast_math, loop)
    return source_of(content, str(path), function, Choices(aliases, fixed or {}, units))

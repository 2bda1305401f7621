"""From a kernel's file to its parsed function."""

import importlib.util
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from cgra_map.dfg.errors import InputError, read_bytes, read_text
from cgra_map.dfg.isolation import ChildDiedError, isolated
from cgra_map.dfg.read.llvm.declared import Declarations, read_declarations
from cgra_map.dfg.read.llvm.normalise import normalise
from cgra_map.dfg.read.llvm.parse import Module
from cgra_map.dfg.read.llvm.syntax import Function
from cgra_map.dfg.read.llvm.text import definitions
from cgra_map.dfg.read.mlir.convert import MLIR_SUFFIX, lower_mlir
from cgra_map.dfg.read.tool import TOOL_SECONDS, run_tool

C_LANGUAGES = {".c": "c", ".cpp": "c++", ".cc": "c++", ".cxx": "c++"}
_CLANG_NAMES = ("clang", *(f"clang-{version}" for version in range(22, 13, -1)))
# The front end runs LLVM's passes itself, knowing that buffers are separate; clang only parses.
_CLANG_FLAGS = ("-S", "-emit-llvm", "-g", "-O2", "-Xclang", "-disable-llvm-passes", "-fno-math-errno", "-w")
_OLD_C_FLAGS = ("-Wno-implicit-function-declaration", "-Wno-implicit-int", "-Wno-int-conversion")


@dataclass(frozen=True)
class Source:
    function: Function
    original: str  # the IR that the native reference runs
    aliases: tuple[tuple[str, ...], ...]
    optimised: str
    as_written: str  # with the linkage and calling convention that the user's program links with
    declarations: Declarations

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


def compile_c(path: Path, flags: Sequence[str]) -> str:
    read_bytes(path)
    compiler = find_compiler()
    if compiler is None:
        raise InputError(
            f'{path}: compiling C needs clang on PATH, or `pip install ".[clang]"` in the cgra-map checkout'
        )
    language = C_LANGUAGES[path.suffix.lower()]
    # Without this clang drops a static kernel that nothing calls.
    extra = (*_OLD_C_FLAGS, "-Xclang", "-femit-all-decls") if language == "c" else ("-fno-exceptions",)
    file = f"./{path}" if str(path).startswith(("-", "@")) else str(path)
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "kernel.ll")
        command = [*compiler, *_CLANG_FLAGS, *extra, *flags, "-x", language, file, "-o", str(output)]
        run_tool(command, path)
        return read_text(output)


def read_source(
    path: Path, function: str | None = None, aliases: Sequence[Sequence[str]] = (), compiler_flags: Sequence[str] = ()
) -> Source:
    suffix = path.suffix.lower()
    content: str | bytes
    if suffix in C_LANGUAGES:
        content = compile_c(path, compiler_flags)
    elif compiler_flags:
        raise InputError(f"{path}: -D and -I apply only to C and C++ files")
    elif suffix == MLIR_SUFFIX:
        content = lower_mlir(path, function)
    else:
        content = read_bytes(path) if suffix == ".bc" else read_text(path)
    if isinstance(content, str) and "\0" in content:
        raise InputError(f"{path}: a binary file, not LLVM IR text; bitcode must be named .bc")
    try:
        done = isolated(partial(normalise, content, str(path), function, [list(g) for g in aliases]), TOOL_SECONDS)
    except ChildDiedError as death:
        raise InputError(f"{path}: LLVM could not process this file: {death}") from None
    parsed = Module(done.optimised, path.name).function(done.function)
    declarations = read_declarations(Module(done.as_written, path.name), done.function)
    return Source(parsed, done.original, done.aliases, done.optimised, done.as_written, declarations)

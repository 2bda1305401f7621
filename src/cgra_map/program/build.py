"""From a program's sources to one module of IR, and from that to an executable."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

lazy import llvmlite.binding as llvm

from cgra_map.dfg.errors import InputError, Location, read_bytes
from cgra_map.dfg.read.llvm.normalise import parse_module
from cgra_map.dfg.read.llvm.source import PLAIN_SCOPES, as_operand, compile_c, compiler_for, marked_places
from cgra_map.dfg.read.suffixes import Format, format_of
from cgra_map.dfg.read.tool import run_tool

_LINKED_AS_THEY_ARE = re.compile(r".*\.(o|a|so(\.\d+)*|dylib)", re.I)
# A kernel on its own is compiled without these.
_CPP_FLAGS = ("-fexceptions", "-fthreadsafe-statics")


@dataclass(frozen=True)
class Recipe:
    sources: Sequence[Path]
    compiler_flags: Sequence[str]
    link_flags: Sequence[str]
    fast_math: bool

    @property
    def compiled(self) -> list[Path]:
        return [each for each in self.sources if format_of(each).is_c_or_cpp]

    def check(self) -> None:
        for path in self.sources:
            if path in self.compiled:
                read_bytes(path)
            elif not _LINKED_AS_THEY_ARE.fullmatch(path.name):
                raise InputError(
                    f"{path}: not C, C++, an object file or a library; the program's arguments go after --"
                )
        if not self.compiled:
            raise InputError("give at least one C or C++ file")

    def marks(self) -> list[Location]:
        return list(dict.fromkeys(each for path in self.compiled for each in marked_places(path, self.compiler_flags)))

    def modules(self) -> dict[str, str]:
        def flags(path: Path) -> list[str]:
            return [
                *PLAIN_SCOPES,
                "-fPIE",
                *(_CPP_FLAGS if format_of(path) is Format.CPP else ()),
                *self.compiler_flags,
            ]

        return {str(each): compile_c(each, flags(each), self.fast_math) for each in self.compiled}


def linked(modules: dict[str, str]) -> str:
    """For a child process, as is all that uses LLVM."""
    whole, *others = (parse_module(text, file) for file, text in modules.items())
    for module in others:
        try:
            whole.link_in(module)
        except RuntimeError as error:
            raise InputError(f"the program does not link: {str(error).strip()}") from None
    return str(whole)


def machine_code(module: Any) -> bytes:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    target = llvm.Target.from_triple(module.triple).create_target_machine(opt=2, reloc="pic", codemodel="default")
    builder = llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options(speed_level=2))
    builder.getModulePassManager().run(module, builder)
    return bytes(target.emit_object(module))


def executable(recipe: Recipe, code: bytes, runtime: str, definitions: dict[str, str], folder: Path) -> Path:
    """Links the program with one of our C files, which gets these macros."""
    first = recipe.compiled[0]
    compiler, path = compiler_for(first), folder / "program"
    (folder / "program.o").write_bytes(code)
    (folder / "runtime.c").write_text(files(__package__).joinpath(runtime).read_text(encoding="utf-8"), "utf-8")
    is_cpp = any(format_of(each) is Format.CPP for each in recipe.sources)
    others = [as_operand(each) for each in recipe.sources if each not in recipe.compiled]
    macros = [f"-D{name}={value}" for name, value in definitions.items()]
    inputs = [os.fspath(folder / "program.o"), os.fspath(folder / "runtime.c"), *others]
    libraries = [*recipe.link_flags, *(["-lstdc++"] if is_cpp else []), "-lm", "-pthread"]
    parallel = [each for each in recipe.compiler_flags if each.startswith("-fopenmp")]
    run_tool(
        [*compiler, "-O2", "-w", *macros, *inputs, *libraries, *parallel, "-o", os.fspath(path)], first, verb="link"
    )
    return path

"""Everything that LLVM itself does for the front end. It can abort, so it runs in a child process."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

lazy import llvmlite.binding as llvm

from cgra_map.dfg.errors import InputError
from cgra_map.dfg.read.llvm.choose import choose_function
from cgra_map.dfg.read.llvm.declared import read_declarations
from cgra_map.dfg.read.llvm.fixed import resolve_fixed, with_fixed_values
from cgra_map.dfg.read.llvm.library import Expansion, with_meanings, with_own_functions, with_units_called
from cgra_map.dfg.read.llvm.members import leads_to_itself
from cgra_map.dfg.read.llvm.parse import Module
from cgra_map.dfg.read.llvm.text import NAME, definitions, global_lines, unquote
from cgra_map.dfg.units import FunctionUnit, own_symbol

_OPTIONS = (
    "--disable-loop-idiom-all",  # loops must stay loops, not become memset or ctpop
    "--replexitval=never",  # closed forms bring wide multiplies and divisions that the source lacks
    "--disable-vector-combine",
    "--loop-load-elimination-scev-check-threshold=0",  # these two keep it from copying a loop for special strides
    "--runtime-check-per-loop-load-elim=0",
)


@dataclass(frozen=True)
class Normalised:
    function: str
    original: str  # the user's IR, less the functions that the kernel never reaches
    optimised: str
    aliases: tuple[tuple[str, ...], ...]
    as_written: str
    fixed: dict[str, int | float]
    expansions: list[Expansion]
    unit_functions: dict[str, str]  # the symbol of each unit that the file gives its meaning


@dataclass(frozen=True)
class Choices:
    """What the user and the array settle about reading a kernel."""

    aliases: Sequence[Sequence[str]] = ()
    fixed: Mapping[str, int | float] = field(default_factory=dict)
    units: Sequence[FunctionUnit] = ()
    runs_start_up: bool = True  # which is native code, and so not for IR from a saved mapping


def host_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)


def _run_pipeline(module: Any, level: int) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=level)
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = tuning.loop_interleaving = False
    builder = llvm.create_pass_builder(host_machine(), tuning)
    builder.getModulePassManager().run(module, builder)


def run_passes(module: Any, names: Sequence[str]) -> None:
    passes = llvm.create_new_module_pass_manager()
    for name in names:
        getattr(passes, f"add_{name}_pass")()
    passes.run(module, llvm.create_pass_builder(host_machine(), llvm.create_pipeline_tuning_options(0)))


def parse_module(content: str | bytes, file: str) -> Any:
    try:
        module = llvm.parse_bitcode(content) if isinstance(content, bytes) else llvm.parse_assembly(content)
        module.verify()
    except RuntimeError as error:
        lines = str(error).strip().splitlines()
        detail = next((line for line in lines if "error:" in line), " ".join(lines[:2]))
        place = re.match(r"<string>(:\d+):\d+: error: (.*)", detail)
        where, what = (place[1], place[2]) if place else ("", detail)
        raise InputError(f"{file}{where}: not valid LLVM IR: {what}") from None
    return module


def _default_data_layout(triple: str, file: str) -> str:
    """That of the IR's target, or of this machine if it names none."""
    if not triple or triple.startswith("unknown"):
        return str(host_machine().target_data)
    llvm.initialize_all_targets()
    try:
        return str(llvm.Target.from_triple(triple).create_target_machine().target_data)
    except RuntimeError:
        raise InputError(f"{file}: has no `target datalayout`, and that of {triple} is not known; add it") from None


def read_module(content: str | bytes, file: str) -> str:
    """The module as LLVM prints it, with what the file leaves to the linker or the target spelt out."""
    module = parse_module(content, file)
    if not module.data_layout:
        module.data_layout = _default_data_layout(module.triple, file)
        if isinstance(content, str):  # the parser takes the alignments that the text leaves out from the layout
            without = re.sub(r'^\s*target datalayout\s*=\s*""', "", content, flags=re.M)
            module = parse_module(f'target datalayout = "{module.data_layout}" {without}', file)
    # Another file or the loader may replace these constants, so their initializers are not facts.
    replaceable = rf'^(@{NAME} = (?=[^"\n@]*?\b(weak|linkonce|externally_initialized) )[^"\n@]*?)\bconstant '
    return re.sub(replaceable, r"\1global ", str(module), flags=re.M)


def _without_hints(text: str) -> str:
    """Drops what would stop our passes (optnone), force vector code (pragmas) or tie the code to one processor."""
    text = re.sub(r"^(attributes #\d+ = )\{.*\}$", r"\1{ nounwind }", text, flags=re.M)
    text = re.sub(r", !llvm\.loop !\d+", "", text)
    text = re.sub(r"^@llvm\.(global_[cd]tors|used|compiler\.used) = .*$", "", text, flags=re.M)
    return re.sub(r"^module asm .*$|^target triple = .*$", "", text, flags=re.M)


def _with_unfused_multiply_add(text: str) -> str:
    """llvm.fmuladd may round once or twice; defining it makes every tool round twice, as the array does."""

    def define(declaration: re.Match[str]) -> str:
        type_ = declaration[1]
        return (
            f"define internal {type_} @unfused.{declaration[2]}({type_} %a, {type_} %b, {type_} %c) alwaysinline {{\n"
            f"  %product = fmul {flags} {type_} %a, %b\n  %sum = fadd {flags} {type_} %product, %c\n"
            f"  ret {type_} %sum\n}}"
        )

    calls = re.findall(r"call ([^@\n]*)@llvm\.fmuladd\.", text)
    flags = "reassoc" if all(re.search(r"\b(fast|reassoc)\b", call) for call in calls) else ""
    text = re.sub(r"^declare (.*) @llvm\.(fmuladd\.\w+)\(.*$", define, text, flags=re.M)
    return text.replace("@llvm.fmuladd.", "@unfused.fmuladd.")


def _with_zero_for_undefined(text: str) -> str:
    """A scalar that is read before it is set could be anything; zero makes the array and the reference agree."""
    text = re.sub(
        rf"^  (%{NAME}) = alloca (i\d+|float|double), align.*$",
        r"\g<0>\n  store \2 zeroinitializer, ptr \1",
        text,
        flags=re.M,
    )
    return re.sub(
        r"^  .* = phi .*$|^  store .*$", lambda line: re.sub(r" undef,", " zeroinitializer,", line[0]), text, flags=re.M
    )


def keep_only(module: Any, kernel: str) -> None:
    for function in module.functions:
        if not function.is_declaration:
            function.linkage = "external" if function.name == kernel else "internal"
    variables = [variable for variable in module.global_variables if not variable.is_declaration]
    for variable in variables:
        variable.linkage = "internal"
    run_passes(module, ["global_dead_code_eliminate"])
    writable = {name for name, line in global_lines(str(module)).items() if not line.is_constant}
    for variable in module.global_variables:
        if variable.name in writable:
            variable.linkage = "external"  # the host may set it, so its initializer is not a fact


def _sharing_memory(whole: Module, kernel: str, groups: Sequence[Sequence[str]]) -> set[int]:
    """The parameters that other pointers may reach: those named as aliases, and the first nodes of lists and trees."""
    named, declarations = {name for group in groups for name in group}, read_declarations(whole, kernel)
    return {
        position
        for position, each in enumerate(declarations.parameters)
        if named & {f"arg{position}", each.name} or leads_to_itself(declarations.types, each.record)
    }


def _with_separate_buffers(text: str, file: str, kernel: str, shared: set[int]) -> str:
    header = definitions(text)[kernel][0]
    _, parameters = Module(text, file).signature(kernel)
    separate = {each.name for at, each in enumerate(parameters) if at not in shared and each.type.kind == "ptr"}
    marked = re.sub(
        rf" %({NAME})(?=[,)])", lambda name: f" noalias{name[0]}" if unquote(name[1]) in separate else name[0], header
    )
    return text.replace(header, marked)


def runnable_part(text: str, file: str, entry: str) -> Any:
    """The module of one function and what it reaches, ready for this machine's passes."""
    module = parse_module(_with_zero_for_undefined(_with_unfused_multiply_add(_without_hints(text))), file)
    module.triple = llvm.get_default_triple()
    keep_only(module, entry)
    if "@llvm.matrix." in text:
        llvm.set_option("cgra-map", "--enable-matrix")
        _run_pipeline(module, 0)
    return module


def normalise(content: str | bytes, file: str, wanted: str | None, choices: Choices) -> Normalised:
    as_written = read_module(content, file)
    kernel, units = choose_function(as_written, file, wanted), dict[str, FunctionUnit]()
    if choices.units:
        as_written, units = with_meanings(as_written, kernel, choices.units)
    with_own, expansions = with_own_functions(as_written, [kernel])
    if with_own != as_written:
        as_written = str(parse_module(with_own, file))
    header = definitions(as_written)[kernel][0]
    # A struct passed by value is one more buffer.
    module = runnable_part(as_written.replace(header, re.sub(r" byval\([^)]*\)", "", header)), file, kernel)
    if units:
        module = parse_module(with_units_called(str(module), units), file)
        keep_only(module, kernel)
    original = str(module)
    expansions = [each for each in expansions if f"@{own_symbol(each.function, each.type)}(" in original]
    unit_functions = {unit.name: symbol for symbol, unit in units.items() if not (unit.types or unit.ir)}

    whole, aliases = Module(as_written, file), tuple(map(tuple, choices.aliases))
    text = _with_separate_buffers(original, file, kernel, _sharing_memory(whole, kernel, aliases))
    values: dict[str, int | float] = {}
    if choices.fixed:
        values = resolve_fixed(whole, kernel, choices.fixed)
        text = with_fixed_values(Module(text, file), kernel, values)
    module = parse_module(text, file)
    for function in module.functions:
        if not function.is_declaration and function.name != kernel:
            function.add_function_attribute("alwaysinline")
    for option in _OPTIONS:
        llvm.set_option("cgra-map", option)
    _run_pipeline(module, 2)
    return Normalised(kernel, original, str(module), aliases, as_written, values, expansions, unit_functions)

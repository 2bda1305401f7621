"""Whether linking a library in place of the kernel's file really sends every call to the array."""

from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.read.llvm.references import References
from cgra_map.dfg.read.llvm.source import Source
from cgra_map.dfg.read.llvm.start_up import start_up_functions
from cgra_map.dfg.read.llvm.text import function_attributes, source_name

STATIC = frozenset({"internal", "private"})
_INLINE = frozenset({"linkonce", "linkonce_odr", "weak_odr", "available_externally"})
_OWN_FILE = "put it in a file of its own, as a function that is neither static nor inline"


def _linkage(references: References, function: str) -> set[str]:
    return set(references.functions[function][0].partition("@")[0].split())


def _check_calls(source: Source, references: References, others: list[str]) -> None:
    kernel, name = source.function.name, source_name(source.function.name)
    if _linkage(references, kernel) & STATIC:
        raise UnsupportedError(f"the static function {name} with --emit-c, since no library can replace it", _OWN_FILE)
    if _linkage(references, kernel) & _INLINE or "inlinehint" in function_attributes(source.as_written, kernel):
        raise UnsupportedError(f"the inline function {name} with --emit-c, since its callers have their own", _OWN_FILE)
    if callers := [other for other in others if kernel in references.reached(references.named_by(other))]:
        caller = source_name(callers[0])
        raise UnsupportedError(f"{name} with --emit-c, since {caller} in its file would run it on the CPU", _OWN_FILE)
    for helper in sorted(references.reached(references.named_by(kernel)) & references.functions.keys()):
        if "weak" in _linkage(references, helper):
            construct = f"the weak function {source_name(helper)} with --emit-c, since the program may have another"
            raise UnsupportedError(construct, "remove `weak`")


def _check_static_globals(source: Source, references: References, others: list[str]) -> None:
    """The library has its own copy of a static, which the file's other functions would not see."""
    kernel = source.function.name
    known = references.reached([kernel, *start_up_functions(references)])
    outside = [name for name in others if name not in known and not _linkage(references, name) & STATIC]
    for name in sorted(references.may_write([kernel, *outside]) & source.function.globals.keys()):
        users = [other for other in outside if name in references.reached([other])]
        if users and references.globals[name].words & STATIC:
            construct = f"the static {source_name(name)} with --emit-c, since {source_name(users[0])} shares it"
            raise UnsupportedError(construct, "make it const, or not static")


def _check_start_up(source: Source, references: References) -> None:
    """The library holds what start-up code left in the file's own globals, but does not run it."""
    for name in sorted(references.may_write(start_up_functions(references)) & source.function.globals.keys()):
        if references.globals[name].is_declaration:
            construct = f"the extern {source_name(name)} with --emit-c, since start-up code in this file may set it"
            raise UnsupportedError(construct, "move that code to another file")


def check_replaceable(source: Source) -> None:
    references = References(source.as_written)
    others = [name for name in references.functions if name != source.function.name]
    own_code = references.reached([source.function.name])
    _check_calls(source, references, [name for name in others if name not in own_code])
    _check_static_globals(source, references, others)
    _check_start_up(source, references)

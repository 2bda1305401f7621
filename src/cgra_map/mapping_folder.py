"""Which files belong to a saved mapping."""

import json
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from cgra_map.dfg.read.suffixes import format_of
from cgra_map.files import generated_mark
from cgra_map.folder import OutputFolder, content_of
from cgra_map.launch import LAUNCH_FILE, numbered
lazy from cgra_map.dfg.read.llvm.source import read_source
lazy from cgra_map.dfg.read.llvm.text import source_name
lazy from cgra_map.offload.c_text import identifier

_RECORD = ".cgra-map"
_NUMBER = r"(-([2-9]|[1-9]\d\d?))?"  # of a configuration; a higher one is checked only when it is written
_ALWAYS = rf"instructions{_NUMBER}\.(yaml|asm)|dfg{_NUMBER}\.(dot|svg)|launch\.json|report\.(json|html)"
_ALWAYS += rf"|dfg-1\.svg|folded(-1|{_NUMBER})\.dot"
_FOR_A_MACHINE = rf"bound{_NUMBER}\.yaml|(memory|addresses)\.json|hycube{_NUMBER}\.bin|hycube_(addresses|data)\.txt"
_PASSES = (
    r"pass-\d\d+-(llvm|loop-tree|unrolled|tiled|tick|predicated|custom-operation|fused|narrowed|widened|word-addressed"
    r"|substituted|fitted)(-\d+)?\.txt"
)

# How each file begins. Version 0.1.0 wrote no record, and a copy of a folder may lack it.
_OPENINGS = {
    "instructions.yaml": rb"format_version: \d+\s+array_config:",
    "instructions.asm": rb"# Compiled II: \d+\s+PE\(",
    "dfg.dot": rb"digraph dfg \{\s+label=<<table",
    "folded.dot": rb"digraph dfg \{\s+label=<<table",
    "dfg.svg": rb"<\?xml.{,600}<title>dfg</title>",
    "report.json": rb'\{\s+"kernel": .{,600}"lower_bound": ',
    "report.html": rb"<!DOCTYPE html>.{,1000}(--memory: #\w+; --address: |name=.generator. content=.cgra-map.>)",
    LAUNCH_FILE: rb'\{\s+"format_version": \d+,\s+"configurations": ',
}
_MACHINE_OPENINGS = {"bound.yaml": rb"(#[^\n]*\n)*" + _OPENINGS["instructions.yaml"], "memory.json": rb'\{"0": \['}
_MACHINE_OPENINGS |= {"addresses.json": rb'\{("[^"]+": \d+(, )?)*\}\s*$', "hycube.bin": rb"NPB,CONSTVALID,"}
_MACHINE_OPENINGS |= {"hycube_addresses.txt": rb"var_name,base_addr", "hycube_data.txt": rb"var_name,offset,"}


def _recognised(folder: Path) -> list[Path]:
    """The files that go with the folder's launch.json, and begin as ours do."""
    entries = sorted(folder.glob("*"))
    try:
        launch = json.loads(content_of(folder / LAUNCH_FILE))
        count, has_machine = min(launch["configurations"], len(entries)), launch["array"].get("machine_files")
        positions = range(count)
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        return []
    openings = _OPENINGS | _MACHINE_OPENINGS if has_machine else _OPENINGS
    expected = {numbered(name, at): opening for name, opening in openings.items() for at in positions}
    expected |= {"dfg-1.svg": _OPENINGS["dfg.svg"], "folded-1.dot": _OPENINGS["folded.dot"]}
    if not os.path.lexists(folder / "bound.yaml"):
        expected.pop("memory.json", None)
        expected.pop("addresses.json", None)
    for path in entries:
        if path.suffix in (".c", ".h"):
            expected[path.name] = re.escape(os.fsencode(generated_mark(path.name).rstrip()))
        elif re.fullmatch(_PASSES, path.name):
            expected[path.name] = b"."
    return [path for path in entries if path.name in expected and re.match(expected[path.name], content_of(path), re.S)]


def mapping_folder(path: Path, inputs: Collection[Path] = ()) -> OutputFolder:
    return OutputFolder(path, _RECORD, _recognised, inputs)


def library_name(kernel: Path, function: str | None, loop: str | None, compiler_flags: Sequence[str]) -> str | None:
    """What the kernel's C files will be called."""
    if format_of(kernel).is_bare_graph:
        return None
    return identifier(source_name(read_source(kernel, function, (), compiler_flags, loop=loop).function.name))


def possible_names(for_a_machine: bool | str, with_passes: bool, library: str | None) -> re.Pattern[str]:
    """What a run may write, before its configurations are known. `library` names the kernel's C files."""
    patterns = [_ALWAYS]
    if for_a_machine:
        patterns.append(_FOR_A_MACHINE)
    if with_passes:
        patterns.append(_PASSES)
    if library:
        patterns.append(rf"({re.escape(library)}|cgra_runtime)\.[ch]")
    return re.compile("|".join(patterns))

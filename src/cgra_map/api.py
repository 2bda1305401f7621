"""The public Python API. Heavy modules are imported on first use, so that `--help` and `cgra-sim` start quickly."""

import json
from collections import abc
from collections.abc import Callable, Sequence
from functools import cached_property
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from cgra_map.dfg.errors import CgraError, InputError, read_text
lazy from cgra_map import machines
lazy from cgra_map.arch.read import build_array, read_array
lazy from cgra_map.calling import call
lazy from cgra_map.data import plain_data
lazy from cgra_map.files import read_data
lazy from cgra_map.launch import Launch
lazy from cgra_map.mapper.task import Mapper
lazy from cgra_map.mapper_file import read_mapper
lazy from cgra_map.mapping_folder import library_name, mapping_folder, possible_names
lazy from cgra_map.pipeline import Options, run_pipeline

__all__ = ["MAX_UNROLL", "CgraError", "InputError", "Mapping", "load", "map_kernel"]

MAX_UNROLL = 128


class Mapping:
    """A verified mapping. Call it on NumPy arrays as you would call the C function."""

    def __init__(
        self, launch: Launch, report: dict[str, Any], render: Callable[[], dict[str, str]], inputs: Sequence[Path] = ()
    ) -> None:
        self._launch, self._render, self._inputs = launch, render, inputs
        self.report = report
        self.ii: int = report["ii"]
        self.lower_bound: int = report["lower_bound"]
        self.optimal: bool = report["optimal"]
        self.unroll: int = report["unroll"]
        self.operations: int = report["operations"]
        self.cycles: int | None = report["cycles"]
        self.verified: bool = report["verified"]
        self.last_cycles: int | None = None

    @cached_property
    def files(self) -> dict[str, str]:
        """The text of each file that `save` writes."""
        return self._render()

    def save(self, folder: str | PathLike[str]) -> None:
        """Writes the files, in place of any earlier mapping in that folder. It never replaces a file of the user's."""
        mapping_folder(Path(folder), self._inputs).replace(self.files)

    def save_machine_files(
        self,
        folder: str | PathLike[str],
        inputs: abc.Mapping[str, Any],
        bind: abc.Mapping[str, tuple[str, int]] | None = None,
        max_cycles: int | None = None,
    ) -> None:
        """Writes what the real machine loads to run on this data."""
        data, overlaps = plain_data(self._launch.executable_interface(), inputs, bind or {})
        files = machines.machine_files(self._launch, *self._launch.prepared(data, overlaps, max_cycles))
        machines.save_machine_files(Path(folder), files)

    def __call__(self, *arguments: Any, max_cycles: int | None = None, **variables: Any) -> Any:
        """Runs on the simulated array, changes the data in place, and returns the result."""
        result, self.last_cycles = call(self._launch, arguments, variables, max_cycles)
        return result

    def __repr__(self) -> str:
        cycles = f", {self.cycles} cycles" if self.cycles else ""
        return f"<Mapping of {self.report['kernel']} on {self.report['arch']}: II {self.ii}{cycles}>"

    def _repr_svg_(self) -> str | None:
        return self.files.get("dfg.svg")


def map_kernel(
    path: str | PathLike[str],
    arch: str | PathLike[str] | abc.Mapping[str, Any] = "4x4.yaml",
    *,
    function: str | None = None,
    loop: str | None = None,
    inputs: abc.Mapping[str, Any] | str | PathLike[str] | None = None,
    unroll: int | Literal["auto"] = "auto",
    mapper: str | Mapper = "auto",
    time_limit: float = 60.0,
    seed: int = 0,
    alias: Sequence[Sequence[str]] = (),
    bind: abc.Mapping[str, tuple[str, int]] | None = None,
    compiler_flags: Sequence[str] = (),
    fix: abc.Mapping[str, int | float] | None = None,
    fast_math: bool = False,
    max_cycles: int | None = None,
    dump_passes: bool = False,
    emit_c: bool = False,
    output: str | PathLike[str] | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Mapping:
    """Maps and verifies a kernel. Raises InputError for bad input, and CgraError if there is no verified mapping."""
    if unroll != "auto" and not (isinstance(unroll, Integral) and 1 <= unroll <= MAX_UNROLL):
        raise InputError(f"unroll must be auto, or a whole number from 1 to {MAX_UNROLL}")
    if not time_limit > 0 or seed < 0:
        raise InputError("the time limit must be above 0, and the seed at least 0")
    if isinstance(compiler_flags, str) or any(isinstance(group, str) for group in alias):
        raise InputError('give compiler_flags as a list, and alias as a list of lists such as [["arg0", "arg1"]]')
    if bind and inputs is None:
        raise InputError("--bind needs --inputs")
    array = build_array(dict(arch), "arch") if isinstance(arch, abc.Mapping) else read_array(Path(arch))
    chosen = mapper if callable(mapper) else read_mapper(mapper)
    data = inputs if inputs is None or isinstance(inputs, abc.Mapping) else read_data(Path(inputs))

    read = [Path(each).absolute() for each in (path, arch, inputs) if isinstance(each, str | PathLike)]
    if output is not None:
        # Naming the library takes a compilation, which is worth it only where C files could be in its way.
        library = None
        if emit_c and any(Path(output).glob("*.[ch]")):
            library = library_name(Path(path), function, loop, compiler_flags)
        names = possible_names(array.description.machine_files and data is not None, dump_passes, library)
        mapping_folder(Path(output), read).check(names.fullmatch)

    options = Options(
        function=function,
        loop=loop,
        inputs=data,
        unroll=None if unroll == "auto" else int(unroll),
        mapper=chosen,
        time_limit=time_limit,
        seed=seed,
        aliases=alias,
        overlaps=bind or {},
        compiler_flags=compiler_flags,
        fast_math=fast_math,
        fixed=fix or {},
        max_cycles=max_cycles or Options.max_cycles,
        dump_passes=dump_passes,
        emit_c=emit_c,
        progress=progress,
    )
    outcome = run_pipeline(Path(path), array, options)
    mapping = Mapping(outcome.launch, outcome.report(), outcome.files, read)
    if output is not None:
        progress("writing")
        mapping.save(output)
    return mapping


def load(folder: str | PathLike[str]) -> Mapping:
    """A mapping that `cgra-map` or `Mapping.save` wrote."""
    launch, report = Launch.read(Path(folder)), Path(folder, "report.json")
    files = {path.name: read_text(path) for path in mapping_folder(Path(folder)).written()}
    try:
        return Mapping(launch, json.loads(read_text(report)), lambda: launch.files | files)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{report}: damaged: {error}") from None

"""cgra-sim"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from cgra_map.commands import common
from cgra_map.commands.process import say
from cgra_map.dfg.errors import InputError
lazy from cgra_map import machines
lazy from cgra_map.data import as_given, plain_data
lazy from cgra_map.files import data_bytes, is_among, named_output, read_data
lazy from cgra_map.launch import LAUNCH_FILE, Launch
lazy from cgra_map.verifier.run.simulate import Watcher
lazy from cgra_map.viz.waveform import Waveform


@contextmanager
def _recording(path: Path | None, launch: Launch) -> Iterator[Watcher | None]:
    """The waveform replaces an earlier one only if the run succeeds."""
    if not path:
        yield None
        return
    with named_output(path) as scratch, scratch.open("w") as file:
        waveform = Waveform(file, launch.programs)
        yield waveform.watch
        waveform.close()


def _check_outputs(outputs: Path, vcd: Path | None, read: list[Path]) -> None:
    for path in filter(None, (outputs, vcd)):
        if is_among(path, read) and path.is_file():
            raise InputError(f"{path}: an input of this run, so it is not replaced; choose another name")
    if vcd and os.path.realpath(vcd) == os.path.realpath(outputs) != os.devnull:
        raise InputError(f"{vcd}: named by both --outputs and --vcd")


@click.command(context_settings=common.SETTINGS)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--inputs", required=True, type=click.Path(path_type=Path), metavar="IN.npz", help="The arguments.")
@click.option(
    "--outputs",
    required=True,
    type=click.Path(path_type=Path),
    metavar="OUT.npz",
    help="Gets every buffer, and `return`.",
)
@click.option("--vcd", type=Path, metavar="RUN.vcd", help="Also write a waveform of every operation.")
@click.option("--machine-files", type=Path, metavar="FOLDER", help="Also write what the real machine loads.")
@common.bind_option
@common.max_cycles_option
@common.json_option
@common.version_option
@common.help_option
def command(
    folder: Path,
    inputs: Path,
    outputs: Path,
    vcd: Path | None,
    machine_files: Path | None,
    bind: dict[str, tuple[str, int]],
    max_cycles: int | None,
    as_json: bool,
) -> None:
    """Run the mapping that cgra-map saved in DIR on new data, cycle by cycle."""
    launch, data = Launch.read(folder), read_data(inputs)
    _check_outputs(outputs, vcd, [inputs, folder / LAUNCH_FILE, *folder.glob("instructions*.yaml")])
    with named_output(outputs) as scratch, _recording(vcd, launch) as watcher:
        plain, overlaps = plain_data(interface := launch.executable_interface(), data, bind)
        results, simulation = launch.run(plain, overlaps, max_cycles, watcher)
        results = as_given(interface, results, data, overlaps)
        scratch.write_bytes(data_bytes(results))
        if machine_files:
            files = machines.machine_files(launch, *launch.prepared(plain, overlaps, max_cycles))
            machines.save_machine_files(machine_files, files, [inputs])
    if as_json:
        runs, iterations = ([getattr(total, name) for total in simulation.totals] for name in ("runs", "iterations"))
        say(json.dumps({"cycles": simulation.cycles, "runs": runs, "iterations": iterations}))
    else:
        returned = f", returned {results['return']}" if "return" in results else ""
        say(f"{simulation.cycles:,} cycles{returned}; wrote {outputs}")

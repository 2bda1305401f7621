"""cgra-sim"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cgra_map.commands import common

if TYPE_CHECKING:
    from cgra_map.launch import Launch
    from cgra_map.verifier.run.firing import Observer


@contextmanager
def _recording(path: Path | None, launch: "Launch") -> Iterator[Sequence["Observer"]]:
    """The waveform replaces an earlier one only if the run succeeds."""
    if not path:
        yield ()
        return
    from cgra_map.files import staged
    from cgra_map.viz.waveform import Waveform

    with staged(path.parent, [path.name]) as staging, (staging / path.name).open("w") as file:
        waveform = Waveform(file, launch.programs, launch.array)
        yield waveform.observers
        waveform.close()


@click.command(context_settings=common.HELP)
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
@common.bind_option
@common.max_cycles_option
@common.json_option
@click.version_option(package_name="cgra-map")
def main(
    folder: Path,
    inputs: Path,
    outputs: Path,
    vcd: Path | None,
    bind: dict[str, tuple[str, int]],
    max_cycles: int | None,
    as_json: bool,
) -> None:
    """Run the mapping that cgra-map saved in DIR on new data, cycle by cycle."""
    with common.reported_errors():
        from cgra_map.files import check_folder, data_bytes, read_data, write_files
        from cgra_map.launch import Launch

        check_folder(outputs.parent)
        launch, data = Launch.read(folder), read_data(inputs)
        with _recording(vcd, launch) as observers:
            results, simulation = launch.run(data, bind, max_cycles, observers)
        write_files(outputs.parent, {outputs.name: data_bytes(results)})
        if as_json:
            click.echo(
                json.dumps({"cycles": simulation.cycles, "iterations": [run.iterations for run in simulation.runs]})
            )
        else:
            returned = f", returned {results['return']}" if "return" in results else ""
            click.echo(f"{simulation.cycles:,} cycles{returned}; wrote {outputs}")

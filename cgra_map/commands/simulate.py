"""cgra-sim"""

import json
from pathlib import Path

import click

from cgra_map.commands import common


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
@common.bind_option
@common.max_cycles_option
@common.json_option
@click.version_option(package_name="cgra-map")
def main(
    folder: Path,
    inputs: Path,
    outputs: Path,
    bind: dict[str, tuple[str, int]],
    max_cycles: int | None,
    as_json: bool,
) -> None:
    """Run the mapping that cgra-map saved in DIR on new data, cycle by cycle."""
    with common.reported_errors():
        from cgra_map.files import check_folder, data_bytes, read_data, write_files
        from cgra_map.launch import Launch

        check_folder(outputs.parent)
        results, simulation = Launch.read(folder).run(read_data(inputs), bind, max_cycles)
        write_files(outputs.parent, {outputs.name: data_bytes(results)})
        if as_json:
            click.echo(
                json.dumps({"cycles": simulation.cycles, "iterations": [run.iterations for run in simulation.runs]})
            )
        else:
            returned = f", returned {results['return']}" if "return" in results else ""
            click.echo(f"{simulation.cycles:,} cycles{returned}; wrote {outputs}")

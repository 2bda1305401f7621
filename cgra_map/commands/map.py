"""cgra-map"""

import json
from pathlib import Path

import click

from cgra_map.commands import common


@click.command(context_settings=common.HELP)
@click.argument("kernel", type=click.Path(path_type=Path))
@click.option("--arch", required=True, metavar="FILE", help="An architecture file, or a preset such as 4x4.yaml.")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), metavar="DIR", help="Where to write.  [default: NAME.mapped]"
)
@click.option("--function", metavar="NAME", help="The function to map, if the file has several.")
@click.option("--inputs", type=click.Path(path_type=Path), metavar="IN.npz", help="Test data; generated if not given.")
@common.unroll_option
@common.time_limit_option
@common.seed_option
@click.option("--alias", "aliases", multiple=True, metavar="arg0,arg1", help="Pointer arguments that may overlap.")
@common.bind_option
@common.max_cycles_option
@click.option("-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="A macro, for C input.")
@click.option("-I", "includes", multiple=True, metavar="DIR", help="An include folder, for C input.")
@common.json_option
@click.version_option(package_name="cgra-map")
def main(
    kernel: Path,
    arch: str,
    output: Path | None,
    function: str | None,
    inputs: Path | None,
    unroll: int | None,
    time_limit: float,
    seed: int,
    aliases: tuple[str, ...],
    overlaps: dict[str, tuple[str, int]],
    max_cycles: int | None,
    defines: tuple[str, ...],
    includes: tuple[str, ...],
    as_json: bool,
) -> None:
    """Map KERNEL (.ll, .bc, .c, .cpp, or a bare .dot or .xml graph) onto an array, verify it, and draw it."""
    if overlaps and not inputs:
        raise click.UsageError("--bind needs --inputs")
    with common.reported_errors():
        with common.progress_line() as progress:
            from arch.read import read_array
            from cgra_map.files import check_folder, read_data
            from cgra_map.pipeline import Options, run_pipeline
            from cgra_map.summary import summary_lines

            folder = output or Path(f"{kernel.stem}.mapped")
            check_folder(folder)
            options = Options(
                function=function,
                inputs=read_data(inputs) if inputs else None,
                unroll=unroll,
                time_limit=time_limit,
                seed=seed,
                aliases=[group.replace(" ", "").lower().split(",") for group in aliases],
                overlaps=overlaps,
                compiler_flags=[f"-D{name}" for name in defines if name] + [f"-I{name}" for name in includes if name],
                max_cycles=max_cycles or Options.max_cycles,
                progress=progress,
            )
            mapping = run_pipeline(kernel, read_array(arch), options)
            progress("writing")
            names, notes = mapping.save(folder)
        report = mapping.report()
        for note in notes:
            click.echo(f"note: {note}", err=True)
        if as_json:
            click.echo(json.dumps(report))
            return
        click.secho(f"{report['kernel']} on {report['arch']}", bold=True)
        for heading, text in [*summary_lines(report), ("written", f"{folder}: {', '.join(names)}")]:
            click.echo(f"  {heading:9} {text}")

"""cgra-map"""

import json
from pathlib import Path
from typing import Any

import click

from cgra_map.api import map_kernel
from cgra_map.commands import common
from cgra_map.commands.process import is_terminal, say
lazy from cgra_map.output.summary import summary_lines


@click.command(context_settings=common.SETTINGS)
@click.argument("kernel", type=click.Path(path_type=Path))
@common.arch_option
@click.option("-o", "--output", type=Path, metavar="DIR", help="Where to write.  [default: NAME.mapped]")
@click.option("--function", metavar="NAME", help="The function to map, if the file has several.")
@click.option("--loop", metavar="FILE:LINE", help="The loop to map, as `#pragma cgra` would mark it.")
@click.option("--inputs", type=Path, metavar="IN.npz", help="Test data; generated if not given.")
@common.unroll_option
@common.mapper_option
@common.fix_option
@common.fast_math_option
@common.time_limit_option
@common.seed_option
@click.option("--alias", "aliases", multiple=True, metavar="arg0,arg1", help="Pointer arguments that may overlap.")
@common.bind_option
@common.max_cycles_option
@common.define_option
@common.include_option
@click.option("--dump-passes", is_flag=True, help="Also write the kernel as it is after each pass.")
@click.option("--emit-c", is_flag=True, help="Also write a C library that runs the kernel on the array.")
@common.json_option
@common.version_option
@common.help_option
def command(
    kernel: Path,
    output: Path | None,
    aliases: tuple[str, ...],
    defines: tuple[str, ...],
    includes: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Map KERNEL (.ll, .bc, .c, .cpp, .mlir, or a bare .dot or .xml graph) onto an array, verify it, and draw it."""
    folder = output or Path(f"{kernel.stem}.mapped")
    alias = [common.with_plain_names(group).split(",") for group in aliases]
    flags = common.compiler_flags(defines, includes)
    with common.progress_line() as progress:
        mapping = map_kernel(kernel, alias=alias, compiler_flags=flags, output=folder, progress=progress, **options)
    if as_json:
        say(json.dumps(mapping.report))
        return
    title = f"{mapping.report['kernel']} on {mapping.report['arch']}"
    say(click.style(title, bold=True) if is_terminal() else title)
    written = f"{len(mapping.files)} files in {folder}; start with report.html"
    for heading, text in [*summary_lines(mapping.report), ("written", written)]:
        say(f"  {heading:9} {text}")

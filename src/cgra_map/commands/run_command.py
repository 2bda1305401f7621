"""cgra-run"""

import sys
from pathlib import Path
from typing import Any

import click

from cgra_map.commands import common
from cgra_map.commands.process import say
lazy from cgra_map.arch.read import read_array
lazy from cgra_map.mapper_file import read_mapper
lazy from cgra_map.pipeline import Options
lazy from cgra_map.program.build import Recipe
lazy from cgra_map.program.session import Session

_ARGUMENTS = "cgra_map.arguments"


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """What follows `--` is the program's."""
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[_ARGUMENTS] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGUMENTS]"]


@click.command(cls=_Command, context_settings=common.SETTINGS)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@common.arch_option
@click.option("-o", "--output", type=Path, metavar="DIR", help="Also write each kernel's mapping, IR and data.")
@click.option("--function", "functions", multiple=True, metavar="NAME", help="A function to run on the array.")
@click.option("--loop", "loops", multiple=True, metavar="FILE:LINE", help="A loop, as `#pragma cgra` would mark it.")
@common.unroll_option
@common.mapper_option
@common.fast_math_option
@common.time_limit_option
@common.seed_option
@common.max_cycles_option
@common.define_option
@common.include_option
@click.option("-l", "libraries", multiple=True, metavar="NAME", help="A library to link with.")
@click.option("-L", "library_folders", multiple=True, metavar="DIR", help="A folder of libraries.")
@click.option("--cflag", "flags", multiple=True, metavar="FLAG", help="For the compiler, as in --cflag=-std=c++20.")
@common.version_option
@common.help_option
def command(
    sources: tuple[Path, ...],
    arch: str,
    output: Path | None,
    functions: tuple[str, ...],
    loops: tuple[str, ...],
    defines: tuple[str, ...],
    includes: tuple[str, ...],
    libraries: tuple[str, ...],
    library_folders: tuple[str, ...],
    flags: tuple[str, ...],
    **mapping: Any,
) -> None:
    """Build a C or C++ program, and run it with its marked loops and chosen functions on the simulated array.

    With nothing marked or chosen, list its hottest loops.
    """
    array, most_cycles = read_array(Path(arch)), mapping["max_cycles"]
    options = Options(
        unroll=None if mapping["unroll"] == "auto" else mapping["unroll"],
        mapper=read_mapper(mapping["mapper"]),
        time_limit=mapping["time_limit"],
        seed=mapping["seed"],
        max_cycles=most_cycles or sys.maxsize,
    )
    link_flags = [*(f"-L{each}" for each in library_folders if each), *(f"-l{each}" for each in libraries if each)]
    recipe = Recipe(sources, [*common.compiler_flags(defines, includes), *flags], link_flags, mapping["fast_math"])
    session = Session(recipe, array, options, common.progress_line, lambda line: say(line, err=True))
    sys.exit(session.run(functions, loops, click.get_current_context().meta[_ARGUMENTS], output))

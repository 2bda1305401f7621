"""cgra-sweep"""

import re
import sys
from pathlib import Path
from typing import Any

import click

from cgra_map.commands import common
from cgra_map.commands.process import is_terminal, say
from cgra_map.dfg.errors import InputError
lazy from cgra_map.sweep import points, run, table
lazy from cgra_map.sweep.baseline import baseline_key, read_baseline, regressions
lazy from cgra_map.sweep.folder import SweepFolder
lazy from cgra_map.viz import pareto

_AXES = {
    "area": ("area_mm2", "estimated area, mm²"),
    "energy": ("energy_pj", "estimated energy, pJ"),
    "cost": ("cost", "array cost"),
}


def _weights(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, float]:
    found = [re.fullmatch(r"(unit|link|register)s?=(\d+\.?\d*|\.\d+)", text.replace(" ", "").lower()) for text in texts]
    if not all(found):
        raise click.BadParameter("write it as unit=1, link=0.5 or register=0.1")
    return {match[1]: float(match[2]) for match in found if match}


@click.command(context_settings=common.SETTINGS)
@click.argument("kernels", metavar="KERNEL...", nargs=-1, required=True, type=Path)
@click.option(
    "--arch", "archs", multiple=True, required=True, metavar="FILE", help="An array or preset; repeat for more."
)
@click.option("-o", "--output", required=True, type=Path, metavar="DIR", help="Where to write, and to resume from.")
@click.option("--baseline", type=Path, metavar="FILE", help="An earlier results.csv; fail on any that is now worse.")
@click.option("--vary", multiple=True, metavar="KEY=A,B", help="Try each value of a field of the arrays.")
@click.option(
    "--weight", multiple=True, metavar="PART=COST", callback=_weights, help="The cost of a unit, link or register."
)
@click.option(
    "--plot",
    "axis",
    type=click.Choice(list(_AXES), case_sensitive=False),
    help="What to plot cycles against.  [default: area, or cost with --weight]",
)
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Local processes.  [default: one for each core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--function", metavar="NAME", help="The function to map in every kernel, if they have several.")
@click.option(
    "--mapper",
    "mapper_names",
    multiple=True,
    default=["auto"],
    metavar="NAME",
    help="auto, cpsat, anneal or FILE.py:FUNCTION; repeat to compare them.",
)
@common.unroll_option
@common.fix_option
@common.fast_math_option
@common.time_limit_option
@common.seed_option
@common.define_option
@common.include_option
@common.version_option
@common.help_option
def command(
    kernels: tuple[Path, ...],
    archs: tuple[str, ...],
    output: Path,
    baseline: Path | None,
    vary: tuple[str, ...],
    weight: dict[str, float],
    axis: str | None,
    jobs: int | None,
    scheduler: str | None,
    mapper_names: tuple[str, ...],
    defines: tuple[str, ...],
    includes: tuple[str, ...],
    fast_math: bool,
    **options: Any,
) -> None:
    """Map every KERNEL on every array, and tabulate and plot the results."""
    mappers = points.read_mappers(mapper_names)
    arrays = points.read_arrays(archs, vary, len(kernels) * len(mappers))
    flags = common.compiler_flags(defines, includes)
    grid = [
        points.Point(kernel, name, mapper, array.description.model_dump_json(), options)
        for kernel in points.read_kernels(kernels, options["function"], flags, fast_math)
        for name, array in arrays.items()
        for mapper in mappers
    ]
    promised = read_baseline(baseline) if baseline else {}
    compared = {baseline_key(point.kernel.name, point.arch, point.mapper.name) for point in grid} & set(promised)
    if baseline and not compared:
        raise InputError(f"{baseline}: has no verified row for any of these kernels on these arrays")
    folder = SweepFolder(output, [*kernels, *map(Path, archs)], baseline, may_plot=len(arrays) > 1)
    results = run.run_points(grid, folder.points, jobs, scheduler, lambda message: say(message, err=True))

    costs = {name: points.array_cost(array, points.DEFAULT_WEIGHTS | weight) for name, array in arrays.items()}
    rows = [table.row_of(point, result, costs[point.arch]) for point, result in zip(grid, results, strict=True)]
    column, label = _AXES[axis or ("cost" if weight else "area")]
    designs: dict[str, list[pareto.Design]] = {}
    for row in filter(lambda row: row["cycles"], rows):
        designs.setdefault(row["kernel"], []).append((row[column], row["cycles"], table.design_name(row)))
    plot = pareto.plot_svg(designs, label) if designs and len(arrays) > 1 else None
    worse = list(regressions(rows, promised))
    written = folder.write(table.csv_text(rows), plot, supersedes_baseline=not worse and compared == set(promised))

    say(table.printed_table(rows, is_terminal()))
    if plot:
        say(f"Pareto front: {'; '.join(name for *_, name in pareto.pareto_front(pareto.overall(designs)))}")
    if baseline:
        say(f"compared {len(compared)} of {len(grid)} points with {baseline}")
    say(f"written {output}: {', '.join(written)}")
    failures = [
        f"{row['kernel']} on {table.design_name(row)}: {row['note']}" for row in rows if row["verdict"] == "failed"
    ]
    for problem in failures + worse:
        say(f"error: {problem}", err=True)
    sys.exit(int(bool(worse if baseline else failures)))

"""The options and the progress line that the commands share."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
lazy from importlib.metadata import version

import click
lazy from rich.console import Console
lazy from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from cgra_map.api import MAX_UNROLL
from cgra_map.commands.process import say

SETTINGS = {"help_option_names": ["-h", "--help"], "show_default": True}


def _printing_flag(
    *names: str, text: Callable[[click.Context], str], help: str
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Like click's own --help and --version, which fail on a closed pipe."""

    def show(context: click.Context, _option: click.Parameter, is_given: bool) -> None:
        if is_given:
            say(text(context))
            context.exit()

    return click.option(*names, is_flag=True, is_eager=True, expose_value=False, callback=show, help=help)


def _version(context: click.Context) -> str:
    return f"{context.info_name}, version {version('cgra-map')}"


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Shows the latest message, on a terminal only."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    # No refresh thread, since child processes are forked while this is shown.
    with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as progress:
        task = progress.add_task("starting", total=None)
        yield lambda message: progress.update(task, description=message, refresh=True)


def _unroll(_context: click.Context, _option: click.Parameter, text: str) -> int | str:
    if text.lower() != "auto" and not (text.isdecimal() and 1 <= int(text) <= MAX_UNROLL):
        raise click.BadParameter(f"give auto, or a whole number from 1 to {MAX_UNROLL}")
    return int(text) if text.isdecimal() else "auto"


def compiler_flags(defines: tuple[str, ...], includes: tuple[str, ...]) -> list[str]:
    return [f"-D{name}" for name in defines if name] + [f"-I{name}" for name in includes if name]


def with_plain_names(text: str) -> str:
    """Without spaces, and with argN in lower case. The source's own names keep their case."""
    return re.sub(r"(?i)\barg\d+\b", lambda name: name[0].lower(), text.replace(" ", ""))


def _overlaps(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, tuple[str, int]]:
    found = [re.fullmatch(r"([\w.\[\]]+)=([\w.\[\]]+)([+-]\d+)?", with_plain_names(text)) for text in texts]
    if not all(found):
        raise click.BadParameter("write it as arg1=arg0+BYTES")
    return {match[1]: (match[2], int(match[3] or 0)) for match in found if match}


version_option = _printing_flag("--version", text=_version, help="Show the version and exit.")
help_option = _printing_flag("-h", "--help", text=click.Context.get_help, help="Show this message and exit.")


def _fixed(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, int | float]:
    values: dict[str, int | float] = {}
    for text in texts:
        name, _, number = map(str.strip, text.partition("="))
        try:
            value = int(number, 0) if re.fullmatch(r"[+-]?(0[xX]\w+|0|[1-9]\d*)", number) else float(number)
        except ValueError:
            raise click.BadParameter(f"write it as n=64, not {text}") from None
        if values.setdefault(name, value) != value:
            raise click.BadParameter(f"{name} is given two values")
    return values


fix_option = click.option(
    "--fix",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_fixed,
    help="Map for this one value of a scalar argument; a launch with another is refused.",
)
fast_math_option = click.option(
    "--fast-math", is_flag=True, help="Let float sums and products of C input be regrouped."
)
unroll_option = click.option(
    "--unroll",
    default="auto",
    metavar="auto|N",
    callback=_unroll,
    help="Copies of the loop body; 1 turns unrolling off.",
)
mapper_option = click.option(
    "--mapper",
    default="auto",
    metavar="auto|cpsat|anneal",
    help="What places and routes; or your own, as FILE.py:FUNCTION.",
)
arch_option = click.option(
    "--arch", required=True, metavar="FILE", help="An architecture file, or a preset such as 4x4.yaml."
)
time_limit_option = click.option(
    "--time-limit",
    default=60.0,
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    help="For the search; the best mapping so far is kept.",
)
seed_option = click.option(
    "--seed", default=0, type=click.IntRange(0), metavar="N", help="The same seed gives the same mapping."
)
bind_option = click.option(
    "--bind",
    multiple=True,
    metavar="arg1=arg0+BYTES",
    callback=_overlaps,
    help="Make two buffers of the data overlap.",
)
max_cycles_option = click.option(
    "--max-cycles", type=click.IntRange(1), metavar="N", help="Give up on a simulation after this many cycles."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
define_option = click.option("-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="A macro, for C input.")
include_option = click.option("-I", "includes", multiple=True, metavar="DIR", help="An include folder, for C input.")

"""A sweep's results as rows: the CSV file, the printed table, and the comparison with a baseline."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.table import Table
from rich.text import Text

from cgra_map.dfg.errors import InputError, read_text
from cgra_map.sweep.points import Point

Row = dict[str, Any]
Baseline = dict[tuple[str, str], tuple[str, int]]  # (kernel, arch) -> the figure to hold, and its value

_FIGURES = ("ii", "lower_bound", "unroll", "operations", "cycles", "utilisation")
_ACTIVITY = ("operations_fired", "hops", "register_reads", "register_writes", "loads", "stores")
_COLUMNS = ("kernel", "arch", *_FIGURES, "verdict", "seconds", "cost", *_ACTIVITY, "note")
_SHOWN = {
    "kernel": "kernel",
    "arch": "array",
    "ii": "II",
    "lower_bound": "bound",
    "unroll": "unroll",
    "cycles": "cycles",
}
_SHOWN |= {"utilisation": "used", "verdict": "verdict", "seconds": "s"}


def row_of(point: Point, result: dict[str, Any], cost: float) -> Row:
    row = {"kernel": point.kernel.name, "arch": point.arch, "cost": cost} | (result.get("activity") or {})
    row |= {name: result.get(name) for name in (*_FIGURES, "seconds")}
    note = result.get("error") or (result["stopped_by"] and f"cut short by the {result['stopped_by']}")
    return row | {"verdict": "failed" if "error" in result else "verified", "note": note}


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def csv_text(rows: list[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([_COLUMNS, *([_inert(row.get(name)) for name in _COLUMNS] for row in rows)])
    return text.getvalue()


def printed_table(rows: list[Row]) -> Table:
    table = Table(box=None, pad_edge=False)
    for name, heading in _SHOWN.items():
        table.add_column(heading, justify="left" if name in ("kernel", "arch", "verdict") else "right", overflow="fold")
    for row in rows:
        shown = row | {"utilisation": row["utilisation"] and f"{row['utilisation']:.0%}"}
        table.add_row(*(Text("-" if shown[name] is None else str(shown[name])) for name in _SHOWN))
    return table


def read_baseline(path: Path) -> Baseline:
    """An earlier results.csv. Rows that had failed promise nothing; a bare graph is held to its II."""
    try:
        lines = list(enumerate(csv.reader(io.StringIO(read_text(path))), 1))
    except csv.Error as error:
        raise InputError(f"{path}: not valid CSV: {error}") from None
    (_, header), *body = [(number, cells) for number, cells in lines if any(map(str.strip, cells))] or [(0, [])]
    names = [name.strip().lower() for name in header]
    if not {"kernel", "arch", "cycles"} <= set(names):
        raise InputError(f"{path}: the first row must name the columns kernel, arch and cycles, separated by commas")
    baseline = {}
    for number, cells in body:
        row = dict(zip(names, map(str.strip, cells), strict=False))
        figure = "cycles" if row.get("cycles") else "ii"
        if row.get("verdict", "").lower() != "failed":
            if not row.get(figure, "").isdecimal() or not {"kernel", "arch"} <= set(row):
                raise InputError(f"{path}:{number}: expected a kernel, an arch and a whole number of cycles")
            baseline[row["kernel"], row["arch"]] = figure, int(row[figure])
    return baseline


def baseline_key(kernel: str, arch: str) -> tuple[str, str]:
    return str(_inert(kernel)), str(_inert(arch))


def regressions(rows: list[Row], baseline: Baseline) -> Iterator[str]:
    for row in rows:
        if promise := baseline.get(baseline_key(row["kernel"], row["arch"])):
            (figure, most), where = promise, f"{row['kernel']} on {row['arch']}"
            if row["verdict"] != "verified":
                yield f"{where} no longer verifies"
            elif (row[figure] or 0) > most:
                yield f"{where} has {figure} {row[figure]}, above the baseline's {most}"

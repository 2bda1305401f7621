"""The few lines that the terminal shows about a mapping."""

from typing import Any


def _verdict(report: dict[str, Any]) -> str:
    if not report["executed"]:
        return "the rule check passed; nothing was executed, since a bare graph has no data"
    sets = f"{report['data_sets']} data set{'s' * (report['data_sets'] > 1)}"
    match = "matches the original code" + " within fast-math tolerance" * report["fast_math"]
    unused = report["accesses"] - report["accesses_run"]
    return (
        f"obeys the array's rules, and {match} on {sets}"
        + f" ({unused} of {report['accesses']} accesses never ran)" * bool(unused)
    )


def result_lines(report: dict[str, Any]) -> list[tuple[str, str]]:
    """Each line's heading and text."""
    proof = "optimal for this graph" if report["optimal"] else "not proven optimal"
    unrolled = f"unrolled {report['unroll']}x, " * (report["unroll"] > 1)
    lines = [
        ("II", f"{report['ii']}, {proof}"),
        ("bound", f"{report['lower_bound']}, set by {report['bound_set_by']}"),
        ("graph", f"{unrolled}{report['operations']} operations, {report['utilisation']:.0%} of the slots"),
    ]
    if len(stages := report["configurations"]) > 1:
        lines.append(
            ("runs as", f"{len(stages)} configurations, with II {', '.join(str(each['ii']) for each in stages)}")
        )
    if report["executed"]:
        lines.append(("cycles", f"{report['cycles']:,} on the {report['data']} data"))
        if report["stall_cycles"]:
            remedy = "raise `memory: banks`, or change `interleave`"
            lines.append(("stalls", f"{report['stall_cycles']:,} of those cycles are bank conflicts; {remedy}"))
    elif report["unknown_opcodes"]:
        lines.append(("opcodes", f"unknown, so placed on any tile: {', '.join(report['unknown_opcodes'])}"))
    if report["stopped_by"]:
        lines.append(("search", f"cut short by the {report['stopped_by']}; this is the best mapping found until then"))
    return [*lines, ("verified", _verdict(report))]


def summary_lines(report: dict[str, Any]) -> list[tuple[str, str]]:
    """The result, with the reasons for its II after the bound."""
    lines = result_lines(report)
    reasons = [
        line
        for limit in report["limits"]
        for line in (("limit", f"{limit['kind']}: {limit['cause']}"), ("to lift", limit["remedy"]))
    ]
    return [*lines[:2], *reasons, *lines[2:]]

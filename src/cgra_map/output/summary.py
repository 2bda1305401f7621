"""The few lines that the terminal and the report show about a mapping, from the figures of report.json."""

from typing import Any

from cgra_map.output.estimates import estimate_lines

Line = tuple[str, str]  # a heading and its text
Report = dict[str, Any]

_MOST_GAPS = 3
_MOST_LISTED = 12


def _search_lines(report: Report) -> list[Line]:
    if not report["stopped_by"]:
        return []
    return [("search", f"cut short by the {report['stopped_by']}; this is the best mapping found until then")]


def _speed_lines(report: Report) -> list[Line]:
    """What the whole kernel costs on the data."""
    if not report["executed"]:
        return []
    cycles = f"{report['cycles']:,} on the {report['data']} data"
    if arguments := report["arguments"]:
        cycles += ", with " + ", ".join(f"{name} = {value}" for name, value in arguments.items())
    if report["stall_cycles"]:
        cycles += f"; {report['stall_cycles']:,} of them are stalls"
    lines = [("cycles", cycles)]
    if iterations := report["source_iterations"]:
        each = report["cycles_per_iteration"]
        lines.append(
            ("speed", f"{each:,.{2 if each >= 0.1 else 3}f} cycles for each of {iterations:,} source iterations")
        )
    rate, peak = report["useful_per_cycle"], report["peak_per_cycle"]
    lines.append(("useful", f"{rate:,.2f} operations a cycle, {rate / peak:.0%} of the array's peak of {peak:,}"))
    return lines


def _graph_text(figures: Report) -> str:
    unrolled = f"unrolled {figures['unroll']}x, " if figures["unroll"] > 1 else ""
    operations, share = f"{unrolled}{figures['operations']} operations", f"{figures['utilisation']:.0%}"
    if figures["slots"] == figures["operations"]:
        return f"{operations}, {share} of the slots"
    return f"{operations} in {figures['slots']} slots, {share} of them"


def configuration_lines(figures: Report, which: str = "") -> list[Line]:
    """One configuration's II, and the reasons for it."""
    proof = "optimal for this graph" if figures["optimal"] else "not proven optimal"
    if figures["ii"] == figures["lower_bound"] and not figures["optimal"]:
        proof = "at the bound, but banks stall it"
    lines = [
        ("II", f"{figures['ii']}, {proof}{which}"),
        ("mapper", figures["mapper"]),
        ("bound", f"{figures['lower_bound']}, set by {figures['bound_set_by']}"),
    ]
    for each in figures["proofs"]:
        clash = f": {' and '.join(each['resources'])} run out" if each["resources"] else ""
        lines.append(("proved", f"no mapping has II {each['ii']}{clash}"))
    for limit in figures["limits"]:
        lines += [("limit", f"{limit['kind']}: {limit['cause']}"), ("to lift", limit["remedy"])]
    return [*lines, ("graph", _graph_text(figures))]


def _plan_lines(report: Report) -> list[Line]:
    lines = []
    for nest in report["nests"][:_MOST_LISTED]:
        obstacle = f"; no more, since {nest['obstacle']}" if nest["obstacle"] else ""
        lines.append(("loops", f"{nest['place']}: {nest['done']}{obstacle}"))
    if ranges := report["tiled_for"]:
        sizes = ", ".join(f"{name} from {low:,} to {high:,}" for name, (low, high) in ranges.items())
        lines.append(("sizes", f"the tiled form runs for {sizes}; a test at launch gives others the plain form"))
    if len(stages := report["configurations"]) > 1:
        iis = [str(each["ii"]) for each in stages[:_MOST_LISTED]]
        more = ", ..." if len(stages) > len(iis) else ""
        switches = sum(each.get("runs", 1) for each in stages) - 1
        lines.append(
            ("runs as", f"{len(stages)} configurations, with II {', '.join(iis)}{more}; switches: {switches:,}")
        )
    if names := ", ".join(report["in_integers"]):
        lines.append(("floats", f"the array lacks {names}, so each takes dozens of integer operations, or hundreds"))
    if names := ", ".join(report["expanded"]):
        accuracy = "within 2 ULP; the verifier compares with that same code"
        lines.append(("expanded", f"{names} into the array's own operations, {accuracy}"))
    return lines


def _verified_lines(report: Report) -> list[Line]:
    match = (
        "matches the original code within fast-math tolerance" if report["fast_math"] else "matches the original code"
    )
    sets = "1 data set" if report["data_sets"] == 1 else f"{report['data_sets']} data sets"
    lines = [("verified", f"obeys the array's rules, and {match} on {sets}")]
    gaps = report["gaps"]
    lines += [("untested", gap) for gap in gaps[:_MOST_GAPS]]
    if len(gaps) > _MOST_GAPS:
        lines.append(("untested", f"and {len(gaps) - _MOST_GAPS} more; see `gaps` in report.json"))
    return lines


def _bare_lines(report: Report) -> list[Line]:
    lines = []
    if report["unknown_opcodes"]:
        lines.append(("opcodes", f"unknown, so placed on any tile: {', '.join(report['unknown_opcodes'])}"))
    return [*lines, ("verified", "the rule check passed; nothing was executed, since a bare graph has no data")]


def opening_lines(report: Report) -> list[Line]:
    return [*_search_lines(report), *_speed_lines(report)]


def closing_lines(report: Report) -> list[Line]:
    if not report["executed"]:
        return [*_plan_lines(report), *_bare_lines(report)]
    return [*_plan_lines(report), *estimate_lines(report), *_verified_lines(report)]


def summary_lines(report: Report) -> list[Line]:
    """II and its reasons are those of the configuration that takes the most cycles."""
    stages, which = report["configurations"], ""
    if len(stages) > 1:
        share = stages[report["longest"] - 1]["cycles"] / report["cycles"]
        which = f", in configuration {report['longest']}, which takes {share:.0%} of the cycles"
    return [*opening_lines(report), *configuration_lines(report, which), *closing_lines(report)]

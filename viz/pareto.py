"""Cycles against area, energy or another cost, with the designs that nothing beats on both."""

import io
import math
from statistics import geometric_mean

lazy from matplotlib import rc_context
lazy from matplotlib.figure import Figure

Design = tuple[float, float, str]  # cost, cycles, name

_MOST_PANELS = 24


def pareto_front(designs: list[Design]) -> list[Design]:
    front: list[Design] = []
    for design in sorted(designs):
        if not front or design[1] < front[-1][1]:
            front.append(design)
    return front


def _mean(figures: list[float]) -> float:
    return geometric_mean(figures) if all(figures) and len(set(figures)) > 1 else min(figures)


def overall(by_kernel: dict[str, list[Design]]) -> list[Design]:
    """The geometric mean over the kernels, for each array that runs them all."""
    by_name: dict[str, list[Design]] = {}
    for designs in by_kernel.values():
        for design in designs:
            by_name.setdefault(design[2], []).append(design)
    return [
        (_mean([cost for cost, _, _ in each]), _mean([cycles for _, cycles, _ in each]), name)
        for name, each in by_name.items()
        if len(each) == len(by_kernel)
    ]


def plot_svg(by_kernel: dict[str, list[Design]], cost_label: str) -> str:
    small = list(by_kernel.items())[:_MOST_PANELS] if len(by_kernel) > 1 else []
    rows = math.ceil(len(small) / 4)
    with rc_context({"text.parse_math": False, "svg.fonttype": "none"}):
        figure = Figure(figsize=(11, 5 + 2 * rows), layout="constrained")
        grid = figure.add_gridspec(1 + rows, 4, height_ratios=[5] + [2] * rows)
        title = "geometric mean of all kernels" if small else next(iter(by_kernel))
        panels = [(grid[0, :], title, overall(by_kernel))]
        panels += [(grid[1 + at // 4, at % 4], name, designs) for at, (name, designs) in enumerate(small)]
        for position, (place, name, designs) in enumerate(panels):
            axes, front = figure.add_subplot(place), pareto_front(designs)
            axes.plot([d[0] for d in designs], [d[1] for d in designs], "o", color="#999999", label="array")
            axes.step(
                [d[0] for d in front], [d[1] for d in front], "o-", where="post", color="#d62728", label="Pareto front"
            )
            axes.set(
                title=name,
                xlabel=cost_label,
                ylabel="cycles",
                ylim=(0, 1.15 * max((d[1] for d in designs), default=1)),
            )
            if not position:
                axes.margins(x=0.3)
                axes.legend()
                for turn, (cost, cycles, label) in enumerate(sorted(designs) if len(designs) <= 12 else front):
                    offset = (4, -13 if turn % 2 else 6)  # neighbours' labels would overlap on one side
                    axes.annotate(label, (cost, cycles), xytext=offset, textcoords="offset points", fontsize=8)
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()

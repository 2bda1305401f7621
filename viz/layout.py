"""Runs Graphviz, in a process of its own since it can crash or take very long."""

from dataclasses import dataclass
from functools import partial

lazy import pygraphviz

from cgra_map.dfg.isolation import ChildDiedError, isolated

_LAYOUT_SECONDS = 20
_POINTS_PER_INCH = 72

Point = tuple[float, float]


class NoPictureError(Exception):
    pass


@dataclass(frozen=True)
class Layout:
    """In points, with y downward."""

    svg: str
    boxes: dict[str, tuple[float, float, float, float]]  # by node: its centre, width and height
    curves: dict[str, list[Point]]  # by an edge's id: Bézier points, from its source to the tip of its arrow


def _point(text: str) -> Point:
    x, y = text.split(",")[-2:]
    return round(float(x), 1), -round(float(y), 1)


def _curve(position: str) -> list[Point]:
    """Graphviz puts an arrow's tip first: after `e,` at the curve's end, and after `s,` at its start."""
    tip, *words = position.split()
    points = list(map(_point, words))
    return [*(points if tip.startswith("e,") else reversed(points)), _point(tip)]


def _run_graphviz(dot: str) -> Layout:
    graph = pygraphviz.AGraph(string=dot)
    graph.layout(prog="dot")
    boxes = {}
    for node in graph.nodes():
        width, height = (float(node.attr[side]) * _POINTS_PER_INCH for side in ("width", "height"))
        boxes[str(node)] = (*_point(node.attr["pos"]), width, height)
    drawn = (edge.attr for edge in graph.edges())
    curves = {each["id"]: _curve(each["pos"]) for each in drawn if each.get("id") and each.get("pos")}
    return Layout(graph.draw(format="svg").decode(), boxes, curves)


def lay_out(dot: str) -> Layout:
    try:
        return isolated(partial(_run_graphviz, dot), _LAYOUT_SECONDS)
    except (ImportError, OSError, ValueError, ChildDiedError) as error:
        raise NoPictureError(f"Graphviz could not draw the graph: {error}") from None

"""The annotated graph, as DOT and as SVG."""

import html
from collections.abc import Collection
from functools import partial

import pydot

from cgra_map.arch.program.tiles import Instruction, TileProgram
from cgra_map.dfg.graph import Graph, Immediate, Node
from cgra_map.dfg.isolation import ChildDiedError, isolated
from cgra_map.dfg.operations import LOADS, OPERATIONS, STORES, operand_types

_FONT = "Helvetica"
_CRITICAL = "#d62728"
_FILLS = {"memory": "#c7e9c0", "address": "#deebf7", "control": "#fff2cc", "data": "#ffffff"}
_EDGE_STYLES = {
    "value": {"color": "#444444"},
    "predicate": {"color": "#d98c00", "arrowhead": "odot"},
    "carried": {"color": "#1f5fbf", "style": "dashed"},
    "order": {"color": "#8e44ad", "style": "dotted", "arrowhead": "empty"},
}
_LEGEND = {
    "value": "──▶ value",
    "predicate": "──o predicate",
    "carried": "- - ▶ to the next iteration",
    "order": "····▷ order, no value",
}
_LAYOUT_SECONDS = 20
_DETAILED_NODES = 80


def _markup(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return html.escape(printable).replace("\\", "&#92;&#92;").replace("]", "&#93;") or " "


def _quoted(text: str) -> str:
    return '"' + "".join(letter if letter.isprintable() and letter not in '"\\' else " " for letter in text) + '"'


def category(node: Node) -> str:
    if node.opcode in LOADS | STORES:
        return "memory"
    is_steering = node.opcode in OPERATIONS and OPERATIONS[node.opcode].unit in ("grant", "return", "constant")
    return "control" if is_steering and node.purpose == "data" else node.purpose


def operation_text(node: Node, is_executable: bool) -> str:
    """The opcode with its immediates."""
    if not is_executable:
        return node.opcode
    types = operand_types(node.opcode, node.type, node.source, len(node.operands))
    immediates = [
        each.show(type_) for each, type_ in zip(node.operands, types, strict=True) if isinstance(each, Immediate)
    ]
    return " ".join([node.opcode, *immediates])


def _label(node: Node, placed: Instruction, is_executable: bool) -> str:
    place = f"node {placed.id} · tile ({placed.tile[0]},{placed.tile[1]}) · cycle {placed.time}"
    return (
        f"<<b>{_markup(node.role)}</b><br/>{_markup(operation_text(node, is_executable))}<br/>"
        f'<font point-size="9" color="#555555">{place}</font>>'
    )


def _caption(title: str, has_critical: bool) -> str:
    keys = [(_EDGE_STYLES[kind]["color"], text) for kind, text in _LEGEND.items()]
    if has_critical:
        keys.append((_CRITICAL, "━━▶ the recurrence that bounds II"))
    lines = "".join(f'<td><font color="{color}">{text}</font></td>' for color, text in keys)
    fills = "".join(f'<td bgcolor="{color}" border="1">{kind}</td>' for kind, color in _FILLS.items())
    heading = f'<td colspan="5"><font point-size="18"><b>{_markup(title)}</b></font></td>'
    return f'<<table border="0" cellspacing="6"><tr>{heading}</tr><tr>{lines}</tr><tr>{fills}</tr></table>>'


def annotated_dot(graph: Graph, program: TileProgram, title: str, critical: Collection[tuple[int, int]]) -> str:
    """`critical` has the (source, target) pairs of the recurrence that sets the bound."""
    picture = pydot.Dot(
        "dfg", graph_type="digraph", label=_caption(title, bool(critical)), labelloc="t", fontname=_FONT
    )
    picture.set_graph_defaults(ranksep=0.35, nodesep=0.3)
    if len(graph.nodes) > _DETAILED_NODES:
        picture.set_graph_defaults(splines="line", nslimit=1, nslimit1=1, mclimit=0.2)
    picture.set_node_defaults(shape="box", style='"rounded,filled"', fontname=_FONT, fontsize=11)
    picture.set_edge_defaults(fontname=_FONT, fontsize=9, arrowsize=0.7)
    on_cycle, operations = {source for source, _ in critical}, program.operations
    for number, node in graph.nodes.items():
        attributes = {"opcode": _quoted(node.opcode), "role": _quoted(node.role), "id": f"n{number}"}
        attributes |= {
            "label": _label(node, operations[number], graph.executable),
            "tooltip": _quoted(str(node.location)),
        }
        attributes |= {"color": _CRITICAL, "penwidth": "2.5"} if number in on_cycle else {}
        picture.add_node(pydot.Node(f"n{number}", None, fillcolor=_FILLS[category(node)], **attributes))

    def connect(source: int, target: int, distance: int, kind: str, **extra: str) -> None:
        attributes = _EDGE_STYLES[kind] | extra | {"kind": kind, "distance": str(distance)}
        if distance:
            attributes |= {"constraint": "false"} | ({"xlabel": f'"{distance} later"'} if distance > 1 else {})
        if (source, target) in critical:
            attributes |= {"color": _CRITICAL, "penwidth": "2.5"}
        picture.add_edge(pydot.Edge(f"n{source}", f"n{target}", None, **attributes))

    for user, position, use in graph.edges():
        steers = (graph.nodes[user].opcode, position) in (("grant_predicate", 1), ("sel", 0))
        connect(
            use.node,
            user,
            use.distance,
            "carried" if use.distance else "predicate" if steers else "value",
            operand=str(position),
        )
    for order in graph.orders:
        connect(order.before, order.after, order.distance, "order")
    return picture.to_string()


def _lay_out(dot: str) -> str:
    import pygraphviz

    return str(pygraphviz.AGraph(string=dot).draw(format="svg", prog="dot").decode())


class NoPictureError(Exception):
    pass


def render_svg(dot: str) -> str:
    try:
        return isolated(partial(_lay_out, dot), _LAYOUT_SECONDS)
    except (ImportError, OSError, ValueError, ChildDiedError) as error:
        raise NoPictureError(f"Graphviz could not draw the graph: {error}") from None

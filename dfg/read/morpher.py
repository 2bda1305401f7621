"""Bare graphs in Morpher's XML.

    <Node idx="6" CONST="4"><OP>ADD</OP><Outputs><Output idx="7" nextiter="0" type="I1"/></Outputs></Node>

An edge is listed on its producer, and again, with less detail, as an `<Input>` of its consumer.
An element or attribute is read, or is known not to affect a mapping, or is refused.
"""

import re
from pathlib import Path

from lxml import etree

from cgra_map.dfg.errors import InputError
from cgra_map.dfg.read.listing import ANY_POSITION, PREDICATE_POSITION, ListedEdge, ListedNode, Listing, our_opcode

_INPUTS, _OUTPUTS = ("Input", "MyInput"), ("Output", "MyOutput")  # the second of each, in synthetic graphs
# The attributes and the children that each element may have.
_SCHEMA: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "file": ((), ("MutexBB", "DFG")),
    "MutexBB": ((), ("BB1",)),
    **dict.fromkeys(("BB1", "BB2"), (("name",), ("BB2",))),
    "DFG": (("count",), ("Node", "MutexBB")),
    "Node": (
        ("idx", "ASAP", "ALAP", "BB", "CONST"),
        ("OP", "Inputs", "Outputs", "RecParents", "BasePointerName", "GEPOffset"),
    ),
    "OP": ((), ()),
    "BasePointerName": (("size",), ()),
    "GEPOffset": ((), ()),
    "Inputs": ((), _INPUTS),
    "Outputs": ((), _OUTPUTS),
    "RecParents": ((), ("RecParent",)),
    **dict.fromkeys((*_INPUTS, "RecParent"), (("idx",), ())),
    **dict.fromkeys(_OUTPUTS, (("idx", "nextiter", "type", "NPB"), ())),
}
_ORDER = "PS"
# The operands that each type of edge feeds.
_POSITIONS = {"I1": [0], "I2": [1], "I3": [0, 1], "P": [PREDICATE_POSITION], _ORDER: [ANY_POSITION], "": [ANY_POSITION]}


def _parse(text: str, path: Path) -> etree._Element:
    # Morpher writes two roots, and attributes with no space between them.
    body = re.sub(r'(="[^"<>]*")(?=\w)', r"\1 ", re.sub(r"<\?xml.*?\?>", "", text))
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(f"<file>{body}</file>".encode(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"{path}:{error.lineno}: not valid XML: {error.msg}") from None
    if len(root) == 1 and root[0].find("DFG") is not None:
        root = root[0]  # the one root that makes the file well-formed, whatever its name
        root.tag = "file"
    for element in root.iter():
        attributes, children = _SCHEMA[element.tag]
        unknown = [f"attribute {name!s}" for name in element.attrib if name not in attributes]
        unknown += [f"element <{child.tag}>" for child in element if child.tag not in children]
        if unknown:
            raise InputError(f"{path}:{element.sourceline}: the {unknown[0]} is not part of Morpher's format here")
    return root


def _edges(listing: Listing, node: etree._Element) -> list[ListedEdge]:
    name, edges = node.get("idx", ""), []
    for output in node.iter(*_OUTPUTS):
        kind, distance = output.get("type", ""), listing.distance(output.get("nextiter", "0"), "nextiter")
        if kind not in _POSITIONS:
            raise listing.refusal(f"an output of node {name} has the type {kind}; the types are I1, I2, I3, P and PS")
        edges += [ListedEdge(name, output.get("idx", ""), distance, at, kind == _ORDER) for at in _POSITIONS[kind]]
    return edges + [ListedEdge(name, parent.get("idx", ""), 1, is_order=True) for parent in node.iter("RecParent")]


def _add_constant(listing: Listing, consumer: str, position: int) -> None:
    name = f"<constant of {consumer}>"
    listing.nodes[name] = ListedNode(name, "constant", f"constant of {consumer}", folds=True)
    listing.edges.append(ListedEdge(name, consumer, 0, position))


def read_morpher(text: str, path: Path) -> Listing:
    graphs, listing = _parse(text, path).findall("DFG"), Listing(path)
    if len(graphs) != 1:
        raise listing.refusal("expected exactly one <DFG>")
    nodes, spellings = graphs[0].findall("Node"), dict[str, str]()
    if (count := graphs[0].get("count", str(len(nodes))).strip()) != str(len(nodes)):
        raise listing.refusal(f"<DFG> has count={count}, but {len(nodes)} nodes")
    for node in nodes:
        name, spelling = node.get("idx", ""), (node.findtext("OP") or "").strip()
        if not name or not spelling or len(node.findall("OP")) > 1:
            raise InputError(f"{path}:{node.sourceline}: a node needs an idx and one <OP>")
        if name in spellings:
            raise listing.reused(name, spellings[name], spelling)
        spellings[name] = spelling
        # Morpher's SELECT has no condition: it passes on whichever input is valid.
        listing.nodes[name] = ListedNode(name, "phi" if spelling.upper() == "SELECT" else our_opcode(spelling))
        listing.edges += _edges(listing, node)
    joined = {(edge.source, edge.target) for edge in listing.edges}
    with_second_operand = {edge.target for edge in listing.edges if edge.position == 1}
    for name, node in zip(spellings, nodes, strict=True):
        for source in (each.get("idx", "") for each in node.iter(*_INPUTS)):
            if (source, name) not in joined:
                raise listing.refusal(f"node {name} lists the input {source}, but no node {source} has that output")
        if node.get("CONST") is not None:
            _add_constant(listing, name, 0 if name in with_second_operand else 1)
    return listing

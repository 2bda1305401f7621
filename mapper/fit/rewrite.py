"""Copies a graph node by node, with each replaced by whatever a rule makes of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from cgra_map.dfg import scalars
from cgra_map.dfg.graph import Graph, Immediate, Node, Operand, Order, Use
from cgra_map.dfg.operations import LOADS, RETURNS, STORES
from cgra_map.dfg.scalars import BOOL


@dataclass(frozen=True)
class New:
    """A node to be made. It is true exactly when its operands are."""

    opcode: str
    type: str
    source: str
    operands: tuple[Term, ...]


Term = New | Operand
Rule = Callable[[Node], Term | Node]

COPY = "copy"  # an opcode that `without_copies` removes


def new(opcode: str, type_: str, *operands: Term | int | float) -> New:
    """`type_` is that of the operands; a compare's result is a Boolean."""
    terms = tuple(
        Immediate(scalars.to_bits(each, type_)) if isinstance(each, int | float) else each for each in operands
    )
    return New(opcode, BOOL if opcode[1:4] == "cmp" or opcode == "not" else type_, type_, terms)


def constant_of(term: Term) -> int | None:
    return term.number if isinstance(term, Immediate) and term.symbol is None else None


def as_new(node: Node) -> New:
    return New(node.opcode, node.type, node.source, node.operands)


def has_effect(node: Node) -> bool:
    return node.opcode in LOADS | STORES | RETURNS


def _part_of(whole: Node, term: New) -> Node:
    """Without its operands."""
    part = Node(term.opcode, (), whole.location, term.type, term.source, whole.role)
    return replace(part, purpose=whole.purpose, lineage=whole.lineage)


def node_for(graph: Graph, term: New, like: Node) -> Node:
    """`like`, changed to compute the term. The nodes that it needs are added to the graph."""
    added: dict[int, Use] = {}  # a term can occur many times in another

    def operand(each: Term) -> Operand:
        if not isinstance(each, New):
            return each
        if id(each) not in added:
            operands = tuple(map(operand, each.operands))
            helper = replace(_part_of(like, each), operands=operands, exact_bits=like.exact_bits)
            added[id(each)] = Use(graph.add(helper))
        return added[id(each)]

    operands = tuple(map(operand, term.operands))
    return replace(like, opcode=term.opcode, operands=operands, type=term.type, source=term.source)


def rewritten(graph: Graph, rule: Rule) -> Graph:
    """The rule sees, and answers with, the old graph's uses. Equal nodes are shared and unused ones dropped."""
    result = replace(graph, nodes={}, orders=[])
    now: dict[int, Operand] = {}
    placed: dict[int, tuple[New, Use]] = {}  # holding a term keeps its id from being reused
    made: dict[tuple[object, ...], int] = {}

    def add(node: Node, operands: tuple[Term, ...]) -> Use:
        node = replace(node, operands=tuple(place(each, node) for each in operands))
        key = node.opcode, node.type, node.source, node.operands
        if has_effect(node) or key not in made:
            made[key] = result.add(node)
        return Use(made[key])

    def place(term: Term, like: Node) -> Operand:
        if isinstance(term, New):
            if id(term) not in placed:
                plain = _part_of(like, term)
                # An access is still the same one, in whatever form.
                kept = replace(like, opcode=term.opcode, type=term.type, source=term.source)
                placed[id(term)] = term, add(kept if has_effect(plain) else plain, term.operands)
            return placed[id(term)][1]
        return now[term.node] if isinstance(term, Use) and not term.distance else term

    for number in graph.firing_order():
        answer = rule(graph.nodes[number])
        now[number] = add(answer, answer.operands) if isinstance(answer, Node) else place(answer, graph.nodes[number])

    def from_earlier(operand: Operand) -> Operand:
        if isinstance(operand, Use) and operand.distance:
            return Use(target.node, operand.distance) if isinstance(target := now[operand.node], Use) else target
        return operand

    result.nodes = {
        n: replace(node, operands=tuple(map(from_earlier, node.operands))) for n, node in result.nodes.items()
    }
    for order in graph.orders:
        before, after = now[order.before], now[order.after]
        assert isinstance(before, Use) and isinstance(after, Use)
        result.orders.append(Order(before.node, after.node, order.distance))
    result.drop_unused([n for n, node in result.nodes.items() if has_effect(node)] + [o.before for o in result.orders])
    return result


def without_copies(graph: Graph) -> Graph:
    return rewritten(graph, lambda node: node.operands[0] if node.opcode == COPY else node)


def with_terms(graph: Graph, terms: Mapping[int, Term]) -> Graph:
    """In place of these nodes."""
    graph = replace(graph, nodes=dict(graph.nodes))
    for number, term in terms.items():
        node = graph.nodes[number]
        graph.nodes[number] = node_for(graph, term if isinstance(term, New) else new(COPY, node.type, term), node)
    return without_copies(graph)

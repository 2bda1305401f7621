"""Right shifts and division, made one bit at a time.

Without a right shift, only a compare moves anything down: `x < 0` gives the top bit. So `x + x + (x < 0)` rotates left,
and eight such steps bring the top byte to the bottom. `Widths` tells how few bits of each result are needed.
"""

import networkx as nx

from cgra_map.arch.array import Array
from cgra_map.dfg import scalars
from cgra_map.dfg.graph import Graph, Node
from cgra_map.dfg.scalars import BOOL
from cgra_map.mapper.fit.bit_widths import Widths
from cgra_map.mapper.fit.rewrite import New, Term, constant_of, new, with_terms


def _bit(t: str, test: Term) -> Term:
    return New("zext", t, BOOL, (test,))


def _top_bit(t: str, a: Term) -> Term:
    return _bit(t, new("icmp_slt", t, a, 0))


def _shifted_left(t: str, a: Term, amount: int) -> Term:
    return new("shl", t, a, amount) if amount else a


def _with_bit_below(t: str, a: Term, bit: Term) -> Term:
    return new("add", t, new("add", t, a, a), bit)


def _sum(t: str, terms: list[Term]) -> Term:
    half = len(terms) // 2
    return new("add", t, _sum(t, terms[:half]), _sum(t, terms[half:])) if half else terms[0]


def _top_bits(t: str, a: Term, count: int, is_urgent: bool) -> Term:
    """In three operations a bit, one after another; or, on a recurrence, in four that run side by side."""
    if is_urgent or count == 1:
        bits = [_top_bit(t, _shifted_left(t, a, place)) for place in reversed(range(count))]
        return _sum(t, [_shifted_left(t, bit, place) for place, bit in enumerate(bits)])
    for _ in range(count):
        a = _with_bit_below(t, a, _top_bit(t, a))
    return new("and", t, a, (1 << count) - 1)


def _field(t: str, a: Term, lowest: int, count: int, signed: bool, is_urgent: bool) -> Term:
    at_top = _shifted_left(t, a, scalars.width(t) - lowest - count)
    if signed and count == 1:
        return new("mul", t, _top_bit(t, at_top), -1)
    field = _top_bits(t, at_top, count, is_urgent)
    return new("add", t, field, new("mul", t, _top_bit(t, at_top), -(1 << count))) if signed else field


def _shifted(t: str, a: Term, amount: Term, most: int, count: int, is_urgent: bool) -> Term:
    """The lowest `count` bits of `a >> amount`. As many as always lie within the word go to its top together."""
    together = min(count, scalars.width(t) - most)
    at_top = new("shl", t, a, new("sub", t, scalars.width(t) - together, amount))
    terms, probe = [_top_bits(t, at_top, together, is_urgent)], new("shl", t, 1, amount)
    for place in range(together, count):
        is_clear = new("icmp_eq", t, new("and", t, a, new("shl", t, probe, place)), 0)
        terms.append(new("mul", t, _bit(t, is_clear), -(1 << place)))
    return new("add", t, _sum(t, terms), (1 << count) - (1 << together)) if together < count else terms[0]


def quotient(t: str, a: Term, divisor: Term, count: int) -> Term:
    """Long division of `count` bits, unsigned. The quotient's bits, inverted, enter `a` as its own leave."""
    a, rest = _shifted_left(t, a, scalars.width(t) - count), None
    for _ in range(count):
        longer: Term = _with_bit_below(t, rest, _top_bit(t, a)) if rest else _top_bit(t, a)
        is_less = new("icmp_ult", t, longer, divisor)
        rest = new("sel", t, is_less, longer, new("sub", t, longer, divisor))
        a = _with_bit_below(t, a, _bit(t, is_less))
    return new("sub", t, (1 << count) - 1, a)


def is_made_bit_by_bit(term: New | Node, array: Array) -> bool:
    """Other substitutes may use such an operation, as if the array had it."""
    if not array.description.long_substitutes or term.opcode in array.opcodes:
        return False
    has_shift, constant = not array.opcodes.isdisjoint({"lshr", "ashr"}), constant_of(term.operands[-1])
    if term.opcode == "udiv":  # a product and some shifts divide by a constant
        return constant is None or (not has_shift and constant.bit_count() != 1)
    return not has_shift and (term.opcode == "lshr" or (term.opcode == "ashr" and constant is not None))


def _bit_by_bit(node: Node, wanted: int, widths: Widths, is_urgent: bool) -> Term:
    t, (a, b) = node.type, node.operands
    bits, signed = scalars.width(t), node.opcode == "ashr"
    size = widths.signed(a, t) if signed else widths.unsigned(a, t)
    if node.opcode == "udiv":
        return quotient(t, a, b, size)
    if (amount := constant_of(b)) is None:
        return _shifted(t, a, b, widths.most(b, t), min(size, wanted), is_urgent)
    amount %= bits
    count = min(wanted, max(1, size - amount))
    return _field(t, a, amount, count, signed and count < wanted, is_urgent) if amount else a


def bit_by_bit(graph: Graph, array: Array) -> Graph:
    """The result may again have operations that need substitutes."""
    long = [number for number, node in graph.nodes.items() if is_made_bit_by_bit(node, array)]
    if not long:
        return graph
    widths, components = Widths(graph), nx.strongly_connected_components(graph.dependences(carried=True))
    urgent = {number for component in components if len(component) > 1 for number in component}
    return with_terms(graph, {n: _bit_by_bit(graph.nodes[n], widths.wanted[n], widths, n in urgent) for n in long})

"""Makes the float operations that an array lacks from integer ones, where its file allows that.

A type that the array can neither add nor cast is held as an integer throughout.
"""

from dataclasses import replace

from cgra_map.arch.array import Array
from cgra_map.dfg import scalars
from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.graph import Graph, Node, Operand
from cgra_map.dfg.operations import OPERATIONS
from cgra_map.mapper.fit import float_arithmetic as arithmetic
from cgra_map.mapper.fit.float_arithmetic import Float, Format
from cgra_map.mapper.fit.integers import Integer
from cgra_map.mapper.fit.rewrite import New, Term, constant_of, with_terms
from cgra_map.mapper.fit.substitutes import missing_operation

MOST_IN_INTEGERS = 128  # in one graph

# They compute nothing, so they take integers as well.
_MOVERS = ("sel", "constant", "grant", "phi", "phi_const", "mem", "mem_indexed", "return")


def _as_integer(type_: str) -> str:
    return f"i{scalars.width(type_)}"


def _computed(node: Node, operands: list[Integer]) -> Integer | None:
    a, b = Float(operands[0]), Float(operands[-1])
    match node.opcode:
        case "fadd":
            return arithmetic.add(a, b)
        case "fsub":
            return arithmetic.add(a, Float(b.bits ^ b.format.sign))
        case "fmul":
            return arithmetic.multiply(a, b)
        case "fdiv":
            return arithmetic.divide(a, b)
        case "fsqrt":
            return arithmetic.square_root(a)
        case "fneg":
            return a.bits ^ a.format.sign
        case "fabs":
            return a.size
        case "fmin" | "fmax":
            return arithmetic.extreme(node.opcode, a, b)
        case "ffloor" | "fceil" | "ftrunc" | "frint" | "fround":
            return arithmetic.integral(node.opcode, a)
        case "cast_sitofp" | "cast_uitofp":
            return arithmetic.from_integer(a.bits, node.opcode == "cast_sitofp", Format(scalars.width(node.type)))
        case "cast_fptoi":
            return arithmetic.to_integer(a, node.type)
        case "cast_float":
            return arithmetic.converted(a, Format(scalars.width(node.type)))
        case "cast_bits":
            return a.bits
    return arithmetic.compare(node.opcode, a, b) if OPERATIONS[node.opcode].unit == "cmp" else None


def _is_held_as_integer(type_: str, array: Array) -> bool:
    has_no_floats = array.opcodes.isdisjoint({"fadd", "cast_bits"})
    return scalars.is_float(type_) and (has_no_floats or scalars.width(type_) > array.description.data_width)


def needs_integers(node: Node, array: Array) -> bool:
    """Whether it is a float operation that is to be made from integer ones."""
    types = node.type, node.source
    if not array.description.float_substitutes or not any(map(scalars.is_float, types)):
        return False
    if node.opcode not in OPERATIONS or OPERATIONS[node.opcode].unit in _MOVERS:
        return False
    return node.opcode not in array.opcodes or any(_is_held_as_integer(each, array) for each in types)


def _in_integers(node: Node, array: Array) -> Term:
    def is_float(type_: str) -> bool:
        return scalars.is_float(type_) and not _is_held_as_integer(type_, array)

    def bits_of(operand: Operand) -> Integer:
        type_, needs_cast = _as_integer(node.source), is_float(node.source) and constant_of(operand) is None
        return Integer(New("cast_bits", type_, node.source, (operand,)) if needs_cast else operand, type_)

    if not (result := _computed(node, list(map(bits_of, node.operands)))):
        raise missing_operation(node, array)
    if is_float(node.type):
        return New("cast_bits", node.type, result.type, (result.term,))
    return result.term


def with_floats_in_integers(graph: Graph, array: Array) -> Graph:
    if not array.description.float_substitutes:
        return graph
    lacking = {number: node for number, node in graph.nodes.items() if needs_integers(node, array)}
    if len(lacking) > MOST_IN_INTEGERS:
        advice = f"each takes up to thousands of integer ones on {array.name}; split the loop, or lower --unroll"
        raise UnsupportedError(
            f"over {MOST_IN_INTEGERS} float operations together", advice, [*lacking.values()][-1].location
        )
    terms = {number: _in_integers(node, array) for number, node in lacking.items()}

    def held(number: int, node: Node) -> Node:
        type_, source = (_as_integer(x) if _is_held_as_integer(x, array) else x for x in (node.type, node.source))
        if node.opcode not in OPERATIONS and (type_, source) != (node.type, node.source):
            advice = f"{array.name} holds its floats as integers; give it `cast_bits`, or turn `float_substitutes` off"
            raise UnsupportedError(f"the custom operation {node.opcode}", advice, node.location)
        if number in terms:  # its parts need all their bits
            node = replace(node, exact_bits=scalars.width(scalars.WORD), has_natural_operands=False)
        return replace(node, type=type_, source=source)

    return with_terms(replace(graph, nodes={number: held(number, node) for number, node in graph.nodes.items()}), terms)

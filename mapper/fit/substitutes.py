"""Exact substitutes for operations that no tile has."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from cgra_map.arch.array import Array, opcodes_named
from cgra_map.dfg import scalars
from cgra_map.dfg.errors import UnsupportedError
from cgra_map.dfg.graph import Graph, Immediate, Node, Use
from cgra_map.dfg.operations import INVERSE_TEST, LOADS, OPERATIONS, STORES
from cgra_map.dfg.scalars import BOOL
from cgra_map.mapper.fit import bitwise
from cgra_map.mapper.fit.rewrite import New, Term, as_new, constant_of, new, rewritten

_DEPTH = 5
_LONG = 100  # the cost of an operation that is made bit by bit, where one that the array has costs 2
_MIRRORED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}
_TWINS = {f"icmp_s{test}": f"icmp_u{test}" for test in _MIRRORED} | {"sdiv": "udiv", "srem": "urem", "ashr": "lshr"}
_TWINS |= {"smin": "umin", "smax": "umax"}
_TWINS |= {unsigned: signed for signed, unsigned in _TWINS.items()}


class LackingError(UnsupportedError):
    """The array has no way to do an operation."""


def mirrored(op: str) -> str:
    """The compare that gives the same with its operands exchanged. Any other operation is left as it is."""
    return op[:-2] + _MIRRORED[op[-2:]] if op in INVERSE_TEST and op[-2:] in _MIRRORED else op


def _compares(op: str, t: str, a: Term, b: Term) -> Iterator[Term]:
    yield new("not", BOOL, new(INVERSE_TEST[op], t, a, b))
    if mirrored(op) != op:
        yield new(mirrored(op), t, b, a)
    if op == "icmp_slt" and constant_of(b) == 0:
        yield New("cast_trunc", BOOL, t, (new("lshr", t, a, scalars.width(t) - 1),))
    if op in ("icmp_eq", "icmp_ne"):
        for difference in (new("sub", t, a, b), new("xor", t, a, b)):
            yield new("not", t, difference) if op == "icmp_eq" else new("icmp_ult", t, 0, difference)
    elif op[0] == "i":
        # Adding half the range turns the signed order into the unsigned one, and back.
        half = 1 << scalars.width(t) - 1
        shifted = [new("add", t, x, half) if (k := constant_of(x)) is None else k + half for x in (a, b)]
        yield new(f"icmp_{'u' if op[5] == 's' else 's'}{op[6:]}", t, *shifted)


def high_product(t: str, a: Term, b: Term) -> Term:
    """The upper half of an unsigned product, from the products of the operands' halves."""
    half = scalars.width(t) // 2
    low = (1 << half) - 1

    def halves(x: Term) -> tuple[Term | int, Term | int]:
        return (
            (new("and", t, x, low), new("lshr", t, x, half)) if (k := constant_of(x)) is None else (k & low, k >> half)
        )

    (a0, a1), (b0, b1) = halves(a), halves(b)
    first = new("add", t, new("mul", t, a1, b0), new("lshr", t, new("mul", t, a0, b0), half))
    second = new("add", t, new("mul", t, a0, b1), new("and", t, first, low))
    return new(
        "add", t, new("mul", t, a1, b1), new("add", t, new("lshr", t, first, half), new("lshr", t, second, half))
    )


def _high_product_with(t: str, a: Term, factor: int, data_width: int) -> Term:
    bits, wide = scalars.width(t), f"i{data_width}"
    if 2 * bits > data_width:
        return high_product(t, a, Immediate(factor))
    return New("cast_trunc", t, wide, (new("lshr", wide, new("mul", wide, New("zext", wide, t, (a,)), factor), bits),))


def _unsigned_quotient(t: str, a: Term, divisor: int, data_width: int) -> Term:
    """Granlund and Montgomery's method, which holds for every dividend."""
    shift = (divisor - 1).bit_length()
    if divisor == 1 << shift:
        return new("lshr", t, a, shift)
    high = _high_product_with(t, a, ((1 << shift) - divisor << scalars.width(t)) // divisor + 1, data_width)
    return new("lshr", t, new("add", t, new("lshr", t, new("sub", t, a, high), 1), high), shift - 1)


def _negated_if(t: str, a: Term, sign: Term) -> Term:
    """`sign` is 0 or -1."""
    return new("sub", t, new("xor", t, a, sign), sign)


def _by_constant(op: str, t: str, a: Term, k: int, data_width: int) -> Iterator[Term]:
    bits = scalars.width(t)
    if op == "sub":
        yield new("add", t, a, -k)
    if op == "shl":
        yield new("mul", t, a, 1 << k % bits)
    if op == "mul" and k and k.bit_count() <= 4:
        total, *parts = [new("shl", t, a, bit) if bit else a for bit in range(bits) if k >> bit & 1]
        for part in parts:
            total = new("add", t, total, part)
        yield total
    if op == "lshr":
        yield new("and", t, new("ashr", t, a, k), scalars.mask(t) >> k % bits)
    if op == "ashr":
        yield new("add", t, new("lshr", t, new("add", t, a, 1 << bits - 1), k), -((1 << bits - 1) >> k % bits))
    if op == "urem" and k.bit_count() == 1:
        yield new("and", t, a, k - 1)
    if op == "udiv" and k and (bits % 2 == 0 or 2 * bits <= data_width):
        yield _unsigned_quotient(t, a, k, data_width)
    if op == "sdiv" and k:
        divisor, sign = scalars.signed(k, t), new("ashr", t, a, bits - 1)
        size = new("xor", t, new("udiv", t, _negated_if(t, a, sign), abs(divisor)), sign)
        yield new("sub", t, size, sign) if divisor > 0 else new("sub", t, sign, size)


def _float_extreme(op: str, t: str, a: Term, b: Term) -> Term:
    takes_b = new("or", BOOL, new("fcmp_olt" if op == "fmin" else "fcmp_ogt", t, b, a), new("fcmp_uno", t, a, a))
    # No compare orders -0 and +0, but a sum of zeros is -0 only if both are.
    of_zeros = new("fadd", t, a, b) if op == "fmax" else new("fneg", t, new("fsub", t, new("fneg", t, a), b))
    are_zeros = new("and", BOOL, new("fcmp_oeq", t, a, 0.0), new("fcmp_oeq", t, b, 0.0))
    return new("sel", t, are_zeros, of_zeros, new("sel", t, takes_b, b, a))


def _with_sign_changed(op: str, t: str, a: Term) -> Term:
    """fneg or fabs on the bits. Arithmetic would not keep a NaN's sign and payload."""
    integer, sign = f"i{scalars.width(t)}", 1 << scalars.width(t) - 1
    bits = New("cast_bits", integer, t, (a,))
    changed = new("xor", integer, bits, sign) if op == "fneg" else new("and", integer, bits, sign - 1)
    return New("cast_bits", t, integer, (changed,))


def _of_two(op: str, t: str, a: Term, b: Term) -> Iterator[Term]:
    if op[1:] in ("min", "max") and op[0] in "su":
        for x, y in ((a, b), (b, a)):
            yield new("sel", t, new(f"icmp_{op[0]}{'lt' if op[1:] == 'min' else 'gt'}", t, x, y), x, y)
    if op in ("fmin", "fmax"):
        yield _float_extreme(op, t, a, b)
    if op == "sub":
        yield new("add", t, a, new("mul", t, b, -1))
    if op in ("urem", "srem"):
        yield new("sub", t, a, new("mul", t, new(f"{op[0]}div", t, a, b), b))
    if op == "ashr" and constant_of(b) is None:
        sign = new("ashr", t, a, scalars.width(t) - 1)
        yield new("xor", t, new("lshr", t, new("xor", t, a, sign), b), sign)
    if op == "sdiv":
        signs = [new("ashr", t, each, scalars.width(t) - 1) for each in (a, b)]
        sizes = [_negated_if(t, each, sign) for each, sign in zip((a, b), signs, strict=True)]
        yield _negated_if(t, new("udiv", t, *sizes), new("xor", t, *signs))
    if op == "xor":
        yield new("icmp_ne", t, a, b) if t == BOOL else new("sub", t, new("or", t, a, b), new("and", t, a, b))
    if op in ("and", "or") and t != BOOL:
        yield new("sub", t, new("add", t, a, b), new("or" if op == "and" else "and", t, a, b))
    if op == "fsub":
        yield new("fadd", t, a, new("fneg", t, b))


def _selects(t: str, bit: Term, a: Term, b: Term) -> Iterator[Term]:
    """`bit` is the condition as a number."""
    first, second = constant_of(a), constant_of(b)
    if first == 0:
        yield new("mul", t, new("xor", t, bit, 1), b)
    difference = a if second == 0 else new("sub", t, a, b)
    if first is not None and second is not None:
        difference = Immediate(first - second & scalars.mask(t))
    chosen = bit if constant_of(difference) == 1 else new("mul", t, difference, bit)
    yield chosen if second == 0 else new("add", t, b, chosen)


def plus(t: str, address: Term, offset: int) -> Term:
    if isinstance(address, Immediate) and address.symbol:
        return replace(address, number=address.number + offset)
    return new("add", t, address, offset) if offset else address


def _accesses(term: New, array: Array) -> Iterator[Term]:
    address = f"i{array.description.data_width}"
    if not term.opcode.endswith("_indexed"):
        yield New(f"{term.opcode}_indexed", term.type, address, (*term.operands, Immediate(0)))
        return
    *value, base, index = term.operands
    scale = scalars.size_of(term.type) // array.address_unit
    if (number := constant_of(index)) is None:
        index = index if term.source == address else New("sext", address, term.source, (index,))
        base = new("add", address, new("shl", address, index, scale.bit_length() - 1) if scale > 1 else index, base)
    else:
        base = plus(address, base, scalars.signed(number, term.source) * scale)
    yield New(term.opcode.removesuffix("_indexed"), term.type, term.type, (*value, base))


def in_simpler_operations(term: New) -> Term:
    """A division, extreme, absolute value or change of sign, from operations that can be done word by word."""
    op, t, a, b = term.opcode, term.type, term.operands[0], term.operands[-1]
    if op in ("fneg", "fabs"):
        return _with_sign_changed(op, t, a)
    if op == "abs":
        return _negated_if(t, a, new("ashr", t, a, scalars.width(t) - 1))
    by_constant = () if (k := constant_of(b)) is None else _by_constant(op, t, a, k, data_width=0)
    return next(chain(by_constant, _of_two(op, t, a, b)), None) or bitwise.quotient(t, a, b, scalars.width(t))


def _substitutes(term: New, array: Array) -> Iterator[Term]:
    if not array.description.narrow_types and term.source == BOOL and len(term.operands) > 1 and term.opcode != "xor":
        # These substitutes do arithmetic, which on such an array does not wrap at one bit.
        word = f"i{array.description.data_width}"
        term = replace(term, type=word, source=word)
    op, t, a, b = term.opcode, term.type, term.operands[0], term.operands[-1]
    if op in INVERSE_TEST:
        yield from _compares(op, term.source, a, b)
    elif OPERATIONS[op].unit.startswith("mem"):
        yield from _accesses(term, array)
    elif len(term.operands) == 2:
        if (constant := constant_of(b)) is not None and not scalars.is_float(t):
            yield from _by_constant(op, t, a, constant, array.description.data_width)
        yield from _of_two(op, t, a, b)
    elif op == "not":
        yield new("icmp_eq", term.source, a, 0)
        if term.source == BOOL:
            yield new("xor", BOOL, a, 1)
    elif op == "abs":
        yield new("smax", t, a, new("sub", t, 0, a))
        yield _negated_if(t, a, new("ashr", t, a, scalars.width(t) - 1))
    elif op in ("fneg", "fabs"):
        yield _with_sign_changed(op, t, a)
    elif op == "sext":
        half = 1 << scalars.width(term.source) - 1
        yield new("add", t, New("zext", t, term.source, (new("add", term.source, a, half),)), -half)
    elif op == "zext" and term.source == BOOL:
        yield new("sel", t, a, 1, 0)
    elif op == "sel" and not scalars.is_float(t):
        yield from _selects(t, New("zext", t, BOOL, (a,)), *term.operands[1:])
    elif op == "return_void":
        yield replace(term, opcode="return_value")


def _can_run(term: New | Node, array: Array) -> bool:
    # An immediate is always true, and is later put on the right.
    has_immediate = any(isinstance(each, Immediate) for each in term.operands)
    if term.opcode == "icmp_eq" and array.restrictions.equal_takes_first_predicate and not has_immediate:
        return False
    return term.opcode in array.opcodes or bitwise.is_made_bit_by_bit(term, array)


class _Chooser:
    def __init__(self, array: Array) -> None:
        self.array, self.has_whole_words = array, not array.description.narrow_types
        self.known: dict[tuple[int, int], tuple[Term, Term | None]] = {}

    def cost(self, term: Term, seen: set[int]) -> int:
        if not isinstance(term, New) or id(term) in seen:
            return 0
        seen.add(id(term))
        immediates = [at for at, each in enumerate(term.operands) if isinstance(each, Immediate)]
        misplaced = sum(not self.array.takes_immediate(term.opcode, at, len(term.operands)) for at in immediates)
        own = 2 if term.opcode in self.array.opcodes else _LONG
        return own + misplaced + sum(self.cost(each, seen) for each in term.operands)

    def available(self, term: Term, depth: int) -> Term | None:
        """The cheapest form that has only the array's operations, and is at most `depth` substitutions away."""
        if not isinstance(term, New):
            return term
        if (key := (id(term), depth)) not in self.known:
            if (term.opcode, BOOL) in (("zext", term.source), ("cast_trunc", term.type)) and self.has_whole_words:
                found = self.available(term.operands[0], depth)  # only substitutes have these, and only of a 0 or 1
            elif _can_run(term, self.array):
                operands = [self.available(each, depth) for each in term.operands]
                found = None if None in operands else replace(term, operands=tuple(filter(None, operands)))
            else:
                options = [self.available(each, depth - 1) for each in _substitutes(term, self.array)] if depth else []
                found = min(filter(None, options), key=lambda option: self.cost(option, set()), default=None)
            self.known[key] = term, found  # holding the term keeps its id from being reused
        return self.known[key][1]


def missing_operation(node: Node, array: Array) -> UnsupportedError:
    description, unit = array.description, OPERATIONS[node.opcode].unit
    cures = []
    if not any(node.opcode in opcodes_named(name) for name in description.operations):
        cures.append(f"add `{unit}` to `operations`")
    if node.opcode in description.without:
        cures.append("take it out of `without`")
    if unit.startswith("mem") and not array.opcodes & (LOADS | STORES):
        cures.append("give `memory` some tiles")
    cure = " and ".join(cures) or f"add `{unit}` to the `operations` of an entry in `tiles`"
    advice = f"no tile of {array.name} has it or an exact substitute; in the architecture file, {cure}"
    if array.machine_lacks(node.opcode):
        advice = (
            f"{array.name} has no opcode for it, nor an exact substitute; write the kernel without it, or map for a "
            f"variant of the machine: set `machine_files: false`, and {cure}"
        )
    return LackingError(f"the operation {node.opcode}", advice, node.location)


def with_the_arrays_signs(graph: Graph, array: Array) -> Graph:
    """Where no operand is negative, a signed operation and its unsigned twin are the same."""

    def is_at_hand(opcode: str) -> bool:
        return not array.opcodes.isdisjoint({opcode, mirrored(opcode)})

    def is_near(opcode: str) -> bool:
        return is_at_hand(opcode) or is_at_hand(INVERSE_TEST.get(opcode, opcode))

    def chosen(node: Node) -> Node:
        twin = _TWINS.get(node.opcode) if node.has_natural_operands else None
        if twin and (is_at_hand(twin), is_near(twin)) > (is_at_hand(node.opcode), is_near(node.opcode)):
            return replace(node, opcode=twin)
        return node

    return replace(graph, nodes={number: chosen(node) for number, node in graph.nodes.items()})


def _substituted(graph: Graph, array: Array) -> Graph:
    if all(_can_run(node, array) for node in graph.nodes.values()):
        return graph
    chooser = _Chooser(array)

    def substitute(node: Node) -> Term | Node:
        if _can_run(node, array):
            return node
        if not (found := chooser.available(as_new(node), _DEPTH)):
            raise missing_operation(node, array)
        return found

    def without_negated_condition(node: Node) -> Node:
        condition = node.operands[0]
        if node.opcode == "sel" and isinstance(condition, Use):
            test = graph.nodes[condition.node]
            if test.opcode == "not" and test.source == BOOL:
                return replace(node, operands=(test.operands[0], node.operands[2], node.operands[1]))
        return node

    graph = rewritten(graph, substitute)
    return rewritten(graph, without_negated_condition)


def with_substitutes(graph: Graph, array: Array) -> Graph:
    graph = _substituted(graph, array)
    longer = bitwise.bit_by_bit(graph, array)
    return graph if longer is graph else _substituted(longer, array)

"""Widens narrow values to the array's data path."""

from cgra_map.arch.array import Array
from cgra_map.dfg import scalars
from cgra_map.dfg.graph import Graph, Immediate, Node, Operand
from cgra_map.dfg.operations import LOADS, OPERATIONS, RESIZES, STORES, Trait, operand_types
from cgra_map.dfg.scalars import BOOL
from cgra_map.mapper.fit.rewrite import New, Term, new, rewritten


def widened(graph: Graph, array: Array) -> Graph:
    """For units that compute only in whole words. A narrow value is kept with zeros above it."""
    word = f"i{array.description.data_width}"

    def is_narrow(type_: str) -> bool:
        return type_ != word and not scalars.is_float(type_)

    def extended(operand: Operand, type_: str, signed: bool) -> Term:
        if not is_narrow(type_):
            return operand
        if isinstance(operand, Immediate) and not operand.symbol:
            return Immediate(scalars.signed(operand.number, type_) & scalars.mask(word)) if signed else operand
        value = new("and", word, operand, scalars.mask(type_)) if isinstance(operand, Immediate) else operand
        half = 1 << scalars.width(type_) - 1
        return new("add", word, new("xor", word, value, half), -half) if signed else value

    def widen(node: Node) -> Term | Node:
        if node.opcode not in OPERATIONS:
            return node
        types = operand_types(node.opcode, node.type, node.source)
        is_access, last = node.opcode in LOADS | STORES, len(types) - 1
        traits = OPERATIONS[node.opcode].traits
        reads_sign = Trait.READS_SIGN in traits
        is_signed = [reads_sign or (node.opcode.endswith("_indexed") and at == last) for at in range(len(types))]
        operands = tuple(
            extended(each, word if type_ == scalars.WORD else type_, sign)
            for each, type_, sign in zip(node.operands, types, is_signed, strict=True)
        )
        can_overflow = Trait.SPILLS_OVER in traits
        keeps_type = is_access or (node.type == BOOL and not can_overflow) or not is_narrow(node.type)
        keeps_source = not is_narrow(node.source) or (node.source == node.type and keeps_type and not any(is_signed))
        result: Term = New(
            node.opcode, node.type if keeps_type else word, node.source if keeps_source else word, operands
        )
        if node.opcode in RESIZES:
            result = operands[0]
        return new("and", word, result, scalars.mask(node.type)) if can_overflow and is_narrow(node.type) else result

    return rewritten(graph, widen)

"""Terms that can be written as arithmetic: `(a + 1 << 2).below(b)` is a compare of a shift of a sum."""

from collections.abc import Callable
from dataclasses import dataclass

from cgra_map.dfg import scalars
from cgra_map.dfg.graph import Immediate
from cgra_map.dfg.operations import evaluator
from cgra_map.dfg.scalars import BOOL
from cgra_map.mapper.fit.rewrite import New, Term, constant_of, new


def _folded(term: New) -> Integer:
    constants = [each for each in map(constant_of, term.operands) if each is not None]
    if len(constants) < len(term.operands):
        return Integer(term, term.type)
    return Integer(Immediate(int(evaluator(term.opcode, term.type, term.source)(*constants))), term.type)


def _operator(opcode: str) -> Callable[[Integer, Integer | int], Integer]:
    return lambda a, b: a.operation(opcode, b)


@dataclass(frozen=True, eq=False)
class Integer:
    term: Term
    type: str

    @staticmethod
    def of(number: int, type_: str) -> Integer:
        return Integer(Immediate(number & scalars.mask(type_)), type_)

    def _like(self, other: Integer | int) -> Term:
        return (Integer.of(other, self.type) if isinstance(other, int) else other.resized(self.type)).term

    def operation(self, opcode: str, other: Integer | int) -> Integer:
        return _folded(new(opcode, self.type, self.term, self._like(other)))

    __add__, __sub__, __mul__ = _operator("add"), _operator("sub"), _operator("mul")
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("lshr")
    equals, differs = _operator("icmp_eq"), _operator("icmp_ne")
    below, above = _operator("icmp_ult"), _operator("icmp_ugt")

    def __rsub__(self, other: int) -> Integer:
        return Integer.of(other, self.type) - self

    def resized(self, type_: str, signed: bool = False) -> Integer:
        if type_ == self.type:
            return self
        opcode = "cast_trunc" if scalars.width(type_) < scalars.width(self.type) else "sext" if signed else "zext"
        return _folded(New(opcode, type_, self.type, (self.term,)))

    def when(self, condition: Integer, otherwise: Integer | int) -> Integer:
        assert condition.type == BOOL
        return _folded(New("sel", self.type, self.type, (condition.term, self.term, self._like(otherwise))))

    def unless(self, condition: Integer, then: Integer | int) -> Integer:
        return Integer(self._like(then), self.type).when(condition, self)

    def at_most(self, most: int) -> Integer:
        return self.when(self.below(most), most)

    def at_least(self, least: int) -> Integer:
        return self.unless(self.below(least), least)

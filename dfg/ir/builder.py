"""Makes values, sharing equal ones and simplifying as it goes."""

import copy
import math
from collections.abc import Iterable
from functools import reduce

from cgra_map.dfg import scalars
from cgra_map.dfg.errors import Location
from cgra_map.dfg.hints import Hints
from cgra_map.dfg.ir.linear import Linear, linear
from cgra_map.dfg.ir.value import OPCODES, Interval, Value, fits, full_interval, interval_of, is_built_in, split_offset
from cgra_map.dfg.operations import ASSOCIATIVE, COMMUTATIVE, INVERSE_TEST, OPERATIONS, RESIZES, SHIFTS, evaluator
from cgra_map.dfg.scalars import BOOL, WORD, Payload

_SWAPPED_TEST = {"icmp_sgt": "icmp_slt", "icmp_ugt": "icmp_ult", "icmp_sle": "icmp_sge", "icmp_ule": "icmp_uge"}
_QUIETING = ("fadd", "fsub", "fmul", "fdiv")
_INVERSE = INVERSE_TEST | {"icmp_before": "icmp_beyond", "icmp_beyond": "icmp_before"}


class Builder:
    def __init__(self, location: Location, hints: Hints) -> None:
        self.location = location  # given to each new value
        self.hints = hints
        self.reassociates_floats = False
        self._serial = 0
        self._made: dict[tuple[object, ...], Value] = {}
        self._conjuncts: dict[Value, tuple[Value, ...]] = {}
        self.false, self.true = self.number(0, BOOL), self.number(1, BOOL)

    def _new(self, op: str, type_: str, args: tuple[Value, ...], interval: Interval) -> Value:
        self._serial += 1
        return Value(op, type_, args, self._serial, self.location, interval)

    def fork(self) -> Builder:
        """A builder whose work leaves no trace here, so that one variant's graph does not depend on the others."""
        forked = copy.copy(self)
        forked._made, forked._conjuncts = dict(self._made), dict(self._conjuncts)
        return forked

    def number(self, payload: Payload, type_: str = WORD) -> Value:
        bits = scalars.to_bits(payload, type_)
        if (key := ("number", type_, bits)) not in self._made:
            self._made[key] = self._new("number", type_, (), (scalars.signed(bits, type_),) * 2)
            self._made[key].bits, self._made[key].is_quiet = bits, not math.isnan(scalars.from_bits(bits, type_))
        return self._made[key]

    def symbol(self, name: str, type_: str = WORD, role: str = "") -> Value:
        if (key := ("symbol", name)) not in self._made:
            self._made[key] = self._new("symbol", type_, (), full_interval(type_))
            self._made[key].symbol, self._made[key].role = name, role
        return self._made[key]

    def within(self, symbol: Value, interval: Interval) -> Value:
        """The same argument, from now on taken to lie in this range."""
        del self._made["symbol", symbol.symbol]
        value = self.symbol(symbol.symbol, symbol.type, symbol.role)
        value.interval = interval
        return value

    def leaf(self, type_: str, role: str = "", recurrent: bool = False) -> Value:
        value = self._new("leaf", type_, (), full_interval(type_))
        value.role, value.recurrent, value.leaves = role, recurrent, frozenset({value})
        value.newest_leaf = value.serial
        return value

    def flag(self, role: str, type_: str = BOOL) -> Value:
        """A leaf that steers loops."""
        value = self.leaf(type_, role)
        value.is_control = True
        return value

    def counter(self, role: str, highest: float = math.inf) -> Value:
        value = self.flag(role, WORD)
        value.interval, value.is_counter = (0, max(0, int(min(highest, self.hints.most_iterations)))), True
        return value

    def plain(self, op: str, type_: str, *args: Value) -> Value:
        """The operation as it stands, apart from sharing."""
        if (key := (op, type_, args)) not in self._made:
            value = self._made[key] = self._new(op, type_, args, interval_of(op, type_, args))
            value.recurrent = any(arg.recurrent for arg in args)
            value.is_quiet = op in _QUIETING or (op == "sel" and args[1].is_quiet and args[2].is_quiet)
            value.newest_leaf = max(arg.newest_leaf for arg in args)
            value.leaves = reduce(lambda a, b: a if b <= a else a | b, (arg.leaves for arg in args))
        return self._made[key]

    def make(self, op: str, type_: str, *args: Value) -> Value:
        if not is_built_in(op):
            return self.plain(op, type_, *args)
        if type_ == BOOL and op in ("and", "both", "or", "either"):
            return self.both(*args) if op in ("and", "both") else self.either(*args)
        if op == "sel":
            return self.select(*args)
        if all(arg.op == "number" for arg in args):
            payloads = [scalars.from_bits(arg.bits, arg.type) for arg in args]
            return self.number(evaluator(OPCODES.get(op, op), type_, args[0].type)(*payloads), type_)
        if op == "not":
            return self.negate(args[0])
        if op.startswith("icmp"):
            return self._compare(op, *args)
        if op in RESIZES:
            return self._resize(op, type_, args[0])
        if op in COMMUTATIVE:
            args = tuple(sorted(args, key=lambda arg: (arg.op == "number", arg.serial)))
        simpler = self._simplify(op, *args) if len(args) == 2 and type_ == args[0].type and type_[0] == "i" else None
        return simpler or self.plain(op, type_, *args)

    def __call__(self, op: str, a: Value, b: Value | int) -> Value:
        """A two-operand operation or compare, in its first operand's type."""
        right = self.number(b, a.type) if isinstance(b, int) else b
        return self.make(op, BOOL if op[1:4] == "cmp" else a.type, a, right)

    def _simplify(self, op: str, a: Value, b: Value) -> Value | None:
        constant = b.number
        if op in ASSOCIATIVE and b is self.identity(op, a.type):
            return a
        if op in SHIFTS and constant == 0:
            return a
        if op in ("mul", "and") and constant == 0:
            return b
        if op == "sub" and (constant is not None or a is b):
            return self.number(0, a.type) if constant is None else self("add", a, -constant)
        if op == "xor" and b is self.true:
            return self.negate(a)
        if op == "add" and constant is not None and (split := split_offset(a))[1]:
            return self("add", split[0], split[1] + constant)
        if op == "and" and constant is not None and not constant & (constant + 1) and 0 <= a.low <= a.high <= constant:
            return a
        if op == "ashr" and a.op == "shl" and a.args[1] is b and a.type == WORD and constant == 32:
            return self.make("sext", WORD, self.make("cast_trunc", "i32", a.args[0]))
        if op in ("smin", "smax") and (a.high <= b.low or b.high <= a.low):
            return a if (a.high <= b.low) == (op == "smin") else b
        if op == "mul" and constant is None:
            for shifted, factor in ((a, b), (b, a)):
                base, offset = split_offset(shifted)
                if offset and base.type == WORD and base.steers_loops:  # neighbouring rows then differ by a known term
                    return self("add", self("mul", base, factor), self("mul", factor, offset))
        return None

    def _compare(self, op: str, a: Value, b: Value) -> Value:
        if op in _SWAPPED_TEST:
            op, a, b = _SWAPPED_TEST[op], b, a
        if op[5] == "u" and a.low >= 0 and b.low >= 0:
            op = f"icmp_s{op[6:]}"
        if op in ("icmp_eq", "icmp_ne"):
            a, b = sorted((a, b), key=lambda arg: (arg.op == "number", arg.serial))
            if a is b or a.high < b.low or b.high < a.low:
                return self.number((a is b) == (op == "icmp_eq"), BOOL)
        if (test := OPCODES.get(op, op)) in ("icmp_slt", "icmp_sge") and (a.high < b.low or a.low >= b.high):
            return self.number((a.high < b.low) == (test == "icmp_slt"), BOOL)
        return self.plain(op, BOOL, a, b)

    def _resize(self, op: str, type_: str, a: Value) -> Value:
        if a.type == type_:
            return a
        if op == "cast_trunc":
            if a.op in RESIZES:
                return self.resize(a.args[0], type_, signed=a.op == "sext")
            base, offset = split_offset(a)
            return self("add", self._resize(op, type_, base), offset) if offset else self.plain(op, type_, a)
        if op == "zext" and a.low >= 0:
            op = "sext"
        if a.op == op or a.op == "zext":
            return self._resize(a.op, type_, a.args[0])
        if type_ == WORD and (wide := self._widened(a)):
            low, high = wide.interval
            if fits((low, high), a.type) if op == "sext" else low >= 0 and high <= scalars.mask(a.type):
                return self.sum(wide)
        return self.plain(op, type_, a)

    def _widened(self, narrow: Value) -> Linear | None:
        """The same sum in 64 bits, where that takes no more casts than extending its result does."""
        form = linear(narrow)
        others = [atom for atom, _ in form.terms if atom.op != "cast_trunc" or atom.args[0].type != WORD]
        if len(others) > 1 or narrow in others:
            return None
        wide = Linear((), form.constant)
        for atom, scale in form.terms:
            wide = wide.plus(linear(self.plain("sext", WORD, atom) if atom in others else atom.args[0]), scale)
        return wide

    def resize(self, value: Value, type_: str, signed: bool) -> Value:
        narrower = scalars.width(type_) < scalars.width(value.type)
        return self.make("cast_trunc" if narrower else "sext" if signed else "zext", type_, value)

    def scaled(self, value: Value, scale: int) -> Value:
        is_shift = scale > 1 and not scale & (scale - 1)
        return self("shl", value, scale.bit_length() - 1) if is_shift else self("mul", value, scale)

    def sum(self, form: Linear, type_: str = WORD) -> Value:
        total = self.number(0, type_)
        for atom, scale in sorted(form.terms, key=lambda term: term[1] < 0):
            if scale < 0 and total.number is None:
                total = self("sub", total, self.scaled(atom, -scale))
            else:
                total = self("add", total, self.scaled(atom, scale))
        return self("add", total, form.constant)

    def identity(self, op: str, type_: str) -> Value | None:
        """The right operand that leaves the left one exactly as it is."""
        identity = OPERATIONS[op].identity if op in OPERATIONS else None
        if identity is None:
            return None
        low, high = full_interval(type_)
        return self.number({math.inf: high, -math.inf: low}.get(identity, identity), type_)

    def select(self, condition: Value, a: Value, b: Value) -> Value:
        if condition.op == "number" or a is b:
            return b if condition is self.false else a
        if condition.op == "not":
            return self.select(condition.args[0], b, a)
        if a.type == BOOL and (a.op == "number" or b.op == "number"):
            if b.op != "number":
                return self.both(self.negate(condition), b) if a is self.false else self.either(condition, b)
            return self.both(condition, a) if b is self.false else self.either(self.negate(condition), a)
        if a.number == 1 and b.number == 0:
            return self.make("zext", a.type, condition)
        update = None
        if b.recurrent and not condition.recurrent and self.survives_identity(b):
            update = self.conditional_update(condition, a, b)
        if a.recurrent and not condition.recurrent and self.survives_identity(a) and not update:
            update = self.conditional_update(self.negate(condition), b, a)
        return update or self.plain("sel", a.type, condition, a, b)

    def survives_identity(self, value: Value) -> bool:
        """Whether adding nothing to it keeps its bits, as far as they matter."""
        return value.is_quiet or not scalars.is_float(value.type) or self.reassociates_floats

    def conditional_update(self, condition: Value, updated: Value, old: Value) -> Value | None:
        """`c ? old + x : old` as `old + (c ? x : 0)`, which takes the select off the recurrence."""
        if len(updated.args) != 2 or not (identity := self.identity(updated.op, old.type)):
            return None
        left, right = updated.args
        change = right if left is old else left if right is old and updated.op in COMMUTATIVE else None
        if change is None or change.recurrent:
            return None
        return self(updated.op, old, self.select(condition, change, identity))

    def negate(self, value: Value) -> Value:
        if value.op == "number":
            return self.number(not value.bits, BOOL)
        if value.op in _INVERSE:
            inverse = self.plain(_INVERSE[value.op], BOOL, *value.args)
            inverse.lineage = inverse.lineage or value.lineage
            return inverse
        return value.args[0] if value.op == "not" else self.plain("not", BOOL, value)

    def conjuncts(self, condition: Value) -> tuple[Value, ...]:
        """The conditions that all hold when this one does, in the order in which they may be evaluated."""
        if condition not in self._conjuncts:
            parts = [condition] if condition is not self.true else []
            if condition.op == "both":
                parts = [part for arg in condition.args for part in self.conjuncts(arg)]
            elif condition.op == "not" and condition.args[0].op == "either":
                parts = [part for arg in condition.args[0].args for part in self.conjuncts(self.negate(arg))]
            self._conjuncts[condition] = tuple(dict.fromkeys(parts))
        return self._conjuncts[condition]

    def both(self, a: Value, b: Value) -> Value:
        if a is self.true:
            return b
        known = self.conjuncts(a)
        new = [part for part in self.conjuncts(b) if part not in known]
        if self.false in (a, b) or any(self.negate(part) in known for part in new):
            return self.false
        if not new:
            return a
        return self.plain("both", BOOL, a, b if len(new) == len(self.conjuncts(b)) else self.all(new))

    def either(self, a: Value, b: Value) -> Value:
        if self.true in (a, b) or self.negate(a) is b:
            return self.true
        return b if a is self.false or a is b else a if b is self.false else self.plain("either", BOOL, a, b)

    def all(self, conditions: Iterable[Value]) -> Value:
        return reduce(self.both, conditions, self.true)

    def any(self, conditions: Iterable[Value]) -> Value:
        return reduce(self.either, conditions, self.false)


def named(value: Value, role: str) -> Value:
    if not value.role and value.op != "number":
        value.role = role
    return value


def standing_for(old: Value, new: Value, copy: tuple[int, ...] | None = None) -> Value:
    """Gives `new` the name and the lineage of `old`, unless it has its own."""
    if old.lineage and not new.lineage and new.op not in ("number", "symbol") and not new.is_control:
        new.lineage = old.lineage if copy is None else old.lineage._replace(copy=copy)
    return named(new, old.role)

"""Values before predication: an expression DAG in which every value is always defined.

Besides the array's own operations there are `number`, `symbol` and `leaf` (a counter, a carried value, or
the result of an effect or a loop), the short-circuit Booleans `both` and `either`, and `icmp_before` and
`icmp_beyond`: compares of a counter with its loop's limit plus a constant, a sum that cannot wrap.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from cgra_map.dfg import scalars
from cgra_map.dfg.errors import Location
from cgra_map.dfg.lineage import Lineage
from cgra_map.dfg.operations import OPERATIONS, Trait

Interval = tuple[int, int]

OPCODES = {"both": "and", "either": "or", "icmp_before": "icmp_slt", "icmp_beyond": "icmp_sge"}


@dataclass(eq=False, repr=False)
class Value:
    op: str
    type: str
    args: tuple[Value, ...]
    serial: int
    location: Location
    interval: Interval  # of the value read as signed
    bits: int = 0  # of a number
    symbol: str = ""
    role: str = ""  # its name, if it has one
    lineage: Lineage | None = None
    recurrent: bool = False  # depends on data that a loop carries
    is_quiet: bool = False  # known not to be a signalling NaN
    is_counter: bool = False
    is_control: bool = False  # a leaf that only steers loops: a counter or a flag
    newest_leaf: int = 0  # the highest serial among the leaves
    leaves: frozenset[Value] = field(default_factory=frozenset)

    def __hash__(self) -> int:
        return self.serial  # keeps the order of sets, and so the mapping, the same in every run

    def __repr__(self) -> str:
        if self.op == "number":
            return scalars.show(scalars.from_bits(self.bits, self.type), self.type)
        return self.symbol or (f"{self.op}({', '.join(map(repr, self.args))})" if self.args else f"leaf{self.serial}")

    @property
    def number(self) -> int | None:
        """The signed value of an integer constant."""
        return self.interval[0] if self.op == "number" and not scalars.is_float(self.type) else None

    @property
    def steers_loops(self) -> bool:
        return bool(self.leaves) and all(leaf.is_control for leaf in self.leaves)

    @property
    def low(self) -> int:
        return self.interval[0]

    @property
    def high(self) -> int:
        return self.interval[1]


def is_built_in(op: str) -> bool:
    """Any other is a function unit, whose meaning only the array knows."""
    return op in OPERATIONS or op in OPCODES


def full_interval(type_: str) -> Interval:
    half = 1 << (scalars.width(type_) - 1)
    return -half, half - 1


def fits(interval: Interval, type_: str) -> bool:
    low, high = full_interval(type_)
    return low <= interval[0] and interval[1] <= high


def _corners(combine: Callable[[int, int], int], a: Value, b: Value) -> Interval:
    results = [combine(x, y) for x in a.interval for y in b.interval]
    return min(results), max(results)


def _exact_interval(op: str, type_: str, args: tuple[Value, ...]) -> Interval | None:
    a, b = args[0], args[-1]
    natural = a.low >= 0 and b.low >= 0
    shifts = b.low >= 0 and b.high < scalars.width(type_)
    match op:
        case "add":
            return _corners(int.__add__, a, b)
        case "sub":
            return _corners(int.__sub__, a, b)
        case "mul":
            return _corners(int.__mul__, a, b)
        case "shl" if shifts:
            return _corners(int.__lshift__, a, b)
        case "ashr" | "lshr" if shifts and (natural or op == "ashr"):
            return _corners(int.__rshift__, a, b)
        case "lshr" if shifts:
            return 0, scalars.mask(type_) >> b.low
        case "smin" | "umin" if natural or op == "smin":
            return _corners(min, a, b)
        case "smax" | "umax" if natural or op == "smax":
            return _corners(max, a, b)
        case "and" | "umin" if a.low >= 0 or b.low >= 0:
            return 0, min(each.high for each in args if each.low >= 0)
        case "or" | "xor" if natural:
            return 0, (1 << max(a.high, b.high).bit_length()) - 1
        case "urem" if b.low > 0:
            return 0, b.high - 1
        case "udiv" | "sdiv" if natural and b.low > 0:
            return _corners(int.__floordiv__, a, b)
        case "sext" | "cast_trunc":
            return a.interval
        case "zext":
            return a.interval if natural else (0, scalars.mask(a.type))
        case "sel":
            return min(args[1].low, b.low), max(args[1].high, b.high)
    return None


def interval_of(op: str, type_: str, args: tuple[Value, ...]) -> Interval:
    interval = None if scalars.is_float(type_) else _exact_interval(op, type_, args)
    return interval if interval and fits(interval, type_) else full_interval(type_)


_OF_BOOLEANS = {"both", "either", "not"}
_COUNTER_BITS = 32  # where an array has no more, counters and their limits are made to fit these


def _signed_bits(value: Value) -> int:
    return 1 + max(value.low, value.high, ~value.low, ~value.high).bit_length()


def exact_bits(value: Value) -> int:
    """The narrowest integers that give this operation's low bits, from operands whose own low bits are right."""
    if value.op in ("icmp_before", "icmp_beyond"):
        return min(_COUNTER_BITS, max(map(_signed_bits, value.args)))
    if value.op in _OF_BOOLEANS or value.op not in OPERATIONS or not value.args:
        return 0
    traits = OPERATIONS[value.op].traits
    if Trait.LOW_BITS in traits:
        return 0
    widest = scalars.width(value.args[0].type)
    needed = list(map(_signed_bits, value.args))
    if Trait.SHIFTS in traits:
        amount = value.args[1]
        needed = [0 if value.op == "shl" else needed[0], amount.high + 1 if amount.low >= 0 else widest]
    reads_as_unsigned = Trait.READS_UNSIGNED in traits and any(arg.low < 0 for arg in value.args)
    # The least value has no positive counterpart of the same width.
    grows = value.op in ("abs", "sdiv")
    return widest if reads_as_unsigned else min(widest, max(needed) + grows)


def split_offset(value: Value) -> tuple[Value, int]:
    """`value` as something plus a constant."""
    if value.op == "add" and value.args[1].number is not None:
        return value.args[0], value.args[1].number
    return value, 0

"""Each operation's meaning against NumPy or a value worked out by hand, and the builder's rewrites against the meaning."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import HERE

from cgra_map.dfg import scalars
from cgra_map.dfg.hints import Hints
from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.linear import linear
from cgra_map.dfg.ir.tree import Rewriter
from cgra_map.dfg.operations import INVERSE_TEST, evaluator
from cgra_map.dfg.translate import intrinsics, wide

words = st.integers(0, 2**32 - 1) | st.sampled_from([0, 1, 2**31 - 1, 2**31, 2**32 - 1])
longs = st.integers(0, 2**64 - 1) | st.sampled_from([0, 1, 2**63 - 1, 2**63, 2**64 - 1])
singles = st.floats(width=32)


@pytest.mark.parametrize(
    ("opcode", "type_", "source", "operands", "expected"),
    [
        ("add", "i8", "i8", (200, 100), 44),
        ("sdiv", "i8", "i8", (249, 2), 253),  # -7 / 2 = -3
        ("srem", "i8", "i8", (249, 2), 255),  # -7 % 2 = -1
        ("sdiv", "i8", "i8", (128, 255), 128),
        ("ashr", "i8", "i8", (128, 3), 240),
        ("abs", "i8", "i8", (128,), 128),
        ("icmp_slt", "i1", "i8", (255, 0), 1),
        ("icmp_ult", "i1", "i8", (255, 0), 0),
        ("sext", "i16", "i1", (1,), 65535),
        ("fmin", "f32", "f32", (math.nan, 2.0), 2.0),
        ("fdiv", "f64", "f64", (1.0, -0.0), -math.inf),
        ("fround", "f64", "f64", (-2.5,), -3.0),
        ("frint", "f64", "f64", (2.5,), 2.0),
        # Through a double, the last 1 would be lost and the tie would round down.
        ("cast_uitofp", "f32", "i64", (2**60 + 2**36 + 1,), 2.0**60 + 2.0**37),
        ("fma", "f64", "f64", (1 + 2**-30, 1 - 2**-30, -1.0), -(2.0**-60)),
        ("fmul_fadd", "f64", "f64", (1 + 2**-30, 1 - 2**-30, -1.0), 0.0),
    ],
)
def test_by_hand(opcode, type_, source, operands, expected):
    assert evaluator(opcode, type_, source)(*operands) == expected


@given(
    singles, singles, st.sampled_from([("fadd", np.add), ("fmul", np.multiply), ("fdiv", np.divide), ("frem", np.fmod)])
)
def test_single_precision_matches_numpy(a, b, pair):
    with np.errstate(all="ignore"):
        expected = float(pair[1](np.float32(a), np.float32(b)))
    assert repr(evaluator(pair[0], "f32", "f32")(a, b)) == repr(expected)


@given(words, words, singles, singles)
def test_inverse_compares_disagree(a, b, x, y):
    for test, inverse in INVERSE_TEST.items():
        type_, operands = ("i32", (a, b)) if test[0] == "i" else ("f32", (x, y))
        assert evaluator(test, "i1", type_)(*operands) != evaluator(inverse, "i1", type_)(*operands)


_OPCODES = ["add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "smin", "smax", "umin", "umax"]
trees = st.recursive(
    st.sampled_from(["x", "counter"]) | st.integers(-130, 130),
    lambda inner: st.tuples(st.sampled_from(_OPCODES), inner, inner),
    max_leaves=6,
)


@given(trees, st.integers(0, 255), st.integers(0, 40), st.sampled_from(["sext", "zext"]))
def test_simplifying_keeps_values_intervals_and_linear_forms(tree, x, count, extension):
    build = Builder(HERE, Hints())
    leaf, counter = build.leaf("i8"), build.counter("", 40)

    def both(tree):
        if isinstance(tree, tuple):
            (a, p), (b, q) = both(tree[1]), both(tree[2])
            return build(tree[0], a, b), evaluator(tree[0], "i8", "i8")(p, q)
        known = {"x": (leaf, x), "counter": (build.resize(counter, "i8", False), count)}
        return known[tree] if tree in known else (build.number(tree, "i8"), tree & 255)

    narrow, payload = both(tree)
    value, expected = build.make(extension, "i64", narrow), evaluator(extension, "i64", "i8")(payload)
    at_point = Rewriter(build, {leaf: build.number(x, "i8"), counter: build.number(count)})
    assert at_point(value).bits == at_point(build.sum(linear(value))).bits == expected
    assert value.low <= scalars.signed(expected, "i64") <= value.high


@given(words, words, st.integers(0, 70))
def test_expanded_intrinsics(a, b, amount):
    build = Builder(HERE, Hints())

    def call(name, *operands):
        return intrinsics.EXPANSIONS[f"llvm.{name}"](build, *(build.number(each, "i32") for each in operands)).bits

    x, y = scalars.signed(a, "i32"), scalars.signed(b, "i32")
    assert call("ctpop", a) == a.bit_count()
    assert call("ctlz", a, 0) == 32 - a.bit_length()
    assert call("cttz", a, 0) == ((a & -a).bit_length() - 1 if a else 32)
    assert call("bswap", a) == int.from_bytes(a.to_bytes(4, "big"), "little")
    assert call("bitreverse", a) == int(f"{a:032b}"[::-1], 2)
    assert call("fshl", a, b, amount) == (a << 32 | b) << amount % 32 >> 32 & 0xFFFFFFFF
    assert call("fshr", a, b, amount) == (a << 32 | b) >> amount % 32 & 0xFFFFFFFF
    assert (call("uadd.sat", a, b), call("usub.sat", a, b)) == (min(a + b, 2**32 - 1), max(a - b, 0))
    for name, exact in (("sadd.sat", x + y), ("ssub.sat", x - y)):
        assert scalars.signed(call(name, a, b), "i32") == max(-(2**31), min(2**31 - 1, exact))


@given(longs, longs, st.sampled_from(["add", "sub", "mul"]), st.booleans())
def test_overflow_flags(a, b, op, signed):
    build = Builder(HERE, Hints())
    x, y = (scalars.signed(each, "i64") if signed else each for each in (a, b))
    exact = {"add": x + y, "sub": x - y, "mul": x * y}[op]
    fits = -(2**63) <= exact < 2**63 if signed else 0 <= exact < 2**64
    assert intrinsics.overflows(build, op, signed, build.number(a), build.number(b)).bits == (not fits)


@given(st.integers(0, 2**128 - 1), st.integers(0, 2**128 - 1), st.integers(0, 127))
def test_wide_integers(a, b, amount):
    build = Builder(HERE, Hints())

    def call(op, x, y):
        low, high = wide.binary(build, op, *([build.number(each), build.number(each >> 64)] for each in (x, y)))
        return high.bits << 64 | low.bits

    assert [call(op, a, b) for op in ("add", "sub", "mul")] == [each % 2**128 for each in (a + b, a - b, a * b)]
    shifted = (a << amount, a >> amount, scalars.signed(a, "i128") >> amount)
    assert [call(op, a, amount) for op in ("shl", "lshr", "ashr")] == [each % 2**128 for each in shifted]

"""Copies keep every bit of a float, and minima and maxima follow LLVM's language reference."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import map_source, needs_compiler

import cgra_map
from cgra_map.dfg import scalars

SINGLES = np.array([0x7FA00001, 0xFF800001, 0x7FC12345, 0xFFFFFFFF, 0x80000000, 0x7F800000, 1, 0x3F800000], np.uint32)
DOUBLES = np.array([0x7FF0000000000001, 0xFFF4000000000123, 0x7FF8000000000123, 1 << 63, 1, 0, 2, 3], np.uint64)


def elementwise(folder, type_, body, count, arch=None):
    """Maps `c[i] = %z`, where `body` makes %z from %x = a[i] and %y = b[i], and reads the mapping back."""
    source = f"""
    target datalayout = "e-i64:64"
    define void @f(ptr %a, ptr %b, ptr %c) {{
    entry:
      br label %loop
    loop:
      %i = phi i64 [0, %entry], [%next, %loop]
      %previous = phi {type_} [0x7FF4000020000000, %entry], [%x, %loop]
      %p = getelementptr {type_}, ptr %a, i64 %i
      %q = getelementptr {type_}, ptr %b, i64 %i
      %r = getelementptr {type_}, ptr %c, i64 %i
      %x = load {type_}, ptr %p
      %y = load {type_}, ptr %q
      {body.replace("TYPE", type_)}
      store {type_} %z, ptr %r
      %next = add i64 %i, 1
      %more = icmp ult i64 %next, {count}
      br i1 %more, label %loop, label %end
    end:
      ret void
    }}"""
    map_source(folder, source, ".ll", arch).save(folder / "out")
    saved = cgra_map.load(folder / "out")

    def call(a, b):
        c = np.zeros_like(a)
        saved(a, b, c)
        return c

    return call


@given(st.integers(0, 2**23 - 1), st.sampled_from([0x7F800000, 0xFF800000, 0x7F000000, 0]))
def test_an_f32_survives_as_a_payload(fraction, upper):
    assert scalars.to_bits(scalars.from_bits(upper | fraction, "f32"), "f32") == upper | fraction


@pytest.mark.parametrize(
    ("type_", "body", "arch", "expected"),
    [
        ("float", "%z = call TYPE @llvm.copysign(TYPE %x, TYPE %y)", {}, lambda x, y, sign: x & ~sign | y & sign),
        ("double", "%z = call TYPE @llvm.copysign(TYPE %x, TYPE %y)", {}, lambda x, y, sign: x & ~sign | y & sign),
        ("float", "%z = fneg TYPE %x", {"without": ["fneg"]}, lambda x, y, sign: x ^ sign),
        ("float", "%z = call TYPE @llvm.fabs(TYPE %x)", {"without": ["fabs"]}, lambda x, y, sign: x & ~sign),
        ("float", "%z = fneg TYPE %previous", {}, lambda x, y, sign: np.append(SINGLES[:1], x[:-1]) ^ sign),
    ],
)
def test_copies_keep_a_nans_bits(tmp_path, type_, body, arch, expected):
    x = SINGLES if type_ == "float" else DOUBLES
    y, floats = x[::-1].copy(), f"f{x.itemsize}"
    found = elementwise(tmp_path, type_, body, len(x), arch)(x.view(floats), y.view(floats))
    assert found.view(x.dtype).tolist() == expected(x, y, x.dtype.type(1 << 8 * x.itemsize - 1)).tolist()


@pytest.mark.parametrize(
    ("name", "without"),
    [
        ("minimumnum", []),
        ("maximumnum", []),
        ("minimum", []),
        ("maximum", []),
        ("minimumnum", ["fmin"]),
        ("maximumnum", ["fmax"]),
    ],
)
def test_minima_and_maxima(tmp_path, name, without):
    rising = [-math.inf, -1.0, -0.0, 0.0, 2.0]
    pairs = list(itertools.product([*rising, math.nan], repeat=2))

    def expected(pair):
        numbers = [each for each in pair if not math.isnan(each)]
        if not numbers or (len(numbers) < 2 and not name.endswith("num")):
            return math.nan
        return (min if name.startswith("min") else max)(numbers, key=lambda x: (x, math.copysign(1, x)))

    body = f"%z = call TYPE @llvm.{name}(TYPE %x, TYPE %y)"
    found = elementwise(tmp_path, "float", body, len(pairs), {"without": without})(*np.float32(pairs).T.copy())
    assert repr(found.tolist()) == repr(list(map(expected, pairs)))


def test_an_argument_and_a_result_keep_a_signalling_nan(tmp_path):
    source = 'target datalayout = "e-i64:64"\ndefine float @f(float %x) {\n %y = fneg float %x\n ret float %y\n}'
    mapping, x = map_source(tmp_path, source, ".ll"), SINGLES[:1].view(np.float32).reshape(())
    assert scalars.to_bits(mapping(x), "f32") == 0xFFA00001


def test_the_minimum_of_a_vector(tmp_path):
    body = """%v = insertelement <2 x TYPE> poison, TYPE %x, i32 0
      %w = insertelement <2 x TYPE> %v, TYPE %y, i32 1
      %z = call TYPE @llvm.vector.reduce.fminimum(<2 x TYPE> %w)"""
    found = elementwise(tmp_path, "float", body, 3)(np.float32([0, 1, 2]), np.float32([-0.0, math.nan, 3]))
    assert repr(found.tolist()) == "[-0.0, nan, 2.0]"


@needs_compiler
@pytest.mark.parametrize("unroll", [1, 4])
def test_a_sum_that_takes_no_term_keeps_its_start(tmp_path, unroll):
    source = "void f(float *a, float *y) { float s = *y; for (int i = 0; i < 9; i++) if (a[i] > 0) s += a[i]; *y = s; }"
    y = SINGLES[:1].copy()
    map_source(tmp_path, source, unroll=unroll)(np.zeros(9, np.float32), y.view(np.float32))
    assert y[0] == SINGLES[0]


@needs_compiler
def test_a_conditional_sum_from_a_number_has_only_additions_on_its_recurrence(tmp_path):
    source = "float f(float *a) { float s = 0; for (int i = 0; i < 64; i++) if (a[i] > 0) s += a[i]; return s; }"
    assert map_source(tmp_path, source, unroll=8).report["recurrence_bound"] <= 8 + 2

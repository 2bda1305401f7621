"""Scalars that are fixed at mapping time, and floats that may be regrouped."""

import numpy as np
import pytest
from support import command, map_source, needs_compiler
from test_offload import emit, link, needs_cc, run

from cgra_map import InputError, load
from cgra_map.dfg.read.llvm.source import read_source
from cgra_map.launch import Launch

pytestmark = needs_compiler

SCALE = "void scale(float x[static 8], float gain, int n) { for (int i = 0; i < n; i++) x[i] *= gain; }"
SUM = "float sum(const float *x) { float s = 0; for (int i = 0; i < 64; i++) s += x[i] * x[i]; return s; }"
ONES = {"arg0": np.ones(8, np.float32)}


def test_a_fixed_scalar_may_be_left_out_and_may_not_differ(tmp_path):
    (tmp_path / "k.c").write_text(SCALE)
    np.savez(tmp_path / "in.npz", **ONES)
    fixes = ("--fix", "n=3", "--fix", "arg1 = 0.1")
    assert (
        command("cgra-map", "k.c", "--arch", "4x4", "--inputs", "in.npz", *fixes, "-o", "out", cwd=tmp_path).returncode
        == 0
    )
    launch, scale, x = Launch.read(tmp_path / "out"), load(tmp_path / "out"), np.ones(8, np.float32)
    assert launch.known_cycles  # the loop's length is a constant
    scale(x, np.float32(0.1), 3)
    assert x.tolist() == launch.run(ONES)[0]["arg0"].tolist() == [np.float32(0.1)] * 3 + [1] * 5
    with pytest.raises(InputError, match=r"arg2 \(n\) is 4, but the kernel was mapped for 3"):
        scale(x, 0.1, 4)


@needs_cc
def test_the_library_refuses_another_value(tmp_path):
    emit(tmp_path, SCALE, inputs=ONES, fix={"n": 3, "gain": -2})
    program = """#include <stdio.h>
    #include <stdlib.h>
    #include "scale.h"
    int main(int c, char **v) { float x[8] = {1, 2, 3}; scale(x, atof(v[1]), atoi(v[2])); printf("%g", x[c - 1]); }"""
    executable = link(tmp_path, program)
    assert run(executable, -2, 3).stdout == "-6"
    assert "arg2 (n) must be 3" in run(executable, -2, 4).stderr
    assert "arg1 (gain) must be -2.0" in run(executable, 2, 3).stderr


@pytest.mark.parametrize(
    ("fixed", "message"),
    [
        ({"N": 1}, r"cannot fix 'N': the scalar parameters of scale are arg1 \(gain\), arg2 \(n\)"),
        ({"x": 1}, "cannot fix 'x'"),
        ({"n": 1, "arg2": 2}, "fixed twice"),
        ({"n": 1.5}, "cannot hold 1.5"),
        ({"n": 2**32}, "cannot hold"),
        ({"n": "3"}, "not a number"),
        ({"gain": 1e300}, "not a finite f32"),
    ],
)
def test_bad_names_and_values(tmp_path, fixed, message):
    (tmp_path / "k.c").write_text(SCALE)
    with pytest.raises(InputError, match=message):
        read_source(tmp_path / "k.c", fixed=fixed)


def test_a_kernel_that_calls_itself_cannot_be_fixed(tmp_path):
    (tmp_path / "k.c").write_text("int gcd(int a, int b) { return b ? gcd(b, a % b) : a; }")
    with pytest.raises(InputError, match="gcd calls itself"):
        read_source(tmp_path / "k.c", fixed={"b": 6})


def test_fast_math_shortens_a_float_sum(tmp_path):
    exact = map_source(tmp_path, SUM, unroll=4)
    regrouped = map_source(tmp_path, SUM, unroll=4, fast_math=True)
    assert regrouped.ii < exact.ii
    assert regrouped(np.full(64, 2, np.float32)) == 256
    with pytest.raises(InputError, match="only to C and C"):
        map_source(tmp_path, "define void @f() { ret void }", ".ll", fast_math=True)

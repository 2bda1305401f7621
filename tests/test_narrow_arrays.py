"""Ordinary C on a 32-bit array, where LLVM has widened its counters to 64 bits."""

import numpy as np
import pytest
from support import KERNELS, arch_file, map_source, needs_compiler

import cgra_map

pytestmark = needs_compiler
NARROW = {"data_width": 32}


@pytest.mark.parametrize("test", ["==", "!=", "<", ">="])
@pytest.mark.parametrize("type_", ["int", "unsigned"])
def test_a_counter_compared_with_an_argument(tmp_path, type_, test):
    source = f"void f({type_} n, int *a) {{ for ({type_} i = 0; i < 12; i++) if (i {test} n) a[i] = 1; }}"
    mapping = map_source(tmp_path, source, arch=NARROW)
    for n in (5, -3 if type_ == "int" else 3_000_000_000):
        a = np.zeros(12, np.int32)
        mapping(n, a)
        assert a.tolist() == [eval(f"{i} {test} {n}") for i in range(12)]


def test_a_shift_by_a_counter(tmp_path):
    assert cgra_map.map_kernel(KERNELS / "fft.c", arch_file(tmp_path, **NARROW), unroll=1).verified


@pytest.mark.parametrize(
    ("parameters", "loop", "small", "huge"),
    [
        ("unsigned n", "unsigned i = 0; i < n; i++", (9,), (3_000_000_000,)),
        ("unsigned n", "unsigned i = n; i; i--", (9,), (3_000_000_000,)),
        ("int low, int high", "int i = low; i < high; i++", (-4, 5), (-2_000_000_000, 2_000_000_000)),
    ],
)
@pytest.mark.parametrize("unroll", [1, "auto"])
def test_a_count_beyond_the_signed_word_does_not_end_the_loop(tmp_path, parameters, loop, small, huge, unroll):
    source = f"unsigned f({parameters}) {{ unsigned x = 1; for ({loop}) x = x * 5 + 1; return x; }}"
    mapping = map_source(tmp_path, source, arch=NARROW, unroll=unroll)
    assert mapping(*small) == (5**10 - 1) // 4
    with pytest.raises(cgra_map.CgraError, match="did not return"):
        mapping(*huge, max_cycles=10_000)

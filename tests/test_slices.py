"""Code that is too big for one configuration is cut in the array's own operations."""

import fuzz
import numpy as np
import pytest
from support import map_source, needs_compiler, opcodes
from test_machines import preset

pytestmark = needs_compiler


@pytest.mark.parametrize("seed", range(8))
def test_slices_of_random_kernels_match_native_code(seed):
    assert fuzz.check_slices(seed) == "right"


def test_one_division_takes_several_configurations(tmp_path):
    source = "unsigned f(unsigned *a, unsigned n) { if (n) a[0] /= n; return a[0] + a[1]; }"
    mapping = map_source(tmp_path, source, arch=preset("zeonica", rows=3, columns=3))
    a = np.uint32([4_000_000_000, 1])
    assert [mapping(a, 0), mapping(a, 7), mapping(a, 0)] == [4_000_000_001, 571_428_572, 571_428_572]
    assert len(mapping.report["configurations"]) > 1


def test_a_value_that_was_true_in_the_last_iteration_is_not_so_in_this(tmp_path):
    source = """void f(int *a, int *b) { for (int i = 0; i < 5; i++) if (a[i]) {
      int x = a[i]; x = x * x + 1; x = x * x + 2; x = x * x + 3; x = x * x + 4; x = x * x + 5; b[i] = x; } }"""
    mapping, b = (
        map_source(tmp_path, source, arch={"rows": 1, "columns": 1, "control_words": 16}),
        np.zeros(5, np.int32),
    )
    mapping(np.int32([1, 0, 0, -1, 0]), b)
    assert b.tolist() == [1525**2 + 5, 0, 0, 1525**2 + 5, 0]
    assert [each["kind"] for each in mapping.report["limits"]] == ["switches"]


@pytest.mark.parametrize("machine", ["zeonica", "vectorcgra"])
def test_an_address_in_words_takes_no_right_shift(tmp_path, machine):
    source = """int f(int a[][6], int *p, int n) { int s = 0;
      for (int i = 0; i < n; i++) { s += a[i][i] * *p; p += s & 1 ? 2 : -1; } return s; }"""
    mapping = map_source(tmp_path, source, arch=preset(machine))
    a, p = np.eye(6, dtype=np.int32), np.int32([1, 20, 301, 4000, 50000])
    assert mapping(a, p, 4) == 1 + 301 + 20 + 1
    assert "lshr" not in opcodes(mapping) and len(opcodes(mapping)) < 60


def test_a_shift_makes_only_the_bits_that_are_wanted(tmp_path):
    mapping = map_source(
        tmp_path, "int f(int *a) { return (a[0] >> 3 & 3) + ((a[1] & 63) >> 4); }", arch=preset("vectorcgra")
    )
    assert mapping(np.int32([-17, -1])) == 1 + 3
    assert opcodes(mapping).count("icmp_slt") == 4


def test_an_array_without_memory_is_filled_instead(tmp_path):
    arch = {"rows": 1, "columns": 1, "control_words": 9, "memory": {"tiles": []}}
    assert map_source(tmp_path, "int f(int x) { return (((x ^ 5) * x + 3) * x ^ 9) + 1; }", arch=arch)(2) == 44

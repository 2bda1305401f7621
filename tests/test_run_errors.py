"""A fault in the user's code or data is told in the user's terms."""

import numpy as np
import pytest
from support import KERNELS, command, map_source, needs_compiler

from cgra_map.verifier.run.firing import DataError

pytestmark = needs_compiler


def ints(count, value=1):
    return np.full(count, value, np.int32)


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        ("int f(int *a, int n) { return a[n]; }", [ints(480), 480], r"reads a\[480\], but a has 480 elements"),
        ("void f(int *a, int n) { a[n] = 0; }", [ints(1), -2], r"writes a\[-2\], but a has 1 element$"),
        (
            "int g[4][5]; int f(int n) { return g[n & 7][2]; }",
            [4],
            r"reads g\[4\]\[2\], but g has 4 x 5 elements",
        ),
        (
            "struct s { int x; short y; }; int f(struct s *a) { return a[0].x + a[1].y; }",
            [np.zeros(8, np.uint8)],
            "reads bytes 12 to 13 of a, but a has 8 bytes",
        ),
        ("int f(int *a, int n) { return a[0] / n; }", [ints(1), 0], "divides by zero"),
    ],
)
def test_the_buffer_and_index_are_named(tmp_path, source, arguments, message):
    mapping = map_source(tmp_path, source)
    with pytest.raises(DataError, match=message) as raised:
        mapping(*arguments)
    assert raised.value.node in mapping._launch.programs[raised.value.configuration].operations


def test_an_overrun_that_lands_in_another_buffer_is_caught(tmp_path):
    arch = {"data_width": 32, "memory": {"addressing": "word"}, "without": ["load_indexed"]}
    mapping = map_source(tmp_path, "int f(int *a, int *b, int n) { return a[n] + b[0]; }", arch=arch)
    with pytest.raises(DataError, match=r"reads a\[50\], but a has 4 elements"):
        mapping(ints(4), ints(100), 50)


def test_both_commands_give_the_source_line(tmp_path):
    np.savez(tmp_path / "short.npz", arg0=ints(479), arg1=ints(24), arg2=ints(20))
    mapping = ("cgra-map", KERNELS / "gemv.ll", "--arch", "4x4", "--unroll", "1", "-o", "out")
    assert command(*mapping, cwd=tmp_path).returncode == 0
    for words in (mapping, ("cgra-sim", "out", "--outputs", "result.npz")):
        done = command(*words, "--inputs", "short.npz", cwd=tmp_path)
        assert done.returncode and "gemv.c:8: " in done.stderr
        assert "reads a[479], but a has 479 elements" in done.stderr

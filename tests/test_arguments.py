"""What a call exchanges with the kernel: null pointers, names, element types, signs and state."""

import numpy as np
import pytest
from support import map_source, needs_compiler

from cgra_map import CgraError, InputError

pytestmark = needs_compiler

NULL_MASK = "void scale(int *y, const int *mask) { for (int i = 0; i < 4; i++) y[i] = mask ? y[i] * 2 : y[i] + 1; }"


def ints(*values):
    return np.array(values, np.int32)


@pytest.mark.parametrize("arch", [{}, {"data_width": 32}])
def test_none_is_a_null_pointer(tmp_path, arch):
    scale = map_source(tmp_path, NULL_MASK, arch=arch)
    y = ints(10, 20, 30, 40)
    scale(y, None)
    assert y.tolist() == [11, 21, 31, 41]
    scale(y, ints())
    assert y.tolist() == [22, 42, 62, 82]
    assert [each.may_be_null for each in scale._launch.interface.parameters] == [False, True]
    with pytest.raises(CgraError, match=r"out of bounds|null"):
        scale(None, None)


def test_a_struct_by_value_is_unchanged_in_the_caller(tmp_path):
    source = """
    struct S { int v[8]; };
    int bump(struct S s, int *p, int i) { s.v[i & 7] += 100; p[0] = 7; return s.v[0] + s.v[1]; }"""
    bump = map_source(tmp_path, source)
    s = ints(*range(1, 9))
    assert bump(s, s, 1) == 103
    assert s.tolist() == [7, 2, 3, 4, 5, 6, 7, 8]
    outputs, _ = bump._launch.run({"arg0": s, "arg1": ints(0), "arg2": np.array(1)})
    assert outputs["arg0"].tolist() == s.tolist()
    with pytest.raises(InputError, match="takes 32 bytes"):
        bump(ints(1, 2), s, 1)

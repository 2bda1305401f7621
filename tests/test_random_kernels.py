import fuzz
import pytest
from support import needs_compiler

pytestmark = needs_compiler


@pytest.mark.parametrize("seed", [*range(60), 123, 294, 328, 431, 9717])
def test_graphs_match_native_code(seed):
    assert fuzz.check_graphs(seed) == "right"


@pytest.mark.parametrize("seed", [*range(8), 93, 254])
def test_mappings_match_native_code(seed):
    assert fuzz.check_mapped(seed) == "right"


@pytest.mark.parametrize("seed", [*range(6), 119, 138, 382])
def test_moved_pointers_match_native_code(seed):
    assert fuzz.check_pointers(seed) == "right"


@pytest.mark.parametrize("seed", range(32))
def test_graphs_fitted_to_a_narrow_array_match_native_code(seed):
    assert fuzz.check_narrow(seed) == "right"


@pytest.mark.parametrize("seed", [1, 2, 3, 4, 5, 7])
def test_mappings_on_random_arrays_match_native_code(seed):
    assert fuzz.check_arrays(seed, seconds=600) == "right"

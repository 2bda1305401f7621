import sys

import pytest
from hypothesis import settings
from support import KERNELS

import cgra_map

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
sys.setrecursionlimit(20_000)


@pytest.fixture(scope="session")
def gemv():
    return cgra_map.map_kernel(KERNELS / "gemv.ll", unroll=1)

"""How Numba compiles the search, and the tables that it works on."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from cgra_map.mapper.fabric import Ints

Records = Any  # a table from `records`, or one of its rows

# Numba compiles a function again for each type of argument, and every literal and narrow integer is a type.
wide = cast(Callable[[int], int], np.int64)

# Numba checks only the file of a cached function, and not those of the functions that it calls.
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))

# Nothing here allocates, and leaving out reference counts makes calls several times faster.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def entry_point[Function: Callable[..., object]](function: Function) -> Function:
    """Compiled on first use, and kept on disk if that is possible."""
    function.__qualname__ += f"_{_SOURCES:08x}"  # this names the cache's files
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder for the cache can be written
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))


def compiled[Function: Callable[..., object]](function: Function) -> Function:
    """For calls from compiled code only, which spares compiling a wrapper."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined[Function: Callable[..., object]](function: Function) -> Function:
    """For the small steps of inner loops, where passing the board would cost more than the step."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def records(**columns: ArrayLike) -> Records:
    """A table whose rows compiled code reads as `table[row].column`. A single value fills its column."""
    arrays = np.broadcast_arrays(*columns.values())
    fields = [(name, array.dtype) for name, array in zip(columns, arrays, strict=True)]
    table = np.zeros(len(arrays[0]), np.dtype(fields, align=True))
    for name, array in zip(columns, arrays, strict=True):
        table[name] = array
    return table


def indices(values: ArrayLike) -> NDArray[np.uint32]:
    """Unsigned, which spares Numba its test for an index from the end."""
    return np.asarray(values).astype(np.uint32)


def grouped(keys: Ints, count: int) -> tuple[Ints, NDArray[np.uint32], NDArray[np.uint32]]:
    """The order that sorts `keys`, and where each key in range(count) starts and stops in that order."""
    order = np.argsort(keys, kind="stable")
    bounds = indices(np.searchsorted(keys[order], np.arange(count + 1)))
    return order, bounds[:-1], bounds[1:]

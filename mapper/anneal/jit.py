"""How Numba compiles the search."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Numba checks only the file of a cached function, and not those of the functions that it calls.
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))

# Nothing here allocates, and leaving out reference counts makes calls several times faster.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def entry_point(function: Function) -> Function:
    """Compiled on first use, and kept on disk if that is possible."""
    function.__qualname__ += f"_{_SOURCES:08x}"  # this names the cache's files
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder for the cache can be written
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))


def compiled(function: Function) -> Function:
    """For calls from compiled code only, which spares compiling a wrapper."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """For the small steps of inner loops, where passing the board would cost more than the step."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))

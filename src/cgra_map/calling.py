"""Calls a mapping on NumPy arrays, with C's rules: arrays change in place, and views of one array overlap."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cgra_map.dfg.errors import InputError
from cgra_map.launch import Launch
from cgra_map.verifier.run.memory import Data


def _overlaps(arrays: Data) -> dict[str, tuple[str, int]]:
    """Each array that shares bytes with an earlier one, as an offset from the first of its run."""
    overlaps: dict[str, tuple[str, int]] = {}
    seen: list[str] = []
    for name in sorted(arrays, key=lambda name: arrays[name].ctypes.data):
        if other := next((each for each in seen if np.shares_memory(arrays[each], arrays[name])), None):
            host = overlaps[other][0] if other in overlaps else other
            if not (arrays[name].flags.c_contiguous and arrays[other].flags.c_contiguous):
                raise InputError(f"{name} and {other} share memory, so both must be C-contiguous")
            overlaps[name] = host, arrays[name].ctypes.data - arrays[host].ctypes.data
        seen.append(name)
    return overlaps


def call(
    launch: Launch, arguments: Sequence[ArrayLike], variables: Mapping[str, ArrayLike], max_cycles: int | None
) -> tuple[Any, int]:
    """The kernel's result, and the cycles that it took."""
    interface = launch.executable_interface()
    if len(arguments) != len(interface.parameters):
        names = ", ".join(symbol.label for symbol in interface.parameters)
        raise InputError(
            f"{interface.function} takes {len(interface.parameters)} arguments ({names}), not {len(arguments)}"
        )
    given = {symbol.name: value for symbol, value in zip(interface.parameters, arguments, strict=True)} | dict(
        variables
    )
    for symbol in interface.parameters:
        if symbol.kind == "pointer" and not isinstance(given[symbol.name], np.ndarray):
            raise InputError(f"{symbol.label} is a pointer, so it needs a NumPy array")
    inputs = {name: np.asarray(value) for name, value in given.items()}
    arrays = {symbol.name: inputs[symbol.name] for symbol in interface.buffers if symbol.name in inputs}
    outputs, simulation = launch.run(inputs, _overlaps(arrays), max_cycles)
    changed = [name for name, values in arrays.items() if values.tobytes() != outputs[name].tobytes()]
    if locked := [name for name in changed if not arrays[name].flags.writeable]:
        raise InputError(f"the kernel writes {locked[0]}, which is read-only")
    for name in changed:
        arrays[name][...] = outputs[name]
    return outputs["return"].item() if "return" in outputs else None, simulation.cycles

"""Calls a mapping on NumPy arrays, with C's rules: arrays change in place, and views of one array overlap."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cgra_map.dfg.errors import InputError
from cgra_map.dfg.interface import Interface
from cgra_map.launch import Launch
from cgra_map.verifier.run.arguments import number_in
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


def _bytes_of(values: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(values).reshape(-1).view(np.uint8)


def _named(
    interface: Interface, arguments: Sequence[ArrayLike | None], variables: Mapping[str, ArrayLike]
) -> dict[str, NDArray[Any] | None]:
    if len(arguments) != len(interface.parameters):
        names = ", ".join(symbol.label for symbol in interface.parameters)
        raise InputError(
            f"{interface.function} takes {len(interface.parameters)} arguments ({names}), not {len(arguments)}"
        )
    inputs: dict[str, NDArray[Any] | None] = {name: np.asarray(value) for name, value in variables.items()}
    for symbol, value in zip(interface.parameters, arguments, strict=True):
        if symbol.name in variables:
            raise InputError(f"{symbol.title} is given twice; keywords are for globals")
        if value is None:
            inputs[symbol.name] = None
        elif symbol.by_value:
            inputs[symbol.name] = np.array(value)
        elif symbol.kind == "pointer" and not isinstance(value, np.ndarray):
            raise InputError(f"{symbol.label} is a pointer, so it needs a NumPy array, or None for null")
        else:
            inputs[symbol.name] = np.asarray(value)
    return inputs


def call(
    launch: Launch, arguments: Sequence[ArrayLike | None], variables: Mapping[str, ArrayLike], max_cycles: int | None
) -> tuple[Any, int]:
    """The kernel's result, and the cycles that it took. A global that is not given is the launch's own."""
    interface = launch.executable_interface()
    inputs = _named(interface, arguments, variables)
    arrays = {each.name: values for each in interface.buffers if (values := inputs.get(each.name)) is not None}
    overlaps = _overlaps(arrays)
    for name, (host, _) in overlaps.items():
        if not {name, host} <= {symbol.name for symbol in interface.parameters}:
            raise InputError(f"{name} and {host} share memory, which a global cannot; pass a copy")
    outputs, simulation = launch.run(launch.kept | inputs, overlaps, max_cycles)
    changed = [name for name in arrays if not np.array_equal(_bytes_of(arrays[name]), _bytes_of(outputs[name]))]
    if locked := [name for name in changed if not arrays[name].flags.writeable]:
        raise InputError(f"the kernel writes {locked[0]}, which is read-only")
    for name in changed:
        arrays[name][...] = outputs[name]
    for symbol in interface.buffers:
        if symbol.kind == "global" and symbol.name not in inputs:
            launch.kept.setdefault(symbol.name, np.empty_like(outputs[symbol.name]))[...] = outputs[symbol.name]
    return number_in(outputs["return"]) if "return" in outputs else None, simulation.cycles

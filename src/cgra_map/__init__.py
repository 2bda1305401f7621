"""Maps loop kernels onto coarse-grained reconfigurable arrays, and proves each mapping by running it."""

# Lazy, so that the commands handle Ctrl-C from their start.
lazy from cgra_map.api import Mapping, load, map_kernel
lazy from cgra_map.dfg.errors import CgraError, InputError

__all__ = ["CgraError", "InputError", "Mapping", "load", "map_kernel"]

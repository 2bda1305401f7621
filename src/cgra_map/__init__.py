"""Maps loop kernels onto coarse-grained reconfigurable arrays, and proves each mapping by running it."""

from importlib import import_module

__all__ = ["CgraError", "InputError", "Mapping", "load", "map_kernel"]

# The API is imported on first use, so that the commands handle Ctrl-C from their start. Even `typing` takes a while.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from cgra_map.api import Mapping, load, map_kernel
    from cgra_map.dfg.errors import CgraError, InputError
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("cgra_map.api"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

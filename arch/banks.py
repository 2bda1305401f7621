"""Where buffers start in a banked memory. The mapper relies on this, and every launch keeps to it.

Each buffer starts one bank further on than the one before, so that `a[i]` and `b[i]` can be loaded together. Wide banks
are not shared at all, if the data leaves room for that.
"""

import math

from cgra_map.arch.schema import Memory

_MOST_PADDING = 1024  # bytes


def period_of(memory: Memory) -> int:
    """Addresses that lie this far apart are in one bank."""
    return (memory.banks or 1) * memory.interleave


def wide_bank_size(memory: Memory) -> int | None:
    return memory.interleave if memory.banks and period_of(memory) > _MOST_PADDING else None


def buffer_phase(memory: Memory, number: int, element_size: int) -> int | None:
    """The buffer's address modulo the period. None where banks are wide, so that it depends on the data's size."""
    if not memory.banks or wide_bank_size(memory):
        return None
    return number * math.lcm(memory.interleave, element_size) % period_of(memory)

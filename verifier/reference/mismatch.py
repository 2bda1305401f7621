"""Compares results with the reference's, bit for bit wherever the language fixes the bits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgra_map.verifier.reference.native import MADE_NAN
from cgra_map.verifier.run.memory import Data

FAST_MATH_TOLERANCE = 1e-4  # relative to a result, and to the values that it is made from
NOISE = FAST_MATH_TOLERANCE / 10  # few runs are made, so they show only part of the spread


@dataclass(frozen=True)
class Difference:
    name: str
    index: int
    found: str
    expected: str


@dataclass(frozen=True)
class Slack:
    """How results may differ."""

    zeros: bool = False  # whether a zero may have either sign
    other: Data | None = None  # the reference's, with other choices; what they change may be anything
    noisy: Sequence[Data] = field(default_factory=list)  # for fast math: the reference's, with `NOISE` in each step


def _bytes(values: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(values, values.dtype.newbyteorder("<")).reshape(-1).view(np.uint8)


def _excused_bytes(ours: NDArray[np.uint8], right: NDArray[np.uint8], zeros: bool) -> NDArray[np.bool_]:
    """Works on bytes, since a float may lie anywhere in a struct."""
    excused = np.zeros(len(right), bool)
    for size, made in MADE_NAN.items():
        sign = 1 << 8 * size - 1
        for start in range(min(size, len(right) - size + 1)):
            span = slice(start, start + (len(right) - start) // size * size)
            found, expected = ours[span].view(f"<u{size}"), right[span].view(f"<u{size}")
            is_free = (expected | sign == made | sign) & np.isnan(found.view(f"<f{size}"))
            if zeros:
                is_free |= (expected | sign == sign) & (found | sign == sign)
            excused[span] |= np.repeat(is_free, size)
    return excused


def _same(ours: NDArray[Any], right: NDArray[Any], zeros: bool) -> NDArray[Any]:
    may_hold_floats = right.dtype.kind not in "iu" or right.itemsize == 1
    equal = (_bytes(ours) == _bytes(right)) | _excused_bytes(_bytes(ours), _bytes(right), zeros and may_hold_floats)
    return np.asarray(equal.reshape(-1, right.itemsize).all(axis=1))


def _within_noise(ours: NDArray[Any], right: NDArray[Any], noisy: list[NDArray[Any]]) -> NDArray[Any]:
    if right.dtype.kind not in "fc":  # such as an index that a comparison of floats chose, or part of a struct
        moved = np.any([_bytes(each) != _bytes(right) for each in noisy], axis=0)
        return np.asarray(moved.reshape(-1, right.itemsize).any(axis=1))
    with np.errstate(all="ignore"):
        spread = np.max([np.abs(each - right) for each in noisy], axis=0)
        return np.asarray(np.abs(ours - right) <= FAST_MATH_TOLERANCE * (np.abs(right) + spread / NOISE))


def _shown(value: NDArray[Any]) -> str:
    is_nan = value.dtype.kind == "f" and np.isnan(value[0])
    return f"nan (0x{_bytes(value)[::-1].tobytes().hex()})" if is_nan else str(value[0])


def first_difference(found: Data, expected: Data, slack: Slack | None = None) -> Difference | None:
    slack = slack or Slack()
    for name in expected:
        if _bytes(found[name]).data == _bytes(expected[name]).data:
            continue
        ours, right = found[name].ravel(), expected[name].ravel()
        same = _same(ours, right, slack.zeros)
        if slack.other:
            same |= ~_same(slack.other[name].ravel(), right, slack.zeros)
        if slack.noisy:
            same |= _within_noise(ours, right, [each[name].ravel() for each in slack.noisy])
        if not same.all():
            index = int(same.argmin())
            return Difference(name, index, _shown(ours[index : index + 1]), _shown(right[index : index + 1]))
    return None

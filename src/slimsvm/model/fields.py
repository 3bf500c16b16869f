"""Checks that make a model's fields valid and immutable, whether they come from code or a file."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from slimsvm.errors import InputError

Shape = tuple[int | None, ...]
"""None stands for any length from 1."""
MOST_INDEX = 2**31
"""Bounds a feature's position, and a count of vectors."""


def _freeze(owner: object, name: str, shape: Shape, kinds: str, dtype: type) -> NDArray[Any]:
    array = np.asarray(getattr(owner, name))
    fits = array.ndim == len(shape) and all(
        have == want or (want is None and have > 0)
        for have, want in zip(array.shape, shape, strict=True)
    )
    if array.dtype.kind not in kinds or not fits:
        raise InputError(f"{name} has the wrong type or shape")
    array = np.array(array, dtype, order="C")
    array.flags.writeable = False
    object.__setattr__(owner, name, array)
    return array


def freeze_reals(owner: object, name: str, shape: Shape, least: float = -np.inf) -> None:
    """Make the field `name` of `owner` a read-only array of finite doubles from `least` up."""
    array = _freeze(owner, name, shape, "iuf", np.float64)
    if not np.all(np.isfinite(array) & (array >= least)):
        raise InputError(f"{name} holds a value that is out of range")


def freeze_integers(owner: object, name: str, shape: Shape, least: int, most: int) -> None:
    """Make the field `name` of `owner` a read-only array of int64 from `least` to `most`."""
    array = _freeze(owner, name, shape, "i", np.int64)
    if array.min() < least or array.max() > most:
        raise InputError(f"{name} holds a value outside {least} to {most}")


def check_integer(owner: object, name: str, least: int, most: int) -> None:
    """Raise InputError unless the field `name` of `owner` is an int from `least` to `most`."""
    value = getattr(owner, name)
    if type(value) is not int or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most}")


def signed_range(bits: int) -> tuple[int, int]:
    """The least and the greatest integer of so many `bits`, in two's complement."""
    return -(1 << (bits - 1)), (1 << (bits - 1)) - 1

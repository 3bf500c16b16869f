"""Checks that make a model's fields valid and immutable, whether they come from code or a file."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from slimsvm.errors import InputError

Shape = tuple[int | None, ...]
"""None stands for any length from 1."""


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
    array = _freeze(owner, name, shape, "iuf", np.float64)
    if not np.all(np.isfinite(array) & (array >= least)):
        raise InputError(f"{name} holds a value that is out of range")


def freeze_integers(owner: object, name: str, shape: Shape, least: int, most: int) -> None:
    array = _freeze(owner, name, shape, "i", np.int64)
    if array.min() < least or array.max() > most:
        raise InputError(f"{name} holds a value outside {least} to {most}")


def check_integer(owner: object, name: str, least: int, most: int) -> None:
    value = getattr(owner, name)
    if type(value) is not int or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most}")


def signed_range(bits: int) -> tuple[int, int]:
    return -(1 << (bits - 1)), (1 << (bits - 1)) - 1

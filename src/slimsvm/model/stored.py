"""The objects of a model file."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from slimsvm.errors import InputError

Stored = dict[str, Any]

Take = Callable[..., Any]
"""take(key) or take(key, default) gives a value of a stored object."""


@contextmanager
def taking_all(stored: Stored) -> Iterator[Take]:
    """A key that is left over is refused: without it, the model might answer otherwise."""
    if not isinstance(stored, dict):
        raise InputError("a part of it is not a JSON object")
    left = dict(stored)
    yield left.pop
    if left:
        raise InputError(f"it has a field that this version does not know, {next(iter(left))!r}")

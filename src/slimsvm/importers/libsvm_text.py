"""The lines and the numbers of LIBSVM's text files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from slimsvm.errors import InputError
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.files import read_limited

LONGEST_CAUSE = 200
"""Characters of the file that a message quotes."""

Line = tuple[int, list[str]]
"""Its number from 1, and its words."""


@contextmanager
def lines_of(path: str | os.PathLike[str], what: str) -> Iterator[Iterator[Line]]:
    """The numbered words of each line that has any. A fault in them is told with the path."""
    content = read_limited(Path(path))
    try:
        numbered = enumerate(content.decode("utf-8-sig").splitlines(), 1)
        yield ((number, words) for number, line in numbered if (words := line.split()))
    except ValueError as error:
        raise InputError(f"cannot use {path} as {what}: {str(error)[:LONGEST_CAUSE]}") from error


def next_words(lines: Iterator[Line]) -> list[str]:
    """Of the next line, or none at the end of the file."""
    _, words = next(lines, (0, []))
    return words


def finite_reals(words: list[str], count: int, what: str) -> Floats:
    """[count] the words as numbers. Otherwise an InputError says `what` is wrong."""
    try:
        values = np.array(words, np.float64)
    except ValueError as error:
        raise InputError(f"{what}: {error}") from error
    if len(values) != count or not np.isfinite(values).all():
        numbers = "number" if count == 1 else "numbers"
        raise InputError(f"{what} must hold {count} finite {numbers}")
    return values


def whole_numbers(values: Floats, what: str, *, least: int, most: int) -> Ints:
    """The values as integers from `least` to `most`. Otherwise an InputError names `what`."""
    if np.any((values < least) | (values > most) | (values % 1 != 0)):
        raise InputError(f"{what} must be whole, from {least:,} to {most:,}")
    return values.astype(np.int64)

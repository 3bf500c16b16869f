"""Two-class problems with unlimited rows and a known Bayes error."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.schema import Schema, numbered_features
from slimsvm.errors import InputError
from slimsvm.runtime.arrays import Floats

DEFAULT_ROWS, FEWEST_ROWS, MOST_ROWS = 900, 60, 1_000_000


@dataclass(frozen=True)
class ArtificialProblem:
    """A distribution of labelled rows."""

    features: int
    bayes_error: float
    shape: Callable[[Floats, Floats], Floats]
    """Makes readings of standard normal numbers and each row's class, as a column of -1 or 1."""

    def draw(self, rows: int, random: np.random.Generator) -> Dataset:
        """New independent rows, with the classes in turn."""
        y = np.arange(rows) % 2
        X = self.shape(random.standard_normal((rows, self.features)), 2.0 * y[:, None] - 1)
        names = numbered_features(self.features)
        schema = Schema(names, ("0", "1"), columns=(*names, "class"), named=True)
        return Dataset(schema, X, y, np.ones(rows))


def _tail(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2


def _xor(normal: Floats, sign: Floats) -> Floats:
    side = np.where(np.arange(len(sign))[:, None] % 4 < 2, 1.5, -1.5)
    return np.asarray(normal + np.hstack([side, side * sign]))


def _rings_error(features: int, ratio: float) -> float:
    """The densities cross at one radius, and a squared radius is chi-squared."""

    def beyond(square: float) -> float:  # for an even number of features
        terms = ((square / 2) ** k / math.factorial(k) for k in range(features // 2))
        return math.exp(-square / 2) * sum(terms)

    crossing = 2 * features * math.log(ratio) / (1 - ratio**-2)
    return (beyond(crossing) + 1 - beyond(crossing / ratio**2)) / 2


PROBLEMS = {
    # Two unit Gaussians whose centres are 2 apart, and 4 apart.
    "overlap": ArtificialProblem(2, _tail(1), lambda normal, sign: normal + sign / math.sqrt(2)),
    "twonorm": ArtificialProblem(
        20, _tail(2), lambda normal, sign: normal + sign * 2 / math.sqrt(20)
    ),
    # One Gaussian inside another of twice the spread.
    "rings": ArtificialProblem(
        10, _rings_error(10, 2), lambda normal, sign: normal * (1.5 + sign / 2)
    ),
    # Four Gaussians at (+-1.5, +-1.5): a row is lost if just one of its signs flips.
    "xor": ArtificialProblem(2, 2 * _tail(1.5) * (1 - _tail(1.5)), _xor),
}


def named_problem(path: Path) -> tuple[ArtificialProblem, int] | None:
    """The problem and the rows that `artificial:NAME` or `artificial:NAME:ROWS` asks for."""
    kind, _, rest = str(path).partition(":")
    if kind != "artificial" or not rest or path.exists():
        return None
    name, _, rows = rest.partition(":")
    if name not in PROBLEMS:
        raise InputError(f"there is no artificial problem {name!r}: use {', '.join(PROBLEMS)}")
    if rows and not (rows.isdecimal() and FEWEST_ROWS <= int(rows[:9]) <= MOST_ROWS):
        raise InputError(f"{path}: the rows must number {FEWEST_ROWS} to {MOST_ROWS:,}")
    return PROBLEMS[name], int(rows or DEFAULT_ROWS)

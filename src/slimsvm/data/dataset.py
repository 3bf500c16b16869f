"""Labelled rows, with everything that must travel with them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from slimsvm.arrays import Floats, Ints
from slimsvm.data.noise import Noise
from slimsvm.errors import InputError
from slimsvm.schema import MOST_CLASSES, Schema

LARGEST_READING = 1e30


@dataclass(frozen=True, eq=False)
class Dataset:
    schema: Schema
    X: Floats
    """[row, feature] raw readings; NaN is a missing one."""
    y: Ints
    """Indices into the schema's labels."""
    weights: Floats
    groups: Ints | None = None
    """Rows with the same number never sit on both sides of a split."""
    group_column: str | None = None
    ordered: bool = False
    """The groups are blocks of a recording, numbered in time order within each class."""
    notes: tuple[str, ...] = ()
    """What the reader decided that the user should know."""
    noise: Noise | None = None
    """What the sensor will add to such rows in use."""

    @classmethod
    def from_arrays(cls, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Dataset:
        """Labels keep their type. A data frame's column names become the features' names."""
        try:
            readings = np.asarray(X, np.float64)
            labels, indices = np.unique(y, return_inverse=True)
        except (TypeError, ValueError) as error:
            raise InputError(f"X must hold numbers, and y labels of one type: {error}") from error
        numbers = None if groups is None else np.unique(groups, return_inverse=True)[1]
        shapes = {each.shape for each in (indices, numbers) if each is not None}
        if readings.ndim != 2 or shapes != {readings.shape[:1]}:
            raise InputError("X must be [rows, features], and y and groups [rows]")
        if np.any(np.abs(readings) > LARGEST_READING):
            raise InputError(f"X holds an infinite value, or one past {LARGEST_READING:g}")
        if not 2 <= len(labels) <= MOST_CLASSES:
            raise InputError(f"y has {len(labels)} class(es); it needs 2 to {MOST_CLASSES}")
        schema = Schema.of_array(readings.shape[1], getattr(X, "columns", None), labels.tolist())
        return cls(schema, readings, indices, np.ones(len(indices)), numbers)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def classes(self) -> int:
        return len(self.schema.labels)

    @property
    def class_counts(self) -> Ints:
        return np.bincount(self.y, minlength=self.classes)

    def take(self, rows: Ints) -> Dataset:
        groups = None if self.groups is None else self.groups[rows]
        return replace(
            self, X=self.X[rows], y=self.y[rows], weights=self.weights[rows], groups=groups
        )

    def observed(self, random: np.random.Generator) -> Dataset:
        """With one draw of the noise, if there is any."""
        return replace(self, X=self.noise(self.X, random), noise=None) if self.noise else self

    def balanced(self) -> Dataset:
        """With weights that give every class the same total."""
        counts = self.class_counts
        return replace(self, weights=len(self) / np.count_nonzero(counts) / counts[self.y])

"""Labelled rows, with everything that must travel with them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from slimsvm.arrays import Floats, Ints
from slimsvm.data.noise import Noise
from slimsvm.errors import InputError
from slimsvm.limits import LARGEST_READING, MOST_CLASSES
from slimsvm.schema import Schema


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
    def from_arrays(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        names: Iterable[object] | None = None,
    ) -> Dataset:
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
            count = "one class" if len(labels) == 1 else f"{len(labels)} classes"
            raise InputError(f"y has {count}; it needs 2 to {MOST_CLASSES}")
        schema = Schema.of_array(readings.shape[1], getattr(X, "columns", names), labels.tolist())
        return cls(schema, readings, indices, np.ones(len(indices)), numbers)

    @classmethod
    def for_schema(
        cls, schema: Schema, X: Floats, y: ArrayLike, groups: ArrayLike | None = None
    ) -> Dataset:
        """Test rows, which may lack some of a model's classes."""
        known = {label: index for index, label in enumerate(schema.labels)}
        indices = np.array([known.get(label, -1) for label in np.ravel(y).tolist()])
        numbers = None if groups is None else np.unique(groups, return_inverse=True)[1]
        if {len(each) for each in (indices, numbers) if each is not None} != {
            len(X)
        } or -1 in indices:
            raise InputError("every test row needs one label, which the training rows also have")
        return cls(schema, X, indices, np.ones(len(X)), numbers)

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

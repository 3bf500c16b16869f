"""Labelled rows, with everything that must travel with them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.arrays import Floats, Ints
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

    def balanced(self) -> Dataset:
        """With weights that give every class the same total."""
        counts = self.class_counts
        return replace(self, weights=len(self) / np.count_nonzero(counts) / counts[self.y])

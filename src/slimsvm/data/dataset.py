"""Labelled rows, with everything that must travel with them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from slimsvm.data.noise import Noise
from slimsvm.data.schema import ONE_CLASS_LABELS, Schema, padded_labels
from slimsvm.data.spelling import class_indices
from slimsvm.errors import InputError
from slimsvm.limits import LARGEST_READING, MOST_CLASSES
from slimsvm.runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Timeline:
    """Where the rows of a recording lie in time."""

    positions: Ints
    """[row] its rank in time, among all rows that were read."""
    bouts: Ints
    """[row] the number of its unbroken run of one class, rising with time."""
    gap: int
    """Rows up to this many positions apart still depend on each other."""

    def take(self, rows: Ints) -> Timeline:
        """That of the given rows alone."""
        return Timeline(self.positions[rows], self.bouts[rows], self.gap)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled rows. `read_dataset` makes one of a file, and `from_arrays` of arrays."""

    schema: Schema
    X: Floats
    """[row, feature] raw readings; NaN is a missing one."""
    y: Ints
    """Indices into the schema's labels."""
    weights: Floats
    groups: Ints | None = None
    """Rows with the same number never sit on both sides of a split."""
    group_column: str | None = None
    group_names: tuple[str, ...] = ()
    """By group number. Blocks have none."""
    timeline: Timeline | None = None
    """For a recording. Its groups are then blocks of one class's rows."""
    copies: Ints | None = None
    """Numbers that near copies share, if there are any."""
    independent: bool = False
    """The user says that the rows are independent draws."""
    split_reason: str | None = None
    """Why the rows are split as they are. None until they have been examined for dependence."""
    notes: tuple[str, ...] = ()
    """What the reader decided that the user should know."""
    noise: Noise | None = None
    """What the sensor will add to such rows in use."""
    class_weights: Floats | None = None
    """[class] the factors that `weighted` has put into `weights`."""
    one_class: bool = False
    """They came with one label or none, so no classifier can be trained on them. The schema's
    second class only pads it."""

    @classmethod
    def from_arrays(
        cls,
        X: ArrayLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        names: Iterable[object] | None = None,
    ) -> Dataset:
        """Labels keep their type. A data frame's column names become the features' names.

        One label, or none, will do for a one-class model. Without labels all rows are normal.
        """
        try:
            readings = np.asarray(X, np.float64)
            y = np.full(readings.shape[:1], ONE_CLASS_LABELS[0]) if y is None else y
            labels, indices = np.unique(y, return_inverse=True)
        except (TypeError, ValueError) as error:
            raise InputError(f"X must hold numbers, and y labels of one type: {error}") from error
        numbers, group_names = _numbered(groups)
        shapes = {each.shape for each in (indices, numbers) if each is not None}
        if readings.ndim != 2 or shapes != {readings.shape[:1]}:
            raise InputError("X must be [rows, features], and y and groups [rows]")
        if np.any(np.abs(readings) > LARGEST_READING):
            raise InputError(f"X holds an infinite value, or one past {LARGEST_READING:g}")
        if not 1 <= len(labels) <= MOST_CLASSES:
            raise InputError(f"y has {len(labels)} classes; it needs 2 to {MOST_CLASSES}")
        classes = padded_labels(labels.tolist())
        schema = Schema.of_array(readings.shape[1], getattr(X, "columns", names), classes)
        return cls(
            schema,
            readings,
            indices,
            np.ones(len(indices)),
            numbers,
            group_names=group_names,
            one_class=len(labels) == 1,
        )

    @classmethod
    def for_schema(
        cls, schema: Schema, X: Floats, y: ArrayLike, groups: ArrayLike | None = None
    ) -> Dataset:
        """Test rows, which may lack some of a model's classes."""
        known = {label: index for index, label in enumerate(schema.labels)}
        indices = np.array([known.get(label, -1) for label in np.ravel(y).tolist()])
        numbers, group_names = _numbered(groups)
        lengths = {len(each) for each in (X, indices, numbers) if each is not None}
        if len(lengths) > 1 or -1 in indices:
            raise InputError("every test row needs one label, which the training rows also have")
        return cls(schema, X, indices, np.ones(len(X)), numbers, group_names=group_names)

    def conformed(self, schema: Schema) -> Dataset:
        """These rows with another schema's features and classes. Both go by name if they can."""
        own, X = self.schema, self.X
        if own.named and schema.named:
            if missing := [name for name in schema.features if name not in own.features]:
                raise InputError(f"the rows have no feature {missing[0]!r}")
            places = {name: at for at, name in enumerate(own.features)}
            X = X.take([places[name] for name in schema.features], axis=1)
        if X.shape[1] != len(schema.features):
            raise InputError(f"the rows have {X.shape[1]} features, not {len(schema.features)}")
        present, y = np.unique(self.y, return_inverse=True)
        classes = class_indices([own.labels[at] for at in present], schema.labels, "the Dataset")
        return replace(self, schema=schema, X=X, y=classes[y], one_class=False)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def classes(self) -> int:
        """How many the schema has, with rows here or not."""
        return len(self.schema.labels)

    @property
    def class_counts(self) -> Ints:
        """[class] its rows."""
        return np.bincount(self.y, minlength=self.classes)

    def take(self, rows: Ints) -> Dataset:
        """The rows with the given indices."""
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            weights=self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            timeline=None if self.timeline is None else self.timeline.take(rows),
            copies=None if self.copies is None else self.copies[rows],
        )

    @property
    def ordered(self) -> bool:
        """Whether the rows are a recording."""
        return self.timeline is not None

    @property
    def present_groups(self) -> list[str]:
        """The names of the groups that have rows here."""
        if self.groups is None or not self.group_names:
            return []
        return [self.group_names[number] for number in np.unique(self.groups)]

    def observed(self, random: np.random.Generator) -> Dataset:
        """With one draw of the noise, if there is any."""
        return replace(self, X=self.noise(self.X, random), noise=None) if self.noise else self

    def weighted(self, class_weights: Floats) -> Dataset:
        """With these factors [class] in place of any earlier ones, and a mean weight of 1."""
        natural = self.natural_weights
        factors = class_weights / np.mean(natural * class_weights[self.y])
        return replace(self, weights=natural * factors[self.y], class_weights=factors)

    @property
    def natural_weights(self) -> Floats:
        """[row] how often such a row occurs, whatever its class counts for."""
        if self.class_weights is None:
            return self.weights
        return self.weights / self.class_weights[self.y]

    def balanced(self) -> Dataset:
        """With weights that give every class the same total."""
        counts = self.class_counts
        return replace(self, weights=len(self) / np.count_nonzero(counts) / counts[self.y])


def _numbered(groups: ArrayLike | None) -> tuple[Ints | None, tuple[str, ...]]:
    """Each row's group as a number, and the groups' names."""
    if groups is None:
        return None, ()
    names, numbers = np.unique(groups, return_inverse=True)
    return numbers, tuple(map(str, names.tolist()))

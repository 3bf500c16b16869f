"""The names that tie a model to the user's files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from slimsvm.errors import InputError
from slimsvm.runtime.arrays import Ints

Label = str | int | float | bool
ONE_CLASS_LABELS = ("normal", "anomaly")
"""The answers of a one-class model. Data without labels has the first."""


class Further(Enum):
    """What becomes of readings past the last feature. A LIBSVM model does not know its width."""

    REFUSED = "refused"
    USED = "used"
    """Every vector is zero there."""
    IGNORED = "ignored"


@dataclass(frozen=True)
class Schema:
    """What a model's readings and classes are called.

    Parameters
    ----------
    features : In the order of a row of readings.
    labels : In the order of the class indices.
    label_column : The name of the training file's column of labels.
    columns : All its columns, to place the features in a file that has no header.
    named : Whether the feature names came from a header, or were made up from positions.
    further : What becomes of readings past the last feature.
    """

    features: tuple[str, ...]
    labels: tuple[Label, ...]
    label_column: str = "class"
    columns: tuple[str, ...] = ()
    named: bool = False
    further: Further = Further.REFUSED

    def __post_init__(self) -> None:
        for name, kind in (("features", str), ("columns", str), ("labels", Label)):
            values = getattr(self, name)
            if not isinstance(values, list | tuple) or not all(isinstance(v, kind) for v in values):
                raise InputError(f"{name} must be a list of names")
            if len(set(values)) != len(values):
                raise InputError(f"{name} holds a name twice")
            object.__setattr__(self, name, tuple(values))
        object.__setattr__(self, "further", Further(self.further))
        if not self.features or len(self.labels) < 2 or not isinstance(self.label_column, str):
            raise InputError("a model needs at least one feature, two labels and a label column")

    @classmethod
    def of_array(
        cls, count: int, names: Iterable[object] | None, labels: Iterable[Label]
    ) -> Schema:
        """For an array of `count` columns, which may have `names`, and classes with these `labels`.

        As in scikit-learn, column names count only if they are all text.
        """
        given = () if names is None else names
        texts = tuple(str(name) for name in given if isinstance(name, str))
        named = len(texts) == count
        return cls(texts if named else numbered_features(count), tuple(labels), named=named)

    def labels_of(self, indices: Ints) -> NDArray[np.generic]:
        """The label of each class index, in an array of the same shape."""
        return labels_at(self.labels, indices)


def labels_at(labels: Sequence[Label], indices: Ints) -> NDArray[np.generic]:
    """The label at each of the `indices`, in an array of the same shape."""
    array = np.asarray(labels)
    # NumPy's text drops trailing NUL characters, and turns numbers beside it into text.
    if array.tolist() != list(labels):
        array = np.asarray(labels, object)
    return array[indices]


def padded_labels(labels: Iterable[Label]) -> tuple[Label, ...]:
    """The labels, and after a lone one a class without rows, since a `Schema` needs two."""
    given = tuple(labels)
    if len(given) > 1:
        return given
    normal, anomaly = ONE_CLASS_LABELS
    return (*given, normal if anomaly in given else anomaly)


def numbered_features(count: int) -> tuple[str, ...]:
    """The names f1, f2, ... for so many features."""
    return tuple(f"f{number}" for number in range(1, count + 1))

"""What both model types offer: checked input, prediction in batches, labels and saving."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slimsvm.data.schema import Further, Label, Schema, labels_at
from slimsvm.errors import InputError
from slimsvm.model.decision import DecisionRule
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.files import write_files
from slimsvm.runtime.parallel import Workers, one_blas_thread

BATCH_VALUES = 2**18
"""Kernel values held at once: they stay in the processor's cache."""
_LEAST_BATCH_ROWS = 128


def as_numbers(X: ArrayLike, names: tuple[str, ...] | None) -> Floats:
    """X as doubles, unless it is float32. Of a data frame, the columns with these `names`."""
    table: Any = X
    has_column_names = any(isinstance(column, str) for column in getattr(X, "columns", ()))
    if names is not None and has_column_names:
        if missing := [name for name in names if name not in table.columns]:
            raise InputError(f"X has no column {missing[0]!r}")
        table = table[list(names)]
    if isinstance(table, np.ndarray) and table.dtype == np.float32:
        return np.asarray(table)
    is_sparse = hasattr(table, "toarray")
    try:
        return np.asarray(table.toarray() if is_sparse else table, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must hold numbers: {error}") from error


class Classifier(ABC):
    """The base of `KernelModel` and `IntegerModel`.

    Attributes
    ----------
    schema : The names of the features and the labels.
    rule : How scores give a class.
    vectors : [vector, dimension]
    """

    schema: Schema
    rule: DecisionRule
    vectors: NDArray[Any]

    @abstractmethod
    def score_batch(self, X: Floats) -> NDArray[Any]:
        """[row, score] for X [row, feature], as `rows` gives it."""

    def fixed_width(self, X: ArrayLike | None = None) -> Self:
        """This model for rows as wide as X's, and no wider."""
        return self

    @property
    def of_rows(self) -> Self:
        """The model that takes rows of features: this one, less any front end."""
        return self

    def rows(self, X: ArrayLike) -> Floats:
        """X as a [row, feature] array. A data frame's columns are matched by name."""
        names = self.schema.features
        array = as_numbers(X, names if self.schema.named else None).astype(np.float64, copy=False)
        if array.ndim == 2 and self.schema.further is Further.IGNORED:
            array = array[:, : len(names)]
        if array.ndim != 2 or array.shape[1] != len(names):
            raise InputError(f"X must have shape (rows, {len(names)}), not {array.shape}")
        return array

    def in_batches(
        self,
        function: Callable[[Floats], NDArray[Any]],
        X: Floats,
        jobs: int | None = 1,
        *,
        width: int | None = None,
    ) -> NDArray[Any]:
        """The results of `function` for batches of the rows X, joined along their first axis.

        Parameters
        ----------
        function : From some of the rows to an array with an entry for each.
        X : [row, column]
        jobs : Threads; None for one a core.
        width : How many values a row takes meanwhile, by default one for each vector.
        """
        widest = width or max(len(self.vectors), X.shape[1], self.rule.score_count)
        step = max(_LEAST_BATCH_ROWS, BATCH_VALUES // widest)
        batches = [X[at : at + step] for at in range(0, len(X) or 1, step)]
        if jobs == 1 or len(batches) < 2:
            return np.concatenate([function(batch) for batch in batches])
        with one_blas_thread():
            return np.concatenate(Workers(jobs).map(function, batches))

    def shaped(self, scores: NDArray[Any]) -> NDArray[Any]:
        """[row, score] as users get it: flat for two classes."""
        return scores[:, 0] if self.rule.is_by_sign else scores

    def scores(self, X: ArrayLike) -> NDArray[Any]:
        """The scores of the raw readings X [row, feature].

        For two classes they are [row], and positive for the second. Otherwise they are [row, class]
        or, for a model that votes, [row, pair of classes].
        """
        return self.shaped(self.in_batches(self.score_batch, self.rows(X)))

    def class_indices(self, X: ArrayLike, jobs: int | None = 1) -> Ints:
        """[row] the position in `schema.labels` of each class, for raw readings X [row, feature].

        Large inputs use `jobs` cores, or all for None.
        """
        return self.in_batches(
            lambda rows: self.rule.decide(self.score_batch(rows)), self.rows(X), jobs
        )

    def predict(self, X: ArrayLike, *, jobs: int | None = None) -> NDArray[Any]:
        """[row] the label of each row.

        Parameters
        ----------
        X : [row, feature] raw readings, NaN where missing. A data frame is matched by column name.
            A model of recordings takes one recording instead, [sample, channel], and gives a label
            for each decision. So do its `scores`, `class_indices` and `flags`.
        jobs : The cores that a large input may use, by default all.
        """
        return labels_at(self.answer_labels, self.class_indices(X, jobs))

    @property
    def answer_labels(self) -> tuple[Label, ...]:
        """What `class_indices` are positions in: the schema's labels, and any other answer."""
        return self.schema.labels

    @abstractmethod
    def to_json(self) -> str:
        """The text of the model's file."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path` as JSON. An existing file is replaced whole or not at all."""
        write_files(Path(path).parent, {Path(path).name: self.to_json()})

"""The design as a scikit-learn classifier."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from slimsvm.data.dataset import Dataset
from slimsvm.data.dependence import examined
from slimsvm.data.resolution import check_float32
from slimsvm.designer.request import Request, parse_bytes
from slimsvm.designer.selection import select
from slimsvm.errors import InputError
from slimsvm.evidence.partition import partition
from slimsvm.evidence.pipeline import examine
from slimsvm.runtime.arrays import Floats
from slimsvm.runtime.parallel import Workers, available_cores

_ARRAYS = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": "allow-nan"}


def _dense(X: Any) -> Floats:
    return np.asarray(X.toarray() if hasattr(X, "toarray") else X)


class SlimSVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The smallest integer classifier within `max_loss` points of a tuned SVM, or the most
    accurate within the budgets. Parameters are `slimsvm design`'s options; it scales its input.

    After `fit`, `model_` is the `IntegerModel`, which gives every prediction.
    """

    def __init__(
        self,
        *,
        max_loss: float | None = None,
        max_vectors: int | None = None,
        flash: int | str | None = None,
        max_instructions: int | None = None,
        target: str = "cortex-m0",
        snr: float | None = None,
        adc_bits: int | None = None,
        balanced: bool = False,
        independent: bool = False,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_loss, self.max_vectors, self.flash = max_loss, max_vectors, flash
        self.max_instructions, self.target = max_instructions, target
        self.snr, self.adc_bits, self.balanced = snr, adc_bits, balanced
        self.independent = independent
        self.random_state, self.n_jobs = random_state, n_jobs

    def __getstate__(self) -> dict[str, Any]:
        """A pickle is passed around, so it must not hold the training rows."""
        state = dict(super().__getstate__())
        state.pop("_selection", None)
        return state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _workers(self) -> Workers:
        jobs = self.n_jobs
        return Workers(max(1, available_cores() + 1 + jobs) if jobs and jobs < 0 else jobs)

    def _request(self) -> Request:
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        flash = parse_bytes(self.flash) if isinstance(self.flash, str) else self.flash
        budgets = flash, self.max_vectors, self.max_instructions
        return Request(
            self.max_loss, *budgets, self.target, self.balanced, int(seed), self.snr, self.adc_bits
        )

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> SlimSVC:
        """On all the rows. Rows with the same value in `groups` are never split in validation."""
        request = self._request()
        X, y = validate_data(self, X, y, **_ARRAYS)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        data = Dataset.from_arrays(_dense(X), y, groups, getattr(self, "feature_names_in_", None))
        check_float32(data)
        data = examined(data, independent=self.independent)
        random = np.random.default_rng(request.seed)
        self._selection = select(
            data, request, self._workers(), random, by_flash=bool(request.flash)
        )
        self.model_ = self._selection.model
        return self

    def _rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "model_")
        return _dense(validate_data(self, X, reset=False, **_ARRAYS))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        rows = self._rows(X)
        return np.asarray(self.classes_[self.model_.class_indices(rows, self._workers().jobs)])

    def decision_function(self, X: ArrayLike) -> Floats:
        """For two classes (rows,), positive for the second; else a column for each class."""
        rows = self._rows(X)
        scores, rule = self.model_.scores(rows), self.model_.rule
        if rule.vectors_per_class is not None:
            return np.asarray(rule.votes(scores > 0, scores <= 0), np.float64)
        # An integer score of zero is the second class, so half a step makes it positive.
        return np.asarray((scores + 0.5 * (rule.classes == 2)) * self.model_.score_unit)

    def write_c(self, folder: str | os.PathLike[str], name: str = "model") -> list[Path]:
        """The header, the source and the self-test, into any folder."""
        from slimsvm.api.export import export

        check_is_fitted(self, "model_")
        return export(self.model_, folder, name=name).files

    def write_report(
        self,
        folder: str | os.PathLike[str],
        X_test: ArrayLike,
        y_test: ArrayLike,
        groups: ArrayLike | None = None,
        name: str = "model",
    ) -> dict[str, Any]:
        """All that `slimsvm design` writes, with these as the test rows. Returns the summary."""
        from slimsvm.api.outputs import write_design

        rows = self._rows(X_test)
        test = Dataset.for_schema(self.model_.schema, rows, y_test, groups)
        if not hasattr(self, "_selection"):
            raise InputError(
                "a report needs the training rows, which a pickled SlimSVC does not keep: fit again"
            )
        selection = self._selection
        test = examined(test, independent=self.independent)
        parts = partition(selection.training, test, np.random.default_rng(0), may_drop=False)
        return write_design(examine(selection, parts, self._workers()), Path(folder), name)

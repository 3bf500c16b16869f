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

from slimsvm.api.export import export
from slimsvm.api.job import DesignJob, tested
from slimsvm.data.dataset import Dataset
from slimsvm.data.options import ColumnOptions
from slimsvm.designer.priorities import ByClass
from slimsvm.designer.request import Request
from slimsvm.errors import InputError
from slimsvm.model.chances import class_chances
from slimsvm.model.decision import RuleKind
from slimsvm.runtime.arrays import Floats
from slimsvm.runtime.parallel import Workers, available_cores

_ARRAYS = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": "allow-nan"}


def _dense(X: Any) -> Floats:
    return np.asarray(X.toarray() if hasattr(X, "toarray") else X)


class SlimSVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The smallest integer classifier within `max_loss` points of a tuned SVM, or the most
    accurate within the budgets. It scales its own input, and takes missing values.

    The same training rows and options give the same model as `slimsvm.design`, which explains them.

    Parameters
    ----------
    max_loss, max_vectors, flash, max_instructions, target, snr, adc_bits, independent,
    class_weight, min_recall
        As for `slimsvm.design`.
    balanced : Count every class equally, as `class_weight="balanced"` does.
    random_state : The seed.
    n_jobs : How many cores to use, by default all.

    Attributes
    ----------
    model_ : The IntegerModel, which gives every prediction.
    classes_ : The labels, in the order of the class indices.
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
        class_weight: ByClass = None,
        min_recall: ByClass = None,
        independent: bool = False,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_loss = max_loss
        self.max_vectors = max_vectors
        self.flash = flash
        self.max_instructions = max_instructions
        self.target = target
        self.snr = snr
        self.adc_bits = adc_bits
        self.balanced = balanced
        self.class_weight = class_weight
        self.min_recall = min_recall
        self.independent = independent
        self.random_state = random_state
        self.n_jobs = n_jobs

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
        if self.balanced and self.class_weight is not None:
            raise InputError("give `balanced` or `class_weight`, and not both")
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        return Request.parse(
            max_loss=self.max_loss,
            flash=self.flash,
            max_vectors=self.max_vectors,
            max_instructions=self.max_instructions,
            target=self.target,
            class_weight="balanced" if self.balanced else self.class_weight,
            min_recall=self.min_recall,
            snr=self.snr,
            adc_bits=self.adc_bits,
            seed=int(seed),
        )

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> SlimSVC:
        """Choose a model from all the rows.

        Parameters
        ----------
        X : [row, feature] raw readings.
        y : [row] labels.
        groups : [row] rows with the same value are never parted in validation.
        """
        request = self._request()
        X, y = validate_data(self, X, y, **_ARRAYS)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        data = Dataset.from_arrays(_dense(X), y, groups, getattr(self, "feature_names_in_", None))
        columns = ColumnOptions(independent=self.independent)
        job = DesignJob.prepare(data, request=request, columns=columns)
        self._selection = job.choose(self._workers())
        self.model_ = self._selection.model
        return self

    def _rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "model_")
        return _dense(validate_data(self, X, reset=False, **_ARRAYS))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """[row] the labels that the C gives for X, [row, feature]."""
        rows = self._rows(X)
        return np.asarray(self.classes_[self.model_.class_indices(rows, self._workers().jobs)])

    def decision_function(self, X: ArrayLike) -> Floats:
        """For two classes (rows,), positive for the second; else a column for each class."""
        rows = self._rows(X)
        scores, rule = self.model_.scores(rows), self.model_.rule
        if rule.kind is RuleKind.VOTES:
            return np.asarray(rule.votes(scores > 0, scores <= 0), np.float64)
        # Where an integer score of zero is the second class, half a step makes it positive.
        shift = 0.5 if rule.is_by_sign and rule.zero_is_positive else 0.0
        return np.asarray((scores + shift) * self.model_.score_unit)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """[row, class] chances. That of the answer is the C's confidence, to the nearest per cent.

        The other classes share the rest, the more the nearer their scores came.
        """
        rows = self._rows(X)
        return class_chances(self.model_, rows)

    def write_c(self, folder: str | os.PathLike[str], name: str = "model") -> list[Path]:
        """The header, the source and the self-test, into any folder."""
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
        rows = self._rows(X_test)
        if not hasattr(self, "_selection"):
            raise InputError(
                "a report needs the training rows, which a pickled SlimSVC does not keep: fit again"
            )
        test = Dataset.for_schema(self.model_.schema, rows, y_test, groups)
        result = tested(self._selection, test, self._workers(), name)
        result.write(folder)
        return result.summary.as_dict()

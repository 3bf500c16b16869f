"""scikit-learn's fitted classifiers, with the pipeline or search that holds them."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from inspect import getattr_static
from typing import Any

import numpy as np
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC, NuSVC
from sklearn.utils.validation import check_is_fitted

from slimsvm.data.schema import Schema
from slimsvm.errors import InputError
from slimsvm.importers.steps import Steps
from slimsvm.model.decision import DecisionRule, RuleKind, Ties
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats

_METHODS = "transform", "_transform", "predict", "decision_function"


def _is(step: Any, *kinds: type) -> bool:
    """A subclass counts only if it computes as its parent does. It may add methods."""
    return any(
        isinstance(step, kind)
        and all(
            getattr_static(type(step), name) is getattr_static(kind, name)
            for name in _METHODS
            if hasattr(kind, name)
        )
        for kind in kinds
    )


def _flattened(fitted: Any) -> Iterator[Any]:
    if isinstance(fitted, Pipeline):
        for _, step in fitted.steps:
            yield from _flattened(step)
    elif hasattr(fitted, "best_estimator_"):
        yield from _flattened(fitted.best_estimator_)
    elif type(fitted).__name__ == "FrozenEstimator":
        yield from _flattened(fitted.estimator)
    elif hasattr(fitted, "refit"):
        raise InputError(f"this {type(fitted).__name__} has no best estimator: fit it, with refit")
    elif fitted is not None and not (isinstance(fitted, str) and fitted == "passthrough"):
        yield fitted


def _dense(array: Any) -> Floats:
    return np.asarray(array.toarray() if hasattr(array, "toarray") else array, np.float64)


def _after(steps: Steps, step: Any) -> Steps:
    name = type(step).__name__
    if _is(step, StandardScaler):
        return steps.affine(
            step.mean_ if step.with_mean else 0, 1 / _dense(step.scale_) if step.with_std else 1
        )
    if _is(step, RobustScaler):
        return steps.affine(
            step.center_ if step.with_centering else 0,
            1 / _dense(step.scale_) if step.with_scaling else 1,
        )
    if _is(step, MinMaxScaler, MaxAbsScaler):
        if isinstance(step, MinMaxScaler):
            steps, ends = steps.affine(0, _dense(step.scale_), step.min_), step.feature_range
        else:
            steps, ends = steps.affine(0, 1 / _dense(step.scale_)), (-1, 1)
        return (
            steps.clip(ends[0], ends[1], f"{name}(clip=True)")
            if getattr(step, "clip", False)
            else steps
        )
    if _is(step, SelectorMixin):
        return steps.select(step.get_support(indices=True))
    if _is(step, PCA, IncrementalPCA):
        steps = steps.affine(step.mean_, 1).project(_dense(step.components_))
        least = np.finfo(step.explained_variance_.dtype).eps
        return (
            steps.affine(0, 1 / np.sqrt(step.explained_variance_).clip(least))
            if step.whiten
            else steps
        )
    if _is(step, TruncatedSVD):
        return steps.project(_dense(step.components_))
    if _is(step, SimpleImputer) and not step.add_indicator and str(step.missing_values) == "nan":
        values = _dense(step.statistics_)
        return steps.impute(np.nan_to_num(values), name).select(np.flatnonzero(~np.isnan(values)))
    raise InputError(
        f"cannot import the step {name}: only per-feature scalers, SimpleImputer, feature "
        "selection and PCA can be carried over"
    )


_Parts = tuple[Kernel, Floats, Floats, Floats, DecisionRule]


def _linear(svm: Any) -> _Parts:
    vectors, classes = _dense(svm.coef_), len(svm.classes_)
    rule = (
        DecisionRule(RuleKind.SIGN, 2, ties=Ties.FIRST)
        if classes == 2
        else DecisionRule(RuleKind.LARGEST, classes)
    )
    bias = np.broadcast_to(_dense(svm.intercept_), len(vectors))
    return Kernel(KernelKind.LINEAR), vectors, np.eye(len(vectors)), bias, rule


def svm_parts(svm: Any) -> _Parts:
    """A fitted SVC's or NuSVC's kernel, vectors, weights, bias and rule."""
    name, classes = type(svm).__name__, len(svm.classes_)
    if svm.kernel not in [kind.value for kind in KernelKind]:
        what = "callable" if callable(svm.kernel) else svm.kernel
        raise InputError(
            f"cannot import an {name} with a {what} kernel: it has no formula to export"
        )
    if len(svm.n_support_) != classes or len(svm.intercept_) != classes * (classes - 1) // 2:
        raise InputError(
            f"this {name} is inconsistent: it lists {classes} classes but was not trained on each. "
            "Sample weights of zero can cause that"
        )
    # It predicts from private copies, whose sign is the opposite for two classes.
    weights, bias, sign = _dense(svm.dual_coef_), _dense(svm.intercept_), -1 if classes == 2 else 1
    for public, private in ((weights, svm._dual_coef_), (bias, svm._intercept_)):
        if not np.array_equal(public, sign * _dense(private)):
            raise InputError(
                f"this {name} is inconsistent: its coefficients were changed after fitting"
            )
    if svm.break_ties and svm.decision_function_shape == "ovo":
        raise InputError(
            f"this {name} is inconsistent: break_ties needs decision_function_shape='ovr'"
        )
    if getattr(svm, "probability", False) is True:
        warnings.warn(
            "The probability outputs are dropped; labels are those of predict.", stacklevel=3
        )
    rule = DecisionRule(RuleKind.SIGN, 2)
    if classes > 2:
        ties = Ties.CONFIDENCE if svm.break_ties else Ties.USUAL
        rule = DecisionRule(RuleKind.VOTES, classes, svm.n_support_, ties)
    kernel = Kernel(KernelKind(svm.kernel), float(svm._gamma), float(svm.coef0), int(svm.degree))
    return kernel, _dense(svm.support_vectors_), weights.T, bias, rule


def from_sklearn(fitted: object) -> KernelModel:
    """An SVC, NuSVC or LinearSVC: bare, at the end of a Pipeline, or inside a fitted search.

    The model takes the pipeline's raw input, and gives its labels and one-against-one scores.
    """
    chain = list(_flattened(fitted)) or [fitted]
    if _is(chain[-1], RFE):  # as the last step, it predicts with the estimator that it refitted
        chain += _flattened(getattr(chain[-1], "estimator_", chain[-1].estimator))
    svm = chain[-1]
    if not _is(svm, SVC, NuSVC, LinearSVC):
        raise InputError(f"cannot import {type(svm).__name__}: it is no SVC, NuSVC or LinearSVC")
    try:
        check_is_fitted(svm)
    except NotFittedError as error:
        raise InputError(f"this {type(svm).__name__} is not fitted") from error
    widths = (step.n_features_in_ for step in chain if hasattr(step, "n_features_in_"))
    count = next(widths, 0)  # a callable kernel has none, and is refused below
    steps = Steps.none(count)
    for step in chain:
        name = type(step).__name__
        if (taken := getattr(step, "n_features_in_", len(steps.offset))) != len(steps.offset):
            raise InputError(
                f"inconsistent steps: {name} takes {taken} features, not {len(steps.offset)}"
            )
        try:
            steps = steps if step is svm else _after(steps, step)
        except AttributeError as error:
            raise InputError(f"the step {name} is not fitted") from error
    linear = isinstance(svm, LinearSVC)
    kernel, vectors, weights, bias, rule = (_linear if linear else svm_parts)(svm)
    input_map, vectors = steps.input_map(kernel, vectors, are_rows=not linear)
    names = getattr(chain[0], "feature_names_in_", None)
    schema = Schema.of_array(count, names, svm.classes_.tolist())
    return KernelModel(schema, input_map, kernel, vectors, weights, bias, rule)

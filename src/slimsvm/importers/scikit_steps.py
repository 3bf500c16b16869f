"""scikit-learn's scalers, imputers, selectors and projections, as `Steps`."""

from __future__ import annotations

from inspect import getattr_static
from typing import Any

import numpy as np
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from slimsvm.errors import InputError
from slimsvm.importers.steps import Steps
from slimsvm.runtime.arrays import Floats

_METHODS = "transform", "_transform", "predict", "decision_function"
"""Those by which a step computes its output."""


def computes_as(step: Any, *kinds: type) -> bool:
    """Whether the step is of one of these kinds. A subclass may only add methods."""
    return any(
        isinstance(step, kind)
        and all(
            getattr_static(type(step), name) is getattr_static(kind, name)
            for name in _METHODS
            if hasattr(kind, name)
        )
        for kind in kinds
    )


def dense(array: Any) -> Floats:
    """A fitted attribute, sparse or not, as an array of doubles."""
    return np.asarray(array.toarray() if hasattr(array, "toarray") else array, np.float64)


def _after_range_scaler(steps: Steps, scaler: Any) -> Steps:
    """MinMaxScaler or MaxAbsScaler, either of which may clip."""
    if isinstance(scaler, MinMaxScaler):
        steps = steps.affine(scale=dense(scaler.scale_), after=scaler.min_)
        low, high = scaler.feature_range
    else:
        steps = steps.affine(scale=1 / dense(scaler.scale_))
        low, high = -1, 1
    if getattr(scaler, "clip", False):
        return steps.clip(low, high, f"{type(scaler).__name__}(clip=True)")
    return steps


def _after_pca(steps: Steps, pca: Any) -> Steps:
    steps = steps.affine(centre=pca.mean_).project(dense(pca.components_))
    if not pca.whiten:
        return steps
    least = np.finfo(pca.explained_variance_.dtype).eps  # as scikit-learn's own transform has it
    return steps.affine(scale=1 / np.sqrt(pca.explained_variance_).clip(least))


def _after(steps: Steps, step: Any) -> Steps:
    """The chain with one more of scikit-learn's steps."""
    name = type(step).__name__
    if computes_as(step, StandardScaler):
        return steps.affine(
            centre=step.mean_ if step.with_mean else 0,
            scale=1 / dense(step.scale_) if step.with_std else 1,
        )
    if computes_as(step, RobustScaler):
        return steps.affine(
            centre=step.center_ if step.with_centering else 0,
            scale=1 / dense(step.scale_) if step.with_scaling else 1,
        )
    if computes_as(step, MinMaxScaler, MaxAbsScaler):
        return _after_range_scaler(steps, step)
    if computes_as(step, SelectorMixin):
        return steps.select(step.get_support(indices=True))
    if computes_as(step, PCA, IncrementalPCA):
        return _after_pca(steps, step)
    if computes_as(step, TruncatedSVD):
        return steps.project(dense(step.components_))
    if (
        computes_as(step, SimpleImputer)
        and not step.add_indicator
        and str(step.missing_values) == "nan"
    ):
        values = dense(step.statistics_)
        ever_seen = np.flatnonzero(~np.isnan(values))  # it drops the other features
        return steps.impute(np.nan_to_num(values), name).select(ever_seen)
    raise InputError(
        f"cannot import the step {name}: only per-feature scalers, SimpleImputer, feature "
        "selection and PCA can be carried over"
    )


def folded(chain: list[Any], features: int) -> Steps:
    """All of the chain but its last step, the classifier, on so many features."""
    steps = Steps.none(features)
    for step in chain:
        name = type(step).__name__
        taken = getattr(step, "n_features_in_", steps.dimensions)
        if taken != steps.dimensions:
            raise InputError(
                f"inconsistent steps: {name} takes {taken} features, not {steps.dimensions}"
            )
        if step is chain[-1]:
            break
        try:
            steps = _after(steps, step)
        except AttributeError as error:
            raise InputError(f"the step {name} is not fitted") from error
    return steps

"""scikit-learn's fitted classifiers, with the pipeline or search that holds them."""

from __future__ import annotations

from collections.abc import Iterator
from inspect import getattr_static
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.linear_model import SGDOneClassSVM
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC, NuSVC, OneClassSVM
from sklearn.utils.validation import check_is_fitted

from slimsvm.data.schema import ONE_CLASS_LABELS, Schema
from slimsvm.errors import InputError
from slimsvm.importers.calibration import calibrated_parts, only_member
from slimsvm.importers.parts import (
    SvmParts,
    coupled,
    warn_of_dropped_probabilities,
    with_novelty_span,
)
from slimsvm.importers.steps import Steps
from slimsvm.model.decision import DecisionRule, RuleKind, Ties
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.probabilities import Probabilities
from slimsvm.runtime.arrays import Floats

_METHODS = "transform", "_transform", "predict", "decision_function"
"""Those by which a step computes its output."""
_KERNELS = "linear", "poly", "rbf", "sigmoid"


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
    """The steps in order, without the pipelines and searches that hold them.

    A CalibratedClassifierCV comes after the steps that it holds.
    """
    if isinstance(fitted, Pipeline):
        for _, step in fitted.steps:
            yield from _flattened(step)
    elif hasattr(fitted, "best_estimator_"):
        yield from _flattened(fitted.best_estimator_)
    elif type(fitted).__name__ == "FrozenEstimator":
        yield from _flattened(fitted.estimator)
    elif _is(fitted, CalibratedClassifierCV):
        yield from _flattened(only_member(fitted).estimator)
        yield fitted
    elif hasattr(fitted, "refit"):
        raise InputError(f"this {type(fitted).__name__} has no best estimator: fit it, with refit")
    elif fitted is not None and not (isinstance(fitted, str) and fitted == "passthrough"):
        yield fitted


def _dense(array: Any) -> Floats:
    return np.asarray(array.toarray() if hasattr(array, "toarray") else array, np.float64)


def _after_range_scaler(steps: Steps, scaler: Any) -> Steps:
    """MinMaxScaler or MaxAbsScaler, either of which may clip."""
    if isinstance(scaler, MinMaxScaler):
        steps = steps.affine(scale=_dense(scaler.scale_), after=scaler.min_)
        low, high = scaler.feature_range
    else:
        steps = steps.affine(scale=1 / _dense(scaler.scale_))
        low, high = -1, 1
    if getattr(scaler, "clip", False):
        return steps.clip(low, high, f"{type(scaler).__name__}(clip=True)")
    return steps


def _after_pca(steps: Steps, pca: Any) -> Steps:
    steps = steps.affine(centre=pca.mean_).project(_dense(pca.components_))
    if not pca.whiten:
        return steps
    least = np.finfo(pca.explained_variance_.dtype).eps  # as scikit-learn's own transform has it
    return steps.affine(scale=1 / np.sqrt(pca.explained_variance_).clip(least))


def _after(steps: Steps, step: Any) -> Steps:
    """The chain with one more of scikit-learn's steps."""
    name = type(step).__name__
    if _is(step, StandardScaler):
        return steps.affine(
            centre=step.mean_ if step.with_mean else 0,
            scale=1 / _dense(step.scale_) if step.with_std else 1,
        )
    if _is(step, RobustScaler):
        return steps.affine(
            centre=step.center_ if step.with_centering else 0,
            scale=1 / _dense(step.scale_) if step.with_scaling else 1,
        )
    if _is(step, MinMaxScaler, MaxAbsScaler):
        return _after_range_scaler(steps, step)
    if _is(step, SelectorMixin):
        return steps.select(step.get_support(indices=True))
    if _is(step, PCA, IncrementalPCA):
        return _after_pca(steps, step)
    if _is(step, TruncatedSVD):
        return steps.project(_dense(step.components_))
    if _is(step, SimpleImputer) and not step.add_indicator and str(step.missing_values) == "nan":
        values = _dense(step.statistics_)
        ever_seen = np.flatnonzero(~np.isnan(values))  # it drops the other features
        return steps.impute(np.nan_to_num(values), name).select(ever_seen)
    raise InputError(
        f"cannot import the step {name}: only per-feature scalers, SimpleImputer, feature "
        "selection and PCA can be carried over"
    )


def _folded(chain: list[Any], features: int) -> Steps:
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


def _linear_svc_parts(svm: Any) -> SvmParts:
    """Each score has one vector, its row of coefficients."""
    vectors = _dense(svm.coef_)
    classes = len(svm.classes_)
    if classes == 2:
        rule = DecisionRule(RuleKind.SIGN, classes, ties=Ties.FIRST)
    else:
        rule = DecisionRule(RuleKind.LARGEST, classes)
    return SvmParts(
        kernel=Kernel(KernelKind.LINEAR),
        vectors=vectors,
        weights=np.eye(len(vectors)),
        bias=np.broadcast_to(_dense(svm.intercept_), len(vectors)),
        rule=rule,
    )


def _kernel(svm: Any) -> Kernel:
    if svm.kernel not in _KERNELS:
        what = "callable" if callable(svm.kernel) else svm.kernel
        raise InputError(
            f"cannot import this {type(svm).__name__} with a {what} kernel: it has no formula to "
            "export"
        )
    return Kernel(
        KernelKind(svm.kernel),
        gamma=float(svm._gamma),
        coef0=float(svm.coef0),
        degree=int(svm.degree),
    )


def _check_unchanged(svm: Any, sign: int) -> None:
    """It predicts from private copies of its coefficients, which have this sign."""
    for public, private in ((svm.dual_coef_, svm._dual_coef_), (svm.intercept_, svm._intercept_)):
        if not np.array_equal(_dense(public), sign * _dense(private)):
            raise InputError(
                f"this {type(svm).__name__} is inconsistent: its coefficients were changed after "
                "fitting"
            )


def _check_consistent(svm: Any) -> None:
    """Refuse an SVC or NuSVC whose attributes are not what it predicts by."""
    name = type(svm).__name__
    classes = len(svm.classes_)
    if len(svm.n_support_) != classes or len(svm.intercept_) != classes * (classes - 1) // 2:
        raise InputError(
            f"this {name} is inconsistent: it lists {classes} classes but was not trained on each. "
            "Sample weights of zero can cause that"
        )
    _check_unchanged(svm, sign=-1 if classes == 2 else 1)
    if svm.break_ties and svm.decision_function_shape == "ovo":
        raise InputError(
            f"this {name} is inconsistent: break_ties needs decision_function_shape='ovr'"
        )


def svm_parts(svm: Any) -> SvmParts:
    """A fitted SVC's or NuSVC's kernel, vectors, weights, bias and rule."""
    kernel = _kernel(svm)
    _check_consistent(svm)
    classes = len(svm.classes_)
    if classes == 2:
        rule = DecisionRule(RuleKind.SIGN, classes)
    else:
        ties = Ties.CONFIDENCE if svm.break_ties else Ties.USUAL
        rule = DecisionRule(RuleKind.VOTES, classes, svm.n_support_, ties=ties)
    return SvmParts(
        kernel=kernel,
        vectors=_dense(svm.support_vectors_),
        weights=_dense(svm.dual_coef_).T,
        bias=_dense(svm.intercept_),
        rule=rule,
    )


def _one_class_parts(svm: Any) -> SvmParts:
    """The score is the negative of `decision_function`. The two differ on where zero belongs."""
    if isinstance(svm, SGDOneClassSVM):
        return SvmParts(
            kernel=Kernel(KernelKind.LINEAR),
            vectors=-_dense(svm.coef_).reshape(1, -1),
            weights=np.ones((1, 1)),
            bias=_dense(svm.offset_),
            rule=DecisionRule(RuleKind.SIGN, 2, ties=Ties.FIRST),
        )
    kernel = _kernel(svm)
    _check_unchanged(svm, sign=1)
    return SvmParts(
        kernel=kernel,
        vectors=_dense(svm.support_vectors_),
        weights=-_dense(svm.dual_coef_).T,
        bias=-_dense(svm.intercept_),
        rule=DecisionRule(RuleKind.SIGN, 2),
    )


def _own_probabilities(svm: Any, rule: DecisionRule) -> Probabilities | None:
    """Those of an SVC or NuSVC that was fitted with probability=True."""
    prob_a, prob_b = (_dense(getattr(svm, name, ())) for name in ("_probA", "_probB"))
    if not (hasattr(svm, "predict_proba") and len(prob_a)):
        return None
    if not np.isfinite([prob_a, prob_b]).all():
        warn_of_dropped_probabilities("their sigmoids are not finite")
        return None
    return coupled(prob_a, prob_b, rule)


def _chain(fitted: object) -> tuple[list[Any], Any]:
    """The steps in order, of which the last is a fitted SVM, and any calibration round them."""
    chain = list(_flattened(fitted)) or [fitted]
    calibrated = chain.pop() if _is(chain[-1], CalibratedClassifierCV) else None
    if _is(chain[-1], RFE):  # as the last step, it predicts with the estimator that it refitted
        chain += _flattened(getattr(chain[-1], "estimator_", chain[-1].estimator))
    svm = chain[-1]
    if not _is(svm, SVC, NuSVC, LinearSVC, OneClassSVM, SGDOneClassSVM):
        raise InputError(
            f"cannot import {type(svm).__name__}: it is no SVC, NuSVC, LinearSVC, OneClassSVM or "
            "SGDOneClassSVM"
        )
    try:
        check_is_fitted(svm)
    except NotFittedError as error:
        raise InputError(f"this {type(svm).__name__} is not fitted") from error
    return chain, calibrated


def _classifier_parts(svm: Any, calibrated: Any) -> tuple[SvmParts, Probabilities | None]:
    parts = _linear_svc_parts(svm) if isinstance(svm, LinearSVC) else svm_parts(svm)
    if calibrated is None:
        return parts, _own_probabilities(svm, parts.rule)
    return calibrated_parts(calibrated, svm, parts)


def from_sklearn(fitted: object) -> KernelModel:
    """Import a fitted scikit-learn SVM, with the steps before it.

    Parameters
    ----------
    fitted : An SVC, NuSVC, LinearSVC, OneClassSVM or SGDOneClassSVM: bare, at the end of a
        Pipeline, inside a fitted search, or in a CalibratedClassifierCV that is no ensemble.
        Before it may come StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler, SimpleImputer,
        any feature selector, PCA, IncrementalPCA and TruncatedSVD.

    Returns
    -------
    A model that takes the pipeline's raw input as [row, feature], and gives its labels and any
    probabilities. A one-class model answers "normal" for 1 and "anomaly" for -1. An SVC's or
    NuSVC's scores are those of `decision_function_shape="ovo"`. `model.save(path)` writes the file
    that the command line takes.

    Raises
    ------
    InputError : A step is not fitted or cannot be carried over. The message names it.
    """
    chain, calibrated = _chain(fitted)
    svm = chain[-1]
    widths = (step.n_features_in_ for step in chain if hasattr(step, "n_features_in_"))
    features = next(widths, 0)  # a callable kernel has none, and is refused below
    steps = _folded(chain, features)
    one_class = isinstance(svm, OneClassSVM | SGDOneClassSVM)
    if one_class:
        parts, probabilities = _one_class_parts(svm), None
        labels = list(ONE_CLASS_LABELS)
    else:
        parts, probabilities = _classifier_parts(svm, calibrated)
        labels = (svm if calibrated is None else calibrated).classes_.tolist()
    are_rows = not isinstance(svm, LinearSVC | SGDOneClassSVM)
    input_map, vectors = steps.input_map(parts.kernel, parts.vectors, are_rows=are_rows)
    names = getattr(chain[0], "feature_names_in_", None)
    model = KernelModel(
        schema=Schema.of_array(features, names, labels),
        input_map=input_map,
        kernel=parts.kernel,
        vectors=vectors,
        weights=parts.weights,
        bias=parts.bias,
        rule=parts.rule,
        one_class=one_class,
        probabilities=probabilities,
    )
    return with_novelty_span(model) if one_class else model

"""scikit-learn's fitted classifiers, with the pipeline or search that holds them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.linear_model import SGDOneClassSVM
from sklearn.pipeline import Pipeline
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
from slimsvm.importers.scikit_steps import computes_as, dense, folded
from slimsvm.model.decision import DecisionRule, RuleKind, Ties
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.probabilities import Probabilities

_KERNELS = "linear", "poly", "rbf", "sigmoid"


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
    elif computes_as(fitted, CalibratedClassifierCV):
        yield from _flattened(only_member(fitted).estimator)
        yield fitted
    elif hasattr(fitted, "refit"):
        raise InputError(f"this {type(fitted).__name__} has no best estimator: fit it, with refit")
    elif fitted is not None and not (isinstance(fitted, str) and fitted == "passthrough"):
        yield fitted


def _linear_svc_parts(svm: Any) -> SvmParts:
    """Each score has one vector, its row of coefficients."""
    vectors = dense(svm.coef_)
    classes = len(svm.classes_)
    if classes == 2:
        rule = DecisionRule(RuleKind.SIGN, classes, ties=Ties.FIRST)
    else:
        rule = DecisionRule(RuleKind.LARGEST, classes)
    return SvmParts(
        kernel=Kernel(KernelKind.LINEAR),
        vectors=vectors,
        weights=np.eye(len(vectors)),
        bias=np.broadcast_to(dense(svm.intercept_), len(vectors)),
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
        if not np.array_equal(dense(public), sign * dense(private)):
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
        vectors=dense(svm.support_vectors_),
        weights=dense(svm.dual_coef_).T,
        bias=dense(svm.intercept_),
        rule=rule,
    )


def _one_class_parts(svm: Any) -> SvmParts:
    """The score is the negative of `decision_function`. The two differ on where zero belongs."""
    if isinstance(svm, SGDOneClassSVM):
        return SvmParts(
            kernel=Kernel(KernelKind.LINEAR),
            vectors=-dense(svm.coef_).reshape(1, -1),
            weights=np.ones((1, 1)),
            bias=dense(svm.offset_),
            rule=DecisionRule(RuleKind.SIGN, 2, ties=Ties.FIRST),
        )
    kernel = _kernel(svm)
    _check_unchanged(svm, sign=1)
    return SvmParts(
        kernel=kernel,
        vectors=dense(svm.support_vectors_),
        weights=-dense(svm.dual_coef_).T,
        bias=-dense(svm.intercept_),
        rule=DecisionRule(RuleKind.SIGN, 2),
    )


def _own_probabilities(svm: Any, rule: DecisionRule) -> Probabilities | None:
    """Those of an SVC or NuSVC that was fitted with probability=True."""
    prob_a, prob_b = (dense(getattr(svm, name, ())) for name in ("_probA", "_probB"))
    if not (hasattr(svm, "predict_proba") and len(prob_a)):
        return None
    if not np.isfinite([prob_a, prob_b]).all():
        warn_of_dropped_probabilities("their sigmoids are not finite")
        return None
    return coupled(prob_a, prob_b, rule)


def _chain(fitted: object) -> tuple[list[Any], Any]:
    """The steps in order, of which the last is a fitted SVM, and any calibration round them."""
    chain = list(_flattened(fitted)) or [fitted]
    calibrated = chain.pop() if computes_as(chain[-1], CalibratedClassifierCV) else None
    if computes_as(chain[-1], RFE):
        # As the last step, it predicts with the estimator that it refitted.
        chain += _flattened(getattr(chain[-1], "estimator_", chain[-1].estimator))
    svm = chain[-1]
    if not computes_as(svm, SVC, NuSVC, LinearSVC, OneClassSVM, SGDOneClassSVM):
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
    steps = folded(chain, features)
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

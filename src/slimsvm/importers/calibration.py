"""The probabilities of scikit-learn's classifiers, and the labels that follow from them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from slimsvm.errors import InputError
from slimsvm.importers.parts import SvmParts
from slimsvm.model.decision import RuleKind, Ties
from slimsvm.model.likeliest import LikeliestRule
from slimsvm.model.probabilities import Isotonic, Probabilities, RisingCurve, Sigmoids, Softmax
from slimsvm.runtime.arrays import Floats

_EVEN = 0.5
_ONE_ANSWER = (
    "this CalibratedClassifierCV gives every row the same class: import its SVM without it, or "
    "calibrate it on more rows"
)


def only_member(calibrated: Any) -> Any:
    """The one pair of a classifier and its calibrators, in a CalibratedClassifierCV."""
    members = getattr(calibrated, "calibrated_classifiers_", None)
    if not members:
        raise InputError("this CalibratedClassifierCV is not fitted")
    if len(members) > 1:
        raise InputError(
            f"cannot import a CalibratedClassifierCV that averages {len(members)} fitted "
            "classifiers: fit it with ensemble=False, which keeps one"
        )
    return members[0]


def _check_member(calibrated: Any, svm: Any) -> None:
    classes = calibrated.classes_.tolist()
    # For temperature scaling, the SVM may have been fitted on the classes' positions.
    if svm.classes_.tolist() not in (classes, list(range(len(classes)))):
        raise InputError(
            "this CalibratedClassifierCV has other classes than its SVM: calibrate it on rows of "
            "every class"
        )
    if len(classes) > 2 and getattr(svm, "decision_function_shape", "ovr") == "ovo":
        raise InputError(
            "cannot import a CalibratedClassifierCV around decision_function_shape='ovo', whose "
            "pairs it takes for classes: fit it with 'ovr'"
        )


def _curves(member: Any, classes: int) -> Softmax | Sigmoids | Isotonic:
    calibrators = member.calibrators
    match member.method:
        case "sigmoid":
            slopes, intercepts = -np.array([(each.a_, each.b_) for each in calibrators], float).T
            return Sigmoids(slopes, intercepts)
        case "isotonic":
            points = ((each.X_thresholds_, each.y_thresholds_) for each in calibrators)
            return Isotonic(tuple(RisingCurve(knots, heights) for knots, heights in points))
        case "temperature":
            sharpness = float(calibrators[0].beta_)
            if classes > 2:
                return Softmax(sharpness)
            # The two logits are the score and its negative.
            return Sigmoids(np.array([2 * sharpness]), np.zeros(1))
    raise InputError(f"cannot import a CalibratedClassifierCV with method={member.method!r}")


def _rescored(parts: SvmParts, factors: Floats, additions: Floats) -> SvmParts:
    """With scores * factors + additions, both [score], for one score or a LinearSVC's."""
    bias = parts.bias * factors + additions
    if parts.has_own_vectors:
        return parts._replace(vectors=parts.vectors * factors[:, None], bias=bias)
    return parts._replace(weights=parts.weights * factors, bias=bias)


def _of_two(parts: SvmParts, curves: Sigmoids | Isotonic) -> tuple[SvmParts, Probabilities]:
    """The score is moved to be zero where the two classes are equally likely."""
    parts = parts._replace(rule=replace(parts.rule, ties=Ties.FIRST))
    if isinstance(curves, Sigmoids):
        if not curves.slopes.all():
            raise InputError(_ONE_ANSWER)
        steepness = np.abs(curves.slopes)
        moved = _rescored(parts, np.sign(curves.slopes), curves.intercepts / steepness)
        return moved, Sigmoids(steepness, np.zeros(1))
    (curve,) = curves.curves
    above = int(np.searchsorted(curve.heights, _EVEN, side="right"))
    if above in (0, len(curve.knots)):
        raise InputError(_ONE_ANSWER)
    crossing = slice(above - 1, above + 1)
    threshold = np.interp([_EVEN], curve.heights[crossing], curve.knots[crossing])
    moved_curve = RisingCurve(curve.knots - threshold, curve.heights)
    return _rescored(parts, np.ones(1), -threshold), Isotonic((moved_curve,))


def calibrated_parts(calibrated: Any, svm: Any, parts: SvmParts) -> tuple[SvmParts, Probabilities]:
    """The classifier that answers with the likeliest class, and its probabilities.

    Parameters
    ----------
    calibrated : A fitted CalibratedClassifierCV.
    svm, parts : The SVM at its heart, and that SVM's own parts.
    """
    _check_member(calibrated, svm)
    rule = parts.rule
    curves = _curves(only_member(calibrated), rule.classes)
    if rule.kind is RuleKind.VOTES:  # decision_function ranks the classes as break_ties does
        rule = replace(rule, ties=Ties.CONFIDENCE)
    if isinstance(curves, Softmax):
        return parts._replace(rule=rule), curves
    if rule.is_by_sign:
        return _of_two(parts, curves)
    if rule.kind is RuleKind.LARGEST and isinstance(curves, Sigmoids):
        logits = _rescored(parts, curves.slopes, curves.intercepts)
        return logits, Sigmoids(np.ones(rule.classes), np.zeros(rule.classes))
    return parts._replace(rule=LikeliestRule.over(rule, curves)), curves

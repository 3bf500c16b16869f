"""Training one SVM."""

from __future__ import annotations

import numpy as np

from slimsvm.arrays import Floats, Ints
from slimsvm.model.decision import DecisionRule, RuleKind
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.parallel import Workers
from slimsvm.schema import Schema
from slimsvm.train.problem import Fold, Problem, Settings, Solver, Trial


def fit_svm(
    X: Floats,
    y: Ints,
    weights: Floats,
    input_map: InputMap,
    schema: Schema,
    value: float,
    gamma: float,
    settings: Settings,
    workers: Workers,
) -> KernelModel | None:
    """The SVM at C or nu = `value` on raw rows, or None if that is infeasible or did not converge.

    A class of the schema that has no rows here loses every vote.
    """
    points, nothing = input_map(X), np.zeros(0, np.intp)
    fold = Fold(np.arange(len(y)), weights, nothing, np.zeros(0))
    problem = Problem(points, y, [fold], settings)
    # Climbing to a large C is faster than starting there.
    climb = 1 if settings.by_nu else 1 + int(np.clip(np.log(value) / np.log(4), 0, 12))
    trial = Trial(problem, fold, value / 4.0 ** np.arange(climb)[::-1], workers)
    if len(problem.classes) < 2 or not len(trial.path.values):
        return None
    out = Solver(problem).solve(trial, gamma if settings.kernel is not KernelKind.LINEAR else 1.0)
    workers.check()
    if not out.converged[-1]:
        return None

    classes, present = len(schema.labels), problem.classes
    support = np.flatnonzero(out.support[-1, problem.column_of])
    support = support[np.argsort(problem.column_of[support])]
    coefficients = np.zeros((len(support), classes - 1))
    for label in present:
        own, others = np.flatnonzero(y[support] == label), present[present != label]
        columns = problem.column_of[support[own]]
        coefficients[np.ix_(own, others - (others > label))] = out.weights[:, columns].T
    first, second = np.triu_indices(classes, 1)
    bias = np.where(np.isin(first, present), 1.0, -1.0)
    bias[np.isin(first, present) & np.isin(second, present)] = out.bias

    if classes == 2:
        rule, coefficients, bias = DecisionRule(RuleKind.SIGN, 2), -coefficients, -bias
    else:
        rule = DecisionRule(RuleKind.VOTES, classes, np.bincount(y[support], minlength=classes))
    if settings.kernel is KernelKind.LINEAR:  # the solver saw the rows centred
        bias -= rule.weigh((points[support] @ problem.origin)[None], coefficients)[0]
    kernel = Kernel(settings.kernel, float(gamma), settings.coef0, settings.degree)
    return KernelModel(schema, input_map, kernel, points[support], coefficients, bias, rule)

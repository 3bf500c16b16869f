"""Training one SVM."""

from __future__ import annotations

import numpy as np

from slimsvm.data.schema import Schema
from slimsvm.errors import InputError
from slimsvm.model.decision import DecisionRule, RuleKind
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers
from slimsvm.train.path import Outcome, Path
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
    problem = Problem(points, y, [fold], settings, gamma)
    # Climbing to a large C is faster than starting there.
    climb = 1 if settings.by_nu else 1 + int(np.clip(np.log(value) / np.log(4), 0, 12))
    trial = Trial(problem, fold, value / 4.0 ** np.arange(climb)[::-1], workers)
    if len(problem.classes) < 2 or not len(trial.path.values):
        return None
    out = Solver(problem).solve(trial, gamma if settings.kernel is not KernelKind.LINEAR else 1.0)
    workers.check()
    return _as_model(problem, out, points, input_map, schema, gamma) if out.converged[-1] else None


def leave_one_out(
    X: Floats,
    y: Ints,
    weights: Floats,
    input_map: InputMap,
    schema: Schema,
    C: float,
    gamma: float,
    settings: Settings,
    workers: Workers,
) -> list[tuple[KernelModel, Ints]]:
    """Models, each with the rows that it is the SVM without. Every class needs two rows.

    Leaving out a row that is no support vector changes nothing, so those rows share one model.
    The others are solved again, from the full solution and on the same kernel rows.
    """
    points, rows = input_map(X), np.arange(len(y))
    problem = Problem(points, y, [Fold(rows, weights, rows[:0], np.zeros(0))], settings, gamma)
    solver, trial = Solver(problem), Trial(problem, problem.folds[0], np.array([C]), workers)
    everything = trial.path

    def solve(path: Path) -> tuple[Outcome, KernelModel]:
        trial.path = path
        out = solver.solve(trial, gamma)
        workers.check()
        if not out.converged[-1]:
            raise InputError(f"the SVM with C = {C:g} and gamma = {gamma:g} did not converge")
        return out, _as_model(problem, out, points, input_map, schema, gamma)

    full, model = solve(everything)
    support = full.support[-1, problem.column_of]
    models = [] if support.all() else [(model, rows[~support])]
    spans = [slice(*span) for span in everything.class_spans]
    for row in rows[support]:
        column, own = problem.column_of[row], int(np.searchsorted(problem.classes, y[row]))
        bounds = everything.bounds.copy()
        bounds[column] = 0
        start = np.clip(full.weights / C, -bounds, bounds)
        # Each other class gives up as much as this row held against it, so that sums stay zero.
        for other in set(range(len(spans))) - {own}:
            theirs = start[own - (own > other), spans[other]]
            theirs *= min(1, abs(start[other - (other > own), spans[own]].sum() / theirs.sum()))
        models.append((solve(everything._replace(bounds=bounds, start=start))[1], rows[[row]]))
    return models


def _as_model(
    problem: Problem,
    out: Outcome,
    points: Floats,
    input_map: InputMap,
    schema: Schema,
    gamma: float,
) -> KernelModel:
    y, settings = problem.y, problem.settings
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

"""Training one SVM."""

from __future__ import annotations

import numpy as np

from slimsvm.data.dataset import Dataset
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

CLIMB_FACTOR = 4.0
MOST_CLIMBS = 12
"""Climbing to a large C, by this factor a step, is faster than starting there."""


def fit_svm(
    data: Dataset,
    input_map: InputMap,
    *,
    value: float,
    gamma: float,
    settings: Settings,
    workers: Workers,
) -> KernelModel | None:
    """The SVM at C or nu = `value` on raw rows, or None if that is infeasible or did not converge.

    Parameters
    ----------
    data : Each row's weight is its factor on C. A class that has no rows here loses every vote.
    input_map : From raw rows to the kernel's points. The model keeps it.
    value : C, or nu if `settings.by_nu`.
    gamma : The kernel's scale, which the linear kernel ignores.
    workers : Asked whether the run was abandoned. The work is on the caller's thread.
    """
    points = input_map(data.X)
    fold = _all_training(data.weights)
    problem = Problem(points, data.y, [fold], settings, least_gamma=gamma)
    values = np.array([value]) if settings.by_nu else _climb_to(value)
    trial = Trial(problem, fold, values, workers)
    if len(problem.classes) < 2 or not len(trial.path.values):
        return None
    out = Solver(problem).solve(trial, 1.0 if settings.kernel is KernelKind.LINEAR else gamma)
    workers.check()
    if not out.converged[-1]:
        return None
    return _as_model(problem, out, points, input_map=input_map, schema=data.schema, gamma=gamma)


def leave_one_out(
    data: Dataset,
    input_map: InputMap,
    *,
    C: float,
    gamma: float,
    settings: Settings,
    workers: Workers,
) -> list[tuple[KernelModel, Ints]]:
    """Models, each with the rows that it is the SVM without. Every class needs two rows.

    Leaving out a row that is no support vector changes nothing, so those rows share one model.
    The others are solved again, from the full solution and on the same kernel rows. The
    parameters are those of `fit_svm`.
    """
    points = input_map(data.X)
    fold = _all_training(data.weights)
    problem = Problem(points, data.y, [fold], settings, least_gamma=gamma)
    solver = Solver(problem)
    trial = Trial(problem, fold, np.array([C]), workers)
    everything = trial.path

    def solve(path: Path) -> tuple[Outcome, KernelModel]:
        trial.path = path
        out = solver.solve(trial, gamma)
        workers.check()
        if not out.converged[-1]:
            raise InputError(f"the SVM with C = {C:g} and gamma = {gamma:g} did not converge")
        return out, _as_model(
            problem, out, points, input_map=input_map, schema=data.schema, gamma=gamma
        )

    full, model = solve(everything)
    support = full.support[-1, problem.column_of]
    models: list[tuple[KernelModel, Ints]] = []
    if not support.all():
        models.append((model, np.flatnonzero(~support)))
    for row in np.flatnonzero(support):
        own = int(np.searchsorted(problem.classes, data.y[row]))
        _, model = solve(_without(everything, full.weights / C, problem.column_of[row], own))
        models.append((model, np.array([row])))
    return models


def _all_training(weights: Floats) -> Fold:
    """The fold that trains on every row and tests none."""
    rows = np.arange(len(weights))
    return Fold(train=rows, weights=weights, test=rows[:0], test_weights=np.zeros(0))


def _climb_to(C: float) -> Floats:
    """Rising values that end at C, and start near 1 if C is larger."""
    climbs = int(np.clip(np.log(C) / np.log(CLIMB_FACTOR), 0, MOST_CLIMBS))
    return np.asarray(C / CLIMB_FACTOR ** np.arange(climbs + 1)[::-1])


def _against(own: int, other: int) -> int:
    """In LIBSVM's layout, which of a vector's weights is the one against another class."""
    return other - 1 if other > own else other


def _without(path: Path, beta: Floats, column: int, own: int) -> Path:
    """The path without one column of class `own`, from a start near `beta` [class - 1, column]."""
    bounds = path.bounds.copy()
    bounds[column] = 0
    start = np.clip(beta, -bounds, bounds)
    spans = [slice(*span) for span in path.class_spans]
    # Each other class gives up as much as this row held against it, so that sums stay zero.
    for other in set(range(len(spans))) - {own}:
        ours = start[_against(own, other), spans[own]]
        theirs = start[_against(other, own), spans[other]]
        theirs *= min(1, abs(ours.sum() / theirs.sum()))
    return path._replace(bounds=bounds, start=start)


def _as_model(
    problem: Problem,
    out: Outcome,
    points: Floats,
    *,
    input_map: InputMap,
    schema: Schema,
    gamma: float,
) -> KernelModel:
    """The last cell of a path as a model over all the schema's classes, present or not."""
    y = problem.y
    settings = problem.settings
    classes = len(schema.labels)
    present = problem.classes
    support = np.flatnonzero(out.support[-1, problem.column_of])
    support = support[np.argsort(problem.column_of[support])]
    coefficients = np.zeros((len(support), classes - 1))
    for label in present:
        own = np.flatnonzero(y[support] == label)
        against = np.array([_against(label, other) for other in present if other != label])
        columns = problem.column_of[support[own]]
        coefficients[np.ix_(own, against)] = out.weights[:, columns].T
    # A pair that was not trained has no weights, and its bias gives the vote to the present class.
    first, second = np.triu_indices(classes, 1)
    bias = np.where(np.isin(first, present), 1.0, -1.0)
    bias[np.isin(first, present) & np.isin(second, present)] = out.bias

    if classes == 2:  # a positive score means the second class, but to the solver the first
        rule = DecisionRule(RuleKind.SIGN, 2)
        coefficients = -coefficients
        bias = -bias
    else:
        rule = DecisionRule(RuleKind.VOTES, classes, np.bincount(y[support], minlength=classes))
    if settings.kernel is KernelKind.LINEAR:  # the solver saw the rows centred
        bias -= rule.weigh((points[support] @ problem.origin)[None], coefficients)[0]
    kernel = Kernel(settings.kernel, float(gamma), settings.coef0, settings.degree)
    return KernelModel(
        schema=schema,
        input_map=input_map,
        kernel=kernel,
        vectors=points[support],
        weights=coefficients,
        bias=bias,
        rule=rule,
    )

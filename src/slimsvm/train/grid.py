"""The grid search: errors and support-vector counts over (C, gamma) or (nu, gamma)."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from slimsvm.arrays import Bools, Floats, Ints
from slimsvm.errors import InputError
from slimsvm.model.kernel import KernelKind
from slimsvm.parallel import Workers
from slimsvm.train.landscape import Landscape
from slimsvm.train.problem import Problem, Settings, Solver


@dataclass(frozen=True)
class Fold:
    """Rows ready for the kernel, with class indices and row weights."""

    X: Floats
    y: Ints
    weights: Floats
    X_test: Floats
    y_test: Ints
    test_weights: Floats


def search_grid(
    X: ArrayLike,
    y: ArrayLike,
    splits: Iterable[tuple[ArrayLike, ArrayLike]],
    C: ArrayLike | None = None,
    gamma: ArrayLike | None = None,
    *,
    nu: ArrayLike | None = None,
    kernel: str = "rbf",
    degree: int = 3,
    coef0: float = 0.0,
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
    tol: float = 1e-3,
    max_iter: int = Settings.iteration_limit,
    memory_mb: float = Settings.memory / 2**20,
    jobs: int | None = None,
) -> Landscape:
    """Train an SVM for every split and every cell of a grid, and score it on the test rows.

    X [row, feature] is used as given, without scaling. `splits` holds (train, test) index pairs.
    Give the values of either C or nu, and of gamma (optional for the linear kernel). `kernel`,
    `degree`, `coef0`, `class_weight` and `tol` mean what they do in scikit-learn's SVC. A cell
    may take the work of `max_iter` SMO steps, and a worker `memory_mb` megabytes.
    """
    X, labels = np.asarray(X, np.float64), np.asarray(y)
    if X.ndim != 2 or X.size == 0 or labels.shape != X.shape[:1]:
        raise InputError(f"X must be [rows, features] and y [rows], not {X.shape}, {labels.shape}")
    if not np.isfinite(X).all():
        raise InputError(f"X is not finite in row {np.argwhere(~np.isfinite(X))[0, 0]}")
    if (C is None) == (nu is None):
        raise InputError("give the values of either C or nu")
    if nu is not None and class_weight is not None:
        raise InputError("class_weight applies to C, not to nu")
    kind = KernelKind.named(kernel)
    if kind is KernelKind.SIGMOID:
        raise InputError("the sigmoid kernel is not positive definite: use rbf, poly or linear")
    if degree < 1 or degree != int(degree):
        raise InputError(f"degree must be a whole number from 1, not {degree}")
    _axis("tol, max_iter and memory_mb", [tol, max_iter, memory_mb])
    values = _axis("C", C) if nu is None else _axis("nu", nu)
    gammas = _axis("gamma", 1.0 if gamma is None and kind is KernelKind.LINEAR else gamma)

    classes, indices = np.unique(labels, return_inverse=True)
    folds = []
    for number, split in enumerate(splits):
        try:
            train, test = (np.arange(len(X))[side] if np.size(side) else [] for side in map(np.asarray, split))
        except (IndexError, ValueError, TypeError) as error:
            raise InputError(f"split {number} is not a pair of row indices: {error}") from error
        counts = np.bincount(indices[train], minlength=len(classes))
        if np.count_nonzero(counts) < 2:
            raise InputError(f"the training rows of split {number} hold fewer than two classes")
        weights = _class_weights(class_weight, classes, counts)[indices[train]]
        folds.append(
            Fold(X[train], indices[train], weights, X[test], indices[test], np.ones(len(test)))
        )
    if not folds:
        raise InputError("splits is empty")
    memory = int(memory_mb * 2**20)
    settings = Settings(kind, int(degree), float(coef0), nu is not None, tol, max_iter, memory)
    return search_folds(folds, values, gammas, settings, Workers(jobs))


def _axis(name: str, values: ArrayLike | None) -> Floats:
    axis = np.atleast_1d(np.asarray(np.nan if values is None else values, np.float64))
    if axis.ndim != 1 or axis.size == 0 or not np.all(np.isfinite(axis) & (axis > 0)):
        raise InputError(f"{name} must be one or more positive numbers, not {values!r}")
    return axis


def _class_weights(
    class_weight: Mapping[Any, float] | str | None, classes: Ints, counts: Ints
) -> Floats:
    if class_weight is None:
        return np.ones(len(classes))
    if class_weight == "balanced":
        return np.asarray(counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1))
    if not isinstance(class_weight, Mapping):
        raise InputError(f"class_weight must be 'balanced' or a dict, not {class_weight!r}")
    if unknown := [label for label in class_weight if label not in classes.tolist()]:
        raise InputError(f"class_weight names {unknown[0]!r}, which is not a label in y")
    return _axis("class weights", [class_weight.get(label, 1.0) for label in classes.tolist()])


class _SharedProblem:
    """Built by the first task that needs it and freed by the last, so few exist at once."""

    def __init__(self, fold: Fold, settings: Settings, users: int) -> None:
        self.fold, self.settings, self.users = fold, settings, users
        self.lock = threading.Lock()
        self.problem: Problem | None = None

    def take(self, workers: Workers) -> Problem:
        with self.lock:
            fold, problem = self.fold, self.problem
            if problem is None:
                problem = Problem(fold.X, fold.y, fold.weights, fold.X_test, self.settings)
                problem.share_products(workers)
            self.users -= 1
            self.problem = problem if self.users else None
            return problem


def search_folds(
    folds: Sequence[Fold],
    values: Floats,
    gammas: Floats,
    settings: Settings,
    workers: Workers,
    stage: str = "",
) -> Landscape:
    """The landscape over folds that each have their own scaling and weights."""
    path, cell_of = np.unique(values, return_inverse=True)
    if settings.by_nu:
        path, cell_of = path[::-1], len(path) - 1 - cell_of
    linear = settings.kernel is KernelKind.LINEAR
    widths, column_of = np.unique(np.ones_like(gammas) if linear else gammas, return_inverse=True)
    shape = (len(folds), len(path), len(widths))
    errors, vectors = np.full(shape, -1), np.full(shape, -1)
    weighted_errors = np.full(shape, -1.0)
    converged: Bools = np.zeros(shape, bool)

    # Tasks take every n-th gamma, so they are of like size. Small problems get few tasks,
    # since each sets up its own memory.
    per_worker = 4 if len(folds[0].y) > 1000 else 1
    shares = min(len(widths), -(-per_worker * workers.count // len(folds)))
    if (len(folds) * shares) % workers.count and len(folds) < 4 * workers.count:
        shares = min(len(widths), shares * workers.count)
    problems = [_SharedProblem(fold, settings, shares) for fold in folds]

    def run(task: tuple[int, int]) -> None:
        number, share = task
        fold, problem = folds[number], problems[number].take(workers)
        infeasible = int(np.sum(path > problem.largest_nu())) if settings.by_nu else 0
        if infeasible == len(path):
            return
        solver = Solver(problem, path[infeasible:], workers)
        for column in range(share, len(widths), shares):
            out = solver.solve(widths[column])
            workers.check()
            winners = out.votes[:, 0] == 0 if len(problem.classes) == 2 else out.votes.argmax(1)
            wrong = problem.classes.take(winners) != fold.y_test
            cells = number, slice(infeasible, None), column
            errors[cells] = np.count_nonzero(wrong, axis=1)
            weighted_errors[cells] = np.einsum("ct,t->c", wrong, fold.test_weights)
            vectors[cells] = np.count_nonzero(out.support, axis=1)
            converged[cells] = out.converged

    workers.map(run, [(f, share) for f in range(len(folds)) for share in range(shares)], stage)
    asked = slice(None), cell_of[:, None], column_of
    return Landscape(
        "nu" if settings.by_nu else "C",
        values,
        gammas,
        errors[asked],
        vectors[asked],
        converged[asked],
        weighted_errors[asked],
        np.array([fold.test_weights.sum() for fold in folds]),
    )

"""The grid search: errors and support-vector counts over (C, gamma) or (nu, gamma)."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from slimsvm.errors import InputError
from slimsvm.limits import MOST_AXIS, MOST_CELLS, MOST_CLASSES
from slimsvm.model.kernel import KernelKind
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.cluster import connect
from slimsvm.runtime.parallel import Workers
from slimsvm.train.landscape import Landscape
from slimsvm.train.path import count_errors
from slimsvm.train.problem import Fold, Problem, Settings, Solver, Trial


@dataclass(frozen=True)
class FoldedPoints:
    """Rows ready for the kernel, their class indices, and the folds that use them."""

    X: Floats
    y: Ints
    folds: Sequence[Fold]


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
    scheduler: str | None = None,
) -> Landscape:
    """Train an SVM for every split and every cell of a grid, and score it on the test rows.

    X [row, feature] is used as given, without scaling. `splits` holds (train, test) index pairs.
    Give the values of either C or nu, and of gamma (optional for the linear kernel). `kernel`,
    `degree`, `coef0`, `class_weight` and `tol` mean what they do in scikit-learn's SVC. A cell
    may take the work of `max_iter` SMO steps, and a worker `memory_mb` megabytes. `scheduler` is
    the address of a Dask scheduler to run on.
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
    rows, folds = np.arange(len(X)), []
    if len(classes) > MOST_CLASSES:
        raise InputError(f"y has {len(classes):,} classes; the limit is {MOST_CLASSES}")
    for number, split in enumerate(splits):
        if (number + 1) * len(values) * len(gammas) > MOST_CELLS or len(values) > MOST_AXIS:
            raise InputError(
                f"the grid is too large: the limits are {MOST_CELLS:,} cells over all splits, and "
                f"{MOST_AXIS:,} values of C or nu"
            )
        try:
            train, test = (rows[side] if side.size else rows[:0] for side in map(np.asarray, split))
        except (IndexError, ValueError, TypeError) as error:
            raise InputError(f"split {number} is not a pair of row indices: {error}") from error
        counts = np.bincount(indices[train], minlength=len(classes))
        if np.count_nonzero(counts) < 2:
            raise InputError(f"the training rows of split {number} hold fewer than two classes")
        weights = _class_weights(class_weight, classes, counts)[indices[train]]
        folds.append(Fold(train, weights, test, np.ones(len(test))))
    if not folds:
        raise InputError("splits is empty")
    memory = int(memory_mb * 2**20)
    settings = Settings(kind, int(degree), float(coef0), nu is not None, tol, max_iter, memory)
    with connect(scheduler, jobs) as workers:
        return search_tables(_tables(X, indices, folds), values, gammas, settings, workers)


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


def _tables(X: Floats, y: Ints, folds: Sequence[Fold]) -> list[FoldedPoints]:
    """One table for folds that overlap enough to gain from one kernel matrix, else one each."""
    distinct = [np.unique(fold.train) for fold in folds]
    union, classes = np.unique(np.concatenate(distinct)), len(np.unique(y))
    if all(
        len(rows) == len(fold.train) >= 0.74 * len(union) and len(np.unique(y[rows])) == classes
        for rows, fold in zip(distinct, folds, strict=True)
    ):
        return [FoldedPoints(X, y, folds)]
    tables = []
    for fold in folds:
        rows = np.r_[fold.train, fold.test]
        train, test = np.split(np.arange(len(rows)), [len(fold.train)])
        tables.append(FoldedPoints(X[rows], y[rows], [replace(fold, train=train, test=test)]))
    return tables


class _Columns:
    """Solves one gamma of one table. Tasks come table by table, so only the last is kept."""

    def __init__(
        self,
        tables: Sequence[FoldedPoints],
        path: Floats,
        widths: Floats,
        settings: Settings,
        workers: Workers,
    ) -> None:
        self.tables, self.path, self.widths = tables, path, widths
        self.settings, self.workers = settings, workers
        self.lock, self.own = threading.Lock(), threading.local()
        self.latest: tuple[int, Problem, list[Trial]] | None = None

    def __reduce__(self) -> tuple[type[_Columns], tuple[object, ...]]:
        return _Columns, (self.tables, self.path, self.widths, self.settings, self.workers)

    def _laid_out(self, number: int) -> tuple[Problem, list[Trial]]:
        with self.lock:
            if self.latest is None or self.latest[0] != number:
                table, self.latest = self.tables[number], None
                problem = Problem(table.X, table.y, table.folds, self.settings, self.widths.min())
                problem.share_products(self.workers)
                trials = [Trial(problem, fold, self.path, self.workers) for fold in table.folds]
                self.latest = number, problem, trials
            return self.latest[1:]

    def __call__(self, task: tuple[int, int]) -> tuple[Ints, Floats]:
        """[errors, vectors or converged; fold; cell], and [fold, cell] the weighted errors."""
        (number, column), own = task, self.own
        if getattr(own, "number", None) != number:
            own.solver = None  # free the last table's memory first
            problem, own.trials = self._laid_out(number)
            own.solver, own.number = Solver(problem), number
        counts = np.full((3, len(own.trials), len(self.path)), -1)
        weighted = np.full(counts.shape[1:], -1.0)
        for fold, trial in enumerate(own.trials):
            if len(trial.path.values):
                out, found = (
                    own.solver.solve(trial, self.widths[column]),
                    counts[:, fold, trial.cells],
                )
                tested = trial.places, trial.truth, trial.test_weights
                count_errors(out.votes, *tested, found[0], weighted[fold, trial.cells])
                found[1], found[2] = out.support.sum(axis=1), out.converged
        return counts, weighted


def search_tables(
    tables: Sequence[FoldedPoints],
    values: Floats,
    gammas: Floats,
    settings: Settings,
    workers: Workers,
    stage: str = "",
) -> Landscape:
    """The landscape over all folds of the tables, each of which may have its own scaling."""
    path, cell_of = np.unique(values, return_inverse=True)
    if settings.by_nu:
        path, cell_of = path[::-1], len(path) - 1 - cell_of
    linear = settings.kernel is KernelKind.LINEAR
    widths, column_of = np.unique(np.ones_like(gammas) if linear else gammas, return_inverse=True)
    # The largest gammas take longest, so they go first.
    tasks = [(n, column) for n in range(len(tables)) for column in range(len(widths))[::-1]]
    results = workers.spread(_Columns(tables, path, widths, settings, workers), tasks, stage)
    by_table = [results[at : at + len(widths)][::-1] for at in range(0, len(tasks), len(widths))]
    counts, weighted_errors = (
        np.concatenate([np.stack([each[part] for each in own], -1) for own in by_table], -3)[
            ..., cell_of[:, None], column_of
        ]
        for part in (0, 1)
    )
    return Landscape(
        "nu" if settings.by_nu else "C",
        values,
        gammas,
        counts[0],
        counts[1],
        counts[2] > 0,
        weighted_errors,
        np.array([fold.test_weights.sum() for table in tables for fold in table.folds]),
    )

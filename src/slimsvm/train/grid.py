"""The grid search: errors and support-vector counts over (C, gamma) or (nu, gamma)."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slimsvm.errors import InputError
from slimsvm.limits import MOST_AXIS, MOST_CELLS, MOST_CLASSES
from slimsvm.model.kernel import KernelKind
from slimsvm.runtime.arrays import Bools, Floats, Ints
from slimsvm.runtime.cluster import connect
from slimsvm.runtime.parallel import Workers
from slimsvm.train.landscape import Landscape
from slimsvm.train.path import count_errors
from slimsvm.train.problem import Fold, Problem, Settings, Solver, Trial

MEGABYTE = 2**20
SHARED_KERNEL_OVERLAP = 0.74
"""Folds share one kernel matrix if each trains on this share of their rows: four folds or more."""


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
    memory_mb: float = Settings.memory / MEGABYTE,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Landscape:
    """Train an SVM for every split and every cell of a grid, and score it on the test rows.

    Parameters
    ----------
    X : [row, feature] finite numbers, used as given, without scaling.
    y : [row] labels of any type. More than two classes are trained one against one, as in LIBSVM.
    splits : Pairs (train, test) of row indices, such as those of scikit-learn's `KFold.split`.
    C, nu : The values along the first axis. Give one of the two.
    gamma : The values along the second axis. The linear kernel needs none.
    kernel : "rbf", "poly" or "linear".
    degree, coef0 : The polynomial kernel is (gamma x.z + coef0) ** degree.
    class_weight : Factors on C by label, or "balanced". It does not go with nu.
    tol : The stopping tolerance, as in scikit-learn's SVC.
    max_iter : The work that a cell may take, in SMO steps. Past it, the cell is unconverged.
    memory_mb : The megabytes that each worker may use.
    jobs : How many threads work; by default one for each core.
    scheduler : The address of a Dask scheduler to run on, in place of this computer.

    Returns
    -------
    A `Landscape`: the errors and support-vector counts as [split, C or nu, gamma].

    Raises
    ------
    InputError : If an argument cannot be used, or the grid is past the limits.

    Examples
    --------
    >>> splits = KFold(5, shuffle=True, random_state=0).split(X)
    >>> landscape = search_grid(X, y, splits, C=[1, 10, 100], gamma=[0.01, 0.1, 1])
    >>> cell = landscape.least_error(max_vectors=50)
    """
    X = np.asarray(X, np.float64)
    labels = np.asarray(y)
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
    if len(classes) > MOST_CLASSES:
        raise InputError(f"y has {len(classes):,} classes; the limit is {MOST_CLASSES}")
    rows = np.arange(len(X))
    folds = []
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
        folds.append(Fold(train, weights, test, test_weights=np.ones(len(test))))
    if not folds:
        raise InputError("splits is empty")

    settings = Settings(
        kernel=kind,
        degree=int(degree),
        coef0=float(coef0),
        by_nu=nu is not None,
        tolerance=tol,
        iteration_limit=max_iter,
        memory=int(memory_mb * MEGABYTE),
    )
    with connect(scheduler, jobs) as workers:
        return search_tables(_tables(X, indices, folds), values, gammas, settings, workers)


def _axis(name: str, values: ArrayLike | None) -> Floats:
    """The values as a flat array, if they are all positive numbers."""
    axis = np.atleast_1d(np.asarray(np.nan if values is None else values, np.float64))
    if axis.ndim != 1 or axis.size == 0 or not np.all(np.isfinite(axis) & (axis > 0)):
        raise InputError(f"{name} must be one or more positive numbers, not {values!r}")
    return axis


def _class_weights(
    class_weight: Mapping[Any, float] | str | None, classes: Ints, counts: Ints
) -> Floats:
    """[class] the factors on C, for the labels `classes` with `counts` training rows each."""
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
    fewest_rows = SHARED_KERNEL_OVERLAP * len(np.unique(np.concatenate(distinct)))
    classes = len(np.unique(y))

    def can_share(fold: Fold, rows: Ints) -> bool:
        no_repeats = len(rows) == len(fold.train)
        return no_repeats and len(rows) >= fewest_rows and len(np.unique(y[rows])) == classes

    if all(map(can_share, folds, distinct)):
        return [FoldedPoints(X, y, folds)]
    tables = []
    for fold in folds:
        rows = np.r_[fold.train, fold.test]
        train, test = np.split(np.arange(len(rows)), [len(fold.train)])
        tables.append(FoldedPoints(X[rows], y[rows], [replace(fold, train=train, test=test)]))
    return tables


class _Column(NamedTuple):
    """The results at one gamma, each [fold, cell], as in `Landscape`."""

    errors: Ints
    vectors: Ints
    converged: Bools
    weighted_errors: Floats


class _ColumnSolver:
    """Solves one gamma of one table. Tasks come table by table, so only the last is kept."""

    def __init__(
        self,
        tables: Sequence[FoldedPoints],
        path: Floats,
        gammas: Floats,
        settings: Settings,
        workers: Workers,
    ) -> None:
        self.tables = tables
        self.path = path
        self.gammas = gammas
        self.settings = settings
        self.workers = workers
        self.lock = threading.Lock()
        self.latest: tuple[int, Problem, list[Trial]] | None = None
        self.own = threading.local()  # a thread's solver, and the table that it is for

    def __reduce__(self) -> tuple[type[_ColumnSolver], tuple[object, ...]]:
        return _ColumnSolver, (self.tables, self.path, self.gammas, self.settings, self.workers)

    def _laid_out(self, number: int) -> tuple[Problem, list[Trial]]:
        with self.lock:
            if self.latest is None or self.latest[0] != number:
                self.latest = None  # free the last table's memory first
                table = self.tables[number]
                problem = Problem(
                    table.X, table.y, table.folds, self.settings, least_gamma=self.gammas.min()
                )
                problem.share_products(self.workers)
                trials = [Trial(problem, fold, self.path, self.workers) for fold in table.folds]
                self.latest = number, problem, trials
            return self.latest[1:]

    def __call__(self, task: tuple[int, int]) -> _Column:
        """The task holds the positions of a table and of a gamma."""
        number, gamma_index = task
        own = self.own
        if getattr(own, "number", None) != number:
            own.solver = None  # free the last table's memory first
            problem, own.trials = self._laid_out(number)
            own.solver = Solver(problem)
            own.number = number
        shape = len(own.trials), len(self.path)
        column = _Column(
            errors=np.full(shape, -1),
            vectors=np.full(shape, -1),
            converged=np.zeros(shape, bool),
            weighted_errors=np.full(shape, -1.0),
        )
        for fold, trial in enumerate(own.trials):
            if not len(trial.path.values):
                continue
            out = own.solver.solve(trial, self.gammas[gamma_index])
            feasible = fold, trial.cells
            column.vectors[feasible] = out.support.sum(axis=1)
            column.converged[feasible] = out.converged
            count_errors(
                out.votes,
                places=trial.places,
                truth=trial.truth,
                weights=trial.test_weights,
                errors=column.errors[feasible],
                weighted=column.weighted_errors[feasible],
            )
        return column


def search_tables(
    tables: Sequence[FoldedPoints],
    values: Floats,
    gammas: Floats,
    settings: Settings,
    workers: Workers,
    stage: str = "",
) -> Landscape:
    """The landscape over all folds of the tables, each of which may have its own scaling.

    `values` are those of C, or of nu if `settings.by_nu`. Both axes may be in any order and hold
    repeats, which are solved once. Progress is reported under the name `stage`, if there is one.
    """
    path, cell_of = np.unique(values, return_inverse=True)
    if settings.by_nu:  # its path falls
        path = path[::-1]
        cell_of = len(path) - 1 - cell_of
    effective = np.ones_like(gammas) if settings.kernel is KernelKind.LINEAR else gammas
    distinct_gammas, column_of = np.unique(effective, return_inverse=True)
    numbers = range(len(tables))
    columns = range(len(distinct_gammas))
    # The largest gammas take longest, so they go first.
    tasks = [(n, column) for n in numbers for column in reversed(columns)]
    solver = _ColumnSolver(tables, path, distinct_gammas, settings, workers)
    solved = dict(zip(tasks, workers.spread(solver, tasks, stage), strict=True))

    def gathered(field: str) -> NDArray[Any]:
        """[fold of any table, value, gamma] one field of the columns, in the axes' own order."""
        by_table = [
            np.stack([getattr(solved[n, column], field) for column in columns], axis=-1)
            for n in numbers
        ]
        return np.concatenate(by_table)[:, cell_of[:, None], column_of]

    return Landscape(
        parameter="nu" if settings.by_nu else "C",
        values=values,
        gammas=gammas,
        errors=gathered("errors"),
        vectors=gathered("vectors"),
        converged=gathered("converged"),
        weighted_errors=gathered("weighted_errors"),
        test_weight=np.array([fold.test_weights.sum() for each in tables for fold in each.folds]),
    )

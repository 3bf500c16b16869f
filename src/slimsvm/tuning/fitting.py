"""Choosing a scaling, C and gamma by cross-validation, and training the cell that wins."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import folds, sample
from slimsvm.errors import InputError
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats, Split
from slimsvm.runtime.parallel import Workers
from slimsvm.train.fit import fit_svm
from slimsvm.train.grid import FoldedPoints, search_tables
from slimsvm.train.landscape import Cell, Landscape
from slimsvm.train.problem import Fold, Settings
from slimsvm.train.scaling import Scaling, fit_scaling

SETTINGS = Settings(iteration_limit=300_000)
FIT_ROWS = 20_000
FIT_ITERATIONS = 3_000_000
QUICK_SEARCH_ROWS = 2000


def scaled_tables(
    data: Dataset, splits: list[Split], scaling: Scaling, workers: Workers
) -> list[FoldedPoints]:
    """Each fold with its own scaler."""

    def table(split: Split) -> FoldedPoints:
        train, test = split
        points = fit_scaling(scaling, data.X[train])(data.X)
        return FoldedPoints(
            points, data.y, [Fold(train, data.weights[train], test, data.weights[test])]
        )

    return workers.map(table, splits)


def typical_gamma(X: Floats) -> float:
    """Scaled features have about unit variance, so squared distances are near twice their count."""
    return 1 / len(fit_scaling(Scaling.STANDARD, X).features)


def coarse_search(
    data: Dataset, splits: list[Split], scalings: Iterable[Scaling], workers: Workers
) -> tuple[Scaling, Landscape]:
    """The best of the scalings on a grid in steps of four."""
    C, gammas = 4.0 ** np.arange(-1, 6), typical_gamma(data.X) * 4.0 ** np.arange(-3, 3)
    landscapes, scalings = {}, list(scalings)
    for number, scaling in enumerate(scalings):
        workers.report("Comparing scalings", number, len(scalings))
        if scaling is not Scaling.LOGARITHMIC or fit_scaling(scaling, data.X).knee is not None:
            tables = scaled_tables(data, splits, scaling, workers)
            landscapes[scaling] = search_tables(tables, C, gammas, SETTINGS, workers)
    workers.report("Comparing scalings", len(scalings), len(scalings))

    def merit(entry: tuple[Scaling, Landscape]) -> float:
        """The mean of the best few cells is steadier than the best alone."""
        return float(np.sort(np.nan_to_num(entry[1].error_rate, nan=1), axis=None)[:3].mean())

    return min(landscapes.items(), key=merit)


def best_cell(landscape: Landscape) -> Cell:
    if not (best := landscape.most_accurate(1)):
        raise InputError("no SVM converged on this data")
    return best[0]


def _fit_indefinite(data: Dataset, input_map: InputMap, kernel: Kernel, C: float) -> KernelModel:
    """By LIBSVM, since our solvers need a positive definite kernel."""
    from sklearn.svm import SVC  # slow to import

    from slimsvm.importers.scikit import svm_parts

    svm = SVC(
        C=C, kernel=kernel.kind.value, gamma=kernel.gamma, coef0=kernel.coef0, degree=kernel.degree
    )
    svm.fit(input_map(data.X), data.y, sample_weight=data.weights)
    return KernelModel(data.schema, input_map, *svm_parts(svm))


def fit_converging(
    data: Dataset, input_map: InputMap, kernel: Kernel, C: float, workers: Workers
) -> tuple[KernelModel, float]:
    """The SVM on these rows, and the C that it has: C, or the first of C/4, C/16... to converge."""
    if kernel.kind is KernelKind.SIGMOID:
        return _fit_indefinite(data, input_map, kernel, C), C
    settings = Settings(kernel.kind, kernel.degree, kernel.coef0, iteration_limit=FIT_ITERATIONS)
    rows = data.X, data.y, data.weights, input_map, data.schema
    # A cell that converged in every fold may not on more rows. A lower C is easier.
    for value in C / 4.0 ** np.arange(12):
        if model := fit_svm(*rows, value, kernel.gamma, settings, workers):
            return model, float(value)
    raise InputError("no SVM converged on this data")


def settle_cell(
    data: Dataset, scaling: Scaling, cell: Cell, random: np.random.Generator, workers: Workers
) -> tuple[KernelModel, Cell]:
    """The cell's SVM, with its own scaler, on up to FIT_ROWS of the rows; and the cell with the
    C that was used. Whoever reports a C must report that one."""
    data = sample(data, FIT_ROWS, random).observed(random)
    kernel = Kernel(KernelKind.GAUSSIAN, cell.gamma)
    model, C = fit_converging(data, fit_scaling(scaling, data.X), kernel, cell.value, workers)
    return model, replace(cell, value=C)


def fit_cell(
    data: Dataset, scaling: Scaling, cell: Cell, random: np.random.Generator, workers: Workers
) -> KernelModel:
    """The SVM of `settle_cell` alone."""
    return settle_cell(data, scaling, cell, random, workers)[0]


def tuned_svm(data: Dataset, random: np.random.Generator, workers: Workers) -> KernelModel:
    """A quick likeness of a design's reference SVM, tuned on these rows alone."""
    few = sample(data, QUICK_SEARCH_ROWS, random)
    try:
        splits = folds(few, 4, 1, random)
    except InputError:  # all from one group
        splits = folds(Dataset(few.schema, few.X, few.y, few.weights), 4, 1, random)
    scaling, landscape = coarse_search(
        few, splits, (Scaling.STANDARD, Scaling.LOGARITHMIC), workers
    )
    return fit_cell(data, scaling, best_cell(landscape), random, workers)

"""Choosing a scaling, C and gamma by cross-validation, and training the cell that wins."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from slimsvm.arrays import Floats, Split
from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import folds, sample
from slimsvm.errors import InputError
from slimsvm.model.kernel_model import KernelModel
from slimsvm.parallel import Workers
from slimsvm.train.fit import fit_svm
from slimsvm.train.grid import Table, search_tables
from slimsvm.train.landscape import Cell, Landscape
from slimsvm.train.problem import Fold, Settings
from slimsvm.train.scaling import Scaling, fit_scaling

SETTINGS = Settings(iteration_limit=300_000)
FIT_ROWS = 20_000
QUICK_SEARCH_ROWS = 2000


def scaled_tables(
    data: Dataset, splits: list[Split], scaling: Scaling, workers: Workers
) -> list[Table]:
    """Each fold with its own scaler."""

    def table(split: Split) -> Table:
        train, test = split
        points = fit_scaling(scaling, data.X[train])(data.X)
        return Table(points, data.y, [Fold(train, data.weights[train], test, data.weights[test])])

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


def fit_cell(
    data: Dataset, scaling: Scaling, cell: Cell, random: np.random.Generator, workers: Workers
) -> KernelModel:
    """The cell's SVM, with its own scaler, on up to FIT_ROWS of the rows."""
    data = sample(data, FIT_ROWS, random).observed(random)
    rows = data.X, data.y, data.weights, fit_scaling(scaling, data.X), data.schema
    # A cell that converged in every fold may not on more rows. A lower C is easier.
    for C in cell.value / 4.0 ** np.arange(12):
        if model := fit_svm(*rows, C, cell.gamma, Settings(iteration_limit=3_000_000), workers):
            return model
    raise InputError("no SVM converged on this data")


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

"""The reference SVM: the most accurate scaling, C and gamma by cross-validation."""

from __future__ import annotations

from dataclasses import dataclass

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

SEARCH_ROWS = 4000
FIT_ROWS = 20_000
SETTINGS = Settings(iteration_limit=300_000)


@dataclass(frozen=True)
class Search:
    scaling: Scaling
    landscape: Landscape
    best: Cell
    rows: int
    """How many training rows the search used."""


def _tables(data: Dataset, splits: list[Split], scaling: Scaling, workers: Workers) -> list[Table]:
    def table(split: Split) -> Table:
        train, test = split
        points = fit_scaling(scaling, data.X[train])(data.X)
        return Table(points, data.y, [Fold(train, data.weights[train], test, data.weights[test])])

    return workers.map(table, splits)


def _smoothed(error: Floats) -> Floats:
    """Each cell's error averaged with its neighbours'. Unconverged cells stay NaN."""
    edged = np.pad(np.nan_to_num(error, nan=float(np.nanmax(error))), 1, mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(edged, (3, 3))
    return np.asarray((error + windows.mean(axis=(2, 3))) / 2)


def _most_accurate(landscape: Landscape) -> Cell:
    """Among cells of equal error, the one with the best neighbours, then the fewest vectors."""
    error, vectors = landscape.error_rate.round(12), landscape.mean_vectors
    best = np.lexsort((vectors.ravel(), _smoothed(error).ravel(), error.ravel()))[0]
    return landscape.cell(*divmod(int(best), len(landscape.gammas)))


def search(training: Dataset, random: np.random.Generator, workers: Workers) -> Search:
    """A coarse grid for each scaling, then a finer one for the best."""
    data = sample(training, SEARCH_ROWS, random)
    splits = folds(data, 5, int(np.clip(1000 // len(data), 1, 3)), random)
    # Scaled features have about unit variance, so squared distances are near twice their count.
    unit = 1 / len(fit_scaling(Scaling.STANDARD, data.X).features)
    C, gammas = 4.0 ** np.arange(-1, 6), unit * 4.0 ** np.arange(-3, 3)
    few = splits[: max(2, 8000 // len(data))]
    merits = {}
    for number, scaling in enumerate(Scaling):
        workers.report("Comparing scalings", number, len(Scaling))
        if scaling is Scaling.LOGARITHMIC and fit_scaling(scaling, data.X).knee is None:
            continue
        error = search_tables(
            _tables(data, few, scaling, workers), C, gammas, SETTINGS, workers
        ).error_rate
        # The mean of the best few cells is steadier than the best alone.
        merits[scaling] = np.sort(np.nan_to_num(error, nan=1), axis=None)[:3].mean()
    workers.report("Comparing scalings", len(Scaling), len(Scaling))
    scaling = min(merits, key=merits.__getitem__)

    tables = _tables(data, splits, scaling, workers)
    C, gammas = 2.0 ** np.arange(-4, 14), unit * 2.0 ** np.arange(-8, 7)
    while True:
        landscape = search_tables(tables, C, gammas, SETTINGS, workers, "Searching the grid")
        if np.isnan(landscape.error_rate).all():
            raise InputError("no SVM converged on this data")
        best = _most_accurate(landscape)
        if best.gamma < gammas[-1] or len(gammas) > 24:
            return Search(scaling, landscape, best, len(data))
        gammas = np.r_[gammas, gammas[-1] * 2.0 ** np.arange(1, 6)]  # fine detail: look further


def fit_cell(
    data: Dataset, scaling: Scaling, cell: Cell, random: np.random.Generator, workers: Workers
) -> KernelModel:
    """The cell's SVM, with its own scaler, on up to FIT_ROWS of the rows."""
    data = sample(data, FIT_ROWS, random)
    rows = data.X, data.y, data.weights, fit_scaling(scaling, data.X), data.schema
    # A cell that converged in every fold may not on more rows. A lower C is easier.
    for C in cell.value / 4.0 ** np.arange(12):
        if model := fit_svm(*rows, C, cell.gamma, Settings(iteration_limit=3_000_000), workers):
            return model
    raise InputError("no SVM converged on this data")

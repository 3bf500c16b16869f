"""The reference SVM's cell: the most accurate scaling, C and gamma by cross-validation."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import folds, sample
from slimsvm.runtime.parallel import Workers
from slimsvm.train.grid import search_tables
from slimsvm.train.landscape import Cell, Landscape
from slimsvm.train.scaling import Scaling
from slimsvm.tuning.fitting import SETTINGS, best_cell, coarse_search, scaled_tables, typical_gamma

SEARCH_ROWS = 4000


@dataclass(frozen=True)
class Search:
    scaling: Scaling
    landscape: Landscape
    best: Cell
    rows: int
    """How many training rows the search used."""


def search(training: Dataset, random: np.random.Generator, workers: Workers) -> Search:
    """A coarse grid for each scaling, then a finer one for the best."""
    data = sample(training, SEARCH_ROWS, random)
    splits = folds(data, 5, int(np.clip(1000 // len(data), 1, 3)), random)
    data = data.observed(random)
    scaling, _ = coarse_search(data, splits[: max(2, 8000 // len(data))], Scaling, workers)
    tables = scaled_tables(data, splits, scaling, workers)
    C, gammas = 2.0 ** np.arange(-4, 14), typical_gamma(data.X) * 2.0 ** np.arange(-8, 7)
    while True:
        landscape = search_tables(tables, C, gammas, SETTINGS, workers, "Searching the grid")
        best = best_cell(landscape)
        if best.gamma < gammas[-1] or len(gammas) > 24:
            return Search(scaling, landscape, best, len(data))
        gammas = np.r_[gammas, gammas[-1] * 2.0 ** np.arange(1, 6)]  # fine detail: look further

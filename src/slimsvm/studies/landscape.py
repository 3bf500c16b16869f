"""Error and vector count over the whole grid, and both epsilon-constrained picks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.dependence import examined
from slimsvm.data.splits import hold_out, sample
from slimsvm.errors import InputError
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.parallel import Workers, with_one_blas_thread
from slimsvm.stats.accuracy import Accuracy, assess
from slimsvm.stats.comparison import in_points
from slimsvm.studies.paper_grid import PaperGrid, explore
from slimsvm.train.landscape import Cell, Landscape

MOST_ROWS = 2000
"""Training rows. The time grows faster than their square."""
_ROUNDING_SLACK = 1e-12
"""So that a cell which loses exactly the margin counts as within it."""


@dataclass(frozen=True)
class Pick:
    """A cell that one rule picks from the grid, and how its SVM does."""

    rule: str
    """In words, such as "most accurate"."""
    cell: Cell
    vectors: int
    accuracy: Accuracy
    """On test rows that played no part in the pick."""


@dataclass(frozen=True, eq=False)
class LandscapeStudy:
    """The result of `study_landscape`."""

    landscape: Landscape
    """Errors are cross-validated; vectors are those of the SVM on all training rows."""
    picks: tuple[Pick, ...]
    """The most accurate cell, the smallest within the loss, and the best under the cap."""
    training_rows: int
    sampled: bool
    """Whether there were more than MOST_ROWS training rows, so that a sample was used."""


@with_one_blas_thread
def study_landscape(
    data: Dataset,
    by_nu: bool = False,
    max_loss: float = 1.0,
    max_vectors: int | None = None,
    seed: int = 0,
    workers: Workers | None = None,
) -> LandscapeStudy:
    """Map a Gaussian SVM's error and support vectors on a 90 x 90 grid, and pick three cells.

    A quarter of the rows is held out. Cells are compared by five-fold cross-validation on at most
    2,000 of the rest, with features scaled to (-1, 1).

    Parameters
    ----------
    data : Labelled rows, from `read_dataset` or `Dataset.from_arrays`.
    by_nu : Search over (nu, gamma) in place of (C, gamma).
    max_loss : The points of accuracy that the second pick may give up for fewer vectors.
    max_vectors : The third pick's cap. By default half the vectors of the most accurate cell, or
        the fewest of any cell if that is more.
    seed : For the split and the folds.
    workers : Threads or a cluster. By default, one thread a core.

    Returns
    -------
    A study whose `landscape` has `error_rate` and `mean_vectors` as [C or nu, gamma], and whose
    `picks` are the most accurate cell, the smallest within `max_loss` of it, and the most accurate
    under the cap. Each pick has its `cell`, its `vectors` and its held-out `accuracy`.

    Raises
    ------
    BudgetError : No cell has as few as `max_vectors` vectors.
    """
    workers = workers or Workers()
    random = np.random.default_rng(seed)
    data = examined(data)
    available, test = map(data.take, hold_out(data, random))
    training = sample(available, MOST_ROWS, random)
    without_test_rows = np.arange(len(training)), np.arange(0)
    found = explore(
        training,
        training.X,
        without_test_rows,
        grid=PaperGrid(by_nu),
        random=random,
        workers=workers,
        stage="Searching the grid",
    )
    landscape = found.validated.with_vectors_of(found.whole)
    if np.isnan(landscape.error_rate).all():
        raise InputError("no SVM converged on this data")

    def pick(rule: str, cell: Cell, model: KernelModel | None) -> Pick:
        if model is None:
            raise InputError(f"the SVM at {cell.value:g} and gamma {cell.gamma:g} did not converge")
        accuracy = assess(model.class_indices(test.X), test)
        return Pick(rule, cell, len(model.vectors), accuracy)

    def pick_under(rule: str, cap: float) -> Pick:
        cell = landscape.least_error(cap)  # or the fewest that any cell has, in a BudgetError
        if chosen := found.choose(cap, workers):
            return pick(rule, *chosen)
        return pick(rule, cell, found.fit(cell, workers))

    best = pick_under("most accurate", np.inf)

    small_cell = landscape.fewest_vectors(best.cell.error + max_loss / 100 + _ROUNDING_SLACK)
    small_model = found.fit(small_cell, workers)
    small = pick(f"fewest vectors within {in_points(max_loss)}", small_cell, small_model)

    fewest = landscape.pareto_front()[0].vectors
    cap = max_vectors or int(max(best.vectors // 2, fewest))
    capped = pick_under(f"most accurate with at most {cap} vectors", cap)

    return LandscapeStudy(
        landscape=landscape,
        picks=(best, small, capped),
        training_rows=len(training),
        sampled=len(training) < len(available),
    )

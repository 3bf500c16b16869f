"""The uncertainty paper's experiment: test error over noise, a cap on vectors, and the split."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.dependence import examined
from slimsvm.data.splits import balanced_split, independent_units, sample
from slimsvm.errors import InputError
from slimsvm.runtime.arrays import Floats, Ints, Split
from slimsvm.runtime.parallel import Workers, with_one_blas_thread
from slimsvm.stats.comparison import Loss, Tolerance, paired_loss, variance_shares
from slimsvm.studies.noise_comparisons import Comparison, compare_conditions, halves_for_five_by_two
from slimsvm.studies.noise_sources import DEFAULT_MARGIN, NoiseSource, check_margin
from slimsvm.studies.noise_trials import (
    CLEAN,
    NO_NOISE,
    SPLITS,
    UNCAPPED,
    NoiseExperiment,
    NoiseLevel,
    NoiseTrial,
    NoiseTrialKey,
    NoiseTrials,
)
from slimsvm.studies.paper_grid import FOLDS, PaperGrid

MOST_ROWS = 3000
FULL_GRID_ROWS = 360
"""The grid is thinned by one more step for every so many rows."""
MOST_STRIDE = 8
FEWEST_FOLDS = 2
"""That choose a cell. Data of MOST_ROWS gets so many, and smaller data more in proportion."""


@dataclass(frozen=True, eq=False)
class NoiseSweep:
    """One source of noise at all its levels.

    Arrays are [level, cap, split], and the first level is clean. They hold NaN where no cell
    meets a cap. Errors are fractions.
    """

    source: NoiseSource
    in_training: bool
    """Whether the training rows had the noise, as well as the test rows."""
    errors: Floats
    vectors: Floats
    peeking_errors: Floats
    """The errors if the test rows choose the cell, which flatters. Only `in_training`."""
    losses: tuple[Loss, ...]
    """Against clean data and without a cap, for each level after the first."""

    @property
    def levels(self) -> tuple[float, ...]:
        """Along the arrays' first axis: infinity for clean, then from mild to harsh."""
        return CLEAN, *self.source.levels

    def tolerance(self, margin: float) -> Tolerance:
        """How harsh the noise may be while it is shown to cost at most `margin` points."""
        return Tolerance.of(self.source.levels, self.losses, margin)

    def variance_shares(self, harshest: float = 0, *, peeking: bool = False) -> Floats:
        """The errors' variance as four shares: noise, cap, split and their interactions.

        It covers the levels from clean to `harshest`, and the caps that every split meets.
        With `peeking`, it is that of `peeking_errors`.
        """
        errors = self.peeking_errors if peeking else self.errors
        errors = errors[np.array(self.levels) >= harshest]
        always_met = np.isfinite(errors).all(axis=(0, 2))
        return variance_shares(errors[:, always_met])


@dataclass(frozen=True, eq=False)
class NoiseStudy:
    """The result of `study_noise`."""

    sweeps: tuple[NoiseSweep, ...]
    comparisons: tuple[Comparison, ...]
    few_vectors: float
    """The cap that the comparisons call few: the tightest that all of their SVMs meet."""
    margin: float
    grid: PaperGrid
    rows: int
    training_rows: int
    """Of the first split, as is the next."""
    test_rows: int

    def sweep(self, source: NoiseSource, in_training: bool) -> NoiseSweep | None:
        """The sweep of this source with or without noise in training, if it was run."""
        for sweep in self.sweeps:
            if sweep.source == source and sweep.in_training == in_training:
                return sweep
        return None


def _loss(
    clean: Sequence[NoiseTrial], noisy: Sequence[NoiseTrial], tested: Ints, units: Ints
) -> Loss:
    """What the noise costs without a cap. `tested` is all splits' test rows, split after split."""
    changes = [
        after.wrong[UNCAPPED] - before.wrong[UNCAPPED]
        for before, after in zip(clean, noisy, strict=True)
    ]
    weights = [trial.weights for trial in clean]
    by_split = [np.dot(*pair) for pair in zip(changes, weights, strict=True)]
    # Rows vary, and so does training. Adding the splits' spread counts some of it twice.
    among_splits = np.var(by_split, ddof=1) / SPLITS
    return paired_loss(
        np.concatenate(changes),
        tested,
        units,
        more_variance=among_splits,
        weights=np.concatenate(weights),
    )


def _sweep(
    trials: NoiseTrials,
    splits: Sequence[Split],
    units: Ints,
    *,
    source: NoiseSource,
    in_training: bool,
) -> NoiseSweep:
    levels = [NO_NOISE, *(NoiseLevel(source, amount) for amount in source.levels)]
    by_level = [
        [trials[NoiseTrialKey(split, in_training, level)] for split in range(SPLITS)]
        for level in levels
    ]

    def gather(by_cap: Callable[[NoiseTrial], Floats]) -> Floats:
        """[level, cap, split]"""
        table = np.array([[by_cap(trial) for trial in by_split] for by_split in by_level])
        return table.swapaxes(1, 2)

    errors = gather(lambda trial: trial.errors)
    if np.isnan(errors[:, UNCAPPED]).any():
        raise InputError("no SVM converged on some split of this data")
    clean, *noisy_levels = by_level
    tested = np.concatenate([test for _, test in splits[:SPLITS]])
    return NoiseSweep(
        source=source,
        in_training=in_training,
        errors=errors,
        vectors=gather(lambda trial: trial.vectors),
        peeking_errors=gather(lambda trial: trial.peeking_errors),
        losses=tuple(_loss(clean, noisy, tested, units) for noisy in noisy_levels),
    )


def _affordable_grid(rows: int, *, by_nu: bool) -> PaperGrid:
    """More rows get fewer cells and fewer folds."""
    stride = min(math.ceil(rows / FULL_GRID_ROWS), MOST_STRIDE)
    folds = int(np.clip(FEWEST_FOLDS * MOST_ROWS // rows, FEWEST_FOLDS, FOLDS))
    return PaperGrid(by_nu=by_nu, stride=stride, folds=folds)


@with_one_blas_thread
def study_noise(
    data: Dataset,
    by_nu: bool = False,
    in_training: bool = True,
    margin: float = DEFAULT_MARGIN,
    seed: int = 0,
    workers: Workers | None = None,
    sources: Sequence[NoiseSource] = (
        NoiseSource.GAUSSIAN,
        NoiseSource.ADC,
        NoiseSource.COEFFICIENTS,
    ),
) -> NoiseStudy:
    """Find the lowest SNR and the fewest bits that Gaussian SVMs tolerate on this data.

    SVMs are tuned and trained on five splits of at most 3,000 rows, under six caps on their
    vectors, and tested at each level of noise. For a finished model, use `study_robustness`.

    Parameters
    ----------
    data : Labelled rows, from `read_dataset` or `Dataset.from_arrays`.
    by_nu : Search over (nu, gamma) in place of (C, gamma).
    in_training : Besides testing SVMs of clean rows under noise, train SVMs under each level.
        That takes several times as long.
    margin : The points of accuracy that noise may cost, for the report's verdicts.
    seed : For the splits and the noise.
    workers : Threads or a cluster. By default, one thread a core.
    sources : Those to sweep. Gaussian noise always is, since the comparisons need its levels.

    Returns
    -------
    A study with `sweeps`, one for each source with and without noise in training, and
    `comparisons` of clean rows, low and high noise, and many and few vectors. A sweep has `errors`
    as [level, cap, split], and `sweep.tolerance(margin).holds_to` is the harshest level that is
    shown to cost at most the margin, or None.
    """
    check_margin(margin)
    workers = workers or Workers()
    random = np.random.default_rng(seed)
    sources = list(dict.fromkeys([NoiseSource.GAUSSIAN, *sources]))
    data = sample(examined(data), MOST_ROWS, random)
    splits = [balanced_split(data, random) for _ in range(SPLITS)]
    splits += halves_for_five_by_two(data, random)
    grid = _affordable_grid(len(data), by_nu=by_nu)

    experiment = NoiseExperiment(
        data=data, splits=splits, sources=sources, grid=grid, seed=seed, workers=workers
    )
    trials = experiment.run(in_training=in_training)

    units = independent_units(data)
    sweeps = []
    for source in sources:
        sweeps.append(_sweep(trials, splits, units, source=source, in_training=False))
        if in_training and source is not NoiseSource.COEFFICIENTS:
            sweeps.append(_sweep(trials, splits, units, source=source, in_training=True))
    comparisons, few_vectors = compare_conditions(trials, splits, units, in_training=in_training)
    train, test = splits[0]
    return NoiseStudy(
        sweeps=tuple(sweeps),
        comparisons=tuple(comparisons),
        few_vectors=few_vectors,
        margin=margin,
        grid=grid,
        rows=len(data),
        training_rows=len(train),
        test_rows=len(test),
    )

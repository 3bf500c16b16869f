"""The uncertainty paper's experiment: test error over noise, a cap on vectors, and the split."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.dependence import examined
from slimsvm.data.noise import Signal
from slimsvm.data.splits import balanced_split, folds, independent_units, sample, split_weights
from slimsvm.errors import InputError
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats, Ints, Split
from slimsvm.runtime.parallel import Workers, with_one_blas_thread
from slimsvm.stats import comparison as statistics
from slimsvm.stats.comparison import ALPHA, Loss, Tolerance
from slimsvm.studies.noise_sources import (
    DEFAULT_MARGIN,
    NoiseSource,
    check_margin,
    with_coarse_weights,
)
from slimsvm.studies.paper_grid import PaperGrid, explore

SPLITS = 5
CAPS = (1.0, 0.7, 0.5, 0.3, 0.2, 0.1)
"""On vectors, as a share of the training rows."""
CLEAN = np.inf
CONDITIONS = {"clean": CLEAN, "low noise": 20.0, "high noise": 5.0}
"""The SNRs that the hypothesis tests compare."""
MOST_ROWS = 3000
FULL_GRID_ROWS, MOST_STRIDE = 360, 8
"""The grid is thinned by one more step for every so many rows."""


@dataclass(frozen=True, eq=False)
class _Trial:
    """The SVMs that one split gives at one level, by cap. NaN where no cell meets a cap."""

    wrong: Floats
    """[cap, test row]"""
    weights: Floats
    """The test rows'. They add up to 1."""
    vectors: Floats
    peeking: Floats
    """The error when the test rows choose the cell."""


@dataclass(frozen=True, eq=False)
class NoiseSweep:
    """Arrays are [level, cap, split], and the first level is clean. Errors are fractions."""

    source: NoiseSource
    in_training: bool
    errors: Floats
    vectors: Floats
    peeking_errors: Floats
    losses: tuple[Loss, ...]
    """Against clean data and without a cap, for each level after the first."""

    @property
    def levels(self) -> tuple[float, ...]:
        return CLEAN, *self.source.levels

    def tolerance(self, margin: float) -> Tolerance:
        return Tolerance.of(self.source.levels, self.losses, margin)

    def variance_shares(self, harshest: float = 0, peeking: bool = False) -> Floats:
        """Of noise, cap, split and their interactions, among the caps that every split meets."""
        errors = (self.peeking_errors if peeking else self.errors)[
            np.array(self.levels) >= harshest
        ]
        return statistics.variance_shares(errors[:, np.isfinite(errors).all(axis=(0, 2))])


@dataclass(frozen=True)
class Comparison:
    test: str
    first: str
    second: str
    given: str
    loss: Loss
    """With an interval that holds for all of this test's comparisons at once (Bonferroni)."""
    p: float
    corrected_p: float
    """Holm's, among this test's comparisons."""
    classic_p: float
    """For 5x2cv, from the first difference alone, as other software gives it."""


@dataclass(frozen=True, eq=False)
class NoiseStudy:
    sweeps: tuple[NoiseSweep, ...]
    comparisons: tuple[Comparison, ...]
    few_vectors: float
    """The cap that the comparisons call few: the tightest that all of their SVMs meet."""
    margin: float
    grid: PaperGrid
    rows: int
    training_rows: int
    test_rows: int

    def sweep(self, source: NoiseSource, in_training: bool) -> NoiseSweep | None:
        key = source, in_training
        return next((each for each in self.sweeps if (each.source, each.in_training) == key), None)


_Level = tuple[NoiseSource, float]
_Results = dict[tuple[int, bool, _Level], _Trial]
"""By split, whether training saw the noise, and level."""
_NO_NOISE = NoiseSource.GAUSSIAN, CLEAN


@dataclass(frozen=True, eq=False)
class _Experiment:
    data: Dataset
    splits: Sequence[Split]
    """The paper's, then the ten halves of 5x2cv."""
    sources: Sequence[NoiseSource]
    grid: PaperGrid
    seed: int
    workers: Workers

    def levels(self, split: int) -> list[_Level]:
        if split >= SPLITS:
            return [(NoiseSource.GAUSSIAN, snr) for snr in CONDITIONS.values() if snr != CLEAN]
        return [(source, level) for source in self.sources for level in source.levels]

    def _observed(self, split: int, source: NoiseSource, level: float) -> Floats:
        """Drawn anew for each split and level, and the same whether or not training sees it."""
        if level == CLEAN or source is NoiseSource.COEFFICIENTS:
            return self.data.X
        noise = source.noise(Signal.of(self.data.X[self.splits[split][0]]), level)
        return noise(self.data.X, np.random.default_rng([self.seed, split, int(level)]))

    def run(self, task: tuple[int, _Level]) -> _Results:
        """Train at one level. SVMs trained on clean rows are then tested at every level."""
        split, trained_at = task
        train, test = self.splits[split]
        weights = split_weights(self.data, (train, test))
        random, workers = np.random.default_rng([self.seed, split]), self.workers.alone()
        observed = self._observed(split, *trained_at)
        found = explore(
            replace(self.data, weights=weights), observed, (train, test), self.grid, random, workers
        )
        models = [(found.choose(cap * len(train), workers) or (None, None))[1] for cap in CAPS]
        vectors = np.array([len(model.vectors) if model else np.nan for model in models])

        def wrong(source: NoiseSource, level: float) -> Floats:
            X = self._observed(split, source, level)[test]

            def of(model: KernelModel) -> Floats:
                if source is NoiseSource.COEFFICIENTS:
                    model = with_coarse_weights(model, level)
                return np.asarray(model.class_indices(X) != self.data.y[test], float)

            return np.array([of(model) if model else test * np.nan for model in models])

        peeking = np.array([found.least_test_error(cap * len(train)) for cap in CAPS])
        results = {
            (split, True, trained_at): _Trial(wrong(*trained_at), weights[test], vectors, peeking)
        }
        if trained_at == _NO_NOISE:
            for level in (_NO_NOISE, *self.levels(split)):
                results[split, False, level] = _Trial(
                    wrong(*level), weights[test], vectors, peeking * np.nan
                )
        return results


def _sweep(
    results: _Results, splits: Sequence[Split], units: Ints, source: NoiseSource, in_training: bool
) -> NoiseSweep:
    levels = [_NO_NOISE, *((source, level) for level in source.levels)]
    trials = [[results[split, in_training, level] for split in range(SPLITS)] for level in levels]
    rows = np.concatenate([test for _, test in splits[:SPLITS]])

    weights = [trial.weights for trial in trials[0]]

    def loss(noisy: list[_Trial]) -> Loss:
        changes = [b.wrong[0] - a.wrong[0] for a, b in zip(trials[0], noisy, strict=True)]
        # Rows vary, and so does training. Adding the splits' spread counts some of it twice.
        among_splits = np.var(list(map(np.dot, changes, weights)), ddof=1) / SPLITS
        return statistics.paired_loss(
            np.concatenate(changes), rows, units, ALPHA, among_splits, np.concatenate(weights)
        )

    errors, vectors, peeking = np.array(
        [[(t.wrong @ t.weights, t.vectors, t.peeking) for t in row] for row in trials]
    ).transpose(2, 0, 3, 1)
    if np.isnan(errors[:, 0]).any():
        raise InputError("no SVM converged on some split of this data")
    return NoiseSweep(source, in_training, errors, vectors, peeking, tuple(map(loss, trials[1:])))


def _compare(
    results: _Results, splits: Sequence[Split], units: Ints, in_training: bool
) -> tuple[list[Comparison], float]:
    """McNemar's test on the first split, and 5x2cv where the data can be halved."""
    used, tested = [0, *range(SPLITS, len(splits))], splits[0][1]
    wrong = {
        name: [results[split, in_training, (NoiseSource.GAUSSIAN, snr)].wrong for split in used]
        for name, snr in CONDITIONS.items()
    }
    met = np.all([np.isfinite(each[:, 0]) for row in wrong.values() for each in row], axis=0)
    few = int(np.flatnonzero(met).max(initial=0))
    sizes = {"many vectors": 0} | ({"few vectors": few} if few else {})
    pairs = [
        (a, b, size, (a, cap), (b, cap))
        for size, cap in sizes.items()
        for a, b in combinations(CONDITIONS, 2)
    ] + [
        (a, b, noise, (noise, 0), (noise, few))
        for noise in wrong
        for a, b in combinations(sizes, 2)
    ]
    alpha = ALPHA / len(pairs)
    outcomes: dict[str, list[tuple[float, Loss, float]]] = {}
    for *_, (first, first_cap), (second, second_cap) in pairs:
        single, *halves = (
            b[second_cap] - a[first_cap] for a, b in zip(wrong[first], wrong[second], strict=True)
        )
        p = statistics.mcnemar(single.astype(np.intp), units[tested])
        loss = statistics.paired_loss(single, tested, units, alpha)
        outcomes.setdefault("McNemar", []).append((p, loss, p))
        if halves:
            rates = np.array([half.mean() for half in halves]).reshape(-1, 2)
            outcomes.setdefault("5x2cv", []).append(statistics.five_by_two(rates, alpha))
    comparisons = [
        Comparison(test, *pair[:3], loss, p, float(corrected), classic)
        for test, found in outcomes.items()
        for pair, (p, loss, classic), corrected in zip(
            pairs, found, statistics.holm([p for p, *_ in found]), strict=True
        )
    ]
    return comparisons, CAPS[few]


def _halves(data: Dataset, random: np.random.Generator) -> list[Split]:
    """Ten, or none if some half would lack a class or be too small to select in."""
    try:
        halves = [half for _ in range(5) for half in folds(data, 2, 1, random)]
        for train, _ in halves:
            folds(data.take(train), 5, 1, random)
    except InputError:
        return []
    # A recording has only one pair of contiguous halves.
    return halves if len(halves) == 10 and not data.ordered else []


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
    """Noise on the test rows alone, and with `in_training` also on the training rows."""
    check_margin(margin)
    workers, random = workers or Workers(), np.random.default_rng(seed)
    sources = list(dict.fromkeys([NoiseSource.GAUSSIAN, *sources]))  # the tests compare its levels
    data = sample(examined(data), MOST_ROWS, random)
    splits = [balanced_split(data, random) for _ in range(SPLITS)] + _halves(data, random)
    stride = min(-(-len(data) // FULL_GRID_ROWS), MOST_STRIDE)
    grid = PaperGrid(by_nu, stride, int(np.clip(2 * MOST_ROWS // len(data), 2, 5)))
    experiment = _Experiment(data, splits, sources, grid, seed, workers)
    tasks = [
        (split, level)
        for split in range(len(splits))
        for level in (_NO_NOISE, *(experiment.levels(split) if in_training else ()))
        if level[0] is not NoiseSource.COEFFICIENTS
    ]
    results: _Results = {}
    for part in workers.spread(experiment.run, tasks, "Searching the grids"):
        results |= part
    units = independent_units(data)
    sweeps = tuple(
        _sweep(results, splits, units, source, trained)
        for source in sources
        for trained in (False, True)
        if not trained or (in_training and source is not NoiseSource.COEFFICIENTS)
    )
    comparisons, few = _compare(results, splits, units, in_training)
    sizes = len(data), *map(len, splits[0])
    return NoiseStudy(sweeps, tuple(comparisons), few, margin, grid, *sizes)

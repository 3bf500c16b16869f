"""Test error against the number of training rows, and the rows that a target needs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from slimsvm.data.artificial import ArtificialProblem
from slimsvm.data.dataset import Dataset
from slimsvm.data.dependence import examined
from slimsvm.data.splits import collection_order, folds, independent_units
from slimsvm.errors import InputError
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Bools, Floats, Ints
from slimsvm.runtime.parallel import Workers, with_one_blas_thread
from slimsvm.stats.accuracy import standard_error
from slimsvm.stats.power_law import Estimate, PowerLaw, fit_power_law
from slimsvm.tuning.fitting import tuned_svm

Learner = Callable[[Dataset, np.random.Generator], KernelModel]

MOST_TRAINING_ROWS = 16_000
MOST_TEST_ROWS = 4000
FEWEST_SIZES = 3


@dataclass(frozen=True, eq=False)
class Curve:
    sizes: Ints
    errors: Floats
    """[size, repeat]"""
    test_rows: int
    """In each repeat."""
    shared_doubts: Floats
    """[size] the standard error that comes from having these rows and no others."""

    @property
    def means(self) -> Floats:
        return np.asarray(self.errors.mean(axis=1))

    @property
    def spreads(self) -> Floats:
        return np.asarray(self.errors.std(axis=1, ddof=1))

    @property
    def spread_rate(self) -> float:
        """The spread falls as rows^-rate."""
        return -float(np.polyfit(np.log(self.sizes), np.log(self.spreads + 1e-6), 1)[0])

    def law(self, up_to: float = np.inf) -> PowerLaw:
        kept = self.sizes <= up_to
        errors, repeats = self.errors[kept], self.errors.shape[1]
        # A repeat's test rows shift all its sizes alike, which says nothing about the shape.
        own = errors - (errors - errors.mean(axis=1, keepdims=True)).mean(axis=0)
        variances = own.var(axis=1, ddof=1) * len(errors) / (len(errors) - 1) + self.test_rows**-2.0
        shared = float(self.shared_doubts[kept][-1])
        return fit_power_law(
            self.sizes[kept], self.means[kept], np.sqrt(variances / repeats), shared
        )


def _sizes(largest: int, classes: int, per_octave: int) -> Ints:
    """Four octaves, or down to a few rows of each class."""
    sizes = np.rint(largest * 2.0 ** np.linspace(-4, 0, 4 * per_octave + 1)).astype(np.intp)
    return np.asarray(sizes[sizes >= max(3 * classes, 10)])


def _mistakes(
    pool: Dataset, test: Dataset, sizes: Ints, learner: Learner, random: np.random.Generator
) -> Bools:
    """[size, test row]. Each training set holds the smaller ones."""
    order = collection_order(pool, random)
    models = (learner(pool.take(np.sort(order[:size])), random) for size in sizes)
    return np.array([model.class_indices(test.X) != test.y for model in models])


def measure_curve(
    data: Dataset,
    learner: Learner,
    seed: int,
    workers: Workers,
    rounds: int,
    most_rows: int = MOST_TRAINING_ROWS,
    per_octave: int = 2,
) -> Curve | None:
    """In rounds of five folds, with training sets cut short. None if the rows are too few."""
    random = np.random.default_rng(seed)
    if len(data) > (enough := 2 * most_rows + 5 * MOST_TEST_ROWS):
        data = data.take(np.sort(random.choice(len(data), enough, replace=False)))
    splits = [split for _ in range(rounds) for split in folds(data, 5, 1, random)]
    splits = [(train, random.permutation(test)[:MOST_TEST_ROWS]) for train, test in splits]
    largest = min(most_rows, *(len(train) for train, _ in splits))
    sizes = _sizes(largest, data.classes, per_octave)
    if len(sizes) < FEWEST_SIZES or len(splits) < 2:
        return None

    def repeat(number: int) -> Bools:
        pool, test = map(data.take, splits[number])
        return _mistakes(pool, test, sizes, learner, np.random.default_rng([seed, number]))

    wrong = workers.spread(repeat, range(len(splits)), "Training on fewer rows")
    tested = np.concatenate([test for _, test in splits])
    units, weights = independent_units(data)[tested], data.weights[tested]
    doubts = [standard_error(1.0 * row, weights, units) for row in np.hstack(wrong)]
    errors = [
        np.average(each, axis=1, weights=data.weights[test])
        for each, (_, test) in zip(wrong, splits, strict=True)
    ]
    # Even without an error in sight, one could hide among as many rows again.
    doubts_with_floor = np.hypot(doubts, 1 / len(np.unique(tested)))
    return Curve(sizes, np.array(errors).T, len(tested) // len(splits), doubts_with_floor)


def _artificial_curve(
    problem: ArtificialProblem,
    largest: int,
    learner: Learner,
    seed: int,
    workers: Workers,
    repeats: int,
) -> Curve:
    sizes, test_rows = _sizes(largest, 2, 2), 5 * MOST_TEST_ROWS

    def repeat(number: int) -> Floats:
        random = np.random.default_rng([seed, number])
        pool, test = problem.draw(largest, random), problem.draw(test_rows, random)
        return np.asarray(_mistakes(pool, test, sizes, learner, random).mean(axis=1))

    errors = np.array(workers.spread(repeat, range(repeats), "Training on fewer rows")).T
    return Curve(sizes, errors, test_rows, errors.std(axis=1, ddof=1) / np.sqrt(repeats))


@dataclass(frozen=True, eq=False)
class ScarcityStudy:
    curve: Curve
    law: PowerLaw
    check: Estimate | None
    """The largest size's error, as foretold from sizes up to half of it."""
    target: float
    """An error, as a fraction."""
    rows_needed: Estimate
    bayes_error: float | None


@with_one_blas_thread
def study_scarcity(
    source: Dataset | tuple[ArtificialProblem, int],
    target: float | None = None,
    seed: int = 0,
    workers: Workers | None = None,
) -> ScarcityStudy:
    """`target` is an error in percent: by default, four fifths of that at the largest size."""
    if target is not None and not 0 < target < 100:
        raise InputError(f"--target-error must lie between 0 and 100 percent, not {target}")
    workers = workers or Workers()
    alone = workers.alone()

    def learner(data: Dataset, random: np.random.Generator) -> KernelModel:
        return tuned_svm(data, random, alone)

    rows = len(source) if isinstance(source, Dataset) else min(source[1], MOST_TRAINING_ROWS)
    rounds, bayes_error = int(np.clip(8000 // rows, 1, 6)), None
    if isinstance(source, Dataset):
        curve = measure_curve(examined(source), learner, seed, workers, rounds)
    else:
        curve = _artificial_curve(source[0], rows, learner, seed, workers, 5 * max(rounds, 2))
        bayes_error = source[0].bayes_error
    if curve is None:
        raise InputError(f"{rows} rows are too few to train on {FEWEST_SIZES} different sizes")
    law, half = curve.law(), curve.sizes[-1] / 2 + 1
    checkable = np.sum(curve.sizes <= half) >= FEWEST_SIZES
    check = curve.law(half).error_at(curve.sizes[-1]) if checkable else None
    goal = target / 100 if target else max(0.8 * float(curve.means[-1]), 1e-4)
    needed = law.rows_for(goal) if goal > (bayes_error or 0) else Estimate(np.inf, np.inf, np.inf)
    return ScarcityStudy(curve, law, check, goal, needed, bayes_error)

"""Test error against the number of training rows, and the rows that a target needs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from slimsvm.data.artificial import ArtificialProblem
from slimsvm.data.dataset import Dataset
from slimsvm.data.dependence import examined
from slimsvm.data.splits import collection_order, folds, independent_units
from slimsvm.errors import InputError, option
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Bools, Floats, Ints
from slimsvm.runtime.parallel import Workers, with_one_blas_thread
from slimsvm.stats.accuracy import standard_error
from slimsvm.stats.power_law import Estimate, PowerLaw, fit_power_law
from slimsvm.tuning.search import quick_svm

Learner = Callable[[Dataset, np.random.Generator], KernelModel]
"""Tunes and trains a model on the rows that it is given."""

MOST_TRAINING_ROWS = 16_000
MOST_TEST_ROWS = 4000
"""In each fold."""
FOLDS = 5
OCTAVES = 4
"""From the smallest size to the largest."""
SIZES_PER_OCTAVE = 2
FEWEST_SIZES = 3
FEWEST_ROWS = 10
FEWEST_ROWS_PER_CLASS = 3
ROWS_IN_ALL_ROUNDS = 8000
"""Smaller data gets more rounds of folds, until it has been tested about so many times."""
MOST_ROUNDS = 6
FEWEST_ARTIFICIAL_ROUNDS = 2
DEFAULT_TARGET_SHARE = 0.8
"""Of the error at the largest size."""
LEAST_DEFAULT_TARGET = 1e-4
_LEAST_SPREAD = 1e-6
"""Keeps the logarithm finite where all repeats agree."""
_STAGE = "Training on fewer rows"


@dataclass(frozen=True, eq=False)
class Curve:
    """A learning curve as measured. Errors are fractions."""

    sizes: Ints
    """[size] training rows, from the fewest."""
    errors: Floats
    """[size, repeat]"""
    test_rows: int
    """In each repeat."""
    shared_doubts: Floats
    """[size] the standard error that comes from having these rows and no others."""

    @property
    def means(self) -> Floats:
        """[size] the error, averaged over the repeats."""
        return np.asarray(self.errors.mean(axis=1))

    @property
    def spreads(self) -> Floats:
        """[size] the error's standard deviation among the repeats."""
        return np.asarray(self.errors.std(axis=1, ddof=1))

    @property
    def spread_rate(self) -> float:
        """The spread falls as rows^-rate."""
        slope, _ = np.polyfit(np.log(self.sizes), np.log(self.spreads + _LEAST_SPREAD), 1)
        return -float(slope)

    def law(self, up_to: float = np.inf) -> PowerLaw:
        """The power law that fits the sizes of at most `up_to` rows."""
        kept = self.sizes <= up_to
        errors = self.errors[kept]
        sizes, repeats = errors.shape
        # A repeat's test rows shift all its sizes alike, which says nothing about the shape.
        shifts = (errors - errors.mean(axis=1, keepdims=True)).mean(axis=0)
        variances = (errors - shifts).var(axis=1, ddof=1) * sizes / (sizes - 1)
        variances += self.test_rows**-2.0  # no error is known to better than one row
        return fit_power_law(
            self.sizes[kept],
            self.means[kept],
            doubts=np.sqrt(variances / repeats),
            shared_doubt=float(self.shared_doubts[kept][-1]),
        )


def _sizes(largest: int, *, classes: int, per_octave: int) -> Ints:
    """Over four octaves, or down to a few rows of each class."""
    octaves = np.linspace(-OCTAVES, 0, OCTAVES * per_octave + 1)
    sizes = np.rint(largest * 2.0**octaves).astype(np.intp)
    return np.asarray(sizes[sizes >= max(FEWEST_ROWS_PER_CLASS * classes, FEWEST_ROWS)])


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
    per_octave: int = SIZES_PER_OCTAVE,
) -> Curve | None:
    """Cross-validate with the training sets cut short. None if the rows are too few.

    Parameters
    ----------
    data : Labelled rows.
    learner : Makes a model of each training set.
    seed : For the folds, the order in which rows are added, and the learner.
    workers : Share out the folds.
    rounds : Of five folds. Each fold is one repeat of the curve.
    most_rows : The largest training set, if the folds allow it.
    per_octave : Sizes for each doubling of the rows.
    """
    random = np.random.default_rng(seed)
    enough = 2 * most_rows + FOLDS * MOST_TEST_ROWS
    if len(data) > enough:
        data = data.take(np.sort(random.choice(len(data), enough, replace=False)))
    splits = [split for _ in range(rounds) for split in folds(data, FOLDS, 1, random)]
    splits = [(train, random.permutation(test)[:MOST_TEST_ROWS]) for train, test in splits]
    largest = min(most_rows, *(len(train) for train, _ in splits))
    sizes = _sizes(largest, classes=data.classes, per_octave=per_octave)
    if len(sizes) < FEWEST_SIZES or len(splits) < 2:
        return None

    def repeat(number: int) -> Bools:
        pool, test = map(data.take, splits[number])
        return _mistakes(pool, test, sizes, learner, np.random.default_rng([seed, number]))

    wrong = workers.spread(repeat, range(len(splits)), _STAGE)  # [repeat][size, test row]
    errors = [
        np.average(own, axis=1, weights=data.weights[test])
        for own, (_, test) in zip(wrong, splits, strict=True)
    ]
    tested = np.concatenate([test for _, test in splits])
    units = independent_units(data)[tested]
    weights = data.weights[tested]
    doubts = [standard_error(at_size.astype(float), weights, units) for at_size in np.hstack(wrong)]
    # Even without an error in sight, one could hide among as many rows again.
    one_row = 1 / len(np.unique(tested))
    return Curve(
        sizes=sizes,
        errors=np.array(errors).T,
        test_rows=len(tested) // len(splits),
        shared_doubts=np.hypot(doubts, one_row),
    )


def _rounds(rows: int) -> int:
    return int(np.clip(ROWS_IN_ALL_ROUNDS // rows, 1, MOST_ROUNDS))


def _artificial_curve(
    problem: ArtificialProblem, learner: Learner, *, largest: int, seed: int, workers: Workers
) -> Curve:
    """Each repeat draws its own training and test rows."""
    sizes = _sizes(largest, classes=2, per_octave=SIZES_PER_OCTAVE)
    test_rows = FOLDS * MOST_TEST_ROWS
    repeats = FOLDS * max(_rounds(largest), FEWEST_ARTIFICIAL_ROUNDS)

    def repeat(number: int) -> Floats:
        random = np.random.default_rng([seed, number])
        pool = problem.draw(largest, random)
        test = problem.draw(test_rows, random)
        return np.asarray(_mistakes(pool, test, sizes, learner, random).mean(axis=1))

    errors = np.array(workers.spread(repeat, range(repeats), _STAGE)).T
    doubts = errors.std(axis=1, ddof=1) / np.sqrt(repeats)
    return Curve(sizes=sizes, errors=errors, test_rows=test_rows, shared_doubts=doubts)


def _foretold_from_half(curve: Curve) -> Estimate | None:
    largest = curve.sizes[-1]
    half = largest / 2 + 1  # the sizes were rounded
    if np.sum(curve.sizes <= half) < FEWEST_SIZES:
        return None
    return curve.law(up_to=half).error_at(largest)


@dataclass(frozen=True, eq=False)
class ScarcityStudy:
    """The result of `study_scarcity`. Errors are fractions."""

    curve: Curve
    law: PowerLaw
    check: Estimate | None
    """The largest size's error, as foretold from sizes up to half of it, if they are enough."""
    target: float
    rows_needed: Estimate
    """Infinite where no number of rows would give the target."""
    bayes_error: float | None
    """Known for an artificial problem alone."""


@with_one_blas_thread
def study_scarcity(
    source: Dataset | tuple[ArtificialProblem, int],
    target: float | None = None,
    seed: int = 0,
    workers: Workers | None = None,
) -> ScarcityStudy:
    """Measure how the error falls with more training rows, and foretell what a target needs.

    Gaussian SVMs are tuned and trained on nine sizes, up to four fifths of the rows or 16,000.
    The law error = floor + excess x rows^-rate is then fitted to their test errors.

    Parameters
    ----------
    source : Labelled rows, from `read_dataset` or `Dataset.from_arrays`. Or an artificial problem
        and the largest size to draw from it.
    target : An error in percent. By default, four fifths of that at the largest size.
    seed : For the folds and the order in which rows are added.
    workers : Threads or a cluster. By default, one thread a core.

    Returns
    -------
    A study whose `rows_needed` has a `value`, and the `low` and `high` ends of a 90% interval. Each
    is infinite if the target cannot be met. `law.error_at(rows)` foretells the error in the same
    form, as a fraction, and `curve` has the measured `sizes` and `errors` as [size, repeat].
    """
    if target is not None and not 0 < target < 100:
        name = option("target", flag="--target-error")
        raise InputError(f"{name} must lie between 0 and 100 percent, not {target}")
    workers = workers or Workers()
    alone = workers.alone()

    def learner(data: Dataset, random: np.random.Generator) -> KernelModel:
        return quick_svm(data, random, alone)

    if isinstance(source, Dataset):
        bayes_error = None
        curve = measure_curve(examined(source), learner, seed, workers, rounds=_rounds(len(source)))
        if curve is None:
            raise InputError(
                f"{len(source)} rows are too few to train on {FEWEST_SIZES} different sizes"
            )
    else:
        problem, rows = source
        bayes_error = problem.bayes_error
        largest = min(rows, MOST_TRAINING_ROWS)
        curve = _artificial_curve(problem, learner, largest=largest, seed=seed, workers=workers)

    if target is None:
        target_error = max(DEFAULT_TARGET_SHARE * float(curve.means[-1]), LEAST_DEFAULT_TARGET)
    else:
        target_error = target / 100
    law = curve.law()
    if bayes_error is not None and target_error <= bayes_error:
        rows_needed = Estimate(np.inf, np.inf, np.inf)
    else:
        rows_needed = law.rows_for(target_error)
    return ScarcityStudy(
        curve=curve,
        law=law,
        check=_foretold_from_half(curve),
        target=target_error,
        rows_needed=rows_needed,
        bayes_error=bayes_error,
    )

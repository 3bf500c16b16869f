"""One-class models of several sizes, with their thresholds from out-of-fold scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.designer.validation import rows_to_score, validation_splits
from slimsvm.lower.nearest import lower_nearest
from slimsvm.lower.rounding import training_range
from slimsvm.model.input_map import InputMap
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.prices import Prices
from slimsvm.novelty.examples import MOST_ROWS, Examples, prepare
from slimsvm.novelty.fitting import CoverShape, fit_cover
from slimsvm.novelty.strange import faulty_rows, stray_rows
from slimsvm.runtime.arrays import Floats, Ints, Split
from slimsvm.runtime.parallel import Workers
from slimsvm.stats.thresholds import HeldValues, area_under_curve
from slimsvm.train.scaling import Scaling, fit_scaling

STRAY_ROWS = 1500
FAULTY_ROWS = 500
"""Made up in each fold, to rank the models by."""
USUAL_SHARE = 0.9
"""Each fold's scores are in units of the one that this share of its training rows stay below."""
CONSTANT_SPREAD = 1e-3
"""Of a feature that never varied, relative to its size or to 1: any real change is strange."""


@dataclass(frozen=True, eq=False, kw_only=True)
class FeatureOffer:
    """The features that a one-class model may read, where the chip must compute them."""

    features: Ints
    prices: Prices
    """Of all features, offered or not."""

    def beside(self, features: Ints) -> FeatureOffer:
        """With these too, which are computed anyway."""
        offered = np.union1d(self.features, features)
        return replace(self, features=offered, prices=self.prices.beside(features))


@dataclass(frozen=True, eq=False)
class Trial:
    """What the folds' likes of one model said."""

    held: HeldValues
    """The logarithms of its scores on normal rows."""
    detection: float
    """The area under its ROC curve against made-up anomalies."""


@dataclass(frozen=True, eq=False)
class _Fold:
    examples: Examples
    trained: Floats
    held: Ints
    normal: Floats
    made_up: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Coverer:
    """Fits and validates one-class models.

    Parameters
    ----------
    training : Every row counts as normal. Folds are stratified by its classes.
    offer : By default, all features at no price.
    seed, workers : As for a design.
    """

    training: Dataset
    offer: FeatureOffer | None
    seed: int
    workers: Workers

    @cached_property
    def observed(self) -> Dataset:
        """The training rows, with any noise that the model is designed for."""
        return self.training.observed(np.random.default_rng(self.seed))

    @cached_property
    def examples(self) -> Examples:
        """From all training rows."""
        return self._examples_of(self.observed, np.random.default_rng(self.seed))

    def _examples_of(self, data: Dataset, random: np.random.Generator) -> Examples:
        offer = self.offer
        return prepare(data, _scaler(data.X, offer), offer.prices if offer else None, random)

    @cached_property
    def _folds(self) -> list[_Fold]:
        def fold(task: tuple[int, Split]) -> _Fold:
            number, (train, held) = task
            random = np.random.default_rng([self.seed, number])
            data = self.observed.take(train)
            examples = self._examples_of(data, random)
            held = rows_to_score(self.training, held, random)
            normal = self.training.take(held).observed(random).X
            made_up = self._made_up(examples.input_map, normal, data.X, random)
            return _Fold(examples, _thinned(data.X), held, normal, made_up)

        splits = validation_splits(self.training, self.seed, repeated=False)
        return self.workers.map(fold, list(enumerate(splits)), "Finding the normal rows' spread")

    def _made_up(
        self, scaler: InputMap, normal: Floats, trained: Floats, random: np.random.Generator
    ) -> Floats:
        """Raw rows near the held ones. A block may hold one mode alone, so some others join in."""
        points = scaler(normal)
        others = scaler(trained[random.integers(len(trained), size=len(normal))])
        stray = stray_rows(np.vstack([points, others]), STRAY_ROWS, random)
        faulty = faulty_rows(points, FAULTY_ROWS, random)
        return scaler.readings_of(np.vstack([stray, faulty]), resting=normal[0])

    def _fitted(self, examples: Examples, shape: CoverShape | None) -> KernelModel:
        if shape is None:
            return examples.reference
        self.workers.check()
        return fit_cover(examples, shape, np.random.default_rng(self.seed))

    def trials(self, shapes: Sequence[CoverShape | None]) -> list[Trial]:
        """For each shape, or None for the reference."""
        folds = self._folds

        def in_fold(task: tuple[CoverShape | None, _Fold]) -> tuple[Floats, float]:
            shape, fold = task
            model = self._fitted(fold.examples, shape)
            normal = _log_scores(model, fold.normal)
            detection = area_under_curve(normal, _log_scores(model, fold.made_up))
            return normal - _log_unit(model, fold.trained, shape), detection

        tasks = [(shape, fold) for shape in shapes for fold in folds]
        results = iter(self.workers.map(in_fold, tasks, "Validating one-class models"))
        rows = np.concatenate([fold.held for fold in folds])
        groups = None if self.training.groups is None else self.training.groups[rows]
        trials = []
        for _ in shapes:
            values, detections = zip(*(next(results) for _ in folds), strict=True)
            held = HeldValues(np.concatenate(values), len(np.unique(rows)), groups)
            trials.append(Trial(held, float(np.mean(detections))))
        return trials

    def real_model(self, shape: CoverShape | None, trial: Trial, rate: float) -> KernelModel:
        """From all rows, with the threshold that this `rate` of new normal rows will pass."""
        model = self._fitted(self.examples, shape)
        unit = _log_unit(model, _thinned(self.observed.X), shape)
        return replace(model, bias=-np.exp([unit + trial.held.passed_by(rate)]))

    def model(self, shape: CoverShape, trial: Trial, rate: float) -> IntegerModel:
        """The same in integers."""
        ends = np.array(training_range(self.observed.X))
        return lower_nearest(self.real_model(shape, trial, rate), ends)

    def without_threshold(self, shape: CoverShape) -> KernelModel:
        """From all rows. Its score is how strange a row is."""
        return self._fitted(self.examples, shape)


def rate_caveats(training: Dataset, rate: float) -> tuple[str, ...]:
    """What the user must be told if the rows are too few to count such a rate on."""
    if rate * (len(training) + 1) >= 1:
        return ()
    return (
        f"{len(training):,} training rows are too few to count a rate of {100 * rate:g}% on, so "
        "the threshold is an estimate, past the strangest of them.",
    )


def _thinned(X: Floats) -> Floats:
    return X[:: 1 + len(X) // MOST_ROWS]


def _log_scores(model: KernelModel, X: Floats) -> Floats:
    """Plus the heaviest weight first, which is the score of a distance of 1."""
    return np.asarray(np.log(model.scores(X) + model.weights.max()))


def _log_unit(model: KernelModel, trained: Floats, shape: CoverShape | None) -> float:
    """The reference holds its training rows, so they cannot give its unit. Its whitening does."""
    return 0.0 if shape is None else float(np.quantile(_log_scores(model, trained), USUAL_SHARE))


def _scaler(X: Floats, offer: FeatureOffer | None) -> InputMap:
    """It keeps constant features, since a change in one is news, and it clips none."""
    features = np.arange(X.shape[1]) if offer is None else offer.features
    X = X[:, features]
    # The sizes among a front end's features are logarithms already.
    fitted = fit_scaling(Scaling.LOGARITHMIC if offer is None else Scaling.CLIPPED, X)
    centre = np.nan_to_num(np.fmax.reduce(X))
    scale = 1 / (CONSTANT_SPREAD * np.maximum(np.abs(centre), 1))
    knee = np.zeros(len(features))
    if np.any(centre > np.fmin.reduce(X)):
        centre[fitted.features] = fitted.centre
        scale[fitted.features] = fitted.scale
        knee[fitted.features] = 0 if fitted.knee is None else fitted.knee
    return InputMap(features, centre, scale, knee if knee.any() else None)

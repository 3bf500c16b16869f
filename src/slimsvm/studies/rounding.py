"""The precision and perturbation studies on the user's data: which SVMs, and how many trials."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import folds, hold_out, sample
from slimsvm.errors import InputError, option
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.precision.perturbation import sum_count
from slimsvm.runtime.parallel import Workers, with_one_blas_thread
from slimsvm.studies.cases import StudiedSvm, Svm, can_leave_one_out, of_model
from slimsvm.studies.perturbation import FULL_TRIALS, Perturbation, study_perturbation
from slimsvm.studies.precision import PrecisionStudy, study_precision, weight_exponent
from slimsvm.train.scaling import Scaling, fit_scaling
from slimsvm.tuning.fitting import FIT_ROWS
from slimsvm.tuning.search import search

LEAVE_ONE_OUT_ROWS = 500
"""Up to this size, leave-one-out is the default."""
LEAVE_ONE_OUT_VALUES = 50_000_000
"""It holds a model for each row, so its time and memory go as rows squared times features."""
K_FOLD_ROWS = 2000
"""Past leave-one-out's sizes and up to this one, k-fold is the default."""
MOST_DRAWS = 10**11
"""Unless the trials are given, large studies get fewer, so that they end in about a minute."""
DRAWS_PER_SCORE = 50
"""What deciding on one score at all levels costs, counted as draws of noise."""
FEWEST_TRIALS = 100
COMPARED_PRECISIONS = np.arange(24, 3, -1)
"""The precision study sets noise of the size of these precisions' rounding beside them."""
COMPARED_TRIALS = 10_000
COMPARED_DRAWS = MOST_DRAWS // 20
"""That noise is a side result, so it gets a small part of the effort."""


class ValidationScheme(StrEnum):
    """How each row comes to be tested by an SVM that was trained without it."""

    LEAVE_ONE_OUT = "leave-one-out"
    K_FOLD = "k-fold"
    HOLD_OUT = "hold-out"


@dataclass(frozen=True, kw_only=True)
class RoundingPlan:
    """Which SVM is studied, and how.

    Attributes
    ----------
    model : A finished model, of which an integer one stands for its real-valued source. Without
        one, SVMs are trained.
    validation : A `ValidationScheme` or its value. By default it goes by the size of the data.
    folds : For k-fold.
    C, gamma : For features of unit variance. By default, the SVM is a design's reference.
    trials : Draws of noise at each level. By default, as many as take about a minute at most.
    seed : For the splits and the noise.
    """

    model: KernelModel | IntegerModel | None = None
    validation: str | None = None
    folds: int = 5
    C: float | None = None
    gamma: float | None = None
    trials: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        given = [value for value in (self.C, self.gamma) if value is not None]
        both = f"{option('C')} and {option('gamma')}"
        if len(given) == 1 or not all(0 < value < np.inf for value in given):
            raise InputError(f"give both {both} as positive numbers, or neither")
        if self.model and (given or self.validation):
            raise InputError(
                f"{option('model')} is studied as it is, so {option('validation')}, {both} do not "
                "apply"
            )


def _default_scheme(data: Dataset) -> ValidationScheme:
    small = len(data) <= LEAVE_ONE_OUT_ROWS and len(data) * data.X.size <= LEAVE_ONE_OUT_VALUES
    if small and can_leave_one_out(data):
        return ValidationScheme.LEAVE_ONE_OUT
    return ValidationScheme.K_FOLD if len(data) <= K_FOLD_ROWS else ValidationScheme.HOLD_OUT


def _untrained_svm(
    training: Dataset, plan: RoundingPlan, random: np.random.Generator, workers: Workers
) -> Svm:
    if plan.C and plan.gamma:
        return Svm(fit_scaling(Scaling.STANDARD, training.X), plan.C, plan.gamma)
    found = search(training, random, workers)
    return Svm(fit_scaling(found.scaling, training.X), found.best.value, found.best.gamma)


def _svms_to_study(
    data: Dataset, plan: RoundingPlan, workers: Workers, *, two_fold_too: bool
) -> list[StudiedSvm]:
    """One SVM. With `two_fold_too`, leave-one-out by default has two folds beside it.

    Folds share one scaling and one cell, which is what lets leave-one-out skip fits. Their accuracy
    would flatter, so studies report only how far it moves.
    """
    if plan.model:
        model = plan.model.source if isinstance(plan.model, IntegerModel) else plan.model
        model.refuse_one_class_design("a study of rounding")
        return [of_model(model, data)]

    random = np.random.default_rng(plan.seed)
    data = sample(data, FIT_ROWS, random)
    scheme = ValidationScheme(plan.validation or _default_scheme(data))
    if scheme is ValidationScheme.HOLD_OUT:
        train, test = hold_out(data, random)
        svm = _untrained_svm(data.take(train), plan, random, workers)
        return [svm.in_folds("hold-out", data, [(train, test)], workers)]

    svm = _untrained_svm(data, plan, random, workers)
    if scheme is ValidationScheme.K_FOLD:
        splits = folds(data, plan.folds, 1, random)
        return [svm.in_folds(f"{plan.folds}-fold", data, splits, workers)]
    studied = [svm.leaving_one_out(data, workers)]
    if two_fold_too and plan.validation is None:
        studied.append(svm.in_folds("two-fold", data, folds(data, 2, 1, random), workers))
    return studied


def _affordable_trials(studied: StudiedSvm, *, most_trials: int, most_draws: int) -> int:
    draws_per_trial = sum(
        len(case.truth) * (case.model.weights.size + DRAWS_PER_SCORE * sum_count(case.model))
        for case in studied.cases
    )
    return int(np.clip(most_draws // draws_per_trial, FEWEST_TRIALS, most_trials))


@with_one_blas_thread
def run_precision(
    data: Dataset, plan: RoundingPlan, workers: Workers
) -> tuple[PrecisionStudy, Perturbation]:
    """The precision study, and to compare with it, noise of the size of each rounding."""
    (studied,) = _svms_to_study(data, plan, workers, two_fold_too=False)
    log2_levels = weight_exponent(studied) - COMPARED_PRECISIONS
    trials = plan.trials or _affordable_trials(
        studied, most_trials=COMPARED_TRIALS, most_draws=COMPARED_DRAWS
    )
    noise = study_perturbation(studied, trials, plan.seed, workers, log2_levels=log2_levels)
    return study_precision(studied, workers), noise


@with_one_blas_thread
def run_perturbation(data: Dataset, plan: RoundingPlan, workers: Workers) -> list[Perturbation]:
    """The perturbation study. By default, small data gets a second one in two folds."""
    results = []
    for studied in _svms_to_study(data, plan, workers, two_fold_too=True):
        trials = plan.trials or _affordable_trials(
            studied, most_trials=FULL_TRIALS, most_draws=MOST_DRAWS
        )
        results.append(study_perturbation(studied, trials, plan.seed, workers))
    return results

"""Running a study on the user's data: with a given model, or with SVMs trained for the purpose."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import folds, hold_out, sample
from slimsvm.errors import InputError
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.parallel import Workers, one_blas_thread
from slimsvm.studies.cases import StudiedSvm, Svm, of_model
from slimsvm.studies.perturbation import FULL_TRIALS, Perturbation, study_perturbation
from slimsvm.studies.precision import PrecisionStudy, study_precision, weight_exponent
from slimsvm.train.scaling import Scaling, fit_scaling
from slimsvm.tuning.fitting import FIT_ROWS
from slimsvm.tuning.search import search

LEAVE_ONE_OUT_ROWS, K_FOLD_ROWS = 500, 2000
"""Up to these sizes, each is the default."""
LEAVE_ONE_OUT_VALUES = 50_000_000
"""It holds a model for each row, so its time and memory go as rows squared times features."""
MOST_DRAWS = 10**11
"""Without --trials, large studies get fewer trials, so that they end in about a minute."""


@dataclass(frozen=True)
class RoundingPlan:
    model: KernelModel | IntegerModel | None = None
    validation: str | None = None
    folds: int = 5
    C: float | None = None
    gamma: float | None = None
    trials: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        given = [value for value in (self.C, self.gamma) if value is not None]
        if len(given) == 1 or not all(0 < value < np.inf for value in given):
            raise InputError("give both --C and --gamma as positive numbers, or neither")
        if self.model and (given or self.validation):
            raise InputError(
                "--model is studied as it is, so --validation, --C and --gamma do not apply"
            )


def _subjects(
    data: Dataset, plan: RoundingPlan, two_fold_too: bool, workers: Workers
) -> list[StudiedSvm]:
    """With C and gamma given, features get unit variance; else the SVM is `design`'s reference.

    Folds share one scaling and one cell, which is what lets leave-one-out skip fits. Their accuracy
    would flatter, so studies report only how far it moves.
    """
    if plan.model:
        return [
            of_model(
                plan.model.source if isinstance(plan.model, IntegerModel) else plan.model, data
            )
        ]
    random = np.random.default_rng(plan.seed)
    data, validation = sample(data, FIT_ROWS, random), plan.validation
    if validation is None:
        validation = "k-fold" if len(data) <= K_FOLD_ROWS else "hold-out"
        small = len(data) <= LEAVE_ONE_OUT_ROWS and len(data) * data.X.size <= LEAVE_ONE_OUT_VALUES
        if small and not data.group_names and 1 not in data.class_counts:
            validation = "leave-one-out"
    held = hold_out(data, random) if validation == "hold-out" else None
    training = data.take(held[0]) if held else data
    if plan.C and plan.gamma:
        svm = Svm(fit_scaling(Scaling.STANDARD, training.X), plan.C, plan.gamma)
    else:
        found = search(training, random, workers)
        svm = Svm(fit_scaling(found.scaling, training.X), found.best.value, found.best.gamma)
    if held:
        return [svm.in_folds("hold-out", data, [held], workers)]
    if validation == "k-fold":
        return [
            svm.in_folds(f"{plan.folds}-fold", data, folds(data, plan.folds, 1, random), workers)
        ]
    subjects = [svm.leaving_one_out(data, workers)]
    if two_fold_too and plan.validation is None:
        subjects.append(svm.in_folds("two-fold", data, folds(data, 2, 1, random), workers))
    return subjects


def _affordable(subject: StudiedSvm, trials: int, draws: int) -> int:
    each = sum(
        len(case.truth) * (case.model.weights.size + 50 * len(case.model.bias))
        for case in subject.cases
    )
    return int(np.clip(draws // each, 100, trials))


def precision(
    data: Dataset, plan: RoundingPlan, workers: Workers
) -> tuple[PrecisionStudy, Perturbation]:
    """With noise of the size of each precision's rounding, to compare."""
    with one_blas_thread():
        (subject,) = _subjects(data, plan, False, workers)
        levels = weight_exponent(subject) - np.arange(24, 3, -1)
        trials = plan.trials or _affordable(subject, 10_000, MOST_DRAWS // 20)
        noise = study_perturbation(subject, trials, plan.seed, workers, levels)
        return study_precision(subject, workers), noise


def perturbation(data: Dataset, plan: RoundingPlan, workers: Workers) -> list[Perturbation]:
    with one_blas_thread():
        return [
            study_perturbation(
                subject,
                plan.trials or _affordable(subject, FULL_TRIALS, MOST_DRAWS),
                plan.seed,
                workers,
            )
            for subject in _subjects(data, plan, True, workers)
        ]

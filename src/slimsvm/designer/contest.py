"""From a teacher to finished candidates: built, validated, steered, calibrated and judged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.designer.calibration import calibrated
from slimsvm.designer.candidates import Built, GridRecipe, build
from slimsvm.designer.choice import Candidate
from slimsvm.designer.cost import Meter
from slimsvm.designer.loss import estimate_losses
from slimsvm.designer.metric import ErrorRate
from slimsvm.designer.request import Request
from slimsvm.designer.steering import Steering, favoured
from slimsvm.designer.teacher import Given, Teacher
from slimsvm.designer.validation import Scores, Validation, validate, validation_splits
from slimsvm.errors import BudgetError, option
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.parallel import Workers
from slimsvm.shrink.distillation import Fidelity

COMPARED_ROWS = 1000
GIVEN_AS_IT_IS = "is the given model, whose thresholds stay as they are"


@dataclass(frozen=True, eq=False)
class Field:
    """The candidates; and the reference, with its validated accuracy."""

    candidates: tuple[Candidate, ...]
    reference: KernelModel
    accuracy: float


@dataclass(frozen=True, eq=False)
class _Entries:
    """The models, their likes' out-of-fold scores, and why any cannot meet the priorities."""

    reference: KernelModel
    models: Sequence[IntegerModel]
    validation: Validation
    misses: Sequence[str | None]


def contest(
    training: Dataset, teacher: Teacher, request: Request, meter: Meter, workers: Workers
) -> Field:
    """Every candidate, with its loss and its cost."""
    fewest_vectors = min(training.classes, len(teacher.svms[0].vectors))
    if request.max_vectors and request.max_vectors < fewest_vectors:
        raise BudgetError(
            f"no model meets {option('max_vectors', request.max_vectors)}: a design needs a vector "
            f"for each of the {training.classes} classes"
        )
    keep_recalls = teacher.fidelity is Fidelity.SHARES
    if isinstance(teacher, Given) and keep_recalls:
        training = training.weighted(teacher.class_weights)
    built = build(training, teacher, request, workers)
    validation = validate(training, teacher, built, request, workers)
    models = [each.model for each in built]
    entries = _Entries(teacher.svms[0], models, validation, [None] * len(built))
    judged = request.priorities.to_judge(training)
    if request.priorities:
        steering = Steering(judged, validation.rows, request.priorities)
        entries = _steered(entries, steering, teacher, built, workers)

    metric = ErrorRate(judged, request.seed, keep_recalls=keep_recalls)
    losses = estimate_losses(judged, entries.validation, metric, [each.kind for each in built])
    vetoes = metric.vetoes(entries.validation, entries.models, workers)
    truth = training.y[validation.rows]
    weights = training.natural_weights[validation.rows]
    by_class = training.class_weights is not None

    def finished(number: int) -> Candidate:
        model, scores = entries.models[number], entries.validation.candidates[number]
        if _is_given(teacher, built[number]):
            scores = _in_units_of(model, scores, training)
        model = calibrated(model, scores, truth, weights, by_class=by_class)
        return Candidate(
            model=model,
            kind=built[number].kind,
            cost=meter.cost(model),
            counted_loss=float(losses.counted[number]),
            loss=float(losses.estimated[number]),
            veto=entries.misses[number] or vetoes[number],
        )

    accuracy = 1 - losses.of_reference
    if isinstance(teacher, Given):
        accuracy = min(accuracy, accuracy_ceiling(training, teacher, request.seed, workers))
    return Field(tuple(map(finished, range(len(built)))), entries.reference, accuracy)


def _is_given(teacher: Teacher, candidate: Built) -> bool:
    """Whether it is the user's own model, whose scores in the folds may be another's."""
    return isinstance(teacher, Given) and isinstance(candidate.recipe, GridRecipe)


def _steered(
    entries: _Entries,
    steering: Steering,
    teacher: Teacher,
    built: Sequence[Built],
    workers: Workers,
) -> _Entries:
    validation = entries.validation
    of_reference = steering.steer(validation.reference)
    steered = workers.map(steering.steer, validation.candidates)
    if all(each.miss for each in steered):
        raise steering.out_of_reach(validation.reference)
    models, misses = [], []
    for candidate, own in zip(built, steered, strict=True):
        stays = _is_given(teacher, candidate)
        models.append(candidate.model if stays else favoured(candidate.model, own.favours))
        misses.append(GIVEN_AS_IT_IS if stays else own.miss)
    reference = entries.reference
    if not isinstance(teacher, Given):
        reference = favoured(reference, of_reference.favours)
    scores = tuple(each.scores for each in steered)
    return _Entries(
        reference, models, Validation(validation.rows, of_reference.scores, scores), misses
    )


def _in_units_of(model: IntegerModel, scores: Scores, training: Dataset) -> Scores:
    """With the model's own median lead. If it knows the rows, that errs towards less confidence."""
    own = Scores.of(model, training.X[:: 1 + len(training) // COMPARED_ROWS], whole=False)
    factor = (np.median(own.leads) or 1.0) / (np.median(scores.leads) or 1.0)
    return replace(scores, leads=scores.leads * factor)


def accuracy_ceiling(training: Dataset, teacher: Given, seed: int, workers: Workers) -> float:
    """The most accuracy that can be claimed for a given model, whatever its stand-ins reach.

    It will do no better on new rows than on these. And its features may have been chosen on them.
    The candidates' folds keep those features, since the losses are those of cutting them down.
    That flatters the reference, which has them all, so it errs towards a larger model.
    """
    model, stand_in = teacher.model, teacher.stand_in
    random = np.random.default_rng(seed)
    if not stand_in:
        return 1.0
    right = model.class_indices(training.observed(random).X, workers.jobs) == training.y
    own = float(np.average(right, weights=training.weights))
    if model.input_map.matrix is None and not stand_in.selects(training):
        return own
    splits = validation_splits(training, seed)
    return min(own, stand_in.accuracy_from_scratch(training, splits, random, workers))

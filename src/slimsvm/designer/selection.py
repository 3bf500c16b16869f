"""From training rows to the chosen model. No test row comes here."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.noise import SignalLevels
from slimsvm.designer.candidates import build
from slimsvm.designer.choice import Candidate, choose
from slimsvm.designer.cost import Meter
from slimsvm.designer.loss import estimate_losses
from slimsvm.designer.metric import ErrorRate
from slimsvm.designer.request import Request
from slimsvm.designer.teacher import Given, Searched, Teacher
from slimsvm.designer.validation import validate, validation_splits
from slimsvm.lower.rounding import with_far_distance
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.parallel import Workers, with_one_blas_thread
from slimsvm.shrink.distillation import Fidelity
from slimsvm.tuning.search import Search, search


@dataclass(frozen=True, eq=False, kw_only=True)
class Selection:
    """The chosen model, and all that the choice went by."""

    request: Request
    training: Dataset
    """With the class weights and the noise that were asked for."""
    meter: Meter
    search: Search | None
    """None if the reference was given. Its best cell has the C that the reference really has."""
    reference: KernelModel
    validated_accuracy: float
    """The reference's."""
    candidates: tuple[Candidate, ...]
    chosen: Candidate
    model: IntegerModel
    """The chosen candidate's, which also knows how far from its vectors the training rows lie."""
    notes: tuple[str, ...]
    """What the user must be told about the reference and the validated figures."""

    @cached_property
    def on_chip(self) -> IntegerModel:
        """The model with its front end, if it has one: this is what is exported."""
        return self.meter.on_chip(self.model)


@with_one_blas_thread
def select(
    training: Dataset, request: Request, workers: Workers, given: KernelModel | None = None
) -> Selection:
    """Build candidates, validate them, and choose. The same rows and request give the same model.

    `given` takes the place of the reference SVM that is otherwise searched for.
    """
    training = _as_requested(training, request)
    random = np.random.default_rng(request.seed)
    teacher: Teacher
    if given:
        teacher = Given.on(given, training, request, workers)
    else:
        teacher = Searched.on(search(training, random, workers), training, request, workers)
    meter = Meter.for_request(request, training.X)
    return select_from(teacher, training, request, meter, random, workers)


def select_from(
    teacher: Teacher,
    training: Dataset,
    request: Request,
    meter: Meter,
    random: np.random.Generator,
    workers: Workers,
) -> Selection:
    """The rest of `select`, once there is a teacher."""
    candidates, validated_accuracy = _candidates(training, teacher, request, meter, workers)
    chosen = choose(candidates, request, workers)
    return Selection(
        request=request,
        training=training,
        meter=meter,
        search=teacher.search if isinstance(teacher, Searched) else None,
        reference=teacher.svms[0],
        validated_accuracy=validated_accuracy,
        candidates=candidates,
        chosen=chosen,
        model=with_far_distance(chosen.model, training.observed(random).X),
        notes=teacher.remarks,
    )


def _as_requested(training: Dataset, request: Request) -> Dataset:
    if request.balanced:
        training = training.balanced()
    if request.is_noisy:
        noise = SignalLevels.of(training.X).noise(request.snr, request.adc_bits)
        training = replace(training, noise=noise)
    return training


def _candidates(
    training: Dataset, teacher: Teacher, request: Request, meter: Meter, workers: Workers
) -> tuple[tuple[Candidate, ...], float]:
    """The candidates with their losses and costs, and the reference's validated accuracy."""
    keep_recalls = teacher.fidelity is Fidelity.SHARES
    if isinstance(teacher, Given) and keep_recalls:
        training = replace(training, weights=training.weights * teacher.class_weights[training.y])
    built = build(training, teacher, request, workers)
    validation = validate(training, teacher, built, request.seed, workers)
    metric = ErrorRate(training, request.seed, keep_recalls=keep_recalls)
    losses = estimate_losses(training, validation, metric, [each.kind for each in built])
    vetoes = metric.vetoes(validation, [each.model for each in built], workers)
    candidates = tuple(
        Candidate(
            model=each.model,
            kind=each.kind,
            cost=meter.cost(each.model),
            counted_loss=float(losses.counted[number]),
            loss=float(losses.estimated[number]),
            veto=vetoes[number],
        )
        for number, each in enumerate(built)
    )
    accuracy = 1 - losses.of_reference
    if isinstance(teacher, Given):
        accuracy = min(accuracy, accuracy_ceiling(training, teacher, request.seed, workers))
    return candidates, accuracy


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

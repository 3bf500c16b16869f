"""From training rows to the chosen model. No test row comes here."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.noise import SignalLevels
from slimsvm.designer.choice import Candidate, choose
from slimsvm.designer.contest import contest
from slimsvm.designer.cost import Meter
from slimsvm.designer.covering import Coverer, FeatureOffer, rate_caveats
from slimsvm.designer.guard import Guarded, choose_guarded
from slimsvm.designer.request import Request
from slimsvm.designer.steering import check_enough_rows
from slimsvm.designer.teacher import Given, Searched, Teacher
from slimsvm.errors import option
from slimsvm.lower.rounding import with_far_distance
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.parallel import Workers, with_one_blas_thread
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
    guarded: Guarded | None = None
    """If the model has a guard, which the candidates lack."""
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
    return select_from(teacher, training, request, meter=meter, random=random, workers=workers)


def select_from(
    teacher: Teacher,
    training: Dataset,
    request: Request,
    *,
    meter: Meter,
    random: np.random.Generator,
    workers: Workers,
    offer: FeatureOffer | None = None,
) -> Selection:
    """The rest of `select`, once there is a teacher. `offer` is what a guard may read."""
    field = contest(training, teacher, request, meter, workers)
    guarded = None
    notes = teacher.remarks
    if request.unknown:
        coverer = Coverer(training=training, offer=offer, seed=request.seed, workers=workers)
        guarded = choose_guarded(field.candidates, coverer, meter, request)
        notes += rate_caveats(training, request.unknown)
    chosen = guarded.classifier if guarded else choose(field.candidates, request, workers)
    model = guarded.candidate.model if guarded else chosen.model
    if request.allowed_loss is not None and round(chosen.loss, 1) > request.allowed_loss:
        notes += (
            f"This model is expected to lose {chosen.loss:.1f} points. For a much larger one that "
            f"loses less, give {option('max_loss', request.allowed_loss)}.",
        )
    return Selection(
        request=request,
        training=training,
        meter=meter,
        search=teacher.search if isinstance(teacher, Searched) else None,
        reference=field.reference,
        validated_accuracy=field.accuracy,
        candidates=field.candidates,
        chosen=chosen,
        model=with_far_distance(model, training.observed(random).X),
        guarded=guarded,
        notes=notes,
    )


def _as_requested(training: Dataset, request: Request) -> Dataset:
    """With the request's class weights and noise. Raises what they leave impossible."""
    check_enough_rows(training, request.priorities)
    return with_noise(request.priorities.to_train(training), request)


def with_noise(training: Dataset, request: Request) -> Dataset:
    """The rows with the noise that the model is to be designed for, if any."""
    if not request.is_noisy:
        return training
    noise = SignalLevels.of(training.X).noise(request.snr, request.adc_bits)
    return replace(training, noise=noise)

"""From training rows to the chosen model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.noise import Signal
from slimsvm.data.splits import sample
from slimsvm.designer.candidates import Built, build, validate, validation_splits
from slimsvm.designer.choice import Candidate, choose
from slimsvm.designer.loss import estimate_losses
from slimsvm.designer.request import Request
from slimsvm.designer.teacher import Given, Searched, Teacher
from slimsvm.errors import MissingToolError
from slimsvm.lower.rounding import with_far_distance
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.parallel import Workers, one_blas_thread
from slimsvm.shrink.distillation import Fidelity
from slimsvm.targets.c.chips import chip_named
from slimsvm.targets.c.layout import Layout
from slimsvm.targets.c.measure import measure
from slimsvm.tuning.search import Search, search


@dataclass(frozen=True, eq=False)
class Selection:
    request: Request
    training: Dataset
    search: Search | None
    """None if the reference was given. Its best cell has the C that the reference really has."""
    reference: KernelModel
    validated_accuracy: float
    """The reference's."""
    candidates: tuple[Candidate, ...]
    chosen: Candidate
    model: IntegerModel
    remarks: tuple[str, ...]
    """What the user must be told about the reference and the validated figures."""


def missing_tools(request: Request) -> MissingToolError | None:
    """Why the target cannot be measured. Under a budget that needs it, that is raised."""
    try:
        _ = chip_named(request.target).compiler
    except MissingToolError as error:
        if request.flash or request.max_instructions:
            raise MissingToolError(f"a flash or instruction budget is measured: {error}") from error
        return error
    return None


def select(
    training: Dataset,
    request: Request,
    workers: Workers,
    random: np.random.Generator,
    given: KernelModel | None = None,
    by_flash: bool = True,
) -> Selection:
    """Without `by_flash` or the tools for it, candidates are ranked by their tables' bytes."""
    chip, by_flash = chip_named(request.target), not missing_tools(request) and by_flash
    if request.balanced:
        training = training.balanced()
    if request.snr is not None or request.adc_bits:
        training = replace(
            training, noise=Signal.of(training.X).noise(request.snr, request.adc_bits)
        )
    with one_blas_thread():
        teacher: Teacher = (
            Given.on(given, training, request, workers)
            if given
            else Searched.on(search(training, random, workers), training, request, workers)
        )
        weighted = training
        if isinstance(teacher, Given) and teacher.fidelity is Fidelity.SHARES:
            weighted = replace(
                training, weights=training.weights * teacher.class_weights[training.y]
            )
        reference, built = build(weighted, teacher, request, workers)
        candidates, validated = _appraise(weighted, teacher, built, request, by_flash, workers)
        if isinstance(teacher, Given):
            validated = min(validated, accuracy_ceiling(weighted, teacher, request.seed, workers))
        measured = cache(lambda candidate: measure(candidate.model, chip, training.X))
        chosen = choose(candidates, request, lambda candidate: measured(candidate).instructions)
        model = with_far_distance(chosen.model, training.observed(random).X)
    found = teacher.search if isinstance(teacher, Searched) else None
    return Selection(
        request=request,
        training=training,
        search=found,
        reference=reference,
        validated_accuracy=validated,
        candidates=candidates,
        chosen=chosen,
        model=model,
        remarks=teacher.remarks,
    )


def accuracy_ceiling(training: Dataset, teacher: Given, seed: int, workers: Workers) -> float:
    """The most accuracy that can be claimed for a given model, whatever its stand-ins reach.

    It will do no better on new rows than on these. And its features may have been chosen on them.
    The candidates' folds keep those features, since the losses are those of cutting them down.
    That flatters the reference, which has them all, so it errs towards a larger model.
    """
    model, stand_in, random = teacher.model, teacher.stand_in, np.random.default_rng(seed)
    if not stand_in:
        return 1.0
    right = model.class_indices(training.observed(random).X, workers.jobs) == training.y
    own = float(np.average(right, weights=training.weights))
    if model.input_map.matrix is None and not stand_in.selects(training):
        return own
    splits = validation_splits(training, seed)
    return min(own, stand_in.accuracy_from_scratch(training, splits, random, workers))


def _appraise(
    training: Dataset,
    teacher: Teacher,
    built: list[Built],
    request: Request,
    by_flash: bool,
    workers: Workers,
) -> tuple[tuple[Candidate, ...], float]:
    """The candidates with their losses and sizes, and the reference's validated accuracy."""
    validation = validate(training, teacher, built, request.seed, workers)
    chip, random = chip_named(request.target), np.random.default_rng(request.seed)
    seen = sample(training, 3000, random).observed(random)
    found_rows = workers.map(lambda each: each.model.class_indices(seen.X) == seen.y, built)
    found = np.array([np.bincount(seen.y, right, seen.classes) for right in found_rows])
    recalls = found / seen.class_counts.clip(1)
    kinds = [each.kind for each in built]
    keep_recalls = teacher.fidelity is Fidelity.SHARES
    losses = estimate_losses(training, validation, kinds, recalls, keep_recalls)

    def appraise(number: int) -> Candidate:
        model, fits = built[number].model, chip.holds(built[number].model)
        return Candidate(
            model,
            built[number].kind,
            Layout(model).table_bytes,
            chip.link(model).flash_bytes if by_flash and fits else None,
            fits,
            float(losses.counted[number]),
            float(losses.estimated[number]),
            losses.lost_classes[number],
        )

    stage = "Measuring flash" if by_flash else ""
    return tuple(workers.map(appraise, range(len(built)), stage)), losses.reference_accuracy

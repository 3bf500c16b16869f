"""From labelled rows to one verified integer model, with its evidence."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from slimsvm.arrays import Floats
from slimsvm.data.dataset import Dataset
from slimsvm.data.noise import Signal
from slimsvm.data.splits import hold_out, row_identities, sample
from slimsvm.design.candidates import Built, build, validate
from slimsvm.design.choice import Candidate, choose
from slimsvm.design.evidence import (
    PrecisionEvidence,
    learning_curve,
    noise_evidence,
    noisy_accuracy,
    precision_evidence,
)
from slimsvm.design.loss import estimate_losses
from slimsvm.design.reference import Search, search
from slimsvm.design.request import Request
from slimsvm.errors import MissingToolError
from slimsvm.lower.rounding import with_far_distance
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.parallel import Workers, one_blas_thread
from slimsvm.studies.accuracy import FEW_GROUPS, Accuracy, assess
from slimsvm.studies.robustness import Robustness
from slimsvm.studies.scarcity import Curve
from slimsvm.studies.tuning import FIT_ROWS
from slimsvm.targets.c.answers import check_on_host
from slimsvm.targets.c.chips import Chip, chip_named
from slimsvm.targets.c.layout import Layout
from slimsvm.targets.c.measure import Measurement, measure
from slimsvm.targets.c.toolchain import has_mcu_extra
from slimsvm.targets.probes import extreme_rows


@dataclass(frozen=True, eq=False)
class Design:
    request: Request
    data: Dataset
    """As read, before any rows were held out."""
    training: Dataset
    test: Dataset
    search: Search
    reference: KernelModel
    validated_accuracy: float
    """The reference's."""
    candidates: tuple[Candidate, ...]
    chosen: Candidate
    model: IntegerModel
    accuracy: Accuracy
    reference_accuracy: Accuracy
    measurement: Measurement | None
    precision: PrecisionEvidence
    robustness: Robustness
    noisy_accuracies: tuple[float, ...]
    """The model's and the reference's under the noise that was asked for; else empty."""
    curve: Curve | None
    rows_checked: int
    """On how many rows the compiled C gave Python's answers; 0 if it was not run."""
    notes: tuple[str, ...]


def design(
    data: Dataset, request: Request, workers: Workers, test: Dataset | None = None
) -> Design:
    """Test rows, given or held out here, play no part until the model is chosen."""
    chip = chip_named(request.target)
    notes = list(data.notes)
    try:
        measurable = bool(chip.compiler)
    except MissingToolError as error:
        if request.flash or request.max_instructions:
            raise MissingToolError(f"a flash or instruction budget is measured: {error}") from error
        measurable = False
        notes.append(f"The C was not {'measured' if has_mcu_extra() else 'run'}: {error}.")

    random, training = np.random.default_rng(request.seed), data
    if test is None:
        training, test = map(data.take, hold_out(data, random))
    elif shared := _shared_rows(data, test):
        notes.append(f"{shared:,} test rows are identical to training rows.")
    if request.balanced:
        training = training.balanced()
    noise = None
    if request.snr is not None or request.adc_bits:
        noise = Signal.of(training.X).noise(request.snr, request.adc_bits)
        training = replace(training, noise=noise)

    with one_blas_thread():
        found = search(training, random, workers)
        reference, built = build(training, found, request, workers)
        candidates, validated = _appraise(
            training, found, built, chip, measurable, request.seed, workers
        )
        measured = cache(lambda candidate: measure(candidate.model, chip, training.X))
        chosen = choose(candidates, request, lambda candidate: measured(candidate).instructions)
        model = with_far_distance(chosen.model, training.observed(random).X)

        rows = np.vstack([training.X, test.X, extreme_rows(model, training.X, 200)])
        checked = _check(model, rows, workers)
        accuracy = assess(model.class_indices(test.X), test)
        return Design(
            request,
            data,
            training,
            test,
            found,
            reference,
            validated,
            candidates,
            chosen,
            model,
            accuracy,
            assess(reference.class_indices(test.X), test),
            measure(model, chip, training.X) if measurable else None,
            precision_evidence(model, test, workers),
            noise_evidence(model, training, test, request.seed, workers),
            tuple(
                noisy_accuracy(m, test, noise, request.seed) for m in (model, reference) if noise
            ),
            learning_curve(training, found, request.seed, workers),
            checked,
            (*notes, *_caveats(training, test, found, accuracy)),
        )


def _check(model: IntegerModel, rows: Floats, workers: Workers) -> int:
    if not has_mcu_extra():
        return 0
    check_on_host(model, rows, workers)
    return len(rows)


def _shared_rows(training: Dataset, test: Dataset) -> int:
    identities = row_identities(np.vstack([training.X, test.X]))
    return int(np.isin(identities[len(training) :], identities[: len(training)]).sum())


def _appraise(
    training: Dataset,
    found: Search,
    built: list[Built],
    chip: Chip,
    measurable: bool,
    seed: int,
    workers: Workers,
) -> tuple[tuple[Candidate, ...], float]:
    """The candidates with their losses and sizes, and the reference's validated accuracy."""
    validation = validate(training, found, built, seed, workers)
    random = np.random.default_rng(seed)
    seen = sample(training, 3000, random).observed(random)
    found_rows = workers.map(lambda each: each.model.class_indices(seen.X) == seen.y, built)
    recalls = np.array([np.bincount(seen.y, right, seen.classes) for right in found_rows])
    losses = estimate_losses(
        training, validation, [each.kind for each in built], recalls / seen.class_counts.clip(1)
    )

    def appraise(number: int) -> Candidate:
        model, fits = built[number].model, chip.holds(built[number].model)
        return Candidate(
            model,
            built[number].kind,
            Layout(model).table_bytes,
            chip.link(model).flash_bytes if measurable and fits else None,
            fits,
            float(losses.counted[number]),
            float(losses.estimated[number]),
            losses.lost_classes[number],
        )

    stage = "Measuring flash" if measurable else ""
    return tuple(workers.map(appraise, range(len(built)), stage)), losses.reference_accuracy


def _caveats(training: Dataset, test: Dataset, found: Search, accuracy: Accuracy) -> list[str]:
    notes = []
    if found.rows < len(training):
        notes.append(
            f"The grid was searched on a stratified sample of {found.rows:,} training rows"
            + (
                f", and the reference SVM trained on about {FIT_ROWS:,}."
                if len(training) > FIT_ROWS
                else "."
            )
        )
    if test.groups is not None and accuracy.units < FEW_GROUPS:
        unit = "blocks" if test.ordered else "groups"
        notes.append(f"Too few test {unit} ({accuracy.units}) for a reliable interval.")
    untested = [str(training.schema.labels[c]) for c in np.flatnonzero(test.class_counts == 0)]
    if untested:
        notes.append(f"No test rows for class {', '.join(untested)}.")
    return notes

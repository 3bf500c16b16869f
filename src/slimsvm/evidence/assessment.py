"""What the test rows, the compiler and the simulator say of a model that has been chosen."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.designer.choice import Candidate, by_size
from slimsvm.designer.selection import Selection
from slimsvm.evidence.answers import AnswerEvidence, answer_evidence
from slimsvm.evidence.one_class_joining import OwnLabels
from slimsvm.evidence.partition import Partition
from slimsvm.evidence.sensitivity import (
    NoisyAccuracy,
    PrecisionEvidence,
    learning_curve,
    noise_evidence,
    noisy_accuracy,
    precision_evidence,
)
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.parallel import Workers, with_one_blas_thread
from slimsvm.stats.accuracy import FEW_GROUPS, Accuracy, assess
from slimsvm.studies.robustness import Robustness
from slimsvm.studies.scarcity import Curve
from slimsvm.targets.c.answers import check_on_host
from slimsvm.targets.c.measure import Measurement
from slimsvm.targets.c.toolchain import has_mcu_extra
from slimsvm.targets.probes import extreme_rows
from slimsvm.tuning.fitting import FIT_ROWS

CHECK_EFFORT = 2**32
"""Rows times vector entries. Past it, the C is checked on evenly thinned rows."""
FEWEST_CHECKED_ROWS = 1000
SPOILT_ROWS = 200
"""Real rows with extreme readings put in, on which the C is checked too."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    """All that is known of a chosen model."""

    selection: Selection
    partition: Partition
    held_out: bool
    """False if a given model may have seen the test rows. Their labels are then its answers, and
    every accuracy here is agreement with it."""
    test: Dataset
    """With the labels that were scored against."""
    accuracy: Accuracy
    reference_accuracy: Accuracy
    agreement: float
    """The share of test rows on which the model gives the reference's label."""
    candidates: list[Candidate]
    """From the smallest."""
    measurement: Measurement | None
    rows_checked: int
    """On how many rows the compiled C gave Python's answers; 0 if it was not run."""
    answers: AnswerEvidence
    precision: PrecisionEvidence | None
    """None for a one-class design, whose real-valued form is on the integers' grid already."""
    robustness: Robustness
    noisy: NoisyAccuracy | None
    """Under the noise that was asked for."""
    curve: Curve | None
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class SampleEvidence:
    """What must be found from the model's own input: rows of readings, or samples."""

    checked: int
    robustness: Robustness
    noisy: NoisyAccuracy | None


@with_one_blas_thread
def gather_evidence(
    selection: Selection,
    partition: Partition,
    workers: Workers,
    *,
    held_out: bool = True,
    samples: SampleEvidence | None = None,
    own: OwnLabels | None = None,
) -> Evidence:
    """Test the chosen model, check and measure its C, and find the bits and noise it allows.

    For a model of recordings, `samples` holds what was found from those. For a one-class model,
    `own` holds the test rows' own labels.
    """
    model, training, seed = selection.model, selection.training, selection.request.seed
    test = partition.test
    answers = model.class_indices(test.X, workers.jobs)
    reference_answers = selection.reference.class_indices(test.X, workers.jobs)
    of_answers = answer_evidence(selection, test, own, workers)
    if not held_out:
        test = replace(test, y=reference_answers)
        of_answers = replace(of_answers, confidence=None, recalls=[])
    one_class = selection.request.anomaly
    # Noise makes an anomaly no harder to catch, so what counts is the false alarms that it raises.
    to_disturb = test.take(np.flatnonzero(test.y == 0)) if one_class else test
    accuracy = assess(answers, test)
    meter = selection.meter
    samples = samples or SampleEvidence(
        checked=_check_c(model, training, test, workers),
        robustness=noise_evidence(selection, to_disturb, workers),
        noisy=noisy_accuracy(selection, to_disturb),
    )
    return Evidence(
        selection=selection,
        partition=partition,
        held_out=held_out,
        test=test,
        accuracy=accuracy,
        reference_accuracy=assess(reference_answers, test),
        agreement=float(np.mean(answers == reference_answers)),
        candidates=by_size(selection.candidates, workers),
        rows_checked=samples.checked,
        measurement=None if meter.missing else meter.cost(model).measurement,
        answers=of_answers,
        precision=None
        if one_class
        else precision_evidence(replace(model, guard=None), test, workers),
        robustness=samples.robustness,
        noisy=samples.noisy,
        curve=None if one_class else learning_curve(training, selection.search, seed, workers),
        notes=(*partition.notes, *_caveats(selection, test, accuracy), *selection.notes),
    )


def _check_c(model: IntegerModel, training: Dataset, test: Dataset, workers: Workers) -> int:
    if not has_mcu_extra():
        return 0
    most = max(FEWEST_CHECKED_ROWS, CHECK_EFFORT // model.vectors.size)
    parts = training.X, test.X, extreme_rows(model, training.X, SPOILT_ROWS)
    rows = np.vstack([part[:: 1 + len(part) // most] for part in parts])
    check_on_host(model, rows, workers)
    return len(rows)


def _caveats(selection: Selection, test: Dataset, accuracy: Accuracy) -> list[str]:
    training, search = selection.training, selection.search
    notes = []
    if missing := selection.meter.missing:
        notes.append(f"The C was not {'measured' if has_mcu_extra() else 'run'}: {missing}.")
    if search and search.rows < len(training) and not selection.meter.front_end:
        note = f"The grid was searched on a stratified sample of {search.rows:,} training rows"
        if len(training) > FIT_ROWS:
            note += f", and the reference SVM trained on about {FIT_ROWS:,}"
        notes.append(f"{note}.")
    if test.groups is not None and accuracy.units < FEW_GROUPS:
        unit = "blocks" if test.ordered else "groups"
        notes.append(f"Too few test {unit} ({accuracy.units}) for a reliable interval.")
    untested = [str(training.schema.labels[c]) for c in np.flatnonzero(test.class_counts == 0)]
    if untested and not selection.request.anomaly:
        notes.append(f"No test rows for class {', '.join(untested)}.")
    return notes

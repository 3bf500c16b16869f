"""What the test rows, the compiler and the simulator say of a model that has been chosen."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.designer.choice import Candidate, by_size
from slimsvm.designer.selection import Selection
from slimsvm.evidence.answers import AnswerEvidence, answer_evidence
from slimsvm.evidence.findings import Findings
from slimsvm.evidence.partition import Partition, SplitKind
from slimsvm.evidence.sensitivity import (
    PrecisionEvidence,
    learning_curve,
    precision_evidence,
)
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.parallel import Workers, with_one_blas_thread
from slimsvm.stats.accuracy import Accuracy, assess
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
    findings: Findings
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
    curve: Curve | None
    notes: tuple[str, ...]

    @property
    def test(self) -> Dataset:
        """The test rows, with the labels that were scored against."""
        return self.findings.outcomes.rows


@with_one_blas_thread
def gather_evidence(
    selection: Selection,
    partition: Partition,
    findings: Findings,
    workers: Workers,
    *,
    checked: int | None = None,
) -> Evidence:
    """Score the `findings`, check and measure the chosen model's C, and find the bits it needs.

    The C of a model of recordings has been `checked` already, on so many decisions.
    """
    model, training, seed = selection.model, selection.training, selection.request.seed
    outcomes = findings.outcomes
    test, answers = outcomes.rows, outcomes.answers.classes
    of_answers = answer_evidence(selection.request, outcomes, findings.left_out)
    if not findings.held_out:
        of_answers = replace(of_answers, confidence=None, recalls=[])
    one_class = selection.request.anomaly
    accuracy = assess(answers, test)
    meter = selection.meter
    if checked is None:
        parts = [partition.test] if findings.folds else [training, partition.test]
        checked = _check_c(model, parts, workers)
    return Evidence(
        selection=selection,
        partition=partition,
        findings=findings,
        accuracy=accuracy,
        reference_accuracy=assess(outcomes.reference_classes, test),
        agreement=float(np.mean(answers == outcomes.reference_classes)),
        candidates=by_size(selection.candidates, workers),
        rows_checked=checked,
        measurement=None if meter.missing else meter.cost(model).measurement,
        answers=of_answers,
        precision=None
        if one_class
        else precision_evidence(replace(model, guard=None), partition.test, workers),
        curve=None if one_class else learning_curve(training, selection.search, seed, workers),
        notes=(*partition.notes, *_caveats(selection, partition, test, accuracy), *selection.notes),
    )


def _check_c(model: IntegerModel, real: list[Dataset], workers: Workers) -> int:
    if not has_mcu_extra():
        return 0
    most = max(FEWEST_CHECKED_ROWS, CHECK_EFFORT // model.vectors.size)
    parts = *(each.X for each in real), extreme_rows(model, real[0].X, SPOILT_ROWS)
    rows = np.vstack([part[:: 1 + len(part) // most] for part in parts])
    check_on_host(model, rows, workers)
    return len(rows)


def _caveats(
    selection: Selection, partition: Partition, test: Dataset, accuracy: Accuracy
) -> list[str]:
    training, search = selection.training, selection.search
    notes = []
    if missing := selection.meter.missing:
        notes.append(f"The C was not {'measured' if has_mcu_extra() else 'run'}: {missing}.")
    if search and search.rows < len(training) and not selection.meter.front_end:
        note = f"The grid was searched on a stratified sample of {search.rows:,} training rows"
        if len(training) > FIT_ROWS:
            note += f", and the reference SVM trained on about {FIT_ROWS:,}"
        notes.append(f"{note}.")
    if test.groups is not None:
        in_time = test.ordered or partition.kind is SplitKind.BLOCKS
        notes += accuracy.caveats("blocks" if in_time else "groups")
    untested = [str(training.schema.labels[c]) for c in np.flatnonzero(test.class_counts == 0)]
    if untested and not selection.request.anomaly:
        notes.append(f"No test rows for class {', '.join(untested)}.")
    return notes

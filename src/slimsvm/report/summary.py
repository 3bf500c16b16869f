"""A design's figures: what summary.json, the terminal and the report all show."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slimsvm.data.schema import Label
from slimsvm.designer.choice import Candidate
from slimsvm.designer.priorities import Priorities
from slimsvm.evidence.answers import ConfidenceEvidence, NoveltyEvidence, RecallEvidence
from slimsvm.evidence.assessment import Evidence
from slimsvm.evidence.findings import Fold
from slimsvm.evidence.folds import suggested_folds
from slimsvm.evidence.samples import RecordingEvidence
from slimsvm.evidence.sensitivity import PrecisionEvidence
from slimsvm.report.provenance import Provenance
from slimsvm.report.robustness import robustness_summary
from slimsvm.report.scarcity import more_data_summary
from slimsvm.runtime.record import Record
from slimsvm.stats.accuracy import GroupAccuracy, assess_groups


@dataclass(frozen=True, eq=False, kw_only=True)
class CandidateSummary(Record):
    """One point of the report's plot. Losses are in percentage points."""

    kind: str
    vectors: int
    features: int
    vector_bits: int
    table_bytes: int
    flash_bytes: int | None
    counted_loss: float
    loss: float
    keeps_small_classes: bool
    chosen: bool

    @classmethod
    def of(cls, candidate: Candidate, chosen: Candidate) -> CandidateSummary:
        """The figures of `candidate`."""
        return cls(
            kind=candidate.kind.value,
            vectors=len(candidate.model.vectors),
            features=len(candidate.model.encoder.features),
            vector_bits=candidate.model.vector_bits,
            table_bytes=candidate.cost.table_bytes,
            flash_bytes=candidate.cost.flash_bytes,
            counted_loss=candidate.counted_loss,
            loss=candidate.loss,
            keeps_small_classes=candidate.veto is None,
            chosen=candidate is chosen,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class ReferenceCell(Record):
    """Where in the grid the reference SVM lies."""

    scaling: str
    C: float
    gamma: float
    accuracy: float
    """In the search, where it is the best of many cells, and so errs high."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Summary(Provenance):
    """A design's figures, by attribute or by key. docs/commands.md explains each.

    Accuracies are fractions, and None where a given model may have seen the test rows.
    """

    name: str
    hash: str

    # The data as read
    rows: int
    features: int
    classes: list[str]
    label_column: str
    group_column: str | None
    ordered: bool
    class_weight: str | dict[str, float] | None
    feature_names: list[str]

    # Recordings; None for rows of features. The rows above and below are then windows
    recordings: int | None = None
    samples: int | None = None
    window: int | None = None
    hop: int | None = None
    rate: float | None = None
    channels: list[str] | None = None
    dropped_channels: list[str] | None = None
    pool_features: int | None = None

    # How the rows were used
    split: str
    split_description: str
    training_rows: int
    search_rows: int | None
    test_rows: int
    test_groups: list[str]
    seen_test_groups: list[str]
    seen_test_rows: int
    test_folds: int | None
    suggested_test_folds: int | None
    folds: list[Fold]

    # The model on the test rows
    test_accuracy: float | None
    test_interval: list[float] | None
    test_balanced_accuracy: float | None
    recall: list[float | None]
    confusion: list[list[int]]
    by_group: list[GroupAccuracy]
    commonest_class: str
    commonest_class_accuracy: float
    agreement: float
    agreement_interval: list[float] | None

    # Its other answers; None or empty where it gives none
    anomaly: bool
    confidence: ConfidenceEvidence | None
    novelty: NoveltyEvidence | None
    unknown_rows: list[int] | None
    min_recall: list[RecallEvidence]

    # The reference SVM
    reference_accuracy: float | None
    reference_interval: list[float] | None
    reference_balanced_accuracy: float | None
    reference_recall: list[float | None]
    reference_validated_accuracy: float
    reference_vectors: int
    reference_cell: ReferenceCell | None

    # The model
    kind: str
    vectors: int
    dimensions: int
    vector_bits: int
    weight_bits: int
    used_features: list[str]
    dropped_features: list[str]
    table_bytes: int
    guard_vectors: int | None
    validated_loss: float

    # Its C on the target; None where that was not measured
    target: str
    compiler: str | None
    flags: str | None
    flash_bytes: int | None
    decide_flash_bytes: int | None
    stack_bytes: int | None
    ram_bytes: int | None
    instructions: int | None
    instructions_per_sample: float | None
    mean_instructions: int | None
    rows_checked: int | None
    c_rows_checked: int

    # Bits, noise and data
    precision: PrecisionEvidence | None
    noise: dict[str, Any]
    snr: float | None
    adc_bits: int | None
    noisy_accuracy: float | None
    reference_noisy_accuracy: float | None
    more_data: dict[str, Any] | None

    candidates: list[CandidateSummary]
    notes: list[str]
    files: list[str]

    @property
    def unit(self) -> str:
        """What the rows are called."""
        return "windows" if self.window else "rows"

    @property
    def in_folds(self) -> str:
        """Words to follow the count of the test rows, if there were test folds."""
        return f" in {self.test_folds} folds" if self.test_folds else ""


def summarise(
    evidence: Evidence,
    provenance: Provenance,
    name: str,
    files: list[str],
    recordings: RecordingEvidence | None = None,
) -> Summary:
    """`name` starts the C's names, and `files` are those of the output folder."""
    summary = _of_rows(evidence, provenance, name, files)
    front_end = evidence.selection.on_chip.front_end
    if recordings is None or front_end is None:
        return summary
    data = recordings.partition.data
    used = front_end.used_channels
    return replace(
        summary,
        rows=summary.test_rows if summary.folds else summary.training_rows + summary.test_rows,
        recordings=len(data),
        samples=len(data.samples),
        window=front_end.window,
        hop=front_end.hop,
        rate=front_end.rate,
        channels=list(data.channels),
        dropped_channels=[name for at, name in enumerate(data.channels) if at not in used],
        pool_features=len(recordings.selection.windowing.front_end.features),
    )


def _suggested_folds(evidence: Evidence) -> int | None:
    """They would be refused beside a given model, and are no use if they were had already."""
    selection, novelty = evidence.selection, evidence.answers.novelty
    if evidence.findings.folds or not evidence.findings.held_out:
        return None
    interval = evidence.accuracy.interval
    if novelty and selection.request.anomaly:
        interval = novelty.false_alarms.interval
    return suggested_folds(evidence.partition, interval)


def _class_weight(priorities: Priorities, labels: Sequence[Label]) -> str | dict[str, float] | None:
    if named := priorities.class_weights(labels):
        return {str(labels[index]): weight for index, weight in named.items()}
    return "balanced" if priorities.balanced else None


def _of_rows(evidence: Evidence, provenance: Provenance, name: str, files: list[str]) -> Summary:
    selection, partition = evidence.selection, evidence.partition
    model, request, search = selection.on_chip, selection.request, selection.search
    data, schema = partition.data, model.schema
    used = set(model.read_features.tolist())
    commonest = selection.training.class_counts.argmax()
    findings = evidence.findings
    tested = evidence.accuracy if findings.held_out else None
    reference = evidence.reference_accuracy if findings.held_out else None
    measured, noisy = evidence.measurement, findings.noisy
    cell = None
    if search:
        best = search.best
        cell = ReferenceCell(
            scaling=search.scaling.value, C=best.value, gamma=best.gamma, accuracy=1 - best.error
        )
    return Summary(
        **provenance,
        name=name,
        hash=f"{model.hash:08X}",
        rows=len(data),
        features=len(schema.features),
        classes=[str(label) for label in schema.labels],
        label_column=schema.label_column,
        group_column=data.group_column,
        ordered=data.ordered,
        class_weight=_class_weight(request.priorities, schema.labels),
        feature_names=list(schema.features),
        split=partition.kind.value,
        split_description=partition.description,
        training_rows=len(selection.training),
        search_rows=search.rows if search else None,
        test_rows=len(evidence.test),
        test_groups=evidence.test.present_groups,
        seen_test_groups=list(partition.seen_groups),
        seen_test_rows=partition.seen_rows,
        test_folds=len(findings.folds) or None,
        suggested_test_folds=_suggested_folds(evidence),
        folds=list(findings.folds),
        test_accuracy=tested.value if tested else None,
        test_interval=list(tested.interval) if tested else None,
        test_balanced_accuracy=tested.balanced if tested else None,
        recall=evidence.accuracy.recall,
        confusion=evidence.accuracy.confusion.tolist(),
        by_group=assess_groups(findings.outcomes.answers.classes, evidence.test),
        commonest_class=str(schema.labels[commonest]),
        commonest_class_accuracy=float(np.mean(evidence.test.y == commonest)),
        agreement=evidence.agreement,
        agreement_interval=None if tested else list(evidence.accuracy.interval),
        anomaly=request.anomaly,
        confidence=evidence.answers.confidence,
        novelty=evidence.answers.novelty,
        unknown_rows=evidence.accuracy.unknown.tolist() if model.guard else None,
        min_recall=evidence.answers.recalls,
        reference_accuracy=reference.value if reference else None,
        reference_interval=list(reference.interval) if reference else None,
        reference_balanced_accuracy=reference.balanced if reference else None,
        reference_recall=evidence.reference_accuracy.recall,
        reference_validated_accuracy=selection.validated_accuracy,
        reference_vectors=len(selection.reference.vectors),
        reference_cell=cell,
        kind=selection.chosen.kind.value,
        vectors=len(model.vectors),
        dimensions=model.vectors.shape[1],
        vector_bits=model.vector_bits,
        weight_bits=model.weight_bits,
        used_features=[name for at, name in enumerate(schema.features) if at in used],
        dropped_features=[name for at, name in enumerate(schema.features) if at not in used],
        table_bytes=model.table_bytes,
        guard_vectors=len(model.guard.vectors) if model.guard else None,
        validated_loss=selection.chosen.loss,
        target=request.target,
        compiler=measured.compiler if measured else None,
        flags=measured.flags if measured else None,
        flash_bytes=measured.flash_bytes if measured else None,
        decide_flash_bytes=measured.decide_flash_bytes if measured else None,
        stack_bytes=measured.stack_bytes if measured else None,
        ram_bytes=measured.ram_bytes if measured else None,
        instructions_per_sample=measured.instructions_per_sample if measured else None,
        instructions=measured.instructions if measured else None,
        mean_instructions=measured.mean_instructions if measured else None,
        rows_checked=measured.rows_checked if measured else None,
        c_rows_checked=evidence.rows_checked,
        precision=evidence.precision,
        noise=robustness_summary(findings.robustness),
        snr=request.snr,
        adc_bits=request.adc_bits,
        noisy_accuracy=noisy.model if noisy else None,
        reference_noisy_accuracy=noisy.reference if noisy else None,
        more_data=None
        if request.anomaly
        else more_data_summary(evidence.curve, len(selection.training)),
        candidates=[CandidateSummary.of(each, selection.chosen) for each in evidence.candidates],
        notes=list(evidence.notes),
        files=files,
    )

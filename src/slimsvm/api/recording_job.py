"""A design from recordings, in the same two steps as one from rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from slimsvm.api.folds import fold_trials
from slimsvm.api.inputs import Files, as_paths
from slimsvm.api.provenance import checksum, provenance
from slimsvm.data.one_class import normal_labels
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.recordings import read_recordings, read_recordings_for
from slimsvm.data.recordings import Recordings
from slimsvm.data.resolution import check_float32_samples
from slimsvm.designer.request import Request
from slimsvm.errors import InputError, option
from slimsvm.report.lines import recordings_lines
from slimsvm.report.provenance import Provenance
from slimsvm.report.words import Line
from slimsvm.runtime.parallel import Workers

if TYPE_CHECKING:
    from slimsvm.api.result import Design
    from slimsvm.designer.recordings import RecordingSelection
    from slimsvm.evidence.recordings import RecordingPartition
    from slimsvm.evidence.samples import RecordingEvidence, RecordingTrial


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordingJob:
    """Recordings and options that have passed every check."""

    data: Recordings
    test: Recordings | None
    columns: ColumnOptions
    request: Request
    name: str
    test_folds: int | None
    provenance: Provenance

    @classmethod
    def prepare(
        cls,
        data: Files | Recordings,
        test: Files | Recordings | None,
        *,
        request: Request,
        columns: ColumnOptions,
        name: str,
        test_folds: int | None = None,
    ) -> RecordingJob:
        """Read the files, and raise whatever would stop the work."""
        if isinstance(data, Recordings):
            columns.refuse_those_about_files()
            training, held = data, None
        else:
            training, held = read_recordings(as_paths(data, "data"), columns)
        if test is not None and held is not None:
            raise InputError(f"the data has a testing folder, so {option('test')} cannot be given")
        if isinstance(test, Recordings):
            labels = test.labels if request.anomaly else training.labels
            held = test.conformed(
                training.channels, labels, named=training.named, rate=training.rate
            )
        elif test is not None:
            held = read_recordings_for(
                as_paths(test, "test"),
                training.channels,
                training.named,
                columns,
                labels=training.labels,
                rate=training.rate,
                group_column=training.group_column,
                label_column=training.label_column,
            )
        if request.anomaly:
            normal_labels(training, held, columns.normal)
        elif len(np.unique(training.y)) < 2:
            raise InputError(
                "the recordings have one label: a classifier needs two classes. To learn what is "
                f"normal, give {option('anomaly', True)}"
            )
        request.priorities.check(training.labels)
        signal = training.signal
        if not np.any(signal.high > signal.low):
            raise InputError("every channel is constant or missing, so nothing tells the classes")
        request.check_window(training.rate)
        check_float32_samples(training)
        of_test = None if test is None or held is None else checksum(test, held)
        return cls(
            data=training,
            test=held,
            columns=columns,
            request=request,
            name=name,
            test_folds=test_folds,
            provenance=provenance(
                request, columns, data=checksum(data, training), test=of_test, test_folds=test_folds
            ),
        )

    def lines(self) -> list[Line]:
        """What was read."""
        return recordings_lines(self.data)

    def run(self, workers: Workers) -> Design:
        """Split the recordings, choose a model, and only then look at the test recordings."""
        from slimsvm.api.result import Design

        random = np.random.default_rng(self.request.seed)
        if self.test_folds:
            evidence = self._in_folds(self.test_folds, random, workers)
        else:
            evidence = self._with_one_test(random, workers)
        evidence.of_windows.answers.check_recalls()
        return Design(evidence.of_windows, self.provenance, self.name, evidence)

    @property
    def _known(self) -> dict[str, bool]:
        """What the user says of how the recordings depend on each other."""
        return {"independent": self.columns.independent, "ordered": self.columns.ordered}

    def _with_one_test(self, random: np.random.Generator, workers: Workers) -> RecordingEvidence:
        from slimsvm.evidence.findings import findings_of
        from slimsvm.evidence.one_class import partition_one_class_recordings
        from slimsvm.evidence.recordings import partition_recordings
        from slimsvm.evidence.samples import gather_recording_evidence

        data, test, normal = self.data, self.test, self.columns.normal
        if self.request.anomaly:
            parts = partition_one_class_recordings(data, test, normal, random, **self._known)
        else:
            parts = partition_recordings(data, test, random, **self._known)
        trial = self._trial(parts, workers)
        findings = findings_of(trial, workers)
        return gather_recording_evidence(trial.chosen, parts, findings, workers, trial)

    def _in_folds(
        self, count: int, random: np.random.Generator, workers: Workers
    ) -> RecordingEvidence:
        from slimsvm.evidence.findings import pooled_findings
        from slimsvm.evidence.folds import refuse_test_data
        from slimsvm.evidence.recording_folds import RecordingFolds
        from slimsvm.evidence.samples import gather_recording_evidence

        data, test, normal = self.data, self.test, self.columns.normal
        if self.request.anomaly:
            folds = RecordingFolds.of_one_class(data, test, normal, count, random, **self._known)
        else:
            refuse_test_data(test)
            folds = RecordingFolds.of(data, count, random, **self._known)
        parts = folds.final()
        chosen = self._select(parts, workers)
        trials = fold_trials(
            lambda number, quiet: self._trial(folds.part(number), quiet), len(folds.splits), workers
        )
        findings = pooled_findings(trials, workers.silent(), folds.aligned)
        notes = folds.notes(findings.folds, hop_is_given=self.request.hop is not None)
        parts = replace(parts, notes=(*parts.notes, *notes))
        return gather_recording_evidence(chosen, parts, findings, workers)

    def _trial(self, parts: RecordingPartition, workers: Workers) -> RecordingTrial:
        from slimsvm.evidence.samples import RecordingTrial

        return RecordingTrial.of(self._select(parts, workers), parts, workers)

    def _select(self, parts: RecordingPartition, workers: Workers) -> RecordingSelection:
        from slimsvm.designer.recordings import select_for_recordings
        from slimsvm.signals.windows import labelled_starts

        # The chip's sample type must hold all that the user has shown.
        whole = all(each.are_int16 for each in (self.data, self.test) if each is not None)
        return select_for_recordings(
            parts.training,
            self.request,
            workers,
            whole=whole,
            check=lambda front_end: labelled_starts(front_end, parts.test.recordings),
        )

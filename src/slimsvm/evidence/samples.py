"""The evidence for a model of recordings, which starts from their samples."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.recordings import Recordings
from slimsvm.designer.recordings import RecordingSelection
from slimsvm.evidence.assessment import Evidence, gather_evidence
from slimsvm.evidence.findings import Findings, Pace, Trial
from slimsvm.evidence.partition import Partition
from slimsvm.evidence.recordings import RecordingPartition, by_subject, untested_note
from slimsvm.evidence.sensitivity import NoisyAccuracy
from slimsvm.model.classifier import Classifier
from slimsvm.model.front.front_end import FrontEnd
from slimsvm.runtime.parallel import Workers, with_one_blas_thread
from slimsvm.signals.windows import Windows
from slimsvm.studies.robustness import Robustness, sweep_noise
from slimsvm.studies.sample_noise import SampleBench
from slimsvm.targets.c.answers import check_on_host
from slimsvm.targets.c.toolchain import has_mcu_extra

MOST_CHECKED_SAMPLES = 4_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordingTrial(Trial):
    """Its rows are the chip's own windows, and its noise is added to the samples."""

    chosen: RecordingSelection
    windows: Windows

    @classmethod
    def of(
        cls, chosen: RecordingSelection, parts: RecordingPartition, workers: Workers
    ) -> RecordingTrial:
        """On the test recordings of `parts`."""
        windows = chosen.windowing.to_test(parts.test, workers)
        recordings, starts = windows.recordings, windows.starts
        numbers = recordings.recording_of(starts)
        pace = Pace(
            window=chosen.windowing.front_end.window,
            hop=chosen.windowing.front_end.hop,
            recordings=numbers,
            lengths=recordings.lengths[numbers],
            offsets=starts - recordings.bounds[numbers],
        )
        return cls(
            selection=chosen.selection,
            test=by_subject(windows.rows, recordings),
            own=parts.own and replace(parts.own, y=parts.own.y[starts]),
            pace=pace,
            chosen=chosen,
            windows=windows,
        )

    def _bench(self, front_end: FrontEnd, of_rows: Classifier) -> SampleBench:
        return SampleBench(
            front_end,
            of_rows,
            self.windows.recordings,
            starts=self.windows.starts[self.disturbed],
            rows=self.test.take(self.disturbed),
            seed=self.selection.request.seed,
        )

    def _own_bench(self) -> SampleBench:
        model = self.selection.on_chip
        assert model.front_end is not None
        return self._bench(model.front_end, model.of_rows)

    def robustness(self, workers: Workers) -> Robustness:
        """How the accuracy falls with noise."""
        return sweep_noise(self._own_bench(), self.chosen.signal, workers=workers)

    def noisy(self) -> NoisyAccuracy | None:
        """Under the noise that the model was designed for, if any."""
        noise = self.chosen.noise
        if noise is None:
            return None
        of_reference = self._bench(self.chosen.windowing.front_end, self.selection.reference)
        benches = self._own_bench(), of_reference
        return NoisyAccuracy(
            *(float(each.right.mean()) - each.loss_under(noise).points / 100 for each in benches)
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordingEvidence:
    """The evidence of the windows, with what the report needs of the recordings."""

    of_windows: Evidence
    selection: RecordingSelection
    partition: RecordingPartition


@with_one_blas_thread
def gather_recording_evidence(
    chosen: RecordingSelection,
    parts: RecordingPartition,
    findings: Findings,
    workers: Workers,
    trial: RecordingTrial | None = None,
) -> RecordingEvidence:
    """As `gather_evidence`. `trial` gave the `findings`, unless folds did."""
    selection = chosen.selection
    recordings = parts.test.recordings
    names = recordings.group_names if recordings.group_column else ()
    seen_rows = 0
    checked, notes = [recordings], parts.notes
    if trial:
        groups = recordings.groups[recordings.recording_of(trial.windows.starts)]
        seen_rows = int(np.isin(groups, parts.seen_groups).sum())
        checked.append(chosen.training.recordings)
        notes += untested_note(recordings, chosen.windowing.front_end.window)
    rows = Partition(
        data=selection.training,
        training=selection.training,
        test=trial.test if trial else selection.training,
        kind=parts.kind,
        description=parts.description,
        notes=notes,
        own=trial.own if trial else None,
        seen_rows=seen_rows,
        seen_groups=tuple(names[group] for group in parts.seen_groups) if names else (),
    )
    decisions = sum(_check_c(chosen, each, workers) for each in checked)
    evidence = gather_evidence(selection, rows, findings, workers, checked=decisions)
    return RecordingEvidence(of_windows=evidence, selection=chosen, partition=parts)


def _check_c(chosen: RecordingSelection, recordings: Recordings, workers: Workers) -> int:
    if not has_mcu_extra():
        return 0
    bounds = np.unique(recordings.bounds.clip(max=MOST_CHECKED_SAMPLES))
    samples = recordings.samples[: bounds[-1]]
    return check_on_host(chosen.selection.on_chip, samples, workers, bounds)

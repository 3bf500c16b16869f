"""A design from recordings, in the same two steps as one from rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from slimsvm.api.inputs import Files, as_paths
from slimsvm.data.one_class import normal_labels
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.recordings import read_recordings, read_recordings_for
from slimsvm.data.recordings import Recordings
from slimsvm.data.resolution import check_float32_samples
from slimsvm.designer.request import Request
from slimsvm.errors import InputError, option
from slimsvm.report.lines import recordings_lines
from slimsvm.report.words import Line
from slimsvm.runtime.parallel import Workers

if TYPE_CHECKING:
    from slimsvm.api.result import Design


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordingJob:
    """Recordings and options that have passed every check."""

    data: Recordings
    test: Recordings | None
    columns: ColumnOptions
    request: Request
    name: str

    @classmethod
    def prepare(
        cls,
        data: Files | Recordings,
        test: Files | Recordings | None,
        *,
        request: Request,
        columns: ColumnOptions,
        name: str,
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
        return cls(
            data=training,
            test=held,
            columns=columns,
            request=request,
            name=name,
        )

    def lines(self) -> list[Line]:
        """What was read."""
        return recordings_lines(self.data)

    def run(self, workers: Workers) -> Design:
        """Split the recordings, choose a model, and only then look at the test recordings."""
        from slimsvm.api.result import Design
        from slimsvm.designer.recordings import select_for_recordings
        from slimsvm.evidence.one_class import partition_one_class_recordings
        from slimsvm.evidence.recordings import (
            RecordingPartition,
            gather_recording_evidence,
            partition_recordings,
        )
        from slimsvm.signals.windows import labelled_starts

        random = np.random.default_rng(self.request.seed)
        known = {"independent": self.columns.independent, "ordered": self.columns.ordered}
        parts: RecordingPartition
        own = None
        if self.request.anomaly:
            normal = self.columns.normal
            parts = partition_one_class_recordings(self.data, self.test, normal, random, **known)
            own = parts.own
        else:
            parts = partition_recordings(self.data, self.test, random, **known)
        # The chip's sample type must hold all that the user has shown.
        whole = all(each.are_int16 for each in (self.data, self.test) if each is not None)
        chosen = select_for_recordings(
            parts.training,
            self.request,
            workers,
            whole=whole,
            check=lambda front_end: labelled_starts(front_end, parts.test.recordings),
        )
        evidence = gather_recording_evidence(chosen, parts, workers, own)
        evidence.of_windows.answers.check_recalls()
        return Design(evidence.of_windows, self.name, evidence)

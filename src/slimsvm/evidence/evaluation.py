"""A finished model on new labelled rows or recordings."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.episodes import Episodes
from slimsvm.evidence.drift import Drift, drifted
from slimsvm.evidence.one_class_joining import OwnLabels
from slimsvm.evidence.recordings import by_subject, untested_note
from slimsvm.model.decision import UNKNOWN
from slimsvm.model.flags import Flag
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Ints
from slimsvm.signals.windows import labelled_starts
from slimsvm.stats.accuracy import (
    Accuracy,
    GroupAccuracy,
    Share,
    assess,
    assess_groups,
    share_among,
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scored:
    """Labelled rows or windows, and what a model made of them."""

    model: KernelModel | IntegerModel
    rows: Dataset
    """Their classes are the model's, and then any labels that it lacks."""
    classes: Ints
    """[row] the answers."""
    flags: Ints | None
    """[row] the chip's. A real-valued model has none."""
    own: OwnLabels | None = None
    """For a one-class model, the rows' own labels."""
    notes: tuple[str, ...] = ()

    @classmethod
    def of_rows(
        cls,
        model: KernelModel | IntegerModel,
        rows: Dataset,
        own: OwnLabels | None,
        jobs: int | None,
    ) -> Scored:
        """For a model of rows."""
        return cls(
            model=model,
            rows=rows,
            classes=model.class_indices(rows.X, jobs),
            flags=model.flags(rows.X) if isinstance(model, IntegerModel) else None,
            own=own,
            notes=rows.notes,
        )

    @classmethod
    def of_recordings(
        cls, model: IntegerModel, episodes: Episodes, own: OwnLabels | None, jobs: int | None
    ) -> Scored:
        """Every decision of the chip's, but for those in whose window the label changes."""
        recordings, front_end = episodes.recordings, model.front_end
        assert front_end is not None
        starts = labelled_starts(front_end, recordings)
        decisions = model.decisions(recordings.samples, recordings.bounds, jobs=jobs)
        kept = np.isin(decisions.starts, starts)
        schema = replace(model.schema, labels=recordings.labels)
        rows = by_subject(episodes.of_windows(starts, front_end.window, schema), recordings)
        notes = [*recordings.notes, *untested_note(recordings, front_end.window)]
        if mixed := int(np.sum(~kept)):
            notes.append(f"Windows in which the label changes are not counted: {mixed:,}.")
        return cls(
            model=model,
            rows=replace(rows, X=decisions.rows[kept]),
            classes=decisions.classes[kept],
            flags=decisions.flags[kept],
            own=own and replace(own, y=own.y[starts]),
            notes=tuple(notes),
        )

    @property
    def accuracy(self) -> Accuracy:
        """Rows of a label that the model lacks count as wrong, as do unknown answers."""
        return assess(self.classes, self.rows)

    @property
    def groups(self) -> list[GroupAccuracy]:
        """Of each subject or other group that has a name."""
        return assess_groups(self.classes, self.rows)

    @property
    def is_one_class(self) -> bool:
        """Whether the classes are normal and anomaly."""
        return self.own is not None

    def alarms(self, truth: int) -> Share | None:
        """For a one-class model, the share of one class's rows that it calls anomalies."""
        if not self.is_one_class:
            return None
        return share_among(self.rows.y == truth, self.classes == 1, self.rows)

    @property
    def caught(self) -> dict[str, float]:
        """The share that is called an anomaly or unknown, of each label that ought to be."""
        if self.own:
            labels, y = self.own.labels, self.own.y
            strange, turned_away = self.rows.y == 1, self.classes == 1
        elif isinstance(self.model, IntegerModel) and self.model.guard:
            labels, y = self.rows.schema.labels, self.rows.y
            strange, turned_away = y >= self.model.rule.classes, self.classes == UNKNOWN
        else:
            return {}
        return {str(labels[at]): float(turned_away[y == at].mean()) for at in np.unique(y[strange])}

    @property
    def flag_counts(self) -> dict[str, int] | None:
        """The rows that have each flag, by its name."""
        if self.flags is None:
            return None
        return {str(flag.name).lower(): int(np.sum(self.flags & flag.value > 0)) for flag in Flag}

    @property
    def drift(self) -> list[Drift] | None:
        """Anomalies and new classes are meant to differ, so they do not count. A real-valued model
        does not know its training range, and gives None."""
        model = self.model
        if not isinstance(model, IntegerModel):
            return None
        usual = self.rows.y < (1 if self.is_one_class else model.rule.classes)
        return drifted(model.of_rows, self.rows.X[usual], self.rows.y[usual])

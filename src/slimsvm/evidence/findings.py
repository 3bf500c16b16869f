"""All that needs rows which are new to the model: from one test, or pooled over folds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.designer.selection import Selection
from slimsvm.evidence.answers import Caught, classes_left_out
from slimsvm.evidence.one_class_joining import OwnLabels
from slimsvm.evidence.outcomes import Outcomes
from slimsvm.evidence.sensitivity import NoisyAccuracy, noise_evidence, noisy_accuracy
from slimsvm.runtime.arrays import Ints
from slimsvm.runtime.parallel import Workers, with_one_blas_thread
from slimsvm.runtime.record import Record
from slimsvm.studies.robustness import Robustness


@dataclass(frozen=True, eq=False, kw_only=True)
class Pace:
    """Where in their recordings a model decided."""

    window: int
    hop: int
    recordings: Ints
    lengths: Ints
    offsets: Ints
    """[window] its recording, that one's samples, and its own first sample among those."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial:
    """A chosen model, and the rows that test it."""

    selection: Selection
    test: Dataset
    own: OwnLabels | None = None
    """For a one-class model, the test rows' own labels."""
    pace: Pace | None = None
    """If the rows are windows."""

    @property
    def disturbed(self) -> Ints:
        """The rows that get noise. It makes an anomaly no harder to catch, so for a one-class model
        what counts is the false alarms that it raises."""
        if self.selection.request.anomaly:
            return np.flatnonzero(self.test.y == 0)
        return np.arange(len(self.test))

    def robustness(self, workers: Workers) -> Robustness:
        """How the accuracy falls with noise."""
        return noise_evidence(self.selection, self.test.take(self.disturbed), workers)

    def noisy(self) -> NoisyAccuracy | None:
        """Under the noise that the model was designed for, if any."""
        return noisy_accuracy(self.selection, self.test.take(self.disturbed))


@dataclass(frozen=True, eq=False, kw_only=True)
class FoldModel(Record):
    """The model that was designed without one fold."""

    window: int | None
    vectors: int
    table_bytes: int
    flash_bytes: int | None

    @classmethod
    def of(cls, selection: Selection) -> FoldModel:
        """The chosen one's figures."""
        model = selection.on_chip
        return cls(
            window=model.front_end.window if model.front_end else None,
            vectors=len(model.vectors),
            table_bytes=model.table_bytes,
            flash_bytes=selection.meter.cost(selection.model).flash_bytes,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Fold(FoldModel):
    """That model, with how it did on its fold."""

    rows: int
    groups: list[str]
    accuracy: float

    @classmethod
    def tested(cls, model: FoldModel, outcomes: Outcomes) -> Fold:
        """With the figures of the fold's `outcomes`."""
        rows = outcomes.rows
        accuracy = float(np.mean(outcomes.answers.classes == rows.y))
        return cls(**model, rows=len(rows), groups=rows.present_groups, accuracy=accuracy)


Alignment = Callable[[Sequence[Outcomes], Sequence[Pace]], Sequence[Outcomes]]
"""Makes the outcomes of folds of recordings fit to be pooled."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings:
    """What the test rows say."""

    outcomes: Outcomes
    held_out: bool = True
    """False if a given model may have seen the test rows. Their labels are then its answers, and
    every accuracy is agreement with it."""
    robustness: Robustness
    left_out: list[Caught]
    """What a guard would catch of each class. Of folds, this and `robustness` are the first's."""
    noisy: NoisyAccuracy | None
    """Under the noise that was asked for."""
    folds: tuple[Fold, ...] = ()


@with_one_blas_thread
def findings_of(trial: Trial, workers: Workers, *, held_out: bool = True) -> Findings:
    """Of one test."""
    outcomes = Outcomes.of(trial.selection, trial.test, trial.own, workers)
    left_out = classes_left_out(trial.selection, trial.test, workers)
    if not held_out:
        trial = replace(trial, test=replace(trial.test, y=outcomes.reference_classes))
        outcomes = replace(outcomes, rows=trial.test)
    return Findings(
        outcomes=outcomes,
        held_out=held_out,
        robustness=trial.robustness(workers),
        left_out=left_out,
        noisy=trial.noisy(),
    )


@with_one_blas_thread
def pooled_findings(
    trials: Iterable[Trial], workers: Workers, aligned: Alignment | None = None
) -> Findings:
    """Of a trial for each fold. Each is let go before the next is asked for."""
    first = None
    outcomes, models, paces, noisy = [], [], [], []
    for trial in trials:
        if first is None:
            first = findings_of(trial, workers)
            own, under_noise = first.outcomes, first.noisy
        else:
            own = Outcomes.of(trial.selection, trial.test, trial.own, workers)
            under_noise = trial.noisy()
        outcomes.append(own.without_readings())
        models.append(FoldModel.of(trial.selection))
        if trial.pace:
            paces.append(trial.pace)
        if under_noise:
            noisy.append(under_noise)
    assert first is not None
    counted = aligned(outcomes, paces) if aligned else outcomes
    return replace(
        first,
        outcomes=Outcomes.pooled(counted),
        noisy=_mean(noisy, [len(each.rows) for each in counted]) if noisy else None,
        folds=tuple(map(Fold.tested, models, counted)),
    )


def _mean(noisy: Sequence[NoisyAccuracy], rows: Sequence[int]) -> NoisyAccuracy:
    pairs = [(each.model, each.reference) for each in noisy]
    return NoisyAccuracy(*np.average(pairs, axis=0, weights=rows).tolist())

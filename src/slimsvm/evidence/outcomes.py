"""What a model answered on test rows: all that the figures need, without the model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import copies_in
from slimsvm.designer.selection import Selection
from slimsvm.evidence.one_class_joining import OwnLabels, numbered_apart
from slimsvm.model.answers import Answers
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers


@dataclass(frozen=True, eq=False)
class Blame:
    """What made the caught anomalies of one kind strange, to one model."""

    kind: int
    """An index into the rows' own labels."""
    rows: int
    shares: dict[str, float]
    """By feature, its mean share of the strangeness."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcomes:
    """Test rows, and the answer that each got from a model that was chosen without it."""

    rows: Dataset
    """With the labels to score against. Those of several folds have no readings."""
    answers: Answers
    reference_classes: Ints
    """[row] the reference's answers."""
    reference_scores: Floats | None = None
    """[row] for a one-class model, how strange the reference finds it."""
    own: OwnLabels | None = None
    """For a one-class model, the rows' own labels."""
    blames: list[Blame] = field(default_factory=list)

    @classmethod
    def of(
        cls, selection: Selection, test: Dataset, own: OwnLabels | None, workers: Workers
    ) -> Outcomes:
        """Those of the chosen model and of its reference."""
        reference = selection.reference
        outcomes = cls(
            rows=test,
            answers=selection.model.answers(test.X, jobs=workers.jobs),
            reference_classes=reference.class_indices(test.X, workers.jobs),
        )
        if own is None:
            return outcomes
        caught = (test.y == 1) & (outcomes.answers.classes == 1)
        blames = [
            _blame(selection.model, int(kind), test.X[caught & (own.y == kind)])
            for kind in np.unique(own.y[caught])
        ]
        return replace(outcomes, reference_scores=reference.scores(test.X), own=own, blames=blames)

    def without_readings(self) -> Outcomes:
        """Small enough to keep for every fold. Copies stay known as such."""
        rows = self.rows
        bare = replace(rows, X=np.empty((len(rows), 0)), copies=copies_in(rows))
        return replace(self, rows=bare)

    def take(self, rows: Ints) -> Outcomes:
        """Those of the rows with the given indices."""
        return replace(
            self,
            rows=self.rows.take(rows),
            answers=Answers(**{name: each[rows] for name, each in vars(self.answers).items()}),
            reference_classes=self.reference_classes[rows],
            reference_scores=None if self.reference_scores is None else self.reference_scores[rows],
            own=self.own and replace(self.own, y=self.own.y[rows]),
        )

    @classmethod
    def pooled(cls, folds: Sequence[Outcomes]) -> Outcomes:
        """Those of folds `without_readings`, which number their groups and own labels alike."""
        first = folds[0]
        parts = [fold.rows for fold in folds]
        groups = [part.groups for part in parts if part.groups is not None]
        scores = [fold.reference_scores for fold in folds if fold.reference_scores is not None]
        rows = replace(
            first.rows,
            X=np.concatenate([part.X for part in parts]),
            y=np.concatenate([part.y for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
            groups=np.concatenate(groups) if groups else None,
            copies=numbered_apart(map(copies_in, parts)),
            timeline=None,
        )
        answers = {
            name: np.concatenate([getattr(fold.answers, name) for fold in folds])
            for name in vars(first.answers)
        }
        own = first.own
        if own:
            own = replace(own, y=np.concatenate([fold.own.y for fold in folds if fold.own]))
        return cls(
            rows=rows,
            answers=Answers(**answers),
            reference_classes=np.concatenate([fold.reference_classes for fold in folds]),
            reference_scores=np.concatenate(scores) if scores else None,
            own=own,
            blames=[blame for fold in folds for blame in fold.blames],
        )


def _blame(model: IntegerModel, kind: int, X: Floats) -> Blame:
    shares = model.blame(X).mean(axis=0).tolist()
    return Blame(kind, len(X), dict(zip(model.schema.features, shares, strict=True)))

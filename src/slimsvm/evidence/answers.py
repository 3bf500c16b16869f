"""What the test rows say of the answers beside the class: confidence, novelty and recalls."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.designer.covering import Coverer
from slimsvm.designer.request import Request
from slimsvm.designer.selection import Selection
from slimsvm.designer.steering import asked_recall
from slimsvm.errors import BudgetError
from slimsvm.evidence.outcomes import Blame, Outcomes
from slimsvm.model.confidence import CERTAIN
from slimsvm.model.decision import UNKNOWN
from slimsvm.runtime.arrays import Bools, Ints
from slimsvm.runtime.parallel import Workers
from slimsvm.runtime.record import Record
from slimsvm.stats.accuracy import Share, share_among, share_of
from slimsvm.stats.thresholds import area_under_curve

CONFIDENCE_BINS = 10
MOST_BLAMED = 3
LEAST_BLAME = 0.05
"""A feature is named if it bears so much of the strangeness, on average."""
MOST_LEFT_OUT = 40
"""Of more classes, evenly spaced ones are left out in turn."""
FEWEST_OTHER_ROWS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class ConfidenceEvidence(Record):
    """How the answers with each confidence fared. "Unknown" answers are left out."""

    calibration_error: float
    """The mean gap between confidence and accuracy over ten equal bins, in points."""
    confidences: list[int]
    """Those that occur, rising."""
    rows: list[int]
    right: list[int]
    """For each of them, its test rows and how many were right."""

    @classmethod
    def of(cls, confidence: Ints, right: Bools) -> ConfidenceEvidence:
        """Both are [row]."""
        bins = np.minimum(confidence * CONFIDENCE_BINS // CERTAIN, CONFIDENCE_BINS - 1)
        gaps = np.bincount(bins, np.where(right, CERTAIN, 0) - confidence)
        levels, level, rows = np.unique(confidence, return_inverse=True, return_counts=True)
        return cls(
            calibration_error=float(np.abs(gaps).sum() / len(bins)),
            confidences=levels.tolist(),
            rows=rows.tolist(),
            right=np.bincount(level[right], minlength=len(levels)).tolist(),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Caught(Record):
    """Of one kind of anomaly, or of one class if it had been left out of the guard."""

    label: str
    rows: int
    share: float
    auc: float
    """The chance that such a row is stranger than an ordinary test row."""
    features: list[str]
    """Those that made the caught rows strange, from the most blamed."""


@dataclass(frozen=True, eq=False, kw_only=True)
class NoveltyEvidence(Record):
    """How a one-class model or a guard did. The ordinary rows are the normal or the known ones."""

    asked: float
    false_alarms: Share
    """Of the ordinary test rows, those called anomalies or unknown."""
    accuracy_of_kept: float | None = None
    """A guarded classifier's, on the rows that it gave a class."""
    detection: Share | None = None
    """Of the test anomalies, if there are any."""
    auc: float | None = None
    reference_auc: float | None = None
    caught: list[Caught]


@dataclass(frozen=True, eq=False, kw_only=True)
class RecallEvidence(Record):
    """A recall target on the test rows. A share is None if it has no rows."""

    label: str
    asked: float
    recall: Share | None
    false_alarms: Share | None
    """Of the rows of other classes, those that got this one."""


@dataclass(frozen=True, eq=False, kw_only=True)
class AnswerEvidence:
    """Each is None or empty where the model does not give such answers."""

    confidence: ConfidenceEvidence | None
    novelty: NoveltyEvidence | None
    recalls: list[RecallEvidence]

    def check_recalls(self) -> None:
        """Raise BudgetError if the test rows refute a recall that validation had promised."""
        for target in self.recalls:
            if (found := target.recall) and found.interval[1] < target.asked:
                low, high = found.interval
                raise BudgetError(
                    f"{asked_recall(target.label, target.asked)} was met in validation, but the "
                    f"test rows refute it: their recall is {found.value:.1%} (95% interval "
                    f"{low:.1%} to {high:.1%}), and that is what can be had. Train on more groups "
                    "or rows like those"
                )


def answer_evidence(request: Request, outcomes: Outcomes, left_out: list[Caught]) -> AnswerEvidence:
    """`left_out` is what `classes_left_out` found."""
    test, answers = outcomes.rows, outcomes.answers
    answered = answers.classes != UNKNOWN
    right = answers.classes == test.y
    confidence = None
    if not request.anomaly and answered.any():
        confidence = ConfidenceEvidence.of(answers.confidence[answered], right[answered])
    novelty = None
    if request.false_alarms:
        novelty = _of_anomalies(outcomes, request.false_alarms)
    elif asked := request.unknown:
        novelty = NoveltyEvidence(
            asked=asked,
            false_alarms=share_of(~answered, test),
            accuracy_of_kept=float(right[answered].mean()) if answered.any() else None,
            caught=left_out,
        )
    labels = test.schema.labels
    recalls = [
        RecallEvidence(
            label=str(labels[index]),
            asked=target,
            recall=share_among(test.y == index, right, test),
            false_alarms=share_among(test.y != index, answers.classes == index, test),
        )
        for index, target in request.priorities.recall_targets(labels).items()
    ]
    return AnswerEvidence(confidence=confidence, novelty=novelty, recalls=recalls)


def _of_anomalies(outcomes: Outcomes, asked: float) -> NoveltyEvidence:
    test, answers, own = outcomes.rows, outcomes.answers, outcomes.own
    by_reference = outcomes.reference_scores
    normal, alarms = test.y == 0, answers.classes == 1
    false_alarms = share_among(normal, alarms, test)
    assert own is not None
    assert by_reference is not None
    assert false_alarms is not None
    if normal.all():
        return NoveltyEvidence(asked=asked, false_alarms=false_alarms, caught=[])
    novelty = answers.novelty.astype(np.float64)
    caught = []
    for kind in np.unique(own.y[~normal]):
        rows = own.y == kind
        caught.append(
            Caught(
                label=str(own.labels[kind]),
                rows=int(rows.sum()),
                share=float(alarms[rows].mean()),
                auc=area_under_curve(novelty[normal], novelty[rows]),
                features=_most_blamed([each for each in outcomes.blames if each.kind == kind]),
            )
        )
    return NoveltyEvidence(
        asked=asked,
        false_alarms=false_alarms,
        detection=share_among(~normal, alarms, test),
        auc=area_under_curve(novelty[normal], novelty[~normal]),
        reference_auc=area_under_curve(by_reference[normal], by_reference[~normal]),
        caught=caught,
    )


def _most_blamed(blames: Sequence[Blame]) -> list[str]:
    rows = sum(blame.rows for blame in blames)
    shares: dict[str, float] = defaultdict(float)
    for blame in blames:
        for feature, share in blame.shares.items():
            shares[feature] += share * blame.rows / rows
    ranked = sorted(shares, key=lambda feature: -shares[feature])[:MOST_BLAMED]
    return [each for each in ranked if shares[each] >= min(LEAST_BLAME, shares[ranked[0]])]


def classes_left_out(selection: Selection, test: Dataset, workers: Workers) -> list[Caught]:
    """Each is new to a guard of the same size, which turns away the asked share of other rows.

    There are none for a model without a guard.
    """
    guarded, training, rate = selection.guarded, selection.training, selection.request.unknown
    if guarded is None or rate is None:
        return []

    def left_out(label: int) -> Caught | None:
        usual_rows = test.X[test.y != label]
        strange_rows = np.vstack([training.X[training.y == label], test.X[test.y == label]])
        others = training.take(np.flatnonzero(training.y != label))
        if min(len(others), len(usual_rows)) < FEWEST_OTHER_ROWS or not len(strange_rows):
            return None
        coverer = Coverer(
            training=others,
            offer=guarded.offer,
            seed=selection.request.seed,
            workers=workers,
        )
        guard = coverer.without_threshold(guarded.shape)
        usual, strange = guard.scores(usual_rows), guard.scores(strange_rows)
        return Caught(
            label=str(training.schema.labels[label]),
            rows=len(strange),
            share=float(np.mean(strange > np.quantile(usual, 1 - rate))),
            auc=area_under_curve(usual, strange),
            features=[],
        )

    labels = range(0, training.classes, 1 + (training.classes - 1) // MOST_LEFT_OUT)
    return [each for each in workers.map(left_out, labels, "Leaving out each class") if each]

"""Moving a model's thresholds, by its out-of-fold scores, to suit class weights and recalls.

Training with weights moves a boundary less than it should, since a model is surer of its own rows
than of new ones. So each class gets a favour, which is added to its score.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.designer.priorities import Priorities
from slimsvm.designer.validation import Scores
from slimsvm.errors import BudgetError, option
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.stats.odds import fit_odds
from slimsvm.stats.thresholds import HeldValues, least_assured_share

MOST_FALSE_ALARMS = 0.5
"""A recall that takes a larger share of the other rows is no use, and counts as out of reach."""
SWEEPS = 8
"""Over the classes with targets, since each one's favour takes rows from the others."""
TOLERANCE = 1e-3
"""Of the median lead."""
LEAST_SLOPE = 0.1
"""In log-odds for the median lead. Scores that say less than this give no ground for a favour."""
BISECTIONS = 10

Model = TypeVar("Model", KernelModel, IntegerModel)


def favoured(model: Model, favours: Floats) -> Model:
    """The model with each class's `favours` [class] added to its scores."""
    added = model.rule.favouring(favours)
    if isinstance(model, KernelModel):
        return replace(model, bias=model.bias + added)
    source = favoured(model.source, favours)
    steps = np.rint(added / model.score_unit).astype(np.int64)
    return replace(model, source=source, head=replace(model.head, bias=model.bias + steps))


@dataclass(frozen=True, eq=False)
class Steered:
    """One model's favours [class], and its out-of-fold scores with them."""

    favours: Floats
    scores: Scores
    miss: str | None
    """Why it cannot meet the recall targets, if it cannot."""


def check_enough_rows(training: Dataset, priorities: Priorities) -> None:
    """Raise BudgetError if a class has too few rows to show its recall, whatever the model."""
    labels = training.schema.labels
    for index, target in priorities.recall_targets(labels).items():
        rows = int(training.class_counts[index])
        if target > (most := 1 - least_assured_share(rows)):
            raise BudgetError(
                f"{asked_recall(labels[index], target)} cannot be shown: {rows:,} training rows of "
                f"that class can show a recall of at most {np.floor(1000 * most) / 1000:.1%}, even "
                "with no miss among them. Record more, or ask for that"
            )


def asked_recall(label: object, target: float) -> str:
    """The option, for a message."""
    return option("min_recall", f"{label}={100 * target:g}%")


@dataclass(frozen=True, eq=False)
class Steering:
    """Steers the models of one validation.

    Parameters
    ----------
    training : With the weights by which errors are judged.
    rows : [validated row] indices into it.
    priorities : The user's.
    """

    training: Dataset
    rows: Ints
    priorities: Priorities

    @cached_property
    def _truth(self) -> Ints:
        return self.training.y[self.rows]

    @cached_property
    def _targets(self) -> dict[int, float]:
        return self.priorities.recall_targets(self.training.schema.labels)

    def steer(self, scores: Scores) -> Steered:
        """For a model whose likes in the folds gave these scores."""
        return self._meeting(self._targets, scores)

    def _meeting(self, targets: dict[int, float], scores: Scores) -> Steered:
        whole, rule = scores.whole, scores.rule
        assert whole is not None
        assert rule is not None
        typical = float(np.median(scores.leads)) or 1.0
        favours: Floats = np.zeros(rule.classes)
        if self.priorities.has_costs:
            # The winner's margin and its rival's are opposite, so they lie two leads apart.
            odds = fit_odds(rule.margins(whole) / 2, self._truth, self.training.weights[self.rows])
            favours = odds.offsets / max(odds.slope, LEAST_SLOPE / typical)

        def shortfall(index: int) -> tuple[float, Floats]:
            margins = rule.margins(whole + rule.favouring(favours))[:, index]
            return self._needed(index, targets[index], margins), margins

        # Recall to spare is traded for fewer false alarms, unless a new group might need it.
        if self.priorities.counts_only_false_alarms(rule.classes) and self.training.groups is None:
            for index in targets:
                needed, margins = shortfall(index)
                # Recall is not given up for nothing, once no false alarm is left.
                enough = min(0.0, -margins[self._truth != index].max() - TOLERANCE * typical)
                favours[index] += max(needed, enough)
        for _ in range(SWEEPS):
            for index in targets:
                favours[index] += max(0.0, shortfall(index)[0])

        steered = whole + rule.favouring(favours)
        answers = rule.decide(steered)
        miss = None
        if any(shortfall(index)[0] > TOLERANCE * typical for index in targets):
            miss = "cannot meet all the recall targets at once"
        elif targets and (rate := self._false_alarms(answers)) > MOST_FALSE_ALARMS:
            miss = f"needs false alarms on {rate:.0%} of the other rows for that recall"
        return Steered(favours, Scores(answers, rule.leads(steered, answers)), miss)

    def _needed(self, index: int, target: float, margins: Floats) -> float:
        """What a class must gain for its recall to be assured; negative if it has some to spare."""
        rows = self.rows[self._truth == index]
        if not len(rows):
            label = str(self.training.schema.labels[index])
            raise BudgetError(
                f"the recall of class {label!r} cannot be shown, since all its training rows are "
                "from one group. Record it in more"
            )
        groups = None if self.training.groups is None else self.training.groups[rows]
        held = HeldValues(-margins[self._truth == index], len(np.unique(rows)), groups)
        return held.passed_by_at_most(1 - target)

    def _false_alarms(self, answers: Ints) -> float:
        """The share of the rows without a target that get a class with one."""
        others = ~np.isin(self._truth, [*self._targets])
        return float(np.isin(answers[others], [*self._targets]).mean()) if others.any() else 0.0

    def out_of_reach(self, scores: Scores) -> BudgetError:
        """The error for targets that no model meets, with what the model of these scores can."""
        reached, missed = 0.0, 1.0
        for _ in range(BISECTIONS):
            share = (reached + missed) / 2
            lowered = {index: share * target for index, target in self._targets.items()}
            if self._meeting(lowered, scores).miss:
                missed = share
            else:
                reached = share
        labels = self.training.schema.labels
        asked = " and ".join(
            asked_recall(labels[at], target) for at, target in self._targets.items()
        )
        possible = ", ".join(
            f"{np.floor(100 * reached * target):.0f}% for {str(labels[at])!r}"
            for at, target in self._targets.items()
        )
        return BudgetError(
            f"no model meets {asked} on new rows, with a margin for chance and for how groups "
            f"differ. The reference SVM {self.steer(scores).miss}. The most that can be had "
            f"is a recall of {possible}"
        )

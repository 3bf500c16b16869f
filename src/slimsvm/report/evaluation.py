"""The figures of a model on new data, and the lines that show them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slimsvm.evidence.drift import Drift, DriftKind
from slimsvm.evidence.evaluation import Scored
from slimsvm.model.integer_model import IntegerModel
from slimsvm.report.lines import as_text
from slimsvm.report.scores import confusion_lines, group_lines, lowest_first
from slimsvm.report.words import Line, counted, some, under, with_interval
from slimsvm.runtime.record import Record
from slimsvm.stats.accuracy import GroupAccuracy, Share

MOST_DRIFTED = 8


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Evaluation(Record):
    """What `slimsvm.evaluate` returns, by attribute or by key. It prints as the command does.

    Shares are fractions. docs/commands.md explains each figure.
    """

    rows: int
    window: int | None
    classes: list[str]
    new_labels: list[str]
    accuracy: float
    interval: list[float]
    balanced_accuracy: float
    known_accuracy: float | None
    recall: list[float | None]
    confusion: list[list[int]]
    unknown_rows: list[int] | None
    group_column: str | None
    by_group: list[GroupAccuracy]
    false_alarms: Share | None
    detection: Share | None
    caught: dict[str, float]
    flagged: float | None
    flags: dict[str, int] | None
    drift: list[Drift] | None
    notes: list[str]

    @classmethod
    def of(cls, scored: Scored, notes: Sequence[str] = ()) -> Evaluation:
        """With these `notes` before its own."""
        model, rows, accuracy = scored.model, scored.rows, scored.accuracy
        integer = model if isinstance(model, IntegerModel) else None
        classes = [str(label) for label in rows.schema.labels]
        known = rows.y < model.rule.classes
        right = scored.classes == rows.y
        caveats = []
        if rows.groups is not None:
            caveats = accuracy.caveats("blocks" if rows.ordered else "groups")
        return cls(
            rows=len(rows),
            window=integer.front_end.window if integer and integer.front_end else None,
            classes=classes,
            new_labels=classes[model.rule.classes :],
            accuracy=accuracy.value,
            interval=list(accuracy.interval),
            balanced_accuracy=accuracy.balanced,
            known_accuracy=float(right[known].mean()) if known.any() else None,
            recall=accuracy.recall,
            confusion=accuracy.confusion.tolist(),
            unknown_rows=accuracy.unknown.tolist() if integer and integer.guard else None,
            group_column=rows.group_column,
            by_group=scored.groups,
            false_alarms=scored.alarms(truth=0),
            detection=scored.alarms(truth=1),
            caught=scored.caught,
            flagged=None if scored.flags is None else float(np.mean(scored.flags > 0)),
            flags=scored.flag_counts,
            drift=scored.drift,
            notes=[*notes, *scored.notes, *caveats],
        )

    @property
    def _unit(self) -> str:
        return "windows" if self.window else "rows"

    def lines(self) -> list[Line]:
        """What `slimsvm evaluate` prints."""
        is_one_class = bool(self.false_alarms or self.detection)
        answers = len(self.classes) - len(self.new_labels)
        return [
            *(self._alarm_lines() if is_one_class else self._accuracy_lines()),
            *confusion_lines(self.classes, self.confusion, self.unknown_rows, answers=answers),
            *group_lines(self.by_group, self.group_column, self._unit, one_class=is_one_class),
            *self._sensor_lines(),
            *(("Note", note) for note in self.notes),
        ]

    def __repr__(self) -> str:
        return as_text(self.lines())

    def _accuracy_lines(self) -> list[Line]:
        accuracy = with_interval(self.accuracy, self.interval)
        rows = counted(self.rows, "window" if self.window else "row")
        lines = [("Accuracy", f"{accuracy} on {rows}")]
        if self.new_labels:
            text = (
                f"the model has no class {some(self.new_labels)}: those {self._unit} count as wrong"
            )
            if self.known_accuracy is not None:
                text += f". Of the others, {self.known_accuracy:.1%} are right"
            lines.append(("New", text))
        if self.caught:
            lines.append(("Unknown", f"turned away: {lowest_first(self.caught.items())}"))
        return [*lines, ("Recall", lowest_first(zip(self.classes, self.recall, strict=True)))]

    def _alarm_lines(self) -> list[Line]:
        false = f"not known, since no {self._unit} are normal"
        if alarms := self.false_alarms:
            share = with_interval(alarms.value, alarms.interval)
            false = f"{share} false, on {alarms.rows:,} normal {self._unit}"
        caught = [f"not known, since no {self._unit} are anomalies"]
        if found := self.detection:
            share = with_interval(found.value, found.interval)
            caught = [
                f"{share} of {found.rows:,} anomalous {self._unit}",
                lowest_first(self.caught.items()),
            ]
        return [("Alarms", false), *under("Caught", caught)]

    def _sensor_lines(self) -> list[Line]:
        if self.flagged is None or self.flags is None:
            return [("Drift", "not known: a real-valued model has no flags and no training range")]
        flagged = f"{self.flagged:.1%} of the {self._unit}"
        if counts := [f"{count:,} {name}" for name, count in self.flags.items() if count]:
            flagged += f": {', '.join(counts)}"
        return [("Flagged", flagged), *under("Drift", self._drift_texts())]

    def _drift_texts(self) -> list[str]:
        if self.drift is None:
            return [f"not known: too few {self._unit} are of a class that was trained on"]
        texts = [f"{each.feature}: {_drift_words(each)}" for each in self.drift[:MOST_DRIFTED]]
        if (more := len(self.drift) - MOST_DRIFTED) > 0:
            texts.append(f"and {more} more, which the JSON lists")
        return texts or ["none found"]


def _drift_words(drift: Drift) -> str:
    low, high = drift.training_range
    trained = f"its training range, {low:.4g} to {high:.4g}"
    match drift.kind:
        case DriftKind.MISSING:
            return "always missing"
        case DriftKind.STUCK if drift.median is not None:
            return f"always {drift.median:.4g}, where training had {low:.4g} to {high:.4g}"
        case DriftKind.MOVED:
            way = "up" if drift.shift > 0 else "down"
            return f"moved {way} by at least {abs(drift.shift):.0%} of {trained}"
    return f"{drift.outside:.0%} lie outside {trained}"

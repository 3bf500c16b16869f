"""What the user says of the classes: what a miss of each costs, and the recall that it needs."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.one_class import is_among, listed_labels
from slimsvm.data.schema import Label
from slimsvm.errors import InputError, option
from slimsvm.runtime.arrays import Floats

ByClass = Mapping[Label, float | str] | str | Sequence[str] | None
"""A value for each of some labels, or texts such as "fault=20" and "a=2,b=3"."""

MOST_WEIGHT = 1e4
RECALL_EMPHASIS = 2.0
"""In training, a class with a recall target counts as this many classes of its size or the mean."""
UNCOUNTED = 1e-6
"""The weight of a class whose misses are no loss, since its recall is fixed."""
_BALANCED = "balanced"
_PAIR = re.compile(r"(.+?)=\s*([-+.\de]+\s*%?)\s*(?:,|$)", re.S)


def parse_share(name: str, given: float | str) -> float:
    """The value of the option `name`, such as "5%" or 0.05, as a fraction between 0 and 1."""
    text = str(given).strip()
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = math.nan
    if not 0 < share < 1:
        raise InputError(
            f"{option(name)} takes a share above 0 and below 100%, written as 5% or 0.05, and not "
            f"{given!r}"
        )
    return share


def _pairs(name: str, given: ByClass, example: str) -> list[tuple[Label, float | str]]:
    if given is None or isinstance(given, Mapping):
        return list((given or {}).items())
    pairs: list[tuple[Label, float | str]] = []
    for text in [given] if isinstance(given, str) else given:
        if _PAIR.sub("", str(text)) or not text:
            raise InputError(f"{option(name, text)}: write it as {example}")
        pairs += [(label.strip(), value) for label, value in _PAIR.findall(text)]
    return pairs


def _weight(given: float | str) -> float:
    try:
        weight = float(given)
    except (TypeError, ValueError):
        weight = math.nan
    if not 1 / MOST_WEIGHT <= weight <= MOST_WEIGHT:
        raise InputError(
            f"{option('class_weight')} takes weights from {1 / MOST_WEIGHT:g} to {MOST_WEIGHT:g}, "
            f"and not {given!r}"
        )
    return weight


@dataclass(frozen=True, kw_only=True)
class Priorities:
    """Classes go by their labels, as the user wrote them."""

    balanced: bool = False
    """Every class has the same total weight, before `weights`."""
    weights: Sequence[tuple[Label, float]] = ()
    recalls: Sequence[tuple[Label, float]] = ()

    @classmethod
    def parse(cls, class_weight: ByClass, min_recall: ByClass) -> Priorities:
        """From the two options. `class_weight` may also be "balanced"."""
        balanced = False
        if class_weight is not None and not isinstance(class_weight, Mapping):
            texts = [class_weight] if isinstance(class_weight, str) else class_weight
            balanced = _BALANCED in texts
            class_weight = [text for text in texts if text != _BALANCED]
        weights = _pairs("class_weight", class_weight, "fault=20, or as 'balanced'")
        recalls = _pairs("min_recall", min_recall, "fault=98%")
        return cls(
            balanced=balanced,
            weights=[(label, _weight(value)) for label, value in weights],
            recalls=[(label, parse_share("min_recall", value)) for label, value in recalls],
        )

    def __bool__(self) -> bool:
        return self.has_costs or bool(self.recalls)

    @property
    def has_costs(self) -> bool:
        """Whether some misses count for more than others."""
        return self.balanced or bool(self.weights)

    def check(self, labels: Sequence[Label]) -> None:
        """Raise InputError unless every class that is named is one of the `labels`, once."""
        _by_index("class_weight", self.weights, labels)
        self.recall_targets(labels)

    def recall_targets(self, labels: Sequence[Label]) -> dict[int, float]:
        """By class index."""
        return _by_index("min_recall", self.recalls, labels)

    def class_weights(self, labels: Sequence[Label]) -> dict[int, float]:
        """Those that were named, by class index."""
        return _by_index("class_weight", self.weights, labels)

    def costs(self, data: Dataset) -> Floats:
        """[class] what a miss of one row costs."""
        costs = _evening(data) if self.balanced else np.ones(data.classes)
        for index, weight in self.class_weights(data.schema.labels).items():
            costs[index] *= weight
        return costs

    def to_train(self, data: Dataset) -> Dataset:
        """With the weights by which the reference is trained, and the small models learn."""
        if not self:
            return data
        factors = self.costs(data)
        for index in self.recall_targets(data.schema.labels):
            factors[index] = max(factors[index], RECALL_EMPHASIS * max(1, _evening(data)[index]))
        return data.weighted(factors)

    def counts_only_false_alarms(self, classes: int) -> bool:
        """Whether nothing is asked of some classes but their recall, so that the rest is loss."""
        return not self.has_costs and 0 < len(self.recalls) < classes

    def to_judge(self, data: Dataset) -> Dataset:
        """With the weights by which an error counts in the choice."""
        if not self:
            return data
        factors = self.costs(data)
        if self.counts_only_false_alarms(data.classes):
            factors[[*self.recall_targets(data.schema.labels)]] = UNCOUNTED
        return data.weighted(factors)


def _evening(data: Dataset) -> Floats:
    """[class] the factors that give each the mean class's total weight."""
    totals = np.bincount(data.y, data.natural_weights, data.classes)
    mean = totals[totals > 0].mean()
    return np.asarray(mean / np.where(totals > 0, totals, mean))


def _by_index(
    name: str, pairs: Sequence[tuple[Label, float]], labels: Sequence[Label]
) -> dict[int, float]:
    found: dict[int, float] = {}
    for label, value in pairs:
        spelled = [at for at, each in enumerate(labels) if str(each) == str(label)]
        meant = spelled or [at for at, each in enumerate(labels) if is_among(label, [each])]
        if not meant:
            raise InputError(
                f"{option(name)} names the class {str(label)!r}, but the data has "
                f"{listed_labels(labels)}"
            )
        if meant[0] in found:
            raise InputError(f"{option(name)} names the class {str(label)!r} twice")
        found[meant[0]] = value
    return found

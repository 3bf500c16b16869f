"""Placing a model's features in a file when there are no names to go by.

The count of columns allows a few layouts. Each is held against the file's first rows, and unless
exactly one is left, the user is asked.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.columns import find_column
from slimsvm.data.read.table import LABEL_NAMES, Table
from slimsvm.data.schema import ONE_CLASS_LABELS, Further, Schema
from slimsvm.data.spelling import meaning
from slimsvm.errors import InputError, option
from slimsvm.limits import MOST_CLASSES
from slimsvm.runtime.arrays import Floats

TrainingRange = tuple[Floats, Floats]
"""Each feature's least and greatest reading in training."""

_FEWEST_EVEN_STEPS = 2
_FEWEST_RISING_STEPS = 7
_CLOCK_JITTER = 0.2
_FEWEST_LABELS = 3
"""Rows, before a column is taken for the label because a measurement would not hit its values."""


@dataclass(frozen=True)
class _Placement:
    """One way to read the table's columns."""

    features: list[str]
    label: str | None = None
    places: dict[str, str] = field(default_factory=dict)


class _Evidence:
    """What the first rows say for or against a placement."""

    def __init__(self, table: Table, schema: Schema, training_range: TrainingRange | None) -> None:
        self.table = table
        self.training_range = training_range
        self.any_labels = schema.labels == ONE_CLASS_LABELS
        """A one-class model does not know what its data calls the classes."""
        meanings = map(meaning, schema.labels)
        self.label_values = [value for value in meanings if isinstance(value, float)]

    def _values(self, name: str) -> Floats:
        return self.table.parsed(self.table.sample[name])[0].dropna().to_numpy(np.float64)

    def _is_text(self, name: str) -> bool:
        return self.table.holds_text(self.table.sample[name])

    def holds_labels(self, name: str) -> bool:
        """Whether most of a column's numbers are labels of the model."""
        known = np.isin(self._values(name), self.label_values)
        return bool(2 * known.sum() > len(known))

    def could_be_label(self, name: str) -> bool:
        """Rows to predict may have a placeholder there: nothing, or one whole number throughout."""
        if self._is_text(name) or self.holds_labels(name):
            return True
        values = self._values(name)
        if self.any_labels:
            return bool(np.all(values % 1 == 0) and len(np.unique(values)) <= MOST_CLASSES)
        return not len(values) or (len(values) > 1 and np.ptp(values) == 0 and values[0] % 1 == 0)

    def is_numeric(self, placement: _Placement) -> bool:
        """Whether no feature would be a column of text."""
        return not any(map(self._is_text, placement.features))

    def in_range(self, placement: _Placement) -> bool:
        """False if most readings of some feature would lie outside its training range."""
        if self.training_range is None:
            return True
        for name, low, high in zip(placement.features, *self.training_range, strict=False):
            values = self._values(name)
            if 2 * np.sum((values < low) | (values > high)) > len(values):
                return False
        return True

    def measures_a_label(self, placement: _Placement, label: str | None) -> bool:
        """Whether a feature that had fractions in training would hold nothing but labels."""
        if self.training_range is None or label is None or label not in placement.features:
            return False
        at = placement.features.index(label)
        fractional = any(ends[at] % 1 for ends in self.training_range if np.isfinite(ends[at]))
        known = np.isin(self._values(label), self.label_values)
        return bool(fractional and len(known) >= _FEWEST_LABELS and known.all())

    def counts(self, name: str) -> bool:
        """Whether a column rises as a clock or a row number does."""
        steps = np.diff(self._values(name))
        if len(steps) < _FEWEST_EVEN_STEPS or not np.all(np.isfinite(steps) & (steps > 0)):
            return False
        even = np.ptp(steps) <= _CLOCK_JITTER * np.median(steps)
        return bool(even or len(steps) >= _FEWEST_RISING_STEPS)


def _set_aside(table: Table, schema: Schema, options: ColumnOptions) -> tuple[str | None, set[str]]:
    """The label, if an option or its name tells, and all columns that are known not to be read."""

    def find(given: str | None, keyword: str) -> str | None:
        if not given or (not table.named and given in schema.columns and not given.isdecimal()):
            return None  # it names a column of the training file
        return find_column(table, given, keyword)

    labels = [find(options.label, "label")]
    labels += [name for name in table.names if table.named and name.lower() in LABEL_NAMES]
    others = [find(options.group, "group"), *(find(name, "ignore") for name in options.ignore)]
    return next(filter(None, labels), None), set(filter(None, labels + others))


def _as_in_training(table: Table, schema: Schema) -> list[_Placement]:
    """The training file's columns, with or without the label. If it had none, one comes last."""
    unlabelled = [name for name in schema.columns if name != schema.label_column]
    had_label = schema.label_column in schema.columns
    labelled = schema.columns if had_label else (*schema.columns, schema.label_column)
    placements = []
    for columns in (labelled, unlabelled):
        if len(columns) == len(table.names) and set(schema.features) <= set(columns):
            places = dict(zip(columns, table.names, strict=True))
            features = [places[name] for name in schema.features]
            placements.append(_Placement(features, places.get(schema.label_column), places))
    return placements


def _span(table: Table, features: list[str]) -> str:
    numbers = [table.names.index(name) + 1 for name in features]
    if len(numbers) > 2 and numbers == list(range(numbers[0], numbers[-1] + 1)):
        return f"columns {numbers[0]} to {numbers[-1]}"
    more = ", ..." if len(numbers) > 8 else ""
    return f"column{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:8]))}{more}"


def _doubt(table: Table, placements: list[_Placement]) -> InputError:
    def choice(placement: _Placement) -> str:
        read = set(placement.features)
        options = [
            option("label" if name == placement.label else "ignore", number)
            for number, name in enumerate(table.names, 1)
            if name not in read
        ]
        return f"{_span(table, placement.features)} (give {' '.join(options[:8])})"

    return InputError(
        f"no names say which columns of {table.path} the model reads. They may be "
        + " or ".join(map(choice, placements))
    )


def _settled(placements: list[_Placement], evidence: _Evidence) -> list[_Placement]:
    """Those that the rows leave standing. Weaker signs only choose among several."""
    if not any(map(evidence.is_numeric, placements)):
        return placements[:1]  # reading it names the text and its line
    left = [
        each
        for each in placements
        if evidence.is_numeric(each) and (each.label is None or evidence.could_be_label(each.label))
    ]
    if len(left) > 1:
        left = [each for each in left if evidence.in_range(each)] or left
    labels = [each.label for each in left]
    return [
        each for each in left if not any(evidence.measures_a_label(each, name) for name in labels)
    ] or left


def _may_be_shifted(chosen: _Placement, shifted: _Placement, evidence: _Evidence) -> bool:
    """Whether what was taken for the first feature may be a clock or an id before them."""
    if chosen.features[0] in shifted.features:
        return False
    if not evidence.is_numeric(shifted) or not evidence.in_range(shifted):
        return False
    return not evidence.in_range(chosen) or evidence.counts(chosen.features[0])


def _features_first(
    rest: list[str], schema: Schema, evidence: _Evidence, *, label: str | None, labelled: bool
) -> _Placement | None:
    """The features and then the label. `rest` are the columns that are not set aside."""
    surplus = len(rest) - len(schema.features)
    if schema.further is Further.REFUSED:
        return _Placement(rest[:-1], rest[-1]) if surplus == 1 and not label else None
    if surplus < 0:
        return None
    # A LIBSVM model takes any number of further features, so the last column may be one.
    ends_in_label = not label and (labelled or evidence.could_be_label(rest[-1]))
    return _Placement(rest[:-1], rest[-1]) if ends_in_label else _Placement(rest)


def match_by_position(
    table: Table,
    schema: Schema,
    options: ColumnOptions,
    *,
    training_range: TrainingRange | None,
    labelled: bool,
) -> tuple[list[str], dict[str, str]]:
    """As `match_columns`, for a table or a model without names."""
    label, aside = _set_aside(table, schema, options)
    rest = [name for name in table.names if name not in aside]
    count = len(schema.features)
    if len(rest) == count:
        return rest, dict(zip(schema.features, rest, strict=True))

    evidence = _Evidence(table, schema, training_range)
    placements = [
        each
        for each in _as_in_training(table, schema)
        if aside.isdisjoint(each.features) and (each.label or not labelled)
    ]
    plain = _features_first(rest, schema, evidence, label=label, labelled=labelled)
    if plain and all(each.features != plain.features for each in placements):
        placements.append(plain)
    if not placements:
        others = f": name the others with {option('ignore')} or {option('label')}"
        advice = others if len(rest) > count else ""
        raise InputError(
            f"{table.path} has {len(table.names)} columns, {len(rest)} of which could be read, "
            f"but the model reads {count} features{advice}"
        )

    # Loggers often write the time first. That layout is never assumed, but it is not overlooked.
    rivals = []
    if len(rest) == count + 1 and not labelled and all(p.features != rest[1:] for p in placements):
        rivals.append(_Placement(rest[1:]))
    left = _settled(placements, evidence)
    if len(left) == 1 and not any(_may_be_shifted(left[0], each, evidence) for each in rivals):
        return left[0].features, left[0].places
    raise _doubt(table, (left or placements) + rivals)

"""Columns that say where a row came from.

A source is a subject, an animal, a sensor or a session. Its values repeat, and the readings of one
value are alike in a way that the size of the value does not explain: source 7 is no more like
source 8 than like any other. With a measurement, near values go with near readings.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slimsvm.data.copies import exact_copies
from slimsvm.data.geometry import standardised
from slimsvm.data.read.column import FEWEST_TO_JUDGE, Column
from slimsvm.data.splits import FEWEST_GROUPS
from slimsvm.runtime.arrays import Floats, Ints

GROUP_NAME = re.compile(
    r"(subject|session|batch|group|participant|patient|person|user|recording|trial)"
    r"[ _.-]?(id|no|nr|num|number|name)?",
    re.I,
)
SOURCE_ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|uuid)|file[ _]?(name)?)|.*[a-z]I[dD]")
FEWEST_SCATTERED = 5
"""Fewer values than this, in no order, are taken for a category such as the sex or the gear."""
FEWEST_EVEN = 8
"""Values, before it means anything that they come equally often."""
CROWDED = 5
"""Rows of a value that is no outlier of its class."""
CLOSER = 0.8
"""Readings cluster if their squared distances shrink to this share."""
MOST_BY_ORDER = 0.3
"""Of that gain, the share that the next value of a source may have too."""
MUCH_CLOSER = 0.25
"""As `CLOSER`, for values of unlike sizes, which a count of events has too."""
LIKE_SIZES = 2.5
SIGNIFICANT = 4.0
"""Standard errors."""
MOST_STRAYS = 0.02
"""Rows of another class than their value's, as a share of those that chance would give. One
is always allowed, where chance would give many."""
LEAST_SQUARE = 0.01
"""Of a feature's variance: a floor, so that equal rows do not count without bound."""
MOST_PAIRS = 3000


@dataclass(frozen=True, eq=False)
class Readings:
    """Columns of numbers, by which a suspect is judged."""

    columns: Sequence[Column]
    y: Ints

    @cached_property
    def _plain(self) -> list[Column]:
        """Those that are least likely to be sources themselves."""
        suspects = (Suspect(column, self.y, self) for column in self.columns)
        return [each.column for each in suspects if not (each.has_a_sources_name or each.is_held)]

    @cached_property
    def _points(self) -> Floats:
        return standardised(self._values(self._plain))

    def _values(self, columns: Sequence[Column]) -> Floats:
        return np.column_stack([column.values for column in columns] or [np.zeros(len(self.y))])

    def apart(self, first: Ints, second: Ints, without: Column) -> Floats:
        """[pair of rows] the logarithm of their squared distance, so that a spike counts little."""
        steps = self._points.take(first, axis=0) - self._points.take(second, axis=0)
        features = steps.shape[1]
        if without in self._plain:
            steps[:, self._plain.index(without)] = 0
            features -= 1
        floor = LEAST_SQUARE * max(features, 1)
        return np.asarray(np.log(np.einsum("ij,ij->i", steps, steps).astype(float) + floor))

    def share_a_scale_with(self, column: Column) -> bool:
        """Whether two others have the very same values as the column, as ratings have."""
        others = (other for other in self.columns if other is not column)
        return sum(np.array_equal(other.distinct, column.distinct) for other in others) >= 2

    @cached_property
    def originals(self) -> Ints:
        """[row] a number that exact copies share."""
        return exact_copies(self._values(self.columns))

    @property
    def copied_rows(self) -> int:
        """How many rows repeat an earlier one."""
        return len(self.y) - 1 - int(self.originals.max())


@dataclass(frozen=True, eq=False)
class Suspect:
    """A column with repeated values, and the tests of whether it is a source."""

    column: Column
    y: Ints
    readings: Readings

    @property
    def count(self) -> int:
        """Of its distinct values."""
        return len(self.column.counts)

    @cached_property
    def runs(self) -> int:
        """How many stretches of one value it has in the file."""
        values = self.column.values
        missing = np.isnan(values)
        changes = (values[1:] != values[:-1]) & ~(missing[1:] & missing[:-1])
        return 1 + int(np.count_nonzero(changes))

    @cached_property
    def by_class(self) -> Ints:
        """[value, class] counts of rows."""
        codes, classes = self.column.codes, self.y.max() + 1
        cells = np.bincount(codes * classes + self.y, minlength=(codes.max() + 1) * classes)
        return cells.reshape(-1, classes)

    @property
    def has_a_sources_name(self) -> bool:
        """It is called a subject or an id, and is no measurement that is merely called so."""
        column = self.column
        if column.is_called(GROUP_NAME):
            return column.is_whole or self.count <= len(self.y) / 2
        return column.is_called(SOURCE_ID_NAME) and column.is_whole

    @cached_property
    def is_pure(self) -> bool:
        """Whether each value belongs to one class, and more than chance would explain."""
        commonest = np.bincount(self.y).max() / len(self.y)
        repeats = len(self.y) - len(self.by_class)
        strays = len(self.y) - self.by_class.max(axis=1).sum()
        by_chance = (1 - commonest) * repeats
        if strays > max(MOST_STRAYS * by_chance, int(by_chance >= FEWEST_TO_JUDGE)):
            return False
        return bool((1 - commonest) * self._own_repeats >= FEWEST_TO_JUDGE / 2)

    @cached_property
    def is_held(self) -> bool:
        """Whether it keeps each value for a stretch of rows, and does not wander between near
        values as a slow sensor does."""
        if self.count > len(self.y) / 2 or self.runs > len(self.y) / 2:
            return False
        if self.runs > self._runs_by_chance / 2:
            return False
        steps = np.diff(self.column.codes)
        steps = steps[steps != 0]
        wanders = np.mean(np.abs(steps) == 1) > 0.7 and 0.2 < np.mean(steps > 0) < 0.8
        return self.column.texts is not None or not wanders or self.runs == self.count

    @property
    def _runs_by_chance(self) -> float:
        """If the rows of each class were shuffled."""
        sizes = self.by_class.sum(axis=0).clip(1)
        return float(np.sum(sizes - np.sum(self.by_class**2, axis=0) / sizes))

    @cached_property
    def _distances(self) -> tuple[Floats, Floats, Floats]:
        """Between rows of one class with the same value, with the next value, and with any."""
        random = np.random.default_rng(0)
        cell = self.y * len(self.by_class) + self.column.codes
        order = np.argsort(cell.astype(np.min_scalar_type(cell.max())), kind="stable")
        cell, y = cell[order], self.y[order]
        originals = self.readings.originals[order]
        rows = np.arange(len(cell))
        if not self._has_like_sizes:  # the commonest may be a state, such as the 0 of "off"
            rows = rows[self.column.codes[order] != self.column.counts.argmax()]
        # In rising order, the searches below are several times as fast.
        rows = np.sort(random.choice(rows, min(len(rows), MOST_PAIRS), replace=False))
        next_cell = cell[np.searchsorted(cell, cell[rows], "right").clip(max=len(cell) - 1)]

        def to_a_row_of(keys: Ints, wanted: Ints, other_value: bool) -> Floats:
            ends = np.searchsorted(keys, wanted, "left"), np.searchsorted(keys, wanted, "right")
            partners = random.integers(*ends)
            # A copy is as near as can be, and has the same value in every column.
            valid = (originals[partners] != originals[rows]) & (y[partners] == y[rows])
            valid &= (cell[partners] != cell[rows]) == other_value
            return self.readings.apart(order[rows[valid]], order[partners[valid]], self.column)

        return (
            to_a_row_of(cell, cell[rows], other_value=False),
            to_a_row_of(cell, next_cell, other_value=True),
            to_a_row_of(y, y[rows], other_value=True),
        )

    @property
    def clusters(self) -> bool:
        """Whether the readings of one value are much more alike than those of a class."""
        same, _, any_other = self._distances
        return _closer(same, any_other)

    @property
    def is_nominal(self) -> bool:
        """Whether the readings cluster by value, with no help from the values' order."""
        same, next_value, any_other = self._distances
        if not _closer(same, any_other):
            return False
        gained_by_order = any_other.mean() - next_value.mean()
        gained = any_other.mean() - same.mean()
        return self.column.texts is not None or bool(gained_by_order < MOST_BY_ORDER * gained)

    @property
    def matters(self) -> bool:
        """Whether a split that ignored it would flatter."""
        return self.is_pure or self.clusters

    def is_source(self) -> bool | None:
        """None where the data cannot settle it."""
        if self.has_a_sources_name:
            return True
        if self.count > len(self.y) / 2:
            return False
        if self.count < FEWEST_GROUPS:
            # The label, but for a few rows that were corrected later.
            nearly_the_label = self.count == self.by_class.shape[1] and self.is_pure
            return None if nearly_the_label and self.column.texts is None else False
        if self.is_pure:
            return self._is_pure_source()
        if self.is_held and self.column.is_whole:
            if self.is_nominal:
                return True
            return None if self.clusters and self._has_like_sizes else False
        if self.count < FEWEST_SCATTERED or self.readings.share_a_scale_with(self.column):
            return False
        named_or_sized = self._has_sparse_values or (
            self.column.is_whole and (self._has_like_sizes or self._has_tight_groups)
        )
        return None if named_or_sized and self.is_nominal else False

    def numbers_pieces_of(self, source: Suspect) -> bool:
        """Whether it counts on from group to group. Readings so close together would overlap."""
        column = self.column
        if column.texts is not None or self.count <= source.count or not column.is_whole:
            return False
        return bool(np.ptp(column.distinct) < 2 * self.count) and self.lies_within(source)

    def is_numbered_source(self) -> bool:
        """For a column that passed for a clock: whether it numbers sources in their order."""
        if self.count == len(self.y):
            return False
        if self.has_a_sources_name:
            return self.runs < len(self.y) or self.count > len(self.y) / 2 or self.matters
        return self.count <= len(self.y) / 2 and self.is_nominal

    def _is_pure_source(self) -> bool | None:
        """A reading that separates the classes is pure too, but its values change from row to row,
        come unevenly, and are sorted by class with room between."""
        column, classes = self.column, self.by_class.shape[1]
        if column.texts is not None or self.is_held:
            return True
        owners = self.by_class[: self.count].argmax(axis=1)
        changes = np.flatnonzero(np.diff(owners))
        mixed = len(changes) >= max(2 * classes, self.count / 4)
        if not column.is_whole and np.median(column.counts) == 1:
            return False
        if mixed or self.is_nominal:  # fractions too, such as each animal's weight
            return True
        if column.is_whole and self.count >= FEWEST_EVEN and column.has_even_counts:
            return True
        if self.count >= FEWEST_SCATTERED and self._has_sparse_values:
            return None
        # A label that was made by a threshold on a rating.
        gaps = np.diff(column.distinct)
        crowded = np.minimum(column.counts[changes], column.counts[changes + 1]) >= CROWDED
        abuts = np.all((gaps[changes] == gaps.min()) & crowded)
        return None if abuts and column.is_whole and self.count <= FEWEST_TO_JUDGE else False

    @property
    def _has_sparse_values(self) -> bool:
        """Whether they repeat although most values between them never come, as names do."""
        gaps = np.diff(self.column.distinct)
        sparse = np.median(self.column.counts) > 1 and np.median(gaps) > 2 * gaps.min()
        return bool(sparse and self._own_repeats >= FEWEST_TO_JUDGE)

    @property
    def _own_repeats(self) -> int:
        """Rows that repeat a value. One that does because the whole row repeats proves nothing."""
        return len(self.y) - len(self.by_class) - self.readings.copied_rows

    @property
    def _has_like_sizes(self) -> bool:
        """Whether no value is far commoner than the rest, as a reading's central ones are."""
        return bool(self.column.counts.max() <= LIKE_SIZES * np.median(self.column.counts))

    @property
    def _has_tight_groups(self) -> bool:
        """Whether the readings of each value are very much alike."""
        same, _, any_other = self._distances
        return _closer(same, any_other, MUCH_CLOSER)

    @property
    def can_group(self) -> bool:
        """Whether it has enough groups to split by, with two classes in more than one each.

        Data of one class has only that to spread.
        """
        is_spread = np.count_nonzero(self.by_class, axis=0) > 1
        return self.count >= FEWEST_GROUPS and bool(is_spread.sum() >= min(2, len(is_spread)))

    def lies_within(self, other: Suspect) -> bool:
        """Whether each of its groups is part of one of the other's."""
        of_group = np.empty(len(self.by_class), np.intp)
        of_group[self.column.codes] = other.column.codes
        return bool(np.all(of_group[self.column.codes] == other.column.codes))


def coarsest(sources: Sequence[Suspect]) -> list[Suspect]:
    """The sources to split by: one, or several that cross each other and all matter."""
    usable = sorted((each for each in sources if each.can_group), key=lambda each: each.count)
    outermost = [
        each
        for at, each in enumerate(usable)
        if not any(each.lies_within(coarser) for coarser in usable[:at])
    ]
    if len(outermost) < 2:
        return outermost
    mattering = [each for each in outermost if each.matters]
    return mattering or [min(outermost, key=lambda each: each.runs)]


def _closer(near: Floats, far: Floats, share: float = CLOSER) -> bool:
    """Of logarithms of squared distances."""
    if min(len(near), len(far)) < FEWEST_TO_JUDGE / 2:
        return False
    difference = far.mean() - near.mean()
    error = np.sqrt(near.var() / len(near) + far.var() / len(far))
    return bool(difference > max(-math.log(share), SIGNIFICANT * error))

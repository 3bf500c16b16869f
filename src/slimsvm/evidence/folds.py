"""Test folds: every row tests one model that was designed without it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.dependence import examined
from slimsvm.data.drift import ALL_DRIFT
from slimsvm.data.splits import QUARTERS, folds, independent_units
from slimsvm.errors import InputError, option
from slimsvm.evidence.one_class import fit_to_choose_on, sorted_rows
from slimsvm.evidence.one_class_joining import joined_rows
from slimsvm.evidence.partition import Partition, SplitKind
from slimsvm.runtime.arrays import Ints, Split

WIDE_INTERVAL = 0.1
"""Folds are suggested where the 95% interval spans more."""
USUAL_FOLDS = 5


@dataclass(frozen=True, eq=False)
class RowFolds:
    """Rows, dealt out so that no group, block or set of copies is on both sides of a fold."""

    whole: Partition
    """All that trains the exported model, and all that is tested in some fold."""
    splits: list[Split]
    """Indices into the training rows and into the test rows of `whole`."""

    @classmethod
    def of(cls, data: Dataset, count: int, random: np.random.Generator) -> RowFolds:
        """For a classifier. Raises InputError if the rows cannot be tested honestly so."""
        plan = cls._dealt(examined(data), count, random)
        for training, _ in plan.splits:
            _check_validation(plan.whole.training.take(training), count)
        return plan

    @classmethod
    def of_one_class(
        cls,
        data: Dataset,
        test: Dataset | None,
        normal: Sequence[str],
        count: int,
        random: np.random.Generator,
    ) -> RowFolds:
        """The folds are of normal rows. Anomalies never train, and each tests in one fold."""
        data = examined(data, anomaly=True)
        found = sorted_rows(data, test, normal)
        refuse_test_data(found.test)
        plan = cls._dealt(examined(found.normal), count, random)
        rows = plan.whole.training
        tested, own = joined_rows([rows, *found.anomalies], found.labels)
        trainings, tests = zip(*plan.splits, strict=True)
        anomalies = dealt_anomalies(independent_units(tested), len(rows), tests)
        splits = zip(
            trainings, map(np.concatenate, zip(tests, anomalies, strict=True)), strict=True
        )
        return cls(replace(plan.whole, data=data, test=tested, own=own), list(splits))

    @classmethod
    def _dealt(cls, data: Dataset, count: int, random: np.random.Generator) -> RowFolds:
        check_foldable(data, count)
        splits = folds(data, count, 1, random)
        check_fold_count(len(splits), count)
        kind, how = described_folds(data, len(splits))
        if data.timeline and data.timeline.gap:
            how += f", with gaps of up to {data.timeline.gap:,} rows"
        elif kind is SplitKind.ROWS and data.copies is not None:
            how += ", with near copies kept together"
        untested = len(data) - sum(len(test) for _, test in splits)
        notes = (*data.notes, *left_over_note(untested, "rows"))
        return cls(Partition(data, data, data, kind, f"{how}: {data.split_reason}", notes), splits)

    def final(self) -> Partition:
        """For the model that is exported."""
        return fit_to_choose_on(self.whole) if self.whole.own else self.whole

    def part(self, number: int) -> Partition:
        """For one fold's model."""
        whole = self.whole
        training, test = self.splits[number]
        parts = replace(whole, training=whole.training.take(training), test=whole.test.take(test))
        if whole.own is None:
            return parts
        return fit_to_choose_on(replace(parts, own=replace(whole.own, y=whole.own.y[test])))


def suggested_folds(parts: Partition, interval: tuple[float, float]) -> int | None:
    """How many would narrow the `interval` of one test. None if it is narrow, or they cannot."""
    low, high = interval
    only_drift = ALL_DRIFT in parts.description
    if high - low <= WIDE_INTERVAL or parts.kind is SplitKind.FILE or only_drift:
        return None
    if parts.kind is not SplitKind.GROUPS:
        return USUAL_FOLDS
    if parts.training.group_column != parts.test.group_column:  # too few trained to keep apart
        return None
    normal = parts.test.take(np.flatnonzero(parts.test.y == 0)) if parts.own else parts.test
    groups = sum(int(independent_units(side).max()) + 1 for side in (parts.training, normal))
    return min(USUAL_FOLDS, groups)


def refuse_test_data(test: object) -> None:
    """Raise InputError if there is test data, which folds would have no use for."""
    if test is not None:
        raise InputError(
            f"{option('test_folds')} tests on all of the data, so {option('test')} or a testing "
            "folder cannot go with it. Give all of it as the data, or score the model on the test "
            "data afterwards with evaluate"
        )


def may_be_drift(rows: Dataset) -> bool:
    """Whether they are a recording whose blocks span classes, since only drift may part those."""
    if rows.timeline is None or rows.groups is None:
        return False
    return len(np.unique(rows.groups)) < len(np.unique(rows.groups * rows.classes + rows.y))


def drift_error() -> InputError:
    """For classes that folds would tell apart by the time at which they were recorded."""
    return InputError(
        f"{option('test_folds')} cannot test this data honestly: each class was recorded once, and "
        "the classes differ no more than the readings drift. Record each class again, at another "
        "time"
    )


def check_foldable(rows: Dataset, count: int, unit: str = "distinct rows") -> None:
    """Raise InputError unless so many folds of the `rows` can each be tested honestly."""
    if may_be_drift(rows):
        raise drift_error()
    units = len(rows) if rows.timeline else len(np.unique(independent_units(rows)))
    if rows.group_column:
        unit = f"values of {rows.group_column!r}"
    elif rows.groups is not None and not rows.timeline:
        unit = "groups"
    if count > units:
        raise InputError(
            f"{option('test_folds', count)} is more than the {units:,} {unit}, of which each fold "
            "needs one"
        )


def check_fold_count(found: int, asked: int) -> None:
    """Raise InputError if only one of the folds that were `asked` for can be tested."""
    if found < 2:
        raise InputError(
            f"{option('test_folds', asked)}: only one fold can be held out with every class left "
            "to train on. Record each class in more groups"
        )


def _check_validation(training: Dataset, count: int) -> None:
    """A fold's design has folds of its own."""
    try:
        folds(training, QUARTERS, 1, np.random.default_rng(0))
    except InputError as error:
        raise InputError(
            f"{option('test_folds', count)} leaves a fold too few rows or groups to choose a model "
            "on. More folds leave each more"
        ) from error


def described_folds(rows: Dataset | None, count: int) -> tuple[SplitKind, str]:
    """What was dealt out, and words to follow "Split". None stands for recordings cut in time."""
    if rows is None or rows.timeline:
        return SplitKind.BLOCKS, f"in {count} folds of time, which also train on what came later"
    if rows.groups is None:
        return SplitKind.ROWS, f"in {count} folds at random"
    return SplitKind.GROUPS, f"in {count} folds by {rows.group_column or 'group'}"


def left_over_note(count: int, unit: str) -> tuple[str, ...]:
    """The note on what no fold could test, if there is any."""
    if not count:
        return ()
    return (f"No fold tests {count:,} {unit}, since some class would be left untrained.",)


def dealt_anomalies(units: Ints, first: int, tests: Sequence[Ints]) -> list[Ints]:
    """For each fold, the indices of its anomalies.

    An anomaly tests in the fold that holds out the normal data of its own machine, if that has any.

    Parameters
    ----------
    units : [row or recording] its group, as a number from 0.
    first : The index from which on all are anomalies.
    tests : For each fold, the indices of the normal ones that it tests.
    """
    fold_of_unit = np.full(units.max() + 1, -1)
    for number, test in enumerate(tests):
        fold_of_unit[units[test]] = number
    free = np.unique(units[first:][fold_of_unit[units[first:]] < 0])
    fold_of_unit[free] = np.arange(len(free)) % len(tests)
    fold = fold_of_unit[units[first:]]
    return [first + np.flatnonzero(fold == number) for number in range(len(tests))]

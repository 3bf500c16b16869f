"""Test folds: every row is tested once, by a model that saw nothing like it."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import blobs, dataset, herd

import slimsvm
from slimsvm import Dataset, Recordings
from slimsvm.api.folds import fold_trials
from slimsvm.data.dependence import examined
from slimsvm.evidence.findings import Pace
from slimsvm.evidence.folds import RowFolds, suggested_folds
from slimsvm.evidence.outcomes import Outcomes
from slimsvm.evidence.partition import partition
from slimsvm.evidence.recording_folds import RecordingFolds
from slimsvm.model.answers import Answers
from slimsvm.report.lines import as_text
from slimsvm.report.scores import confusion_lines


def seeded():
    return np.random.default_rng(0)


def parts_of(folds):
    return [folds.part(number) for number in range(len(folds.splits))]


def counting(lengths, labels, subjects=None):
    """Recordings whose first channel numbers the samples, and whose second tells the class."""
    ends = np.cumsum(lengths)
    hiss = seeded().normal(size=ends[-1]) * np.repeat(3.0 ** np.array(labels), lengths)
    samples = np.column_stack([seeded().permutation(ends[-1]), hiss])
    return Recordings.from_arrays(np.split(samples, ends[:-1]), labels, subjects)


def places(episodes, whole):
    """Where the samples of the `episodes` lie in the `whole`."""
    return np.argsort(whole.samples[:, 0])[episodes.recordings.samples[:, 0].astype(int)]


def test_a_design_that_can_only_memorise_subjects_scores_chance(tmp_path):
    X, y, animal = herd(12, 8)
    data = Dataset.from_arrays(X, y, animal)
    result = slimsvm.design(data, test_folds=2, out=tmp_path)
    summary = result.summary
    assert np.mean(result.model.predict(X) == y) > summary.test_accuracy + 0.15
    assert summary.test_interval[0] < 0.5
    assert summary.training_rows == summary.test_rows == np.sum(summary.confusion) == 96
    assert result.model.hash == slimsvm.SlimSVC().fit(X, y, animal).model_.hash

    names = [str(number) for number in range(12)]
    assert sorted((name for fold in summary.folds for name in fold.groups), key=int) == names
    assert [(group.name, group.rows) for group in summary.by_group] == [(each, 8) for each in names]
    assert np.mean([g.accuracy for g in summary.by_group]) == pytest.approx(summary.test_accuracy)
    tested = np.isin(animal.astype(str), summary.folds[1].groups)
    alone = slimsvm.SlimSVC().fit(X[~tested], y[~tested], animal[~tested])
    assert alone.score(X[tested], y[tested]) == summary.folds[1].accuracy

    assert "96 held-out rows in 2 folds" in repr(result)
    assert "By group" in repr(result)
    assert (summary.options["test_folds"], summary.suggested_test_folds) == (2, None)
    assert "The 2 folds and their models" in (tmp_path / "report.html").read_text()


def test_one_class_recordings_test_each_window_once():
    data = counting([320] * 8, [0, 0, 0, 0, 0, 0, 2, 2], [1, 2, 3, 4, 5, 6, 1, 2])
    options = {"anomaly": True, "normal": 0, "window": 32, "max_vectors": 1}
    summary = slimsvm.design(data, test_folds=2, **options).summary
    novelty = summary.novelty
    assert (novelty.false_alarms.rows, novelty.false_alarms.units) == (60, 6)
    assert (novelty.detection.rows, novelty.detection.value) == (20, 1)
    assert [group.rows for group in summary.by_group] == [20, 20, 10, 10, 10, 10]
    assert novelty.caught[0].features[0].startswith("f2")


def test_copies_share_a_fold():
    X, y = blobs(60)
    folds = RowFolds.of(dataset(np.tile(X, (3, 1)), np.tile(y, 3)), 5, seeded())
    assert sorted(np.concatenate([test for _, test in folds.splits])) == [*range(180)]
    for training, test in folds.splits:
        assert not {*training % 60} & {*test % 60}


def test_a_class_of_one_subject_is_not_tested_and_that_is_said():
    X, y = blobs(70)
    y[:10] = 2
    folds = RowFolds.of(Dataset.from_arrays(X, y, np.arange(70) // 10), 3, seeded())
    assert "No fold tests 10 rows" in folds.final().notes[-1]


def test_an_anomaly_is_tested_where_its_machine_is_new():
    X, _ = blobs(140)
    machine = np.arange(140) // 20
    labels = np.where((np.arange(140) % 20 < 4) | (machine == 6), "fault", "ok")
    folds = RowFolds.of_one_class(
        Dataset.from_arrays(X, labels, machine), None, ["ok"], 3, seeded()
    )
    parts = parts_of(folds)
    assert sorted(np.concatenate([part.test.X[:, 0] for part in parts])) == sorted(X[:, 0])
    assert len(folds.final().training) == np.sum(labels == "ok")
    for part in parts:
        assert not {*part.training.present_groups} & {*part.test.present_groups}
        assert np.array_equal(np.array(part.own.labels)[part.own.y] == "fault", part.test.y)


def test_subjects_of_recordings_are_each_tested_once():
    data = counting([50] * 12, [0, 1] * 6, np.arange(12) // 2)
    parts = parts_of(RecordingFolds.of(data, 3, seeded()))
    assert sorted(np.concatenate([places(part.test, data) for part in parts])) == [*range(600)]
    for part in parts:
        assert not {*part.training.recordings.groups} & {*part.test.recordings.groups}
        assert len(part.training.recordings) == len(part.training.bouts) == 8


def test_a_long_recording_is_cut_with_a_gap_on_both_sides():
    data = counting([1000, 1000], [0, 1])
    parts = parts_of(RecordingFolds.of(data, 5, seeded()))
    assert sorted(np.concatenate([places(part.test, data) for part in parts])) == [*range(2000)]
    assert [*places(parts[2].test, data)] == [*range(400, 600), *range(1400, 1600)]
    assert [*places(parts[2].training, data)[:720]] == [*range(360), *range(640, 1000)]


def decided(window):
    """The outcomes and the pace of a model that decides on two recordings of 1,000 samples."""
    offsets = np.tile(np.arange(0, 1001 - window, window), 2)
    number = np.repeat([0, 1], len(offsets) // 2)
    zeros = np.zeros_like(number)
    rows = replace(dataset(np.empty((len(zeros), 1)), zeros + 1), y=zeros, groups=number)
    answers = Answers(classes=zeros, confidence=zeros, novelty=zeros)
    pace = Pace(window=window, hop=window, recordings=number, lengths=zeros + 1000, offsets=offsets)
    return Outcomes(rows=rows, answers=answers, reference_classes=zeros), pace


def test_a_fold_with_a_short_window_counts_for_no_more():
    folds = RecordingFolds.of(counting([50] * 12, [0, 1] * 6, np.arange(12) // 2), 2, seeded())
    even = folds.aligned(*zip(decided(256), decided(16), strict=True))
    assert [fold.rows.groups.tolist() for fold in even] == [[0, 0, 0, 1, 1, 1]] * 2


@pytest.mark.parametrize(("drift", "blocks"), [(0, 10), (100, 5), (400, 1)])
def test_folds_of_time_are_independent_only_past_the_drift(drift, blocks):
    folds = RecordingFolds.of(counting([1000, 1000], [0, 1]), 5, seeded())
    whole = replace(folds.whole, test=replace(folds.whole.test, drift=drift))
    even = replace(folds, whole=whole).aligned(*zip(*[decided(100)] * 5, strict=True))
    assert len(np.unique(Outcomes.pooled(even).rows.groups)) == blocks


def drifting():
    X = np.cumsum(seeded().normal(size=(1500, 4)), axis=0)
    return Dataset.from_arrays(X, np.arange(1500) // 300)


def of_subjects(count):
    return Dataset.from_arrays(*blobs(60), np.arange(60) * count // 60)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (of_subjects(6), {"test_folds": 1}, "from 2 to 100, not 1"),
        (of_subjects(6), {"test_folds": 2.5}, "whole number"),
        (of_subjects(6), {"test_folds": 7}, "more than the 6 groups"),
        (of_subjects(3), {"test_folds": 2}, "too few rows or groups to choose"),
        (of_subjects(6), {"test_folds": 3, "test": of_subjects(2)}, "`test` or a testing folder"),
        (of_subjects(6), {"test_folds": 3, "given": "svc.json"}, "may have been trained on"),
        (drifting(), {"test_folds": 3}, "no more than the readings drift"),
        (counting([50] * 6, [0, 1] * 3, [1, 1, 2, 2, 3, 3]), {"test_folds": 4}, "3 values of 'sub"),
    ],
)
def test_refusals_name_the_option(data, options, message):
    with pytest.raises(slimsvm.InputError, match=f"test_folds.*{message}"):
        slimsvm.design(data, **options)


def test_a_missed_budget_names_its_fold():
    def trial(number, workers):
        if number:
            raise slimsvm.BudgetError("no model meets it")

    with pytest.raises(slimsvm.BudgetError, match="in fold 2 of `test_folds=3`, no model"):
        list(fold_trials(trial, 3, slimsvm.Workers()))


@pytest.mark.parametrize(
    ("data", "interval", "count"),
    [
        (of_subjects(10), (0.4, 0.9), 5),
        (of_subjects(4), (0.4, 0.9), 4),
        (of_subjects(10), (0.85, 0.9), None),
        (drifting(), (0, 1), None),
    ],
)
def test_folds_are_suggested_where_they_would_help(data, interval, count):
    parts = partition(examined(data), None, seeded(), may_drop=True)
    assert suggested_folds(parts, interval) == count


def test_a_wide_confusion_matrix_gives_way_to_the_commonest_mistakes():
    confusion = 10 * np.eye(30, dtype=int)
    confusion[3, 4], confusion[7, 0] = 2, 5
    lines = confusion_lines([f"c{at}" for at in range(30)], confusion.tolist(), None)
    assert as_text(lines).split("\n") == [
        "Confusion  c7 taken for c0: 5 of 15",
        "           c3 taken for c4: 2 of 12",
    ]

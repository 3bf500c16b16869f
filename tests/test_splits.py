"""Splits follow the data: what depends on each other stays together, and nothing else does."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, dataset, herd, run_cli
from scipy.signal import lfilter
from sklearn.neighbors import KNeighborsClassifier

from slimsvm.data.copies import row_identities
from slimsvm.data.dataset import Dataset
from slimsvm.data.dependence import examined
from slimsvm.data.episodes import Episodes
from slimsvm.data.read.labelled import read_dataset
from slimsvm.data.read.tables import read_tables
from slimsvm.data.recordings import Recordings
from slimsvm.data.splits import folds, hold_out, sample
from slimsvm.evidence.partition import partition
from slimsvm.stats.accuracy import assess


def all_splits(data):
    random = np.random.default_rng(0)
    return [hold_out(data, random), *folds(data, 5, 2, random)]


def memorised(data):
    """The held-out accuracy of the classifier that gains most from a leak."""
    training, test = map(data.take, hold_out(data, np.random.default_rng(0)))
    return assess(KNeighborsClassifier(1).fit(training.X, training.y).predict(test.X), test)


def walk(random, rows, features=5):
    return random.normal(size=(rows, features)).cumsum(axis=0)


def windows(random, rows=400):
    samples = pd.DataFrame(random.normal(size=(5 * rows + 50, 3))).rolling(50)
    return np.hstack([samples.mean(), samples.std()])[50::5], np.arange(rows) // 20 % 2


def jittered(random, originals, copies, features, jitter):
    source = random.permutation(np.arange(originals * copies) % originals)
    X = random.normal(size=(originals, features))[source]
    return X + random.normal(size=X.shape) * jitter, source % 2


def shuffled_herd(random):
    X, y, _ = herd(30, 8, seed=random.integers(1000))
    order = random.permutation(len(y))
    return X[order], y[order]


MEANINGLESS = {
    "overlapping windows": windows,
    "a walk in bouts": lambda random: (walk(random, 600), np.arange(600) // 25 % 2),
    "a walk, class by class": lambda random: (walk(random, 400), np.arange(400) // 200),
    "two bouts a class": lambda random: (walk(random, 400), np.arange(400) // 100 % 2),
    "two walks in turn": lambda random: (walk(random, 200, 8).reshape(400, 4), np.arange(400) % 2),
    "one drifting sensor": lambda random: (
        np.c_[walk(random, 400, 1), random.normal(size=(400, 8))],
        np.arange(400) // 40 % 2,
    ),
    "near copies": lambda random: jittered(random, 60, 3, 4, 0.02),
    "rough copies of wide rows": lambda random: jittered(random, 80, 2, 40, 0.3),
    "many near copies": lambda random: jittered(random, 200, 20, 8, 0.05),
    "pairs in a dense plane": lambda random: jittered(random, 400, 2, 2, 0.01),
    "triples in a dense space": lambda random: jittered(random, 500, 3, 3, 0.03),
    "animals without a column": shuffled_herd,
}


@pytest.mark.parametrize("kind", MEANINGLESS)
def test_the_interval_holds_chance_where_the_readings_mean_nothing(kind):
    sets = [dataset(*MEANINGLESS[kind](np.random.default_rng(seed))) for seed in range(8)]
    assert sum(memorised(data).interval[0] > 0.5 for data in sets) >= 6
    assert sum(memorised(examined(data)).interval[0] > 0.5 for data in sets) <= 1


@pytest.mark.parametrize(("rows", "features"), [(24, 1), (40, 300), (200, 2), (4000, 3), (900, 30)])
@pytest.mark.parametrize("order", ["by class", "by a reading", "by class, then a reading"])
def test_independent_rows_are_split_at_random_however_they_are_sorted(rows, features, order):
    for seed in range(3):
        X, y = blobs(rows, features, apart=2 * seed, seed=seed)
        X += X[:, :1] * seed  # features that go together
        keys = {
            "by class": [y],
            "by a reading": [X[:, 0]],
            "by class, then a reading": [X[:, 0], y],
        }
        rank = np.lexsort(keys[order])
        data = examined(dataset(X[rank], y[rank]))
        assert (data.groups, data.copies) == (None, None)


def test_four_tight_clusters_in_forty_rows_are_copies():
    data = examined(dataset(*jittered(np.random.default_rng(0), 4, 10, 2, 0.002)))
    assert np.bincount(data.copies).tolist() == [10] * 4


def test_the_rows_of_a_machine_that_is_off_are_no_copies():
    X, y = blobs(200)
    X[:30] = blobs(30, apart=0)[0] / 100 - 20
    order = np.random.default_rng(0).permutation(200)
    assert examined(dataset(X[order], y[order])).copies is None


def test_features_that_are_seldom_set_make_no_recording():
    X, y = blobs(60)
    seldom = np.zeros((60, 4))
    seldom[[58, 20, 31, 10, 45], [0, 1, 1, 2, 3]] = 1  # the first only rises, as a sort key does
    assert not examined(dataset(np.c_[X, seldom], y)).ordered


@pytest.mark.parametrize("classes", [5, 10])
def test_one_bout_of_each_class_counts_only_if_the_readings_step_between_them(classes):
    y = np.arange(300 * classes) // 300
    for seed in range(4):
        random = np.random.default_rng(seed)
        X = walk(random, len(y))
        drift = examined(dataset(X, y))
        assert memorised(drift).interval[0] <= 1 / classes
        assert "no more than the readings drift" in drift.split_reason
        steps = 200 * random.normal(size=(classes, 5))
        assert memorised(examined(dataset(X + steps[y], y))).interval[0] > 1 / classes


@pytest.mark.parametrize(("step", "blocks"), [(0, {1}), (500, range(5, 100))])
def test_so_it_does_among_raw_samples(step, blocks):
    y = np.arange(5000) // 1000
    samples = walk(np.random.default_rng(0), 5000, 2) + step * y[:, None]
    episodes = Episodes.of(Recordings.from_arrays(np.split(samples, 5), range(5)))
    test = episodes.held_out(np.random.default_rng(0))[1]
    starts = np.arange(0, len(test.recordings.samples) - 10, 10)
    assert len(set(test.of_windows(starts, 10, dataset(samples, y).schema).groups)) in blocks


@pytest.mark.parametrize("subjects", [[2, 2], [3, 2], [3, 3], [3, 3, 3], [12, 3]])
def test_subjects_of_one_class_each_give_a_test_of_every_class(subjects):
    subject = np.repeat(np.arange(sum(subjects)), 20)
    y = np.repeat(np.arange(len(subjects)), subjects)[subject]
    for seed in range(5):
        data = dataset(blobs(len(y))[0], y, subject)
        train, test = hold_out(data, np.random.default_rng(seed))
        assert set(y[train]) == set(y[test]) == set(y)
        assert not set(subject[train]) & set(subject[test])


def test_small_classes_that_lie_far_apart_are_no_copies():
    data = examined(dataset(*blobs(160, 12, classes=20, apart=8)))
    assert (data.copies, memorised(data).value) == (None, 1)


def test_a_table_of_all_combinations_is_split_at_random():
    X = np.array(list(product(range(5), repeat=4)))
    data = examined(dataset(X, (X[:, 0] * X[:, 1] > X[:, 2] * X[:, 3]) * 1))
    assert (data.groups, data.copies) == (None, None)


def test_a_recording_with_a_real_signal_keeps_its_accuracy_and_a_usable_interval():
    y = np.arange(4000) // 100 % 2
    X = lfilter([0.5], [1, -0.85], np.random.default_rng(0).normal(size=(4000, 4)), axis=0)
    data = examined(dataset(X + 2 * y[:, None], y))
    assert data.ordered
    assert memorised(data).interval[0] > 0.88


def test_blocks_have_a_gap_in_every_fold_and_independent_turns_them_off():
    data = examined(dataset(*windows(np.random.default_rng(0))))
    training = data.take(hold_out(data, np.random.default_rng(0))[0])
    for rows, (train, test) in (
        (part, each) for part in (data, training) for each in all_splits(part)
    ):
        times = rows.timeline.positions
        assert np.abs(times[train][:, None] - times[test]).min() > 5  # under half of them overlaps
    assert examined(data, independent=True).groups is None


def test_a_shuffled_recording_is_put_in_order_by_its_clock(tmp_path):
    frame = pd.DataFrame(walk(np.random.default_rng(0), 400), columns=[*"abcde"])
    frame["when"] = pd.date_range("2026-03-01", periods=400, freq="7h").strftime("%d/%m/%Y %H:%M")
    frame["label"] = np.arange(400) // 25 % 2
    frame.sample(frac=1, random_state=0).to_csv(tmp_path / "log.csv", index=False)
    data = read_dataset(tmp_path / "log.csv")
    tested = data.X[hold_out(data, np.random.default_rng(0))[1], 0]
    np.testing.assert_allclose(np.sort(tested), np.sort(frame["a"][300:]))


def test_splits_are_stratified_and_keep_a_lone_row_in_training():
    X, _ = blobs(201)
    data = dataset(X, np.repeat([0, 1, 2], [160, 40, 1]))
    assert np.bincount(data.y[all_splits(data)[0][1]]).tolist() == [40, 10]
    assert all(200 in train and len(train) + len(test) == 201 for train, test in all_splits(data))


@pytest.mark.parametrize("grouped", [False, True])
def test_groups_and_copies_stay_on_one_side(grouped):
    X, y = blobs(120)
    groups = np.arange(180) // 10 if grouped else None
    data = dataset(np.vstack([X, X[:60]]), np.r_[y, y[:60]], groups)
    identities = row_identities(data.X)
    for train, test in all_splits(data):
        assert not set(identities[train]) & set(identities[test])
        assert not grouped or not set(data.groups[train]) & set(data.groups[test])


def test_natural_repeats_are_split():
    X = np.random.default_rng(0).integers(2, size=(400, 3))
    data = examined(dataset(X, X.sum(axis=1) % 2))
    assert all(len(np.unique(X[train], axis=0)) == 8 for train, _ in all_splits(data))


def test_a_recording_is_tested_on_its_end_and_no_bout_is_cut():
    bout = np.arange(1200) // 50
    data = examined(dataset(blobs(1200, apart=0)[0], bout % 2), ordered=True)
    assert all_splits(data)[0][1].tolist() == list(range(900, 1200))
    assert all(not set(bout[train]) & set(bout[test]) for train, test in all_splits(data))


def test_a_sample_keeps_rare_classes_and_their_true_weight():
    data = dataset(blobs(20_000)[0], np.repeat([0, 1, 2], [19_890, 100, 10]))
    part = sample(data, 1000, np.random.default_rng(0))
    assert part.class_counts.tolist() == [994, 50, 10]
    np.testing.assert_allclose(
        np.bincount(part.y, part.weights) / len(part), data.class_counts / 20_000
    )


def parted(training, test):
    return partition(training, test, np.random.default_rng(0), may_drop=True)


def test_a_test_files_groups_are_checked_against_training():
    X, y = blobs(240)
    people = np.arange(240) // 20
    training = Dataset.from_arrays(X[:200], y[:200], people[:200])

    def with_test(names):
        return parted(training, Dataset.for_schema(training.schema, X[200:], y[200:], names))

    new = with_test(people[200:])
    assert (new.seen_rows, len(new.training)) == (0, 200)
    assert new.description.endswith("on new groups: group 10, 11")
    one_known = with_test(np.repeat(["03", "10"], 20))
    assert (one_known.seen_rows, "3" in one_known.training.present_groups) == (0, False)
    all_known = with_test(np.arange(40) // 4)
    assert (all_known.seen_rows, len(all_known.seen_groups)) == (40, 10)


def test_test_rows_from_within_the_training_rows_are_not_called_new():
    random = np.random.default_rng(0)
    recording, rows = dataset(*windows(random, 800)), np.arange(800)
    between = parted(recording.take(rows[rows % 4 > 0]), recording.take(rows[::4]))
    later = parted(recording.take(rows[:600]), recording.take(rows[620:]))
    assert (between.seen_rows, later.seen_rows) == (200, 0)
    X, y = blobs(200)
    copied = parted(dataset(X, y), dataset(X[:50] + random.normal(size=(50, 4)) * 0.005, y[:50]))
    assert len(copied.training) <= 150


def test_the_command_says_how_it_split_and_what_a_rare_class_gets(tmp_path):
    X, _ = blobs(400, 2, apart=0)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(subject=np.arange(400) // 50)
    frame["label"] = np.where(np.arange(400) % 50 == 0, "fault", "ok")
    frame[1::2].to_csv(tmp_path / "test.csv", index=False)
    frame.drop(frame.index[1::2]).to_csv(tmp_path / "train.csv", index=False)
    frame[50::50].assign(a=0.1).to_csv(tmp_path / "test.csv", mode="a", header=False, index=False)
    run = run_cli("design", "train.csv", "--test", "test.csv", "--max-vectors", 2, cwd=tmp_path)
    assert "held-out" not in run.stdout
    assert "subject 0, 1, 2, 3, 4, 5, 6, 7 trained too" in run.stdout
    assert "fault 0.0%, ok 100.0%; always answering ok would score 96.6%" in run.stdout


def test_classes_of_two_clusters_are_copies_only_if_very_tight():
    random = np.random.default_rng(0)
    cluster = random.permutation(np.arange(400) % 10)
    X = random.normal(size=(10, 6))[cluster] * 10 + random.normal(size=(400, 6))
    assert examined(dataset(X, cluster % 5)).copies is None
    X = random.normal(size=(10, 6))[cluster] + random.normal(size=(400, 6)) * 0.01
    assert examined(dataset(X, cluster % 5)).copies.max() == 9


def saved_apart(folder, X, y, files):
    frame = pd.DataFrame(X).add_prefix("x").assign(label=y)
    for number, part in frame.groupby(files):
        part.to_csv(folder / f"{number}.csv", index=False)
    return read_tables([folder])[0]


def test_near_copies_are_found_across_files(tmp_path):
    X, y = jittered(np.random.default_rng(0), 100, 4, 4, 0.01)
    data = saved_apart(tmp_path, X, y, np.arange(400) % 8)
    assert len(data.group_names) == 8
    assert len(set(data.copies)) <= 100


def test_two_files_of_each_of_two_classes_can_be_split_and_validated(tmp_path):
    X, y = blobs(240)
    data = saved_apart(tmp_path, X, y, np.arange(240) % 4)
    training, test = map(data.take, hold_out(data, np.random.default_rng(0)))
    assert test.class_counts.all()
    assert len(folds(training, 5, 1, np.random.default_rng(0))) == 5

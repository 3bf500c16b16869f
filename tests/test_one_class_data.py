"""Reading and splitting the data of a one-class model."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

import slimsvm
from slimsvm.data.dataset import Dataset
from slimsvm.data.one_class import normal_labels, present_labels
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.recordings import holds_recordings, read_recordings, read_recordings_for
from slimsvm.data.read.rows import read_rows
from slimsvm.data.read.tables import read_tables, read_test_tables
from slimsvm.data.recordings import Recordings
from slimsvm.data.schema import ONE_CLASS_LABELS, Schema
from slimsvm.data.splits import folds, sample
from slimsvm.errors import InputError
from slimsvm.evidence.one_class import partition_one_class, partition_one_class_recordings
from slimsvm.runtime.parallel import Workers
from slimsvm.signals.windows import Windowing
from slimsvm.stats.accuracy import assess

ANOMALY = ColumnOptions(anomaly=True)
ABC = ("a", "b", "c")


def rng(seed=0):
    return np.random.default_rng(seed)


def readings(rows=200, seed=0, **columns):
    return pd.DataFrame(rng(seed).normal(size=(rows, 3)).round(4), columns=ABC).assign(**columns)


def signal(samples=800, seed=0, **columns):
    swing = np.sin(np.arange(samples) / 4)[:, None] * [100, 60, 30]
    noisy = swing + rng(seed).normal(size=swing.shape) * 3
    return pd.DataFrame(noisy.round(2), columns=ABC).assign(**columns)


@pytest.fixture
def save(tmp_path):
    def saved(frame, name="data.csv", **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        frame.to_csv(path, index=False, **options)
        return path

    return saved


def rows_of(path, **options):
    return read_tables([path], ColumnOptions(anomaly=True, **options))[0]


def recordings_of(path, **options):
    return read_recordings([path], ColumnOptions(anomaly=True, **options))[0]


def later_recordings(path, data, **options):
    columns = ColumnOptions(anomaly=True, **options)
    return read_recordings_for([path], data.channels, data.named, columns, labels=data.labels)


def test_normal_needs_anomaly_and_both_apply_to_arrays():
    ColumnOptions(anomaly=True, normal=["ok"]).refuse_those_about_files()
    with pytest.raises(InputError, match="anomaly"):
        ColumnOptions(normal=["ok"])


@pytest.mark.parametrize("header", [True, False])
def test_constant_and_few_valued_readings_are_features_even_if_last(save, header):
    data = rows_of(save(readings(volts=5, relay=rng().integers(2, size=200)), header=header))
    assert data.X.shape == (200, 5)
    assert present_labels(data) == ["normal"]


@pytest.mark.parametrize("label", [{}, {"label": "ok"}])
def test_clocks_and_sources_are_no_features(save, label):
    frame = readings(
        n=np.arange(200), stamp=1_700_000_000 + 7 * np.arange(200), subject=np.arange(200) // 25
    )
    data = rows_of(save(frame.assign(**label)))
    assert data.schema.features == ABC
    assert data.group_column == "subject"


@pytest.mark.parametrize("label", [{}, {"label": ["ok", "ok", "ok", "bad"] * 50}])
def test_a_column_that_only_rises_is_asked_about(save, label):
    path = save(readings(hours=rng().exponential(size=200).cumsum(), **label))
    with pytest.raises(InputError, match=r"'hours'.*may be a clock"):
        rows_of(path)


def test_only_a_table_of_samples_without_labels_is_recordings(save):
    samples = save(signal(time=np.arange(800) / 100))
    assert holds_recordings([samples], ANOMALY)
    assert recordings_of(samples).channels == ABC
    assert not holds_recordings([samples], ColumnOptions(anomaly=True, independent=True))
    assert not holds_recordings([save(readings(), "rows.csv")], ANOMALY)
    assert not holds_recordings([save(signal(label="ok"), "labelled.csv")], ANOMALY)


@pytest.mark.parametrize(
    ("names", "normal", "expected"),
    [
        (["day1", "day2", "day3"], [], ("normal",)),
        (["idle", "running"], [], ("idle", "running")),
        (["ok.1", "ok.2"], [], ("ok",)),
        (["ok_1", "ok_2", "worn"], ["ok"], ("ok",)),
        (["ok/1", "ok/2"], ["ok"], ("ok",)),
        (["ok/1", "worn/1"], ["ok"], ("ok",)),
        (["ok/1", "worn/1"], [], "labels 'ok', 'worn'. Name each"),
        (["normal", "worn"], [], "labels 'normal', 'worn'. Name each"),
        (["ok", "worn"], ["fine"], "no such label. It has 'ok', 'worn'"),
    ],
)
def test_which_files_are_normal(save, tmp_path, names, normal, expected):
    for seed, name in enumerate(names):
        save(signal(100, seed), f"{name}.csv")
    data = recordings_of(tmp_path, normal=normal)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            normal_labels(data, None, normal)
    else:
        assert normal_labels(data, None, normal) == expected


def test_one_sound_file_is_normal(tmp_path):
    wavfile.write(tmp_path / "pump.wav", 8000, signal()["a"].to_numpy(np.int16))
    assert recordings_of(tmp_path / "pump.wav").labels == ("normal",)


def test_normal_labels_match_by_value():
    data = Dataset.from_arrays(readings(), [0.0, 1.0] * 100)
    assert normal_labels(data, None, ["0"]) == (0.0,)


def test_test_labels_that_cannot_be_placed_are_asked_about(save):
    unlabelled = rows_of(save(readings()))
    path = save(readings(seed=1, label=["OK", "bad"] * 100), "test.csv")
    test = read_test_tables([path], unlabelled, ANOMALY)
    with pytest.raises(InputError, match="other labels: 'OK', 'bad'"):
        normal_labels(unlabelled, test, [])
    with pytest.raises(InputError, match="slip for 'ok'"):
        normal_labels(rows_of(save(readings(label="ok"))), test, [])
    parts = partition_one_class(unlabelled, test, ["OK"], rng())
    assert len(parts.training) == 200
    assert parts.test.y.tolist() == [0, 1] * 100


def test_only_normal_rows_train(save):
    data = rows_of(save(readings(400, label=["slow", "worn", "fast", "bent"] * 100)))
    parts = partition_one_class(data, None, ["slow", "fast"], rng())
    assert parts.training.schema.labels == ("fast", "slow")
    assert parts.test.schema.labels == ONE_CLASS_LABELS
    assert parts.test.class_counts.tolist() == [50, 200]
    truth = dict(zip(map(bytes, data.X), data.schema.labels_of(data.y), strict=True))
    trained = [truth.pop(bytes(row)) for row in parts.training.X]
    assert trained == parts.training.schema.labels_of(parts.training.y).tolist()
    tested = [truth.pop(bytes(row)) for row in parts.test.X]
    assert tested == [parts.own.labels[at] for at in parts.own.y]
    assert not truth


def test_subjects_are_held_out_although_only_one_had_a_fault(save):
    frame = readings(240, subject=np.arange(240) // 30, label=["bad"] * 10 + ["ok"] * 230)
    parts = partition_one_class(rows_of(save(frame)), None, ["ok"], rng())
    held = parts.test.take(np.flatnonzero(parts.test.y == 0))
    assert len(held.present_groups) == 2
    assert {*held.present_groups}.isdisjoint(parts.training.present_groups)
    assert assess(parts.test.y, parts.test).units <= 3


@pytest.mark.parametrize("healthy", [1, 2])
def test_few_healthy_machines_can_still_be_split(save, healthy):
    machine = np.arange(240) // 60
    frame = readings(240, subject=machine, label=np.where(machine < healthy, "ok", "bad"))
    parts = partition_one_class(rows_of(save(frame)), None, ["ok"], rng())
    assert len(folds(parts.training, 5, 1, rng())) == 5
    assert "too few values of 'subject'" in parts.notes[-1]


def test_drifting_rows_are_split_in_blocks(save):
    frame = readings(600).cumsum().round(3)
    parts = partition_one_class(rows_of(save(frame)), None, [], rng())
    assert parts.kind == "blocks"
    assert np.array_equal(parts.test.X, frame[-150:])
    assert assess(parts.test.y, parts.test).units <= 5
    assert len(sample(parts.training, 100, rng())) == 100


@pytest.mark.parametrize(
    ("label", "trained", "tested"), [({}, 200, [80, 0]), ({"label": "bad"}, 150, [50, 80])]
)
def test_a_quarter_is_held_out_unless_the_test_file_has_normal_rows(save, label, trained, tested):
    data = rows_of(save(readings(label="ok")))
    path = save(readings(80, seed=1, **label).rename(columns=str.upper), "test.csv")
    parts = partition_one_class(data, read_test_tables([path], data, ANOMALY), [], rng())
    assert len(parts.training) == trained
    assert parts.test.class_counts.tolist() == tested


def windows_of(parts, window=16):
    windowing = Windowing.fitted(parts.training.recordings, window, window, whole=False)
    training = windowing.to_train(parts.training, 100, rng(), Workers(1))
    return training.rows, windowing.to_test(parts.test, Workers(1)).rows


def test_training_stretches_are_wholly_normal(save):
    labels = np.repeat(["ok", "worn", "ok", "bent", "ok"], [600, 200, 500, 100, 600])
    frame = signal(2000, label=labels)
    frame.loc[labels != "ok", "a"] += 1000
    data = recordings_of(save(frame))
    parts = partition_one_class_recordings(data, None, ["ok"], rng(), independent=False)
    assert parts.training.recordings.lengths.tolist() == [600, 500]
    assert parts.training.recordings.samples.max() < 500
    test = parts.test.recordings
    assert np.array_equal(test.y, test.samples[:, 0] > 500)
    counts = dict(zip(parts.own.labels, np.bincount(parts.own.y), strict=True))
    assert counts == {"ok": 600, "worn": 200, "bent": 100}
    training, tested = windows_of(parts)
    assert folds(training, 5, 1, rng())
    assert set(tested.y) == {0, 1}


def test_the_interval_rests_on_subjects(save):
    labels = np.repeat(["ok", "bad"] + ["ok"] * 14, 100)
    data = recordings_of(save(signal(1600, subject=np.arange(1600) // 200, label=labels)))
    parts = partition_one_class_recordings(data, None, ["ok"], rng(), independent=False)
    test = parts.test.recordings
    held = test.groups[test.y[test.bounds[:-1]] == 0]
    assert data.group_column == "subject"
    assert not np.isin(held, parts.training.recordings.groups).any()
    tested = windows_of(parts)[1]
    assert assess(tested.y, tested).units == len({*held, 0})


def test_test_recordings_keep_their_own_labels_or_are_normal(save, tmp_path):
    for seed in range(4):
        save(signal(200, seed), f"healthy/ok.{seed}.csv")
    data = recordings_of(tmp_path / "healthy")
    save(signal(200, 4), "later/ok.4.csv")
    save(signal(100, 5), "later/worn.1.csv")
    test = later_recordings(tmp_path / "later", data)
    parts = partition_one_class_recordings(data, test, [], rng(), independent=False)
    assert np.bincount(parts.test.recordings.y).tolist() == [200, 100]
    assert later_recordings(save(signal(), "monday.csv"), data).labels == ("normal",)
    assert later_recordings(save(signal(label="bent")), data).labels == ("bent",)


def test_recordings_in_memory_need_no_labels():
    data = Recordings.from_arrays([signal(100, seed) for seed in range(8)])
    parts = partition_one_class_recordings(data, None, [], rng(), independent=True)
    assert len(parts.training.recordings) == 6
    assert not windows_of(parts)[1].y.any()


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("trained_label", [{}, {"label": 0}])
@pytest.mark.parametrize("label", [{}, {"label": [0, 3] * 10}, {"label": ["ok", "bad"] * 10}])
def test_a_model_finds_its_columns_in_a_new_file(save, header, trained_label, label):
    training = readings(**trained_label)
    training.insert(0, "time", np.arange(200))
    own = rows_of(save(training)).schema
    schema = Schema(own.features, ONE_CLASS_LABELS, own.label_column, own.columns, own.named)
    later = readings(20, seed=1, **label)
    later.insert(0, "time", np.arange(20))
    assert np.array_equal(read_rows(save(later, header=header), schema), later[[*ABC]])


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("label", [{}, {"label": "worn"}])
def test_a_model_finds_its_channels_in_a_new_file(save, header, label):
    path = save(signal(**label), header=header)
    found = read_recordings_for([path], ABC, True, label_column="class")
    assert np.array_equal(found.samples, signal().to_numpy(np.float32))


@pytest.mark.parametrize("y", [None, [7] * 200, ["anomaly"] * 200])
def test_rows_in_memory_with_one_label_or_none_make_no_classifier(y):
    data = Dataset.from_arrays(readings(), y)
    later = Dataset.from_arrays(readings(40, seed=1)[["c", "b", "a"]])
    parts = partition_one_class(data, later, [], rng())
    assert len(folds(parts.training, 5, 1, rng())) == 5
    assert np.array_equal(parts.test.X, readings(40, seed=1))
    assert not parts.test.y.any()
    with pytest.raises(InputError, match="y has one class"):
        slimsvm.design(data)


@pytest.mark.parametrize("header", [True, False])
def test_a_test_file_may_lack_the_label_that_was_given_by_position(save, header):
    options = ColumnOptions(anomaly=True, label="4")
    data = read_tables([save(readings(state=0), header=header)], options)[0]
    test = read_test_tables([save(readings(seed=1), header=header)], data, options)
    assert present_labels(test) == ["normal"]

"""A saved model on new labelled data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, run_cli
from sklearn.metrics import confusion_matrix
from sklearn.svm import SVC, OneClassSVM

import slimsvm
from slimsvm import Dataset, Recordings

OF_RECORDINGS = Path(__file__).parent / "format2/int16_overlap.json"


@pytest.fixture(scope="module")
def fitted():
    """A designed model that reads all of its three features, and new rows for it."""
    y = np.arange(1500) % 4
    X = 6 * np.eye(4)[y, :3] + np.random.default_rng(0).normal(size=(1500, 3))
    frame = pd.DataFrame(X.round(3), columns=[*"abc"]).assign(label=np.array([*"pqrs"])[y])
    model = slimsvm.SlimSVC(max_vectors=4).fit(frame[:200].iloc[:, :3], frame.label[:200]).model_
    assert len(model.read_features) == 3
    return model, frame[200:].reset_index(drop=True)


def as_rows(frame):
    return Dataset.from_arrays(frame.drop(columns="label"), frame.label)


def test_the_command_scores_what_predict_answers(ionosphere, tmp_path):
    data = slimsvm.read_dataset("example:ionosphere")
    frame = pd.DataFrame(data.X * 1.2, columns=data.schema.features)
    frame.insert(0, data.schema.label_column, data.schema.labels_of(data.y))
    frame.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    found = json.loads(run_cli("evaluate", ionosphere[0], tmp_path / "new.csv", "--json").stdout)

    model = slimsvm.load(ionosphere[0] / "model.json")
    expected = confusion_matrix(data.y, model.class_indices(frame))
    assert found["confusion"] == expected.tolist()
    assert found["accuracy"] == np.trace(expected) / 351
    assert found["recall"] == (expected.diagonal() / expected.sum(axis=1)).tolist()
    assert found["interval"][0] < found["accuracy"] < found["interval"][1]
    assert found["flagged"] == np.mean(model.flags(frame) > 0)
    assert (found["drift"][0]["kind"], found["notes"]) == ("outside", [])
    own = repr(slimsvm.evaluate(ionosphere[0] / "model.json", "example:ionosphere"))
    assert ("designed from" in own, "held-out" in own, "none found" in own) == (True, False, True)


@pytest.mark.parametrize("in_file", [False, True])
def test_a_new_label_counts_as_wrong(fitted, tmp_path, in_file):
    model, frame = fitted
    right = model.predict(frame) == frame.label
    frame = frame.assign(label=frame.label.where(frame.index >= 100, "new"))
    frame.to_csv(tmp_path / "new.csv", index=False)
    found = slimsvm.evaluate(model, tmp_path / "new.csv" if in_file else as_rows(frame))
    assert (found.classes, found.new_labels) == ([*"pqrs", "new"], ["new"])
    assert (found.accuracy, found.known_accuracy) == (right[100:].sum() / 1300, right[100:].mean())
    assert (found.recall[4], sum(found.confusion[4])) == (0, 100)
    assert "no class new" in repr(found)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda f: f, []),
        (lambda f: f[:40], []),
        (lambda f: f[f.label == "p"], []),
        (lambda f: f[(f.label == "p") | (f.index < 80)], []),
        (lambda f: f.assign(b=f.b - 8), [("b", "outside")]),
        (lambda f: f.assign(c=0.5), [("c", "stuck")]),
        (lambda f: f.assign(a=np.nan), [("a", "missing")]),
        (lambda f: f.assign(a=f.a.clip(lower=5)), [("a", "moved")]),
    ],
)
def test_drift_is_named_and_another_mix_of_classes_is_none(fitted, change, expected):
    model, frame = fitted
    found = slimsvm.evaluate(model, as_rows(change(frame)))
    assert [(each.feature, each.kind) for each in found.drift] == expected
    assert all(f"Drift      {feature}: " in repr(found) for feature, _ in expected)


def test_subjects_get_a_table_and_widen_the_interval(fitted, tmp_path):
    model, frame = fitted
    frame = frame.assign(who=frame.index // 260)
    frame.loc[frame.who == 3, "label"] = "p"
    frame.to_csv(tmp_path / "new.csv", index=False)
    found = slimsvm.evaluate(model, tmp_path / "new.csv", slimsvm.ColumnOptions(group="who"))
    expected = (model.predict(frame) == frame.label).groupby(frame.who).mean()
    assert [group.accuracy for group in found.by_group] == pytest.approx(expected.tolist())
    assert found.interval[1] - found.interval[0] > 0.3


def test_an_import_scores_as_in_scikit_learn():
    X, y = blobs(200, apart=0.7)
    svm = SVC().fit(X[:100], y[:100])
    found = slimsvm.evaluate(svm, Dataset.from_arrays(X[100:], y[100:]))
    assert (found.accuracy, found.flagged, found.drift) == (svm.score(X[100:], y[100:]), None, None)


def test_a_one_class_model_is_told_what_is_normal():
    X, y = blobs(300, classes=3, apart=2)
    svm = OneClassSVM(nu=0.1).fit(X[y == 0])
    data = Dataset.from_arrays(X, np.array(["ok", "hot", "worn"])[y])
    found = slimsvm.evaluate(svm, data, normal="ok")
    alarms = svm.predict(X) < 0
    assert found.false_alarms.value == alarms[y == 0].mean()
    assert found.caught == {"hot": alarms[y == 1].mean(), "worn": alarms[y == 2].mean()}
    unlabelled = slimsvm.evaluate(svm, Dataset.from_arrays(X), normal="ok")
    assert (unlabelled.false_alarms.value, unlabelled.detection) == (alarms.mean(), None)
    with pytest.raises(slimsvm.InputError, match="Name each that is normal with `normal`"):
        slimsvm.evaluate(svm, data)


def test_recordings_are_scored_on_each_decision(tmp_path):
    model = slimsvm.load(OF_RECORDINGS)
    front_end = model.front_end
    labels = [*model.schema.labels[:2], "new", model.schema.labels[0]]
    lengths = [6 * front_end.window] * 3 + [front_end.window - 1]
    random = np.random.default_rng(0)
    signals = [random.integers(-900, 900, (each, len(front_end.channels))) for each in lengths]
    for number, (label, samples) in enumerate(zip(labels, signals, strict=True)):
        (tmp_path / str(label)).mkdir(exist_ok=True)
        frame = pd.DataFrame(samples, columns=front_end.channels)
        frame.to_csv(tmp_path / str(label) / f"take{number}.csv", index=False)
    counts = [np.bincount(model.class_indices(each), minlength=4).tolist() for each in signals[:3]]
    for data in (tmp_path, Recordings.from_arrays(signals, [*map(str, labels)])):
        found = slimsvm.evaluate(model, data)
        assert found.confusion == [counts[0], counts[1], [0] * 4, counts[2]]
        assert found.flagged == np.mean([model.flags(each) > 0 for each in signals[:3]])
        assert "not counted: 1 of 4" in repr(found)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: as_rows(f.assign(label=f.label.str.upper())), {}, "none is one of the model's"),
        (lambda f: as_rows(f.drop(columns="b")), {}, "no feature 'b'"),
        (as_rows, {"normal": "p"}, "this is a classifier"),
        (as_rows, {"options": slimsvm.ColumnOptions(label="x")}, "describes a file"),
        (lambda f: Recordings.from_arrays([f.a]), {}, "takes rows of features"),
        (lambda f: f, {}, "Dataset.from_arrays"),
    ],
)
def test_refusals(fitted, change, options, message):
    with pytest.raises(slimsvm.InputError, match=message):
        slimsvm.evaluate(fitted[0], change(fitted[1]), **options)

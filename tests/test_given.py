"""Designing from a given model: honest validation, and the model's own operating point."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from helpers import blobs, dataset, require
from sklearn.datasets import dump_svmlight_file
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC, NuSVC

import slimsvm
from slimsvm.designer import contest, selection
from slimsvm.designer.candidates import Built, GridRecipe
from slimsvm.designer.metric import ErrorRate
from slimsvm.designer.operating_point import implied_weights
from slimsvm.designer.request import Request
from slimsvm.designer.stand_in import may_have_seen
from slimsvm.designer.teacher import Given, Searched
from slimsvm.designer.validation import Scores, Validation, validate
from slimsvm.errors import InputError
from slimsvm.runtime.parallel import Workers
from slimsvm.shrink.chain import Recipe, Shrinker
from slimsvm.shrink.distillation import prepare
from slimsvm.shrink.network import Shape
from slimsvm.shrink.quantization import Rounding
from slimsvm.tuning import fitting as tuning
from slimsvm.tuning.search import search


def imported(X, y, *steps):
    model = slimsvm.from_sklearn(make_pipeline(StandardScaler(), *steps).fit(X, y))
    return replace(model, schema=dataset(X, y).schema)


def given(model, data):
    return Given.on(model, data, Request(), Workers(1))


def validated_accuracy(model, data):
    """The reference's, which the candidate of kind "reference" must share."""
    teacher, whole = given(model, data), Built("reference", GridRecipe(0, None), None)
    validation = validate(data, teacher, [whole], Request(), Workers(1))
    assert np.array_equal(validation.candidates[0].answers, validation.reference.answers)
    counted = np.mean(validation.reference.answers == data.y[validation.rows])
    return min(counted, contest.accuracy_ceiling(data, teacher, 0, Workers(1)))


def overlapping(rows, shares, seed=0):
    random = np.random.default_rng(seed)
    y = random.choice(len(shares), rows, p=shares)
    return random.normal(size=(rows, 3)) + 1.6 * np.eye(3)[y], y


@pytest.mark.parametrize(
    "steps",
    [
        [SVC(kernel="linear")],
        [LinearSVC(random_state=0)],
        [SVC(kernel="sigmoid", C=30, gamma=0.002)],
        [NuSVC()],
        [SelectKBest(k=20), SVC()],
        [SelectKBest(k=20), LinearSVC(random_state=0)],
        [PCA(70, random_state=0), SelectKBest(k=20), SVC(kernel="linear")],
    ],
    ids=str,
)
def test_memorised_noise_validates_at_chance(steps):
    X, y = blobs(100, 200, apart=0)
    model = imported(X, y, *steps)
    assert np.mean(model.predict(X) == y) > 0.8
    assert validated_accuracy(model, dataset(X, y)) < 0.63


def test_a_shrunken_model_that_has_memorised_noise_validates_at_chance():
    X, y = blobs(60, 30, apart=0)
    data = dataset(X, y)
    examples = prepare(imported(X, y, SVC(C=100)), data, np.random.default_rng(0))
    shrinker = Shrinker(examples, 0, Workers(1))
    recipe = Recipe((Shape(vectors=8, features=30),), Rounding(8))
    model = shrinker.replay([recipe])[recipe].model
    assert np.mean(model.predict(X) == y) > 0.9
    assert validated_accuracy(model, data) < 0.66


@pytest.mark.parametrize("steps", [[SelectKBest(k=4), SVC()], [PCA(3), SVC()]], ids=str)
def test_real_features_validate_as_on_fresh_rows(steps):
    X, y = blobs(2300, 20, apart=0)
    X[:, :4] += 1.3 * y[:, None]
    model = imported(X[:300], y[:300], *steps)
    fresh = np.mean(model.predict(X[300:]) == y[300:])
    assert validated_accuracy(model, dataset(X[:300], y[:300])) == pytest.approx(fresh, abs=0.04)


def test_a_poor_model_is_not_credited_with_its_stand_ins_accuracy():
    X, y = blobs(200, apart=3)
    model = imported(np.random.default_rng(1).normal(size=X.shape), y, LinearSVC())
    assert validated_accuracy(model, dataset(X, y)) <= np.mean(model.predict(X) == y) < 0.9


def test_a_model_is_its_own_yardstick_only_on_rows_that_it_cannot_know():
    X, y = blobs(1100, 10, apart=0.3)
    model = imported(X[:1000], y[:1000], SVC())
    assert not may_have_seen(model, dataset(X[1000:], y[1000:]))
    assert may_have_seen(model, dataset(X[:30].round(2), y[:30]))
    assert may_have_seen(model, dataset(X[1000:], y[1000:], np.arange(100) // 10))


def test_a_fold_that_does_not_converge_never_falls_back_on_the_model(monkeypatch):
    X, y = blobs(40)
    teacher = given(imported(X, y, SVC()), dataset(X, y))
    monkeypatch.setattr(tuning, "fit_svm", lambda *_, **__: None)
    with pytest.raises(InputError, match="converged"):
        teacher.in_fold(dataset(X, y), np.random.default_rng(0), Workers(1))


@pytest.mark.parametrize(
    ("svm", "shares", "expected", "within"),
    [
        (SVC(), [0.9, 0.1], [1, 1], 0),
        (SVC(C=1e5, gamma=3), [0.9, 0.1], [1, 1], 0),
        (NuSVC(nu=0.2), [0.5, 0.3, 0.2], [1, 1, 1], 0),
        (LinearSVC(), [0.9, 0.1], [1, 1], 0),
        (SVC(class_weight={0: 20}), [0.1, 0.9], [20, 1], 1e-6),
        (SVC(class_weight={0: 0.5, 2: 5}), [0.6, 0.3, 0.1], [1, 2, 10], 1e-6),
        (LinearSVC(class_weight={1: 20}), [0.9, 0.1], [1, 20], 0.3),
    ],
    ids=str,
)
def test_class_weights_are_inferred(svm, shares, expected, within):
    X, y = overlapping(600, shares)
    model = imported(X, y, svm)
    assert implied_weights(model, model.score_batch(X), y) == pytest.approx(expected, rel=within)


def test_class_weights_are_read_from_a_libsvm_file(tmp_path):
    require("svm-train")
    X, y = overlapping(400, [0.3, 0.6, 0.1])
    dump_svmlight_file(X, y, str(tmp_path / "rows"), zero_based=False)
    subprocess.run(["svm-train", "-q", "-w2", "20", "rows", "model"], cwd=tmp_path, check=True)
    model = slimsvm.from_libsvm(tmp_path / "model")
    indices = np.array([model.schema.labels.index(label) for label in y])
    weights = implied_weights(model, model.score_batch(X), indices)
    assert dict(zip(model.schema.labels, weights, strict=True)) == pytest.approx(
        {0: 1, 1: 1, 2: 20}
    )


def test_a_stand_in_on_the_same_rows_is_the_weighted_model():
    X, y = overlapping(2400, [0.6, 0.3, 0.1])
    model, data = imported(X[:400], y[:400], SVC(class_weight={2: 20})), dataset(X[:400], y[:400])
    (refitted,) = given(model, data).in_fold(data, np.random.default_rng(0), Workers(1))
    assert np.mean(refitted.predict(X[400:]) == model.predict(X[400:])) > 0.995


@pytest.mark.parametrize("shares", [[0.92, 0.08], [0.6, 0.32, 0.08]], ids=str)
def test_every_recall_of_a_weighted_model_is_kept_on_fresh_rows(shares):
    X, y = overlapping(21_000, shares)
    svm = SVC(gamma=0.1, class_weight={len(shares) - 1: 20})
    model, data = imported(X[:1000], y[:1000], svm), dataset(X[:1000], y[:1000])
    result = selection.select(data, Request(), Workers(), model)
    source, small = (
        recall_score(y[1000:], each.predict(X[1000:]), average=None)
        for each in (model, result.model)
    )
    assert small == pytest.approx(source, abs=0.03)
    assert len(result.model.vectors) < len(model.vectors) / 10
    assert f"{len(shares) - 1} 20" in result.notes[0]


def test_a_candidate_may_not_trade_recall_at_equal_accuracy():
    data = dataset(*blobs(1000))
    rows = np.arange(1000)
    reference = np.where(rows < 200, 1 - data.y, data.y)
    traded = np.where((rows < 400) & (data.y == 1), 0, data.y)
    same, other = (Scores(answers, np.ones(1000)) for answers in (reference, traded))
    validation, metric = Validation(rows, same, (other, same)), ErrorRate(data)
    assert metric.losses(validation, other).mean() == metric.losses(validation, same).mean()
    assert [metric.classes_traded(validation, each) for each in (other, same)] == [[1], []]


def test_a_class_that_is_never_predicted_is_named():
    X, y = blobs(120, apart=3)
    y[:4] = 2
    remarks = given(imported(X, y, SVC(C=0.1)), dataset(X, y)).remarks
    assert "never predicts class 2 on the 120 training rows" in remarks[0]
    with pytest.raises(InputError, match="never predicts class 1: it answers 0 on all 120"):
        given(imported(X, y // 2, SVC(C=0.1)), dataset(X, y // 2))


def test_a_lowered_c_is_the_one_reported(monkeypatch):
    data = dataset(*blobs(80, apart=0.4))
    found, fit = search(data, np.random.default_rng(0), Workers(1)), tuning.fit_svm
    assert not Searched.on(found, data, Request(), Workers(1)).remarks
    hardest = found.best.value / 10
    monkeypatch.setattr(
        tuning, "fit_svm", lambda *a, **k: fit(*a, **k) if k["value"] < hardest else None
    )
    teacher = Searched.on(found, data, Request(), Workers(1))
    used = np.abs(teacher.svms[0].weights).max()
    assert teacher.search.best.value == pytest.approx(used) == found.best.value / 16
    assert f"has C = {used:g}" in teacher.remarks[0]

"""Imported probabilities and one-class models, against their sources and against their C."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from helpers import blobs, require, run_cli
from sklearn import datasets, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDOneClassSVM
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from test_c import COMPILERS, assert_same_as_python
from test_importers import KERNELS, libsvm, opens_or_is_refused, with_strays
from test_verilog import assert_passes

import slimsvm
from slimsvm.lower.narrowest import GENEROUS
from slimsvm.lower.rounding import lower
from slimsvm.model.coupling import Coupled, CoupledConfidence
from slimsvm.model.decision import DecisionRule, RuleKind
from slimsvm.model.novelty import MOST_NOVELTY, NOVELTY_THRESHOLD, NoveltyScale
from slimsvm.model.probabilities import Sigmoids
from slimsvm.precision.integer_bound import enclose_integer
from slimsvm.runtime.parallel import Workers
from slimsvm.targets.c.answers import check_on_host
from slimsvm.targets.c.chips import CHIPS
from slimsvm.targets.probes import extreme_rows

pytestmark = pytest.mark.filterwarnings("ignore:The `probability` parameter:FutureWarning")

METHODS = ["sigmoid", "isotonic", "temperature"]


def overlapping(classes):
    X, y = blobs(40 * classes, 4, classes, apart=1.0)
    return X * [1, 30, 0.1, 5] + 7, np.array(list("jihgfedcba"))[y]


def calibrated(estimator, method="sigmoid"):
    return CalibratedClassifierCV(estimator, method=method, cv=3, ensemble=False)


def reloaded(model, folder):
    model.save(folder / "m.json")
    loaded = slimsvm.load(folder / "m.json")
    assert loaded.to_json() == model.to_json()
    return loaded


def assert_integers_follow(model, X, rows, folder):
    """Scores next to a tied vote, or on an isotonic curve's cliff, may be any way off."""
    integer = reloaded(slimsvm.to_integer(model, X), folder)
    check_on_host(integer, np.vstack([rows, extreme_rows(integer, X, 50)]), Workers(1))
    same = integer.predict(rows) == model.predict(rows)
    proven = enclose_integer(integer, rows, Workers(1)).proven_classes(integer.rule) >= 0
    assert same[proven].all()
    assert proven.mean() > 0.97
    exact = 100 * model.predict_proba(rows)[np.arange(len(rows)), model.class_indices(rows)]
    assert np.abs(model.confidence(rows) - exact).max() <= 0.5
    assert np.quantile(np.abs(integer.confidence(rows) - exact), 0.99) < 0.6


def assert_imports(fitted, X, folder):
    model = pickle.loads(pickle.dumps(reloaded(slimsvm.from_sklearn(fitted), folder)))
    rows = with_strays(X)
    np.testing.assert_allclose(model.predict_proba(rows), fitted.predict_proba(rows), atol=1e-7)
    assert model.predict(rows).tolist() == fitted.predict(rows).tolist()
    assert_integers_follow(model, X, rows, folder)


@pytest.mark.parametrize(
    ("classes", "kernel"), [(2, "rbf"), (3, "poly"), (4, "linear"), (10, "rbf")]
)
def test_an_svc_with_probabilities(tmp_path, classes, kernel):
    X, y = overlapping(classes)
    kind = svm.NuSVC if classes == 4 else svm.SVC
    last = kind(kernel=kernel, probability=True, random_state=0)
    assert_imports(make_pipeline(StandardScaler(), last).fit(X, y), X, tmp_path)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kind", [svm.SVC, svm.LinearSVC])
def test_calibrated_classifiers(tmp_path, method, classes, kind):
    X, y = overlapping(classes)
    inner = calibrated(make_pipeline(PCA(3), kind()), method)
    fitted = make_pipeline(StandardScaler(), inner).fit(X[25:], y[25:])
    assert_imports(fitted, X, tmp_path)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_frozen_svm_whose_calibration_overturns_it(tmp_path, classes):
    X, y = overlapping(classes)
    frozen = make_pipeline(MinMaxScaler(), svm.SVC(kernel="linear")).fit(X, y)
    names, indices = np.unique(y, return_inverse=True)
    fitted = CalibratedClassifierCV(FrozenEstimator(frozen)).fit(X, names[indices - 1])
    assert np.mean(fitted.predict(X) != frozen.predict(X)) > 0.5
    assert_imports(fitted, X, tmp_path)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_a_design_that_rounds_a_calibrated_svm_keeps_its_labels(method):
    X, y = blobs(120, 3, 4, apart=1.0)
    fitted = calibrated(svm.SVC(), method).fit(X, y)
    rounded = lower(slimsvm.from_sklearn(fitted), GENEROUS, X)
    assert rounded.predict(X).tolist() == fitted.predict(X).tolist()
    check_on_host(rounded, X, Workers(1))


def test_calibrations_that_cannot_be_kept():
    X, y = overlapping(3)
    two = y != "h"
    frozen = FrozenEstimator(svm.SVC().fit(X[two], y[two]))
    rare = np.where(np.arange(two.sum()) % 9 == 4, "i", "j")
    for fitted, cause in [
        (CalibratedClassifierCV(svm.SVC()).fit(X, y), "averages 5 .* ensemble=False"),
        (calibrated(svm.SVC()), "not fitted"),
        (calibrated(LogisticRegression(max_iter=999)).fit(X, y), "LogisticRegression"),
        (calibrated(svm.SVC(decision_function_shape="ovo")).fit(X, y), "'ovr'"),
        (calibrated(frozen, "isotonic").fit(X[two][:1].repeat(len(rare), 0), rare), "same class"),
    ]:
        with pytest.raises(slimsvm.InputError, match=cause):
            slimsvm.from_sklearn(fitted)
    plain = slimsvm.from_sklearn(svm.SVC().fit(X, y))
    for method in (plain.predict_proba, plain.confidence, plain.novelty, plain.blame):
        with pytest.raises(slimsvm.InputError, match="this model has no"):
            method(X)


@pytest.mark.parametrize("classes", [3, 7, 40])
def test_coupling_in_integers_of_pairs_that_contradict_each_other(classes):
    rule = DecisionRule(RuleKind.VOTES, classes, np.ones(classes, int))
    random = np.random.default_rng(0)
    real = Coupled(Sigmoids(random.uniform(1, 5, rule.score_count), np.zeros(rule.score_count)))
    sizes = 10.0 ** random.uniform(-2, 8, (200, 1))
    scores = random.normal(size=(200, rule.score_count)) * sizes
    whole = np.rint(scores * 2**30).astype(np.int64)
    answers = rule.decide(scores)
    confidence = CoupledConfidence(rule=rule, source=real, score_unit=2.0**-30)(whole, answers)
    exact = 100 * real(rule, scores)[np.arange(len(scores)), answers]
    assert np.abs(confidence - exact).max() < 1


def write_rows(path, X, y):
    datasets.dump_svmlight_file(X, y, str(path), zero_based=False)


@pytest.mark.parametrize("classes", [2, 5])
def test_libsvms_probabilities(tmp_path, classes):
    X, y = blobs(30 * classes, 4, classes, apart=1.0)
    rows = with_strays(X)
    write_rows(tmp_path / "train", X, 7 - y)
    write_rows(tmp_path / "test", rows, np.zeros(len(rows)))
    libsvm(tmp_path, "svm-train", "-b", 1, "train", "model")
    libsvm(tmp_path, "svm-predict", "-b", 1, "test", "model", "chances")
    libsvm(tmp_path, "svm-predict", "test", "model", "votes")
    model = slimsvm.from_libsvm(tmp_path / "model")
    expected = np.loadtxt(tmp_path / "chances", skiprows=1)[:, 1:]
    np.testing.assert_allclose(model.predict_proba(rows), expected, atol=1e-6)
    assert model.predict(rows).tolist() == np.loadtxt(tmp_path / "votes").tolist()
    assert_integers_follow(model, X, rows, tmp_path)


@pytest.mark.parametrize(
    ("make", "chip"),
    [
        (lambda: svm.SVC(probability=True, random_state=0), "atmega328p"),
        (lambda: calibrated(svm.SVC(), "isotonic"), "rv32"),
        (lambda: calibrated(svm.SVC()), "cortex-m0"),
    ],
)
def test_probabilities_on_chips_and_under_sanitizers(tmp_path, make, chip):
    require("avr-gcc", "simavr")
    X, y = blobs(36, 3, 3, apart=1.0)
    integer = slimsvm.to_integer(slimsvm.from_sklearn(make().fit(X, y)), X)
    assert_same_as_python(tmp_path, COMPILERS[chip == "cortex-m0"], integer, X)
    measured = slimsvm.measure(integer, chip)
    assert measured.flash_bytes < measured.decide_flash_bytes
    assert measured.flash_bytes == CHIPS[chip].link(replace(integer, calibration=None)).flash_bytes


@pytest.mark.parametrize(
    ("kind", "method"),
    [(svm.SVC, "sigmoid"), (svm.SVC, "temperature"), (svm.LinearSVC, "isotonic")],
)
def test_the_core_refuses_a_calibration_that_picks_the_class(tmp_path, kind, method):
    model = slimsvm.from_sklearn(calibrated(kind(), method).fit(*blobs(60, 3, 3)))
    with pytest.raises(slimsvm.InputError, match=r"calibration|temperature"):
        slimsvm.export(model, tmp_path, to="verilog")


@pytest.mark.parametrize(
    "estimator",
    [
        svm.OneClassSVM(kernel="linear"),
        svm.OneClassSVM(gamma=1, nu=0.9),
        calibrated(svm.SVC(), "isotonic"),
    ],
)
def test_the_core_of_a_model_with_one_score(tmp_path, estimator):
    X, y = blobs(24, 2, 2, apart=1.0)
    integer = slimsvm.to_integer(slimsvm.from_sklearn(estimator.fit(X, y)), X)
    assert_passes(tmp_path, integer, X, lanes=2)


def test_damaged_probabilities_in_a_file(tmp_path):
    X, y = blobs(24, 2, 3)
    fitted = [calibrated(svm.SVC(), method) for method in METHODS] + [svm.SVC(probability=True)]
    values = [None, True, 0, -1.0, 1e308, 1e-320, "x", [], [[]], [1e308] * 3, [1e-320] * 3, [0] * 3]
    opened = []
    for each in fitted:
        text = slimsvm.to_integer(slimsvm.from_sklearn(each.fit(X, y))).to_json()
        for key in json.loads(text)["model"]["source"]["probabilities"]:
            for value in values:
                document = json.loads(text)
                document["model"]["source"]["probabilities"][key] = value
                (tmp_path / "m").write_text(json.dumps(document))
                opened.append(opens_or_is_refused(lambda: slimsvm.load(tmp_path / "m")))
                if opened[-1]:
                    assert set(slimsvm.load(tmp_path / "m").confidence(X)) <= set(range(101))
    assert 0 < np.mean(opened) < 0.5


def normal_rows():
    return np.random.default_rng(0).normal(size=(200, 4)) * [1, 30, 0.1, 5] + [9, 200, 1, 40]


@pytest.mark.parametrize(
    "make",
    [
        *(
            lambda k=kernel: make_pipeline(MinMaxScaler(), svm.OneClassSVM(kernel=k, nu=0.1))
            for kernel in KERNELS
        ),
        lambda: make_pipeline(StandardScaler(), svm.OneClassSVM(nu=0.1)),
        lambda: make_pipeline(StandardScaler(), svm.OneClassSVM(nu=0.1, gamma=1e-3)),
        lambda: make_pipeline(StandardScaler(), PCA(3), svm.OneClassSVM(nu=0.1, gamma=1)),
        lambda: make_pipeline(StandardScaler(), svm.OneClassSVM(kernel="poly", degree=2)),
        lambda: make_pipeline(MinMaxScaler(), SGDOneClassSVM(nu=0.1, random_state=0)),
    ],
)
def test_one_class_models(tmp_path, make):
    X = normal_rows()
    fitted = make().fit(X)
    model = reloaded(slimsvm.from_sklearn(fitted), tmp_path)
    rows = with_strays(X)
    expected = np.where(fitted.predict(rows) < 0, "anomaly", "normal")
    assert model.predict(rows).tolist() == expected.tolist()
    np.testing.assert_allclose(model.scores(rows), -fitted.decision_function(rows), atol=1e-8)

    integer = reloaded(slimsvm.to_integer(model, X), tmp_path)
    wild = np.vstack([rows, extreme_rows(integer, X, 50)])
    check_on_host(integer, wild, Workers(1))
    for each in (model, integer):
        novelty = each.novelty(rows)
        assert np.all(np.diff(novelty[np.argsort(each.scores(rows))]) >= 0)
        assert np.array_equal(novelty >= NOVELTY_THRESHOLD, each.predict(rows) == "anomaly")
        assert len(set(novelty[: len(X)])) > 40
        assert np.mean(np.isin(novelty[: len(X)], (0, MOST_NOVELTY))) < 0.05
        assert not each.confidence(rows).any()
    assert np.abs(integer.novelty(X) - model.novelty(X)).max() < 40
    assert NoveltyScale.of(integer).least_score >= -integer.head.largest_score


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_spike_is_blamed_on_its_feature(kernel):
    X = normal_rows()
    fitted = make_pipeline(MinMaxScaler(), svm.OneClassSVM(kernel=kernel, nu=0.1)).fit(X)
    model = slimsvm.from_sklearn(fitted)
    spiked = X.mean(axis=0) - 9 * np.diag(X.std(axis=0))
    assert set(model.predict(spiked)) == {"anomaly"}
    for each in (model, slimsvm.to_integer(model, X)):
        assert np.abs(each.blame(spiked) - np.eye(4)).max() < 0.25


@pytest.mark.parametrize("make", [lambda: svm.OneClassSVM(kernel="linear"), SGDOneClassSVM])
def test_a_one_class_score_of_zero(make):
    fitted = make().fit([[1.0], [1.0]])
    if isinstance(fitted, SGDOneClassSVM):
        fitted.coef_[:], fitted.offset_[:] = 1, 1
    assert fitted.decision_function([[1]]) == 0
    is_anomaly = fitted.predict([[1]])[0] < 0
    model = slimsvm.from_sklearn(fitted)
    assert model.class_indices([[1]])[0] == is_anomaly
    assert model.novelty([[1]])[0] == NOVELTY_THRESHOLD - 1 + is_anomaly


def test_libsvms_one_class_models_from_the_command_line(tmp_path):
    X = normal_rows()[:60]
    for name, rows in (("raw", X), ("mixed", with_strays(X)), ("faults", X * 1000)):
        write_rows(tmp_path / name, rows, np.ones(len(rows)))
    (tmp_path / "train").write_bytes(libsvm(tmp_path, "svm-scale", "-s", "range", "raw"))
    (tmp_path / "test").write_bytes(libsvm(tmp_path, "svm-scale", "-r", "range", "mixed"))
    libsvm(tmp_path, "svm-train", "-s", 2, "-n", 0.1, "train", "model")
    libsvm(tmp_path, "svm-predict", "test", "model", "answers")

    def printed(command, *words):
        run = run_cli(command, "model", *words, "--scale-file", "range", cwd=tmp_path)
        assert run.returncode == 0, run.stderr
        return run.stdout

    expected = np.where(np.loadtxt(tmp_path / "answers") < 0, "anomaly", "normal").tolist()
    # The training rows on the boundary can fall either way, by svm-scale's six digits.
    answers = printed("predict", "faults", "mixed").split()
    assert answers[: len(X)] == ["anomaly"] * len(X)
    assert answers[2 * len(X) :] == expected[len(X) :]
    printed("export", "--to", "c", "--out", "c", "--data", "mixed")
    assert "MODEL_NOVELTY_THRESHOLD" in (tmp_path / "c/model.h").read_text()
    model = slimsvm.from_libsvm(tmp_path / "model", tmp_path / "range")
    assert slimsvm.certify(model, X * 1000).proven_bits
    assert slimsvm.measure(model).decide_flash_bytes

"""Imported models against scikit-learn and LIBSVM's own programs, and their C against both."""

import inspect
import json
import subprocess
import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, require, run_cli, write_csv
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import datasets, decomposition, feature_selection, preprocessing, svm
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import all_estimators
from test_c import COMPILERS, assert_same_as_python

import slimsvm
from slimsvm.precision.integer_bound import enclose_integer
from slimsvm.runtime.parallel import Workers
from slimsvm.targets.c.answers import check_on_host
from slimsvm.targets.c.chips import CHIPS
from slimsvm.targets.c.measure import measure

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

KERNELS = ["rbf", "poly", "sigmoid", "linear"]
STEPS = {
    "standard": preprocessing.StandardScaler,
    "uncentred": lambda: preprocessing.StandardScaler(with_mean=False),
    "range": lambda: preprocessing.MinMaxScaler((-1, 2)),
    "clipped": lambda: preprocessing.MinMaxScaler(clip=True),
    "largest": preprocessing.MaxAbsScaler,
    "robust": preprocessing.RobustScaler,
    "varying": VarianceThreshold,
    "best": lambda: SelectKBest(lambda X, y: X.std(axis=0), k=3),
    "pca": lambda: decomposition.PCA(3),
    "whitened": lambda: decomposition.PCA(3, whiten=True),
    "svd": lambda: decomposition.TruncatedSVD(2, random_state=0),
    "nothing": lambda: "passthrough",
}


def awkward(seed, classes):
    """Far from the origin, on scales from 0.02 to 600, with a constant column."""
    X, y = blobs(20 * classes, 6, classes, seed=seed)
    X = (X + 30 * (seed % 2)) * [0.02, 1, 0, 20, 600 if seed % 3 else 1, 3] + [0, 0, 7, 0, 0, 0]
    return X[::-1].copy(), y[::-1].copy()


def with_strays(X, seed=0):
    random = np.random.default_rng(seed)
    spread = random.normal(size=(3, *X.shape)) * (X.std(axis=0) + 0.01) * [[[0.3]], [[1]], [[10]]]
    return np.vstack([X, *(X + spread)])


def assert_c_is_within_its_bound(model, X, rows, least_proven=0.0):
    integer = slimsvm.to_integer(model, X)
    check_on_host(integer, rows, Workers(1))
    gap = np.abs(integer.scores(rows) * integer.score_unit - model.scores(rows))
    assert np.all(gap <= slimsvm.error_bound(integer, rows))
    proven = enclose_integer(integer, rows, Workers(1)).proven_classes(integer.rule) >= 0
    assert np.all((integer.predict(rows) == model.predict(rows))[proven])
    assert proven.mean() >= least_proven


@settings(max_examples=50)
@given(
    seed=st.integers(0, 10**6),
    classes=st.sampled_from([2, 2, 3, 10]),
    kernel=st.sampled_from([*KERNELS, "liblinear"]),
    steps=st.lists(st.sampled_from(list(STEPS)), max_size=3, unique=True),
    gamma=st.sampled_from(["scale", "auto", 0.01]),
    C=st.sampled_from([0.1, 10, 1e4, "nu"]),
    break_ties=st.booleans(),
)
def test_random_pipelines(seed, classes, kernel, steps, gamma, C, break_ties):
    X, y = awkward(seed, classes)
    labels = np.array([f'<{9 - n}>"' for n in range(10)])[y] if seed % 5 else 7 * y - 3
    options = {"kernel": kernel, "gamma": gamma, "coef0": seed % 3 - 1, "degree": 2 + seed % 3}
    options |= {"break_ties": break_ties, "max_iter": 3000}
    last = svm.NuSVC(nu=0.3, **options) if C == "nu" else svm.SVC(C=C, **options)
    last = svm.LinearSVC() if kernel == "liblinear" else last
    projections = [at for at, step in enumerate(steps) if step in ("pca", "whitened", "svd")]
    assume("clipped" not in steps[min(projections, default=9) :] and "svd" not in steps[:-1])
    try:
        fitted = make_pipeline(*(STEPS[step]() for step in steps), last).fit(X, labels)
    except ValueError:  # scikit-learn's own coefficients overflowed
        assume(False)
    model, rows = slimsvm.from_sklearn(fitted), with_strays(X)
    expected = fitted.predict(rows)
    last.decision_function_shape, last.break_ties = "ovo", False
    scores = fitted.decision_function(rows)
    doubt = (
        1e-9
        * np.abs(model.weights).sum()
        * np.abs(model.kernel(model.input_map(rows), model.vectors)).max()
    )
    np.testing.assert_allclose(model.scores(rows), scores, atol=doubt + 1e-12)
    # Both sum in double precision, in different orders.
    clear = np.all(np.abs(scores.reshape(len(rows), -1)) > 1e-5 * doubt, axis=1)
    assert model.predict(rows)[clear].tolist() == expected[clear].tolist()
    assert_c_is_within_its_bound(model, X if seed % 4 else None, rows)


SELECTORS = {
    name: kind
    for name, kind in all_estimators("transformer")
    if issubclass(kind, feature_selection.SelectorMixin)
}


@pytest.mark.parametrize("name", SELECTORS)
def test_every_selector_of_scikit_learn(name):
    X, y = blobs(60, 5, 3)
    X[:, 1] = np.random.default_rng(0).normal(size=60) / 100
    wanted = {"estimator": svm.SVC(kernel="linear"), "k": 3, "cv": 2, "threshold": 0.1}
    wanted |= {"percentile": 60, "param": 60}
    taken = inspect.signature(SELECTORS[name]).parameters
    selector = SELECTORS[name](**{key: wanted[key] for key in wanted if key in taken})
    fitted, rows = make_pipeline(selector, svm.SVC()).fit(X, y), with_strays(X)
    assert not selector.get_support().all()
    assert slimsvm.from_sklearn(fitted).predict(rows).tolist() == fitted.predict(rows).tolist()


@pytest.mark.parametrize("kind", [feature_selection.RFE, feature_selection.RFECV])
def test_recursive_elimination_as_the_classifier(kind):
    X, y = blobs(60, 5, 3)
    with pytest.raises(slimsvm.InputError, match="not fitted"):
        slimsvm.from_sklearn(kind(svm.LinearSVC()))
    fitted, rows = kind(svm.LinearSVC()).fit(X, y), with_strays(X)
    assert slimsvm.from_sklearn(fitted).predict(rows).tolist() == fitted.predict(rows).tolist()


@pytest.mark.parametrize("with_data", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        *(
            lambda k=kernel: make_pipeline(STEPS["standard"](), svm.SVC(kernel=k))
            for kernel in KERNELS
        ),
        lambda: svm.SVC(C=1e6),
        lambda: svm.SVC(C=1e4, kernel="poly", coef0=1),
        lambda: svm.SVC(gamma="auto"),
        lambda: svm.LinearSVC(),
        lambda: make_pipeline(STEPS["range"](), STEPS["whitened"](), svm.SVC(C=100)),
        lambda: make_pipeline(STEPS["pca"](), svm.SVC(kernel="poly", degree=5)),
    ],
)
def test_real_data_is_proven_inside_the_range_and_beyond(make, with_data):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    model = slimsvm.from_sklearn(make().fit(X, y))
    outside = X.copy()
    outside[np.arange(len(X)), np.arange(len(X)) % 30] *= 20
    for rows in (X, outside):
        assert_c_is_within_its_bound(model, X if with_data else None, rows, 0.99)


@pytest.mark.parametrize(("kernel", "classes"), [*zip(KERNELS, [3, 2, 3, 3], strict=True)])
def test_every_kernel_under_sanitizers_and_on_chips(tmp_path, kernel, classes):
    require("avr-gcc", "simavr")
    X, y = blobs(12 * classes, 4, classes)
    fitted = svm.SVC(kernel=kernel, C=1e5, gamma=0.001, coef0=0.5, break_ties=True).fit(X, y)
    slimsvm.to_integer(slimsvm.from_sklearn(fitted), X).save(tmp_path / "m.json")
    model = slimsvm.load(tmp_path / "m.json")
    assert_same_as_python(tmp_path, COMPILERS[classes % 2], model, X)
    assert measure(model, CHIPS["atmega328p" if classes == 2 else "cortex-m0"]).flash_bytes < 9000
    assert kernel != "linear" or len(model.vectors) == model.rule.score_count


@pytest.mark.parametrize("make", [lambda: svm.SVC(kernel="linear"), svm.SVC, svm.LinearSVC])
def test_a_score_of_zero(make):
    fitted = make().fit([[-1.0], [1.0]], ["a", "b"])
    if isinstance(fitted, svm.LinearSVC):
        fitted.intercept_[:] = 0
    assert fitted.decision_function([[0]]) == 0
    model = slimsvm.from_sklearn(fitted)
    for each in (model, slimsvm.to_integer(model)):
        assert each.predict(np.zeros((200, 1)))[0] == fitted.predict([[0]])[0]


@pytest.mark.parametrize("break_ties", [False, True])
def test_tied_votes(break_ties):
    X, y = blobs(200, 2, 5, apart=0.5)
    fitted = svm.SVC(gamma=2, break_ties=break_ties).fit(X, y)
    model, rows = slimsvm.from_sklearn(fitted), with_strays(X)
    votes = np.sort(model.rule.votes(model.scores(rows) > 0, model.scores(rows) <= 0), axis=1)
    assert np.sum(votes[:, -1] == votes[:, -2]) > 5
    assert model.predict(rows).tolist() == fitted.predict(rows).tolist()
    assert_c_is_within_its_bound(model, X, rows, 0.99)


def test_sparse_fits_searches_frames_and_imputers(tmp_path):
    X, y = blobs(90, 5, 3)
    X[X < 0] = 0
    fitted = make_pipeline(STEPS["largest"](), svm.SVC()).fit(sparse.csr_matrix(X), y)
    assert (slimsvm.from_sklearn(fitted).predict(sparse.csr_matrix(X)) == fitted.predict(X)).all()
    frame = pd.DataFrame(np.where(X > 0, X, np.nan), columns=list("abcde"))
    pipeline = make_pipeline(
        SimpleImputer(strategy="median"), STEPS["range"](), svm.SVC(kernel="poly")
    )
    search = GridSearchCV(pipeline, {"svc__C": [0.1, 10]}, cv=2).fit(frame, y)
    slimsvm.from_sklearn(search).save(tmp_path / "m.json")
    frame[list("edcba")].to_csv(tmp_path / "d.csv", index=False)
    printed = run_cli("predict", tmp_path / "m.json", tmp_path / "d.csv").stdout.split()
    assert printed == [str(label) for label in search.predict(frame)]


def test_refusals_name_their_cause():
    X, y = blobs(30, 3, 3)
    edited = svm.SVC().fit(X, y)
    edited.intercept_ = edited.intercept_ + 1
    for fitted, cause in [
        (svm.SVR().fit(X, y), "SVR"),
        (svm.SVC(kernel="precomputed").fit(X @ X.T, y), "precomputed"),
        (svm.SVC(kernel=lambda a, b: a @ b.T).fit(X, y), "callable"),
        (make_pipeline(preprocessing.Normalizer(), svm.SVC()).fit(X, y), "Normalizer"),
        (svm.SVC(), "not fitted"),
        (GridSearchCV(svm.SVC(), {"C": [1]}, refit=False).fit(X, y), "no best estimator"),
        (edited, "inconsistent"),
        (svm.SVC().fit(X, y, sample_weight=1.0 * (y > 0)), "inconsistent"),
        (None, "NoneType"),
    ]:
        with pytest.raises(slimsvm.InputError, match=cause):
            slimsvm.from_sklearn(fitted)


def libsvm(folder, *words):
    require(words[0])
    return subprocess.run(list(map(str, words)), cwd=folder, check=True, capture_output=True).stdout


@pytest.mark.parametrize(
    "seed", [*range(17), *range(18, 24)]
)  # svm-train takes half a minute on 17
def test_random_libsvm_models(tmp_path, seed):
    """The training rows lack their first and last features, which the test rows have."""
    X, y = awkward(seed, [2, 3, 10][seed % 3])
    X[np.random.default_rng(seed).random(X.shape) < 0.3] = 0
    rows, labels, scaled = with_strays(X / 50), 5 - 3 * y, seed // 4 % 2
    rows[np.abs(rows) < 0.001] = 0
    datasets.dump_svmlight_file(
        X / 50 * [0, 1, 1, 1, 1, 0], labels, str(tmp_path / "train"), zero_based=False
    )
    datasets.dump_svmlight_file(rows, np.tile(labels, 4), str(tmp_path / "raw"), zero_based=False)
    if scaled:
        (tmp_path / "train").write_bytes(libsvm(tmp_path, "svm-scale", "-s", "range", "train"))
        (tmp_path / "test").write_bytes(libsvm(tmp_path, "svm-scale", "-r", "range", "raw"))
    libsvm(
        tmp_path,
        "svm-train",
        "-s",
        seed // 12,
        "-t",
        seed % 4,
        "-g",
        0.1,
        "-r",
        0.5,
        "train",
        "model",
    )
    libsvm(tmp_path, "svm-predict", "test" if scaled else "raw", "model", "answers")
    expected = (tmp_path / "answers").read_text().split()
    model = slimsvm.from_libsvm(tmp_path / "model", tmp_path / "range" if scaled else None)
    assert model.predict(rows).astype(str).tolist() == expected
    assert_c_is_within_its_bound(model.fixed_width(rows), rows, rows, 0.95)
    if seed in (2, 6):
        options = ["--scale-file", "range"] if scaled else []
        assert run_cli("predict", "model", "raw", *options, cwd=tmp_path).stdout.split() == expected


MODEL = """svm_type c_svc
kernel_type polynomial
degree 2
gamma 0.5
coef0 1
nr_class 3
total_sv 3
rho 0.1 -0.2 0.3
label 4 -1 2
nr_sv 1 1 1
SV
1 0.5 1:0.5 3:-1
-1 1 2:1
-0.5 -1 1:-1 2:0.25
"""
RANGE = "x\n-1 1\n1 0 2\n2 -5 5\n3 0 1e3\n"
NASTY = [
    "",
    "nan",
    "-1",
    "0",
    "1e999",
    "1e300",
    "2147483648",
    "1000000000",
    "x",
    ":",
    "\n",
    "\0",
    "9:9",
]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("c_svc", "one_class", "nr_class must be 2"),
        ("c_svc", "epsilon_svr", "epsilon_svr"),
        ("polynomial", "precomputed", "precomputed"),
        ("total_sv 3", "total_sv 1000000000", "total_sv must be"),
        ("3:-1", "2147483648:-1", "indices of line 12"),
        ("-0.5 -1 1:-1 2:0.25\n", "", "it has 2 vectors"),
    ],
)
def test_libsvm_refusals(tmp_path, old, new, cause):
    (tmp_path / "m").write_text(MODEL.replace(old, new))
    with pytest.raises(slimsvm.InputError, match=cause):
        slimsvm.from_libsvm(tmp_path / "m")


def test_damaged_probabilities_are_dropped_and_mentioned(tmp_path):
    (tmp_path / "m").write_text(MODEL.replace("nr_sv", "probA 1 nan 1\nprobB 0 0 0\nnr_sv"))
    with pytest.warns(UserWarning, match="probability"):
        slimsvm.from_libsvm(tmp_path / "m")


def opens_or_is_refused(opener):
    """What opens must also predict, and be exported or refused."""
    try:
        with warnings.catch_warnings(action="ignore"):
            model = opener()
            assert model.predict(np.ones((2, len(model.schema.features))))[0] in model.schema.labels
            slimsvm.to_integer(model)
    except slimsvm.InputError as error:
        message = str(error)
        assert 10 < len(message) < 500
        return False
    return True


def test_fuzzed_libsvm_files(tmp_path):
    random, opened = np.random.default_rng(0), []
    for trial in range(1500):
        texts = [MODEL, RANGE]
        words = texts[trial % 2].replace("\n", " \n ").replace(":", " : ").split(" ")
        for at in random.integers(len(words), size=random.integers(1, 3)):
            words[at] = random.choice(NASTY + words)
        texts[trial % 2] = " ".join(words).replace(" : ", ":")
        for name, text in zip("mr", texts, strict=True):
            (tmp_path / name).write_text(text)
        opened.append(
            opens_or_is_refused(lambda: slimsvm.from_libsvm(tmp_path / "m", tmp_path / "r"))
        )
    assert 0.02 < np.mean(opened) < 0.5


def test_fuzzed_model_files(tmp_path):
    X, y = blobs(12, 3, 3)
    models = [slimsvm.from_sklearn(svm.SVC(kernel=kernel).fit(X, y)) for kernel in KERNELS]
    texts = [each.to_json() for each in (*models, *map(slimsvm.to_integer, models))]
    values = [
        None,
        True,
        -1,
        0,
        2**31,
        2**70,
        1e308,
        1e-320,
        0.5,
        "x",
        [],
        [[]],
        {},
        [1, "a"],
        [2**62],
    ]
    random, opened = np.random.default_rng(0), []
    for trial in range(3000):
        document = node = json.loads(texts[trial % len(texts)])
        while True:
            keys = list(node) if isinstance(node, dict) else range(len(node))
            key = "model" if node is document and trial % 50 else keys[random.integers(len(keys))]
            if not (node[key] and isinstance(node[key], dict | list)) or random.random() < 0.1:
                break
            node = node[key]
        node[key] = values[random.integers(len(values))]
        (tmp_path / "m").write_text(json.dumps(document))
        opened.append(opens_or_is_refused(lambda: slimsvm.load(tmp_path / "m")))
    assert 0.02 < np.mean(opened) < 0.5


def test_the_command_line_loads_no_pickle(tmp_path):
    (tmp_path / "m").write_bytes(b"\x80\x04.")
    run = run_cli("export", tmp_path / "m", "--to", "c", "--out", tmp_path)
    assert (run.returncode, "from_sklearn" in run.stderr) == (2, True)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_design_from_a_model_that_knows_its_rows_by_heart(tmp_path, kernel):
    X, y = blobs(900, 8, 3, apart=0.8)
    fitted = make_pipeline(STEPS["range"](), decomposition.PCA(7), svm.SVC(kernel=kernel, C=300))
    slimsvm.from_sklearn(fitted.fit(X[:400], y[:400])).save(tmp_path / "m.json")
    write_csv(tmp_path / "seen.csv", [*"abcdefgh", "kind"], *X[:400].T, y[:400])
    write_csv(tmp_path / "new.csv", None, *X[400:].T, y[400:])
    test = ["--test", "new.csv"] if kernel == "rbf" else []
    run = run_cli("design", "seen.csv", "--from", "m.json", *test, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    summary = json.loads((tmp_path / "slimsvm-out/summary.json").read_text())
    assert summary["vectors"] <= 16
    if kernel == "rbf":
        assert summary["reference_accuracy"] == pytest.approx(fitted.score(X[400:], y[400:]))
        assert summary["test_accuracy"] > summary["reference_accuracy"] - 0.025
    else:
        assert (summary["test_accuracy"], summary["agreement"] > 0.9) == (None, True)
        assert "held-out" not in run.stdout + (tmp_path / "slimsvm-out/report.html").read_text()


def test_export_prints_its_range(tmp_path):
    (tmp_path / "m").write_text(MODEL)
    (tmp_path / "d").write_text("4 1:1 2:-3\n2 3:2\n")
    run = run_cli("export", "m", "--to", "c", "--out", "c", "--data", "d", cwd=tmp_path)
    assert "f1: -76" in run.stdout
    assert "0 of 2 rows" in run.stdout
    assert slimsvm.load(tmp_path / "c/model_integer.json").schema.labels == (4, -1, 2)

"""Spikes, error codes and far clusters, against LIBSVM, MPFR and the compiled C."""

import numpy as np
import pytest
from helpers import dataset
from oracles import bound_violations
from sklearn.datasets import load_iris
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler, StandardScaler
from sklearn.svm import SVC
from test_solver import fit

import slimsvm
from slimsvm import FloatFormat
from slimsvm.designer.request import Request
from slimsvm.designer.teacher import Given
from slimsvm.lower.strongest import lower_strongest
from slimsvm.model.kernel import KernelKind
from slimsvm.precision.bounds import certify
from slimsvm.runtime.parallel import Workers
from slimsvm.shrink.chain import Recipe, Shrinker
from slimsvm.shrink.distillation import prepare
from slimsvm.shrink.network import Shape
from slimsvm.shrink.quantization import Rounding
from slimsvm.targets.c.answers import check_on_host
from slimsvm.train.problem import Settings

IRIS, SPECIES = load_iris(return_X_y=True)


def spoiled(rows, columns, values, added=False):
    X = IRIS.copy()
    X[rows, columns] = X[rows, columns] + values if added else values
    return X


SPIKES = {
    "one": spoiled(0, 0, 4294967295),
    "near": spoiled(0, 0, 999_999),
    "repeated": spoiled(slice(0, None, 20), 0, 4294967295),
    "largest float32": spoiled([0, 75], [0, 1], [3.4e38, -3.4e38]),
    "several": spoiled([0, 60, 70, 120], [0, 1, 0, 3], [4294967295, -1e9, 1e7, 65535]),
}
CLUSTERS = {
    "small cluster": spoiled(slice(0, None, 10), 2, 1e9, added=True),
    "half": spoiled(slice(0, None, 2), 2, 1e9, added=True),
}
FAR = SPIKES | CLUSTERS


def imported(X, scaler=RobustScaler):
    svm = SVC(gamma=0.5, decision_function_shape="ovo")
    fitted = make_pipeline(scaler() if scaler else "passthrough", svm).fit(X, SPECIES)
    return fitted, slimsvm.from_sklearn(fitted)


def with_far_rows(X):
    """The rows, and ordinary ones with a reading that is far from every vector."""
    strays = IRIS[::10].copy()
    strays[:, 0] = np.geomspace(3e2, 3e30, len(strays)) * (-1) ** np.arange(len(strays))
    return np.vstack([X, strays])


@pytest.mark.parametrize("scaler", [RobustScaler, None])
@pytest.mark.parametrize("name", FAR)
def test_an_imported_model_answers_as_libsvm_does(name, scaler):
    fitted, model = imported(FAR[name], scaler)
    rows = with_far_rows(FAR[name])
    np.testing.assert_allclose(model.scores(rows), fitted.decision_function(rows), atol=1e-5)
    np.testing.assert_array_equal(model.predict(rows), fitted.predict(rows))
    np.testing.assert_array_equal(model.predict(rows[:99]), fitted.predict(rows[:99]))


@pytest.mark.parametrize("name", FAR)
def test_what_is_proven_for_float64_is_true_of_the_scores(name):
    model, rows = imported(FAR[name], None)[1], with_far_rows(FAR[name])[::4]
    bound = slimsvm.error_bound(model, rows, FloatFormat(53))
    assert bound_violations(model, rows, model.scores(rows), bound) == 0
    # A row on a vector at 10^38 has no proof: its own last place is wider than the kernel.
    provable = rows[np.abs(rows).max(axis=1) < 1e35]
    assert certify(model, provable, Workers(1)).proven_rows["float64"] == len(provable)


@pytest.mark.parametrize("name", ["one", "near", "repeated", "several"])
def test_far_vectors_leave_ordinary_rows_to_float32(name):
    model = imported(SPIKES[name])[1]
    assert np.mean(model.single_precision.certain_classes(model.input_map(IRIS)) < 0) < 0.02


@pytest.mark.parametrize("with_data", [False, True])
@pytest.mark.parametrize("name", SPIKES)
def test_the_c_keeps_far_vectors_and_ordinary_ones(name, with_data, tmp_path):
    fitted, model = imported(SPIKES[name])
    rows = with_far_rows(SPIKES[name])
    slimsvm.to_integer(model, SPIKES[name] if with_data else None).save(tmp_path / "model.json")
    integer = slimsvm.load(tmp_path / "model.json")
    scores = integer.scores(rows) * integer.score_unit
    np.testing.assert_allclose(scores, fitted.decision_function(rows), atol=1e-3)
    if with_data:
        check_on_host(integer, rows, Workers(1))


def test_the_c_keeps_a_small_far_cluster_that_float32_resolves():
    X = spoiled([0, 50, 100], 2, 1e5, added=True)
    fitted, model = imported(X)
    integer = slimsvm.to_integer(model, X)
    scores = integer.scores(X) * integer.score_unit
    np.testing.assert_allclose(scores, fitted.decision_function(X), atol=1e-2)


def test_a_far_cluster_that_float32_cannot_resolve_has_no_c():
    with pytest.raises(slimsvm.InputError, match="too narrow"):
        slimsvm.to_integer(imported(CLUSTERS["half"], None)[1], CLUSTERS["half"])


@pytest.mark.parametrize("kernel", ["linear", "poly", "sigmoid"])
def test_a_far_row_does_not_set_the_range_of_the_codes(kernel):
    svm = SVC(kernel=kernel, decision_function_shape="ovo")
    fitted = make_pipeline(StandardScaler(), svm).fit(IRIS, SPECIES)
    integer = slimsvm.to_integer(slimsvm.from_sklearn(fitted), SPIKES["one"])
    scores = integer.scores(IRIS) * integer.score_unit
    np.testing.assert_allclose(scores, fitted.decision_function(IRIS), atol=1e-2)


@pytest.mark.parametrize("name", ["one", "several"])
def test_a_small_model_learns_from_one_with_far_vectors(name):
    fitted, model = imported(SPIKES[name])
    data = dataset(SPIKES[name], SPECIES)
    input_map = Given.on(model, data, Request(), Workers(1)).student_map(model, data)
    examples = prepare(model, data, np.random.default_rng(0), input_map)
    recipe = Recipe((Shape(vectors=8, features=4),), Rounding(8))
    shrunk = Shrinker(examples, 0, Workers(1)).replay([recipe])[recipe]
    small = lower_strongest(shrunk.model, data.X)
    assert np.mean(small.class_indices(IRIS) == fitted.predict(IRIS)) > 0.95


def gaussian_by_differences(rows, vectors, gamma):
    """LIBSVM expands the square while it trains, so it is handed the matrix."""
    return np.exp(-gamma * ((rows[:, None] - vectors) ** 2).sum(axis=2))


@pytest.mark.parametrize("name", FAR)
def test_training_matches_libsvm(name):
    X = FAR[name]
    ours = fit(X, SPECIES, 3.0, 0.5, Settings(tolerance=1e-7))
    matrix = gaussian_by_differences(X, X, 0.5)
    theirs = SVC(C=3, kernel="precomputed", tol=1e-7, decision_function_shape="ovo")
    expected = theirs.fit(matrix, SPECIES).decision_function(matrix)
    np.testing.assert_allclose(ours.scores(X), expected, atol=1e-3)


def test_linear_training_is_not_moved_by_a_far_row_outside_the_margin():
    X, y = IRIS[50:].copy(), SPECIES[50:] - 1
    expected = SVC(kernel="linear", tol=1e-7).fit(X, y).decision_function(X)
    X, y = np.vstack([X, [6, 3, 1e9, 2]]), np.r_[y, 1]
    ours = fit(X, y, 1.0, 1.0, Settings(KernelKind.LINEAR, tolerance=1e-7))
    np.testing.assert_allclose(ours.scores(X[:-1]), expected, atol=1e-3)


@pytest.mark.parametrize("name", FAR)
def test_the_grid_matches_libsvm(name):
    X, gammas = FAR[name], [0.01, 0.5]
    splits = list(StratifiedKFold(3).split(X, SPECIES))
    landscape = slimsvm.search_grid(X, SPECIES, splits, C=[3.0], gamma=gammas)
    for column, gamma in enumerate(gammas):
        matrix = gaussian_by_differences(X, X, gamma)
        for fold, (train, test) in enumerate(splits):
            theirs = SVC(C=3, kernel="precomputed").fit(matrix[train][:, train], SPECIES[train])
            errors = np.sum(theirs.predict(matrix[test][:, train]) != SPECIES[test])
            assert landscape.errors[fold, 0, column] == errors

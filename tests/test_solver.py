"""The solvers against LIBSVM, which is what scikit-learn's SVC and NuSVC run."""

import _thread
import threading

import numpy as np
import pytest
from helpers import blobs, dataset
from sklearn.model_selection import ShuffleSplit, StratifiedKFold
from sklearn.svm import SVC, NuSVC

import slimsvm
from slimsvm.data.dataset import Dataset
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import KernelKind
from slimsvm.runtime.parallel import Workers
from slimsvm.train.fit import fit_svm
from slimsvm.train.grid import FoldedPoints, search_tables
from slimsvm.train.problem import Fold, Settings


def fit(X, y, value, gamma, settings, weights=None):
    plain = InputMap(np.arange(X.shape[1]), np.zeros(X.shape[1]), np.ones(X.shape[1]))
    weights = np.ones(len(y)) if weights is None else weights
    data = Dataset(dataset(X, y).schema, X, y, weights)
    return fit_svm(data, plain, value=value, gamma=gamma, settings=settings, workers=Workers())


def dual_objectives(kernel, vectors, weights, sizes, by_nu):
    """One for each pair of classes. For nu, in the scaling where the multipliers sum to 1."""
    owner, objectives = np.repeat(np.arange(len(sizes)), sizes), []
    for i, j in zip(*np.triu_indices(len(sizes), 1), strict=True):
        beta = weights[:, j - 1] * (owner == i) + weights[:, i] * (owner == j)
        quadratic, mass = beta @ kernel(vectors, vectors) @ beta / 2, np.abs(beta).sum()
        objectives.append(quadratic / mass**2 if by_nu else quadratic - mass)
    return objectives


@pytest.mark.parametrize("duplicates", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("by_nu", "value"), [(False, 0.3), (False, 30.0), (True, 0.613)])
@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_objective_and_scores_match_libsvm(kernel, by_nu, value, classes, duplicates):
    X, y = blobs(140, 5, classes, apart=0.8, seed=classes)
    X += 0.5
    if duplicates:  # some of the copies contradict their originals
        X, y = np.vstack([X, X[:40]]), np.r_[y, y[:30], (y[30:40] + 1) % classes]
    ours = fit(X, y, value, 0.2, Settings(KernelKind(kernel), 3, 1.0, by_nu, tolerance=1e-7))
    options = {"kernel": kernel, "gamma": 0.2, "coef0": 1.0, "tol": 1e-7}
    theirs = NuSVC(nu=value, **options) if by_nu else SVC(C=value, **options)
    theirs.set_params(decision_function_shape="ovo").fit(X, y)

    solution = theirs.support_vectors_, theirs.dual_coef_.T, theirs.n_support_
    expected = dual_objectives(ours.kernel, *solution, by_nu)
    own_sizes = ours.rule.vectors_per_class
    if classes == 2:
        own_sizes = [np.sum(ours.weights < 0), np.sum(ours.weights > 0)]
    got = dual_objectives(ours.kernel, ours.vectors, ours.weights, own_sizes, by_nu)
    np.testing.assert_allclose(got, expected, rtol=2e-5)
    scores = theirs.decision_function(X)
    np.testing.assert_allclose(ours.scores(X), scores, atol=5e-4 * np.abs(scores).max())


def test_row_weights_match_scikit_learn():
    X, y = blobs(150, classes=3, apart=0.7)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    ours = fit(X, y, 5.0, 0.3, Settings(tolerance=1e-7), weights)
    theirs = SVC(C=5, gamma=0.3, tol=1e-7, decision_function_shape="ovo").fit(X, y, weights)
    np.testing.assert_allclose(ours.scores(X), theirs.decision_function(X), atol=1e-4)


@pytest.mark.parametrize(
    "splitter", [StratifiedKFold(5), ShuffleSplit(2, test_size=0.4, random_state=0)]
)
@pytest.mark.parametrize(
    ("classes", "axis", "options"),
    [
        (2, {"C": [100, 0.1, 3, 3000]}, {}),
        (3, {"C": [1.5, 4, 60]}, {"class_weight": "balanced"}),
        (3, {"C": [0.5, 20]}, {"class_weight": {"c1": 4.0}, "kernel": "poly", "coef0": 1.0}),
        (2, {"C": [0.1, 10]}, {"kernel": "linear"}),
        (2, {"nu": [0.45, 0.7, 0.55]}, {}),
        (3, {"nu": [0.5, 0.6]}, {}),
    ],
)
def test_grid_cells_match_scikit_learn(classes, axis, options, splitter):
    """In each of these cells some multiplier is free. If none is, any bias in an interval is
    optimal, and which one LIBSVM takes hangs on its last bit of rounding."""
    X, y = blobs(170, 10, classes, apart=0.4)
    keep = (y > 0) | (np.arange(len(y)) < 130)
    X, y = X[keep], np.array([f"c{label}" for label in y[keep]])
    splits, gammas = list(splitter.split(X, y)), [0.3, 0.02]
    grid = slimsvm.search_grid(X, y, splits, gamma=gammas, tol=1e-6, **axis, **options)
    ((name, values),) = axis.items()
    assert grid.converged.all()
    for s, v, g in np.ndindex(grid.errors.shape):
        train, test = splits[s]
        svm = (SVC if name == "C" else NuSVC)(
            gamma=gammas[g], tol=1e-6, **{name: values[v]}, **options
        )
        svm.fit(X[train], y[train])
        assert grid.errors[s, v, g] == np.sum(svm.predict(X[test]) != y[test])
        assert abs(grid.vectors[s, v, g] - len(svm.support_)) <= 1


def test_row_cache_and_worker_count_do_not_change_the_result():
    X, y = blobs(600, 12, 3, apart=0.5)
    grid = {
        "splits": [(np.arange(450), np.arange(450, 600))],
        "C": [0.3, 3, 30],
        "gamma": [0.02, 0.2],
    }
    whole, alone = (slimsvm.search_grid(X, y, **grid, tol=1e-6, jobs=jobs) for jobs in (3, 1))
    cached = slimsvm.search_grid(X, y, **grid, tol=1e-6, memory_mb=0.05)
    for other in (alone, cached):
        np.testing.assert_array_equal(whole.errors, other.errors)
        np.testing.assert_array_equal(whole.vectors, other.vectors)
    assert cached.converged.all()


def test_infeasible_and_unconverged_cells_are_marked_and_never_selected():
    X, _ = blobs(200, apart=0.2)
    y, splits = (np.arange(200) % 5 == 0).astype(int), [(np.arange(150), np.arange(150, 200))]
    grid = slimsvm.search_grid(X, y, splits, nu=[0.3, 0.41, 0.9], gamma=[1.0])
    assert grid.converged.ravel().tolist() == [True, False, False]
    assert grid.errors.ravel()[1:].tolist() == grid.vectors.ravel()[1:].tolist() == [-1, -1]
    assert grid.least_error().value == grid.fewest_vectors(1.0).value == 0.3

    starved = slimsvm.search_grid(X, y, splits, C=[1e5], gamma=[0.5], max_iter=5)
    assert not starved.converged.any()
    with pytest.raises(slimsvm.BudgetError, match="no cell of the grid converged"):
        starved.least_error()


def test_a_class_missing_from_a_training_split_counts_as_errors():
    X, y = blobs(90, classes=3, apart=8)
    grid = slimsvm.search_grid(X, y, [(np.flatnonzero(y != 1), np.arange(90))], C=[1], gamma=[0.1])
    assert grid.errors.item() == 30


def test_selection_rules():
    errors, vectors = (
        np.array([[[9, 5], [4, 6], [2, 0]]]),
        np.array([[[10, 20], [30, 25], [50, 5]]]),
    )
    converged = np.array([[[True, True], [True, True], [True, False]]])
    axes = np.array([1.0, 2, 3]), np.array([0.1, 0.2])
    grid = slimsvm.Landscape(
        "C", *axes, errors, vectors, converged, errors * 1.0, np.array([100.0])
    )
    assert [cell.vectors for cell in grid.pareto_front()] == [10, 20, 30, 50]
    assert grid.least_error().error == 0.02
    assert grid.least_error(max_vectors=29).error == 0.05
    assert grid.fewest_vectors(max_error=0.04).vectors == 30
    with pytest.raises(slimsvm.BudgetError, match="the fewest is 10"):
        grid.least_error(max_vectors=9)


def test_interruption_reaches_the_compiled_loop():
    """Uninterrupted, this cell would run for ever: its tolerance cannot be met."""
    X, y = blobs(300, apart=0.1)
    table = FoldedPoints(X, y, [Fold(np.arange(300), np.ones(300), np.arange(3), np.ones(3))])
    axes, workers = (np.array([1e4]), np.array([0.1])), Workers(1)
    search_tables([table], *axes, Settings(), workers)
    before = set(threading.enumerate())
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        search_tables([table], *axes, Settings(tolerance=1e-300, iteration_limit=10**15), workers)
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"C": None}, "either C or nu"),
        ({"C": [0]}, "C must be one or more positive numbers"),
        ({"gamma": None}, "gamma must be"),
        ({"kernel": "cubic"}, "unknown kernel 'cubic'"),
        ({"splits": [([0, 99], [1])]}, "split 0 is not a pair of row indices"),
        ({"splits": [([0, 2], [1])]}, "fewer than two classes"),
        ({"X": np.full((20, 2), np.nan)}, "not finite in row 0"),
        ({"class_weight": {7: 2}}, "names 7"),
    ],
)
def test_bad_arguments(change, message):
    X, y = blobs(20)
    good = {"X": X, "y": y, "splits": [(range(10), range(10, 20))], "C": [1], "gamma": [1]}
    with pytest.raises(slimsvm.InputError, match=message):
        slimsvm.search_grid(**good | change)

"""The main job's promises: honest figures, budgets, and small classes."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import blobs, dataset
from scipy.stats import binomtest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import slimsvm
from slimsvm.data.artificial import PROBLEMS
from slimsvm.designer.choice import Candidate, choose
from slimsvm.designer.loss import steadied
from slimsvm.designer.request import Request, parse_bytes
from slimsvm.designer.selection import select
from slimsvm.errors import BudgetError, InputError, MissingToolError
from slimsvm.evidence import assessment
from slimsvm.runtime.parallel import Workers
from slimsvm.stats.accuracy import assess
from slimsvm.targets.c import chips, toolchain
from slimsvm.tuning.search import search


def evidence(data, test=None, **options):
    return slimsvm.design(data, test, **options).evidence


def test_a_default_design_loses_about_half_a_point_at_most():
    """On so many fresh rows that each loss is known to a twentieth of a point. The choice saw 2,000
    rows, so it may miss by its own standard error, which is up to 0.4 points."""
    losses = []
    for problem in PROBLEMS.values():
        random = np.random.default_rng(1)
        training, fresh = (problem.draw(rows, random) for rows in (2000, 200_000))
        chosen = select(training, Request(), Workers())
        small, reference = (
            100 * np.mean(model.class_indices(fresh.X) != fresh.y)
            for model in (chosen.model, chosen.reference)
        )
        assert small < 100 * problem.bayes_error + 1.5
        assert len(chosen.model.vectors) <= len(chosen.reference.vectors) / 10
        losses.append(small - reference)
    assert np.mean(losses) < 0.5
    assert max(losses) < 0.9


def test_shuffled_labels_give_chance():
    X, y = blobs(900, 15)
    y = np.random.default_rng(0).permutation(y)
    result = evidence(dataset(X, y))
    assert result.accuracy.interval[0] < 0.5 < result.accuracy.interval[1]
    assert abs(result.reference_accuracy.value - 0.5) < 0.08


def test_neither_test_rows_nor_workers_change_the_model():
    X, y = blobs(360, 5, 3, apart=1)
    training = dataset(X[:240], y[:240])
    one = evidence(training, dataset(X[240:], y[240:]), jobs=1)
    other = evidence(training, dataset(X[240:] * 1000, y[240:][::-1]), jobs=3)
    assert one.selection.model.to_json() == other.selection.model.to_json()
    assert one.accuracy.value == np.mean(one.selection.model.predict(X[240:]) == y[240:])


def test_groups_that_give_away_the_label_do_not_flatter():
    random, groups = np.random.default_rng(0), np.arange(800) // 10
    X = random.normal(size=(80, 6))[groups] + random.normal(size=(800, 6)) * 0.05
    result = evidence(dataset(X, groups % 2, groups))
    assert result.accuracy.value < 0.8
    assert result.accuracy.units == 20
    assert np.diff(result.accuracy.interval) > 0.3


def test_a_rare_class_survives():
    X, y = blobs(4000, 6, apart=1)
    y[:24], X[:24] = 2, X[:24] * 0.4 + [0, 0, 0, 0, 0, 7]
    result = evidence(dataset(X, y))
    assert result.reference_accuracy.recall[2] > 0.8
    assert result.accuracy.recall[2] > 0.8


def test_balanced_weights_find_an_overlapping_minority():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    y = (np.arange(1000) < 60).astype(int)
    data = dataset(X + y[:, None], y)
    assert (
        evidence(data, class_weight="balanced").accuracy.recall[1]
        > 0.55
        > evidence(data).accuracy.recall[1]
    )


@pytest.mark.parametrize("trouble", ["heavy tails", "spikes"])
def test_the_reference_matches_a_pipeline_that_knows_the_trouble(trouble):
    random = np.random.default_rng(1)
    X = random.normal(size=(2600, 4))
    y = (X[:, 0] * X[:, 1] + 0.5 * X[:, 2] > 0).astype(int)
    if trouble == "spikes":
        X, cure = np.where(random.random(X.shape) < 0.02, 1e4, X), lambda X: X.clip(-3, 3)
    else:
        X, cure = np.exp(2.5 * X), np.log
    grid = {"svc__C": [1, 10, 100, 1000], "svc__gamma": [0.03, 0.1, 0.3]}
    tuned = GridSearchCV(make_pipeline(FunctionTransformer(cure), StandardScaler(), SVC()), grid)
    expected = tuned.fit(X[:600], y[:600]).score(X[600:], y[600:])
    data = dataset(X[:600], y[:600])
    found = search(data, random, Workers())
    reference = found.fit(data, random, Workers())[0]
    assert np.mean(reference.predict(X[600:]) == y[600:]) > expected - 0.015


def test_awkward_columns():
    X, y = blobs(200, 5, apart=3)
    X = X * [1e-20, 1e25, 0, 1e-3, 1] + [0, 0, 7, 1e3, 0]
    X[::7, 0], X[:, 4] = np.nan, np.nan
    assert evidence(dataset(X, y)).accuracy.value > 0.9


def test_budgets_hold_together():
    data = dataset(*blobs(600, 12, 4, apart=0.8))
    result = evidence(data, flash=520, max_vectors=5, max_instructions=1500)
    assert result.measurement.flash_bytes <= 520
    assert result.measurement.instructions <= 1500
    assert len(result.selection.model.vectors) <= 5
    assert result.accuracy.value > 0.7


def test_without_the_extra_the_c_is_said_not_to_have_run(monkeypatch):
    for module in (assessment, chips, toolchain):
        monkeypatch.setattr(module, "has_mcu_extra", lambda: False)
    monkeypatch.setitem(chips.CHIPS, "cortex-m0", replace(chips.CHIPS["cortex-m0"]))
    data = dataset(*blobs(100))
    result = evidence(data)
    assert (result.rows_checked, result.measurement) == (0, None)
    assert result.notes[0].startswith("The C was not run")
    with pytest.raises(MissingToolError, match="mcu extra"):
        evidence(data, flash=1000)


def test_the_choice():
    def candidate(size, loss, veto=None):
        measurement = SimpleNamespace(instructions=10 * size, ram_bytes=size // 2)
        cost = SimpleNamespace(
            table_bytes=size - 200, size=size, flash_bytes=size, fits=True, measurement=measurement
        )
        return Candidate(SimpleNamespace(vectors=(0, 0)), "shrunk", cost, loss, loss, veto)

    candidates = [candidate(300, 5.0), candidate(350, 0.1, "gives up a class")]
    candidates += [candidate(400, 0.4), candidate(900, 0.0)]

    def size_for(**request):
        return choose(candidates, Request(**request), Workers(1)).cost.size

    assert [size_for(), size_for(max_loss=6), size_for(max_loss=0)] == [400, 300, 900]
    assert [size_for(flash=1000), size_for(flash=399), size_for(max_instructions=5000)] == [
        900,
        300,
        400,
    ]
    assert [size_for(ram=450), size_for(ram=449), size_for(ram=199)] == [900, 400, 300]
    with pytest.raises(BudgetError, match=r"nearest miss .* takes 300 bytes of flash"):
        size_for(flash=200)
    with pytest.raises(BudgetError, match="takes 400 bytes of flash"):
        size_for(flash=399, max_loss=1)

    # By default a near miss is taken if it saves enough, but a given limit is never passed.
    candidates = [candidate(300, 0.9), candidate(500, 0.7), candidate(1100, 0.2)]
    assert size_for() == 1100
    candidates[-1] = candidate(100_000, 0.2)
    assert [size_for(), size_for(max_loss=0.5)] == [500, 100_000]


def test_fewer_vectors_than_classes_are_refused():
    with pytest.raises(BudgetError, match="a vector for each of the 3 classes"):
        evidence(dataset(*blobs(90, classes=3)), max_vectors=2)


def test_a_lucky_count_is_not_believed_but_a_clear_one_is():
    kinds, expected = ["shrunk"] * 5, np.array([6.0, 3, 1.8, 1.2, 1])
    lucky = np.array([5.0, -0.4, 1.6, 1.1, 0.9])
    assert (steadied(lucky, np.full(5, 1.5), expected, kinds) <= 0.5).tolist() == [0, 0, 0, 1, 1]
    assert steadied(lucky + 6, np.full(5, 1.5), expected, kinds).min() > 3
    precise = np.array([5.0, 0.3, 0.25, 0.2, 0.1])
    np.testing.assert_allclose(
        steadied(precise, np.full(5, 0.005), expected, kinds), precise, atol=0.011
    )


@pytest.mark.parametrize("right", [0, 37, 80])
def test_the_interval_is_wilsons(right):
    X, y = blobs(80)
    expected = binomtest(right, 80).proportion_ci(method="wilson")
    got = assess(np.where(np.arange(80) < right, y, 1 - y), dataset(X, y)).interval
    assert got == pytest.approx(tuple(expected), abs=0.002)


def test_the_interval_covers_when_groups_differ():
    random, groups = np.random.default_rng(0), np.arange(400) // 50
    data, covered = dataset(*blobs(400), groups), 0
    for _ in range(300):
        right = random.random(400) < random.beta(8, 2, 8)[groups]
        low, high = assess(np.where(right, data.y, 1 - data.y), data).interval
        covered += low < 0.8 < high
    assert covered >= 0.92 * 300


def test_flash_sizes():
    assert [*map(parse_bytes, ["900", "900B", "2kB", "1.5 KiB", "1MB"])] == [
        900,
        900,
        2048,
        1536,
        2**20,
    ]
    with pytest.raises(InputError, match="not a size"):
        parse_bytes("lots")


def test_copies_of_test_rows_are_not_trained_on():
    data = dataset(*blobs(80))
    partly = evidence(data, data.take(np.arange(20)), max_vectors=2)
    assert (len(partly.selection.training), partly.partition.seen_rows) == (60, 0)
    assert evidence(data, data, max_vectors=2).partition.seen_rows == 80

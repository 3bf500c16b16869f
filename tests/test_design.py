"""The main job's promises: honest figures, budgets, and small classes."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import blobs, dataset
from scipy.stats import binomtest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from slimsvm.designer.choice import Candidate, choose
from slimsvm.designer.loss import steadied
from slimsvm.designer.request import Request, parse_bytes
from slimsvm.errors import BudgetError, InputError, MissingToolError
from slimsvm.evidence import pipeline
from slimsvm.runtime.parallel import Workers
from slimsvm.stats.accuracy import assess
from slimsvm.targets.c import chips, toolchain
from slimsvm.tuning.fitting import fit_cell
from slimsvm.tuning.search import search


def design(data, test=None, jobs=None, **request):
    return pipeline.design(data, Request(**request), Workers(jobs), test)


def test_shuffled_labels_give_chance():
    X, y = blobs(900, 15)
    y = np.random.default_rng(0).permutation(y)
    result = design(dataset(X, y))
    assert result.accuracy.interval[0] < 0.5 < result.accuracy.interval[1]
    assert abs(result.reference_accuracy.value - 0.5) < 0.08


def test_neither_test_rows_nor_workers_change_the_model():
    X, y = blobs(360, 5, 3, apart=1)
    training = dataset(X[:240], y[:240])
    one = design(training, dataset(X[240:], y[240:]), jobs=1)
    other = design(training, dataset(X[240:] * 1000, y[240:][::-1]), jobs=3)
    assert one.model.to_json() == other.model.to_json()
    assert one.accuracy.value == np.mean(one.model.predict(X[240:]) == y[240:])


def test_groups_that_give_away_the_label_do_not_flatter():
    random, groups = np.random.default_rng(0), np.arange(800) // 10
    X = random.normal(size=(80, 6))[groups] + random.normal(size=(800, 6)) * 0.05
    result = design(dataset(X, groups % 2, groups))
    assert result.accuracy.value < 0.8
    assert result.accuracy.units == 20
    assert np.diff(result.accuracy.interval) > 0.3


def test_a_rare_class_survives():
    X, y = blobs(4000, 6, apart=1)
    y[:24], X[:24] = 2, X[:24] * 0.4 + [0, 0, 0, 0, 0, 7]
    result = design(dataset(X, y))
    assert result.reference_accuracy.recall[2] > 0.8
    assert result.accuracy.recall[2] > 0.8


def test_balanced_weights_find_an_overlapping_minority():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    y = (np.arange(1000) < 60).astype(int)
    data = dataset(X + y[:, None], y)
    assert design(data, balanced=True).accuracy.recall[1] > 0.55 > design(data).accuracy.recall[1]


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
    reference = fit_cell(data, found.scaling, found.best, random, Workers())
    assert np.mean(reference.predict(X[600:]) == y[600:]) > expected - 0.015


def test_awkward_columns():
    X, y = blobs(200, 5, apart=3)
    X = X * [1e-20, 1e25, 0, 1e-3, 1] + [0, 0, 7, 1e3, 0]
    X[::7, 0], X[:, 4] = np.nan, np.nan
    assert design(dataset(X, y)).accuracy.value > 0.9


def test_budgets_hold_together():
    data = dataset(*blobs(600, 12, 4, apart=0.8))
    result = design(data, flash=520, max_vectors=5, max_instructions=1500)
    assert result.measurement.flash_bytes <= 520
    assert result.measurement.instructions <= 1500
    assert len(result.model.vectors) <= 5
    assert result.accuracy.value > 0.7


def test_without_the_extra_the_c_is_said_not_to_have_run(monkeypatch):
    for module in (pipeline, toolchain):
        monkeypatch.setattr(module, "has_mcu_extra", lambda: False)
    monkeypatch.setitem(chips.CHIPS, "cortex-m0", replace(chips.CHIPS["cortex-m0"]))
    data = dataset(*blobs(100))
    result = design(data)
    assert (result.rows_checked, result.measurement) == (0, None)
    assert result.notes[0].startswith("The C was not run")
    with pytest.raises(MissingToolError, match="mcu extra"):
        design(data, flash=1000)


def test_the_choice():
    class Model:
        vectors = (0, 0)
        schema = dataset(*blobs(4)).schema

    sizes_and_losses = [(300, 5.0, ()), (350, 0.1, (1,)), (400, 0.4, ()), (900, 0.0, ())]
    candidates = [
        Candidate(Model(), "shrunk", 1, size, True, loss, loss, lost)
        for size, loss, lost in sizes_and_losses
    ]

    def size_for(**request):
        return choose(candidates, Request(**request), lambda candidate: candidate.size * 10).size

    assert [size_for(), size_for(max_loss=6), size_for(max_loss=0)] == [400, 300, 900]
    assert [size_for(flash=1000), size_for(flash=399), size_for(max_instructions=5000)] == [
        900,
        300,
        400,
    ]
    with pytest.raises(BudgetError, match=r"nearest miss .* takes 300 bytes of flash"):
        size_for(flash=200)
    with pytest.raises(BudgetError, match="takes 400 bytes of flash"):
        size_for(flash=399, max_loss=1)


def test_a_lucky_count_is_not_believed_but_a_clear_one_is():
    kinds, expected = ["shrunk"] * 4, np.array([6.0, 3, 1.2, 1])
    lucky = np.array([5.0, -0.4, 1.1, 0.9])
    assert (steadied(lucky, np.full(4, 1.5), expected, kinds) <= 0.5).tolist() == [0, 0, 1, 1]
    assert steadied(lucky + 6, np.full(4, 1.5), expected, kinds).min() > 3
    precise = np.array([5.0, 0.3, 0.2, 0.1])
    np.testing.assert_allclose(
        steadied(precise, np.full(4, 0.03), expected, kinds), precise, atol=0.01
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
    with pytest.raises(InputError, match="not a flash size"):
        parse_bytes("lots")


def test_copies_of_test_rows_are_not_trained_on():
    data = dataset(*blobs(80))
    partly = design(data, data.take(np.arange(20)), max_vectors=2)
    assert (len(partly.training), partly.partition.seen_rows) == (60, 0)
    assert design(data, data, max_vectors=2).partition.seen_rows == 80

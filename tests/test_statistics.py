"""The hypothesis tests against other libraries, and their false alarms in simulation."""

import numpy as np
import pandas as pd
import pytest
from helpers import blobs
from mlxtend.evaluate import paired_ttest_5x2cv
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.contingency_tables import mcnemar as their_mcnemar
from statsmodels.stats.multitest import multipletests

from slimsvm.stats.comparison import (
    Loss,
    Tolerance,
    Verdict,
    five_by_two,
    holm,
    mcnemar,
    paired_loss,
    variance_shares,
)

MOST_FALSE_ALARMS = 0.065


@pytest.mark.parametrize(("lost", "gained"), [(0, 0), (1, 0), (5, 5), (2, 11), (700, 790)])
def test_mcnemar_is_statsmodels(lost, gained):
    differences = np.repeat([1, -1, 0], [lost, gained, 30])
    expected = their_mcnemar([[30, lost], [gained, 0]], exact=True).pvalue
    assert mcnemar(differences, np.arange(len(differences))) == pytest.approx(expected)


def test_mcnemar_flips_whole_groups():
    """Sums of 3, 2 and -1: four of the eight sign patterns reach 4 or more either way."""
    assert mcnemar(np.array([1, 1, 1, 1, 1, -1]), np.array([0, 0, 0, 1, 1, 2])) == pytest.approx(
        0.5
    )


def test_five_by_two_is_mlxtends():
    scores = []

    def scoring(model, X, y):
        scores.append(model.score(X, y))
        return scores[-1]

    models = GaussianNB(), KNeighborsClassifier(1)
    _, p = paired_ttest_5x2cv(*models, *blobs(200, apart=0.6), scoring=scoring, random_seed=1)
    differences = -np.diff(np.reshape(scores, (5, 2, 2)))[..., 0]
    assert five_by_two(differences).classic_p == pytest.approx(p)


def test_holm_is_statsmodels():
    p = [0.04, 0.001, 0.3, 0.012, 0.011, 0.9]
    np.testing.assert_allclose(holm(p), multipletests(p, method="holm")[1])


def test_variance_shares_are_anovas():
    table = np.random.default_rng(0).normal(size=(4, 3, 5)) + np.arange(5) / 2
    a, b, c = np.indices(table.shape).reshape(3, -1)
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "y": table.ravel()})
    squares = anova_lm(ols("y ~ C(a) + C(b) + C(c)", frame).fit())["sum_sq"]
    np.testing.assert_allclose(variance_shares(table), squares / squares.sum())


@pytest.mark.parametrize(("rows", "group_size"), [(30, 1), (300, 1), (300, 30), (200, 50)])
def test_false_alarms_on_one_split(rows, group_size):
    """Two classifiers that are equally good overall, though groups favour one or the other."""
    random, units, alarms = np.random.default_rng(0), np.arange(rows) // group_size, []
    for _ in range(2000):
        favour = random.uniform(0.1, 0.9, rows)[units]
        differences = (random.random(rows) < 0.2) * np.where(random.random(rows) < favour, 1, -1)
        loss = paired_loss(differences, np.arange(rows), units)
        alarms.append((mcnemar(differences, units) < 0.05, not loss.low <= 0 <= loss.high))
    assert np.mean(alarms, axis=0).max() <= MOST_FALSE_ALARMS


@pytest.mark.parametrize(("rows", "features"), [(40, 5), (100, 20), (300, 1)])
def test_false_alarms_of_five_by_two(rows, features):
    """Nearest centroids on one or the other half of equally telling features."""
    random, y, alarms = np.random.default_rng(0), np.arange(rows) % 2, []
    for _ in range(2000):
        X = random.normal(size=(rows, 2, features)) + 1.3 / np.sqrt(features) * y[:, None, None]
        halves = np.array([random.permutation(rows).reshape(2, -1) for _ in range(5)])
        train, truth = X[halves], y[halves][..., None, None]
        one, zero = ((train * (truth == c)).sum(2) / (truth == c).sum(2) for c in (1, 0))
        side = ((train[:, ::-1] - (one + zero)[:, :, None] / 2) * (one - zero)[:, :, None]).sum(-1)
        errors = ((side > 0) != truth[:, ::-1, :, :, 0]).mean(axis=2)
        p, loss, _ = five_by_two(errors[..., 1] - errors[..., 0])
        alarms.append((p < 0.05, not loss.low <= 0 <= loss.high))
    assert np.mean(alarms, axis=0).max() <= MOST_FALSE_ALARMS


@pytest.mark.parametrize("rows", [50, 150, 300, 1000])
def test_a_loss_at_the_margin_is_seldom_called_tolerable(rows):
    random, every = np.random.default_rng(0), np.arange(rows)
    losses = [paired_loss(1.0 * (random.random(rows) < 0.02), every, every) for _ in range(2000)]
    assert np.mean([loss.verdict(2) is Verdict.WITHIN for loss in losses]) <= MOST_FALSE_ALARMS


def test_no_difference_on_few_rows_is_no_proof():
    few, many = np.arange(40), np.arange(4000)
    assert paired_loss(0.0 * few, few, few).verdict(2) is Verdict.UNDECIDED
    assert paired_loss(0.0 * many, many, many).verdict(2) is Verdict.WITHIN
    assert paired_loss(0.0 * many, many % 40, few).verdict(2) is Verdict.UNDECIDED
    assert paired_loss(0.0 * many, many, 0 * many).verdict(2) is Verdict.UNDECIDED


def test_tolerance_ends_at_the_first_doubt():
    losses = [Loss(0, -1, 1), Loss(1, -1, 3), Loss(0, -1, 1), Loss(9, 5, 12)]
    assert Tolerance.of([30, 20, 10, 0], losses, 2) == Tolerance(30, 0, (20, 10))

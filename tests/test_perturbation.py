"""The perturbation study decides as the model's own rule does."""

import numpy as np
import pytest
from helpers import blobs
from sklearn.svm import SVC, LinearSVC

import slimsvm
from slimsvm.runtime.parallel import Workers
from slimsvm.studies.cases import Case, StudiedSvm
from slimsvm.studies.perturbation import study_perturbation


def studied_on(model, X, truth):
    return StudiedSvm("given", (Case(model, model.input_map(X), truth),), 1.0)


@pytest.mark.parametrize(
    "svm", [SVC(break_ties=True), SVC(), LinearSVC()], ids=["confidence", "votes", "largest"]
)
def test_slight_noise_leaves_scikit_learns_labels(svm):
    X, y = blobs(200, 4, 5, apart=0.2)
    rows = np.random.default_rng(0).normal(X.mean(axis=0), X.std(axis=0), (600, 4))
    labels = svm.fit(X, y).predict(rows)
    if getattr(svm, "break_ties", False):
        assert np.sum(labels != SVC().fit(X, y).predict(rows)) > 0
    studied = studied_on(slimsvm.from_sklearn(svm), rows, labels)
    study = study_perturbation(studied, 100, 0, Workers(1), np.array([-30, -3]))
    assert study.histogram[:, 0, 0].tolist() == [100] * 4
    assert np.all(study.mean[:, 1] > 0)

"""SlimSVC in scikit-learn's world."""

import pickle

import numpy as np
import pytest
from helpers import blobs
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

import slimsvm
from slimsvm.designer import cost
from slimsvm.shrink import chain, distillation

CHECKS = [
    (estimator, check)
    for estimator, check in estimator_checks_generator(slimsvm.SlimSVC(n_jobs=1))
    if "array_api" not in str(check)  # it skips itself unless SciPy was started for it
]


@pytest.mark.parametrize(
    ("estimator", "check"), CHECKS, ids=[check.func.__name__ for _, check in CHECKS]
)
def test_contract(estimator, check, monkeypatch):
    """The checks fit some two hundred models, so each is fitted briefly, and none is linked."""
    monkeypatch.setattr(chain, "FEWEST_STEPS", 200)
    monkeypatch.setattr(distillation, "FEWEST_MADE_UP", 600)
    monkeypatch.setattr(distillation, "FEWEST_REAL", 300)
    monkeypatch.setattr(cost.Cost, "flash_bytes", None)
    assert check(estimator) is None


def test_in_a_pipeline_under_cross_validation():
    pipeline = make_pipeline(PCA(3), slimsvm.SlimSVC(max_vectors=3))
    assert cross_val_score(pipeline, *blobs(150, 4, 3, apart=3), cv=2).min() > 0.9


def test_a_frame_to_c_and_a_report(tmp_path):
    X, y = load_iris(return_X_y=True, as_frame=True)
    y = np.array(["x", "y", "z"])[y]
    fitted = slimsvm.SlimSVC(flash="1kB").fit(X[::2], y[::2])
    fitted.write_c(tmp_path / "c", "iris")
    assert "IRIS_FEATURE_PETAL_WIDTH_CM = 3" in (tmp_path / "c/iris.h").read_text()
    summary = fitted.write_report(tmp_path / "out", X[1::2], y[1::2])
    assert summary["test_accuracy"] == fitted.score(X[1::2], y[1::2]) > 0.9
    assert summary["flash_bytes"] <= 1024
    assert (slimsvm.load(tmp_path / "out/model.json").predict(X) == fitted.predict(X)).all()


def test_a_pickle_holds_no_training_row(tmp_path):
    X, y = blobs(100, apart=3)
    fitted = slimsvm.SlimSVC(max_vectors=2).fit(X, y)
    packed = pickle.dumps(fitted)
    ends = {*X.min(axis=0), *X.max(axis=0)}  # the model knows each feature's range
    assert not any(value.tobytes() in packed for value in X.flat if value not in ends)
    unpacked = pickle.loads(packed)
    assert (unpacked.predict(X) == fitted.predict(X)).all()
    assert len(unpacked.write_c(tmp_path / "c")) > 2
    with pytest.raises(slimsvm.InputError, match="fit again"):
        unpacked.write_report(tmp_path / "out", X, y)

"""The studies against plain NumPy and scikit-learn, and as commands."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, dataset, run_cli
from scipy.stats import ks_2samp
from sklearn.svm import SVC

from slimsvm.runtime.parallel import Workers
from slimsvm.studies.cases import Svm
from slimsvm.studies.perturbation import study_perturbation
from slimsvm.train.problem import Settings
from slimsvm.train.scaling import Scaling, fit_scaling


def svm_for(data):
    return Svm(fit_scaling(Scaling.STANDARD, data.X), 3.0, 0.3, Settings(tolerance=1e-8))


@pytest.mark.parametrize("classes", [2, 3])
def test_leave_one_out_equals_training_without_each_row(classes):
    data = dataset(*blobs(45, 3, classes, apart=1))
    svm = svm_for(data)
    points, cases = svm.input_map(data.X), svm.leaving_one_out(data, Workers()).cases
    assert len(cases) < 45 == sum(len(case.truth) for case in cases)
    for case in cases:
        for point, scores in zip(case.points, case.model.score_points(case.points), strict=True):
            rest = (points != point).any(axis=1)
            oracle = SVC(C=3, gamma=0.3, tol=1e-8, decision_function_shape="ovo")
            expected = oracle.fit(points[rest], data.y[rest]).decision_function([point])
            np.testing.assert_allclose(scores, expected.ravel(), atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", range(4))
def test_perturbation_has_numpys_distribution(kind, classes):
    data, random, size = dataset(*blobs(120, 3, classes, apart=1)), np.random.default_rng(0), 0.25
    subject = svm_for(data).in_folds(
        "hold-out", data, [(np.arange(60), np.arange(60, 120))], Workers()
    )
    ((model, points, truth),) = [(c.model, c.points, c.truth) for c in subject.cases]

    def noisy(values, own):
        return values + random.uniform(-size, size, values.shape) * (kind in (0, own))

    def errors():
        scores = model.rule.weigh(
            noisy(model.kernel(points, model.vectors), 2), noisy(model.weights, 1)
        )
        return np.sum(model.rule.decide(scores + noisy(model.bias, 3)) != truth)

    study = study_perturbation(subject, 20_000, 0, Workers(), np.array([-2]))
    ours = np.repeat(np.arange(61), study.histogram[kind, 0])
    assert len(ours) == 20_000
    assert ks_2samp(ours, [errors() for _ in range(3000)]).pvalue > 0.01
    alone = study_perturbation(subject, 20_000, 0, Workers(1), np.array([-2]))
    np.testing.assert_array_equal(study.histogram, alone.histogram)


def test_reproduce_gives_the_known_figures(tmp_path):
    run = run_cli("reproduce", "precision", "--trials", 100, "--out", tmp_path / "out")
    assert run.returncode == 0, run.stderr
    ours = pd.read_csv(tmp_path / "out" / "comparison.csv", index_col=0)["ours"]
    assert [ours[f"{name}: accuracy"] for name in ("sonar", "iris", "musk")] == [
        "88.0%",
        "95.0%",
        "93.9%",
    ]
    # An independent first-order analysis proves all rows at 19, 24 and 21 bits.
    for name, first_order in (("sonar", 19), ("iris", 24), ("musk", 21)):
        observed = int(ours[f"{name}: bits from which on no label changes"])
        assert 10 < observed <= int(ours[f"{name}: bits proven for every row"]) <= first_order


@pytest.mark.parametrize(
    ("words", "validation"),
    [
        (["precision", "example:iris"], "leave-one-out"),
        (
            ["precision", "example:glass", "--validation", "k-fold", "--C", 10, "--gamma", 0.1],
            "5-fold",
        ),
        (["perturbation", "example:iris", "--trials", 1000], "two-fold"),
    ],
)
def test_study_commands(tmp_path, words, validation):
    run = run_cli("study", *words, "--json", cwd=tmp_path)
    summary = json.loads(run.stdout)
    assert sorted(summary["files"]) == sorted(
        path.name for path in (tmp_path / "slimsvm-study").iterdir()
    )
    assert validation in {row["validation"] for row in summary["tables"]["perturbation"]}
    assert "estimate" in " ".join(summary["findings"])


def test_a_designed_model_is_certified_and_studied_but_never_overwritten(ionosphere, tmp_path):
    model = ionosphere[0] / "model.json"
    certificate = json.loads(run_cli("certify", model, "example:ionosphere", "--json").stdout)
    words = "study", "precision", "example:ionosphere", "--model", model, "--json", "--out"
    study = json.loads(run_cli(*words, tmp_path / "out").stdout)
    assert study["observed_bits"] <= study["proven_bits"] == certificate["proven_bits"] <= 24
    assert certificate["integer_proven_rows"] > 300
    assert "bits keep all 351 labels" in run_cli("certify", model, "example:ionosphere").stdout
    assert "no earlier study wrote" in run_cli(*words, ionosphere[0]).stderr

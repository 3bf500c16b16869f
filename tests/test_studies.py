"""The studies against plain NumPy and scikit-learn, and as commands."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, dataset, random_design, run_cli
from scipy.stats import ks_2samp
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from slimsvm import InputError, read_dataset, to_integer
from slimsvm.lower.units import check_units
from slimsvm.runtime.parallel import Workers
from slimsvm.studies.cases import Svm, of_model
from slimsvm.studies.noise_sources import with_coarse_weights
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


def held_out_svm(classes):
    data = dataset(*blobs(120, 3, classes, apart=1))
    split = np.arange(60), np.arange(60, 120)
    return svm_for(data).in_folds("hold-out", data, [split], Workers())


def design_on_its_own_labels(classes):
    random = np.random.default_rng(0)
    model = random_design(random, (2, 3, 2)[:classes], features=2, biased=True)
    X = random.normal(size=(60, 2))
    return of_model(model, replace(dataset(X, np.arange(60) % classes), y=model.class_indices(X)))


@pytest.mark.parametrize("make", [held_out_svm, design_on_its_own_labels])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", range(4))
def test_perturbation_has_numpys_distribution(kind, classes, make):
    studied, random, size = make(classes), np.random.default_rng(0), 0.25
    ((model, points, truth),) = [(c.model, c.points, c.truth) for c in studied.cases]

    def noisy(values, own):
        return values + random.uniform(-size, size, values.shape) * (kind in (0, own))

    def errors():
        scores = model.rule.weigh(
            noisy(model.kernel(points, model.vectors), 2), noisy(model.weights, 1)
        )
        return np.sum(model.rule.decide(scores + noisy(model.bias, 3)) != truth)

    study = study_perturbation(studied, 20_000, 0, Workers(), np.array([-2]))
    ours = np.repeat(np.arange(61), study.histogram[kind, 0])
    assert len(ours) == 20_000
    assert ks_2samp(ours, [errors() for _ in range(3000)]).pvalue > 0.01
    alone = study_perturbation(studied, 20_000, 0, Workers(1), np.array([-2]))
    np.testing.assert_array_equal(study.histogram, alone.histogram)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_worst_noise_within_a_designs_bound_moves_a_score_by_less_than_1(classes):
    studied = design_on_its_own_labels(classes)
    ((model, points),) = [(case.model, case.points) for case in studied.cases]
    size = studied.anguita_full_bound
    owners = np.repeat(np.arange(classes), model.rule.vectors_per_class)
    push = np.where(owners == 0, -size, size)
    distances = model.kernel_values(points) - push
    scores = model.rule.weigh(distances, model.weights + push[:, None]) + model.bias
    assert 0.3 < np.abs(scores - model.score_points(points)).max() + size <= 1
    assert size < studied.anguita_bound


def test_a_designs_factors_keep_their_bits_beside_large_heights():
    model = random_design(np.random.default_rng(0), spread=1000)
    coarse = with_coarse_weights(model, 8)
    np.testing.assert_allclose(coarse.weights[:, 0], model.weights[:, 0], rtol=0.005)


@pytest.mark.parametrize("rank", [0, 2])
def test_a_design_refuses_other_units_but_not_drift(rank):
    random = np.random.default_rng(0)
    source, X = random_design(random, (1, 1), rank=rank), random.normal(size=(200, 5))
    np.testing.assert_array_equal(to_integer(source).scores(X), to_integer(source, X).scores(X))
    for model in (source, to_integer(source, X)):
        check_units(model, X + np.ptp(X, axis=0))
        with pytest.raises(InputError, match="cannot be in the model's units"):
            check_units(model, 1000 * X)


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


def run_study(folder, *words):
    """The command's summary, after a check that it lists the default folder's files."""
    run = run_cli("study", *words, "--json", cwd=folder)
    assert run.returncode == 0, run.stderr
    summary = json.loads(run.stdout)
    assert sorted(summary["files"]) == sorted(
        path.name for path in (folder / "slimsvm-study").iterdir()
    )
    assert "estimate" in " ".join(summary["findings"])
    return summary


@pytest.mark.parametrize(
    ("words", "validation", "rows"),
    [
        (["example:iris"], "leave-one-out", 150),
        (["example:glass", "--validation", "k-fold", "--C", 10, "--gamma", 0.1], "5-fold", 214),
    ],
)
def test_the_precision_commands_answers_follow_from_its_tables(tmp_path, words, validation, rows):
    summary = run_study(tmp_path, "precision", *words)
    assert (summary["validation"], summary["rows"]) == (validation, rows)
    table = pd.DataFrame(summary["tables"]["precision"]).set_index("precision")
    assert summary["observed_bits"] == table.index[table.changed_labels > 0].max() + 1
    assert summary["proven_bits"] == table.index[table.proven_rows == rows].min()
    assert (table.changed_labels <= rows - table.proven_rows).all()
    assert (table.deviation.abs() <= 100 * table.changed_labels / rows + 1e-9).all()
    changed = {row["format"]: row["changed_labels"] for row in summary["tables"]["formats"]}
    assert changed[summary["narrowest_format"]] == changed["float64"] == 0 < changed["e5m2"]


def test_the_perturbation_command_gives_anguitas_bound(tmp_path):
    words = "example:iris", "--C", 3, "--gamma", 0.3, "--trials", 1000
    summary = run_study(tmp_path, "perturbation", *words)
    assert (summary["rows"], summary["trials"]) == (150, 1000)
    left_out, halves = summary["tables"]["bounds"]
    assert (left_out["validation"], halves["validation"]) == ("leave-one-out", "two-fold")
    data = read_dataset("example:iris")
    vectors = len(SVC(C=3, gamma=0.3).fit(scale(data.X), data.y).support_)
    assert left_out["log2_D_equation_5"] == pytest.approx(-np.log2(vectors * (3 + 1) + 1), abs=0.1)
    table = pd.DataFrame(summary["tables"]["perturbation"])
    assert table["mean"].between(table.minimum - 1e-9, table.maximum + 1e-9).all()
    means = table.query("validation == 'leave-one-out' and noise_on == 'all'")["mean"]
    assert abs(means.iloc[0]) < 0.5
    assert means.iloc[-1] > 10


def test_a_designed_model_is_certified_and_studied_but_never_overwritten(ionosphere, tmp_path):
    model = ionosphere[0] / "model.json"
    certificate = json.loads(run_cli("certify", model, "example:ionosphere", "--json").stdout)
    words = "study", "precision", "example:ionosphere", "--model", model, "--json", "--out"
    study = json.loads(run_cli(*words, tmp_path / "out").stdout)
    assert study["observed_bits"] <= study["proven_bits"] == certificate["proven_bits"] <= 24
    assert certificate["integer_proven_rows"] > 300
    assert "bits keep all 351 labels" in run_cli("certify", model, "example:ionosphere").stdout
    assert "no earlier study wrote" in run_cli(*words, ionosphere[0]).stderr


def test_a_designed_model_is_perturbed(ionosphere, tmp_path):
    words = "example:ionosphere", "--model", ionosphere[0] / "model.json", "--trials", 200
    summary = run_study(tmp_path, "perturbation", *words)
    table = pd.DataFrame(summary["tables"]["perturbation"])
    assert set(table.noise_on) == {"all", "weights", "kernel values", "bias"}
    means = table.query("noise_on == 'all'")["mean"]
    assert abs(means.iloc[0]) < 0.5 < means.iloc[-1]

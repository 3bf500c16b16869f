"""Noise, the artificial problems, and the studies of the uncertainty paper."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, dataset, run_cli
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC, NuSVC

import slimsvm
from slimsvm.data.artificial import PROBLEMS
from slimsvm.data.noise import SignalLevels
from slimsvm.data.splits import balanced_split
from slimsvm.stats.power_law import fit_power_law
from slimsvm.studies.noise_sources import NoiseSource
from slimsvm.studies.noise_trials import CAPS
from slimsvm.studies.paper_grid import PaperGrid, explore


def seeded(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("snr", [-5, 10, 40])
def test_the_realised_snr(snr):
    X = seeded().exponential([1e-3, 1, 1e4], (50_000, 3)) + 7
    added = SignalLevels.of(X).noise(snr)(X, seeded(1)) - X
    np.testing.assert_allclose(10 * np.log10(X.var(axis=0) / added.var(axis=0)), snr, atol=0.1)


@pytest.mark.parametrize("bits", [1, 3, 8])
def test_the_realised_step(bits):
    X = np.column_stack([np.linspace(-3, 5, 5000), np.full(5000, 2.0)])
    noise = SignalLevels.of(X).noise(bits=bits)
    seen = noise(np.vstack([X, [99, 2], [np.nan, 2]]), seeded())
    np.testing.assert_allclose(np.diff(np.unique(seen[:-1, 0])), np.full(2**bits - 1, 8 / 2**bits))
    assert np.abs(seen[:-2] - X).max() == pytest.approx(4 / 2**bits)
    assert np.isnan(seen[-1, 0])


@pytest.mark.parametrize("name", PROBLEMS)
def test_bayes_errors(name):
    data = PROBLEMS[name].draw(200_000, seeded())
    if name == "xor":
        answers = data.X.prod(axis=1) > 0
    else:
        answers = QuadraticDiscriminantAnalysis().fit(data.X, data.y).predict(data.X)
    assert np.mean(answers != data.y) == pytest.approx(PROBLEMS[name].bayes_error, abs=0.003)


def test_balanced_splits():
    data = slimsvm.read_dataset("example:ionosphere")
    train, test = balanced_split(data, seeded())
    assert np.ptp(np.bincount(data.y[train])) == 0
    assert len(train) == 2 * len(test) >= 208
    assert np.bincount(data.y[test]).min() >= 20
    assert not set(train) & set(test)
    rare = dataset(blobs(600)[0], np.repeat([0, 1, 2], [400, 194, 6]), np.arange(600) % 6)
    train, test = balanced_split(rare, seeded())
    assert np.bincount(rare.y[train]).tolist() == [98, 98, 4]
    assert not set(rare.groups[train]) & set(rare.groups[test])


@pytest.mark.parametrize("by_nu", [False, True])
def test_selection_never_sees_test_rows_and_its_svm_is_libsvms(by_nu):
    data, workers = dataset(*blobs(150, apart=0.7)), slimsvm.Workers()
    split = train, test = np.arange(100), np.arange(100, 150)
    spoilt = data.X.copy()
    spoilt[test] *= -9
    grid = PaperGrid(by_nu, stride=3)
    found, other = (
        explore(dataset(X, data.y), X, split, grid=grid, random=seeded(), workers=workers)
        for X in (data.X, spoilt)
    )
    cell, model = found.choose(70, workers)
    assert cell == other.choose(70, workers)[0]
    assert len(model.vectors) <= 70
    X = MinMaxScaler((-1, 1)).fit(data.X[train]).transform(data.X)
    theirs = NuSVC(nu=cell.value) if by_nu else SVC(C=cell.value)
    theirs.set_params(gamma=cell.gamma, tol=1e-7).fit(X[train], data.y[train])
    np.testing.assert_allclose(model.scores(data.X), theirs.decision_function(X), atol=0.03)


def test_noise_costs_what_theory_says():
    """At 0 dB, a feature of variance 1.5 gains as much: the centres are 2 / sqrt(2.5) apart."""
    study = slimsvm.study_noise(
        PROBLEMS["overlap"].draw(1100, seeded()), sources=[NoiseSource.GAUSSIAN]
    )
    for sweep in study.sweeps:
        clean, noisiest = sweep.errors[[0, -1], 0].mean(axis=1)
        assert clean == pytest.approx(0.159, abs=0.03)
        # An SVM that has seen no noise guesses where no clean row lies, so it may do worse.
        assert 0.264 - 0.03 < noisiest < 0.264 + (0.03 if sweep.in_training else 0.06)
        assert not np.any(sweep.vectors > np.array(CAPS)[:, None] * study.training_rows)
        assert sweep.in_training or sweep.tolerance(2).holds_to >= 15
        assert sweep.tolerance(2).fails_at in (0, 5, 10)
    assert {each.test for each in study.comparisons} == {"McNemar", "5x2cv"}


def test_the_law_recovers_an_exact_curve():
    sizes = np.rint(np.geomspace(100, 1600, 9)).astype(int)
    law = fit_power_law(sizes, 0.05 + 2 * sizes**-0.5, np.full(9, 1e-4), 1e-4)
    assert law.error_at(6400).value == pytest.approx(0.075, abs=0.004)
    needed = law.rows_for(0.075)
    assert needed.low < 6400 < needed.high
    assert law.rows_for(0.005).low == np.inf


def test_error_approaches_the_bayes_error():
    study = slimsvm.study_scarcity((PROBLEMS["twonorm"], 1600), target=1)
    excess = study.curve.means - study.bayes_error
    assert -0.002 < excess[-1] < min(0.008, excess[0] / 2)
    assert study.check.low < study.curve.means[-1] < study.check.high < study.check.low + 0.05
    assert study.rows_needed.low == np.inf


def test_a_design_for_noise_leans_on_the_features_that_survive_it():
    """One feature is flawless until noise comes; twelve weak ones are better together."""
    random, y = seeded(), np.arange(1200) % 2
    fine = (2 * y - 1) * random.lognormal(0, 0.8, 1200).clip(0.3, 6)
    data = dataset(np.column_stack([fine, random.normal(size=(1200, 12)) + 0.9 * y[:, None]]), y)
    plain, robust = (slimsvm.design(data, snr=snr) for snr in (None, 0))
    test = plain.evidence.test
    X = SignalLevels.of(data.X).noise(0)(test.X, random)
    right = [np.mean(each.model.predict(X) == test.y) for each in (plain, robust)]
    assert right[1] > right[0] + 0.05
    assert robust.summary.noisy_accuracy == pytest.approx(right[1], abs=0.04)


def run_study(folder, *words):
    """The command's summary, and its tables as read back from their files."""
    run = run_cli("study", *words, "--out", folder / "out", "--json")
    assert run.returncode == 0, run.stderr
    summary = json.loads(run.stdout)
    assert summary["findings"][0] in (folder / "out" / "report.html").read_text()
    tables = {name: pd.read_csv(folder / "out" / f"{name}.csv") for name in summary["tables"]}
    for name, table in tables.items():
        # JSON has null where a file has inf, as for the clean level.
        finite = table.replace(np.inf, np.nan)
        pd.testing.assert_frame_equal(finite, pd.DataFrame(summary["tables"][name]))
    return summary, tables


@pytest.mark.parametrize(
    ("words", "parameter"), [(["example:iris"], "C"), (["artificial:xor:100", "--nu"], "nu")]
)
def test_the_landscape_command_picks_by_its_rules(tmp_path, words, parameter):
    summary, tables = run_study(tmp_path, "landscape", *words, "--max-loss", 3, "--max-vectors", 30)
    cells = tables["cells"]
    assert summary["parameter"] == parameter
    assert len(cells) == cells[parameter].nunique() * cells.gamma.nunique() == 90 * 90
    best, small, capped = tables["picks"].itertuples()
    assert best.validated_error == cells.error.min()
    assert small.vectors == cells.vectors[cells.error <= best.validated_error + 0.03].min()
    assert capped.validated_error == cells.error[cells.vectors <= 30].min()
    assert capped.vectors <= 30
    assert best.test_error < 0.2


def test_the_noise_commands_losses_are_those_of_its_errors(tmp_path):
    words = "artificial:rings:90", "--nu", "--noise-in", "test", "--max-loss", 10
    summary, tables = run_study(tmp_path, "noise", *words)
    losses = tables["losses"].set_index(["source", "level"])
    uncapped = tables["errors"].query("cap == 1")
    means = 100 * uncapped.groupby(["source", "level"]).test_error.mean()
    assert len(losses) == 8 + 8 + 9
    for (source, level), points in losses.loss_points.items():
        assert points == pytest.approx(means[source, level] - means[source, np.inf], abs=1e-9)
    # One bit keeps only the signs, which say nothing of a ring's radius.
    assert means["adc_bits", 1] == pytest.approx(50, abs=10)
    within = losses.loc["snr_db"].loss_high.le(10).cummin()
    assert summary["lowest_snr"] == within.index[within][-1]
    assert summary["trained_on_noise"] == {}


def test_the_scarcity_commands_answer_lies_on_its_curve(tmp_path):
    summary, tables = run_study(tmp_path, "scarcity", "example:iris", "--target-error", 6)
    curve, forecast = tables["curve"], tables["forecast"]
    largest, last_error = curve.rows.iloc[-1], curve.mean_error.iloc[-1]
    assert largest == pytest.approx(150 * 4 / 5, abs=2)
    assert last_error < summary["target_error"] == 0.06 < curve.mean_error[0]
    first_within_target = curve.rows[curve.mean_error <= 0.06].min()
    assert summary["rows_needed"]["low"] < first_within_target < summary["rows_needed"]["high"]
    assert forecast.rows.tolist() == [largest * 2**doublings for doublings in range(7)]
    assert forecast.error[0] == pytest.approx(last_error, abs=0.01)
    assert forecast.error.is_monotonic_decreasing
    assert summary["error_at_twice"]["value"] == pytest.approx(forecast.error[1])


def test_a_sensors_texts_name_all_features_or_one():
    sensor = slimsvm.Sensor.parse(["speed", "heat"], ["heat=0.2", "0.05"], ["speed=10"])
    assert sensor.deviation.tolist() == [0.05, 0.2]
    assert sensor.bits.tolist() == [10, np.inf]


@pytest.mark.parametrize(
    ("call", "start"),
    [
        (lambda data: slimsvm.study_noise(data, margin=-1), "`margin` must"),
        (lambda data: slimsvm.study_scarcity(data, target=0), "`target` must"),
        (lambda data: slimsvm.Sensor.parse(["heat"], ["cold=1"], []), "`deviations='cold=1'`"),
    ],
)
def test_messages_name_pythons_keywords(call, start):
    with pytest.raises(slimsvm.InputError, match=f"^{start}"):
        call(dataset(*blobs(60)))


def test_a_range_file_without_a_model_is_refused(tmp_path):
    run = run_cli("study", "noise", "example:iris", "--scale-file", "iris.range", cwd=tmp_path)
    assert run.returncode == 2
    assert "--scale-file goes with a LIBSVM model, given with --model" in run.stderr


def test_a_saved_model_under_a_sensors_noise(ionosphere, tmp_path):
    summary = json.loads(Path(ionosphere[0], "summary.json").read_text())
    study = "study", "noise", "example:ionosphere", "--model", ionosphere[0] / "model.json"

    def losses(*words):
        run = run_cli(*study, *words, "--json", "--out", tmp_path / "out")
        rows = json.loads(run.stdout)["tables"]["losses"]
        return [row["loss_points"] for row in rows if row["source"] == NoiseSource.SENSOR]

    assert losses("--noise-std", f"{summary['dropped_features'][0]}=50") == [0] * 6
    assert losses("--noise-std", "0.1", "--adc-bits", "6")[-1] > 10
    assert "no feature 'V99'" in run_cli(*study, "--noise-std", "V99=1").stderr

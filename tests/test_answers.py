"""Designs that promise a rate: of false alarms, of unknowns, of recall, and of being right."""

import json

import numpy as np
import pytest
from helpers import blobs, dataset, run_cli, write_csv
from scipy import special, stats
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC
from test_recordings import machine

import slimsvm
from slimsvm import BudgetError, Dataset, InputError, Recordings
from slimsvm.designer import loss
from slimsvm.designer.priorities import Priorities
from slimsvm.designer.request import Request
from slimsvm.designer.selection import select
from slimsvm.runtime.parallel import Workers
from slimsvm.stats.thresholds import HeldValues, area_under_curve


def seeded(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("rows", [40, 300])
def test_a_threshold_is_passed_at_the_asked_rate_on_average(rows):
    """40 rows cannot count a rate of 1%, so there the tail is estimated."""
    draws = seeded().exponential(size=(1000, rows))
    rates = [np.exp(-HeldValues(values, rows).passed_by(0.01)) for values in draws]
    assert np.mean(rates) == pytest.approx(0.01, abs=0.004)


def test_an_assured_threshold_holds_nine_times_in_ten():
    draws = seeded().normal(size=(1000, 400))
    rates = stats.norm.sf([HeldValues(values, 400).passed_by_at_most(0.05) for values in draws])
    assert 0.9 < np.mean(rates <= 0.05) < 0.985


def test_an_assured_threshold_allows_for_how_groups_differ():
    random, groups = seeded(), np.repeat(np.arange(8), 100)
    kept = {"grouped": [], "blind": []}
    for _ in range(300):
        values = random.normal(size=8)[groups] + random.normal(size=800)
        for name, known in (("grouped", groups), ("blind", None)):
            threshold = HeldValues(values, 800, known).passed_by_at_most(0.05)
            kept[name].append(stats.norm.sf(threshold, scale=2**0.5) <= 0.05)
    assert np.mean(kept["grouped"]) > 0.82 > 0.6 > np.mean(kept["blind"])


def test_the_area_is_scikit_learns():
    values, strange = seeded().integers(9, size=200), seeded(1).random(200) < 0.3
    expected = roc_auc_score(strange, values + strange)
    assert area_under_curve(values[~strange], values[strange] + 1) == pytest.approx(expected)


def test_options_are_read_as_people_write_them():
    parsed = Priorities.parse(["balanced", "a=b=2.5, c,d = 3"], {1: "98%", "x": 0.9})
    assert parsed == Priorities(
        balanced=True, weights=[("a=b", 2.5), ("c,d", 3)], recalls=[(1, 0.98), ("x", 0.9)]
    )
    assert parsed.recall_targets(("x", "1.0")) == {1: 0.98, 0: 0.9}
    assert Request.parse(anomaly=True).false_alarms == 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unknown": 5}, "written as 5% or 0.05"),
        ({"unknown": "95%"}, "is most of them"),
        ({"false_alarms": "1%"}, "goes with `anomaly=True`"),
        ({"normal": 0}, "give that too"),
        ({"anomaly": True}, "Name each that is normal"),
        ({"anomaly": True, "unknown": "5%"}, "learns no classes"),
        ({"class_weight": "heavy"}, "write it as fault=20"),
        ({"class_weight": {0: -1}}, "takes weights from"),
        ({"class_weight": "fault=2"}, "the data has '0', '1'"),
        ({"class_weight": "1=2,1.0=3"}, "twice"),
        ({"min_recall": {1: 1}}, "below 100%"),
        ({"min_recall": {1: 0.9}, "unknown": 0.05}, "Give one of the two"),
    ],
)
def test_what_cannot_be_meant_is_refused_before_the_work(options, message):
    with pytest.raises(InputError, match=message):
        slimsvm.design(Dataset.from_arrays(*blobs(100)), **options)


def overlapping(rows, seed, share=0.5):
    """Two unit Gaussians 2.5 apart, so that every chance and every best threshold is known."""
    random = seeded(seed)
    y = (random.random(rows) < share).astype(int)
    X = random.normal(size=(rows, 3))
    X[:, 0] += 2.5 * (y - 0.5)
    return X, y


def test_the_confidence_is_the_true_chance_and_predict_proba_agrees():
    fitted = slimsvm.SlimSVC().fit(*overlapping(1500, 0))
    X, _ = overlapping(20_000, 1)
    answers, confidence = fitted.predict(X), fitted.model_.confidence(X)
    truth = 100 * special.expit(2.5 * X[:, 0] * (2 * answers - 1))
    assert np.abs(confidence - truth).mean() < 3.5
    chances = fitted.predict_proba(X)
    assert np.array_equal(np.rint(100 * chances[np.arange(len(X)), answers]), confidence)


def test_chances_of_many_classes_add_up_and_favour_the_answer():
    X, y = blobs(300, classes=4, apart=0.6)
    fitted = slimsvm.SlimSVC(max_vectors=4).fit(X, y)
    chances = fitted.predict_proba(X)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert np.array_equal(chances.argmax(axis=1), fitted.predict(X))


def test_a_weight_moves_the_threshold_to_the_least_cost():
    fitted = slimsvm.SlimSVC(class_weight={1: 20}).fit(*overlapping(1500, 0, share=0.2))
    X, y = overlapping(40_000, 1, share=0.2)
    answers = fitted.predict(X)
    best = X[:, 0] > -np.log(20 * 0.2 / 0.8) / 2.5
    cost, least = (np.mean((each != y) * np.where(y, 20, 1)) for each in (answers, best))
    assert cost < 1.12 * least
    # Most alarms are now false, and the confidence must say so.
    alarms = answers == 1
    assert fitted.model_.confidence(X)[alarms].mean() == pytest.approx(
        100 * y[alarms].mean(), abs=5
    )


def test_a_recall_is_met_at_few_false_alarms():
    training, test = (Dataset.from_arrays(*overlapping(n, n)) for n in (1500, 20_000))
    summary = slimsvm.design(training, test, min_recall="1=98%").summary
    (target,) = summary.min_recall
    assert 0.977 < target.recall.value == summary.recall[1] < 0.995
    fewest = stats.norm.sf(2.5 - stats.norm.ppf(target.recall.value))
    assert target.false_alarms.value < fewest + 0.06


def test_a_recall_that_cannot_be_had_says_what_can():
    with pytest.raises(BudgetError, match=r"\d+ training rows .* at most 9\d\.\d%"):
        slimsvm.design(Dataset.from_arrays(*overlapping(200, 0)), min_recall={1: 0.995})
    both = slimsvm.SlimSVC(min_recall={0: 0.97, 1: 0.97}, max_vectors=2)
    with pytest.raises(BudgetError, match=r"at once. .* recall of 8\d% for '0', 8\d% for '1'"):
        both.fit(*overlapping(600, 0))


def test_a_recall_that_the_test_rows_refute_is_not_delivered(tmp_path):
    X, y = overlapping(400, 1)
    drifted = Dataset.from_arrays(X - [1.5, 0, 0], y)
    training = Dataset.from_arrays(*overlapping(400, 0))
    with pytest.raises(BudgetError, match=r"test rows refute it: their recall is [4-7]\d"):
        slimsvm.design(training, drifted, min_recall="1=90%", max_vectors=2, out=tmp_path / "out")
    assert not [*tmp_path.iterdir()]


def test_a_given_model_of_another_rule_is_shrunk_to_a_recall():
    """A LinearSVC has a score for each class, and the SVMs that stand in for it for each pair."""
    X, y = blobs(4400, classes=4, apart=1.3)
    given = LinearSVC().fit(X[:600], y[:600])
    training, test = Dataset.from_arrays(X[:600], y[:600]), Dataset.from_arrays(X[600:], y[600:])
    summary = slimsvm.design(training, test, given, min_recall={2: 0.95}, max_vectors=6).summary
    assert summary.recall[2] > 0.94
    assert summary.reference_accuracy == given.score(test.X, test.y)


def pump(rows, seed):
    """Two modes. Flow follows speed, and the fifth reading never moves."""
    random = seeded(seed)
    speed = random.choice([1000.0, 2000.0], rows) + random.normal(size=rows) * 100
    flow = speed / 50 + random.normal(size=rows) * 0.3
    others = random.normal(size=rows) * 2 + 40, random.lognormal(size=rows), np.full(rows, 3.3)
    return np.column_stack([speed, flow, *others]).round(4)


@pytest.fixture(scope="module")
def pump_design(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pump")
    write_csv(
        folder / "healthy.csv", ["speed", "flow", "heat", "<dust>", "volts"], *pump(2000, 0).T
    )
    run = run_cli(
        "design",
        folder / "healthy.csv",
        "--anomaly",
        "--false-alarms",
        "2%",
        "--out",
        folder / "out",
    )
    assert run.returncode == 0, run.stderr
    return folder, slimsvm.load(folder / "out/model.json"), run.stdout


def test_unlabelled_rows_give_the_asked_false_alarms(pump_design):
    folder, model, printed = pump_design
    assert np.mean(model.predict(pump(20_000, 1)) == "anomaly") == pytest.approx(0.02, abs=0.009)
    summary = json.loads((folder / "out/summary.json").read_text())
    assert summary["novelty"]["false_alarms"]["rows"] == summary["test_rows"] == 500
    assert summary["flash_bytes"] < 900
    assert "no anomalies were tested" in printed
    assert "<dust>" not in (folder / "out/report.html").read_text()


@pytest.mark.parametrize(("feature", "change"), [(1, 3), (2, 1e6), (2, -20), (4, 0.1)])
def test_a_fault_is_caught_and_blamed_on_its_feature(pump_design, feature, change):
    """The flow stays within its own range, and only stops following the speed."""
    _, model, _ = pump_design
    X = pump(200, 2)
    X[:, feature] += change
    assert np.mean(model.predict(X) == "anomaly") > 0.95
    blamed = model.blame(X).argmax(axis=1)
    assert np.isin(blamed, [0, 1] if feature == 1 else [feature]).mean() > 0.95


def test_predict_says_what_is_strange(pump_design):
    folder, model, _ = pump_design
    X = np.array([[1000, 20, 40, 1, 3.3], [1000, 20, 90, 1, 3.3]])
    write_csv(folder / "new.csv", model.schema.features, *X.T)
    printed = run_cli("predict", folder / "out/model.json", folder / "new.csv", "--details").stdout
    low, high = model.novelty(X)
    assert printed.splitlines()[1:] == [f"normal\t0\t{low}\t", f"anomaly\t0\t{high}\theat"]


def test_other_labels_only_test_a_one_class_model():
    X, y = blobs(900, classes=3, apart=4)
    healthy = Dataset.from_arrays(X[y < 2], y[y < 2])
    options = {"anomaly": True, "normal": [0, 1], "flash": 520}
    result = slimsvm.design(Dataset.from_arrays(X, y), **options)
    assert result.model.hash == slimsvm.design(healthy, **options).model.hash
    (caught,) = result.summary.novelty.caught
    assert (caught.label, caught.rows) == ("2", 300)
    assert caught.share == np.mean(result.model.predict(X[y == 2]) == "anomaly") > 0.95
    assert result.summary.flash_bytes <= 520


def test_unknown_turns_away_a_new_class_and_few_others(tmp_path):
    X, y = blobs(12_000, features=6, classes=4, apart=2.5, seed=3)
    known = np.flatnonzero(y < 3)
    training, test = (Dataset.from_arrays(X[rows], y[rows]) for rows in np.split(known, [1200]))
    result = slimsvm.design(training, test, unknown="5%", flash=1000)
    model, summary = result.model, result.summary
    answers = model.predict(test.X)
    assert summary.novelty.false_alarms.value == np.mean(answers == "unknown")
    assert summary.novelty.false_alarms.value == pytest.approx(0.05, abs=0.02)
    assert summary.test_accuracy == np.mean(answers == test.y)
    assert np.mean(model.predict(X[y == 3]) == "unknown") > 0.9
    assert min(each.share for each in summary.novelty.caught) > 0.8
    assert summary.flash_bytes <= 1000
    result.write(tmp_path / "out")
    assert "if it had been left out" in (tmp_path / "out/report.html").read_text()

    new = slimsvm.evaluate(model, Dataset.from_arrays(X[y == 3], y[y == 3]))
    assert (new.accuracy, new.caught) == (0, {"3": np.mean(model.predict(X[y == 3]) == "unknown")})
    assert np.array_equal(result.candidates[0].novelty(X), model.novelty(X))


def test_a_default_design_that_just_misses_its_loss_says_so_and_takes_a_guard(monkeypatch):
    def just_missing(counted, errors, expected, kinds):
        return np.where(np.array(kinds) == "shrunk", 0.6, 0.0)

    monkeypatch.setattr(loss, "steadied", just_missing)
    chosen = select(dataset(*blobs(300, apart=0.5)), Request(unknown=0.05), Workers())
    assert (chosen.chosen.kind, chosen.model.guard is None) == ("shrunk", False)
    assert "expected to lose 0.6 points" in chosen.notes[-1]


def test_a_healthy_machine_alone_shows_a_new_hum(tmp_path):
    random = seeded()
    healthy = Recordings.from_arrays([machine(random, 0, 1000) for _ in range(24)], rate=100.0)
    result = slimsvm.design(healthy, anomaly=True)
    usual, changed = (result.model.predict(machine(random, state, 6000)) for state in (0, 2))
    assert np.mean(usual == "anomaly") < 0.1 < 0.85 < np.mean(changed == "anomaly")
    assert len(result.write(tmp_path / "out")) == 7


def test_recordings_of_a_new_state_are_unknown(tmp_path):
    random, states = seeded(), np.arange(24) % 2
    known = Recordings.from_arrays([machine(random, state, 500) for state in states], states)
    result = slimsvm.design(known, window=64, unknown=0.05, max_vectors=4)
    usual = np.concatenate([result.model.predict(machine(random, 1, 640)) for _ in range(20)])
    assert np.mean(usual == "unknown") < 0.15
    new = np.concatenate([result.model.predict(machine(random, 2, 640)) for _ in range(40)])
    assert np.mean(new == "unknown") > 0.7
    assert len(result.write(tmp_path / "out")) == 7

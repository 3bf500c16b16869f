"""Anomalies, unknown classes, promised rates and confidence, by default designs.

python benchmarks/answers.py DATA_FOLDER [anomalies] [unknown] [rates] [recordings]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from datasets import data_files, load
from scipy.stats import gmean
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import slimsvm
from slimsvm.evidence.answers import ConfidenceEvidence
from slimsvm.targets.c.chips import CHIPS

M0 = CHIPS["cortex-m0"]
UNKNOWN_SETS = ["satimage", "pendigits", "vehicle", "gas-drift", "watch-imu"]
ANOMALY_SETS = ["ionosphere", "banknote", "spambase", "shuttle", *UNKNOWN_SETS]
RATE_SETS = [*ANOMALY_SETS, "musk1", "letter"]
MOST_ROWS = 4000
LEFT_OUT_CLASSES = 4
FALSE_ALARMS, UNKNOWN, RECALL = 0.01, 0.05, 0.95
RECALL_ROWS = 100
"""The target is for the smallest class that has so many rows."""


def show(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells):
    print()
    show(*cells)
    print("|---|" + "--:|" * (len(cells) - 1))


def shuffled(folder, name):
    data = load(folder, name)
    rows = np.random.default_rng(0).permutation(len(data))[:MOST_ROWS]
    return data.X[rows], data.y[rows]


def training_half(ordinary):
    """[row] true for the first half of the ordinary rows."""
    return ordinary & (np.cumsum(ordinary) <= ordinary.sum() // 2)


def larger_classes(y):
    counts = np.bincount(y)
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts) // 2]


def nearest_rows_auc(X, trained, strange):
    """By the mean distance to the five nearest training rows, on standardised features."""
    points = StandardScaler().fit(X[trained]).transform(X)
    distances, _ = NearestNeighbors(n_neighbors=5).fit(points[trained]).kneighbors(points[~trained])
    return 100 * roc_auc_score(strange[~trained], distances.mean(axis=1))


def anomalies(folder):
    from peer_code import mixture_cost

    heading("Data", "AUC", "Five nearest rows", "Mixture", "Flash (B)", "Mixture's flash")
    table = []
    for name in sorted(ANOMALY_SETS):
        X, y = shuffled(folder, name)
        strange = ~np.isin(y, larger_classes(y))
        trained = training_half(~strange)
        training = slimsvm.Dataset.from_arrays(X[trained])
        test = slimsvm.Dataset.from_arrays(X[~trained & ~strange])
        result = slimsvm.design(training, test, anomaly=True, independent=True)
        mixture = make_pipeline(
            StandardScaler(), GaussianMixture(4, reg_covar=1e-3, random_state=0)
        )
        mixture.fit(X[trained])
        flash = result.summary.flash_bytes
        row = [
            100 * roc_auc_score(strange[~trained], result.model.novelty(X[~trained])),
            nearest_rows_auc(X, trained, strange),
            100 * roc_auc_score(strange[~trained], -mixture.score_samples(X[~trained])),
            flash,
            mixture_cost(mixture, M0, X[:1])[0] / flash,
        ]
        table.append(row)
        show(name, *(f"{auc:.1f}" for auc in row[:3]), f"{flash:,}", f"{row[4]:.1f}x")
    means, (flash, ratio) = np.mean(table, axis=0)[:3], gmean(table)[3:]
    show("**mean**", *(f"**{auc:.1f}**" for auc in means), f"**{flash:,.0f}**", f"**{ratio:.1f}x**")


def unknown(folder):
    heading("Data", "AUC", "Five nearest rows", "Caught", "Plain flash (B)", "With unknown", "Most")
    table = []
    for name in sorted(UNKNOWN_SETS):
        X, y = shuffled(folder, name)
        runs = [without_class(X, y, label) for label in range(LEFT_OUT_CLASSES)]
        table += runs
        show(name, *unknown_cells(runs))
    show("**mean**", *(f"**{cell}**" for cell in unknown_cells(table)))


def without_class(X, y, label):
    strange = y == label
    trained = training_half(~strange)
    parts = (
        slimsvm.Dataset.from_arrays(X[rows], y[rows]) for rows in (trained, ~trained & ~strange)
    )
    result = slimsvm.design(*parts, unknown=UNKNOWN, independent=True)
    plain = result.evidence.selection.chosen.cost.flash_bytes
    return [
        100 * roc_auc_score(strange[~trained], result.model.novelty(X[~trained])),
        nearest_rows_auc(X, trained, strange),
        100 * np.mean(result.model.predict(X[strange]) == "unknown"),
        plain,
        result.summary.flash_bytes / plain,
    ]


def unknown_cells(runs):
    plain, ratio = gmean(np.array(runs)[:, 3:])
    shares = (f"{share:.1f}" for share in np.mean(runs, axis=0)[:3])
    return *shares, f"{plain:,.0f}", f"{ratio:.2f}x", f"{max(run[4] for run in runs):.2f}x"


def with_interval(share):
    low, high = (100 * end for end in share.interval)
    return f"{100 * share.value:.1f} ({low:.1f} to {high:.1f})"


def confidence_cells(result):
    """The calibration error and the flash of the confidence, for the classifier alone."""
    test = result.evidence.test
    answers = replace(result.evidence.selection.model, guard=None).answers(test.X)
    error = ConfidenceEvidence.of(answers.confidence, answers.classes == test.y).calibration_error
    model = replace(result.model, guard=None) if result.model.front_end is None else result.model
    if model.front_end:
        flash = M0.link(model).flash_bytes - M0.link(replace(model, calibration=None)).flash_bytes
    else:
        flash = M0.link(model, "model_decide").flash_bytes
        flash -= M0.link(model, "model_predict_detail").flash_bytes
    return f"{len(test):,}", f"{error:.1f}", flash


def rates(folder):
    heading(
        "Data",
        "Split",
        f"False alarms, {FALSE_ALARMS:.0%} asked",
        f"Unknown, {UNKNOWN:.0%} asked",
        f"Recall, {RECALL:.0%} asked",
        "Its false alarms",
        "Test rows",
        "Calibration error",
        "Its flash (B)",
    )
    for name in sorted(RATE_SETS):
        has_groups_apart = Path(folder, f"{name}-groups.csv").exists()
        data = (
            load(folder, name)
            if has_groups_apart
            else slimsvm.read_dataset(data_files(folder)[name])
        )
        labels, counts = data.schema.labels, data.class_counts
        normal = [labels[at] for at in larger_classes(data.y)]
        alarms = slimsvm.design(data, anomaly=True, normal=normal).summary.novelty.false_alarms
        guarded = slimsvm.design(data, unknown=UNKNOWN)
        rare = labels[np.where(counts >= RECALL_ROWS, counts, np.inf).argmin()]
        try:
            (target,) = slimsvm.design(data, min_recall={rare: RECALL}).summary.min_recall
            recall = with_interval(target.recall), f"{100 * target.false_alarms.value:.1f}"
        except slimsvm.BudgetError:
            recall = "refused", ""
        turned_away = guarded.summary.novelty.false_alarms
        cells = with_interval(alarms), with_interval(turned_away), *recall
        show(name, guarded.summary.split, *cells, *confidence_cells(guarded))


def share_of_answer(model, path, label):
    recordings = slimsvm.read_recordings(path, slimsvm.ColumnOptions(anomaly=True))
    classes = model.decisions(recordings.samples, recordings.bounds).classes
    return f"{100 * np.mean(np.array(model.answer_labels)[classes] == label):.1f}"


def recordings(folder):
    folder = Path(folder, "recordings")
    heading("Data", "Design", "False alarms", "Caught", "Other data", "Flash (B)")
    healthy = ["off", "low", "med", "high"]
    fan = slimsvm.design(folder / "fan.csv.gz", window="auto", anomaly=True, normal=healthy)
    novelty = fan.summary.novelty
    moved = share_of_answer(fan.model, folder / "fan_shifted.csv.gz", "anomaly")
    cells = with_interval(novelty.false_alarms), with_interval(novelty.detection)
    show("fan", "anomaly", *cells, f"fan_shifted {moved}", f"{fan.summary.flash_bytes:,}")

    hapt = slimsvm.design(folder / "hapt.csv.gz", window=128, unknown=UNKNOWN)
    turned_away = with_interval(hapt.summary.novelty.false_alarms)
    caught = share_of_answer(hapt.model, folder / "hapt_transitions.csv.gz", "unknown")
    flash = f"{hapt.summary.flash_bytes:,}"
    show("hapt", "unknown", turned_away, "", f"hapt_transitions {caught}", flash)

    heading("Data", "Test windows", "Calibration error", "Its flash (B)")
    show("fan", *confidence_cells(slimsvm.design(folder / "fan.csv.gz", window="auto")))


def main():
    parts = {part.__name__: part for part in (anomalies, unknown, rates, recordings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*")
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options.folder)


if __name__ == "__main__":
    main()

"""Default designs from recordings, beside MiniRocket and a spectral MLP on the same windows.

python benchmarks/recordings.py DATA [NAME ...] [--seeds N] [--no-peers]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy import signal, stats
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import slimsvm
from slimsvm.signals.windows import MOST_TEST_WINDOWS, labelled_starts

WINDOWS = {"watch": 128, "hapt": 128, "cwru": 1024}
"""Of the long tables, as their usual studies have them. The others' windows are chosen."""
HEADLINE = ["watch", "hapt", "cwru", "UWaveGestureLibrary", "ECG200"]
BESIDE = ["PLAID", "fan"]
MOST_TRAINING_WINDOWS = 5000
"""For the peers. Only fan has more."""
MINIROCKET_SHORTEST = 9
"""Shorter windows are padded with zeros, as aeon asks."""


def load(folder, name):
    """Training and test recordings: the published ones, or every third subject from the second,
    sorted as text. Without either, the design makes its own split."""
    published = sorted(folder.glob(f"{name}_T*.ts*"), reverse=True)
    if published:
        return [slimsvm.read_recordings(path) for path in published]
    data = slimsvm.read_recordings(next(folder.glob(f"{name}.csv*")))
    if data.group_column is None:
        return data, None
    tested = np.isin(np.array(data.group_names)[data.groups], sorted(data.group_names)[1::3])
    return data.take(np.flatnonzero(~tested)), data.take(np.flatnonzero(tested))


def windows_of(recordings, front_end, most):
    """[window, channel, sample] and the labels, for windows that do not overlap."""
    starts = labelled_starts(front_end, recordings)
    starts = starts[:: 1 + (len(starts) - 1) // most]
    samples = recordings.samples[starts[:, None] + np.arange(front_end.window)]
    return samples.transpose(0, 2, 1).astype(np.float64), recordings.y[starts]


def minirocket(X, y, X_test, seed):
    from aeon.classification.convolution_based import MiniRocketClassifier

    missing = [(0, 0), (0, 0), (0, max(0, MINIROCKET_SHORTEST - X.shape[2]))]
    X, X_test = np.pad(X, missing), np.pad(X_test, missing)
    return MiniRocketClassifier(n_kernels=5000, random_state=seed).fit(X, y).predict(X_test)


def spectral_features(X):
    """As Edge Impulse's spectral block: without the mean, then moments and log powers."""
    X = X - X.mean(axis=2, keepdims=True)
    _, powers = signal.welch(X, nperseg=min(64, X.shape[2]), detrend=False, axis=2)
    moments = [X.std(axis=2), stats.skew(X, axis=2), stats.kurtosis(X, axis=2)]
    features = np.dstack([*moments, np.log(powers[:, :, 1:] + 1e-12)])
    return np.nan_to_num(features.reshape(len(X), -1))


def spectral_mlp(X, y, X_test, seed):
    network = MLPClassifier((20, 10), max_iter=1000, random_state=seed)
    pipeline = make_pipeline(StandardScaler(), network).fit(spectral_features(X), y)
    return pipeline.predict(spectral_features(X_test))


def figures(training, test, name, seed, with_peers):
    """The window; four accuracies; features; flash, RAM and instructions; seconds."""
    started = time.perf_counter()
    result = slimsvm.design(training, test, window=WINDOWS.get(name, "auto"), seed=seed)
    summary, seconds = result.summary, time.perf_counter() - started
    accuracies = [summary.test_accuracy, summary.reference_accuracy, np.nan, np.nan]
    if with_peers:
        parts, front_end = result.recordings.partition, result.model.front_end
        X, y = windows_of(parts.training.recordings, front_end, MOST_TRAINING_WINDOWS)
        X_test, truth = windows_of(parts.test.recordings, front_end, MOST_TEST_WINDOWS)
        peers = minirocket, spectral_mlp
        accuracies[2:] = [np.mean(peer(X, y, X_test, seed) == truth) for peer in peers]
    costs = summary.flash_bytes, summary.ram_bytes, summary.instructions_per_sample
    return [summary.window, *np.multiply(100, accuracies), summary.features, *costs, seconds]


def print_row(name, row):
    forms = ["{:,.0f}", *["{:.1f}"] * 4, *["{:,.0f}"] * 5]
    cells = ("" if np.isnan(x) else form.format(x) for form, x in zip(forms, row, strict=True))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=HEADLINE + BESIDE)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    print(
        "| Data | Window | Accuracy | Reference | MiniRocket | FFT and MLP | Features | Flash (B) "
        "| RAM (B) | Instr. a sample | Design (s) |\n|---|" + "--:|" * 10
    )
    rows = {}
    for name in arguments.names:
        training, test = load(arguments.data, name)
        runs = [
            figures(training, test, name, seed, not arguments.no_peers)
            for seed in range(arguments.seeds)
        ]
        rows[name] = np.mean(runs, axis=0)
        print_row(name, rows[name])
        if list(rows) == HEADLINE:
            table = np.array(list(rows.values()))
            costs = stats.gmean(table[:, 5:])
            print_row("**mean**", [np.nan, *table[:, 1:5].mean(axis=0), *costs])


if __name__ == "__main__":
    main()

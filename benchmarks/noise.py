"""Does designing for noise pay? `--snr 10` against a default design of the same size.

python benchmarks/noise.py DATA_FOLDER [NAME ...]
"""

import sys

import numpy as np
from datasets import data_files, load, splits

import slimsvm
from slimsvm.data.noise import SignalLevels
from slimsvm.errors import BudgetError

SNR = 10
NOISY_ROWS = 20_000


def compare(training, test):
    """Both models' flash, and their accuracies on clean and on noisy test rows."""
    plain = slimsvm.design(training, test)
    try:
        robust = slimsvm.design(training, test, flash=plain.summary.flash_bytes, snr=SNR)
    except BudgetError:
        return None
    noisy = test.take(np.arange(max(NOISY_ROWS, len(test))) % len(test))
    X = SignalLevels.of(training.X).noise(SNR)(noisy.X, np.random.default_rng(12345))
    designs = plain, robust
    return [
        *(each.summary.flash_bytes for each in designs),
        *(100 * each.summary.test_accuracy for each in designs),
        *(100 * np.mean(each.model.class_indices(X) == noisy.y) for each in designs),
    ]


def main():
    folder, *names = sys.argv[1:]
    print("| Data | Flash (B) | Clean | At 10 dB | Gain |\n|---|--:|--:|--:|--:|")
    for name in names or data_files(folder):
        results = list(filter(None, (compare(*split) for split in splits(load(folder, name))[:3])))
        if not results:
            print(f"| {name} | none of that size keeps the small classes | | | |", flush=True)
            continue
        means = np.mean(results, axis=0)
        figures = "{:,.0f}, {:,.0f} | {:.1f}, {:.1f} | {:.1f}, {:.1f}".format(*means)
        plain_under_noise, robust_under_noise = means[-2:]
        print(f"| {name} | {figures} | {robust_under_noise - plain_under_noise:+.1f} |", flush=True)


if __name__ == "__main__":
    main()

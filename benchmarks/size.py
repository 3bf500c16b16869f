"""Accuracy, flash and instructions of default designs, beside the rivals', on the same splits.

    python benchmarks/size.py DATA_FOLDER [NAME ...] [--cache DIR]

The peers' fits are kept in the cache. Designs are made anew on every run.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cache import cached
from datasets import data_files, load, splits
from peer_code import cost, float_loop
from peers import improving, tuned_svc
from rivals import byte_networks, small_forests
from scipy.stats import gmean

import slimsvm
from slimsvm.targets.c.chips import CHIPS

M0 = CHIPS["cortex-m0"]
AS_ACCURATE = 0.0025
"""A rival within this of slimsvm's accuracy counts as its equal."""
COUNTED_ROWS = 16
HEADINGS = (
    "Data | Accuracy | Reference | SVC | Flash (B) | Mean instr. | Worst | Design (s) | SVC flash "
    "| Network | Its flash | Its instr. | Forest | Its flash | Its instr. | Smaller rival"
)


@dataclass(frozen=True)
class Rival:
    name: str
    accuracy: float
    flash: float
    instructions: float


def nearest_rival(front, accuracy, parts):
    """The smallest of a family that is as accurate, else its most accurate. Both its settings and
    its accuracy come from the test rows, which favours it."""
    equal = (each for each in front if each[0] >= accuracy - AS_ACCURATE)
    reached, models = next(equal, front[-1])
    costs = []
    for model, (_, test) in zip(models, parts, strict=True):
        rows = test.X[:: 1 + len(test) // COUNTED_ROWS]
        costs.append(cost(model.code(), M0.compiler, rows, model.predict(rows)))
    return Rival(models[0].name, reached, *np.mean(costs, axis=0))


def svc_figures(parts, cache):
    """Accuracy and flash, as means over the splits."""
    svcs = cached(cache.with_suffix(".svcs"), lambda: [tuned_svc(train) for train, _ in parts])
    figures = []
    for svc, (_, test) in zip(svcs, parts, strict=True):
        rows = test.X[:1]
        flash, _ = cost(float_loop(svc), M0.bundled_compiler, rows, svc.predict(rows))
        figures.append([svc.score(test.X, test.y), flash])
    return np.mean(figures, axis=0)


def own_figures(parts):
    figures = []
    for seed, (train, test) in enumerate(parts):
        started = time.perf_counter()
        summary = slimsvm.design(train, test, seed=seed).summary
        seconds = time.perf_counter() - started
        accuracies = summary.test_accuracy, summary.reference_accuracy
        costs = summary.flash_bytes, summary.mean_instructions, summary.instructions
        figures.append([*accuracies, *costs, seconds])
    return np.mean(figures, axis=0)


def ratio_text(ratio):
    return f"{ratio:,.{0 if ratio >= 10 else 1 if ratio >= 0.1 else 2}f}x"


def compare(folder, name, cache):
    """Prints a row. Returns its accuracies, and its ratios in the order of the columns."""
    parts, cache = splits(load(folder, name)), cache / name
    svc_accuracy, svc_flash = cached(cache.with_suffix(".svc"), lambda: svc_figures(parts, cache))
    fronts = (
        cached(cache.with_suffix(".networks"), lambda: improving(byte_networks, parts)),
        cached(cache.with_suffix(".forests"), lambda: improving(small_forests, parts)),
    )
    accuracy, reference, flash, mean, worst, seconds = own_figures(parts)
    rivals = [nearest_rival(front, accuracy, parts) for front in fronts]
    enough = min(accuracy - AS_ACCURATE, max(rival.accuracy for rival in rivals))
    smaller = min(rival.flash for rival in rivals if rival.accuracy >= enough)

    accuracies = accuracy, reference, svc_accuracy
    ratios = [svc_flash / flash]
    cells = [name, *(f"{100 * value:.1f}" for value in accuracies)]
    cells += [*(f"{value:,.0f}" for value in (flash, mean, worst, seconds)), ratio_text(ratios[0])]
    for rival in rivals:
        ratios += rival.flash / flash, rival.instructions / mean
        cells += f"{rival.name}: {100 * rival.accuracy:.1f}", *map(ratio_text, ratios[-2:])
    ratios.append(smaller / flash)
    print("| " + " | ".join([*cells, ratio_text(ratios[-1])]) + " |", flush=True)
    return accuracies, (flash, mean, worst, seconds), ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--cache", type=Path, default=Path("build/benchmarks"))
    options = parser.parse_args()
    print(f"| {HEADINGS} |\n|---|" + "--:|" * HEADINGS.count("|"))
    names = options.names or data_files(options.folder)
    rows = [compare(options.folder, name, options.cache) for name in names]
    accuracies, costs, ratios = zip(*rows, strict=True)
    svc, *of_rivals, smaller = map(ratio_text, gmean(ratios))
    cells = ["mean", *(f"{100 * value:.1f}" for value in np.mean(accuracies, axis=0))]
    cells += [f"{value:,.0f}" for value in gmean(costs)]
    cells += svc, "", *of_rivals[:2], "", *of_rivals[2:], smaller
    print("| " + " | ".join(cell and f"**{cell}**" for cell in cells) + " |")


if __name__ == "__main__":
    main()

"""Accuracy, flash and instructions of default designs, beside the peers', on the same splits.

    python benchmarks/size.py DATA_FOLDER [NAME ...] [--cache DIR]

The peers' fits and measurements are kept in the cache. Designs are made anew on every run.
"""

import argparse
import os
from pathlib import Path

import numpy as np
from cache import cached
from datasets import data_files, load, splits
from peer_code import cost, float_loop, forest_cost, m2cgen_code, network_cost
from peers import forests, improving, networks, tuned_svc
from scipy.stats import gmean

import slimsvm
from slimsvm.targets.c.chips import CHIPS
from slimsvm.targets.c.measure import measure

M0, M4 = CHIPS["cortex-m0"], CHIPS["cortex-m4"]
M2CGEN_TERMS = 12_000
"""It writes an expression for every vector's every feature. Past this, compiling takes minutes."""


def svc_figures(svcs, parts):
    """Means over the splits; m2cgen is built for the first split only."""
    figures = []
    for svc, (_, test) in zip(svcs, parts, strict=True):
        rows, code = test.X[:2], float_loop(svc)
        m0, m4 = (cost(code, chip, rows, svc.predict(rows)) for chip in (M0, M4))
        figures.append([svc.score(test.X, test.y), *m0, m4[1]])
    rows, unrolled = parts[0][1].X[:2], None
    if svcs[0][-1].support_vectors_.size <= M2CGEN_TERMS:
        unrolled = cost(m2cgen_code(svcs[0]), M0, rows, svcs[0].predict(rows))
    return np.mean(figures, axis=0), unrolled


def rival(fronts, accuracy, parts, cache):
    """The smallest forest or MLP that is as accurate, else the most accurate. Both its settings
    and its accuracy come from the test rows, which favours it."""
    best = max(front[-1][0] for front in fronts.values())
    options = []
    for (kind, build), front in fronts.items():
        for number, (reached, models) in enumerate(front):
            if reached >= min(accuracy, best) - 1e-9:

                def measured(build=build, models=models):
                    pairs = zip(models, parts, strict=True)
                    return np.mean([build(m, M0, test.X[:8]) for m, (_, test) in pairs], 0)

                figures = cached(cache.with_suffix(f".{kind}{number}"), measured)
                options.append((*figures, kind, reached))
                break
    return min(options)


def own_figures(parts):
    figures = []
    for seed, (train, test) in enumerate(parts):
        result = slimsvm.design(train, test, seed=seed)
        m0 = result.summary
        m4 = measure(result.model, M4, train.X)
        accuracies = m0.test_accuracy, m0.reference_accuracy
        figures.append([*accuracies, m0.flash_bytes, m0.instructions, m4.instructions])
    return np.mean(figures, axis=0)


def compare(folder, name, cache):
    parts, cache = splits(load(folder, name)), cache / name
    svcs, trees, nets = cached(
        cache.with_suffix(".peers"),
        lambda: (
            [tuned_svc(train) for train, _ in parts],
            improving(forests, parts),
            improving(networks, parts),
        ),
    )
    svc, unrolled = cached(cache.with_suffix(".svc"), lambda: svc_figures(svcs, parts))
    accuracy, reference, flash, m0, m4 = own_figures(parts)
    fronts = {("forest", forest_cost): trees, ("MLP", network_cost): nets}
    rival_flash, rival_m0, kind, reached = rival(fronts, accuracy, parts, cache)
    ratios = [svc[1] / flash, svc[2] / m0, svc[3] / m4, rival_flash / flash, rival_m0 / m0]
    cells = [
        name,
        *(f"{100 * value:.1f}" for value in (accuracy, reference, svc[0])),
        *(f"{value:,.0f}" for value in (flash, m0)),
        *(f"{ratio:,.0f}x" for ratio in ratios[:3]),
        f"{unrolled[0] / flash:,.0f}x, {unrolled[1] / m0:,.0f}x" if unrolled else "",
        f"{kind} {100 * reached:.1f}",
        *(f"{ratio:,.1f}x" if ratio >= 0.1 else f"{ratio:.2f}x" for ratio in ratios[3:]),
    ]
    print("| " + " | ".join(cells) + " |", flush=True)
    return [accuracy, reference, svc[0]], ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--cache", type=Path, default=Path("build/benchmarks"))
    options = parser.parse_args()
    options.folder, options.cache = Path(options.folder).resolve(), options.cache.resolve()
    options.cache.mkdir(parents=True, exist_ok=True)
    os.chdir(options.cache)  # emlearn leaves files in the working folder
    print(
        "| Data | Accuracy | Reference | SVC | Flash (B) | M0 instr. | SVC flash | SVC M0 "
        "| SVC M4F | m2cgen flash, M0 | emlearn | Its flash | Its M0 |\n|---|" + "--:|" * 12
    )
    names = options.names or data_files(options.folder)
    accuracies, ratios = zip(
        *(compare(options.folder, n, options.cache) for n in names), strict=True
    )
    means = [f"**{100 * value:.1f}**" for value in np.mean(accuracies, axis=0)]
    overall = [f"**{ratio:,.{0 if ratio > 10 else 1}f}x**" for ratio in gmean(ratios)]
    print(
        "| " + " | ".join(["**mean**", *means, "", "", *overall[:3], "", "", *overall[3:]]) + " |"
    )


if __name__ == "__main__":
    main()

"""search_grid against loops of scikit-learn's SVC, on the same cores and the same cells.

    python benchmarks/grid.py DATA_FOLDER [NAME ...]

slimsvm runs whole grids. A peer runs a systematic sample of the cells, split among one process a
core, and its time is scaled up to the grid. Its start-up and imports are not timed.
"""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from datasets import load
from scipy.stats import gmean, qmc
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC, NuSVC
from threadpoolctl import threadpool_limits

from slimsvm import search_grid
from slimsvm.runtime.parallel import available_cores

SETS = ["ionosphere", "sonar", "musk1", "banknote", "vehicle", "spambase"]
STEPS = 1.2 ** np.arange(90)
ONE_SPLIT = StratifiedShuffleSplit(1, test_size=1 / 3, random_state=0)
GRIDS = {
    "90 x 90": ("C", 0.01 * STEPS, 1e-5 * STEPS, ONE_SPLIT),
    "11 x 10, five folds": (
        "C",
        2.0 ** np.arange(-5, 16, 2),
        2.0 ** np.arange(-15, 4, 2),
        StratifiedKFold(5, shuffle=True, random_state=0),
    ),
    "nu, 90 x 90": ("nu", np.linspace(0.01, 0.7, 90), 1e-5 * STEPS, ONE_SPLIT),
}
PEERS = ["SVC loop", "precomputed", "intelex"]


def run_peer(peer, X, y, splits, parameter, cells):
    """Seconds, and each cell's errors and vectors. A precomputed kernel's making is not timed."""
    kind = SVC if parameter == "C" else NuSVC
    if peer == "intelex":
        import daal4py
        from sklearnex import svm

        daal4py.daalinit(1)
        kind = getattr(svm, kind.__name__)
    distances = euclidean_distances(X, squared=True) if peer == "precomputed" else None
    seconds = 0.0
    results = []
    with threadpool_limits(1):
        kind(gamma=1.0).fit(X[:40], np.arange(40) % 2).predict(X[:2])
        for split, value, gamma in cells:
            train, test = splits[split]
            rows = X[train], X[test]
            kernel = "rbf"
            if distances is not None:
                rows = [np.exp(-gamma * distances[np.ix_(side, train)]) for side in (train, test)]
                kernel = "precomputed"
            start = time.perf_counter()
            try:
                model = kind(kernel=kernel, gamma=gamma, **{parameter: value}).fit(
                    rows[0], y[train]
                )
                results.append((np.sum(model.predict(rows[1]) != y[test]), len(model.support_)))
            except ValueError:  # NuSVC found no margin
                results.append((-1, -1))
            seconds += time.perf_counter() - start
    return seconds, results


def compare(X, y, grid, pool, cores):
    parameter, values, gammas, splitter = grid
    splits = list(splitter.split(X, y))
    small = len(y) < 2000
    times = []
    for _ in range(3 if small and parameter == "C" else 1):
        start = time.perf_counter()
        ours = search_grid(X, y, splits, gamma=gammas, jobs=cores, **{parameter: values})
        times.append(time.perf_counter() - start)
    seconds = np.median(times)

    count = 256 if small else 64
    sample = qmc.Sobol(3, seed=0).random(count) * ours.errors.shape
    at = np.array_split(sample.astype(int), cores)
    shares = [[(s, values[v], gammas[g]) for s, v, g in share] for share in at]
    ratios = []
    found = {}
    for peer in PEERS:
        runs = list(pool.map(partial(run_peer, peer, X, y, splits, parameter), shares))
        ratios.append(sum(run[0] for run in runs) / cores / count * ours.errors.size / seconds)
        found[peer] = np.concatenate([run[1] for run in runs])
    cells = tuple(np.concatenate(at).T)
    solved = ours.converged[cells] & (found[PEERS[0]][:, 0] >= 0)
    errors, vectors = found[PEERS[0]][solved].T
    error_gap = np.abs(ours.errors[cells][solved] - errors).mean()
    vector_gap = np.mean(np.abs(ours.vectors[cells][solved] - vectors) / vectors)
    return seconds, ratios, f"{error_gap:.2f} | {vector_gap:.1%} | {1 - ours.converged.mean():.0%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("names", nargs="*", default=SETS)
    parser.add_argument("--grid", choices=GRIDS, action="append")
    options = parser.parse_args()
    cores = available_cores()
    search_grid(np.eye(4), [0, 1, 0, 1], [(range(4), range(4))], C=[1], gamma=[1])
    print(f"| Grid | Data | Seconds | {' | '.join(PEERS)} | Error gap | Vector gap | Unconverged |")
    print("|---|---|" + "--:|" * 7)
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
        for title in options.grid or GRIDS:
            everything = []
            for name in options.names:
                data = load(options.folder, name)
                if GRIDS[title][0] == "nu" and len(data) > 2000:
                    continue
                X = minmax_scale(data.X, (-1, 1))
                seconds, ratios, agreement = compare(X, data.y, GRIDS[title], pool, cores)
                everything.append(ratios)
                shown = " | ".join(f"{ratio:.0f}x" for ratio in ratios)
                print(f"| {title} | {name} | {seconds:.3g} | {shown} | {agreement} |", flush=True)
            shown = " | ".join(f"**{ratio:.0f}x**" for ratio in gmean(everything))
            print(f"| {title} | **geometric mean** | | {shown} | | | |", flush=True)


if __name__ == "__main__":
    main()

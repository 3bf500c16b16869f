"""Simulation, perturbation and batch prediction beside peers, and a hunt for a broken bound.

python benchmarks/precision.py DATA_FOLDER [simulation] [perturbation] [prediction] [bounds]
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import apytypes
import gmpy2
import numpy as np
from datasets import load
from scipy.stats import ks_2samp
from sklearn.svm import SVC

import slimsvm
from slimsvm.model.kernel import KernelKind
from slimsvm.runtime.parallel import Workers
from slimsvm.studies.cases import Svm
from slimsvm.studies.papers.lesser import paper_setup
from slimsvm.studies.perturbation import LOG2_LEVELS, study_perturbation
from slimsvm.train.scaling import Scaling, fit_scaling

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from oracles import bound_violations, hostile_model


def seconds(function, *arguments, repeats=5, **options):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return min(times)


def with_gmpy2(model, X, precision):
    """Returns the timed part. The conversions to MPFR numbers are left out of it."""
    context = gmpy2.context(precision=precision)
    vectors, rows = (
        [[gmpy2.mpfr(v, precision) for v in row] for row in a] for a in (model.vectors, X)
    )
    weights = [gmpy2.mpfr(w, precision) for w in model.weights[:, 0]]

    def run():
        with context:
            gamma = gmpy2.mpfr(-model.kernel.gamma)
            scores = []
            for row in rows:
                total = 0
                for vector, weight in zip(vectors, weights, strict=True):
                    q = 0
                    for v, x in zip(vector, row, strict=False):
                        difference = v - x
                        q = q + difference * difference
                    total = total + weight * gmpy2.exp(gamma * q)
                scores.append(float(total + gmpy2.mpfr(model.bias[0])))
        return scores

    return run


def with_apytypes(model, X, precision):
    """The distances alone, on whole arrays: it has no exp."""

    def array(values):
        return apytypes.APyFloatArray.from_float(values, 11, precision - 1)

    columns = [
        (array(v[None]), array(x[:, None])) for v, x in zip(model.vectors.T, X.T, strict=True)
    ]

    def run():
        q = array(np.zeros((len(X), len(model.vectors))))
        for v, x in columns:
            difference = v - x
            q = q + difference * difference

    return run


def simulation(folder):
    apytypes.reset_thread_pool(1)
    data, svm = paper_setup("sonar")
    model = svm.fit(data, Workers())
    X = np.tile(data.X, (50, 1))
    print("| Precision | ns an operation | gmpy2 | APyTypes |\n|--:|--:|--:|--:|")
    for precision in (4, 11, 24, 32, 45, 53):
        fmt = slimsvm.FloatFormat(precision)
        mpfr = with_gmpy2(model, X[:20], precision)
        assert slimsvm.simulate(model, X[:20], fmt).tolist() == mpfr()
        ours = seconds(slimsvm.simulate, model, X, fmt, jobs=1) / len(X)
        peers = seconds(mpfr) / 20, seconds(with_apytypes(model, X[:200], precision)) / 200
        each = 1e9 * ours / (3 * model.vectors.size + 4 * len(model.vectors))
        print(f"| {precision} | {each:.3f} | {peers[0] / ours:.0f}x | {peers[1] / ours:.0f}x |")


def perturbation(folder):
    data, svm = paper_setup("sonar")
    studied = svm.leaving_one_out(data, Workers())
    random = np.random.default_rng(0)
    trials = 1000
    study_perturbation(studied, 10, 0, Workers())
    start = time.perf_counter()
    study = study_perturbation(studied, 10**6, 0, Workers(1))
    ours = time.perf_counter() - start
    start = time.perf_counter()
    errors = np.zeros((len(LOG2_LEVELS), trials), int)
    for counts, size in zip(errors, 2.0**LOG2_LEVELS, strict=True):
        for case in studied.cases:
            model = case.model
            weights = model.weights.T + random.uniform(-size, size, (trials, len(model.vectors)))
            bias = model.bias + random.uniform(-size, size, trials)
            for k, truth in zip(model.kernel(case.points, model.vectors), case.truth, strict=True):
                noisy = k + random.uniform(-size, size, weights.shape)
                counts += (np.einsum("tv,tv->t", weights, noisy) + bias >= 0) != truth
    plain = (time.perf_counter() - start) * 10**6 / trials
    samples = (np.repeat(np.arange(len(data) + 1), counts) for counts in study.histogram[0])
    least = min(ks_2samp(a, b, method="asymp").pvalue for a, b in zip(samples, errors, strict=True))
    print(f"E2: {ours:.1f} s, NumPy {plain:.0f} s: {plain / ours:.0f}x; least p {least:.2f}")


def prediction(folder):
    from sklearnex.svm import SVC as IntelSVC

    print("| Data | Vectors | Rows | Rows a second | Double | Redone | scikit-learn | intelex |")
    print("|---|" + "--:|" * 7)
    for name in ("spambase", "ionosphere", "satimage"):
        data = load(folder, name)
        scaling = fit_scaling(Scaling.STANDARD, data.X)
        gamma = 0.5 / scaling.dimensions
        model = Svm(scaling, 10.0, gamma).fit(data, Workers())
        points = scaling(data.X)
        peers = [kind(C=10.0, gamma=gamma).fit(points, data.y) for kind in (SVC, IntelSVC)]
        for count in (1, 10_000, 200_000):
            X = data.X[np.arange(count) % len(data)]
            mapped = scaling(X)
            repeats = 100 if count == 1 else 7
            ours = seconds(model.predict, X, repeats=repeats)
            double = seconds(model.in_batches, model.score_batch, X, None, repeats=repeats)
            few = mapped[:5000]
            plain = seconds(peers[0].predict, few, repeats=repeats // 3) * count / len(few)
            intel = seconds(peers[1].predict, mapped, repeats=repeats)
            redone = np.mean(model.single_precision.certain_classes(few) < 0) if count > 1 else 1
            gains = [f"{other / ours:.1f}x" for other in (double, plain, intel)]
            ratios = " | ".join([gains[0], f"{redone:.1%}", *gains[1:]])
            print(
                f"| {name} | {len(model.vectors):,} | {count:,} | {count / ours:,.0f} | {ratios} |"
            )


def _try_bounds(seeds):
    rows = finite = scores = broken = 0
    for seed in seeds:
        random = np.random.default_rng(seed)
        model, X = hostile_model(random, random.choice(KernelKind), rows=25)
        rounding = str(random.choice(["nearest", "truncate"]))
        bits = random.integers(2, 54)
        fmt = slimsvm.FloatFormat(bits, random.choice([11, 11, 8, 5, 4]), rounding)
        if seed % 5 == 0:
            fmt = slimsvm.FixedFormat(bits, random.integers(bits), rounding)
        bound = slimsvm.error_bound(model, X, fmt)
        broken += bound_violations(model, X, slimsvm.simulate(model, X, fmt), bound)
        rows += len(X)
        scores += bound.size
        finite += np.isfinite(bound).sum()
    return rows, scores, finite, broken


def bounds(folder):
    with ProcessPoolExecutor() as pool:
        totals = np.sum(list(pool.map(_try_bounds, np.array_split(np.arange(40_000), 8))), axis=0)
    print("{:,} rows, {:,} scores, {:,} finite bounds, {} violated".format(*totals))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (bounds, simulation, perturbation, prediction)}
    for chosen in sys.argv[2:] or parts:
        parts[chosen](sys.argv[1])

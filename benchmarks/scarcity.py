"""Does the scarcity study's interval hold? Each case is a sample that the study sees alone.

The truth is the mean error of SVMs trained on twice the largest fitted size, drawn from rows that
the study never saw, and tested on further ones.

python benchmarks/scarcity.py DATA_FOLDER [NAME ...]
"""

import sys

import numpy as np
from datasets import load

from slimsvm.data.artificial import PROBLEMS
from slimsvm.runtime.parallel import Workers, one_blas_thread
from slimsvm.studies.scarcity import study_scarcity
from slimsvm.tuning.search import quick_svm

SETS = "pendigits", "satimage", "shuttle", "spambase"
FITTED = (500, 1000)
SAMPLES = 5
TRUTHS = 10


def truth(rest, size):
    def error(seed):
        random = np.random.default_rng(seed)
        order = random.permutation(len(rest))
        train = rest.take(order[:size])
        test = rest.take(order[size : size + 10_000])
        return np.mean(quick_svm(train, random, Workers(1)).class_indices(test.X) != test.y)

    return np.mean(Workers().map(error, range(TRUTHS)))


def case(source, fitted, seed):
    """Whether the interval covers the truth, and its width in points."""
    order = np.random.default_rng([seed, fitted]).permutation(len(source))
    seen, rest = map(source.take, np.split(order, [fitted * 5 // 4]))
    law = study_scarcity(seen).law
    foretold = law.error_at(2 * law.largest)
    actual = truth(rest, 2 * law.largest)
    return foretold.low <= actual <= foretold.high, 100 * (foretold.high - foretold.low)


def main():
    random = np.random.default_rng(1)
    sources = {name: problem.draw(60_000, random) for name, problem in PROBLEMS.items()}
    for name in SETS:
        data = load(sys.argv[1], name)
        sources[name] = data.from_arrays(data.X, data.y)  # rows are sampled, so groups are dropped
    print("| Data | " + " | ".join(f"{n}: covered, width" for n in FITTED) + " |")
    print("|---|" + "--:|" * len(FITTED))
    for name in sys.argv[2:] or sources:
        source = sources[name]
        results = [np.array([case(source, n, seed) for seed in range(SAMPLES)]) for n in FITTED]
        cells = [f"{r[:, 0].sum():.0f} of {SAMPLES}, {r[:, 1].mean():.1f}" for r in results]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with one_blas_thread():
        main()

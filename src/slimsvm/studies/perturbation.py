"""How the error changes under random noise on a model's parameters.

These are experiments E1 and E2 of Lesser et al. (2011). The noise is uniform in [-D, D].
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from slimsvm.precision.perturbation import KINDS, TRIALS, count_errors, in_groups, scored
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers
from slimsvm.studies.cases import StudiedSvm

FULL_TRIALS = 10**6
"""At each level, as in the paper."""
LOG2_LEVELS = np.arange(-12, 0)
"""The values of log2 D that are tried by default."""
ALL_PARAMETERS = KINDS.index("all")
"""The kind of noise that is on the weights, the kernel values and the bias at once."""
MOST_TASKS = 40
"""The trials are shared out among the workers in about so many parts."""


@dataclass(frozen=True, eq=False)
class Perturbation:
    """The result of `study_perturbation`.

    A deviation is a trial's error less that in double precision, in points.
    """

    studied: StudiedSvm
    log2_levels: Ints
    histogram: Ints
    """[kind, level, errors]: the trials that made that many errors. Kinds are as in KINDS."""

    @property
    def trials(self) -> int:
        """How many were run for each kind and level."""
        return int(self.histogram[0, 0].sum())

    @property
    def _deviations(self) -> Floats:
        """[errors] the deviation of a trial that makes so many."""
        truth = self.studied.truth
        exact_errors = np.sum(self.studied.classes != truth)
        return np.asarray(100 * (np.arange(len(truth) + 1) - exact_errors) / len(truth))

    @property
    def mean(self) -> Floats:
        """[kind, level] the trials' mean deviation."""
        return np.asarray(self.histogram @ self._deviations / self.trials)

    @property
    def least(self) -> Floats:
        """[kind, level] the deviation of the luckiest trial."""
        return np.asarray(np.where(self.histogram, self._deviations, np.inf).min(axis=2))

    @property
    def most(self) -> Floats:
        """[kind, level] the deviation of the worst trial."""
        return np.asarray(np.where(self.histogram, self._deviations, -np.inf).max(axis=2))


def study_perturbation(
    studied: StudiedSvm, trials: int, seed: int, workers: Workers, log2_levels: Ints = LOG2_LEVELS
) -> Perturbation:
    """Count the errors under noise on the parameters, together and each kind alone.

    Parameters
    ----------
    studied : The models and their test rows.
    trials : Draws of noise. All levels and kinds share each draw.
    seed : For the noise. The result does not depend on the workers.
    workers : Share out the trials.
    log2_levels : [level] log2 of the noise's size D.
    """
    keys = np.random.default_rng(seed).integers(2**31, size=len(studied.cases)).tolist()
    keyed = zip(studied.cases, keys, strict=True)
    groups = in_groups([scored(case.model, case.points, case.truth, key) for case, key in keyed])
    levels = (2.0**log2_levels).astype(np.float32)
    rule = studied.cases[0].model.rule
    settings = len(KINDS), len(levels)
    error_counts = len(studied.truth) + 1  # from no row wrong to all
    batches_per_task = max(1, math.ceil(trials / (MOST_TASKS * TRIALS)))
    trials_per_task = batches_per_task * TRIALS

    def run(start: int) -> Ints:
        stop = min(start + trials_per_task, trials)
        # Flat, so that one bincount serves all kinds and levels.
        histogram = np.zeros(math.prod(settings) * error_counts, np.int64)
        first_bins = np.arange(0, len(histogram), error_counts).reshape(*settings, 1)
        for first in range(start, stop, TRIALS):
            batch = range(first, min(first + TRIALS, stop))
            errors = np.zeros((*settings, len(batch)), np.int32)
            for group in groups:
                errors += count_errors(group, rule, batch, levels)
                workers.check()
            histogram += np.bincount((errors + first_bins).ravel(), minlength=len(histogram))
        return histogram.reshape(*settings, error_counts)

    starts = range(0, trials, trials_per_task)
    parts = workers.spread(run, starts, f"Perturbing ({studied.validation})")
    return Perturbation(studied, log2_levels, np.sum(parts, axis=0))

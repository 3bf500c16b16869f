"""How the error changes under random noise on a model's parameters (experiments E1 and E2)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.precision.perturbation import KINDS, TRIALS, Scored, count_errors, in_groups
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers
from slimsvm.studies.cases import Case, StudiedSvm

FULL_TRIALS = 10**6
LOG2_LEVELS = np.arange(-12, 0)


@dataclass(frozen=True, eq=False)
class Perturbation:
    subject: StudiedSvm
    log2_levels: Ints
    histogram: Ints
    """[kind, level, errors]: the trials that made that many errors. Kinds are as in KINDS."""

    @property
    def trials(self) -> int:
        return int(self.histogram[0, 0].sum())

    @property
    def _deviations(self) -> Floats:
        """In points, from the error in double precision."""
        truth = self.subject.truth
        return np.asarray(
            100 * (np.arange(len(truth) + 1) - np.sum(self.subject.classes != truth)) / len(truth)
        )

    @property
    def mean(self) -> Floats:
        """[kind, level], as are the next two."""
        return np.asarray(self.histogram @ self._deviations / self.trials)

    @property
    def least(self) -> Floats:
        return np.asarray(np.where(self.histogram, self._deviations, np.inf).min(axis=2))

    @property
    def most(self) -> Floats:
        return np.asarray(np.where(self.histogram, self._deviations, -np.inf).max(axis=2))


def _scored(case: Case, key: int) -> Scored:
    model = case.model
    return Scored(
        model.kernel_values(case.points).astype(np.float32),
        model.weights.astype(np.float32),
        model.rule.feeds(len(model.vectors)),
        np.ascontiguousarray(model.score_points(case.points), np.float32),
        np.ascontiguousarray(case.truth),
        key,
        first_row=0,
    )


def study_perturbation(
    subject: StudiedSvm, trials: int, seed: int, workers: Workers, log2_levels: Ints = LOG2_LEVELS
) -> Perturbation:
    keys = np.random.default_rng(seed).integers(2**31, size=len(subject.cases)).tolist()
    groups = in_groups([_scored(case, key) for case, key in zip(subject.cases, keys, strict=True)])
    levels, rule = (2.0**log2_levels).astype(np.float32), subject.cases[0].model.rule
    shape = len(KINDS), len(levels), len(subject.truth) + 1
    share = max(TRIALS, -(-trials // 40 // TRIALS) * TRIALS)

    def run(start: int) -> Ints:
        histogram, stop = np.zeros(np.prod(shape), np.int64), min(start + share, trials)
        bins = np.arange(0, len(histogram), shape[2]).reshape(*shape[:2], 1)
        for first in range(start, stop, TRIALS):
            batch = range(first, min(first + TRIALS, stop))
            errors = np.zeros((*shape[:2], len(batch)), np.int32)
            for group in groups:
                errors += count_errors(group, rule, batch, levels)
                workers.check()
            histogram += np.bincount((errors + bins).ravel(), minlength=len(histogram))
        return histogram.reshape(shape)

    parts = workers.spread(run, range(0, trials, share), f"Perturbing ({subject.validation})")
    return Perturbation(subject, log2_levels, np.sum(parts, axis=0))

"""The noise study's work: for each split and level, an SVM under each cap, and its mistakes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.noise import SignalLevels
from slimsvm.data.splits import split_weights
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats, Split
from slimsvm.runtime.parallel import Workers
from slimsvm.studies.noise_sources import NoiseSource, with_coarse_weights
from slimsvm.studies.paper_grid import PaperGrid, explore

SPLITS = 5
"""Of two training rows to one test row, as in the paper."""
CAPS = (1.0, 0.7, 0.5, 0.3, 0.2, 0.1)
"""On vectors, as a share of the training rows."""
UNCAPPED = 0
"""The place in CAPS of the cap that every SVM meets."""
CLEAN = np.inf
"""The level without noise, as an SNR or as bits."""
CONDITIONS = {"clean": CLEAN, "low noise": 20.0, "high noise": 5.0}
"""The SNRs that the hypothesis tests compare."""


class NoiseLevel(NamedTuple):
    """So much of one source, in that source's unit."""

    source: NoiseSource
    amount: float


NO_NOISE = NoiseLevel(NoiseSource.GAUSSIAN, CLEAN)


class NoiseTrialKey(NamedTuple):
    """Which trial: the split's number, whether training saw the noise too, and the noise."""

    split: int
    in_training: bool
    level: NoiseLevel


@dataclass(frozen=True, eq=False)
class NoiseTrial:
    """The SVMs that one split gives at one level, by cap. NaN where no cell meets a cap."""

    wrong: Floats
    """[cap, test row] 1 for a mistake, else 0."""
    weights: Floats
    """[test row] They add up to 1."""
    vectors: Floats
    """[cap]"""
    peeking_errors: Floats
    """[cap] the error when the test rows choose the cell."""

    @property
    def errors(self) -> Floats:
        """[cap] the weighted share of mistakes."""
        return np.asarray(self.wrong @ self.weights)


NoiseTrials = dict[NoiseTrialKey, NoiseTrial]


@dataclass(frozen=True, eq=False, kw_only=True)
class NoiseExperiment:
    """All that the trials share. It is sent whole to each worker."""

    data: Dataset
    splits: Sequence[Split]
    """The paper's SPLITS, then the ten halves of 5x2cv if the data can be halved."""
    sources: Sequence[NoiseSource]
    grid: PaperGrid
    seed: int
    workers: Workers

    def run(self, *, in_training: bool) -> NoiseTrials:
        """Every trial with noise on the test rows, and if asked on the training rows too."""
        searches = []
        for split in range(len(self.splits)):
            searches.append((split, NO_NOISE))
            if in_training:
                searches += [
                    (split, level)
                    for level in self._levels(split)
                    if level.source is not NoiseSource.COEFFICIENTS
                ]
        trials: NoiseTrials = {}
        for part in self.workers.spread(self._search, searches, "Searching the grids"):
            trials |= part
        return trials

    def _levels(self, split: int) -> list[NoiseLevel]:
        """The halves serve only the hypothesis tests, so they need only those levels."""
        if split >= SPLITS:
            noisy = [snr for snr in CONDITIONS.values() if snr != CLEAN]
            return [NoiseLevel(NoiseSource.GAUSSIAN, snr) for snr in noisy]
        return [NoiseLevel(source, amount) for source in self.sources for amount in source.levels]

    def _observed(self, split: int, level: NoiseLevel) -> Floats:
        """All rows under noise that is drawn anew for each split and level.

        It is the same whether or not training sees it.
        """
        if level.amount == CLEAN or level.source is NoiseSource.COEFFICIENTS:
            return self.data.X
        train, _ = self.splits[split]
        noise = level.source.noise(SignalLevels.of(self.data.X[train]), level.amount)
        return noise(self.data.X, np.random.default_rng([self.seed, split, int(level.amount)]))

    def _mistakes(
        self, models: Sequence[KernelModel | None], split: int, level: NoiseLevel
    ) -> Floats:
        """[model, test row] as in `NoiseTrial.wrong`."""
        _, test = self.splits[split]
        X = self._observed(split, level)[test]
        wrong = np.full((len(models), len(test)), np.nan)
        for place, model in enumerate(models):
            if model is None:
                continue
            if level.source is NoiseSource.COEFFICIENTS:
                model = with_coarse_weights(model, level.amount)
            wrong[place] = model.class_indices(X) != self.data.y[test]
        return wrong

    def _search(self, task: tuple[int, NoiseLevel]) -> NoiseTrials:
        """Train at one level. SVMs trained on clean rows are then tested at every level."""
        split, trained_at = task
        train, test = self.splits[split]
        weights = split_weights(self.data, (train, test))
        workers = self.workers.alone()
        found = explore(
            replace(self.data, weights=weights),
            self._observed(split, trained_at),
            (train, test),
            grid=self.grid,
            random=np.random.default_rng([self.seed, split]),
            workers=workers,
        )
        caps = [share * len(train) for share in CAPS]
        choices = [found.choose(cap, workers) for cap in caps]
        models = [choice[1] if choice else None for choice in choices]
        as_trained = NoiseTrial(
            wrong=self._mistakes(models, split, trained_at),
            weights=weights[test],
            vectors=np.array([len(model.vectors) if model else np.nan for model in models]),
            peeking_errors=np.array([found.least_test_error(cap) for cap in caps]),
        )
        trials = {NoiseTrialKey(split, in_training=True, level=trained_at): as_trained}
        if trained_at == NO_NOISE:
            for level in (NO_NOISE, *self._levels(split)):
                trials[NoiseTrialKey(split, in_training=False, level=level)] = replace(
                    as_trained,
                    wrong=self._mistakes(models, split, level),
                    peeking_errors=np.full(len(CAPS), np.nan),
                )
        return trials

"""The noise study's hypothesis tests: noise against noise, and many vectors against few."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations
from typing import NamedTuple

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import folds
from slimsvm.errors import InputError
from slimsvm.runtime.arrays import Floats, Ints, Split
from slimsvm.stats.comparison import (
    ALPHA,
    Loss,
    Significance,
    five_by_two,
    holm,
    mcnemar,
    paired_loss,
)
from slimsvm.studies.noise_sources import NoiseSource
from slimsvm.studies.noise_trials import (
    CAPS,
    CONDITIONS,
    SPLITS,
    UNCAPPED,
    NoiseLevel,
    NoiseTrialKey,
    NoiseTrials,
)
from slimsvm.studies.paper_grid import FOLDS

HALVINGS = 5
"""The 5 of 5x2cv."""


class HypothesisTest(StrEnum):
    """McNemar's is on the first split, and 5x2cv on ten halves."""

    MCNEMAR = "McNemar"
    FIVE_BY_TWO = "5x2cv"


@dataclass(frozen=True)
class Comparison:
    """One test of a second condition against a first."""

    test: HypothesisTest
    first: str
    second: str
    given: str
    """What the two conditions share: the noise, or the number of vectors."""
    loss: Loss
    """With an interval that holds for all of this test's comparisons at once (Bonferroni)."""
    p: float
    corrected_p: float
    """Holm's, among this test's comparisons."""
    classic_p: float
    """For 5x2cv, from the first difference alone, as other software gives it."""


class _Contrast(NamedTuple):
    """Two conditions, named as in `Comparison`, and how their mistakes differ."""

    first: str
    second: str
    given: str
    differences: list[Floats]
    """[split][test row] the second's mistakes less the first's: the first split, then halves."""


def halves_for_five_by_two(data: Dataset, random: np.random.Generator) -> list[Split]:
    """Ten splits, or none if some half would lack a class or be too small to select in."""
    try:
        halves = [half for _ in range(HALVINGS) for half in folds(data, 2, 1, random)]
        for train, _ in halves:
            folds(data.take(train), FOLDS, 1, random)
    except InputError:
        return []
    # A recording has only one pair of contiguous halves.
    return halves if len(halves) == 2 * HALVINGS and not data.ordered else []


def _tightest_cap(wrong: dict[str, list[Floats]]) -> int:
    """The place in CAPS of the tightest cap that is met in every condition and split."""
    met = [np.isfinite(each[:, 0]) for by_split in wrong.values() for each in by_split]
    return int(np.flatnonzero(np.all(met, axis=0)).max(initial=UNCAPPED))


def _contrasts(wrong: dict[str, list[Floats]], tightest: int) -> list[_Contrast]:
    """Each pair of noises at either cap, then the two caps under each noise."""
    caps = {"many vectors": UNCAPPED}
    if tightest != UNCAPPED:
        caps["few vectors"] = tightest
    contrasts = []
    for size, cap in caps.items():
        for first, second in combinations(wrong, 2):
            pairs = zip(wrong[first], wrong[second], strict=True)
            differences = [after[cap] - before[cap] for before, after in pairs]
            contrasts.append(_Contrast(first, second, size, differences))
    for noise, by_split in wrong.items():
        for first, second in combinations(caps, 2):
            differences = [each[caps[second]] - each[caps[first]] for each in by_split]
            contrasts.append(_Contrast(first, second, noise, differences))
    return contrasts


def _by_mcnemar(contrast: _Contrast, tested: Ints, units: Ints, alpha: float) -> Significance:
    differences = contrast.differences[0]
    p = mcnemar(differences.astype(np.intp), units[tested])
    return Significance(p, paired_loss(differences, tested, units, alpha=alpha), classic_p=p)


def _by_five_by_two(contrast: _Contrast, alpha: float) -> Significance:
    rates = np.array([half.mean() for half in contrast.differences[1:]])
    return five_by_two(rates.reshape(HALVINGS, 2), alpha)


def _corrected(
    test: HypothesisTest, contrasts: Sequence[_Contrast], outcomes: Sequence[Significance]
) -> list[Comparison]:
    corrected = holm([outcome.p for outcome in outcomes])
    return [
        Comparison(
            test=test,
            first=contrast.first,
            second=contrast.second,
            given=contrast.given,
            loss=outcome.loss,
            p=outcome.p,
            corrected_p=float(corrected_p),
            classic_p=outcome.classic_p,
        )
        for contrast, outcome, corrected_p in zip(contrasts, outcomes, corrected, strict=True)
    ]


def compare_conditions(
    trials: NoiseTrials, splits: Sequence[Split], units: Ints, *, in_training: bool
) -> tuple[list[Comparison], float]:
    """McNemar's test on the first split, and 5x2cv where the data could be halved.

    Parameters
    ----------
    trials, splits : Those of the `NoiseExperiment`.
    units : [row] each row's independent group.
    in_training : Whether to compare the SVMs that were trained under the noise.

    Returns
    -------
    The comparisons, and the cap that they call few vectors, as a share of the training rows.
    """
    halves = range(SPLITS, len(splits))
    wrong = {}
    for name, snr in CONDITIONS.items():
        level = NoiseLevel(NoiseSource.GAUSSIAN, snr)
        keys = [NoiseTrialKey(split, in_training, level) for split in (0, *halves)]
        wrong[name] = [trials[key].wrong for key in keys]
    tightest = _tightest_cap(wrong)
    contrasts = _contrasts(wrong, tightest)
    alpha = ALPHA / len(contrasts)  # Bonferroni's

    _, tested = splits[0]
    outcomes = [_by_mcnemar(contrast, tested, units, alpha) for contrast in contrasts]
    comparisons = _corrected(HypothesisTest.MCNEMAR, contrasts, outcomes)
    if halves:
        outcomes = [_by_five_by_two(contrast, alpha) for contrast in contrasts]
        comparisons += _corrected(HypothesisTest.FIVE_BY_TWO, contrasts, outcomes)
    return comparisons, CAPS[tightest]

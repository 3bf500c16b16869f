"""Each candidate's loss against the reference SVM, estimated so as not to chase noise.

On a few hundred rows, the counted loss has a standard error of a point or more: twice what is to be
resolved. The first candidate to pass would be the luckiest, and often none would pass. So:

1. The metric says what each candidate can expect to lose, which hardly depends on the rows' luck.
   It overstates, since a departure from the reference is often a correction. So the largest
   shrunken models are charged a small part of their value, and the others a larger part of what
   they have beyond it. That is the prior.
2. Prior and count are averaged by their precisions, so the count takes over as rows grow. The
   result never strays more than two standard errors from the count.
3. Loss should fall smoothly with size. So each figure is first blended with its neighbours', and
   isotonic regression lets them share their evidence afterwards.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import independent_units
from slimsvm.designer.candidates import Kind
from slimsvm.designer.metric import Metric
from slimsvm.designer.validation import Validation
from slimsvm.runtime.arrays import Floats
from slimsvm.stats.accuracy import standard_error

PRIOR_SPREAD = 0.35
"""Points. The prior's standard deviation is this plus half the prior."""
CHARGED_SHARE, MOST_CHARGED = 0.3, 0.2
"""Of the largest shrunken models' expected loss, and in points. Their counts must show any more."""
CHARGED_BEYOND = 0.6
"""Of what a smaller one has beyond that."""
LARGEST_MODELS = 4
"""They are at most a quarter of all. The very largest alone would often be a lucky one."""
NEIGHBOURS = np.array([1, 2, 1]) / 4
MOST_ERRORS = 2
"""How many standard errors the estimate may lie from the count."""
POINTS = 100


@dataclass(frozen=True, eq=False)
class Losses:
    """What validation found."""

    of_reference: float
    """Its own mean loss, as a fraction."""
    counted: Floats
    """[candidate] points beyond that."""
    estimated: Floats
    """[candidate] the same, steadied."""


def estimate_losses(
    training: Dataset, validation: Validation, metric: Metric, kinds: Sequence[Kind]
) -> Losses:
    """`kinds` are the candidates', of which the shrunken ones come in order of size."""
    weights = training.weights[validation.rows]
    units = independent_units(training)[validation.rows]
    reference = metric.losses(validation, validation.reference)
    own = np.array([metric.losses(validation, scores) for scores in validation.candidates])
    excess = POINTS * (own - reference)
    counted = np.average(excess, axis=1, weights=weights)
    errors = np.array([standard_error(row, weights, units) for row in excess])
    expected = POINTS * np.average(metric.expected_losses(validation), axis=1, weights=weights)
    return Losses(
        of_reference=float(np.average(reference, weights=weights)),
        counted=counted,
        estimated=steadied(counted, errors, expected, kinds),
    )


def steadied(counted: Floats, errors: Floats, expected: Floats, kinds: Sequence[Kind]) -> Floats:
    """[candidate] the three steps above, from the counts, their standard errors and the metric's
    expectations."""
    plain = np.array(kinds) == Kind.SHRUNK
    projected = np.array(kinds) == Kind.PROJECTED

    def along_chains(change: Callable[[Floats], Floats], values: Floats) -> Floats:
        values = values.copy()
        for chain in filter(np.any, (plain, projected)):
            values[chain] = change(values[chain])
        return values

    expected = along_chains(_falling, along_chains(_blended, expected))
    largest = int(np.clip(plain.sum() // 4, 1, LARGEST_MODELS))
    of_largest = expected[plain][-largest:].mean()
    beyond = (expected - of_largest) * np.where(plain | projected, CHARGED_BEYOND, 1)
    prior = np.maximum(min(CHARGED_SHARE * of_largest, MOST_CHARGED) + beyond, 0)
    variance = (PRIOR_SPREAD + prior / 2) ** 2
    blend = prior + (along_chains(_blended, counted) - prior) * variance / (variance + errors**2)
    leeway = MOST_ERRORS * errors
    return along_chains(_falling, np.clip(blend, counted - leeway, counted + leeway))


def _blended(values: Floats) -> Floats:
    return np.convolve(np.pad(values, 1, mode="edge"), NEIGHBOURS, mode="valid")


def _falling(values: Floats) -> Floats:
    return np.asarray(isotonic_regression(values, increasing=False).x)

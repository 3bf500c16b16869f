"""What a one-class model learns from: normal rows, and made-up ones that are unlike them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.geometry import squared_distances
from slimsvm.data.schema import ONE_CLASS_LABELS, Schema
from slimsvm.data.splits import independent_units, sample
from slimsvm.model.decision import DecisionRule, RuleKind
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.prices import Prices
from slimsvm.novelty.clusters import clusters
from slimsvm.novelty.strange import stray_rows
from slimsvm.novelty.whitening import covariance_of, whitening
from slimsvm.runtime.arrays import Floats, Ints

MOST_ROWS = 3000
MOST_FEATURES = 256
"""No model reads more."""
MOST_COMPARED_FEATURES = 1024
"""Of more, evenly spaced ones are."""
STRAY_ROWS = 3000
CLUSTERS = 24
ROWS_PER_CLUSTER = 6
"""The fewest, on average."""
STRANGE_FROM = 0.7
"""A made-up row is strange if it is farther from the normal rows than this share of them are."""
FEWEST_STRANGE = 0.1
"""The share of the made-up rows that count as strange, however near they lie."""
SPIKE_SPREADS, MOST_SPIKES = 10.0, 0.005
"""Rows with a reading so far out are not learnt, up to this share of all rows."""
SELECTION_SPREADS = 4.0
SELECTION_RIDGE = 0.1
PATIENCE_BYTES = 60
"""Added to every feature's price, for what it costs in the model's own tables."""

NEAREST_RULE = DecisionRule(RuleKind.NEAREST, classes=2)
DISTANCE = Kernel(KernelKind.DISTANCE)


@dataclass(frozen=True, eq=False, kw_only=True)
class Examples:
    """Rows are [row, feature], through `input_map`. Its features run from the most telling."""

    schema: Schema
    input_map: InputMap
    normal: Floats
    strange: Floats
    differences: Floats
    """Of each normal row from the centre of its cluster."""
    reference: KernelModel
    """The distance to the nearest normal row, with no threshold yet."""
    prices: Prices | None
    """Of those features, if the chip must compute them."""


def one_class_model(
    schema: Schema, input_map: InputMap, vectors: Floats, weights: Floats
) -> KernelModel:
    """Its score is the least of the squared distances to `vectors`, times `weights` [vector]."""
    return KernelModel(
        schema=replace(schema, labels=ONE_CLASS_LABELS),
        input_map=input_map,
        kernel=DISTANCE,
        vectors=vectors,
        weights=weights[:, None],
        bias=np.zeros(1),
        rule=NEAREST_RULE,
        one_class=True,
    )


def prepare(
    data: Dataset, scaler: InputMap, prices: Prices | None, random: np.random.Generator
) -> Examples:
    """The examples for normal rows.

    Parameters
    ----------
    data : Every row counts as normal, whatever its class.
    scaler : It standardises the features that may be read, and neither clips nor projects.
    prices : Of all the rows' features, if the chip must compute them.
    random : For the clusters and the made-up rows.
    """
    data = sample(data, MOST_ROWS, random)
    prices = prices and prices.take(scaler.features)
    order = _telling_order(scaler(data.X), data.y, prices)
    input_map = scaler.taking(order)
    data = data.take(_without_spikes(input_map(data.X)))
    normal = input_map(data.X)

    count = int(np.clip(len(normal) // ROWS_PER_CLUSTER, 1, CLUSTERS))
    centres, owners = clusters(normal, count, random)
    differences = normal - centres[owners]
    matrix = whitening(covariance_of(differences))
    points = normal @ matrix.T
    reference = one_class_model(
        data.schema, replace(input_map, matrix=matrix), points, np.ones(len(points))
    )

    # A row's own group is left out, since a new row's will not be there.
    units = independent_units(data)
    between = squared_distances(points, points)
    between[units[:, None] == units] = np.inf
    usual = np.quantile(between.min(axis=1), STRANGE_FROM, method="lower")
    stray = stray_rows(normal, STRAY_ROWS, random)
    gaps = squared_distances(stray @ matrix.T, points).min(axis=1)
    return Examples(
        schema=data.schema,
        input_map=input_map,
        normal=normal,
        strange=stray[gaps >= min(usual, np.quantile(gaps, 1 - FEWEST_STRANGE))],
        differences=differences,
        reference=reference,
        prices=prices and prices.take(order),
    )


def _without_spikes(points: Floats) -> Ints:
    farthest = np.abs(points).max(axis=1)
    return np.flatnonzero(farthest <= max(SPIKE_SPREADS, np.quantile(farthest, 1 - MOST_SPIKES)))


def _telling_order(points: Floats, y: Ints, prices: Prices | None) -> Ints:
    """Each next feature explains most of what the earlier ones leave, for its price.

    What is to be explained is all the features, and with as much weight the classes `y`: a new
    class tends to differ as the known ones do. With G the covariance that is left, feature j
    explains G_ij^2 / G_jj of column i.
    """
    among = np.arange(0, points.shape[1], 1 + (points.shape[1] - 1) // MOST_COMPARED_FEATURES)
    clipped = np.clip(points[:, among], -SELECTION_SPREADS, SELECTION_SPREADS)
    indicators = (y[:, None] == np.unique(y)).astype(np.float64)
    spreads = indicators.std(axis=0)
    indicators /= np.where(spreads > 0, spreads, 1)
    columns = [part - part.mean(axis=0) for part in (clipped, indicators)]
    weights = np.concatenate([np.full(part.shape[1], 1 / part.shape[1]) for part in columns])
    left = np.hstack(columns).T @ columns[0] / len(points)
    picks: list[int] = []
    for _ in range(min(MOST_FEATURES, len(among))):
        variances = np.diag(left) + SELECTION_RIDGE
        gains = weights @ left**2 / variances
        if prices:
            gains /= PATIENCE_BYTES + prices.added(among[picks])[among]
        gains[picks] = -1
        picks.append(best := int(gains.argmax()))
        left -= np.outer(left[:, best], left[best] / variances[best])
    return among[picks]

"""Fitting a one-class model of a given size, on the grid of its integer form."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.geometry import squared_distances
from slimsvm.model.fields import signed_range
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.widths import OneClassGrid as Grid
from slimsvm.novelty.clusters import clusters
from slimsvm.novelty.descent import Cover, descend
from slimsvm.novelty.examples import ROWS_PER_CLUSTER, Examples, one_class_model
from slimsvm.novelty.whitening import covariance_of, sparse_whitening
from slimsvm.runtime.arrays import Floats

STEPS_PER_SPREAD = 1.6
"""Of the vectors' grid, in one standard deviation within a cluster."""
FREE_STEPS, GRID_STEPS = 250, 80
WIDTH_TRUST = 0.4
"""A vector's first weight is its cluster's variance to the power of minus this."""
PRIOR_ROWS = 3
"""Of the mean variance, that each cluster's is taken to have beside its own."""
SCALER_BYTES = 6
"""Bytes, roughly, that one feature's scaler takes."""
_LEVELS = signed_range(Grid.VECTOR_BITS)


@dataclass(frozen=True)
class CoverShape:
    """The size of a one-class model."""

    vectors: int
    features: int
    terms: int = 2
    """How many other features may explain each."""

    @property
    def vector_bytes(self) -> int:
        """Of one vector, with its weight."""
        return math.ceil(self.features * Grid.VECTOR_BITS / 8) + 1

    def table_bytes(self, examples: Examples) -> float:
        """An estimate of the flash for its tables, and for computing its features."""
        own = self.features * (SCALER_BYTES + 2 * self.terms) + self.vectors * self.vector_bytes
        prices = examples.prices
        return own + (prices.total(np.arange(self.features)) if prices else 0.0)


def fit_cover(examples: Examples, shape: CoverShape, random: np.random.Generator) -> KernelModel:
    """A model of at most this shape, ready to be lowered but with no threshold yet."""
    most_telling = examples.input_map.features[: shape.features]
    places = np.argsort(most_telling)
    scaler = examples.input_map.taking(places)
    normal, strange = examples.normal[:, places], examples.strange[:, places]
    covariance = covariance_of(examples.differences[:, places])
    matrix = STEPS_PER_SPREAD * sparse_whitening(covariance, shape.terms)
    count = int(np.clip(len(normal) // ROWS_PER_CLUSTER, 1, shape.vectors))
    cover, origin = _first_cover(normal, matrix, count, random)

    def improved(start: Cover, steps: int, *, on_grid: bool) -> Cover:
        rows = normal - origin, strange - origin
        return descend(start, *rows, steps=steps, levels=_LEVELS, on_grid=on_grid, random=random)

    cover = improved(cover, FREE_STEPS, on_grid=False)
    input_map = _rounded_map(scaler, origin, cover.matrix)
    assert input_map.matrix is not None
    matrix = input_map.matrix * input_map.scale / scaler.scale / Grid.VECTOR_STEP
    cover = improved(replace(cover, matrix=matrix), GRID_STEPS, on_grid=True)
    weights = Grid.LARGEST_WEIGHT * np.exp(cover.log_weights - cover.log_weights.max())
    vectors = Grid.VECTOR_STEP * np.rint(cover.vectors)
    return one_class_model(examples.schema, input_map, vectors, np.rint(weights).clip(min=1))


def _first_cover(
    normal: Floats, matrix: Floats, count: int, random: np.random.Generator
) -> tuple[Cover, Floats]:
    """Vectors at the centres of clusters, and the row [feature] that lies in their grid's middle.

    A dimension in which the centres spread wider than the grid is squeezed.
    """
    centres, owners = clusters(normal @ matrix.T, count, random)
    least, most = _LEVELS
    squeeze = (most - least) / np.maximum(np.ptp(centres, axis=0), most - least)
    matrix, centres = matrix * squeeze[:, None], centres * squeeze
    middle = (centres.min(axis=0) + centres.max(axis=0) - least - most) / 2

    own = squared_distances(normal @ matrix.T, centres).min(axis=1) + 1
    sums = np.bincount(owners, own, len(centres)) + PRIOR_ROWS * own.mean()
    variances = sums / (np.bincount(owners, minlength=len(centres)) + PRIOR_ROWS)
    cover = Cover(matrix, centres - middle, -WIDTH_TRUST * np.log(variances))
    return cover, np.linalg.solve(matrix, middle)


def _rounded_map(scaler: InputMap, origin: Floats, matrix: Floats) -> InputMap:
    """The matrix's diagonal goes into the scaler, and the rest is rounded as the chip holds it."""
    gains = np.diag(matrix)
    mantissas, exponents = np.frexp(scaler.scale * gains * Grid.VECTOR_STEP)
    whole = np.rint(mantissas * 2**Grid.GAIN_BITS)
    factors = matrix / gains - np.eye(len(matrix))
    one = 2 ** Grid.factor_shift(np.abs(factors).max())
    factors = np.clip(np.rint(factors * one), -Grid.LARGEST_FACTOR, Grid.LARGEST_FACTOR) / one
    return replace(
        scaler,
        centre=scaler.centre + origin / scaler.scale,
        scale=np.ldexp(whole, exponents - Grid.GAIN_BITS),
        limit=np.full(len(gains), signed_range(Grid.CODE_BITS)[1]),
        matrix=factors + np.eye(len(matrix)),
        matrix_limit=signed_range(Grid.POINT_BITS)[1],
    )

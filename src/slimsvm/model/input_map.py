"""From raw readings to the point that the kernel sees."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.fields import MOST_INDEX, freeze_integers, freeze_reals
from slimsvm.runtime.arrays import Floats, Ints

MOST_COORDINATE = 1e100
"""Without a limit, infinities still become finite, so that no score is NaN."""


def compress(x: Floats, knee: Floats) -> Floats:
    """x up to twice the knee; beyond, each doubling adds one knee. A knee of 0 leaves x alone.

    This is how the bits of a float grow with its value, so on the chip it costs a subtraction.
    """
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        fraction, exponent = np.frexp(np.abs(x) / knee)
        logarithmic = np.copysign(knee * (exponent + 2 * fraction - 1), x)
    return np.where((knee > 0) & (np.abs(x) > knee), logarithmic, x)


def expand(x: Floats, knee: Floats) -> Floats:
    """The inverse of `compress`."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        rest, octaves = np.modf(np.abs(x) / knee)
        exponential = np.copysign(knee * (1 + rest) * 2 ** (octaves - 1), x)
    return np.where((knee > 0) & (np.abs(x) > knee), exponential, x)


@dataclass(frozen=True, eq=False)
class InputMap:
    """z = clip((compress(x[features], knee) - centre) * scale, +-limit), then clip(matrix @ z),
    plus the offset.

    A missing reading (NaN) becomes the feature's centre. Steps whose field is None are left out.

    Parameters
    ----------
    features : [used feature] which readings are used.
    centre, scale : [used feature] the scaler.
    knee : [used feature] where readings turn logarithmic; 0 for never.
    limit : [used feature] the size at which z is clipped.
    matrix : [dimension, used feature] a projection.
    matrix_limit : The size at which its results are clipped.
    offset : [dimension] for kernels on a dot product, which depend on the origin.
    """

    features: Ints
    centre: Floats
    scale: Floats
    knee: Floats | None = None
    limit: Floats | None = None
    matrix: Floats | None = None
    matrix_limit: float | None = None
    offset: Floats | None = None

    def __post_init__(self) -> None:
        freeze_integers(self, "features", (None,), 0, MOST_INDEX)
        shape = self.features.shape
        freeze_reals(self, "centre", shape)
        freeze_reals(self, "scale", shape)
        for name in ("knee", "limit"):
            if getattr(self, name) is not None:
                freeze_reals(self, name, shape, least=0)
        if self.matrix is not None:
            freeze_reals(self, "matrix", (None, *shape))
        if self.matrix_limit is not None:
            object.__setattr__(self, "matrix_limit", float(self.matrix_limit))
            if not 0 < self.matrix_limit < np.inf:
                raise InputError("matrix_limit is out of range")
        if self.offset is not None:
            freeze_reals(self, "offset", (self.dimensions,))

    @property
    def dimensions(self) -> int:
        """The length of a point."""
        return len(self.features if self.matrix is None else self.matrix)

    @property
    def only_scales(self) -> bool:
        """Whether it has no knee, no limit and no matrix."""
        return self.knee is None and self.limit is None and self.matrix is None

    def taking(self, places: Ints) -> InputMap:
        """The scaler of the used features at these `places` alone."""
        return InputMap(
            features=self.features[places],
            centre=self.centre[places],
            scale=self.scale[places],
            knee=None if self.knee is None else self.knee[places],
            limit=None if self.limit is None else self.limit[places],
        )

    def unclipped(self, X: Floats) -> Floats:
        """Readings X [row, feature] to z [row, used feature]: compressed, centred and scaled."""
        z: Floats = X.take(self.features, axis=1).astype(np.float64, copy=False)
        if self.knee is not None:
            z = compress(z, self.knee)
        z -= self.centre
        with np.errstate(over="ignore", invalid="ignore"):
            z *= self.scale
        np.copyto(z, 0.0, where=np.isnan(z))
        return z

    def readings_of(self, z: Floats, *, resting: Floats) -> Floats:
        """Undo `unclipped`. The features that are not used get the readings `resting` [feature]."""
        used: Floats = z / self.scale + self.centre
        if self.knee is not None:
            used = expand(used, self.knee)
        X = np.tile(resting, (len(z), 1))
        X[:, self.features] = used
        return X

    def finish(self, z: Floats) -> Floats:
        """The steps after `unclipped`: z [row, used feature] to points [row, dimension]."""
        limit = MOST_COORDINATE if self.limit is None else self.limit
        z = np.clip(z, -limit, limit)
        if self.matrix is not None:
            z = z @ self.matrix.T
        if self.matrix_limit is not None:
            z = np.clip(z, -self.matrix_limit, self.matrix_limit)
        return z if self.offset is None else z + self.offset

    def __call__(self, X: Floats) -> Floats:
        """Readings X [row, feature] to points [row, dimension]."""
        return self.finish(self.unclipped(X))

"""Whether rows can be in a model's units.

After the model's scaler, the readings that it knows fill a box. Outliers put a few rows far outside
it, and drift puts many rows a little outside. Other units put nearly all rows far outside.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from slimsvm.data.schema import Further
from slimsvm.errors import InputError, option
from slimsvm.lower.input_range import typical_rows
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel import KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats

NEARLY_ALL = 0.9
"""The share of the rows that must lie farther from the box than its diagonal is long."""
FEW_ROWS = 20
"""So few rows may all be extreme on purpose, to try an integer model's limits."""
MOST_ROWS = 2000
"""An even sample of so many settles the question."""
_CORNERS = 2
"""The rows that `typical_rows` puts round the vectors."""


def _known_rows(model: KernelModel | IntegerModel) -> Floats | None:
    """[row, feature] readings that span what the model knows, or None if it gives no hint."""
    if isinstance(model, IntegerModel):
        return np.array([model.training_low, model.training_high])
    if model.is_collapsed and np.all(model.input_map.scale == 1):
        return None
    with np.errstate(all="ignore"):
        rows = typical_rows(model)
    # A sum of Gaussians sees nothing far from its vectors, so they alone mark its range. The
    # strongest Gaussian decides at any distance.
    by_vectors = model.kernel.kind is KernelKind.GAUSSIAN and model.input_map.matrix is None
    return rows[:-_CORNERS] if by_vectors else rows


def _stray_feature(source: KernelModel, known: Floats, X: Floats) -> int | None:
    """If nearly all rows are far from the known ones, the feature that most often is farthest."""
    box = source.input_map.unclipped(known)
    points = source.input_map.unclipped(X)
    low, high = box.min(axis=0), box.max(axis=0)
    allowed = float(np.linalg.norm(high - low))
    if source.kernel.kind not in (KernelKind.GAUSSIAN, KernelKind.DISTANCE):
        # Such a model's vectors may fill only a thin margin, with rows far off on both sides.
        if np.all((points.min(axis=0) <= high) & (points.max(axis=0) >= low)):
            return None
    elif source.kernel.kind is KernelKind.GAUSSIAN and source.kernel.gamma > 0:
        allowed = max(allowed, 1 / math.sqrt(source.kernel.gamma))
    gaps = np.abs(points - np.clip(points, low, high))
    far = np.linalg.norm(gaps, axis=1) > allowed
    if far.mean() < NEARLY_ALL:
        return None
    return int(source.input_map.features[np.bincount(gaps[far].argmax(axis=1)).argmax()])


def check_units(model: KernelModel | IntegerModel, X: ArrayLike) -> None:
    """Raise InputError if the readings X, [row, feature], cannot be in the model's units.

    Missing and infinite readings count for nothing. A one-class model takes any rows: finding
    those that lie far off is its work.
    """
    model = model.fixed_width(X)
    rows = model.rows(X)
    rows = rows[:: 1 + len(rows) // MOST_ROWS]
    rows = np.where(np.isfinite(rows), rows, np.nan)
    rows = rows[~np.isnan(rows).all(axis=1)]
    source = model.source if isinstance(model, IntegerModel) else model
    known = None if source.one_class else _known_rows(model)
    if known is None or len(rows) <= (0 if source is model else FEW_ROWS):
        return
    with np.errstate(all="ignore"):
        feature = _stray_feature(source, known, rows)
    if feature is None:
        return
    given = rows[:, feature]
    expected = known[:, feature]
    remedy = (
        "The model holds its scaler, so give unscaled readings, in the units that it was trained on"
        if np.any(source.input_map.scale != 1)
        else "If it was trained on scaled rows, give svm-scale's ranges with "
        f"{option('scale_file')}, or import the whole pipeline with its scaler"
    )
    raise InputError(
        f"the rows cannot be in the model's units: {model.schema.features[feature]!r} runs from "
        f"{np.fmin.reduce(given):.4g} to {np.fmax.reduce(given):.4g}, where the model knows "
        f"{expected.min():.4g} to {expected.max():.4g}. {remedy}"
    )


def check_units_to_predict(model: KernelModel | IntegerModel, X: Floats) -> None:
    """As `check_units`, where wild rows may be meant: an integer model answers as the chip does,
    and a few rows are questioned only if the model came from LIBSVM without a range file."""
    unscaled = model.schema.further is Further.USED
    if isinstance(model, KernelModel) and (len(X) > FEW_ROWS or unscaled):
        check_units(model, X)

"""The rows of features that a model makes of what it is given."""

from __future__ import annotations

from numpy.typing import ArrayLike

from slimsvm.api.inputs import Model
from slimsvm.data.recordings import Recordings
from slimsvm.errors import InputError
from slimsvm.lower.units import check_units
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats


def checked_rows(model: Model, X: ArrayLike | Recordings) -> Floats:
    """[row, feature] once they are known to be in the model's units.

    A model of recordings has a row for each decision, and no window spans two recordings.
    """
    front_end = model.front_end if isinstance(model, IntegerModel) else None
    if not isinstance(X, Recordings):
        rows = model.fixed_width(X).rows(X)
    elif front_end:
        channels, rate = front_end.channels, front_end.rate
        samples = X.conformed(channels, X.labels, named=front_end.named, rate=rate).samples
        starts = front_end.starts(X.bounds)
        rows = front_end.rows(front_end.samples(samples), X.bounds, starts).astype(float)
    else:
        raise InputError("this model takes rows of features, not recordings")
    if front_end and not len(rows):
        raise InputError("X is shorter than a window")
    check_units(model.of_rows, rows)
    return rows

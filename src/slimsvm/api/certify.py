"""Proofs of how many bits keep a model's labels."""

from __future__ import annotations

from numpy.typing import ArrayLike

from slimsvm.api.inputs import Model, PathLike, as_model
from slimsvm.api.rows import checked_rows
from slimsvm.data.recordings import Recordings
from slimsvm.errors import InputError
from slimsvm.precision import bounds
from slimsvm.report.certificate import Proof
from slimsvm.runtime.parallel import Workers


def certify(
    model: PathLike | Model, X: ArrayLike | Recordings, *, workers: Workers | None = None
) -> Proof:
    """Prove how many bits of floating point keep the label of each row.

    Parameters
    ----------
    model : A model or its file. For an IntegerModel, it is also proven on which rows the integers
        give the label of the real-valued model that they were rounded from.
    X : [row, feature] raw readings. A data frame's columns are matched by name. For a model of
        recordings, `Recordings` or one recording's samples, of which each decision is a row.
    workers : By default, one for each core.

    Returns
    -------
    The figures of `slimsvm certify --json`, by attribute or by key: `proven_bits`,
    `narrowest_format`, `row_bits` and more. docs/error-bounds.md derives them.
    """
    loaded = as_model(model)
    rows = checked_rows(loaded, X)
    if not len(rows):
        raise InputError("X has no rows")
    return Proof.of(bounds.certify(loaded.of_rows.fixed_width(rows), rows, workers or Workers()))

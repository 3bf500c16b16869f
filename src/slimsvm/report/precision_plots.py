"""The plots of the precision and perturbation studies."""

from __future__ import annotations

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from slimsvm.precision.perturbation import KINDS
from slimsvm.report.drawing import (
    BAND_OPACITY,
    BLUE,
    GREY,
    GRID_OPACITY,
    ORANGE,
    RED,
    address,
    new_axes,
)
from slimsvm.studies.perturbation import ALL_PARAMETERS, Perturbation
from slimsvm.studies.precision import PRECISIONS, PrecisionStudy, estimated_bits

DEVIATION = "deviation from the error in double (points)"
PRECISION = "precision p (bits)"
_SPARE_BITS = 3
"""Shown past the last precision of interest."""


def _finished(figure: Figure, axes: Axes) -> str:
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=GRID_OPACITY)
    axes.legend(fontsize=9)
    return address(figure)


def _precision_marks(axes: Axes, study: PrecisionStudy, exponent: int) -> None:
    estimate = estimated_bits(study.studied, exponent)
    axes.axvline(estimate, color=GREY, ls="--", label="Anguita's bound (an estimate)")
    if study.proven_bits:
        axes.axvline(study.proven_bits, color="k", ls=":", label="proven for every row")
    last = max(study.observed_bits, study.proven_bits or 0, estimate) + _SPARE_BITS
    axes.set_xlim(PRECISIONS[0] - 0.5, min(PRECISIONS[-1] + 0.5, last))


def changes_plot(study: PrecisionStudy, exponent: int) -> str:
    """The error's deviation and the changed labels, against the precision.

    `exponent` is e in D = 2^(e - p), which turns a size of noise D into a precision p.
    """
    figure, axes = new_axes(PRECISION, "points")
    changed = 100 * study.full.changed / len(study.row_bits)
    axes.plot(
        PRECISIONS, study.full.deviation, "o-", color=BLUE, ms=4, label="deviation of the error"
    )
    axes.plot(PRECISIONS, changed, "s-", color=RED, ms=3, lw=1, label="changed labels")
    _precision_marks(axes, study, exponent)
    return _finished(figure, axes)


def sources_plot(study: PrecisionStudy, noise: Perturbation, exponent: int) -> str:
    """The deviation under full rounding, rounded parameters, and noise of the same size.

    `exponent` is as for `changes_plot`.
    """
    figure, axes = new_axes(PRECISION, DEVIATION)
    axes.plot(
        PRECISIONS, study.full.deviation, "o-", color=BLUE, ms=4, label="every operation rounded"
    )
    axes.plot(
        PRECISIONS, study.parameters.deviation, "s-", color=ORANGE, ms=3, label="parameters rounded"
    )
    bits = exponent - noise.log2_levels
    label = f"mean under noise, log2 D = {exponent} - p"
    shown = bits >= PRECISIONS[0]
    means = noise.mean[ALL_PARAMETERS]
    axes.plot(bits[shown], means[shown], "^-", color=RED, ms=3, lw=1, label=label)
    _precision_marks(axes, study, exponent)
    return _finished(figure, axes)


def spread_plot(studies: Sequence[Perturbation]) -> str:
    """The mean deviation and its range under noise on all parameters, for one or two studies."""
    figure, axes = new_axes("log2 D", DEVIATION)
    for study, colour in zip(studies, (BLUE, ORANGE), strict=False):
        levels = study.log2_levels
        label = f"{study.studied.validation}: mean and range"
        axes.plot(levels, study.mean[ALL_PARAMETERS], "o-", color=colour, ms=4, label=label)
        extremes = study.least[ALL_PARAMETERS], study.most[ALL_PARAMETERS]
        axes.fill_between(levels, *extremes, color=colour, alpha=BAND_OPACITY)
        bound = math.log2(study.studied.anguita_bound)
        axes.axvline(bound, color=colour, ls="--", label="Anguita's bound (an estimate)")
    return _finished(figure, axes)


def kinds_plot(study: Perturbation) -> str:
    """The mean deviation under noise on all parameters, and on each kind alone."""
    figure, axes = new_axes("log2 D", "mean deviation from the error (points)")
    for kind, mean, colour in zip(KINDS, study.mean, (BLUE, ORANGE, RED, GREY), strict=True):
        axes.plot(study.log2_levels, mean, "o-", color=colour, ms=3, label=f"noise on {kind}")
    return _finished(figure, axes)

"""The plots of the precision and perturbation studies."""

from __future__ import annotations

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from slimsvm.precision.perturbation import KINDS
from slimsvm.report.drawing import BLUE, GREY, ORANGE, RED, address, new_axes
from slimsvm.studies.perturbation import Perturbation
from slimsvm.studies.precision import PRECISIONS, PrecisionStudy, estimated_bits

DEVIATION = "deviation from the error in double (points)"
PRECISION = "precision p (bits)"


def _finished(figure: Figure, axes: Axes) -> str:
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.25)
    axes.legend(fontsize=9)
    return address(figure)


def _precision_marks(axes: Axes, study: PrecisionStudy, exponent: int) -> None:
    estimate = estimated_bits(study.subject, exponent)
    axes.axvline(estimate, color=GREY, ls="--", label="Anguita's bound (an estimate)")
    if study.proven_bits:
        axes.axvline(study.proven_bits, color="k", ls=":", label="proven for every row")
    axes.set_xlim(3.5, min(53.5, max(study.observed_bits, study.proven_bits or 0, estimate) + 3))


def changes_plot(study: PrecisionStudy, exponent: int) -> str:
    figure, axes = new_axes(PRECISION, "points")
    changed = 100 * study.full.changed / len(study.row_bits)
    axes.plot(
        PRECISIONS, study.full.deviation, "o-", color=BLUE, ms=4, label="deviation of the error"
    )
    axes.plot(PRECISIONS, changed, "s-", color=RED, ms=3, lw=1, label="changed labels")
    _precision_marks(axes, study, exponent)
    return _finished(figure, axes)


def sources_plot(study: PrecisionStudy, noise: Perturbation, exponent: int) -> str:
    figure, axes = new_axes(PRECISION, DEVIATION)
    axes.plot(
        PRECISIONS, study.full.deviation, "o-", color=BLUE, ms=4, label="every operation rounded"
    )
    axes.plot(
        PRECISIONS, study.parameters.deviation, "s-", color=ORANGE, ms=3, label="parameters rounded"
    )
    bits = exponent - noise.log2_levels
    label = f"mean under noise, log2 D = {exponent} - p"
    axes.plot(bits[bits >= 4], noise.mean[0, bits >= 4], "^-", color=RED, ms=3, lw=1, label=label)
    _precision_marks(axes, study, exponent)
    return _finished(figure, axes)


def spread_plot(studies: Sequence[Perturbation]) -> str:
    figure, axes = new_axes("log2 D", DEVIATION)
    for study, colour in zip(studies, (BLUE, ORANGE), strict=False):
        name, levels = study.subject.validation, study.log2_levels
        axes.plot(levels, study.mean[0], "o-", color=colour, ms=4, label=f"{name}: mean and range")
        axes.fill_between(levels, study.least[0], study.most[0], color=colour, alpha=0.15)
        bound = math.log2(study.subject.anguita_bound)
        axes.axvline(bound, color=colour, ls="--", label="Anguita's bound (an estimate)")
    return _finished(figure, axes)


def kinds_plot(study: Perturbation) -> str:
    figure, axes = new_axes("log2 D", f"mean {DEVIATION}".replace(" in double", ""))
    for kind, mean, colour in zip(KINDS, study.mean, (BLUE, ORANGE, RED, GREY), strict=True):
        axes.plot(study.log2_levels, mean, "o-", color=colour, ms=3, label=f"noise on {kind}")
    return _finished(figure, axes)

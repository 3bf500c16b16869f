"""The plot of every candidate's accuracy against its size."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from slimsvm.designer.candidates import Kind
from slimsvm.designer.selection import Selection
from slimsvm.evidence.assessment import Evidence
from slimsvm.report.drawing import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    WIDTH,
    address,
    count_ticks,
    log_axes,
    mark,
)
from slimsvm.runtime.arrays import Floats

_MARKERS = {
    Kind.SHRUNK: ("o", BLUE, "shrunken models"),
    Kind.PROJECTED: ("^", BLUE, "with a projection"),
    Kind.GRID: ("s", GREY, "SVMs from the grid"),
    Kind.REFERENCE: ("D", ORANGE, "the full SVM in integers"),
}
_NUMBER_ROOM = 15, 10
"""In pixels, across and up: what a point's number needs to itself."""
_NUMBER_LIFT = 12
"""In pixels, from a point to the middle of its number."""


def teacher_name(selection: Selection) -> str:
    """The SVM that the candidates are held to. For recordings it is not the one that is tested."""
    return "SVM on the shortlist" if selection.meter.front_end else "reference SVM"


def candidates_plot(evidence: Evidence) -> str:
    """Cross-validated accuracy against size for every candidate, as a data address."""
    selection, candidates = evidence.selection, evidence.candidates
    chosen, one_class = selection.chosen, selection.request.anomaly
    size = f"flash on the {selection.request.target}" if chosen.cost.flash_bytes else "tables"
    merit = "AUC against made-up anomalies" if one_class else "cross-validated accuracy"
    figure, axes = log_axes(f"{size} (bytes)", f"{merit} (%)", width=2 * WIDTH)
    level = 100 * selection.validated_accuracy
    points = np.array([(each.cost.size, level - each.counted_loss) for each in candidates])

    def plot(shown: list[bool], marker: str, **style: Any) -> None:
        if any(shown):
            axes.plot(*points[shown].T, marker, **style)

    for kind in Kind:
        marker, colour, label = _MARKERS.get(kind, ("v", GREEN, kind.value))
        plot(
            [each.kind is kind for each in candidates], marker, color=colour, alpha=0.7, label=label
        )
    curve = [(each.cost.size, level - each.loss) for each in candidates if each.kind is Kind.SHRUNK]
    if curve:
        axes.plot(*np.array(curve).T, color=BLUE, lw=1, label="expected, with luck evened out")
    vetoed = [bool(each.veto) for each in candidates]
    plot(vetoed, "x", color="k", label="gives up a class or a recall")
    best = "expected of the largest" if one_class else teacher_name(selection)
    axes.axhline(level, color=ORANGE, lw=1, ls="--", label=f"{best}, {level:.1f}%")
    number = candidates.index(chosen)
    x, y = points[number]
    mark(axes, x, y, "*", RED, f"the choice, number {number}")
    axes.margins(y=0.08)
    count_ticks(axes)
    _number(axes, points, first=number)
    axes.legend(loc="lower right", fontsize="small")
    return address(figure)


def _number(axes: Axes, points: Floats, *, first: int) -> None:
    """Write each point's position above it where there is room, the most accurate first."""
    axes.autoscale_view()
    taken = axes.transData.transform(points)
    places = taken + np.array([0, _NUMBER_LIFT])
    offset = 0, _NUMBER_LIFT * 72 / axes.figure.dpi
    for at in [first, *np.argsort(-points[:, 1], kind="stable").tolist()]:
        is_free = not np.all(np.abs(taken - places[at]) < _NUMBER_ROOM, axis=1).any()
        if is_free:
            taken = np.vstack([taken, places[at]])
            style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 7}
            axes.annotate(str(at), points[at], offset, textcoords="offset points", **style)

"""A design's report.html."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from slimsvm.evidence.pipeline import Design
from slimsvm.report.drawing import BLUE, GREY, ORANGE, RED, address, count_ticks, log_axes, mark
from slimsvm.report.landscape import landscape_plot, pareto_plot
from slimsvm.report.page import render_page
from slimsvm.report.robustness import decline_plot
from slimsvm.targets.names import identifiers
from slimsvm.tuning.search import Search


def candidates_plot(design: Design) -> str:
    size = f"flash on the {design.request.target}" if design.chosen.flash_bytes else "tables"
    figure, axes = log_axes(f"{size} (bytes)", "validated accuracy (%)", width=10.4)
    level, chosen = 100 * design.validated_accuracy, design.chosen
    for kind, marker, colour, label in (
        ("shrunk", "o", BLUE, "shrunken models"),
        ("projected", "^", BLUE, "with a projection"),
        ("grid", "s", GREY, "SVMs from the grid"),
        ("reference", "D", ORANGE, "reference SVM in integers"),
    ):
        if points := [
            (c.size, level - c.counted_loss) for c in design.candidates if c.kind == kind
        ]:
            axes.plot(*np.array(points).T, marker, color=colour, alpha=0.7, label=label)
    curve = sorted((c.size, level - c.loss) for c in design.candidates if c.kind == "shrunk")
    axes.plot(*np.array(curve).T, color=BLUE, lw=1, label="steadied estimate")
    if lost := [(c.size, level - c.counted_loss) for c in design.candidates if c.lost_classes]:
        axes.plot(*np.array(lost).T, "x", color="k", label="gives up a class")
    axes.axhline(level, color=ORANGE, lw=1, ls="--")
    mark(axes, chosen.size, level - chosen.loss, "*", RED, "the choice")
    count_ticks(axes)
    axes.legend(loc="lower right")
    return address(figure)


def _grid_plots(design: Design, search: Search) -> list[str]:
    marks = [(search.best, "reference SVM")]
    error = search.best.error + design.chosen.loss / 100
    choice = replace(search.best, vectors=len(design.model.vectors), error=error), "the choice"
    return [
        landscape_plot(search.landscape, marks),
        pareto_plot(search.landscape, [*marks, choice]),
    ]


def design_page(design: Design, summary: dict[str, Any]) -> str:
    measured = "accuracy" if design.held_out else "agreement"
    return render_page(
        "design.html.jinja",
        summary["name"],
        **summary,
        held_out=design.held_out,
        candidates_plot=candidates_plot(design),
        grid_plots=design.search and _grid_plots(design, design.search),
        noise_plots=[
            decline_plot(design.robustness, each, measured) for each in design.robustness.declines
        ],
        first_reading=identifiers(summary["feature_names"])[design.model.encoder.features[0]],
    )

"""The plots of a design's report."""

from __future__ import annotations

import numpy as np

from slimsvm.design.pipeline import Design
from slimsvm.report.drawing import BLUE, GREY, ORANGE, RED, address, count_ticks, log_axes, mark
from slimsvm.train.landscape import Cell, Landscape


def landscape_plot(landscape: Landscape, best: Cell) -> str:
    figure, axes = log_axes("gamma", landscape.parameter)
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(axes.xaxis.get_major_formatter())
    axes.minorticks_off()
    accuracy, vectors = 100 * (1 - landscape.error_rate), landscape.mean_vectors
    x, y = np.log(landscape.gammas), np.log(landscape.values)
    edges = [np.exp(np.r_[v - (v[1] - v[0]) / 2, v[-1] + (v[1] - v[0]) / 2]) for v in (x, y)]
    floor = float(min(np.nanquantile(accuracy, 0.2), np.nanmax(accuracy) - 1))
    mesh = axes.pcolormesh(*edges, accuracy, vmin=floor, rasterized=True)
    figure.colorbar(mesh, label="cross-validated accuracy (%)", extend="min", fraction=0.08)
    levels = np.unique(np.geomspace(np.nanmin(vectors), np.nanmax(vectors), 7)[1:-1].round())
    if len(levels) > 1:
        lines = axes.contour(
            landscape.gammas, landscape.values, vectors, levels, colors="k", linewidths=0.7
        )
        axes.clabel(lines, fmt="%d", fontsize=8)
    mark(axes, best.gamma, best.value, "D", ORANGE, "reference SVM")
    axes.legend(loc="lower left")
    figure.subplots_adjust(right=0.92)
    return address(figure)


def pareto_plot(design: Design) -> str:
    figure, axes = log_axes("vectors", "cross-validated error (%)")
    landscape, best = design.search.landscape, design.search.best
    front = np.array([(cell.vectors, 100 * cell.error) for cell in landscape.pareto_front()])
    axes.plot(
        landscape.mean_vectors.ravel(),
        100 * landscape.error_rate.ravel(),
        ".",
        color=GREY,
        ms=4,
        label="grid cells",
    )
    axes.plot(*front.T, "o-", color=BLUE, ms=4, drawstyle="steps-post", label="Pareto front")
    mark(axes, best.vectors, 100 * best.error, "D", ORANGE, "reference SVM")
    error = 100 * best.error + design.chosen.loss
    mark(axes, len(design.model.vectors), error, "*", RED, "the choice")
    low, high = min(front[-1, 1], error), max(front[0, 1], error)
    axes.set_ylim(max(low - 1, -0.2), high + max(4, high - low))
    count_ticks(axes)
    axes.legend(loc="upper left")
    return address(figure)


def candidates_plot(design: Design) -> str:
    size = f"flash on the {design.request.target}" if design.measurement else "tables"
    figure, axes = log_axes(f"{size} (bytes)", "validated accuracy (%)", width=10.4)
    level, chosen = 100 * design.validated_accuracy, design.chosen
    for kind, marker, colour, label in (
        ("shrunk", "o", BLUE, "shrunken models"),
        ("projected", "^", BLUE, "with a projection"),
        ("grid", "s", GREY, "SVMs from the grid"),
        ("reference", "D", ORANGE, "reference SVM, 16-bit"),
    ):
        if points := [
            (c.size, level - c.counted_loss) for c in design.candidates if c.kind == kind
        ]:
            axes.plot(*np.array(points).T, marker, color=colour, alpha=0.7, label=label)
    curve = sorted((c.size, level - c.loss) for c in design.candidates if c.kind == "shrunk")
    axes.plot(*np.array(curve).T, color=BLUE, lw=1, label="steadied estimate")
    if lost := [(c.size, level - c.counted_loss) for c in design.candidates if c.lost_classes]:
        axes.plot(*np.array(lost).T, "x", color="k", label="gives up a small class")
    axes.axhline(level, color=ORANGE, lw=1, ls="--")
    mark(axes, chosen.size, level - chosen.loss, "*", RED, "the choice")
    count_ticks(axes)
    axes.legend(loc="lower right")
    return address(figure)

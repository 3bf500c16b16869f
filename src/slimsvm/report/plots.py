"""The report's plots, each as an SVG data address. No text of the user's goes into them."""

from __future__ import annotations

import base64
import io

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from slimsvm.design.pipeline import Design
from slimsvm.train.landscape import Cell, Landscape

BLUE, ORANGE, GREY, RED = "#2563a8", "#d9730d", "#8a8f98", "#c92a2a"


def _axes(x_label: str, y_label: str, width: float = 5.2) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, 3.9))
    figure.subplots_adjust(0.85 / width, 0.14, 1 - 0.25 / width, 0.97)
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label, xscale="log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _count_ticks(axes: Axes) -> None:
    low, high = axes.get_xlim()
    steps = (1,) if high > 2000 * low else (1, 2, 5) if high > 6 * low else (1, 1.5, 2, 3, 4, 6, 8)
    axes.xaxis.set_major_locator(LogLocator(subs=steps))
    axes.grid(alpha=0.25)


def _address(figure: Figure) -> str:
    svg = io.BytesIO()
    with mpl.rc_context({"svg.hashsalt": "slimsvm"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _mark(axes: Axes, x: float, y: float, marker: str, colour: str, label: str) -> None:
    size = 16 if marker == "*" else 8
    axes.plot(
        x, y, marker, color=colour, ms=size, mec="white", label=label, zorder=5, clip_on=False
    )


def landscape_plot(landscape: Landscape, best: Cell) -> str:
    figure, axes = _axes("gamma", landscape.parameter)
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
    _mark(axes, best.gamma, best.value, "D", ORANGE, "reference SVM")
    axes.legend(loc="lower left")
    figure.subplots_adjust(right=0.92)
    return _address(figure)


def pareto_plot(design: Design) -> str:
    figure, axes = _axes("vectors", "cross-validated error (%)")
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
    _mark(axes, best.vectors, 100 * best.error, "D", ORANGE, "reference SVM")
    error = 100 * best.error + design.chosen.loss
    _mark(axes, len(design.model.vectors), error, "*", RED, "the choice")
    low, high = min(front[-1, 1], error), max(front[0, 1], error)
    axes.set_ylim(max(low - 1, -0.2), high + max(4, high - low))
    _count_ticks(axes)
    axes.legend(loc="upper left")
    return _address(figure)


def candidates_plot(design: Design) -> str:
    size = f"flash on the {design.request.target}" if design.measurement else "tables"
    figure, axes = _axes(f"{size} (bytes)", "validated accuracy (%)", width=10.4)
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
    _mark(axes, chosen.size, level - chosen.loss, "*", RED, "the choice")
    _count_ticks(axes)
    axes.legend(loc="lower right")
    return _address(figure)

"""What all plots share. Each becomes an SVG data address, and holds no text of the user's."""

from __future__ import annotations

import base64
import io

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

BLUE, ORANGE, GREY, RED = "#2563a8", "#d9730d", "#8a8f98", "#c92a2a"


def new_axes(x_label: str, y_label: str, width: float = 5.2) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, 3.9))
    figure.subplots_adjust(0.85 / width, 0.14, 1 - 0.25 / width, 0.97)
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def log_axes(x_label: str, y_label: str, width: float = 5.2) -> tuple[Figure, Axes]:
    figure, axes = new_axes(x_label, y_label, width)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    return figure, axes


def count_ticks(axes: Axes) -> None:
    low, high = axes.get_xlim()
    steps = (1,) if high > 2000 * low else (1, 2, 5) if high > 6 * low else (1, 1.5, 2, 3, 4, 6, 8)
    axes.xaxis.set_major_locator(LogLocator(subs=steps))
    axes.grid(alpha=0.25)


def address(figure: Figure) -> str:
    svg = io.BytesIO()
    with mpl.rc_context({"svg.hashsalt": "slimsvm"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def mark(axes: Axes, x: float, y: float, marker: str, colour: str, label: str) -> None:
    size = 16 if marker == "*" else 8
    axes.plot(
        x, y, marker, color=colour, ms=size, mec="white", label=label, zorder=5, clip_on=False
    )

"""What all plots share. Each becomes an SVG data address, and holds no text of the user's."""

from __future__ import annotations

import base64
import io

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

BLUE = "#2563a8"
ORANGE = "#d9730d"
GREY = "#8a8f98"
RED = "#c92a2a"
GREEN = "#0b8a6f"
GRID_OPACITY = 0.25
BAND_OPACITY = 0.15
"""Of an interval or a range around a line."""

WIDTH = 5.2
"""In inches, as are the next three."""
_HEIGHT = 3.9
_LEFT_MARGIN = 0.85
_RIGHT_MARGIN = 0.25
_WIDE_SPAN = 2000
"""A logarithmic axis whose ends differ by more than this factor has ticks at powers of ten only."""
_NARROW_SPAN = 6
"""One whose ends differ by at most this has seven ticks a decade."""


def new_axes(x_label: str, y_label: str, width: float = WIDTH) -> tuple[Figure, Axes]:
    """A figure of one plot in the reports' style. The width is in inches."""
    figure = Figure(figsize=(width, _HEIGHT))
    figure.subplots_adjust(
        left=_LEFT_MARGIN / width, right=1 - _RIGHT_MARGIN / width, bottom=0.14, top=0.97
    )
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def log_axes(x_label: str, y_label: str, width: float = WIDTH) -> tuple[Figure, Axes]:
    """As `new_axes`, with a logarithmic x axis whose ticks are plain numbers."""
    figure, axes = new_axes(x_label, y_label, width)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    return figure, axes


def count_ticks(axes: Axes) -> None:
    """Give a logarithmic x axis a grid, with ticks that suit its span. Call it after plotting."""
    low, high = axes.get_xlim()
    steps: tuple[float, ...]
    if high > _WIDE_SPAN * low:
        steps = (1,)
    elif high > _NARROW_SPAN * low:
        steps = (1, 2, 5)
    else:
        steps = (1, 1.5, 2, 3, 4, 6, 8)
    axes.xaxis.set_major_locator(LogLocator(subs=steps))
    axes.grid(alpha=GRID_OPACITY)


def address(figure: Figure) -> str:
    """The figure as an SVG data address, which is the same on every run."""
    svg = io.BytesIO()
    with mpl.rc_context({"svg.hashsalt": "slimsvm"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def mark(axes: Axes, x: float, y: float, marker: str, colour: str, label: str) -> None:
    """Pick out one point above all else, with one of Matplotlib's markers and a legend's label."""
    size = 16 if marker == "*" else 8  # a star looks smaller than the other shapes
    axes.plot(
        x, y, marker, color=colour, ms=size, mec="white", label=label, zorder=5, clip_on=False
    )

"""A grid's landscape and Pareto front, and the study that shows them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator

from slimsvm.report.drawing import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    address,
    count_ticks,
    log_axes,
    mark,
)
from slimsvm.report.study import Plot, StudyReport
from slimsvm.runtime.arrays import Floats
from slimsvm.studies.landscape import LandscapeStudy, Pick
from slimsvm.train.landscape import Cell, Landscape

Mark = tuple[Cell, str]
"""A cell to pick out, and its label in the legend. A plot shows at most three."""
VALIDATED = "cross-validated"
_MARKERS = ("D", ORANGE), ("*", RED), ("s", GREEN)
_DARKEST_SHARE = 0.2
"""The worst cells share the darkest colour, so that the good ones can be told apart."""
_WIDEST_COLOUR_SPAN = 25
_NARROWEST_COLOUR_SPAN = 1
"""In points of accuracy, as is the one above."""
_CONTOURS = 5
_MOST_GAMMA_TICKS = 6
_MANY_CELLS = 1000
"""More are drawn as a bitmap, which keeps the page small."""
_LEAST_HEADROOM = 4
"""Points above the Pareto front, for the legend."""


def _cell_edges(centres: Floats) -> Floats:
    """Halfway between values that rise in equal ratios, and as far outside the two ends."""
    logs = np.log(centres)
    half_step = (logs[1] - logs[0]) / 2
    return np.asarray(np.exp(np.r_[logs - half_step, logs[-1] + half_step]))


def landscape_plot(landscape: Landscape, marks: Sequence[Mark], measured: str = VALIDATED) -> str:
    """Accuracy as colour and vectors as contours. `measured` says which accuracy it is."""
    figure, axes = log_axes("gamma", landscape.parameter)
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(axes.xaxis.get_major_formatter())
    axes.xaxis.set_major_locator(LogLocator(numticks=_MOST_GAMMA_TICKS))
    axes.minorticks_off()

    accuracy = 100 * (1 - landscape.error_rate)
    best = np.nanmax(accuracy)
    darkest = np.clip(
        np.nanquantile(accuracy, _DARKEST_SHARE),
        best - _WIDEST_COLOUR_SPAN,
        best - _NARROWEST_COLOUR_SPAN,
    )
    edges = _cell_edges(landscape.gammas), _cell_edges(landscape.values)
    mesh = axes.pcolormesh(*edges, accuracy, vmin=float(darkest), rasterized=True)
    figure.colorbar(mesh, label=f"{measured} accuracy (%)", extend="min", fraction=0.08)

    vectors = landscape.mean_vectors
    with_ends = np.geomspace(np.nanmin(vectors), np.nanmax(vectors), _CONTOURS + 2)
    levels = np.unique(with_ends[1:-1].round())
    if len(levels) > 1:
        lines = axes.contour(
            landscape.gammas, landscape.values, vectors, levels, colors="k", linewidths=0.7
        )
        axes.clabel(lines, fmt="%d", fontsize=8)

    for (cell, label), style in zip(marks, _MARKERS, strict=False):
        mark(axes, cell.gamma, cell.value, *style, label)
    if marks:
        axes.legend(loc="lower left", fontsize=8)
    figure.tight_layout(pad=0.4)  # the colour bar's ticks vary in width
    return address(figure)


def pareto_plot(landscape: Landscape, marks: Sequence[Mark]) -> str:
    """Every cell's error against its vectors, around the cells that no other beats in both."""
    figure, axes = log_axes("vectors", f"{VALIDATED} error (%)")
    many = landscape.error_rate.size > _MANY_CELLS
    axes.plot(
        landscape.mean_vectors.ravel(),
        100 * landscape.error_rate.ravel(),
        ".",
        color=GREY,
        ms=2 if many else 4,
        label="grid cells",
        rasterized=many,
    )
    front = landscape.pareto_front()
    vectors = [cell.vectors for cell in front]
    errors = [100 * cell.error for cell in front]
    axes.plot(vectors, errors, "o-", color=BLUE, ms=4, drawstyle="steps-post", label="Pareto front")
    for (cell, label), style in zip(marks, _MARKERS, strict=False):
        mark(axes, cell.vectors, 100 * cell.error, *style, label)
    shown = errors + [100 * cell.error for cell, _ in marks]
    low, high = min(shown), max(shown)
    axes.set_ylim(bottom=max(low - 1, -0.2), top=high + max(_LEAST_HEADROOM, high - low))
    count_ticks(axes)
    axes.legend(loc="upper left", fontsize=8)
    return address(figure)


def cells_table(landscape: Landscape) -> pd.DataFrame:
    """A row for each cell: its C or nu, gamma, error and vectors."""
    values, gammas = np.meshgrid(landscape.values, landscape.gammas, indexing="ij")
    return pd.DataFrame(
        {
            landscape.parameter: values.ravel(),
            "gamma": gammas.ravel(),
            "error": landscape.error_rate.ravel(),
            "vectors": landscape.mean_vectors.ravel(),
        }
    )


def _picks_table(study: LandscapeStudy) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "rule": pick.rule,
            study.landscape.parameter: pick.cell.value,
            "gamma": pick.cell.gamma,
            "vectors": pick.vectors,
            "validated_error": pick.cell.error,
            "test_error": 1 - pick.accuracy.value,
        }
        for pick in study.picks
    )


def _front_table(landscape: Landscape) -> pd.DataFrame:
    return pd.DataFrame(
        [(cell.value, cell.gamma, cell.error, cell.vectors) for cell in landscape.pareto_front()],
        columns=[landscape.parameter, "gamma", "error", "vectors"],
    )


def _pick_sentence(pick: Pick, parameter: str) -> str:
    least_accuracy, most_accuracy = pick.accuracy.interval
    return (
        f"{pick.rule.capitalize()}: {parameter} = {pick.cell.value:.3g} and gamma = "
        f"{pick.cell.gamma:.3g}, with {pick.vectors:,} vectors. Its held-out error is "
        f"{1 - pick.accuracy.value:.1%} (95% interval {1 - most_accuracy:.1%} to "
        f"{1 - least_accuracy:.1%})."
    )


def _method_sentence(study: LandscapeStudy) -> str:
    training = f"{study.training_rows:,} training rows"
    if study.sampled:
        training = f"a sample of {training}"
    test_rows = study.picks[0].accuracy.confusion.sum()
    return (
        "Features are scaled to (-1, 1). Cells were picked by five-fold cross-validation on "
        f"{training}; the {test_rows:,} held-out rows played no part."
    )


def landscape_report(study: LandscapeStudy) -> StudyReport:
    """The three picks in words, marked on both plots, and every cell in a table."""
    landscape = study.landscape
    picks = [_pick_sentence(pick, landscape.parameter) for pick in study.picks]
    marks = [(replace(pick.cell, vectors=pick.vectors), pick.rule) for pick in study.picks]
    return StudyReport(
        title="The landscape",
        findings=[*picks, _method_sentence(study)],
        figures=[
            Plot(
                "Colour is accuracy, and contours count support vectors. A blank cell has no "
                "solution.",
                landscape_plot(landscape, marks),
            ),
            Plot(
                "The least of many validated errors is flattered by luck.",
                pareto_plot(landscape, marks),
            ),
        ],
        tables={
            "picks": _picks_table(study),
            "pareto_front": _front_table(landscape),
            "cells": cells_table(landscape),
        },
        values={"parameter": landscape.parameter},
    )

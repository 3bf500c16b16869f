"""A grid's landscape and Pareto front, and the study that shows them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from slimsvm.report.drawing import BLUE, GREY, ORANGE, RED, address, count_ticks, log_axes, mark
from slimsvm.report.study import StudyReport
from slimsvm.studies.landscape import LandscapeStudy
from slimsvm.train.landscape import Cell, Landscape

Mark = tuple[Cell, str]
_MARKERS = ("D", ORANGE), ("*", RED), ("s", "#0b8a6f")
VALIDATED = "cross-validated"


def landscape_plot(landscape: Landscape, marks: Sequence[Mark], measured: str = VALIDATED) -> str:
    figure, axes = log_axes("gamma", landscape.parameter)
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(axes.xaxis.get_major_formatter())
    axes.minorticks_off()
    accuracy, vectors = 100 * (1 - landscape.error_rate), landscape.mean_vectors
    x, y = np.log(landscape.gammas), np.log(landscape.values)
    edges = [np.exp(np.r_[v - (v[1] - v[0]) / 2, v[-1] + (v[1] - v[0]) / 2]) for v in (x, y)]
    best = np.nanmax(accuracy)
    floor = float(np.clip(np.nanquantile(accuracy, 0.2), best - 25, best - 1))
    mesh = axes.pcolormesh(*edges, accuracy, vmin=floor, rasterized=True)
    figure.colorbar(mesh, label=f"{measured} accuracy (%)", extend="min", fraction=0.08)
    levels = np.unique(np.geomspace(np.nanmin(vectors), np.nanmax(vectors), 7)[1:-1].round())
    if len(levels) > 1:
        lines = axes.contour(
            landscape.gammas, landscape.values, vectors, levels, colors="k", linewidths=0.7
        )
        axes.clabel(lines, fmt="%d", fontsize=8)
    for (cell, label), style in zip(marks, _MARKERS, strict=False):
        mark(axes, cell.gamma, cell.value, *style, label)
    if marks:
        axes.legend(loc="lower left", fontsize=8)
    figure.subplots_adjust(left=0.19, right=0.92)
    return address(figure)


def pareto_plot(landscape: Landscape, marks: Sequence[Mark]) -> str:
    figure, axes = log_axes("vectors", f"{VALIDATED} error (%)")
    front = np.array([(cell.vectors, 100 * cell.error) for cell in landscape.pareto_front()])
    cells = landscape.mean_vectors.ravel(), 100 * landscape.error_rate.ravel()
    many = len(cells[0]) > 1000
    axes.plot(*cells, ".", color=GREY, ms=2 if many else 4, label="grid cells", rasterized=many)
    axes.plot(*front.T, "o-", color=BLUE, ms=4, drawstyle="steps-post", label="Pareto front")
    for (cell, label), style in zip(marks, _MARKERS, strict=False):
        mark(axes, cell.vectors, 100 * cell.error, *style, label)
    errors = [*front[:, 1], *(100 * cell.error for cell, _ in marks)]
    low, high = min(errors), max(errors)
    axes.set_ylim(max(low - 1, -0.2), high + max(4, high - low))
    count_ticks(axes)
    axes.legend(loc="upper left", fontsize=8)
    return address(figure)


def cells_table(landscape: Landscape) -> pd.DataFrame:
    values, gammas = np.meshgrid(landscape.values, landscape.gammas, indexing="ij")
    columns = values, gammas, landscape.error_rate, landscape.mean_vectors
    names = landscape.parameter, "gamma", "error", "vectors"
    return pd.DataFrame({name: each.ravel() for name, each in zip(names, columns, strict=True)})


def landscape_report(study: LandscapeStudy) -> StudyReport:
    landscape, name = study.landscape, study.landscape.parameter
    findings = [
        f"{pick.rule.capitalize()}: {name} = {pick.cell.value:.3g} and gamma = "
        f"{pick.cell.gamma:.3g}, with {pick.vectors:,} vectors. Its held-out error is "
        "{:.1%} (95% interval {:.1%} to {:.1%}).".format(
            1 - pick.accuracy.value, *(1 - end for end in pick.accuracy.interval[::-1])
        )
        for pick in study.picks
    ]
    findings.append(
        f"Features are scaled to (-1, 1). Cells were picked by five-fold cross-validation on "
        f"{'a sample of ' * study.sampled}{study.training_rows:,} training rows; the "
        f"{study.picks[0].accuracy.confusion.sum():,} held-out rows played no part."
    )
    marks = [(replace(pick.cell, vectors=pick.vectors), pick.rule) for pick in study.picks]
    figures = [
        (
            "Colour is accuracy, and contours count support vectors. A blank cell has no solution.",
            landscape_plot(landscape, marks),
        ),
        ("The least of many validated errors is flattered by luck.", pareto_plot(landscape, marks)),
    ]
    picks = pd.DataFrame(
        {
            "rule": pick.rule,
            name: pick.cell.value,
            "gamma": pick.cell.gamma,
            "vectors": pick.vectors,
            "validated_error": pick.cell.error,
            "test_error": 1 - pick.accuracy.value,
        }
        for pick in study.picks
    )
    front = pd.DataFrame(
        [(cell.value, cell.gamma, cell.error, cell.vectors) for cell in landscape.pareto_front()],
        columns=[name, "gamma", "error", "vectors"],
    )
    tables = {"picks": picks, "pareto_front": front, "cells": cells_table(landscape)}
    return StudyReport("The landscape", findings, figures, tables, {"parameter": name})

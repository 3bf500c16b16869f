"""The noise study in words, figures and tables."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps

from slimsvm.report.drawing import GRID_OPACITY, address, new_axes
from slimsvm.report.study import Plot, StudyReport
from slimsvm.report.tolerance import (
    AXES,
    NAMES,
    level_in_words,
    loss_columns,
    loss_records,
    tolerance_sentence,
    tolerated_levels,
)
from slimsvm.runtime.arrays import Floats
from slimsvm.stats.comparison import ALPHA, Verdict, in_points
from slimsvm.studies.noise import NoiseStudy, NoiseSweep
from slimsvm.studies.noise_sources import NoiseSource
from slimsvm.studies.noise_trials import CAPS, CONDITIONS, SPLITS, UNCAPPED

MILD = {NoiseSource.GAUSSIAN: 15, NoiseSource.ADC: 4, NoiseSource.COEFFICIENTS: 8}
"""The harshest level that counts as mild."""
FACTORS = "noise", "cap", "split", "interactions"
_SPLIT_MARKERS = "os^vD"
_CAP_SPACING = 0.07
"""The caps' dots stand side by side, this share of the distance between levels apart."""
_MIDDLE_CAP = (len(CAPS) - 1) // 2


def sweep_plot(sweep: NoiseSweep, errors: Floats, top: float | None = None) -> str:
    """Test error against the level, as the paper's figure 2.

    Parameters
    ----------
    sweep : Gives the source and its levels.
    errors : [level, cap, split] fractions. A mean is drawn where every split meets the cap.
    top : The upper end of the axis, in percent.
    """
    figure, axes = new_axes(AXES[sweep.source], "test error (%)")
    places = np.arange(len(sweep.levels))
    for number, cap in enumerate(CAPS):
        colour = colormaps["tab10"](number)
        percent = 100 * errors[:, number]
        shifted = places + _CAP_SPACING * (number - _MIDDLE_CAP)
        for split, marker in enumerate(_SPLIT_MARKERS):
            axes.plot(shifted, percent[:, split], marker, color=colour, ms=3, alpha=0.45, mew=0)
        means = percent.mean(axis=1)
        if np.isfinite(means).any():
            axes.plot(shifted, means, color=colour, label=f"{cap:.0%}")
        elif np.isfinite(percent).any():  # dots without a line still need their legend
            axes.plot([], [], ".", color=colour, label=f"{cap:.0%}")
    axes.set_xticks(places, ["clean", *(f"{level:g}" for level in sweep.source.levels)])
    axes.set_ylim(0, top)
    axes.grid(alpha=GRID_OPACITY)
    axes.legend(title="cap on vectors", fontsize=8, title_fontsize=8, ncols=2, loc="upper left")
    return address(figure)


def _where(sweep: NoiseSweep) -> str:
    """Which rows had the noise, in words that follow the source's name."""
    if sweep.source is NoiseSource.COEFFICIENTS:
        return ""
    return " in training and test" if sweep.in_training else " at test time only"


def variance_sentence(sweep: NoiseSweep, *, peeking: bool = False) -> str:
    """How much the noise, the cap and the split each matter. `peeking` is as for the shares."""
    mild = MILD[sweep.source]
    noise, cap, split, rest = sweep.variance_shares(mild, peeking=peeking)
    noise_over_all, *_ = sweep.variance_shares(peeking=peeking)
    return (
        f"From clean to {level_in_words(sweep.source, mild)}, the variance in test error is "
        f"{noise:.0%} noise, {cap:.0%} cap, {split:.0%} split and {rest:.0%} interactions. "
        f"Over all levels, the noise's share is {noise_over_all:.0%}."
    )


def _comparisons_sentence(study: NoiseStudy) -> str:
    test = study.comparisons[-1].test  # 5x2cv, if the data could be halved
    own = [each for each in study.comparisons if each.test is test]
    differing = [
        f"{each.second} against {each.first} with {each.given} ({each.loss.points:+.1f} points)"
        for each in own
        if each.corrected_p < ALPHA
    ]
    rest = [each.loss.verdict(study.margin) for each in own if each.corrected_p >= ALPHA]
    count = len(differing) or "none"
    sentence = f"Of {len(own)} comparisons by {test}, Holm-corrected, a difference shows in {count}"
    sentence += f": {'; '.join(differing)}." if differing else "."
    if rest:
        within = rest.count(Verdict.WITHIN)
        in_doubt = len(rest) - within
        sentence += (
            f" Of the rest, the loss is shown to be at most {in_points(study.margin)} in "
            f"{within or 'none'}; in {in_doubt or 'none'} the data is too scarce to tell."
        )
    return sentence


def _method_sentence(study: NoiseStudy, gaussian: NoiseSweep) -> str:
    clean_error = gaussian.errors[0, UNCAPPED].mean()
    side = study.grid.side
    return (
        f"The clean error is {clean_error:.1%}, over {SPLITS} splits of "
        f"{study.training_rows:,} training and {study.test_rows:,} test rows, with cells picked "
        f"from a {side} x {side} grid on training rows alone. Low noise is "
        f"{CONDITIONS['low noise']:g} dB and high noise {CONDITIONS['high noise']:g} dB"
        f"{_where(gaussian)}; few vectors are at most {study.few_vectors:.0%} of the training rows."
    )


def main_findings(study: NoiseStudy) -> list[str]:
    """A sentence on what each sweep tolerates, then one on the hypothesis tests."""
    tolerances = [
        tolerance_sentence(
            sweep.source, sweep.tolerance(study.margin), study.margin, where=_where(sweep)
        )
        for sweep in study.sweeps
    ]
    return [*tolerances, _comparisons_sentence(study)]


def _sweep_columns(sweep: NoiseSweep) -> dict[str, Any]:
    """The first columns of a table, which say what sweep a row is of."""
    return {"source": sweep.source.value, "noise_in": "both" if sweep.in_training else "test"}


def _errors_table(sweep: NoiseSweep, *, peeking: bool) -> pd.DataFrame:
    level, cap, split = np.meshgrid(sweep.levels, CAPS, np.arange(1, SPLITS + 1), indexing="ij")
    table = pd.DataFrame(
        {
            **_sweep_columns(sweep),
            "level": level.ravel(),
            "cap": cap.ravel(),
            "split": split.ravel(),
            "vectors": sweep.vectors.ravel(),
            "test_error": sweep.errors.ravel(),
        }
    )
    if peeking:
        table["error_if_test_rows_select"] = sweep.peeking_errors.ravel()
    return table.dropna(subset="test_error")


def _losses_table(study: NoiseStudy) -> pd.DataFrame:
    return pd.DataFrame(
        _sweep_columns(sweep) | record
        for sweep in study.sweeps
        for record in loss_records(sweep.source, sweep.losses, study.margin)
    )


def _variance_table(study: NoiseStudy) -> pd.DataFrame:
    return pd.DataFrame(
        {
            **_sweep_columns(sweep),
            "down_to": harshest,
            **dict(zip(FACTORS, sweep.variance_shares(harshest), strict=True)),
        }
        for sweep in study.sweeps
        for harshest in (MILD[sweep.source], sweep.levels[-1])
    )


def _comparisons_table(study: NoiseStudy) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "test": each.test.value,
            "first": each.first,
            "second": each.second,
            "given": each.given,
            "p": each.p,
            "corrected_p": each.corrected_p,
            "classic_p": each.classic_p,
            **loss_columns(each.loss, study.margin),
        }
        for each in study.comparisons
    )


def noise_tables(study: NoiseStudy, *, peeking: bool = False) -> dict[str, pd.DataFrame]:
    """All tables, by name. With `peeking`, also the errors of cells that the test rows chose."""
    return {
        "losses": _losses_table(study),
        "comparisons": _comparisons_table(study),
        "variance": _variance_table(study),
        "errors": pd.concat(_errors_table(sweep, peeking=peeking) for sweep in study.sweeps),
    }


def _tolerated(study: NoiseStudy, *, in_training: bool) -> dict[str, float | None]:
    sweeps = [sweep for sweep in study.sweeps if sweep.in_training == in_training]
    return tolerated_levels({sweep.source: sweep.tolerance(study.margin) for sweep in sweeps})


def noise_report(study: NoiseStudy) -> StudyReport:
    """A finding and a plot for each sweep. The summary's main answers are for noisy test rows."""
    gaussian = study.sweep(NoiseSource.GAUSSIAN, in_training=True) or study.sweeps[0]
    figures = [
        Plot(
            f"{NAMES[sweep.source]}{_where(sweep)}. Dots are splits, and lines their means.",
            sweep_plot(sweep, sweep.errors),
        )
        for sweep in study.sweeps
    ]
    return StudyReport(
        title="Noise",
        findings=[
            *main_findings(study),
            variance_sentence(gaussian),
            _method_sentence(study, gaussian),
        ],
        figures=figures,
        tables=noise_tables(study),
        values={
            "margin": study.margin,
            **_tolerated(study, in_training=False),
            "trained_on_noise": _tolerated(study, in_training=True),
        },
    )

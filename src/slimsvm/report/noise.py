"""The noise study in words, figures and tables."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib import colormaps

from slimsvm.report.drawing import address, new_axes
from slimsvm.report.study import StudyReport
from slimsvm.report.tolerance import (
    AXES,
    NAMES,
    answers,
    loss_columns,
    loss_records,
    tolerance_sentence,
)
from slimsvm.runtime.arrays import Floats
from slimsvm.stats.comparison import ALPHA, Verdict
from slimsvm.studies.noise import CAPS, CONDITIONS, SPLITS, NoiseStudy, NoiseSweep
from slimsvm.studies.noise_sources import NoiseSource
from slimsvm.studies.paper_grid import CELLS

MILD = {NoiseSource.GAUSSIAN: 15, NoiseSource.ADC: 4, NoiseSource.COEFFICIENTS: 8}
"""The harshest level that counts as mild."""
FACTORS = "noise", "cap", "split", "interactions"
_SHAPES = "os^vD"


def sweep_plot(sweep: NoiseSweep, errors: Floats, top: float | None = None) -> str:
    """As the paper's figure 2. A mean is drawn where every split meets the cap."""
    figure, axes = new_axes(AXES[sweep.source], "test error (%)")
    places = np.arange(len(sweep.levels))
    for number, (cap, colour) in enumerate(zip(CAPS, colormaps["tab10"](range(10)), strict=False)):
        own, shifted = 100 * errors[:, number], places + 0.07 * (number - 2)
        for split, shape in enumerate(_SHAPES):
            axes.plot(shifted, own[:, split], shape, color=colour, ms=3, alpha=0.45, mew=0)
        if np.isfinite(means := own.mean(axis=1)).any():
            axes.plot(shifted, means, color=colour, label=f"{cap:.0%}")
        elif np.isfinite(own).any():
            axes.plot([], [], ".", color=colour, label=f"{cap:.0%}")
    axes.set_xticks(places, ["clean", *(f"{level:g}" for level in sweep.source.levels)])
    axes.set_ylim(0, top)
    axes.grid(alpha=0.25)
    axes.legend(title="cap on vectors", fontsize=8, title_fontsize=8, ncols=2, loc="upper left")
    return address(figure)


def where(sweep: NoiseSweep) -> str:
    if sweep.source is NoiseSource.COEFFICIENTS:
        return ""
    return " in training and test" if sweep.in_training else " at test time only"


def _noise_in(sweep: NoiseSweep) -> str:
    return "both" if sweep.in_training else "test"


def variance_sentence(sweep: NoiseSweep, peeking: bool = False) -> str:
    mild, unit = MILD[sweep.source], "dB" if sweep.source is NoiseSource.GAUSSIAN else "bits"
    noise, cap, split, rest = sweep.variance_shares(mild, peeking)
    return (
        f"From clean to {mild} {unit}, the variance in test error is {noise:.0%} noise, {cap:.0%} "
        f"cap, {split:.0%} split and {rest:.0%} interactions. Over all levels, the noise's share "
        f"is {sweep.variance_shares(0, peeking)[0]:.0%}."
    )


def _comparisons_sentence(study: NoiseStudy) -> str:
    test = study.comparisons[-1].test
    own = [each for each in study.comparisons if each.test == test]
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
        sentence += (
            f" Of the rest, the loss is shown to be at most {study.margin:g} points in "
            f"{within or 'none'}; in {len(rest) - within or 'none'} the data is too scarce to tell."
        )
    return sentence


def noise_tables(study: NoiseStudy, peeking: bool = False) -> dict[str, pd.DataFrame]:
    """With `peeking`, also the errors of cells that the test rows chose."""
    errors, losses, variance = [], [], []
    for sweep in study.sweeps:
        head = {"source": sweep.source.value, "noise_in": _noise_in(sweep)}
        grid = np.meshgrid(sweep.levels, CAPS, np.arange(1, SPLITS + 1), indexing="ij")
        columns = dict(zip(("level", "cap", "split"), grid, strict=True))
        columns |= {"vectors": sweep.vectors, "test_error": sweep.errors}
        columns |= {"error_if_test_rows_select": sweep.peeking_errors} if peeking else {}
        table = pd.DataFrame(head | {name: each.ravel() for name, each in columns.items()})
        errors.append(table.dropna(subset="test_error"))
        losses += [head | row for row in loss_records(sweep.source, sweep.losses, study.margin)]
        variance += [
            head
            | {"down_to": harshest}
            | dict(zip(FACTORS, sweep.variance_shares(harshest), strict=True))
            for harshest in (MILD[sweep.source], sweep.levels[-1])
        ]
    comparisons = [
        {"test": each.test, "first": each.first, "second": each.second, "given": each.given}
        | {"p": each.p, "corrected_p": each.corrected_p, "classic_p": each.classic_p}
        | loss_columns(each.loss, study.margin)
        for each in study.comparisons
    ]
    return {
        "losses": pd.DataFrame(losses),
        "comparisons": pd.DataFrame(comparisons),
        "variance": pd.DataFrame(variance),
        "errors": pd.concat(errors),
    }


def noise_findings(study: NoiseStudy) -> list[str]:
    gaussian = study.sweep(NoiseSource.GAUSSIAN, True) or study.sweeps[0]
    side = -(-CELLS // study.grid.stride)
    return [
        *(
            tolerance_sentence(each.source, each.tolerance(study.margin), study.margin, where(each))
            for each in study.sweeps
        ),
        _comparisons_sentence(study),
        variance_sentence(gaussian),
        f"The clean error is {gaussian.errors[0, 0].mean():.1%}, over {SPLITS} splits of "
        f"{study.training_rows:,} training and {study.test_rows:,} test rows, with cells picked "
        f"from a {side} x {side} grid on training rows alone. Low noise is "
        f"{CONDITIONS['low noise']:g} dB and high noise {CONDITIONS['high noise']:g} dB"
        f"{where(gaussian)}; few vectors are at most {study.few_vectors:.0%} of the training rows.",
    ]


def noise_report(study: NoiseStudy) -> StudyReport:
    figures = [
        (
            f"{NAMES[sweep.source]}{where(sweep)}. Dots are splits, and lines their means.",
            sweep_plot(sweep, sweep.errors),
        )
        for sweep in study.sweeps
    ]
    tolerated = {
        trained: answers(
            {s.source: s.tolerance(study.margin) for s in study.sweeps if s.in_training == trained}
        )
        for trained in (False, True)
    }
    values = {"margin": study.margin, **tolerated[False], "trained_on_noise": tolerated[True]}
    return StudyReport("Noise", noise_findings(study), figures, noise_tables(study), values)

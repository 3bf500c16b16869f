"""Levels of noise, and what is tolerated of them, in words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from slimsvm.stats.comparison import Loss, Tolerance, in_points
from slimsvm.studies.noise_sources import NoiseSource

AXES = {
    NoiseSource.GAUSSIAN: "SNR (dB)",
    NoiseSource.ADC: "bits of the readings",
    NoiseSource.COEFFICIENTS: "bits of the coefficients",
    NoiseSource.SENSOR: "multiples of the given sensor noise",
}
NAMES = {
    NoiseSource.GAUSSIAN: "Gaussian noise",
    NoiseSource.ADC: "Quantised readings",
    NoiseSource.COEFFICIENTS: "Quantised coefficients",
    NoiseSource.SENSOR: "The given sensor noise",
}
_SUMMARY_KEYS = {
    NoiseSource.GAUSSIAN: "lowest_snr",
    NoiseSource.ADC: "fewest_bits",
    NoiseSource.COEFFICIENTS: "fewest_coefficient_bits",
    NoiseSource.SENSOR: "most_sensor_noise",
}


def level_in_words(source: NoiseSource, level: float) -> str:
    """With its unit, such as "20 dB" or "1 bit"."""
    if source is NoiseSource.GAUSSIAN:
        unit = "dB"
    elif source is NoiseSource.SENSOR:
        unit = "times that noise"
    else:
        unit = "bit" if level == 1 else "bits"
    return f"{level:g} {unit}"


def tolerance_sentence(
    source: NoiseSource, tolerance: Tolerance, margin: float, where: str = ""
) -> str:
    """The levels that are within the margin, beyond it and in doubt.

    `where` follows the source's name, to say which rows had the noise.
    """
    clauses = []
    if tolerance.holds_to is not None:
        way = "up" if source is NoiseSource.SENSOR else "down"
        level = level_in_words(source, tolerance.holds_to)
        clauses.append(f"the loss stays within {in_points(margin)} {way} to {level}")
    if tolerance.fails_at is not None:
        claim = "it is beyond that" if clauses else f"the loss is beyond {in_points(margin)}"
        clauses.append(f"{claim} at {level_in_words(source, tolerance.fails_at)}")
    if undecided := tolerance.undecided:
        start = f"from {undecided[0]:g} to" if len(undecided) > 1 else "at"
        level = level_in_words(source, undecided[-1])
        clauses.append(f"{start} {level} the data is too scarce to tell")
    return f"{NAMES[source]}{where}: {'; '.join(clauses)}."


def loss_columns(loss: Loss, margin: float) -> dict[str, Any]:
    """A loss, its interval and its verdict, as part of a table's row."""
    return {
        "loss_points": loss.points,
        "loss_low": loss.low,
        "loss_high": loss.high,
        "verdict": loss.verdict(margin).value,
    }


def loss_records(
    source: NoiseSource, losses: Sequence[Loss], margin: float
) -> list[dict[str, Any]]:
    """A table's row for each of the source's levels."""
    return [
        {"source": source.value, "level": level} | loss_columns(loss, margin)
        for level, loss in zip(source.levels, losses, strict=True)
    ]


def tolerated_levels(tolerances: dict[NoiseSource, Tolerance]) -> dict[str, float | None]:
    """Each source's harshest tolerable level, if any, under its key in the summary."""
    return {_SUMMARY_KEYS[source]: tolerance.holds_to for source, tolerance in tolerances.items()}

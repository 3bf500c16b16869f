"""Levels of noise, and what is tolerated of them, in words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from slimsvm.stats.comparison import Loss, Tolerance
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
_UNITS = {NoiseSource.GAUSSIAN: "dB", NoiseSource.SENSOR: "times that noise"}


def _level(source: NoiseSource, level: float) -> str:
    return f"{level:g} {_UNITS.get(source, 'bit' if level == 1 else 'bits')}"


def tolerance_sentence(
    source: NoiseSource, tolerance: Tolerance, margin: float, where: str = ""
) -> str:
    holds, fails, undecided = tolerance.holds_to, tolerance.fails_at, tolerance.undecided
    limit, parts = f"{margin:g} point{'s' * (margin != 1)}", []
    if holds is not None:
        way = "up" if source is NoiseSource.SENSOR else "down"
        parts.append(f"the loss stays within {limit} {way} to {_level(source, holds)}")
        limit = "that"
    if fails is not None:
        parts.append(
            f"{'it' if parts else 'the loss'} is beyond {limit} at {_level(source, fails)}"
        )
    if undecided:
        start = f"from {undecided[0]:g} to" if len(undecided) > 1 else "at"
        parts.append(f"{start} {_level(source, undecided[-1])} the data is too scarce to tell")
    return f"{NAMES[source]}{where}: {'; '.join(parts)}."


def loss_columns(loss: Loss, margin: float) -> dict[str, Any]:
    return {
        "loss_points": loss.points,
        "loss_low": loss.low,
        "loss_high": loss.high,
        "verdict": loss.verdict(margin).value,
    }


def loss_records(
    source: NoiseSource, losses: Sequence[Loss], margin: float
) -> list[dict[str, Any]]:
    return [
        {"source": source.value, "level": level} | loss_columns(loss, margin)
        for level, loss in zip(source.levels, losses, strict=True)
    ]


def answers(tolerances: dict[NoiseSource, Tolerance]) -> dict[str, float | None]:
    keys = {
        NoiseSource.GAUSSIAN: "lowest_snr",
        NoiseSource.ADC: "fewest_bits",
        NoiseSource.COEFFICIENTS: "fewest_coefficient_bits",
        NoiseSource.SENSOR: "most_sensor_noise",
    }
    return {keys[source]: tolerance.holds_to for source, tolerance in tolerances.items()}

"""How one finished model's accuracy falls with noise."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.noise import Noise, Signal, check_levels
from slimsvm.data.read.table import is_number
from slimsvm.data.splits import independent_units
from slimsvm.errors import InputError
from slimsvm.model.classifier import Classifier
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats
from slimsvm.runtime.parallel import Workers, with_one_blas_thread
from slimsvm.stats.comparison import Loss, Tolerance, paired_loss
from slimsvm.studies.noise_sources import (
    DEFAULT_MARGIN,
    NoiseSource,
    check_margin,
    with_coarse_weights,
)

NOISY_ROWS = 4000
"""Few rows are each given several draws of noise, up to about this many in all."""
MOST_ROWS = 20_000


@dataclass(frozen=True)
class Sensor:
    """Noise as a data sheet gives it: for each feature, in its own units."""

    deviation: Floats
    bits: Floats
    """Infinite for a feature that is not quantised."""

    @classmethod
    def parse(
        cls, features: Sequence[str], deviations: Sequence[str], bits: Sequence[str]
    ) -> Sensor | None:
        """Each text is a number for all features, or COLUMN=NUMBER, which overrides that."""

        def per_feature(option: str, texts: Sequence[str], default: float) -> Floats:
            values = np.full(len(features), default)
            for text in sorted(texts, key=lambda text: "=" in text):
                column, _, number = text.rpartition("=")
                if column and column not in features:
                    raise InputError(f"{option} {text}: the model has no feature {column!r}")
                if not is_number(number) or not 0 <= float(number) < np.inf:
                    raise InputError(f"{option} {text}: {number!r} is not a number from 0")
                values[features.index(column) if column else slice(None)] = float(number)
            return values

        sensor = cls(
            per_feature("--noise-std", deviations, 0.0), per_feature("--adc-bits", bits, np.inf)
        )
        for count in sensor.bits[np.isfinite(sensor.bits)]:
            check_levels(None, count)
        return sensor if deviations or bits else None


@dataclass(frozen=True, eq=False)
class Decline:
    source: NoiseSource
    losses: tuple[Loss, ...]
    """Against the rows as they are, for each of the source's levels."""

    def tolerance(self, margin: float) -> Tolerance:
        return Tolerance.of(self.source.levels, self.losses, margin)


@dataclass(frozen=True, eq=False)
class Robustness:
    accuracy: float
    rows: int
    margin: float
    declines: tuple[Decline, ...]


class Bench:
    """A model and rows to spoil."""

    def __init__(self, model: Classifier, data: Dataset, seed: int, most_rows: int) -> None:
        if len(data) > most_rows:
            data = data.take(np.linspace(0, len(data) - 1, most_rows).astype(np.intp))
        self.model, self.data, self.seed, self.units = model, data, seed, independent_units(data)
        self.right = (model.class_indices(data.X) == data.y).astype(float)

    def loss_under(self, noise: Noise) -> Loss:
        """Every level scales the same draws, so that the curve is smooth."""
        draws = int(np.clip(NOISY_ROWS // len(self.data), 1, 20)) if noise.deviation.any() else 1
        rows = np.tile(np.arange(len(self.data)), draws)
        X = noise(self.data.X[rows], np.random.default_rng(self.seed))
        lost = self.right[rows] - (self.model.class_indices(X) == self.data.y[rows])
        return paired_loss(lost, rows, self.units)

    def loss_of(self, other: Classifier) -> Loss:
        lost = self.right - (other.class_indices(self.data.X) == self.data.y)
        return paired_loss(lost, np.arange(len(lost)), self.units)


@with_one_blas_thread
def study_robustness(
    model: KernelModel | IntegerModel,
    data: Dataset,
    sensor: Sensor | None = None,
    margin: float = DEFAULT_MARGIN,
    seed: int = 0,
    workers: Workers | None = None,
    signal: Signal | None = None,
    most_rows: int = MOST_ROWS,
) -> Robustness:
    """Levels refer to `signal`: by default the rows' spread, and the model's training range."""
    check_margin(margin)
    if signal is None:
        signal = Signal.of(data.X)
        if isinstance(model, IntegerModel):
            signal = replace(signal, low=model.training_low, high=model.training_high)
    bench, scale = Bench(model, data, seed, most_rows), signal
    losses: dict[NoiseSource, Callable[[float], Loss]] = {
        NoiseSource.GAUSSIAN: lambda snr: bench.loss_under(scale.noise(snr=snr)),
        NoiseSource.ADC: lambda bits: bench.loss_under(scale.noise(bits=bits)),
    }
    if isinstance(model, KernelModel):  # an integer model's weights are rounded already
        losses[NoiseSource.COEFFICIENTS] = lambda bits: bench.loss_of(
            with_coarse_weights(model, bits)
        )
    if sensor:
        # Twice the noise is also twice the ADC's step: one bit fewer.
        losses[NoiseSource.SENSOR] = lambda times: bench.loss_under(
            scale.noise(None, (sensor.bits - np.log2(times)).clip(0), sensor.deviation * times)
        )
    declines = tuple(
        Decline(source, tuple((workers or Workers()).map(loss, source.levels)))
        for source, loss in losses.items()
    )
    return Robustness(float(bench.right.mean()), len(bench.data), margin, declines)

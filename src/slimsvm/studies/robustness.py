"""How one finished model's accuracy falls with noise."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.noise import Noise, SignalLevels, check_levels
from slimsvm.data.read.table import is_number
from slimsvm.data.splits import independent_units
from slimsvm.errors import InputError, option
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
from slimsvm.studies.sample_noise import SampleBench

NOISY_ROWS = 4000
"""Few rows are each given several draws of noise, up to about this many in all."""
MOST_DRAWS = 20
"""For one row."""
MOST_ROWS = 20_000


def _per_feature(
    features: Sequence[str], texts: Sequence[str], *, default: float, keyword: str, flag: str
) -> Floats:
    """[feature] the numbers in `texts`. `keyword` and `flag` name their option in a message."""
    values = np.full(len(features), default)
    for text in sorted(texts, key=lambda text: "=" in text):  # those with a column come last
        column, _, number = text.rpartition("=")
        given = option(keyword, text, flag=flag)
        if column and column not in features:
            raise InputError(f"{given}: the model has no feature {column!r}")
        if not is_number(number) or not 0 <= float(number) < np.inf:
            raise InputError(f"{given}: {number!r} is not a number from 0")
        if column:
            values[features.index(column)] = float(number)
        else:
            values[:] = float(number)
    return values


@dataclass(frozen=True)
class Sensor:
    """A sensor's noise as its data sheet gives it, for `study_robustness`.

    Parameters
    ----------
    deviation : [feature] array. The standard deviation of Gaussian noise, in the feature's units.
    bits : [feature] array. Those of an ADC that spans the feature's training range, or infinity
        for a feature that is not quantised.

    Examples
    --------
    >>> Sensor(deviation=np.array([0.05, 0.2]), bits=np.array([10, np.inf]))
    >>> Sensor.parse(["speed", "heat"], deviations=["0.05", "heat=0.2"], bits=["speed=10"])
    """

    deviation: Floats
    bits: Floats

    @classmethod
    def parse(
        cls, features: Sequence[str], deviations: Sequence[str], bits: Sequence[str]
    ) -> Sensor | None:
        """A sensor from texts, or None if there are none.

        Parameters
        ----------
        features : The model's, in its order, as in `model.schema.features`.
        deviations, bits : Each text is a number for all features, or COLUMN=NUMBER, which
            overrides that. A feature that none covers has no noise, or no ADC.
        """
        if not deviations and not bits:
            return None
        sensor = cls(
            deviation=_per_feature(
                features, deviations, default=0.0, keyword="deviations", flag="--noise-std"
            ),
            bits=_per_feature(features, bits, default=np.inf, keyword="bits", flag="--adc-bits"),
        )
        for count in sensor.bits[np.isfinite(sensor.bits)]:
            check_levels(snr=None, bits=count)
        return sensor

    def noise(self, signal: SignalLevels, times: float) -> Noise:
        """So many times this sensor's noise, with its ADC over the signal's range."""
        # Twice the noise is also twice the ADC's step: one bit fewer.
        bits = (self.bits - np.log2(times)).clip(0)
        return signal.noise(bits=bits, deviation=self.deviation * times)


@dataclass(frozen=True, eq=False)
class Decline:
    """What one source of noise costs a model, from mild to harsh."""

    source: NoiseSource
    losses: tuple[Loss, ...]
    """Against the rows as they are, for each of the source's levels."""

    def tolerance(self, margin: float) -> Tolerance:
        """How harsh the noise may be while it is shown to cost at most `margin` points."""
        return Tolerance.of(self.source.levels, self.losses, margin)


@dataclass(frozen=True, eq=False)
class Robustness:
    """The result of `study_robustness`."""

    accuracy: float
    """Without added noise, as a fraction."""
    rows: int
    margin: float
    declines: tuple[Decline, ...]


class Bench:
    """A model and labelled rows, on which to measure what noise costs.

    Parameters
    ----------
    model : What is tested.
    data : Its test rows.
    seed : For the noise.
    most_rows : More rows are thinned out evenly to so many.

    Attributes
    ----------
    right : [row] 1 where the model is right without added noise, else 0.
    """

    def __init__(self, model: Classifier, data: Dataset, seed: int, most_rows: int) -> None:
        if len(data) > most_rows:
            data = data.take(np.linspace(0, len(data) - 1, most_rows).astype(np.intp))
        self.model = model
        self.data = data
        self.seed = seed
        self.units = independent_units(data)
        self.right = (model.class_indices(data.X) == data.y).astype(float)

    def loss_under(self, noise: Noise) -> Loss:
        """What noise on the readings costs. All levels scale the same draws, for a smooth curve."""
        draws = 1
        if noise.deviation.any():
            draws = int(np.clip(NOISY_ROWS // len(self.data), 1, MOST_DRAWS))
        rows = np.tile(np.arange(len(self.data)), draws)
        X = noise(self.data.X[rows], np.random.default_rng(self.seed))
        still_right = self.model.class_indices(X) == self.data.y[rows]
        return paired_loss(self.right[rows] - still_right, rows, self.units)

    def loss_of(self, other: Classifier) -> Loss:
        """What it costs to use another model on the same rows."""
        still_right = other.class_indices(self.data.X) == self.data.y
        return paired_loss(self.right - still_right, np.arange(len(self.data)), self.units)


def _default_signal(model: KernelModel | IntegerModel, data: Dataset) -> SignalLevels:
    signal = SignalLevels.of(data.X)
    if isinstance(model, IntegerModel):
        return replace(signal, low=model.training_low, high=model.training_high)
    return signal


@with_one_blas_thread
def study_robustness(
    model: KernelModel | IntegerModel,
    data: Dataset,
    sensor: Sensor | None = None,
    margin: float = DEFAULT_MARGIN,
    seed: int = 0,
    workers: Workers | None = None,
    signal: SignalLevels | None = None,
    most_rows: int = MOST_ROWS,
) -> Robustness:
    """Measure the accuracy that a finished model loses to noise and to coarse readings.

    Parameters
    ----------
    model : It is studied as it is, and nothing is trained. It must take rows, not recordings.
    data : Labelled rows with the model's features and classes, in its order. Rows that it was
        trained on flatter it.
    sensor : A real sensor's noise, which is tried at 1/4 to 8 times its size.
    margin : The points of accuracy that noise may cost, for the report's verdicts.
    seed : For the noise.
    workers : By default, one thread a core.
    signal : The spread that an SNR refers to, and the range that an ADC spans. By default both are
        the rows', except that an integer model gives its training range.
    most_rows : More rows are thinned out evenly to so many.

    Returns
    -------
    A study with the `accuracy` without added noise, and `declines` in this order: Gaussian noise
    (SNR in dB), an ADC (bits), for a real-valued model its rounded weights (bits), and the sensor
    if one is given. A decline has `losses` in points for its `source.levels`, and
    `decline.tolerance(margin).holds_to` is the harshest level that is shown to cost at most the
    margin, or None.
    """
    if isinstance(model, IntegerModel) and model.front_end:
        raise InputError(
            "a model of recordings takes samples, and a Dataset holds rows of features. For noise "
            "on the samples, use the command `slimsvm study noise`"
        )
    bench = Bench(model, data, seed, most_rows)
    return sweep_noise(
        bench, signal or _default_signal(model, data), sensor, margin=margin, workers=workers
    )


def sweep_noise(
    bench: Bench | SampleBench,
    signal: SignalLevels,
    sensor: Sensor | None = None,
    *,
    margin: float = DEFAULT_MARGIN,
    workers: Workers | None = None,
) -> Robustness:
    """Every level of every source of noise, on a bench. The rest is as for `study_robustness`."""
    check_margin(margin)
    workers = workers or Workers()
    model = bench.model
    sources = [NoiseSource.GAUSSIAN, NoiseSource.ADC]
    if isinstance(model, KernelModel):  # an integer model's weights are rounded already
        sources.append(NoiseSource.COEFFICIENTS)
    if sensor:
        sources.append(NoiseSource.SENSOR)

    def loss(source: NoiseSource, level: float) -> Loss:
        if source is NoiseSource.COEFFICIENTS:
            assert isinstance(model, KernelModel)
            assert isinstance(bench, Bench)
            return bench.loss_of(with_coarse_weights(model, level))
        if source is NoiseSource.SENSOR:
            assert sensor
            return bench.loss_under(sensor.noise(signal, level))
        return bench.loss_under(source.noise(signal, level))

    declines = [
        Decline(source, tuple(workers.map(partial(loss, source), source.levels)))
        for source in sources
    ]
    return Robustness(
        accuracy=float(bench.right.mean()),
        rows=len(bench.data),
        margin=margin,
        declines=tuple(declines),
    )

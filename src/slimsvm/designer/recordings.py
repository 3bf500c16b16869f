"""From training recordings to the chosen window, features and model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.episodes import Episodes
from slimsvm.data.noise import Noise, SignalLevels
from slimsvm.designer.anomaly import select_one_class
from slimsvm.designer.cost import Meter
from slimsvm.designer.covering import FeatureOffer
from slimsvm.designer.request import Request
from slimsvm.designer.selection import Selection, select_from
from slimsvm.designer.steering import check_enough_rows
from slimsvm.designer.teacher import Searched
from slimsvm.designer.window import (
    GLANCE,
    WindowTrial,
    choose_shortlist,
    choose_window,
    doubt_of,
    usual_shortlist,
    window_without_labels,
)
from slimsvm.limits import MOST_OPEN_WINDOWS, MOST_WINDOW
from slimsvm.model.front.front_end import FrontEnd
from slimsvm.runtime.arrays import Floats
from slimsvm.runtime.parallel import Workers, with_one_blas_thread
from slimsvm.signals.general import general_features
from slimsvm.signals.prices import prices_of
from slimsvm.signals.windows import Windowing, Windows
from slimsvm.train.scaling import Scaling
from slimsvm.tuning.search import Effort, Search, search

TRAINING_WINDOWS = 4000
EFFORT = Effort(
    rows=2000,
    folds=5,
    most_repeats=2,
    # Sizes are logarithms already, and the features share no unit.
    scalings=(Scaling.STANDARD, Scaling.CLIPPED),
    refines=True,
)
USUAL_C, USUAL_GAMMA = 4.0, 0.25
"""Gamma is in units of one over the number of features."""
DOUBT_OCTAVES = 3
"""A cell so far from the usual one must be better by a standard error."""
METERED_WINDOWS = 12


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordingSelection:
    """A selection whose rows are windows, with how they were made."""

    selection: Selection
    """Its rows have the whole pool of features, and so has its reference."""
    training: Episodes
    windowing: Windowing
    trials: list[WindowTrial]
    """Empty if the window was given."""
    signal: SignalLevels
    """The training samples' spread and range, to which levels of noise refer."""
    noise: Noise | None
    """What was added to the training samples."""


@with_one_blas_thread
def select_for_recordings(
    training: Episodes,
    request: Request,
    workers: Workers,
    *,
    whole: bool,
    check: Callable[[FrontEnd], object],
) -> RecordingSelection:
    """As `select`, with the window and the features chosen too. Each fold picks its own features.

    With `whole`, the chip takes int16 samples, and otherwise float ones. `check` may refuse the
    window as soon as it is known, before the rest of the work.
    """
    random = np.random.default_rng(request.seed)
    recordings = training.recordings
    signal = recordings.signal
    noise = signal.noise(request.snr, request.adc_bits) if request.is_noisy else None
    observed = replace(training, recordings=recordings.observed(noise, random))

    hop = request.hop.samples(recordings.rate) if request.hop else None
    trials: list[WindowTrial] = []
    longest = hop * MOST_OPEN_WINDOWS if hop else MOST_WINDOW
    if request.window:
        window = request.window.samples(recordings.rate)
    elif request.anomaly:
        window = window_without_labels(observed, longest)
    else:
        window, trials = choose_window(observed, longest, request.seed, workers, whole=whole)
    windowing = Windowing.fitted(observed.recordings, window, hop or window, whole=whole)
    windows = windowing.to_train(observed, TRAINING_WINDOWS, random, workers)
    check(windowing.front_end)
    meter = Meter.for_request(request, _metered(windows, window))
    meter = replace(meter, front_end=windowing.front_end)
    if request.anomaly:
        offer = _offer(windowing, windows.rows)
        selection = select_one_class(windows.rows, request, meter, workers, offer)
        windowing = replace(windowing, schema=selection.model.schema)
    else:
        bouts = len(recordings.bout_bounds) - 1
        selection = _classifier(
            windowing, windows.rows, bouts, request, meter=meter, random=random, workers=workers
        )
    return RecordingSelection(
        selection=selection,
        training=training,
        windowing=windowing,
        trials=trials,
        signal=signal,
        noise=noise,
    )


def _classifier(
    windowing: Windowing,
    rows: Dataset,
    bouts: int,
    request: Request,
    *,
    meter: Meter,
    random: np.random.Generator,
    workers: Workers,
) -> Selection:
    """It is shrunk from an SVM on a shortlist, and held up against one on the whole pool."""
    check_enough_rows(rows, request.priorities)
    rows = request.priorities.to_train(rows)
    usual = usual_shortlist(windowing, rows)
    shortlist = choose_shortlist(rows, usual, bouts, request.seed, workers)
    found = _steadied(search(rows, random, workers, EFFORT, shortlist), shortlist.count, bouts)
    teacher = replace(Searched.on(found, rows, request, workers), prices=shortlist.prices)
    offer = _offer(windowing, rows) if request.unknown else None
    selection = select_from(
        teacher, rows, request, meter=meter, random=random, workers=workers, offer=offer
    )
    on_whole_pool = search(rows, random, workers.silent(), GLANCE)
    on_whole_pool = _steadied(on_whole_pool, rows.X.shape[1], bouts)
    reference, _ = workers.call(lambda: on_whole_pool.fit(rows, random, workers))
    return replace(selection, reference=reference)


def _offer(windowing: Windowing, rows: Dataset) -> FeatureOffer:
    return FeatureOffer(
        features=general_features(windowing, rows.X), prices=prices_of(windowing.front_end.features)
    )


def _steadied(found: Search, features: int, bouts: int) -> Search:
    """With the cell that is best once each pays for its distance from the usual one.

    On a few bouts, the grid's very best cell is an extreme that was lucky. The price is in standard
    errors, so it fades as the bouts grow in number.
    """
    landscape = found.landscape
    c_octaves = np.log2(landscape.values / USUAL_C)[:, None]
    gamma_octaves = np.log2(landscape.gammas * features / USUAL_GAMMA)
    distances = (c_octaves**2 + gamma_octaves**2) / DOUBT_OCTAVES**2
    scores = landscape.error_rate + doubt_of(found.best.error, bouts) * distances
    (best,) = landscape.most_accurate(1, scores == np.nanmin(scores))
    return replace(found, best=best)


def _metered(windows: Windows, window: int) -> Floats:
    """[sample, channel] a few windows from all over the training recordings, end to end."""
    picks = np.linspace(0, len(windows.starts) - 1, METERED_WINDOWS).astype(np.intp)
    positions = windows.starts[picks, None] + np.arange(window)
    return np.asarray(windows.recordings.samples[positions.ravel()])

"""What noise on the samples costs a model of recordings."""

from __future__ import annotations

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.episodes import Episodes
from slimsvm.data.noise import Noise
from slimsvm.data.recordings import Recordings
from slimsvm.data.splits import independent_units
from slimsvm.model.classifier import Classifier
from slimsvm.model.front.front_end import FrontEnd
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.signals.windows import RUN_IN_WINDOWS, labelled_starts, with_run_in
from slimsvm.stats.comparison import Loss, paired_loss

MOST_SAMPLES = 400_000
"""Past so many, windows are thinned out."""
FEWEST_WINDOWS = 20


class SampleBench:
    """As `Bench`, with the noise added before the front end.

    Parameters
    ----------
    front_end, model : From samples to rows, and from those to classes.
    recordings : The test recordings.
    starts, rows : Their windows' first samples, and the windows' labels and groups.
    seed : For the noise.
    """

    def __init__(
        self,
        front_end: FrontEnd,
        model: Classifier,
        recordings: Recordings,
        *,
        starts: Ints,
        rows: Dataset,
        seed: int,
    ) -> None:
        if len(recordings.samples) > MOST_SAMPLES:
            room = MOST_SAMPLES // ((RUN_IN_WINDOWS + 1) * front_end.window)
            count = min(len(starts), max(FEWEST_WINDOWS, room))
            kept = np.linspace(0, len(starts) - 1, count).astype(np.intp)
            rows = rows.take(kept)
            recordings, starts = with_run_in(recordings, starts[kept], front_end.window)
        self.front_end = front_end
        self.model = model
        self.recordings = recordings
        self.starts = starts
        self.data = rows
        self.seed = seed
        self.right = self._right(recordings)

    def _right(self, recordings: Recordings) -> Floats:
        X = self.front_end.rows(recordings.samples, recordings.bounds, self.starts)
        return np.asarray(self.model.class_indices(X) == self.data.y, np.float64)

    def loss_under(self, noise: Noise) -> Loss:
        """What it costs. All levels scale the same draws, for a smooth curve."""
        noisy = self.recordings.observed(noise, np.random.default_rng(self.seed))
        lost = self.right - self._right(noisy)
        return paired_loss(lost, np.arange(len(lost)), independent_units(self.data))


def sample_bench(model: IntegerModel, episodes: Episodes, seed: int) -> SampleBench:
    """For a model of recordings, on every window of these that has one label."""
    recordings = episodes.recordings
    front_end = model.front_end
    assert front_end is not None
    front_end.samples(recordings.samples)  # which refuses what the chip could not be given
    starts = labelled_starts(front_end, recordings)
    if episodes.bouts is None:
        episodes = episodes.drifting_as(recordings)
    rows = episodes.of_windows(starts, front_end.window, model.schema)
    return SampleBench(front_end, model.of_rows, recordings, starts=starts, rows=rows, seed=seed)

"""Finding recordings that were cut from the same samples."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimsvm.data.recordings import Recordings, Samples
from slimsvm.runtime.arrays import Bools

RUN = 64
"""So many equal samples in a row are no accident..."""
FEWEST_DISTINCT = 32
"""...if so many of them differ. A quiet or coarsely rounded signal does repeat itself."""


def overlapping(first: Recordings, second: Recordings) -> tuple[Bools, Bools]:
    """[recording] of each, whether it shares a stretch of samples with one of the other.

    The second's runs are taken end to end, and looked for at every position of the first.
    """
    ours = _run_hashes(_sample_hashes(first.samples))
    samples = _sample_hashes(second.samples)
    starts = np.concatenate(
        [
            np.arange(start, end - RUN + 1, RUN)
            for start, end in zip(second.bounds, second.bounds[1:], strict=False)
        ]
    )
    runs = np.sort(samples[starts[:, None] + np.arange(RUN)], axis=1)
    starts = starts[1 + np.count_nonzero(np.diff(runs), axis=1) >= FEWEST_DISTINCT]
    theirs = _run_hashes(samples)[starts]
    found = np.flatnonzero(pd.Index(ours).isin(theirs))
    repeated = starts[np.isin(theirs, ours[found])]
    return (
        np.isin(np.arange(len(first)), first.recording_of(found)),
        np.isin(np.arange(len(second)), second.recording_of(repeated)),
    )


def _sample_hashes(samples: Samples) -> NDArray[np.uint64]:
    return np.asarray(pd.util.hash_pandas_object(pd.DataFrame(samples), index=False))


def _run_hashes(samples: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """[start] the sum, modulo 2^64, of the hashes of a run's pairs of neighbours."""
    pairs = pd.util.hash_array(3 * samples[:-1] + samples[1:])
    sums = np.cumsum(np.r_[np.uint64(0), pairs])
    return np.asarray(sums[RUN - 1 :] - sums[: 1 - RUN])

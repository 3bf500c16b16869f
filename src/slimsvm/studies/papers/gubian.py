"""The experiments of Gubian, Boni and Petri (2006), on the data that ships with the package."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.labelled import read_dataset
from slimsvm.data.splits import balanced_split, split_weights
from slimsvm.runtime.parallel import Workers
from slimsvm.studies.noise import NoiseStudy, study_noise
from slimsvm.studies.noise_sources import NoiseSource
from slimsvm.studies.paper_grid import Exploration, PaperGrid, explore

FLOAT_GLASS = ("1", "3")
"""Float-processed windows, of buildings and of vehicles. All other glass is the second class."""


@dataclass(frozen=True, eq=False)
class UncertaintyReproduction:
    landscape: Exploration
    """Ionosphere's, on the first split."""
    ionosphere: NoiseStudy
    glass: NoiseStudy


def reproduce_uncertainty(workers: Workers | None = None) -> UncertaintyReproduction:
    workers, random = workers or Workers(), np.random.default_rng(0)
    ionosphere, glass = (
        read_dataset(f"example:{name}", ColumnOptions(independent=True))
        for name in ("ionosphere", "glass")
    )
    other = ~np.isin(glass.schema.labels_of(glass.y), FLOAT_GLASS)
    glass = replace(
        glass, schema=replace(glass.schema, labels=("float", "other")), y=other.astype(np.intp)
    )
    split = balanced_split(ionosphere, random)
    weighted = replace(ionosphere, weights=split_weights(ionosphere, split))
    return UncertaintyReproduction(
        explore(weighted, ionosphere.X, split, PaperGrid(), random, workers),
        study_noise(ionosphere, workers=workers),
        study_noise(glass, workers=workers, sources=[NoiseSource.GAUSSIAN]),
    )

"""The experiments of Gubian, Boni and Petri (2006), on the data that ships with the package."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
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
    """What the paper's figures 1 and 2 show."""

    landscape: Exploration
    """Ionosphere's, on the first split."""
    ionosphere: NoiseStudy
    glass: NoiseStudy


def _example(name: str) -> Dataset:
    """The paper splits its rows at random."""
    return read_dataset(f"example:{name}", ColumnOptions(independent=True))


def _two_class_glass() -> Dataset:
    glass = _example("glass")
    is_other = ~np.isin(glass.schema.labels_of(glass.y), FLOAT_GLASS)
    schema = replace(glass.schema, labels=("float", "other"))
    return replace(glass, schema=schema, y=is_other.astype(np.intp))


def reproduce_uncertainty(workers: Workers | None = None) -> UncertaintyReproduction:
    """Ionosphere's grid, and the noise studies of ionosphere and glass."""
    workers = workers or Workers()
    random = np.random.default_rng(0)
    ionosphere = _example("ionosphere")
    split = balanced_split(ionosphere, random)
    weighted = replace(ionosphere, weights=split_weights(ionosphere, split))
    return UncertaintyReproduction(
        landscape=explore(
            weighted, ionosphere.X, split, grid=PaperGrid(), random=random, workers=workers
        ),
        ionosphere=study_noise(ionosphere, workers=workers),
        glass=study_noise(_two_class_glass(), workers=workers, sources=[NoiseSource.GAUSSIAN]),
    )

"""The forms in which the public verbs take rows and models."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from slimsvm.api.saved import SavedDesign
from slimsvm.errors import InputError, option
from slimsvm.importers.files import open_model
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel

PathLike = str | os.PathLike[str]
Files = PathLike | Sequence[PathLike]
Model = KernelModel | IntegerModel


def as_paths(files: object, name: str) -> list[Path]:
    """One path or several, given for the parameter `name`."""
    paths: Sequence[Any] = files if isinstance(files, list | tuple) and files else [files]
    if not all(isinstance(each, str | os.PathLike) for each in paths):
        raise InputError(
            f"{option(name)} cannot be of type {type(files).__name__}. Give paths, or for arrays "
            "and data frames use slimsvm.Dataset.from_arrays or slimsvm.Recordings.from_arrays"
        )
    return [Path(each) for each in paths]


def as_model(model: PathLike | Model | Any, scale_file: PathLike | None = None) -> Model:
    """A model, from itself, its file, its design's folder, or a fitted scikit-learn estimator."""
    if isinstance(model, str | os.PathLike):
        path = SavedDesign.read(Path(model)).model_file if os.path.isdir(model) else Path(model)
        return open_model(path, None if scale_file is None else Path(scale_file))
    if scale_file is not None:
        raise InputError(f"{option('scale_file')} goes with the file of a LIBSVM model")
    if isinstance(model, KernelModel | IntegerModel):
        return model
    from slimsvm.importers.scikit import from_sklearn  # slow to import

    return from_sklearn(model)


def as_names(columns: Sequence[str | int] | int) -> list[str]:
    """Columns or labels as text. One may be given without a list."""
    return [str(columns)] if isinstance(columns, str | int) else [str(each) for each in columns]

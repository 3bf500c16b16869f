"""Opening a model file of whichever kind."""

from __future__ import annotations

from pathlib import Path

from slimsvm.errors import InputError, option
from slimsvm.model.file import parse
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.files import read_limited

_PICKLE_SUFFIXES = ".pkl", ".pickle", ".joblib", ".sav"
_PICKLE_START = b"\x80"
_FIRST_KEY_BYTES = 30
"""LIBSVM's files start with svm_type, and LIBLINEAR's with solver_type."""


def open_model(path: Path, scale_file: Path | None = None) -> KernelModel | IntegerModel:
    """The model in a slimsvm or LIBSVM file, which is told by its content. A pickle is refused.

    `scale_file` is svm-scale's range file, for a LIBSVM model alone.
    """
    content = read_limited(path)
    if content.startswith(_PICKLE_START) or path.suffix.lower() in _PICKLE_SUFFIXES:
        raise InputError(
            f"{path} is a pickle, which could run any code, so it is not loaded. In Python, call "
            "slimsvm.from_sklearn(fitted).save('model.json')"
        )
    if b"_type " in content[:_FIRST_KEY_BYTES]:
        from slimsvm.importers.libsvm import from_libsvm

        return from_libsvm(path, scale_file)
    if scale_file:
        raise InputError(f"{option('scale_file')} goes with a LIBSVM model, which {path} is not")
    return parse(content, path)

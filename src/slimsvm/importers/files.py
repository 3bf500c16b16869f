"""Opening whichever kind of model file the command line is given."""

from __future__ import annotations

from pathlib import Path

from slimsvm.errors import InputError
from slimsvm.importers.libsvm import from_libsvm
from slimsvm.model.file import parse
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.files import read_limited

_PICKLES = ".pkl", ".pickle", ".joblib", ".sav"


def open_model(path: Path, scale_file: Path | None = None) -> KernelModel | IntegerModel:
    content = read_limited(path)
    if content.startswith(b"\x80") or path.suffix.lower() in _PICKLES:
        raise InputError(
            f"{path} is a pickle, which could run any code, so it is not loaded. In Python, call "
            "slimsvm.from_sklearn(fitted).save('model.json')"
        )
    if b"_type " in content[:30]:
        return from_libsvm(path, scale_file)
    if scale_file:
        raise InputError(f"--scale-file goes with a LIBSVM model, which {path} is not")
    return parse(content, path)

"""When two labels, or two groups' names, are the same although they are spelled differently."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from slimsvm.data.schema import Label
from slimsvm.errors import InputError
from slimsvm.runtime.arrays import Ints

_TRUTH = {"false": 0.0, "true": 1.0}


def meaning(label: Label) -> float | str:
    """Its value if it is a number or a truth value, so that "1.0" is 1 and "TRUE"; else itself."""
    text = str(label).strip()
    try:
        return float(text)
    except ValueError:
        return _TRUTH.get(text.lower(), text)


def class_indices(found: Sequence[Label], labels: Sequence[Label], where: object) -> Ints:
    """For each label found in `where`, its index among a model's `labels`."""
    known: dict[object, int] = {meaning(label): at for at, label in enumerate(labels)}
    known |= {str(label): at for at, label in enumerate(labels)}
    classes = [known.get(str(label), known.get(meaning(label))) for label in found]
    if None in classes:
        unknown = found[classes.index(None)]
        raise InputError(f"{where} has the label {unknown!r}, which no training row has")
    return np.array(classes)

"""When two labels, or two groups' names, are the same although they are spelled differently."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from slimsvm.data.schema import Label
from slimsvm.errors import InputError
from slimsvm.limits import MOST_CLASSES
from slimsvm.runtime.arrays import Ints

_TRUTH = {"false": 0.0, "true": 1.0}


def meaning(label: Label) -> float | str:
    """Its value if it is a number or a truth value, so that "1.0" is 1 and "TRUE"; else itself."""
    text = str(label).strip()
    try:
        return float(text)
    except ValueError:
        return _TRUTH.get(text.lower(), text)


def _places(found: Sequence[Label], labels: Sequence[Label]) -> list[int | None]:
    known: dict[object, int] = {meaning(label): at for at, label in enumerate(labels)}
    known |= {str(label): at for at, label in enumerate(labels)}
    return [known.get(str(label), known.get(meaning(label))) for label in found]


def with_new_labels(found: Sequence[Label], labels: Sequence[Label], where: object) -> list[Label]:
    """A model's `labels`, and after them those found in `where` that it lacks."""
    new = [label for label, at in zip(found, _places(found, labels), strict=True) if at is None]
    if len(new) > MOST_CLASSES:
        raise InputError(
            f"{where} has {len(new):,} labels that the model lacks, such as {new[0]!r}: too many "
            "for classes"
        )
    return [*labels, *new]


def class_indices(found: Sequence[Label], labels: Sequence[Label], where: object) -> Ints:
    """For each label found in `where`, its index among a model's `labels`."""
    classes = _places(found, labels)
    if None in classes:
        unknown = found[classes.index(None)]
        raise InputError(f"{where} has the label {unknown!r}, which no training row has")
    return np.array(classes)

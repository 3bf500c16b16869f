"""Which labels are normal, in the data of a one-class model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.recordings import Recordings
from slimsvm.data.schema import ONE_CLASS_LABELS, Label
from slimsvm.data.spelling import meaning
from slimsvm.errors import InputError, option
from slimsvm.runtime.arrays import Bools

Labelled = Dataset | Recordings
_NORMAL = ONE_CLASS_LABELS[0]
_MOST_LISTED = 20


def normal_labels(
    data: Labelled, test: Labelled | None, normal: Sequence[str]
) -> tuple[Label, ...]:
    """The labels that count as normal, in the training data and in the test data.

    It is quick, and raises InputError where the user must say more, so call it before the work.

    Parameters
    ----------
    data, test : Each with its own labels. Data that had none has the one label "normal".
    normal : Those that the user named.
    """
    trained = present_labels(data)
    tested = [] if test is None else present_labels(test)
    every = [*trained, *(label for label in tested if not is_among(label, trained))]
    for name in normal:
        if not is_among(name, every):
            raise InputError(
                f"{option('normal', name)}: the data has no such label. It has "
                f"{listed_labels(every)}"
            )
    unlabelled = trained == [_NORMAL] or (isinstance(data, Recordings) and data.all_normal)
    if unlabelled or (len(trained) == 1 and not normal):
        chosen = trained
    elif normal:
        chosen = [label for label in trained if is_among(label, normal)]
    else:
        raise InputError(
            f"the data has the labels {listed_labels(trained)}. Name each that is normal with "
            f"{option('normal')}; the others then serve only to test on"
        )
    if not chosen:
        raise InputError(
            f"no training data has a label that {option('normal')} names. It has "
            f"{listed_labels(trained)}"
        )

    found = [*chosen, *(label for label in tested if is_among(label, normal))]
    if _NORMAL in tested and _NORMAL not in trained:
        found.append(_NORMAL)
    if tested == [_NORMAL] and _NORMAL not in found:
        raise InputError(
            f"all test data counts as {_NORMAL!r}, but in the training data that is the label of "
            f"anomalies: give {option('normal', _NORMAL)} too, or label the test data"
        )
    others = [label for label in tested if not is_among(label, found)]
    _check_letter_case([label for label in others if label not in trained], found)
    if unlabelled and tested and others == tested and not normal:
        raise InputError(
            f"the training data counts as {listed_labels(trained)}, and the test data has other "
            f"labels: {listed_labels(tested)}. Name each of these that is normal, the training "
            f"data's too, with {option('normal')}"
        )
    return tuple(dict.fromkeys(found))


def _check_letter_case(others: Sequence[Label], found: Sequence[Label]) -> None:
    """Test rows labelled OK would count as missed anomalies, where those labelled ok trained."""
    folded = {str(label).casefold(): label for label in found}
    for label in others:
        if (meant := folded.get(str(label).casefold())) is not None:
            both = f"{option('normal', str(meant))} {option('normal', str(label))}"
            raise InputError(
                f"the test data has the label {label!r}, which may be a slip for {meant!r}. "
                f"Correct it, or give {both} if it is normal too"
            )


def labels_of(data: Labelled) -> tuple[Label, ...]:
    """Those that its `y` indexes."""
    return data.schema.labels if isinstance(data, Dataset) else data.labels


def present_labels(data: Labelled) -> list[Label]:
    """Those that have rows or samples, and so without the one that pads a lone label."""
    labels = labels_of(data)
    return [labels[at] for at in np.flatnonzero(np.bincount(data.y))]


def is_among(label: Label, labels: Sequence[Label]) -> bool:
    """By spelling, or by value as 1 and "1.0" are."""
    return any(str(label) == str(other) or meaning(label) == meaning(other) for other in labels)


def is_normal(data: Labelled, normal: Sequence[Label]) -> Bools:
    """[row] or [sample], whether its label is one of these."""
    return np.asarray(np.array([is_among(label, normal) for label in labels_of(data)])[data.y])


def listed_labels(labels: Sequence[Label]) -> str:
    """The first few, for a message."""
    more = f" and {len(labels) - _MOST_LISTED:,} more" if len(labels) > _MOST_LISTED else ""
    return ", ".join(repr(str(label)) for label in labels[:_MOST_LISTED]) + more

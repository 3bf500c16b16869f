"""What the names of files and folders say, where the model is of one class.

A classifier's files must name their classes. Those of a one-class model often name nothing, as
day1.csv or 0001.wav do, so a name is a label only where something shows that it is one.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from slimsvm.data.one_class import is_among, listed_labels
from slimsvm.data.schema import ONE_CLASS_LABELS, Label
from slimsvm.errors import option

MOST_STATES = 20
"""More different names than this are those of recordings, and not of a machine's states."""
_NORMAL = ONE_CLASS_LABELS[0]


@dataclass(frozen=True)
class FileNames:
    """The labels that a classifier would take from some files."""

    texts: Sequence[str]
    """[file]"""
    named_by: str
    """Either "files" or "folders"."""
    folders: Sequence[str]
    """The distinct names of those that hold the files."""


@dataclass(frozen=True)
class NamedFiles:
    """Each file's label, with a sentence on where the labels come from."""

    texts: Sequence[str]
    note: str
    all_normal: bool = False


def one_class_names(
    names: FileNames, normal: Sequence[str], trained: Sequence[Label] | None
) -> NamedFiles:
    """The labels of training files, or of test files if the `trained` labels are given."""
    known = [*normal, *(trained or ())]
    texts = _as_known(names.texts, known)
    by_names = f"The labels are the names of the {names.named_by}."
    if names.named_by == "folders" or any(is_among(text, known) for text in texts):
        return NamedFiles(texts, by_names)
    if is_among(names.folders[0], known):
        return NamedFiles([names.folders[0]] * len(texts), "The label is the name of the folder.")

    kinds = [_unnumbered(text) for text in names.texts]
    distinct = sorted({*kinds})
    # LABEL.1.csv and LABEL.2.csv spell their label out, and day1.csv and day2.csv do not.
    spelled_out = len({*names.texts}) < len(names.texts)
    if len(distinct) > MOST_STATES or (len(distinct) == 1 and not spelled_out):
        note = "There are no labels, so all samples count as normal."
        return NamedFiles([_NORMAL] * len(texts), note)
    if normal or trained or len(distinct) == 1:
        return NamedFiles(texts, by_names)
    if any(kind.casefold() == _NORMAL for kind in distinct):
        return NamedFiles(texts, by_names)  # the others are hardly normal too, so it is asked
    note = (
        f"All files count as normal: {listed_labels(distinct)}. If some hold faults, name the "
        f"others with {option('normal')}."
    )
    return NamedFiles(kinds, note, all_normal=True)


def _as_known(texts: Sequence[str], known: Sequence[Label]) -> list[str]:
    """Names lose their numbers where that makes them known labels, or where they are many."""
    many = len({*texts}) > MOST_STATES

    def label(text: str) -> str:
        if is_among(text, known):
            return text
        kind = _unnumbered(text)
        return kind if many or is_among(kind, known) else text

    return [label(text) for text in texts]


def _unnumbered(name: str) -> str:
    """A name that is only a number becomes the word "numbered"."""
    return re.sub(r"[ _-]*\d+", "", name).strip(" _-") or "numbered"

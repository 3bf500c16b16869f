"""Labels that stand in no column, and the folders that may be subjects."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.column import Column
from slimsvm.data.read.files import Files
from slimsvm.data.read.labels import Labels, doubtful_labels
from slimsvm.data.read.recordings.normal_names import FileNames, one_class_names
from slimsvm.data.read.recordings.wanted import Wanted
from slimsvm.data.schema import Label
from slimsvm.data.spelling import class_indices, meaning, with_new_labels
from slimsvm.errors import InputError, option
from slimsvm.limits import MOST_CLASSES
from slimsvm.runtime.arrays import Ints

_MANY_NUMBERED = 20
"""More files than this, whose names differ by a number, are not a class each."""
_ADVICE = "Put each class in a folder of its own, or name the files LABEL.1.csv, LABEL.2.csv, ..."


def _class_folders(files: Files) -> list[tuple[str, ...]]:
    """Each file's folders. Those of walk/csv/1.csv and run/csv/1.csv end with the class."""
    folders = [file.folders for file in files.files]
    if len({*folders}) > 1 and len({each[-1] for each in folders}) == 1 and _one_stem_apart(files):
        return [each[:-1] for each in folders]
    return folders


def _one_stem_apart(files: Files) -> bool:
    """Whether the files' names differ by numbers alone."""
    return len({re.sub(r"\d+", "", stem) for stem in _stems(files)}) == 1


def _stems(files: Files) -> list[str]:
    return [file.path.name.partition(".")[0] for file in files.files]


def are_numbered(files: Files) -> bool:
    """Whether folders and names differ by numbers alone, as those of parts or subjects do."""
    folders = {re.sub(r"\d+", "", each[-1]) for each in _class_folders(files)}
    return len(folders) == 1 and _one_stem_apart(files)


def _composed(names: Sequence[str]) -> list[str]:
    """macOS stores an accent apart from its letter."""
    return [unicodedata.normalize("NFC", name) for name in names]


def file_labels(files: Files, wanted: Wanted | None) -> tuple[list[str], str]:
    """Each file's label, and what those are: its folder if there are several, else its name.

    Test files may all be of one class, so for them the other rule holds if it alone gives classes.
    """
    folders = _composed([each[-1] for each in _class_folders(files)])
    rules = [(folders, "folders"), (_composed(_stems(files)), "files")]
    if len({*folders}) == 1:
        rules.reverse()
    if wanted and wanted.labels:
        classes = {*map(meaning, wanted.labels)}
        whole = [rule for rule in rules if {*map(meaning, rule[0])} <= classes]
        rules = whole or [rule for rule in rules if {*map(meaning, rule[0])} & classes] or rules
    return rules[0]


def outer_folders(files: Files, named_by: str) -> list[str]:
    """For each file, the folder above the one that is its label, which may be a subject."""
    depth = -1 if named_by == "folders" else None
    return ["/".join(each[:depth][-1:]) for each in _class_folders(files)]


def name_labels(
    files: Files, numbers: Ints, options: ColumnOptions, wanted: Wanted | None
) -> tuple[Labels, str]:
    """The classes of rows from the files with these indices, and what names them."""
    present = np.flatnonzero(np.bincount(numbers))
    texts, named_by = file_labels(files, wanted)
    texts = [texts[at] for at in present]
    if options.anomaly and (wanted is None or wanted.labels):
        folders = {each[-1] for each in _class_folders(files)}
        given = FileNames(texts, named_by, _composed([*folders]))
        named = one_class_names(given, options.normal, wanted.labels if wanted else None)
        labels = text_labels(
            named.texts, lambda at: str(files.files[present[at]].path), options, wanted
        )
        y = labels.y[np.searchsorted(present, numbers)]
        return Labels(y, labels.names, notes=(named.note,), all_normal=named.all_normal), named_by
    if wanted is None:
        distinct = {*texts}
        kinds = {re.sub(r"\d+", "", text) for text in distinct}
        numbered = len(distinct) > max(_MANY_NUMBERED, 2 * len(kinds), len(texts) / 2)
        if numbered or len(distinct) == 1:
            found = f"{len(distinct):,} classes, such as" if numbered else "only the class"
            raise InputError(
                f"with no label column in {files.path}, the names of the {named_by} are the "
                f"labels, and they give {found} {texts[0]!r}. {_ADVICE}"
            )
    labels = text_labels(texts, lambda at: str(files.files[present[at]].path), options, wanted)
    note = f"The labels are the names of the {named_by}."
    y = labels.y[np.searchsorted(present, numbers)]
    return Labels(y, labels.names, notes=() if wanted else (note,)), named_by


def text_labels(
    texts: Sequence[str],
    place: Callable[[int], str],
    options: ColumnOptions,
    wanted: Wanted | None,
) -> Labels:
    """The classes of captures or files, checked and ordered as those of a table's rows are.

    `place` names the capture or file with an index, for a message.
    """
    if wanted and wanted.labels is None:
        return Labels(np.zeros(len(texts), np.intp), ())
    column = Column.of_texts("class", pd.Series(texts, dtype=object), named=False)
    if (blank := np.isnan(column.values)).any():
        raise InputError(f"{place(int(blank.argmax()))} has no label")
    y, names = column.values.astype(np.intp), column.value_names()
    if wanted and wanted.labels and not options.anomaly:
        firsts = np.unique(y, return_index=True)[1]
        known: Sequence[Label] = wanted.labels
        if options.new_labels:
            known = with_new_labels(names, known, place(0))
        classes = [
            class_indices([name], known, place(first))[0]
            for name, first in zip(names, firsts, strict=True)
        ]
        return Labels(np.array(classes)[y], tuple(map(str, known)))

    if len(names) > MOST_CLASSES or (len(names) == 1 and not options.anomaly):
        found = f"only the class {names[0]!r}" if len(names) == 1 else f"{len(names):,} classes"
        raise InputError(
            f"{place(0)} and the other recordings have {found}: a classifier needs 2 to "
            f"{MOST_CLASSES}"
        )
    for number, doubt in () if options.exact_labels else doubtful_labels(y, names):
        raise InputError(
            f"{place(int(np.argmax(y == number)))}: the label {names[number]!r} {doubt}. Correct "
            f"it, or give {option('exact_labels', True)} if it is a class"
        )
    return Labels(y, names)

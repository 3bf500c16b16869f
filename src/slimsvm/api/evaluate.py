"""Scoring a saved model on new labelled data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from slimsvm.api.inputs import Files, Model, PathLike, as_names, as_paths
from slimsvm.api.opened import Opened
from slimsvm.api.predict import recordings_for
from slimsvm.api.provenance import Data, checksum
from slimsvm.data.dataset import Dataset
from slimsvm.data.dependence import examined
from slimsvm.data.episodes import Episodes
from slimsvm.data.one_class import is_among, labels_of, listed_labels, present_labels
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.tables import read_test_tables
from slimsvm.data.recordings import Recordings
from slimsvm.data.schema import ONE_CLASS_LABELS, Label, padded_labels
from slimsvm.data.spelling import with_new_labels
from slimsvm.errors import InputError, option
from slimsvm.evidence.evaluation import Scored
from slimsvm.evidence.one_class_joining import joined_episodes, joined_rows
from slimsvm.lower.units import check_units_to_predict
from slimsvm.model.integer_model import IntegerModel
from slimsvm.report.evaluation import Evaluation


def evaluate(
    model: PathLike | Model | Any,
    data: Files | Dataset | Recordings,
    options: ColumnOptions | None = None,
    *,
    normal: Sequence[str | int] | str | int = (),
    scale_file: PathLike | None = None,
    jobs: int | None = None,
) -> Evaluation:
    """Score a model on labelled data, and find the features that have drifted from training.

    This is `slimsvm evaluate`. Nothing is trained. It cannot know which rows the model has seen,
    and those flatter it.

    Parameters
    ----------
    model : A model, its file, a design's folder, or a fitted scikit-learn SVM or pipeline.
    data : A file, a folder, a zip or a list of those; or a `Dataset` or `Recordings`. Features and
        channels go by name where both sides have names. A label that the model lacks is counted,
        as wrong.
    options : What is known of the files' columns, such as `ColumnOptions(group="subject")`.
    normal : For a one-class model, the labels that are normal. All others are anomalies.
    scale_file : svm-scale's ranges, for a LIBSVM file.
    jobs : How many cores to use, by default all.

    Returns
    -------
    The figures of `slimsvm evaluate --json`, by attribute or by key: `accuracy`, `interval`,
    `recall`, `confusion`, `flagged`, `drift` and more.

    Examples
    --------
    >>> found = slimsvm.evaluate("slimsvm-out", "field.csv")
    >>> found.accuracy, [each.feature for each in found.drift]
    """
    opened = Opened.of(model, scale_file=scale_file)
    model = opened.model
    options = options or ColumnOptions()
    if isinstance(data, Data):
        options.refuse_those_about_files()
    one_class = (model.source if isinstance(model, IntegerModel) else model).one_class
    named = [*options.normal, *as_names(normal)]
    if named and not one_class:
        raise InputError(f"{option('normal')} is for a one-class model, and this is a classifier")
    options = replace(options, anomaly=one_class, normal=named, new_labels=True)
    read: Data
    if isinstance(model, IntegerModel) and model.front_end:
        read = _recordings(model, data, options)
        scored = _score_recordings(model, read, options, jobs)
    else:
        read = _rows(model, data, options)
        scored = _score_rows(model, read, options, jobs)
    return Evaluation.of(scored, _seen_note(opened, data, read))


def _rows(model: Model, data: Files | Data, options: ColumnOptions) -> Dataset:
    if isinstance(data, Recordings):
        raise InputError("this model takes rows of features, not recordings")
    if isinstance(data, Dataset):
        schema = model.fixed_width(data.X).schema
        rows = data.conformed(replace(schema, labels=_classes(model, data, options)))
        return examined(rows, independent=options.independent, ordered=options.ordered)
    # Of the training rows, only their columns are known.
    none = np.empty(0, np.intp)
    X = np.empty((0, len(model.schema.features)))
    training = Dataset(model.schema, X, none, np.empty(0), group_column=options.group)
    return read_test_tables(as_paths(data, "data"), training, options)


def _recordings(model: IntegerModel, data: Files | Data, options: ColumnOptions) -> Recordings:
    front_end = model.front_end
    assert front_end is not None
    if isinstance(data, Dataset):
        raise InputError("this model takes samples, and a Dataset holds rows: give Recordings")
    if not isinstance(data, Recordings):
        return recordings_for(model, as_paths(data, "data"), options, labelled=True)
    labels = _classes(model, data, options)
    return data.conformed(front_end.channels, labels, named=front_end.named, rate=front_end.rate)


def _classes(model: Model, data: Data, options: ColumnOptions) -> tuple[Label, ...]:
    """Those that data in memory is to have, as the readers give them to a file's."""
    if options.anomaly:
        return padded_labels(labels_of(data))
    return tuple(with_new_labels(present_labels(data), model.schema.labels, "the data"))


def _score_rows(model: Model, rows: Dataset, options: ColumnOptions, jobs: int | None) -> Scored:
    check_units_to_predict(model, rows.X)
    if not options.anomaly:
        _check_some_label_is_known(model, rows)
        return Scored.of_rows(model, rows, None, jobs)
    return Scored.of_rows(model, *joined_rows([rows], _normal_labels(rows, options)), jobs)


def _score_recordings(
    model: IntegerModel, recordings: Recordings, options: ColumnOptions, jobs: int | None
) -> Scored:
    recordings = replace(recordings, labels=padded_labels(recordings.labels))
    episodes = Episodes.of(recordings, independent=options.independent, ordered=options.ordered)
    if episodes.bouts is None:
        episodes = episodes.drifting_as(recordings)
    if not options.anomaly:
        _check_some_label_is_known(model, recordings)
        return Scored.of_recordings(model, episodes, None, jobs)
    normal = _normal_labels(recordings, options)
    return Scored.of_recordings(model, *joined_episodes(episodes, [], normal), jobs)


def _check_some_label_is_known(model: Model, data: Data) -> None:
    """Only a model that can answer "unknown" has anything to show on new labels alone."""
    if data.y.min() < model.rule.classes or (isinstance(model, IntegerModel) and model.guard):
        return
    raise InputError(
        f"the data has the labels {listed_labels(present_labels(data))}, and none is one of the "
        f"model's: {listed_labels(model.schema.labels)}. Rename them, or name the right column "
        f"with {option('label')}"
    )


def _normal_labels(data: Data, options: ColumnOptions) -> list[Label]:
    """A one-class model does not know what its training data called the normal rows."""
    found = present_labels(data)
    normal, anomaly = ONE_CLASS_LABELS
    if not (options.normal or is_among(normal, found) or found == [anomaly]):
        raise InputError(
            f"the data has the labels {listed_labels(found)}. Name each that is normal with "
            f"{option('normal')}; the others then count as anomalies"
        )
    return [*options.normal, normal]


def _seen_note(opened: Opened, data: Files | Data, read: Data) -> list[str]:
    origin = opened.design and opened.design.provenance
    if not origin or origin.data_sha256 != checksum(data, read):
        return []
    return ["This is the data that the model was designed from, so these figures flatter it."]

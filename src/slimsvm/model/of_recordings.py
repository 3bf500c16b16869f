"""Making a model of recordings out of a model of their features."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.front.front_end import FrontEnd
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Ints


def with_front_end(model: IntegerModel, front_end: FrontEnd) -> IntegerModel:
    """The model that takes samples, and keeps only the features that `model` reads.

    Parameters
    ----------
    model : A model of rows.
    front_end : Its features are those of the model's schema, one to one.
    """
    if len(front_end.features) != len(model.schema.features):
        raise InputError("the front end needs one feature for each of the model's")
    used = model.read_features
    return replace(_on_features(model, used), front_end=front_end.keeping(used.tolist()))


def _on_features(model: IntegerModel, used: Ints) -> IntegerModel:
    """The same model, for rows that hold only these features."""
    places = {feature: place for place, feature in enumerate(used.tolist())}
    renumbered = np.array([places[feature] for feature in model.encoder.features.tolist()])
    names = tuple(model.schema.features[feature] for feature in used)
    source = replace(
        model.source,
        schema=replace(model.schema, features=names),
        input_map=replace(model.source.input_map, features=renumbered),
    )
    return replace(
        model,
        source=source,
        encoder=replace(model.encoder, features=renumbered),
        training_low=model.training_low[used],
        training_high=model.training_high[used],
        guard=model.guard and _on_features(model.guard, used),
    )

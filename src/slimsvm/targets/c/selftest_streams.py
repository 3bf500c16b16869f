"""What the self-test of a model of recordings holds: recipes for streams, and their checksums."""

from __future__ import annotations

import numpy as np

from slimsvm.model.answers import Decisions
from slimsvm.model.c_arrays import CRecords
from slimsvm.model.encoder import float_bits
from slimsvm.model.front.front_end import FrontEnd
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Ints
from slimsvm.targets import streams
from slimsvm.targets.c.results import result_table

_ORDINARY_STREAMS = 6
_FACTOR = 16777619
"""Odd, so that no single wrong number leaves a checksum as it was."""
_MODULUS = 2**32


def answer_table(model: IntegerModel, decisions: Decisions) -> Ints:
    """[decision, column] the deciding sample's position, the result, features and scores."""
    assert model.front_end
    positions = decisions.starts + model.front_end.window - 1
    scores = model.in_batches(model.score_batch, decisions.rows)
    features = decisions.rows.astype(np.int64)
    results = result_table(decisions, decisions.flags)
    return np.column_stack([positions, results, features, scores])


def _checksum(numbers: Ints) -> int:
    checksum = 0
    for number in numbers.ravel().tolist():
        checksum = (checksum * _FACTOR + number) % _MODULUS
    return checksum


def selftest_values(model: IntegerModel, front_end: FrontEnd) -> dict[str, object]:
    """What front/selftest.c.jinja sees."""
    ordinary = streams.ordinary_streams(model, front_end, _ORDINARY_STREAMS)
    recipes = [*ordinary, *streams.EXTREME_STREAMS]
    length = streams.stream_length(front_end)
    checksums = [
        _checksum(answer_table(model, model.decisions(recipe.samples(front_end.sampler, length))))
        for recipe in recipes
    ]
    middle, reach, step = streams.scales(front_end.sampler)
    scales = {"middle": middle, "reach": reach, "step": float_bits(step)}
    if front_end.sampler.whole:
        del scales["step"]
    return {
        "front": front_end,
        "streams": streams,
        "tests": list(zip(recipes, checksums, strict=True)),
        "length": length,
        "factor": _FACTOR,
        "scales": CRecords("test_scales", scales),
    }

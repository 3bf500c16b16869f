"""What the self-test of a model of rows holds: rows of floats and of integers, and answers."""

from __future__ import annotations

import numpy as np

from slimsvm.model.encoder import float_bits
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats
from slimsvm.targets.probes import stored_rows, whole_rows

SELFTEST_BYTES = 6000
"""The self-test's tables aim at this size, so that they fit on the board beside the model."""
_LEAST_FLOAT_ROWS = 6
_MOST_FLOAT_ROWS = 40
_FLOAT_ROWS_FOR_EACH_WHOLE = 3
_VALUE_BYTES = 4
"""Of a reading, and of most scores."""


def _float_row_count(model: IntegerModel) -> int:
    features = len(model.schema.features)
    values = features + model.rule.score_count + features / _FLOAT_ROWS_FOR_EACH_WHOLE
    fitting = SELFTEST_BYTES / (_VALUE_BYTES * values)
    return int(np.clip(fitting, _LEAST_FLOAT_ROWS, _MOST_FLOAT_ROWS))


def selftest_rows(model: IntegerModel, X: Floats | None) -> dict[str, object]:
    """What selftest.c.jinja sees, with some of the rows X [row, feature] or made-up ones."""
    count = _float_row_count(model)
    floats, ordinary = stored_rows(model, X, count)
    whole = whole_rows(model, floats, count // _FLOAT_ROWS_FOR_EACH_WHOLE)
    rows = np.vstack([floats, whole])
    answers = model.answers(rows)
    return {
        "real": X is not None,
        "ordinary": ordinary,
        "bits": float_bits(floats),
        "scores": model.score_batch(floats),
        "whole": whole,
        "answers": np.column_stack([answers.classes, model.flags(rows)]),
        "results": np.column_stack([answers.confidence, answers.novelty]),
    }

"""From normal rows alone to the chosen one-class model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.optimize import isotonic_regression

from slimsvm.data.dataset import Dataset
from slimsvm.designer.candidates import Kind
from slimsvm.designer.choice import Candidate, choose
from slimsvm.designer.cost import Meter
from slimsvm.designer.covering import Coverer, FeatureOffer, rate_caveats
from slimsvm.designer.loss import POINTS
from slimsvm.designer.request import Request
from slimsvm.designer.selection import Selection, with_noise
from slimsvm.errors import InputError, option
from slimsvm.novelty.examples import ROWS_PER_CLUSTER, Examples
from slimsvm.novelty.fitting import CoverShape
from slimsvm.runtime.parallel import Workers, with_one_blas_thread

VECTOR_COUNTS = 1, 2, 4, 8, 12, 18, 27, 40, 60
MORE_VECTOR_COUNTS = 90, 135
"""Tried too under a budget, which asks for the best that fits."""
FEWEST_FEATURES = 2
KEPT_FEATURES = 0.7
"""From one candidate to the next smaller, where features are dropped."""
VECTORS_WITH_FEWER_FEATURES = 4
MOST_COMPUTED_FEATURES = 64
"""Of a front end, whose features cost far more than a table's."""
FEWEST_ROWS = 20


@with_one_blas_thread
def select_for_normal_rows(training: Dataset, request: Request, workers: Workers) -> Selection:
    """As `select`, for a table of rows that are all normal."""
    meter = Meter.for_request(request, training.X)
    return select_one_class(with_noise(training, request), request, meter, workers)


def select_one_class(
    training: Dataset,
    request: Request,
    meter: Meter,
    workers: Workers,
    offer: FeatureOffer | None = None,
) -> Selection:
    """The same for any rows, of which the model may read the features on `offer`.

    With no anomalies to go by, a candidate's loss is that in the area under its ROC curve against
    made-up ones, in points below the best candidate's.
    """
    rate = request.false_alarms
    assert rate is not None
    if len(training) < FEWEST_ROWS:
        raise InputError(
            f"{option('anomaly', True)} needs at least {FEWEST_ROWS} normal rows to train on, and "
            f"there are {len(training)}"
        )
    coverer = Coverer(training=training, offer=offer, seed=request.seed, workers=workers)
    shapes = _shapes(coverer.examples, request)
    *trials, of_reference = coverer.trials([*shapes, None])
    models = workers.map(
        lambda at: coverer.model(shapes[at], trials[at], rate), range(len(shapes)), "Fitting"
    )
    detections = np.array([trial.detection for trial in trials])
    steadied = isotonic_regression(detections).x
    candidates = tuple(
        Candidate(
            model=model,
            kind=Kind.SHRUNK,
            cost=meter.cost(model),
            counted_loss=float(POINTS * (steadied[-1] - detections[at])),
            loss=float(POINTS * (steadied[-1] - steadied[at])),
            veto=None,
        )
        for at, model in enumerate(models)
    )
    chosen = choose(candidates, request, workers)
    all_normal = np.zeros(len(training), np.intp)
    return Selection(
        request=request,
        training=replace(training, schema=chosen.model.schema, y=all_normal, class_weights=None),
        meter=meter,
        search=None,
        reference=coverer.real_model(None, of_reference, rate),
        validated_accuracy=float(steadied[-1]),
        candidates=candidates,
        chosen=chosen,
        model=chosen.model,
        notes=rate_caveats(training, rate),
    )


def _shapes(examples: Examples, request: Request) -> list[CoverShape]:
    """By rising size. A feature that is dropped can raise no alarm, so only a budget drops any."""
    features = len(examples.input_map.features)
    if examples.prices:
        features = min(features, MOST_COMPUTED_FEATURES)
    most = max(1, len(examples.normal) // ROWS_PER_CLUSTER)
    most = min(most, request.max_vectors or most)
    counts = VECTOR_COUNTS + MORE_VECTOR_COUNTS if request.budgets else VECTOR_COUNTS
    shapes = {CoverShape(min(count, most), features) for count in counts}
    while request.budgets and (features := int(features * KEPT_FEATURES)) >= FEWEST_FEATURES:
        shapes.add(CoverShape(min(VECTORS_WITH_FEWER_FEATURES, most), features, terms=1))
    return sorted(shapes, key=lambda shape: (shape.table_bytes(examples), shape.vectors))

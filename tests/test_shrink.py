"""The fitting loop's gradients, and what shrinking must preserve."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import blobs, dataset
from scipy.special import logsumexp

from slimsvm.lower.rounding import lower
from slimsvm.runtime.parallel import Workers
from slimsvm.shrink import fitting
from slimsvm.shrink.chain import Shrinker
from slimsvm.shrink.distillation import prepare
from slimsvm.shrink.initial import first_network
from slimsvm.shrink.network import Shape
from slimsvm.shrink.pruning import pruned
from slimsvm.train.landscape import Cell
from slimsvm.train.scaling import Scaling
from slimsvm.tuning.search import Search


def examples_for(X, y, gamma=0.1):
    data, random = dataset(X, y), np.random.default_rng(0)
    reference = Search(Scaling.CLIPPED, None, Cell(4.0, gamma, 0, 0), 0).fit(
        data, random, Workers()
    )[0]
    return prepare(reference, data, random)


def summed_loss(network, rows, targets):
    scores = network.scores(rows)
    every = np.pad(scores, ((0, 0), (int(scores.shape[1] == 1), 0)))
    return np.sum(logsumexp(every, axis=1) - (scores * targets).sum(axis=1))


@pytest.mark.parametrize("rank", [0, 3])
@pytest.mark.parametrize("classes", [2, 5])
def test_gradients_match_finite_differences(classes, rank):
    examples = examples_for(*blobs(200, 19, classes, apart=0.5))
    network = pruned(first_network(examples, 9), Shape(7, 18, rank), examples)
    network = replace(
        network, limit=network.limit * 0.47, point_limit=0.3 if rank else network.point_limit
    )
    session = fitting._Session(network, examples)
    batch = examples.sample(64)
    loss = session.run(np.zeros(1, np.intp), np.zeros(0), np.zeros(18))
    assert loss == pytest.approx(summed_loss(network, *batch), rel=1e-4)
    for name, gradient in fitting._fields(network, session.gradient).items():
        value = getattr(network, name)
        direction = np.random.default_rng(0).normal(size=value.shape)
        up, down = (
            summed_loss(replace(network, **{name: value + step * direction}), *batch)
            for step in (1e-7, -1e-7)
        )
        assert np.sum(gradient * direction) == pytest.approx((up - down) / 2e-7, rel=2e-3, abs=2e-3)


def test_noise_features_go_first_and_rounded_models_lower_exactly():
    X = np.random.default_rng(0).normal(size=(800, 12))
    y = (X[:, 3] ** 2 + X[:, 8] ** 2 > 1.4).astype(int)
    shrinker = Shrinker(examples_for(X, y), 0, Workers())
    links = shrinker.explore(False, None)
    link = next(link for link in links if link[1].shape.features == 2)
    assert link[1].features.tolist() == [3, 8]
    for shrunk in shrinker.roundings(*link) + shrinker.roundings(*links[0]):
        model = lower(shrunk.model, shrunk.widths, X)
        assert np.mean(model.class_indices(X) == y) > 0.95
        unit = model.source.input_map.scale / model.encoder.codes_per_unit
        np.testing.assert_allclose(
            model.kernel.vector_codes * unit, shrunk.model.vectors, rtol=0.01
        )
        np.testing.assert_allclose(
            model.weights * shrunk.widths.weight_step, shrunk.model.weights, rtol=1e-5
        )

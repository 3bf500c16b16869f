"""The fitting loop's gradients, and what shrinking must preserve."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import blobs, dataset
from scipy.special import logsumexp

from slimsvm.lower.strongest import lower_strongest
from slimsvm.model.widths import ShrunkenGrid
from slimsvm.runtime.parallel import Workers
from slimsvm.shrink import fitting
from slimsvm.shrink.chain import Shrinker
from slimsvm.shrink.distillation import prepare
from slimsvm.shrink.expense import Expense
from slimsvm.shrink.initial import first_network
from slimsvm.shrink.network import Shape
from slimsvm.shrink.pruning import pruned
from slimsvm.shrink.quantization import Rounding
from slimsvm.train.landscape import Cell
from slimsvm.train.scaling import Scaling
from slimsvm.tuning.search import Search


def examples_for(X, y, gamma=0.1):
    data, random = dataset(X, y), np.random.default_rng(0)
    reference = Search(Scaling.CLIPPED, None, Cell(4.0, gamma, 0, 0), 0).fit(
        data, random, Workers()
    )[0]
    return prepare(reference, data, random)


def summed_loss(network, rows, targets, hardness):
    exponents = hardness * network.exponents(rows)
    by_class = [exponents[:, network.owners == label] for label in range(targets.shape[1])]
    scores = np.column_stack([logsumexp(own, axis=1) for own in by_class]) / hardness
    return np.sum(logsumexp(scores, axis=1) - (scores * targets).sum(axis=1))


@pytest.mark.parametrize(("rank", "doublings"), [(0, 0), (3, 2)])
@pytest.mark.parametrize("classes", [2, 5])
def test_gradients_match_finite_differences(classes, rank, doublings):
    examples = examples_for(*blobs(200, 19, classes, apart=0.5))
    network = pruned(first_network(examples, 9), Shape(7, 18, rank), examples)
    network = replace(
        network, limit=network.limit * 0.47, point_limit=0.3 if rank else network.point_limit
    )
    network = replace(network, sharpness=np.linspace(0.5, 1.5, 7))
    session = fitting._Session(network, examples)
    batch = examples.sample(64)
    loss = session.run(np.zeros(1, np.intp), np.zeros(0), np.full(1, doublings), np.zeros(18))
    assert loss == pytest.approx(summed_loss(network, *batch, hardness=1e6), rel=1e-4)
    for name, gradient in fitting._fields(network, session.gradient).items():
        value = getattr(network, name)
        direction = np.random.default_rng(0).normal(size=value.shape)
        up, down = (
            summed_loss(replace(network, **{name: value + step * direction}), *batch, 2**doublings)
            for step in (1e-7, -1e-7)
        )
        assert np.sum(gradient * direction) == pytest.approx((up - down) / 2e-7, rel=2e-3, abs=2e-3)


def test_noise_features_go_first_and_rounded_models_lower_exactly():
    X = np.random.default_rng(0).normal(size=(800, 12))
    y = (X[:, 3] ** 2 + X[:, 8] ** 2 > 1.4).astype(int)
    shrinker = Shrinker(examples_for(X, y), 0, Workers())
    links = shrinker.explore(False, None)
    link = next(link for link in links if link.network.shape.features == 2)
    assert link.network.features.tolist() == [3, 8]
    for shrunk in shrinker.roundings(link) + shrinker.roundings(links[0]):
        model = lower_strongest(shrunk.model, X)
        if not shrunk.recipe.rounding.shares_sharpness:  # a plane cannot cut out a disc
            assert np.mean(model.class_indices(X) == y) > 0.95
        assert model.vector_bits <= shrunk.recipe.rounding.vector_bits
        codes = model.vectors << model.kernel.entry_shift
        np.testing.assert_allclose(codes * ShrunkenGrid.CODE, shrunk.model.vectors, atol=1e-6)
        assert np.mean(model.predict(X) == shrunk.model.predict(X)) > 0.97


def test_a_plane_is_found_as_a_linear_model():
    X, y = blobs(400, 6)
    shrinker = Shrinker(examples_for(X, y), 0, Workers())
    link = next(link for link in shrinker.explore(False, None) if link.network.shape.vectors == 2)
    linear = next(
        each for each in shrinker.roundings(link) if each.recipe.rounding.shares_sharpness
    )
    near = X.mean(axis=0) + X[:50] / 20
    scores = linear.model.scores
    np.testing.assert_allclose(
        scores(near) + scores(near[::-1]), 2 * scores((near + near[::-1]) / 2), atol=1e-4
    )
    assert np.mean(linear.model.predict(X) == y) > 0.9


def test_the_vector_that_a_twin_can_replace_goes_first():
    examples = examples_for(*blobs(300, 4, 3))
    network = Shrinker(examples, 0, Workers())._first(3).network
    doubled = np.array([0, 1, 1, 2])
    fields = "vectors", "sharpness", "heights", "owners"
    twins = replace(network, **{name: getattr(network, name)[doubled] for name in fields})
    np.testing.assert_array_equal(pruned(twins, Shape(3, 4), examples).vectors, network.vectors)
    assert pruned(twins, Shape(1, 4), examples).owners.tolist() == [0, 1, 2]


def test_a_budget_of_instructions_changes_which_model_is_dearer():
    by_flash, by_time = Expense.under(None, None), Expense.under(None, 1000)
    packed, plain = (Shape(12, 20), Rounding(4)), (Shape(12, 20), Rounding(8))
    assert by_flash.of(*packed) < by_flash.of(*plain)
    assert by_time.of(*packed) > by_time.of(*plain)

"""Shrunken designs: the integers against the real-valued form, and the C against the integers."""

import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import random_design, require_tools_for
from test_c import COMPILERS, assert_same_as_python

import slimsvm
from slimsvm.errors import InputError
from slimsvm.model.encoder import float_bits
from slimsvm.targets.c.chips import CHIPS
from slimsvm.targets.c.emulator import Emulator
from slimsvm.targets.c.measure import measure

DESIGNS = {
    "linear": {"counts": (1, 1), "bits": 8, "shared": True},
    "one each": {"counts": (1, 1, 1), "features": 7, "biased": True},
    "nibbles": {"counts": (2, 3), "biased": True, "spread": 2000},
    "projected": {"counts": (3, 1, 2), "features": 9, "rank": 3, "bits": 8},
    "lanes": {"counts": (9, 1, 7), "features": 18, "biased": True},
    "lanes, one each": {"counts": (1,) * 11, "features": 30, "bits": 3, "shared": True},
    "lanes, projected": {"counts": (30, 34), "features": 8, "rank": 5, "bits": 2},
    "too long for lanes": {"counts": (2, 2), "features": 90},
}


def lowered(name):
    random = np.random.default_rng(0)
    design = random_design(random, **DESIGNS[name])
    X = random.normal(size=(300, len(design.schema.features)))
    return slimsvm.to_integer(design, X[:100]), X


@pytest.mark.parametrize("name", DESIGNS)
def test_the_source_takes_each_class_s_strongest_gaussian(name):
    model, X = lowered(name)
    source = model.source
    gaps = source.input_map(X)[:, None] - source.vectors
    exponents = source.weights[:, 1] + source.weights[:, 0] * (gaps**2).sum(axis=2)
    ends = np.cumsum(DESIGNS[name]["counts"])[:-1]
    by_class = np.column_stack([own.max(axis=1) for own in np.split(exponents, ends, axis=1)])
    expected = (by_class if by_class.shape[1] > 2 else np.diff(by_class)) + source.bias
    np.testing.assert_allclose(source.score_batch(X), expected, atol=1e-9)

    errors = model.score_batch(X) * model.score_unit - expected
    assert np.abs(errors).mean() < 0.03 * expected.std()
    assert model.kernel.layout.has_lanes == name.startswith("lanes")


@pytest.mark.parametrize("name", DESIGNS)
def test_sanitized_c_gives_pythons_scores(tmp_path, name):
    assert_same_as_python(tmp_path, COMPILERS[len(name) % 2], *lowered(name))


def test_lanes_hold_the_largest_products_that_they_are_given(tmp_path):
    """One more step in any entry, and a half would overflow."""
    design = random_design(np.random.default_rng(0), (5, 5), features=33)
    levels = np.where(np.arange(33) < 32, -8, -2) * np.ones((10, 1))
    levels[5:, :32] = 7
    source = replace(design, vectors=levels / 4)
    X = np.outer([-9.0, 9.0, 0.1], np.ones(33))
    model = slimsvm.to_integer(source, X)
    assert model.kernel.layout.has_lanes
    assert model.kernel.largest_products.max() == 32766
    assert_same_as_python(tmp_path, COMPILERS[0], model, X)
    levels[0, -1] = -3
    assert not slimsvm.to_integer(replace(source, vectors=levels / 4), X).kernel.layout.has_lanes


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("name", ["nibbles", "lanes"])
def test_each_chip_gives_pythons_answers(name, chip):
    require_tools_for(chip)
    model, X = lowered(name)
    assert measure(model, CHIPS[chip], X).rows_checked > 10


def test_zig_serves_where_there_is_no_gcc():
    model, X = lowered("lanes")
    measured = measure(model, replace(CHIPS["cortex-m0"], gcc_flags=()), X)
    assert measured.compiler.startswith("zig")


@pytest.mark.parametrize("codes_per_unit", [1e-7, 1e-3, 1, 5000])
def test_whole_readings_give_the_answers_of_their_floats(codes_per_unit):
    random = np.random.default_rng(0)
    design = random_design(random, (2, 2, 2))
    unit = 64 / codes_per_unit
    input_map = design.input_map
    scaled = replace(input_map, centre=input_map.centre * unit, scale=input_map.scale / unit)
    whole = np.rint(random.normal(size=(60, 5)) * max(unit, 1)).clip(-(2**31), 2**31 - 1)
    whole[:5] = np.array([0, 2**24 + 1, -(2**31), 2**31 - 1, -1])[:, None]
    model = slimsvm.to_integer(replace(design, input_map=scaled), whole)
    assert (model.encoder.whole_shift is None) == (codes_per_unit == 1e-7)

    chip = CHIPS["cortex-m0"]
    by_integers = Emulator(chip.link(model, "model_predict_int"), arm=True)
    classes, counts = np.transpose(
        [by_integers.count(row.tobytes()) for row in whole.astype("<i4")]
    )
    np.testing.assert_array_equal(classes, model.class_indices(whole))
    if model.encoder.whole_shift is not None:
        by_floats = Emulator(chip.link(model), arm=True)
        assert counts[-1] < 1.1 * by_floats.count(float_bits(whole[-1]).tobytes())[1]


@pytest.mark.parametrize("name", ["linear", "lanes, projected"])
def test_a_file_holds_the_whole_design(tmp_path, name):
    model, X = lowered(name)
    for each in (model, model.source):
        each.save(tmp_path / "model.json")
        opened = slimsvm.load(tmp_path / "model.json")
        assert opened.to_json() == each.to_json()
        assert json.loads(opened.to_json())["format"] == 2
        np.testing.assert_array_equal(opened.scores(X), each.scores(X))


def test_a_row_is_far_if_no_training_row_was_as_weakly_claimed():
    model, X = lowered("one each")
    assert not np.any(model.flags(X[:100]) & 4)
    assert np.mean(model.flags(50 * X) & 4 > 0) > 0.5


def test_vectors_off_the_grid_are_refused():
    design = random_design(np.random.default_rng(0))
    with pytest.raises(InputError, match="do not lie on the grid"):
        slimsvm.to_integer(replace(design, vectors=design.vectors + 0.004))

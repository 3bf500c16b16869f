"""The integer model against exact arithmetic and its source, and the model file."""

import json
import math
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import random_model, with_bias
from hypothesis import given
from hypothesis import strategies as st

import slimsvm
from slimsvm.data.schema import Schema
from slimsvm.lower.narrowest import GENEROUS
from slimsvm.model.decision import DecisionRule, RuleKind, Ties
from slimsvm.model.input_map import compress
from slimsvm.model.widths import Widths


@given(st.floats(width=32), st.integers(0, 20), st.sampled_from([Widths(), GENEROUS]))
def test_a_code_is_the_rounded_scaled_reading(reading, seed, widths):
    encoder = random_model(widths, features=1, seed=seed)[0].encoder
    limit = int(encoder.limit[0])
    if math.isnan(reading):
        expected = 0
    elif math.isinf(reading):
        expected = math.copysign(limit, reading)
    else:
        size = math.floor(
            abs(Fraction(reading)) * Fraction(encoder.codes_per_unit[0]) + Fraction(1, 2)
        )
        expected = max(
            -limit, min(limit, (-size if reading < 0 else size) - int(encoder.offset[0]))
        )
    assert encoder(np.array([[reading]]))[0].item() == expected


def test_compression_adds_a_knee_for_each_doubling():
    x = np.array([0.0, 3, 4, 8, 12, 16, -64, np.inf])
    assert compress(x, np.array(4.0)).tolist() == [0, 3, 4, 8, 10, 12, -20, np.inf]
    assert compress(x, np.array(0.0)).tolist() == x.tolist()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", [{}, {"classes": 4, "votes": True}, {"rank": 3}, {"knees": True}])
def test_generous_widths_follow_the_source(shape, seed):
    model, X = random_model(GENEROUS, seed=seed, **shape)
    X[3] = np.nan
    np.testing.assert_allclose(
        model.scores(X) * model.score_unit, model.source.scores(X), atol=2e-3
    )


def test_proven_ranges_hold_at_the_corners():
    model, _ = random_model(Widths(), classes=3, features=8)
    corners = np.array(list(np.ndindex((2,) * 8))) * 2e30 - 1e30
    assert model.kernel.distances(model.points(corners)).max() == model.kernel.largest_distance
    assert np.abs(model.scores(corners)).max() <= model.head.largest_score
    with pytest.raises(slimsvm.InputError, match="could overflow"):
        with_bias(model, np.full(3, 2**62))


def test_a_part_is_refused_beside_inputs_that_it_was_not_bounded_for():
    model, _ = random_model(Widths(), seed=1)
    wider = replace(model.encoder, limit=np.full_like(model.encoder.limit, 127))
    with pytest.raises(slimsvm.InputError, match="do not fit together"):
        replace(model, encoder=wider)
    other_ties = replace(model.head, rule=replace(model.rule, ties=Ties.FIRST))
    with pytest.raises(slimsvm.InputError, match="do not fit together"):
        replace(model, head=other_ties)


def test_ties_and_zeros():
    assert DecisionRule(RuleKind.SIGN, 2).decide(np.array([[-1], [0], [1]])).tolist() == [0, 1, 1]
    assert DecisionRule(RuleKind.LARGEST, 3).decide(np.array([[1, 4, 4]])).tolist() == [1]
    votes = DecisionRule(RuleKind.VOTES, 3, np.ones(3, int))
    assert votes.decide(np.array([[0, 0, 0], [1, -1, 1], [-1, 1, 1]])).tolist() == [2, 0, 1]


def test_flags():
    model, X = random_model(Widths())
    assert not model.flags(X).any()
    row, used = X[:1].copy(), model.encoder.features
    row[0, used[0]] = np.nan
    assert model.flags(row).item() & 3 == 1
    assert model.flags(np.full_like(row, np.inf)).item() == 6


def test_frames_are_matched_by_name():
    model, X = random_model(
        Widths(), features=3, schema=Schema(("a", "b", "c"), ("x", "y"), named=True)
    )
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    assert model.scores(frame[["c", "a", "b"]]).tolist() == model.scores(X).tolist()
    assert model.predict(X[:0]).shape == (0,)
    with pytest.raises(slimsvm.InputError, match=r"shape \(rows, 3\)"):
        model.predict(X[:, :2])


@pytest.mark.parametrize("shape", [{"rank": 2, "knees": True}, {"classes": 3, "votes": True}])
def test_both_types_survive_the_file(tmp_path, shape):
    integer, X = random_model(Widths(vector_bits=4), **shape)
    for model in (integer, integer.source):
        model.save(tmp_path / "model.json")
        loaded = slimsvm.load(tmp_path / "model.json")
        assert loaded.to_json() == model.to_json()
        np.testing.assert_array_equal(loaded.scores(X), model.scores(X))
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


def test_a_format_1_file_gives_the_scores_that_it_always_gave():
    folder = Path(__file__).with_name("format1")
    model, known = (
        slimsvm.load(folder / "model.json"),
        json.loads((folder / "rows.json").read_text()),
    )
    assert model.scores(known["rows"]).tolist() == known["scores"]
    np.testing.assert_allclose(model.source.scores(known["rows"]), known["source_scores"])


def places(node):
    """Every (container, key) of a document; of a list, only the first entry."""
    for key in list(node) if isinstance(node, dict) else range(min(1, len(node))):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@pytest.mark.parametrize("junk", [None, "text", -1, 2**70, 1e308, math.nan, [], [[1]], {}, True])
def test_a_damaged_file_is_refused_or_still_works(tmp_path, junk):
    model, X = random_model(Widths(), classes=3, votes=True, rank=2, knees=True, seed=1)
    document, refused = json.loads(model.to_json()), 0
    for container, key in list(places(document)):
        original, container[key] = container[key], junk
        (tmp_path / "model.json").write_text(json.dumps(document))
        container[key] = original
        try:
            assert slimsvm.load(tmp_path / "model.json").predict(X).shape == (len(X),)
        except slimsvm.InputError:
            refused += 1
    assert refused > 40


def test_no_unknown_field_is_passed_over(tmp_path):
    document = json.loads(random_model(Widths(), rank=2)[0].to_json())
    objects = [node[key] for node, key in places(document) if isinstance(node[key], dict)]
    assert len(objects) == 9
    for stored in objects:
        stored["later"] = 1
        (tmp_path / "model.json").write_text(json.dumps(document))
        del stored["later"]
        with pytest.raises(slimsvm.InputError, match="does not know, 'later'"):
            slimsvm.load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a valid"),
        ("[" * 10**5, "not a valid"),
        ('{"format": 3}', "format 3"),
        ("{}", "lacks"),
    ],
    ids=["empty", "deep", "newer", "other"],
)
def test_other_files_are_refused(tmp_path, text, message):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(slimsvm.InputError, match=message):
        slimsvm.load(tmp_path / "model.json")

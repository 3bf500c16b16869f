"""Confidence, novelty and "unknown" in the model, its file, and its C on every chip."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import test_push
from front_ends import model_for, noise, random_front_end
from helpers import random_model, require_tools_for
from test_c import COMPILERS, build_and_run

import slimsvm
from slimsvm import Dataset, InputError
from slimsvm.designer.covering import Coverer
from slimsvm.lower.narrowest import GENEROUS
from slimsvm.lower.nearest import lower_nearest
from slimsvm.model.confidence import LeadConfidence
from slimsvm.model.encoder import float_bits
from slimsvm.model.novelty import NOVELTY_THRESHOLD
from slimsvm.model.widths import Widths
from slimsvm.novelty.fitting import CoverShape
from slimsvm.targets.c.answers import check_on_host
from slimsvm.targets.c.chips import CHIPS
from slimsvm.targets.c.writer import c_files
from slimsvm.targets.probes import extreme_rows

WORKERS = slimsvm.Workers(1)
DRIVER = r"""
#include <stdio.h>
#include "model.h"
int main(void) {
    float row[MODEL_FEATURES];
    while (fread(row, sizeof row, 1, stdin)) {
        model_result_t result;
        model_decide(row, &result);
        printf("%d %d %d %d %u\n", model_predict(row), result.label, result.confidence,
            result.novelty, result.flags);
    }
    return model_selftest();
}
"""


def with_confidence(model, X, by_class=False):
    """A random table, at a shift at which the rows reach most of its steps."""
    scores = model.score_batch(X)
    typical = int(np.median(model.rule.leads(scores, model.rule.decide(scores)))) + 1
    rows = model.rule.classes if by_class else 1
    table = np.random.default_rng(0).integers(101, size=(rows, 8))
    shift = max(0, typical.bit_length() - 2)
    return replace(model, calibration=LeadConfidence(rule=model.rule, shift=shift, table=table))


def detector(X, features, schema=None):
    """A one-class model of the rows, to which a fifth of them are anomalies."""
    data = Dataset.from_arrays(X)
    if schema:
        data = replace(data, schema=replace(schema, labels=data.schema.labels))
    coverer = Coverer(training=data, offer=None, seed=0, workers=WORKERS)
    real = coverer.without_threshold(CoverShape(5, features))
    return lower_nearest(replace(real, bias=-np.quantile(real.scores(X), [0.8])), X)


@cache
def shaped(name):
    widths, options = {
        "sign": (Widths(), {}),
        "largest, packed": (Widths(vector_bits=4, weight_bits=4), {"classes": 5}),
        "votes, 64 bits": (GENEROUS, {"classes": 4, "votes": True}),
        "guarded": (Widths(), {"classes": 3, "features": 9, "rank": 2}),
        "one class": (Widths(), {"features": 9}),
        "one feature": (Widths(), {"features": 1}),
    }[name]
    model, X = random_model(widths, **options)
    if name.startswith("one"):
        return detector(np.exp(X / X.std(axis=0)), 9), np.exp(X / X.std(axis=0))
    model = with_confidence(model, X, by_class=name != "sign")
    return (replace(model, guard=detector(X, 5)) if name == "guarded" else model), X


@cache
def guarded_stream(whole):
    front_end = random_front_end(3, 16, whole=whole)
    model = model_for(front_end)
    rows = model.rows(noise(front_end, 2000))
    guard = detector(rows, 4, model.schema)
    return replace(with_confidence(model, rows), guard=guard)


NAMES = ["sign", "largest, packed", "votes, 64 bits", "guarded", "one class", "one feature"]


@pytest.mark.parametrize("name", NAMES)
def test_sanitized_c_gives_pythons_results(tmp_path, name):
    model, X = shaped(name)
    rows = np.vstack([X, extreme_rows(model, X, 200)])
    compiler = COMPILERS[NAMES.index(name) % 2]
    files = c_files(model) | {"driver.c": DRIVER}
    printed = build_and_run(tmp_path, compiler, files, float_bits(rows).tobytes())
    found = model.answers(rows)
    expected = [found.classes, found.classes, found.confidence, found.novelty, model.flags(rows)]
    np.testing.assert_array_equal(np.array(printed.split(), int).reshape(-1, 5).T, expected)
    assert len(np.unique(found.novelty if model.detector else found.confidence)) > 4
    assert check_on_host(model, rows, WORKERS) == len(rows)  # which tries whole readings too


@pytest.mark.parametrize("whole", [True, False])
def test_a_guarded_stream_gives_pythons_results(tmp_path, whole):
    model = guarded_stream(whole)
    recordings = test_push.hard_recordings(model.front_end)
    test_push.assert_same_as_python(tmp_path, COMPILERS[0], model, recordings)
    samples = noise(model.front_end, 2000)
    assert {"unknown"} < set(model.predict(samples))
    assert check_on_host(model, samples, WORKERS) > 100


@pytest.mark.parametrize("chip", CHIPS)
def test_each_chip_gives_pythons_results(chip):
    require_tools_for(chip)
    model, X = shaped("guarded")
    measured = slimsvm.measure(model, chip, X=X)
    assert measured.decide_flash_bytes > measured.flash_bytes
    assert slimsvm.measure(guarded_stream(True), chip).rows_checked > 0


def test_confidence_costs_no_flash_until_it_is_asked_for():
    model, _ = shaped("sign")
    chip, plain = CHIPS["cortex-m0"], replace(model, calibration=None)
    assert chip.link(model).flash_bytes == chip.link(plain).flash_bytes
    extra = chip.link(model, "model_decide").flash_bytes
    assert 0 < extra - chip.link(plain, "model_predict_detail").flash_bytes <= 100


def test_the_lead_is_over_the_nearest_rival():
    largest, votes = (shaped(name)[0].rule for name in ("largest, packed", "votes, 64 bits"))
    assert largest.leads(np.array([[3, 9, -4, 7, 0]]), np.array([1])) == [2]
    # The pairs are 01, 02, 03, 12, 13, 23. Class 2 wins by 5, 8 and 6, or else loses to class 3.
    scores = np.array([[1, -5, 1, -8, 1, 6], [1, -5, 1, -8, 1, -6]])
    assert votes.leads(scores, np.array([2, 2])).tolist() == [5, 0]


@pytest.mark.parametrize("name", ["guarded", "one class"])
def test_the_answer_turns_at_the_threshold_of_novelty(name):
    model, X = shaped(name)
    strange = np.isin(model.predict(X).astype(str), ["unknown", "anomaly"])
    assert 0.1 < strange.mean() < 0.3
    assert np.array_equal(strange, model.novelty(X) >= NOVELTY_THRESHOLD)
    assert not model.confidence(X)[strange].any()


def test_a_one_class_model_is_on_the_grid_of_its_real_form():
    model, X = shaped("one class")
    real = model.source.scores(X) - model.source.bias
    integer = (model.scores(X) - model.bias) * model.score_unit
    np.testing.assert_allclose(integer, real, rtol=0.1)


@pytest.mark.parametrize("name", NAMES)
def test_the_file_keeps_every_answer(tmp_path, name):
    model, X = shaped(name)
    model.save(tmp_path / "model.json")
    loaded = slimsvm.load(tmp_path / "model.json")
    assert loaded.to_json() == model.to_json()
    assert json.loads(model.to_json())["format"] == 2
    for field, values in vars(model.answers(X)).items():
        np.testing.assert_array_equal(getattr(loaded.answers(X), field), values)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("confidence", "shift"), 40),
        (("confidence", "table"), [[0, 101]]),
        (("confidence", "kind"), "other"),
        (("guard", "weights"), [[0]] * 5),
        (("guard", "projection", "sources"), [[9, 0]] * 5),
        (("guard", "source", "one_class"), False),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, path, value):
    document = json.loads(shaped("guarded")[0].to_json())
    place = document["model"]
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="not a valid slimsvm model"):
        slimsvm.load(tmp_path / "model.json")


def test_what_a_model_lacks_is_refused_by_name(tmp_path):
    plain, X = random_model(Widths())
    with pytest.raises(InputError, match="no confidence"):
        plain.confidence(X)
    with pytest.raises(InputError, match="no novelty"):
        plain.novelty(X)
    for name, asked in (("guarded", "unknown"), ("one class", "anomaly")):
        with pytest.raises(InputError, match=f"core cannot hold .*{asked}"):
            slimsvm.export(shaped(name)[0], tmp_path, to="verilog")
    with pytest.raises(InputError, match="takes only its nearest"):
        slimsvm.certify(*shaped("one class"))
    assert not [*tmp_path.iterdir()]


def test_a_guarded_sketch_can_be_exported_twice(tmp_path):
    for model in (shaped("guarded")[0], guarded_stream(True)):
        for _ in range(2):
            slimsvm.export(model, tmp_path, to="arduino")
        assert "MODEL_UNKNOWN ?" in (tmp_path / "examples/Classify/Classify.ino").read_text()

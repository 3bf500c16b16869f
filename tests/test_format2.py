"""Files of models of recordings, with the answers that they gave, and their C.

In tests/format2, NAME.json and NAME.answers.json never change. The C in tests/format2/c changes
only when the generated code is meant to: run this file as a program to write it again.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import slimsvm
from slimsvm.targets.c.writer import c_sources

FOLDER = Path(__file__).with_name("format2")
NAMES = ["float_stretches", "int16_overlap", "strongest_guarded"]


def golden_sources(name):
    """The generated header and source, by the paths of their golden copies."""
    sources = c_sources(slimsvm.load(FOLDER / f"{name}.json"))
    return {FOLDER / "c" / f"{name}{Path(file).suffix}": text for file, text in sources.items()}


@pytest.mark.parametrize("name", NAMES)
def test_a_pinned_file_keeps_its_answers_and_its_text(name):
    model = slimsvm.load(FOLDER / f"{name}.json")
    known = json.loads((FOLDER / f"{name}.answers.json").read_text())
    samples = np.array(known["samples"], float)  # null is a missing sample
    assert model.rows(samples).tolist() == known["features"]
    assert model.scores(samples).tolist() == known["scores"]
    assert model.predict(samples).tolist() == known["labels"]
    assert model.flags(samples).tolist() == known["flags"]
    assert model.to_json() == (FOLDER / f"{name}.json").read_text()


@pytest.mark.parametrize("name", NAMES)
def test_the_c_is_the_golden_copy(name):
    for path, text in golden_sources(name).items():
        assert text == path.read_text("utf-8")


if __name__ == "__main__":
    for name in NAMES:
        for path, text in golden_sources(name).items():
            path.write_text(text, "utf-8")

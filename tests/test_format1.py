"""Model files that release 0.2.0 wrote, with the answers that it gave, and their C.

In tests/format1, NAME.json and NAME.answers.json never change. The C in tests/format1/c changes
only when the generated code is meant to: run this file as a program to write it again.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import slimsvm
from slimsvm.targets.c.writer import c_sources

FOLDER = Path(__file__).with_name("format1")
NAMES = sorted(path.name.split(".")[0] for path in FOLDER.glob("*.answers.json"))
NAMES_WITH_C = [
    "linear_votes",
    "linear_zero_is_first",
    "packed_4_bits_knees",
    "projected",
    "shrunken_largest",
    "shrunken_sign",
    "votes_blended",
    "wide_gaussian_break_ties",
    "wide_polynomial_projected",
    "wide_sigmoid_votes",
]


def open_model(name):
    return slimsvm.load(FOLDER / f"{name}.json")


def golden_sources(name):
    """The generated header and source, by the paths of their golden copies."""
    sources = c_sources(open_model(name))
    return {FOLDER / "c" / f"{name}{Path(file).suffix}": text for file, text in sources.items()}


@pytest.mark.parametrize("name", NAMES)
def test_a_released_file_gives_the_answers_that_it_always_gave(name):
    model = open_model(name)
    known = json.loads((FOLDER / f"{name}.answers.json").read_text())
    rows = np.array(known["rows"], float)  # null is a missing reading
    assert model.predict(rows).tolist() == known["labels"]
    if name.startswith("real"):
        np.testing.assert_allclose(model.scores(rows), known["scores"], rtol=1e-11)
    else:
        assert model.scores(rows).tolist() == known["scores"]
        assert model.flags(rows).tolist() == known["flags"]
        assert model.hash == known["hash"]


@pytest.mark.parametrize("name", NAMES)
def test_saving_a_released_file_gives_the_same_text(tmp_path, name):
    open_model(name).save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (FOLDER / f"{name}.json").read_text()


@pytest.mark.parametrize("name", NAMES_WITH_C)
def test_the_c_is_the_golden_copy(name):
    for path, text in golden_sources(name).items():
        assert text == path.read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "table_bytes", "multiplications"),
    [
        # By part: records of settings; the matrix; vectors and their table; weights and bias.
        ("projected", [4 * 6, 3 * 4, 4 * 2 + 16, 4 + 4], [4, 3 * 4, 4 * 3, 4]),
        ("linear_largest", [3 * 8, 0, 3 * 3 * 4 + 3 * 8, 0], [3, 0, 3 * 3, 0]),
    ],
)
def test_a_model_costs_what_its_parts_do(name, table_bytes, multiplications):
    model = open_model(name)
    assert [part.cost.table_bytes for part in model.parts] == table_bytes
    assert [part.cost.multiplications for part in model.parts] == multiplications
    assert model.table_bytes == sum(table_bytes)


if __name__ == "__main__":
    for name in NAMES_WITH_C:
        for path, text in golden_sources(name).items():
            path.write_text(text, "utf-8")

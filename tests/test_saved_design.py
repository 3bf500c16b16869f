"""What a design's folder keeps: its candidates, its name, and how it was made."""

import hashlib
import json
import shutil
from importlib.metadata import version

import numpy as np
import pytest
from helpers import blobs, run_cli
from sklearn.svm import SVC

import slimsvm
from slimsvm.api.provenance import checksum, provenance
from slimsvm.data.read.formats import EXAMPLES
from slimsvm.designer.request import Request


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())


@pytest.fixture
def renamed(ionosphere, tmp_path):
    """The folder, as if it had been designed with the name radar."""
    folder = shutil.copytree(ionosphere[0], tmp_path / "design")
    (folder / "model.json").rename(folder / "radar.json")
    (folder / "summary.json").write_text(json.dumps(summary_in(folder) | {"name": "radar"}))
    return folder


def test_a_candidate_is_the_point_of_the_plot(ionosphere, tmp_path):
    folder = ionosphere[0]
    candidates = summary_in(folder)["candidates"]
    X = slimsvm.read_dataset("example:ionosphere").X
    for number in (1, len(candidates) - 1):
        model = slimsvm.export(folder, tmp_path, candidate=number).model
        expected = candidates[number]["vectors"], candidates[number]["table_bytes"]
        assert (len(model.vectors), model.table_bytes) == expected
        assert model.flags(X * 0 - 50).all()
        assert np.mean(model.flags(X) > 0) < 0.1
        assert f"candidate {number} of that design" in (tmp_path / "model.h").read_text()
    small = slimsvm.measure(tmp_path / "model_candidate_1.json")
    assert small.flash_bytes == candidates[1]["flash_bytes"]

    chosen = [each["chosen"] for each in candidates].index(True)
    run = run_cli("export", folder, "--candidate", chosen, cwd=tmp_path)
    assert f"{candidates[chosen]['table_bytes']} bytes of tables" in run.stdout
    for name in ("model.h", "model.c", "model_selftest.c"):
        assert (tmp_path / "slimsvm-export" / name).read_text() == (folder / name).read_text()


def test_export_keeps_the_name_of_the_models_own_design(renamed, tmp_path):
    for source in (renamed, renamed / "radar.json"):
        assert slimsvm.export(source, tmp_path / "c").files[0].name == "radar.h"
    assert slimsvm.export(renamed, tmp_path / "c", name="mine").files[0].name == "mine.h"
    other = slimsvm.export(renamed, renamed, candidate=0).files[-1]
    header = slimsvm.export(other, tmp_path / "other").files[0]
    assert (header.name, "Designed by" in header.read_text()) == ("model.h", False)


@pytest.mark.parametrize(
    ("source", "candidate", "spoil", "message"),
    [
        (".", -1, None, "has the candidates 0 to"),
        (".", 1000, None, "has the candidates 0 to"),
        ("radar.json", 0, None, "give the folder"),
        ("..", None, None, "it has no summary.json"),
        (".", 0, ("summary.json", "[]"), "damaged, or of another kind"),
        (".", 5, ("candidates.jsonl", ""), "not a valid slimsvm model"),
    ],
)
def test_a_refused_export_writes_nothing(renamed, tmp_path, source, candidate, spoil, message):
    if spoil:
        (renamed / spoil[0]).write_text(spoil[1])
    with pytest.raises(slimsvm.InputError, match=message):
        slimsvm.export(renamed / source, tmp_path / "c", candidate=candidate)
    assert not (tmp_path / "c").exists()


def test_only_a_large_import_is_told_how_to_shrink(tmp_path):
    X, y = blobs(400, 8, apart=0.3)
    for rows, is_large in ((20, False), (400, True)):
        svm = SVC().fit(X[:rows], y[:rows])
        lines = dict(slimsvm.export(slimsvm.from_sklearn(svm), tmp_path).lines())
        assert lines["Model"].startswith(f"{len(svm.support_)} vectors")
        assert ("`given" in lines.get("Shrink", "")) == is_large


def test_the_summary_and_the_header_say_how_the_model_was_made(ionosphere):
    summary, header = summary_in(ionosphere[0]), (ionosphere[0] / "model.h").read_text()
    digest = hashlib.sha256((EXAMPLES / "ionosphere.csv.gz").read_bytes()).hexdigest()
    assert (summary["data_sha256"], summary["options"]) == (digest, {"target": "cortex-m0"})
    comment = header[: header.index("*/")]
    assert f"slimsvm {version('slimsvm')}, with seed 0." in comment
    assert f"Options: target='cortex-m0'\n * Data SHA-256: {digest}" in comment


def test_recorded_options_ask_for_the_same_design():
    request = Request.parse(
        flash="2kB",
        max_loss=0,
        max_vectors=np.int64(9),
        window="auto",
        hop="250ms",
        class_weight=["balanced", "a=20"],
        min_recall={"b": "98.7654321%"},
    )
    found = provenance(request, slimsvm.ColumnOptions(group="who"), data="0")
    options = json.loads(json.dumps(found.options))
    assert options.pop("group") == "who"
    assert Request.parse(**options) == request


def test_users_text_cannot_leave_the_comment():
    columns = slimsvm.ColumnOptions(group="*/ int x; /*", ignore=["a\nb\\", "??/"])
    text = "\n".join(provenance(Request(), columns, data="*/\n").comment_lines())
    assert ("*/" in text, "/*" in text, text.count("\n")) == (False, False, 2)
    assert r"ignore=['a\nb\\', '??/']" in text


def test_a_checksum_follows_the_content_and_not_the_place(tmp_path):
    for folder in ("first/walk", "second/walk", "third/run"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "1.csv").write_text("1,2\n")
    first, second, third = (
        checksum(tmp_path / each, None) for each in ("first", "second", "third")
    )
    assert first == second != third
    (tmp_path / "second/walk/1.csv").write_text("1,3\n")
    assert checksum(tmp_path / "second", None) != first

    X, y = blobs(20)
    arrays = (X, y), (np.asfortranarray(X), y), (X, y[::-1]), (X + 1e-9, y)
    sums = [checksum(slimsvm.Dataset.from_arrays(*each), None) for each in arrays]
    assert [sums.index(each) for each in sums] == [0, 0, 2, 3]

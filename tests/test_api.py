"""The public verbs, and their agreement with the command line and the estimator."""

import inspect
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, run_cli
from sklearn.svm import SVC

import slimsvm
from slimsvm.cli import commands


@pytest.fixture(scope="module")
def designed(tmp_path_factory):
    """A folder with train.csv and test.csv, their frames, and the design from Python."""
    folder = tmp_path_factory.mktemp("api")
    X, y = blobs(240, 5, 3, apart=1)
    frame = pd.DataFrame(X.round(3), columns=["<b>", *"bcde"])
    frame["class"] = np.array(["<i>", "y", "z"])[y]
    frame[:180].to_csv(folder / "train.csv", index=False)
    frame[180:].to_csv(folder / "test.csv", index=False)
    result = slimsvm.design(folder / "train.csv", folder / "test.csv", seed=3)
    return folder, frame, result


def arrays(frame):
    return frame.drop(columns="class"), frame["class"]


def test_the_command_writes_what_python_does(designed):
    folder, _, result = designed
    run = run_cli("design", "train.csv", "--test", "test.csv", "--seed", 3, cwd=folder)
    paths = result.write(folder / "python")
    assert [path.name for path in paths] == result.summary.files
    for name in ("model.json", "model.c", "model.h", "model_selftest.c", "summary.json"):
        assert (folder / "python" / name).read_text() == (folder / "slimsvm-out" / name).read_text()
    assert json.loads(paths[-1].read_text()) == result.summary.as_dict()
    assert repr(result) in run.stdout


def test_the_estimator_gives_the_same_model(designed):
    _, frame, result = designed
    X, y = arrays(frame)
    fitted = slimsvm.SlimSVC(random_state=3).fit(X[:180], y[:180])
    assert np.array_equal(fitted.model_.scores(X), result.model.scores(X))
    assert fitted.score(X[180:], y[180:]) == result.summary.test_accuracy


def test_held_out_rows_do_not_change_what_the_training_rows_give():
    result = slimsvm.design(slimsvm.Dataset.from_arrays(*blobs(120, apart=1)), max_vectors=3)
    training = result.evidence.selection.training
    fitted = slimsvm.SlimSVC(max_vectors=3).fit(training.X, training.y)
    assert fitted.model_.hash == result.model.hash


def test_test_rows_are_matched_by_name_and_label(designed):
    _, frame, result = designed
    training = slimsvm.Dataset.from_arrays(*arrays(frame[:180]))
    X, y = arrays(frame[180:].query("`class` != '<i>'"))
    test = slimsvm.Dataset.from_arrays(X[X.columns[::-1]], y).conformed(training.schema)
    assert np.array_equal(test.X, X)
    assert result.model.schema.labels_of(test.y).tolist() == y.tolist()


def test_a_fitted_estimator_can_be_given():
    X, y = blobs(200, apart=2)
    svm = SVC().fit(X[:100], y[:100])
    result = slimsvm.design(slimsvm.Dataset.from_arrays(X[100:], y[100:]), given=svm)
    assert result.summary.test_accuracy is None
    assert np.mean(result.model.predict(X) == svm.predict(X)) > 0.97
    assert "give `test`" in repr(result)


def test_the_summary_is_typed_and_a_notebook_gets_safe_html(designed):
    summary = designed[2].summary
    assert summary["flash_bytes"] == summary.flash_bytes == dict(summary)["flash_bytes"]
    (chosen,) = (each for each in summary.candidates if each.chosen)
    assert chosen.vectors == summary.vectors
    sizes = [model.table_bytes for model in designed[2].candidates]
    assert sizes == [each.table_bytes for each in summary.candidates]
    page = designed[2]._repr_html_()
    assert f"{summary.test_accuracy:.1%}" in page
    assert ("&lt;i&gt;" in page, "<i>" in page, "data:image" in page) == (True, False, True)


def test_measure_and_certify_give_the_commands_figures(designed):
    folder, frame, result = designed
    result.model.save(folder / "m.json")
    measured = slimsvm.measure(result.model, "cortex-m0")
    assert measured.flash_bytes == measured["flash_bytes"] == result.summary.flash_bytes
    assert json.loads(run_cli("measure", folder / "m.json", "--json").stdout) == measured.as_dict()
    proof = slimsvm.certify(result.model, frame[180:])
    printed = run_cli("certify", folder / "m.json", folder / "test.csv", "--json").stdout
    assert json.loads(printed) == proof.as_dict()
    assert proof.proven_bits == max(proof.row_bits) == result.summary.precision.proven_bits


@pytest.mark.parametrize(
    ("options", "in_python", "on_the_command_line"),
    [
        ({"max_loss": -1}, "`max_loss` must be", "--max-loss must be"),
        ({"label": "colour"}, "`label='colour'`: ", "--label colour: "),
    ],
)
def test_messages_spell_options_as_the_caller_does(options, in_python, on_the_command_line):
    with pytest.raises(slimsvm.InputError, match=in_python):
        slimsvm.design("example:iris", **options)
    words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    assert on_the_command_line in run_cli("design", "example:iris", *words).stderr


def test_no_message_below_the_command_line_names_a_flag():
    package = Path(slimsvm.__file__).parent
    flags = {name.replace("_", "-") for name in inspect.signature(slimsvm.design).parameters}
    named = re.compile(rf"""^[^#`]*["'][^`]*(?<!flag=["'])--({"|".join(flags)}|lanes|from)\b""")
    lines = (
        f"{path.name}: {line}"
        for path in package.rglob("*.py")
        if path.parent.name != "cli" and path != package / "targets/verilog/measure.py"  # nextpnr's
        for line in path.read_text("utf-8").splitlines()
    )
    assert [line for line in lines if named.search(line)] == []


def test_python_has_every_option_of_the_command_and_explains_it():
    from typer.main import get_command

    from slimsvm.cli.options import app

    assert commands  # importing them adds them to the app
    offered = {each.name for each in get_command(app).commands["design"].params} - {"as_json"}
    assert offered == set(inspect.signature(slimsvm.design).parameters)
    assert all(re.search(rf"\b{name}\b[\w, ]* : ", slimsvm.design.__doc__) for name in offered)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.zeros((9, 2)), {}, "Dataset.from_arrays"),
        (slimsvm.Dataset.from_arrays(*blobs(40)), {"label": "x"}, "`label` describes a file"),
        ("example:iris", {"class_weight": "even"}, "or as 'balanced'"),
        ("example:iris", {"test": slimsvm.Dataset.from_arrays(*blobs(9, 3))}, "3 features, not 4"),
    ],
)
def test_bad_arguments(data, options, message):
    with pytest.raises(slimsvm.InputError, match=message):
        slimsvm.design(data, **options)

"""The commands, as users run them."""

import json
import re
import resource
import shutil
import signal
import subprocess
import sys
import zipfile
from importlib.metadata import version

import numpy as np
import pytest
from helpers import blobs, require, require_tools_for, run_cli, write_csv

import slimsvm
from slimsvm.runtime import folders


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_design_writes_a_small_accurate_classifier(ionosphere):
    folder, printed = ionosphere
    summary = json.loads((folder / "summary.json").read_text())
    assert sorted(contents(folder)) == sorted(summary["files"])
    assert (summary["rows"], summary["features"], summary["classes"]) == (351, 34, ["bad", "good"])
    assert summary["test_accuracy"] > 0.87
    assert summary["flash_bytes"] <= 640
    assert summary["stack_bytes"] <= 160
    assert summary["instructions"] <= 4000
    assert summary["c_rows_checked"] > 351
    confusion = np.array(summary["confusion"])
    assert (summary["split"], summary["training_rows"], confusion.sum()) == ("rows", 263, 88)
    assert summary["test_accuracy"] == np.trace(confusion) / 88
    assert summary["recall"] == (confusion.diagonal() / confusion.sum(axis=1)).tolist()
    model = slimsvm.load(folder / "model.json")
    assert (summary["hash"], summary["vectors"]) == (f"{model.hash:08X}", len(model.vectors))
    assert f"0x{summary['hash']}" in (folder / "model.h").read_text()
    assert f"Accuracy   {summary['test_accuracy']:.1%}" in printed
    assert f"{summary['flash_bytes']} bytes of flash, {summary['stack_bytes']} of stack" in printed
    page = (folder / "report.html").read_text()
    assert [address[:10] for address in re.findall(r'(?:src|href)="(.*?)"', page)] == [
        "data:image"
    ] * 7


@pytest.mark.parametrize("target", ["cortex-m0", "cortex-m4", "rv32", "atmega328p"])
def test_measure(ionosphere, target):
    require_tools_for(target)
    run = run_cli("measure", ionosphere[0] / "model.json", "--target", target, "--json")
    figures = json.loads(run.stdout)
    summary = json.loads((ionosphere[0] / "summary.json").read_text())
    assert (figures["target"], figures["table_bytes"]) == (target, summary["table_bytes"])
    code_bytes = figures["flash_bytes"] - figures["table_bytes"]
    assert 200 < code_bytes < (950 if target == "atmega328p" else 400)
    multiplications = summary["vectors"] * summary["dimensions"]
    assert 2 * multiplications < figures["mean_instructions"] <= figures["instructions"]
    if target == "cortex-m0":
        for key in ("flash_bytes", "stack_bytes", "instructions"):
            assert figures[key] == summary[key]


def test_export_leaves_other_files_alone(ionosphere, tmp_path):
    (tmp_path / "main.c").write_text("mine")
    assert (
        run_cli("export", ionosphere[0] / "model.json", "--to", "c", "--out", tmp_path).returncode
        == 0
    )
    assert contents(tmp_path)["main.c"] == b"mine"
    assert contents(tmp_path)["model.c"] == contents(ionosphere[0])["model.c"]


def test_the_arduino_library_builds_for_an_uno(ionosphere, tmp_path):
    require("arduino-builder", "avr-g++")
    library = tmp_path / "libraries" / "radar"
    run_cli(
        "export",
        ionosphere[0] / "model.json",
        "--to",
        "arduino",
        "--out",
        library,
        "--name",
        "radar",
    )
    (tmp_path / "build").mkdir()
    command = [
        "arduino-builder",
        "-compile",
        "-fqbn",
        "arduino:avr:uno",
        "-build-path",
        tmp_path / "build",
    ]
    command += [
        "-hardware",
        "/usr/share/arduino/hardware",
        "-hardware",
        "/usr/share/arduino-builder",
    ]
    command += ["-tools", "/usr/bin", "-libraries", library.parent]
    # Debian's Arduino core uses a constant that its avr-gcc defines only for C.
    command += ["-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=9"]
    subprocess.run([*command, library / "examples/Classify/Classify.ino"], check=True)
    assert (tmp_path / "build" / "Classify.ino.hex").stat().st_size > 1000


def test_json_predict_and_hostile_text(tmp_path):
    X, y = blobs(150, 2, 3, apart=6)
    labels = np.array(["<script>alert(1)</script>", '[bold]"*/', "007"])[y]
    header = ["<img src=x>", "{{ 7*7 }}", "class"]
    data = write_csv(tmp_path / "data.csv", header, *X.T, labels)
    run = run_cli("design", data, "--json", "--name", "tiny", "--target", "rv32", cwd=tmp_path)
    folder = tmp_path / "slimsvm-out"
    assert json.loads(run.stdout) == json.loads((folder / "summary.json").read_text())
    page = (folder / "report.html").read_text()
    assert "<script>" not in page
    assert "<img src=x>" not in page
    assert "{{ 7*7 }}" in page

    expected = slimsvm.load(folder / "tiny.json").predict(X).tolist()
    assert np.mean(labels == expected) > 0.9
    unlabelled = write_csv(tmp_path / "rows.csv", None, *X.T)
    for rows in (data, unlabelled):
        assert run_cli("predict", folder / "tiny.json", rows).stdout.splitlines() == expected


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["missing.csv"], 2, "cannot read missing.csv"),
        (["example:iris", "--label", "colour"], 2, "no such column"),
        (["example:iris", "--target", "z80"], 2, "unknown target 'z80'"),
        (["example:iris", "--flash", "40"], 3, "The nearest miss"),
    ],
)
def test_a_failed_run_leaves_earlier_output(ionosphere, tmp_path, words, status, message):
    folder = shutil.copytree(ionosphere[0], tmp_path / "out")
    run = run_cli("design", *words, "--out", folder, "--json")
    assert (run.returncode, run.stdout) == (status, "")
    assert message in run.stderr
    assert "Traceback" not in run.stderr
    assert contents(folder) == contents(ionosphere[0])


def test_an_interrupted_run_leaves_earlier_output(ionosphere, tmp_path):
    folder = shutil.copytree(ionosphere[0], tmp_path / "out")
    command = [sys.executable, "-m", "slimsvm", "design", "example:musk", "--out", folder]

    def hear_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c
    ) as run:
        run.stderr.readline()
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.stderr.read()
    assert run.returncode == 130
    assert contents(folder) == contents(ionosphere[0])


def test_a_full_disk_leaves_earlier_output(ionosphere, tmp_path, monkeypatch):
    folder = shutil.copytree(ionosphere[0], tmp_path / "out")

    def full(path, text):
        path.write_text(text[:1])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(folders, "write_text", full)
    with pytest.raises(slimsvm.InputError, match="No space left"):
        folders._replace_folder(folder, {"model.c": "new"}, for_design=True)
    assert contents(folder) == contents(ionosphere[0])
    assert list(tmp_path.iterdir()) == [folder]


KILLED_WRITER = """
import itertools, os, pathlib, sys
from slimsvm.runtime import folders
steps = itertools.count()
def die(frame, event, argument):
    if event in ("c_call", "c_return") and next(steps) == int(sys.argv[2]):
        os._exit(9)
sys.setprofile(die)
folders._replace_folder(pathlib.Path(sys.argv[1]), {"model.c": "new", "model.h": "new"}, True)
os._exit(0)
"""


def test_a_kill_at_any_moment_leaves_the_earlier_output_or_the_new(ionosphere, tmp_path):
    new, outcomes = {"model.c": b"new", "model.h": b"new"}, []
    for moment in range(0, 10**5, 29):
        folder = shutil.copytree(ionosphere[0], tmp_path / str(moment) / "out")
        run = subprocess.run(
            [sys.executable, "-c", KILLED_WRITER, folder, str(moment)], check=False
        )
        assert contents(folder) in (contents(ionosphere[0]), new)
        if not run.returncode:
            break
        outcomes.append(contents(folder) == new)
    assert {*outcomes} == {False, True}


def test_without_an_exchange_call_folders_still_change_places(ionosphere, tmp_path, monkeypatch):
    folder = shutil.copytree(ionosphere[0], tmp_path / "out")
    monkeypatch.setattr(folders, "_exchange", lambda *_: False)
    folders._replace_folder(folder, {"model.c": "new"}, for_design=True)
    assert (contents(folder), list(tmp_path.iterdir())) == ({"model.c": b"new"}, [folder])


@pytest.mark.parametrize(
    "text",
    [
        "1 1:1\n-1 2147483648:1\n",
        "x," * 5_000_000,
        "@relation r\n" + "".join(f"@attribute a{n} real\n" for n in range(100_000)),
    ],
    ids=["libsvm", "csv", "arff"],
)
def test_vast_widths_are_refused_in_little_memory(tmp_path, text):
    (tmp_path / "data").write_text(text)
    capped = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))}
    run = run_cli("design", "data", cwd=tmp_path, **capped)
    assert (run.returncode, "features" in run.stderr) == (2, True)


def test_predict_prints_nothing_if_a_late_row_is_bad(ionosphere, tmp_path):
    row = ",".join(["0.5"] * 34) + "\n"
    (tmp_path / "rows").write_text(row * 70_000 + row.replace("0.5", "oops", 3))
    run = run_cli("predict", ionosphere[0] / "model.json", tmp_path / "rows")
    assert (run.returncode, run.stdout, "line 70001" in run.stderr) == (2, "", True)
    run = run_cli(
        "predict", ionosphere[0] / "model.json", "/dev/stdin", "--json", input=row * 70_000
    )
    assert len(json.loads(run.stdout)["labels"]) == 70_000


def test_predict_answers_several_tables_in_order(ionosphere, tmp_path):
    model = ionosphere[0] / "model.json"
    X = slimsvm.read_dataset("example:ionosphere").X[:30]
    first = write_csv(tmp_path / "z.csv", None, *X[:10].T)
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.write(write_csv(tmp_path / "10.csv", None, *X[20:].T), "10.csv")
        archive.write(write_csv(tmp_path / "2.csv", None, *X[10:20].T), "2.csv")
        archive.writestr("README.md", "Rows from the field.")
    first.write_text(first.read_text() + "0.5,0.5\n")
    run = run_cli("predict", model, first, tmp_path / "more.zip", "--skip-bad-lines")
    assert run.stdout.splitlines() == slimsvm.load(model).predict(X).tolist()
    assert "README.md" in run.stderr
    assert "z.csv: Bad lines left out: 1" in run.stderr


@pytest.mark.parametrize("other", ["notes.txt", "model.c", "summary.json"])
def test_a_folder_with_other_files_is_refused(tmp_path, other):
    (tmp_path / other).write_text("{}")
    run = run_cli("design", "example:iris", "--out", tmp_path)
    assert run.returncode == 2
    assert other in run.stderr
    assert contents(tmp_path) == {other: b"{}"}


def test_the_terminal_and_the_report_lead_with_what_decides(ionosphere):
    folder, printed = ionosphere
    summary = json.loads((folder / "summary.json").read_text())
    heads = ["Accuracy", "Recall", "Confusion", "cortex-m0", "Reference", "Model", "Compiler"]
    assert [head for head in re.findall(r"^\S+", printed, re.M) if head in heads] == heads
    for label, (bad, good) in zip(summary["classes"], summary["confusion"], strict=True):
        assert re.search(rf"^ +{label} +{bad} +{good}$", printed, re.M)
    low, high = summary["test_interval"]
    assert ("--test-folds 5" in printed) == (high - low > 0.1)

    page = re.sub(r'src=".*?"', "", (folder / "report.html").read_text())
    parts = ["lowest recall", "Recall and confusion", "against size", "grid search", "-std=c99"]
    assert sorted(parts, key=page.index) == parts
    assert "steadied" not in page.lower()
    assert f"It scored {summary['reference_cell']['accuracy']:.1%} here" in page
    assert f"scored {summary['reference_validated_accuracy']:.1%} there" in page


def test_the_version_and_the_examples_in_the_help():
    from typer.main import get_command

    from slimsvm.cli import commands, studies  # noqa: F401
    from slimsvm.cli.options import app

    assert run_cli("--version").stdout == f"slimsvm {version('slimsvm')}\n"
    assert "\n    slimsvm design example:watch\n" in run_cli("--help").stdout
    every = dict(get_command(app).commands)
    every |= every.pop("study").commands
    for name, command in every.items():
        flags = {flag for each in command.params for flag in each.opts}
        assert f"{name} " in command.epilog
        assert {*re.findall(r"--[\w-]+", command.epilog)} <= flags


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "slimsvm", "--help"]
    imported = set(subprocess.run(command, capture_output=True, text=True).stderr.split())
    assert imported & {"typer", "numpy", "numba", "pandas"} == {"typer"}

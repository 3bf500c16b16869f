"""The generated self-test: what it notices, and when it is a program."""

import re
import subprocess

import pytest
from helpers import random_model, require, require_tools_for
from test_answers_c import guarded_stream, shaped
from test_c import SELFTEST_MAIN

from slimsvm.model.widths import Widths
from slimsvm.targets.c.chips import CHIPS
from slimsvm.targets.c.simavr import Simulator
from slimsvm.targets.c.toolchain import gcc, link
from slimsvm.targets.c.writer import c_files


def run_selftest(files):
    require("gcc")
    with gcc("gcc", SELFTEST_MAIN).build(files) as path:
        return subprocess.run([path], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "model",
    [lambda: random_model(Widths())[0], lambda: shaped("guarded")[0], lambda: guarded_stream(True)],
    ids=["plain", "with results", "recordings"],
)
def test_it_calls_every_function_in_the_header(model):
    files = c_files(model())
    declared = re.findall(r"^(?:int|void) (model_\w+)\(", files["model.h"], re.MULTILINE)
    assert len(declared) >= 4
    assert [name for name in declared if f"{name}(" not in files["model_selftest.c"]] == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("*score += kernel", "*score -= kernel"),
        ("return model_answer(0, readings", "return 1 + model_answer(0, readings"),
        ("return model_answer(1, 0", "return 1 + model_answer(1, 0"),
        ("0, scores, &flags, result)", "0, scores, &flags, result); result->novelty++"),
        (
            "readings, scores, &flags, result)",
            "readings, scores, &flags, result), result->flags = 0",
        ),
        ("if (flags) *flags = own_flags", "*flags = 0"),
        ("exponent = 157", "exponent = 156"),
    ],
    ids=["scores", "predict", "predict_int", "decide", "decide_int", "detail", "conversion"],
)
def test_it_notices_a_fault_in_any_one_call(old, new):
    files = c_files(shaped("guarded")[0])
    assert old in files["model.c"]
    run = run_selftest(files | {"model.c": files["model.c"].replace(old, new)})
    assert (run.returncode, run.stdout[:4]) == (1, "FAIL")


def test_it_is_a_program_only_when_asked():
    files = c_files(shaped("guarded")[0])
    run = run_selftest(files)
    assert (run.returncode, run.stdout) == (0, "PASS: 0 of 53 rows differ\n")
    for flags in ([], [f"{SELFTEST_MAIN}=0"]):
        command = ["gcc", "-E", *flags, "-"]
        source = files["model_selftest.c"].replace('#include "model.h"', files["model.h"])
        compiled = subprocess.check_output(command, input=source, text=True)
        assert not re.search(r"\b(main|printf)\b", compiled)


def test_it_passes_on_the_avr():
    require_tools_for("atmega328p")
    driver = """#include <avr/io.h>
        #include "model.h"
        int main(void) { GPIOR1 = model_selftest(); for (;;) GPIOR2 = 0; }"""
    files = c_files(shaped("guarded")[0]) | {"driver.c": driver}
    sent, _ = Simulator(link(CHIPS["atmega328p"].compiler, files)).run_row(b"")
    assert list(sent) == [0]

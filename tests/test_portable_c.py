"""What a strict project asks of the generated C: no warnings, and no assembly if it says so."""

import re
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
import test_answers_c
import test_c
import test_push
import test_strongest
from front_ends import model_for, random_front_end
from helpers import blobs, random_model, require
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

import slimsvm
from slimsvm.model.curve_confidence import confidence_of
from slimsvm.model.front.program import Program
from slimsvm.model.widths import Widths
from slimsvm.runtime.parallel import Workers
from slimsvm.targets.c import writer
from slimsvm.targets.c.answers import check_on_host
from slimsvm.targets.c.chips import CHIPS
from slimsvm.targets.c.measure import measure
from slimsvm.targets.c.toolchain import SMALL_CODE, gcc
from slimsvm.targets.c.writer import c_files, c_sources

pytestmark = pytest.mark.filterwarnings("ignore:The `probability` parameter:FutureWarning")

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wsign-conversion"]
COMPILERS = {
    "gcc": ["-std=c99"],
    "g++": ["-x", "c++"],
    "arm-none-eabi-gcc": ["-std=c99", "-mcpu=cortex-m4", "-mthumb", "-ffreestanding"],
    "avr-gcc": ["-std=c99", "-mmcu=atmega328p"],
}
FRONT_ENDS = [
    "whole windows",
    "thinned stretches",
    "uneven overlap",
    "partly logarithmic",
    "int16 limits",
    "many channels",
    "large sums that count",
]


def imported(estimator, classes):
    X, y = blobs(20 * classes, 4, classes, apart=1.0)
    return slimsvm.to_integer(slimsvm.from_sklearn(estimator.fit(X - X.mean(axis=0), y)))


def calibrated(estimator, method, classes):
    return imported(CalibratedClassifierCV(estimator, method=method, cv=3, ensemble=False), classes)


def with_unsigned_tables(model):
    """Weights and biases that are all positive are stored unsigned, here in the scores' width."""
    head = model.head
    return replace(model, head=replace(head, weights=abs(head.weights), bias=abs(head.bias)))


@cache
def models():
    """Every kernel, head, confidence, projection and schedule."""
    found = [random_model(widths, **shape)[0] for widths, shape in test_c.SHAPES.values()]
    found += [test_strongest.lowered(name)[0] for name in test_strongest.DESIGNS]
    found += [test_answers_c.shaped(name)[0] for name in test_answers_c.NAMES]
    found += [test_push.SHAPES[name]() for name in FRONT_ENDS]
    found.append(test_answers_c.guarded_stream(False))
    found.append(model_for(random_front_end(0, 10, 70_000, stretches=True, count=4)))
    found += [imported(SVC(kernel=kernel), 2) for kernel in ("rbf", "linear", "poly", "sigmoid")]
    found.append(imported(SVC(break_ties=True), 3))
    found.append(imported(SVC(probability=True, random_state=0), 3))
    for method in ("sigmoid", "isotonic", "temperature"):
        found += [calibrated(SVC(), method, 3), calibrated(LinearSVC(), method, 2)]
    packed = random_model(Widths(weight_bits=4), classes=3)[0]
    wide_weights = random_model(Widths(weight_bits=24), classes=3)[0]
    series = imported(make_pipeline(PCA(3), SVC()), 3)
    found += [series, *map(with_unsigned_tables, [packed, wide_weights, series])]
    return found


@pytest.fixture(scope="module")
def all_in_one(tmp_path_factory):
    """One source that includes every model and its self-test, so that a compiler starts once."""
    folder = tmp_path_factory.mktemp("strict")
    for at, model in enumerate(models()):
        for name, text in c_files(model, f"m{at}").items():
            (folder / name).write_text(text, "utf-8")
    includes = [f'#include "{unit.name}"\n' for unit in sorted(folder.glob("*.c"))]
    (folder / "all.c").write_text("".join(includes))
    return folder / "all.c"


def warnings_of(compiler, source):
    require(compiler)
    command = [compiler, *COMPILERS[compiler], *WARNINGS, "-fsyntax-only", source]
    return subprocess.run(command, capture_output=True, text=True, check=False).stderr


@pytest.mark.parametrize("compiler", COMPILERS)
def test_no_conversion_is_warned_of(all_in_one, compiler):
    assert warnings_of(compiler, all_in_one) == ""


def test_those_models_reach_every_template_of_a_part():
    """Add a model to `models` for a new one."""
    parts = [part for model in models() for part in (*model.parts, model.calibration) if part]
    reached = {part.fragment.template for part in parts}
    reached |= {Program(m.front_end).schedule.template for m in models() if m.front_end}
    folder = Path(writer.__file__).with_name("templates")
    for template in list(reached):
        reached.update(re.findall(r'import "(.*?)"', (folder / template).read_text()))
    reached.update(re.findall(r'"(dots/.*?)"', (folder / "kernels/exponent.c.jinja").read_text()))
    kinds = "dots", "kernels", "heads", "confidence", "projections", "front/schedules"
    every = {f"{kind}/{path.name}" for kind in kinds for path in (folder / kind).iterdir()}
    assert every - reached == set()


def test_nor_for_wide_offsets_that_are_all_positive(tmp_path):
    X, y = blobs(20)
    slimsvm.export(slimsvm.from_sklearn(SVC().fit(X + 50, y)), tmp_path)
    assert warnings_of("gcc", tmp_path / "model.c") == ""


def test_steep_calibration_curves_keep_their_sign():
    """Slopes from 2^32 up are stored as uint64_t, which must not make a division unsigned."""
    model = calibrated(LinearSVC(), "sigmoid", 2)
    steep = confidence_of(model.source.probabilities, model.rule, score_unit=1e-3)
    model = replace(model, calibration=steep)
    X = blobs(20)[0]
    assert "uint64_t model_logit_slopes" in c_sources(model)["model.c"]
    assert check_on_host(model, X, Workers(1)) == len(X)


@pytest.mark.parametrize("cpu", ["cortex-m0", "cortex-m4"])
def test_a_macro_turns_off_the_assembly(cpu):
    require("arm-none-eabi-gcc")
    model, X = random_model(Widths(), features=34)
    sources = c_sources(model)
    source = sources["model.c"].replace('#include "model.h"', sources["model.h"])
    flags = [f"-mcpu={cpu}", "-mthumb", "-nostdlib", *SMALL_CODE]
    for macros, has_assembly in (([], True), (["-DMODEL_NO_ASM"], False)):
        command = ["arm-none-eabi-gcc", *flags, *macros, "-E", "-"]
        assert ("asm" in subprocess.check_output(command, input=source, text=True)) == has_assembly
    chip = replace(CHIPS[cpu])
    vars(chip)["compiler"] = gcc("arm-none-eabi-gcc", *flags, "-DMODEL_NO_ASM")
    assert measure(model, chip, X[:5]).rows_checked > 0  # it raises if any answer differs


def test_the_header_says_how_scores_become_a_class():
    def rule_of(model):
        header = c_sources(model)["model.h"].replace("\n *", "")
        return header.partition("How scores become a class. ")[2].partition(" */")[0]

    assert all(rule_of(model).endswith(".") for model in models())
    assert "is 1 if it is zero or more" in rule_of(random_model(Widths())[0])
    assert "the largest wins. A tie" in rule_of(random_model(Widths(), classes=3)[0])
    assert "above zero is a vote for its pair's first" in rule_of(imported(SVC(), 3))
    assert "largest sum of scores" in rule_of(imported(SVC(break_ties=True), 3))
    assert "likeliest class wins" in rule_of(calibrated(SVC(), "sigmoid", 3))
    assert "MODEL_UNKNOWN" in rule_of(test_answers_c.shaped("guarded")[0])

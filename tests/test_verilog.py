"""The emitted Verilog under Icarus and Verilator, and through Yosys and nextpnr."""

import ast
import html
import json
import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from helpers import blobs, random_design, random_model, require, run_cli, with_bias
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import SVC, LinearSVC

import slimsvm
from slimsvm.data.schema import Schema
from slimsvm.lower.narrowest import GENEROUS
from slimsvm.model.widths import Widths
from slimsvm.targets.verilog.measure import measure

NIBBLES = Widths(vector_bits=4, weight_bits=4)
BLENDED = Widths(12, 12, 16, index_bits=5, blend_bits=8, entry_bits=15)


def simulate(folder, language="-g2005"):
    require("iverilog")
    subprocess.run(["iverilog", language, "-o", "run", *folder.glob("*.v")], cwd=folder, check=True)
    return subprocess.check_output(["vvp", "run"], cwd=folder, text=True).splitlines()


def assert_passes(folder, model, X, lanes):
    """Returns the cycles in which a code had to wait."""
    summary = slimsvm.export(model, folder, "verilog", X=X, lanes=lanes).summary()
    printed = simulate(folder)
    assert printed[-1] == "PASS", printed
    assert printed[0] == f"latency: {summary['cycles']} cycles"
    rows, cycles, waits = map(int, re.findall(r"\d+", printed[1]))
    assert cycles >= (rows - 1) * summary["interval"]
    return waits


def assert_is_clean(folder):
    """The files also pass as SystemVerilog, and Verilator has no warning."""
    assert simulate(folder, "-g2012")[-1] == "PASS"
    require("verilator")
    for files in (["model_core.v"], ["model_core.v", "model_tb.v"]):
        subprocess.run(["verilator", "--lint-only", *files], cwd=folder, check=True)


@pytest.mark.parametrize("lanes", [3, 64])
@pytest.mark.parametrize(
    ("widths", "shape"),
    [
        (Widths(), {"classes": 2}),
        (NIBBLES, {"classes": 6, "features": 14, "knees": True, "vectors": 11}),
        (Widths(vector_bits=2), {"classes": 26, "vectors": 30, "rank": 4, "features": 12}),
        (BLENDED, {"classes": 6, "votes": True, "vectors": 20}),
    ],
    ids=["2", "6", "26", "6 voting"],
)
def test_scores_are_pythons(tmp_path, widths, shape, lanes):
    model, X = random_model(widths, **shape)
    assert_passes(tmp_path, model, X, lanes)
    if lanes == 3:
        assert_is_clean(tmp_path)


def design(counts, seed=0, **shape):
    """A random shrunken design in integers, and rows for it."""
    random = np.random.default_rng(seed)
    source = random_design(random, counts, **shape)
    X = random.normal(size=(60, len(source.schema.features)))
    return slimsvm.to_integer(source, X), X


def with_kernel(model, **tables):
    kernel = replace(model.kernel, **tables)
    return replace(model, kernel=kernel, head=replace(model.head, inputs=kernel.output))


DESIGNS = {
    "two classes": ((2, 3), {"biased": True}),
    "two sharing a sharpness": ((4, 1), {"shared": True, "bits": 8}),
    "two with a vector each": ((1, 1), {"bits": 2, "features": 1}),
    "a vector each": ((1,) * 5, {"shared": True, "bits": 3, "features": 3}),
    "odd counts": ((5, 1, 7), {"bits": 3, "biased": True}),
    "projected": ((3, 2, 1, 3), {"bits": 8, "features": 6, "rank": 2}),
    "wide offsets": ((3, 4, 2), {"bits": 2, "spread": 300}),
}


@pytest.mark.parametrize("lanes", [2, 64])
@pytest.mark.parametrize(("counts", "shape"), DESIGNS.values(), ids=DESIGNS)
def test_a_designs_scores_are_pythons(tmp_path, counts, shape, lanes):
    model, X = design(counts, **shape)
    waits = assert_passes(tmp_path, model, X[:8], lanes)
    if lanes == 64:
        assert waits == 0 or len(counts) >= X.shape[1]
        assert_is_clean(tmp_path)


@pytest.mark.parametrize("counts", [(2, 3), (2, 1, 3)])
def test_a_tie_between_the_strongest_goes_to_the_first_class(tmp_path, counts):
    model, X = design(counts)
    names = "vectors", "sharpness", "offsets"
    alike = {name: getattr(model.kernel, name)[[0] * sum(counts)] for name in names}
    model = with_kernel(model, **alike)
    assert not model.class_indices(X).any()
    assert_passes(tmp_path, model, X[:8], 2)


@pytest.mark.parametrize(("counts", "lanes"), [((2, 2), 1), ((2, 1, 1), 8)])
@pytest.mark.parametrize("entries", [(-128, 127), (0, 0)])
def test_exponents_at_the_ends_of_their_ranges(tmp_path, counts, lanes, entries):
    model, _ = design(counts, bits=8, features=4)
    model = with_kernel(
        model,
        vectors=np.repeat(entries, 8).reshape(4, 4),
        sharpness=np.array([255, 1, 255, 1]),
        offsets=np.array([2**15 - 1, 0, 0, 1]),
        offset_shift=30,
    )
    assert_passes(tmp_path, model, np.array([[9.0] * 4, [-9.0] * 4]), lanes)


def test_a_designs_core_has_no_gaussian_and_no_weights(tmp_path):
    logic = logic_of(tmp_path, design((40, 50), rank=3)[0], 64)
    stages = re.findall(r"^// Stage \d: (\w+)$", logic, re.MULTILINE)
    assert stages[2:] == ["products", "exponents", "strongest", "contrast", "decision"]


def test_votes_without_biases(tmp_path):
    model, X = random_model(Widths(), classes=3, votes=True)
    assert_passes(tmp_path, with_bias(model, 0 * model.bias), X, 2)


def test_every_simulator_passes_a_core_whose_comments_give_hostile_names(tmp_path):
    require("verilator", "g++", "make")
    features = ("Δx", '`include "x"', "*/ /* \\", "a\nendmodule", "verilator lint_on WIDTH")
    schema = Schema(features, ("ok", "synthesis translate_off", "!ok"))
    model, _ = random_model(Widths(), classes=3, features=5, vectors=3, schema=schema)
    slimsvm.export(model, tmp_path, "verilog")
    core = (tmp_path / "model_core.v").read_text("utf-8")
    given = [ast.literal_eval(text) for text in re.findall(r"^//   \d+: (.*)", core, re.MULTILINE)]
    assert given == [*(features[at] for at in model.encoder.features), *schema.labels]
    assert simulate(tmp_path, "-g2005")[-1] == simulate(tmp_path, "-g2012")[-1] == "PASS"
    unoptimised = ["-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0"]
    command = ["verilator", "--binary", "--top-module", "model_tb", *unoptimised]
    subprocess.run([*command, *tmp_path.glob("*.v")], cwd=tmp_path, check=True)
    assert "PASS" in subprocess.check_output([tmp_path / "obj_dir/Vmodel_tb"], text=True).split()


def logic_of(folder, model, lanes):
    """The core's text from its top module up to its tables."""
    slimsvm.export(model, folder, "verilog", lanes=lanes)
    text = (folder / "model_core.v").read_text()
    return text[text.index("module model_core (") : text.index("// Tables:")]


def test_the_core_is_named_stages_with_the_tables_apart(tmp_path):
    model, _ = random_model(BLENDED, classes=4, votes=True, rank=3)
    logic = logic_of(tmp_path, model, 2)
    stages = re.findall(r"^// Stage \d: (\w+)$", logic, re.MULTILINE)
    assert stages == ["projection", "rounding", "distances", "gaussian", "weights", "decision"]
    assert all(f"module model_core_{stage} (" in logic for stage in stages)
    assert not re.search(r"\\|\$(?!signed)|\b_\d|\brom\b|\binitial\b", logic)


def test_the_logic_hardly_grows_with_the_vectors_or_the_lanes(tmp_path):
    for vectors, lanes in ((5, 1), (300, 4), (300, 64)):
        model, _ = random_model(Widths(), classes=5, features=40, vectors=vectors)
        assert logic_of(tmp_path, model, lanes).count("\n") < 500


def test_two_cores_build_into_one_design(tmp_path):
    require("iverilog")
    for name in ("left", "right"):
        slimsvm.export(random_model(Widths(), classes=3)[0], tmp_path, "verilog", name)
    cores = ["left_core.v", "right_core.v"]
    command = ["iverilog", "-Wall", "-o", "run", *cores]
    built = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert built.stdout + built.stderr == ""


def test_26_voting_classes_at_generous_widths(tmp_path):
    assert_passes(tmp_path, *random_model(GENEROUS, 26, votes=True, vectors=12), 2)


@pytest.mark.parametrize("vectors", [6, 12])
def test_votes_that_take_as_long_as_the_distances_do_not_stall_them(tmp_path, vectors):
    assert_passes(tmp_path, *random_model(BLENDED, 3, votes=True, features=4, vectors=vectors), 1)


@settings(max_examples=8)
@given(
    widths=st.sampled_from([Widths(), NIBBLES, BLENDED, Widths(3, 2, 2)]),
    classes=st.integers(2, 5),
    votes=st.booleans(),
    features=st.integers(1, 7),
    rank=st.integers(0, 2),
    vectors=st.integers(1, 7),
    seed=st.integers(0, 99),
    lanes=st.integers(1, 8),
)
def test_small_odd_shapes(tmp_path_factory, widths, lanes, **shape):
    assert_passes(tmp_path_factory.mktemp("core"), *random_model(widths, **shape), lanes)


@pytest.mark.parametrize("svm", [SVC(), SVC(kernel="linear"), LinearSVC()], ids=str)
def test_imported_models(tmp_path, svm):
    X, y = blobs(40, 3, 2 if isinstance(svm, LinearSVC) else 3)
    assert_passes(tmp_path, slimsvm.from_sklearn(svm.fit(X, y)), X, None)


def test_what_the_core_cannot_hold_is_named(tmp_path):
    model = slimsvm.from_sklearn(SVC(kernel="poly").fit(*blobs(20)))
    with pytest.raises(slimsvm.InputError, match="polynomial"):
        slimsvm.export(model, tmp_path, "verilog")
    assert not list(tmp_path.iterdir())


def test_the_test_bench_notices_another_model(tmp_path):
    model, X = random_model(Widths())
    slimsvm.export(with_bias(model, model.bias + 1), tmp_path, "verilog", X=X)
    core = (tmp_path / "model_core.v").read_text()
    slimsvm.export(model, tmp_path, "verilog", X=X)
    (tmp_path / "model_core.v").write_text(core)
    assert simulate(tmp_path)[-1] == "FAIL"


def test_enough_lanes_take_a_code_every_clock(ionosphere, tmp_path):
    designed = slimsvm.load(ionosphere[0] / "model.json")
    for model, X in ((designed, None), random_model(Widths(), vectors=23, features=7)):
        assert assert_passes(tmp_path, model, X, 64) == 0


def test_the_pages_formula_gives_the_codes_and_names_stay_text(tmp_path):
    names = tuple(f"<b>|{n}`\n*/" for n in range(7))
    model, X = random_model(Widths(), knees=True, seed=1, schema=Schema(names, ("[a](b)", "$x$")))
    slimsvm.export(model, tmp_path, "verilog", "wire")
    page = (tmp_path / "wire_core.md").read_text()
    assert "<b>" not in page
    lines = [line.split("|")[2:7] for line in page.splitlines() if re.match(r"\| \d.* to ", line)]
    for codes, (name, gain, offset, limit, knee) in zip(model.encoder(X)[0].T, lines, strict=True):
        x = X[:, names.index(html.unescape(name).strip())].astype(np.float32).astype(float)
        size = np.abs(x)
        if knee.strip():
            n = np.floor(np.log2(size / float(knee)))
            f = np.floor((size / float(knee) / 2**n - 1) * 2**15) / 2**15
            size = np.where(n >= 1, float(knee) * (n + 1 + f), size)
        code = np.sign(x) * np.floor(size * float(gain) + 0.5) - int(offset)
        assert np.clip(code, -int(limit), int(limit)).tolist() == codes.tolist()


def test_the_default_design_on_the_up5k(ionosphere):
    run = run_cli("measure", ionosphere[0] / "model.json", "--target", "ice40-up5k", "--json")
    figures = json.loads(run.stdout)
    assert (figures["fits"], figures["dsp_blocks"]) == (True, 0)
    assert figures["luts"] <= 1000
    assert figures["mhz"] >= 30
    assert figures["cycles"] / figures["mhz"] <= 10


def test_a_core_too_large_for_the_chip():
    assert not measure(random_model(GENEROUS, features=100, vectors=150)[0], 1).fits

"""The generated C against Python: on this computer, under sanitizers, and on each chip."""

import ast
import re
import struct
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import unicorn
from elftools.elf.elffile import ELFFile
from helpers import random_model, require, require_tools_for, with_bias
from hypothesis import given, settings
from hypothesis import strategies as st

from slimsvm.data.schema import Schema
from slimsvm.errors import BudgetError, InputError, VerificationError
from slimsvm.lower.narrowest import GENEROUS
from slimsvm.model.encoder import float_bits
from slimsvm.model.widths import Widths
from slimsvm.runtime.parallel import Workers
from slimsvm.targets.c import answers
from slimsvm.targets.c.chips import CHIPS
from slimsvm.targets.c.emulator import Emulator
from slimsvm.targets.c.measure import measure
from slimsvm.targets.c.toolchain import SMALL_CODE, gcc, link
from slimsvm.targets.c.writer import c_files, c_sources
from slimsvm.targets.names import identifiers
from slimsvm.targets.probes import extreme_rows

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror", "-O1"]
SANITIZE = ["-fsanitize=undefined,address", "-fno-sanitize-recover=all"]
SELFTEST_MAIN = "-DMODEL_SELFTEST_MAIN"
COMPILERS = [["gcc", "-std=c99"], ["g++", "-x", "c++"]]
DRIVER = r"""
#include <stdio.h>
#include "model.h"
int main(void) {
    float row[MODEL_FEATURES];
    while (fread(row, sizeof row, 1, stdin)) {
        model_score_t scores[MODEL_SCORES];
        unsigned flags;
        model_predict_detail(row, scores, &flags);
        printf("%d %u", model_predict(row), flags);
        for (int s = 0; s < MODEL_SCORES; s++) printf(" %lld", (long long)scores[s]);
        printf("\n");
    }
    return model_selftest();
}
"""
SHAPES = {
    "bytes": (Widths(), {"features": 23}),
    "one feature": (Widths(), {"features": 1, "vectors": 1}),
    "nibbles": (
        Widths(vector_bits=4, weight_bits=4),
        {"classes": 5, "features": 21, "knees": True},
    ),
    "two bits": (Widths(vector_bits=2), {"classes": 3, "features": 21, "seed": 1}),
    "projected": (Widths(vector_bits=4), {"rank": 3, "features": 12, "seed": 3}),
    "votes": (
        Widths(12, 12, 16, index_bits=5, blend_bits=8, entry_bits=15),
        {"classes": 4, "votes": True},
    ),
    "generous": (GENEROUS, {"classes": 3, "rank": 2, "knees": True, "vectors": 4}),
}


def build_and_run(folder, compiler, files, stdin=b""):
    require(compiler[0])
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    units = [name for name in files if name.endswith(".c")]
    has_main = any("int main(" in files[name] for name in units if "_selftest" not in name)
    flags = [*STRICT, *SANITIZE, *([] if has_main else [SELFTEST_MAIN])]
    subprocess.run([*compiler, *flags, *units, "-o", "run"], cwd=folder, check=True)
    options = {"input": stdin, "env": {"ASAN_OPTIONS": "detect_leaks=0"}, "stdout": subprocess.PIPE}
    return subprocess.run([folder / "run"], check=True, **options).stdout


def assert_same_as_python(folder, compiler, model, X):
    noise = np.random.default_rng(0).integers(2**32, size=(200, X.shape[1]), dtype=np.uint32)
    with np.errstate(invalid="ignore"):
        rows = np.vstack([X, extreme_rows(model, X, 200), noise.view(np.float32)])
    files = c_files(model, "model", X) | {"driver.c": DRIVER}
    printed = build_and_run(folder, compiler, files, float_bits(rows).tobytes())
    expected = np.column_stack([model.class_indices(rows), model.flags(rows), model.scores(rows)])
    np.testing.assert_array_equal(np.array(printed.split(), np.int64), expected.ravel())


@pytest.mark.parametrize("compiler", COMPILERS, ids=["gcc", "g++"])
@pytest.mark.parametrize("shape", SHAPES)
def test_sanitized_c_gives_pythons_scores(tmp_path, shape, compiler):
    widths, options = SHAPES[shape]
    assert_same_as_python(tmp_path, compiler, *random_model(widths, **options))


@st.composite
def any_model(draw):
    code_bits = draw(st.sampled_from([3, 6, 8, 8, 11, 16, 20]))
    widths = Widths(
        code_bits,
        min(code_bits, draw(st.sampled_from([2, 3, 4, 8, 20]))),
        draw(st.sampled_from([3, 4, 8, 16, 24])),
        draw(st.sampled_from([8, 16])),
        draw(st.sampled_from([7, 16, 24])),
        *draw(st.sampled_from([(4, 0, 8), (0, 0, 8), (5, 8, 15), (8, 12, 24)])),
    )
    return random_model(
        widths,
        classes=draw(st.integers(2, 5)),
        votes=draw(st.booleans()),
        features=draw(st.integers(1, 14)),
        rank=draw(st.sampled_from([0, 0, 1, 3])),
        knees=draw(st.booleans()),
        vectors=draw(st.integers(1, 12)),
        seed=draw(st.integers(0, 999)),
    )


@settings(max_examples=20)
@given(any_model())
def test_any_widths_give_pythons_scores(tmp_path_factory, drawn):
    assert_same_as_python(tmp_path_factory.mktemp("c"), COMPILERS[0], *drawn)


def test_integer_readings_round_as_a_conversion_to_float_does():
    model, _ = random_model(Widths(), features=1)
    whole = [0, 1, -1, 2**24 + 1, 2**24 + 3, 2**25 - 1, 2**31 - 1, -(2**31), -(2**30) - 65]
    whole = np.r_[whole, np.random.default_rng(0).integers(-(2**31), 2**31, 200)].astype(np.int32)
    probe = "uint32_t bits(const int32_t *x) { return model_int_bits(*x); }"
    sources = c_sources(model)
    sources["model.c"] += probe
    emulator = Emulator(link(CHIPS["cortex-m0"].compiler, sources, "-Wl,-e,bits"), arm=True)
    assert [emulator.call(x.tobytes()) for x in whole] == float_bits(whole).tolist()


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("shape", SHAPES)
def test_each_chip_gives_pythons_scores(shape, chip):
    """`measure` raises if any answer differs."""
    require_tools_for(chip)
    widths, options = SHAPES[shape]
    model, X = random_model(widths, **options)
    figures = measure(model, CHIPS[chip], X)
    assert figures.table_bytes - 16 < figures.flash_bytes < figures.table_bytes + 4000
    assert model.vectors.size < figures.mean_instructions <= figures.instructions
    assert 0 <= figures.stack_bytes < 250


@pytest.mark.parametrize("cpu", ["cortex-m0", "cortex-m4"])
def test_gcc_builds_for_arm_without_any_library(cpu):
    require("arm-none-eabi-gcc")
    model, X = random_model(Widths(vector_bits=4), features=21, classes=3, vectors=12)
    chip = replace(CHIPS[cpu])
    vars(chip)["compiler"] = gcc(
        "arm-none-eabi-gcc", f"-mcpu={cpu}", "-mthumb", "-nostdlib", *SMALL_CODE, *STRICT[:-1]
    )
    assert measure(model, chip, X).flash_bytes < 900


def test_the_dual_multiply_is_used_and_pays():
    model, X = random_model(Widths(), features=34, vectors=30)
    plain = replace(
        CHIPS["cortex-m4"],
        gcc_flags=("-mthumb", "-mcpu=cortex-m3"),
        cpu="cortex_m3",
        triple="thumb-freestanding-eabi",
    )
    assert (
        measure(model, CHIPS["cortex-m4"], X).instructions
        < 0.7 * measure(model, plain, X).instructions
    )


@pytest.mark.parametrize("chip", ["cortex-m0", "cortex-m4", "rv32"])
def test_counts_agree_with_single_stepping_and_bound_every_row(chip):
    model, X = random_model(Widths(vector_bits=4), classes=3, knees=True)
    image, arm = CHIPS[chip].link(model), CHIPS[chip].arm
    counted, stepped, steps = Emulator(image, arm), Emulator(image, arm), []
    stepped.cpu.hook_add(unicorn.UC_HOOK_CODE, lambda *_: steps.append(1))
    worst = measure(model, CHIPS[chip], X[:5]).instructions
    for row in float_bits(np.vstack([X, extreme_rows(model, X, 100)])):
        steps.clear()
        stepped.call(row.tobytes())
        count = counted.count(row.tobytes())[1]
        # Single-stepping does not see an instruction that an IT block skips.
        assert len(steps) <= count <= len(steps) * (1.15 if chip == "cortex-m4" else 1)
        assert count <= worst


def test_a_model_too_large_for_the_avr_is_refused():
    require_tools_for("atmega328p")
    with pytest.raises(BudgetError, match="does not fit on the atmega328p"):
        measure(random_model(Widths(), features=102, vectors=400)[0], CHIPS["atmega328p"])


def test_the_check_catches_wrong_c(monkeypatch):
    model, X = random_model(Widths())
    answers.check_on_host(model, X, Workers())
    monkeypatch.setattr(answers, "c_sources", lambda m: c_sources(with_bias(m, m.bias + 1)))
    with pytest.raises(VerificationError, match="scores differ"):
        answers.check_on_host(model, X, Workers())


def windows_exports(image):
    """The names in a 64-bit DLL's export table."""

    def word(at):
        return struct.unpack_from("<I", image, at)[0]

    header = word(0x3C)
    count, optional_size = struct.unpack_from("<H12xH", image, header + 6)
    table = header + 24 + optional_size
    sections = [struct.unpack_from("<12xI4xI", image, table + 40 * n) for n in range(count)]

    def offset(address):
        start, stored = max(section for section in sections if section[0] <= address)
        return address - start + stored

    directory = offset(word(header + 24 + 112))
    names = offset(word(directory + 32))
    starts = [offset(word(names + 4 * n)) for n in range(word(directory + 24))]
    return [image[start : image.index(0, start)] for start in starts]


def macos_symbols(image):
    """A 64-bit Mach-O file's external symbols, and whether it defines each."""
    at = 32
    while (command := struct.unpack_from("<6I", image, at))[0] != 2:  # LC_SYMTAB
        at += command[1]
    table, count, strings = command[2:5]
    symbols = struct.iter_unpack("<IB11x", image[table : table + 16 * count])
    return {
        image[strings + name : image.index(0, strings + name)]: kind == 0x0F
        for name, kind in symbols
        if kind in (0x01, 0x0F)
    }


@pytest.mark.parametrize("target", ["x86_64-windows-gnu", "aarch64-macos", "x86_64-macos"])
def test_the_host_check_links_for_other_systems(target):
    """The model's stack frames are over a page, which on Windows calls for a helper."""
    model, _ = random_model(Widths(), classes=40, votes=True)
    with answers.host_library(model, target) as path:
        image = path.read_bytes()
    if "windows" in target:
        assert windows_exports(image) == [b"run_rows"]
    else:
        assert macos_symbols(image)[b"_run_rows"]


ESP8266_PGMSPACE = """
#define PROGMEM __attribute__((section(".irom.text")))
static inline uint32_t flash_word(const void *address) {
    uint32_t word;
    __builtin_memcpy(&word, (const char *)address - (uintptr_t)address % 4, 4);
    return word >> (uintptr_t)address % 4 * 8;
}
#define pgm_read_byte(address) ((uint8_t)flash_word(address))
#define pgm_read_word(address) ((uint16_t)flash_word(address))
#define pgm_read_dword(address) flash_word(address)
"""


def test_the_esp8266_keeps_its_tables_in_flash(tmp_path):
    """With a stand-in for its core's header, which reads only whole aligned words."""
    require("gcc")
    model, _ = random_model(GENEROUS, classes=3, rank=2, knees=True)
    sources = c_files(model) | {"pgmspace.h": ESP8266_PGMSPACE}
    with gcc("gcc", "-I.", "-DARDUINO_ARCH_ESP8266", SELFTEST_MAIN).build(sources) as path:
        assert subprocess.check_output([path]).startswith(b"PASS")
        with path.open("rb") as file:
            elf = ELFFile(file)
            flash = elf.get_section_index(".irom.text")
            in_ram = {
                symbol.name
                for symbol in elf.get_section_by_name(".symtab").iter_symbols()
                if symbol["st_info"]["type"] == "STT_OBJECT" and symbol["st_shndx"] != flash
            }
    assert {n for n in in_ram if n.startswith("model_")} == {"model_labels", "model_used_features"}


@pytest.mark.parametrize("compiler", COMPILERS, ids=["gcc", "g++"])
def test_two_models_with_hostile_text_link_into_one_program(tmp_path, compiler):
    labels = ('"); abort(); //', "*/ ??/\n\\", "Über 1", "%s%n", "-1", "1", "")
    schema = Schema(("a b", "a-b", "*/ #error", "温度", "A_B_AT_1", "\\"), labels)
    model, X = random_model(Widths(), classes=7, features=6, schema=schema)
    main = r"""
    #include <stdio.h>
    #include "left.h"
    #include "Right_2.h"
    int main(void) {
        for (int c = 0; c < LEFT_CLASSES; c++) printf("%s|", Right_2_labels[c]);
        return left_selftest() + Right_2_selftest() + (LEFT_CLASS_MINUS_1 != 4);
    }
    """
    files = c_files(model, "left", X) | c_files(model, "Right_2") | {"main.c": main}
    assert build_and_run(tmp_path, compiler, files).decode() == "|".join(labels) + "|"


@pytest.mark.parametrize(
    ("texts", "endings"),
    [
        (["Δt", "t", "°t"], ["T_AT_0", "T", "T_AT_2"]),
        (["!on", "on", "ON"], ["ON_AT_0", "ON_AT_1", "ON"]),
        (["Δ air flow", "air flow"], ["AIR_FLOW_AT_0", "AIR_FLOW"]),
        (["a", "a!", "a_at_1"], ["A", "A_AT_1_AT_1", "A_AT_1"]),
        (["温度", "at_0"], ["AT_0_AT_0", "AT_0"]),
        ([-1, "+1", 1], ["MINUS_1", "1_AT_1", "1"]),
    ],
)
def test_the_exact_name_gets_the_plain_constant(texts, endings):
    assert identifiers(texts) == endings


def test_a_comment_gives_each_real_name():
    schema = Schema(("Δt", "*/*/", "a\\", "\u202e\n'\""), ("!on", "??/"))
    header = c_sources(random_model(Widths(), features=4, schema=schema)[0])["model.h"]
    comments = re.findall(r" = \d,? /\* (.*?) \*/", header)
    assert [ast.literal_eval(text) for text in comments] == [*schema.features, *schema.labels]
    assert "Δt" in header
    assert all(text.isprintable() and "/*" not in text and "*/" not in text for text in comments)


@pytest.mark.parametrize("name", ["", "1st", "a-b", "../x", "summary", "stdint", "é"])
def test_bad_names(name):
    with pytest.raises(InputError, match="cannot start C identifiers"):
        c_sources(random_model(Widths())[0], name)

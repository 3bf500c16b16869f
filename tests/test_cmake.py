"""The library folder: built by CMake for this computer and for Arm, and read as frameworks do."""

import json
import re
import subprocess

import pytest
from elftools.elf.elffile import ELFFile
from front_ends import model_for, random_front_end
from helpers import random_model, require

import slimsvm
from slimsvm.model.widths import Widths

PROJECT = "cmake_minimum_required(VERSION 3.13)\nproject(firmware LANGUAGES C)\n"
FOR_A_CORTEX_M4 = [
    "-DCMAKE_SYSTEM_NAME=Generic",
    "-DCMAKE_C_COMPILER=arm-none-eabi-gcc",
    "-DCMAKE_C_FLAGS=-mcpu=cortex-m4 -mthumb -ffreestanding -Os -Wall -Wconversion -Werror",
    "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY",
]


def build(folder, *options):
    """Returns the folder of what was built."""
    require("cmake", "make", "gcc")
    configure = ["cmake", "-Werror=dev", "-Werror=deprecated", "-S", ".", "-B", "build", *options]
    subprocess.run(configure, cwd=folder, check=True)
    subprocess.run(["cmake", "--build", "build"], cwd=folder, check=True)
    return folder / "build"


def export(folder, name="model"):
    return slimsvm.export(random_model(Widths(), features=22)[0], folder, "cmake", name)


def test_by_itself_it_builds_a_selftest_for_ctest(tmp_path):
    slimsvm.export(model_for(random_front_end(1, 8)), tmp_path, "cmake")
    printed = subprocess.check_output(["ctest", "-V"], cwd=build(tmp_path), text=True)
    assert "PASS: 0 of 10 streams differ" in printed


def test_firmware_for_arm_links_two_models_and_only_what_it_calls(tmp_path):
    """CMake reserves the name `test`, and `time.h` is another header's."""
    require("arm-none-eabi-gcc")
    export(tmp_path / "first model", "test")
    export(tmp_path / "second", "time")
    (tmp_path / "system").mkdir()
    (tmp_path / "system/time.h").write_text("#define TICKS 7\n")
    (tmp_path / "main.c").write_text("""
        #include "test.h"
        #include <time.h>
        int start(const float *row) { return test_predict(row) + time_selftest() + TICKS; }
    """)
    (tmp_path / "CMakeLists.txt").write_text(f"""{PROJECT}
        add_subdirectory("first model")
        add_subdirectory(second)
        add_executable(firmware main.c)
        target_include_directories(firmware SYSTEM PRIVATE system)
        target_link_libraries(firmware PRIVATE slimsvm::test slimsvm::time)
        target_compile_definitions(time_slimsvm PRIVATE TIME_NO_ASM)
        target_link_options(firmware PRIVATE -nostdlib -Wl,--gc-sections,-e,start)
    """)
    with (build(tmp_path, *FOR_A_CORTEX_M4) / "firmware").open("rb") as file:
        elf = ELFFile(file)
        assert elf.get_machine_arch() == "ARM"
        names = {symbol.name for symbol in elf.get_section_by_name(".symtab").iter_symbols()}
    assert {"test_predict", "time_selftest", "time_predict_int"} <= names
    assert not names & {"main", "test_selftest", "test_predict_int"}


STAND_INS = """
function(idf_component_register)
  cmake_parse_arguments(given "" "" "SRCS;INCLUDE_DIRS" ${ARGN})
  foreach(path ${given_SRCS} ${given_INCLUDE_DIRS} ${given_UNPARSED_ARGUMENTS})
    message("${folder}/${path}")
  endforeach()
endfunction()
function(zephyr_library_named name)
endfunction()
macro(zephyr_library_sources)
  idf_component_register(${ARGN})
endmacro()
macro(zephyr_include_directories)
  idf_component_register(${ARGN})
endmacro()
include("${folder}/CMakeLists.txt")
"""


@pytest.mark.parametrize(("folder", "esp"), [(".", 1), ("zephyr", 0)], ids=["ESP-IDF", "Zephyr"])
def test_a_framework_is_given_the_sources_and_their_folder(tmp_path, folder, esp):
    """Its commands are stand-ins. ESP-IDF too first reads a component as a script."""
    require("cmake")
    export(tmp_path)
    (tmp_path / "read.cmake").write_text(STAND_INS)
    command = [
        "cmake",
        f"-Dfolder={tmp_path / folder}",
        f"-DESP_PLATFORM={esp}",
        "-P",
        "read.cmake",
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    given = {(tmp_path / path).resolve() for path in run.stderr.splitlines()}
    source = (tmp_path / "src").resolve()
    assert given == {source, *source.glob("*.c")}


def test_the_manifests_take_the_longest_and_oddest_name(tmp_path):
    name = "No__" + "x" * 35 + "_"
    export(tmp_path, name)
    package = json.loads((tmp_path / "library.json").read_text())["name"]
    assert re.fullmatch(r"[A-Za-z0-9]+(-[A-Za-z0-9]+)*", package)
    assert len(package) <= 50
    module = (tmp_path / "zephyr/module.yml").read_text()
    assert module.endswith(f"\nname: {name}_slimsvm\nbuild:\n  cmake: zephyr\n")


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("CMakeLists.txt", "C_STANDARD 99", "C_STANDARD 11"),
        ("zephyr/CMakeLists.txt", "_library_named(model_slimsvm)", "_library()"),
        ("zephyr/module.yml", "cmake: zephyr", "cmake: zephyr\n  kconfig: Kconfig"),
        ("library.json", "1.0.0", "1.1.0"),
    ],
)
def test_an_edited_build_file_is_kept(tmp_path, file, old, new):
    export(tmp_path)
    edited = (tmp_path / file).read_text().replace(old, new)
    (tmp_path / file).write_text(edited)
    with pytest.raises(slimsvm.InputError, match="would be lost"):
        export(tmp_path)
    assert (tmp_path / file).read_text() == edited

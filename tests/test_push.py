"""`model_push` against Python: under sanitizers, on this computer, and on each chip."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
import unicorn
from front_ends import (
    RESONANT_PERIOD,
    as_samples,
    compressed,
    model_for,
    noise,
    random_front_end,
    signal_pool,
    thinned,
)
from helpers import require, require_tools_for
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from test_c import COMPILERS, build_and_run

import slimsvm
from slimsvm.errors import BudgetError, InputError, VerificationError
from slimsvm.lower.narrowest import GENEROUS
from slimsvm.model.flags import Flag
from slimsvm.model.front.features import Feature, Statistic
from slimsvm.model.front.pointwise import Negative
from slimsvm.model.front.program import Program
from slimsvm.model.front.sampler import FLOAT_EXPONENTS, LARGEST_OFFSET, WHOLE_EXPONENTS
from slimsvm.model.front.signals import Channel
from slimsvm.model.of_recordings import with_front_end
from slimsvm.model.widths import Widths
from slimsvm.runtime.parallel import Workers
from slimsvm.targets.c import answers
from slimsvm.targets.c.chips import CHIPS
from slimsvm.targets.c.emulator import READINGS
from slimsvm.targets.c.measure import measure
from slimsvm.targets.c.simavr import Simulator
from slimsvm.targets.c.toolchain import link
from slimsvm.targets.c.writer import c_files, c_sources
from slimsvm.targets.probes import EXTREMES

DRIVER = r"""
#include <stdio.h>
#include <string.h>
#include "model.h"
/* Each recording is its length, then its samples. */
int main(void) {
    model_state_t state;
    memset(&state, 0xA5, sizeof state);
    for (int64_t length; fread(&length, sizeof length, 1, stdin);) {
        model_reset(&state);
        for (int64_t done = 0; done < length;) {
            static model_sample_t samples[1000][MODEL_CHANNELS];
            size_t wanted = length - done < 1000 ? length - done : 1000;
            if (fread(samples, sizeof *samples, wanted, stdin) != wanted) return 2;
            for (size_t at = 0; at < wanted; at++, done++) {
                model_result_t result;
                if (!model_push(&state, samples[at], &result)) continue;
                int32_t features[MODEL_FEATURES];
                model_score_t scores[MODEL_SCORES];
                model_detail(&state, features, 0);
                model_detail(&state, 0, scores);
                printf("%ld %d %u", (long)done, result.label, result.flags);
                for (int i = 0; i < MODEL_FEATURES; i++) printf(" %ld", (long)features[i]);
                for (int s = 0; s < MODEL_SCORES; s++) printf(" %lld", (long long)scores[s]);
                printf("\n");
            }
        }
    }
    return model_selftest();
}
"""


def with_features(front_end, *features):
    return replace(front_end, features=features)


def at_the_limits(whole):
    """The sampler's widest settings, on channels that are all watched."""
    front_end = random_front_end(2, 6, whole=whole, channels=4)
    least, most = WHOLE_EXPONENTS if whole else FLOAT_EXPONENTS
    offsets = [0, LARGEST_OFFSET, 1, -LARGEST_OFFSET]
    sampler = replace(front_end.sampler, exponents=[least, most] * 2, offsets=offsets, limit=65535)
    sums = [Feature(Channel(index), Statistic.SUM, 0, 6) for index in range(4)]
    return replace(front_end, sampler=sampler, features=tuple(sums), watched=(0, 1, 2, 3))


def many_channels():
    front_end = random_front_end(0, 5, 2, whole=True, channels=40)
    maxima = [Feature(Channel(index), Statistic.MAX, 0, 5) for index in range(40)]
    return replace(front_end, features=tuple(maxima), watched=(1, 39))


def large_sums(trained_on_them):
    """They can pass 2^24, where a float rounds them."""
    sums = [Feature(signal, Statistic.SUM, 0, 400) for signal in (Channel(0), Negative(Channel(0)))]
    front_end = with_features(random_front_end(0, 400, channels=1), *sums)
    ramp = as_samples(front_end, np.linspace(-1, 1, 12_000)[:, None])
    return model_for(front_end, samples=ramp if trained_on_them else None)


def one_feature(statistic, begin, end, hop):
    front_end = replace(random_front_end(0, 9, hop, channels=1), watched=())
    return with_features(front_end, Feature(Channel(0), statistic, begin, end, logarithmic=True))


def imported(kernel):
    """These kernels have wide arithmetic and functions of their own, and most tell no far rows."""
    front_end = random_front_end(8, 12, count=20)
    X = model_for(front_end).rows(noise(front_end, 400))
    svm = make_pipeline(StandardScaler(), SVC(kernel=kernel)).fit(X, np.arange(len(X)) % 3)
    return with_front_end(slimsvm.to_integer(slimsvm.from_sklearn(svm), X), front_end)


SHAPES = {
    "whole windows": lambda: model_for(random_front_end(0, 24, count=40)),
    "whole windows, int16": lambda: model_for(random_front_end(1, 24, whole=True), classes=2),
    "stretches": lambda: model_for(random_front_end(2, 300, stretches=True, count=30), rank=3),
    "overlap": lambda: model_for(random_front_end(3, 24, 6), Widths(vector_bits=4)),
    "uneven overlap": lambda: model_for(random_front_end(4, 31, 2, whole=True, stretches=True)),
    "gaps": lambda: model_for(random_front_end(5, 10, 37, stretches=True), knees=True),
    "thinned": lambda: model_for(thinned(random_front_end(7, 24, whole=True, count=30), 4)),
    "thinned stretches": lambda: model_for(thinned(random_front_end(8, 45, stretches=True), 3)),
    "thinned overlap": lambda: model_for(thinned(random_front_end(9, 24, 8, stretches=True), 4)),
    "all thinned": lambda: model_for(thinned(random_front_end(9, 20, count=1), 5)),
    "logarithmic": lambda: model_for(compressed(random_front_end(0, 24, count=40))),
    "partly logarithmic": lambda: model_for(compressed(random_front_end(3, 24, 6), every=2)),
    "logarithmic limits": lambda: model_for(compressed(at_the_limits(whole=False))),
    "window of one": lambda: model_for(random_front_end(6, 1), GENEROUS),
    "float limits": lambda: model_for(at_the_limits(whole=False)),
    "int16 limits": lambda: model_for(at_the_limits(whole=True)),
    "polynomial": lambda: imported("poly"),
    "many channels": lambda: model_for(many_channels()),
    "large sums that saturate": lambda: large_sums(trained_on_them=False),
    "large sums that count": lambda: large_sums(trained_on_them=True),
    "one early maximum": lambda: model_for(one_feature(Statistic.MAX, 0, 4, hop=9)),
    "one sum, every sample": lambda: model_for(one_feature(Statistic.SUM, 2, 5, hop=1)),
}


def hard_recordings(front_end):
    """Noise, full-scale square waves, stuck and saturated channels, and the oddest samples."""
    random = np.random.default_rng(0)
    length = 5 * max(front_end.window, front_end.hop) + 3
    shape = length, len(front_end.channels)
    times = np.indices(shape).sum(axis=0)
    periods = 2, 3, RESONANT_PERIOD, 2 * front_end.window
    squares = [np.where(times % period < period / 2, 1.0, -1.0) for period in periods]
    held = np.repeat(random.uniform(-0.5, 0.5, shape), front_end.window + 2, axis=0)[:length]
    one_stuck = random.uniform(-0.5, 0.5, shape)
    one_stuck[:, front_end.used_channels[-1]] = 0.25
    levels = [*squares, 0.9999 * squares[2], held, one_stuck, np.full(shape, 3.0)]
    recordings = [noise(front_end, 4 * length), noise(front_end, front_end.window - 1)]
    recordings += [as_samples(front_end, each) for each in levels]
    oddities = [-32768, 32767, 0, -1, 1] if front_end.sampler.whole else EXTREMES
    odd = random.choice(oddities, shape).astype(np.float32)
    return [*recordings, odd, np.where(random.random(shape) < 0.02, odd, noise(front_end, length))]


def assert_same_as_python(folder, compiler, model, recordings):
    stored = (answers.as_stored_samples(model, samples) for samples in recordings)
    stdin = b"".join(np.int64(len(samples)).tobytes() + samples.tobytes() for samples in stored)
    printed = build_and_run(folder, compiler, c_files(model) | {"driver.c": DRIVER}, stdin)
    expected = []
    for samples in recordings:
        found = model.decisions(samples)
        last = found.starts + model.front_end.window - 1
        scores = model.of_rows.scores(found.rows)
        columns = last, found.classes, found.flags, found.rows.astype(np.int64), scores
        expected.append(np.column_stack(columns).ravel())
    np.testing.assert_array_equal(np.array(printed.split(), np.int64), np.concatenate(expected))


@pytest.mark.parametrize("shape", SHAPES)
def test_sanitized_c_gives_pythons_decisions(tmp_path, shape):
    model = SHAPES[shape]()
    assert_same_as_python(tmp_path, COMPILERS[0], model, hard_recordings(model.front_end))


@pytest.mark.parametrize("shape", ["whole windows, int16", "stretches", "overlap"])
def test_it_is_cpp_too(tmp_path, shape):
    model = SHAPES[shape]()
    assert_same_as_python(tmp_path, COMPILERS[1], model, hard_recordings(model.front_end))


def test_nothing_drifts_or_overflows_in_ten_million_samples(tmp_path):
    """Between windows the accumulators wrap round."""
    front_end = random_front_end(0, 100, 99_991, channels=1)
    signals = signal_pool([0])
    features = [Feature(signals[at], Statistic.SUM, 0, 100) for at in (0, 5, 9)]
    model = model_for(with_features(front_end, *features, Feature(signals[2], Statistic.MAX, 0, 9)))
    period = as_samples(front_end, np.random.default_rng(0).uniform(0, 1.01, (10_007, 1)))
    assert_same_as_python(tmp_path, COMPILERS[0], model, [np.tile(period, (1010, 1))])


def test_whole_features_skip_the_floats_bits_only_where_the_codes_stay():
    assert "_int_bits" not in c_sources(large_sums(trained_on_them=False))["model.c"]
    assert "_int_bits" in c_sources(large_sums(trained_on_them=True))["model.c"]


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("shape", ["thinned", "stretches", "overlap"])
def test_each_chip_gives_pythons_decisions(chip, shape):
    require_tools_for(chip)
    model = SHAPES[shape]()
    found = measure(model, CHIPS[chip])
    assert found.rows_checked >= 3
    assert model.of_rows.table_bytes < found.table_bytes < found.flash_bytes
    assert found.instructions_per_sample < found.mean_instructions <= found.instructions
    state_bytes = found.ram_bytes - found.stack_bytes
    assert state_bytes == pytest.approx(Program(model.front_end).state_bytes, abs=32)


@pytest.mark.parametrize("shape", ["float limits", "int16 limits", "many channels", "gaps"])
def test_sixteen_bit_ints_are_enough(shape):
    require_tools_for("atmega328p")
    model = SHAPES[shape]()
    samples = np.vstack(hard_recordings(model.front_end)[-2:])
    run = CHIPS["atmega328p"].stream_board(model).run(samples)
    answers.require_decisions(run.answers, model, model.decisions(samples), "on the AVR")
    assert np.any(run.answers[:, 2] & Flag.SATURATED)


@pytest.mark.parametrize("whole", [False, True], ids=["float", "int16"])
def test_the_selftest_passes_on_the_avr(whole):
    require_tools_for("atmega328p")
    driver = """#include <avr/io.h>
        #include "model.h"
        int main(void) { GPIOR1 = model_selftest(); for (;;) GPIOR2 = 0; }"""
    files = c_files(model_for(random_front_end(1, 5, whole=whole, count=6))) | {"driver.c": driver}
    sent, _ = Simulator(link(CHIPS["atmega328p"].compiler, files)).run_row(b"")
    assert list(sent) == [0]


def test_the_mean_is_that_of_single_stepping():
    model = SHAPES["overlap"]()
    window, hop = model.front_end.window, model.front_end.hop
    samples = noise(model.front_end, 2 * window)
    board = CHIPS["cortex-m0"].stream_board(model)
    steps = []
    board.emulator.cpu.hook_add(unicorn.UC_HOOK_CODE, lambda *_: steps.append(1))
    board.run(samples[:window])
    steps.clear()
    for sample in samples[window:]:
        board.emulator.write(READINGS, sample.tobytes())
        board.call_push()
    found = slimsvm.measure(model, "cortex-m0", X=samples)
    assert found.instructions_per_sample == round(len(steps) / window)
    assert found.instructions_per_sample > found.mean_instructions / hop
    with pytest.raises(InputError, match="a window takes 24"):
        slimsvm.measure(model, X=samples[:23])


def test_a_state_too_large_for_the_avr_is_refused():
    require_tools_for("atmega328p")
    with pytest.raises(BudgetError, match="of state, does not fit"):
        measure(model_for(random_front_end(0, 32, 2, count=40)), CHIPS["atmega328p"])


@pytest.mark.parametrize(
    ("old", "new", "what"),
    [
        ("*level += (x - *level) >> shift", "*level += (x - *level) / (1 << shift)", "features"),
        ("flags |= MODEL_STUCK", "flags |= 0", "flags"),
        ("state->wait = MODEL_WINDOW", "state->wait = MODEL_WINDOW - 1", "decisions"),
    ],
)
def test_the_check_and_the_selftest_catch_wrong_c(monkeypatch, tmp_path, old, new, what):
    model = SHAPES["whole windows, int16"]()
    wrong = {name: text.replace(old, new) for name, text in c_files(model).items()}
    with pytest.raises(subprocess.CalledProcessError) as failure:
        build_and_run(tmp_path, COMPILERS[0], wrong)
    assert failure.value.stdout.startswith(b"FAIL")
    monkeypatch.setattr(answers, "c_sources", lambda _: {n: wrong[n] for n in c_sources(model)})
    with pytest.raises(VerificationError, match=f"{what} differ"):
        answers.check_on_host(model, noise(model.front_end, 100), Workers(1))


def test_the_host_check_resets_at_bounds_and_counts_decisions():
    model = SHAPES["whole windows"]()
    samples = noise(model.front_end, 200)
    compared = answers.check_on_host(model, samples, Workers(1), np.array([0, 50, 50, 60, 200]))
    assert compared == (2 + 5) + 4 * 2  # and two in each extreme stream


def test_names_stay_text(tmp_path):
    names = ("*/ #error", "a\nb", "??/")
    model = model_for(replace(random_front_end(0, 8, stretches=True), channels=names))
    features = tuple(f"*/ {name} /* {at}" for at, name in enumerate((names * 5)[:14]))
    source = replace(model.source, schema=replace(model.schema, features=features))
    files = c_files(replace(model, source=source), "gesture")
    compiler = [*COMPILERS[0], "-Wno-trigraphs", "-DGESTURE_SELFTEST_MAIN"]
    assert build_and_run(tmp_path, compiler, files).startswith(b"PASS")


@pytest.mark.parametrize("seed", [0, 1], ids=["without a rate", "with a rate"])
def test_the_arduino_example_is_replaced_until_it_is_edited(tmp_path, seed):
    model = model_for(random_front_end(seed, 8))
    slimsvm.export(model, tmp_path, "arduino")
    slimsvm.export(model, tmp_path, "arduino")
    sketch = tmp_path / "examples/Classify/Classify.ino"
    sketch.write_text(sketch.read_text().replace("analogRead(A0)", "imu.x()", 1))
    with pytest.raises(InputError, match="would be lost"):
        slimsvm.export(model, tmp_path, "arduino")


def test_the_arduino_example_builds_for_an_uno(tmp_path):
    require("arduino-builder", "avr-g++")
    library, build = tmp_path / "libraries" / "gesture", tmp_path / "build"
    slimsvm.export(model_for(random_front_end(1, 128, count=24)), library, "arduino", "gesture")
    build.mkdir()
    command = ["arduino-builder", "-compile", "-fqbn", "arduino:avr:uno", "-tools", "/usr/bin"]
    command += ["-hardware", "/usr/share/arduino/hardware"]
    command += ["-hardware", "/usr/share/arduino-builder"]
    command += ["-libraries", library.parent, "-build-path", build]
    command += ["-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=9"]
    subprocess.run([*command, library / "examples/Classify/Classify.ino"], check=True)
    assert (build / "Classify.ino.hex").stat().st_size > 1000

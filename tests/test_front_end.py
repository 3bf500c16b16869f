"""The front end's specification against a plain loop, and the models and files that hold one."""

import json
import math
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from front_ends import as_samples, compressed, model_for, noise, random_front_end, thinned
from helpers import random_model

import slimsvm
from slimsvm.errors import InputError
from slimsvm.model.flags import Flag
from slimsvm.model.front.features import Feature, Statistic
from slimsvm.model.front.pointwise import Size
from slimsvm.model.front.signals import Channel
from slimsvm.model.front.stateful import Resonance
from slimsvm.model.of_recordings import with_front_end
from slimsvm.model.widths import Widths
from slimsvm.targets.streams import EXTREME_STREAMS


def plain_code(sampler, sample, channel):
    if math.isnan(sample):
        return 0
    scaled = sample
    if math.isfinite(sample):
        exact = Fraction(sample) * Fraction(2) ** int(sampler.exponents[channel])
        if sampler.octave_bits[channel]:
            size = max(abs(exact), Fraction(1))
            octave = int(size).bit_length() - 1
            logarithm = (octave + size / 2**octave - 1) * 2 ** int(sampler.octave_bits[channel])
            exact = logarithm if exact > 0 else -logarithm
        scaled = int(exact)
    return max(-sampler.limit, min(sampler.limit, scaled - int(sampler.offsets[channel])))


def plain_step(signal, sources, states):
    """One sample's value, in Python's unbounded integers."""
    x = sources[0]
    match signal.kind:
        case "smooth":
            level = states.get(signal, x)
            states[signal] = level + (x - level) // 2**signal.shift
            return states[signal]
        case "previous":
            previous = states.get(signal, x)
            states[signal] = x
            return previous
        case "resonance":
            last, before = states.get(signal, (0, 0))
            total = signal.turn * last - signal.decay * before + signal.gain * x
            y = max(-signal.limit, min(signal.limit, total // 4096))
            states[signal] = y, last
            return y
    y = sources[-1]
    return {
        "channel": x,
        "thinned": x,
        "difference": x - y,
        "negative": -x,
        "size": abs(x),
        "below zero": int(x < 0),
        "opposed": int((x < 0) != (y < 0)),
    }[signal.kind]


def plain_feature(feature, window):
    stretch = [
        values[feature.signal]
        for values in window[feature.begin : feature.end]
        if feature.signal in values
    ]
    value = sum(stretch) if feature.statistic is Statistic.SUM else max(stretch)
    if not feature.logarithmic:
        return value
    size = max(value, 0) + 1
    top = size.bit_length() - 1
    return 256 * top + (size * 256 >> top) - 256


def plain_decisions(front_end, samples):
    """Each decision's features, then its flags."""
    states, history, decisions = {}, [], []
    for sample in samples.tolist():
        values = {}
        for signal in front_end.signals:
            if len(history) % signal.stride:
                continue
            sources = [values[source] for source in signal.sources]
            if isinstance(signal, Channel):
                sources = [plain_code(front_end.sampler, sample[signal.index], signal.index)]
            values[signal] = plain_step(signal, sources, states)
            assert abs(values[signal]) <= front_end.largest[signal]
        history.append(values)
        start = len(history) - front_end.window
        if start < 0 or start % front_end.hop:
            continue
        flags = 0
        for channel in front_end.used_channels:
            codes = [values[Channel(channel)] for values in history]
            if np.isnan(samples[start : len(history), channel]).any():
                flags |= Flag.MISSING
            if front_end.sampler.limit in map(abs, codes[start:]):
                flags |= Flag.SATURATED
            if channel in front_end.watched and len(set(codes[max(start - 1, 0) :])) == 1:
                flags |= Flag.STUCK
        features = [plain_feature(feature, history[start:]) for feature in front_end.features]
        decisions.append([*features, flags])
    return decisions


@pytest.mark.parametrize("whole", [False, True], ids=["float", "int16"])
@pytest.mark.parametrize(
    ("window", "hop", "stride"),
    [(12, 12, 1), (12, 5, 1), (7, 20, 1), (1, 1, 1), (12, 8, 4), (9, 15, 3)],
)
def test_the_specification_equals_a_plain_loop(window, hop, stride, whole):
    front_end = random_front_end(window + hop, window, hop, whole=whole, stretches=True, count=40)
    front_end = thinned(front_end, stride) if stride > 1 else front_end
    front_end = compressed(front_end, every=2) if hop % 2 and not whole else front_end
    recordings = [noise(front_end, 70), noise(front_end, 3)]
    recordings += [stream.samples(front_end.sampler, 40) for stream in EXTREME_STREAMS]
    bounds = np.cumsum([0, *map(len, recordings)])
    found = model_for(front_end).decisions(np.vstack(recordings), bounds)
    expected = [row for each in recordings for row in plain_decisions(front_end, each)]
    assert np.column_stack([found.rows, found.flags & ~Flag.FAR.value]).tolist() == expected


@pytest.fixture(scope="module")
def model():
    return model_for(random_front_end(1, 16, 6, stretches=True))


def test_a_model_keeps_only_the_features_that_it_reads():
    of_rows, X = random_model(Widths(), features=7)
    front_end = random_front_end(0, 16, count=7)
    model = with_front_end(of_rows, front_end)
    used = of_rows.encoder.features
    assert model.front_end.features == tuple(front_end.features[at] for at in used)
    assert model.schema.features == tuple(of_rows.schema.features[at] for at in used)
    np.testing.assert_array_equal(model.of_rows.scores(X[:, used]), of_rows.scores(X))
    np.testing.assert_array_equal(model.of_rows.flags(X[:, used]), of_rows.flags(X))
    np.testing.assert_array_equal(model.source.scores(X[:, used]), of_rows.source.scores(X))
    assert of_rows.of_rows is of_rows
    with pytest.raises(InputError, match="one feature for each"):
        with_front_end(of_rows, front_end.keeping([0, 1]))


@pytest.mark.parametrize(("length", "decisions"), [(0, 0), (15, 0), (16, 1), (21, 1), (22, 2)])
def test_a_recording_gives_an_answer_for_each_decision(model, length, decisions):
    samples = noise(model.front_end, length)
    assert model.predict(samples).shape == model.flags(samples).shape == (decisions,)
    assert model.scores(samples).shape == (decisions, 3)


def test_many_recordings_give_what_each_does(model):
    recordings = [noise(model.front_end, length, seed=length) for length in (40, 0, 9, 100)]
    found = model.decisions(np.vstack(recordings), np.cumsum([0, *map(len, recordings)]))
    assert found.classes.tolist() == [at for x in recordings for at in model.class_indices(x)]
    assert found.flags.tolist() == [flags for x in recordings for flags in model.flags(x)]
    with pytest.raises(InputError, match="rise from 0 to 40"):
        model.decisions(recordings[0], [0, 50, 40])


def test_a_data_frame_is_matched_by_name_and_one_channel_may_be_flat(model):
    samples = noise(model.front_end, 60)
    frame = pd.DataFrame(samples, columns=model.front_end.channels).assign(note="x").iloc[:, ::-1]
    np.testing.assert_array_equal(model.scores(frame), model.scores(samples))
    with pytest.raises(InputError, match=r"shape \(samples, 3\)"):
        model.predict(samples[:, 0])
    single = model_for(random_front_end(0, 8, channels=1))
    samples = noise(single.front_end, 30)
    np.testing.assert_array_equal(single.scores(samples[:, 0].tolist()), single.scores(samples))


@pytest.mark.parametrize("bad", [0.5, 32768, -32769, np.nan, 1 + 1e-9])
def test_an_int16_model_refuses_other_samples(bad):
    model = model_for(random_front_end(0, 8, whole=True, channels=1))
    with pytest.raises(InputError, match=r"whole numbers .* 'axis 0'"):
        model.predict([1] * 10 + [bad])


def test_each_fault_has_its_flag():
    model = model_for(random_front_end(0, 10, channels=1))
    levels = np.random.default_rng(0).uniform(-0.1, 0.1, (40, 1))
    levels[12] = np.nan
    levels[25] = 1.01
    levels[29:] = 0.05
    flags = model.flags(as_samples(model.front_end, levels)) & ~Flag.FAR.value
    assert flags.tolist() == [0, Flag.MISSING, Flag.SATURATED, Flag.STUCK]


@pytest.mark.parametrize("octave_bits", [0, 10, 12, 16])
def test_the_loudest_square_wave_saturates_every_channel(octave_bits):
    sampler = random_front_end(0, 8).sampler
    sampler = replace(sampler, offsets=[7] * 3, octave_bits=[octave_bits] * 3)
    samples = EXTREME_STREAMS[2].samples(sampler, 4)
    for channel in range(3):
        assert set(sampler.codes(samples, channel)) == {-sampler.limit, sampler.limit}


def test_a_front_end_that_could_overflow_is_refused():
    front_end = random_front_end(0, 16, channels=1)
    with pytest.raises(InputError, match="could overflow"):
        replace(front_end, window=2**16, hop=2**16, features=(whole_sum(Channel(0), 2**16),))
    with pytest.raises(InputError, match="could overflow"):
        replace(front_end, features=(whole_sum(Size(Resonance(Channel(0), 8000, 4000, 1, 2**18))),))


def whole_sum(signal, window=16):
    return Feature(signal, Statistic.SUM, 0, window)


def test_proofs_and_the_core_work_on_the_features(model, tmp_path):
    samples = noise(model.front_end, 100)
    rows = model.rows(samples)
    assert slimsvm.certify(model, samples) == slimsvm.certify(model.of_rows, rows)
    bound = slimsvm.error_bound(model, samples)
    np.testing.assert_array_equal(bound, slimsvm.error_bound(model.of_rows, rows))
    slimsvm.export(model, tmp_path, "verilog", X=samples)
    assert "takes the codes of features" in (tmp_path / "model_core.md").read_text()


def test_a_file_gives_the_model_back(model, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = slimsvm.load(tmp_path / "model.json")
    samples = noise(model.front_end, 100)
    assert loaded.to_json() == model.to_json()
    np.testing.assert_array_equal(loaded.scores(samples), model.scores(samples))
    assert json.loads(model.to_json())["format"] == 2
    assert json.loads(model.of_rows.to_json())["format"] == 1


def test_opening_a_model_does_not_import_numba(model, tmp_path):
    model.save(tmp_path / "model.json")
    program = "import slimsvm, sys; slimsvm.load(sys.argv[1]); print('numba' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model.json"])
    assert printed.strip() == b"False"


def chain(kind, sources, length):
    """Signals of which each is made of the one before it."""
    links = [{"kind": kind, "sources": [at] * sources, "constants": []} for at in range(length)]
    return [{"kind": "channel", "sources": [], "constants": [0]}, *links]


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["signals"], chain("size", 1, 1500), "more than 128 others"),
        (["signals"], chain("opposed", 2, 100), "more than 128 others"),
        (["signals"], chain("size", 1, 5000), "at most 2,000"),
        (["signals"], chain("size", 2, 1), "wrong number of sources"),
        (["signals"], chain("fourier", 1, 1), "unknown kind of signal"),
        (["signals", 1, "sources", 0], 1, "before it is defined"),
        (["signals", 0, "constants"], [7], "channel that it does not have"),
        (["features", 0, "signal"], -1, "before it is defined"),
        (["features", 0, "end"], 17, "within its window"),
        (["features", 0, "statistic"], "median", "not a valid Statistic"),
        (["features", 0, "weight"], 2, "does not know"),
        (["features", slice(1, None)], [], "each of its front end's features"),
        (["sampler", "exponents", 0], 500, "exponents holds a value outside"),
        (["watched"], [True], "channel that it does not have"),
        (["channels"], "xyz", "must be a list"),
        (["channels", 0], ["x"], "one name for each channel"),
        (["rate"], "50); evil(", "positive number"),
        (["rate"], 10**400, "too large"),
        (["hop"], 0, "hop must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_hostile_file_is_refused(model, tmp_path, path, value, message):
    document = json.loads(model.to_json())
    stored = document["model"]["front_end"]
    for key in path[:-1]:
        stored = stored[key]
    stored[path[-1]] = value
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=f"not a valid slimsvm model: .*{message}"):
        slimsvm.load(tmp_path / "model.json")


def test_the_format_says_whether_there_is_a_front_end(model, tmp_path):
    for each, number in ((model, 1), (model.of_rows, 2), (model.source, 2)):
        document = json.loads(each.to_json()) | {"format": number}
        (tmp_path / "model.json").write_text(json.dumps(document))
        with pytest.raises(InputError, match=r"not those of format|unknown type"):
            slimsvm.load(tmp_path / "model.json")

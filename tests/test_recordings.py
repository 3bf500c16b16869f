"""Designs from recordings: honest splits, the features' choice, and the whole path from samples."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from front_ends import model_for
from helpers import run_cli
from scipy.signal import lfilter

import slimsvm
from slimsvm import Recordings
from slimsvm.api.rows import checked_rows
from slimsvm.data.episodes import Episodes
from slimsvm.data.overlap import overlapping
from slimsvm.data.splits import folds
from slimsvm.designer.request import Duration
from slimsvm.designer.window import choose_window
from slimsvm.evidence.recordings import partition_recordings
from slimsvm.model.front.features import Feature, Statistic
from slimsvm.model.front.pointwise import Difference, Size
from slimsvm.model.front.signals import Channel
from slimsvm.model.front.stateful import Smooth
from slimsvm.signals.pool import Pool
from slimsvm.signals.prices import prices_of
from slimsvm.signals.shortlist import Shortlist
from slimsvm.signals.windows import Windowing
from slimsvm.studies.sample_noise import sample_bench

WORKERS = slimsvm.Workers()


def seeded(seed=0):
    return np.random.default_rng(seed)


def machine(random, state, length):
    """Channel 0 hums at a pitch that tells the state. Channel 1 is noise."""
    phase = 2 * np.pi * (np.arange(length) / (9, 14, 22)[state] + random.random())
    hum = random.uniform(200, 400) * np.sin(phase)
    return np.rint(np.column_stack([hum, 0 * hum]) + random.normal(size=(length, 2)) * 150)


def machines(count=24, length=500, seed=0):
    random, states = seeded(seed), np.arange(count) % 3
    signals = [machine(random, state, length) for state in states]
    return Recordings.from_arrays(signals, states, np.arange(count) // 3, rate=100.0)


def windows_of(recordings, window, most=2000):
    windowing = Windowing.fitted(recordings, window, window, whole=False)
    return windowing, windowing.to_train(Episodes.of(recordings), most, seeded(), WORKERS)


@pytest.fixture(scope="module")
def designed(tmp_path_factory):
    """A long table, the folder that the command made of it, its summary, and what it printed."""
    folder, data = tmp_path_factory.mktemp("recordings"), machines()
    number = np.repeat(np.arange(len(data)), data.lengths)
    frame = pd.DataFrame(data.samples.astype(int), columns=["$hum$ <b>", "hiss"])
    frame = frame.assign(subject=data.groups[number], recording=number, time_ms=10 * frame.index)
    frame["label"] = np.array(["fast", "mid", "slow"])[data.y]
    frame.to_csv(folder / "data.csv", index=False)
    words = "design", "data.csv", "--window", "0.64s", "--hop", 32, "--ram", 400
    run = run_cli(*words, "--flash", "1.5kB", "--max-instructions", 4000, cwd=folder)
    assert run.returncode == 0, run.stderr
    return data, folder, json.loads((folder / "slimsvm-out/summary.json").read_text()), run.stdout


def test_the_command_gives_a_small_model_of_the_whole_path(designed):
    _, folder, summary, printed = designed
    assert [summary[key] for key in ("window", "hop", "rate", "split")] == [64, 32, 100, "groups"]
    assert summary["channels"] == ["$hum$ <b>", "hiss"]
    assert (len(summary["test_groups"]), summary["test_rows"]) == (2, 6 * 14)
    assert summary["test_accuracy"] > 0.95
    assert summary["flash_bytes"] <= 1536
    assert summary["stack_bytes"] < summary["ram_bytes"] <= 400
    assert summary["instructions_per_sample"] < summary["instructions"] <= 4000
    assert summary["c_rows_checked"] >= 24 * 14
    assert "Window     64 samples (0.64 s), with a decision every 32 samples" in printed
    assert re.search(r"\$hum\$ <b>: .* Hz", printed)
    page = (folder / "slimsvm-out/report.html").read_text()
    assert ("Signals and answers" in page, "$ <b>" in page) == (True, False)
    assert "typedef int16_t model_sample_t;" in (folder / "slimsvm-out/model.h").read_text()


def test_a_candidate_brings_its_own_front_end(designed, tmp_path):
    _, folder, summary, _ = designed
    figures = summary["candidates"][-1]
    model = slimsvm.export(
        folder / "slimsvm-out", tmp_path, candidate=len(summary["candidates"]) - 1
    ).model
    assert (len(model.front_end.features), model.table_bytes) == (
        figures["features"],
        figures["table_bytes"],
    )
    found = slimsvm.evaluate(model, folder / "data.csv")
    assert (found.rows, len(found.by_group)) == (24 * 14, 8)
    assert found.accuracy > 0.95


def test_predict_and_the_noise_study_take_samples(designed):
    data, folder, summary, _ = designed
    model = slimsvm.load(folder / "slimsvm-out/model.json")
    expected = [model.predict(each) for each in np.split(data.samples, data.bounds[1:-1])]
    printed = run_cli("predict", "slimsvm-out/model.json", "data.csv", cwd=folder).stdout
    assert printed.split() == np.concatenate(expected).tolist()
    tested = np.isin(data.groups, [int(name) for name in summary["test_groups"]])
    truth = model.schema.labels_of(data.y[data.bounds[:-1]])
    assert np.mean((np.array(expected) == truth[:, None])[tested]) == summary["test_accuracy"]

    words = "study", "noise", "data.csv", "--model", "slimsvm-out/model.json", "--json"
    levels = pd.DataFrame(json.loads(run_cli(*words, cwd=folder).stdout)["tables"]["losses"])
    accuracy = levels.set_index(["source", "level"])["accuracy"]
    assert accuracy["snr_db", 40] > 0.95 > accuracy["adc_bits", 1]
    with pytest.raises(slimsvm.InputError, match="takes samples, and a Dataset holds rows"):
        slimsvm.study_robustness(model, slimsvm.read_dataset("example:iris"))


def test_a_gesture_is_known_by_its_course_even_if_it_is_late():
    """The classes have the same samples in another order. A second channel is not needed."""

    def gestures(count, late):
        random, time = seeded(late), np.arange(80) - late
        up, down = (np.exp(-(((time - peak) / 6) ** 2)) for peak in (25, 50))
        shapes = [(up - down) * (-1) ** label for label in range(count)]
        signals = [np.c_[x, 0 * x] + random.normal(size=(80, 2)) * 0.15 for x in shapes]
        return Recordings.from_arrays(signals, np.arange(count) % 2, channels=["x", "idle"])

    result = slimsvm.design(gestures(60, late=0), gestures(40, late=3), window=80, snr=20)
    summary = result.summary
    assert (summary.test_accuracy, summary.test_rows, summary.split) == (1, 40, "file")
    assert summary.noisy_accuracy > 0.95
    assert summary.dropped_channels == ["idle"]
    assert len(summary.used_features) <= 4
    assert not result.model.front_end.sampler.whole


def test_shuffled_recording_labels_give_chance():
    """Each recording has a level and a loudness of its own, by which its windows could be told."""
    random = seeded()
    signals = [
        random.normal(size=3) + random.normal(size=(320, 3)) * random.uniform(0.1, 1, 3)
        for _ in range(100)
    ]
    data = Recordings.from_arrays(signals, random.permutation(100) % 2)
    result = slimsvm.design(data, window=32, max_vectors=8)
    assert result.summary.test_interval[0] < 0.5 < result.summary.test_interval[1]
    assert result.evidence.selection.validated_accuracy < 0.65  # so folds pick their own features


def test_the_window_is_the_shortest_that_keeps_the_accuracy():
    random, labels = seeded(), np.arange(16) % 2
    by_level = [random.normal(size=600) + 12 * label for label in labels]
    by_loudness = [random.normal(size=2000) * (1 + label) for label in labels]
    for signals, expected in ((by_level, (1,)), (by_loudness, (32, 64))):
        episodes = Episodes.of(Recordings.from_arrays(signals, labels))
        assert choose_window(episodes, 4096, 0, WORKERS, whole=False)[0] in expected


def test_no_window_spans_two_labels_or_recordings():
    data = machines(6, 300)
    data = slimsvm.Recordings(**vars(data) | {"y": (np.arange(1800) // 70 % 3).astype(np.int16)})
    windowing, training = windows_of(data, 48)
    test = windowing.to_test(Episodes.of(data), WORKERS)
    for windows in (training, test):
        positions = windows.starts[:, None] + np.arange(48)
        assert (data.y[positions] == windows.rows.y[:, None]).all()
        assert (np.ptp(data.recording_of(positions), axis=1) == 0).all()
    assert len(training.starts) > 2 * len(test.starts)
    assert ((test.starts % 300) % 48 == 0).all()


def test_one_long_recording_of_each_class_is_cut_with_gaps():
    """The samples count the time, so each shows where it came from."""
    data = Recordings.from_arrays([np.arange(4000), 4000 + np.arange(4000)], ["a", "b"])
    parts = partition_recordings(data, None, seeded(), independent=False)
    trained, tested = (each.recordings.samples[:, 0] for each in (parts.training, parts.test))
    assert parts.kind == "blocks"
    assert tested.tolist() == [*range(3000, 4000), *range(7000, 8000)]
    assert trained[trained < 4000].max() < 2900

    windowing = Windowing.fitted(parts.training.recordings, 64, 64, whole=True)
    windows = windowing.to_train(parts.training, 2000, seeded(), WORKERS)
    for train, test in folds(windows.rows, 5, 1, seeded()):
        assert np.abs(windows.starts[train][:, None] - windows.starts[test]).min() >= 64


def test_recordings_that_drift_in_time_are_tested_on_the_last():
    random = seeded()
    levels = random.normal(size=(80, 3)).cumsum(axis=0)
    signals = [level + random.normal(size=(50, 3)) for level in levels]
    data = Recordings.from_arrays(signals, np.arange(80) // 40)
    parts = partition_recordings(data, None, seeded(), independent=False)
    assert parts.test.recordings.groups.tolist() == [*range(30, 40), *range(70, 80)]
    assert partition_recordings(data, None, seeded(), independent=True).kind == "groups"


def test_test_recordings_are_checked_against_training():
    data = machines()

    def with_test(test):
        return partition_recordings(data, test, seeded(), independent=False)

    one_subject = with_test(machines(3, seed=1))
    assert (len(one_subject.training.recordings), len(one_subject.seen_groups)) == (21, 0)
    assert len(with_test(machines(seed=1)).seen_groups) == 8
    copies = Recordings.from_arrays(np.split(data.samples, 24)[:3], [0, 1, 2])
    assert len(with_test(copies).training.recordings) == 21


@pytest.mark.parametrize("window", [128, 105, 119])
def test_a_description_names_the_band_that_a_feature_hears(window):
    """Whatever the stride of the slow bands."""
    tones = np.geomspace(1, 46, 60)
    signals = [1000 * np.sin(2 * np.pi * tone / 100 * np.arange(12 * window)) for tone in tones]
    data = Recordings.from_arrays(signals, np.arange(60) % 2, rate=100.0)
    windowing = Windowing.fitted(data, window, window, whole=False)
    front_end = windowing.front_end
    rows = front_end.rows(data.samples, data.bounds, data.bounds[1:] - window)
    loudest = dict(zip(windowing.schema.features, tones[rows.argmax(axis=0)], strict=True))
    checked = 0
    for words, tone in loudest.items():
        if (near := re.search(r": mean size, near (.*) Hz", words)) and float(near[1]) > 2:
            assert tone == pytest.approx(float(near[1]), rel=0.15), words
        elif (band := re.search(r": mean size, (.*) to (.*) Hz", words)) and float(band[1]) > 1:
            assert 0.8 * float(band[1]) < tone <= 1.1 * float(band[2]), words
        else:
            continue
        checked += 1
    assert checked > 12


def test_pairs_of_channels_tell_the_direction_of_a_turn():
    random = seeded()

    def circling(direction):
        angle = lfilter([1], [1, -1], direction * random.uniform(0.1, 0.3, 600))
        return np.c_[np.cos(angle), np.sin(angle)] + random.normal(size=(600, 2)) * 0.2

    data = Recordings.from_arrays([circling((-1) ** n) for n in range(12)], np.arange(12) % 2)
    windowing, windows = windows_of(data, 64)
    (best,) = Shortlist(prices_of(windowing.front_end.features), 1)(windows.rows)
    assert "earlier" in windowing.schema.features[best]
    assert abs(np.corrcoef(windows.rows.X[:, best], windows.rows.y)[0, 1]) > 0.95


def test_a_shared_filter_is_paid_for_once():
    band = Difference(Channel(0), Smooth(Channel(0), 1))
    shared = [Feature(Size(band), statistic, 0, 8) for statistic in Statistic]
    prices = prices_of([*shared, Feature(Channel(1), Statistic.SUM, 0, 8)])
    one, both, every = (prices.total(np.arange(count)) for count in (1, 2, 3))
    assert both - one < one / 3
    assert prices.saved(np.arange(3)).tolist() == [both - one, both - one, every - both]


@pytest.mark.parametrize("window", [1, 2, 3, 5, 31, 96, 4096, 65536])
def test_every_pool_is_proven_free_of_overflow(window):
    """Making the front end is the proof."""
    data = Recordings.from_arrays(seeded().normal(size=(2, window + 1, 2)) * 1e-9 + 1e-7, [0, 1])
    front_end = Windowing.fitted(data, window, window, whole=False).front_end
    low, high = front_end.sampler.span()
    assert (low < data.samples).all()
    assert (data.samples < high).all()
    assert len(set(front_end.features)) > min(window, 30)
    assert len(Pool(["a", "a and a"], window, window, None, 100, True).entries()) > 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 2000}, "class 0 has no window of 2,000 samples .* has 500"),
        ({"window": 10**6}, "past the limit"),
        ({"window": 64, "hop": 2}, "`hop` must be at least 4"),
        ({"window": "long"}, "`window='long'`: give it in samples"),
        ({"given": "model.json"}, "shrinks a model of rows"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(slimsvm.InputError, match=message):
        slimsvm.design(machines(), **options)


def test_durations_and_options_for_recordings_alone():
    assert [Duration.parse("hop", text).samples(50) for text in (7, "2.5s", "400 ms")] == [
        7,
        125,
        20,
    ]
    with pytest.raises(slimsvm.InputError, match="give `rate`"):
        Duration.parse("hop", "1s").samples(None)
    with pytest.raises(slimsvm.InputError, match="give `window='auto'` too"):
        slimsvm.design("example:iris", hop=4)


@pytest.mark.parametrize("bouts", [1, 2])
def test_ordered_recordings_are_tested_on_the_last(bouts):
    data = Recordings.from_arrays(seeded().normal(size=(16, 100)), np.arange(16) % 2)
    data = replace(data, y=np.arange(1600) * bouts // 100 % 2)
    parts = partition_recordings(data, None, seeded(), independent=False, ordered=True)
    assert parts.test.recordings.groups.tolist() == [12, 13, 14, 15]
    assert "follow each other" in parts.description


def test_two_subjects_give_a_test_on_one_and_folds_within_the_other():
    data = machines(count=6)
    parts = partition_recordings(data, None, seeded(), independent=False)
    assert len(set(parts.test.recordings.groups)) == 1
    assert "Too few values of 'subject'" in parts.notes[-1]
    windowing = Windowing.fitted(parts.training.recordings, 32, 32, whole=True)
    rows = windowing.to_train(parts.training, 200, seeded(), WORKERS).rows
    assert len(folds(rows, 4, 1, seeded())) == 4


@pytest.mark.parametrize(
    ("signals", "subjects", "message"),
    [
        ([[1], [2]], None, "class 'a' has too few samples"),
        ([[3, 3], [np.nan, 3]], None, "every channel is constant or missing"),
        ([range(50), range(9, 59)], [1, 2], "no 'subject' can be held out"),
    ],
)
def test_recordings_that_allow_no_design_are_refused(signals, subjects, message):
    with pytest.raises(slimsvm.InputError, match=message):
        slimsvm.design(Recordings.from_arrays(signals, ["a", "b"], subjects))


def test_certified_windows_never_span_two_recordings(designed):
    model, data = slimsvm.load(designed[1] / "slimsvm-out/model.json"), machines(3, length=100)
    each = [model.rows(samples) for samples in np.split(data.samples, 3)]
    assert checked_rows(model, data).tolist() == np.concatenate(each).tolist()
    assert slimsvm.certify(model, data).rows == 6


@pytest.mark.parametrize("window", [64, "auto"])
def test_a_test_without_a_window_is_refused_once_that_is_known(monkeypatch, window):
    monkeypatch.delattr("slimsvm.designer.recordings.choose_shortlist")
    with pytest.raises(slimsvm.InputError, match="the longest stretch has 3"):
        slimsvm.design(machines(12, length=100), machines(3, length=3, seed=1), window=window)


def test_test_recordings_at_another_rate_are_refused():
    with pytest.raises(slimsvm.InputError, match="at 50 Hz, but the training recordings at 100"):
        slimsvm.design(machines(), replace(machines(3, seed=1), rate=50.0))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"recordings": [[1, 2], []]}, "index 1 has no samples"),
        ({"recordings": np.zeros((2, 3, 100))}, r"shape \(samples, channels\).* not \(3, 100\)"),
        ({"recordings": [[[1, 2]], [3]]}, "equal channels"),
        ({"recordings": [[1], [np.inf]]}, "past the limit"),
        ({"labels": ["a"]}, "needs one label"),
        ({"labels": ["a", None]}, "a label is missing"),
        ({"subjects": [1, np.nan]}, "a subject is missing"),
        ({"channels": ["x", "x"]}, "1 different channel names"),
        ({"rate": 0}, "positive number"),
    ],
)
def test_bad_arrays_are_refused(changes, message):
    with pytest.raises(slimsvm.InputError, match=message):
        Recordings.from_arrays(**{"recordings": [[1, 2], [3]], "labels": ["a", "b"]} | changes)


@pytest.mark.parametrize("unit", [1e-36, 1e-9, 1e20])
def test_samples_fill_the_codes_in_any_unit(unit):
    data = machines(3)
    data = replace(data, samples=data.samples * np.float32(unit))
    sampler = Windowing.fitted(data, 32, 32, whole=False).front_end.sampler
    assert sampler.limit / 4 < np.abs(sampler.codes(data.samples, 0)).max() < sampler.limit


def test_samples_too_small_to_fill_the_codes_are_refused():
    data = machines(6)
    with pytest.raises(slimsvm.InputError, match="channel 'f1' has a range of only"):
        slimsvm.design(replace(data, samples=data.samples * np.float32(1e-38)))


def test_a_test_recording_that_was_cut_from_a_training_one_is_found():
    random = seeded()
    signals = [*random.normal(size=(8, 400)), np.zeros(400)]
    data = Recordings.from_arrays(signals, np.arange(9) % 2)
    test = Recordings.from_arrays([signals[3][37:140], np.zeros(90), [1, 2]], [1, 0, 0])
    parts = partition_recordings(data, test, random, independent=False)
    assert parts.training.recordings.groups.tolist() == [0, 1, 2, 4, 5, 6, 7, 8]
    short = Recordings.from_arrays([[1], [2, 3]], [0, 1])
    assert not np.any(overlapping(short, short))


@pytest.mark.parametrize(("drifts", "blocks"), [(True, {2}), (False, range(8, 41))])
def test_intervals_rest_on_blocks_that_outlast_a_drift(drifts, blocks):
    steps = seeded().normal(size=(2, 1500, 2))
    data = Recordings.from_arrays(steps.cumsum(axis=1) if drifts else steps, ["a", "b"])
    parts = partition_recordings(data, None, seeded(), independent=False)
    windowing = Windowing.fitted(parts.training.recordings, 32, 32, whole=False)
    assert len(set(windowing.to_test(parts.test, WORKERS).rows.groups)) in blocks
    model = model_for(windowing.front_end.keeping([0, 1]), classes=2, samples=data.samples)
    studied = len(set(sample_bench(model, Episodes.of(data), 0).data.groups))
    assert (studied < 8) == drifts


def test_later_windows_of_long_captures_are_trained_on_as_the_chip_sees_them():
    random = seeded()
    lengths = [64, 64, 64, 200] * 6
    signals = [machine(random, 0, length) for length in lengths]
    captures = Recordings.from_arrays(signals, np.arange(24) // 12)
    windowing, windows = windows_of(captures, 64)
    assert windowing.aligned
    front_end, bounds = windowing.front_end, captures.bounds
    on_chip = front_end.rows(captures.samples, bounds, front_end.starts(bounds))
    assert len(on_chip) == 18 + 3 * 6
    assert {row.tobytes() for row in on_chip.astype(float)} <= {r.tobytes() for r in windows.rows.X}


def test_quiet_classes_beside_a_loud_one_get_logarithmic_codes(tmp_path):
    random, states = seeded(), np.arange(36) % 3
    signals = [machine(random, state, 256)[:, :1] * (1e-6, 1e-6, 0.5)[state] for state in states]
    data = Recordings.from_arrays(signals, states, np.arange(36) // 3)
    result = slimsvm.design(data, window=128, max_vectors=4)
    assert result.summary.test_accuracy > 0.9
    assert result.model.front_end.sampler.octave_bits[0] > 0

    result.model.save(tmp_path / "model.json")
    opened = slimsvm.load(tmp_path / "model.json")
    np.testing.assert_array_equal(opened.rows(signals[0]), result.model.rows(signals[0]))
    assert slimsvm.measure(opened, target="atmega328p").flash_bytes < 32_768


def test_one_quiet_class_keeps_even_codes():
    random, states = seeded(), np.arange(12) % 3
    signals = [machine(random, state, 256) * (1e-6, 0.5, 0.5)[state] for state in states]
    windowing = Windowing.fitted(Recordings.from_arrays(signals, states), 64, 64, whole=False)
    assert not windowing.front_end.sampler.octave_bits.any()

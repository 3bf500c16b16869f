"""Recordings as people save them: the samples, where each recording ends, groups and rates."""

import gzip
import json
import wave
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read import files as finding
from slimsvm.data.read import joined
from slimsvm.data.read.labelled import read_dataset
from slimsvm.data.read.recordings import (
    find_files,
    holds_recordings,
    looks_like_samples,
    read_recordings,
    read_recordings_for,
)
from slimsvm.data.read.recordings import wanted as amounts
from slimsvm.data.read.tables import read_tables, read_test_tables
from slimsvm.errors import InputError

LENGTH = 60
STAMPED = "@timeStamps true\n@classLabel true a b\n@data\n"


def signal(seed, length=LENGTH):
    random = np.random.default_rng(seed)
    phases = np.arange(length)[:, None] * 0.4 + random.uniform(0, 6, 2)
    samples = np.rint(500 * np.sin(phases) + random.normal(0, 20, (length, 2))).astype(int)
    return pd.DataFrame(samples, columns=["ax", "ay"])


def csv(frame, **how):
    return frame.to_csv(index=False, lineterminator="\n", **how)


def long_table(subjects=4, length=LENGTH):
    """Each subject has a recording of each of three classes."""
    parts = []
    for number in range(3 * subjects):
        part = signal(number, length)
        part.insert(0, "recording", f"r{number}")
        part.insert(0, "subject", 1 + number // 3)
        parts.append(part.assign(label=("walk", "run", "sit")[number % 3]))
    return pd.concat(parts, ignore_index=True)


@pytest.fixture
def save(tmp_path):
    def save(files, root="data"):
        for name, content in files.items():
            path = tmp_path / root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            content = csv(content) if isinstance(content, pd.DataFrame) else content
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / root

    return save


@pytest.fixture
def read(save):
    def read(content, **options):
        path = save(content) if isinstance(content, dict) else save({"t.csv": content}) / "t.csv"
        return read_recordings([path], ColumnOptions(**options))[0]

    return read


def zipped(folder):
    path = folder.with_suffix(".zip")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.rglob("*"):
            archive.write(file, file.relative_to(folder))
    return path


def classes(found):
    return [found.labels[at] for at in found.y[found.bounds[:-1]]]


def later(path, training, labelled=True, **options):
    return read_recordings_for(
        [path],
        training.channels,
        training.named,
        ColumnOptions(**options),
        labels=training.labels if labelled else None,
        rate=training.rate,
        group_column=training.group_column,
        label_column=training.label_column,
    )


def timed(times, name="time"):
    labels = np.repeat(["a", "b"], [len(times) // 2, len(times) - len(times) // 2])
    return pd.concat([pd.DataFrame({name: times}), signal(0, len(times))], axis=1).assign(
        label=labels
    )


@pytest.mark.parametrize("pack", [Path, zipped])
def test_a_folder_or_zip_is_sorted_naturally_and_labelled_by_its_folders(save, pack):
    litter = {".DS_Store": b"\0", "__MACOSX/._1.csv": b"\0", "README.md": "Hi", "info.labels": "{}"}
    files = {
        f"{kind}/{n}.csv": signal(n + len(kind), 20 + n)
        for kind in ("car", "train")
        for n in (2, 10)
    }
    path = pack(save(files | litter | {"car/0.csv": "", "car/3.csv": "ax,ay\n"}))
    found, test = read_recordings([path])
    assert holds_recordings([path])
    assert test is None
    assert classes(found) == ["car", "car", "train", "train"]
    assert found.channels == ("ax", "ay")
    assert found.groups.tolist() == [0, 1, 2, 3]
    np.testing.assert_array_equal(found.samples, pd.concat(files.values()))
    assert "as no data: 2 (info.labels, README.md)" in found.notes[0]
    assert "as empty: 2" in found.notes[1]


def test_names_of_files_are_labels_in_numerical_order(read):
    found = read({f"{n}.x.csv": csv(signal(n), header=False) for n in (10, 2, 1)})
    assert found.labels == ("1", "2", "10")
    assert (found.channels, found.named) == (("f1", "f2"), False)


def test_folders_above_the_classes_are_the_groups(read):
    names = [f"{who}/{what}/{n}.csv" for who in ("al", "bo", "cy") for what in "xy" for n in "12"]
    found = read({name: signal(at) for at, name in enumerate(names)})
    assert found.labels == ("x", "y")
    assert [found.group_names[at] for at in found.groups] == [name[:2] for name in names]
    assert found.group_column == "folder"


def test_training_and_testing_folders_are_the_split(save):
    files = {"training/a.1.csv": signal(1), "training/b.1.csv": signal(2)}
    folder = save(files | {"testing/b.2.csv": signal(3)[["ay", "ax"]]})
    training, test = read_recordings([folder])
    assert (classes(training), classes(test)) == (["a", "b"], ["b"])
    np.testing.assert_array_equal(test.samples, signal(3))
    assert len(later(folder, training)) == 1
    save({"other/a.3.csv": signal(4)})
    with pytest.raises(InputError, match="neither the training nor the testing"):
        read_recordings([folder])


def test_a_copied_file_shares_its_group(read):
    found = read(
        {"a.1.csv": signal(1), "a.2.csv": signal(2), "a.3.csv": signal(1), "b.csv": signal(3)}
    )
    assert found.groups.tolist() == [0, 1, 0, 2]


def test_files_are_matched_by_name_whatever_their_dialect(read):
    other = csv((signal(2) / 2)[["ay", "ax"]].rename(columns=str.upper), sep=";", decimal=",")
    found = read(
        {
            "a.csv": signal(1),
            "b.csv": other.encode("utf-16"),
            "c.csv.gz": gzip.compress(csv(signal(3)).encode()),
        }
    )
    np.testing.assert_array_equal(found.samples, pd.concat([signal(1), signal(2) / 2, signal(3)]))


def test_small_files_are_examined_once_and_a_bad_line_keeps_its_place(read, monkeypatch):
    opened = []
    table_of = joined.table_of
    monkeypatch.setattr(joined, "table_of", lambda *given: opened.append(1) or table_of(*given))
    files = {f"{'ab'[n % 2]}.{n}.csv": csv(signal(n, 5)) for n in range(100)}
    assert read(files).lengths.tolist() == [5] * 100
    assert len(opened) < 10
    files["b.51.csv"] += "1,oops\n"
    with pytest.raises(InputError, match=r"b\.51\.csv, line 7: 'oops'"):
        read(files)
    assert "b.51.csv, line 7" in read(files, skip_bad_lines=True).notes[0]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.1.csv": signal(1), "a.2.csv": signal(2)}, "only the class 'a'"),
        ({f"walk_{n}.csv": signal(n, 3) for n in range(30)}, "30 classes"),
        ({"idle.1.csv": signal(1), "Idle.2.csv": signal(2), "b.csv": signal(3)}, "may be a slip"),
        ({"a.csv": signal(1), "b.csv": signal(2).assign(az=1.5)}, "has a column 'az'"),
        ({"a.csv": "1.5,2\n3,4.5\n", "b.csv": "1.5,2,3.5\n3,4,5\n"}, "has 3 columns"),
        ({name: csv(signal(1, 99).T, header=False) for name in ("a.csv", "b.csv")}, "`channels`"),
        (
            {name: signal(1).assign(key=[0, 1] * 30) for name in ("a.csv", "b.csv")},
            "`feature=3` for the second",
        ),
        (
            {f"{k}.{n}.csv": signal(n).assign(unit=f"u{n}") for k in "ab" for n in (1, 2)},
            "`ignore=3`",
        ),
        ({"README.md": "Hello"}, "no data files"),
        ({"a.csv": signal(1), "more.zip": b"PK"}, "archive within a folder"),
        ({"a.wav": b"RIFF\0\0\0\0WAVEfmt ", "b.wav": b""}, "cannot read"),
        ({"a.json": '{"payload": {"values": []}}'}, "not as Edge Impulse"),
        ({"a.ts": "@classLabel true a\n@data\n1,2:3:a\n"}, "line 3"),
        ({"a.ts": "@classLabel true a\n@data\n1,2:a\n"}, "only the class 'a'"),
        ({"a.ts": STAMPED + "(0,1),(1,2),(2,3),(3,4),(4,5),(5,6),(60,7):a"}, "rise evenly"),
        ({"a.ts": STAMPED + "(1,1),(0,2):a"}, "rise evenly"),
        ({"a.ts": STAMPED + "(soon,1),(later,2):a"}, "rise evenly"),
        ({"a.ts": STAMPED + "(0,1),(1,2):(0,1),(2,2):a"}, "at the same times"),
        ({"a.ts": STAMPED + "(0,1),2,(2,3):a"}, "pairs of a time and a value"),
        ({"a.ts": STAMPED + "(0,1),(1,2):a\n(0,1),(2,2):b"}, "line 5 .* one rate"),
        ({"a.ts": "@classLabel true\n@data\n1,2:a\n", "b.csv": signal(1)}, "of one kind"),
    ],
)
def test_bad_collections_are_refused(read, files, cause):
    with pytest.raises(InputError, match=cause):
        read(files)


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [
        (finding, "MOST_FILES", "over 1 files"),
        (finding, "LARGEST_UNPACKED", "unpacks to"),
        (amounts, "MOST_SAMPLES", "120 samples or more"),
    ],
)
def test_limits(save, monkeypatch, module, limit, cause):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(InputError, match=cause):
        read_recordings([zipped(save({"a.csv": signal(1), "b.csv": signal(2)}))])


def test_a_file_that_is_given_twice_is_read_once(save):
    folder = save({"a.csv": signal(1), "b.csv": signal(2)})
    assert len(find_files([folder, folder / "a.csv"])) == 2


def test_a_long_table_is_grouped_by_its_subjects(read):
    table = long_table().assign(name=lambda t: t.label.str.upper())
    found = read(table)
    assert found.channels == ("ax", "ay")
    assert found.lengths.tolist() == [LENGTH] * 12
    assert (found.group_column, found.groups.tolist()) == (
        "subject",
        np.repeat(range(4), 3).tolist(),
    )
    assert found.labels == ("run", "sit", "walk")
    assert read(table, group="recording").groups.tolist() == list(range(12))


def test_too_few_subjects_leave_the_recordings_as_groups(read):
    found = read(long_table(subjects=2))
    assert (found.group_column, found.groups.tolist()) == (None, list(range(6)))
    assert "too few values" in found.notes[-1]


def test_trials_that_are_numbered_anew_do_not_cross_the_subjects(read):
    table = long_table().drop(columns="recording").assign(trial=np.arange(12 * LENGTH) // 20 % 3)
    found = read(table)
    assert (found.group_column, len(found)) == ("subject", 36)


def test_interleaved_and_shuffled_rows_are_sorted_apart(read):
    table = long_table().assign(time=np.tile(np.arange(LENGTH) / 50, 12))
    found = read(table.sort_values("time", kind="stable"))
    np.testing.assert_array_equal(found.samples, table[["ax", "ay"]])
    shuffled = read(table.sample(frac=1, random_state=0))
    assert {each.tobytes() for each in np.split(shuffled.samples, 12)} == {
        each.tobytes() for each in np.split(found.samples, 12)
    }
    assert found.rate == shuffled.rate == 50


def test_blank_lines_part_captures_unless_every_row_has_one(read):
    captures = "ax,ay\n" + "\n".join(csv(signal(n, 10 + n), header=False) for n in range(3))
    found = read({"a.csv": captures, "b.csv": csv(signal(5)).replace("\n", "\r\r\n")})
    assert found.lengths.tolist() == [10, 11, 12, LENGTH]


def test_slow_and_stepwise_channels_stay(read):
    rows = np.arange(12 * LENGTH)
    slow = {
        "T": 20 + rows // 47,
        "battery": 4.2 - rows // 13 / 1000,
        "gear": np.array([1, 2, 3, 4, 3, 2])[rows // 25 % 6],
        "angle": rows * 17 % 360,
        "count": rows // 9,
        "button": rows // 35 % 2,
    }
    assert read(long_table().assign(**slow)).channels == ("ax", "ay", *slow)


def test_counters_are_no_channels(read):
    rows = np.arange(12 * LENGTH)
    found = read(long_table().assign(sample_id=rows % LENGTH, measurement=rows % LENGTH, id=rows))
    assert (found.channels, found.rate, len(found)) == (("ax", "ay"), None, 12)


def test_sources_without_telling_names(read):
    table = long_table().drop(columns="recording").rename(columns={"subject": "who"})
    with pytest.raises(InputError, match=r"'who'.*`group=1`"):
        read(table)
    assert read(table.assign(who=table.who.map("person {}".format))).group_column == "who"
    numbered = table.sort_values("label", kind="stable")
    found = read(numbered.assign(who=np.arange(len(table)) // LENGTH))
    assert (found.channels, len(found)) == (("ax", "ay"), 12)


STEPS = np.arange(400)
JITTER = np.random.default_rng(0).uniform(-0.2, 0.2, 400)
DATES = pd.Timestamp("2024-03-01 10:00") + pd.to_timedelta(STEPS * 20, unit="ms")


@pytest.mark.parametrize(
    ("name", "times", "rate"),
    [
        ("time", STEPS / 50, 50),
        ("time", STEPS[::-1] / 50, 50),
        ("time", 1.7e9 + (STEPS + JITTER) / 50, 50),
        ("time", 1_700_000_000 + STEPS // 50, 50),
        ("stamp", 1_700_000_000_000 + STEPS * 20, 50),
        ("timestamp", STEPS * 16, 62.5),
        ("Time (ms)", np.floor(STEPS * 1.25), 800),
        ("timeUs", STEPS * 500, 2000),
        ("micros", 1_200_000_000 + STEPS * 20_000, 50),
        ("when", DATES, 50),
        ("when", [date.isoformat() for date in DATES], 50),
        ("when", DATES.strftime("%H:%M:%S.%f"), 50),
        ("when", DATES.strftime("%d.%m.%Y %H:%M:%S,%f"), 50),
        ("time", STEPS * 20, None),
        ("timestamp", STEPS * 20_000, None),
        ("sample", STEPS, None),
    ],
)
def test_the_rate_comes_from_the_clock(read, name, times, rate):
    found = read(timed(times, name))
    assert (found.channels, len(found)) == (("ax", "ay"), 1)
    assert found.rate == (rate and pytest.approx(rate, rel=0.002))


def test_gaps_and_restarts_end_recordings_and_a_lost_sample_does_not(read):
    found = read(timed(np.r_[0:50, 51:101, 200:300, 0:200] / 100))
    assert found.lengths.tolist() == [100, 100, 200]
    assert found.groups.tolist() == [0, 0, 1]


def test_a_skipped_line_or_a_stray_blank_one_makes_no_group(read):
    rows = csv(timed(STEPS / 50)).splitlines(keepends=True)
    rows[11] = "oops\n"
    rows[100] += "\n"
    found = read("".join(rows), skip_bad_lines=True)
    assert (found.lengths.tolist(), found.groups.tolist()) == ([10, 89, 300], [0, 0, 0])


def test_a_subject_that_is_spelled_in_two_ways_is_asked_about(read):
    table = long_table()
    table["subject"] = table.subject.map({1: "anna", 2: "Anna", 3: "ben", 4: "cem"})
    with pytest.raises(InputError, match="'Anna' in column 'subject' may be a slip"):
        read(table)


def test_a_counter_that_overflows_makes_no_groups(read):
    assert read(timed(np.arange(1000) % 256, "seq")).groups.tolist() == [0] * 4


def test_the_times_of_whole_captures_part_them_and_give_no_rate(read):
    found = read(timed(1_700_000_000 + STEPS // 50 * 7, "timestamp"))
    assert (found.lengths.tolist(), found.rate, len(found.channels)) == ([50] * 8, None, 2)


def test_a_measured_time_is_asked_about(read):
    table = timed(np.random.default_rng(0).normal(900, 30, 400), "time (us)")
    with pytest.raises(InputError, match="`feature=1`"):
        read(table)
    assert len(read(table, feature=["1"]).channels) == 3


def test_a_given_rate_must_fit_the_clock(read):
    assert read(timed(STEPS * 20), rate=50).rate == 50
    assert read(timed(STEPS / 49.5), rate=50).rate == 50
    for times, cause in [(STEPS / 50, "sampled at 50 Hz"), (STEPS * 20, "is not 100 Hz")]:
        with pytest.raises(InputError, match=cause):
            read(timed(times), rate=100)
    with pytest.raises(InputError, match="positive"):
        read(long_table(), rate=0.0)


@pytest.mark.parametrize("slower", [1.25, 2, 10])
def test_mixed_rates_are_refused(read, slower):
    files = {f"a.{n}.csv": signal(n).assign(time=np.arange(LENGTH) / 100) for n in range(12)}
    files["b.csv"] = signal(20).assign(time=np.arange(LENGTH) / 100 * slower)
    with pytest.raises(InputError, match=rf"{slower} times as fast at .* as at .*b\.csv, line 2"):
        read(files)


def test_a_rate_that_changes_within_a_file_is_refused(read):
    with pytest.raises(InputError, match="one rate"):
        read(timed(np.cumsum(np.repeat([0.01, 0.02], 500))))


def edge_impulse(frame, interval=16):
    sensors = [{"name": name, "units": "g"} for name in frame]
    payload = {"interval_ms": interval, "sensors": sensors, "values": frame.to_numpy().tolist()}
    return json.dumps({"protected": {}, "payload": payload}, indent=1)


def test_edge_impulse(save, read):
    files = {
        "a.x1.json": edge_impulse(signal(1)),
        "b.x2.json": edge_impulse(signal(2)[["ay", "ax"]]),
    }
    found = read(files | {"summary.json": '{"accuracy": 1}'})
    assert (found.rate, found.channels, classes(found)) == (62.5, ("ax", "ay"), ["a", "b"])
    np.testing.assert_array_equal(found.samples, pd.concat([signal(1), signal(2)]))
    assert read(files, ignore=["ax"]).channels == ("ay",)
    with pytest.raises(InputError, match="at 100 Hz"):
        read(files | {"b.x3.json": edge_impulse(signal(3), 10)})

    tables = {
        f"{k}.x.csv": signal(ord(k)).assign(timestamp=np.arange(LENGTH) * 0.625) for k in "ab"
    }
    assert read_recordings([save(tables, "tables")])[0].rate == 1600


def test_wav_keeps_its_units(save):
    folder = save({"README": ""})
    for seed, name in enumerate(["hum.wav", "knock.wav"]):
        with wave.open(str(folder / name), "wb") as file:
            file.setparams((2, 2, 8000, 0, "NONE", ""))
            file.writeframes(signal(seed).to_numpy("<i2").tobytes())
    found = read_recordings([folder])[0]
    assert holds_recordings([folder / "hum.wav"])
    assert (found.rate, classes(found)) == (8000, ["hum", "knock"])
    np.testing.assert_array_equal(found.samples, pd.concat([signal(0), signal(1)]))
    assert classes(later(folder / "knock.wav", found)) == ["knock"]


def test_ts_with_channels_unequal_lengths_and_missing_values(save):
    head = "# about\n@problemName x\n@classLabel true 2 10\n@data\n"
    training = head + "1,?,3:4,5,6:10\n7,8,NaN:9,10,NaN:2\n"
    folder = save(
        {"x_TRAIN.ts.gz": gzip.compress(training.encode()), "x_TEST.ts": head + "1:2:10.0"}
    )
    found, test = read_recordings([folder])
    assert holds_recordings([folder / "x_TRAIN.ts.gz"])
    assert (found.labels, classes(found), classes(test)) == (("2", "10"), ["10", "2"], ["10"])
    np.testing.assert_array_equal(found.samples, [[1, 4], [np.nan, 5], [3, 6], [7, 9], [8, 10]])


@pytest.mark.parametrize(
    ("times", "rate"), [(["0", "5"], None), (["2024-03-01 10:00:00", "2024-03-01 10:00:00.02"], 50)]
)
def test_ts_with_time_stamps(read, times, rate):
    line = "({0},1), ({1},?):({0},3),({1},4):".format(*times)
    found = read({"x.ts": f"{STAMPED}{line}b\n{line}a\n"})
    assert (found.rate, classes(found)) == (rate, ["b", "a"])
    np.testing.assert_array_equal(found.samples, [[1, 3], [np.nan, 4]] * 2)


def lines(*frames, end=""):
    return "".join(" ".join(map(str, each.to_numpy().ravel())) + f"{end}\n" for each in frames)


def test_a_capture_a_line(read):
    frames = [signal(n, length) for n, length in enumerate([20, 25, 20, 30, 30])]
    files = {"a.csv": lines(*frames[:3]), "b.csv": lines(*frames[3:])}
    found = read(files, channels=2)
    assert (found.lengths.tolist(), classes(found)) == ([20, 25, 20, 30, 30], list("aaabb"))
    np.testing.assert_array_equal(found.samples, pd.concat(frames))
    with pytest.raises(InputError, match=r"a\.csv, line 1 has 40 values"):
        read(files, channels=3)


def test_a_capture_a_line_with_label_and_subject_columns(read):
    values = np.random.default_rng(0).normal(size=(24, 10)).round(2)
    table = (
        pd.DataFrame(values).add_prefix("t_").assign(subject=np.arange(24) // 6, label=[0, 1] * 12)
    )
    found = read(table, channels=1)
    assert (found.group_column, len(found.group_names), found.labels) == ("subject", 4, ("0", "1"))
    np.testing.assert_allclose(found.samples.ravel(), values.ravel(), 1e-6)


def test_later_files_need_no_labels_and_keep_their_order(save, read):
    training = read(long_table(), rate=50.0)
    frame = signal(30)
    forms = {
        "named.csv": frame.assign(extra="x", label="?")[["extra", "ay", "label", "ax"]],
        "bare.csv": csv(frame, header=False),
        "timed.csv": csv(frame.assign(t=np.arange(LENGTH) * 20)[["t", "ax", "ay"]], header=False),
        "sent.json": edge_impulse(frame[["ay", "ax"]], 20),
    }
    for name, content in forms.items():
        found = later(save({name: content}, "later") / name, training, labelled=False)
        np.testing.assert_array_equal(found.samples, frame)
        assert (len(found), found.rate, found.y.any()) == (1, 50, False)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("run.csv", signal(1)[["ax"]], "no channel 'ay'"),
        ("run.csv", csv(signal(1).assign(az=signal(2).ax), header=False), "model reads 2"),
        ("run.csv", signal(1).assign(time=np.arange(LENGTH) / 100), "training recordings at 50"),
        ("fly.csv", signal(1), "label 'fly'"),
    ],
)
def test_later_files_that_do_not_fit_are_refused(save, read, name, content, cause):
    training = read(long_table(), rate=50.0)
    with pytest.raises(InputError, match=cause):
        later(save({name: content}, "later") / name, training)


def test_a_channel_is_not_taken_for_the_label_that_stood_in_its_place(save, read):
    training = read(csv(long_table()[["ax", "ay", "label"]], header=False))
    content = csv(signal(30).assign(t=np.arange(LENGTH) * 20)[["t", "ax", "ay"]], header=False)
    found = later(save({"new.csv": content}, "later") / "new.csv", training, labelled=False)
    np.testing.assert_array_equal(found.samples, signal(30))


def test_a_test_set_may_have_one_class(save, read):
    table = long_table()
    training = read(table)
    folder = save({"1.csv": signal(1), "2.csv": signal(2)}, "sit")
    assert classes(later(folder, training)) == ["sit", "sit"]
    found = later(save({"t.csv": table[table.label == "run"]}, "later") / "t.csv", training)
    assert (classes(found), found.group_names) == (["run"] * 4, ("1", "2", "3", "4"))


def features(seed):
    X = np.random.default_rng(seed).normal(size=(30, 3)).round(3)
    return pd.DataFrame(X, columns=list("abc")).assign(kind=[0, 1] * 15)


def test_tables_with_a_label_column_stay_rows_grouped_by_file(save):
    files = {f"training/day{n}.csv": features(n) for n in range(4)}
    files["training/day2.csv"] = features(2)[["c", "b", "a", "kind"]]
    folder = save(files | {"testing/day9.csv": features(9)})
    assert not holds_recordings([folder])
    data, test = read_tables([zipped(folder)])
    np.testing.assert_array_equal(data.X, pd.concat(map(features, range(4)))[list("abc")])
    assert data.groups.tolist() == np.repeat(range(4), 30).tolist()
    np.testing.assert_array_equal(test.X, features(9)[list("abc")])
    np.testing.assert_array_equal(read_test_tables([folder / "testing"], data).X, test.X)


def test_a_label_column_is_seen_behind_a_long_first_bout(save):
    kinds = np.repeat([0, 1], [9000, 100])
    folder = save({f"s{n}.csv": signal(n, len(kinds)).assign(kind=kinds) for n in (1, 2)})
    assert not holds_recordings([folder])


def test_libsvm_files_need_not_mention_the_same_features(save):
    data = read_tables([save({"1.txt": "1 1:2\n0 2:1\n" * 2, "2.txt": "1 3:4\n0 1:5\n"})])[0]
    assert data.X[[0, 4]].tolist() == [[2, 0, 0], [0, 0, 4]]


def test_a_coarser_column_outranks_the_files(save):
    files = {
        f"{n}.csv": features(n).assign(subject=n // 2).rename(columns={"kind": "class"})
        for n in range(6)
    }
    assert read_tables([save(files)])[0].group_column == "subject"


def test_one_table_is_no_recording_until_a_window_is_given(save):
    folder = save(
        {"long.csv": long_table(length=100), "bare.csv": signal(1), "rows.csv": features(1)}
    )
    for path in [*folder.iterdir(), Path("example:iris"), Path("artificial:x"), folder / "absent"]:
        assert not holds_recordings([path])
    assert looks_like_samples(read_dataset(folder / "long.csv"))
    assert not looks_like_samples(read_dataset(folder / "rows.csv"))
    assert not looks_like_samples(read_dataset("example:iris"))


def test_the_watch_example():
    path = Path("example:watch")
    found = read_recordings([path])[0]
    assert holds_recordings([path])
    assert (found.rate, len(found.labels), len(found.group_names)) == (50, 7, 10)
    assert found.samples.shape == (140 * 940, 6)
    assert find_files([path]).files[0].path.stat().st_size <= 1_500_000

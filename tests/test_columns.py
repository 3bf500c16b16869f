"""Which columns are the label, a source, a clock or a reading."""

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, herd

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.labelled import read_dataset, read_for_model, read_test_set
from slimsvm.data.resolution import check_float32
from slimsvm.errors import InputError

READINGS = ("a", "b", "c")
N = np.arange(60)


@pytest.fixture
def saved(tmp_path):
    def save(X, y, header=True, shuffled=False, name="data.csv", **first_columns):
        frame = pd.DataFrame(first_columns | dict(zip(READINGS, X.T, strict=False)) | {"label": y})
        frame = frame.sample(frac=1, random_state=0) if shuffled else frame
        frame.to_csv(tmp_path / name, header=header, index=False)
        return tmp_path / name

    return save


def noise(rows, seed=0):
    """Readings that say nothing of the labels, which are sorted."""
    X = np.random.default_rng(seed).normal(size=(rows, 3)).round(3)
    return X, np.repeat(["rest", "walk"], rows // 2)


def read(path, **options):
    return read_dataset(path, ColumnOptions(**options))


CLOCKS = {
    "falling": N[::-1],
    "restarts": np.r_[np.arange(40) * 17 + 9000, np.arange(20) * 31 + 100],
    "counter in each bout": N % 30,
    "ties": N // 2,
    "jitter": N * 20 + np.random.default_rng(0).integers(-1, 2, 60),
    "seconds": N * 0.02 + 3.5,
    "since 1970, with ties": 1_700_000_000 + N // 6,
    "dates": [f"2024-01-{1 + n // 6:02} 10:00" for n in N],
    "names": [f"run_{n}.wav" for n in N],
}


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("kind", CLOCKS)
def test_a_clock_of_any_name_is_no_feature(saved, kind, header):
    X, y = noise(60)
    data = read(saved(X, y, header, zeit=CLOCKS[kind]))
    np.testing.assert_allclose(data.X, X)
    assert "an id or a clock" in data.notes[0]


@pytest.mark.parametrize("kind", ["falling", "ties", "jitter", "seconds", "dates"])
def test_nor_is_it_when_the_rows_are_shuffled(saved, kind):
    assert read(saved(*noise(60), shuffled=True, zeit=CLOCKS[kind])).schema.features == READINGS


def test_a_clock_with_few_ticks_is_asked_about(saved):
    with pytest.raises(InputError, match=r"'minute' .* may be a clock"):
        read(saved(*noise(60), minute=N // 9))


def test_an_uneven_clock_that_gives_away_the_label_is_asked_about(saved):
    times = np.random.default_rng(0).exponential(size=60).cumsum().round(3)
    path = saved(*noise(60), zeit=times)
    with pytest.raises(InputError, match=r"'zeit' .* may be a clock.* `feature=1` .* `ignore=1`"):
        read(path)
    assert read(path, feature=["zeit"]).schema.features[0] == "zeit"
    assert read(saved(*noise(60), time=times)).schema.features == READINGS


@pytest.mark.parametrize("bouts", [2, 8])
def test_so_it_is_when_the_rows_are_shuffled(saved, bouts):
    times = np.random.default_rng(0).exponential(size=240).cumsum().round(3)
    y = np.arange(240) * bouts // 240 % 2
    with pytest.raises(InputError, match=r"'zeit' .* clean runs.* `feature=1` .* `ignore=1`"):
        read(saved(noise(240)[0], y, shuffled=True, zeit=times))


def test_an_uneven_clock_shows_by_putting_a_recording_in_order(saved):
    times = np.random.default_rng(0).exponential(size=400).cumsum().round(3)
    X = noise(400)[0].cumsum(axis=0)
    data = read(saved(X, np.arange(400) // 50 % 2, shuffled=True, zeit=times))
    assert (data.schema.features, data.ordered) == (READINGS, True)


@pytest.mark.parametrize("distribution", ["normal", "uniform", "exponential"])
def test_a_label_may_be_a_threshold_on_a_reading(saved, distribution):
    X = getattr(np.random.default_rng(0), distribution)(size=(300, 3)).round(4)
    assert read(saved(X, X[:, 0] > np.median(X[:, 0]))).schema.features == READINGS


@pytest.mark.parametrize("name", ["NO", "T", "time", "index", "count", "batch", "sample"])
def test_no_reading_is_dropped_for_its_name(saved, name):
    X, y = blobs(80, 4, apart=0.5)
    assert read(saved(X[:, 1:], y, **{name: X[:, 0].round(2)})).schema.features[0] == name


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("step", [1, 0.1, 0.001])
def test_readings_that_separate_sorted_classes_are_kept(saved, step, seed):
    X, y = noise(300, seed)
    X = np.rint((X * 3 + 100 + 40 * (y == "walk")[:, None]) / step) * step
    data = read(saved(X, y))
    assert (data.schema.features, data.groups, data.notes) == (READINGS, None, ())


def test_ranks_and_repeated_rows_are_readings(saved):
    X, y = blobs(120, 3)
    ranks = X.argsort(axis=0).argsort(axis=0)
    repeated = np.repeat(np.rint(X * 1000), 3, axis=0), np.repeat(y, 3)
    for rows in ((ranks, y), repeated):
        assert read(saved(*rows)).schema.features == READINGS


def test_copied_rows_do_not_make_a_whole_reading_a_source(saved):
    random = np.random.default_rng(0)
    y = random.integers(7, size=1500)
    X = random.normal(size=(1500, 4)) + y[:, None]
    X[:, 0] = random.integers(150, size=1500)
    rows = random.permutation(np.r_[:1500, :187])
    path = saved(X[rows, 1:], y[rows], level=X[rows, 0])
    assert read(path).schema.features == ("level", *READINGS)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    "tags", [np.arange(30), np.arange(30) * 7919 % 1000, np.array([f"g{n}" for n in range(30)])]
)
@pytest.mark.parametrize("name", ["goat", "rig_id"])
def test_a_source_of_any_name_groups_the_rows(saved, name, tags, shuffled):
    X, y, animal = herd(30, 6)
    data = read(saved(X, y, shuffled=shuffled, **{name: tags[animal]}))
    assert (data.schema.features, data.group_column) == (READINGS, name)
    assert sorted(data.group_names) == sorted(map(str, tags))


def test_a_fraction_that_is_fixed_for_each_animal_groups_the_rows(saved):
    X, y, animal = herd(30, 6, spread=0)
    weights = np.random.default_rng(0).normal(60, 8, 30).round(3)
    data = read(saved(X, y, shuffled=True, kg=weights[animal]))
    assert (data.schema.features, data.group_column) == (READINGS, "kg")


def test_a_reading_that_is_zero_in_one_class_is_kept(saved):
    X, _ = noise(300)
    y = np.arange(300) // 100
    X[y == 0, 0] = 0
    assert read(saved(X, y, shuffled=True)).schema.features == READINGS


@pytest.mark.parametrize("largest", [60, 400])
@pytest.mark.parametrize("tags", [np.arange(40), np.arange(40) ** 3 * 7919 % 9973 / 10])
def test_shuffled_sources_of_unequal_size_are_asked_about(saved, tags, largest):
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(40), [largest, *random.integers(5, 25, 39)])
    X = random.normal(size=(40, 3))[person] + random.normal(size=(len(person), 3)) / 5
    with pytest.raises(InputError, match=r"'wearer' .* `group=1`"):
        read(saved(X, random.integers(2, size=len(X)), shuffled=True, wearer=tags[person]))


def test_shuffled_sources_that_only_their_numbers_tell_are_asked_about(saved):
    goat = np.repeat(np.arange(40), np.random.default_rng(0).integers(4, 16, 40))
    X = noise(2 * len(goat))[0][::2]
    with pytest.raises(InputError, match=r"'goat' .* clean runs.* `group=1`"):
        read(saved(X, goat // 20, shuffled=True, goat=goat))


def test_the_numbers_of_a_sources_pieces_are_no_feature(saved):
    X, _, animal = herd(20, 3)
    take = 2 * animal + N % 2
    data = read(saved(X, animal // 10, shuffled=True, subject=animal, take=take))
    assert (data.group_column, data.schema.features) == ("subject", READINGS)


def test_a_reading_that_is_zero_while_the_machine_is_off_is_kept(saved):
    X, y = blobs(200, 4)
    on = np.random.default_rng(0).random(200) > 0.2
    X = np.rint(10 * X + 900) * on[:, None]
    assert read(saved(X[:, 1:] + noise(200)[0], y, rpm=X[:, 0])).schema.features[0] == "rpm"


@pytest.mark.parametrize("seed", range(4))
def test_ratings_that_pile_up_at_both_ends_are_readings(saved, seed):
    random = np.random.default_rng(seed)
    X = np.rint(random.normal(size=(2000, 1)) * 2 + random.normal(3, 1, (2000, 3))).clip(1, 5)
    assert read(saved(X, random.integers(2, size=2000))).schema.features == READINGS


def test_sources_numbered_class_by_class_are_found(saved):
    X, _, animal = herd(10, 8, spread=0)
    assert read(saved(X, animal // 5, goat=animal)).group_column == "goat"
    assert read(saved(X, animal // 5, shuffled=True, goat=animal)).group_column == "goat"


def test_a_source_with_every_class_groups_or_is_asked_about(saved):
    X, _, person = herd(8, 30)
    y = np.arange(240) // 10 % 3
    assert read(saved(X, y, wearer=person)).group_column == "wearer"
    with pytest.raises(InputError, match=r"'wearer' .* `group=1` .* `feature=1` .* `ignore=1`"):
        read(saved(X, y, shuffled=True, wearer=person))


def test_the_coarsest_source_with_enough_groups_is_taken(saved):
    X, y, animal = herd(12, 8)
    row = np.arange(96)
    for other in (row * 0, row % 8, row // 4, animal // 6):  # constant, crossed, finer, too coarse
        data = read(saved(X, y, session=other, subject=animal))
        assert (data.group_column, data.schema.features) == ("subject", READINGS)


def test_sources_that_cross_or_are_too_few_are_asked_about(saved):
    random, row = np.random.default_rng(0), np.arange(288)
    person, rig = row // 48, row // 8 % 6
    X = random.normal(size=(2, 6, 3)) * 4
    X = X[0, person] + X[1, rig] + random.normal(size=(288, 3))
    with pytest.raises(InputError, match=r"neither lies within the other.* `group=1` or `group=2`"):
        read(saved(X, row % 2, subject=person, session=rig))
    with pytest.raises(InputError, match=r"'subject' .* 2 values are too few.* `ignore=1`"):
        read(saved(X, row % 2, subject=row // 144))


def test_numbered_pieces_of_one_recording_are_split_in_blocks(saved):
    X = np.random.default_rng(0).normal(size=(600, 3)).cumsum(axis=0)
    row = np.arange(600)
    for columns in ({"trial": row % 5}, {"piece_id": row // 10}):
        data = read(saved(X, row // 50 % 2, **columns))
        assert (data.ordered, data.schema.features) == (True, READINGS)


def test_copies_of_the_label_are_no_features(saved):
    X, _ = noise(60)
    y = N // 20
    hot = {f"is_{k}": (y == k) * 1 for k in range(3)}
    for copies in ({"code": 10 - y}, {"word": np.array(["x", "y", "z"])[y]}, hot):
        assert read(saved(X, y, **copies)).schema.features == READINGS
    for partial in (
        {"moving": y > 0},
        {"grade": y * 2 + np.random.default_rng(0).integers(2, size=60)},
    ):
        with pytest.raises(InputError, match=r"label.* `feature=1` .* `ignore=1`"):
            read(saved(X, y, **partial))


def test_a_copy_of_the_label_may_have_empty_cells(saved):
    X, y = noise(120)
    faulty, seldom = y == "walk", np.arange(120) % 3 == 0
    for code in (np.where(faulty, 7, np.nan), np.where(seldom, faulty, np.nan)):
        assert read(saved(X, y, code=code)).schema.features == READINGS


@pytest.mark.parametrize("rows", [60, 300])
def test_a_copy_of_the_label_with_a_corrected_row_is_asked_about(saved, rows):
    X, y = noise(rows)
    flag = (y == "walk") * 1
    flag[5] ^= 1
    with pytest.raises(InputError, match=r"'flag' .* may give away the label"):
        read(saved(X, y, flag=flag))
    flag[::15] ^= 1
    assert read(saved(X, y, flag=flag)).schema.features[0] == "flag"


@pytest.mark.parametrize("header", [True, False])
def test_one_hot_columns_are_one_label(tmp_path, header):
    X, y = blobs(60, 2, 3)
    hot = pd.get_dummies(pd.Series(y).map(dict(enumerate("xyz"))), "is", dtype=int)
    frame = pd.DataFrame(X, columns=["a", "b"]).join(hot)
    frame.to_csv(tmp_path / "all.csv", header=header, index=False)
    frame[:2].to_csv(tmp_path / "two.csv", header=header, index=False)
    data = read(tmp_path / "all.csv")
    assert data.schema.labels == (("x", "y", "z") if header else ("0", "1", "2"))
    assert (data.y.tolist(), data.X.shape) == (y.tolist(), (60, 2))
    assert read_test_set(tmp_path / "two.csv", data).y.tolist() == [0, 1]
    one_against_rest = read(tmp_path / "all.csv", label="4")
    assert (one_against_rest.y.tolist(), one_against_rest.X.shape) == ((y == 1).tolist(), (60, 2))


def test_a_last_column_that_may_be_no_label_is_asked_about(tmp_path):
    path, random = tmp_path / "data.txt", np.random.default_rng(0)
    np.savetxt(path, random.integers(510, 515, (80, 9)), "%d")
    with pytest.raises(InputError, match=r"may have no label.* `label=9`"):
        read(path)
    assert read(path, label="9").classes == 5
    pd.DataFrame({"a": random.normal(size=60), "subject": N // 10}).to_csv(path, index=False)
    with pytest.raises(InputError, match="'subject', is named like a source"):
        read(path)
    np.savetxt(path, np.c_[N // 20 + 1, random.normal(size=(60, 4))], "%.7e")
    with pytest.raises(InputError, match=r"perhaps `label=1`\)"):
        read(path)


@pytest.mark.parametrize(("rows", "spread"), [(40, 4), (2000, 6)])
def test_whole_readings_about_zero_are_no_label(tmp_path, rows, spread):
    X = np.random.default_rng(0).normal(size=(rows, 3))
    X[:, -1] = np.rint(X[:, -1] * spread)
    np.savetxt(tmp_path / "data.txt", X, "%g")
    with pytest.raises(InputError, match=r"may have no label.* different numbers"):
        read(tmp_path / "data.txt")


def test_a_few_whole_readings_are_no_label_but_grades_are(tmp_path):
    X, _ = noise(200)
    levels = np.rint(X[:, -1]).clip(-2, 3)
    np.savetxt(tmp_path / "data.txt", np.c_[X[:, :2], levels + 22], "%g")
    with pytest.raises(InputError, match=r"may have no label.* from 20 up.* `label=3`"):
        read(tmp_path / "data.txt")
    for labels in (levels + 5, 101 + np.arange(200) % 6):
        np.savetxt(tmp_path / "data.txt", np.c_[X[:, :2], labels], "%g")
        assert read(tmp_path / "data.txt").classes == len(set(labels))


def test_a_sorted_label_may_look_like_the_ratings_beside_it(tmp_path):
    ratings = np.random.default_rng(0).integers(3, size=(60, 6))
    np.savetxt(tmp_path / "data.txt", np.c_[ratings, N // 20], "%d")
    assert read(tmp_path / "data.txt").classes == 3


def test_a_long_file_may_repeat_a_slip(saved):
    X, y = noise(1000)
    y[:5] = "rset"
    with pytest.raises(InputError, match=r"'rset' .* slip for 'rest'"):
        read(saved(X, y))


@pytest.mark.parametrize("slip", ["NA", "nan", "-", "Rest", "wlak", "res"])
def test_a_slip_in_a_label_is_asked_about(saved, slip):
    X, y = noise(60)
    y[7] = slip
    with pytest.raises(InputError, match=rf"line 9: the label '{slip}'.* `exact_labels=True`"):
        read(saved(X, y))
    assert read(saved(X, y), exact_labels=True).classes == 3


def test_labels_that_only_look_alike_are_classes(saved):
    y = np.array(["a", "A", "None", "fault 1", "fault 2", "-1", "1"])[N % 7]
    y[0] = "fault 3"
    assert read(saved(noise(60)[0], y)).classes == 8


def test_options_override_what_is_found(saved):
    X, y, animal = herd(5, 8)
    path = saved(X, y, **{"": np.arange(40), "Subject ID": animal, "time_ms": np.arange(40) // 2})
    assert read(path).schema.features == READINGS
    data = read(path, label="2", ignore=["label", "4"], feature=["time_ms"], independent=True)
    assert (data.schema.features, data.classes, data.groups) == (("time_ms", "b", "c"), 5, None)
    assert read(path, independent=True).groups is None
    with pytest.raises(InputError, match="`group` cannot go with it"):
        read(path, independent=True, group="2")


def test_a_text_column_beside_a_known_label_is_left_out(saved):
    data = read(saved(*noise(60), remark=np.array(["red", "", "blue"])[N % 3]))
    assert (data.schema.features, data.groups) == (READINGS, None)
    assert "'remark' holds text" in data.notes[0]


def test_the_rows_for_a_given_model_are_grouped_too(saved):
    X, y, animal = herd(12, 8)
    schema = read(saved(X, y)).schema
    assert read_for_model(saved(X, y, goat=animal), schema).group_column == "goat"


@pytest.mark.parametrize("offset", [2e7, 1e9, -3e12])
def test_a_column_that_float32_cannot_resolve_is_refused(saved, offset):
    X, y = noise(60)
    check_float32(read(saved(X + np.array([0, 1e4, 0]), y)))
    with pytest.raises(InputError, match=r"column 'b' .* float32"):
        check_float32(read(saved(X + np.array([0, offset, 0]), y)))

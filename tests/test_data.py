"""Reading files, and splitting rows."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, dataset, write_csv

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read import source, table
from slimsvm.data.read.labelled import read_dataset, read_test_set
from slimsvm.data.read.rows import read_rows
from slimsvm.data.splits import folds, hold_out, in_blocks, row_identities, sample
from slimsvm.errors import InputError

CLEAN = "a,b,class\n1.5,2,01\n3,-4e2,10\n0.25,7,01\n9,8,10\n"
VALUES = [[1.5, 2], [3, -400], [0.25, 7], [9, 8]]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="data.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (CLEAN, "data.csv"),
        (gzip.compress(CLEAN.encode(), mtime=0), "data.csv.gz"),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), "data.csv"),
        ("\n" + CLEAN.replace(",", " , ").replace("10\n", "10\n\n") + ",,\n", "data.csv"),
        (CLEAN.partition("\n")[2], "data.csv"),
        (CLEAN.replace("\n", ",\n"), "data.csv"),
        (CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r"), "data.csv"),
        (CLEAN.replace(",", "\t").encode("utf-16"), "data.txt"),
        ("  " + CLEAN.replace(",", "    ").replace("a ", "first one "), "data.txt"),
        ("# " + CLEAN.replace(",", " "), "data.txt"),
        (
            'Run 7\nBy,"Smith, J",\nRows,4,\n\n' + CLEAN.replace("class", "class\ncm,kg,"),
            "data.csv",
        ),
        ("sep=;\nSize;;\n" + CLEAN.replace(",", ";").replace("-", "\N{MINUS SIGN}"), "data.csv"),
        (
            CLEAN.replace("1.5", '"1,5"').replace("0.25", '"0,25"').replace("8,10", "8,10.0"),
            "data.csv",
        ),
        (
            "% about\n@RELATION r\n@attribute\t'a a' real\n@attribute b numeric\n"
            "@attribute class {01,10}\n@data\n" + CLEAN.partition("\n")[2],
            "data.arff",
        ),
    ],
    ids=range(14),
)
def test_csv(saved, text, name):
    data = read_dataset(saved(text, name))
    assert data.X.tolist() == VALUES
    assert data.schema.labels_of(data.y).tolist() == ["01", "10", "01", "10"]


@pytest.mark.parametrize(
    ("encoding", "name", "label"),
    [
        ("cp1252", "T (°C)", "niño"),
        ("cp1252", "Länge (µm)", "geöffnet"),
        ("cp1251", "температура", "кошка"),
        ("cp932", "温度", "正常"),
        ("utf-8", "a", "é"),
    ],
)
def test_encodings(saved, encoding, name, label):
    text = CLEAN.replace("a,b", f"{name},b").replace("10", label)
    schema = read_dataset(saved(text.encode(encoding))).schema
    assert (schema.features[0], schema.labels[1]) == (name, label)


def test_workbooks_and_parquet(tmp_path):
    frame = pd.DataFrame(VALUES, [7, 3, 9, 1], ["a", "b"]).assign(kind=[1.0, 2.0, 1.0, 2.0])
    frame.to_parquet(tmp_path / "data.parquet")
    with pd.ExcelWriter(tmp_path / "data.xlsx") as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="About")
        frame.to_excel(book, sheet_name="Rows", index=False, startrow=2, startcol=1)
    for name in ("data.parquet", "data.xlsx"):
        data = read_dataset(tmp_path / name)
        assert (data.X.tolist(), data.schema.labels) == (VALUES, ("1", "2"))
        assert data.schema.features == ("a", "b")


def test_a_text_column_beside_a_known_label_is_left_out(saved):
    data = read_dataset(saved("a,remark,class\n" + "1,red,x\n2,,y\n" * 20))
    assert (data.schema.features, "'remark' holds text" in data.notes[0]) == (("a",), True)


def test_missing_values_are_counted(saved):
    data = read_dataset(saved("a,b,class\n?,NA,x\n1,,y\n2,3,x\n4,5,y\n"))
    assert np.isnan(data.X).sum() == 3
    assert "Missing values: 3." in data.notes[0]


@pytest.mark.parametrize("header", [None, ["first", "x", "y", "z", "kind"]])
@pytest.mark.parametrize(
    "column",
    [
        np.arange(60)[::-1],
        np.random.default_rng(0).permutation(60) + 500,
        np.r_[np.arange(40) * 17 + 9000, np.arange(20) * 31 + 100],
        1_700_000_000 + np.arange(60) // 6,
        [f"2024-01-{1 + n // 6:02} 10:00" for n in range(60)],
        [f"run_{n}.wav" for n in range(60)],
    ],
)
def test_ids_and_clocks_are_not_learned_from(tmp_path, header, column):
    X, y = blobs(60, 3)
    data = read_dataset(write_csv(tmp_path / "d.csv", header, column, *X.T, np.sort(y)))
    np.testing.assert_allclose(data.X, X)
    assert "an id or a clock" in data.notes[0]


def test_columns_named_by_wavelength(tmp_path):
    X, y = blobs(30, 8)
    path = write_csv(
        tmp_path / "d.csv", [*range(400, 480, 10), "fruit"], *X.T, np.array(["a", "b"])[y]
    )
    assert read_dataset(path).schema.features[:2] == ("400", "410")


def test_batches_change_nothing(saved, monkeypatch):
    monkeypatch.setattr(table, "BATCH_VALUES", 1)
    monkeypatch.setattr(source, "HEAD_BYTES", 500)
    text = "a,class\n" + "1,z\n2,z\n" * 200 + "\n 3, b\n  \n" * 100
    data = read_dataset(saved(text))
    assert (data.class_counts.tolist(), data.X.sum()) == ([100, 400], 900)
    for line in (2, 3, *range(150, 260)):
        lines = text.splitlines()
        lines[line - 1] += ",9" * (1 + line % 3)
        with pytest.raises(InputError, match=f"line {line}"):
            read_dataset(saved("\n".join(lines)))


def test_libsvm(saved):
    data = read_dataset(saved("+1 1:0.5 3:2\n-1 2:1 # note\n1\n-1 3:4\n", "data"))
    assert data.X.tolist() == [[0.5, 0, 2], [0, 1, 0], [0, 0, 0], [0, 0, 4]]
    assert data.schema.labels_of(data.y).tolist() == ["+1", "-1", "+1", "-1"]
    assert read_rows(saved("1 2:7\n", "short"), data.schema).tolist() == [[0, 7, 0]]


@pytest.mark.parametrize(
    ("name", "shape", "classes"),
    [
        ("sonar", (208, 60), 2),
        ("ionosphere", (351, 34), 2),
        ("glass", (214, 9), 6),
        ("musk", (476, 166), 2),
        ("iris", (150, 4), 3),
    ],
)
def test_examples(name, shape, classes):
    data = read_dataset(Path(f"example:{name}"))
    assert (data.X.shape, data.classes) == (shape, classes)


def test_roles(tmp_path):
    X, y = blobs(40, 2)
    header = ["", "Subject ID", "Label", "time_ms", "x", "y"]
    path = write_csv(
        tmp_path / "d.csv", header, range(40), np.arange(40) // 8, y, np.arange(40) // 2, *X.T
    )
    data = read_dataset(path)
    assert (data.schema.features, data.group_column) == (("x", "y"), "Subject ID")
    assert data.y.tolist() == y.tolist()
    data = read_dataset(path, ColumnOptions(label="2", ignore=["Label", "5"], feature=["time_ms"]))
    assert (data.schema.features, data.classes, data.groups) == (("time_ms", "y"), 5, None)


def test_later_files_are_matched_to_the_training_file(saved):
    data = read_dataset(saved(CLEAN))
    for text in ("b,extra,a\n2,x,1\n", "1,2\n", "1,2,10\n", "class,a,b\nnew,1,2\n"):
        assert read_rows(saved(text, "rows.csv"), data.schema).tolist() == [[1, 2]]
    assert read_test_set(saved("class,b,a\n10.0,2,1\n", "test.csv"), data.schema).y.tolist() == [1]
    with pytest.raises(InputError, match="no column 'b'"):
        read_rows(saved("a,c\n1,2\n", "rows.csv"), data.schema)
    with pytest.raises(InputError, match="label '7', which no training row has"):
        read_test_set(saved("a,b,class\n1,2,7\n", "test.csv"), data.schema)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b,class\n", "no rows of data"),
        (CLEAN.replace("0.25", "oops"), "line 4: 'oops' in column 'a' is not a number"),
        (CLEAN.replace("0.25", "inf"), "line 4: inf in column 'a' is too large"),
        (CLEAN.replace("7,01", "7"), "line 4: column 'class' has no value"),
        (CLEAN.replace("7,01", "7,01,5"), "line 4"),
        (CLEAN.replace("10", "01"), "needs two classes"),
        (CLEAN.replace("a,b", "a,a"), "two columns named 'a'"),
        ("a;class\n1,234;x\n12;y\n", "a decimal mark or one for thousands"),
        ("a;class\n1,5;x\n2,5;x\n1.000;y\n", "line 4: '1.000' in column 'a'"),
        (CLEAN.partition("\n")[2].replace("1.5", "ca. 1.5"), "line 1: 'ca. 1.5'"),
        ("a,b,kind\n" + "1,red,x\n2,blue,y\n" * 20, "'red' in line 2.* --ignore 2"),
        ("a,class\n" + "".join(f"{n * 7 % 30}.5 V,{n % 2}\n" for n in range(30)), "'0.5 V'"),
        ("".join(f"{n % 2},{n % 7}.5,{n * 7 % 99}\n" for n in range(99)), "perhaps --label 1"),
        (bytes(range(256)) * 9, "is not text"),
        (b"PK\x03\x04 and no more", "cannot read"),
        (b"PAR1 and no more", "cannot read"),
        ("@relation r\n@attribute a real\n@attribute c {x}\n@data\n1,y\n", "not found"),
        pytest.param("1," * 30_000, "over 20,000 features", id="wide"),
        pytest.param("a," * 2_000_000, "too many features", id="endless"),
        ("a,class\n1,0.1\n5,0.2\n3,0.3\n", "too many for classes"),
        ("1 2000000000:1\n-1 1:1\n", "past the limit"),
    ],
)
def test_bad_files(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_dataset(saved(text))


def all_splits(data):
    random = np.random.default_rng(0)
    return [hold_out(data, random), *folds(data, 5, 2, random)]


def test_splits_are_stratified_and_keep_a_lone_row_in_training():
    X, _ = blobs(201)
    data = dataset(X, np.repeat([0, 1, 2], [160, 40, 1]))
    assert np.bincount(data.y[all_splits(data)[0][1]]).tolist() == [40, 10]
    assert all(200 in train and len(train) + len(test) == 201 for train, test in all_splits(data))


@pytest.mark.parametrize("grouped", [False, True])
def test_groups_and_copies_stay_on_one_side(grouped):
    X, y = blobs(120)
    data = dataset(
        np.vstack([X, X[:60]]), np.r_[y, y[:60]], np.arange(180) // 10 if grouped else None
    )
    identities = row_identities(data.X)
    for train, test in all_splits(data):
        assert not set(identities[train]) & set(identities[test])
        assert not grouped or not set(data.groups[train]) & set(data.groups[test])


def test_natural_repeats_are_split():
    X = np.random.default_rng(0).integers(2, size=(400, 3))
    data = dataset(X, X.sum(axis=1) % 2)
    assert all(len(np.unique(X[train], axis=0)) == 8 for train, _ in all_splits(data))


def test_a_recording_is_tested_on_its_end_and_no_bout_is_cut():
    bout = np.arange(1200) // 50
    data = in_blocks(dataset(blobs(1200)[0], bout % 2))
    assert all_splits(data)[0][1].tolist() == list(range(900, 1200))
    assert all(not set(bout[train]) & set(bout[test]) for train, test in all_splits(data))


def test_a_sample_keeps_rare_classes_and_their_true_weight():
    data = dataset(blobs(20_000)[0], np.repeat([0, 1, 2], [19_890, 100, 10]))
    part = sample(data, 1000, np.random.default_rng(0))
    assert part.class_counts.tolist() == [994, 50, 10]
    np.testing.assert_allclose(
        np.bincount(part.y, part.weights) / len(part), data.class_counts / 20_000
    )

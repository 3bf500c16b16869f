"""Reading files."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, herd, write_csv

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read import source, table
from slimsvm.data.read.formats import open_table
from slimsvm.data.read.labelled import read_dataset, read_test_set
from slimsvm.data.read.rows import read_rows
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
        (CLEAN.replace("\n", ";\n"), "data.txt"),
        (CLEAN.replace("\n", ",;\n").partition("\n")[2], "data.txt"),
        ("".join(f"09:59:0{n}.250 -> {row}\n" for n, row in enumerate(CLEAN.split())), "data.txt"),
        (
            "".join(f"[2024-01-02 10:00:0{n}.5] {row}\n" for n, row in enumerate(CLEAN.split())),
            "log",
        ),
        (CLEAN.replace("0.25", "\ufeffa,b,class\n0.25"), "joined.csv"),
        (
            CLEAN.replace("0.25", CLEAN[:10] + "0.25").replace("class", "class\ncm,kg,"),
            "joined.csv",
        ),
        (CLEAN.replace("a,b", "a,a"), "data.csv"),
        (CLEAN.replace(",", " ").replace(".", ","), "data.txt"),
        (CLEAN.replace("a,b", '"a\nin cm",b'), "data.csv"),
        (gzip.compress(CLEAN.encode("utf-16-le"), mtime=0), "data"),
    ],
    ids=range(24),
)
def test_csv(saved, text, name):
    data = read_dataset(saved(text, name))
    assert data.X.tolist() == VALUES
    assert data.schema.labels_of(data.y).tolist() == ["01", "10", "01", "10"]


@pytest.mark.parametrize(
    ("encoding", "name", "label"),
    [
        ("cp1252", "T (°C)", "open"),
        ("gbk", "温度", "故障"),
        ("cp1250", "a", "otevřeno"),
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


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("encoding", ["utf-8", "cp932"])
def test_letters_may_first_appear_far_into_a_file(saved, monkeypatch, encoding, packed):
    monkeypatch.setattr(source, "HEAD_BYTES", 100)
    monkeypatch.setattr(table, "BATCH_VALUES", 1)
    content = ("a,class\n" + "1,ok\n2,ok\n" * 400 + "3,歩く\n4,走る\n" * 5).encode(encoding)
    data = read_dataset(saved(gzip.compress(content) if packed else content))
    assert set(data.schema.labels) == {"ok", "歩く", "走る"}
    assert any("as cp932" in note for note in data.notes) == (encoding == "cp932")


def test_an_encoding_in_doubt_is_asked_for(saved):
    path = saved(CLEAN.replace("10", "niño").replace("a,b", "°C,b").encode("cp1252"))
    with pytest.raises(InputError, match=r"'niño' in cp1252.* `encoding`"):
        read_dataset(path)
    assert read_dataset(path, ColumnOptions(encoding="cp1252")).schema.labels == ("01", "niño")
    for wrong, message in (("utf-8", "line 1: .* `encoding`"), ("hex", "no such encoding")):
        with pytest.raises(InputError, match=message):
            read_dataset(path, ColumnOptions(encoding=wrong))


def test_digits_in_labels_do_not_make_spaces_the_separator(saved):
    data = read_dataset(saved("1.5\t2\tgear 1\n3\t4\tgear 2\n" * 2))
    assert data.schema.labels == ("gear 1", "gear 2")


@pytest.mark.parametrize("header", [b"a,b,class\n", b""])
@pytest.mark.parametrize("first", [0, 150])
@pytest.mark.parametrize(
    "damage",
    [b"4.12,3.", b"1,2,x1,2,x", b"1,2-3,x", b'1,"2,x', b"1,2\x003,x", b"1,\xff\x81\x8d,x", b"7"],
)
def test_bad_lines_are_counted_and_may_be_skipped(saved, monkeypatch, header, first, damage):
    monkeypatch.setattr(table, "BATCH_VALUES", 1)
    lines = [b"%d,0.5,%c" % (n * 37 % 101, b"xy"[n % 2]) for n in range(500)]
    lines[400:400] = [b"# paused", b"", b"1,?,x,9"]
    lines.insert(first, damage)
    path = saved(header + b"\n".join(lines))
    line = first + 1 + bool(header)
    with pytest.raises(
        InputError, match=f"line {line}: .* first of 3 bad .* `skip_bad_lines=True`"
    ):
        list(open_table(path, ColumnOptions()).batches())
    opened = open_table(path, ColumnOptions(skip_bad_lines=True))
    X = np.vstack([opened.numbers(batch, opened.names[:2]) for batch in opened.batches()])
    assert X.tolist() == [[n * 37 % 101, 0.5] for n in range(500)]
    assert f"Bad lines left out: 3 (line {line}, " in opened.notes[-1]


def test_a_quoted_cell_may_span_lines_and_blocks(saved, monkeypatch):
    monkeypatch.setattr(table, "BATCH_VALUES", 1)
    text = "a,b,class\n" + '1,2,"x,\n""y""\nz"\n3,4,w\n' * 400 + "5,6"
    opened = open_table(saved(text), ColumnOptions(skip_bad_lines=True))
    labels = pd.concat(opened.batches(["class"]))["class"]
    assert labels.tolist() == ['x,\n"y"\nz', "w"] * 400
    assert "(line 1602)" in opened.notes[-1]


ARFF = """% about
@RELATION 'a name' % remark

@attribute\ta\tINTEGER % remark
@attribute 'b %' real [0,10]
@attribute when date "yyyy-MM-dd HH:mm"
@attribute class{'sit down', "it's",up}
@data % remark
5.13, 2, "2024-01-02 10:00", 'sit down' % remark
% a comment
1\t?\t?\t'it\\'s'
{1 7}
{0 -1, 3 up}, {2.5}
"""


def test_arff_as_weka_reads_it(saved):
    opened = open_table(saved(ARFF), ColumnOptions())
    assert opened.names == ["a", "b %", "when", "class"]
    (batch,) = opened.batches(["class"])
    np.testing.assert_equal(
        opened.numbers(batch, ["a", "b %"]), [[5.13, 2], [1, np.nan], [0, 7], [-1, 0]]
    )
    assert batch["class"].tolist() == ["sit down", "it's", "sit down", "up"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{1 7}", "1,2", "line 12: it has 2 values for 4 attributes"),
        ("{1 7}", "{4 7}", "line 12: there is no attribute"),
        ("{1 7}", "{1 x}", "line 12: 'x' in column 'b %' is not a number"),
        ("{1 7}", "1,2,?,'up", "line 12: a quote is not closed"),
        ("INTEGER", "relational", "line 4: attributes of type 'relational'"),
    ],
)
def test_arff_faults_have_their_true_line(saved, old, new, message):
    with pytest.raises(InputError, match=message):
        list(open_table(saved(ARFF.replace(old, new)), ColumnOptions()).batches())


def test_a_stored_index_is_no_feature_but_may_label_or_group(tmp_path):
    frame = pd.DataFrame(VALUES, pd.Index([7, 3, 7, 3], name="cow"), ["a", "b"])
    frame.to_parquet(path := tmp_path / "data.parquet")
    data = read_dataset(path, ColumnOptions(label="cow"))
    assert (data.X.tolist(), data.schema.labels) == (VALUES, ("3", "7"))
    frame.assign(kind=[*"xyxy"]).to_parquet(path)
    assert read_dataset(path).schema.features == ("a", "b")
    X, y, animal = herd(12, 8)
    pd.DataFrame(X, pd.Index(animal, name="cow"), [*"abc"]).assign(kind=y).to_parquet(path)
    assert read_dataset(path).group_column == "cow"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("before", [0, 50_000])
def test_the_limit_on_a_line_is_exact(saved, ending, before):
    def rows(length):
        lines = ["a,b,class", *["1,2,x"] * before, "1,2," + "y" * (length - 4), "3,4,x", ""]
        return sum(map(len, open_table(saved(ending.join(lines)), ColumnOptions()).batches()))

    assert rows(2**21) == before + 2
    with pytest.raises(InputError, match="over 2,097,152 characters"):
        rows(2**21 + 1)


@pytest.mark.parametrize("first", [0, 1])
def test_the_limit_on_libsvm_indices_is_exact(saved, first):
    def width(last):
        return len(open_table(saved(f"1 {first}:1 {last}:1\n"), ColumnOptions()).names) - 1

    assert width(first + 19_999) == 20_000
    with pytest.raises(InputError, match="limit of 20,000 features"):
        width(first + 20_000)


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


def test_missing_values_are_counted(saved):
    data = read_dataset(saved("a,b,class\n?,NA,x\n1,,y\n2,3,x\n4,5,y\n"))
    assert np.isnan(data.X).sum() == 3
    assert "Missing values: 3." in data.notes[0]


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
    data = read_dataset(saved(text), ColumnOptions(feature=["a"]))
    assert (data.class_counts.tolist(), data.X.sum()) == ([100, 400], 900)
    for line in (2, 3, *range(150, 260)):
        lines = text.splitlines()
        lines[line - 1] += ",9" * (1 + line % 3)
        with pytest.raises(InputError, match=f"line {line}"):
            read_dataset(saved("\n".join(lines)))


def test_libsvm(saved):
    data = read_dataset(saved("+1 1: 0.5 3:\t2\n-1 2:1 # note\n1\n-1 3:4\n", "data"))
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


def test_later_files_are_matched_to_the_training_file(saved):
    data = read_dataset(saved(CLEAN))
    for text in ("b,extra,a\n2,x,1\n", "1,2\n", "1,2,10\n", "class,a,b\nnew,1,2\n"):
        assert read_rows(saved(text, "rows.csv"), data.schema).tolist() == [[1, 2]]
    assert read_test_set(saved("class,b,a\n10.0,2,1\n", "test.csv"), data).y.tolist() == [1]
    with pytest.raises(InputError, match="no column 'b'"):
        read_rows(saved("a,c\n1,2\n", "rows.csv"), data.schema)
    with pytest.raises(InputError, match="label '7', which no training row has"):
        read_test_set(saved("a,b,class\n1,2,7\n", "test.csv"), data)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b,class\n", "no rows of data"),
        (CLEAN.replace("0.25", "oops"), "line 4: 'oops' in column 'a' is not a number"),
        (CLEAN.replace("0.25", "inf"), "line 4: inf in column 'a' is too large"),
        (CLEAN.replace("7,01", "7"), "line 4: '0.25,7' has 2 cells, but the table has 3"),
        (CLEAN.replace("7,01", "7,"), "line 4: column 'class' has no value"),
        (CLEAN.replace("\n", ",\n").replace("7,01", "01"), "line 4: .* has 2 cells"),
        (CLEAN + "b,a,class\n1,2,01\n", "line 6 names the columns again, in another order"),
        (b"\x93NUMPY\x01\x00v\x00", "is a NumPy array, which is not read"),
        ('<?xml version="1.0"?>\n<storage>\n<format>3</format>\n', "is XML or HTML, which"),
        ('[\n  {"a": 1, "b": 2},\n  {"a": 3, "b": 4}\n]\n', "is JSON, which"),
        ("1 1:2\n2 1:3\n1 2:1 1:1\n2 1:x\n", "line 3: .* first of 2 bad lines"),
        (CLEAN.replace("7,01", "7,01,5"), "line 4"),
        (CLEAN.replace("10", "01"), "needs two classes"),
        ("a;class\n1,234;x\n12;y\n", "a decimal mark or one for thousands"),
        ("a;class\n1,5;x\n2,5;x\n1.000;y\n", "line 4: '1.000' in column 'a'"),
        (CLEAN.partition("\n")[2].replace("1.5", "ca. 1.5"), "line 1: 'ca. 1.5'"),
        ("a,b,kind\n" + "1,red,x\n2,blue,y\n" * 20, "'red' in line 2.*ignore.2"),
        ("a,class\n" + "".join(f"{n * 7 % 30}.5 V,{n % 2}\n" for n in range(30)), "'0.5 V'"),
        ("".join(f"{n % 2},{n % 7}.5,{n * 7 % 99}\n" for n in range(99)), "perhaps .*label.1"),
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

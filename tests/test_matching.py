"""Finding a model's features in the rows that it is to classify."""

from dataclasses import replace

import numpy as np
import pytest

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read import table
from slimsvm.data.read.rows import read_rows
from slimsvm.data.schema import Further, Schema
from slimsvm.errors import InputError

NAN = np.nan
ABC = Schema(("a", "b", "c"), ("0", "1"), "class", ("a", "b", "c", "class"), named=True)
WITH_ID = Schema(("a", "b"), ("0", "1"), "class", ("id", "a", "b", "class"), named=True)
LABEL_FIRST = Schema(("a", "b"), ("0", "1"), "class", ("class", "a", "b"), named=True)
LIBSVM = Schema(("f1", "f2"), (0, 1), further=Further.USED)


@pytest.fixture
def read(tmp_path):
    def rows(text, schema=ABC, extent=None, **options):
        (tmp_path / "rows.csv").write_text(text)
        high = extent and np.full(len(schema.features), extent)
        return read_rows(
            tmp_path / "rows.csv", schema, ColumnOptions(**options), extent and (-high, high)
        )

    return rows


@pytest.mark.parametrize("header", ["a,b,c\n", ""])
@pytest.mark.parametrize("empty", ["NaN,NaN,NaN", "?,,NA", ",,"])
def test_a_row_of_missing_readings_keeps_its_place(read, header, empty):
    X = read(f"{header}{empty}\n-2,-2,0\n{empty}\n\n2,2,0\n,,\n")
    np.testing.assert_equal(X, [[NAN] * 3, [-2, -2, 0], [NAN] * 3, [2, 2, 0]])


def test_empty_rows_are_counted_alike_in_any_batch(read, monkeypatch):
    monkeypatch.setattr(table, "BATCH_VALUES", 1)
    assert len(read("a,b,c\n1,2,3\n" + ",,\n" * 900 + "4,5,6\n" + ",,\n" * 900)) == 902


@pytest.mark.parametrize(
    ("text", "schema", "expected"),
    [
        ("0,1,2\n10,5,7\n12,4,4\n", ABC, [[0, 1, 2], [10, 5, 7], [12, 4, 4]]),
        ("5,6,7,1\n2,3,4,0\n", ABC, [[5, 6, 7], [2, 3, 4]]),
        ("5,6,7,?\n2,3,4,?\n", ABC, [[5, 6, 7], [2, 3, 4]]),
        ("5,6,7,-1\n2,3,4,-1\n", ABC, [[5, 6, 7], [2, 3, 4]]),
        ("1,0.5,0.25,1\n2,1.5,2.5,0\n", WITH_ID, [[0.5, 0.25], [1.5, 2.5]]),
        ("1,0.5,0.25\n2,1.5,2.5\n", WITH_ID, [[0.5, 0.25], [1.5, 2.5]]),
        ("0.5,0.25,up\n1.5,2.5,down\n", WITH_ID, [[0.5, 0.25], [1.5, 2.5]]),
        ("1,0.5,0.25\n0,1.5,2.5\n", LABEL_FIRST, [[0.5, 0.25], [1.5, 2.5]]),
        ("0.5,0.25,1\n1.5,2.5,0\n", LABEL_FIRST, [[0.5, 0.25], [1.5, 2.5]]),
        ("5,6,7.5,1\n2,3,4.5,0\n", LIBSVM, [[5, 6, 7.5], [2, 3, 4.5]]),
        ("5,6,7.5\n2,3,4.5\n", LIBSVM, [[5, 6, 7.5], [2, 3, 4.5]]),
        ("a,remark,b,c\n1,7,2,3\n4,late,5,6\n7,8,8,9\n", ABC, [[1, 2, 3], [4, 5, 6], [7, 8, 9]]),
        ("c\n1\n\n2\n", replace(ABC, features=("c",)), [[1], [2]]),
    ],
)
def test_layouts_that_the_rows_settle(read, text, schema, expected):
    assert read(text, schema).tolist() == expected


@pytest.mark.parametrize(
    ("text", "schema", "message"),
    [
        ("1000,-2.1,-2.2,0.31\n1020,-2.3,-1.9,0.47\n", ABC, "`label=4`.* `ignore=1`"),
        ("1000,-2,-2,0\n1020,-2,-1,1\n1041,-1,-2,1\n", ABC, "`label=4`.* `ignore=1`"),
        ("0.5,0.25,1\n1.5,2.5,0\n", WITH_ID, "`ignore=1`.* `label=3`"),
        ("1,0.25,1\n0,2.5,0\n", LABEL_FIRST, "`label=1`.* `label=3`"),
        ("1,2,3,4,5\n", ABC, "`ignore` or `label`"),
        ("a,b,c\n-0.4,,1.5\n-0.4,1.5\n", ABC, "line 3: '-0.4,1.5' has 2 cells"),
        ("2,3\n1,2,3\n4,5,6\n", ABC, "line 1: '2,3' has 2 cells"),
        ("a,a,b,c\n1,2,3,4\n", ABC, "two columns named 'a'"),
        ("0,1,2\n0.5,1.5,0.25\n", ABC, "line 1 may number the columns, or may be data"),
    ],
)
def test_doubt_is_left_to_the_user(read, text, schema, message):
    with pytest.raises(InputError, match=message):
        read(text, schema)


def test_the_options_that_are_offered_settle_it(read):
    text = "0.5,0.25,1\n1.5,2.5,0\n"
    assert read(text, WITH_ID, label="3").tolist() == [[0.5, 0.25], [1.5, 2.5]]
    assert read(text, WITH_ID, ignore=["1"]).tolist() == [[0.25, 1], [2.5, 0]]


def test_the_training_range_tells_layouts_apart(read):
    assert read("900,2,1\n700,3,0\n", WITH_ID, extent=4.5).tolist() == [[2, 1], [3, 0]]
    assert read("1.5,2,1\n0.5,3,0\n2,1,1\n", WITH_ID, extent=4.5)[:, 0].tolist() == [1.5, 0.5, 2]
    with pytest.raises(InputError, match="`ignore=1`"):
        read("900,2,1,1\n700,3,2,0\n", extent=4.5)


def test_numbers_may_name_the_columns(read):
    with pytest.warns(UserWarning, match="taken as the columns' names"):
        assert (
            len(read("0,1,2\n" + "0.5,1.5,0.25\n1.5,0.5,2.5\n" * 6, replace(ABC, named=False)))
            == 12
        )
    schema = Schema(("400", "410", "420"), ("0", "1"), named=True)
    with pytest.warns(UserWarning, match="taken as the columns' names"):
        assert read("420,410,400\n3,2,1\n", schema).tolist() == [[1, 2, 3]]


def test_skipped_lines_are_reported(read):
    with pytest.warns(UserWarning, match=r"Bad lines left out: 1 \(line 3\)"):
        assert len(read("a,b,c\n1,2,3\n4,5\n6,7,8\n", skip_bad_lines=True)) == 2

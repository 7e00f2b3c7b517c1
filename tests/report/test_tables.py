import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samemodel.errors import UserError
from samemodel.report.tables import SHARE, TEXT, read_table, write_table


def round_trip(frame, folder):
    write_table(frame, folder / "t.csv")
    return read_table(folder / "t.csv")


@pytest.mark.parametrize("name", ["NA", "007", "1e5", "nan", "None", "True", "inf", "-1", "'a", ".5", "<NA>"])
def test_a_name_that_looks_like_something_else_stays_text_here_and_in_pandas(name, tmp_path):
    assert round_trip(pd.DataFrame({"variant": [name]}), tmp_path).variant.tolist() == [name]
    assert pd.read_csv(tmp_path / "t.csv").variant.tolist() == [f"'{name}"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(min_size=1) | st.text("'\"=1e.,;\r\n NA", min_size=1), min_size=1, max_size=4))
def test_any_text_reads_back(tmp_path_factory, texts):
    assert round_trip(pd.DataFrame({"text": texts}), tmp_path_factory.getbasetemp()).text.tolist() == texts


def test_no_text_cell_starts_a_formula(tmp_path):
    formulas = ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1", "\r=1", " =1"]
    write_table(pd.DataFrame({"text": formulas, "number": -1.5}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        assert list(csv.reader(file))[1:] == [[f"'{formula}", "-1.5"] for formula in formulas]


def test_each_kind_of_column_keeps_its_kind(tmp_path):
    frame = pd.DataFrame(
        {
            "epoch": pd.array([None, 2], dtype="Int64"),
            "seed": [2**53 + 1, 0],
            "power": [0.25, np.nan],
            "passed": [True, False],
            "variant": ["nf4+terse", 'a "b", c'],
        }
    )
    pd.testing.assert_frame_equal(round_trip(frame, tmp_path), frame)


@pytest.mark.parametrize("dtype", ["Int64", "float64", "Float64", object])
def test_the_bytes_do_not_depend_on_the_dtype(dtype, tmp_path):
    write_table(pd.DataFrame({"epoch": pd.Series([None, 3], dtype=dtype)}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == b'epoch\n""\n3\n'


def test_rounding_drops_noise_and_keeps_small_p_values(tmp_path):
    write_table(pd.DataFrame({"x": [0.1 + 0.2, 1.23456789e-30, 1 - 1e-12, 12345678.0]}), tmp_path / "t.csv")
    first = (tmp_path / "t.csv").read_text()
    assert first.split() == ["x", "0.3", "1.23457e-30", "1", "12345678"]
    write_table(read_table(tmp_path / "t.csv"), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == first


def test_a_table_without_rows_keeps_its_columns(tmp_path):
    assert list(round_trip(pd.DataFrame(columns=["a", "b"]), tmp_path)) == ["a", "b"]


def test_a_declared_text_column_needs_no_apostrophe(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"\xef\xbb\xbfvariant\r\n007\r\n")
    assert read_table(tmp_path / "t.csv", {"variant": TEXT}).variant.tolist() == ["007"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"a,power\nx,0.5\nx", "row 2 has 1 cells"),
        (b'a,power\n"x', "not CSV"),
        (b"a,power\n\xff,1\n", "UTF-8"),
        (b"power,power\n1,1\n", "same name"),
        (b"a\nx\n", "lacks the columns power"),
        (b"a,power\nx,high\n", "row 1 has 'high' for power"),
        (b"a,power\nx,1.5\n", "from 0 to 1"),
        (b"a,power\nx,\n", "row 1 has '' for power"),
    ],
)
def test_a_damaged_table_is_named_with_the_cause(content, cause, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(UserError, match=rf"t\.csv is damaged.*{cause}"):
        read_table(tmp_path / "t.csv", {"power": SHARE})


def test_a_full_disk_leaves_the_old_table_whole(tmp_path, monkeypatch):
    def fill(path, content):
        with path.open("wb") as file:
            file.write(content[:2])
        raise OSError(28, "No space left on device")

    write_table(pd.DataFrame({"a": [1]}), tmp_path / "t.csv")
    monkeypatch.setattr("pathlib.Path.write_bytes", fill)
    with pytest.raises(UserError, match="No space"):
        write_table(pd.DataFrame({"b": [2]}), tmp_path / "t.csv")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"t.csv": "a\n1\n"}

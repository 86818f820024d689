import bz2
import gzip
import lzma
import os
import subprocess
import sys
import zipfile
from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from heldout.errors import InputError
from heldout.tables.formats.frames import to_pandas
from heldout.tables.hashing import row_hash
from heldout.tables.labels import encode_labels, infer_target, label_text
from heldout.tables.options import ReadOptions
from heldout.tables.output.writing import write_table
from heldout.tables.reading import read_table
from tests.tables.samples import CLEAN, read_text

CSV = CLEAN.write_csv(datetime_format="%Y-%m-%d")


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("t.csv", CSV)


def european(path):
    CLEAN.write_csv(path, separator=";", decimal_comma=True, datetime_format="%d.%m.%Y")


WRITERS = {
    "t.csv": lambda path: path.write_bytes(CSV.encode()),
    "no extension [1]": lambda path: path.write_bytes(CSV.encode()),
    "gbk.csv": lambda path: path.write_bytes(CSV.encode("gbk")),
    "utf16.csv": lambda path: path.write_bytes(CSV.encode("utf-16")),
    "bom.csv": lambda path: path.write_bytes(CSV.encode("utf-8-sig")),
    "crlf.csv": lambda path: path.write_bytes(CSV.replace("\n", "\r\n").encode()),
    "cr.csv": lambda path: path.write_bytes(CSV.replace("\n", "\r").encode()),
    "title.csv": lambda path: path.write_bytes(
        f'"Sales, 2024"\nBy:,me\n\n{CSV},,,,,,\n\n'.encode()
    ),
    "gaps.csv": lambda path: path.write_bytes(CSV.replace("\n050", "\n\n  \n,,,,,,\n050").encode()),
    "european.csv": european,
    "t.tsv": lambda path: CLEAN.write_csv(path, separator="\t", datetime_format="%m/%d/%Y %H:%M"),
    "quoted.csv": lambda path: CLEAN.write_csv(path, quote_style="always", null_value="NULL"),
    "t.csv.gz": lambda path: path.write_bytes(gzip.compress(CSV.encode())),
    "t.csv.bz2": lambda path: path.write_bytes(bz2.compress(CSV.encode())),
    "t.csv.xz": lambda path: path.write_bytes(lzma.compress(CSV.encode())),
    "t.csv.zst": lambda path: CLEAN.write_csv(path, compression="zstd"),
    "t.zip": zipped,
    "t.parquet": CLEAN.write_parquet,
    "t.feather": CLEAN.write_ipc,
    "t.arrow": CLEAN.write_ipc_stream,
    "t.jsonl": CLEAN.write_ndjson,
    "t.json": CLEAN.write_json,
    "t.xlsx": lambda path: CLEAN.write_excel(path, position="B3"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_and_spelling_gives_the_same_values_and_hashes(tmp_path, either_size, name):
    WRITERS[name](tmp_path / name)
    table = read_table(tmp_path / name)
    hashes = table.compute(lambda schema: [row_hash(schema)])
    assert_frame_equal(table.frame(), CLEAN, check_exact=True)
    assert_frame_equal(hashes, CLEAN.select(row_hash(CLEAN.schema)))


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        pl.DataFrame.lazy,
        pl.DataFrame.to_arrow,
        pl.DataFrame.to_pandas,
        pl.DataFrame.to_dicts,
        to_pandas,
        lambda frame: frame.to_pandas().astype({"country": "category", "count": "Int64"}),
        lambda frame: frame.to_pandas().astype(object),
        lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
        lambda frame: frame.cast({"day": pl.Date, "count": pl.Int32, "country": pl.Categorical}),
    ],
)
def test_frames_of_any_library_give_the_same_values(convert, either_size):
    assert_frame_equal(read_table(convert(CLEAN)).frame(), CLEAN, check_exact=True)


def test_pandas_goes_in_and_out_without_pyarrow():
    code = """
import sys; sys.modules["pyarrow"] = None
import pandas as pd
from heldout.tables.formats.frames import to_pandas
from heldout.tables.reading import read_table
given = pd.DataFrame({"a": ["x", None], "b": pd.array([1, None]), "c": pd.Categorical(["u", "v"]),
                      "d": pd.to_datetime(["2024-01-01 08:00+08:00", None])})
back = to_pandas(read_table(given).frame())
assert back.isna().sum().tolist() == [1, 1, 0, 1]
assert back.iloc[0].tolist() == ["x", 1.0, "u", pd.Timestamp("2024-01-01")]
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_stored_types_become_the_values_that_their_text_would():
    frame = pl.DataFrame(
        {
            "single": pl.Series([0.1, float("nan")], dtype=pl.Float32),
            "decimal": [Decimal("1.10"), None],
            "long": [2**60 + 1, 2],
            "list": [[1, 2], None],
            "wait": pl.Series([1_500_000, None], dtype=pl.Duration("us")),
        }
    )
    expected = [(0.1, 1.1, str(2**60 + 1), "[1,2]", 1.5), (None, None, "2", None, None)]
    assert read_table(frame).frame().rows() == expected


def test_a_wide_table_has_the_values_of_its_columns_read_alone(tmp_path, either_size):
    copies = [CLEAN.rename(lambda name, n=n: f"{name} {n}") for n in range(29)]
    wide = pl.concat(copies, how="horizontal")
    wide.write_csv(tmp_path / "t.csv", null_value="NA")
    table = read_table(tmp_path / "t.csv")
    assert_frame_equal(table.compute(lambda _: [pl.all()]), wide, check_exact=True)
    assert_frame_equal(table.frame(wide.columns[::-1]), wide[:, ::-1], check_exact=True)


def test_an_array_gets_numbered_columns():
    assert read_table(np.eye(2)).frame().to_dicts()[0] == {"column_1": 1.0, "column_2": 0.0}


def test_any_column_name_works(tmp_path, either_size):
    table = read_text(tmp_path, "*,^a$,a,A,literal\n" + "1,x,2,3,2024-01-02\n" * 30)
    assert table.frame(["^a$", "*"]).row(0) == ("x", 1.0)
    assert table.compute(lambda schema: [row_hash(schema)]).shape == (30, 1)


@pytest.mark.parametrize("name", ["*", "^a$"])
@pytest.mark.parametrize("values", [[1.0, None, 2.0], ["u", None, "v"], [0.5, 1.5, 2.5]])
def test_a_name_like_a_pattern_works_in_every_format_and_as_the_target(
    tmp_path, either_size, name, values
):
    frame = pl.DataFrame({"a": ["x"] * 30, name: values * 10})
    for path in (tmp_path / f"t.{suffix}" for suffix in ("csv", "xlsx", "parquet", "jsonl")):
        write_table(frame, path)
        assert read_table(path).frame().rows() == frame.rows()
    labels = read_table(to_pandas(frame)).frame()[name]
    assert infer_target(labels).name == label_text(labels).name == name
    assert len(encode_labels(labels, infer_target(labels))) == 30


def test_several_files_are_one_table(tmp_path, either_size):
    CLEAN[:30].write_csv(tmp_path / "part1.csv")
    CLEAN[30:, ::-1].rename(str.upper).write_parquet(tmp_path / "part2.parquet")
    table = read_table(tmp_path / "part*")
    assert_frame_equal(table.frame(), CLEAN, check_exact=True)
    assert table.place(31) == "row 2 of part2.parquet"
    CLEAN.drop("paid").write_csv(tmp_path / "part3.csv")
    with pytest.raises(InputError, match=r"part3.csv and part1.csv .* only one of them has 'paid'"):
        read_table(tmp_path / "part*")


def test_a_later_batch_is_read_like_the_first(tmp_path):
    like = read_table(CLEAN).layout.columns
    later = read_text(tmp_path, "ID,Count,paid,country,name\n12,007,1,NA,3.0\n", like=like)
    assert later.frame().to_dicts() == [
        {"id": "12", "count": 7.0, "paid": True, "country": "NA", "name": "3.0"}
    ]
    with pytest.raises(InputError, match="line 3, has 'many' in 'count', a column of numbers"):
        read_text(tmp_path, "count\n1\nmany\n", like=like)
    with pytest.raises(InputError, match=r"row 1, has '45292' in 'day', .* format the column"):
        read_table({"day": [45292]}, like=like)


@pytest.mark.parametrize(
    ("first", "options", "later", "value"),
    [
        ("20240314", {"date_format": "%Y%m%d"}, "20240401", datetime(2024, 4, 1)),
        ("24/03/14", {"date_format": "%y/%m/%d"}, "24/04/01", datetime(2024, 4, 1)),
        ("0,5", {}, "1,234", 1.234),
        ("0,5", {}, "1.234", 1.234),
        ("1.000,5", {}, "1.234", 1234),
    ],
)
def test_a_later_batch_is_spelt_like_the_first(first, options, later, value):
    like = read_table({"x": [first]}, ReadOptions(**options)).layout.columns
    assert read_table({"x": [later]}, like=like).frame().item() == value


def test_a_later_batch_inherits_the_date_order_and_the_lack_of_a_header(tmp_path):
    first = read_text(tmp_path, "01/31/2024,a\n02/01/2024,b\n").layout.columns
    assert read_text(tmp_path, "03/04/2024,c\n", like=first).frame()[0, 0] == datetime(2024, 3, 4)
    words = read_text(tmp_path, "a,b\nc,d\n", header=False).layout.columns
    assert read_text(tmp_path, "e,f\ng,h\n", like=words).rows == 2


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_sample_is_of_whole_rows_from_all_over(tmp_path, either_size, suffix):
    frame = pl.DataFrame({"n": np.arange(3000.0), "text": ["a", "b\nc,d", "e"] * 1000})
    write_table(frame, tmp_path / f"t.{suffix}")
    sample = read_table(tmp_path / f"t.{suffix}").sample(400)
    assert 200 < sample["n"].n_unique() == len(sample) <= 400
    assert sample["n"].min() < 100 and sample["n"].max() > 2800
    assert_frame_equal(sample, frame[sample["n"].cast(int)])


def test_ids_stay_text(tmp_path):
    table = read_text(tmp_path, "Key,x\n007,1\nNA,2\n8.0,3\n,4\n", as_text=["key"])
    assert table.frame()["key"].to_list() == ["007", "NA", "8", None]


def test_a_workbook_keeps_full_numbers_beside_text_and_finds_its_sheet(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("notes").write(0, 0, "Exported today")
        sheet = book.add_worksheet("数据")
        rows = [["Title"], [], ["x", "y"], *[[0.1234567890123, "a"], ["NA", "b"], []] * 4]
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    table = read_table(path)
    assert table.frame().rows() == [(0.1234567890123, "a"), (None, "b")] * 4
    assert "'数据'" in table.notes[0]
    assert table.place(2) == "row 7"
    with pytest.raises(InputError, match="Did you mean 'notes'"):
        read_table(path, ReadOptions(sheet="note"))


@pytest.mark.parametrize("orient", ["columns", "records", "table"])
@pytest.mark.parametrize("indent", [0, 2])
def test_json_as_pandas_writes_it(tmp_path, orient, indent):
    frame = pd.DataFrame({"a": [1, 2, 3], "b": ["x", None, "z"]})
    table = read_text(tmp_path, frame.to_json(orient=orient, indent=indent), "t.json")
    assert table.frame(["a", "b"]).rows() == [(1, "x"), (2, None), (3, "z")]


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere every name is Unicode.")
@pytest.mark.parametrize("suffix", ["csv", "csv.zip", "parquet", "feather", "jsonl", "xlsx"])
def test_a_path_that_is_not_utf8_is_written_and_read(tmp_path, either_size, suffix):
    name = os.fsdecode("数据".encode("gbk"))
    write_table(CLEAN, path := tmp_path / name / f"{name}.{suffix}")
    table = read_table(path)
    assert_frame_equal(table.frame(), CLEAN)
    assert table.name.encode().endswith(suffix.encode())


def test_nested_json_values_lose_nothing(tmp_path):
    text = '{"m": {"x": 1}, "l": [1, "b"], "k": [1]}\n{"m": {"y": "z"}, "l": [], "k": [2, 3]}\n'
    rows = read_text(tmp_path, text, "t.jsonl").frame().rows()
    assert rows == [('{"x":1}', '[1,"b"]', "[1]"), ('{"y":"z"}', "[]", "[2,3]")]


def test_json_lines_may_hold_nan_mixed_types_and_absent_keys(tmp_path, either_size):
    text = '{"a": 1, "b": "x"}\n' * 20 + '\n{"a": NaN}\n{"a": "2.5", "b": 3}\n'
    assert read_text(tmp_path, text, "t.jsonl").frame()[19:].rows() == [
        (1.0, "x"),
        (None, None),
        (2.5, "3"),
    ]
    with pytest.raises(InputError, match="line 24, is not valid JSON"):
        read_text(tmp_path, text + '{"a": \n', "t.jsonl")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "t.csv is empty"),
        ("t.csv", b"a,b\n", "t.csv has no rows"),
        ("t.csv", bytes(range(256)) * 9, "not a table"),
        ("t.parquet", b"PAR1 cut short", "t.parquet cannot be read"),
        ("t.feather", b"", "t.feather cannot be read"),
        ("t.csv.gz", gzip.compress(CSV.encode())[:-30], "t.csv.gz cannot be read"),
        ("t.xlsx", b"PK\x03\x04 cut short", "t.xlsx cannot be read"),
        ("t.json", b"[1, 2]", "no list of rows"),
    ],
)
def test_a_file_that_is_no_table_is_named(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, content, name).frame()


def test_a_misspelt_path_or_option_gets_a_hint(tmp_path):
    read_text(tmp_path, CSV, "sales.csv")
    with pytest.raises(InputError, match=r"Did you mean .*sales\.csv"):
        read_table(tmp_path / "sale.csv")
    for option in ("encoding", "separator", "decimal", "date_format"):
        with pytest.raises(InputError, match="'wrong'"):
            read_text(tmp_path, CSV, **{option: "wrong"})
    with pytest.raises(InputError, match="repeats the column name 'a'"):
        read_table(pd.DataFrame([[1, 2]], columns=["a", "a"]))


@pytest.mark.parametrize(
    ("name", "shape", "column", "first"),
    [
        ("crx.data", (690, 16), "column_2", 30.83),
        ("mammography.csv", (11183, 7), "column_7", "'-1'"),
        ("penguins_raw.csv", (344, 17), "Date Egg", datetime(2007, 11, 11)),
        ("winequality-white.csv", (4898, 12), "quality", 6),
        ("Real estate valuation data set.xlsx", (414, 8), "Y house price of unit area", 37.9),
        ("parkinsons_updrs.data", (5875, 22), "Jitter(Abs)", 3.38e-5),
        ("bike_hour.csv", (17379, 17), "cnt", 16),
        ("SeoulBikeData.csv", (8760, 14), "Date", datetime(2017, 12, 1)),
        ("titanic3.csv", (1309, 14), "home.dest", "St Louis, MO"),
        ("bank-additional.csv", (4119, 21), "y", "no"),
        ("SMSSpamCollection", (5574, 2), "column_1", "ham"),
        ("waimai_10k.csv", (11987, 2), "label", 1),
        ("A_lvr_land_A.CSV", (1107, 26), "鄉鎮市區", "文山區"),
        ("adult/adult.data", (32561, 15), "column_15", "<=50K"),
        ("occupancy/datatest2.txt", (9752, 8), "date", datetime(2015, 2, 11, 14, 48)),
    ],
)
def test_real_files_are_read_as_they_are(real_file, name, shape, column, first):
    frame = read_table(real_file(name)).frame()
    assert (frame.shape, frame[column][0]) == (shape, first)

from datetime import datetime, timedelta

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from heldout.errors import InputError
from heldout.tables.kinds.parsing import parse_series
from heldout.tables.options import ReadOptions
from heldout.tables.reading import read_table
from heldout.tables.schema import Column
from tests.tables.conftest import shrink
from tests.tables.samples import read_cells, read_text

NUMBERS = [str(number) for number in range(40)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["85", "85.0", " 8.5e1 ", "+85", "８５"], [85] * 5),
        (["1", "NA", "?", "", "n/a", "NaN", "None", "#DIV/0!", "inf"], [1] + [None] * 8),
        (["1,234.5", "12", "−3", "(4.5)", "6-"], [1234.5, 12, -3, -4.5, -6]),
        (["1.234,5", "0,25", "1\xa0000"], [1234.5, 0.25, 1000]),
        (["1,234", "12,000"], [1234, 12000]),
        (["1.234", "12.000"], [1.234, 12]),
        (["$1,200", "$5.50", "-$3"], [1200, 5.5, -3]),
        (["12.3%", "7 %"], [0.123, 0.07]),
        (["12%", "7%", "0"], [0.12, 0.07, 0]),
        (["12%", "7%", "0.3"], ["12%", "7%", "0.3"]),
        (["5.5 Lakh", "7 Lakh", "85000"], ["5.5 Lakh", "7 Lakh", "85000"]),
        (["350万", "89.5万"], [350, 89.5]),
        (["1.2万", "3万", "8000"], ["1.2万", "3万", "8000"]),
        (["25岁", "31岁", "(跳过)", "——"], [25, 31, None, None]),
        ([" $1,200.00 ", " $(4.50)", " $-   "], [1200, -4.5, 0]),
        (["3 kg", "4.5 kg"], [3, 4.5]),
        (["3 kg", "4 lb"], ["3 kg", "4 lb"]),
        (["20240314", "20240315"], [20240314, 20240315]),
        (["007", "12"], ["007", "12"]),
        (["9007199254740993", "1"], ["9007199254740993", "1"]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["US", "NA", "DE", ""], ["US", "NA", "DE", None]),
        (["OK", "NA", "NG"], ["OK", None, "NG"]),
        ([" e\u0301 ", "None", "unknown", "NA", "?"], ["é", "None", "unknown", None, None]),
        (["+", "-"], ["+", "-"]),
        (["1.2.10", "1.10.2"], ["1.2.10", "1.10.2"]),
    ],
)
def test_cells_get_their_values(cells, values):
    assert read_cells(cells) == values


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-14", "2024/3/14", "2024.03.14", "2024年3月14日", "14/03/2024", "3/14/2024",
        "3/14/24", "14.03.2024", "14-03-2024", "14 Mar 2024", "14 March 2024", "14-Mar-24",
        "Mar 14, 2024", "March 14 2024", "2024-03-14 00:00", "2024-03-14T00:00:00.000Z",
        "2024-03-14T08:00:00+08:00", "2024-03-13 19:00:00 -0500", "2024-03-14 00:00:00 UTC",
        "3/14/2024 12:00:00 AM", "2024/3/14 0:00", "2024年3月14日0:00", "14MAR2024",
        "Thu, 14 Mar 2024 00:00:00 GMT", "Thursday, March 14, 2024",
        "Thu Mar 14 00:00:00 +0000 2024", "20240314", "14MAR2024:00:00:00", "２０２４／３／１４",
        "2024/3/14 上午 12:00:00", "2024年3月14号 星期四", "2024年3月14日 0时00分",
    ],
)  # fmt: skip
def test_dates_in_any_spelling(text):
    assert read_cells([text, "2024-03-14 00:00:00", ""]) == [datetime(2024, 3, 14)] * 2 + [None]


@pytest.mark.parametrize("text", ["2024-03", "2024/3", "2024年3月", "2024年03月", "March 2024"])
def test_a_month_is_its_first_day(text):
    assert read_cells([text]) == [datetime(2024, 3, 1)]


@pytest.mark.parametrize("form", ["%y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%y.%m.%d", "%d.%m.%y"])
def test_a_year_of_two_digits_is_told_from_the_day(either_size, form):
    days = [datetime(2023, 12, 1) + timedelta(day) for day in range(60)]
    assert read_cells([day.strftime(form) for day in days]) == days


def test_ambiguous_dates_that_no_model_reads_stay_text():
    cells = {"day": ["01/02/2024"], "y": [1]}
    assert read_table(cells, dropped=["day"]).frame().row(0) == ("01/02/2024", 1)
    assert read_table(cells, has_features=False).frame().row(0) == ("01/02/2024", 1)
    with pytest.raises(InputError, match="--date-format"):
        read_table(cells, dropped=["day"], times=["day"])


def test_a_time_that_may_be_spreadsheet_dates_gets_a_note():
    table = read_table({"day": ["45292"], "step": ["7"], "pay": ["45000"]}, times=["day", "step"])
    [note] = table.notes
    assert note.startswith("The time 'day' is read as numbers")


def test_a_column_of_dates_has_one_format(tmp_path, either_size):
    early = "".join(f"{day:02d}/12/2017,1\n" for day in range(1, 13)) * 3
    table = read_text(tmp_path, f"day,y\n{early}30/11/2018,0\n")
    assert table.frame()[0, "day"] == datetime(2017, 12, 1)
    with pytest.raises(InputError, match=r"line 2, has '01/12/2017' in 'day'.*'%m/%d/%Y'"):
        read_text(tmp_path, f"day,y\n{early}").frame()
    told = read_text(tmp_path, f"day,y\n{early}", date_format="%m/%d/%Y")
    assert told.frame()[0, "day"] == datetime(2017, 1, 12)


def test_a_date_format_settles_the_order_whatever_the_times_look_like():
    cells = ["01/02/2024", "01/02/2024 03:04", "01/02/2024 03:04:05.5"]
    assert {date.month for date in read_cells(cells, date_format="%d/%m/%Y")} == {2}


def test_other_columns_settle_what_one_leaves_open(tmp_path):
    dates = read_text(tmp_path, "a,b\n01/02/2024,01/30/2024\n")
    assert dates.frame()[0, "a"] == datetime(2024, 1, 2)
    assert read_text(tmp_path, "a;b;c\n1,234;0,5;2.000\n").frame().row(0) == (1.234, 0.5, 2000)
    with pytest.raises(InputError, match=r"line 2, has '1,234' in 'a'.*--decimal"):
        read_text(tmp_path, "a;b\n1,234;5\n")
    assert read_text(tmp_path, "a;b\n1,234;5\n", decimal=",").frame()[0, "a"] == 1.234


def test_options_override_kinds():
    assert read_cells(["1", "-999.0", "lost"], missing=("-999", "lost")) == [1, None, None]
    assert read_cells(["1.10", "NA"], text=("x",)) == ["1.10", None]
    assert read_cells(["20240314"], date_format="%Y%m%d") == [datetime(2024, 3, 14)]
    stored = read_table({"day": [20240314], "n": [5]}, ReadOptions(date_format="%Y%m%d"))
    assert stored.frame().row(0) == (datetime(2024, 3, 14), 5)
    assert read_cells(["lost"] * 9 + ["1"], missing=("lost",)) == [None] * 9 + [1]


def test_a_stray_cell_neither_turns_numbers_to_text_nor_goes_unsaid(tmp_path, either_size):
    table = read_text(tmp_path, "\n".join(["x", *NUMBERS * 2, "about 5", "1"]))
    assert table.frame()["x"].to_list()[-3:] == [39, None, 1]
    assert "'about 5', read as missing (first on line 82)" in table.notes[0]


def test_many_odd_cells_make_text_with_a_note(either_size):
    table = read_table({"x": [*NUMBERS * 3, *["X"] * 6]})
    assert table.frame()["x"].to_list()[-7:-5] == ["39", "X"]
    assert "row 121 has 'X'" in table.notes[0]


POOLS = [
    NUMBERS, ["0", "1"], ["1.5", "0.25"], ["007"], ["1,5"], ["1,234"], ["1.234"], ["NA", "", "?"],
    ["none"], ["x", "y"], ["US", "DE"], ["true", "false"], [" 3"], ["é", "e\u0301"], ["inf", "NaN"],
    ["01/02/2024"], ["13/02/2024"], ["2024-01-02", "2024-01-02 03:04"], ["9007199254740993"],
    ["$4", "$5"], ["word", "item 3"], ["2x", "1e3", "1 "], ["0,25", "12,5"], ["AA", "AG"],
]  # fmt: skip


@st.composite
def mixtures(draw):
    cells = []
    for pool in draw(st.lists(st.sampled_from(POOLS), min_size=1, max_size=3)):
        cells += (pool * 60)[: draw(st.sampled_from([1, 2, 7, 60]))]
    return cells, draw(st.permutations(range(len(cells))))


def outcome(cells, path=None):
    source = pl.DataFrame({"row": range(len(cells)), "x": cells})
    if path:
        source.write_csv(path)
    try:
        table = read_table(path or source, ReadOptions(header=True, encoding="utf-8"))
        values = table.compute(lambda _: [pl.col("x")])["x"].to_list()
        assert values == table.frame()["x"].to_list()
        return values
    except InputError:
        return ["refused"] * len(cells)


@settings(max_examples=60)
@given(mixtures())
@example(([*"0123456", "$4", "$4"], range(9)))
@example((["0", "$4", "$5", *["1,5"] * 7], range(10)))
@example((["0", "NA", "", "?", "US", "NA", "US", "?", "NA", *["DE", "US"] * 3], range(15)))
def test_values_depend_on_neither_the_row_order_nor_the_sample(tmp_path, mixture):
    cells, order = mixture
    whole = outcome(cells)
    with pytest.MonkeyPatch.context() as patch:
        shrink(patch)
        assert outcome(cells, tmp_path / "t.csv") == whole
        assert outcome(cells[::-1]) == whole[::-1]
        assert outcome([cells[row] for row in order]) == [whole[row] for row in order]


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        ([f"2024.{month}" for month in range(1, 11)], datetime(2024, 10, 1)),
        ([f"2024.{month:02}" for month in range(1, 11)], 2024.1),
        ([f"2024.{tenth}" for tenth in range(1, 10)], 2024.9),
        (["2023Q4", "2024-q1", "2024年第3季度"], datetime(2024, 7, 1)),
    ],
)
def test_months_and_quarters_as_the_time_keep_their_order(either_size, cells, last):
    times = read_table({"t": cells}, times=["t"]).frame()["t"]
    assert times.is_sorted()
    assert times[-1] == last


def test_a_stored_layout_reads_as_it_did_before_its_spelling_was_known():
    cells = pl.Series(["$ -", "5"])
    dollars = Column("x", "number", ("$ -",), formatted=True, unit="$")
    assert parse_series(cells, dollars).to_list() == [None, 5]
    percent = Column("x", "number", formatted=True, unit="%")
    assert parse_series(cells, percent)[1] == 0.05
    assert read_table({"x": ["1%", "2%", "5"]}, like=[percent]).frame()[2, "x"] == 0.05


@pytest.mark.parametrize(
    ("written", "stored"), [("%y/%m/%d", "%d/%m/%y"), ("%d.%m.%Y", "%m.%d.%Y")]
)
def test_an_earlier_format_holds_where_it_fits_every_cell(either_size, written, stored):
    days = range(31 if "%y" in written else 12)
    cells = [(datetime(2024, 3, 1) + timedelta(day)).strftime(written) for day in days]
    table = read_table({"x": cells}, like=[Column("x", "date", formats=(stored,))])
    assert table.frame()["x"].to_list() == [datetime.strptime(cell, stored) for cell in cells]

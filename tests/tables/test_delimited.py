import csv
import io
from contextlib import nullcontext

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heldout.errors import InputError
from heldout.tables.formats.text_file import TextFile
from tests.tables.samples import read_text

BODY = "".join(f"{row},n{row},{row % 2}\n" for row in range(100))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("5,x\n", "line 102, has 2 cells where the header has 3"),
        ("5,x,y,1\n", "line 102, has 4 cells where the header has 3"),
        ("a,b,c\n", "repeats its header on line 102"),
        ('5,"x,y,1\n', "line 102, has a quoted cell that is not closed"),
    ],
)
def test_a_faulty_row_is_named_by_line(tmp_path, either_size, line, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, f"a,b,c\n{BODY}{line}{BODY}").frame()


def test_a_late_byte_of_another_encoding_is_named_by_line(tmp_path, either_size):
    with pytest.raises(InputError, match=r"not utf-8 text \(see line 102\).*--encoding"):
        read_text(tmp_path, f"a,b,c\n{BODY}1,é,0\n".encode("cp1252"), encoding="utf8").frame()


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gbk", ["是", "否"]),
        ("gbk", ["男", "女"]),
        ("gbk", ["编号", "价格", "类别"]),
        ("big5", ["正常", "異常"]),
        ("cp932", ["東京都のお店"]),
        ("cp1252", ["Größe", "Müller"]),
        ("cp1252", ["Pokémon", "don’t"]),
        ("cp1252", ["12 €", "m²"]),
        ("cp1250", ["Łódź", "Gdańsk"]),
    ],
)
@pytest.mark.parametrize("ascii_rows", [0, 1100])
def test_a_few_words_tell_the_encoding_however_late(tmp_path, encoding, words, ascii_rows):
    rows = [f"1,{'x' * 1000}\n"] * ascii_rows + [f"0.{n},{w}\n" for n in range(50) for w in words]
    table = read_text(tmp_path, "".join(["a,b\n", *rows]).encode(encoding))
    assert table.frame()["b"].to_list()[-len(words) :] == words


def test_repeated_names_second_headers_and_totals_are_refused(tmp_path, either_size):
    with pytest.raises(InputError, match=r"line 1, repeats the column name 'a' \(columns 1 and 3"):
        read_text(tmp_path, f"a,b,a\n{BODY}")
    with pytest.raises(InputError, match="second header, such as a row of units, on line 2"):
        read_text(tmp_path, f"a,b,c\nkg,,m\n{BODY}")
    with pytest.raises(InputError, match="row of totals, on line 102"):
        read_text(tmp_path, f"a,b,c\n{BODY}4950,Total,50\n").frame()
    assert read_text(tmp_path, f"a,b,c\n{BODY}7,Total,1\n").rows == 101


def test_blocks_of_short_rows_as_excel_writes_them_are_padded(tmp_path, either_size):
    table = read_text(tmp_path, f"a,b,c\n{BODY}1,x,\n" + "2,y\n" * 16 + BODY)
    assert table.frame()["c"].null_count() == 17
    assert table.notes == ["16 rows end early; their last cells are missing."]


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("1,2\n3,4\n5,6\n", ["column_1", "column_2"], 3),
        ("x,1\ny,2\nx,3\nx,4\ny,5\n", ["column_1", "column_2"], 5),
        ("0,1,2\n5,3,9\n1,1,2\n", ["0", "1", "2"], 2),
        ("land,2019,2020\nPeru,5,3\nChad,1,1\n", ["land", "2019", "2020"], 2),
        ("name,town\nAnn,Oslo\nBo,Rome\n", ["name", "town"], 2),
        (
            "text,spam\n" + "".join(f"this is the message number {n},spam\n" for n in range(5)),
            ["text", "spam"],
            5,
        ),
        ("a,b,\n1,2,\n3,4,\n", ["a", "b"], 2),
        ("a,b\n1,2,\n3,4,\n", ["a", "b"], 2),
        (",a\n0,5\n1,6\n", ["column_1", "a"], 2),
        ("sep=;\na;b\n1;2\n", ["a", "b"], 1),
        ("a,b\n1,2\n", ["a", "b"], 1),
        ("price\n1,5\n2,25\n3\n", ["price"], 3),
        ("+AGEAYgBj-,b\n+ZeVnLIqe-,2\n", ["+AGEAYgBj-", "b"], 1),
        ("label\nyes\n\nno\n", ["label"], 2),
        ('text\n"a, b"\nc; d\n"e, f"\n', ["text"], 3),
        ("  1.5   2  0\n 10.25  3  1\n", ["column_1", "column_2", "column_3"], 2),
        ("a|b\n1|x,y\n2|z,w\n", ["a", "b"], 2),
        ('a, b\n1, "x, y"\n2, "z"\n', ["a", "b"], 2),
        ("# made by hand\n# on Monday, late\na,b\n1,2\n3,4\n5,6\n", ["a", "b"], 3),
        ("#made by hand\n#on Monday, late\na,b,c\n1,2,3\n4,5,6\n7,8,9\n", ["a", "b", "c"], 3),
        ("Report\nBy,me\n\nid,y\n1,2\n3,4\n5,6\n", ["id", "y"], 3),
    ],
)
def test_the_header_is_found(tmp_path, text, columns, rows):
    table = read_text(tmp_path, text)
    assert (table.columns, table.rows) == (columns, rows)


def test_guesses_are_reported_and_can_be_overridden(tmp_path):
    assert "--header" in read_text(tmp_path, "1,2\n3,4\n").notes[0]
    assert read_text(tmp_path, "1,2\n3,4\n", header=True).columns == ["1", "2"]
    assert read_text(tmp_path, "a,b\nc,d\n", header=False).rows == 2
    assert read_text(tmp_path, "a,b\n\nc:d\n1:2\n", skip=2, separator=":").columns == ["c", "d"]


def test_the_row_names_of_r_get_a_column(tmp_path):
    table = read_text(tmp_path, '"a","b"\n"1",5,6\n"2",7,8\n')
    assert table.frame(["a", "b"]).rows() == [(5, 6), (7, 8)]
    assert table.layout.row_names == "column_1"


def test_stray_quotes_join_no_rows(tmp_path, either_size):
    lines = [f"a\tline {n}" for n in range(40)] + ['b\t"Hi', "a\tand", 'b\tbye"', 'a\t"x" y']
    table = read_text(tmp_path, "\n".join(["label\ttext", *lines]))
    assert ["\t".join(row) for row in table.cells().collect().rows()] == lines


def test_a_regular_file_is_read_in_place_and_in_one_pass(tmp_path, big, monkeypatch):
    passes, blocks = [], TextFile.blocks
    monkeypatch.setattr(TextFile, "blocks", lambda *args: passes.append(1) or blocks(*args))
    table = read_text(tmp_path, f"a,b,c\n{BODY}")
    assert table.compute(lambda _: ["a"])["a"].to_list() == list(range(100))
    assert (table.rows, table.notes, table.backing.path) == (100, [], tmp_path / "t.csv")
    assert len(passes) == 1


@settings(max_examples=15)
@given(
    rows=st.lists(
        st.lists(st.text('a1 ,;"\r\né', max_size=6), min_size=2, max_size=2),
        min_size=25,
        max_size=60,
    ),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_cells_are_those_that_the_csv_module_wrote(tmp_path, either_size, rows, line_end):
    rows = [[str(number), *row] for number, row in enumerate(rows)]
    lines = []
    for row in [["n", "x", "y"], *rows]:
        csv.writer(line := io.StringIO()).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + line_end)
    table = read_text(tmp_path, "".join(lines), encoding="utf-8")
    assert table.cells().fill_null("").collect().rows() == list(map(tuple, rows))


@pytest.mark.parametrize(
    ("last", "refused"),
    [("合 计,780,1560", True), (",780,1560", True), ("平均,19.5,39", True),
     (",780,7", False), ("Average,19.5,7", False)],
)  # fmt: skip
def test_a_last_row_that_sums_up_the_others_is_refused(tmp_path, either_size, last, refused):
    text = "".join(["name,a,b\n", *(f"p{n},{n},{2 * n}\n" for n in range(40)), last])
    with pytest.raises(InputError, match="on line 42") if refused else nullcontext():
        assert read_text(tmp_path, text, encoding="utf-8").rows == 41


@pytest.mark.parametrize(
    ("upper", "lower", "names"),
    [
        ("who,May,,June,,y", ",a,b,a,b,", "who,May a,May b,June a,June b,y"),
        ("Marks\nwho,marks,,,,y", ",a,b,c,d,", "who,a,b,c,d,y"),
        (",May,,June,,", "who,a,b,a,b,y", "who,May a,May b,June a,June b,y"),
        (",May,,June,,", "who,a,b,c,d,y", "who,a,b,c,d,y"),
        ("Marks,,,,,", ",a,b,c,d,y", "column_1,a,b,c,d,y"),
    ],
)
def test_a_header_with_merged_cells_names_every_column(tmp_path, either_size, upper, lower, names):
    body = "".join(f"p{n},{n},1.5,2.5,3.5,{n % 2}\n" for n in range(40))
    table = read_text(tmp_path, f"{upper}\n{lower}\n{body}")
    assert (table.columns, table.rows, table.frame()[0, 0]) == (names.split(","), 40, "p0")

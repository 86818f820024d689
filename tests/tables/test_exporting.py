import csv
import gzip
import io

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from heldout.errors import InputError
from heldout.parts import Part
from heldout.results import from_stored, to_stored
from heldout.tables.hashing import mix
from heldout.tables.ids import id_numbers, id_text
from heldout.tables.output.exporting import export_parts
from heldout.tables.output.storing import open_stored, store_table
from heldout.tables.output.writing import write_table
from heldout.tables.reading import read_table
from heldout.tables.schema import Layout
from tests.tables.samples import CLEAN, read_text
from tests.tables.test_reading import WRITERS


def export(folder, tables, **options):
    """Rows go to train, validation and test in turn."""
    layout, rows = tables[0].layout, sum(table.rows for table in tables)
    out = {part: folder / "out" / f"{part}{layout.suffix}" for part in list(Part)[:3]}
    export_parts(tables, (np.arange(rows) % 3).astype(np.uint8), out, layout, **options)
    return out


@pytest.mark.parametrize("name", WRITERS)
def test_a_stored_table_is_exported_in_its_own_format(tmp_path, either_size, name):
    WRITERS[name](tmp_path / name)
    path, layout = store_table(read_table(tmp_path / name), tmp_path / "rows")
    (tmp_path / name).unlink()
    stored = open_stored(path, from_stored(to_stored(layout), Layout))
    ids = mix(np.arange(len(CLEAN), dtype=np.uint64))
    out = export(tmp_path, [stored], ids=ids, hide={Part.TEST: ["paid"]})
    train, test = (read_table(out[part], like=layout.columns) for part in (Part.TRAIN, Part.TEST))
    expected = CLEAN.select(id_text(ids), pl.all())
    assert_frame_equal(train.frame(), expected[::3], check_exact=True)
    assert_frame_equal(test.frame(), expected[2::3].drop("paid")[np.argsort(ids[2::3])])
    assert (train.layout.format, train.layout.compression) == (layout.format, layout.compression)
    assert train.layout.dialect.separator == layout.dialect.separator
    assert sorted(path.name for path in out.values()) == sorted(
        p.name for p in out[0].parent.iterdir()
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
def test_every_cell_keeps_its_text(tmp_path, either_size, encoding):
    header = ["id", "*", "note", "y"]
    notes = [" NA ", "a;b", "一\r\n二", 'say "hi"', ""]
    rows = [[f"{row:03d}", "1.10", notes[row % 5], "1e3"] for row in range(90)]
    csv.writer(text := io.StringIO(), delimiter=";").writerows([header, *rows])
    table = read_text(tmp_path, text.getvalue().encode(encoding), encoding=encoding)
    seen = []
    out = export(
        tmp_path,
        [table],
        hide={Part.TEST: ["y"]},
        order=[-np.arange(90)],
        progress=lambda *at: seen.append(at),
    )
    csv.writer(expected := io.StringIO(), delimiter=";").writerows([header, *rows[1::3]])
    assert out[Part.VALIDATION].read_bytes() == expected.getvalue().encode(encoding)
    with out[Part.TEST].open(encoding=encoding, newline="") as file:
        assert list(csv.reader(file, delimiter=";")) == [row[:3] for row in [header, *rows[::-3]]]
    assert seen[-1][1] == seen[-1][2]


@pytest.mark.parametrize(
    "first", ["t.csv", "european.csv", "t.tsv", "t.parquet", "t.xlsx", "t.jsonl"]
)
@pytest.mark.parametrize("second", ["t.csv", "european.csv", "t.parquet"])
def test_batches_of_other_formats_and_spellings_export_as_one(tmp_path, big, first, second):
    tables = []
    for name in (first, second):
        WRITERS[name](tmp_path / name)
        tables.append(read_table(tmp_path / name))
    train = read_table(export(tmp_path, tables)[Part.TRAIN]).frame()
    assert_frame_equal(train, pl.concat([CLEAN, CLEAN])[::3], check_exact=True)


def test_late_labels_and_joined_columns_are_exported(tmp_path, either_size):
    table = read_text(tmp_path, "x,y,z\n" + "1.50,,007\n" * 30)
    later = table.with_columns(pl.DataFrame({"y": [1.0] * 30, "new": ["NA"] * 30}))
    assert later.frame().row(0) == (1.5, 1.0, "007", "NA")
    assert export(tmp_path, [later])[Part.TRAIN].read_text().splitlines()[:2] == [
        "x,y,z,new",
        "1.50,1,007,NA",
    ]


def test_a_subset_is_stored_and_exported_with_its_text(tmp_path, either_size):
    table = read_text(tmp_path, "x,y,z\n" + "".join(f"{n}.0,a,00{n}\n" for n in range(40)))
    narrow = table.subset(["z", "x"])
    assert export(tmp_path, [narrow])[Part.TEST].read_text().startswith("z,x\n002,2.0\n005,5.0\n")
    few = narrow.subset(rows=[3, 30])
    stored = open_stored(*store_table(few, tmp_path / "rows"))
    assert stored.cells().collect().rows() == [("003", "3.0"), ("0030", "30.0")]
    assert (stored.rows, few.place(1)) == (2, "line 32")
    both = export(tmp_path, [stored, table])[Part.TRAIN].read_text()
    assert both.startswith("z,x,y\n003,3.0,\n001,1.0,a\n")


def test_an_export_that_is_split_again_has_one_id_column(tmp_path, either_size):
    table = read_text(tmp_path, "heldout_id,x\n" + "h99,1\n" * 30)
    out = export(tmp_path, [table], ids=np.arange(30, dtype=np.uint64))
    assert out[Part.TRAIN].read_text().splitlines()[:2] == ["heldout_id,x", "h0,1"]


def test_a_stored_suffix_cannot_lead_out_of_the_export_folder():
    with pytest.raises(msgspec.ValidationError):
        from_stored(b'{"suffix": "/../../x.csv"}', Layout)


def test_characters_that_the_first_encoding_lacks_are_not_lost(tmp_path):
    first = read_text(
        tmp_path, "name,n\nJosé,1\nRené,2\nZoë,3\n".encode("cp1252"), encoding="cp1252"
    )
    out = export(tmp_path, [first, read_table({"name": ["王"], "n": [4]})])
    assert out[Part.TRAIN].read_text("utf-8-sig") == "name,n\nJosé,1\n王,4\n"


def test_ids_survive_pandas():
    ids = np.array([0, 123, 2**64 - 1], dtype=np.uint64)
    read = pd.read_csv(io.StringIO(id_text(ids).to_frame().write_csv()))["heldout_id"]
    assert id_numbers(pl.Series(read.tolist())).to_list() == ids.tolist()
    assert id_numbers(pl.Series(["12", "h", "h" + "9" * 20, None])).to_list() == [None] * 4


def test_the_suffix_chooses_the_format_and_formulas_stay_text(tmp_path):
    frame = pl.DataFrame({"=a": ["=1+1", "{=A1}", "http://example.com"], "b": [1.0, 2.5, None]})
    for suffix in (".csv", ".tsv", ".csv.gz", ".xlsx", ".parquet", ".feather", ".jsonl", ".json"):
        write_table(frame, tmp_path / f"t{suffix}")
        assert_frame_equal(read_table(tmp_path / f"t{suffix}").frame(), frame)
    assert gzip.decompress((tmp_path / "t.csv.gz").read_bytes()).startswith(b"=a,b\n=1+1,1\n")
    with pytest.raises(InputError, match="cannot be written"):
        write_table(frame, tmp_path / "t.csv" / "inside.csv")

import gzip
import re
import zipfile

import pytest
import xlsxwriter

from heldout.errors import InputError
from heldout.tables import limits
from heldout.tables.formats import packing
from heldout.tables.reading import read_table
from tests.tables.samples import read_text


def test_too_many_columns_or_too_long_a_cell_is_refused(tmp_path):
    with pytest.raises(InputError, match="100,001 columns"):
        read_text(tmp_path, "1," * limits.MOST_COLUMNS + "1\n")
    with pytest.raises(InputError, match="line 2, has a cell of more than 10,000,000"):
        read_text(tmp_path, "a,b\n1," + "x" * (limits.MOST_CELL_CHARACTERS + 1) + "\n")


@pytest.mark.parametrize("left_out", [b"^$", b"<dimension[^>]*>"])
def test_a_far_cell_is_refused_whether_or_not_the_sheet_notes_its_size(tmp_path, left_out):
    with xlsxwriter.Workbook(tmp_path / "whole.xlsx") as book:
        book.add_worksheet().write_row("A1", ["a"])
        book.worksheets()[0].write("XFD1048576", 1)
    with (
        zipfile.ZipFile(tmp_path / "whole.xlsx") as whole,
        zipfile.ZipFile(tmp_path / "far.xlsx", "w") as far,
    ):
        for name in whole.namelist():
            far.writestr(name, re.sub(left_out, b"", whole.read(name)))
    with pytest.raises(InputError, match="XFD1048576"):
        read_table(tmp_path / "far.xlsx")


@pytest.mark.parametrize("compress", [gzip.compress, packing.zstd.compress])
def test_a_file_that_unpacks_to_too_much_is_refused(tmp_path, monkeypatch, compress):
    monkeypatch.setattr(packing, "MOST_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_text(tmp_path, compress(b"0" * 4_000_000))


def test_json_rows_with_keys_of_their_own_are_refused(tmp_path):
    with pytest.raises(InputError, match="11,000 different keys in 11,000 rows"):
        read_text(tmp_path, "".join(f'{{"k{row}": 1}}\n' for row in range(11_000)))

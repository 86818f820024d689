"""A sheet of an Excel or OpenDocument workbook."""

import logging
import re
import zipfile
from pathlib import Path
from typing import IO, Any

import fastexcel
import polars as pl
from msgspec import structs

from heldout.errors import InputError, listed, unknown_name
from heldout.tables.cells import FrameCells, Source, damaged
from heldout.tables.formats.headers import find_heading
from heldout.tables.kinds.parsing import canonical_text
from heldout.tables.limits import MOST_SHEET_CELLS, MOST_UNPACKED_BYTES
from heldout.tables.options import ReadOptions
from heldout.tables.schema import Layout

_ROWS_SEEN = 500
# It warns of every empty column.
logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)


def open_workbook(path: Path, name: str, layout: Layout, options: ReadOptions) -> Source:
    try:
        _check_size(path, name)
        book = fastexcel.read_excel(path.read_bytes())
        sheet, texts = _chosen_sheet(book, options.sheet, name)
        return _table_in(book, sheet, texts, name, layout, options)
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise damaged(name, error) from error


def _table_in(
    book: Any, sheet: str, texts: pl.DataFrame, name: str, layout: Layout, options: ReadOptions
) -> Source:
    is_filled = pl.any_horizontal(False, pl.all().str.strip_chars().fill_null("") != "")
    filled = texts.with_columns(filled=is_filled).get_column("filled").arg_true()
    filled = filled.filter(filled >= (options.skip or 0))
    first = texts[filled.head(_ROWS_SEEN)].fill_null("").rows()
    heading = find_heading(first, (filled.head(_ROWS_SEEN) + 1).to_list(), options, name, "row")
    rows = filled[heading.start + heading.present :]
    frame = _typed(book, sheet, texts, rows)
    frame.columns = list(heading.names)
    header = texts[filled[heading.start]]
    repeats = texts[rows].select(pl.all_horizontal(pl.col(c.name).eq_missing(c[0]) for c in header))
    if heading.present and frame.width > 1 and len(again := repeats.to_series().arg_true()):
        raise InputError(f"{name} repeats its header on row {rows[again[0]] + 1:,}. Delete it.")
    notes = list(heading.notes)
    if options.sheet is None and len(book.sheet_names) > 1:
        notes.insert(0, f"Read the sheet {sheet!r}, of {listed(book.sheet_names)} (--sheet).")
    layout = structs.replace(layout, sheet=sheet, row_names=heading.row_names, notes=tuple(notes))
    return Source(
        name, FrameCells(frame), layout, lambda at: f"row {rows[at] + 1:,}", heading.unnamed
    )


def _chosen_sheet(book: Any, wanted: str | None, name: str) -> tuple[str, pl.DataFrame]:
    """The named sheet, or the first that is more than a page of notes, with its cells as text."""
    names = book.sheet_names
    if wanted is not None and wanted not in names:
        if not (wanted.isdecimal() and 1 <= int(wanted) <= len(names)):
            raise unknown_name("sheet", wanted, names, name)
        wanted = names[int(wanted) - 1]
    sheets = [
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")
        for sheet in ([wanted] if wanted else names)
    ]
    sizes = [
        sheet.height * sheet.width if wanted or sheet.visible == "visible" else 0
        for sheet in sheets
    ]
    if not any(sizes):
        raise InputError(f"{name} is empty. Give a sheet with a row for each example.")
    first = next(sheet for sheet, size in zip(sheets, sizes, strict=True) if size > max(sizes) / 10)
    return first.name, pl.DataFrame(first)


def _typed(book: Any, sheet: str, texts: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """Each column in its own type if all its cells share one, and as text if not."""
    if rows.is_empty():
        return texts.clear()
    start: int = rows[0]

    def load(**types: Any) -> pl.DataFrame:
        loaded = book.load_sheet(sheet, header_row=None, skip_rows=start, **types)
        frame: pl.DataFrame = pl.DataFrame(loaded)[rows - start]
        return frame

    typed, texts = load(schema_sample_rows=None), texts[rows]
    mixed = [
        cells.name
        for cells in typed
        if cells.dtype in (pl.String, pl.Null)
        or cells.null_count() != texts[cells.name].null_count()
        or (cells.dtype == pl.Float64 and _has_leading_zeros(texts[cells.name]))
    ]
    rounded = [name for name in mixed if texts[name].str.contains(r"^-?\d+(\.\d+)?$").any()]
    numbers = load(dtypes="float") if rounded else typed
    return typed.with_columns(
        _in_full(texts[name], numbers[name]) if name in rounded else texts[name] for name in mixed
    )


def _has_leading_zeros(texts: pl.Series) -> bool:
    return texts.str.contains(r"^0\d").any()


def _in_full(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """The reader rounds a number to nine decimals when it gives it as text."""
    text, number = pl.col("text"), pl.col("number")
    was_rounded = text.cast(pl.Float64, strict=False) != number
    full = pl.when(was_rounded).then(canonical_text(number, pl.Float64())).otherwise(text)
    return (
        pl.DataFrame({"text": texts, "number": numbers}).select(full.alias(texts.name)).to_series()
    )


def _check_size(path: Path, name: str) -> None:
    """A sheet is loaded whole, as a grid that reaches to its furthest cell."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > 2 * MOST_UNPACKED_BYTES:
            raise InputError(f"{name} unpacks to more than the limit of 2 GB. Save it as CSV.")
        for member in archive.namelist():
            with archive.open(member) as file:
                letters, rows = _furthest_cell(file) if "worksheets/" in member else ("", 0)
            width = sum(26**at * (ord(letter) - 64) for at, letter in enumerate(letters[::-1]))
            if width * rows > MOST_SHEET_CELLS:
                raise InputError(
                    f"{name} has a sheet that reaches to cell {letters}{rows}, past the limit of "
                    f"{MOST_SHEET_CELLS:,} cells. Delete the rows and columns beyond the table, "
                    "or save it as CSV."
                )


def _furthest_cell(sheet: IO[bytes]) -> tuple[str, int]:
    """Its column and row. Programs that stream a sheet do not note them at its start."""
    piece = sheet.read(1 << 20)
    if noted := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', piece):
        return noted[1].decode(), int(noted[2])
    columns, rows = {b""}, 0
    while piece:
        columns.update(re.findall(rb'<c r="([A-Z]+)', piece))
        rows = max([rows, *map(int, re.findall(rb'<row r="(\d+)', piece))])
        piece = (more := sheet.read(1 << 20)) and piece[-32:] + more
    return max(columns, key=lambda letters: (len(letters), letters)).decode(), rows

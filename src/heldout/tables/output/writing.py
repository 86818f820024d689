"""Frames into files."""

import codecs
import csv
import io
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import polars as pl
from msgspec import structs

from heldout.errors import InputError
from heldout.tables.formats.files import FORMATS
from heldout.tables.formats.packing import SIGNATURES, packed
from heldout.tables.kinds.parsing import as_text
from heldout.tables.limits import MOST_SHEET_ROWS
from heldout.tables.names import col
from heldout.tables.paths import for_polars
from heldout.tables.schema import Dialect, Layout

_MOST_SHEET_COLUMNS, _MOST_SHEET_CHARACTERS = 16_384, 32_767


def write_table(frame: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    """Write in the format that the suffix names."""
    write_frames({path: frame.lazy()}, _layout_for(path))


def write_frames(frames: Mapping[Path, pl.LazyFrame], layout: Layout) -> None:
    """Stream several frames to their files, reading what they share only once."""
    with ExitStack() as stack:
        drafts = {stack.enter_context(drafted(path, layout)): frames[path] for path in frames}
        if layout.format == "xlsx":
            for draft, frame in zip(drafts, pl.collect_all(drafts.values()), strict=True):
                _write_sheet(frame, draft, layout.sheet)
        elif layout.format == "json":
            for draft, frame in zip(drafts, pl.collect_all(drafts.values()), strict=True):
                frame.write_json(draft)
        else:
            sinks = [_sink(frame, draft, layout) for draft, frame in drafts.items()]
            pl.collect_all(sinks, engine="streaming")


@contextmanager
def drafted(path: Path, layout: Layout) -> Iterator[Path]:
    """A file to write UTF-8 to, which becomes `path`, encoded and compressed, once it is whole."""
    draft, converted = (path.with_name(f".{uuid.uuid4().hex}.partial") for _ in range(2))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        yield for_polars(draft)
        if layout.compression or layout.dialect.encoding != "utf-8":
            _convert(draft, converted, path.stem, layout)
            converted.replace(draft)
        draft.replace(path)
    except OSError as error:
        cause = error.strerror or str(error)
        raise InputError(f"{path} cannot be written: {cause}. Choose another place.") from error
    finally:
        for leftover in filter(Path.is_file, (draft, converted)):
            leftover.unlink()


def header_line(names: list[str], dialect: Dialect) -> bytes:
    line = io.StringIO()
    csv.writer(line, delimiter=dialect.separator, lineterminator="\r\n").writerow(names)
    return (line.getvalue().removesuffix("\r\n") + dialect.line_end).encode()


def _layout_for(path: Path) -> Layout:
    compression = next((one for one in SIGNATURES if path.suffix.lower() == f".{one}"), None)
    suffix = (path.with_suffix("") if compression else path).suffix.lower()
    if suffix in (".xls", ".ods"):
        raise InputError(f"heldout writes no {suffix} files. Use .csv, .csv.gz, .xlsx or .parquet.")
    dialect = Dialect("\t" if suffix in (".tsv", ".tab") else ",")
    return Layout(format=FORMATS.get(suffix, "delimited"), compression=compression, dialect=dialect)


def _sink(frame: pl.LazyFrame, path: Path, layout: Layout) -> pl.LazyFrame:
    if layout.format == "parquet":
        return frame.sink_parquet(path, lazy=True)
    if layout.format == "arrow":
        return frame.sink_ipc(path, lazy=True)
    if layout.format == "jsonl":
        return frame.sink_ndjson(path, check_extension=False, lazy=True)
    schema, dialect = frame.collect_schema(), layout.dialect
    texts = frame.select(as_text(col(name), dtype).alias(name) for name, dtype in schema.items())
    return texts.sink_csv(
        path,
        separator=dialect.separator,
        line_terminator=dialect.line_end,
        quote_style="necessary" if dialect.quoted else "never",
        check_extension=False,
        lazy=True,
    )


def _convert(draft: Path, path: Path, inner: str, layout: Layout) -> None:
    try:
        with (
            draft.open(encoding="utf-8", newline="") as text,
            packed(path, layout.compression, inner) as raw,
        ):
            encoder = codecs.getincrementalencoder(layout.dialect.encoding)()
            while piece := text.read(1 << 20):
                raw.write(encoder.encode(piece))
    except UnicodeEncodeError:
        # A later batch brought characters that the first file's encoding lacks.
        dialect = structs.replace(layout.dialect, encoding="utf-8-sig")
        _convert(draft, path, inner, structs.replace(layout, dialect=dialect))


def _write_sheet(frame: pl.DataFrame, path: Path, sheet: str | None) -> None:
    from xlsxwriter import Workbook

    cells = frame.select(_sheet_cell(name, dtype) for name, dtype in frame.schema.items())
    lengths = (column.alias("").str.len_chars() for column in cells if column.dtype == pl.String)
    is_long = any((length > _MOST_SHEET_CHARACTERS).any() for length in lengths)
    if len(frame) > MOST_SHEET_ROWS or frame.width > _MOST_SHEET_COLUMNS or is_long:
        raise InputError(
            "These rows, columns or texts are too many or too long for a sheet. Use CSV."
        )
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with Workbook(path, options) as book:
        page = book.add_worksheet(sheet)
        # Users' text stays text, though it may look like a formula or a link.
        page.add_write_handler(str, lambda page, *cell: page.write_string(*cell))
        for number, row in enumerate([tuple(frame.columns), *cells.iter_rows()]):
            page.write_row(number, 0, row)


def _sheet_cell(name: str, dtype: pl.DataType) -> pl.Expr:
    cell = col(name)
    if dtype.is_float():
        return pl.when(cell.is_finite()).then(cell)
    is_naive_time = dtype in (pl.Date, pl.Datetime) and not getattr(dtype, "time_zone", None)
    is_native = is_naive_time or dtype == pl.Boolean or dtype.is_signed_integer()
    return cell if is_native else as_text(cell, dtype).alias(name)

"""CSV and its kin, as people and programs really write them."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

import polars as pl
from msgspec import structs

from heldout.errors import InputError
from heldout.tables.cells import Cells, FrameCells, Source, row_number
from heldout.tables.formats.dialects import SEPARATORS, guess_dialect, has_stray_quotes, parse_rows
from heldout.tables.formats.headers import Heading, find_heading
from heldout.tables.formats.ragged import Record, RowFitter
from heldout.tables.formats.text import HEAD_BYTES, Text
from heldout.tables.formats.text_file import TextFile
from heldout.tables.kinds.stacking import unstacked
from heldout.tables.limits import MOST_CELL_CHARACTERS
from heldout.tables.options import ReadOptions
from heldout.tables.paths import scratch_file
from heldout.tables.schema import Dialect, Layout

_ROWS_SEEN = 2000
_ROWS_COUNTED = 200_000


def open_delimited(text: Text, layout: Layout, options: ReadOptions) -> Source:
    skip = options.skip or 0
    head = text.head_lines()[skip:]
    dialect = guess_dialect(head, text.encoding, options.separator)
    reader = _Reader(text, dialect, skip)
    first = list(islice(reader.records(head, strict=False), _ROWS_SEEN))
    lines, rows = [line for line, _ in first], [row for _, row in first]
    heading = find_heading(rows, lines, options, text.name, "line")
    reader = replace(reader, skip=lines[heading.start] - 1)
    if heading.start:
        # A title may hide the quoting of the table under it.
        below = head[reader.skip - skip :]
        reader = replace(reader, dialect=guess_dialect(below, text.encoding, dialect.separator))
    body = _Body(reader, heading)
    notes = (*_dialect_notes(reader.dialect, options), *heading.notes)
    layout = structs.replace(
        layout, dialect=reader.dialect, row_names=heading.row_names, notes=notes
    )
    return Source(text.name, body.cells(), layout, body.place, heading.unnamed, body.notes)


@dataclass(frozen=True)
class _Reader:
    text: Text
    dialect: Dialect
    skip: int

    def records(self, lines: Iterable[str] | None = None, strict: bool = True) -> Iterator[Record]:
        """The rows that are not empty. `lines` are those after the skipped ones."""
        lines = islice(self.text.lines(), self.skip, None) if lines is None else lines
        rows = parse_rows(lines, self.dialect, strict=strict)
        line = self.skip + 1
        try:
            for row in rows:
                if row and (row[0].strip() or "".join(row).strip()):
                    yield line, row
                line = self.skip + rows.line_num + 1
        except csv.Error as error:
            raise self._unreadable(line, error) from None

    def _unreadable(self, line: int, error: csv.Error) -> InputError:
        where = f"{self.text.name}, line {line:,},"
        if "limit" in str(error):
            return InputError(
                f"{where} has a cell of more than {MOST_CELL_CHARACTERS:,} characters, the limit. "
                "Shorten it, or look for a quote that is never closed."
            )
        return InputError(
            f"{where} has a quoted cell that is not closed where the cell ends. "
            'Close it, and write any quote inside it twice ("").'
        )


@dataclass
class _Body:
    reader: _Reader
    heading: Heading
    notes: list[str] = field(default_factory=list)

    def cells(self) -> Cells:
        text, dialect, names = self.reader.text, self.reader.dialect, self.heading.names
        if text.path.stat().st_size <= HEAD_BYTES:
            return FrameCells(self._frame(self._checked()))
        try:
            early = list(self._early_records())
        except InputError:
            early = []  # Only the whole file can tell stray quotes from a fault.
        above = islice(text.lines(), early[0][0] if early else 0)
        ends_in_cr = any(line.endswith("\r") for line in above)
        if not early or ends_in_cr or dialect.spaced or dialect.separator == " ":
            return TextFile(*self._rewritten(), names, 1)
        return TextFile(
            text.as_utf8(),
            dialect,
            names,
            early[0][0] - 1,
            rewrite=self._rewritten,
            sample=self._frame(early),
        )

    def place(self, position: int) -> str:
        if position > _ROWS_COUNTED:
            return row_number(position)
        line, _ = next(islice(self.reader.records(), position + self.heading.present, None))
        return f"line {line:,}"

    def _early_records(self) -> Iterator[Record]:
        size = 0
        for record in islice(self._checked(), _ROWS_SEEN):
            yield record
            if (size := size + sum(map(len, record[1]))) > 4 * HEAD_BYTES:
                return

    def _checked(self) -> Iterator[Record]:
        fitter = RowFitter(self.heading, self.reader.text.name, self.reader.dialect.separator)
        yield from fitter.fitted(self._below_header())
        if fitter.short_rows:
            self.notes[:] = [f"{fitter.short_rows:,} rows end early; their last cells are missing."]

    def _below_header(self) -> Iterator[Record]:
        records = self.reader.records()
        header = next(records)[1] if self.heading.present else None
        for line, row in records:
            if row == header and len(row) > 1:
                raise InputError(
                    f"{self.reader.text.name} repeats its header on line {line:,}. Delete that "
                    "line; to read several files as one table, give them all or a pattern."
                )
            yield line, row

    def _frame(self, records: Iterable[Record]) -> pl.DataFrame:
        columns = zip(*(row for _, row in records), strict=True)
        cells = pl.Series(list(chain.from_iterable(columns)), dtype=pl.String)
        return pl.DataFrame(unstacked(cells.replace("", None), self.heading.names))

    def _rewritten(self) -> tuple[Path, Dialect]:
        reader, path, separator = self.reader, scratch_file(), self.reader.dialect.separator
        if has_stray_quotes(lambda: islice(reader.text.lines(), reader.skip, None), separator):
            self.reader = replace(reader, dialect=structs.replace(reader.dialect, quoted=False))
        with path.open("w", encoding="utf-8", newline="") as file:
            file.write("rows\n")
            # With both line-end characters in the terminator, cells that hold either are quoted.
            writer = csv.writer(file, delimiter=separator, lineterminator="\r\n")
            writer.writerows(row for _, row in self._checked())
        return path, Dialect(separator)


def _dialect_notes(dialect: Dialect, options: ReadOptions) -> list[str]:
    guessed = []
    if options.encoding is None and not dialect.encoding.startswith("utf-8"):
        guessed.append(f"{dialect.encoding} text (--encoding)")
    if options.separator is None and dialect.separator != ",":
        guessed.append(f"{SEPARATORS[dialect.separator]} between cells (--separator)")
    if not dialect.quoted:
        guessed.append("quotation marks as ordinary characters")
    return [f"Read with {', '.join(guessed)}."] if guessed else []

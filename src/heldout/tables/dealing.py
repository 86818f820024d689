"""Rows dealt out to delimited files, a block at a time."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.parts import Part
from heldout.results import Progress, no_progress
from heldout.tables.ids import ID_COLUMN, id_text
from heldout.tables.schema import Dialect
from heldout.tables.table import Table
from heldout.tables.text_file import TextFile, in_parallel
from heldout.tables.writing import header_line


@dataclass(frozen=True)
class Batch:
    """A table, and the text of each of the export's columns. `as_written` if none differs."""

    table: Table
    texts: list[pl.Expr]
    as_written: bool


@dataclass(frozen=True)
class _Rows:
    """Cells, or one column of whole lines. `block` is text that `file` has yet to parse."""

    frame: pl.DataFrame
    batch: Batch
    are_lines: bool = False
    block: tuple[TextFile, bytes] | None = None

    def texts(self) -> pl.DataFrame:
        if self.are_lines:
            return self.frame
        cells = self.block[0].parse(self.block[1]) if self.block else self.frame
        return cells.select(self.batch.texts)


def deal_rows(
    batches: Sequence[Batch],
    parts: NDArray[np.uint8],
    ids: NDArray[np.uint64] | None,
    out: Mapping[Part, Path],
    names: list[str],
    dialect: Dialect,
    progress: Progress,
) -> None:
    def numbered() -> Iterator[tuple[slice, _Rows]]:
        start = 0
        for batch in batches:
            for rows in _pieces(batch, dialect):
                yield slice(start, start := start + len(rows.frame)), rows
                progress("Writing", start, len(parts))

    def dealt(item: tuple[slice, _Rows]) -> list[io.BytesIO]:
        here, rows = item
        frame = rows.texts()
        if ids is not None:
            frame = pl.DataFrame([id_text(ids[here]), *frame])
        buffers = [io.BytesIO() for _ in out]
        for part, buffer in zip(out, buffers, strict=True):
            frame.filter(pl.Series(parts[here] == part.value)).write_csv(
                buffer,
                include_header=False,
                separator=dialect.separator,
                line_terminator=dialect.line_end,
                quote_style="necessary" if dialect.quoted and not rows.are_lines else "never",
            )
        return buffers

    with ExitStack() as stack:
        files = [stack.enter_context(path.open("wb")) for path in out.values()]
        for file in files:
            file.write(header_line(names if ids is None else [ID_COLUMN, *names], dialect))
        for buffers in in_parallel(dealt, numbered()):
            for file, buffer in zip(files, buffers, strict=True):
                file.write(buffer.getbuffer())


def _pieces(batch: Batch, dialect: Dialect) -> Iterator[_Rows]:
    file = batch.table.backing
    if not isinstance(file, TextFile):
        yield from (_Rows(cells, batch) for cells in batch.table.cells().collect_batches())
        return
    is_alike = (file.dialect.separator, file.dialect.quoted) == (dialect.separator, dialect.quoted)
    for block in file.blocks("Writing", no_progress):
        # Lines that can be copied are never parsed, which is most of the speed.
        lines = file.rows_of(block).to_frame("line")
        yield _Rows(lines, batch, is_alike and batch.as_written, (file, block))

"""Rows dealt out to delimited files, a block at a time."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.parts import Part
from heldout.results import Progress, no_progress
from heldout.tables.formats.text_file import TextFile, in_parallel
from heldout.tables.ids import ID_COLUMN, ID_PREFIX
from heldout.tables.output.writing import header_line
from heldout.tables.schema import Dialect
from heldout.tables.table import Table


@dataclass(frozen=True)
class Batch:
    """A table, and the text of each of the export's columns. `as_written` if none differs."""

    table: Table
    texts: list[pl.Expr]
    as_written: bool


def deal_rows(
    batches: Sequence[Batch],
    parts: NDArray[np.uint8],
    ids: NDArray[np.uint64] | None,
    out: Mapping[Part, Path],
    names: list[str],
    dialect: Dialect,
    progress: Progress,
) -> None:
    # Each line end brings the first letter of the next row's id, which saves making ids into text.
    prefix, start = "" if ids is None else ID_PREFIX, 0
    with ExitStack() as stack:
        files = {
            part: stack.enter_context(path.open("wb", buffering=0)) for part, path in out.items()
        }
        header = header_line(names if ids is None else [ID_COLUMN, *names], dialect)
        for file in files.values():
            file.write(header + prefix.encode())

        def write(rows: pl.DataFrame, needs_quotes: bool, here: slice) -> None:
            # No column is called " id", since names have no space around them.
            frame = rows if ids is None else pl.DataFrame([pl.Series(" id", ids[here]), *rows])
            for part, file in files.items():
                frame.filter(pl.Series(parts[here] == part.value)).write_csv(
                    file,
                    include_header=False,
                    separator=dialect.separator,
                    line_terminator=dialect.line_end + prefix,
                    quote_style="necessary" if needs_quotes else "never",
                )

        # One block is written while the next ones are read.
        with ThreadPoolExecutor(1) as writer:
            written: Future[None] = writer.submit(lambda: None)
            for rows, quote in chain.from_iterable(_rows(batch, dialect) for batch in batches):
                written.result()
                written = writer.submit(write, rows, quote, slice(start, start + len(rows)))
                start += len(rows)
                progress("Writing", start, len(parts))
            written.result()
        for file in files.values():
            file.truncate(file.tell() - len(prefix))


def _rows(batch: Batch, dialect: Dialect) -> Iterator[tuple[pl.DataFrame, bool]]:
    """Some rows at a time, as cells or as one column of lines, and whether they need quoting."""
    file = batch.table.backing
    if not isinstance(file, TextFile):
        pieces = batch.table.cells().select(batch.texts).collect_batches()
        return ((cells, dialect.quoted) for cells in pieces)
    blocks = file.blocks("Writing", no_progress)
    is_alike = (file.dialect.separator, file.dialect.quoted) == (dialect.separator, dialect.quoted)
    if is_alike and batch.as_written:
        # Lines that are copied need no parsing, which is most of the speed.
        return in_parallel(lambda block: (block.rows().to_frame(), False), blocks)
    return in_parallel(lambda block: (block.cells().select(batch.texts), dialect.quoted), blocks)

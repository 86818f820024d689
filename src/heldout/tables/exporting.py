"""Each part's rows into a file of its own, in the input's format and with every cell's text."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from msgspec import structs
from numpy.typing import NDArray

from heldout.parts import Part
from heldout.results import Progress, no_progress
from heldout.tables.ids import ID_COLUMN, id_text
from heldout.tables.names import col, cols
from heldout.tables.packing import scratch_file
from heldout.tables.parsing import as_text, parse
from heldout.tables.schema import Column, Layout
from heldout.tables.storing import is_whole_file
from heldout.tables.table import Table
from heldout.tables.text_file import TextFile, in_parallel
from heldout.tables.writing import drafted, header_line, write_frames

# No column is called this, since names have no space around them.
_PART = " part"


@dataclass(frozen=True)
class _Job:
    tables: Sequence[Table]
    parts: NDArray[np.uint8]
    layout: Layout
    ids: NDArray[np.uint64] | None
    progress: Progress


def export_parts(
    tables: Sequence[Table],
    parts: NDArray[np.uint8],
    out: Mapping[Part, Path],
    layout: Layout,
    *,
    ids: NDArray[np.uint64] | None = None,
    hide: Mapping[Part, str] | None = None,
    order: Sequence[NDArray[np.generic]] = (),
    progress: Progress = no_progress,
) -> None:
    """Write the parts named in `out`, in one pass over the rows of `tables`.

    `parts`, `ids` and each array of `order` have a value for every row of all the tables. With
    `ids`, each file starts with a `heldout_id` column. A part in `hide` loses that column, and
    its rows are sorted by `order`, then by id, since the input's order may give labels away.
    """
    hide = hide or {}
    keys = [*order, *([] if ids is None else [ids])]
    if any(part in out for part in hide) and not keys:
        raise ValueError("Rows with a hidden column need ids or an order.")
    if any(table.layout.dialect != layout.dialect for table in tables):
        # Quotes can be done without only if no batch could have had cells that need them.
        layout = structs.replace(layout, dialect=structs.replace(layout.dialect, quoted=True))
    job = _Job(tables, parts, layout, ids, progress)
    if files := _copyable_files(job):
        frames = _copy_lines(job, files, out, [part for part in out if part in hide])
    else:
        frames = _filtered(job, list(out))
    for part in frames.keys() & hide.keys():
        rows = np.flatnonzero(parts == part)
        shown = [name for name in frames[part].collect_schema() if name != hide[part]]
        by_keys = np.lexsort([key[rows] for key in reversed(keys)])
        frames[part] = frames[part].select(cell.gather(by_keys) for cell in cols(shown))
    write_frames({out[part]: frame for part, frame in frames.items()}, layout)


def _filtered(job: _Job, wanted: list[Part]) -> dict[Part, pl.LazyFrame]:
    beside = pl.LazyFrame({_PART: job.parts} | ({} if job.ids is None else {ID_COLUMN: job.ids}))
    cells = _all_cells(job)
    names = [name for name in cells.collect_schema() if job.ids is None or name != ID_COLUMN]
    done = 0

    def counted(batch: pl.DataFrame) -> pl.DataFrame:
        nonlocal done
        done += len(batch)
        job.progress("Writing", min(done, len(job.parts)), len(job.parts))
        return batch

    rows = pl.concat([cells.select(cols(names)), beside], how="horizontal")
    rows = rows.map_batches(counted, streamable=True).cache()
    shown = [*([] if job.ids is None else [id_text(pl.col(ID_COLUMN))]), *cols(names)]
    return {part: rows.filter(pl.col(_PART) == int(part)).select(shown) for part in wanted}


def _all_cells(job: _Job) -> pl.LazyFrame:
    """The batches' cells, respelt only where the batches would otherwise disagree."""
    dtypes: dict[str, set[pl.DataType]] = {}
    spellings: dict[str, set[object]] = {}
    for table in job.tables:
        for column in table.layout.columns:
            dtypes.setdefault(column.name, set()).add(table.backing.schema[column.name])
            spellings.setdefault(column.name, set()).add(_spelling(column))

    def exported(column: Column, dtype: pl.DataType) -> pl.Expr:
        cell, others = col(column.name), dtypes[column.name] - {dtype}
        if len(spellings[column.name]) > 1 and _spelling(column):
            value = parse(cell, dtype, column)
            cell = as_text(value, pl.Float64() if column.kind == "number" else pl.Datetime("us"))
            dtype, column = pl.String(), Column(column.name, column.kind, formats=_ISO)
        if not others or all(one.is_numeric() for one in dtypes[column.name]):
            return cell
        return (
            as_text(cell, dtype) if job.layout.format == "delimited" else parse(cell, dtype, column)
        )

    frames = [
        table.cells().select(
            exported(column, table.backing.schema[column.name]).alias(column.name)
            for column in table.layout.columns
        )
        for table in job.tables
    ]
    return pl.concat(frames, how="diagonal_relaxed")


_ISO = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d")


def _spelling(column: Column) -> object:
    """What makes a column's cells unfit to stand beside plain numbers or ISO dates, if anything."""
    if column.kind == "date":
        return tuple(sorted({form[:8] for form in column.formats if not form.startswith("%Y")}))
    if column.kind == "number" and (column.decimal == "," or column.unit):
        return column.decimal, column.unit
    return ()


def _copyable_files(job: _Job) -> list[TextFile]:
    """The tables' files, if their lines can go into the export as they are."""
    wanted, files = job.layout.dialect, []
    for table in job.tables:
        file, first = table.backing, job.tables[0]
        if not isinstance(file, TextFile) or not is_whole_file(table) or ID_COLUMN in file.schema:
            return []
        is_alike = table.columns == first.columns and all(
            _spelling(own) == _spelling(other)
            for own, other in zip(table.layout.columns, first.layout.columns, strict=True)
        )
        if not is_alike or (file.dialect.separator, file.dialect.quoted) != (
            wanted.separator,
            wanted.quoted,
        ):
            return []
        files.append(file)
    return files if job.layout.format == "delimited" else []


def _copy_lines(
    job: _Job, files: list[TextFile], out: Mapping[Part, Path], held: list[Part]
) -> dict[Part, pl.LazyFrame]:
    """Write rows without parsing their cells. The parts in `held` are returned instead."""
    dialect = job.layout.dialect
    names = [*([] if job.ids is None else [ID_COLUMN]), *files[0].schema]

    def numbered_rows() -> Iterator[pl.DataFrame]:
        start = 0
        for file in files:
            for block in file.blocks("Writing", job.progress):
                rows = file.rows_of(block).to_frame("row")
                here = slice(start, start := start + len(rows))
                ids = {} if job.ids is None else {ID_COLUMN: job.ids[here]}
                yield rows.with_columns(**{_PART: job.parts[here]}, **ids)

    def dealt(rows: pl.DataFrame) -> list[memoryview]:
        shown = [*([] if job.ids is None else [id_text(pl.col(ID_COLUMN))]), pl.col("row")]
        buffers = [io.BytesIO() for _ in out]
        for part, buffer in zip(out, buffers, strict=True):
            rows.filter(pl.col(_PART) == int(part)).select(shown).write_csv(
                buffer,
                include_header=False,
                separator=dialect.separator,
                line_terminator=dialect.line_end,
                quote_style="never",
            )
        return [buffer.getbuffer() for buffer in buffers]

    scratch = {part: scratch_file() for part in held}
    with ExitStack() as stack:
        paths = [
            scratch.get(part) or stack.enter_context(drafted(out[part], job.layout)) for part in out
        ]
        sinks = [stack.enter_context(path.open("wb")) for path in paths]
        for sink in sinks:
            sink.write(header_line(names, dialect))
        for pieces in in_parallel(dealt, numbered_rows()):
            for sink, piece in zip(sinks, pieces, strict=True):
                sink.write(piece)
    quote = '"' if dialect.quoted else None
    return {
        part: pl.scan_csv(path, infer_schema=False, separator=dialect.separator, quote_char=quote)
        for part, path in scratch.items()
    }

"""A study's own copy of a table."""

import shutil
from pathlib import Path

import polars as pl
from msgspec import structs

from heldout.tables.cells import Cells, FrameCells, Source
from heldout.tables.formats.text_file import TextFile
from heldout.tables.paths import for_polars
from heldout.tables.schema import Dialect, Layout
from heldout.tables.table import Table


def store_table(table: Table, stem: Path) -> tuple[Path, Layout]:
    """Copy the cells to `stem` plus a suffix. The layout is what `open_stored` needs."""
    cells, layout = table.backing, table.layout
    is_whole = table.columns == cells.schema.names()
    if is_whole and isinstance(cells, TextFile):
        path = stem.with_name(f"{stem.name}.csv")
        shutil.copyfile(cells.path, path)
        dialect = structs.replace(layout.dialect, quoted=cells.dialect.quoted)
        return path, structs.replace(
            layout, dialect=dialect, lines_before_rows=cells.lines_before_rows
        )
    path = stem.with_name(f"{stem.name}.parquet")
    if is_whole and isinstance(cells, FrameCells) and cells.parquet_file:
        shutil.copyfile(cells.parquet_file, path)
    else:
        table.cells().sink_parquet(for_polars(path), compression="lz4", statistics=False)
    return path, layout


def open_stored(path: Path, layout: Layout) -> Table:
    cells: Cells
    if path.suffix == ".csv":
        names = [column.name for column in layout.columns]
        dialect = Dialect(layout.dialect.separator, layout.dialect.quoted)
        cells = TextFile(
            for_polars(path), dialect, names, layout.lines_before_rows, rows=layout.rows
        )
    else:
        cells = FrameCells(pl.scan_parquet(for_polars(path), glob=False), path.name)
    return Table(Source(path.name, cells, layout))

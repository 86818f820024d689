"""Each part's rows into a file of its own, in the input's format and with every cell's text."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from msgspec import structs
from numpy.typing import NDArray

from heldout.parts import Part
from heldout.results import Progress, no_progress
from heldout.tables.ids import ID_COLUMN, ID_PREFIX
from heldout.tables.kinds.parsing import DTYPES, as_text, parse
from heldout.tables.names import col, cols
from heldout.tables.output.dealing import Batch, deal_rows
from heldout.tables.output.writing import drafted, write_frames
from heldout.tables.paths import scratch_file
from heldout.tables.schema import Column, Layout
from heldout.tables.table import Table

# No column is called so, since names have no space around them.
_PART, _RANK = " part", " rank"


def export_parts(
    tables: Sequence[Table],
    parts: NDArray[np.uint8],
    out: Mapping[Part, Path],
    layout: Layout,
    *,
    ids: NDArray[np.uint64] | None = None,
    hide: Mapping[Part, Sequence[str]] | None = None,
    order: Sequence[NDArray[Any]] = (),
    progress: Progress = no_progress,
) -> None:
    """Write the parts named in `out`, in one pass over the rows of `tables`.

    `parts`, `ids` and each array of `order` have a value for every row of all the tables. With
    `ids`, each file starts with a `heldout_id` column. A part in `hide` loses those columns, and
    its rows are sorted by `order`, then by id, since the input's order may give labels away.
    """
    hidden = {part: set(names) for part, names in (hide or {}).items() if part in out}
    keys = [*order, *([] if ids is None else [ids])]
    if hidden and not keys:
        raise ValueError("Rows with a hidden column need ids or an order.")
    if any(table.layout.dialect != layout.dialect for table in tables):
        # Quotes can be done without only if no batch could have had cells that need them.
        layout = structs.replace(layout, dialect=structs.replace(layout.dialect, quoted=True))
    names = list(dict.fromkeys(name for table in tables for name in table.columns))
    names = [name for name in names if ids is None or name != ID_COLUMN]
    batches = _batches(tables, names, as_texts=layout.format == "delimited")
    if layout.format == "delimited":
        held = {part: scratch_file() for part in hidden}
        with ExitStack() as stack:
            drafts = {
                part: stack.enter_context(drafted(out[part], layout))
                for part in out
                if part not in held
            }
            deal_rows(batches, parts, ids, drafts | held, names, layout.dialect, progress)
        frames = {part: _scanned(path, layout) for part, path in held.items()}
    else:
        rows = _labelled_rows(batches, parts, ids, progress)
        shown = cols(names)
        if ids is not None:
            shown.insert(0, pl.concat_str(pl.lit(ID_PREFIX), ID_COLUMN).alias(ID_COLUMN))
        frames = {part: rows.filter(pl.col(_PART) == part.value).select(shown) for part in out}
    for part, secret in hidden.items():
        positions = np.flatnonzero(parts == part.value)
        ranks = np.argsort(np.lexsort([key[positions] for key in reversed(keys)]))
        kept = cols(name for name in frames[part].collect_schema() if name not in secret)
        ranked = pl.concat([frames[part], pl.LazyFrame({_RANK: ranks})], how="horizontal")
        frames[part] = ranked.sort(_RANK).select(kept)
    write_frames({out[part]: frame for part, frame in frames.items()}, layout)


def _scanned(path: Path, layout: Layout) -> pl.LazyFrame:
    separator, quote = layout.dialect.separator, '"' if layout.dialect.quoted else None
    return pl.scan_csv(path, infer_schema=False, separator=separator, quote_char=quote, glob=False)


def _labelled_rows(
    batches: list[Batch],
    parts: NDArray[np.uint8],
    ids: NDArray[np.uint64] | None,
    progress: Progress,
) -> pl.LazyFrame:
    """Every row's cells, beside its part and its id."""
    done = 0

    def counted(piece: pl.DataFrame) -> pl.DataFrame:
        nonlocal done
        done += len(piece)
        progress("Writing", min(done, len(parts)), len(parts))
        return piece

    cells = pl.concat(
        [one.table.cells().select(one.texts) for one in batches], how="vertical_relaxed"
    )
    beside = pl.LazyFrame({_PART: parts} | ({} if ids is None else {ID_COLUMN: ids}))
    return (
        pl.concat([cells, beside], how="horizontal").map_batches(counted, streamable=True).cache()
    )


def _batches(tables: Sequence[Table], names: list[str], as_texts: bool) -> list[Batch]:
    """Cells are respelt only where the tables would otherwise disagree."""
    columns = [{column.name: column for column in table.layout.columns} for table in tables]
    exported: list[list[pl.Expr]] = [[] for _ in tables]
    for name in names:
        present = {at: own[name] for at, own in enumerate(columns) if name in own}
        dtypes = {at: tables[at].backing.schema[name] for at in present}
        types_agree = len(set(dtypes.values())) == 1 or all(t.is_numeric() for t in dtypes.values())
        spellings_agree = len(set(map(_spelling, present.values()))) == 1
        for at, cells in enumerate(exported):
            if at not in present:
                cells.append(pl.lit(None, pl.String if as_texts else None).alias(name))
                continue
            cell, dtype, column = col(name), dtypes[at], present[at]
            if (_spelling(column) and not spellings_agree) or not (as_texts or types_agree):
                cell, dtype = parse(cell, dtype, column).alias(name), DTYPES[column.kind]
            is_text = as_texts or (types_agree and not spellings_agree)
            cells.append(
                as_text(cell, dtype).alias(name) if is_text and dtype != pl.String else cell
            )
    return [
        Batch(table, cells, _are_unchanged(cells, table.backing.schema.names()))
        for table, cells in zip(tables, exported, strict=True)
    ]


def _are_unchanged(cells: list[pl.Expr], names: list[str]) -> bool:
    return len(cells) == len(names) and all(
        cell.meta.eq(col(name)) for cell, name in zip(cells, names, strict=True)
    )


def _spelling(column: Column) -> tuple[str, ...]:
    """What makes a column's cells unfit to stand beside plain numbers or ISO dates, if anything."""
    if column.formatted or column.decimal == ",":
        return column.decimal, column.unit, *column.formats
    return tuple(sorted({form[:8] for form in column.formats if not form.startswith("%Y")}))

"""The index of all rows, made afresh."""

import numpy as np
import polars as pl

from heldout.results import Progress, no_progress
from heldout.splitting.rows.copies import with_copies
from heldout.splitting.rows.index import row_index
from heldout.study.data.rows import IMAGE, Rows, columns_of
from heldout.study.storage.events import Setup
from heldout.tables.reading import read_table

_MOST_CELLS_IN_MEMORY = 20_000_000


def index_afresh(
    rows: Rows, setup: Setup, added: pl.DataFrame | None = None, progress: Progress = no_progress
) -> pl.DataFrame:
    """For other roles, or with more columns."""
    values = rows.values([name for name in rows.columns if added is None or name not in added])
    if added is not None:
        values = pl.concat([values, added.lazy()], how="horizontal")
    names = values.collect_schema().names()
    if len(rows) * len(names) <= _MOST_CELLS_IN_MEMORY:  # Each pass would parse them again.
        values = values.collect().lazy()
    features = setup.roles.features(names)
    table = read_table(values, like=(*rows.columns.values(), *columns_of(added)))
    linked = None
    if setup.near_duplicates:
        from heldout.similarity.links import near_links

        progress("Looking for near-duplicates", 0, 1)
        frame = rows.frame(np.arange(len(rows)), [IMAGE]) if setup.images else table.frame(features)
        linked = near_links(frame, IMAGE if setup.images else None)
    index = row_index(table, setup.roles, progress)
    return with_copies(index, table.values(features), setup.options.duplicates, linked)

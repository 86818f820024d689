"""Sets of copies, kept in an index's `copies` column so that a verdict is never made twice.

A set is named by the `twin` hash of one of its rows. A row that had no copy when it was stored
holds null, and joins the set that a later row names after it.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from heldout.numeric import Mask
from heldout.similarity.coincidence import real_copies
from heldout.similarity.pairs import Pairs
from heldout.splitting.options import Duplicates
from heldout.splitting.rows.codes import Codes, Keys, lowest_keys, merge
from heldout.tables.arrays import factorize


def with_copies(
    index: pl.DataFrame,
    features: pl.LazyFrame,
    duplicates: Duplicates,
    linked: Pairs | None = None,
) -> pl.DataFrame:
    """The index with its sets of copies. `linked` pairs further rows that must stay together."""
    twins: Keys = index["twin"].to_numpy()
    copied = _copied_rows(twins, features, duplicates)
    if linked is not None and len(linked[0]):
        copied = copied.copy()
        copied[np.concatenate(linked)] = True
        codes = np.zeros(len(twins), np.int32)
        codes[copied] = factorize(twins[copied])[0]
        sets = merge(codes[copied], codes[linked[0]], codes[linked[1]])
        twins = twins.copy()
        twins[copied] = lowest_keys(twins[copied], sets)[sets]
    if not copied.any():
        return index
    return index.with_columns(copies=pl.when(pl.Series(copied)).then(pl.Series(twins)))


def _copied_rows(twins: Keys, features: pl.LazyFrame, duplicates: Duplicates) -> Mask:
    """The rows that must stay with their equals."""
    if duplicates == "apart" or not features.collect_schema():
        return np.zeros(len(twins), bool)
    if duplicates == "together":
        return pl.Series(twins).is_duplicated().to_numpy()
    return real_copies(twins, features)


def copy_codes(index: pl.DataFrame) -> Codes | None:
    """One code for each set of copies, and one for each other row."""
    if "copies" not in index or not index["copies"].count():
        return None
    named = pl.col("twin").is_in(index["copies"].drop_nulls().implode())
    rows = index.select(pl.arg_where(pl.col("copies").is_not_null() | named)).to_series().to_numpy()
    set_codes, names = factorize(index["copies"][rows].fill_null(index["twin"][rows]))
    one_row = np.empty(len(names), np.int32)
    one_row[set_codes] = rows
    codes = np.arange(len(index), dtype=np.int32)
    codes[rows] = one_row[set_codes]
    return codes


def with_later_copies(
    earlier: pl.LazyFrame,
    new: pl.DataFrame,
    features: Callable[[], pl.LazyFrame],
    duplicates: Duplicates,
) -> pl.DataFrame:
    """A later batch's index with its sets of copies. `features` gives the earlier rows, then these.

    Twins that have been judged keep their verdict, so that no set of copies ever spans parts.
    """
    if duplicates == "apart":
        return new
    equal = earlier.select("twin", "copies").filter(pl.col("twin").is_in(new["twin"].implode()))
    known = equal.group_by("twin").agg(pl.col("copies").max(), earlier=pl.len()).collect()
    facts = new.select("twin").join(known, on="twin", how="left", maintain_order="left")
    seen = facts["earlier"].fill_null(0)
    unjudged = facts["copies"].is_null() & (
        (seen == 1) | ((seen == 0) & new["twin"].is_duplicated())
    )
    if unjudged.any():
        twins = np.concatenate([earlier.select("twin").collect().to_series(), new["twin"]])
        unjudged &= pl.Series(_copied_rows(twins, features(), duplicates)[-len(new) :])
    return new.with_columns(copies=pl.coalesce(facts["copies"], pl.when(unjudged).then("twin")))

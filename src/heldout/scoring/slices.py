"""The rows of each slice of a column."""

import numpy as np
import polars as pl

from heldout.numeric import Array
from heldout.tables.arrays import factorize
from heldout.tables.coding import tally
from heldout.tables.labels import label_text

MOST_SLICES = 50
RANGES = 5


def slice_rows(values: pl.Series) -> list[tuple[str | None, Array]]:
    """A slice for each value. Of too many, numbers and dates go in fifths and rare texts pool."""
    codes, uniques = factorize(values)
    counts = tally(codes, len(uniques))
    if len(uniques) <= MOST_SLICES:
        names, slice_of = label_text(uniques).to_list(), np.arange(len(uniques))
    elif uniques.dtype == pl.String:
        names, slice_of = _largest(uniques, counts)
    else:
        names, slice_of = _ranges(uniques, counts)
    of_row = np.append(slice_of, len(names)).astype(np.uint8)[codes]
    ends = np.bincount(of_row, minlength=len(names) + 1).cumsum()
    pieces = np.split(of_row.argsort(kind="stable"), ends[:-1])
    return [(name, rows) for name, rows in zip([*names, None], pieces, strict=True) if len(rows)]


def _largest(uniques: pl.Series, counts: Array) -> tuple[list[str], Array]:
    kept = np.sort(np.argsort(-counts, kind="stable")[: MOST_SLICES - 1])
    slice_of = np.full(len(uniques), len(kept))
    slice_of[kept] = np.arange(len(kept))
    return [*uniques.gather(kept), f"({len(uniques) - len(kept):,} others)"], slice_of


def _ranges(uniques: pl.Series, counts: Array) -> tuple[list[str], Array]:
    fifth = (counts.cumsum() - counts) * RANGES // counts.sum()
    _, firsts, slice_of = np.unique(fifth, return_index=True, return_inverse=True)
    lasts = np.append(firsts[1:], len(uniques)) - 1
    shown = uniques.round_sig_figs(6) if uniques.dtype.is_float() else uniques
    ends = zip(label_text(shown.gather(firsts)), label_text(shown.gather(lasts)), strict=True)
    return [low if low == high else f"{low} to {high}" for low, high in ends], slice_of

"""The kinds of row that every part should have in the same proportions.

Strata are codes that are never negative: one a row, or, where several columns are balanced
at once, a line of codes a row, with no code used by two columns.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

from heldout.numeric import Array, blocks
from heldout.splitting.rows.codes import Codes, Counts, span
from heldout.tables.arrays import factorize
from heldout.tables.target import Target

_MOST_QUANTILES = 10
_ROWS_A_QUANTILE = 5
_FEW_LEVELS = 10
_ROWS_A_COMBINATION = 500


def strata_of(
    labels: Array | None, target: Target | None, extra: Iterable[pl.Series] = ()
) -> Codes:
    """Strata from encoded labels (classes, or quantiles of amounts) and further columns."""
    columns = [_levels(values) for values in extra]
    if labels is not None:
        by_quantile = target.task == "regression" if target else labels.dtype.kind == "f"
        columns.insert(0, quantiles(labels) if by_quantile else _with_missing(labels))
    if len(columns) == 1:
        return columns[0]
    offsets = np.cumsum([0, *map(span, columns)])
    strata = (np.stack(columns, axis=1) + offsets[:-1]).astype(np.min_scalar_type(offsets[-1]))
    combinations = joined(strata)
    # Exact quotas for every combination balance each column too, if none of them is small.
    return combinations if np.bincount(combinations).min() >= _ROWS_A_COMBINATION else strata


def no_strata(rows: int) -> Codes:
    return np.zeros(rows, np.uint8)


def quantiles(amounts: Array) -> Codes:
    """Each amount's quantile. Equal amounts share one, and missing ones have their own."""
    edges = _quantile_edges(amounts)
    codes = np.zeros(len(amounts), np.uint8)
    for block in blocks(len(amounts)):
        for edge in edges:
            codes[block] += amounts[block] > edge
    codes[np.isnan(amounts)] = len(edges) + 1
    return codes


def _quantile_edges(amounts: Array) -> Array:
    ordered = np.sort(amounts)
    known = int(np.searchsorted(ordered, np.nan))
    bins = min(known // _ROWS_A_QUANTILE, _MOST_QUANTILES)
    edges = np.unique(ordered[np.arange(1, bins) * known // max(bins, 1) - 1])
    if len(edges) and edges[-1] == ordered[known - 1]:
        # Very many rows have the highest amount: part them from those below.
        edges[-1] = np.nextafter(edges[-1], -np.inf)
    return edges


def joined(strata: Codes) -> Codes:
    """One code for each combination of columns, in the order of the first, then the second..."""
    if strata.ndim == 1:
        return strata
    codes = np.zeros(len(strata), np.int64)
    for column in strata.T:
        levels = column - column.min()
        if span(codes) * span(levels) >= 2**62:
            codes = factorize(codes)[0].astype(np.int64)
        codes = codes * span(levels) + levels
    return factorize(codes)[0]


def cross_tally(strata: Codes, parts: Codes, shape: tuple[int, ...]) -> Counts:
    """The rows of each stratum (a line) in each part (a column)."""
    cells = shape[0] * shape[1]
    counts = np.zeros(cells, np.int64)
    for block in blocks(len(parts)) if cells < 2**14 else [slice(None)]:
        where = strata[block].T.astype(np.intp) * shape[1] + parts[block]
        counts += np.bincount(where.ravel(), minlength=cells)
    return counts.reshape(shape)


def _levels(values: pl.Series) -> Codes:
    """Texts, and whole numbers that repeat, are levels. Other numbers and dates get quantiles."""
    if not (values.dtype.is_numeric() or values.dtype.is_temporal()):
        return _with_missing(factorize(values)[0])
    if values.dtype.is_integer() or (values.dtype.is_float() and (values % 1 == 0).all()):
        codes, uniques = factorize(values)
        if len(uniques) <= max(_FEW_LEVELS, len(values) / 2):
            return _with_missing(codes)
    return quantiles(values.to_physical().cast(pl.Float64).to_numpy())


def _with_missing(codes: Codes) -> Codes:
    return np.where(codes < 0, span(codes), codes) if codes.min(initial=0) < 0 else codes

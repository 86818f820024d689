"""Tell copies from rows that are equal by coincidence.

Equal rows are copies when they lie where the table is so sparse that chance would put far
fewer twins there than there are. Labels and row order play no part.
"""

import numpy as np
import polars as pl

from heldout.numeric import Floats, Hashes, Mask, Positions
from heldout.similarity.crowding import crowding, numbered, text_bits, value_codes
from heldout.similarity.pairs import run_starts

# The work is bounded: so many distinct rows describe the table, and as many sets are judged.
_MOST_ROWS = 40_000
_MOST_CELLS = 1_500_000
# Twins must be this many times as frequent as chance predicts, which allows for a rough model.
_EXCESS = 10
_CROWDED = 0.25
# One row that makes up this share of a table, and dwarfs the usual set, is a default value.
_COMMON_SHARE = 0.1
_COMMON_TIMES = 50
_DISTINCTIVE_BITS = 20
# Sets that were not judged are kept together unless nearly all judged ones were coincidences.
_UNJUDGED_SHARE = 0.25


def real_copies(twin_hashes: Hashes, features: pl.LazyFrame) -> Mask:
    """Mark each row that has a twin which chance does not explain.

    `twin_hashes` holds a hash of each row of `features`, which is read only if two hashes
    are equal, and then once.
    """
    ordered = np.sort(twin_hashes)
    is_first = run_starts(ordered)
    kinds = int(np.count_nonzero(is_first))
    if is_first.all():
        return np.zeros(len(twin_hashes), bool)
    # To spare memory, rows without a twin are kept only as far as a sample of them can reach.
    reach = _MOST_ROWS + len(ordered) - kinds
    is_first[reach:] &= ~np.r_[is_first[reach + 1 :], True]
    starts = np.flatnonzero(is_first)
    distinct = ordered[starts]
    counts = np.searchsorted(ordered, distinct, side="right") - starts
    del ordered, starts, is_first
    return _among(twin_hashes, distinct[_copied(distinct, counts, kinds, twin_hashes, features)])


def shared_copies(
    hashes_a: Hashes, features_a: pl.LazyFrame, hashes_b: Hashes, features_b: pl.LazyFrame
) -> tuple[Mask, Mask]:
    """Mark the rows of each table that are real copies of a row of the other.

    The two are judged as one table: a study and a later batch, or two sources.
    """
    in_a = _among(hashes_a, hashes_b)
    if not in_a.any():
        return in_a, np.zeros(len(hashes_b), bool)
    both = pl.concat([features_a, features_b], how="diagonal_relaxed")
    real = real_copies(np.concatenate([hashes_a, hashes_b]), both)
    in_b = _among(hashes_b, hashes_a[in_a])
    return in_a & real[: len(in_a)], in_b & real[len(in_a) :]


def _copied(
    distinct: Hashes, counts: Positions, kinds: int, twin_hashes: Hashes, features: pl.LazyFrame
) -> Mask:
    """Which of these distinct rows were copied. The table has `kinds`; the others occur once."""
    width = features.collect_schema().len()
    copied = np.zeros(len(distinct), bool)
    if width == 0 or kinds == 1:
        return copied
    most = min(_MOST_ROWS, max(1_000, _MOST_CELLS // width))
    # Hashes are random, so the lowest are a sample that no row order changes.
    sampled = min(most, kinds)
    repeated = np.flatnonzero(counts > 1)
    drawn = repeated[:most]
    largest = repeated[np.argsort(-counts[repeated], kind="stable")[: most // 10]]
    chosen = np.unique(np.concatenate([np.arange(sampled), drawn, largest]))
    rows = _rows_of(distinct[chosen], twin_hashes, features)

    chance = crowding(rows, np.ones(sampled))
    if counts.max() > _EXCESS:
        # In a skewed table, a few neighbours that occur very often make a place crowded too.
        chance = np.maximum(chance, crowding(rows, counts[:sampled].astype(np.float64)))
    # Copies swell the count of rows and coincidences shrink that of distinct rows: go between.
    twins = chance * np.sqrt(len(twin_hashes) * kinds)
    is_drawn = np.isin(chosen, drawn)
    limit = _sparse_limit(
        twins[:sampled], kinds / sampled, twins[is_drawn], len(repeated) / len(drawn)
    )
    # The larger a set, the more it would bend the parts, and the clearer its case must be.
    verdict = (twins <= limit) & (twins * np.sqrt(counts[chosen] - 1) < _CROWDED)
    verdict &= ~_is_default(rows, counts[chosen], _usual_count(counts, kinds), len(twin_hashes))
    copied[repeated] = verdict[is_drawn].mean() >= _UNJUDGED_SHARE
    copied[chosen] = verdict & (counts[chosen] > 1)
    return copied


def _sparse_limit(sample: Floats, sample_weight: float, repeated: Floats, weight: float) -> float:
    """The crowding up to which repeated rows far outnumber what chance predicts; -1 if none."""
    sample, limits = np.sort(sample), np.sort(repeated[repeated < _CROWDED])
    predicted = np.r_[0, np.cumsum(sample)][np.searchsorted(sample, limits, side="right")]
    allowed = _EXCESS * np.maximum(predicted * sample_weight, limits) / weight
    beyond = np.arange(1, len(limits) + 1) >= allowed + 3 * np.sqrt(allowed)
    return float(limits[beyond].max(initial=-1))


def _usual_count(counts: Positions, kinds: int) -> float:
    """The median of these counts, and of a 1 for each further kind of row."""
    middle = np.array([(kinds - 1) // 2, kinds // 2]) - (kinds - len(counts))
    return float(np.where(middle < 0, 1, np.sort(counts)[np.maximum(middle, 0)]).mean())


def _is_default(rows: pl.DataFrame, counts: Positions, usual: float, all_rows: int) -> Mask:
    """Rows that stand for "nothing measured": one very common row, or one blank throughout."""
    common = counts >= max(_COMMON_SHARE * all_rows, _COMMON_TIMES * usual)
    blank = counts > 2 * usual
    for values in rows.iter_columns():
        if values.dtype == pl.String:
            plain = text_bits(values) < _DISTINCTIVE_BITS
            common &= plain
            blank &= (values.str.strip_chars() == "").fill_null(True).to_numpy()
        elif blank.any():
            # The lowest value is what zero becomes when a column is rescaled.
            zero = (values.to_physical().cast(pl.Float64) == 0).fill_null(True).to_numpy()
            blank &= zero | (value_codes(values) == 1)
    return np.asarray(common | blank)


def _rows_of(wanted: Hashes, twin_hashes: Hashes, features: pl.LazyFrame) -> pl.DataFrame:
    """One row for each of the sorted hashes, fetched in one streaming pass."""
    matching = np.flatnonzero(_among(twin_hashes, wanted))
    positions = np.empty(len(wanted), np.intp)
    # Any row of a set will do: they are equal.
    positions[np.searchsorted(wanted, twin_hashes[matching])] = matching
    ascending = np.sort(positions)
    names = features.collect_schema().names()
    index = "#" + max(names, key=len)
    keep = pl.col(index).is_in(pl.Series(ascending, dtype=pl.get_index_type()).implode())
    rows = features.with_row_index(index).filter(keep).collect(engine="streaming")
    return numbered(rows, names)[np.searchsorted(ascending, positions)]


def _among(hashes: Hashes, wanted: Hashes) -> Mask:
    return pl.Series(hashes).is_in(pl.Series(wanted).implode()).to_numpy(writable=True)

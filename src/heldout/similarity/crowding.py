"""How crowded a table is at each of its rows: how likely chance is to put another row there.

The row in question and its twins are never counted, so copying a row cannot make it look
likely. Everything rests on counts, which no row order or library version changes.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.numeric import Floats

Codes = NDArray[np.int64]

# People type the same few words independently; each further byte makes that less likely.
_FREE_BYTES = 20
_BITS_A_BYTE = 0.5
_DIGEST = r"^[0-9a-f]{16,}$"
_DIGEST_BITS = 64.0
# A measurement with seven significant digits could have taken many values between its neighbours.
_PRECISE_DIGITS = 6
_PRECISE_ROOM = 1e-3
_ROWS_TO_CHOOSE_PARENTS = 2_000
_PAIRS_TO_CHOOSE_PARENTS = 800


@dataclass(frozen=True)
class _Column:
    codes: Codes
    levels: int
    chance: Floats
    """For each row, the probability that another row has its value."""


def crowding(distinct: pl.DataFrame, weights: Floats) -> Floats:
    """For each of these distinct rows, the probability that another row is its twin by chance.

    The first rows are a random sample of the table's distinct rows, one for each weight.

    Columns are taken from coarse to fine. The rows that agree with a row so far are counted,
    which assumes nothing; the columns that remain are multiplied in, each given the one earlier
    column that tells most about it. The most crowded of these readings stands.
    """
    weights = weights / weights.mean()
    levels = {values.name: values.n_unique() for values in distinct.iter_columns()}
    names = sorted((name for name in levels if levels[name] > 1), key=levels.__getitem__)
    reach = max(2, _PAIRS_TO_CHOOSE_PARENTS // max(len(names), 1))
    expected = agreeing = np.full(distinct.height, float(len(weights)))
    prefix = np.zeros(distinct.height, np.int64)
    earlier: list[_Column] = []
    for name in names:
        column = _column(distinct[name], weights)
        chance = _chance(column, earlier, weights)
        if name == names[-1]:
            chance = np.clip(column.chance * _lift(column, earlier, len(weights)), chance, 1)
        expected = expected * chance
        if agreeing.any():
            prefix = _joint(prefix, column)
            agreeing = _others(prefix, weights)
            expected = np.maximum(expected, agreeing)
        # In a wide table every chance soon underflows, and no further column can raise it.
        if not expected.any():
            break
        earlier = [*earlier, column][-reach:]
    return np.asarray(expected / len(weights))


def text_bits(values: pl.Series) -> Floats:
    """Roughly how many bits of surprise it is when two people write this same text."""
    length = values.str.len_bytes().fill_null(0).to_numpy().astype(np.float64)
    digest = values.str.contains(_DIGEST).fill_null(False).to_numpy()
    bits: Floats = np.maximum(length - _FREE_BYTES, 0) * _BITS_A_BYTE
    bits[digest] = _DIGEST_BITS
    return bits


def numbered(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """These columns in the order of their names, and renamed by number.

    Column order then decides nothing, and Polars cannot take a name for a pattern.
    """
    columns = {f"{i:09}": frame.get_column(name) for i, name in enumerate(sorted(names))}
    return pl.DataFrame(columns or None, height=frame.height)


def value_codes(values: pl.Series) -> Codes:
    """Each value's rank among the distinct values, from 1; 0 where it is missing."""
    return values.rank("dense").fill_null(0).to_numpy().astype(np.int64)


def _column(values: pl.Series, weights: Floats) -> _Column:
    codes = value_codes(values)
    levels = int(codes.max()) + (values.null_count() > 0)
    others = _others(codes, weights)
    unseen = _fill(values, codes) / levels
    return _Column(codes, levels, np.where(others > 0, others / len(weights), unseen))


def _fill(values: pl.Series, codes: Codes) -> Floats:
    """The share of the possible values around each value that the column really takes."""
    if values.dtype == pl.String:
        return np.asarray(np.exp2(-text_bits(values)))
    if values.dtype == pl.Boolean or codes.max() < 2:
        return np.ones(len(codes))
    levels = values.drop_nulls().unique().sort().to_physical().cast(pl.Float64)
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.diff(levels.to_numpy())
        steps = np.nan_to_num(gaps / gaps.min(), nan=1.0)
    fill = 1 / np.minimum(np.r_[steps[0], steps], np.r_[steps, steps[-1]])
    if np.abs(steps - steps.round()).max() > 0.01:
        rounded = levels.round_sig_figs(_PRECISE_DIGITS).to_numpy()
        fill[~np.isclose(rounded, levels.to_numpy(), rtol=1e-12, atol=0)] *= _PRECISE_ROOM
    return np.asarray(np.r_[1.0, fill][codes])


def _chance(column: _Column, earlier: list[_Column], weights: Floats) -> Floats:
    """The probability of each row's value, given the earlier column that predicts it best."""
    few = min(len(weights), _ROWS_TO_CHOOSE_PARENTS)
    best, best_fit = None, _fit(column.chance[:few])
    for parent in earlier:
        if (fit := _fit(_given(column, parent, weights[:few], few))) > best_fit:
            best, best_fit = parent, fit
    return column.chance if best is None else _given(column, best, weights, len(column.codes))


def _lift(column: _Column, earlier: list[_Column], sampled: int) -> float:
    """How much likelier two rows are to agree in this column once they agree in another.

    The finest column has too many values to learn each one's parent, yet it may depend on the
    others, as a survey weight does on age and sex.
    """
    ones = np.ones(sampled)
    agreeing = _others(column.codes[:sampled], ones).sum() / sampled**2
    lifts = [1.0]
    for parent in earlier:
        context = parent.codes[:sampled]
        both = _others(_joint(context, column), ones).sum()
        lifts.append((both + 1) / (_others(context, ones).sum() * agreeing + 1))
    return max(lifts)


def _fit(chances: Floats) -> float:
    # Rounded, so that the last bit of a platform's logarithm never picks the parent.
    return round(float(np.log(chances + 1e-300).sum()), 3)


def _given(column: _Column, parent: _Column, weights: Floats, rows: int) -> Floats:
    context = parent.codes[:rows]
    both = _others(_joint(context, column), weights)
    return (both + column.chance[:rows]) / (_others(context, weights) + 1)


def _joint(codes: Codes, column: _Column) -> Codes:
    """Small codes for the combinations of these codes and the column's first rows."""
    pairs = codes * (column.levels + 1) + column.codes[: len(codes)]
    return pairs if pairs.max() < 8 * len(pairs) else np.unique(pairs, return_inverse=True)[1]


def _others(codes: Codes, weights: Floats) -> Floats:
    """For each row, the weight of the sampled rows besides itself that have its code."""
    totals = np.bincount(codes[: len(weights)], weights, codes.max() + 1)
    others = np.asarray(totals[codes], np.float64)
    others[: len(weights)] -= weights
    return others

"""Small integer codes for the values of a long column, by the fastest way for its type."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.numeric import BLOCK, blocks

Codes = NDArray[np.int32]
_SAMPLE = 4096
_FEW = 256


def series_codes(series: pl.Series) -> tuple[Codes, pl.Series]:
    if not series.count():
        return np.full(len(series), -1, np.int32), series.clear()
    if series.dtype == pl.Enum:
        codes, used = series_codes(series.to_physical())
        names = series.dtype.categories.alias("").gather(used)  # type: ignore[attr-defined]
        if names.is_sorted():
            return codes, names
        ranks = np.append(np.argsort(names.arg_sort()), -1).astype(np.int32)
        return look_up(ranks, codes), names.sort()
    if series.dtype in (pl.String, pl.Categorical):
        return _text_codes(series.cast(pl.String))
    return _whole_number_codes(series) or _sorted_codes(series)


def fixed_width_series(texts: NDArray[np.str_]) -> pl.Series | None:
    """A long NumPy text array with few different values, without making Python strings of it."""
    uniques = np.unique(texts[:: len(texts) // _SAMPLE + 1])
    if len(texts) < _SAMPLE or len(uniques) > _FEW or not texts.itemsize:
        return None
    known, rows = (
        np.ascontiguousarray(a).view(np.uint32).reshape(len(a), -1) for a in (uniques, texts)
    )
    telling = _telling_characters(known)
    weights = np.random.default_rng(0).integers(2**32, size=len(telling), dtype=np.uint32)

    def slots(characters: NDArray[np.uint32]) -> NDArray[np.uint32]:
        total = np.zeros(len(characters), np.uint32)
        for position, weight in zip(telling, weights, strict=True):
            total += characters[:, position] * weight
        total >>= 16
        return total

    table, codes = np.zeros(2**16, np.uint8), np.empty(len(texts), np.uint8)
    table[slots(known)] = range(len(known))
    for block in blocks(len(texts), BLOCK // 4):
        codes[block] = table.take(slots(rows[block]))
        if not np.array_equal(known.take(codes[block], axis=0), rows[block]):
            return None
    names = pl.Series(uniques.tolist(), dtype=pl.String)
    return names.cast(pl.Enum(names)).gather(codes)


def look_up(table: Codes, codes: NDArray[Any]) -> Codes:
    """`table[codes]`, in which -1 means the last entry."""
    found = np.empty(len(codes), np.int32)
    for block in blocks(len(codes)):
        found[block] = table.take(codes[block])
    return found


def tally(codes: NDArray[np.integer[Any]], count: int) -> NDArray[np.int64]:
    """How often each code from 0 to `count - 1` occurs."""
    sizes = np.zeros(count + 1, np.int64)
    for block in blocks(len(codes), max(4 * BLOCK, 4 * count)):
        piece = codes[block]
        if count <= 8:
            sizes[1:] += [np.count_nonzero(piece == code) for code in range(count)]
        else:
            sizes += np.bincount(piece.astype(np.intp) + 1, minlength=count + 1)
    return sizes[1:]


def _telling_characters(known: NDArray[np.uint32]) -> list[int]:
    """A few positions whose characters tell the known texts apart."""
    positions: list[int] = []
    told = 1
    for position in range(known.shape[1]):
        if told == len(known):
            break
        if (more := len(np.unique(known[:, [*positions, position]], axis=0))) > told:
            positions, told = [*positions, position], more
    return positions


def _whole_number_codes(series: pl.Series) -> tuple[Codes, pl.Series] | None:
    """Whole numbers in a narrow range are their own codes, or nearly."""
    if not (series.dtype.is_integer() or series.dtype.is_float() or series.dtype == pl.Boolean):
        return None
    low, high = (float(end) for end in (series.min(), series.max()))  # type: ignore[arg-type]
    is_narrow = -(2**53) < low <= high < 2**53 and high - low < max(len(series), 1024)
    if not is_narrow or low % 1:
        return None
    span, codes = int(high - low) + 1, np.empty(len(series), np.int32)
    for block in blocks(len(series), 8 * BLOCK):
        piece = series[block] if series.dtype.is_float() else series[block].cast(pl.Int64)
        numbers = piece.cast(pl.Float64).fill_null(low - 1) if piece.has_nulls() else piece
        offsets = numbers.to_numpy() - np.int64(low) if low else numbers.to_numpy()
        codes[block] = offsets
        if series.dtype.is_float() and not np.array_equal(codes[block] + low, numbers.to_numpy()):
            return None
    present = tally(codes[:: len(codes) // _SAMPLE + 1], span) > 0
    if not present.all():
        present = tally(codes, span) > 0
        codes = look_up(np.append(np.cumsum(present) - 1, -1).astype(np.int32), codes)
    return codes, pl.Series(np.flatnonzero(present) + int(low)).cast(series.dtype)


def _text_codes(series: pl.Series) -> tuple[Codes, pl.Series]:
    # A sample usually holds every class, which saves a pass to find them.
    uniques = series.gather_every(len(series) // _SAMPLE + 1).drop_nulls().unique().sort()
    codes = _enum_codes(series, uniques) if len(uniques) < _FEW else None
    if codes is None or codes.null_count() > series.null_count():
        uniques = series.drop_nulls().unique().sort()
        codes = _enum_codes(series, uniques)
    return codes.fill_null(-1).to_numpy(writable=True), uniques


def _enum_codes(series: pl.Series, uniques: pl.Series) -> pl.Series:
    if len(series) < BLOCK:
        return series.cast(pl.Enum(uniques), strict=False).to_physical().cast(pl.Int32)
    codes = pl.first().cast(pl.Enum(uniques), strict=False).to_physical().cast(pl.Int32)
    return series.to_frame().lazy().select(codes).collect(engine="streaming").to_series()


def _sorted_codes(series: pl.Series) -> tuple[Codes, pl.Series]:
    uniques = series.drop_nulls().unique().sort()
    positions = pl.int_range(len(uniques), dtype=pl.Int32, eager=True)
    codes = series.replace_strict(uniques, positions, default=-1, return_dtype=pl.Int32)
    return codes.to_numpy(writable=True), uniques

"""Times and durations as numbers that can be compared and added."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from heldout.errors import InputError, listed
from heldout.numeric import blocks
from heldout.splitting.options import Duration, parse_duration
from heldout.splitting.rows.structure import Structure, Times


def check_times(values: pl.Series, name: str, needed: pl.Series | None = None) -> None:
    """Refuse a canonical column that is no time, or has none in a row that `needed` one."""
    if values.dtype not in (pl.Float64, pl.Datetime) and values.count():
        examples = values.drop_nulls().unique(maintain_order=True).head(3)
        raise InputError(
            f"{name!r} must hold dates or numbers, but it has values such as "
            f"{listed(examples)}. If they are dates, give --date-format."
        )
    missing = (
        values.is_null() | values.is_infinite() if values.dtype.is_float() else values.is_null()
    )
    missing = missing if needed is None else missing & needed
    if missing.any():
        raise InputError(
            f"{name!r} has no time in {missing.sum():,} of {len(values):,} rows, first in row "
            f"{missing.arg_true()[0] + 1:,}. Fill in such rows, or remove them."
        )


def with_times(
    structure: Structure,
    time: pl.Series,
    known: pl.Series | None,
    horizon: Duration | None,
    embargo: Duration | None,
) -> Structure:
    """The structure with these canonical times. `known` says when each label is known."""
    times = _as_times(time)
    return replace(
        structure,
        time=times,
        label_time=_label_times(time, known, horizon),
        embargo=length_in(embargo or 0, times, "embargo"),
    )


def _as_times(values: pl.Series) -> Times:
    return values.to_physical().to_numpy()


def length_in(duration: Duration, time: Times, kind: str) -> float:
    """A duration in the unit of these times."""
    length = parse_duration(duration)
    if isinstance(length, timedelta):
        if time.dtype.kind == "f":
            raise InputError(
                f"The {kind} {duration!r} has a unit, but the times are plain numbers. Give it as "
                "a plain number too, in the unit of the times. If they are dates, such as "
                "20240131, give --date-format '%Y%m%d' instead."
            )
        return length // timedelta(microseconds=1)
    if time.dtype.kind == "f":
        return length
    if length:
        raise InputError(f"The times are dates, so the {kind} needs a unit: {length:g}d, say.")
    return 0


def _label_times(
    time: pl.Series, known: pl.Series | None, horizon: Duration | None
) -> Times | None:
    """When each label is known: never before its row, and after the longest wait if not given."""
    times = _as_times(time)
    if known is None:
        if horizon is None:
            return None
        ends: Times = times + length_in(horizon, times, "horizon")
        # 0.1 + 0.7 falls just short of 0.8, where the label would seem to be known in time.
        for block in blocks(len(ends)) if ends.dtype.kind == "f" else ():
            ends[block] += 4 * np.spacing(np.abs(ends[block]))
        return ends
    if known.dtype != time.dtype and known.count():
        raise InputError("The time and the label time must both be dates, or both be numbers.")
    start, end = time.to_physical(), known.cast(time.dtype).to_physical()
    longest = (end - start).max() or 0
    latest: Times = np.maximum(_as_times(end.zip_with(end.is_not_null(), start + longest)), times)
    return latest

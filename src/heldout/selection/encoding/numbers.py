"""Numbers, booleans, dates and the lengths of texts, centred and scaled."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from heldout.selection.problem import Array

_PIECES = 12
_SAMPLE = 20_000
_LARGEST = 1e12
_ID_NAME = re.compile(
    r"(^|[^a-z])(id|no|nr|number|index|idx|row|unnamed)([^a-z]|$)|^\W*$|[编編序][号號]"
)

_READINGS: dict[str, Callable[[pl.Series], pl.Series]] = {
    "value": lambda column: column,
    "digits": lambda column: column.cast(pl.Float64, strict=False),
    "length": lambda column: column.str.len_chars().log1p(),
    "time": lambda column: column.dt.epoch("us"),
    "month": lambda column: column.dt.month(),
    "day": lambda column: column.dt.day(),
    "weekday": lambda column: column.dt.weekday(),
    "hour": lambda column: column.dt.hour() + column.dt.minute() / 60,
}
# The days that rows must span for each reading of a date. Until a cycle has come round again,
# a place in it only stands for the time, and misleads when the cycle starts afresh.
_DAYS_NEEDED = {"time": 0, "month": 366, "day": 62, "weekday": 14, "hour": 1}
_MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True)
class Number:
    """One reading of a column. A few wild values move neither its centre nor its scale."""

    column: str
    reading: str
    centre: float
    scale: float
    has_missing: bool
    quantiles: Array
    """Of the scaled training values: the least, each twelfth, and the greatest."""

    def knots(self, every: int) -> Array:
        """Where the column's ramps begin and end; none if one straight line says it all."""
        knots = np.unique(self.quantiles[::every])
        return knots if len(knots) > 2 else knots[:0]

    def values(self, column: pl.Series) -> Array:
        """NaN where the value is missing or infinite."""
        with np.errstate(over="ignore"):
            scaled = (_read(column, self.reading) - self.centre) / self.scale
        return np.asarray(np.clip(scaled, -_LARGEST, _LARGEST, out=scaled))


def learn_numbers(name: str, column: pl.Series) -> list[Number]:
    """The readings of a column that vary among these rows."""
    readings = ["value"]
    if column.dtype == pl.Datetime:
        times = _read(column.drop_nulls(), "time")
        days = np.ptp(times) / _MICROSECONDS_A_DAY if len(times) else 0
        readings = [reading for reading, needed in _DAYS_NEEDED.items() if days >= needed]
    elif column.dtype == pl.String:
        readings = ["digits" if holds_numbers(column) else "length"]
    return [number for reading in readings if (number := _learn(name, column, reading))]


def holds_numbers(column: pl.Series) -> bool:
    """Whether nearly all of some strings are numbers, such as `007` among codes or amounts."""
    present = column.drop_nulls()
    sample = present.gather_every(len(present) // _SAMPLE + 1)
    return _READINGS["digits"](sample).null_count() < 0.1 * len(sample)


def is_row_number(name: str, column: pl.Series) -> bool:
    """Distinct whole numbers, close together, under a name such as `id` or `PassengerId`.

    They say only how the file was sorted, which is often by the label.
    """
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    if column.dtype != pl.Float64 or column.has_nulls() or not _ID_NAME.search(words):
        return False
    values = column.to_numpy()
    is_dense = np.ptp(values) < 10 * len(values) and (values == np.round(values)).all()
    return bool(is_dense) and column.n_unique() == len(column)


def _learn(name: str, column: pl.Series, reading: str) -> Number | None:
    values = _read(column, reading)
    present = values[~np.isnan(values)]
    has_missing = len(present) < len(values)
    if not len(present) or (present.min() == present.max() and not has_missing):
        return None
    sample = np.sort(present[:: len(present) // _SAMPLE + 1])
    low, centre, high = sample[[len(sample) // 200, len(sample) // 2, -1 - len(sample) // 200]]
    if low == high:
        low, high = present.min(), present.max()
    # Dividing first keeps the squares of huge values finite.
    reach = max(high - centre, centre - low) or 1.0
    scale = reach * (((np.clip(sample, low, high) - centre) / reach).std() or 1.0)
    quantiles = np.clip(sample[np.linspace(0, len(sample) - 1, _PIECES + 1).astype(int)], low, high)
    scaled = ((quantiles - centre) / scale).astype(np.float32)
    return Number(name, reading, float(centre), float(scale), has_missing, scaled)


def _read(column: pl.Series, reading: str) -> Array:
    values = _READINGS[reading](column).cast(pl.Float64).to_numpy()
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values

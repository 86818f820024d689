"""Numbers, booleans, dates and the lengths of texts, centred and scaled."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np
import polars as pl

from heldout.numeric import Array, blocks
from heldout.selection.encoding.source import Source
from heldout.tables.names import as_words

_PIECES = 12
_SAMPLE = 20_000
_LARGEST = 1e12
_CELLS_AT_ONCE = 100_000
_ID_NAME = re.compile(
    r"(^|[^a-z])(id|no|nr|number|index|idx|row|unnamed)([^a-z]|$)|^\W*$|[编編序][号號]"
)

_READINGS: dict[str, Callable[[pl.Series], pl.Series]] = {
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


Reading = tuple[str, str]
"""A column's name, and how it is read: "value", or a key of `_READINGS`."""


@dataclass(frozen=True)
class Numbers:
    """The readings that vary among the training rows. Each array has a line for each of them.

    A few wild values move neither a centre nor a scale.
    """

    readings: list[Reading]
    centre: Array
    scale: Array
    has_missing: Array
    quantiles: Array
    """Of the scaled training values: the least, each twelfth, and the greatest."""

    @classmethod
    def learn(cls, source: Source, readings: list[Reading]) -> "Numbers":
        centre, scale = np.zeros((2, len(readings)))
        varies, has_missing = np.zeros((2, len(readings)), bool)
        quantiles = np.zeros((len(readings), _PIECES + 1), np.float32)
        for lines, values in _lines(source, readings):
            known = ~np.isnan(values)
            counts = known.sum(axis=1)
            has_missing[lines] = counts < len(source)
            # Readings with equally many values form a matrix, and are summed up in one go.
            for count in np.unique(counts[counts > 0]):
                alike = counts == count
                present, at = values[alike][known[alike]].reshape(-1, count), lines[alike]
                varies[at] = has_missing[at] | (present.min(axis=1) < present.max(axis=1))
                centre[at], scale[at], quantiles[at] = _summed_up(present)
        kept = (array[varies] for array in (centre, scale, has_missing, quantiles))
        return cls(list(compress(readings, varies)), *kept)

    def __len__(self) -> int:
        return len(self.readings)

    @np.errstate(over="ignore")
    def write(self, source: Source, matrix: Array) -> None:
        """Into the first columns of the matrix; NaN where a value is missing or infinite."""
        for lines, values in _lines(source, self.readings):
            values -= self.centre[lines, None]
            values /= self.scale[lines, None]
            matrix.T[lines] = np.clip(values, -_LARGEST, _LARGEST, out=values)

    def knots(self, most: int) -> dict[int, Array]:
        """Where ramps begin and end, as finely as `most` knots in all allow.

        A reading has none if one straight line says it all.
        """
        for every in (1, 2, 3, 4):
            quantiles = self.quantiles[:, ::every]
            distinct = 1 + (quantiles[:, 1:] > quantiles[:, :-1]).sum(axis=1)
            bent = np.flatnonzero(distinct > 2)
            if distinct[bent].sum() <= most:
                return {at: np.unique(quantiles[at]) for at in bent.tolist()}
        return {}


def readings_of(source: Source, name: str, dtype: pl.DataType) -> list[Reading]:
    """For a column of anything but strings; none if it only numbers the rows."""
    if dtype != pl.Datetime:
        return [] if dtype == pl.Float64 and _is_row_number(source, name) else [(name, "value")]
    times = _read(source, name, "time")
    times = times[~np.isnan(times)]
    days = np.ptp(times) / _MICROSECONDS_A_DAY if len(times) else 0
    return [(name, how) for how, needed in _DAYS_NEEDED.items() if days >= needed]


def holds_numbers(column: pl.Series) -> bool:
    """Whether nearly all of some strings are numbers, such as `007` among codes or amounts."""
    present = column.drop_nulls()
    sample = present.gather_every(len(present) // _SAMPLE + 1)
    return _READINGS["digits"](sample).null_count() < 0.1 * len(sample)


def _is_row_number(source: Source, name: str) -> bool:
    """Distinct whole numbers, close together, under a name such as `id` or `PassengerId`.

    They say only how the file was sorted, which is often by the label.
    """
    if not _ID_NAME.search(as_words(name)):
        return False
    values = source.floats(name)
    is_dense = np.ptp(values) < 10 * len(values) and (values == np.round(values)).all()
    return bool(is_dense) and len(np.unique(values)) == len(values)


def _read(source: Source, name: str, how: str) -> Array:
    if how == "value":
        return source.floats(name)
    return _READINGS[how](source.column(name)).cast(pl.Float64).to_numpy()


def _lines(source: Source, readings: list[Reading]) -> Iterator[tuple[Array, Array]]:
    """Some positions among the readings, and a line of values for each. Infinities become NaN."""
    for block in blocks(len(readings), _CELLS_AT_ONCE // (len(source) + 1) + 1):
        values = np.array([_read(source, *one) for one in readings[block]])
        values[np.isinf(values)] = np.nan
        yield block.start + np.arange(len(values)), values


@np.errstate(over="ignore", invalid="ignore")
def _summed_up(present: Array) -> tuple[Array, Array, Array]:
    """Each line's centre, scale and scaled quantiles, with its ends drawn in by 0.5%."""
    sample = np.sort(present[:, :: present.shape[1] // _SAMPLE + 1], axis=1)
    count = sample.shape[1]
    low, centre, high = (sample[:, [at]] for at in (count // 200, count // 2, -1 - count // 200))
    flat = (low == high)[:, 0]
    low[flat, 0], high[flat, 0] = present[flat].min(axis=1), present[flat].max(axis=1)
    offsets = np.clip(sample, low, high) - centre
    # Dividing first keeps the squares of huge values finite.
    reach = _one_for_zero(np.maximum(high - centre, centre - low))
    scale = reach * _one_for_zero((offsets / reach).std(axis=1, keepdims=True))
    quantiles = offsets[:, np.linspace(0, count - 1, _PIECES + 1).astype(int)] / scale
    return centre[:, 0], scale[:, 0], quantiles


def _one_for_zero(values: Array) -> Array:
    return np.where(values == 0, 1.0, values)

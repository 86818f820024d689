"""Recognise a column that says when a row was recorded: a date, or a period such as 202403."""

import numpy as np
import polars as pl

from heldout.auditing.columns import are_whole, as_floats, column
from heldout.auditing.names import BARE_PERIOD, NOT_WHEN, PERIOD, hints
from heldout.numeric import Floats

_FEWEST_TIMES = 4
_MOST_MISSING = 0.05
_YEAR_FIRST = r"^(?:19|20)\d\d\s*(?:[-/._年]\s*\d\d?\s*月?|[-/ _]?[QqWwHhMm]\d\d?)$"
_EPOCH_SECONDS = (9e8, 2.2e9)
# Hours of the day, weekdays, months, days of the month and of the year all come round again.
_CYCLES = {(0, 23), (1, 24), (0, 6), (1, 7), (1, 12), (0, 11), (1, 31), (1, 4), (1, 365), (1, 366)}


def is_period(frame: pl.DataFrame, name: str) -> bool:
    values = column(frame, name)
    if values.null_count() > _MOST_MISSING * len(values):
        return False
    if values.dtype == pl.String:
        found = all(some.str.contains(_YEAR_FIRST).all() for some in (values.head(20), values))
    elif values.dtype == pl.Float64:
        found = _counts_time(known_numbers(values), name)
    else:
        found = values.dtype == pl.Datetime
    return found and not hints(NOT_WHEN, name) and values.drop_nulls().n_unique() >= _FEWEST_TIMES


def known_numbers(values: pl.Series) -> Floats:
    numbers = as_floats(values)
    return numbers[~np.isnan(numbers)]


def is_calendar(values: pl.Series) -> bool:
    """Whether the values of a period column are dates by their very form, whatever its name."""
    return values.dtype != pl.Float64 or _is_compact_date(known_numbers(values))


def as_moments(values: pl.Series) -> Floats:
    """A period column as numbers in the order of time, with NaN for what is missing."""
    if values.dtype != pl.String:
        return as_floats(values)
    year, within = values.str.slice(0, 4), values.str.extract(r"([0-9]{1,2})\D*$")
    return as_floats(year.cast(pl.Float64, strict=False) * 100 + within.cast(pl.Float64))


def is_bare_year(values: pl.Series) -> bool:
    """Whether these are years in no order, which may as well be a car's or a building's."""
    known = values.drop_nulls()
    if is_calendar(values) or known.is_sorted() or known.is_sorted(descending=True):
        return False
    numbers = known_numbers(values)
    return bool(numbers.min() >= 1900 and numbers.max() <= 2100) and are_whole(numbers)


def _counts_time(numbers: Floats, name: str) -> bool:
    if not len(numbers):
        return False
    low, high, whole = numbers.min(), numbers.max(), are_whole(numbers)
    if whole and (
        _is_compact_date(numbers)
        or (low >= 1950 and high <= 2060 and _is_dense(numbers))
        or any(_EPOCH_SECONDS[0] * k <= low and high <= _EPOCH_SECONDS[1] * k for k in (1, 1e3))
    ):
        return True
    if not hints(PERIOD, name):
        return False
    # A `delivery_time` is a duration, unless the file is in its order.
    counts = hints(BARE_PERIOD, name) or (np.diff(numbers) >= 0).all()
    is_count = counts and whole and (low, high) not in _CYCLES and _is_dense(numbers)
    return bool(is_count or (low >= 1950 and high <= 2100))


def _is_compact_date(numbers: Floats) -> bool:
    """202403 or 20240315."""
    if not len(numbers) or numbers.min() < 190000 or not are_whole(numbers):
        return False
    if numbers.min() > 1e7:
        if not ((numbers % 100 >= 1) & (numbers % 100 <= 31)).all():
            return False
        numbers = numbers // 100
    months = numbers % 100
    return bool(((numbers > 190000) & (numbers < 210000) & (months >= 1) & (months <= 12)).all())


def _is_dense(numbers: Floats) -> bool:
    """Periods follow one another and hold about as many rows each. Durations thin out."""
    low, median, high = np.quantile(numbers, [0.02, 0.5, 0.98])
    even = abs(median - (low + high) / 2) <= 0.2 * (high - low) + 0.5
    quarters = np.quantile(numbers, [0.25, 0.75])
    flat = quarters[1] - quarters[0] >= 0.42 * (high - low)
    return bool(even and flat and np.ptp(numbers) <= 5 * len(np.unique(numbers)))

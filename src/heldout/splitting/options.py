"""How a split is asked for: sizes, durations and the scheme of the folds."""

import math
import re
from collections.abc import Sequence
from datetime import timedelta
from numbers import Integral
from typing import Literal, get_args

from msgspec import Struct

from heldout.errors import InputError, check_name

Duplicates = Literal["auto", "together", "apart"]
ValidationFrom = Literal["a", "b", "both"]
Scheme = Literal["auto", "k-fold", "leave-one-group-out", "expanding", "sliding"]
Duration = str | float | timedelta
Sizes = tuple[float, float, float]
"""Train, validation and test: fractions that add up to 1, or counts of rows."""

_UNITS = {
    timedelta(microseconds=1): ("us", "microsecond"),
    timedelta(milliseconds=1): ("ms", "millisecond"),
    timedelta(seconds=1): ("s", "sec", "second"),
    timedelta(minutes=1): ("min", "minute"),
    timedelta(hours=1): ("h", "hr", "hour"),
    timedelta(days=1): ("d", "day"),
    timedelta(weeks=1): ("w", "week"),
    # The longest month and year, so that a label window is never cut short.
    timedelta(days=31): ("mo", "month"),
    timedelta(days=366): ("y", "yr", "year"),
}
_LENGTHS = {name: length for length, names in _UNITS.items() for name in names}
_PIECE = re.compile(r"([0-9]{1,18}(?:\.[0-9]{1,18})?) *([a-z]+) *")
_LONGEST = timedelta(days=366 * 1000)


class SplitOptions(Struct, frozen=True, kw_only=True):
    """Everything about a split that is not the role of a column.

    `folds` is None for the default and 0 for a plain holdout. `window` is the length of a
    sliding training period.
    """

    sizes: Sizes | None = None
    seed: int = 0
    duplicates: Duplicates = "auto"
    validation_from: ValidationFrom = "a"
    folds: int | None = None
    scheme: Scheme = "auto"
    repeats: int = 1
    window: str | None = None

    def __post_init__(self) -> None:
        check_name("way to treat duplicates", self.duplicates, get_args(Duplicates))
        check_name("source of validation rows", self.validation_from, get_args(ValidationFrom))
        check_name("scheme of folds", self.scheme, get_args(Scheme))
        _check_whole("The seed", self.seed, least=0)
        _check_whole("The number of repeats", self.repeats, least=1)
        if self.folds is not None:
            _check_whole("The number of folds", self.folds, least=0)
        if self.folds == 1:
            raise InputError("One fold leaves nothing to train on: ask for 2 or more folds.")
        if self.sizes is not None and parse_sizes(self.sizes) != self.sizes:
            raise InputError("Give sizes as train, validation and test, such as (0.8, 0, 0.2).")
        if self.window is not None and self.scheme != "sliding":
            raise InputError("A window is the training period of the 'sliding' scheme: ask for it.")


def parse_sizes(sizes: str | Sequence[float] | None) -> Sizes | None:
    """Sizes from `0.6,0.2,0.2`, `60%/20%/20%` or `800,100,100`. Two are train and test."""
    if sizes is None:
        return None
    numbers = _numbers_in(sizes)
    if len(numbers) not in (2, 3) or not all(0 <= number < 2**53 for number in numbers):
        raise InputError(
            f"{sizes!r} is not a list of sizes. Give train, validation and test as fractions "
            "(0.6,0.2,0.2) or rows (800,100,100), or train and test alone (0.8,0.2)."
        )
    train, test = numbers[0], numbers[-1]
    if not train or not test:
        raise InputError(f"The sizes {sizes!r} leave train or test empty: give each some rows.")
    total = math.fsum(numbers)
    if abs(total - 1) > 1e-6 and not all(number.is_integer() for number in numbers):
        raise InputError(
            f"The sizes {sizes!r} add up to {total:.7g}. Give fractions that add up to 1 "
            "(0.6,0.2,0.2), or whole numbers of rows (800,100,100)."
        )
    return train, numbers[1] if len(numbers) == 3 else 0.0, test


def duration_text(duration: Duration | None) -> str | None:
    """A duration as roles and options keep it, which `parse_duration` reads back exactly."""
    if isinstance(duration, timedelta):
        return f"{duration // timedelta(microseconds=1)}us"
    return None if duration is None else str(duration)


def parse_duration(duration: Duration) -> timedelta | float:
    """A length of time such as `30d` or `1h 30min`, or a number if the times are numbers."""
    text = str(duration).strip().lower()
    try:
        length = duration if isinstance(duration, timedelta) else _length_of(text)
    except (ValueError, KeyError, OverflowError):
        raise InputError(
            f"{duration!r} is not a duration. Write a number and a unit, such as 30d or 12h "
            "(units: s, min, h, d, w, mo, y), or a plain number if the times are numbers."
        ) from None
    if not 0 <= (length.total_seconds() if isinstance(length, timedelta) else length) < math.inf:
        raise InputError(f"The duration {duration!r} is out of range: give zero or more.")
    if isinstance(length, timedelta) and length > _LONGEST:
        raise InputError(f"The duration {duration!r} is too long: the limit is 1,000 years.")
    return length


def _length_of(text: str) -> timedelta | float:
    if not re.fullmatch(f"(?:{_PIECE.pattern})+", text):
        return float(text)
    lengths = (
        float(number) * _LENGTHS[unit if unit in _LENGTHS else unit.removesuffix("s")]
        for number, unit in _PIECE.findall(text)
    )
    return sum(lengths, timedelta())


def _numbers_in(sizes: str | Sequence[float]) -> list[float]:
    try:
        if not isinstance(sizes, str):
            return [float(size) for size in sizes]
        pieces = [piece.strip() for piece in re.split("[,，/:]", sizes)]
        return [float(text[:-1]) / 100 if text.endswith("%") else float(text) for text in pieces]
    except (TypeError, ValueError, OverflowError):
        return []


def _check_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) < 2**63:
        raise InputError(f"{name} must be a whole number, {least} or more; it is {value!r}.")

"""Search spaces: what users may write, and the plain values that a recipe keeps."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from heldout.errors import InputError


@dataclass(frozen=True)
class Range:
    """Whole numbers if both ends are."""

    low: float
    high: float
    log: bool = False
    step: float | None = None

    @property
    def whole(self) -> bool:
        return isinstance(self.low, Integral) and isinstance(self.high, Integral)


@dataclass(frozen=True)
class Choice:
    values: tuple[Any, ...]

    @cached_property
    def labels(self) -> list[Any]:
        """A plain value for each. Objects that print alike, as lambdas do, are numbered."""
        labels = [plain(value) for value in self.values]
        return [
            f"{label} #{at + 1}" if isinstance(label, str) and label in labels[:at] else label
            for at, label in enumerate(labels)
        ]

    def __contains__(self, label: object) -> bool:
        return label in self.labels


Space = dict[str, Range | Choice]


def plain(value: Any) -> Any:
    """The value itself if JSON can hold it, and otherwise words that stand for it."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    return " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value)).split())


def actual(space: Space, params: Mapping[str, Any]) -> dict[str, Any]:
    """The values that a recipe's plain ones stand for."""
    values = dict(params)
    for name, label in params.items():
        choice = space.get(name)
        # Numbers stand for themselves. Looking one up would take 1.0 for 1, which differs from it.
        if isinstance(label, str) and isinstance(choice, Choice) and label in choice:
            values[name] = choice.values[choice.labels.index(label)]
    return values


def read_space(space: Mapping[str, Any]) -> Space:
    if not isinstance(space, Mapping):
        raise InputError(
            f"A search space is a dict such as {{'max_depth': (2, 8)}}, not {space!r}."
        )
    return {name: _dimension(name, given) for name, given in space.items()}


def _dimension(name: str, given: Any) -> Range | Choice:
    if isinstance(given, tuple) and _is_range(given):
        return _checked(name, Range(given[0], given[1], log=len(given) == 3))
    if hasattr(given, "choices"):
        return _dimension(name, list(given.choices))
    if hasattr(given, "low"):
        return _checked(name, Range(given.low, given.high, given.log, given.step))
    if hasattr(given, "ppf"):
        return _checked(name, _scipy_range(given))
    if isinstance(given, range) and len(given) > 2 and given.step == 1:
        return Range(given[0], given[-1])
    if isinstance(given, list | tuple | range | np.ndarray) and len(given):
        return Choice(tuple(given))
    raise InputError(
        f"The search space of {name!r} is {given!r}. Give a list of choices, (low, high), "
        "(low, high, 'log'), or a distribution of SciPy or Optuna."
    )


def _is_range(given: tuple[Any, ...]) -> bool:
    ends = [end for end in given[:2] if isinstance(end, Real) and not isinstance(end, bool)]
    return len(ends) == 2 and given[2:] in ((), ("log",))


def _scipy_range(distribution: Any) -> Range:
    """Its support, with any endless tail cut; on a log scale if its median lies far to the left."""
    ends = np.array(distribution.support(), float)
    low, high = np.where(np.isfinite(ends), ends, distribution.ppf([0.005, 0.995])).tolist()
    log = bool(low > 0 and distribution.median() < low + (high - low) / 4)
    return (
        Range(int(low), int(high), log) if hasattr(distribution, "pmf") else Range(low, high, log)
    )


def _checked(name: str, span: Range) -> Range:
    if not -math.inf < span.low <= span.high < math.inf or (span.log and span.low <= 0):
        raise InputError(
            f"The range of {name!r} runs from {span.low} to {span.high}. Give the lower end "
            "first, and both above 0 for a log scale."
        )
    return span

"""What every metric reports, so that one routine can put an interval on any of them."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Literal

import numpy as np

from heldout.numeric import Array

Scale = Literal["proportion", "share", "f1", "macro_f1", "correlation", "loss", "r2"]
"""The range that a metric lives in. A proportion, unlike other shares, is one count of another."""

THIN_CLASS = 6


class Cells:
    """Sets of rows that a metric cannot tell apart, so that it works on each set once."""

    def __init__(self, count: Array, truth: Callable[[], Array], find: Callable[[], Array]) -> None:
        self.count = count
        self.truth = truth
        self._find = find

    @cached_property
    def of_row(self) -> Array:
        return self._find()

    def mass(self, weight: Array | None) -> Array:
        """The weight in each cell."""
        return self.count if weight is None else np.bincount(self.of_row, weight, len(self.count))


class Field:
    """A number for every row: held once a cell, or once a row if there are no cells.

    It may be given as a function that yields it in chunks. With millions of rows, getting fresh
    memory for a whole array takes longer than the arithmetic, and a variance does not need one.
    """

    def __init__(
        self, source: Array | Callable[[], Iterator[Array]], cells: Cells | None = None
    ) -> None:
        self._source = source
        self.cells = cells

    @cached_property
    def values(self) -> Array:
        source = self._source
        return source if isinstance(source, np.ndarray) else np.concatenate(list(source()))

    def chunks(self) -> Iterator[tuple[slice, Array]]:
        start, source = 0, self._source
        for chunk in [source] if isinstance(source, np.ndarray) else source():
            yield slice(start, start + len(chunk)), chunk
            start += len(chunk)

    def by_row(self) -> Array:
        return self.values if self.cells is None else self.values[self.cells.of_row]


class Measured:
    """A metric's value, and on demand how each row bears on it.

    A row's `slope` is how much the value falls without that row, for each unit of its weight.
    Its `stake` is how much it could matter, whatever was predicted: nothing for a negative row
    in recall, much for a rare row in balanced accuracy. With no stake, all rows matter alike.
    A loss may have a `ceiling`, and `miss` is what a row of the wrong class typically costs.
    A `capped` share cannot show its own variance, as when one of its classes is thin, and is never
    taken to be surer than a proportion of its rows.
    """

    def __init__(
        self,
        value: float,
        scale: Scale,
        slope: Callable[[], Field],
        stake: Callable[[], Field | None] = lambda: None,
        ceiling: float = np.inf,
        miss: float = 0.0,
        capped: bool = False,
    ) -> None:
        self.value = float(value)
        self.scale = scale
        self.ceiling = ceiling
        self.miss = miss
        self.capped = capped
        self._slope = slope
        self._stake = stake

    @cached_property
    def slope(self) -> Field:
        return self._slope()

    @cached_property
    def stake(self) -> Field | None:
        return self._stake()


def less_a_row(mass: Array | float, row_weight: float) -> Array:
    """A total without one row: as a divisor, it turns a derivative into a jackknife step."""
    return np.maximum(mass - row_weight, mass / 2)


def dot(first: Array, second: Array) -> float:
    """`@` would wake BLAS's threads, which costs more than the product on a busy machine."""
    return float(np.einsum("i,i", first, second))


def without_dust(difference: float) -> float:
    """Of two numbers near 1. What rounding alone leaves would be shown as 4.44e-16, not as 0."""
    return difference if abs(difference) > 1e-14 else 0.0


def inverse(values: Array) -> Array:
    """One over each value, and 0 for 0."""
    result: Array = np.divide(1.0, values, out=np.zeros(len(values)), where=values > 0)
    return result

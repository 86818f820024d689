"""What every metric reports, so that one routine can put an interval on any of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from heldout.scoring.inputs import Array

Scale = Literal["proportion", "share", "f1", "macro_f1", "correlation", "loss", "r2"]
"""The range that a metric lives in. A proportion, unlike other shares, is one count of another."""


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


@dataclass(frozen=True)
class Field:
    """A number for every row: held once a cell, or once a row if there are no cells."""

    values: Array
    cells: Cells | None = None

    def by_row(self) -> Array:
        return self.values if self.cells is None else self.values[self.cells.of_row]


class Measured:
    """A metric's value, and on demand how each row bears on it.

    A row's `slope` is how much the value falls without that row, for each unit of its weight.
    Its `stake` is how much it could matter, whatever was predicted: nothing for a negative row
    in recall, much for a rare row in balanced accuracy. With no stake, all rows matter alike.
    """

    def __init__(
        self,
        value: float,
        scale: Scale,
        slope: Callable[[], Field],
        stake: Callable[[], Field | None] = lambda: None,
        ceiling: float = np.inf,
    ) -> None:
        self.value = float(value)
        self.scale = scale
        self.ceiling = ceiling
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


def inverse(values: Array) -> Array:
    """One over each value, and 0 for 0."""
    result: Array = np.divide(1.0, values, out=np.zeros(len(values)), where=values > 0)
    return result

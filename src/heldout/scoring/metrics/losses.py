"""Metrics that are a mean of each row's loss, or a function of such means."""

from collections.abc import Callable

import numpy as np

from heldout.numeric import Array, blocks
from heldout.scoring.metrics.influence import Field, Measured, dot, less_a_row, without_dust

OfRows = Callable[[slice], Array]

_EPSILON = float(np.finfo(np.float64).eps)
_MISS_CHANCE = 0.25
"""The probability that a model gives the true class when it misses, as a rule of thumb."""


class Losses:
    """Weighted means over one set of rows, taken a span of rows at a time."""

    def __init__(self, rows: int, weight: Array | None, row_weight: float) -> None:
        self._rows, self._weight = rows, weight
        self._total = float(rows if weight is None else weight.sum())
        self._step = float(less_a_row(self._total, row_weight))

    def mean_loss(self, loss: OfRows, ceiling: float = np.inf, miss: float = 0) -> Measured:
        value = self._mean(loss)
        return Measured(value, "loss", lambda: self._slope(loss, value), ceiling=ceiling, miss=miss)

    def log_loss(self, chance_of_truth: OfRows) -> Measured:
        def loss(rows: slice) -> Array:
            return np.asarray(-np.log(chance_of_truth(rows).clip(_EPSILON, 1 - _EPSILON)))

        return self.mean_loss(loss, miss=-np.log(_MISS_CHANCE))

    def brier(self, loss: OfRows, ceiling: float) -> Measured:
        return self.mean_loss(loss, ceiling, miss=ceiling * (1 - _MISS_CHANCE) ** 2)

    def rmse(self, error: OfRows) -> Measured:
        squares = _squared(error)
        mean = self._mean(squares)
        return Measured(mean**0.5, "loss", lambda: self._slope(squares, mean, 2 * mean**0.5 or 1))

    def r2(self, error: OfRows, truth: Array) -> Measured:
        centre = self._mean(lambda rows: truth[rows])
        squares, spread = _squared(error), _squared(lambda rows: truth[rows] - centre)
        variance = self._mean(spread)
        ratio = self._mean(squares) / variance

        def slope() -> Field:
            return self._slope(lambda rows: ratio * spread(rows) - squares(rows), 0, variance)

        return Measured(without_dust(1 - ratio), "r2", slope)

    def _mean(self, values: OfRows) -> float:
        weight = self._weight
        sums = (
            float(values(rows).sum()) if weight is None else dot(values(rows), weight[rows])
            for rows in blocks(self._rows)
        )
        return sum(sums) / self._total

    def _slope(self, loss: OfRows, mean: float, divisor: float = 1) -> Field:
        factor = 1 / (self._step * divisor)
        return Field(lambda: ((loss(rows) - mean) * factor for rows in blocks(self._rows)))


def _squared(values: OfRows) -> OfRows:
    return lambda rows: np.square(values(rows))

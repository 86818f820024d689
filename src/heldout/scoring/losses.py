"""Metrics that are a mean of each row's loss, or a function of such means."""

import numpy as np

from heldout.scoring.influence import Field, Measured, less_a_row
from heldout.scoring.inputs import Array

_EPSILON = float(np.finfo(np.float64).eps)


class Losses:
    """Weighted means over one set of rows. The methods may overwrite the arrays they are given."""

    def __init__(self, rows: int, weight: Array | None, row_weight: float) -> None:
        self._weight = weight
        self._total = float(rows if weight is None else weight.sum())
        self._step = float(less_a_row(self._total, row_weight))

    def mean(self, values: Array) -> float:
        return float(values.sum() if self._weight is None else values @ self._weight) / self._total

    def mean_loss(self, loss: Array, ceiling: float = np.inf) -> Measured:
        value = self.mean(loss)
        return Measured(value, "loss", lambda: self._slope(loss, value, 1), ceiling=ceiling)

    def log_loss(self, chance_of_truth: Array) -> Measured:
        loss = np.clip(chance_of_truth, _EPSILON, 1 - _EPSILON, out=chance_of_truth)
        return self.mean_loss(np.negative(np.log(loss, out=loss), out=loss))

    def rmse(self, error: Array) -> Measured:
        squares = np.square(error, out=error)
        mean = self.mean(squares)
        value = mean**0.5
        return Measured(value, "loss", lambda: self._slope(squares, mean, 2 * value or 1))

    def r2(self, error: Array, truth: Array) -> Measured:
        squares, spread = np.square(error, out=error), np.square(truth - self.mean(truth))
        variance = self.mean(spread)
        ratio = self.mean(squares) / variance
        return Measured(1 - ratio, "r2", lambda: self._slope(ratio * spread - squares, 0, variance))

    def _slope(self, loss: Array, mean: float, divisor: float) -> Field:
        loss -= mean
        loss *= 1 / (self._step * divisor)
        return Field(loss)

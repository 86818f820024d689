"""The confusion matrix, and the metrics that follow from its counts."""

import numpy as np

from heldout.numeric import Array
from heldout.scoring.metrics.influence import (
    THIN_CLASS,
    Cells,
    Field,
    Measured,
    Scale,
    inverse,
    less_a_row,
    without_dust,
)
from heldout.tables.coding import tally

_ALWAYS_DENSE = 1 << 16


class Confusion:
    """The weight in each cell (true class, predicted class), and each class's totals."""

    def __init__(
        self, truth: Array, predicted: Array, classes: int, weight: Array | None, row_weight: float
    ) -> None:
        pairs, count, of_row = _pairs(truth, predicted, classes)
        self.classes = classes
        self.row_weight = row_weight
        self.truth, self.predicted = np.divmod(pairs, classes)
        self.right = self.truth == self.predicted
        self.cells = Cells(count, lambda: self.truth, lambda: of_row.astype(np.intp, copy=False))
        self.mass = self.cells.mass(weight)
        self.true_total = np.bincount(self.truth, self.mass, classes)
        self.predicted_total = np.bincount(self.predicted, self.mass, classes)
        self.hits = np.bincount(self.truth, self.mass * self.right, classes)
        self.total = float(self.true_total.sum())

    def matrix(self) -> Array:
        matrix = np.zeros((self.classes, self.classes), self.mass.dtype)
        matrix[self.truth, self.predicted] = self.mass
        return matrix

    def accuracy(self) -> Measured:
        value = self.hits.sum() / self.total
        step = less_a_row(self.total, self.row_weight)
        return Measured(value, "proportion", lambda: Field((self.right - value) / step, self.cells))

    def hit_rate(self, averaged: Array, of_truth: float, scale: Scale) -> Measured:
        """Recall (`of_truth` 1), precision (0) or F1 (a half), as a mean over marked classes."""
        of_predicted = 1 - of_truth
        divisor = of_truth * self.true_total + of_predicted * self.predicted_total
        rates = self.hits / np.where(divisor > 0, divisor, 1)
        portion = averaged / averaged.sum()

        def slope() -> Field:
            step = portion * inverse(less_a_row(divisor, self.row_weight))
            falls = of_truth * (step * rates)[self.truth]
            falls += of_predicted * (step * rates)[self.predicted]
            return Field(self.right * step[self.truth] - falls, self.cells)

        def stake() -> Field:
            if of_truth in (0, 1):
                side = self.truth if of_truth else self.predicted
                return Field((portion * inverse(divisor))[side], self.cells)
            each = portion * inverse(self.true_total + self.predicted_total - self.hits)
            return Field(each[self.truth] + ~self.right * each[self.predicted], self.cells)

        thin = bool(divisor[averaged].min() < THIN_CLASS * self.row_weight)
        capped = thin or self._seldom_found(averaged)
        return Measured(rates[averaged].mean(), scale, slope, stake, capped=capped)

    def _seldom_found(self, classes: Array) -> bool:
        """A class with hardly a hit shows no variance, however unsure its rate is."""
        return bool(self.hits[classes].min() < THIN_CLASS / 2 * self.row_weight)

    def mcc(self) -> Measured:
        true, said = self.true_total / self.total, self.predicted_total / self.total
        true_spread, said_spread = true @ (1 - true), said @ (1 - said)
        right, root = self.hits.sum() / self.total, float(np.sqrt(true_spread * said_spread))
        value = without_dust(float(right - true @ said)) / root
        rarity = (1 - true[self.truth]) / true_spread + (1 - said[self.predicted]) / said_spread

        def slope() -> Field:
            covariance = self.right + right - said[self.truth] - true[self.predicted]
            step = less_a_row(self.total, self.row_weight)
            return Field((covariance / root - value * rarity) / step, self.cells)

        stake = Field(rarity, self.cells)
        capped = self.classes == 2 and self._seldom_found(true > 0)
        return Measured(min(max(value, -1), 1), "correlation", slope, lambda: stake, capped=capped)


def _pairs(truth: Array, predicted: Array, classes: int) -> tuple[Array, Array, Array]:
    """The cells' numbers, their counts, and each row's cell. With many classes, no empty cells."""
    if classes == 2:
        code = (truth == 1).view(np.uint8) * np.uint8(2) + (predicted == 1).view(np.uint8)
        return np.arange(4), tally(code, 4), code
    code = truth.astype(np.intp) * classes + predicted
    if classes**2 <= max(len(code), _ALWAYS_DENSE):
        return np.arange(classes**2), np.bincount(code, minlength=classes**2), code
    pairs, of_row, count = np.unique(code, return_inverse=True, return_counts=True)
    return pairs, count, of_row

"""Rows in order of probability, sorted once for ROC AUC, average precision and every curve."""

from functools import cached_property

import numpy as np

from heldout.scoring.influence import Cells, Field, Measured, less_a_row
from heldout.scoring.inputs import Array

_ONE = np.uint64(1)
_TOP = np.uint64(1 << 62)
"""Above the bits of any probability."""


class Ranking:
    """One class against the rest.

    A *level* is a probability that some positive row has. Each level, from the highest down, has
    three cells: the negatives since the level before, those tied with it, and its positives. One
    last level holds only the negatives below all positives.
    """

    def __init__(
        self,
        is_positive: Array,
        probability: Array,
        weight: Array | None = None,
        row_weight: float = 1.0,
        positive: int = 1,
    ) -> None:
        self._is_positive, self._probability = is_positive, probability
        self._weight, self._row_weight = weight, row_weight
        self._keys = _keys(probability, is_positive)
        self._keys.sort()
        self._positive_at = np.flatnonzero(self._keys.astype(np.uint8) & 1 == 1)
        count, self._level_ends = _cell_counts(self._keys, self._positive_at)
        kinds = np.array([1 - positive, 1 - positive, positive], np.int8)
        self.cells = Cells(count.ravel(), lambda: kinds.repeat(count.shape[1]), self._cell_of_row)
        between, self._tied, self._found = self.cells.mass(weight).reshape(3, -1)
        self.true_positives = np.cumsum(self._found)
        self.false_positives = np.cumsum(between + self._tied)
        self.positives = float(self.true_positives[-1])
        self.negatives = float(self.false_positives[-1])

    def roc_auc(self) -> Measured:
        above = self._tied * -0.5
        above += self.false_positives
        wrong = float(self._found @ above) / (self.positives * self.negatives)

        def slope() -> Field:
            slopes = np.empty((3, len(above)))
            per_negative = 1 / (self.positives * less_a_row(self.negatives, self._row_weight))
            per_positive = 1 / (self.negatives * less_a_row(self.positives, self._row_weight))
            np.subtract(self.true_positives, (1 - wrong) * self.positives, out=slopes[1])
            np.subtract(slopes[1], self._found, out=slopes[0])
            slopes[1] += slopes[0]
            np.subtract(wrong * self.negatives, above, out=slopes[2])
            slopes *= np.array([[per_negative], [per_negative / 2], [per_positive]])
            return Field(slopes.ravel(), self.cells)

        stakes = (1 / self.negatives, 1 / self.positives)
        return Measured(max(1 - wrong, 0), "share", slope, lambda: self._by_side(*stakes))

    def average_precision(self) -> Measured:
        called = self.true_positives + self.false_positives
        precision = self.true_positives / called
        value = self._found @ precision / self.positives

        def slope() -> Field:
            # A row moves the precision of its own level and of every level below it.
            slopes = np.empty((3, len(called)))
            reach = np.divide(self._found, called, out=slopes[0])
            np.cumsum(reach[::-1], out=slopes[2, ::-1])
            reach *= precision
            np.cumsum(reach[::-1], out=slopes[1, ::-1])
            slopes[2] -= slopes[1]
            slopes[2] += precision
            slopes[2] -= value
            slopes[2] /= less_a_row(self.positives, self._row_weight)
            slopes[1] /= -self.positives
            slopes[0] = slopes[1]
            return Field(slopes.ravel(), self.cells)

        stakes = (0, 1 / self.positives)
        return Measured(min(value, 1), "share", slope, lambda: self._by_side(*stakes))

    def sorted_probability(self, places: Array | slice = slice(None)) -> Array:
        """The probabilities at these places, counted from the highest."""
        bits: Array = self._keys[places] >> _ONE
        return np.subtract(_TOP, bits, out=bits).view(np.float64)

    def rows_down_to(self, thresholds: Array) -> Array:
        """How many rows have at least each probability."""
        return self._keys.searchsorted(_keys(thresholds, np.True_), side="right")

    def totals_of_first(self, rows: Array) -> tuple[Array, Array]:
        """The positive and the negative weight among this many of the highest rows."""
        positives = self._positive_at.searchsorted(rows)
        if self._weight is None:
            return positives, rows - positives
        weight, is_positive = self.sorted_weight(), self._is_positive[self._order]
        found, false = (np.append(0, weight[side].cumsum()) for side in (is_positive, ~is_positive))
        return found[positives], false[rows - positives]

    def sorted_weight(self) -> Array:
        return np.ones(len(self)) if self._weight is None else self._weight[self._order]

    @property
    def level_ends(self) -> Array:
        """The place of the last row of each level."""
        return self._level_ends

    def __len__(self) -> int:
        return len(self._keys)

    @cached_property
    def _order(self) -> Array:
        return _keys(self._probability, self._is_positive).argsort()

    def _cell_of_row(self) -> Array:
        in_order = np.arange(len(self.cells.count)).reshape(3, -1).T.ravel()
        of_row = np.empty(len(self), np.intp)
        of_row[self._order] = in_order.repeat(self.cells.count[in_order].astype(np.intp))
        return of_row

    def _by_side(self, negative: float, positive: float) -> Field:
        count = np.array([len(self) - len(self._positive_at), len(self._positive_at)])
        sides = Cells(count, lambda: np.arange(2), lambda: self._is_positive.view(np.uint8))
        return Field(np.array([negative, positive]), sides)


def _keys(probability: Array, is_positive: Array | np.bool_) -> Array:
    """Integers that sort by falling probability, negatives first, with the label as last bit.

    Sorting these is several times faster than an argsort. The shift drops the sign of -0.0.
    """
    keys: Array = np.asarray(probability, np.float64).view(np.uint64) << _ONE
    np.subtract(_TOP << _ONE, keys, out=keys)
    keys |= is_positive
    return keys


def _cell_counts(keys: Array, positive_at: Array) -> tuple[Array, Array]:
    """The rows in each cell, in three lines with a column for each level; and the levels' ends."""
    positive_keys = keys[positive_at]
    repeated = positive_keys[1:] == positive_keys[:-1]
    starts = ends = positive_at
    if repeated.any():
        starts, ends = (
            positive_at[np.append(True, ~repeated)],
            positive_at[np.append(~repeated, True)],
        )
        positive_keys = keys[starts]
    count = np.zeros((3, len(starts) + 1))
    count[0, :-1], count[0, -1] = starts, len(keys)
    count[0, 1:] -= ends + 1
    np.subtract(ends, starts - 1, out=count[2, :-1])
    positive_keys -= _ONE
    tied = np.flatnonzero(keys[starts - 1] == positive_keys)
    count[1, tied] = starts[tied] - keys.searchsorted(positive_keys[tied])
    count[0, tied] -= count[1, tied]
    return count, ends

"""Rows in order of probability, sorted once for ROC AUC, average precision and every curve."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import product

import numpy as np

from heldout.numeric import Array, blocks
from heldout.scoring.metrics.influence import Cells, Field, Measured, dot, less_a_row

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
        count, self.level_ends = _cell_counts(self._keys, self._positive_at)
        kinds = np.array([1 - positive, 1 - positive, positive], np.int8)
        self.cells = Cells(count.ravel(), lambda: kinds.repeat(count.shape[1]), self._cell_of_row)
        between, self._tied, self._found = self.cells.mass(weight).reshape(3, -1)
        self.true_positives = np.cumsum(self._found, dtype=self._found.dtype)
        negatives = between + self._tied
        self.false_positives = np.cumsum(negatives, out=negatives)
        self.positives = float(self.true_positives[-1])
        self.negatives = float(self.false_positives[-1])

    def roc_auc(self) -> Measured:
        def negatives_above(levels: slice) -> Array:
            return np.asarray(self.false_positives[levels] - 0.5 * self._tied[levels])

        wrong = self._over_positives(negatives_above) / self.negatives

        def slopes() -> Iterator[Array]:
            per_negative = 1 / (self.positives * less_a_row(self.negatives, self._row_weight))
            per_positive = 1 / (self.negatives * less_a_row(self.positives, self._row_weight))
            for own_level, levels in product((1.0, 0.5), self._blocks()):
                above = self.true_positives[levels] - own_level * self._found[levels]
                yield (above - (1 - wrong) * self.positives) * per_negative
            for levels in self._blocks():
                yield (wrong * self.negatives - negatives_above(levels)) * per_positive

        return self._measured(1 - wrong, slopes, 1 / self.negatives, capped=False)

    def average_precision(self) -> Measured:
        def called(levels: slice) -> Array:
            return np.asarray(self.true_positives[levels] + self.false_positives[levels], float)

        def precision(levels: slice) -> Array:
            return np.asarray(self.true_positives[levels] / called(levels))

        def reach(levels: slice) -> Array:
            return np.asarray(self._found[levels] / less_a_row(called(levels), self._row_weight))

        value = self._over_positives(precision)

        def slopes() -> Iterator[Array]:
            # A row moves the precision of its own level and of every level below it.
            falls = self._from_below(lambda at: reach(at) * precision(at) / -self.positives)
            yield from falls * 2
            rises = self._from_below(lambda at: reach(at) * (1 - precision(at)))
            step = less_a_row(self.positives, self._row_weight)
            for levels, rise in zip(self._blocks(), rises, strict=True):
                yield (rise + precision(levels) - value) / step

        # One heavy negative near the top would move it far, and such rows are seldom drawn.
        return self._measured(value, slopes, 0, capped=self._weight is not None)

    def sorted_probability(self, places: Array | slice) -> Array:
        """The probabilities at these places, counted from the highest."""
        bits: Array = self._keys[places] >> _ONE
        return np.subtract(_TOP, bits, out=bits).view(np.float64)

    def rows_down_to(self, thresholds: Array) -> Array:
        """How many rows have at least each probability."""
        return self._keys.searchsorted(_keys(thresholds, np.True_), side="right")

    def totals_of_first(self, rows: Array) -> tuple[Array, Array]:
        """The positive and the negative weight among this many of the highest rows."""
        positives = self._positive_at.searchsorted(rows)
        if (weight := self.sorted_weight()) is None:
            return positives, rows - positives
        is_positive = self._is_positive[self._order]
        found, false = (np.append(0, weight[side].cumsum()) for side in (is_positive, ~is_positive))
        return found[positives], false[rows - positives]

    def sorted_weight(self) -> Array | None:
        return None if self._weight is None else self._weight[self._order]

    def __len__(self) -> int:
        return len(self._keys)

    @cached_property
    def _order(self) -> Array:
        return _keys(self._probability, self._is_positive).argsort()

    def _cell_of_row(self) -> Array:
        in_order = np.arange(len(self.cells.count)).reshape(3, -1).T.ravel()
        of_row = np.empty(len(self), np.intp)
        of_row[self._order] = in_order.repeat(self.cells.count[in_order])
        return of_row

    def _blocks(self) -> Iterator[slice]:
        return blocks(len(self._found))

    def _over_positives(self, values: Callable[[slice], Array]) -> float:
        return sum(dot(self._found[at], values(at)) for at in self._blocks()) / self.positives

    def _from_below(self, values: Callable[[slice], Array]) -> list[Array]:
        """Each level's sum over itself and the levels below it, a span at a time."""
        sums, below = [], 0.0
        for levels in reversed(list(self._blocks())):
            sums.append(values(levels)[::-1].cumsum()[::-1] + below)
            below = sums[-1][0]
        return sums[::-1]

    def _measured(
        self,
        value: float,
        slopes: Callable[[], Iterator[Array]],
        negative_stake: float,
        capped: bool,
    ) -> Measured:
        count = np.array([len(self) - len(self._positive_at), len(self._positive_at)])
        sides = Cells(count, lambda: np.arange(2), lambda: self._is_positive.view(np.uint8))
        stake = Field(np.array([negative_stake, 1 / self.positives]), sides)
        value = min(max(value, 0), 1)
        return Measured(
            value, "share", lambda: Field(slopes, self.cells), lambda: stake, capped=capped
        )


def _keys(probability: Array, is_positive: Array | np.bool_) -> Array:
    """Integers that sort by falling probability, negatives first, with the label as last bit.

    Sorting these is several times faster than an argsort. The shift drops the sign of -0.0.
    """
    keys: Array = np.asarray(probability, np.float64).view(np.uint64) << _ONE
    np.subtract(_TOP << _ONE, keys, out=keys)
    keys |= is_positive
    return keys


def _cell_counts(keys: Array, positive_at: Array) -> tuple[Array, Array]:
    """The rows in each cell, as three lines with a column a level; and each level's last place."""
    levels = keys[positive_at]
    distinct = levels[1:] != levels[:-1]
    starts = ends = positive_at
    if not distinct.all():
        starts, ends = (
            positive_at[np.append(*pair)] for pair in ((True, distinct), (distinct, True))
        )
        levels = keys[starts]
    count = np.zeros((3, len(starts) + 1), np.int32 if len(keys) < 2**31 else np.int64)
    between, tied, found = count
    between[:-1], between[-1] = starts, len(keys)
    between[1:] -= ends
    between[1:] -= 1
    for span in blocks(len(starts)):
        found[:-1][span] = ends[span] - starts[span] + 1
        as_negative = levels[span] - _ONE
        ties = np.flatnonzero(keys[starts[span] - 1] == as_negative)
        tied[span][ties] = starts[span][ties] - keys.searchsorted(as_negative[ties])
    between -= tied
    return count, ends

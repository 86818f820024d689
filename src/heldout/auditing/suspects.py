"""Screen every column for how much of the target it gives away alone. No model is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.auditing.distances import Floats, as_floats
from heldout.auditing.sample import Sample, Split
from heldout.tables.arrays import factorize

_MOST_CLASSES = 6
_COARSE_BINS = 12
_ROWS_A_FINE_BIN = 12


@dataclass(frozen=True)
class Screen:
    """Predicts each fold from the mean outcome of like values in the other folds."""

    outcomes: Floats
    fold: NDArray[np.intp]

    @classmethod
    def of(cls, sample: Sample, folds: Sequence[Split]) -> "Screen":
        fold = np.zeros(len(sample), np.intp)
        for number, (_, held) in enumerate(folds):
            fold[held] = number
        outcomes = sample.outcomes(_MOST_CLASSES)
        centred = outcomes - outcomes.mean(axis=0)
        return cls(centred / (np.sqrt((centred**2).sum()) or 1.0), fold)

    def error(self, values: pl.Series) -> float:
        """The share of the target's variance that this column leaves unexplained."""
        if values.dtype != pl.String:
            return self.error_of_numbers(as_floats(values))
        codes = factorize(values)[0]
        by_order = self.error_of_numbers(in_order(values)) if is_naming(values) else 1.0
        return min(self.error_of_codes(codes + 1), by_order)

    def error_of_numbers(self, numbers: Floats) -> float:
        missing = np.isnan(numbers)
        order = np.argsort(numbers)
        ordered = numbers[order]
        starts = np.r_[True, ordered[1:] != ordered[:-1]]
        # Equal values share the rank of the first, so that no bin cuts between them.
        ranks = np.empty(len(numbers), np.intp)
        ranks[order] = np.maximum.accumulate(np.where(starts, np.arange(len(numbers)), 0))
        widths = {len(numbers) // _COARSE_BINS + 1, _ROWS_A_FINE_BIN}
        return min(self.error_of_codes(np.where(missing, 0, ranks // w + 1)) for w in widths)

    def error_of_codes(self, codes: NDArray[np.integer]) -> float:
        folds = int(self.fold.max()) + 1
        cells, size = codes * folds + self.fold, (int(codes.max()) + 1) * folds
        own_rows = np.bincount(cells, minlength=size).reshape(-1, folds)
        # The small addition draws the means of rare values towards the overall mean.
        other_rows = own_rows.sum(axis=1, keepdims=True) - own_rows + 0.1
        explained = 0.0
        for outcome in self.outcomes.T:
            own = np.bincount(cells, outcome, size).reshape(-1, folds)
            predicted = (own.sum(axis=1, keepdims=True) - own) / other_rows
            explained += float((2 * predicted * own - own_rows * predicted**2).sum())
        return max(1 - explained, 0.0)


def is_naming(values: pl.Series) -> bool:
    """Whether these are texts such as `P0017`: nearly all different, numbered, one word each."""
    if values.dtype != pl.String or values.n_unique() <= 0.9 * len(values):
        return False
    return bool(values.str.contains(r"^\S*\d\S*$").all())


def is_numbering(values: pl.Series, rows: int) -> bool:
    """Whole numbers that never repeat, and leave few gaps in a table of so many rows."""
    if values.dtype != pl.Float64 or values.has_nulls() or values.n_unique() < len(values):
        return False
    numbers = values.to_numpy()
    return bool((numbers == np.round(numbers)).all() and np.ptp(numbers) <= 5 * rows)


def in_order(values: pl.Series) -> Floats:
    """Each text's place in an order in which `P9` comes before `P10`."""
    padded = values.str.pad_start(int(values.str.len_chars().max() or 0))  # type: ignore[arg-type]
    return as_floats(padded.rank("dense"))

"""How much of the target each column gives away alone. No model is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.auditing.columns import as_lines, column, in_blocks, in_order, is_naming
from heldout.numeric import Floats
from heldout.tables.arrays import factorize

_COARSE_BINS = 12
_ROWS_A_FINE_BIN = 12


@dataclass(frozen=True)
class Screen:
    """Predicts each row from the mean outcome of like values in the other folds.

    An error is the share of the target's variance that is left unexplained. `outcomes` are
    centred, and their squares add up to 1.
    """

    outcomes: Floats
    fold: NDArray[np.intp]

    def errors(self, frame: pl.DataFrame, names: Sequence[str]) -> dict[str, float]:
        texts = {name for name in names if frame[name].dtype == pl.String}
        errors = {name: self._error_of_texts(column(frame, name)) for name in texts}
        for block in in_blocks([name for name in names if name not in texts], len(frame)):
            errors.update(zip(block, self.of_numbers(as_lines(frame, block)).tolist(), strict=True))
        return errors

    def of_numbers(self, lines: Floats) -> Floats:
        """The error of each line, in coarse bins or in fine ones."""
        rows = lines.shape[1]
        # Infinity sorts faster than NaN does.
        order = np.argsort(np.where(np.isnan(lines), np.inf, lines))
        ordered = np.take_along_axis(lines, order, axis=1)
        # Equal values share the rank of the first, so that no bin cuts between them.
        ranks = np.zeros(lines.shape, np.int32)
        ranks[:, 1:] = (ordered[:, 1:] != ordered[:, :-1]) * np.arange(1, rows, dtype=np.int32)
        ranks = np.maximum.accumulate(ranks, axis=1)
        bins = (
            np.where(np.isnan(ordered), 0, ranks // width + 1)
            for width in (rows // _COARSE_BINS + 1, _ROWS_A_FINE_BIN)
        )
        return np.asarray(np.minimum(*(self._errors(codes, order) for codes in bins)))

    def of_codes(self, codes: NDArray[np.integer]) -> float:
        return float(self._errors(codes[None], np.arange(len(codes))[None])[0])

    def _error_of_texts(self, values: pl.Series) -> float:
        by_order = self.of_numbers(in_order(values)[None])[0] if is_naming(values) else 1.0
        return min(self.of_codes(factorize(values)[0] + 1), float(by_order))

    def _errors(self, codes: NDArray[np.integer], rows: NDArray[np.intp]) -> Floats:
        """The error of each line of codes. `rows` says which row each code belongs to."""
        folds, lines, levels = int(self.fold.max()) + 1, len(codes), int(codes.max()) + 1
        cells = (self.fold * lines * levels)[rows] + levels * np.arange(lines)[:, None] + codes

        def totals(weights: Floats | None) -> Floats:
            sums = np.bincount(cells.ravel(), weights, folds * lines * levels)
            return np.asarray(sums, np.float64).reshape(folds, lines, levels)

        own_rows = totals(None)
        # The small addition draws the means of rare values towards the overall mean.
        other_rows = own_rows.sum(axis=0) - own_rows + 0.1
        errors = np.ones(lines)
        for outcome in self.outcomes.T:
            own = totals(outcome[rows.ravel()])
            predicted = (own.sum(axis=0) - own) / other_rows
            errors -= (predicted * (2 * own - own_rows * predicted)).sum(axis=(0, 2))
        return np.maximum(errors, 0)

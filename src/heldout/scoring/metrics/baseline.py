"""The trivial baseline, measured on one row a class when it says the same for every row."""

import numpy as np

from heldout.numeric import Array
from heldout.phrases import Phrase
from heldout.scoring.inputs import Predictions, commonest_class, constant_predictions
from heldout.scoring.metrics.influence import Field, Measured
from heldout.scoring.metrics.measures import Outcome, measure
from heldout.scoring.metrics.sample import Sample


class Baseline:
    """What a model must beat on a sample. Without predictions, it is fitted to the sample."""

    def __init__(self, scored: Sample, predictions: Predictions | None) -> None:
        target, rows = scored.target, len(scored.truth)
        if predictions is None and target.classes:
            predictions = commonest_class(scored.class_totals, rows)
        elif predictions is None:
            predictions = constant_predictions(target, scored.truth, rows, scored.weight)
        self.sample = Sample(target, scored.truth, predictions, scored.weight)
        self._scored = scored
        arrays = (predictions.predicted, predictions.probability)
        self.by_class = bool(target.classes) and all(map(_is_constant, arrays))
        self._short = self._one_row_a_class() if self.by_class else self.sample

    def guess(self) -> str | None:
        """The class that is always guessed, if there is one."""
        return self.sample.target.classes[self._short.predicted[0]] if self.by_class else None

    def measure(self, name: str) -> Outcome:
        short = measure(name, self._short)
        if isinstance(short, Phrase) or not self.by_class:
            return short
        return Measured(
            short.value,
            short.scale,
            lambda: self._by_class(short.slope),
            lambda: short.stake and self._by_class(short.stake),
            short.ceiling,
            short.miss,
            short.capped,
        )

    def _one_row_a_class(self) -> Sample:
        scored = self._scored
        present = np.flatnonzero(scored.class_totals)
        predictions = self.sample.predictions.take(np.zeros(len(present), np.intp))
        totals = scored.class_totals[present].astype(np.float64)
        return Sample(scored.target, present, predictions, totals, row_weight=scored.row_weight)

    def _by_class(self, short: Field) -> Field:
        values = np.zeros(len(self._scored.class_totals))
        values[self._short.truth] = short.by_row()
        return Field(values, self._scored.class_cells)


def _is_constant(values: Array | None) -> bool:
    return values is None or values.strides[0] == 0 or bool((values == values[0]).all())

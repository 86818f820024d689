"""One model's predictions beside the truth, with the work that its metrics share done once."""

from functools import cached_property

import numpy as np

from heldout.errors import InputError
from heldout.numeric import Array
from heldout.scoring.inputs import Predictions, positive_code
from heldout.scoring.metrics.confusion import Confusion
from heldout.scoring.metrics.influence import Cells
from heldout.scoring.metrics.losses import Losses
from heldout.scoring.metrics.ranking import Ranking
from heldout.tables.coding import tally
from heldout.tables.target import Target

DEFAULT_THRESHOLD = 0.5


class Sample:
    """Weights, if there are any, are above zero. `row_weight` is that of an average row."""

    def __init__(
        self,
        target: Target,
        truth: Array,
        predictions: Predictions,
        weight: Array | None = None,
        threshold: float | None = None,
        row_weight: float | None = None,
    ) -> None:
        self.target = target
        self.truth = truth
        self.predictions = predictions
        self.weight = weight
        self.threshold = threshold
        self.row_weight = row_weight or (1.0 if weight is None else float(weight.mean()))
        self.binary = target.task == "binary"
        self.positive = positive_code(target)
        self.losses = Losses(len(truth), weight, self.row_weight)
        self._rankings: dict[int, Ranking] = {}

    @cached_property
    def is_positive(self) -> Array:
        return np.asarray(self.truth == self.positive)

    @cached_property
    def class_cells(self) -> Cells:
        classes = len(self.target.classes)
        return Cells(tally(self.truth, classes), lambda: np.arange(classes), lambda: self.truth)

    @cached_property
    def class_totals(self) -> Array:
        return self.class_cells.mass(self.weight)

    @cached_property
    def predicted(self) -> Array:
        """The classes or numbers predicted. A threshold overrules the classes that were given."""
        if self.predictions.predicted is not None and self.threshold is None:
            return self.predictions.predicted
        if not self.binary:
            return np.asarray(self.probability.argmax(axis=1))
        threshold = DEFAULT_THRESHOLD if self.threshold is None else self.threshold
        called = self.chance_of(self.positive) >= threshold
        return (called if self.positive else ~called).view(np.int8)

    @cached_property
    def probability(self) -> Array:
        if self.predictions.probability is None:
            raise InputError(
                "A threshold or a metric that was asked for needs probabilities, but there are "
                "only predicted classes. Give probabilities as well, or leave that option out."
            )
        return np.asarray(self.predictions.probability, np.float64)

    @cached_property
    def confusion(self) -> Confusion:
        classes = len(self.target.classes)
        return Confusion(self.truth, self.predicted, classes, self.weight, self.row_weight)

    def chance_of(self, code: int) -> Array:
        return self.probability if self.probability.ndim == 1 else self.probability[:, code]

    def chance_of_truth(self, rows: slice) -> Array:
        chances = self.probability[rows]
        if chances.ndim == 2:
            return np.asarray(chances[np.arange(len(chances)), self.truth[rows]])
        return np.asarray(abs(chances - ~self.is_positive[rows]))

    def error(self, rows: slice = slice(None)) -> Array:
        return np.subtract(self.truth[rows], self.predicted[rows], dtype=np.float64)

    def ranking(self, code: int) -> Ranking:
        if code not in self._rankings:
            members = self.is_positive if code == self.positive else self.truth == code
            self._rankings[code] = Ranking(
                members, self.chance_of(code), self.weight, self.row_weight, int(code > 0)
            )
        return self._rankings[code]

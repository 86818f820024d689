"""What is scored: a model's predictions, and how the rows hang together."""

from dataclasses import dataclass

import numpy as np

from heldout.numeric import Array
from heldout.tables.target import Target


@dataclass(frozen=True)
class Predictions:
    """`predicted` holds class codes or numbers; `probability` has a column for each class.

    A binary task may give the probability of the positive class alone, in one dimension.
    `ranked_by` is the class whose column ROC AUC sorts, if that is not the positive one's.
    """

    predicted: Array | None = None
    probability: Array | None = None
    ranked_by: int | None = None

    def take(self, rows: Array) -> "Predictions":
        predicted, probability = taken(self.predicted, rows), taken(self.probability, rows)
        return Predictions(predicted, probability, self.ranked_by)


@dataclass(frozen=True)
class Units:
    """Each row's group (a code from 0), time (a number or a date) and weight, where declared."""

    group: Array | None = None
    time: Array | None = None
    weight: Array | None = None

    def take(self, rows: Array) -> "Units":
        return Units(taken(self.group, rows), taken(self.time, rows), taken(self.weight, rows))


INDEPENDENT = Units()


def taken(values: Array | None, rows: Array) -> Array | None:
    return None if values is None else values[rows]


def positive_code(target: Target) -> int:
    return target.classes.index(target.positive) if target.positive is not None else 1


def constant_predictions(
    target: Target, training_truth: Array, rows: int, weight: Array | None = None
) -> Predictions:
    """The trivial baseline: the commonest class at the classes' shares, or the mean."""
    if target.task == "regression":
        return Predictions(np.broadcast_to(np.average(training_truth, weights=weight), rows))
    return commonest_class(np.bincount(training_truth, weight, len(target.classes)), rows)


def commonest_class(class_totals: Array, rows: int) -> Predictions:
    """Read-only views of one row, which take no memory however many rows there are."""
    shares = class_totals / class_totals.sum()
    return Predictions(
        np.broadcast_to(shares.argmax(), rows), np.broadcast_to(shares, (rows, len(shares)))
    )

"""Precision and recall for each class."""

from collections.abc import Callable

import numpy as np

from heldout.numeric import Array
from heldout.phrases import Phrase
from heldout.scoring.metrics.influence import Field, Measured, less_a_row
from heldout.scoring.metrics.measures import never_predicted, never_true
from heldout.scoring.metrics.sample import Sample
from heldout.scoring.results import ClassScore, Estimate
from heldout.scoring.uncertainty.design import Design
from heldout.scoring.uncertainty.intervals import judge, normal_point, wilson


def class_scores(sample: Sample, design: Design, confidence: float) -> list[ClassScore]:
    confusion, names = sample.confusion, sample.target.classes
    rows = sample.class_cells.count
    predicted = np.bincount(confusion.predicted, confusion.cells.count, len(names)).astype(int)

    def rates(side: Array, counts: Array, lacking: Callable[[str], Phrase]) -> list[Estimate]:
        found = (
            _binomial(confusion.hits, counts, confidence)
            if design.plain
            else _by_units(sample, side, counts, design, confidence)
        )
        return [
            found.get(at) or Estimate(None, reason=lacking(name)) for at, name in enumerate(names)
        ]

    precision = rates(sample.predicted, predicted, never_predicted)
    recall = rates(sample.truth, rows, never_true)
    columns = zip(names, rows.tolist(), predicted.tolist(), precision, recall, strict=True)
    return [ClassScore(*fields) for fields in columns]


def _binomial(hits: Array, counts: Array, confidence: float) -> dict[int, Estimate]:
    point = normal_point(confidence) ** 2
    return {
        code: Estimate(right / rows, *wilson(right / rows, point / rows))
        for code, (right, rows) in enumerate(zip(hits.tolist(), counts.tolist(), strict=True))
        if rows
    }


def _by_units(
    sample: Sample, side: Array, counts: Array, design: Design, confidence: float
) -> dict[int, Estimate]:
    """Each rate is the accuracy on the rows that have that class on one side."""
    right = sample.truth == sample.predicted
    order = side.astype(np.uint16).argsort(kind="stable")
    return {
        code: _accuracy(right[rows], design.take(rows), sample.row_weight, confidence)
        for code, rows in enumerate(np.split(order, counts.cumsum()[:-1]))
        if len(rows)
    }


def _accuracy(right: Array, design: Design, row_weight: float, confidence: float) -> Estimate:
    total = len(right) if design.weight is None else float(design.weight.sum())
    value = min(float(np.average(right, weights=design.weight)), 1)
    step = less_a_row(total, row_weight)
    measured = Measured(value, "proportion", lambda: Field((right - value) / step))
    return judge(measured, design, len(right), confidence).estimate

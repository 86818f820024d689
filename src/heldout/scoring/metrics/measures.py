"""Each metric by name: its value, or the reason why it has none."""

from collections.abc import Callable

import numpy as np

from heldout.numeric import Array
from heldout.phrases import Phrase, say
from heldout.scoring.metrics.influence import THIN_CLASS, Field, Measured, inverse
from heldout.scoring.metrics.ranking import Ranking
from heldout.scoring.metrics.sample import Sample

Outcome = Measured | Phrase


def measure(name: str, sample: Sample) -> Outcome:
    return _MEASURES[name](sample)


def never_predicted(label: str) -> Phrase:
    return say("No row is predicted to be {label}.", label=label)


def never_true(label: str) -> Phrase:
    return say("No row is truly {label}.", label=label)


def _one_class() -> Phrase:
    return say("All rows belong to one class.")


def _positive_only(sample: Sample) -> Array:
    return np.asarray(np.arange(2) == sample.positive)


def _seen(sample: Sample) -> Array:
    return np.asarray(sample.confusion.true_total + sample.confusion.predicted_total > 0)


def _precision(sample: Sample) -> Outcome:
    averaged = _positive_only(sample) if sample.binary else _seen(sample)
    lacking = averaged & (sample.confusion.predicted_total == 0)
    if lacking.any():
        return never_predicted(sample.target.classes[lacking.argmax()])
    return sample.confusion.hit_rate(averaged, 0, "proportion" if sample.binary else "share")


def _recall(sample: Sample) -> Outcome:
    if not sample.binary:
        return _balanced_accuracy(sample)
    if not sample.class_totals[sample.positive]:
        return never_true(sample.target.classes[sample.positive])
    return sample.confusion.hit_rate(_positive_only(sample), 1, "proportion")


def _balanced_accuracy(sample: Sample) -> Outcome:
    present = sample.class_totals > 0
    return sample.confusion.hit_rate(present, 1, "share") if present.sum() > 1 else _one_class()


def _f1(sample: Sample) -> Outcome:
    if not sample.binary:
        return _macro_f1(sample)
    if not _seen(sample)[sample.positive]:
        return never_true(sample.target.classes[sample.positive])
    return sample.confusion.hit_rate(_positive_only(sample), 0.5, "f1")


def _macro_f1(sample: Sample) -> Outcome:
    return sample.confusion.hit_rate(_seen(sample), 0.5, "macro_f1")


def _mcc(sample: Sample) -> Outcome:
    if np.count_nonzero(sample.class_totals) < 2:
        return _one_class()
    if np.count_nonzero(sample.confusion.predicted_total) < 2:
        return say("The same class is predicted for every row.")
    return sample.confusion.mcc()


def _ranked(
    sample: Sample, metric: Callable[[Ranking], Measured], of: int | None = None
) -> Outcome:
    """With several classes: the plain mean, over those present, of each against the rest."""
    present = np.flatnonzero(sample.class_totals).tolist()
    if len(present) < 2:
        return _one_class()
    if sample.binary:
        return metric(sample.ranking(sample.positive if of is None else of))

    def slope() -> Field:
        total = np.zeros(len(sample.truth))
        for code in present:
            total += metric(sample.ranking(code)).slope.by_row()
        return Field(total / len(present))

    value = np.mean([metric(sample.ranking(code)).value for code in present])
    capped = bool(sample.class_cells.count[present].min() < THIN_CLASS)
    totals = sample.class_totals
    stake = inverse(totals)
    if metric is Ranking.roc_auc:
        # As with two classes, a row also counts as a negative: here, of every other class.
        as_negative = inverse(totals.sum() - totals) * (totals > 0)
        stake += as_negative.sum() - as_negative
    stakes = Field(stake, sample.class_cells)
    return Measured(float(value), "share", slope, lambda: stakes, capped=capped)


def _brier(sample: Sample) -> Outcome:
    def of_two(rows: slice) -> Array:
        return np.asarray((sample.chance_of(sample.positive)[rows] - sample.is_positive[rows]) ** 2)

    def of_many(rows: slice) -> Array:
        squares = np.einsum("ij,ij->i", sample.probability[rows], sample.probability[rows])
        return np.asarray(squares - 2 * sample.chance_of_truth(rows) + 1).clip(min=0)

    return sample.losses.brier(of_two, 1) if sample.binary else sample.losses.brier(of_many, 2)


def _r2(sample: Sample) -> Outcome:
    if sample.truth.min() == sample.truth.max():
        return say("The truth is the same in every row.")
    return sample.losses.r2(sample.error, sample.truth)


_MEASURES: dict[str, Callable[[Sample], Outcome]] = {
    "accuracy": lambda sample: sample.confusion.accuracy(),
    "balanced_accuracy": _balanced_accuracy,
    "precision": _precision,
    "recall": _recall,
    "f1": _f1,
    "macro_f1": _macro_f1,
    "mcc": _mcc,
    "roc_auc": lambda sample: _ranked(sample, Ranking.roc_auc, sample.predictions.ranked_by),
    "average_precision": lambda sample: _ranked(sample, Ranking.average_precision),
    "log_loss": lambda sample: sample.losses.log_loss(sample.chance_of_truth),
    "brier": _brier,
    "rmse": lambda sample: sample.losses.rmse(sample.error),
    "mae": lambda sample: sample.losses.mean_loss(lambda rows: np.abs(sample.error(rows))),
    "r2": _r2,
}

"""From encoded labels and predictions to a `Score`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import polars as pl

from heldout.errors import InputError
from heldout.numeric import Array
from heldout.phrases import Phrase
from heldout.scoring.catalogue import METRICS, check_metric, default_metrics, headline_metric
from heldout.scoring.inputs import INDEPENDENT, Predictions, Units
from heldout.scoring.metrics.baseline import Baseline
from heldout.scoring.metrics.curves import curves_of
from heldout.scoring.metrics.measures import measure
from heldout.scoring.metrics.sample import Sample
from heldout.scoring.options import check_confidence
from heldout.scoring.results import Estimate, Score, Slice
from heldout.scoring.slices import slice_rows
from heldout.scoring.uncertainty.cautions import FEW_CLASS_ROWS, cautions
from heldout.scoring.uncertainty.design import Design
from heldout.scoring.uncertainty.own_intervals import OwnMetric, own_value
from heldout.scoring.uncertainty.pairing import verdict_of
from heldout.scoring.uncertainty.per_class import class_scores
from heldout.scoring.uncertainty.scorer import Scorer, Wanted, higher_is_better, name_of
from heldout.tables.target import Target

MOST_CONFUSION_CLASSES = 1000
SKEWED = 0.5
"""Classes are skewed if one has under this much of an even share."""


def evaluate(
    target: Target,
    truth: Array,
    predictions: Predictions,
    units: Units = INDEPENDENT,
    *,
    metrics: Sequence[Wanted] | None = None,
    confidence: float = 0.95,
    baseline: Predictions | None = None,
    threshold: float | None = None,
    by: tuple[str, pl.Series] | None = None,
    headline: str | None = None,
    detail: bool = True,
) -> Score:
    """Every metric (or those named) with its interval, beside the trivial baseline.

    `baseline` is fitted to `truth` if it is not given. `threshold` replaces the predicted classes
    of a binary task. `by` names a column and gives its values. `headline` is the metric that the
    verdict rests on. `detail` adds the confusion matrix, each class's scores and the curves.
    """
    check_confidence(confidence)
    rows = Rows(target, truth, predictions, units, threshold)
    if (kept := rows.with_weight()) is not None:
        rows, baseline = rows.take(kept), baseline and baseline.take(kept)
        by = by and (by[0], by[1].alias("").gather(kept))
    sample = rows.sample()
    wanted = _wanted(sample, metrics, headline)
    headline = headline or headline_metric(target.task, _needs_balancing(sample), list(wanted))
    scorer = Scorer(sample, Design.of(rows.units), confidence, wanted[headline])
    score = _score(scorer, rows.units, wanted, Baseline(sample, baseline))
    if detail:
        score = _detailed(score, scorer)
    if by is not None:
        slices = [_slice(name, rows.take(at), wanted, confidence) for name, at in slice_rows(by[1])]
        score = msgspec.structs.replace(score, by=by[0], slices=slices)
    return score


def metric_value(name: str, target: Target, truth: Array, predictions: Predictions) -> float | None:
    """One metric with no interval, for searches; None where it is undefined."""
    if not len(truth):
        return None
    outcome = measure(name, Sample(target, truth, predictions))
    return None if isinstance(outcome, Phrase) or not np.isfinite(outcome.value) else outcome.value


@dataclass(frozen=True)
class Rows:
    """All that is known of the rows being scored."""

    target: Target
    truth: Array
    predictions: Predictions
    units: Units
    threshold: float | None = None

    def take(self, rows: Array) -> "Rows":
        predictions, units = self.predictions.take(rows), self.units.take(rows)
        return replace(self, truth=self.truth[rows], predictions=predictions, units=units)

    def with_weight(self) -> Array | None:
        """The rows whose weight is not zero, unless that is all of them."""
        weight = self.units.weight
        return None if weight is None or weight.all() else np.flatnonzero(weight)

    def without_weightless(self) -> "Rows":
        kept = self.with_weight()
        return self if kept is None else self.take(kept)

    def sample(self) -> Sample:
        if not len(self.truth):
            raise InputError("There are no rows to score. Give at least one row with some weight.")
        if self.threshold is not None and self.target.task != "binary":
            raise InputError(
                f"A threshold needs two classes, but this is a {self.target.task} task."
            )
        return Sample(self.target, self.truth, self.predictions, self.units.weight, self.threshold)


def _wanted(
    sample: Sample, metrics: Sequence[Wanted] | None, headline: str | None
) -> dict[str, Wanted]:
    task, has_probability = sample.target.task, sample.predictions.probability is not None
    named = default_metrics(task, has_probability) if metrics is None else metrics
    wanted = {name_of(metric): metric for metric in named}
    if headline is not None:
        wanted.setdefault(headline, headline)
    if not wanted:
        raise InputError("The list of metrics is empty. Name one, or leave it out to get them all.")
    for metric in wanted.values():
        needs = isinstance(metric, str) and check_metric(metric, task).needs_probability
        if needs and not has_probability:
            raise InputError(
                f"The metric {metric!r} needs probabilities, but there are only predicted classes. "
                "Give probabilities as well, or choose another metric."
            )
    return wanted


def _is_skewed(sample: Sample) -> bool:
    if not sample.target.classes:
        return False
    totals = sample.class_totals if sample.binary else sample.class_totals[sample.class_totals > 0]
    return bool(totals.min() < SKEWED * totals.mean())


def _needs_balancing(sample: Sample) -> bool:
    """A mean over classes can settle nothing while one of them has a handful of rows."""
    if not _is_skewed(sample) or sample.binary:
        return _is_skewed(sample)
    counts = sample.class_cells.count
    return bool(counts[counts > 0].min() >= FEW_CLASS_ROWS // 2)


def _score(scorer: Scorer, units: Units, wanted: dict[str, Wanted], baseline: Baseline) -> Score:
    sample, headline = scorer.sample, name_of(scorer.compared)
    judged = {name: scorer.judge(metric) for name, metric in wanted.items()}
    difference = scorer.minus_baseline(judged[headline], baseline)
    unit, unit_count = scorer.design.describe(len(sample.truth))
    return Score(
        task=sample.target.task,
        rows=len(sample.truth),
        classes=sample.target.classes,
        class_rows=tuple(sample.class_cells.count.tolist()) if sample.target.classes else (),
        positive=sample.target.positive,
        skewed=_is_skewed(sample),
        weighted=sample.weight is not None,
        confidence=scorer.confidence,
        unit=unit,
        units=unit_count,
        metrics={name: each.estimate for name, each in judged.items()},
        baseline={name: _baseline_value(baseline, metric) for name, metric in wanted.items()},
        baseline_guess=baseline.guess(),
        headline=headline,
        difference=difference,
        verdict=verdict_of(difference, higher_is_better(scorer.compared)),
        threshold=sample.threshold,
        notes=cautions(sample, units, scorer.design, judged),
    )


def _baseline_value(baseline: Baseline, metric: Wanted) -> Estimate:
    if isinstance(metric, OwnMetric):
        return own_value(metric, baseline.sample)
    if METRICS[metric].needs_probability and baseline.sample.predictions.probability is None:
        baseline = Baseline(baseline.sample, None)
    outcome = baseline.measure(metric)
    return (
        Estimate(None, reason=outcome) if isinstance(outcome, Phrase) else Estimate(outcome.value)
    )


def _detailed(score: Score, scorer: Scorer) -> Score:
    sample = scorer.sample
    score = msgspec.structs.replace(score, curves=curves_of(sample))
    if not score.classes:
        return score
    drawn = len(score.classes) <= MOST_CONFUSION_CLASSES
    return msgspec.structs.replace(
        score,
        confusion=sample.confusion.matrix().tolist() if drawn else None,
        per_class=class_scores(sample, scorer.design, scorer.confidence),
    )


def _slice(name: str | None, rows: Rows, wanted: dict[str, Wanted], confidence: float) -> Slice:
    scorer = Scorer(rows.sample(), Design.of(rows.units), confidence, next(iter(wanted.values())))
    estimates = {label: scorer.judge(metric).estimate for label, metric in wanted.items()}
    return Slice(name, len(rows.truth), estimates)

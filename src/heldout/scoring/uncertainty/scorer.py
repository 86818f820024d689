"""One model on one set of rows: its estimates, and its differences from others on those rows."""

from dataclasses import replace

from heldout.phrases import Phrase
from heldout.scoring.catalogue import METRICS
from heldout.scoring.metrics.baseline import Baseline
from heldout.scoring.metrics.measures import Outcome, measure
from heldout.scoring.metrics.sample import Sample
from heldout.scoring.results import Estimate
from heldout.scoring.uncertainty.design import Design
from heldout.scoring.uncertainty.intervals import Judged, is_steady, judge
from heldout.scoring.uncertainty.own_intervals import OwnMetric, judge_own
from heldout.scoring.uncertainty.pairing import paired, slope_difference, subtracted

Wanted = str | OwnMetric


def name_of(metric: Wanted) -> str:
    return metric if isinstance(metric, str) else metric.name


def higher_is_better(metric: Wanted) -> bool:
    return (METRICS[metric] if isinstance(metric, str) else metric).higher_is_better


class Scorer:
    """The slopes of one metric, `compared`, are kept for pairing; the others' are let go."""

    def __init__(self, sample: Sample, design: Design, confidence: float, compared: Wanted) -> None:
        self.sample, self.design, self.confidence = sample, design, confidence
        self.compared = compared
        self._outcome: Outcome | None = None

    def judge(self, metric: Wanted) -> Judged:
        if isinstance(metric, OwnMetric):
            return judge_own(metric, self.sample, self.design, self.confidence)[0]
        outcome = (
            self._compared(metric) if metric == self.compared else measure(metric, self.sample)
        )
        return self._judged(outcome)

    def minus(self, other: "Scorer") -> Estimate:
        metric = self.compared
        if isinstance(metric, OwnMetric):
            return self._own_difference(metric, other.sample)
        theirs = other._compared(metric)
        return self._difference(metric, (self.judge(metric), self._judged(theirs)), theirs, False)

    def minus_baseline(self, ours: Judged, baseline: Baseline) -> Estimate:
        metric = self.compared
        if isinstance(metric, OwnMetric):
            return self._own_difference(metric, baseline.sample)
        outcome = baseline.measure(metric)
        theirs = self._judged(outcome)
        if theirs.spread and is_steady(theirs.spread, theirs.estimate.value or 1):
            # A blind guess has an AUC of exactly a half, whatever the rows.
            theirs = replace(theirs, estimate=Estimate(theirs.estimate.value))
        return self._difference(metric, (ours, theirs), outcome, baseline.by_class)

    def _compared(self, metric: str) -> Outcome:
        if self._outcome is None:
            self._outcome = measure(metric, self.sample)
        return self._outcome

    def _judged(self, outcome: Outcome) -> Judged:
        return judge(outcome, self.design, len(self.sample.truth), self.confidence)

    def _difference(
        self, metric: str, sides: tuple[Judged, Judged], theirs: Outcome, by_class: bool
    ) -> Estimate:
        ours = self._compared(metric)
        if isinstance(ours, Phrase) or isinstance(theirs, Phrase):
            return Estimate(None, reason=sides[not isinstance(ours, Phrase)].estimate.reason)
        rows = len(self.sample.truth)
        deviate = slope_difference(ours, theirs, self.design, rows, by_class)
        counted = rows if metric == "accuracy" and self.design.plain else None
        return paired(sides, deviate, self.design, self.confidence, counted_rows=counted)

    def _own_difference(self, metric: OwnMetric, other: Sample) -> Estimate:
        (ours, our_falls), (theirs, their_falls) = (
            judge_own(metric, sample, self.design, self.confidence, quietly=True)
            for sample in (self.sample, other)
        )
        deviate = subtracted(our_falls, their_falls)
        return paired((ours, theirs), deviate, self.design, self.confidence)

"""How much a test part will be able to show, known before it is spent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from heldout.phrases import Phrase, number, say
from heldout.scoring.catalogue import METRICS, metric_phrase
from heldout.scoring.results import Margin, Plan, Score
from heldout.scoring.uncertainty.intervals import student_point, wilson
from heldout.tables.target import Target

SMALL_MARGIN = 0.1
SMALL_WIDE_MARGIN = 0.2
"""For a loss, as a share of its value, and for the metrics that run below zero."""
FEWEST = 10
ASSUMED_SCORE = 0.8


def _is_loss(metric: str) -> bool:
    return metric in METRICS and not METRICS[metric].higher_is_better


@dataclass(frozen=True)
class Outlook:
    """A test part, known by its size alone and never by its labels.

    `counts` are its rows in each of `target.classes`. If the rows are `timed`, an assumed margin is
    said to be a best case.
    """

    target: Target
    rows: int
    counts: Sequence[int] = ()
    groups: int | None = None
    timed: bool = False

    def plan(self, validation: Score | None = None, confidence: float = 0.95) -> Plan:
        """The margin as a result to show."""
        found = self.margin(validation, confidence)
        known = validation.metrics.get(found.metric) if validation else None
        expected = known.value if known and known.low is not None else None
        notes = [found.message]
        if expected is None:
            notes.append(
                say("This is a rough guess until a model has been scored on validation rows.")
            )
        if found.small:
            notes.append(
                say(
                    "That is too small a test to tell much. Add rows, or give it more with --sizes."
                )
            )
        positive = self.target.positive if self.counts else None
        return Plan(
            metric=found.metric,
            confidence=confidence,
            expected=expected,
            margin=found.margin,
            relative=found.relative,
            rows=self.rows,
            positives=None
            if positive is None
            else self.counts[self.target.classes.index(positive)],
            groups=self.groups,
            notes=notes,
        )

    def margin(self, validation: Score | None = None, confidence: float = 0.95) -> Margin:
        """Scaled from a `validation` score; or else for a score of 0.8, with a group as one row."""
        scaled = validation and self._scaled(validation, confidence)
        metric, margin = scaled or self._assumed(confidence)
        relative, shortage = _is_loss(metric), self._shortage()
        limit = SMALL_WIDE_MARGIN if relative or metric in ("r2", "mcc") else SMALL_MARGIN
        small = shortage is not None or margin is None or margin > limit
        message = _described(metric, margin or 0.0, self.rows, self.groups)
        if self.timed and not scaled:
            message = say(
                "{margin} That is the best case: errors that drift over time can widen it many "
                "times.",
                margin=message,
            )
        message = shortage or message
        return Margin(metric=metric, margin=margin, relative=relative, small=small, message=message)

    def _rarest(self) -> tuple[str, int]:
        return self.target.classes[self.counts.index(min(self.counts))], min(self.counts)

    def _assumed(self, confidence: float) -> tuple[str, float | None]:
        metric, rows = "rmse" if self.target.task == "regression" else "accuracy", self.rows
        if self.target.task == "binary" and self.counts and min(self.counts) < rows / 4:
            label, rare = self._rarest()
            # Balanced accuracy moves by half of what the rare class's recall does.
            is_positive = label == self.target.positive
            metric, rows = ("recall", rare) if is_positive else ("balanced_accuracy", 4 * rare)
        units = min(rows, self.groups or rows)
        if units < 2:
            return metric, None
        point = student_point(confidence, units - 1)
        if metric == "rmse":
            return metric, point / math.sqrt(2 * units)
        low, high = wilson(ASSUMED_SCORE, point**2 / units)
        return metric, (high - low) / 2

    def _scaled(self, validation: Score, confidence: float) -> tuple[str, float | None] | None:
        """A margin shrinks with the root of whatever is scarce: groups, rare rows, or rows."""
        metric, known = validation.headline, validation.metrics[validation.headline]
        if known.value is None or known.low is None or known.high is None:
            return None
        then, now = validation.rows, self.rows
        if self.groups is not None and validation.unit.startswith("group"):
            then, now = validation.units, self.groups
        elif validation.task == "binary" and validation.skewed and self.counts:
            then, now = min(validation.class_rows), min(self.counts)
        if now < 2:
            return metric, None
        error = (known.high - known.low) / 2 / student_point(validation.confidence, then - 1)
        margin = error * math.sqrt(then / now) * student_point(confidence, now - 1)
        return metric, margin / known.value if _is_loss(metric) else margin

    def _shortage(self) -> Phrase | None:
        if self.counts and min(self.counts) < (FEWEST if self.target.task == "binary" else 1):
            label, count = self._rarest()
            return say(
                "The test part has too few rows of class {label} to tell much about it: {count}.",
                label=label,
                count=count,
            )
        if self.groups is not None and self.groups < FEWEST:
            return say("The test part has too few groups to tell much: {count}.", count=self.groups)
        if self.rows < FEWEST:
            return say("The test part has too few rows to tell much: {count}.", count=self.rows)
        return None


def _described(metric: str, margin: float, rows: int, groups: int | None) -> Phrase:
    shown = f"{margin:.0%}" if _is_loss(metric) else number(margin)
    name = metric_phrase(metric)
    if groups is None:
        return say(
            "The {rows} test rows will give {metric} to within about ±{margin}.",
            rows=rows,
            metric=name,
            margin=shown,
        )
    return say(
        "The {groups} test groups will give {metric} to within about ±{margin}.",
        groups=groups,
        metric=name,
        margin=shown,
    )

"""How much a test part will be able to show, known before it is spent."""

import math
from collections.abc import Sequence

from heldout.phrases import Phrase, number, say
from heldout.scoring.catalogue import METRICS, display_name
from heldout.scoring.intervals import student_point, wilson
from heldout.scoring.results import Margin, Plan, Score
from heldout.tables.target import Target

SMALL_MARGIN = 0.1
SMALL_WIDE_MARGIN = 0.2
"""For a loss, as a share of its value, and for the metrics that run below zero."""
FEWEST = 10
ASSUMED_SCORE = 0.8


def expected_margin(
    target: Target,
    rows: int,
    class_counts: Sequence[int] = (),
    groups: int | None = None,
    *,
    timed: bool = False,
    validation: Score | None = None,
    confidence: float = 0.95,
) -> Margin:
    """The margin of a test part, from its size alone and never from its labels.

    `class_counts` are the part's rows in each of `target.classes`. A `validation` score is scaled
    to the part's size. Without one, a score of 0.8 is assumed, and a group counts as one row;
    if the rows are `timed`, the message says that this is a best case.
    """
    counts = [int(count) for count in class_counts]
    rows, groups = int(rows), None if groups is None else int(groups)
    scaled = validation and _scaled(validation, rows, counts, groups, confidence)
    metric, margin = scaled or _assumed(target, rows, counts, groups, confidence)
    relative = _is_loss(metric)
    shortage = _shortage(target, rows, counts, groups)
    limit = SMALL_WIDE_MARGIN if relative or metric in ("r2", "mcc") else SMALL_MARGIN
    message = _described(metric, margin or 0.0, rows, groups)
    if timed and not scaled:
        message = say(
            "{margin} That is the best case: errors that drift over time can widen it many times.",
            margin=message,
        )
    return Margin(
        metric=metric,
        margin=margin,
        relative=relative,
        small=shortage is not None or margin is None or margin > limit,
        message=shortage or message,
    )


def plan_for_test(
    target: Target,
    rows: int,
    class_counts: Sequence[int] = (),
    groups: int | None = None,
    *,
    timed: bool = False,
    validation: Score | None = None,
    confidence: float = 0.95,
) -> Plan:
    """`expected_margin`, as a result to show."""
    found = expected_margin(
        target,
        rows,
        class_counts,
        groups,
        timed=timed,
        validation=validation,
        confidence=confidence,
    )
    known = validation.metrics.get(found.metric) if validation else None
    expected = known.value if known and known.low is not None else None
    notes = [found.message]
    if expected is None:
        notes.append(say("This is a rough guess until a model has been scored on validation rows."))
    if found.small:
        notes.append(
            say("That is too small a test to tell much. Add rows, or give it more with --sizes.")
        )
    positive = target.positive if len(class_counts) else None
    return Plan(
        metric=found.metric,
        confidence=confidence,
        expected=expected,
        margin=found.margin,
        relative=found.relative,
        rows=int(rows),
        positives=None if positive is None else int(class_counts[target.classes.index(positive)]),
        groups=None if groups is None else int(groups),
        notes=notes,
    )


def _is_loss(metric: str) -> bool:
    return metric in METRICS and not METRICS[metric].higher_is_better


def _assumed(
    target: Target, rows: int, counts: list[int], groups: int | None, confidence: float
) -> tuple[str, float | None]:
    metric = "rmse" if target.task == "regression" else "accuracy"
    if target.task == "binary" and counts and min(counts) < rows / 4:
        rare_is_positive = target.classes[counts.index(min(counts))] == target.positive
        metric, rows = "recall" if rare_is_positive else "balanced_accuracy", min(counts)
        # Balanced accuracy moves by half of what the rare class's recall does.
        rows *= 1 if rare_is_positive else 4
    units = min(rows, groups or rows)
    if units < 2:
        return metric, None
    point = student_point(confidence, units - 1)
    if metric == "rmse":
        return metric, point / math.sqrt(2 * units)
    low, high = wilson(ASSUMED_SCORE, point**2 / units)
    return metric, (high - low) / 2


def _scaled(
    validation: Score, rows: int, counts: list[int], groups: int | None, confidence: float
) -> tuple[str, float | None] | None:
    """A margin shrinks with the root of whatever is scarce: groups, rare rows, or rows."""
    known = validation.metrics[validation.headline]
    if known.value is None or known.low is None or known.high is None:
        return None
    then, now = validation.rows, rows
    if groups is not None and validation.unit.startswith("group"):
        then, now = validation.units, groups
    elif validation.task == "binary" and validation.skewed and counts:
        then, now = min(validation.class_rows), min(counts)
    if now < 2:
        return validation.headline, None
    error = (known.high - known.low) / 2 / student_point(validation.confidence, then - 1)
    margin = error * math.sqrt(then / now) * student_point(confidence, now - 1)
    return validation.headline, margin / known.value if _is_loss(validation.headline) else margin


def _shortage(target: Target, rows: int, counts: list[int], groups: int | None) -> Phrase | None:
    if counts and min(counts) < (FEWEST if target.task == "binary" else 1):
        return say(
            "The test part has too few rows of class {label} to tell much about it: {count}.",
            label=target.classes[counts.index(min(counts))],
            count=min(counts),
        )
    if groups is not None and groups < FEWEST:
        return say("The test part has too few groups to tell much: {count}.", count=groups)
    if rows < FEWEST:
        return say("The test part has too few rows to tell much: {count}.", count=rows)
    return None


def _described(metric: str, margin: float, rows: int, groups: int | None) -> Phrase:
    shown = f"{margin:.0%}" if _is_loss(metric) else number(margin)
    name = Phrase(display_name(metric), {})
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

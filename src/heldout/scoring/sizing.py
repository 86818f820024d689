"""How large a test must be for a margin or a gain, and the margin of a given size."""

import math
from dataclasses import dataclass

from heldout.errors import InputError, check_name, unknown_name
from heldout.phrases import Phrase, say
from heldout.scoring.catalogue import METRICS
from heldout.scoring.options import check_confidence
from heldout.scoring.results import Plan, Score
from heldout.scoring.uncertainty.intervals import normal_point, student_point, wilson

POWER = 0.8
DEFAULT_DISAGREEMENT = 0.1
DEFAULT_CORRELATION = 0.5
_BY_FORMULA = ("accuracy", "precision", "recall", "roc_auc")


@dataclass(frozen=True)
class Pilot:
    """The margin that an earlier score had, on so many rows or groups."""

    margin: float
    rows: int | None = None
    groups: int | None = None
    confidence: float = 0.95


@dataclass(frozen=True)
class _Noise:
    """The variance that one unit gives, and what a unit is in rows, positives and groups."""

    variance: float
    rows: float | None
    positives: float | None = None
    grouped: bool = False
    notes: tuple[Phrase, ...] = ()


def plan(
    metric: str | None = None,
    *,
    margin: float | None = None,
    gain: float | None = None,
    rows: int | None = None,
    expected: float | None = None,
    positive_share: float | None = None,
    disagreement: float | None = None,
    group_size: float | None = None,
    correlation: float = DEFAULT_CORRELATION,
    pilot: Score | Pilot | None = None,
    confidence: float = 0.95,
) -> Plan:
    """The test size that a `margin` or a `gain` needs, or the margin that `rows` will give.

    Accuracy, precision, recall and ROC AUC follow from the `expected` score. Any metric can be
    scaled from a `pilot`, such as a validation score. `disagreement` is the share of rows that
    just one of two models gets right, and `correlation` how alike the rows of a group fare.
    """
    check_confidence(confidence)
    _check_question(margin=margin, gain=gain, rows=rows)
    _check_shares(
        expected=None if pilot else expected,
        positive_share=positive_share,
        disagreement=disagreement,
    )
    metric = metric or (pilot.headline if isinstance(pilot, Score) else "accuracy")
    if isinstance(pilot, Score):
        pilot, expected = _pilot_of(pilot, metric)
    elif not isinstance(pilot, Pilot | None):
        raise InputError("A pilot is one model's score, as `heldout.score` returns it.")
    elif metric not in METRICS:
        raise unknown_name("metric", metric, METRICS)
    if pilot is not None:
        noise = _from_pilot(pilot, paired=gain is not None)
    else:
        _check_shares(margin=margin, gain=gain)
        noise = _from_formula(metric, expected, positive_share, gain, disagreement)
        noise = noise if group_size is None else _in_groups(noise, group_size, correlation)
    # The formulas for independent rows hold only away from 0 and 1.
    has_floor = pilot is None and not noise.grouped
    if rows is None:
        fewest = _fewest_units(margin, confidence) if margin and has_floor else 0
        units: float = max(_units_needed(noise, margin, gain, confidence), fewest)
    else:
        units, margin = _margin_of(noise, rows, confidence)
        margin = max(margin, _least_margin(units, confidence)) if has_floor else margin
        margin = margin if pilot else min(margin, 0.5)
    return Plan(
        metric=metric,
        confidence=confidence,
        expected=expected,
        margin=margin,
        gain=gain,
        rows=rows or _whole(units, noise.rows),
        positives=_whole(units, noise.positives),
        groups=_whole(units, 1) if noise.grouped else None,
        notes=list(noise.notes),
    )


def _whole(units: float, each: float | None) -> int | None:
    return None if each is None else math.ceil(round(units * each, 6))


def _option(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _check_question(**asked: float | None) -> None:
    given = {name: value for name, value in asked.items() if value is not None}
    if len(given) != 1:
        raise InputError(
            "A plan answers one question. Give one of --margin 0.02 (the rows that this margin "
            "needs), --gain 0.02 (the rows to tell two models apart) or --rows 500 (their margin)."
        )
    for name, value in given.items():
        if not 1e-12 < value < 1e15:
            raise InputError(f"{_option(name)} is {value:g}. Give a number above 0.")


def _check_shares(**shares: float | None) -> None:
    for name, value in shares.items():
        if value is not None and not 0 < value < 1:
            raise InputError(
                f"{_option(name)} is {value:g}. Give a share between 0 and 1, not a percentage."
            )


def _pilot_of(score: Score, metric: str) -> tuple[Pilot, float | None]:
    check_name("metric", metric, score.metrics, "the pilot score")
    known = score.metrics[metric]
    if known.low is None or known.high is None:
        raise InputError(f"The pilot score has no interval for {metric}. {known.reason}")
    groups = score.units if score.unit.startswith("group") else None
    return Pilot((known.high - known.low) / 2, score.rows, groups, score.confidence), known.value


def _from_pilot(pilot: Pilot, paired: bool) -> _Noise:
    units = pilot.groups or pilot.rows or 0
    if units < 2 or not 0 < pilot.margin < math.inf:
        raise InputError(
            "A pilot needs --pilot-margin above 0, and --pilot-rows or --pilot-groups of 2 or more."
        )
    variance = units * (pilot.margin / student_point(pilot.confidence, units - 1)) ** 2
    rows = pilot.rows / units if pilot.rows else None
    if not paired:
        return _Noise(variance, rows, grouped=bool(pilot.groups))
    note = say("This takes the two models' errors to be unrelated. Similar models need fewer rows.")
    return _Noise(2 * variance, rows, grouped=bool(pilot.groups), notes=(note,))


def _from_formula(
    metric: str,
    expected: float | None,
    share: float | None,
    gain: float | None,
    disagreement: float | None,
) -> _Noise:
    if metric not in (("accuracy", "recall") if gain else _BY_FORMULA):
        raise InputError(
            f"This plan for {metric} has no formula. Scale it from an earlier score: give that "
            "score's --pilot-margin, with --pilot-rows or --pilot-groups."
        )
    variance, notes = _of_gain(gain, disagreement) if gain else _of_share(expected)
    if metric == "accuracy":
        return _Noise(variance, 1, share, notes=notes)
    if metric == "roc_auc":
        return _of_auc(expected or 0.5, share, notes)
    if metric == "precision":
        notes += (say("Precision counts the rows predicted to be positive, so those are needed."),)
    return _Noise(variance, None if share is None else 1 / share, 1, notes=notes)


def _of_share(expected: float | None) -> tuple[float, tuple[Phrase, ...]]:
    if expected is not None:
        return expected * (1 - expected), ()
    return 0.25, (say("This is the worst case, a score of 0.5. Name yours with --expected."),)


def _of_gain(gain: float, disagreement: float | None) -> tuple[float, tuple[Phrase, ...]]:
    disputed = disagreement or min(max(DEFAULT_DISAGREEMENT, 2 * gain), 1)
    if gain > disputed:
        raise InputError(
            f"A gain of {gain:g} is more than the share of rows that the models differ on, "
            f"{disputed:g}. Lower --gain or raise --disagreement."
        )
    note = say(
        "This finds the gain 4 times in 5, if just one of the two models is right on {share} of "
        "the rows (--disagreement).",
        share=f"{disputed:.0%}",
    )
    return disputed, (note,)


def _of_auc(auc: float, share: float | None, notes: tuple[Phrase, ...]) -> _Noise:
    """Hanley and McNeil's variance, for many rows."""
    if share is None:
        raise InputError("A plan for roc_auc needs the share of positives: add --positive-share.")
    of_positives, of_negatives = auc / (2 - auc) - auc**2, 2 * auc**2 / (1 + auc) - auc**2
    variance = of_negatives / share + of_positives / (1 - share)
    return _Noise(variance, 1, share, notes=notes)


def _in_groups(noise: _Noise, size: float, correlation: float) -> _Noise:
    if not (1 <= size < math.inf and 0 <= correlation <= 1):
        raise InputError("--group-size must be 1 or more, and --correlation between 0 and 1.")
    if noise.rows is None:
        raise InputError("Counting groups for this metric needs --positive-share as well.")
    counted = size / noise.rows
    variance = noise.variance * (1 + max(counted - 1, 0) * correlation) / counted
    note = say(
        "This takes a correlation of {correlation} within a group (--correlation).",
        correlation=f"{correlation:g}",
    )
    positives = None if noise.positives is None else noise.positives * counted
    return _Noise(variance, size, positives, True, (*noise.notes, note))


def _point(noise: _Noise, units: float, confidence: float) -> float:
    return student_point(confidence, units - 1) if noise.grouped else normal_point(confidence)


def _units_needed(
    noise: _Noise, margin: float | None, gain: float | None, confidence: float
) -> int:
    """The fewest units that are enough. Few groups need a larger critical value, so step up."""
    lift = normal_point(2 * POWER - 1) if gain else 0

    def needed(point: float) -> float:
        return noise.variance * ((point + lift) / (gain or margin or 1)) ** 2

    units = max(math.ceil(needed(normal_point(confidence))), 2)
    while units < 1e9 and units < needed(_point(noise, units, confidence)):
        units += 1
    return units


def _margin_of(noise: _Noise, rows: int, confidence: float) -> tuple[float, float]:
    if noise.rows is None:
        raise InputError("To get a margin from --rows, add --positive-share (or --pilot-rows).")
    units = rows / noise.rows
    if noise.grouped and units < 2:
        raise InputError(
            f"{rows:,} rows make fewer than 2 groups, which give no interval. Raise --rows."
        )
    return units, _point(noise, units, confidence) * math.sqrt(noise.variance / units)


def _least_margin(units: float, confidence: float) -> float:
    """Even a perfect share has an interval, which the usual formula forgets near 0 and 1."""
    return wilson(0, normal_point(confidence) ** 2 / units)[1] / 2


def _fewest_units(margin: float, confidence: float) -> int:
    """The inverse of `_least_margin`."""
    return math.ceil(normal_point(confidence) ** 2 * (0.5 / margin - 1))

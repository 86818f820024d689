"""Scores and comparisons of any model's predictions, with no study."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from msgspec.structs import replace

from heldout.errors import InputError
from heldout.phrases import Phrase, say
from heldout.scoring.comparison import compare_predictions
from heldout.scoring.evaluation import evaluate
from heldout.scoring.inputs import positive_code
from heldout.scoring.options import ThresholdGoal, threshold_goal
from heldout.scoring.reading.checks import positive_chance
from heldout.scoring.reading.columns import (
    categories_of,
    column,
    named_columns,
    raw_model,
    units_of,
)
from heldout.scoring.reading.encoding import Hints, encode
from heldout.scoring.reading.own_functions import Metrics, named_metrics, own_metric
from heldout.scoring.results import Comparison, Score
from heldout.scoring.thresholds import choose_threshold
from heldout.scoring.uncertainty.scorer import Wanted, name_of
from heldout.tables.roles import Task


def score(
    truth: Any,
    predicted: Any = None,
    probability: Any = None,
    positive: object = None,
    group: Any = None,
    time: Any = None,
    metrics: Metrics | None = None,
    *,
    weight: Any = None,
    by: Any = None,
    confidence: float = 0.95,
    task: Task | None = None,
    classes: Sequence[object] | None = None,
    threshold: float | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    best_f1: bool = False,
    detail: bool | None = None,
) -> Score:
    """Each metric with its interval, beside the baseline that guesses without looking.

    Columns are lists, or NumPy, pandas, Polars or Arrow arrays, matched by position.

    Parameters
    ----------
    truth, predicted
        The true and the predicted class or number of each row.
    probability
        That of the positive class; or a column for each class, in sorted order or named by class.
    positive
        The class that precision and recall are about. By default, the rarer one.
    group, time
        Each row's group or time. Intervals are then by group or by block of time.
    metrics
        Names, or functions of the truth and the predictions. By default, all that apply.
    weight, by
        Each row's weight; a column to slice the scores by.
    task, classes
        Overrule the guess. `classes` is also the order of unnamed probability columns.
    threshold, min_recall, min_precision, best_f1
        The probability from which a row is called positive, or a goal to choose it for.
    detail
        Add the confusion matrix, each class's scores and the curves; so unless `metrics` is given.
    """
    goal = threshold_goal(min_recall, min_precision, best_f1)
    hints = Hints(task, positive, classes, has_threshold=(threshold, goal) != (None, None))
    job = _Job(truth, {"": (predicted, probability)}, hints, metrics, (group, time, weight))
    cut, notes = job.threshold("", threshold, goal)
    result = evaluate(
        job.data.target,
        job.data.truth,
        job.data.models[""],
        job.units,
        metrics=None if metrics is None else job.metrics,
        confidence=confidence,
        threshold=cut,
        by=job.slicing(by),
        detail=metrics is None if detail is None else detail,
    )
    return job.noted(result, notes)


def compare(
    truth: Any,
    predicted: Any = None,
    probability: Any = None,
    positive: object = None,
    group: Any = None,
    time: Any = None,
    metrics: Metrics | None = None,
    *,
    metric: str | None = None,
    weight: Any = None,
    by: Any = None,
    confidence: float = 0.95,
    task: Task | None = None,
    classes: Sequence[object] | None = None,
    threshold: float | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    best_f1: bool = False,
    detail: bool | None = None,
) -> Comparison:
    """Several models on the same rows, compared in pairs and corrected for the number of pairs.

    `predicted` and `probability` map each model's name to what `score` takes, or are frames with a
    column for each model. `metric` names the one compared: by default the first of `metrics`, or
    else the headline metric. The rest is as in `score`.
    """
    said, chances = _by_model(predicted, "predicted"), _by_model(probability, "probability")
    models = {name: (said.get(name), chances.get(name)) for name in {**said, **chances}}
    if len(models) < 2:
        raise InputError("A comparison needs two models or more: {'old': ..., 'new': ...}.")
    if not isinstance(metric, str | None):
        raise InputError("`metric` is a name. To compare by a function, put it first in `metrics`.")
    goal = threshold_goal(min_recall, min_precision, best_f1)
    hints = Hints(task, positive, classes, has_threshold=(threshold, goal) != (None, None))
    job = _Job(truth, models, hints, metrics, (group, time, weight), metric)
    cuts = {name: job.threshold(name, threshold, goal) for name in models}
    result = compare_predictions(
        job.data.target,
        job.data.truth,
        job.data.models,
        job.units,
        metric=metric or next(map(name_of, job.metrics), None),
        metrics=None if metrics is None else job.metrics,
        confidence=confidence,
        thresholds={name: cut for name, (cut, _) in cuts.items()},
        by=job.slicing(by),
        detail=metrics is None if detail is None else detail,
    )
    scores = {name: job.noted(each, cuts[name][1]) for name, each in result.scores.items()}
    return replace(result, scores=scores)


def _by_model(models: Any, role: str) -> dict[str, Any]:
    if models is None:
        return {}
    if (named := named_columns(models)) is None:
        raise InputError(f"`{role}` must map each model's name to its column: {{'old': ..., ...}}.")
    return dict(named)


class _Job:
    """A call's arguments, checked and encoded. A model is its predictions and its probabilities."""

    def __init__(
        self,
        truth: Any,
        models: Mapping[str, tuple[Any, Any]],
        hints: Hints,
        metrics: Metrics | None,
        group_time_weight: tuple[Any, Any, Any],
        compared: str | None = None,
    ) -> None:
        true = column(truth, "truth")
        raw = {name: raw_model(*columns, len(true), name) for name, columns in models.items()}
        named = {} if metrics is None else named_metrics(metrics)
        hints = replace(hints, categories=categories_of(truth), metrics=[*named, compared])
        self.data = data = encode(true, raw, hints)
        self.units = units_of(*group_time_weight, len(true))
        self.metrics: list[Wanted] = [
            own_metric(name, function, data.target, data.truth, self.units.weight, true.dtype)
            if function
            else name
            for name, function in named.items()
        ]

    def slicing(self, by: Any) -> tuple[str, pl.Series] | None:
        if by is None:
            return None
        values = column(by, "slice", len(self.data.truth))
        return values.name, values

    def threshold(
        self, model: str, given: float | None, goal: ThresholdGoal | None
    ) -> tuple[float | None, list[Phrase]]:
        if given is None and goal is None:
            return None, []
        chance = positive_chance(self.data.models[model], self.data.target)
        if goal is None:
            if given is not None and not 0 <= given <= 1:
                raise InputError(f"The threshold is {given:g}. Give a probability from 0 to 1.")
            return given, []
        if given is not None:
            raise InputError("Give either a threshold or a goal to choose one for, not both.")
        is_positive = self.data.truth == positive_code(self.data.target)
        chosen = choose_threshold(is_positive, chance, goal, self.units.weight)
        flattery = say(
            "The threshold was chosen on these same rows, which flatters precision, recall and F1. "
            "For an honest figure, choose it on validation rows and score other rows with "
            "--threshold."
        )
        missed = say("No threshold reaches the goal, so the nearest one is used.")
        return chosen.value, [flattery] if chosen.met else [missed, flattery]

    def noted(self, result: Score, notes: Sequence[Phrase]) -> Score:
        return replace(result, notes=[*dict.fromkeys([*self.data.notes, *notes]), *result.notes])

"""How held-out predictions are scored and ranked."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from heldout.errors import InputError
from heldout.numeric import Array, Positions
from heldout.scoring.catalogue import check_metric, default_metrics
from heldout.scoring.evaluation import evaluate, metric_value
from heldout.scoring.inputs import Predictions, positive_code
from heldout.scoring.options import ThresholdGoal
from heldout.scoring.results import Estimate, Score, Threshold
from heldout.scoring.thresholds import choose_threshold
from heldout.selection.diagnosis.gaps import shortfall
from heldout.selection.fitting.inner_splits import slices_of
from heldout.selection.fitting.losses import mean_loss
from heldout.selection.learners.base import Constant
from heldout.selection.model import decided
from heldout.selection.options import SearchOptions
from heldout.selection.problem import Problem


class Scorer:
    def __init__(self, problem: Problem, options: SearchOptions) -> None:
        self.problem, self.target = problem, problem.target
        self.metric = options.metric or ("log_loss" if problem.classes else "rmse")
        self._scale = check_metric(self.metric, problem.target.task)
        self.truth = problem.labels[problem.held]
        self.goal = self._checked_goal(options.threshold)
        structure = problem.structure.take(problem.held)
        if structure.copies is None and len(np.unique(problem.held)) < len(problem.held):
            # Repeated folds score a row more than once, which makes it no more certain.
            structure = replace(structure, copies=problem.held)
        self.units = structure.units()
        self.slices = slices_of(structure, self.truth, problem.seed + 1)
        self._ends = np.cumsum([0, *(len(held) for _, held in problem.folds)])

    def fold(self, fold: int) -> slice:
        """Where a fold's rows are among the held-out predictions."""
        return slice(self._ends[fold], self._ends[fold + 1])

    @cached_property
    def baseline(self) -> Array:
        problem = self.problem
        if problem.classes:
            # One guess for all folds: a guess that varied between them would rank their rows.
            return self._prior.repeated(len(self.truth))
        means = [problem.labels[train].mean() for train, _ in problem.folds]
        return np.repeat(means, np.diff(self._ends))

    @cached_property
    def shares(self) -> tuple[float, ...]:
        wants_balance = self.metric == "balanced_accuracy" and self.goal is None
        return tuple(self._prior.value.tolist()) if wants_balance else ()

    def predictions(self, values: Array) -> Predictions:
        """With a threshold goal, each slice of the rows is decided by the others' threshold."""
        if values is self.baseline:
            return decided(values, self.target)
        plain = decided(values, self.target, shares=self.shares)
        if self.goal is None or plain.predicted is None:
            return plain
        for part in np.unique(self.slices):
            ours = self.slices == part
            if threshold := self.threshold(values, ~ours):
                at_threshold = decided(values[ours], self.target, threshold.value)
                plain.predicted[ours] = at_threshold.predicted
        return plain

    def threshold(self, values: Array, rows: Array | slice = slice(None)) -> Threshold | None:
        if self.goal is None or not (positive := self._is_positive[rows]).any():
            return None
        chance = values[rows, positive_code(self.target)].astype(np.float64)
        return choose_threshold(positive, chance, self.goal)

    def ranked(self, values: Array) -> Predictions:
        """As much of `predictions` as the metric needs."""
        if self._scale.needs_probability:
            return decided(values, self.target)
        return self.predictions(values)

    def rank(self, values: Array) -> tuple[float, float]:
        """The metric as a loss (infinite if undefined), then the smooth loss, to settle ties."""
        value = metric_value(self.metric, self.target, self.truth, self.ranked(values))
        return self._as_loss(value), mean_loss(values, self.truth)

    def loss_on(self, fold: int, values: Array) -> float:
        predictions = decided(values, self.target, shares=self.shares)
        truth = self.truth[self.fold(fold)]
        return self._as_loss(metric_value(self.metric, self.target, truth, predictions))

    def in_full(self, predictions: Predictions) -> Score:
        """All the usual metrics, beside the baseline's."""
        return evaluate(
            self.target,
            self.truth,
            predictions,
            self.units,
            baseline=self.predictions(self.baseline),
            headline=self.metric,
            metrics=list(dict.fromkeys([*default_metrics(self.target.task, True), self.metric])),
        )

    def estimate(self, predictions: Predictions, confidence: float = 0.95) -> Estimate:
        return self._score(self.truth, predictions, self.units, confidence=confidence)

    def estimate_on(self, rows: Positions, predictions: Predictions) -> Estimate:
        units = self.problem.structure.take(rows).units()
        return self._score(self.problem.labels[rows], predictions, units)

    def _score(self, *scored: Any, **how: Any) -> Estimate:
        score = evaluate(self.target, *scored, metrics=[self.metric], detail=False, **how)
        return score.metrics[self.metric]

    def _as_loss(self, value: float | None) -> float:
        if value is None:
            return math.inf
        return shortfall(self.metric, value)

    @cached_property
    def _prior(self) -> Constant:
        problem = self.problem
        trained = np.unique(np.concatenate([train for train, _ in problem.folds]))
        return Constant.of(problem.labels[trained], problem.classes)

    @cached_property
    def _is_positive(self) -> Array:
        return np.asarray(self.truth == positive_code(self.target))

    def _checked_goal(self, goal: ThresholdGoal | None) -> ThresholdGoal | None:
        is_binary = self.target.task == "binary"
        if goal is None:
            return ThresholdGoal() if is_binary and self.metric == "f1" else None
        if not is_binary:
            raise InputError(
                f"A threshold decides between two classes, and this is a {self.target.task} task. "
                "Leave out --min-recall, --min-precision and --best-f1."
            )
        if not self._is_positive.any():
            raise InputError(
                f"No validation row is {self.target.positive!r}, so no threshold can be chosen. "
                "Add such rows, or leave out the goal."
            )
        return goal

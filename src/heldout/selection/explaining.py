"""The measurements that the diagnosis needs of a winner."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from heldout.parts import Part
from heldout.scoring.inputs import Predictions
from heldout.scoring.results import Estimate
from heldout.selection.bench import Bench
from heldout.selection.budget import Budget
from heldout.selection.choice import Contender
from heldout.selection.diagnosis.learning_curve import learning_curve
from heldout.selection.diagnosis.results import LearningCurve
from heldout.selection.history import History, Tried, fit_key
from heldout.selection.inner import sampled
from heldout.selection.judge import Judge
from heldout.selection.learners.base import Clock
from heldout.selection.model import Fitted, Model, decided
from heldout.selection.problem import Positions
from heldout.splitting.structure import Structure

_TRAINING_SAMPLE, _TRAIN_DEV_SAMPLE = 3000, 20_000


class _NoCurveError(Exception):
    """A fit on fewer rows failed, or ran out of time."""


@dataclass(frozen=True)
class Examiner:
    judge: Judge
    history: History
    bench: Bench
    budget: Budget

    def training_score(self, winner: Contender, model: Model) -> Estimate:
        """Of the last fold's fits, on rows that they were fitted on."""
        member = model.recipe.members[0]
        fold = self.history.tasks(winner.trials[0])[-1].fold if winner.trials else 0
        rows = self.bench.training_rows(fold, member.candidate.rows)
        return self._score(model.last_fold(), self._by_lot(rows, _TRAINING_SAMPLE))

    def train_dev_score(self, model: Model) -> Estimate | None:
        rows = np.flatnonzero(self.judge.problem.parts == Part.TRAIN_DEV)
        return self._score(model, self._by_lot(rows, _TRAIN_DEV_SAMPLE)) if len(rows) else None

    def curve_seconds(self, tried: Tried) -> float:
        return tried.trial.seconds / len(self.judge.problem.folds)

    def learning_curve(self, winner: Contender) -> LearningCurve | None:
        """Of the winner's weightiest member, if the budget allows one more fit of it."""
        allowed = self.budget.left_at_most
        tried = next(iter(winner.trials), None)
        if tried is None or (self.curve_seconds(tried) > allowed and not self.budget.is_default):
            return None
        problem, last = self.judge.problem, len(self.judge.problem.folds) - 1
        clock = Clock(
            time.monotonic() + max(allowed, 3 * self.curve_seconds(tried) * self.budget.is_default)
        )
        held = problem.folds[last][1]
        task = self.history.tasks(tried)[-1]
        full = self.history.fits[fit_key(task)] if task.fold == last else None
        try:
            return learning_curve(
                self.judge.metric,
                problem.target,
                problem.labels,
                problem.structure,
                self.bench.training_rows(last, tried.trial.candidate.rows),
                held,
                lambda rows: self._predictor(self._fit(tried, rows, held, clock)),
                full=self._predictor(full) if full else None,
                seed=problem.seed,
                deadline=clock.deadline,
            )
        except _NoCurveError:
            return None

    def _fit(self, tried: Tried, rows: Positions, held: Positions, clock: Clock) -> Fitted:
        try:
            features, train, check = self.bench.prepare(rows, held)
            fit = self.bench.fit(tried.trial.candidate, train, check, clock=clock)
        except Exception as error:
            raise _NoCurveError from error
        if fit.cut_short:
            raise _NoCurveError
        return Fitted(features, fit.predictor)

    def _predictor(self, fitted: Fitted) -> Callable[[Positions], Predictions]:
        def predict(rows: Positions) -> Predictions:
            try:
                values = fitted.predictor.predict(self.bench.sample(fitted.features, rows).views)
            except Exception as error:
                raise _NoCurveError from error
            return decided(values, self.judge.target, shares=self.judge.shares)

        return predict

    def _by_lot(self, rows: Positions, most: int) -> Positions:
        problem = self.judge.problem
        return sampled(Structure(problem.structure.keys), rows, most, problem.seed + 2)

    def _score(self, model: Model, rows: Positions) -> Estimate:
        return self.judge.estimate_on(rows, model.predict(self.judge.problem.features[rows]))

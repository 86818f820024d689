"""Gradient boosting on histograms, stopped early on the fold's validation rows."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from heldout.numeric import Array
from heldout.selection.encoding.features import Views
from heldout.selection.learners.base import Clock, Fit, FitJob, SeenClasses, Shape
from heldout.selection.learners.stopping_point import StoppingPoint, loss_curve
from heldout.selection.results import Params
from heldout.selection.space import Choice, Range, Space

_MOST_ROUNDS, _USUAL_ROUNDS = 3000, 100
# Rounds times rate, for a run to the end.
_WHOLE_WAY = 20
_MANY_COLUMNS = 100
# Seconds in one tree on one core: for a cell (times the root of the leaves), and for a leaf.
_CELL_COST, _LEAF_COST = 1e-9, 8e-5


class _StopsInTime:
    """Replaces scikit-learn's rule for stopping with one that also watches the clock.

    The public ways, a warm start or a scorer, redo earlier rounds and take several times as long.
    """

    clock: Clock
    n_iter_no_change: int

    def _should_stop(self, scores: list[float]) -> bool:
        if self.clock.is_up():
            return True
        patience = self.n_iter_no_change + len(scores) // 10
        if len(scores) <= patience:
            return False
        earlier = max(scores[:-patience])
        return max(scores[-patience:]) - earlier <= 1e-3 * abs(earlier) + 5e-5 * abs(scores[0])


class _Classifier(_StopsInTime, HistGradientBoostingClassifier):  # type: ignore[misc]
    pass


class _Regressor(_StopsInTime, HistGradientBoostingRegressor):  # type: ignore[misc]
    pass


@dataclass(frozen=True)
class BoostingPredictor:
    estimator: Any
    seen: SeenClasses
    unit: float
    """Labels are divided by it, since the trees' gradients are single floats."""

    def predict(self, views: Views) -> Array:
        predict = self.estimator.predict_proba if self.seen.classes else self.estimator.predict
        return self.finished(predict(views.trees))

    def finished(self, predictions: Array) -> Array:
        return self.seen.widen(predictions) * self.unit


class Boosting:
    fingerprint = None

    def portfolio(self, shape: Shape) -> list[Params]:
        leaves = int(np.clip(shape.rows**0.5 / 8, 6, 63))
        least = int(np.clip(shape.rows // 30, 2, 20))
        names = ("leaves", "leaf_rows", "penalty", "columns", "rate")
        points = [
            (leaves, max(least // 2, 2), 1.0, 0.5 if shape.columns > 8 else 1.0, 0.15),
            (max(leaves // 2, 3), max(least // 5, 2), 0.3, 0.3, 0.12),
            (min(3 * leaves, 255), least, 3.0, 0.25, 0.07),
            (leaves, least, 10.0, 1.0, 0.05),
        ]
        settings: list[Params] = [dict(zip(names, point, strict=True)) for point in points]
        losses = self._losses(shape)
        if not shape.classes:
            settings = [one | {"loss": loss} for one, loss in zip(settings, cycle(losses))]
        return [{**one, "rate": max(one["rate"], _least_rate(shape, one))} for one in settings]

    def space(self, shape: Shape) -> Space:
        space: Space = {
            "leaves": Range(3, int(np.clip(shape.rows**0.5, 6, 511)), log=True),
            "leaf_rows": Range(2, int(np.clip(shape.rows // 20, 4, 200)), log=True),
            "penalty": Range(0.05, 50.0, log=True),
            "columns": Range(0.1, 1.0, log=True),
            "rate": Range(0.03, 0.3, log=True),
        }
        return space if shape.classes else {**space, "loss": Choice(self._losses(shape))}

    def _losses(self, shape: Shape) -> tuple[str, ...]:
        counts = ("poisson",) * shape.is_count
        return (*("absolute_error",) * (shape.metric == "mae"), *counts, "squared_error")

    def fit(self, params: Params, job: FitJob) -> Fit:
        train, check, seen = job.train, job.check, SeenClasses.of(job)
        estimator = _estimator(params, job)
        unit = 1.0 if job.classes else float(train.labels.std())
        predictor = BoostingPredictor(estimator, seen, unit)
        known = seen.knows(check.labels) if check else np.zeros(0, bool)
        end = job.steps or _USUAL_ROUNDS
        if job.to_the_end:
            end = round(_WHOLE_WAY / params["rate"])
        if job.to_the_end or not known.any():
            # The clock is heard only with early stopping on; here patience never runs out.
            estimator.set_params(max_iter=end, n_iter_no_change=end)
        if check is None or not known.any():
            _boost(predictor, job, train.views.trees[:1], train.labels[:1])
            return Fit(predictor, estimator.n_iter_, cut_short=estimator.n_iter_ < end)
        _boost(predictor, job, check.views.trees[known], check.labels[known])
        absolute = params.get("loss") == "absolute_error"
        point = StoppingPoint(check, absolute, end if job.to_the_end else None)
        return _stopped(predictor, check.views, point, job.clock.is_up())


def _stopped(
    predictor: BoostingPredictor, check: Views, point: StoppingPoint, cut_short: bool
) -> Fit:
    """Go through the rounds again on the validation rows, and drop those after the best."""
    estimator = predictor.estimator
    stages = estimator.staged_predict_proba if predictor.seen.classes else estimator.staged_predict
    wanted = {estimator.n_iter_, *point.milestone_steps}
    for step, predictions in enumerate(stages(check.trees), 1):
        if step % (1 + step // 50) == 0 or step in wanted:
            point.see(step, predictor.finished(predictions))
    train, validation = -estimator.train_score_[1:], -estimator.validation_score_[1:]
    del estimator._predictors[point.step :]  # Only the slower `staged_predict` can do without.
    curve = loss_curve("round", train, validation, point.step, point.milestones)
    return Fit(predictor, point.step, point.predictions, curve, None, cut_short, point.milestones)


def _boost(predictor: BoostingPredictor, job: FitJob, stop_on: Array, stop_labels: Array) -> None:
    estimator, train = predictor.estimator, job.train
    if estimator.loss == "poisson" and not stop_labels.any():
        # scikit-learn refuses to watch counts that are all zero.
        largest = [train.labels.argmax()]
        stop_on = np.vstack([stop_on, train.views.trees[largest]])
        stop_labels = np.append(stop_labels, train.labels[largest])
    labels, stop_labels = (
        predictor.seen.compact(given) if job.classes else given / predictor.unit
        for given in (train.labels, stop_labels)
    )
    estimator.clock = job.clock
    estimator.fit(train.views.trees, labels, X_val=stop_on, y_val=stop_labels)
    del estimator.clock


def _estimator(params: Params, job: FitJob) -> Any:
    categorical = job.train.views.features.categorical
    loss = params.get("loss", "log_loss" if job.classes else "squared_error")
    if loss == "poisson" and job.train.labels.min() < 0:
        loss = "squared_error"  # Rows added since the choice was made may be negative.
    return (_Classifier if job.classes else _Regressor)(
        loss=loss,
        learning_rate=params["rate"],
        # Where the classes do not overlap, the loss falls for ever to no purpose.
        max_iter=int(np.clip(len(job.train.labels) // 2, _USUAL_ROUNDS, _MOST_ROUNDS)),
        max_leaf_nodes=params["leaves"],
        min_samples_leaf=params["leaf_rows"],
        l2_regularization=params["penalty"],
        max_features=float(params["columns"]),
        # With many columns, most of a short fit goes into finding the bins' edges.
        max_bins=63 if len(categorical) > _MANY_COLUMNS and not categorical.any() else 255,
        categorical_features=categorical if categorical.any() else None,
        early_stopping=True,
        n_iter_no_change=max(round(1.5 / params["rate"]), 6),
        random_state=job.seed,
    )


def _least_rate(shape: Shape, params: Params) -> float:
    """The rate at which the rounds that fit in the time allowed get most of the way."""
    if shape.seconds is None:
        return 0
    leaves = params["leaves"]
    tree = _CELL_COST * shape.rows * shape.columns * leaves**0.5 + _LEAF_COST * leaves
    rounds = shape.seconds / (tree * (shape.classes if shape.classes > 2 else 1))
    # More rows show finer detail, which takes further to reach.
    way = np.clip(shape.rows**0.5 / 20, 8, 60)
    return float(min(round(way / rounds, 2), 0.4))

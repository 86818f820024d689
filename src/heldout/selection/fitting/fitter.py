"""Where fits are made. Each worker has one fitter, which prepares a fold once and reuses it."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Event, Lock
from typing import Any

import numpy as np

from heldout.errors import HeldoutError, InputError
from heldout.numeric import Array, Positions
from heldout.selection.encoding.features import Features, fit_features
from heldout.selection.encoding.source import Source
from heldout.selection.fitting.inner_splits import sampled
from heldout.selection.fitting.tasks import ALL_FOLDS, Outcome, Task
from heldout.selection.learners.base import Clock, Constant, Fit, FitJob, Learner, Sample, Shape
from heldout.selection.learners.boosting import Boosting
from heldout.selection.learners.extra_trees import ExtraTrees
from heldout.selection.learners.linear import Linear
from heldout.selection.learners.network import MultilayerPerceptron, fit_network
from heldout.selection.learners.without_trend import fit_without_trend, ignores_trend
from heldout.selection.model import FoldModel
from heldout.selection.own import OwnModel
from heldout.selection.problem import Problem
from heldout.selection.results import Candidate, Params
from heldout.selection.space import Space, actual
from heldout.selection.workers.settings import openmp_threads

Prepared = tuple[Features, Sample, Sample | None]

_BUILT_IN: dict[str, Learner] = {
    "linear": Linear(),
    "boosting": Boosting(),
    "extra_trees": ExtraTrees(),
    "perceptron": MultilayerPerceptron(),
}
_LONGEST_ERROR = 300
_MOST_CELLS_KEPT = 60_000_000


class Fitter:
    def __init__(self, problem: Problem, own_models: Sequence[OwnModel], threads: int = 1) -> None:
        self.problem = problem
        self.learners = _BUILT_IN | {it.name: _OwnLearner(it, it.fingerprint) for it in own_models}
        self.cancelled = Event()
        self._threads = threads
        self._source = Source(problem.features)
        self._prepared: dict[tuple[int, int | None], Prepared] = {}
        self._locks: defaultdict[int, Lock] = defaultdict(Lock)

    def run(self, task: Task) -> Outcome:
        """Whatever a candidate raises becomes its outcome."""
        clock = Clock(time.monotonic() + (task.seconds or math.inf), self.cancelled)
        start = time.monotonic()
        try:
            with openmp_threads(self._threads):
                features, train, check = self.fold(task.fold, task.candidate.rows)
                start = time.monotonic()  # Preparing the fold is no cost of this candidate's.
                stop_on = None if task.repeat else check
                to_the_end = self.problem.rolls_forward and not task.repeat
                limits = {"steps": task.steps, "rival": task.rival, "to_the_end": to_the_end}
                fit = self.fit(task.candidate, train, stop_on, clock=clock, **limits)
                predictions = self._held_out(fit, stop_on) if stop_on else None
        except (Exception, SystemExit) as error:
            return Outcome(time.monotonic() - start, error=_described(error))
        model = FoldModel(features, fit.predictor)
        return Outcome(time.monotonic() - start, model, replace(fit, checked=None), predictions)

    def fit(self, candidate: Candidate, train: Sample, check: Sample | None, **limits: Any) -> Fit:
        """`limits` are those of a `FitJob`."""
        # Each fold draws its own random numbers, so that averaging the folds evens them out.
        seed = (self.problem.seed + int(train.structure.keys.sum())) % 2**31
        job = FitJob(train, self.problem.target, seed, check, **limits)
        if check and not job.to_the_end and not np.ptp(check.slices):
            # Rows of a single group or time cannot both choose a stopping point and be scored.
            job = replace(job, check=None)
        if train.labels.min() == train.labels.max():
            return Fit(Constant.of(train.labels, job.classes))
        learner = self.learners[candidate.learner]
        if ignores_trend(candidate):
            return fit_without_trend(learner, candidate.params, job)
        return learner.fit(candidate.params, job)

    def fold(self, fold: int, most_rows: int | None) -> Prepared:
        with self._locks[fold]:
            if (prepared := self._prepared.get((fold, most_rows))) is None:
                held = None if fold == ALL_FOLDS else self.problem.folds[fold][1]
                prepared = self.prepare(self.training_rows(fold, most_rows), held)
                cells = self.problem.features.width * len(prepared[1].labels)
                if cells * len(self._prepared) > _MOST_CELLS_KEPT:
                    self._prepared.clear()
                self._prepared[fold, most_rows] = prepared
            return prepared

    def training_rows(self, fold: int, most: int | None) -> Positions:
        problem = self.problem
        if fold == ALL_FOLDS:
            rows = np.unique(np.concatenate([rows for pair in problem.folds for rows in pair]))
        else:
            rows = problem.folds[fold][0]
        return sampled(problem.structure, rows, most, problem.seed)

    def prepare(self, train: Positions, held: Positions | None = None) -> Prepared:
        problem = self.problem
        labels, structure = problem.labels[train], problem.structure.take(train)
        features, views = fit_features(
            self._source.take(train), labels, problem.classes, structure, problem.seed
        )
        taught = Sample(views, labels, problem.parts[train], structure, problem.seed)
        return features, taught, None if held is None else self.sample(features, held)

    def sample(self, features: Features, rows: Positions) -> Sample:
        problem, views = self.problem, features.transform(self._source.take(rows))
        structure = problem.structure.take(rows)
        return Sample(views, problem.labels[rows], problem.parts[rows], structure, problem.seed)

    def baseline(self, fold: int) -> FoldModel:
        """It reads no column, so none is prepared."""
        problem = self.problem
        guess = Constant.of(problem.labels[self.training_rows(fold, None)], problem.classes)
        return FoldModel(Features(problem.features.columns), guess)

    def _held_out(self, fit: Fit, check: Sample) -> Array:
        predictions = fit.predictor.predict(check.views) if fit.checked is None else fit.checked
        classes = self.problem.classes
        if predictions.shape != (len(check.labels), *([classes] if classes else [])):
            raise InputError(f"Its predictions have the wrong shape, {predictions.shape}.")
        if not np.isfinite(predictions).all():
            raise InputError("Some of its predictions are missing or infinite.")
        if classes and (predictions.min() < 0 or np.abs(predictions.sum(axis=1) - 1).max() > 0.01):
            raise InputError("Its probabilities are negative, or do not add up to 1.")
        return np.array(predictions, np.float32 if classes else np.float64, order="C")


@dataclass(frozen=True)
class _OwnLearner:
    """A user's model, tried first as it was given."""

    model: OwnModel
    fingerprint: str

    def portfolio(self, shape: Shape) -> list[Params]:
        return [{}]

    def space(self, shape: Shape) -> Space:
        return self.model.searched

    def fit(self, params: Params, job: FitJob) -> Fit:
        from heldout.selection.learners.estimator import fit_estimator

        params = actual(self.model.searched, params)
        if self.model.is_network:
            return fit_network(self.model.estimator.with_params(params), job, curved=False)
        return fit_estimator(self.model, params, job)


def _described(error: BaseException) -> str:
    kind = "" if isinstance(error, HeldoutError) else f"{type(error).__name__}: "
    return " ".join(f"{kind}{error}".split())[:_LONGEST_ERROR].rstrip(".") + "."

"""A fitted model, and how a recipe becomes one again."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import polars as pl

from heldout.errors import InputError, listed
from heldout.scoring.inputs import Predictions, positive_code
from heldout.selection.calm import calm
from heldout.selection.diagnosis.results import LearningCurve
from heldout.selection.encoding.source import Source
from heldout.selection.features import Features
from heldout.selection.own import as_own_models
from heldout.selection.problem import Array, Problem
from heldout.selection.results import Candidate, Member, Recipe
from heldout.selection.tasks import ALL_FOLDS, Task
from heldout.tables.target import Target

if TYPE_CHECKING:
    from heldout.selection.bench import Bench
    from heldout.selection.learners.base import Predictor

_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Fitted:
    """One candidate fitted on one fold, with that fold's preprocessing."""

    features: Features
    predictor: "Predictor"


@dataclass(frozen=True)
class Model:
    """For each member of the recipe, its fits: one a fold, whose predictions are averaged."""

    recipe: Recipe
    target: Target
    fits: Sequence[Sequence[Fitted]]
    learning_curve: LearningCurve | None = None
    """Kept, with its `metric`, so that a search with nothing new to try need not draw it again."""
    metric: str | None = None

    @property
    def columns(self) -> list[str]:
        return self.fits[0][0].features.columns

    def predict(self, frame: pl.DataFrame) -> Predictions:
        """For a canonical frame that has the model's columns, in any order."""
        if missing := [name for name in self.columns if name not in frame.schema]:
            raise InputError(f"The model needs columns that these rows lack: {listed(missing)}.")
        pieces = frame.iter_slices(max(_CELLS_AT_ONCE // max(len(self.columns), 40), 1))
        classes = len(self.target.classes)
        values = [np.empty((0, classes) if classes else 0), *map(self._blend, pieces)]
        return decided(
            np.concatenate(values), self.target, self.recipe.threshold, self.recipe.shares
        )

    def last_fold(self) -> "Model":
        return replace(self, fits=[fits[-1:] for fits in self.fits])

    def _blend(self, frame: pl.DataFrame) -> Array:
        source, total = Source(frame), np.zeros(())
        weighted = [
            (member.weight / len(fits), fit)
            for member, fits in zip(self.recipe.members, self.fits, strict=True)
            for fit in fits
        ]
        views = {id(fit.features): fit.features.transform(source) for _, fit in weighted}
        for weight, fit in weighted:
            total = total + weight * fit.predictor.predict(views[id(fit.features)])
        return total


def decided(
    values: Array, target: Target, threshold: float | None = None, shares: Sequence[float] = ()
) -> Predictions:
    """Probabilities with the class that they point to, or a regression's values."""
    if not target.classes:
        return Predictions(values)
    probability = values / values.sum(axis=1, keepdims=True, dtype=np.float64)
    if threshold is None:
        return Predictions(
            (probability / shares if shares else probability).argmax(axis=1), probability
        )
    positive = positive_code(target)
    return Predictions(
        np.where(probability[:, positive] >= threshold, positive, 1 - positive), probability
    )


def candidate_key(candidate: Candidate) -> bytes:
    return msgspec.json.encode(candidate, order="sorted")


def final_tasks(candidate: Candidate, steps: Sequence[int | None], problem: Problem) -> list[Task]:
    """The fits that a model keeps of a candidate.

    Folds in time have each missed the latest rows, so there one fit on all rows takes their place.
    """
    usual = _usual_steps(steps)
    if problem.rolls_forward:
        return [Task(candidate, ALL_FOLDS, repeat=True, steps=usual)]
    each = steps if len(steps) == len(problem.folds) else [usual] * len(problem.folds)
    return [Task(candidate, fold, repeat=True, steps=stop) for fold, stop in enumerate(each)]


def fit_recipe(recipe: Recipe, problem: Problem, own_models: Iterable[Any] = ()) -> Model:
    """The model that `select` made of this recipe and this problem."""
    bench = _bench_for(recipe, problem, own_models)
    tasks = [final_tasks(member.candidate, member.steps, problem) for member in recipe.members]
    return Model(recipe, problem.target, _fitted(bench, tasks))


def refit_recipe(recipe: Recipe, problem: Problem, own_models: Iterable[Any] = ()) -> Model:
    """The same hyperparameters, stopping points and threshold, fitted once on all the rows."""
    whole = replace(problem, folds=[(np.arange(len(problem.labels)), np.arange(0))])
    tasks = [[_task_on_all_rows(member)] for member in recipe.members]
    return Model(recipe, problem.target, _fitted(_bench_for(recipe, whole, own_models), tasks))


def _task_on_all_rows(member: Member) -> Task:
    candidate = msgspec.structs.replace(member.candidate, rows=None)
    return Task(candidate, ALL_FOLDS, repeat=True, steps=_usual_steps(member.steps))


def _usual_steps(steps: Sequence[int | None]) -> int | None:
    known = [count for count in steps if count is not None]
    return round(sum(known) / len(known)) if known else None


def _bench_for(recipe: Recipe, problem: Problem, own_models: Iterable[Any]) -> "Bench":
    from heldout.selection.bench import Bench

    bench = Bench(problem, as_own_models(own_models))
    names = {member.candidate.learner for member in recipe.members}
    if missing := sorted(names - {"baseline", *bench.learners}):
        raise InputError(
            f"This model is made of your own {listed(missing)}, which is not at hand. "
            "Give it again, under that name, with --model module:object."
        )
    return bench


def _fitted(bench: "Bench", tasks: list[list[Task]]) -> list[list[Fitted]]:
    with calm(), ThreadPoolExecutor(os.cpu_count()) as threads:
        outcomes = threads.map(bench.run, [task for member in tasks for task in member])

    def checked(task: Task) -> Fitted:
        outcome = next(outcomes)
        if outcome.features is None or outcome.fit is None:
            raise InputError(
                f"{task.candidate.learner} cannot be fitted on these rows: {outcome.error} "
                "Run `heldout select` to choose a model that can."
            )
        return Fitted(outcome.features, outcome.fit.predictor)

    return [[checked(task) for task in member] for member in tasks]

"""How a recipe becomes a fitted model again."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from joblib import cpu_count

from heldout.errors import InputError, listed
from heldout.selection.fitting.fitter import Fitter
from heldout.selection.fitting.tasks import ALL_FOLDS, Task
from heldout.selection.model import FoldModel, Model
from heldout.selection.own import as_own_models
from heldout.selection.problem import Problem
from heldout.selection.results import Candidate, Recipe
from heldout.selection.workers.settings import fitting_settings


def fit_recipe(recipe: Recipe, problem: Problem, own_models: Iterable[Any] = ()) -> Model:
    """The model that `select` made of this recipe and this problem."""
    tasks = [final_tasks(member.candidate, member.steps, problem) for member in recipe.members]
    return Model(recipe, problem.target, _fitted(tasks, problem, own_models))


def refit_recipe(recipe: Recipe, problem: Problem, own_models: Iterable[Any] = ()) -> Model:
    """The same hyperparameters, stopping points and threshold, fitted once on all the rows."""
    whole = replace(problem, folds=[(np.arange(len(problem.labels)), np.arange(0))])
    tasks = [
        [_on_all_rows(msgspec.structs.replace(member.candidate, rows=None), member.steps)]
        for member in recipe.members
    ]
    return Model(recipe, problem.target, _fitted(tasks, whole, own_models))


def final_tasks(candidate: Candidate, steps: Sequence[int | None], problem: Problem) -> list[Task]:
    """The fits that a model keeps of a candidate.

    Folds in time have each missed the latest rows, so there one fit on all rows takes their place.
    """
    if problem.rolls_forward:
        return [_on_all_rows(candidate, steps)]
    each = steps if len(steps) == len(problem.folds) else [_mean(steps)] * len(problem.folds)
    return [Task(candidate, fold, repeat=True, steps=stop) for fold, stop in enumerate(each)]


def _on_all_rows(candidate: Candidate, steps: Sequence[int | None]) -> Task:
    return Task(candidate, ALL_FOLDS, repeat=True, steps=_mean(steps))


def _mean(steps: Sequence[int | None]) -> int | None:
    known = [count for count in steps if count is not None]
    return round(sum(known) / len(known)) if known else None


def _fitted(
    tasks: list[list[Task]], problem: Problem, own_models: Iterable[Any]
) -> list[list[FoldModel]]:
    fitter = Fitter(problem, as_own_models(own_models))
    names = {member[0].candidate.learner for member in tasks}
    if missing := sorted(names - {"baseline", *fitter.learners}):
        raise InputError(
            f"This model is made of your own {listed(missing)}, which is not at hand. "
            "Give it again, under that name, with --model module:object."
        )

    def fit(task: Task) -> FoldModel:
        if task.candidate.learner == "baseline":
            return fitter.baseline(task.fold)
        if (outcome := fitter.run(task)).model is None:
            raise InputError(
                f"{task.candidate.learner} cannot be fitted on these rows: {outcome.error} "
                "Run `heldout select` to choose a model that can."
            )
        return outcome.model

    with fitting_settings(), ThreadPoolExecutor(cpu_count()) as threads:
        try:
            fits = threads.map(fit, [task for member in tasks for task in member])
            return [[next(fits) for _ in member] for member in tasks]
        finally:
            # After Ctrl-C or a failure, the other fits are not worth waiting for.
            fitter.cancelled.set()
            threads.shutdown(cancel_futures=True)

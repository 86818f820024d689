"""Boosting leans on two private names of scikit-learn's. These fail if either changes."""

from dataclasses import replace

import numpy as np
import pytest

from heldout.selection.fitting.fitter import Fitter
from heldout.selection.fitting.tasks import Task
from heldout.selection.learners.base import Clock
from heldout.selection.results import Candidate
from tests.selection.problems import curved, numbers, problem_of

SETTINGS = {"leaves": 20, "leaf_rows": 2, "penalty": 0.1, "columns": 1.0, "rate": 0.3}


def fitted(task, **limits):
    fitter = Fitter(curved(150, task), [])
    _, train, check = fitter.fold(0, None)
    return fitter.fit(Candidate("boosting", SETTINGS), train, check, **limits), check.views


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_our_rule_for_stopping_is_heard(task):
    fit, _ = fitted(task, clock=Clock(deadline=0))
    assert fit.cut_short and len(fit.predictor.estimator.validation_score_) == 2


@pytest.mark.parametrize("repeat", [False, True])
def test_counts_may_be_zero_in_the_first_row_and_in_all_validation_rows(repeat):
    problem = problem_of(numbers(200), np.arange(200) % 7 * 1.5, task="regression", folds=1)
    train, held = problem.folds[0]
    is_zero = np.isin(np.arange(200), [train[0], *held])
    problem = replace(problem, labels=np.where(is_zero, 0, problem.labels))
    task = Task(Candidate("boosting", SETTINGS | {"loss": "poisson"}), 0, repeat=repeat)
    assert Fitter(problem, []).run(task).error is None


def test_rounds_after_the_best_are_dropped():
    fit, views = fitted("binary")
    estimator = fit.predictor.estimator
    stages = list(estimator.staged_predict_proba(views.trees))
    assert len(stages) == fit.steps < len(estimator.validation_score_) - 1
    assert np.allclose(fit.predictor.predict(views), stages[-1])

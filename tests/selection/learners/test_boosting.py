"""Boosting leans on two private names of scikit-learn's. These fail if either changes."""

import numpy as np
import pytest

from heldout.selection.fitter import Fitter
from heldout.selection.learners.base import Clock
from heldout.selection.results import Candidate
from tests.selection.problems import curved

SETTINGS = {"leaves": 20, "leaf_rows": 2, "penalty": 0.1, "columns": 1.0, "rate": 0.3}


def fitted(task, **limits):
    fitter = Fitter(curved(150, task), [])
    _, train, check = fitter.fold(0, None)
    return fitter.fit(Candidate("boosting", SETTINGS), train, check, **limits), check.views


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_our_rule_for_stopping_is_heard(task):
    fit, _ = fitted(task, clock=Clock(deadline=0))
    assert fit.cut_short and len(fit.predictor.estimator.validation_score_) == 2


def test_rounds_after_the_best_are_dropped():
    fit, views = fitted("binary")
    estimator = fit.predictor.estimator
    stages = list(estimator.staged_predict_proba(views.trees))
    assert len(stages) == fit.steps < len(estimator.validation_score_) - 1
    assert np.allclose(fit.predictor.predict(views), stages[-1])

"""Each row's first feature is its position, so that a spy can tell which rows it was given."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    StackingClassifier,
)
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, SGDClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import SVC

from heldout.selection.fitting.fitter import Fitter
from heldout.selection.fitting.tasks import Task
from heldout.selection.own import OwnModel
from heldout.selection.results import Candidate
from tests.selection.problems import numbers, problem_of

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

ROWS = 240
UNIT = np.arange(ROWS) // 4
CUTS = []


@pytest.fixture(params=["groups", "time"])
def tie(request):
    CUTS.clear()
    return request.param


def outcome_of(estimator, tie, **columns):
    labels = np.random.default_rng(0).integers(2, size=ROWS)[UNIT]
    columns = {"at": np.arange(ROWS) * 1.0, **numbers(ROWS, 1), **columns}
    problem = problem_of(columns, labels, folds=1, **{tie: UNIT if tie == "groups" else UNIT * 1.0})
    model = OwnModel(estimator)
    return Fitter(problem, [model]).run(Task(Candidate(model.name, {}), 0))


def positions(X):
    return np.asarray(X)[:, 0].astype(int)


def assert_cuts_obey(tie):
    assert CUTS
    for fit, held in CUTS:
        assert not set(UNIT[fit]) & set(UNIT[held])
        assert tie != "time" or fit.max() < held.min()


class Spy(ClassifierMixin, BaseEstimator):
    def __init__(self, setting=0):
        self.setting = setting

    def fit(self, X, y):
        self.rows_, self.classes_ = positions(X), np.unique(y)
        return self

    def predict_proba(self, X):
        CUTS.append((self.rows_, positions(X)))
        return np.full((len(X), 2), 0.5)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


class SpyBooster(HistGradientBoostingClassifier):
    def fit(self, X, y, X_val=None, y_val=None):
        if self.early_stopping:
            CUTS.append((positions(X), positions(X_val)))
        return super().fit(X, y, X_val=X_val, y_val=y_val)


def booster():
    return SpyBooster(early_stopping=True, max_iter=3)


OBSERVED = {
    "boosting": booster,
    "boosting after a step": lambda: make_pipeline(
        StandardScaler(with_mean=False, with_std=False), booster()
    ),
    "boosting in a grid": lambda: GridSearchCV(booster(), {"max_depth": [2, 3]}, cv=2),
    "a grid": lambda: GridSearchCV(Spy(), {"setting": [0, 1]}, cv=KFold(3, shuffle=True)),
    "calibration": lambda: CalibratedClassifierCV(Spy(), cv=3, ensemble=False),
    "stacking": lambda: StackingClassifier([("spy", Spy()), ("boost", booster())], cv=3),
}


@pytest.mark.parametrize("name", OBSERVED)
def test_inner_splits_obey_groups_and_time(name, tie):
    assert outcome_of(OBSERVED[name](), tie).error is None
    assert_cuts_obey(tie)


@pytest.mark.parametrize(
    "estimator",
    [
        MLPClassifier(4, early_stopping=True, max_iter=4),
        SGDClassifier("log_loss", early_stopping=True, max_iter=4),
        GradientBoostingClassifier(n_iter_no_change=2, n_estimators=5),
        LogisticRegressionCV(Cs=2, cv=2),
        SVC(probability=True),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_no_library_shuffles_rows_for_itself(estimator, tie, monkeypatch):
    def refuse(*_, **__):
        raise AssertionError("a split that ignores groups and time")

    monkeypatch.setattr("sklearn.model_selection._split.BaseShuffleSplit.split", refuse)
    monkeypatch.setattr("sklearn.model_selection._split._BaseKFold.split", refuse)
    outcome = outcome_of(estimator, tie)
    assert outcome.error is None
    assert getattr(outcome.fit.predictor.estimator, "probability", False) is not True


class Recorder(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        CUTS.append(np.corrcoef(np.asarray(X)[:, 0] + 1e-9 * np.arange(len(y)) % 2e-9, y)[0, 1])
        return self

    def transform(self, X):
        return X


@pytest.mark.parametrize("in_a_grid", [False, True])
def test_a_target_encoder_learns_nothing_from_a_label_a_patient(tie, in_a_grid):
    encoder = make_column_transformer((TargetEncoder(), ["code"]))
    pipeline = make_pipeline(encoder, Recorder(), LogisticRegression())
    if in_a_grid:
        pipeline = GridSearchCV(
            pipeline, {"columntransformer__targetencoder__smooth": [1.0, 5.0]}, cv=2
        )
    assert outcome_of(pipeline, tie, code=[f"c{unit}" for unit in UNIT]).error is None
    assert CUTS and max(CUTS) < 0.4


def test_resampled_rows_are_never_cut_blindly(tie):
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import make_pipeline

    assert outcome_of(make_pipeline(SMOTE(), booster()), tie).error is None
    assert not CUTS
    assert (
        "resampled" in outcome_of(make_pipeline(SMOTE(), CalibratedClassifierCV(Spy())), tie).error
    )

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneGroupOut,
    StratifiedGroupKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
)

from heldout.errors import InputError
from heldout.splitting.cross_validator import Folds
from heldout.splitting.folds import cut_folds
from heldout.splitting.rows.strata import no_strata
from heldout.splitting.rows.structure import Structure

RANDOM = np.random.default_rng(0)
X, Y, GROUP = RANDOM.normal(size=(120, 3)), np.arange(120) % 2, np.arange(120) // 6


def listed(folds):
    return [(train.tolist(), held.tolist()) for train, held in folds]


@example([0] * 6 + [1], 3)
@given(st.lists(st.integers(0, 6), min_size=7, max_size=200), st.integers(2, 7))
def test_classes_and_sizes_differ_by_one_row_at_most(y, count):
    y = np.array(y).astype(str)
    held = [y[rows] for _, rows in Folds(count).split(None, y)]
    assert np.ptp([len(rows) for rows in held]) <= 1
    assert all(np.ptp([(rows == name).sum() for rows in held]) <= 1 for name in set(y))


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 5)), min_size=4), st.integers(2, 3))
def test_every_class_trains_in_every_fold_whenever_the_groups_allow(rows, count):
    group, y = np.array(rows).T
    group = np.unique(group, return_inverse=True)[1]
    spread = [group[y == name] for name in set(y) if len(set(group[y == name])) > 1]
    ways = np.array(list(itertools.product(range(count), repeat=group.max() + 1)))
    allowed = np.all([(ways == fold).any(axis=1) for fold in range(count)], axis=0)
    for holders in spread:
        allowed &= np.ptp(ways[:, holders], axis=1) > 0
    assume(allowed.any())
    for train, held in Folds(count).split(None, y, group):
        assert len(held) and all(np.isin(holders, group[train]).any() for holders in spread)


def test_hundreds_of_classes_with_two_groups_each_all_train():
    group = np.repeat(np.arange(600), RANDOM.integers(2, 30, 600))
    assert all(
        len(set(group[train] // 2)) == 300 for train, _ in Folds().split(None, group // 2, group)
    )


@pytest.mark.parametrize("count", [2, 5])
def test_rare_classes_train_among_mostly_free_rows(count):
    y = np.r_[np.arange(1000) % 2, 2 + np.arange(200) // 2]
    group = np.r_[np.zeros(300, int), 1 + np.arange(900)]
    assert all(len(set(y[train])) == 102 for train, _ in Folds(count).split(None, y, group))


def imbalance(folds, y):
    counts = np.array([np.bincount(y[held], minlength=3) for _, held in folds])
    sizes = counts.sum(axis=1, keepdims=True)
    return np.abs(sizes / len(y) - 0.2).max(), np.abs(
        counts / sizes - np.bincount(y) / len(y)
    ).max()


@pytest.mark.parametrize(("groups", "skew"), [(20, 0.3), (20, 1), (60, 1), (300, 0.3)])
def test_balance_is_no_worse_than_scikit_learn(groups, skew):
    ours, theirs = [], []
    for random in map(np.random.default_rng, range(5)):
        group = np.repeat(np.arange(groups), np.ceil(random.lognormal(2, skew, groups)).astype(int))
        y = np.digitize(
            random.normal(size=groups)[group] + random.normal(size=len(group)), [0, 1.5]
        )
        ours.append(imbalance(Folds().split(None, y, group), y))
        theirs.append(imbalance(StratifiedGroupKFold().split(y, y, group), y))
    assert (np.mean(ours, axis=0) <= np.mean(theirs, axis=0)).all()
    assert groups < 300 or np.max(ours) < 0.005


def test_as_many_groups_as_folds_leave_none_empty():
    assert [len(held) for _, held in Folds(5).split(X[:30], Y[:30], GROUP[:30])] == [6] * 5


@pytest.mark.parametrize("groups", [None, GROUP])
def test_repeats_differ(groups):
    folds = Folds(4, repeats=3)
    held = {tuple(rows) for _, rows in folds.split(X, Y, groups)}
    assert len(held) == folds.get_n_splits() == 12


def test_leaving_one_group_out_agrees_with_scikit_learn():
    folds = Folds(scheme="leave-one-group-out")
    assert listed(folds.split(X, Y, GROUP)) == listed(LeaveOneGroupOut().split(X, Y, GROUP))
    assert folds.get_n_splits(X, Y, GROUP) == 20


def test_time_windows_agree_with_scikit_learn():
    time = np.arange(120)
    assert listed(Folds(5).split(X, time=time)) == listed(TimeSeriesSplit(5).split(X))
    sliding = listed(TimeSeriesSplit(5, max_train_size=20).split(X))
    assert listed(Folds(5, scheme="sliding").split(X, time=time)) == sliding
    short = listed(TimeSeriesSplit(5, max_train_size=7).split(X))
    assert listed(Folds(5, scheme="sliding", window=7).split(X, time=time)) == short


def test_time_folds_cut_between_dates():
    day = np.repeat(np.arange("2024-01-01", "2024-01-06", dtype="datetime64[D]"), 3)
    assert [(len(a), len(b)) for a, b in Folds(2).split(None, time=day)] == [(6, 3), (9, 6)]


def test_each_time_fold_is_purged():
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60)})
    folds = listed(Folds(3, time="day", horizon="3d").split(frame))
    assert [held[0] - train[-1] for train, held in folds] == [4, 4, 4]


def test_copies_in_x_stay_in_one_fold():
    twice = np.vstack([X, X])
    texts = [f"a message that is the {n % 120}th of its kind, {n % 120 * 7919}" for n in range(240)]
    for rows in (twice, pd.DataFrame(twice).assign(kind="a"), texts, pd.Series(texts)):
        assert all(len(set(held % 120)) == 24 for _, held in Folds().split(rows))
    assert all(len(set(held % 120)) > 24 for _, held in Folds(duplicates="apart").split(twice))


def test_a_frame_of_numbers_gets_the_folds_of_its_matrix():
    assert listed(Folds().split(pd.DataFrame(X), Y)) == listed(Folds().split(X, Y))


@pytest.mark.parametrize(
    "rows",
    [
        sparse.csr_array(X),
        X.reshape(120, 3, 1),
        X.tolist(),
        np.zeros(120),
        np.zeros((120, 1)),
        [{"a": 1}] * 120,
        X.astype(object),
        pd.DataFrame({"image": list(X)}),
        pd.DataFrame({"thing": [object()] * 120, "x": X[:, 0]}),
    ],
    ids=lambda rows: type(rows).__name__,
)
def test_x_may_be_anything_that_scikit_learn_takes(rows):
    assert [len(held) for _, held in Folds().split(rows, Y)] == [24] * 5


class Witness(ClassifierMixin, BaseEstimator):
    """Scores 1 if it is scored on later rows (column 1) of unseen groups (column 0)."""

    def __init__(self, timed=False):
        self.timed = timed

    def fit(self, X, y):
        self.seen_, self.classes_ = np.asarray(X), np.unique(y)
        return self

    def score(self, X, y):
        X = np.asarray(X)
        in_order = not self.timed or self.seen_[:, 1].max() < X[:, 1].min()
        return float(in_order and not np.isin(X[:, 0], self.seen_[:, 0]).any())


def assert_nested_search_is_clean(folds, rows, timed=False, **arguments):
    search = GridSearchCV(Witness(), {"timed": [timed]}, cv=folds, error_score="raise")
    done = cross_validate(search, rows, Y, cv=folds, return_estimator=True, **arguments)
    assert all(done["test_score"] == 1) and all(it.best_score_ == 1 for it in done["estimator"])


def test_searches_pass_groups_on():
    rows = np.c_[GROUP, np.arange(120)]
    assert GridSearchCV(Witness(), {}, cv=Folds()).fit(rows, Y, groups=GROUP).best_score_ == 1
    assert GridSearchCV(Witness(), {}, cv=Folds()).fit(rows, Y).best_score_ == 0
    assert_nested_search_is_clean(Folds(3, group="g"), pd.DataFrame(rows, columns=["g", "t"]))
    with sklearn.config_context(enable_metadata_routing=True):
        assert_nested_search_is_clean(Folds(3), rows, params={"groups": GROUP})
        routed = {"groups": GROUP, "time": rows[:, 1]}
        assert_nested_search_is_clean(Folds(2), rows, timed=True, params=routed)


def test_other_places_that_take_cv():
    assert len(cross_val_predict(LogisticRegression(), X, Y, groups=GROUP, cv=Folds())) == 120
    assert LassoCV(cv=Folds(3), alphas=3).fit(X, X[:, 0]).mse_path_.shape == (3, 3)
    calibrated = clone(CalibratedClassifierCV(LogisticRegression(), cv=Folds(3, seed=1)))
    assert len(calibrated.fit(X, Y).calibrated_classifiers_) == 3
    assert repr(pickle.loads(pickle.dumps(calibrated.cv))) == "Folds(3, seed=1)"


def test_the_default_count_shrinks_to_the_groups():
    structure = Structure(Structure.plain(18).keys, groups=GROUP[:18])
    assert len(cut_folds(structure, no_strata(18), None, seed=0)) == 3


@pytest.mark.parametrize(
    ("settings", "arrays", "message"),
    [
        ({"n_splits": 1}, {}, "2 or more"),
        ({"n_splits": 21}, {"groups": GROUP}, "21 folds.*have 20"),
        ({"scheme": "k-fold"}, {"time": GROUP}, "train on the future"),
        ({"scheme": "sliding"}, {}, "follow time"),
        ({"scheme": "leave-one-group-out"}, {}, "needs groups"),
        ({"repeats": 2}, {"time": GROUP}, "only 'k-fold'"),
        ({"time": GROUP}, {}, "name of a time column"),
        ({"group": "g"}, {}, "must be a frame"),
        ({"group": GROUP}, {}, "name of a group column"),
        ({"stratify": "site"}, {}, "True or False"),
        ({"horizon": "3 dais"}, {}, "not a duration"),
        ({"task": "regresion"}, {}, "Did you mean"),
        ({}, {"groups": GROUP[:5]}, "one value for each row"),
    ],
)
def test_bad_input(settings, arrays, message):
    with pytest.raises(InputError, match=message):
        Folds(**settings).split(X, Y, **arrays)

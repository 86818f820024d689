from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.scoring.inputs import Predictions
from heldout.selection.diagnosis.learning_curve import learning_curve, nested_subsets
from heldout.splitting.rows.structure import Structure
from tests.selection.diagnosis.contests import NUMBERS


def least_squares_curve(train, held, columns, signal=1.0, metric="rmse", **options):
    random = np.random.default_rng(0)
    X = random.normal(size=(train + held, columns))
    y = signal * X.sum(axis=1) + random.normal(size=len(X))

    def fit(rows):
        assert rows.max() < train
        weights = np.linalg.lstsq(X[rows], y[rows])[0]
        return lambda asked: Predictions(X[asked] @ weights)

    rows = np.split(np.arange(len(X)), [train])
    return learning_curve(metric, NUMBERS, y, Structure.plain(len(X)), *rows, fit, **options)


@pytest.mark.parametrize("metric", ["rmse", "r2"])
def test_more_rows_help_a_model_with_many_weights_for_its_rows(metric):
    curve = least_squares_curve(200, 500, 60, metric=metric)
    assert (curve.rows, curve.more_rows_help) == ((25, 50, 100, 200), True)
    assert "from 100 to 200 training rows" in curve.message


def test_more_rows_do_not_help_a_model_that_has_settled():
    assert least_squares_curve(4000, 1000, 3).more_rows_help is False


def test_noise_and_a_handful_of_held_out_rows_give_no_answer():
    assert least_squares_curve(200, 500, 60, signal=0).more_rows_help is None
    assert least_squares_curve(200, 6, 20).more_rows_help is None


def test_no_curve_without_rows_for_one():
    assert least_squares_curve(25, 50, 2) is None


def test_threads_do_not_change_the_curve():
    assert least_squares_curve(200, 50, 2, threads=3) == least_squares_curve(200, 50, 2)


def test_a_rare_class_is_in_every_subset():
    labels = (np.arange(400) < 3).astype(int)
    subsets = nested_subsets(Structure.plain(400), labels, np.arange(400), True, seed=0)
    assert [labels[rows].any() for rows in subsets] == [True] * 3


@given(st.integers(0, 1000), st.integers(8, 100), st.sampled_from(["groups", "copies", "time"]))
def test_subsets_grow_by_whole_groups_or_back_in_time(seed, units, kind):
    random = np.random.default_rng(seed)
    unit, labels = random.integers(units, size=600), random.integers(2, size=600)
    rows = np.sort(random.permutation(600)[:500])
    subsets = nested_subsets(
        replace(Structure.plain(600), **{kind: unit}), labels, rows, True, seed
    )
    assert subsets
    for smaller, larger in pairwise([*subsets, rows]):
        assert set(smaller) < set(larger)
        rest = unit[np.setdiff1d(rows, smaller)]
        assert set(unit[smaller]).isdisjoint(rest)
        assert kind != "time" or unit[smaller].min() > rest.max()

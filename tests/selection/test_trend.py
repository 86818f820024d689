"""Whether a model reads the time itself is for the validation rows to decide."""

import numpy as np
import polars as pl

from heldout.selection.encoding.features import fit_features
from heldout.selection.encoding.source import Source
from heldout.selection.learners.without_trend import ignores_trend
from heldout.selection.recipes import fit_recipe
from heldout.splitting.rows.structure import Structure
from tests.selection.problems import problem_of, searched, values_of

TIME = np.arange(400.0)
X, NOISE = np.random.default_rng(0).normal(size=(2, 400))


def chosen(level):
    problem = problem_of({"t": TIME, "x": X}, X + level + 0.1 * NOISE, time=TIME, folds=4)
    selection, model = searched(problem, trials=5, learners=["linear"])
    return problem, selection.recipe, model


def test_a_level_that_comes_and_goes_is_not_taken_for_a_trend():
    problem, recipe, model = chosen(1.0 * (abs(TIME - 220) < 20))
    assert ignores_trend(recipe.members[0].candidate)
    later = pl.DataFrame({"t": [5000.0], "x": [0.0]})
    assert 0 < values_of(model, later)[0] < 1
    assert values_of(fit_recipe(recipe, problem), later) == values_of(model, later)


def test_a_steady_trend_is_followed():
    _, _, model = chosen(TIME / 100)
    assert abs(values_of(model, pl.DataFrame({"t": [500.0], "x": [0.0]}))[0] - 5) < 0.3


def test_a_counter_tells_the_time_too():
    frame = pl.DataFrame({"t": TIME // 10, "left": 900 - TIME, "x": X})
    _, views = fit_features(Source(frame), X, 0, Structure(TIME.astype(np.uint64), time=TIME // 10))
    assert np.ptp(views.without_trend.trees, axis=0).astype(bool).tolist() == [False, False, True]

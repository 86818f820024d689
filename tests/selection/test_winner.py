"""Choices made on validation rows must not flatter the score on those rows."""

from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from heldout.selection.choosing.ensemble import blend
from heldout.selection.choosing.scorer import Scorer
from heldout.selection.choosing.winner import choose
from heldout.selection.fitting.inner_splits import slices_of
from heldout.selection.fitting.losses import mean_loss
from heldout.selection.learners.base import Shape
from heldout.selection.learners.network import MultilayerPerceptron
from heldout.selection.learners.stopping_point import StoppingPoint, stop_across_folds
from heldout.selection.options import SearchOptions
from heldout.selection.results import Candidate, Trial
from heldout.selection.searching.history import Tried
from heldout.selection.searching.planner import Planner
from heldout.splitting.rows.structure import Structure
from tests.selection.problems import curved, numbers, problem_of, searched

SLICES = np.arange(100) % 5


def guesses(seed, count):
    """Labels of 0, and guesses that are all equally bad: their true squared error is 1."""
    return np.zeros(100), np.random.default_rng(seed).normal(size=(count, 100))


def test_a_stopping_point_picked_from_noise_does_not_flatter():
    reported, picked = [], []
    for seed in range(40):
        truth, steps = guesses(seed, 50)
        point = StoppingPoint(SimpleNamespace(labels=truth, slices=SLICES))
        for step, predictions in enumerate(steps):
            point.see(step, predictions)
        assert point.step == np.argmin((steps**2).sum(axis=1))
        reported.append(np.mean(point.predictions**2))
        picked.append(np.mean(steps[point.step] ** 2))
    assert np.mean(picked) < 0.75 and abs(np.mean(reported) - 1) < 0.08


def test_a_period_has_no_say_in_its_own_stopping_point():
    """Each period would be predicted perfectly at a step of its own."""
    truth = np.zeros(10)
    folds = [{step: truth + (step != lucky) for step in (1, 2, 3)} for lucky in (1, 2, 3)]
    stop, predictions = stop_across_folds(folds, [truth] * 3, [1, 1, 2])
    assert stop == 3 and [values[0] for values in predictions] == [1, 1, 1]


def test_an_ensemble_picked_from_noise_does_not_flatter():
    reported, picked, true = [], [], []
    for seed in range(30):
        truth, candidates = guesses(seed, 60)
        weights, blended = blend(list(candidates), ["a", "b"] * 30, truth, SLICES, absolute=False)
        reported.append(np.mean(blended**2))
        picked.append(np.mean((weights @ candidates) ** 2))
        true.append(weights @ weights)
    assert np.mean(picked) < 0.7 * np.mean(true) < 0.9 * np.mean(true) < np.mean(reported)


def winner_among(**errors):
    scorer = Scorer(curved(300, task="regression"), SearchOptions())
    shortlist = []
    for number, (name, error) in enumerate(errors.items()):
        trial = Trial(number=number, candidate=Candidate(name, {}), status="finished", seconds=0)
        loss = mean_loss(scorer.truth + error, scorer.truth)
        shortlist.append(Tried(trial, scorer.truth + error, (loss, loss)))
    return choose(scorer, shortlist).winner.name


def test_the_simplest_within_the_tolerance_wins():
    error, other = np.random.default_rng(0).normal(0, 0.1, size=(2, 300))
    assert winner_among(boosting=error, linear=1.002 * error) == "linear"
    assert winner_among(boosting=error, linear=1.005 * error) == "boosting"
    assert winner_among(boosting=error, linear=other) == "ensemble"


@given(st.lists(st.integers(0, 9), min_size=2, max_size=60), st.integers(0, 5))
def test_slices_keep_groups_and_times_whole(codes, seed):
    codes, keys = np.array(codes), np.arange(len(codes), dtype=np.uint64)
    for structure in (Structure(keys, groups=codes), Structure(keys, time=codes * 1.0)):
        slices = slices_of(structure, np.arange(len(codes)) % 2, seed)
        assert len(set(zip(codes, slices, strict=True))) == len(set(codes))
        assert set(slices) <= set(range(5))


def test_a_lead_that_is_all_luck_goes_to_the_baseline():
    problem = problem_of(numbers(60, 3, seed=1), np.random.default_rng(51).normal(size=60))
    selection, model = searched(problem, trials=4, learners=["linear", "extra_trees"])
    assert selection.leaderboard[0].name != "baseline" == selection.winner
    assert selection.corrected == selection.validation.value
    assert "The baseline wins" in str(selection.notes[0])
    assert np.ptp(model.predict(problem.features).predicted) == 0


def test_a_dropped_perceptron_still_gets_its_range_test():
    shape = Shape(500, 4, 2, 0, False, "log_loss", None)
    planner = Planner({"perceptron": MultilayerPerceptron()}, shape, None, 0)
    first = planner.propose(1, [], [], bool)
    dropped = Tried(Trial(number=1, candidate=first, status="dropped", seconds=0))
    assert planner.propose(2, [dropped], [first.key], bool).params["rate"] is None

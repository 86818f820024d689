"""Each verdict, on models and data built to deserve it and on those that do not."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from heldout.results import from_stored, to_stored
from heldout.scoring.evaluation import evaluate
from heldout.scoring.inputs import Predictions, constant_predictions
from heldout.scoring.results import Estimate
from heldout.selection.diagnosis.curse import Contest
from heldout.selection.diagnosis.results import Correction, Explanation, LearningCurve
from heldout.selection.diagnosis.verdicts import after_test, diagnose
from heldout.selection.training.monitor import Monitor
from tests.selection.diagnosis.contests import BINARY, NUMBERS, contest, guesses, labels

NOISE = 0.5


def sample(rows, seed, signal=1.0, bend=0.0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 2))
    return X, signal * X.sum(axis=1) + bend * X[:, 0] ** 2 + NOISE * random.normal(size=rows)


def explained(model, train, validation, train_dev=None, metric="rmse", **options):
    model.fit(*train)

    def estimate(rows):
        predictions = Predictions(model.predict(rows[0]))
        return evaluate(NUMBERS, rows[1], predictions, metrics=[metric]).metrics[metric]

    X, y = validation
    guess = constant_predictions(NUMBERS, train[1], len(y))
    return diagnose(
        metric,
        Contest(NUMBERS, y, [lambda: Predictions(model.predict(X))], guess).correction(metric),
        train=estimate(train),
        validation=estimate(validation),
        train_dev=train_dev and estimate(train_dev),
        **options,
    )


def given_scores(train, validation, margin=0.01, candidates=20, **options):
    correction = Correction(
        value=validation, candidates=candidates, baseline=0.5, beats_baseline=True
    )
    train, validation = (around(value, margin) for value in (train, validation))
    return diagnose("accuracy", correction, train=train, validation=validation, **options)


def around(value, margin):
    return Estimate(value, value - margin, value + margin)


@pytest.mark.parametrize("seed", range(0, 30, 3))
def test_a_sound_model_gets_no_verdict(seed):
    parts = (sample(500, seed + offset) for offset in range(3))
    assert explained(LinearRegression(), *parts, best_possible=NOISE).codes == []


@pytest.mark.parametrize("metric", ["rmse", "mae", "r2"])
def test_a_tree_that_memorises_overfits(metric):
    explanation = explained(DecisionTreeRegressor(), sample(500, 0), sample(500, 1), metric=metric)
    assert explanation.codes == ["overfit"]
    assert "overfit: The model has learnt" in repr(explanation)
    assert from_stored(to_stored(explanation), Explanation) == explanation


def test_a_line_through_a_curve_underfits_but_only_against_a_known_ceiling():
    parts = sample(500, 0, bend=0.7), sample(500, 1, bend=0.7)
    assert explained(LinearRegression(), *parts, best_possible=NOISE).codes == ["underfit"]
    assert explained(LinearRegression(), *parts).codes == []


def test_train_dev_tells_another_source_from_variance():
    train, train_dev = sample(500, 0), sample(500, 1)
    other, same = sample(500, 2, bend=0.5), sample(500, 2)
    assert explained(LinearRegression(), train, other, train_dev).codes == ["mismatch"]
    assert explained(DecisionTreeRegressor(), train, same, train_dev).codes == ["overfit"]


def test_on_noise_the_only_verdict_is_that_nothing_was_learnt():
    parts = sample(300, 0, signal=0), sample(300, 1, signal=0)
    explanation = explained(DecisionTreeRegressor(), *parts)
    assert explanation.codes == after_test(explanation, Estimate(0.5)).codes
    assert explanation.codes == ["no-better-than-baseline"]
    assert after_test(explanation, Estimate(0.1), beat_baseline=True).codes == []


def test_a_gap_must_be_both_beyond_noise_and_material():
    assert given_scores(0.95, 0.80).codes == ["overfit"]
    assert given_scores(0.95, 0.80, margin=0.12).codes == []
    slight = given_scores(0.81, 0.80, margin=0.001)
    assert (slight.codes, slight.gaps[0].low > 0) == ([], True)


def test_at_the_ceiling_nothing_is_wrong_and_beyond_it_something_is():
    assert given_scores(0.99, 0.80, best_possible=0.80).codes == []
    assert given_scores(0.95, 0.95, best_possible=0.80).codes == ["better-than-possible"]


def test_picking_the_best_of_many_on_few_rows_shows_as_over_tuning():
    random = np.random.default_rng(0)
    truth, test_truth = labels(BINARY, 100, random), labels(BINARY, 5000, random)
    candidates = guesses(BINARY, truth, np.full(500, 1.2), random)
    winner, _, correction = contest("accuracy", BINARY, truth, candidates)
    validation = evaluate(BINARY, truth, candidates[winner]).metrics["accuracy"]
    test = evaluate(BINARY, test_truth, guesses(BINARY, test_truth, [1.2], random)[0])
    before = diagnose("accuracy", correction, train=None, validation=validation)
    after = after_test(before, test.metrics["accuracy"])
    assert (before.codes, after.codes) == ([], ["over-tuning"])
    assert [level.stage for level in after.levels] == ["validation", "test"]


def test_other_test_scores():
    tuned, lone = given_scores(0.82, 0.8), given_scores(0.82, 0.8, candidates=1)
    assert after_test(lone, around(0.7, 0.02)).codes == ["mismatch"]
    for test in (around(0.79, 0.02), around(0.9, 0.02), around(0.7, 0.15), Estimate(0.6)):
        assert after_test(tuned, test).codes == []
    assert after_test(tuned, Estimate(None)) == tuned


@pytest.mark.parametrize(
    ("losses", "codes"),
    [
        ([1, 0.8, 50], ["diverged"]),
        (np.linspace(1, 0.9, 20), ["slow-convergence"]),
        (0.3 + 0.5 ** np.arange(20), []),
    ],
)
def test_the_winners_learning_rate_is_part_of_the_diagnosis(losses, codes):
    monitor = Monitor()
    for loss in losses:
        monitor.report(loss, loss)
    assert given_scores(0.8, 0.8, curve=monitor.curve()).codes == codes


@pytest.mark.parametrize(
    ("more_rows_help", "ceiling", "codes"),
    [(None, None, []), (False, None, []), (True, None, ["overfit"]), (None, 0.95, ["overfit"])],
)
def test_a_model_that_memorises_by_design_overfits_only_with_something_to_gain(
    more_rows_help, ceiling, codes
):
    curve = LearningCurve(
        rows=(), train=(), validation=(), more_rows_help=more_rows_help, message=""
    )
    explanation = given_scores(
        0.99, 0.8, memorises=True, learning_curve=curve, best_possible=ceiling
    )
    assert explanation.codes == codes

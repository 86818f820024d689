import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve

from heldout.errors import InputError
from heldout.scoring.api import score
from heldout.scoring.options import ThresholdGoal, threshold_goal
from heldout.scoring.thresholds import choose_threshold
from tests.scoring.samples import binary, multiclass, regression


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("rows", "digits"), [(30, 1), (20_000, 3), (20_000, 12)])
def test_the_tradeoff_is_small_and_its_counts_are_exact(rows, digits, weighted):
    truth, chance = binary(rows, share=0.1)
    chance, weight = chance.round(digits), 1 + np.arange(rows) % 3 * weighted
    curve = score(truth, probability=chance, weight=weight if weighted else None).curves.tradeoff
    called = chance >= np.array(curve.thresholds)[:, None]
    assert len(curve.thresholds) <= 201
    assert 0.5 in curve.thresholds
    assert curve.true_positives == (called @ (weight * truth)).tolist()
    assert curve.false_positives == (called @ (weight * (1 - truth))).tolist()
    assert curve.recall()[-1] == curve.false_positive_rate()[-1] == 1


def test_a_point_of_the_tradeoff_is_the_score_at_that_threshold():
    truth, chance = binary()
    curve = score(truth, probability=chance).curves.tradeoff
    there = score(truth, probability=chance, threshold=curve.thresholds[60])
    assert there.metrics["precision"].value == pytest.approx(curve.precision()[60])


def test_calibration_is_scikit_learns():
    truth, chance = binary(3000)
    curve = score(truth, probability=chance).curves.calibration
    observed, predicted = calibration_curve(truth, chance, n_bins=10)
    assert curve.observed == pytest.approx(observed)
    assert curve.predicted == pytest.approx(predicted)
    truth, chance = multiclass()
    curve = score(truth, probability=chance).curves.calibration
    assert np.dot(curve.observed, curve.rows) == pytest.approx((chance.argmax(1) == truth).sum())


def test_residuals_are_bounded():
    truth, predicted = regression(5000)
    residuals = score(truth, predicted).curves.residuals
    assert len(residuals.residual) == 500
    assert residuals.residual[0] == truth[0] - predicted[0]
    assert sum(residuals.counts) == 5000


@given(st.integers(0, 50), st.sampled_from([0.3, 0.8, 0.95, 1.0]), st.sampled_from([1, 8]))
def test_a_threshold_is_the_best_for_its_goal(seed, least, digits):
    truth, chance = binary(80, seed=seed)
    chance = chance.round(digits)
    precision, recall = (each[:-1] for each in precision_recall_curve(truth, chance)[:2])

    def reached(goal):
        chosen = choose_threshold(truth == 1, chance, goal)
        called = chance >= chosen.value
        assert (truth[called].mean(), called[truth == 1].mean()) == (
            chosen.precision,
            chosen.recall,
        )
        return chosen

    assert reached(ThresholdGoal(min_recall=least)).precision == precision[recall >= least].max()
    precise = reached(ThresholdGoal(min_precision=least))
    assert precise.met == (precision >= least).any()
    assert not precise.met or precise.recall == recall[precision >= least].max()
    best = reached(ThresholdGoal())
    f1 = (precision * recall / (precision + recall + 1e-15)).max()
    assert best.precision * best.recall / (best.precision + best.recall) == pytest.approx(f1)


def test_a_threshold_chosen_on_the_scored_rows_says_that_it_flatters():
    truth, chance = binary()
    result = score(truth, probability=chance, min_recall=0.95)
    assert result.metrics["recall"].value >= 0.95
    assert "flatters" in result.notes[0]


def test_goals_that_cannot_be_served():
    with pytest.raises(InputError, match="one goal"):
        threshold_goal(0.9, 0.9)
    with pytest.raises(InputError, match="--min-recall is 95"):
        threshold_goal(95)
    with pytest.raises(InputError, match="no positive"):
        choose_threshold(np.zeros(3, bool), np.ones(3), ThresholdGoal())
    with pytest.raises(InputError, match="needs two classes and the probability"):
        score([0, 1], [0, 1], best_f1=True)

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk

from heldout.errors import InputError
from heldout.results import from_stored, to_stored
from heldout.scoring.api import compare, score
from heldout.scoring.comparison import paired_difference
from heldout.scoring.inputs import Predictions, Units
from heldout.scoring.results import Comparison
from heldout.tables.target import Target
from tests.scoring.samples import binary, regression, width

BINARY = Target("y", "binary", ("0", "1"), "1")


def test_pairing_finds_a_gain_that_overlapping_intervals_hide():
    truth = np.arange(2000) % 2
    old, new = truth.copy(), truth.copy()
    old[:400] ^= 1
    new[40:410] ^= 1
    result = compare(truth, {"new": new, "old": old})
    assert (
        result.scores["new"].metrics["accuracy"].low < result.scores["old"].metrics["accuracy"].high
    )
    (pair,) = result.differences
    only_new, only_old = 41 / 2002, 11 / 2002
    reach = 1.959964 * np.sqrt((only_new + only_old - (only_new - only_old) ** 2) / 2002)
    assert pair.difference.low == pytest.approx(only_new - only_old - reach)
    assert pair.verdict == "better"
    assert "new is better" in str(result)
    assert from_stored(to_stored(result), Comparison) == result


def test_a_difference_of_means_is_about_the_paired_t_interval():
    truth, first = regression(3000)
    second = first + np.random.default_rng(5).normal(0, 0.5, 3000)
    (pair,) = compare(truth, {"a": first, "b": second}, metric="mae").differences
    expected = stats.ttest_rel(abs(first - truth), abs(second - truth)).confidence_interval()
    assert (pair.difference.low, pair.difference.high) == pytest.approx(expected, abs=1e-4)
    assert pair.verdict == "better"


def test_more_models_widen_each_difference():
    truth, chance = binary()
    models = {f"m{seed}": (chance + binary(seed=seed)[1]) / 2 for seed in range(1, 5)}
    two = compare(truth, probability=dict(list(models.items())[:2]), metric="roc_auc")
    four = compare(truth, probability=models, metric="roc_auc")
    assert len(four.differences) == 6
    ratio = width(four.differences[0].difference) / width(two.differences[0].difference)
    assert ratio == pytest.approx(stats.norm.isf(0.025 / 6) / 1.96, rel=0.03)


@pytest.mark.parametrize("name", ["precision", "roc_auc", "log_loss"])
@pytest.mark.parametrize("units", [Units(), Units(np.arange(400) % 20, np.arange(400))])
def test_swapping_the_models_mirrors_the_difference(name, units):
    truth, chance = binary()
    a, b = Predictions(None, chance), Predictions(None, (chance + binary(seed=1)[1]) / 2)
    forth, back = (
        paired_difference(name, BINARY, truth, *pair, units) for pair in ((a, b), (b, a))
    )
    assert (forth.low, forth.high) == pytest.approx((-back.high, -back.low))


def test_equal_models_cannot_be_told_apart():
    truth, chance = binary()
    (pair,) = compare(truth, probability={"a": chance, "b": chance}, metric="roc_auc").differences
    assert (pair.verdict, pair.difference.value) == ("no-better", 0)


def test_models_are_compared_on_a_metric_that_all_of_them_have():
    truth, chance = binary(share=0.1)
    result = compare(truth, {"hard": chance > 0.4}, {"soft": chance})
    assert result.metric == "balanced_accuracy"


@pytest.mark.parametrize("metric", ["average_precision", "accuracy", "log_loss"])
def test_the_baseline_verdict_is_the_paired_comparison(metric):
    truth, chance = binary()
    blind = np.full(len(truth), truth.mean())
    ours = score(truth, probability=chance, metrics=metric).difference
    theirs = paired_difference(
        metric, BINARY, truth, Predictions(None, chance), Predictions(None, blind)
    )
    assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high), abs=1e-3)


@pytest.mark.parametrize("share", [0.04, 0.5])
def test_noise_is_seldom_called_better_than_the_baseline(share):
    noise = (binary(200, share, gap=0, seed=seed) for seed in range(150))
    verdicts = [
        score(truth, probability=chance, positive=1, detail=False).verdict
        for truth, chance in noise
    ]
    assert verdicts.count("better") <= 8


def test_a_perfect_model_beats_the_baseline_and_a_backward_one_is_worse():
    truth = np.array([0] * 90 + [1] * 10)
    assert score(truth, probability=truth * 0.8 + 0.1).verdict == "better"
    backward = score(truth, probability=0.9 - truth * 0.8, metrics="roc_auc")
    assert backward.verdict == "worse"
    assert "backwards" in backward.notes[0]


def test_a_users_loss_is_known_to_be_better_when_lower():
    truth, predicted = regression()
    result = compare(truth, {"a": predicted, "b": predicted + 2}, metrics=sk.mean_squared_error)
    assert result.differences[0].verdict == result.scores["a"].verdict == "better"


def test_the_models_may_be_the_columns_of_a_frame():
    truth, predicted = regression()
    models = {"a": predicted, "b": predicted + 1}
    assert compare(truth, pd.DataFrame(models)) == compare(truth, models)
    with pytest.raises(InputError, match="first in `metrics`"):
        compare(truth, models, metric=sk.max_error)


def test_one_model_is_no_comparison():
    with pytest.raises(InputError, match="two models"):
        compare([0, 1], {"only": [0, 1]})

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr
from sklearn.metrics import mean_absolute_error, roc_auc_score

from heldout.scoring.catalogue import METRICS
from heldout.scoring.evaluation import metric_value
from heldout.scoring.inputs import Predictions, Units
from heldout.selection.diagnosis.curse import Contest
from heldout.tables.target import Target
from tests.selection.diagnosis.contests import BINARY, NUMBERS, contest, guesses, labels, target_for


def simulated(metric, skills, rows=200, share=0.5, runs=8, repeat=1, unit="group", **options):
    """Over several runs: the mean validation and corrected scores, and the claims of skill."""
    target, outcomes = target_for(metric), []
    for seed in range(runs):
        random = np.random.default_rng(seed)
        truth, spread = labels(target, rows, random, share), np.arange(rows).repeat(repeat)
        candidates = [each.take(spread) for each in guesses(target, truth, skills, random)]
        units = Units(**{unit: spread}) if repeat > 1 else Units()
        _, value, fair = contest(metric, target, truth[spread], candidates, units, **options)
        outcomes.append((value, fair.value, fair.beats_baseline is not False))
    return np.mean(outcomes, axis=0)


@pytest.mark.parametrize("metric", METRICS)
def test_on_noise_most_of_the_flattery_goes_and_no_skill_is_claimed(metric):
    target, random = target_for(metric), np.random.default_rng(99)
    truth = labels(target, 100_000, random)
    chance = metric_value(metric, target, truth, guesses(target, truth, [0], random)[0])
    validation, corrected, claims = simulated(metric, np.zeros(40))
    assert abs(corrected - chance) < 0.4 * abs(validation - chance)
    assert claims == 0


def test_five_positives_in_205_rows_of_noise_stay_at_chance():
    validation, corrected, claims = simulated("roc_auc", np.zeros(60), 205, 5 / 205, runs=15)
    assert (validation > 0.75, claims) == (True, 0)
    assert corrected == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("unit", ["group", "time"])
def test_rows_that_move_together_are_resampled_together(unit):
    validation, corrected, claims = simulated("roc_auc", np.zeros(40), 40, repeat=25, unit=unit)
    assert (validation > 0.68, claims) == (True, 0)
    assert corrected == pytest.approx(0.5, abs=0.06)


def test_real_skill_is_kept():
    validation, corrected, claims = simulated("accuracy", np.full(60, 1.5))
    assert corrected == pytest.approx(ndtr(0.75), abs=0.02)
    assert (validation > ndtr(0.75) + 0.05, claims) == (True, 1)


def test_a_clear_winner_among_many_rows_loses_nothing():
    validation, corrected, _ = simulated("log_loss", [2, 1.5, 0, 0], rows=6000, runs=1)
    assert corrected == pytest.approx(validation, abs=1e-9)


@pytest.mark.parametrize("metric", ["roc_auc", "mae"])
def test_agrees_with_a_bootstrap_that_scores_every_sample_afresh(metric):
    target, random = target_for(metric), np.random.default_rng(0)
    truth = labels(target, 150, random)
    candidates = guesses(target, truth, np.ones(8), random)
    _, validation, correction = contest(metric, target, truth, candidates)
    columns = np.column_stack(
        [c.probability if target.classes else c.predicted for c in candidates]
    )
    truths = np.tile(truth[:, None], 8)

    def scores(rows):
        if target.classes:
            return roc_auc_score(truths[rows], columns[rows], average=None)
        return -mean_absolute_error(truths[rows], columns[rows], multioutput="raw_values")

    samples = random.integers(150, size=(120, 150))
    left_out = [scores(np.setdiff1d(range(150), rows))[scores(rows).argmax()] for rows in samples]
    expected = abs(np.mean(left_out))
    assert abs(correction.value - expected) < 0.25 * abs(validation - expected)


def test_looks_whose_predictions_are_gone_still_count():
    random = np.random.default_rng(0)
    truth = labels(BINARY, 200, random)
    pool = guesses(BINARY, truth, [0] * 200, random)
    winner, validation, _ = contest("roc_auc", BINARY, truth, pool)
    best = [pool[winner]]
    alone = contest("roc_auc", BINARY, truth, best)[2]
    counted = contest("roc_auc", BINARY, truth, best, other_looks=199)[2]
    assert (alone.value, alone.beats_baseline) == (validation, True)
    assert (counted.candidates, counted.beats_baseline) == (200, False)
    assert counted.value == pytest.approx(0.5, abs=0.03)


def test_copies_of_one_candidate_are_no_luck():
    random = np.random.default_rng(0)
    truth = labels(BINARY, 100, random)
    _, value, correction = contest("f1", BINARY, truth, guesses(BINARY, truth, [1], random) * 30)
    assert correction.value == pytest.approx(value, abs=1e-3)


@pytest.mark.parametrize("wild", [20, 1e9, np.inf, np.nan])
def test_a_rival_with_one_wild_prediction_does_not_drag_the_winner_down(wild):
    random = np.random.default_rng(0)
    truth = labels(NUMBERS, 200, random)
    winner = Predictions(truth + 0.3 * random.normal(size=200))
    rival = Predictions(np.append(wild, (truth + 0.28 * random.normal(size=200))[1:]))
    candidates = [lambda: winner, lambda: rival]
    correction = Contest(NUMBERS, truth, candidates, Predictions(0 * truth)).correction("mae")
    assert correction.value == pytest.approx(metric_value("mae", NUMBERS, truth, winner))


@given(
    st.sampled_from([name for name, metric in METRICS.items() if "multiclass" in metric.tasks]),
    st.integers(4, 60),
    st.integers(0, 50),
    st.sampled_from(["rows", "group", "time", "both"]),
)
def test_a_correction_never_flatters_or_leaves_the_range(metric, rows, other_looks, design):
    random = np.random.default_rng(rows)
    target = Target(name="y", task="multiclass", classes=("a", "b", "c"), positive=None)
    truth = random.permutation(rows) % 3
    candidates = [Predictions(None, random.dirichlet([1] * 3, rows)) for _ in range(6)]
    candidates.append(Predictions(None, 0.1 + 0.7 * np.eye(3)[np.arange(rows) % 3]))
    units = Units(
        random.integers(5, size=rows) if design in ("group", "both") else None,
        np.arange(rows) if design in ("time", "both") else None,
    )
    _, value, fair = contest(metric, target, truth, candidates, units, other_looks=other_looks)
    if METRICS[metric].higher_is_better:
        assert -(metric == "mcc") - 1e-9 <= fair.value <= value
    else:
        assert value <= fair.value < np.inf


def test_a_good_model_beats_the_baseline_though_one_season_dominates_the_errors():
    random = np.random.default_rng(0)
    time = np.arange(1000)
    truth = random.normal(size=1000) * np.where(time < 100, 2.2, 1)
    candidates = [Predictions(truth + 0.4 * random.normal(size=1000))]
    assert contest("rmse", NUMBERS, truth, candidates, Units(time=time))[2].beats_baseline

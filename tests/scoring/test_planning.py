import numpy as np
import pytest
from statsmodels.stats.proportion import samplesize_confint_proportion

from heldout.errors import InputError
from heldout.scoring.api import compare, score
from heldout.scoring.margins import Outlook
from heldout.scoring.sizing import Pilot, plan
from heldout.tables.target import Target
from tests.scoring.samples import binary, regression, width

BINARY = Target("y", "binary", ("0", "1"), "1")
NUMBERS = Target("y", "regression")


def test_rows_for_a_margin_and_the_margin_of_rows():
    assert plan(margin=0.02, expected=0.9).rows == np.ceil(samplesize_confint_proportion(0.9, 0.02))
    assert plan(rows=865, expected=0.9).margin == pytest.approx(0.02, abs=1e-4)
    recall = plan("recall", margin=0.02, expected=0.9, positive_share=0.1)
    assert (recall.positives, recall.rows) == (865, 8650)


def test_the_rows_planned_for_a_gain_find_it_four_times_in_five():
    rows = plan(gain=0.05, disagreement=0.15).rows
    rng, truth, found = np.random.default_rng(0), np.arange(rows) % 2, 0
    for _ in range(200):
        kind = rng.choice(4, rows, p=[0.1, 0.05, 0.1, 0.75])
        models = {"new": truth ^ np.isin(kind, (1, 2)), "old": truth ^ np.isin(kind, (0, 2))}
        found += compare(truth, models, metrics="accuracy").differences[0].verdict == "better"
    assert 0.72 < found / 200 < 0.88


def test_the_rows_planned_for_auc_give_about_that_margin():
    rows = plan("roc_auc", margin=0.02, expected=0.855, positive_share=0.3).rows
    truth, chance = binary(rows)
    assert width(score(truth, probability=chance).metrics["roc_auc"]) / 2 == pytest.approx(
        0.02, rel=0.2
    )


def test_groups_count_for_less_than_their_rows():
    alone = plan(margin=0.05, expected=0.8).rows
    assert plan(margin=0.05, expected=0.8, group_size=20, correlation=1).groups == alone + 3
    assert alone / 20 < plan(margin=0.05, expected=0.8, group_size=20, correlation=0).groups < 17


def test_any_metric_scales_from_a_pilot():
    pilot = score(*regression())
    halved = plan(margin=width(pilot.metrics["rmse"]) / 4, pilot=pilot)
    assert (halved.metric, halved.rows) == ("rmse", pytest.approx(1600, rel=0.02))
    assert plan("mcc", margin=0.05, pilot=Pilot(0.1, groups=100)).groups == pytest.approx(
        394, abs=3
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "one question"),
        ({"margin": 0.1, "rows": 5}, "one question"),
        ({"margin": 0}, "above 0"),
        ({"margin": 2}, "not a percentage"),
        ({"margin": 0.1, "expected": 90}, "between 0 and 1"),
        ({"margin": 0.1, "metric": "rmse"}, "--pilot-margin"),
        ({"margin": 0.1, "metric": "roc_auc"}, "--positive-share"),
        ({"gain": 0.2, "disagreement": 0.1}, "Lower --gain"),
        ({"margin": 0.1, "pilot": 0.05}, "one model's score"),
        ({"margin": 0.1, "pilot": Pilot(0.1)}, "--pilot-rows"),
    ],
)
def test_a_question_that_has_no_answer(arguments, message):
    with pytest.raises(InputError, match=message):
        plan(**arguments)


@pytest.mark.parametrize(
    ("target", "rows", "counts", "groups", "small"),
    [
        (BINARY, 20, (20, 0), None, True),
        (BINARY, 2000, (1980, 20), None, True),
        (BINARY, 824, (734, 90), None, False),
        (BINARY, 40, (20, 20), None, True),
        (BINARY, 200, (100, 100), None, False),
        (NUMBERS, 1200, (), 8, True),
        (NUMBERS, 1200, (), None, False),
        (NUMBERS, 0, (), None, True),
    ],
)
def test_which_tests_are_small(target, rows, counts, groups, small):
    assert Outlook(target, rows, counts, groups).margin().small == small


def test_a_test_without_positives_names_the_class():
    assert "class 1" in Outlook(BINARY, 20, [20, 0]).margin().message


def test_a_validation_score_foretells_the_tests_margin():
    (truth, chance), (later, later_chance) = binary(4000, 0.1), binary(1000, 0.1, seed=1)
    validation = score(truth, probability=chance, confidence=0.999)
    planned = Outlook(BINARY, 1000, np.bincount(later).tolist()).plan(validation)
    found = score(later, probability=later_chance).metrics[planned.metric]
    assert planned.margin == pytest.approx(width(found) / 2, rel=0.15)
    assert f"{planned.margin:.3f}" in str(planned)


def test_the_margin_of_time_ordered_rows_is_a_best_case_until_it_is_measured():
    assert "best case" in Outlook(NUMBERS, 2000, timed=True).margin().message
    validation = score(*regression(), time=np.arange(400))
    assert "best case" not in str(Outlook(NUMBERS, 2000, timed=True).plan(validation))


def test_a_planned_margin_stays_within_what_a_share_can_have():
    rows = plan(margin=0.05, expected=0.999).rows
    perfect = score([0, 1] * rows, [0, 1] * rows).metrics["recall"]
    assert (perfect.high - perfect.low) / 2 == pytest.approx(0.05, abs=0.001)
    assert plan(rows=rows, expected=0.999).margin == pytest.approx(0.05, abs=0.001)
    assert plan("recall", rows=100, positive_share=0.001).margin == 0.5
    with pytest.raises(InputError, match="fewer than 2 groups"):
        plan(rows=10, group_size=50)

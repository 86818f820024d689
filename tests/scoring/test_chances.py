import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

from heldout.errors import InputError
from heldout.scoring.api import compare, score
from tests.scoring.samples import binary, multiclass

TRUTH, OF_ONE = binary(share=0.8)
AUC = sk.roc_auc_score(TRUTH, OF_ONE)


@pytest.mark.parametrize("classes", [(0, 1), (False, True), ("N", "Y"), ("否", "是")])
def test_a_lone_column_is_that_of_the_yes_even_if_the_no_is_rarer(classes):
    result = score(np.array(classes)[TRUTH], probability=OF_ONE)
    assert result.positive.lower() == str(classes[0]).lower()
    assert result.metrics["roc_auc"].value == pytest.approx(AUC)
    assert "is read as the probability of" in result.notes[0]


def test_a_backwards_model_is_not_turned_round_by_the_truth():
    result = score(TRUTH, probability=1 - OF_ONE)
    assert result.metrics["roc_auc"].value == pytest.approx(1 - AUC)
    assert "backwards. If they are not those of '1'" in result.notes[0]
    assert "backwards" in score(TRUTH, probability=1 - OF_ONE, metrics="accuracy").notes[0]
    named = score(TRUTH, probability=1 - OF_ONE, positive=0)
    assert named.metrics["roc_auc"].value == pytest.approx(AUC)


def test_a_comparison_reads_every_model_the_same_way_and_names_the_positive_class():
    result = compare(TRUTH, probability={"right": OF_ONE, "backwards": 1 - OF_ONE})
    assert result.differences[0].verdict == "better"
    assert "The positive class is '0'" in str(result)


def test_an_error_in_a_comparison_names_the_model():
    with pytest.raises(InputError, match="Row 2 of 'new'"):
        compare([0, 1], {"old": pl.Series("said", [0, 1]), "new": pl.Series("said", [0, None])})


def test_a_threshold_cuts_the_column_that_was_given():
    result = score(TRUTH, probability=OF_ONE, threshold=0.8)
    assert result.positive == "1"
    assert result.metrics["f1"].value == pytest.approx(sk.f1_score(TRUTH, OF_ONE >= 0.8))
    chosen = score(TRUTH, probability=OF_ONE, min_recall=0.9).threshold
    assert 0.9 <= sk.recall_score(TRUTH, chosen <= OF_ONE) < 0.95


@pytest.mark.parametrize("both_columns", [False, True])
@pytest.mark.parametrize("group", [None, np.arange(len(TRUTH)) % 30])
def test_tiny_probabilities_keep_their_order_when_the_other_class_is_positive(both_columns, group):
    tiny = OF_ONE**40
    given = np.column_stack([1 - tiny, tiny]) if both_columns else tiny
    found = score(TRUTH, probability=given, group=group).metrics
    usual = score(TRUTH, probability=OF_ONE, group=group).metrics["roc_auc"]
    assert found["roc_auc"].value == pytest.approx(AUC, abs=1e-12)
    assert found["roc_auc"].low == pytest.approx(usual.low)
    assert found["log_loss"].value == pytest.approx(sk.log_loss(TRUTH, tiny), abs=1e-10)


@pytest.mark.parametrize("name", ["prob_well", "P(well)", "Probability well"])
def test_a_lone_column_named_for_a_class_is_of_that_class(name):
    result = score(np.array(["sick", "well"])[TRUTH], probability=pl.Series(name, OF_ONE))
    assert (result.positive, result.notes) == ("sick", [])
    assert result.metrics["roc_auc"].value == pytest.approx(AUC)


def test_a_name_that_may_number_a_model_gets_a_note():
    result = score(1 - TRUTH, probability=pl.Series("p_0", OF_ONE))
    assert "'p_0' is read as the probability of '0'" in result.notes[0]


def test_a_models_name_is_not_read_as_a_class():
    result = compare(TRUTH, probability={"p_0": OF_ONE, "p_1": OF_ONE**2}, metric="roc_auc")
    assert result.scores["p_0"].metrics["roc_auc"].value == pytest.approx(AUC)


def test_a_lone_column_named_for_no_class_is_refused():
    with pytest.raises(InputError, match="'probability_wel' names no class"):
        score(np.array(["sick", "well"])[TRUTH], probability={"probability_wel": OF_ONE})


def test_a_lone_column_may_be_named_for_the_class_that_a_fold_lacks():
    result = score(["well"] * 3, probability={"probability_sick": [0.1, 0.2, 0.9]})
    assert (result.positive, result.metrics["accuracy"].value) == ("sick", 2 / 3)


def test_unnamed_columns_are_numbered_only_where_the_truth_leaves_no_doubt():
    truth, chance = multiclass()
    first_lacking = truth != 0
    for start in (0, 1):
        kept = truth != 1
        found = score(truth[kept] + start, probability=chance[kept]).metrics["log_loss"]
        assert found.value == pytest.approx(sk.log_loss(truth[kept], chance[kept], labels=range(4)))
    with pytest.raises(InputError, match="4 columns of probabilities for 3 classes"):
        score(truth[first_lacking], probability=chance[first_lacking])
    with pytest.raises(InputError, match="2 columns of probabilities for 1 class "):
        score(["b"] * 3, probability=[[0.1, 0.9]] * 3)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from heldout.scoring.api import score
from heldout.scoring.evaluation import evaluate, metric_value
from heldout.scoring.inputs import Predictions, constant_predictions
from heldout.tables.target import Target
from tests.scoring.samples import binary, multiclass, regression

BINARY = Target("y", "binary", ("0", "1"), "1")


def reference(truth, predicted, chance, weight, average):
    weighted = {"sample_weight": weight}
    return {
        "accuracy": sk.accuracy_score(truth, predicted, **weighted),
        "balanced_accuracy": sk.balanced_accuracy_score(truth, predicted, **weighted),
        "precision": sk.precision_score(truth, predicted, average=average, **weighted),
        "recall": sk.recall_score(truth, predicted, average=average, **weighted),
        "f1": sk.f1_score(truth, predicted, average=average, **weighted),
        "macro_f1": sk.f1_score(truth, predicted, average="macro", **weighted),
        "mcc": sk.matthews_corrcoef(truth, predicted, **weighted),
        "roc_auc": sk.roc_auc_score(truth, chance, multi_class="ovr", **weighted),
        "average_precision": sk.average_precision_score(truth, chance, **weighted),
        "log_loss": sk.log_loss(truth, chance, **weighted),
        "brier": sk.brier_score_loss(truth, chance, **weighted),
    }


def assert_values(estimates, expected):
    found = {name: estimates[name].value for name in expected}
    assert found == pytest.approx(expected, abs=1e-9)


def weights(rows, weighted):
    return np.random.default_rng(1).integers(0, 8, rows) / 3 if weighted else None


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("rows", "digits"), [(300, 1), (300, 12), (120_000, 6)])
def test_binary_values_are_scikit_learns(rows, digits, weighted):
    truth, chance = binary(rows, share=0.45)
    chance, weight = chance.round(digits), weights(rows, weighted)
    result = score(truth, probability=chance, weight=weight)
    assert_values(result.metrics, reference(truth, chance >= 0.5, chance, weight, "binary"))
    matrix = sk.confusion_matrix(truth, chance >= 0.5, sample_weight=weight)
    assert np.array(result.confusion) == pytest.approx(matrix)


@pytest.mark.parametrize("weighted", [False, True])
def test_multiclass_values_are_scikit_learns(weighted):
    truth, chance = multiclass()
    weight, predicted = weights(len(truth), weighted), chance.argmax(axis=1)
    expected = reference(truth, predicted, chance, weight, "macro")
    result = score(truth, probability=chance, weight=weight, metrics=list(expected), detail=True)
    assert_values(result.metrics, expected)
    precision, recall, *_ = sk.precision_recall_fscore_support(
        truth, predicted, sample_weight=weight
    )
    assert [each.precision.value for each in result.per_class] == pytest.approx(precision)
    assert [each.recall.value for each in result.per_class] == pytest.approx(recall)


@pytest.mark.parametrize("weighted", [False, True])
def test_regression_values_are_scikit_learns(weighted):
    truth, predicted = regression(70_000)
    weight = weights(len(truth), weighted)
    expected = {
        "rmse": sk.root_mean_squared_error(truth, predicted, sample_weight=weight),
        "mae": sk.mean_absolute_error(truth, predicted, sample_weight=weight),
        "r2": sk.r2_score(truth, predicted, sample_weight=weight),
    }
    assert_values(score(truth, predicted, weight=weight).metrics, expected)


def test_hundreds_of_classes_need_no_dense_matrix():
    truth, chance = multiclass(1500, 400)
    predicted = chance.argmax(axis=1)
    expected = {
        "macro_f1": sk.f1_score(truth, predicted, average="macro"),
        "mcc": sk.matthews_corrcoef(truth, predicted),
    }
    assert_values(score(truth, predicted).metrics, expected)


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0.0, -0.0, 5e-324, 0.3, 0.5, 1.0]))))
def test_ranking_metrics_on_ties_and_extremes(rows):
    truth, chance = map(np.array, zip(*rows, (True, 0.3), (False, 0.5), strict=True))
    expected = {
        "roc_auc": sk.roc_auc_score(truth, chance),
        "average_precision": sk.average_precision_score(truth, chance),
        "log_loss": sk.log_loss(truth, chance),
    }
    assert_values(score(truth, probability=chance, positive=True).metrics, expected)


def test_a_model_that_always_says_no():
    result = score([1] * 100 + [0] * 900, [0] * 1000)
    assert result.metrics["recall"].value == 0
    assert result.to_dict()["metrics"]["precision"] == {
        "value": None,
        "low": None,
        "high": None,
        "reason": "No row is predicted to be 1.",
    }
    assert result.verdict == "no-better"
    assert "No better than the baseline" in str(result)
    assert "accuracy misleads" in " ".join(str(result).split())


def test_a_fold_with_one_class_has_no_auc():
    chance = np.linspace(0.1, 0.9, 20)
    assert metric_value("roc_auc", BINARY, np.zeros(20, int), Predictions(None, chance)) is None
    result = score([0] * 20, probability=chance)
    assert result.metrics["roc_auc"].reason == "All rows belong to one class."
    assert result.metrics["accuracy"].value == 0.5


def test_a_constant_truth_has_no_r2():
    result = score([2.5] * 5, [1.0, 2.0, 3.0, 4.0, 5.0])
    assert result.metrics["r2"].value is None
    assert result.metrics["mae"].value == pytest.approx(1.3)


def test_the_baseline_is_the_training_rows_guess():
    truth, chance = binary()
    baseline = constant_predictions(BINARY, np.array([1, 1, 1, 0]), len(truth))
    result = evaluate(BINARY, truth, Predictions(None, chance), baseline=baseline)
    always = np.ones(len(truth), int)
    expected = reference(truth, always, always * 0.75, None, "binary")
    del expected["mcc"]
    assert_values(result.baseline, expected)
    assert result.baseline_guess == "1"

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics as sk

from heldout.errors import InputError
from heldout.scoring.api import score
from heldout.scoring.reading.frames import predictions_from_frame
from heldout.tables.target import Target
from tests.scoring.samples import binary, multiclass, regression

NAMES = np.array(["ant", "bee", "cat", "dog"])


@pytest.mark.parametrize("wrap", [list, pd.Series, pl.Series, pa.array, pd.Categorical])
def test_every_array_library_gives_the_same_score(wrap):
    truth, chance = binary(60)
    columns = NAMES[truth], NAMES[(chance > 0.4) * 1], chance
    group = NAMES[np.arange(60) % 4]
    expected = score(*columns, group=group)
    assert score(*(wrap(each.tolist()) for each in columns), group=wrap(group.tolist())) == expected


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("prefix", ["", "probability_"])
def test_named_probability_columns_may_come_in_any_order(table, prefix):
    truth, chance = multiclass()
    named = table({prefix + NAMES[at]: chance[:, at] for at in (2, 0, 3, 1)})
    assert score(NAMES[truth], probability=named) == score(
        NAMES[truth], probability=chance.tolist()
    )


def test_unnamed_columns_follow_scikit_learns_order_or_the_one_given():
    truth, chance = multiclass()
    expected = sk.log_loss(truth, chance)
    texts = np.array(["1", "10", "2", "3"])[truth]
    assert score(texts, probability=chance).metrics["log_loss"].value == pytest.approx(expected)
    backward = score(NAMES[truth], probability=chance[:, ::-1], classes=NAMES[::-1])
    assert backward.metrics["log_loss"].value == pytest.approx(expected)


def test_a_model_may_know_a_class_that_these_rows_lack():
    truth, chance = multiclass()
    truth, chance = truth[truth != 2], chance[truth != 2]
    expected = sk.log_loss(truth, chance, labels=range(4))
    assert score(truth, probability=chance).metrics["log_loss"].value == pytest.approx(expected)
    stray = score(truth, chance.argmax(axis=1))
    assert stray.metrics["accuracy"].value == (truth == chance.argmax(axis=1)).mean()
    assert "Class 2 is predicted" in stray.notes[0]


def test_the_rarer_class_is_positive_unless_another_is_named():
    truth = np.array(["cancer"] * 10 + ["healthy"] * 40)
    of_cancer = np.where(truth == "cancer", 0.9, 0.1)
    result = score(truth, probability=of_cancer)
    assert (result.positive, result.metrics["roc_auc"].value) == ("cancer", 1)
    assert "The positive class is 'cancer'" in str(result)
    assert score(truth, probability=1 - of_cancer, positive="healthy").metrics["f1"].value == 1
    of_healthy = pl.Series("probability_healthy", 1 - of_cancer)
    assert score(truth, probability=of_healthy).metrics["roc_auc"].value == 1


COUNTS = np.random.default_rng(0).poisson(40, 500) * 3
HUNDRED = np.random.default_rng(0).integers(100, size=200)


@pytest.mark.parametrize(
    ("truth", "predicted", "task"),
    [
        ([0, 1, 1], [0.0, 1.0, 0.0], "binary"),
        ([True, False], [1, 1], "binary"),
        (["a", "a"], ["a", "b"], "binary"),
        ([0, 1, 2, 2], [0, 1, 1, 2], "multiclass"),
        ([3, 5, 6, 5] * 9, [3.2, 5.0, 5.5, 5.1] * 9, "regression"),
        ([3, 5, 2, 7], [2, 5, 4, 8], "regression"),
        ([1.5, 2.5], [1.5, 2.5], "regression"),
        ([1.5, 2.5, 4.5], [1.5, 2.5, 4.5], "regression"),
        (COUNTS, COUNTS + np.arange(500) % 5 * 3 - 6, "regression"),
        (HUNDRED, np.where(np.arange(200) % 3, HUNDRED, HUNDRED[::-1]), "multiclass"),
    ],
)
def test_the_task_is_told_from_both_columns(truth, predicted, task):
    assert score(truth, predicted).task == task


def test_a_metric_or_the_option_settles_the_task():
    assert score([0, 1, 2], [0, 2, 2], metrics="mae").task == "regression"
    assert score([0, 1, 2], [0, 2, 2], task="regression").task == "regression"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"predicted": [0, 1]}, "4 rows but 'predicted' has 2, so row 3"),
        ({"predicted": [0, 1, np.nan, 1]}, "Row 3 of 'predicted' is missing"),
        ({"predicted": [0, 1, 1, "yes"]}, "Row 4 of 'predicted' has an unknown class"),
        ({"predicted": [0, 1, 2, 1]}, "Row 3 of 'predicted' has an unknown class.*--classes"),
        ({"predicted": [0.2, 0.7, 0.1, 0.4]}, "If these are probabilities"),
        ({"probability": [0.1, 1.2, 0.3, 0.4]}, "Row 2 of 'probability' is 1.2"),
        ({"probability": [0.1, 0.2, -0.3, 0.4]}, "Row 3 of 'probability' is -0.3"),
        ({"probability": [0.1, 0.2, 0.3, None]}, "Row 4 of 'probability' is missing"),
        ({"probability": ["0.1", "high", "0", "1"]}, "Row 2 of 'probability' is 'high'"),
        ({"probability": [[0.5, 0.5]] * 3 + [[0.5, 0.9]]}, "row 4 add up to 1.4"),
        ({"probability": [[0.5, 0.5]] * 3 + [[1]]}, "Row 4 .* not as long"),
        ({"probability": {"0": [0.5] * 4, "one": [0.5] * 4}}, "'one' names no class"),
        ({}, "nothing to score"),
        ({"probability": {}}, "has no columns"),
        ({"truth": ["a", "b", " "], "predicted": ["a"] * 3}, "Row 3 of 'truth' is missing"),
        ({"predicted": [0] * 4, "weight": [1e-200] * 4}, "Every weight"),
        ({"truth": [], "predicted": []}, "no rows"),
        ({"truth": [0, None, 1, 1], "predicted": [0] * 4}, "Row 2 of 'truth' is missing"),
        ({"truth": [">50K.", "<=50K."], "predicted": [">50K", "<=50K"]}, "Row 1 .* '>50K.'"),
        (
            {"truth": [1, 2, 3] * 9, "predicted": [0, 1, 2] * 9},
            "Row 1 of 'predicted' has an unknown class",
        ),
        ({"truth": list("abc") * 9, "predicted": list("abc") * 8 + list("abx")}, "Row 27"),
        ({"truth": [0.5, 1.5, 2.0], "predicted": [1, np.inf, 2]}, "row 2"),
        ({"truth": [0.5, 1.5, 2.0], "predicted": [1, 1e200, 2]}, "Row 2"),
        ({"truth": [0.5, 1.5, 2.0], "probability": [0.1, 0.2, 0.3]}, "3 classes"),
        ({"predicted": [0] * 4, "group": [1, 2, None, None]}, "Row 3 of 'group' .* 2 such"),
        ({"predicted": [0] * 4, "time": ["a"] * 4}, "'time' must hold dates or numbers"),
        ({"predicted": [0] * 4, "time": ["2024-10-12", None] * 2}, "Row 2 of 'time'"),
        ({"predicted": np.eye(4)}, "give them as `probability`"),
        ({"truth": np.eye(4), "predicted": [0] * 4}, "one-hot"),
        ({"predicted": [0] * 4, "group": "patient"}, "group values themselves"),
        ({"predicted": [0] * 4, "metrics": sk.get_scorer("f1")}, "not a scorer"),
        ({"predicted": [0] * 4, "weight": [1, -1, 1, 1]}, "Row 2 of 'weight' is -1"),
        ({"predicted": [0] * 4, "weight": [0] * 4}, "Every weight"),
        ({"predicted": [0] * 4, "metrics": ["acuracy"]}, "Did you mean 'accuracy'"),
        ({"predicted": [0] * 4, "metrics": ["roc_auc"]}, "needs probabilities"),
        ({"predicted": [0] * 4, "metrics": ["f1", "rmse"]}, "does not apply"),
        ({"predicted": [0] * 4, "metrics": []}, "empty"),
        ({"predicted": [0] * 4, "metrics": sk.confusion_matrix}, "one number"),
        ({"predicted": [0] * 4, "metrics": lambda true, said: "good"}, "one number"),
        ({"truth": [1e-200, 3e-200], "predicted": [1e-200] * 2}, "too small to score"),
        ({"predicted": [0] * 4, "confidence": 95}, "such as 0.95"),
        ({"predicted": [0] * 4, "positive": "cancer"}, "no class 'cancer'"),
        ({"probability": [0.5] * 4, "threshold": 50}, "from 0 to 1"),
    ],
)
def test_bad_input_names_its_row_or_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        score(**{"truth": [0, 1, 0, 1], **arguments})


def test_a_users_function_sees_the_labels_as_given_and_the_weights():
    truth, chance = multiclass(120)
    truth, predicted, weight = NAMES[truth], NAMES[chance.argmax(axis=1)], 1 + np.arange(120) % 4

    def cats_found(true, said, sample_weight):
        return np.average(said[true == "cat"] == "cat", weights=sample_weight[true == "cat"])

    result = score(truth, predicted, weight=weight, metrics=cats_found, detail=True)
    found = result.metrics["cats_found"]
    assert found.value == pytest.approx(result.per_class[2].recall.value)
    assert found.low < found.value < found.high
    with pytest.raises(InputError, match="must take `sample_weight`"):
        score(truth, predicted, weight=weight, metrics=lambda true, said: 1)


def test_each_slice_is_scored_as_if_alone():
    truth, chance = binary()
    region, group = np.array(["north", "south", None, "north"] * 100), np.arange(400) % 37
    result = score(truth, probability=chance, group=group, by=pd.Series(region, name="region"))
    assert [(each.name, each.rows) for each in result.slices] == [
        ("north", 200),
        ("south", 100),
        (None, 100),
    ]
    south = region == "south"
    alone = score(truth[south], probability=chance[south], group=group[south])
    assert result.slices[1].metrics["roc_auc"].low == pytest.approx(alone.metrics["roc_auc"].low)
    assert "By region" in str(result)


def test_too_many_slices_are_pooled():
    truth, predicted = regression(500)
    fifths = score(truth, predicted, by=np.arange(500)).slices
    assert [each.name for each in fifths[:2]] == ["0 to 99", "100 to 199"]
    pooled = score(truth, predicted, by=[f"shop {at % 100}" for at in range(500)]).slices
    assert (len(pooled), pooled[-1].name, pooled[-1].rows) == (50, "(51 others)", 255)


ANIMALS = Target("animal", "multiclass", ("ant", "bee", "cat"))
SICK = Target("sick", "binary", ("no", "yes"), "yes")


def test_a_predictions_table_is_encoded_in_the_targets_order():
    frame = pl.DataFrame({"id": [1, 2], "prediction": ["yes", "no"], "probability_no": [0.25, 1]})
    found = predictions_from_frame(frame, SICK, "p.csv")
    assert found.predicted.tolist() == [1, 0]
    assert found.probability.tolist() == [[0.25, 0.75], [1, 0]]


@pytest.mark.parametrize(
    ("target", "columns", "message"),
    [
        (SICK, {"guess": ["no"]}, "p.csv has no 'prediction' column or probability_"),
        (SICK, {"prediction": ["no", "yse"]}, "p.csv: Row 2 .* Did you mean 'yes'"),
        (SICK, {"prediction": ["no", None]}, "p.csv: Row 2 of 'prediction' is missing"),
        (SICK, {"probability_yes": [0.5, np.nan]}, "p.csv: Row 2 of 'probability_yes'"),
        (SICK, {"probability_maybe": [0.5]}, "names no class of 'sick'"),
        (SICK, {"probability_yes": [0.5], "probability_Yes": [0.5]}, "names no other class"),
        (SICK, {"probability_yes": [0.5], "probability_no": [0.2]}, "row 1 add up to 0.7"),
        (SICK, {"prediction": ["no"], "probability": [0.5]}, "as in 'probability_yes'"),
        (SICK, {"prediction": []}, "no rows"),
        (ANIMALS, {"probability_ant": [0.5], "probability_bee": [0.5]}, "no probability for 'cat'"),
        (Target("price", "regression"), {"prediction": ["1", "dear"]}, "row 2"),
    ],
)
def test_a_faulty_predictions_table_is_refused(target, columns, message):
    with pytest.raises(InputError, match=message):
        predictions_from_frame(pl.DataFrame(columns), target, "p.csv")


def test_times_as_text_are_read_as_dates():
    truth, predicted = regression(80)
    days = pd.date_range("2023-12-01", periods=80)
    zones = [
        day.tz_localize("UTC").tz_convert(at % 2 * 43200 - 36000) for at, day in enumerate(days)
    ]
    spelt = [days.strftime(form) for form in ("%d/%m/%Y", "%Y-%m-%d %H", "%Y-%m-%d %H:%M CET")]
    for texts in (*spelt, [day.isoformat() for day in zones]):
        assert score(truth, predicted, time=texts) == score(truth, predicted, time=days)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_a_table_of_probabilities_need_not_name_its_columns(table):
    truth, chance = multiclass()
    assert score(NAMES[truth], probability=table(chance)) == score(NAMES[truth], probability=chance)


@pytest.mark.parametrize(
    "typed",
    [
        lambda labels: pd.Categorical(labels, NAMES[::-1]),
        lambda labels: pl.Series(labels, dtype=pl.Enum(NAMES[::-1])),
    ],
)
def test_a_categorical_truth_knows_the_classes_that_these_rows_lack(typed):
    truth, chance = multiclass()
    truth, chance = NAMES[truth[truth > 1]], chance[truth > 1]
    said = NAMES[chance.argmax(axis=1)]
    found = score(typed(truth), probability=chance).metrics["log_loss"].value
    assert found == pytest.approx(sk.log_loss(truth, chance, labels=NAMES))
    found = score(typed(truth), said).metrics["macro_f1"].value
    assert found == pytest.approx(sk.f1_score(truth, said, average="macro"))
    assert score(typed(truth), truth).task == "binary"
    assert score(pl.Series(truth, dtype=pl.Categorical), truth).task == "binary"


@pytest.mark.parametrize("names", [["AA", "Aa", "aa"], ["AM", "Am", "C"], ["A", "a"]])
def test_classes_that_a_model_tells_apart_by_letter_case_stay_apart(names):
    truth, chance = multiclass(classes=len(names))
    truth, said = np.array(names)[truth], np.array(names)[chance.argmax(axis=1)]
    listed = names if "C" in names else None
    for result in (score(truth, said, classes=listed), score(truth, probability=chance)):
        assert result.classes == tuple(names)
        assert result.metrics["accuracy"].value == pytest.approx(sk.accuracy_score(truth, said))


@pytest.mark.parametrize("wrap", [list, pd.Categorical])
def test_a_model_that_learnt_two_spellings_still_has_a_binary_task(wrap):
    result = score(wrap(["Yes", "yes", "no"] * 10), ["yes", "Yes", "no"] * 10, positive="no")
    assert (result.task, result.metrics["accuracy"].value) == ("binary", 1)


def test_two_spellings_of_one_class_are_merged_with_a_note():
    result = score(["Yes", "yes", "yes", "no"] * 10, ["yes", "yes", "no", "no"] * 10)
    assert (result.classes, result.metrics["accuracy"].value) == (("Yes", "no"), 0.75)
    assert "count as one class" in result.notes[0]
    assert score(["Yes", "yes"], ["yes", "no"]).metrics["accuracy"].value == 0.5
    assert score(["Yes", "yes", "yes"], ["Yes", "yes", "no"]).task == "binary"
    with pytest.raises(InputError, match="tells apart"):
        score(["Yes", "yes", "no"], ["no"] * 3, positive="yes", classes=["Yes", "yes", "no"])


def test_rounding_error_is_not_shown_as_a_score():
    assert score([0, 1, 2, 0, 1, 2], [0, 2, 1, 0, 0, 1]).metrics["mcc"].value == 0
    for seed in range(20):
        truth, predicted = regression(50, seed)
        assert score(truth, predicted, weight=truth).baseline["r2"].value == 0


def test_columns_may_be_named_like_patterns():
    truth, chance = binary(40)
    days = [f"2024-01-{day:02}" for day in np.arange(40) % 28 + 1]
    columns = {
        "truth": truth,
        "predicted": chance > 0.5,
        "probability": chance,
        "group": np.arange(40) % 9,
        "time": days,
        "weight": np.arange(40) % 3,
        "by": chance,
    }
    named = {role: pl.Series("^a$", values) for role, values in columns.items()}
    assert score(**named).metrics == score(**columns).metrics
    assert score(named["probability"], named["probability"]).task == "regression"
    for role in set(columns) - {"by"}:
        with pytest.raises(InputError, match="Row 2 of '\\^a\\$' is missing"):
            score(**{**named, role: pl.Series("^a$", [columns[role][0], None] * 20)})


def test_a_diverged_models_predictions_are_still_scored():
    result = score(np.arange(10) * 1e-30, np.full(10, 1e30), task="regression")
    assert result.metrics["rmse"].value == pytest.approx(1e30)


@pytest.mark.parametrize(
    "header",
    [
        "PROBABILITY_YES",
        "probability yes",
        "Probability (yes)",
        "probability.yes",
        "prob_yes",
        "P(yes)",
    ],
)
def test_the_headers_of_a_predictions_table_may_be_spelt_loosely(header):
    frame = pl.DataFrame({"Prediction": ["yes"], header: [0.75], "p_value": [3]})
    found = predictions_from_frame(frame, SICK, "p.csv")
    assert (found.predicted.tolist(), found.probability.tolist()) == ([1], [[0.25, 0.75]])


def test_a_summary_has_no_note_on_a_metric_that_it_does_not_show():
    result = score([0, 1] * 20, probability=[0.1, 0.9] * 20)
    assert "log loss rests" in str(result)
    assert "log loss" not in str(result.summary_blocks())


@pytest.mark.filterwarnings("error")
def test_a_users_function_need_not_cope_with_the_baseline():
    truth, chance = binary()

    def found_share(true, said):
        return int(true[said == 1].sum()) / int(said.sum())

    for function in (found_share, sk.precision_score):
        (estimate,) = score(truth, probability=chance, metrics=function).metrics.values()
        assert estimate.low < sk.precision_score(truth, chance >= 0.5) < estimate.high

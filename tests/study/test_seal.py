"""The test rows are scored once, whatever is tried."""

import json
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from heldout import InputError, RefusedError, Study
from tests.study.tables import QUICK, answers, customers, daily


def guess(study, seed=0):
    return answers(study.test_features().index, seed)


def test_the_same_model_gets_the_stored_result_and_another_is_refused(study):
    first = study.test(guess(study), "mine").test
    lines = len(study.log().log)
    assert study.test(guess(study).reverse()).test == first
    assert len(study.log().log) == lines
    with pytest.raises(RefusedError, match=r"(?s)spent on 20.* by mine.*--again"):
        study.test(guess(study, 1))
    assert study.test(guess(study, 1), again=True).test.standing == "reused"
    assert study.status().test == first


def test_a_python_model_is_scored_on_the_true_labels(tmp_path):
    table = customers()
    study = Study.create(tmp_path / "s", table, target="churn", id="id", drop="plan")
    model = LogisticRegression().fit(*study.train())
    X = study.test_features()
    truth = dict(table.select("id", "churn").rows())
    expected = roc_auc_score([truth[one] for one in X.index], model.predict_proba(X)[:, 1])
    assert study.test(model).test.metrics["roc_auc"].value == pytest.approx(expected)


def test_models_named_together_share_one_sitting(study):
    sitting = study.test({"a": guess(study, 1), "b": guess(study, 2)}).test
    assert (sitting.model, sitting.standing) == ("a", "fresh")
    assert study.test(guess(study, 2)).test.metrics == sitting.comparison.scores["b"].metrics


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda good: good.head(-1), "missing 1 of the 60 test rows"),
        (lambda good: pl.concat([good, good.head(1)]), "repeat an id"),
        (lambda good: good.with_columns(id=good["id"].scatter(0, "x")), "does not know"),
        (lambda good: good.with_columns(prediction=pl.lit("maybe")), "unknown class"),
        (lambda good: good.drop("id"), "no 'id' column"),
        (lambda good: good.drop("prediction"), "no 'prediction' column"),
        (lambda good: answers(customers()["id"]), "not among the test rows"),
    ],
)
def test_faulty_predictions_spend_nothing(study, spoil, message):
    with pytest.raises(InputError, match=message):
        study.test(spoil(guess(study)))
    assert study.test(guess(study)).test.standing == "fresh"


def test_a_model_that_fails_spends_nothing(study):
    with pytest.raises(InputError, match="could not predict"):
        study.test(LogisticRegression())
    assert study.status().spent is None


def test_revealing_spends_the_test(study, tmp_path):
    study.export(tmp_path / "sealed")
    assert "churn" not in pl.read_parquet(tmp_path / "sealed/test.parquet")
    assert study.status().spent is None
    study.export(tmp_path / "open", reveal=True)
    assert "churn" in pl.read_parquet(tmp_path / "open/test.parquet")
    with pytest.raises(RefusedError, match="revealed by an export"):
        study.test(guess(study))


def test_the_seal_travels_with_the_folder(study, tmp_path):
    study.test(guess(study))
    (tmp_path / "elsewhere").mkdir()
    moved = Study.open(shutil.move(study.folder, tmp_path / "elsewhere"))
    with pytest.raises(RefusedError):
        moved.test(guess(moved, 1))


@pytest.mark.parametrize(
    "change",
    [
        lambda table: (table, {}),
        lambda table: (table.reverse(), {"seed": 7}),
        lambda table: (table, {"id": "id", "drop": "plan"}),
        lambda table: (table.with_columns(ratio=pl.col("usage") / 3), {}),
        lambda table: (table.drop("id"), {}),
        lambda table: (table.with_columns(pl.col("usage") * 2), {"id": "id"}),
        lambda table: (table.head(130).with_columns(ratio=pl.col("usage") / 3), {}),
    ],
    ids=[
        "same",
        "reordered",
        "other roles",
        "another column",
        "a column less",
        "rescaled",
        "fewer rows",
    ],
)
def test_a_new_study_of_the_same_data_knows_the_spent_rows(tmp_path, change):
    first = Study.create(tmp_path / "s", customers(), target="churn")
    first.test(guess(first), "mine")
    shutil.rmtree(first.folder)
    table, options = change(customers())
    second = Study.create(tmp_path / "s", table, target="churn", **options)
    with pytest.raises(RefusedError, match="by mine, in an earlier or other study"):
        second.test(guess(second, 1))
    second.resplit()
    assert second.test(guess(second, 1)).test.standing == "fresh"


def test_studies_side_by_side_share_one_test(study, tmp_path):
    copy = Study.open(shutil.copytree(study.folder, tmp_path / "copy"))
    study.test(guess(study))
    with pytest.raises(RefusedError):
        copy.test(guess(copy, 1))


def test_other_data_with_the_same_ids_or_another_target_are_not_spent(study, tmp_path):
    study.test(guess(study))
    other = Study.create(tmp_path / "other", customers(seed=1), target="churn", id="id")
    assert other.test(guess(other)).test.standing == "fresh"
    assert Study.create(tmp_path / "t", customers(), target="price", id="id").status().spent is None


def test_of_tests_started_at_once_exactly_one_is_fresh(study, tmp_path):
    study.audit()
    commands = []
    for seed in range(4):
        guess(study, seed).write_csv(path := tmp_path / f"{seed}.csv")
        commands.append([sys.executable, "-m", "heldout", "test", "--predictions", path, "--json"])
    racers = [subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE) for words in commands]
    said = [json.loads(racer.communicate()[0]) for racer in racers]
    assert sorted(racer.returncode for racer in racers) == [0, 3, 3, 3]
    assert [one["test"]["standing"] for one in said if "error" not in one] == ["fresh"]


@settings(max_examples=3)
@given(st.integers(0, 1000))
def test_scrambled_test_labels_change_nothing_before_the_test(tmp_path_factory, seed):
    def before_the_test(table):
        folder = tmp_path_factory.mktemp("seal")
        study = Study.create(folder / "s", table, target="churn", id="id", time="day")
        selection = study.select(trials=2, workers=1).selection
        study.export(folder / "parts")
        return (
            study.audit().to_dict()["findings"],
            selection.recipe,
            selection.validation,
            selection.corrected,
            study.predict(daily(20, 9, 900), library="polars").rows(),
            pl.read_parquet(folder / "parts/test.parquet").rows(),
        )

    table = daily(200, seed)
    labels = table["churn"].to_numpy().copy()
    labels[160:] = np.random.default_rng(seed).permutation(labels[160:])
    assert before_the_test(table) == before_the_test(table.with_columns(churn=pl.Series(labels)))


def test_a_sorted_file_gives_nothing_away_in_the_test_export(cli):
    table = customers(1000).drop("id").sort("churn")
    table.write_csv("d.csv")
    cli("split", "d.csv", "--target", "churn", "--out", "parts")
    test = pl.read_csv("parts/test.csv").join(table, on=["usage", "price"], maintain_order="left")
    for order in (np.arange(len(test)), test["heldout_id"].rank()):
        assert abs(roc_auc_score(test["churn"], order) - 0.5) < 0.12


def test_a_blocking_finding_stops_the_test_until_it_is_accepted_or_mended(tmp_path):
    table = customers().with_columns(refund=(pl.col("churn") == "yes") * pl.col("usage").abs())
    study = Study.create(tmp_path / "s", table, target="churn", id="id")
    study.select(**QUICK)
    with pytest.raises(
        RefusedError, match=r"(?s)columns --drop refund.*--accept target-leak:refund"
    ):
        study.test()
    copy = Study.open(shutil.copytree(study.folder, tmp_path / "elsewhere" / "s"))
    sitting = copy.test(accept="target-leak:refund").test
    assert [finding.code for finding in sitting.accepted] == ["target-leak"]
    study.columns(drop="refund")
    with pytest.raises(InputError, match="no model"):
        study.test()
    study.select(**QUICK)
    assert study.test().test.metrics["accuracy"].value < 0.9


def test_a_threshold_is_chosen_on_validation_rows_and_frozen(tmp_path):
    study = Study.create(tmp_path / "s", customers(), target="churn", id="id", drop="plan")
    model = LogisticRegression().fit(*study.train())
    validated = study.validate(model, "mine", min_recall=0.95)
    assert validated.metrics["recall"].value >= 0.95
    assert study.test(model, "mine").test.score.threshold == validated.threshold.value < 0.5


def test_every_look_at_the_validation_rows_is_counted(study):
    ids = study.validation()[0].index
    assert [study.validate(answers(ids, seed), "m").looks for seed in (0, 1, 1)] == [1, 2, 2]
    with study.monitor("loop") as run:
        run.report(0.7, 0.8)
    assert study.select(**QUICK).selection.looks == study.status().looks == 4


def test_another_shop_on_the_same_days_is_not_spent(tmp_path):
    first = daily().select("id", "day", "plan", "usage", "churn")
    other = first.with_columns(daily(seed=1).select("usage", "churn"))
    for name, table in {"first": first, "other": other}.items():
        study = Study.create(tmp_path / name, table, target="churn", time="day")
        assert study.test(guess(study)).test.standing == "fresh"


def test_a_new_target_that_has_left_in_an_export_is_not_fresh(tmp_path):
    study = Study.create(tmp_path / "s", customers(), id="id")
    study.export(tmp_path / "parts")
    study.resplit(target="churn")
    assert study.test(guess(study)).test.standing == "redrawn"


def test_adding_test_rows_with_guessed_labels_tells_nothing(study):
    rows = study.test_features().assign(churn="yes")
    assert study.add(rows).known == 60


def test_rows_scored_in_a_forward_test_are_spent_for_other_studies(study, tmp_path):
    study.select(**QUICK)
    later = customers(80, 1, 1000)
    study.predict(later.drop("churn"))
    study.labels(later)
    other = Study.create(tmp_path / "other", customers(), target="churn", test_data=later)
    with pytest.raises(RefusedError, match="by a forward test"):
        other.test(guess(other))


def test_a_forward_test_leaves_out_the_sealed_groups(tmp_path):
    shop = pl.int_range(pl.len()).mod(30).alias("shop")
    table, later = customers().with_columns(shop), customers(60, 1, 1000).with_columns(shop)
    study = Study.create(tmp_path / "s", table, target="churn", id="id", group="shop")
    study.select(**QUICK)
    study.predict(later.drop("churn"))
    assert study.labels(later).forward[0].labelled == 48
    assert study.move("forward", "train").parts["forward"] == 0
    assert study.test().test.standing == "fresh"
    assert study.verify().ok

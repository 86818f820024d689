"""New rows, late labels, new jobs and new columns."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from heldout import InputError, RefusedError, Study
from tests.study.tables import QUICK, answers, customers, daily, ids_by_part


def guess(study, seed=0):
    return answers(study.test_features().index, seed)


def booleans(rows, seed):
    return pl.DataFrame(np.random.default_rng(seed).random((rows, 4)) < 0.5, schema=list("abcy"))


@pytest.mark.parametrize("id", ["id", None])
def test_a_grown_file_adds_only_what_is_new_and_moves_nothing(tmp_path, id):
    grown = customers(1200)
    study = Study.create(tmp_path / "s", grown.head(1000), target="churn", id=id)
    before = ids_by_part(study)
    assert sum(study.add(grown.head(1001)).added.values()) == 1
    assert study.add(grown.head(1001).reverse()).added == {}
    added = study.add(grown.slice(900))
    assert (added.known, sum(added.added.values())) == (101, 199)
    assert added.parts["test"] == pytest.approx(240, abs=2)
    assert all(before[part] <= ids for part, ids in ids_by_part(study).items())


def test_a_known_id_with_other_content_is_an_error(study):
    for changed in ({"usage": 0.5}, {"churn": pl.lit("yes")}):
        with pytest.raises(InputError, match="the study knows, but with other"):
            study.add(customers().head(5).with_columns(**changed))


def test_rows_that_may_be_old_or_new_are_asked_about(tmp_path):
    first, second = booleans(200, 0), booleans(300, 1)
    study = Study.create(tmp_path / "s", first, target="y")
    assert study.add(first).added == {}
    with pytest.raises(InputError, match="--id"):
        study.add(second)
    assert sum(study.add(pl.concat([first, second])).added.values()) == 300
    assert sum(study.add(second, all_new=True).added.values()) == 300
    assert study.verify().ok


def test_new_rows_join_their_group_and_their_twins(tmp_path):
    def with_shops(table):
        return table.with_columns(shop=pl.int_range(pl.len()) % 30)

    table = with_shops(customers())
    study = Study.create(tmp_path / "s", table, target="churn", id="id", group="shop")
    later = with_shops(customers(60, 1, 1000))
    with pytest.raises(RefusedError, match="of the 60 new rows cannot go to test"):
        study.add(later, "test")
    study.add(later)
    shops = dict(pl.concat([table, later]).select("id", "shop").rows())
    by_part = [{shops[one] for one in ids} for ids in ids_by_part(study).values()]
    assert sum(map(len, by_part)) == 30


def test_copies_of_spent_rows_stay_out_of_the_next_generation(study):
    spent = customers().filter(pl.col("id").is_in(list(ids_by_part(study)["test"]))).head(10)
    study.select(**QUICK)
    first = study.test().test
    study.add(pl.concat([customers(80, 1, 1000), spent.with_columns(pl.col("id") + "b")]), "test")
    second = study.test().test
    assert (second.standing, second.rows) == ("fresh", 80)
    (scores,) = study.status().history
    one, other = (sitting.metrics["log_loss"].value for sitting in (first, second))
    assert scores.pooled.value == pytest.approx((60 * one + 80 * other) / 140)


def test_new_test_rows_join_unspent_ones(study):
    study.add(customers(40, 1, 1000), "test")
    assert study.test(guess(study)).test.rows == 100


def test_a_batch_in_other_units_is_refused_by_add_and_by_predict(study):
    study.select(**QUICK)
    rescaled = customers(100, 1, 1000).with_columns(pl.col("price") * 100)
    for command in (study.add, study.predict):
        with pytest.raises(RefusedError, match="--accept scale-mismatch:price") as refusal:
            command(rescaled)
        assert refusal.value.result.findings[0].code == "scale-mismatch"
    assert sum(study.status().parts.values()) == 300
    assert sum(study.add(rescaled, accept="scale-mismatch:price").added.values()) == 100


def test_a_new_class_needs_accepting_and_the_old_model_can_still_be_tested(study):
    study.select(**QUICK)
    paused = pl.when(pl.col("usage") > 1).then(pl.lit("paused")).otherwise("churn")
    batch = customers(100, 1, 1000).with_columns(churn=paused)
    with pytest.raises(RefusedError, match="label-mismatch"):
        study.add(batch)
    study.add(batch, accept="label-mismatch")
    assert study.test().test.score.classes == ("no", "paused", "yes")


def test_a_row_without_a_label_is_pending(tmp_path):
    table = customers().with_columns(churn=(pl.col("churn") == "yes").cast(int))
    blank = table.with_columns(pl.when(pl.col("id") != "c00003").then("churn"))
    study = Study.create(tmp_path / "s", blank, target="churn", id="id")
    assert ids_by_part(study)["pending"] == {"c00003"}
    study.add(table)
    assert ids_by_part(study)["forward"] == {"c00003"}


def test_late_labels_never_change_and_must_be_known(study):
    later = customers(30, 1, 1000)
    study.add(later.drop("churn"))
    assert study.labels(later).labelled == 30
    assert study.labels(later).labelled == 0
    with pytest.raises(InputError, match="another label"):
        study.labels(later.with_columns(churn=pl.lit("yes")))
    with pytest.raises(InputError, match="does not know"):
        study.labels(customers(5, 2, 5000))


def test_a_forward_test_is_shown_by_period_and_flags_a_fall(tmp_path):
    study = Study.create(
        tmp_path / "s", daily(1000), target="churn", id="id", time="day", horizon="30d"
    )
    study.select(**QUICK)
    study.test()
    later = daily(180, 1, 1096)
    study.add(later.drop("churn"))
    assert study.status().labels_due == ("2027-01-31", "2027-07-29")
    flipped = later.with_columns(pl.col("churn").replace({"yes": "no", "no": "yes"}))
    (forward,) = study.labels(flipped.head(150)).forward
    assert [(one.name, one.labelled) for one in forward.periods][::5] == [
        ("2027-01", 31),
        ("2027-06", 0),
    ]
    assert forward.below_test
    with pytest.raises(RefusedError, match="never be test rows"):
        study.move("forward", "test")


def test_unspent_test_rows_are_not_taken_unasked(study):
    study.select(**QUICK)
    for command in (lambda: study.move("test", "train"), lambda: study.refit("all")):
        with pytest.raises(RefusedError, match="--force"):
            command()
    assert study.refit("all", force=True).parts["train"] == 300
    with pytest.raises(RefusedError, match="No test rows"):
        study.test()


def test_only_unused_validation_rows_can_become_test_rows(study, tmp_path):
    study.train()
    assert study.move("validation", "test").parts["test"] == 120
    study.add(customers(50, 1, 1000), "validation")
    study.validation()
    with pytest.raises(RefusedError, match="50 of these 50 rows have been used"):
        study.move("validation", "test")


def test_moving_the_test_rolls_the_cuts_forward(tmp_path):
    study = Study.create(tmp_path / "s", daily(), target="churn", id="id", time="day", horizon="3d")
    before = ids_by_part(study)
    study.test(guess(study))
    study.move("test", "validation")
    after = ids_by_part(study)
    assert after["validation"] == before["test"]
    assert before["validation"] < after["train"]
    assert len(after["purged"]) == 3


def test_resplit_draws_from_unused_rows_and_never_forgets_a_use(study):
    study.train()
    trained = ids_by_part(study)["train"]
    study.resplit(seed=5)
    assert not ids_by_part(study)["test"] & trained
    study.train(), study.validation()
    assert study.test(guess(study)).test.standing == "fresh"
    spent = ids_by_part(study)["test"]
    study.resplit()
    assert not ids_by_part(study)["test"] & spent
    assert study.test(guess(study)).test.standing == "redrawn"


def test_new_columns_keep_the_parts_and_reach_the_model(study, tmp_path):
    before, old = ids_by_part(study), study.select(**QUICK).selection
    noise = np.random.default_rng(5).normal(size=300)
    extra = customers().select("id", calls=(pl.col("churn") == "yes") * 1.5 + noise)
    study.columns(extra.reverse().head(290))
    assert ids_by_part(study) == before
    X, _ = study.train()
    assert X["calls"].dropna().to_dict().items() <= dict(extra.rows()).items()
    assert study.select(**QUICK).selection.validation.value < old.validation.value
    with pytest.raises(RefusedError, match="missing-columns"):
        study.add(customers(50, 1, 1000))
    study.export(tmp_path / "parts")
    assert "calls" in pl.read_parquet(tmp_path / "parts/test.parquet")
    assert study.verify().ok


def test_predictions_for_labelled_or_unlogged_rows_leave_the_study_alone(study):
    study.select(**QUICK)
    lines, later = len(study.log().log), customers(30, 1, 1000)
    study.predict(later)
    study.predict(later.drop("churn"), log=False)
    study.predict(study.test_features().reset_index())
    assert len(study.log().log) == lines


@pytest.mark.parametrize("id", ["id", None])
def test_rows_are_known_with_or_without_a_dropped_column(tmp_path, id):
    table, later = (one if id else one.drop("id") for one in (customers(), customers(50, 1, 1000)))
    study = Study.create(tmp_path / "s", table, target="churn", id=id, drop="plan")
    study.select(**QUICK)
    assert study.add(table.drop("plan")).added == {}
    study.predict(table.drop("plan", "churn").head(40))
    assert study.predict(later.drop("plan", "churn"), tmp_path / "said.csv").logged == 50
    parts = study.add(later).parts
    assert (parts["pending"], parts["forward"], sum(parts.values())) == (0, 50, 350)
    assert study.test(study.predict(study.test_features())).test.standing == "fresh"


@pytest.mark.parametrize("id", ["id", None])
def test_rows_are_known_with_or_without_an_added_column(tmp_path, id):
    study = Study.create(tmp_path / "s", customers(), target="churn", id=id)
    X = study.train()[0]
    study.columns((X["usage"] * 2).rename("double"))
    study.columns((study.validation()[0]["usage"] * 2).rename("double"))
    assert study.train()[0]["double"].notna().all()
    assert study.validation()[0]["double"].notna().all()
    with pytest.raises(InputError, match="other values"):
        study.columns(X["usage"].rename("double"))
    assert study.add(customers().with_columns(double=pl.col("usage") * 2)).added == {}


def test_late_labels_stay_in_their_column_under_a_new_target(study):
    later = customers(40, 1, 1000)
    study.add(later.drop("churn"))
    study.labels(later)
    study.resplit(target="plan")
    X, y = study.train()
    truth = pl.concat([customers(), later]).to_pandas().set_index("id").loc[X.index]
    assert (list(y), list(X["churn"])) == (list(truth["plan"]), list(truth["churn"]))


def test_a_changed_row_does_not_keep_the_others_from_being_logged(study, tmp_path):
    study.select(**QUICK)
    rows = pl.concat([customers(1, 5), customers(40, 1, 1000)]).drop("churn")
    with pytest.warns(UserWarning, match="1 rows are not logged"):
        study.predict(rows)
    assert study.status().parts["pending"] == 40


def test_the_estimate_is_carried_through_two_refits(study):
    study.select(**QUICK)
    sitting = study.test().test
    study.refit()
    study.refit("all")
    assert study.test().test.metrics == sitting.metrics


def test_an_export_has_one_spelling_a_class_and_no_stale_part(cli):
    table = customers().with_columns((pl.col("churn") == "yes").cast(int))
    table.head(200).write_csv("d.csv")
    table.slice(200).with_columns(pl.col("churn").cast(float)).write_parquet("more.parquet")
    cli("split", "d.csv", "--target", "churn", "--out", "parts")
    cli("add", "more.parquet")
    cli("move", "validation", "--to", "train")
    cli("export", "--out", "parts")
    assert set(pl.read_csv("parts/train.csv", infer_schema=False)["churn"]) == {"0", "1"}
    assert not Path("parts/validation.csv").exists()


def test_labelled_parts_take_no_batch_without_labels(study):
    with pytest.raises(InputError, match="none can join train"):
        study.add(customers(40, 1, 1000).rename({"churn": "left"}), "train")


def test_a_study_with_no_header_reads_its_own_export_and_no_shifted_columns(cli):
    table = customers().select("churn", "usage", "price")
    table.write_csv("d.csv", include_header=False)
    table.drop("churn").write_csv("new.csv", include_header=False)
    cli("split", "d.csv", "--no-header", "--target", "column_1", "--out", "parts")
    cli("select", "--trials", 1)
    assert cli("predict", "parts/test.csv", "--out", "said.csv").code == 0
    assert cli("test", "--predictions", "said.csv").code == 0
    assert "no header" in cli("predict", "new.csv", "--out", "other.csv").err

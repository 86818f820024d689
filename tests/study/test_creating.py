"""Making a study, making it again, and refusing to."""

import os
import re
from pathlib import Path

import polars as pl
import pytest

from heldout import InputError, Study
from tests.study.tables import QUICK, customers, ids_by_part

SPLIT = ("split", "d.csv", "--target", "churn", "--id", "id")


@pytest.mark.parametrize(
    ("table", "words", "message"),
    [
        (customers(), ["--target", "chrun"], "Did you mean 'churn'"),
        (customers(), ["--target", "churn", "--drop", "prize"], "Did you mean 'price'"),
        (None, ["--target", "churn"], "empty"),
        (customers().with_columns(churn=pl.lit("no")), ["--target", "churn"], "only one class"),
        (customers().unique("churn"), ["--target", "churn"], "rows"),
        (customers(), ["--target", "churn", "--sizes", "0.5,0.2,0.2"], "add up"),
        (customers(), ["--target", "churn", "--sizes", "800,100,100"], "300"),
        (customers(), ["--target", "churn", "--budget", "-1"], "--budget"),
    ],
)
def test_bad_input_gets_exit_2_and_leaves_nothing(cli, table, words, message):
    Path("d.csv").write_text("" if table is None else table.write_csv())
    finished = cli("run", "d.csv", *words)
    assert finished.code == 2
    assert message in finished.err
    assert os.listdir() == ["d.csv"]  # noqa: PTH208


def test_a_folder_with_other_data_or_other_files_is_left_alone(cli):
    customers().write_csv("d.csv")
    cli(*SPLIT)
    ledger = Path("d.study/ledger.jsonl").read_bytes()
    customers(seed=1).write_csv("d.csv")
    finished = cli(*SPLIT)
    assert (finished.code, "holds other data" in finished.err) == (2, True)
    assert Path("d.study/ledger.jsonl").read_bytes() == ledger
    assert "is not a study" in cli(*SPLIT, "--study", ".").err


def test_splitting_again_reuses_then_starts_afresh_then_points_to_resplit(cli):
    customers().write_csv("d.csv")
    cli(*SPLIT)
    customers().reverse().write_csv("d.csv", separator=";")
    assert cli(*SPLIT).code == 0
    assert len(cli("log", "--json").json["log"]) == 1
    assert cli(*SPLIT, "--sizes", "200,50,50", "--json").json["parts"]["train"] == 200
    Study.open().train()
    refused = cli(*SPLIT)
    assert (refused.code, "heldout resplit" in refused.err) == (3, True)
    assert cli(*SPLIT, "--sizes", "200,50,50", "--drop", "plan").code == 0
    assert cli(*SPLIT, "--sizes", "200,50,50").code == 0
    assert list(Study.open().train()[0]) == ["usage", "price"]


def test_run_repeated_does_nothing_twice(cli):
    customers().write_csv("d.csv")
    words = ("run", *SPLIT[1:], "--trials", 1, "--workers", 1, "--json")
    assert cli(*words).json["test"] is None
    first = cli(*words, "--final").json
    ledger = Path("d.study/ledger.jsonl").read_bytes()
    assert cli(*words, "--final").json == first
    assert Path("d.study/ledger.jsonl").read_bytes() == ledger
    assert Path("d.report.html").exists()


def test_the_study_outlives_its_source_and_its_format_does_not_matter(tmp_path):
    customers().write_csv(tmp_path / "d.csv")
    from_file = Study.create(tmp_path / "a", tmp_path / "d.csv", target="churn")
    (tmp_path / "d.csv").unlink()
    from_frame = Study.create(tmp_path / "b", customers().reverse().to_pandas(), target="churn")
    assert ids_by_part(from_file) == ids_by_part(from_frame)
    assert (
        from_file.select(**QUICK).selection.validation
        == from_frame.select(**QUICK).selection.validation
    )


def test_any_column_name_works(tmp_path):
    names = {"id": "row", "usage": "*", "price": "^a$", "plan": "方案 <b>", "churn": "label"}
    study = Study.create(tmp_path / "s", customers().rename(names), target="label", id="row")
    study.select(**QUICK)
    study.add(customers(50, 1, 1000).rename(names))
    assert len(study.predict(customers(9, 2, 2000).rename(names).drop("label"))) == 9
    assert study.test().test.standing == "fresh"
    study.report()


def test_no_command_overwrites_a_users_file(cli):
    customers().write_csv("train.csv")
    source = Path("train.csv").read_bytes()
    words = ("split", "train.csv", "--target", "churn", "--out")
    assert cli(*words, ".").code == 2
    assert [cli(*words, "parts").code for _ in range(2)] == [0, 0]
    cli("select", "--trials", 1)
    assert cli("predict", "train.csv", "--out", "train.csv").code == 2
    assert cli("predict", "train.csv", "--out", "train.study/ledger.jsonl").code == 2
    assert Path("train.csv").read_bytes() == source
    Path("parts/test.csv").write_text("my notes")
    assert cli("export", "--out", "parts", "--reveal").code == 2
    assert cli("status", "--json").json["spent"] is None


def test_a_misspelt_python_option_is_named(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'group'"):
        Study.create(tmp_path / "s", customers(), target="churn", groups="plan")


def test_commands_find_the_only_study_or_ask(cli):
    assert "no study" in cli("status").err
    for name in "ab":
        Study.create(f"{name} b.study", customers(), target="churn")
    assert "--study" in cli("status").err
    said = cli("status", "--study", "a b.study").out
    assert re.search(r"""heldout audit --study (['"])a b.study\1""", said)


def test_run_keeps_a_refit_and_goes_on_with_a_grown_file(cli):
    customers(400).head(300).write_csv("d.csv")
    words = ("run", *SPLIT[1:], "--trials", 1, "--workers", 1)
    cli(*words)
    cli("refit")
    assert cli(*words, "--final", "--json").json["test"]["model"].startswith("model 2")
    customers(400).write_csv("d.csv")
    assert "heldout add" in cli(*words).err
    cli("add", "d.csv")
    assert cli(*words, "--final", "--json").json["test"]["standing"] == "fresh"

"""A model's whole life, through Python and through the command line."""

import polars as pl
from sklearn.linear_model import LogisticRegression

from heldout import Study
from tests.study.tables import QUICK, customers

QUICK_WORDS = ("--trials", 1, "--learner", "linear", "--workers", 1)


def sizes(parts):
    return parts["train"], parts["validation"], parts["test"]


def test_the_shortest_story(tmp_path):
    table = customers(1000).drop("id", "plan")
    study = Study.create(tmp_path / "s", table, target="churn", sizes=(800, 200))
    X, y = study.train()
    tested = study.test(LogisticRegression().fit(X, y)).to_dict()
    assert sizes(tested["parts"]) == (800, 0, 200)
    assert tested["test"]["standing"] == "fresh"
    accuracy = tested["test"]["metrics"]["accuracy"]
    assert accuracy["low"] < accuracy["value"] < accuracy["high"]
    assert accuracy["value"] > tested["test"]["baseline"]["accuracy"]["value"]


def test_the_shortest_story_on_the_command_line(cli):
    customers(1000).write_csv("d.csv")
    done = cli("run", "d.csv", "--target", "churn", "--id", "id", "--sizes", "800,200",
               *QUICK_WORDS, "--final", "--json").json  # fmt: skip
    assert sizes(done["parts"]) == (800, 0, 200)
    assert (done["selection"]["trials"], done["test"]["standing"]) == (1, "fresh")


def test_a_life_in_python(tmp_path):
    options = {"target": "churn", "id": "id", "sizes": (800, 100, 100), "folds": 0}
    study = Study.create(tmp_path / "s", customers(1000), **options)
    first = study.select(**QUICK).selection
    assert first.score.rows == 100

    assert sizes(study.refit().parts) == (900, 0, 100)
    assert study.status().selection.recipe == first.recipe
    assert study.test().test.standing == "fresh"

    assert sizes(study.add(customers(50, 1, 1000), "validation").parts) == (900, 50, 100)
    assert study.select(**QUICK).selection.score.rows == 50
    assert sizes(study.move("test", "validation").parts) == (900, 150, 0)
    study.add(customers(200, 2, 2000), "test")
    second = study.test().test
    assert (second.standing, second.rows) == ("fresh", 200)
    assert list(second.comparison.scores) == ["model 3 (linear)", "model 2 (linear)"]

    assert sizes(study.refit("all").parts) == (1250, 0, 0)
    carried = study.test().test
    assert carried.earlier_fit
    assert carried.metrics == second.metrics

    later = customers(120, 3, 3000)
    predicted = study.predict(later.drop("churn"), library="polars")
    assert predicted["id"].to_list() == later["id"].to_list()
    half = study.labels(later.select("id", "churn").head(60))
    assert (half.parts["pending"], half.forward[0].share_labelled) == (60, 0.5)
    (forward,) = study.labels(later.select("id", "churn")).forward
    assert forward.metrics["accuracy"].value == (predicted["prediction"] == later["churn"]).mean()
    assert study.move("forward", "train").parts["train"] == 1370
    assert [len(model.tests) for model in study.status().history] == [0, 1, 1, 0]
    assert study.verify().ok


def test_a_life_on_the_command_line(cli):
    def step(*words):
        finished = cli(*words, "--json")
        assert finished.code == 0, finished.err
        assert cli("status").code == 0
        return finished.json

    # With no --id, rows are known by their content, and labels come back by heldout_id.
    for name, rows in {"a": 1000, "b": 50, "c": 200}.items():
        customers(rows, ord(name)).drop("id").write_csv(f"{name}.csv")
    later = customers(120, 3).drop("id")
    later.drop("churn").write_csv("later.csv")

    step("split", "a.csv", "--target", "churn", "--sizes", "800,100,100", "--folds", 0)
    step("select", *QUICK_WORDS)
    assert sizes(step("refit")["parts"]) == (900, 0, 100)
    assert step("test")["test"]["standing"] == "fresh"
    assert sizes(step("add", "b.csv", "--as", "validation")["parts"]) == (900, 50, 100)
    step("select", "--trials", 1, "--learner", "boosting", "--workers", 1)
    assert cli("test").code == 3
    step("move", "test", "--to", "validation")
    step("add", "c.csv", "--as", "test")
    fresh = step("test")["test"]
    assert (fresh["standing"], fresh["rows"]) == ("fresh", 200)
    step("refit", "--on", "all")
    assert "earlier fit" in cli("test").out
    assert step("predict", "later.csv", "--out", "said.csv")["parts"]["pending"] == 120
    said = pl.read_csv("said.csv")
    said.select("heldout_id", churn=later["churn"]).reverse().write_csv("labels.csv")
    (forward,) = step("labels", "labels.csv")["forward"]
    assert forward["metrics"]["accuracy"]["value"] == (said["prediction"] == later["churn"]).mean()
    assert step("verify")["ok"]
    assert [line["event"] for line in step("log")["log"]].count("test") == 2
    step("report")

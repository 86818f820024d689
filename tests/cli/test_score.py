import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

from tests.scoring.samples import binary, multiclass


@pytest.fixture
def table(tmp_path):
    truth, chance = binary(300, share=0.2)
    rows = np.arange(300)
    frame = pl.DataFrame(
        {
            "y": np.where(truth, "cancer", "healthy"),
            "*": np.where(chance > 0.5, "cancer", "healthy"),
            "new": chance,
            "old": (chance + 2 * binary(300, seed=1)[1]) / 3,
            "ward": rows % 5,
            "bed": rows % 6,
            "day": (rows // 5).astype("datetime64[D]"),
            "w": 1 + rows % 3,
        }
    )
    frame.write_csv(tmp_path / "p.csv")
    return frame


def scored(cli, *options):
    return cli("score", "p.csv", "--truth", "y", *options)


def test_score_as_text_and_as_json(cli, table):
    text = scored(cli, "--predicted", "*", "--probability", "new").out
    assert text.index("precision") < text.index("accuracy")
    assert "Better than the baseline" in text
    found = scored(cli, "--probability", "new", "--weight", "w", "--json").json["metrics"][
        "roc_auc"
    ]
    expected = sk.roc_auc_score(table["y"] == "cancer", table["new"], sample_weight=table["w"])
    assert found["low"] < found["value"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "unit", "units"),
    [(["--group", "ward+bed"], "group", 30), (["--time", "day"], "time block", 8)],
)
def test_declared_units_shape_the_intervals(cli, table, options, unit, units):
    found = scored(cli, "--probability", "new", *options, "--json").json
    assert (found["unit"], found["units"]) == (unit, units)


def test_one_odd_name_among_numbered_groups_is_a_group(cli, table, tmp_path):
    table.with_columns(lot=pl.Series([*map(str, range(299)), "A7"])).write_csv(tmp_path / "p.csv")
    assert scored(cli, "--probability", "new", "--group", "lot", "--json").json["units"] == 300


def test_ambiguous_dates_in_another_column_are_no_obstacle(cli, table, tmp_path):
    table.with_columns(seen=pl.Series(["01/02/2024", "03/04/2024"] * 150)).write_csv(
        tmp_path / "p.csv"
    )
    assert scored(cli, "--probability", "new").code == 0
    assert "--date-format" in scored(cli, "--probability", "new", "--time", "seen").err


def test_slices_confidence_and_a_goal(cli, table):
    options = ["--by", "ward", "--confidence", "0.9", "--min-recall", "0.9"]
    text = scored(cli, "--probability", "new", *options).out
    assert all(words in text for words in ("By ward", "90% interval", "flatters"))


def test_several_columns_are_compared(cli, table):
    found = scored(cli, "--probability", "new", "--probability", "old", "--json").json
    assert found["metrics"] == found["scores"]["new"]["metrics"]
    assert found["differences"][0]["verdict"] == "better"


def test_columns_for_each_class_are_found_by_convention_prefix_or_name(cli, tmp_path):
    truth, chance = multiclass(classes=3)
    columns = {f"{stem}{at}": chance[:, at] for stem in ("probability_", "b_") for at in (2, 0, 1)}
    pl.DataFrame({"y": truth, **columns}).write_csv(tmp_path / "p.csv")
    each = [word for at in range(3) for word in ("--probability", f"probability_{at}")]
    for options in ([], ["--probability", "b_"], each):
        found = scored(cli, *options, "--json").json["metrics"]["log_loss"]["value"]
        assert found == pytest.approx(sk.log_loss(truth, chance))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Name them with --predicted"),
        (["--probability", "nwe"], "Did you mean 'new'?"),
        (["--probability", "w"], "p.csv: Row 2 of 'w' is 2"),
        (["--predicted", "y"], "is the truth"),
        (["--predicted", "*", "--probability", "new", "--probability", "old"], "one of each"),
    ],
)
def test_bad_input_exits_2(cli, table, options, message):
    finished = scored(cli, *options)
    assert finished.code == 2
    assert message in finished.err


def test_plan(cli):
    assert cli("plan", "--margin", 0.02, "--expected", 0.9, "--json").json["rows"] == 865
    assert (
        "test groups"
        in cli("plan", "--margin", 0.05, "--pilot-margin", 0.1, "--pilot-groups", 9).out
    )
    assert cli("plan").code == 2


def test_score_loads_no_heavy_library(table, tmp_path):
    code = (
        "import sys; from heldout.cli.app import main;"
        "assert not main(['score', 'p.csv', '--truth', 'y', '--probability', 'new']);"
        "assert not {'sklearn', 'pandas', 'scipy.stats'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)


def test_plan_for_a_study(cli, table):
    assert cli("split", "p.csv", "--target", "y").code == 0
    found = cli("plan", "--json").json
    assert (found["rows"], found["metric"]) == (60, "recall")
    assert cli("plan", "--study", "p.study", "--expected", 0.9).code == 2


def test_a_report_is_written(cli, table, tmp_path):
    assert scored(cli, "--probability", "new", "--report", "r.md", "--lang", "en").code == 0
    assert "ROC AUC" in (tmp_path / "r.md").read_text(encoding="utf-8")


def test_columns_found_by_themselves_are_named(cli, table, tmp_path):
    table.rename({"new": "PROBABILITY CANCER", "*": "Prediction"}).write_csv(tmp_path / "p.csv")
    finished = scored(cli, "--json")
    assert "Scoring 'Prediction', 'PROBABILITY CANCER'" in finished.err
    assert finished.json["metrics"]["roc_auc"]["value"] > 0.5

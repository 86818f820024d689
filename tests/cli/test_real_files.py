"""The main job on public data files, as they are."""

import pytest


@pytest.mark.parametrize(
    ("name", "words", "metric", "low", "high"),
    [
        ("bank-additional.csv", "--target y --drop duration", "roc_auc", 0.7, 0.85),
        ("penguins_raw.csv", "--target Species", "accuracy", 0.9, 1),
        ("winequality-white.csv", "--target quality", "accuracy", 0.48, 0.62),
        (
            "parkinsons_updrs.data",
            "--target total_UPDRS --group subject# --drop motor_UPDRS",
            "r2",
            -1.5,
            0.3,
        ),
        (
            "bike_hour.csv",
            "--target cnt --time dteday --drop casual --drop registered",
            "r2",
            0.8,
            0.95,
        ),
    ],
)
def test_run_gives_an_honest_score(cli, real_file, name, words, metric, low, high):
    finished = cli("run", real_file(name), *words.split(), "--trials", 2, "--final", "--json")
    assert finished.code == 0, finished.err
    assert finished.json["test"]["standing"] == "fresh"
    assert low <= finished.json["test"]["metrics"][metric]["value"] <= high


def test_the_demo_fits_a_screen_and_leaves_nothing_here(cli, tmp_path):
    finished = cli("demo")
    assert "Standing: fresh" in finished.out
    assert len(finished.out.splitlines()) <= 45
    assert list(tmp_path.iterdir()) == []

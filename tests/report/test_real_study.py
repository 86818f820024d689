"""Reports of studies that the command line made."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

from heldout.study.study import Study

RUN = ["run", "data.csv", "--target", "y", "--time", "t", "--trials", "1", "--learner", "linear"]
HASHES_AND_TIMES = re.compile(r"[0-9a-f]{32}|\d\d\d\d-\d\d-\d\d \d\d:\d\d")


def write_table(shuffle_last=0):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 3))
    y = np.where(x.sum(axis=1) + rng.logistic(size=500) > 0, "yes", "no")
    rng.shuffle(y[500 - shuffle_last :])
    pl.DataFrame(x).with_columns(t=np.arange(500), y=y).write_csv("data.csv")


def test_the_report_does_not_depend_on_a_sealed_label(cli, tmp_path, monkeypatch):
    pages = []
    for shuffled in (0, 100):
        (tmp_path / str(shuffled)).mkdir()
        monkeypatch.chdir(tmp_path / str(shuffled))
        write_table(shuffled)
        assert cli(*RUN, "--json").json["parts"]["test"] == 100
        pages.append(HASHES_AND_TIMES.sub("", Path("data.report.html").read_text("utf-8")))
    assert "Validation estimate, not a test score" in pages[0]
    assert pages[0] == pages[1]


def test_the_page_shows_the_figures_that_json_prints(cli, opened):
    write_table()
    accuracy = cli(*RUN, "--final", "--json").json["test"]["metrics"]["accuracy"]
    answer = opened(Study.open("data.study").record()).locator("#answer").inner_text()
    assert "Test score, fresh" in answer and f"{accuracy['value']:.3f} accuracy" in answer
    assert f"{accuracy['low']:.3f} to {accuracy['high']:.3f}" in answer


def test_writing_a_report_loads_no_model(cli):
    write_table()
    cli(*RUN, "--final")
    code = (
        "import sys; from heldout.cli.app import main; "
        "sys.exit(main(['report', '--out', 'a.html']) or 'sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
    assert "Test score, fresh" in Path("a.html").read_text("utf-8")


def test_a_model_chosen_after_the_test_is_not_given_its_score(cli):
    write_table()
    cli(*RUN, "--final")
    assert cli("select", "--trials", "3", "--learner", "boosting").code == 0
    cli("report", "--out", "a.md")
    assert "does not hold for the winner" in Path("a.md").read_text("utf-8")

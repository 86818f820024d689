"""The command line in other locales, with other file names, and in a pipe."""

import json
import os
import subprocess
import sys

import pytest

from tests.study.tables import customers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names are bytes only on Linux")
HELDOUT = [sys.executable, "-m", "heldout"]


def test_chinese_arguments_work_in_an_ascii_locale(tmp_path):
    customers().rename({"churn": "流失"}).write_csv(tmp_path / "客户.csv")
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    words = [*HELDOUT, "split", "客户.csv", "--target", "流失", "--json"]
    said = subprocess.run(words, cwd=tmp_path, env=os.environ | ascii_only, capture_output=True)
    assert json.loads(said.stdout)["study"] == "客户.study"
    said = subprocess.run(
        [*HELDOUT, "verify"], cwd=tmp_path, env=os.environ | ascii_only, capture_output=True
    )
    assert said.returncode == 0


def test_names_in_another_encoding_work(cli, tmp_path, monkeypatch):
    """As an archive from a Chinese Windows unpacks."""
    name = os.fsdecode("数据".encode("gbk"))
    (tmp_path / name).mkdir()
    monkeypatch.chdir(name)
    for stem, table in ((name, customers()), (f"{name}2", customers(40, 1, 1000))):
        (tmp_path / name / f"{stem}.csv").write_text(table.write_csv(), encoding="utf-8")
    for words in (
        ("run", f"{name}.csv", "--target", "churn", "--trials", 1, "--workers", 1, "--final"),
        ("predict", f"{name}2.csv", "--out", f"{name}3.csv"),
        ("add", f"{name}2.csv"),
        ("export", "--out", name),
        ("verify",),
    ):
        finished = cli(*words, "--json")
        assert (finished.code, finished.json["parts"]["train"] > 0) == (0, True)


def test_a_reader_that_stops_early_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    said = subprocess.run([*HELDOUT, "explain", "leak"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (said.returncode, said.stderr) == (0, b"")

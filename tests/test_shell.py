"""A printed command gives the user's text back unchanged when it is pasted."""

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout import shell


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
@given(st.text(st.sampled_from("a价 '\"$`\\*#&;|<>(){}~!\n-")))
def test_a_posix_shell_reads_a_word_back(word):
    said = subprocess.run(["sh", "-c", f"printf %s {shell.quoted(word)}"], capture_output=True)
    assert said.stdout.decode() == word


@pytest.mark.parametrize(
    ("word", "written"),
    [
        (r"C:\数据\churn.study", r"C:\数据\churn.study"),
        ("subject#", '"subject#"'),
        ("R&D cost", '"R&D cost"'),
        ("it's", '"it\'s"'),
        ("my parts\\", '"my parts\\\\"'),
        ("it's $5", "'it''s $5'"),
        ("", '""'),
    ],
)
def test_windows_shells_get_the_quotes_that_they_know(word, written):
    assert shell._for_windows(word) == written


def test_a_value_that_starts_with_a_dash_stays_a_value():
    assert shell.option("--drop", ["-x", "y"]) == "--drop=-x --drop y"

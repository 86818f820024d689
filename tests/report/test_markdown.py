import html
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from heldout.report.markdown import escaped
from tests.report import records
from tests.report.records import MARKUP

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>|&~$#!-+=:. a1é類", "&amp;", "---", "http://", "1. ", "    "]


@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join).filter(str.strip))
@example("---")
@example("-1")
@example("1) a")
def test_any_text_comes_back_as_itself(text):
    as_html = html.escape(text.strip(), quote=False)
    assert PARSER.render(escaped(text)) == f"<p>{as_html}</p>\n"
    assert f"<td>{as_html}</td>" in PARSER.render(f"| a |\n| - |\n| {escaped(text)} |")


def test_ordinary_names_and_times_are_left_readable():
    for text in ("mean_radius", "-0.25 to 0.10", "2026-03-01 09:30 UTC", "95% interval: 1 to 2"):
        assert escaped(text) == text


@pytest.mark.parametrize("name", [MARKUP, "```\n# title"])
def test_users_markup_stays_text(written, name):
    def structure(name):
        tokens = PARSER.parse(written(records.record(("a", f"b{name}"), name=name), ".md"))
        inner = [child for token in tokens for child in token.children or ()]
        return [token.type for token in (*tokens, *inner) if token.type != "text"]

    assert structure(name) == structure("plain")


def test_markdown_has_the_answer_the_tables_and_the_methods(written):
    study = records.record()
    text = written(study, ".md")
    estimate = study.test.metrics[study.test.score.headline]
    assert f"{estimate.value:.3f}** · 95% interval: {estimate.interval()}" in text
    assert "| Test (final exam) | 400 (19.7%) | 40 | 2025-01-01 | 2025-06-30 |" in text
    assert "| yes | {} | {} |".format(*map(int, study.test.score.confusion[1])) in text
    assert "seed 12345" in text


def test_markdown_speaks_of_no_picture_or_control_but_keeps_what_the_charts_conclude(written):
    study = records.record()
    text = written(study, ".md").split("## Glossary")[0]
    assert re.findall(r"\b(?:dot|bars?|upright|colour|slider|click|scale)\b", text.lower()) == []
    assert f"\n{study.selection.explanation.learning_curve.message}\n" in text

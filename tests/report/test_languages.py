import ast
import re

import pytest

from heldout.errors import InputError
from heldout.report.languages import catalogue, choose_language
from heldout.report.webpage import TEMPLATES
from tests.report.catalogues import TRANSLATED, missing, say_calls, unused

PLACEHOLDER = re.compile(r"\{\w+\}")
OPTION = re.compile(r"--[a-z][a-z-]*")


@pytest.mark.parametrize("language", TRANSLATED)
def test_every_sentence_is_translated_and_every_translation_is_used(language):
    assert missing(language) == [], "List them with: python -m tests.report.catalogues"
    assert unused(language) == []


@pytest.mark.parametrize("language", TRANSLATED)
def test_a_translation_keeps_its_placeholders_and_options(language):
    for template, translation in catalogue(language).items():
        for kept in (PLACEHOLDER, OPTION):
            assert set(kept.findall(translation)) == set(kept.findall(template)), template


@pytest.mark.parametrize(("language", "encoding"), [("zh-Hans", "gb2312"), ("zh-Hant", "big5")])
def test_a_catalogue_keeps_to_its_own_script(language, encoding):
    characters = set(re.findall(r"[\u4e00-\u9fff]", "".join(catalogue(language).values())))
    assert {one for one in characters if not one.encode(encoding, "ignore")} == set()


def test_every_template_is_a_literal_so_that_none_escapes_the_catalogues():
    calls = say_calls()
    assert [f"{p}:{one.lineno}" for p, one in calls if not isinstance(one, ast.Constant)] == []


@pytest.mark.parametrize("path", sorted(TEMPLATES.glob("*.html")), ids=lambda path: path.name)
def test_the_html_templates_hold_no_words_of_their_own(path):
    text = re.sub(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", "", path.read_text("utf-8"), flags=re.S)
    spoken = re.findall(r'(?:title|alt|aria-label)="([^"]*)"', text)
    text = re.sub(r"<code>.*?</code>|<[^>]*>|&\w+;", "", text)
    assert re.findall("[A-Za-z]+", " ".join([text, *spoken])) == []


@pytest.mark.parametrize(
    ("setting", "language"),
    [
        ("zh_CN.UTF-8", "zh-Hans"),
        ("zh_SG.GB2312", "zh-Hans"),
        ("zh_TW.Big5", "zh-Hant"),
        ("zh_HK.UTF-8", "zh-Hant"),
        ("zh-Hans-HK", "zh-Hans"),
        ("Chinese (Traditional)_Taiwan.950", "zh-Hant"),
        ("de_DE.UTF-8", "en"),
        ("C", "en"),
    ],
)
def test_the_default_language_comes_from_the_locale(monkeypatch, setting, language):
    monkeypatch.setenv("LC_ALL", setting)
    assert choose_language(None) == language
    assert choose_language("en") == "en"


def test_an_unknown_language_is_refused_with_the_choices():
    with pytest.raises(InputError, match=r"'fr'.*en, zh-Hans, zh-Hant"):
        choose_language("fr")

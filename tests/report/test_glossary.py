from typing import get_args

import pytest

from heldout.auditing.results import CODES
from heldout.errors import InputError
from heldout.report.glossary import entries, explain
from heldout.report.languages import LANGUAGES
from heldout.selection.diagnosis.results import Code


def test_every_finding_and_diagnosis_has_an_entry():
    assert {*CODES, *get_args(Code)} <= entries("en").keys()


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_language_has_the_same_terms_and_every_name_finds_its_own(language):
    assert list(entries(language)) == list(entries("en"))
    for key, entry in entries(language).items():
        assert len(entry.text) == len(entries("en")[key].text)
        assert set(entry.see) <= entries("en").keys()
        for name in (key, entry.name, *entry.aliases):
            assert explain(name, language) == entry


@pytest.mark.parametrize(
    ("name", "key", "language"),
    [
        ("dev", "validation", "en"),
        ("Learning_Rate", "learning-rate", "en"),
        ("hyperparameters", "hyperparameter", "en"),
        ("R²", "residuals", "en"),
        ("驗證集", "validation", "zh-Hant"),
        ("系数", "parameter", "zh-Hans"),
    ],
)
def test_a_term_is_answered_in_the_language_it_was_asked_in(name, key, language):
    assert explain(name) == entries(language)[key]


def test_a_misspelling_gets_the_nearest_term():
    with pytest.raises(InputError, match="Did you mean 'validation'"):
        explain("valdation")
    with pytest.raises(InputError, match="List them all"):
        explain("")


def test_the_command_lists_explains_and_refuses(cli):
    assert "cross-validation" in cli("explain").out
    assert "stride" in cli("explain", "learning", "rate").out
    assert cli("explain", "caffe", "--lang", "zh-TW", "--json").json["lang"] == "zh-Hant"
    refused = cli("explain", "test", "--lang", "fr")
    assert refused.code == 2 and "zh-Hans" in refused.err

"""The languages of the report and the glossary, and their message catalogues."""

import json
import locale
import os
import re
from pathlib import Path

from heldout.errors import InputError

LANGUAGES = ("en", "zh-Hans", "zh-Hant")
LOCALES = Path(__file__).with_name("locales")

_TRADITIONAL = {"hant", "traditional", "tw", "taiwan", "hk", "hong", "mo", "macao"}


def choose_language(lang: str | None) -> str:
    """One of `LANGUAGES`: the one asked for, in any usual spelling, or else the locale's."""
    if lang is None:
        return _match(_user_locale()) or "en"
    if (chosen := _match(lang)) is None:
        raise InputError(f"There is no language {lang!r}. Choose one of: {', '.join(LANGUAGES)}.")
    return chosen


def catalogue(language: str) -> dict[str, str]:
    """Translations by their English template."""
    if language == "en":
        return {}
    messages: dict[str, str] = json.loads((LOCALES / language / "messages.json").read_bytes())
    return messages


def _user_locale() -> str:
    # The variables count even where their locale is not installed; Windows sets none of them.
    named = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    return (next(filter(None, named), None) or locale.setlocale(locale.LC_CTYPE)).split(":")[0]


def _match(tag: str) -> str | None:
    first, *rest = re.split(r"[^a-z]+", tag.lower())
    if first in ("zh", "chinese"):
        return "zh-Hant" if "hans" not in rest and _TRADITIONAL & {*rest} else "zh-Hans"
    return "en" if first in ("en", "english") else None

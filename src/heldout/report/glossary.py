"""The terms that `heldout explain` defines. The report shows the same text as its help."""

import re
import tomllib
import unicodedata
from difflib import get_close_matches
from functools import cache

from heldout.display import Block, Command, Grid, Heading, Line
from heldout.errors import InputError
from heldout.phrases import say
from heldout.report.languages import LANGUAGES, LOCALES, catalogue, choose_language
from heldout.results import Result


class Entry(Result, frozen=True, kw_only=True):
    """One term in one language. `term` and `see` hold keys, which all languages share."""

    term: str
    lang: str
    title: str
    text: tuple[str, ...]
    aliases: tuple[str, ...] = ()
    see: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """The title without the picture that follows its colon."""
        return re.split("[:：]", self.title)[0]

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [Heading(self.title)]
        for paragraph in self.text:
            blocks += [Line(paragraph), Line("")]
        see_also = say("See also: {terms}", terms=", ".join(self.see))
        return [*blocks, Line(see_also.translated(catalogue(self.lang)))] if self.see else blocks


class Glossary(Result, frozen=True, kw_only=True):
    """The title of every term."""

    lang: str
    terms: dict[str, str]

    def blocks(self) -> list[Block]:
        messages = catalogue(self.lang)
        return [
            Heading(say("Glossary").translated(messages)),
            Grid([], list(self.terms.items())),
            Line(""),
            Command("heldout explain parts", say("A good place to start:").translated(messages)),
        ]


def explain(term: str | None = None, lang: str | None = None) -> Result:
    """What a term means, or the list of terms. A term may be named in any of the languages."""
    language = choose_language(lang)
    if term is None:
        titles = {key: entry.title for key, entry in entries(language).items()}
        return Glossary(lang=language, terms=titles)
    key, written_in = _look_up(term)
    # Someone who asks in Chinese, on a machine set to English, wants the answer in Chinese.
    return entries(written_in if lang is None and language == "en" else language)[key]


@cache
def entries(language: str) -> dict[str, Entry]:
    """A language's whole glossary, by key. The cross-references are the English file's."""
    tables = tomllib.loads((LOCALES / language / "glossary.toml").read_text(encoding="utf-8"))
    return {
        key: Entry(
            term=key,
            lang=language,
            title=table["title"],
            text=tuple(table["text"].strip().split("\n\n")),
            aliases=tuple(table.get("aliases", ())),
            see=tuple(table.get("see", ())) if language == "en" else entries("en")[key].see,
        )
        for key, table in tables.items()
    }


def _look_up(term: str) -> tuple[str, str]:
    """The key that a name stands for, and the first language that has the name."""
    names: dict[str, tuple[str, str]] = {}
    for language in LANGUAGES:
        for key, entry in entries(language).items():
            for name in (key, *entry.aliases, entry.name, entry.title):
                names.setdefault(_folded(name), (key, language))
    if found := names.get(_folded(term)) or names.get(_folded(term).removesuffix("s")):
        return found
    nearest = get_close_matches(_folded(term), names, n=1)
    hint = f" Did you mean {names[nearest[0]][0]!r}?" if nearest else ""
    raise InputError(f"There is no term {term!r}.{hint} List them all with: heldout explain")


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())

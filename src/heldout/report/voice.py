"""How a document's words become text: translated, kept to a length, and free of control codes."""

from collections.abc import Iterator, Mapping, Sequence

from heldout.display import Words, printable
from heldout.phrases import Phrase, say
from heldout.report.document import Block, Card, Document, Fold, Reason
from heldout.report.glossary import Entry, entries
from heldout.report.languages import catalogue
from heldout.report.words import PART_NAMES, shortened

LABELS = {
    "report": say("heldout report"),
    "believe": say("Can it be believed?"),
    "next": say("Next step"),
    "contents": say("Contents"),
    "help": say("Explain:"),
    "what": say("What does this mean?"),
    "close": say("Close"),
    "glossary": say("Glossary"),
    "truth": say("Truth"),
    "predicted": say("Predicted"),
    "validation": PART_NAMES["validation"],
    "threshold": say("Threshold"),
    "precision": say("precision"),
    "recall": say("recall"),
    "reset": say("Back to the start"),
}
"""The words that the page itself supplies, around the document's."""


class Voice:
    """Sentences are cut at `longest` characters, and bare names and cells at a tenth of that."""

    def __init__(self, language: str, longest: int) -> None:
        self.language = language
        self.entries = entries(language)
        # In English a finding goes by its code, which is what --accept takes.
        names = {key: entry.name for key, entry in self.entries.items() if language != "en"}
        self._messages = names | catalogue(language)
        self._longest = longest

    def __call__(self, words: Words) -> str:
        if isinstance(words, Phrase):
            return printable(shortened(words.translated(self._messages), self._longest))
        return printable(shortened(words, max(self._longest // 10, 32)))

    def command(self, text: str) -> str:
        return printable(shortened(text, self._longest))

    def paragraph(self, sentences: Sequence[Words]) -> str:
        return (" " if self.language == "en" else "").join(map(self, sentences))

    def glossary(self, document: Document) -> Mapping[str, Entry]:
        """The entries that the document refers to, in the glossary's order."""
        used = set(_terms(document.answer.belief.reasons))
        for section in document.sections:
            used.update(section.terms, _terms(section.blocks))
        return {key: entry for key, entry in self.entries.items() if key in used}


def _terms(blocks: Sequence[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, Card | Reason) and block.term:
            yield block.term
        if isinstance(block, Card | Fold):
            yield from _terms(block.blocks)

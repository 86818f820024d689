"""A document as Markdown: its words and its tables. Charts are left to the HTML page."""

import re
from collections.abc import Iterator, Sequence

from heldout.display import Command, Heading, Words
from heldout.phrases import say
from heldout.report import document as doc
from heldout.report.voice import LABELS, Voice

_MARKS = {"good": "✓ ", "caution": "⚠ ", "bad": "✗ ", "plain": ""}
# Markup anywhere; the start of a list or a rule; and what GitHub turns into a link or an emoji.
_SPECIAL = re.compile(
    r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?!\d)|:(?=[/\w+-]*[:/])|(?<=www)\."
)
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")


def as_markdown(document: doc.Document, voice: Voice) -> str:
    return "\n\n".join(filter(None, _Writer(voice).document(document))) + "\n"


def escaped(text: str) -> str:
    return _NUMBERED.sub(r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", text.strip()))


class _Writer:
    def __init__(self, voice: Voice) -> None:
        self.voice = voice

    def text(self, words: Words) -> str:
        return escaped(self.voice(words))

    def document(self, document: doc.Document) -> Iterator[str]:
        yield f"# {self.text(document.title)}"
        yield self.text(document.subtitle)
        yield f"*{self.text(say('The charts are left out. They are in the HTML report.'))}*"
        yield from self.answer(document.answer)
        for section in document.sections:
            yield f"## {self.text(section.title)}"
            yield from self.blocks(section.blocks)
        yield f"## {self.text(LABELS['glossary'])}"
        for entry in self.voice.glossary(document).values():
            yield f"### {escaped(entry.title)}"
            yield from map(escaped, entry.text)

    def answer(self, answer: doc.Answer) -> Iterator[str]:
        yield f"## {self.text(answer.label)}"
        if figure := answer.figure:
            score = f"**{self.text(figure.metric)} {self.text(figure.value)}**"
            yield f"{score} · {self.text(figure.interval)} · {self.text(figure.baseline)}"
        yield escaped(
            self.voice.paragraph([figure.direction, *answer.summary] if figure else answer.summary)
        )
        yield f"### {self.text(LABELS['believe'])}"
        yield self.text(answer.belief.verdict)
        yield "\n".join(self.blocks(answer.belief.reasons))
        if answer.steps:
            yield f"### {self.text(LABELS['next'])}"
            yield from self.blocks(answer.steps)

    def blocks(self, blocks: Sequence[doc.Block]) -> Iterator[str]:
        for block in blocks:
            yield from self.prose(block)
            yield from self.figures(block)

    def prose(self, block: doc.Block) -> Iterator[str]:
        match block:
            case Heading():
                yield f"### {self.text(block.text)}"
            case doc.Text() if not isinstance(block, doc.Hint):
                yield self.text(block.text)
            case doc.Reason():
                yield f"- {_MARKS[block.tone]}{self.text(block.text)}"
            case Command():
                fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
                yield self.text(block.purpose)
                yield f"{fence}sh\n{self.voice.command(block.text)}\n{fence}"
            case doc.Quote():
                yield f"> {escaped(self.voice.paragraph(block.sentences))}"
            case doc.Card():
                name = escaped(self.voice.entries[block.term].name)
                yield f"### {self.text(block.label)} · {name} (`{block.term}`)"
                yield from self.blocks(block.blocks)
            case doc.Fold():
                yield f"### {self.text(block.title)}"
                yield from self.blocks(block.blocks)

    def figures(self, block: doc.Block) -> Iterator[str]:
        match block:
            case doc.Table():
                yield self.table(block)
            case doc.Matrix():
                corner = f"{self.voice(LABELS['truth'])} ↓ {self.voice(LABELS['predicted'])} →"
                rows = [[n, *row] for n, row in zip(block.classes, block.counts, strict=True)]
                yield self.table(doc.Table("l" + "r" * len(rows), [corner, *block.classes], rows))
            case doc.Slider():
                yield self.table(_stop_table(block))
                stop = block.stops[block.start]
                yield self.text(say("At a threshold of {threshold}:", threshold=stop.threshold))
                yield from self.figures(stop.matrix)
            case doc.Gallery():
                captions = ([self.text(one.caption) for one in some] for some in block.sets)
                yield "\n".join(f"- {' ≈ '.join(together)}" for together in captions)
            case doc.Events():
                lines = (f"{one.at} · {one.name} · {self.voice(one.text)}" for one in block.events)
                yield "\n".join(f"- {escaped(line)}" for line in lines)

    def table(self, table: doc.Table) -> str:
        kept = [at for at, letter in enumerate(table.align) if letter != "p"]
        lines = [[self.cell(row[at]) for at in kept] for row in (table.header, *table.rows)]
        lines.insert(1, ["---:" if table.align[at] == "r" else "---" for at in kept])
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)

    def cell(self, cell: doc.Cell) -> str:
        assert not isinstance(cell, doc.Range | doc.Shares)
        if not isinstance(cell, doc.Noted):
            return self.text(cell)
        text, note = self.text(cell.text), self.text(cell.note)
        if not (text and note):
            return text or note
        return f"{text} · {note}" if cell.below else f"{text} ({note})"


def _stop_table(slider: doc.Slider) -> doc.Table:
    """In place of the slider: a few of its stops, with the one that it opens on."""
    last = len(slider.stops) - 1
    shown = sorted({slider.start, *(last * tenth // 10 for tenth in range(11))})
    stops = (slider.stops[at] for at in shown)
    rows = [[stop.threshold, stop.precision, stop.recall] for stop in stops]
    return doc.Table("rrr", [LABELS[name] for name in ("threshold", "precision", "recall")], rows)

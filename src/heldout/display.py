"""The few kinds of block that a result is shown in, as terminal text and in a notebook."""

import html
import re
from collections.abc import Iterable, Sequence

from msgspec import Struct
from rich.cells import cell_len, set_cell_size

from heldout.phrases import Phrase

WIDTH = 100
# With the separators of lines, and the marks that would turn the digits after them round.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# After a space, and between Chinese characters unless that would strand a mark.
_BREAKS = re.compile(
    r"(?<= )(?! )|(?<=[\u3001-\u9fff\uff01-\uff1f”])(?<![「（])(?=[\u4e00-\u9fff「（“])"
)

Words = str | Phrase


class Heading(Struct, frozen=True):
    text: Words


class Line(Struct, frozen=True):
    """A sentence or a paragraph; if it is empty, the gap between two."""

    text: Words


class Grid(Struct, frozen=True):
    """A table. With an empty header it is a list of names and values."""

    header: Sequence[Words]
    rows: Sequence[Sequence[Words]]


class Command(Struct, frozen=True):
    """A command to paste, already quoted for the shell, and what it is for."""

    text: str
    purpose: Words = ""


Block = Heading | Line | Grid | Command


def as_text(blocks: Iterable[Block]) -> str:
    lines: list[str] = []
    for block in blocks:
        match block:
            case Heading():
                lines += ["", printable(block.text)]
            case Line():
                lines += _wrapped(block.text) or [""]
            case Grid():
                lines += _aligned([block.header, *block.rows] if block.header else block.rows)
            case Command():
                lines += [*_wrapped(block.purpose), f"    {printable(block.text)}"]
    return "\n".join(lines).strip("\n")


def as_html(blocks: Iterable[Block]) -> str:
    pieces = []
    for block in blocks:
        match block:
            case Heading():
                pieces.append(_tag("h4", block.text))
            case Line():
                pieces.append(_tag("p", block.text) if str(block.text) else "")
            case Grid():
                rows = [[_tag("th", cell) for cell in block.header]]
                rows += [[_tag("td", cell) for cell in row] for row in block.rows]
                body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows if row)
                pieces.append(f"<table>{body}</table>")
            case Command():
                pieces.append(
                    f"<p>{html.escape(str(block.purpose))}<br>{_tag('code', block.text)}</p>"
                )
    # The classes stop a notebook from reading users' dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(pieces)}</div>'


def printable(text: Words) -> str:
    """Users' text with its control characters spelt out, so that it cannot drive a terminal."""
    return _CONTROL_CHARACTERS.sub(lambda found: repr(found[0])[1:-1], str(text))


def legible(path: object) -> str:
    """A file's name as text that can be stored, though its bytes are in another encoding."""
    return str(path).encode(errors="surrogateescape").decode(errors="replace")


def _wrapped(text: Words) -> list[str]:
    """Measured in a terminal's cells, of which a Chinese character takes two."""
    lines: list[str] = []
    for word in filter(None, _BREAKS.split(printable(text))):
        if lines and cell_len(lines[-1] + word.rstrip()) <= WIDTH:
            lines[-1] += word
        else:
            lines.append(f"  {word}")
    return [line.rstrip() for line in lines]


def _aligned(rows: Sequence[Sequence[Words]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return [("  " + "  ".join(map(set_cell_size, row, widths))).rstrip() for row in cells]


def _tag(name: str, text: Words) -> str:
    # A notebook would set every cell flush right.
    return f"<{name} style='text-align:left'>{html.escape(str(text))}</{name}>"

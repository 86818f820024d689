"""The pieces that findings are made of: options to paste, row numbers, examples and samples."""

import shlex
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from heldout.auditing.results import MOST_ROWS, Example, Row
from heldout.auditing.subject import Positions, Subject
from heldout.parts import Part
from heldout.phrases import Phrase, say
from heldout.tables.labels import label_text

_MOST_CELLS = 8
_LONGEST_CELL = 200


def column(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column without its name. The methods of a series that is named `^a$` would fail."""
    return frame.get_column(name).alias("")


def option(flag: str, values: Iterable[str]) -> Phrase:
    """`--flag value` for each value, quoted for the shell."""
    # A value that starts with a dash would be read as another option.
    words = [f"{flag}{'=' if value[:1] == '-' else ' '}{shlex.quote(value)}" for value in values]
    return say("{options}", options=" ".join(words))


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.{1 if share < 0.1 else 0}%}"


def rows_of(subject: Subject, part: Part, positions: Positions) -> tuple[Row, ...]:
    return tuple(Row(str(part), row) for row in subject.numbers(part, positions[:MOST_ROWS]))


def example(subject: Subject, part: Part, position: int, columns: Sequence[str]) -> Example:
    """Some cells of a row, and its label unless that is sealed."""
    frame = subject.parts[part]
    label = [subject.target.name] if subject.target and subject.labelled(part) else []
    cells = {
        name: (label_text(column(frame, name).slice(position, 1))[0] or "")[:_LONGEST_CELL]
        for name in [*columns[:_MOST_CELLS], *label]
    }
    shows = subject.image_column is not None and not subject.sealed(part)
    picture = frame[str(subject.image_column)][position] if shows else None
    return Example(str(part), subject.numbers(part, np.array([position]))[0], cells, picture)


def draw(rows: int, most: int, seed: int = 0) -> Positions:
    """Up to `most` of so many positions, at random but always the same, in ascending order."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False, shuffle=False))


def at_most(frame: pl.DataFrame, most: int) -> pl.DataFrame:
    return frame if len(frame) <= most else frame[draw(len(frame), most)]

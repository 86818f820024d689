"""The pieces that findings are made of: sentences, options to paste, rows and examples."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from heldout import shell
from heldout.auditing.columns import column
from heldout.auditing.results import MOST_ROWS, Example, Row
from heldout.auditing.subject import Subject
from heldout.errors import listed
from heldout.numeric import Positions
from heldout.parts import Part
from heldout.phrases import Phrase, say
from heldout.tables.labels import label_text

_MOST_CELLS = 8
_LONGEST_CELL = 200


def sentences(first: Phrase, *more: Phrase) -> Phrase:
    return reduce(lambda a, b: say("{finding} {advice}", finding=a, advice=b), more, first)


def option(flag: str, values: Iterable[str]) -> Phrase:
    return say("{options}", options=shell.option(flag, values))


def role_fix(subject: Subject, flag: str, columns: Sequence[str]) -> tuple[Phrase, bool]:
    """How to declare a group or a time, and whether that is an option that works as it stands."""
    declaring = option(flag, ["+".join(columns)])
    if not any(subject.frame[name].has_nulls() for name in columns):
        return declaring, True
    filling = say(
        "Fill in or remove the rows that lack {columns}, and split again with {options}.",
        columns=listed(columns),
        options=declaring,
    )
    return filling, False


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.{1 if share < 0.1 else 0}%}"


def rows_in(part: Part) -> Phrase:
    return {
        Part.TRAIN: say("training rows"),
        Part.TRAIN_DEV: say("train-dev rows"),
        Part.VALIDATION: say("validation rows"),
        Part.TEST: say("test rows"),
    }[part]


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

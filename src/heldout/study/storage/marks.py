"""One byte a row: its part in the low three bits, and above them what it has been used for."""

import zlib

import numpy as np
from numpy.typing import NDArray

from heldout.numeric import Mask
from heldout.parts import Part
from heldout.report.record import Standing
from heldout.splitting.rows.structure import Structure
from heldout.study.storage.events import RowState
from heldout.study.storage.files import Files

Bytes = NDArray[np.uint8]

PART = np.uint8(7)
FITTED = np.uint8(8)
"""Its label has served to fit a model, or has left the study as a training row's."""
CONSULTED = np.uint8(16)
"""Its label has served to choose a model, or has left the study as a validation row's."""
SPENT = np.uint8(32)
"""It has been scored or revealed as a test row."""
CLOSED = np.uint8(64)
"""It belongs to a generation of this split's test rows that has had its sitting."""
USED = FITTED | CONSULTED

# A page that an event leaves alone keeps its name, and so is stored once.
_PAGE_ROWS = 2**20


def read_marks(files: Files, rows: RowState) -> Bytes:
    pages = (zlib.decompressobj().decompress(files.read(page), _PAGE_ROWS) for page in rows.pages)
    return np.frombuffer(b"".join(pages), np.uint8)


def write_marks(files: Files, marks: Bytes, earlier: RowState | None = None) -> RowState:
    before = read_marks(files, earlier) if earlier else marks[:0]
    pages = []
    for number, start in enumerate(range(0, len(marks), _PAGE_ROWS)):
        page = marks[start : start + _PAGE_ROWS]
        if earlier and np.array_equal(page, before[start : start + _PAGE_ROWS]):
            pages.append(earlier.pages[number])
        else:
            pages.append(files.put(zlib.compress(page.tobytes(), 1), ".marks"))
    parts, sitting = marks & PART, marks[sitting_rows(marks)]
    return RowState(
        pages=tuple(pages),
        parts={str(part): int(np.count_nonzero(parts == part.value)) for part in Part},
        marked=int(np.count_nonzero(marks & (USED | SPENT))),
        sitting=len(sitting),
        standing=standing_of(sitting),
    )


def in_parts(marks: Bytes, *parts: Part) -> Mask:
    found = np.zeros(len(marks), bool)
    for part in parts:
        found |= marks & PART == part.value
    return found


def sitting_rows(marks: Bytes) -> Mask:
    """The test rows that a test scores: those that have followed spent ones, if there are any."""
    waiting: Mask = marks & (PART | CLOSED) == Part.TEST.value
    return waiting if waiting.any() else in_parts(marks, Part.TEST)


def standing_of(sitting: Bytes) -> Standing:
    seen = np.bitwise_or.reduce(sitting)
    return "reused" if seen & SPENT else "redrawn" if seen & USED else "fresh"


def with_parts(marks: Bytes, parts: Bytes | np.uint8) -> Bytes:
    return marks & ~PART | parts


def with_mark(marks: Bytes, rows: Mask, mark: np.uint8) -> Bytes:
    return marks | rows * mark


def passed_on(marks: Bytes, structure: Structure) -> Bytes:
    """Each row's uses, passed to its group and its copies."""
    uses = marks & ~PART
    if not uses.any() or (ties := structure.ties()) is None:
        return marks
    shared = np.zeros(int(ties.max()) + 1, np.uint8)
    np.bitwise_or.at(shared, ties, uses)
    passed: Bytes = marks | shared[ties]
    return passed

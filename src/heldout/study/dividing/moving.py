"""Giving rows a new job."""

from collections import Counter

import numpy as np

from heldout.errors import InputError, RefusedError
from heldout.parts import Part
from heldout.splitting.later.moving import move_rows
from heldout.study.data.rows import Rows
from heldout.study.storage import events
from heldout.study.storage.marks import (
    CLOSED,
    PART,
    SPENT,
    USED,
    Bytes,
    in_parts,
    passed_on,
    with_mark,
    with_parts,
)
from heldout.study.storage.store import Store
from heldout.study.storage.uses import record_marked


def move(store: Store, part: Part, to: Part, force: bool) -> list[str]:
    rows = Rows(store)
    moving = in_parts(rows.marks, part)
    if part == to or not moving.any():
        problem = "they are there already" if part == to else "there are none"
        raise InputError(f"No {part} rows can move to {to}: {problem}. `status` shows the parts.")
    if part == Part.TEST and not force and (rows.marks[moving] & CLOSED).any():
        moving &= rows.marks & CLOSED > 0  # A generation that follows spent rows stays.
    marks = with_parts(rows.marks, move_rows(rows.structure, rows.parts, moving, to))
    if not in_parts(marks, Part.TRAIN).any():
        raise InputError("That would leave no training rows.")
    check_test_kept(store, rows, marks, force)
    entering = in_parts(marks, Part.TEST) & ~in_parts(rows.marks, Part.TEST)
    seen = entering & (passed_on(rows.marks, rows.structure) & (USED | SPENT) > 0)
    if to == Part.TEST and seen.any():
        raise RefusedError(
            f"{seen.sum():,} of these {entering.sum():,} rows have been used or scored, so they "
            f"can never be test rows. Bring new ones:\n    {store.command('add NEW --as test')}"
        )
    marks = with_mark(marks, seen, CLOSED)  # They join their group there, but sit no test.
    arrived = moving & in_parts(marks, to)
    moved, rolled = int(np.count_nonzero(arrived)), (marks != rows.marks) & ~arrived
    event = events.Move(part=str(part), to=str(to), rows=moved)
    record_marked(store, event, marks)
    others = Counter(zip(rows.parts[rolled].tolist(), (marks & PART)[rolled].tolist(), strict=True))
    return [f"Moved {moved:,} rows from {part} to {to}."] + [
        f"To keep the parts apart, {count:,} rows went from {Part(before)} to {Part(after)}."
        for (before, after), count in sorted(others.items())
    ]


def check_test_kept(store: Store, rows: Rows, marks: Bytes, force: bool) -> None:
    leaving = in_parts(rows.marks, Part.TEST) & ~in_parts(marks, Part.TEST)
    unspent = np.count_nonzero(rows.marks[leaving] & (SPENT | CLOSED) == 0)
    if unspent and not force:
        raise RefusedError(
            f"That would take {unspent:,} unspent test rows, and with them the chance of a test "
            f"score. Take the test first, or add --force:\n    {store.command('test')}"
        )

"""Recording that labels are put to use, before they are."""

from typing import Literal

from heldout.parts import Part
from heldout.study.storage import events
from heldout.study.storage.marks import (
    CONSULTED,
    FITTED,
    Bytes,
    in_parts,
    read_marks,
    with_mark,
    write_marks,
)
from heldout.study.storage.store import Store


def used(marks: Bytes, *parts: Part) -> Bytes:
    for part in parts:
        marks = with_mark(marks, in_parts(marks, part), FITTED if part == Part.TRAIN else CONSULTED)
    return marks


def record_marked(store: Store, event: events.Event, marks: Bytes) -> None:
    """Record an event, with each row's part and uses as it leaves them."""
    store.record(event, write_marks(store.files, marks, store.state.rows))


def record_use(
    store: Store, by: Literal["select", "export", "python"], *parts: Part, folded: bool = False
) -> None:
    """With `folded`, training and validation rows take turns at both jobs."""
    before = store.state.rows
    marks = used(read_marks(store.files, before), *parts)
    if folded:
        marks = with_mark(marks, in_parts(marks, Part.TRAIN, Part.VALIDATION), FITTED | CONSULTED)
    after = write_marks(store.files, marks, before)
    if after != before or by == "export":
        names = tuple(str(part) for part in parts if before.parts[str(part)])
        store.record(events.Use(by=by, parts=names), after)

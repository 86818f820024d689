"""Checking that a study is as it was written, and that its parts obey the invariants."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np

from heldout.display import legible
from heldout.splitting.invariants import violations
from heldout.study.data.rows import IMAGE, Rows
from heldout.study.results import Verification
from heldout.study.storage import events
from heldout.study.storage.files import DamagedError, FileName
from heldout.study.storage.marks import SPENT, USED, read_marks, sitting_rows
from heldout.study.storage.store import Store

_fields = cache(msgspec.structs.fields)


def verify(folder: Path) -> Verification:
    try:
        store = Store(folder)
    except DamagedError as error:
        return Verification(study=legible(folder), parts={}, ok=False, faults=(error.fault,))
    names = {name for entry in store.state.entries for name in _file_names(entry)}
    faults = tuple(_file_faults(store, names))
    if not faults:
        rows = Rows(store)
        images = set(rows.values([IMAGE]).collect()[IMAGE]) if rows.setup.images else set()
        faults = (*_file_faults(store, images), *_row_faults(rows), *_history_faults(store))
        names |= images
    lines = len(store.state.entries)
    return Verification(
        **store.basics(), ok=not faults, faults=faults, lines=lines, files=len(names)
    )


def _file_names(value: Any) -> Iterator[str]:
    """Every value, at any depth, of a field that is declared to name a file."""
    for field in _fields(value.__class__):
        held = getattr(value, field.name)
        for item in held if isinstance(held, tuple) else (held,):
            if isinstance(item, events.Stored):
                yield from _file_names(item)
            elif item is not None and FileName in (field.type, *get_args(field.type)):
                yield item


def _file_faults(store: Store, names: set[str]) -> Iterator[str]:
    for name in sorted(names):
        try:
            store.files.check(name)
        except DamagedError as error:
            yield error.fault


def _row_faults(rows: Rows) -> list[str]:
    if len(rows.marks) != len(rows) or len(np.unique(rows.keys)) != len(rows):
        return [f"The study's {len(rows):,} rows do not each have one identity and one part."]
    structure = rows.structure
    if rows.state.all(events.Columns, since=rows.state.split_line):
        # Rows that only a dropped column told apart keep their parts. The audit prices that.
        structure = replace(structure, copies=None)
    return violations(structure, rows.parts)


def _history_faults(store: Store) -> Iterator[str]:
    """No use is ever forgotten, and no used row has sat a fresh test."""
    before = np.zeros(0, np.uint8)
    for entry in store.state.entries:
        if entry.rows is None:
            continue
        after, event = read_marks(store.files, entry.rows), entry.event
        uses = before & (USED | SPENT)
        is_new_data = isinstance(event, events.Split) and event.batches
        if not is_new_data and (len(after) < len(before) or (uses & ~after[: len(before)]).any()):
            yield f"Line {entry.line} of the ledger forgets a row, or what it was used for."
        is_fresh = isinstance(event, events.Test) and event.standing == "fresh"
        if is_fresh and uses[sitting_rows(before)].any():
            yield f"Line {entry.line} of the ledger calls a test of used rows fresh."
        before = after

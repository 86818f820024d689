"""Labels that came late."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from heldout.errors import InputError, unknown_name
from heldout.parts import Part
from heldout.splitting.outcome import has_label
from heldout.study import events
from heldout.study.arrays import put_frame
from heldout.study.batches import target_for
from heldout.study.forward import forward_tests, logs_of
from heldout.study.ids import find_rows, id_name
from heldout.study.marks import SPENT, with_parts, write_marks
from heldout.study.results import Labelled
from heldout.study.rows import Rows
from heldout.study.sittings import stored_forward
from heldout.study.store import Store
from heldout.tables.labels import encode_labels
from heldout.tables.options import ReadOptions
from heldout.tables.reading import read_table
from heldout.tables.target import Target


def add_labels(store: Store, data: Any, accept: Sequence[str], reading: ReadOptions) -> Labelled:
    rows = Rows(store.files, store.state)
    named = {"label": rows.target.name, "label_time": rows.roles.label_time}
    names = {fact: name for fact, name in named.items() if name}
    like = [rows.columns[name] for name in names.values()]
    table = read_table(data, reading, like=like, as_text=[id_name(rows)])
    positions = find_rows(rows, table)
    for name in names.values():
        if name not in table.columns:
            raise unknown_name("column", name, table.columns, table.name)
    late = table.frame(list(names.values())).rename({name: fact for fact, name in names.items()})
    target = target_for(rows, late["label"], accept) or rows.target
    given = encode_labels(late["label"].alias(target.name), target)
    is_pending = rows.parts[positions] == Part.PENDING
    # Rows that had a label from the start are not compared: a test row's is sealed.
    is_repeat = has_label(given) & np.isin(positions, rows.labelled_late)
    held = encode_labels(rows.index["label"].gather(positions[is_repeat]), target)
    if len(changed := np.flatnonzero(is_repeat)[held != given[is_repeat]]):
        raise InputError(
            f"{len(changed):,} rows of {table.name} have another label than they were given "
            f"before, first on {table.place(int(changed[0]))}. A stored label never changes: "
            "leave these rows out."
        )
    late = late.with_columns(row=positions).filter(is_pending & has_label(given))
    if "label_time" in late and late["label_time"].has_nulls():
        raise InputError(f"In {table.name}, every label needs its {names['label_time']!r}.")
    if len(late):
        record_labels(store, rows, late, table.name, target)
    notes = table.notes
    if others := np.count_nonzero(~is_pending):
        notes.append(f"{others:,} rows had a label already, and keep it.")
    forward = stored_forward(store)
    return Labelled(**store.basics(), labelled=len(late), forward=forward, notes=tuple(notes))


def record_labels(
    store: Store, rows: Rows, late: pl.DataFrame, source: str, target: Target
) -> None:
    """`late` holds pending rows' positions and their labels. Scoring a row spends it."""
    late = late.select(pl.col("row").cast(pl.UInt32), pl.exclude("row"))
    positions, logs = late["row"].to_numpy(), logs_of(store)
    marks = rows.marks.copy()
    marks[positions] = with_parts(marks[positions], np.uint8(Part.FORWARD))
    for log in logs.values():
        marks[np.intersect1d(positions, log["rows"])] |= SPENT
    labels = rows.index["label"].clone().scatter(positions, late["label"])
    event = events.Labels(
        source=source,
        rows=len(late),
        labels=put_frame(store.files, late),
        forward=store.files.put_result(forward_tests(store, rows, logs, labels, target)),
        target=None if target == rows.setup.target else target,
    )
    store.record(event, write_marks(store.files, marks, store.state.rows))

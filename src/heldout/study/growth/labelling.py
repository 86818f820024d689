"""Labels that came late."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from heldout.errors import InputError, check_name
from heldout.numeric import Mask
from heldout.parts import Part
from heldout.splitting.outcome import has_label
from heldout.study.data.ids import find_rows, read_with_ids
from heldout.study.data.rows import Rows
from heldout.study.growth.batches import target_for
from heldout.study.growth.forward import forward_tests, logs_of
from heldout.study.results import Labelled
from heldout.study.seal.sittings import stored_forward
from heldout.study.seal.spent import put_record, spending
from heldout.study.storage import events
from heldout.study.storage.arrays import put_frame
from heldout.study.storage.marks import SPENT, in_parts, passed_on, with_mark, with_parts
from heldout.study.storage.store import Store
from heldout.study.storage.uses import record_marked
from heldout.tables.labels import encode_labels
from heldout.tables.options import ReadOptions
from heldout.tables.target import Target


def add_labels(store: Store, data: Any, accept: Sequence[str], reading: ReadOptions) -> Labelled:
    rows = Rows(store)
    target, names = rows.target, _label_columns(rows)
    like = [rows.columns[name] for name in names.values()]
    table = read_with_ids(rows, data, reading, like)
    positions = find_rows(rows, table)
    for name in names.values():
        check_name("column", name, table.columns, table.name)
    late = table.frame(list(names.values())).rename({name: fact for fact, name in names.items()})
    target = target_for(target, table, accept)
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
    if forward and (waiting := np.count_nonzero(_near_sealed(rows)[late["row"]])):
        notes.append(f"{waiting:,} rows are tied to sealed test rows, and so are not scored.")
    return Labelled(**store.basics(), labelled=len(late), forward=forward, notes=tuple(notes))


def record_labels(
    store: Store, rows: Rows, late: pl.DataFrame, source: str, target: Target
) -> None:
    """`late` holds pending rows' positions and their labels. Scoring a row spends it."""
    late = late.select(pl.col("row").cast(pl.UInt32), pl.exclude("row"))
    positions, logs = late["row"].to_numpy(), logs_of(store)
    labels = rows.index["label"].clone().scatter(positions, late["label"])
    scored = np.zeros(len(rows), bool)
    for log in logs.values():
        scored[log["rows"]] = True
    scored &= labels.is_not_null().to_numpy() & (rows.marks & SPENT == 0) & ~_near_sealed(rows)
    marks = with_mark(rows.marks, scored, SPENT)
    marks[positions] = with_parts(marks[positions], np.uint8(Part.FORWARD))
    with spending(store):
        spent = np.flatnonzero(scored)
        event = events.Labels(
            source=source,
            rows=len(late),
            labels=put_frame(store.files, late),
            columns=_label_columns(rows),
            forward=store.files.put_result(forward_tests(store, rows, logs, labels, marks, target)),
            spent=put_record(store, rows, spent, "a forward test", labels) if len(spent) else None,
            target=None if target == rows.setup.target else target,
        )
        record_marked(store, event, marks)


def _label_columns(rows: Rows) -> dict[str, str]:
    named = {"label": rows.roles.target, "label_time": rows.roles.label_time}
    return {fact: name for fact, name in named.items() if name}


def _near_sealed(rows: Rows) -> Mask:
    """Rows in the group of an unspent test row, or copies of one. Scoring them would spend it."""
    sealed = in_parts(rows.marks, Part.TEST) & (rows.marks & SPENT == 0)
    return passed_on(sealed * SPENT, rows.structure) > 0 if sealed.any() else sealed

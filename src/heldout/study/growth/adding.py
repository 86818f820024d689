"""New rows join a study. No earlier row moves, unless a new cut in time purges it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from heldout.errors import InputError
from heldout.numeric import Mask
from heldout.parts import Part
from heldout.results import Progress
from heldout.splitting.later.growth import place_new_rows
from heldout.splitting.rows.index import structure_of
from heldout.study.data.rows import Rows
from heldout.study.data.sources import Source, put_batch
from heldout.study.growth.batches import checked, open_batch, target_for
from heldout.study.growth.labelling import record_labels
from heldout.study.growth.matching import Match, match
from heldout.study.results import Added
from heldout.study.seal.spent import own_records, spent_elsewhere
from heldout.study.storage import events
from heldout.study.storage.arrays import put_frame
from heldout.study.storage.marks import (
    CLOSED,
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
from heldout.tables.options import ReadOptions
from heldout.tables.target import Target


@dataclass(frozen=True)
class AddRequest:
    """`to` is None to share the rows out."""

    data: Any
    to: Part | None
    all_new: bool
    accept: Sequence[str]
    reading: ReadOptions


def add(store: Store, request: AddRequest, progress: Progress) -> Added:
    rows = Rows(store)
    source = open_batch(rows, request.data, request.reading, progress)
    table, target = source.table, rows.setup.target
    findings = () if rows.setup.images else checked(store, rows, table, request.accept)
    if target and target.name in table.columns:
        target = target_for(target, table, request.accept)
    found = match(rows, table, target, request.all_new)
    _check_clear(rows, source, found, request.to)
    placed, notes = record_new_rows(
        store, rows, source, found, found.places < 0, request.to, target
    )
    if late := _labels_that_came(store, source, found, target):
        notes.append(f"{late:,} pending rows have their label now, and are `forward` rows.")
    if placed.get("pending") and store.state.fit:
        from heldout.study.growth.predicting import log_pending

        logged = log_pending(store, progress)
        notes.append(f"{logged:,} predictions by {store.state.fit.title} are logged for them.")
    return Added(
        **store.basics(),
        added=placed,
        known=int(np.count_nonzero(found.places >= 0)),
        findings=findings,
        notes=(*table.notes, *notes),
    )


def _check_clear(rows: Rows, source: Source, found: Match, to: Part | None) -> None:
    name, advice = source.name, "If every row here is a new observation, add --all-new."
    if len(changed := np.flatnonzero(found.changed)):
        advice = "Give them new ids, or leave them out." if rows.roles.id else advice
        raise InputError(
            f"In {name}, {len(changed):,} rows are ones that the study knows, but with other "
            f"content or another label, first on {source.table.place(int(changed[0]))}. "
            f"Stored rows never change. {advice}"
        )
    if unsure := np.count_nonzero(found.unsure):
        raise InputError(
            f"{unsure:,} rows of {name} equal rows of the study, in values so common that they "
            f"may be the same rows or new ones. A study made with --id can tell. {advice}"
        )
    if to is not None and rows.roles.target and not found.index["label"].count():
        raise InputError(
            f"No row of {name} has a label in {rows.roles.target!r}, so none can join {to}. "
            "Check that column's name, or leave out --as to add them as pending rows."
        )


def record_new_rows(
    store: Store,
    rows: Rows,
    source: Source,
    found: Match,
    joining: Mask,
    to: Part | None,
    target: Target | None,
) -> tuple[dict[str, int], list[str]]:
    """Store and place some rows that the study lacks."""
    new = np.flatnonzero(joining)
    if not len(new):
        return {}, []
    kept = source.table.subset([name for name in rows.columns if name in source.table.columns], new)
    own_features = kept.values([name for name in rows.features if name in kept.columns])
    keys = found.keys[new]
    placement = place_new_rows(
        rows.scan_index().drop("key"),
        rows.parts,
        found.index[new],
        keys,
        rows.roles,
        target,
        rows.setup.options,
        to,
        features=lambda: pl.concat([rows.values(rows.features), own_features], how="diagonal"),
    )
    spent, inherited = spent_elsewhere(
        store.folder, rows.roles.target, placement.index, keys, kept.values(), own_records(store)
    )
    marks = _with_uses(rows, placement.index, with_mark(placement.parts, spent, SPENT))
    notes = [str(note) for note in placement.notes]
    if closed := np.count_nonzero(marks & CLOSED):
        notes.append(
            f"{closed:,} new test rows are tied to spent ones, so no test will score them."
        )
    earlier = rows.marks.copy()
    earlier[placement.purged] = with_parts(earlier[placement.purged], np.uint8(Part.PURGED))
    placed = {str(part): n for part in Part if (n := int(in_parts(marks, part).sum()))}
    expected = [name for name in rows.columns if name != rows.roles.target]
    event = events.Add(
        batch=put_batch(store.files, source, kept, found.index["content"], expected),
        index=put_frame(store.files, placement.index.with_columns(key=pl.Series(keys))),
        placed=placed,
        target=None if target == rows.setup.target else target,
        inherited=inherited,
    )
    record_marked(store, event, np.r_[earlier, marks])
    return placed, notes


def _with_uses(rows: Rows, index: pl.DataFrame, marks: Bytes) -> Bytes:
    """New test rows take on the uses of their groups and copies. With any, they sit no test."""
    testing = in_parts(marks, Part.TEST)
    ties = [name for name in index.columns if name == "twin" or name.startswith("group_")]
    if testing.any() and rows.state.rows.marked and (ties[1:] or index["copies"].count()):
        shares = [pl.col(name).is_in(index[name].implode()) for name in ties]
        shares += [pl.col(name).is_in(index["copies"].implode()) for name in ("twin", "copies")]
        near = rows.scan_index().with_row_index("row").filter(pl.any_horizontal(shares)).collect()
        both = pl.concat([near, index], how="diagonal_relaxed")
        structure = structure_of(both, rows.roles, np.zeros(len(both), np.uint64))
        passed = passed_on(np.r_[rows.marks[near["row"]], marks], structure)[len(near) :]
        marks = np.where(testing, passed, marks)
    return with_mark(marks, testing & (marks & (USED | SPENT) > 0), CLOSED)


def _labels_that_came(store: Store, source: Source, found: Match, target: Target | None) -> int:
    """A grown file may bring the labels of rows that were pending."""
    if target is None or not store.state.rows.parts["pending"]:
        return 0
    rows = Rows(store)
    is_pending = (found.places >= 0) & (rows.parts[found.places] == Part.PENDING)
    facts = found.index.select(pl.col("^label(_time)?$")).with_columns(row=found.places)
    late = facts.filter(is_pending, pl.col("label").is_not_null())
    if len(late):
        record_labels(store, rows, late, source.name, target)
    return len(late)

"""A later source: reading it like the study's rows, and checking it against them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from heldout.auditing.accepting import accept_options, check_accept, unblocked
from heldout.auditing.batch import check_batch
from heldout.auditing.results import Audit, Finding
from heldout.errors import InputError, RefusedError, errors_in
from heldout.numeric import Positions
from heldout.parts import Part
from heldout.results import Progress
from heldout.study.data.rows import Rows
from heldout.study.data.sources import Source, open_source
from heldout.study.results import Audited
from heldout.study.storage.marks import in_parts
from heldout.study.storage.store import Store
from heldout.tables.formats.headers import numbered
from heldout.tables.ids import ID_COLUMN
from heldout.tables.labels import encode_labels, infer_target, label_text
from heldout.tables.options import ReadOptions
from heldout.tables.table import Table
from heldout.tables.target import Target

_SAMPLE_ROWS = 5_000
_SAMPLE_BATCHES = 10
_READ_WHOLE_BELOW_ROWS = 200_000


def open_batch(rows: Rows, data: Any, reading: ReadOptions, progress: Progress) -> Source:
    """How the first file spelt its values holds for later ones; how it was laid out need not."""
    reading = replace(reading, missing=(*rows.setup.reading.missing, *reading.missing))
    source = open_source(
        data,
        reading,
        like=tuple(rows.columns.values()),
        ids=(rows.roles.id, ID_COLUMN),
        group_pattern=rows.setup.group_pattern,
        code_page=rows.layout.dialect.encoding,
        progress=progress,
    )
    _check_unnamed(source.table, [column.name for column in rows.layout.columns], rows.roles.target)
    if (source.images is not None) != rows.setup.images:
        holds = "images, so give a folder of them" if rows.setup.images else "a table, not images"
        raise InputError(f"This study holds {holds}.")
    return source if source.images else Source(rows.with_lost_zeros(source.table))


def _check_unnamed(table: Table, first: list[str], target: str | None) -> None:
    """With no header, columns are known by their places, which shift if one is left out."""
    given = table.columns
    is_short = (
        len(given) < len(first) and given == list(numbered(len(given))) == first[: len(given)]
    )
    if is_short and first[len(given) :] != [target]:
        raise InputError(
            f"{table.name} has {len(given):,} columns where the study has {len(first):,}, and no "
            "header to say which. Give it one, with the study's names: column_1, column_2, ..."
        )


def checked(
    store: Store, rows: Rows, table: Table, accept: Sequence[str], ignored: Sequence[str] = ()
) -> tuple[Finding, ...]:
    """What is amiss with a batch. A blocking finding that is not accepted stops it."""
    left_out = [*ignored, *({ID_COLUMN, table.row_names or ID_COLUMN} - set(rows.columns))]
    unwanted = pl.selectors.by_name(left_out, require_all=False)
    training, new = _training_sample(rows), table.sample(4 * _SAMPLE_ROWS)
    found = check_batch(training.drop(unwanted), new.drop(unwanted), rows.roles, rows.setup.target)
    check_accept(accept, found)
    # However few its rows, a new class changes the task for good, and may be a slip of the pen.
    found = [replace(one, blocking=one.blocking or one.code == "label-mismatch") for one in found]
    findings = unblocked(found, set(accept))
    if blocking := Audit(findings).blocking:
        lines = [f"{table.name} does not match the training rows, so nothing was done."]
        lines += [f"{one.code}: {one.message} {one.fix}" for one in blocking]
        error = RefusedError(
            "\n".join([*lines, f"If it is right as it is, add: {accept_options(blocking)}"])
        )
        error.result = Audited(
            **store.basics(), findings=findings, accepted=(), checks=(), skipped=(), sampled=()
        )
        raise error
    return findings


def target_for(target: Target, table: Table, accept: Sequence[str]) -> Target:
    """The study's target, with any new classes in this table if that has been accepted."""
    labels = table.frame([target.name]).to_series()
    try:
        with errors_in(table.name):
            encode_labels(labels, target)
    except InputError as error:
        if not target.classes:
            raise
        if not any(name.startswith("label-mismatch") for name in accept):
            raise InputError(
                f"{error} If it is a new class, add: --accept label-mismatch"
            ) from None
        # Twice over, so that the study's spelling of each class is the commoner one.
        names = [
            *target.classes,
            *target.classes,
            *label_text(labels.alias("").unique()).drop_nulls(),
        ]
        return infer_target(pl.Series(target.name, names), "multiclass")
    return target


def _training_sample(rows: Rows) -> pl.DataFrame:
    """From the batches with the most training rows, however many batches there are."""
    training = np.flatnonzero(in_parts(rows.marks, Part.TRAIN))
    by_batch = np.split(training, np.searchsorted(training, rows.starts[1:-1]))
    fullest = sorted(range(len(by_batch)), key=lambda at: -len(by_batch[at]))[:_SAMPLE_BATCHES]
    if rows.state.batches[fullest[0]].rows < _READ_WHOLE_BELOW_ROWS:
        return rows.frame(
            _spread(np.concatenate([by_batch[at] for at in fullest])), list(rows.columns)
        )
    # A pass over a large batch would take longer than the rest of the command. Columns are
    # compared one by one, so the features can come from any rows, and the labels from training's.
    spread = _spread(training)
    sample = rows.table(fullest[0]).sample(len(spread))
    if rows.roles.target is None:
        return sample
    labels = rows.scan_index().select("label").collect().to_series().gather(spread[: len(sample)])
    return sample.head(len(labels)).with_columns(labels.alias(rows.roles.target))


def _spread(positions: Positions) -> Positions:
    return positions[:: -(-len(positions) // _SAMPLE_ROWS)]

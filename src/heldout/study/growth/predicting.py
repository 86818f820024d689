"""Predictions for new rows. Those of rows with no label yet are logged, to be scored later."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from heldout.auditing.results import Finding
from heldout.display import legible
from heldout.errors import InputError, listed
from heldout.numeric import Positions
from heldout.parts import Part
from heldout.results import Progress
from heldout.scoring.inputs import Predictions
from heldout.scoring.reading.frames import PREDICTION, PROBABILITY
from heldout.splitting.rows.index import row_keys
from heldout.study.arguments import Library
from heldout.study.data.frames import check_library, class_values
from heldout.study.data.outputs import check_free, replacing
from heldout.study.data.rows import Rows, conformed
from heldout.study.data.sources import Source
from heldout.study.growth.adding import record_new_rows
from heldout.study.growth.batches import checked, open_batch
from heldout.study.growth.forward import forward_tests, joined, logs_of
from heldout.study.growth.matching import Match, match
from heldout.study.modelling.models import current_fit, load_model
from heldout.study.results import Predicted
from heldout.study.storage import events
from heldout.study.storage.arrays import put_arrays
from heldout.study.storage.marks import in_parts
from heldout.study.storage.state import Fit
from heldout.study.storage.store import Store
from heldout.tables.formats.frames import to_pandas
from heldout.tables.hashing import row_hash
from heldout.tables.ids import ID_COLUMN, id_text
from heldout.tables.options import ReadOptions
from heldout.tables.output.writing import write_table
from heldout.tables.table import Table


@dataclass(frozen=True)
class PredictRequest:
    data: Any
    out: Path | None
    log: bool
    accept: Sequence[str]
    library: Library
    reading: ReadOptions


def predict(store: Store, request: PredictRequest, progress: Progress) -> Any:
    """A `Predicted` result if there is a file to write, and otherwise the frame."""
    check_library(request.library)
    rows, fit = Rows(store), current_fit(store)
    check_free(store.folder, [request.out] if request.out else [])
    source = open_batch(rows, request.data, request.reading, progress)
    table, notes = source.table, source.table.notes
    findings = _checked(store, rows, fit, table, request.accept)
    features = conformed(table, rows.schema(fit.stored.columns)).collect()
    predictions = load_model(store, fit, progress).predict(features)
    found, logged, unlogged = None, 0, None
    try:
        found = match(rows, table, rows.target)
    except InputError as error:  # Rows with no id, group or time can be predicted all the same.
        unlogged = f"These predictions are not logged for a forward test. {error}"
    if found and request.log:
        logged = _log(store, rows, source, found, fit, predictions)
        if changed := np.count_nonzero(found.changed):
            unlogged = (
                f"{changed:,} rows are not logged: the study has other content for their ids."
            )
    doubts = [unlogged] if unlogged and request.log and _has_unlabelled_rows(table, rows) else []
    frame = _as_frame(rows, fit, predictions).insert_column(0, _ids(rows, table, found))
    if request.out is None:
        for doubt in (*(f"{one.code}: {one.message}" for one in findings), *doubts):
            warnings.warn(doubt, stacklevel=3)
        return frame if request.library == "polars" else to_pandas(frame)
    with replacing(store.folder, [request.out]):
        write_table(frame, request.out)
    if logged:
        notes.append(
            f"{logged:,} are logged, and will be scored when `labels` brings their labels."
        )
    return Predicted(
        **store.basics(),
        model=fit.title,
        rows=len(frame),
        logged=logged,
        file=legible(request.out),
        findings=findings,
        notes=(*notes, *doubts),
    )


def log_pending(store: Store, progress: Progress) -> int:
    """Log the current model's predictions for every pending row that lacks one."""
    rows, fit = Rows(store), current_fit(store)
    positions = np.flatnonzero(in_parts(rows.marks, Part.PENDING))
    features = rows.frame(positions, fit.stored.columns)
    return _record(store, rows, fit, positions, load_model(store, fit, progress).predict(features))


def _checked(
    store: Store, rows: Rows, fit: Fit, table: Table, accept: Sequence[str]
) -> tuple[Finding, ...]:
    lacking = [name for name in fit.stored.columns if name not in table.columns]
    if lacking and not any(name.startswith("missing-columns") for name in accept):
        raise InputError(
            f"{table.name} lacks {listed(lacking)}, which the model reads. Add them, or have them "
            "treated as missing with: --accept missing-columns"
        )
    # Only what the model reads matters here: not the label, nor who the rows are about.
    unread = list(rows.columns.keys() - fit.stored.columns)
    return checked(store, rows, table, accept, ignored=unread)


def _has_unlabelled_rows(table: Table, rows: Rows) -> bool:
    name = rows.target.name
    return name not in table.columns or table.frame([name]).to_series().has_nulls()


def _log(
    store: Store, rows: Rows, source: Source, found: Match, fit: Fit, predictions: Predictions
) -> int:
    """Unlabelled rows that the study lacks join it as pending rows."""
    unlabelled = found.index["label"].is_null().to_numpy() & ~found.changed
    joining, places = unlabelled & (found.places < 0), found.places.copy()
    record_new_rows(store, rows, source, found, joining, None, rows.target)
    places[joining] = len(rows) + np.arange(np.count_nonzero(joining))
    rows = Rows(store)
    waiting = np.flatnonzero(unlabelled & (rows.parts[places] == Part.PENDING))
    return _record(store, rows, fit, places[waiting], predictions.take(waiting))


def _record(
    store: Store, rows: Rows, fit: Fit, positions: Positions, predictions: Predictions
) -> int:
    logs, number = logs_of(store), fit.stored.number
    earlier = [logs[number]] if number in logs else []
    new = np.flatnonzero(~np.isin(positions, earlier[0]["rows"] if earlier else []))
    if not len(new):
        return 0
    now = np.datetime64(datetime.now(UTC).replace(tzinfo=None), "us")
    made = {name: one[new] for name, one in vars(predictions).items() if one is not None}
    log = {"rows": positions[new], "at": np.full(len(new), now), **made}
    logs[number] = joined([*earlier, log])
    forward = forward_tests(store, rows, logs, rows.index["label"], rows.marks, rows.target)
    event = events.Predict(
        model=number,
        rows=len(new),
        predictions=put_arrays(store.files, {**log}),
        forward=store.files.put_result(forward),
    )
    store.record(event)
    return len(new)


def _ids(rows: Rows, table: Table, found: Match | None) -> pl.Series:
    for name in (rows.roles.id, ID_COLUMN):
        if name and name in table.columns:
            return table.frame([name]).to_series()
    if found:
        return id_text(found.keys)
    contents = table.compute(lambda schema: [row_hash(schema).alias("content")])
    return id_text(row_keys(contents))


def _as_frame(rows: Rows, fit: Fit, predictions: Predictions) -> pl.DataFrame:
    classes, chances = fit.stored.target.classes, predictions.probability
    columns = {PREDICTION: class_values(rows, classes, predictions.predicted)}
    if chances is not None:
        columns |= {
            PROBABILITY + name: pl.Series(chances[:, at]) for at, name in enumerate(classes)
        }
    return pl.DataFrame(columns)

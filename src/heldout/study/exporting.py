"""Rows on their way out of a study: as files, or as frames in Python."""

from pathlib import Path
from typing import Any, get_args

import numpy as np
import polars as pl

from heldout.errors import InputError, unknown_name
from heldout.parts import Part
from heldout.results import Progress
from heldout.splitting.tables import labels_of
from heldout.study import events
from heldout.study.arguments import Library
from heldout.study.ids import id_name, shown_ids
from heldout.study.marks import CLOSED, SPENT, Bytes, in_parts, sitting_rows, with_mark
from heldout.study.outputs import check_free, remove_own, replacing
from heldout.study.results import Exported
from heldout.study.rows import IMAGE, IMAGE_FILE, Positions, Rows
from heldout.study.spent import put_record, spending
from heldout.study.store import Store
from heldout.study.uses import record_marked, record_use
from heldout.tables.exporting import export_parts
from heldout.tables.frames import to_pandas
from heldout.tables.image_folder import export_images
from heldout.tables.labels import label_text
from heldout.tables.table import Table

_LABELLED = (Part.TRAIN, Part.TRAIN_DEV, Part.VALIDATION)


def export(store: Store, out: Path, reveal: bool, progress: Progress) -> Exported:
    rows = Rows(store.files, store.state)
    suffix = "" if rows.setup.images else rows.layout.suffix
    present = [part for part in (*_LABELLED, Part.TEST, Part.PENDING) if _has(store, part)]
    paths = {part: out / f"{part}{suffix}" for part in present}
    check_free(store.folder, list(paths.values()))
    out.mkdir(parents=True, exist_ok=True)
    # An earlier generation of test rows is left out, since a test would not score it.
    earlier = in_parts(rows.marks, Part.TEST) & ~sitting_rows(rows.marks)
    parts = np.where(earlier, np.uint8(Part.PURGED), rows.parts)
    record_use(store, "export", *_LABELLED)
    if reveal:
        _reveal(store)
    with replacing(store.folder, list(paths.values())):
        if rows.setup.images:
            export_images(_images(rows, parts, reveal), out)
        else:
            _write_tables(rows, parts, paths, reveal, progress)
    sealed = f"{paths.get(Part.TEST)} has no labels. Predict its rows, keeping {id_name(rows)!r}."
    notes = ["The test labels are revealed, so the test is spent."] if reveal else []
    notes += [sealed] if Part.TEST in paths and rows.roles.target and not reveal else []
    remove_own(store.folder, [out / f"{part}{suffix}" for part in Part if part not in paths])
    return Exported(**store.basics(), files=tuple(map(str, paths.values())), notes=tuple(notes))


def test_features(store: Store) -> Any:
    rows = Rows(store.files, store.state)
    positions = rows.ordered(sitting_rows(rows.marks))
    return as_library(rows.frame(positions, rows.features), rows, positions, "pandas")


def labelled_frame(store: Store, part: Part, library: Library) -> tuple[Any, Any]:
    if not _has(store, part):
        raise InputError(f"This study has no {part} rows. `status` shows its parts.")
    rows = Rows(store.files, store.state)
    positions = rows.ordered(in_parts(rows.marks, part))
    features = as_library(rows.frame(positions, rows.features), rows, positions, library)
    labels = as_library(label_values(rows, positions).to_frame(), rows, positions, library)
    record_use(store, "python", part)
    return features, labels[rows.target.name]


def as_library(frame: pl.DataFrame, rows: Rows, positions: Positions, library: Library) -> Any:
    """A pandas frame is indexed by the rows' ids."""
    if check_library(library) == "polars":
        return frame
    ids = shown_ids(rows, positions)
    return to_pandas(frame).set_axis(ids.to_list()).rename_axis(ids.name)


def check_library(library: Library) -> Library:
    if library not in get_args(Library):
        raise unknown_name("library", library, get_args(Library))
    return library


def label_values(rows: Rows, positions: Positions) -> pl.Series:
    encoded = rows.labels(positions)
    return class_values(rows, rows.target.classes, encoded).alias(rows.target.name)


def class_values(rows: Rows, classes: tuple[str, ...], encoded: Any) -> pl.Series:
    """Encoded labels as the target's own kind of value: whole numbers stay whole."""
    if not classes:
        return pl.Series(encoded, dtype=pl.Float64)
    names, kind = pl.Series(classes), rows.columns[rows.target.name].kind
    if kind == "boolean":
        names = names == "true"
    elif kind == "number":
        names = names.cast(pl.Float64 if names.str.contains("[.e]").any() else pl.Int64)
    return names.gather(encoded)


def _has(store: Store, part: Part) -> bool:
    return store.state.rows.parts[str(part)] > 0


def _reveal(store: Store) -> None:
    rows = Rows(store.files, store.state)
    revealed = sitting_rows(rows.marks)
    if not revealed.any():
        raise InputError("This study has no test rows to reveal.")
    with spending(store):
        record = put_record(store, rows, np.flatnonzero(revealed), "export --reveal")
        marks = with_mark(rows.marks, revealed, SPENT | CLOSED)
        record_marked(store, events.Reveal(spent=record), marks)


def _write_tables(
    rows: Rows, parts: Bytes, paths: dict[Part, Path], reveal: bool, progress: Progress
) -> None:
    roles = rows.roles
    # A column is most often dropped because it gives the label away.
    needed = {roles.id, roles.time, *(name for key in roles.groups for name in key)}
    shown = [name for name in rows.columns if name not in roles.drop or name in needed]
    tables = [
        table.subset([name for name in shown if name in table.columns]) for table in rows.tables
    ]
    if rows.layout.format == "delimited" and rows.setup.target and rows.setup.target.classes:
        tables = _with_one_spelling(rows, tables)
    secret = [] if reveal else [name for name in (roles.target, roles.label_time) if name]
    times = [rows.index["time"].to_numpy()] if roles.time else []
    export_parts(
        tables,
        parts,
        paths,
        rows.layout,
        ids=None if roles.id else rows.keys,
        hide={Part.TEST: secret},
        order=[*times, rows.keys] if roles.id else times,
        progress=progress,
    )


def _with_one_spelling(rows: Rows, tables: list[Table]) -> list[Table]:
    """Later batches and late labels may spell a class otherwise than the first file does."""
    if len(tables) == 1 + rows.setup.two_sources and not len(rows.labelled_late):
        return tables
    codes = labels_of(rows.index, rows.target)
    classes = pl.Series([*rows.target.classes, None])
    # A second source's unknown classes are the audit's to report, and keep their spelling.
    known = classes.gather(np.where(codes < len(rows.target.classes), codes, -1))
    texts = known.fill_null(label_text(rows.index["label"])).to_frame(rows.target.name)
    return [
        table.with_columns(texts.slice(at, table.rows))
        for table, at in zip(tables, rows.starts, strict=False)
    ]


def _images(rows: Rows, parts: Bytes, reveal: bool) -> pl.DataFrame:
    positions = np.flatnonzero(np.isin(parts, (*_LABELLED, Part.TEST)))
    frame = rows.frame(positions, [IMAGE, IMAGE_FILE])
    hidden = pl.Series((parts[positions] == Part.TEST) & (not reveal))
    return pl.DataFrame(
        {
            "source": frame[IMAGE],
            "suffix": [Path(file).suffix for file in frame[IMAGE_FILE]],
            "part": [str(Part(part)) for part in parts[positions]],
            "id": shown_ids(rows, positions),
            "label": label_text(rows.index["label"].gather(positions)).set(hidden, None),
        }
    )

"""A study's parts as files."""

from pathlib import Path

import numpy as np
import polars as pl

from heldout.display import legible
from heldout.errors import InputError
from heldout.parts import OPEN_PARTS, Part
from heldout.results import Progress
from heldout.splitting.table_split import labels_of
from heldout.study.data.ids import id_name, shown_ids
from heldout.study.data.outputs import check_free, remove_own, replacing
from heldout.study.data.rows import IMAGE, IMAGE_FILE, Rows
from heldout.study.results import Exported
from heldout.study.seal.spent import put_record, spending
from heldout.study.storage import events
from heldout.study.storage.marks import CLOSED, SPENT, Bytes, in_parts, sitting_rows, with_mark
from heldout.study.storage.store import Store
from heldout.study.storage.uses import record_marked, record_use
from heldout.tables.formats.image_folder import export_images
from heldout.tables.labels import label_text
from heldout.tables.output.exporting import export_parts
from heldout.tables.table import Table


def export(store: Store, out: Path, reveal: bool, progress: Progress) -> Exported:
    rows = Rows(store)
    suffix = "" if rows.setup.images else rows.layout.suffix
    sizes = store.state.rows.parts
    present = [part for part in (*OPEN_PARTS, Part.TEST, Part.PENDING) if sizes[str(part)]]
    paths = {part: out / f"{part}{suffix}" for part in present}
    check_free(store.folder, list(paths.values()))
    out.mkdir(parents=True, exist_ok=True)
    # An earlier generation of test rows is left out, since a test would not score it.
    earlier = in_parts(rows.marks, Part.TEST) & ~sitting_rows(rows.marks)
    parts = np.where(earlier, np.uint8(Part.PURGED), rows.parts)
    record_use(store, "export", *OPEN_PARTS)
    if reveal:
        _reveal(store)
    with replacing(store.folder, list(paths.values())):
        if rows.setup.images:
            export_images(_images(rows, parts, reveal), out)
        else:
            _write_tables(rows, parts, paths, reveal, progress)
    sealed = f"test{suffix} has no labels. Predict its rows, keeping {id_name(rows)!r}."
    notes = ["The test labels are revealed, so the test is spent."] if reveal else []
    notes += [sealed] if Part.TEST in paths and rows.roles.target and not reveal else []
    remove_own(store.folder, [out / f"{part}{suffix}" for part in Part if part not in paths])
    return Exported(**store.basics(), files=tuple(map(legible, paths.values())), notes=tuple(notes))


def _reveal(store: Store) -> None:
    rows = Rows(store)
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
    positions = np.flatnonzero(np.isin(parts, (*OPEN_PARTS, Part.TEST)))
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

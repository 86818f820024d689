"""Making a study from a table, and what happens when its folder is there already."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from msgspec.structs import replace

from heldout.errors import InputError, RefusedError
from heldout.results import Progress
from heldout.study.arguments import SplitArguments
from heldout.study.data.rows import Rows
from heldout.study.data.sources import Source, rows_digest
from heldout.study.dividing.first_split import first_split
from heldout.study.dividing.split_request import SplitRequest
from heldout.study.storage import events
from heldout.study.storage.disk import drafting, sync_folder
from heldout.study.storage.files import Files
from heldout.study.storage.ledger import Ledger
from heldout.study.storage.store import Store, is_study
from heldout.tables.hashing import row_hash
from heldout.tables.labels import infer_target
from heldout.tables.schema import Compression
from heldout.tables.table import Table


def default_folder(data: Any) -> Path:
    first = data[0] if isinstance(data, list | tuple) and data else data
    if not isinstance(first, str | os.PathLike):
        raise InputError("A table in memory has no name: give the study's folder.")
    name = Path(first).resolve().name
    for compression in get_args(Compression):
        name = name.removesuffix(f".{compression}")
    # Without a glob's signs, or bytes of another encoding, which no one could type.
    stem = re.sub(r"[*?\[\]\udc80-\udcff]", "", Path(name).stem).strip("._- ")
    return Path(f"{stem or 'data'}.study")


def create(folder: Path, request: SplitRequest, progress: Progress) -> Store:
    """The study of this data with these options: new, split afresh, or as it is already."""
    if is_study(folder):
        store = Store(folder)
        with store.writing():
            _again(store, request, progress)
        return store
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not a study. Name another folder with --study.")
    source = request.open(request.data, progress)
    # The study is built apart and then renamed, so that it is there whole or not at all.
    with drafting(next(parent for parent in folder.resolve().parents if parent.exists())) as draft:
        (draft / "files").mkdir()
        (draft / ".gitattributes").write_text("* -text\n", encoding="utf-8")
        Ledger(draft).append(*first_split(Files(draft), folder, source, request, progress))
        folder.parent.mkdir(parents=True, exist_ok=True)
        if not is_study(folder):
            if folder.exists():
                folder.rmdir()
            draft.rename(folder)
            sync_folder(folder.parent)
            return Store(folder)
    return create(folder, request, progress)  # Another process made it meanwhile.


def _again(store: Store, request: SplitRequest, progress: Progress) -> None:
    rows, state = Rows(store), store.state
    source = request.open(request.data, progress)
    _check_same_rows(store, rows, request, source, 0, progress)
    if request.test_data is not None and state.setup.two_sources:
        second = request.open(request.test_data, progress)
        _check_same_rows(store, rows, request, second, 1, progress)
    stored = Source(rows.stored_table(0), source.images)
    wanted, dropped = request.setup(stored), state.setup.roles.drop
    wanted.roles.check(stored.table.columns, source.name)
    untouched = not state.rows.marked and len(state.batches) == 1 + state.setup.two_sources
    untouched = untouched and not state.all(events.Labels) and not state.all(events.Columns)
    if not untouched or request.arguments.get("near_duplicates") is None:
        wanted = replace(wanted, near_duplicates=state.setup.near_duplicates)
    but_drops = replace(
        wanted, target=state.setup.target, roles=replace(wanted.roles, drop=dropped)
    )
    is_alike = but_drops == state.setup and _is_same_target(rows, request.arguments)
    if untouched and not (is_alike and set(wanted.roles.drop) == set(dropped)):
        store.record(*first_split(store.files, store.folder, source, request, progress))
    elif not is_alike:
        raise RefusedError(
            f"{store.folder} was split with other options, and its rows have been put to use "
            "since. Splitting them afresh would hide that. Give the same options, or start over "
            f"with the history kept:\n    {store.command('resplit')} [the options to change]"
        )
    elif further := [name for name in wanted.roles.drop if name not in dropped]:
        from heldout.study.dividing.columns import change_columns

        change_columns(store, None, further)


def _is_same_target(rows: Rows, arguments: SplitArguments) -> bool:
    held = rows.setup.target
    if held is None or (arguments.get("task") is None and arguments.get("positive") is None):
        return True
    labels = rows.index["label"].alias(held.name)
    asked = infer_target(labels, arguments.get("task"), arguments.get("positive"))
    return (asked.task, asked.positive) == (held.task, held.positive)


def _check_same_rows(
    store: Store, rows: Rows, request: SplitRequest, source: Source, batch: int, progress: Progress
) -> None:
    """The same rows may come in another order or format, and with another column as the id."""
    stored = rows.stored_table(batch)
    with suppress(InputError):  # Cells that do not fit the study's columns are other data.
        data = request.test_data if batch else request.data
        table = request.open(data, progress, like=stored).table
        if set(table.columns) == set(stored.columns) and _digest(table) == _digest(stored):
            return
    if not _was_added(rows, source.table):
        raise InputError(
            f"{store.folder} holds other data than {source.name}. Name another folder with "
            f"--study DIR, or bring new rows into this study with: {store.command('add FILE')}"
        )


def _was_added(rows: Rows, table: Table) -> bool:
    """Whether this is the first file grown, which `add` has since taken in."""
    if not set(table.columns) <= set(rows.columns):
        return False
    return (table.rows, _digest(table, rows.roles.target)) in [
        (batch.offered, batch.digest) for batch in rows.state.batches[1:]
    ]


def _digest(table: Table, leaving_out: str | None = None) -> str:
    hashed = row_hash({name: dtype for name, dtype in table.schema.items() if name != leaving_out})
    return rows_digest(table.compute(lambda _: [hashed]).to_series())

"""Making a study from a table, and what happens when its folder is there already."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import replace

from heldout.errors import InputError, RefusedError
from heldout.results import Progress
from heldout.splitting.options import SplitOptions
from heldout.splitting.tables import split_table, without_row_names
from heldout.study import events
from heldout.study.account import account_of
from heldout.study.arguments import SourceArguments, SplitArguments, check_names, with_arguments
from heldout.study.arrays import put_index
from heldout.study.disk import partial_path, sync_folder
from heldout.study.events import RowState, Setup
from heldout.study.files import Files
from heldout.study.ledger import Ledger
from heldout.study.marks import SPENT, with_mark, write_marks
from heldout.study.rows import IMAGE, IMAGE_FILE, Rows
from heldout.study.sources import Source, image_folder, open_source, put_batch, rows_digest
from heldout.study.spent import spent_elsewhere
from heldout.study.store import Store, is_study
from heldout.tables.hashing import row_hash
from heldout.tables.options import GUESS, ReadOptions
from heldout.tables.roles import Roles, as_names
from heldout.tables.table import Table


@dataclass(frozen=True)
class Request:
    """Everything that `split` is told."""

    data: Any
    arguments: SourceArguments
    reading: ReadOptions
    test_data: Any
    group_pattern: str | None

    @classmethod
    def of(cls, data: Any, arguments: SourceArguments) -> "Request":
        check_names(arguments, SourceArguments)
        reading = arguments.get("reading") or GUESS
        return cls(
            data, arguments, reading, arguments.get("test_data"), arguments.get("group_pattern")
        )

    @property
    def is_images(self) -> bool:
        return image_folder(self.data) is not None

    def open(self, data: Any, progress: Progress, like: Table | None = None) -> Source:
        return open_source(
            data,
            self.reading,
            like=like.layout.columns if like else (),
            ids=(self.arguments.get("id"),),
            groups=as_names(self.arguments.get("group")),
            times=(
                *as_names(self.arguments.get("time")),
                *as_names(self.arguments.get("label_time")),
            ),
            group_pattern=self.group_pattern,
            progress=progress,
        )

    def setup(self, source: Source) -> Setup:
        """The setup asked for. Its target is filled in once the labels have been read."""
        roles = Roles()
        if source.images:
            groups = (("group",),) if self.group_pattern else ()
            roles = Roles(target="label", groups=groups, drop=(IMAGE_FILE,))
        roles, options = with_arguments(roles, SplitOptions(), self.arguments, source.table.columns)
        return Setup(
            target=None,
            roles=without_row_names(roles, source.table),
            options=options,
            reading=self.reading,
            near_duplicates=bool(self.arguments.get("near_duplicates")),
            two_sources=self.test_data is not None,
            images=source.images is not None,
            group_pattern=self.group_pattern,
        )


def default_folder(data: Any) -> Path:
    first = data[0] if isinstance(data, list | tuple) and data else data
    if not isinstance(first, str | os.PathLike):
        raise InputError("A table in memory has no name: give the study's folder.")
    name = Path(first).resolve().name
    for packed in (".gz", ".bz2", ".xz", ".zst", ".zip"):
        name = name.removesuffix(packed)
    stem = "".join(letter for letter in Path(name).stem if letter not in "*?[]").strip("._- ")
    return Path(f"{stem or 'data'}.study")


def create(folder: Path, request: Request, progress: Progress) -> Store:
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
    draft = partial_path(next(parent for parent in folder.resolve().parents if parent.exists()))
    try:
        (draft / "files").mkdir(parents=True)
        (draft / ".gitattributes").write_text("* -text\n", encoding="utf-8")
        Ledger(draft).append(*_split(Files(draft), folder, source, request, progress))
        folder.parent.mkdir(parents=True, exist_ok=True)
        if not is_study(folder):
            if folder.exists():
                folder.rmdir()
            draft.rename(folder)
            sync_folder(folder.parent)
            return Store(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return create(folder, request, progress)  # Another process made it meanwhile.


def _split(
    files: Files, folder: Path, source: Source, request: Request, progress: Progress
) -> tuple[events.Split, RowState]:
    setup, sources = request.setup(source), [source]
    roles = setup.roles
    roles.check(source.table.columns, source.name)
    if request.test_data is not None:
        sources.append(request.open(request.test_data, progress, like=source.table))
    split = split_table(
        source.table,
        roles,
        setup.options,
        task=request.arguments.get("task"),
        positive=request.arguments.get("positive"),
        second=sources[1].table if setup.two_sources else None,
        linked=_near_links(sources, roles, progress) if setup.near_duplicates else None,
        progress=progress,
    )
    progress("Storing the rows", 0, 1)
    values = pl.concat([one.table.values() for one in sources], how="diagonal_relaxed")
    spent, inherited = spent_elsewhere(folder, roles.target, split.index, split.keys, values)
    contents, first = split.index["content"], source.table.rows
    expected = [name for name in source.table.columns if name != roles.target]
    with ThreadPoolExecutor() as pool:  # Each of these mostly waits for the disk.
        index = pool.submit(put_index, files, split.index, split.keys)
        batches = tuple(
            put_batch(files, one, one.table, own, expected)
            for one, own in zip(sources, (contents[:first], contents[first:]), strict=False)
        )
    guesses = [note for one in sources for note in one.table.notes]
    event = events.Split(
        setup=replace(setup, target=split.target),
        batches=batches,
        index=index.result(),
        account=files.put_result(account_of(split, guesses)),
        inherited=inherited,
    )
    return event, write_marks(files, with_mark(split.parts, spent, SPENT))


def _near_links(sources: list[Source], roles: Roles, progress: Progress) -> Any:
    from heldout.similarity.links import near_links

    progress("Looking for near-duplicates", 0, 1)
    features = roles.features(sources[0].table.columns)
    frames = [one.comparable([n for n in features if n in one.table.columns]) for one in sources]
    return near_links(pl.concat(frames, how="diagonal"), IMAGE if sources[0].images else None)


def _again(store: Store, request: Request, progress: Progress) -> None:
    rows, state = Rows(store.files, store.state), store.state
    _check_same_rows(store, rows, request, progress)
    source = request.open(request.data, progress)
    wanted = request.setup(source)
    wanted.roles.check(source.table.columns, source.name)
    untouched = not state.rows.marked and len(state.batches) == 1 + wanted.two_sources
    untouched = untouched and not state.all(events.Labels) and not state.all(events.Columns)
    if not untouched or request.arguments.get("near_duplicates") is None:
        wanted = replace(wanted, near_duplicates=state.setup.near_duplicates)
    same_target = _is_same_target(rows, request.arguments)
    held, dropped = replace(state.setup, target=None), state.setup.roles.drop
    only_drops = same_target and replace(wanted, roles=replace(wanted.roles, drop=dropped)) == held
    if only_drops and set(wanted.roles.drop) == set(dropped):
        return
    if untouched:
        store.record(*_split(store.files, store.folder, source, request, progress))
    elif only_drops and set(wanted.roles.drop) > set(dropped):
        from heldout.study.columns import change_columns

        change_columns(store, None, [name for name in wanted.roles.drop if name not in dropped])
    else:
        raise RefusedError(
            f"{store.folder} was split with other options, and its rows have been put to use "
            "since. Splitting them afresh would hide that. Give the same options, or start over "
            f"with the history kept:\n    {store.command('resplit')} [the options to change]"
        )


def _is_same_target(rows: Rows, arguments: SplitArguments) -> bool:
    from heldout.tables.labels import infer_target

    held = rows.setup.target
    if held is None or (arguments.get("task") is None and arguments.get("positive") is None):
        return True
    labels = rows.index["label"].alias(held.name)
    asked = infer_target(labels, arguments.get("task"), arguments.get("positive"))
    return (asked.task, asked.positive) == (held.task, held.positive)


def _check_same_rows(store: Store, rows: Rows, request: Request, progress: Progress) -> None:
    given = [request.data, *([] if request.test_data is None else [request.test_data])]
    for number, data in enumerate(given[: len(store.state.batches)]):
        stored = rows.stored_table(number)
        name = request.open(data, progress).name
        try:
            table = request.open(data, progress, like=stored).table
            same = set(table.columns) == set(stored.columns) and _digest(table) == _digest(stored)
        except InputError:
            same = False
        if not same and not _was_added(rows, request.open(data, progress).table):
            raise InputError(
                f"{store.folder} holds other data than {name}. Name another folder with "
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

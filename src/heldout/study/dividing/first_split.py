"""From a user's data and options to the stored rows and the first line of a ledger."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import replace

from heldout.results import Progress
from heldout.splitting.table_split import split_table
from heldout.study.data.rows import IMAGE
from heldout.study.data.sources import Source, put_batch
from heldout.study.dividing.account import account_of
from heldout.study.dividing.split_request import SplitRequest
from heldout.study.seal.spent import spent_elsewhere
from heldout.study.storage import events
from heldout.study.storage.arrays import put_index
from heldout.study.storage.events import RowState
from heldout.study.storage.files import Files
from heldout.study.storage.marks import SPENT, with_mark, write_marks
from heldout.tables.roles import Roles, as_names


def first_split(
    files: Files, folder: Path, source: Source, request: SplitRequest, progress: Progress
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
    name, asked = source.table.row_names, as_names(request.arguments.get("drop"))
    if name in roles.drop and name not in asked:
        guesses.append(f"{name!r} is taken for row names, and is no feature. To use it, name it.")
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

"""From a user's data and options to the stored rows and the first line of a ledger."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import replace

from heldout.results import Progress
from heldout.splitting.options import SplitOptions
from heldout.splitting.tables import split_table, without_row_names
from heldout.study import events
from heldout.study.account import account_of
from heldout.study.arguments import SourceArguments, check_names, with_arguments
from heldout.study.arrays import put_index
from heldout.study.events import RowState, Setup
from heldout.study.files import Files
from heldout.study.marks import SPENT, with_mark, write_marks
from heldout.study.rows import IMAGE, IMAGE_FILE
from heldout.study.sources import Source, image_folder, open_source, put_batch
from heldout.study.spent import spent_elsewhere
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


def first_split(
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

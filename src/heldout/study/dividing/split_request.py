"""Everything that a first split is told, and the sources and setup that follow from it."""

from dataclasses import dataclass
from typing import Any

from heldout.results import Progress
from heldout.splitting.options import SplitOptions
from heldout.splitting.table_split import without_row_names
from heldout.study.arguments import SourceArguments, checked, with_arguments
from heldout.study.data.rows import IMAGE_FILE
from heldout.study.data.sources import Source, image_folder, open_source
from heldout.study.storage.events import Setup
from heldout.tables.options import GUESS, ReadOptions
from heldout.tables.roles import Roles, as_names
from heldout.tables.table import Table
from heldout.tables.zeros import with_lost_zeros


@dataclass(frozen=True)
class SplitRequest:
    data: Any
    arguments: SourceArguments
    reading: ReadOptions
    test_data: Any
    group_pattern: str | None

    @classmethod
    def of(cls, data: Any, arguments: SourceArguments) -> "SplitRequest":
        arguments = checked(arguments, SourceArguments)
        reading = arguments.get("reading") or GUESS
        return cls(
            data, arguments, reading, arguments.get("test_data"), arguments.get("group_pattern")
        )

    @property
    def is_images(self) -> bool:
        return image_folder(self.data) is not None

    def open(self, data: Any, progress: Progress, like: Table | None = None) -> Source:
        source = open_source(
            data,
            self.reading,
            like=like.layout.columns if like else (),
            ids=(self.arguments.get("id"),),
            groups=as_names(self.arguments.get("group")),
            times=(
                *as_names(self.arguments.get("time")),
                *as_names(self.arguments.get("label_time")),
            ),
            dropped=as_names(self.arguments.get("drop")),
            group_pattern=self.group_pattern,
            code_page=like.layout.dialect.encoding if like else "utf-8",
            progress=progress,
        )
        if like is None or source.images:
            return source
        return Source(with_lost_zeros(source.table, like, like.values))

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

"""Users' data on its way into a study."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from heldout.display import legible
from heldout.errors import InputError
from heldout.study.data.rows import IMAGE, IMAGE_FILE
from heldout.study.storage.events import Batch
from heldout.study.storage.files import Files
from heldout.tables.formats.frames import with_index_levels
from heldout.tables.formats.image_folder import is_image_folder, read_image_folder
from heldout.tables.hashing import mix
from heldout.tables.options import ReadOptions
from heldout.tables.output.storing import store_table
from heldout.tables.reading import read_table
from heldout.tables.roles import key_columns
from heldout.tables.table import Table


@dataclass(frozen=True)
class Source:
    """A table, or a folder of images as one."""

    table: Table
    images: Path | None = None

    @property
    def name(self) -> str:
        return legible(self.images.resolve().name) if self.images else self.table.name

    def comparable(self, columns: list[str]) -> pl.DataFrame:
        """The values in which to look for near-duplicates: for an image, a path to open."""
        if self.images is None:
            return self.table.frame(columns)
        files = self.table.frame([IMAGE_FILE]).to_series()
        return pl.DataFrame({IMAGE: [str(self.images / file) for file in files]})


def image_folder(data: Any) -> Path | None:
    only = data[0] if isinstance(data, list) and len(data) == 1 else data
    return Path(only) if is_image_folder(only) else None


def open_source(
    data: Any,
    reading: ReadOptions,
    *,
    ids: tuple[str | None, ...],
    group_pattern: str | None,
    **hints: Any,
) -> Source:
    """`hints` are those of `read_table`."""
    if folder := image_folder(data):
        # In the order of their paths, a row's number would tell its class.
        images = read_image_folder(folder, group_pattern).sort(IMAGE, IMAGE_FILE)
        return Source(read_table(images, ReadOptions(text=tuple(images.columns))), folder)
    if group_pattern is not None:
        raise InputError("--group-pattern reads the names of images. For a table, use --group.")
    as_text = [name for name in ids if name]
    keys = key_columns(hints.get("groups", ()))
    known = [column.name for column in hints["like"]]
    data = with_index_levels(data, [*as_text, *keys, *hints.get("times", ()), *known])
    return Source(read_table(data, reading, as_text=as_text, **hints))


def put_batch(
    files: Files, source: Source, kept: Table, contents: pl.Series, expected: Sequence[str]
) -> Batch:
    """Store the rows `kept` of a source whose rows have these content hashes."""
    with files.scratch() as scratch:
        path, layout = store_table(kept, scratch / "table")
        table = files.adopt(path)
        for file, image in kept.frame([IMAGE_FILE, IMAGE]).iter_rows() if source.images else ():
            shutil.copyfile(Path(source.images or "") / file, scratch / "image")
            if files.adopt(scratch / "image") != image:
                raise InputError(f"{file} changed while it was being read. Try again.")
    return Batch(
        source=source.name,
        rows=kept.rows,
        table=table,
        layout=files.put_result(layout),
        lacking=tuple(name for name in expected if name not in kept.columns),
        offered=len(contents),
        digest=rows_digest(contents),
    )


def rows_digest(contents: pl.Series) -> str:
    """The same for the same rows in any order."""
    blocks = (mix(contents[at : at + 2**20].to_numpy()) for at in range(0, len(contents), 2**20))
    return f"{sum(int(block.sum(dtype=np.uint64)) for block in blocks) % 2**64:016x}"

"""Frames and arrays as a study's files."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.study.storage.files import Files
from heldout.tables.paths import for_polars

# In most tables these equal `content`, and are then left out.
_USUALLY_CONTENT = ("key", "twin")


def put_index(files: Files, index: pl.DataFrame, keys: NDArray[np.uint64]) -> str:
    index = index.with_columns(key=pl.Series(keys))
    repeats = [name for name in _USUALLY_CONTENT if index[name].equals(index["content"])]
    return put_frame(files, index.drop(repeats))


def scan_index(path: Path) -> pl.LazyFrame:
    index = pl.scan_parquet(for_polars(path), glob=False)
    stored = index.collect_schema()
    left_out = [name for name in _USUALLY_CONTENT if name not in stored]
    return index.with_columns(pl.col("content").alias(name) for name in left_out)


def read_frame(*paths: Path) -> pl.DataFrame:
    return pl.read_parquet([for_polars(path) for path in paths], glob=False)


def put_frame(files: Files, frame: pl.DataFrame, metadata: dict[str, str] | None = None) -> str:
    with files.scratch() as scratch:
        with (path := scratch / "frame.parquet").open("wb") as file:
            try:
                frame.write_parquet(file, compression="lz4", statistics=False, metadata=metadata)
            except pl.exceptions.PolarsError as error:  # As Polars reports a full disk.
                raise OSError(f"{error}") from None
        return files.adopt(path)


def put_arrays(files: Files, arrays: dict[str, NDArray[Any] | None]) -> str:
    present: dict[str, Any] = {name: array for name, array in arrays.items() if array is not None}
    content = io.BytesIO()
    np.savez(content, **present)
    return files.put(content.getvalue(), ".npz")


def read_arrays(files: Files, name: str) -> dict[str, NDArray[Any]]:
    return dict(np.load(io.BytesIO(files.read(name)), allow_pickle=False))

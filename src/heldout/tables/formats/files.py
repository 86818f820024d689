"""Which files a path or a pattern means, and the format of each."""

import glob
import os
import shutil
import zipfile
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from heldout.display import legible
from heldout.errors import InputError
from heldout.tables.cells import FrameCells, Source, damaged
from heldout.tables.formats.packing import SIGNATURES, unpack
from heldout.tables.options import ReadOptions
from heldout.tables.paths import for_polars, scratch_file
from heldout.tables.schema import Compression, Format, Layout

FORMATS: dict[str, Format] = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".ipc": "arrow",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".xlsx": "xlsx",
}
_ARROW_STREAM = b"\xff\xff\xff\xff"
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def find_files(source: str | os.PathLike[str]) -> list[Path]:
    path = Path(source).expanduser()
    if path.is_dir():
        if shards := parquet_shards(path):
            return shards
        raise InputError(f"{path} is a folder. Name a file in it, or several: '{path / '*.csv'}'.")
    if path.exists():
        return [path]
    matches = map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if files := [match for match in matches if match.is_file()]:
        return files
    nearby = [other.name for other in path.parent.glob("*")]
    nearest = get_close_matches(path.name, nearby, n=1)
    hint = f"Did you mean {path.parent / nearest[0]}?" if nearest else "Check the path."
    raise InputError(f"There is no file {path}. {hint}")


def parquet_shards(folder: Path) -> list[Path]:
    """The Parquet files in a folder, or else in its partitions, such as `year=2024/`."""
    partitions = sorted(folder.glob("*=*/"))
    return sorted(folder.glob("*.parquet")) or [
        shard for partition in partitions for shard in parquet_shards(partition)
    ]


def with_partitions(source: Source, path: Path, given: Path) -> Source:
    """With a column for each folder such as `year=2024` that lies between `given` and a file."""
    between = (part for part in path.parent.parts if "=" in part and part not in given.parts)
    pairs = (map(unquote, part.split("=", 1)) for part in between)
    columns = [
        pl.lit(None if value == _NO_PARTITION else value, pl.String).alias(name)
        for name, value in pairs
        if name not in source.cells.schema
    ]
    if not columns:
        return source
    return replace(source, cells=FrameCells(source.cells.scan().with_columns(columns), source.name))


def open_file(path: Path, options: ReadOptions) -> Source:
    name = legible(path.name)
    try:
        return _opened(for_polars(_seekable(path)), name, options)
    except PermissionError:
        raise InputError(f"{path} may not be read. Check its permissions.") from None
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise damaged(name, error) from error


def _opened(content: Path, name: str, options: ReadOptions) -> Source:
    suffix = Path(name).suffix.lower()
    if compression := _compression(content):
        content, inner = unpack(content, name, compression)
        suffix = Path(inner).suffix.lower() if suffix == f".{compression}" else suffix
    start = _first_bytes(content)
    is_named_columnar = FORMATS.get(suffix) in ("parquet", "arrow")
    if is_named_columnar or start.startswith((b"PAR1", b"ARROW1", _ARROW_STREAM)):
        return _open_columnar(content, name, start, suffix)
    if start.startswith((SIGNATURES["zip"], _OLD_WORKBOOK)):
        from heldout.tables.formats.workbooks import open_workbook

        return open_workbook(content, name, Layout(format="xlsx", suffix=".xlsx"), options)
    # Exports are for other programs, and few of them read Zstandard.
    return _open_text(content, name, suffix, "gz" if compression == "zst" else compression, options)


def _open_text(
    content: Path, name: str, suffix: str, compression: Compression | None, options: ReadOptions
) -> Source:
    from heldout.tables.formats.delimited import open_delimited
    from heldout.tables.formats.json_lines import open_json
    from heldout.tables.formats.text import Text

    text = Text(content, name, options.encoding)
    opening = next(filter(str.strip, text.lines()), "").replace(" ", "")
    is_json = FORMATS.get(suffix) in ("jsonl", "json") or opening.startswith(('{"', '[{"'))
    if suffix in ("", ".xlsx", ".xls") or suffix[1:] in SIGNATURES:
        suffix = ".jsonl" if is_json else ".csv"
    suffix += f".{compression}" if compression else ""
    layout = Layout(
        format="jsonl" if is_json else "delimited", suffix=suffix, compression=compression
    )
    return open_json(text, layout) if is_json else open_delimited(text, layout, options)


def _open_columnar(content: Path, name: str, start: bytes, suffix: str) -> Source:
    frame: pl.DataFrame | pl.LazyFrame
    kind: Format = "arrow"
    if start.startswith(_ARROW_STREAM):
        frame = pl.read_ipc_stream(content)
    elif start.startswith(b"ARROW1") or (FORMATS.get(suffix) == "arrow" and start[:4] != b"PAR1"):
        frame = pl.scan_ipc(content, glob=False)
    else:
        frame, kind = pl.scan_parquet(content, glob=False), "parquet"
    cells = FrameCells(frame, name)
    cells.head(1)
    cells.parquet_file = content if kind == "parquet" else None
    # pandas stores an index that is not 0, 1, 2, ... as a column.
    row_names = "__index_level_0__" if "__index_level_0__" in cells.schema else None
    suffix = suffix if FORMATS.get(suffix) == kind else f".{kind}"
    return Source(name, cells, Layout(format=kind, suffix=suffix, row_names=row_names))


def _seekable(path: Path) -> Path:
    """A pipe can be read only once, so its bytes are kept in a file."""
    if path.is_file():
        return path
    if not path.is_fifo():
        raise InputError(f"{path} is not a file. Give the path of a table.")
    with path.open("rb") as pipe, (copy := scratch_file()).open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return copy


def _compression(path: Path) -> Compression | None:
    start = _first_bytes(path)
    found = next((kind for kind, mark in SIGNATURES.items() if start.startswith(mark)), None)
    if found == "zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            is_workbook = {"[Content_Types].xml", "mimetype"} & set(archive.namelist())
        return None if is_workbook else found
    return found


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)

"""Compressed files, in and out."""

import atexit
import bz2
import gzip
import lzma
import shutil
import tempfile
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from heldout.errors import InputError, listed
from heldout.tables.cells import damaged
from heldout.tables.limits import MOST_UNPACKED_BYTES, MOST_UNPACKED_RATIO
from heldout.tables.schema import Compression

SIGNATURES: dict[Compression, bytes] = {
    "gz": b"\x1f\x8b",
    "bz2": b"BZh",
    "xz": b"\xfd7zXZ",
    "zst": b"\x28\xb5\x2f\xfd",
    "zip": b"PK\x03\x04",
}
_CHUNK = 1 << 20


def scratch_file() -> Path:
    """A new path that lasts as long as the process, since lazy frames may outlive their table."""
    return _scratch_folder() / uuid.uuid4().hex


def unpack(path: Path, compression: Compression) -> tuple[Path, str]:
    """An uncompressed copy, and the name of the file inside."""
    copy, limit = (
        scratch_file(),
        max(MOST_UNPACKED_BYTES, MOST_UNPACKED_RATIO * path.stat().st_size),
    )
    try:
        inner = _only_member(path) if compression == "zip" else path.stem
        with copy.open("wb") as file:
            for chunk in _chunks(path, compression, inner):
                if file.tell() > limit:
                    raise InputError(
                        f"{path.name} unpacks to more than {limit / 1e9:.3g} GB, the limit for a "
                        "file of its size. If that is right, unpack it first."
                    )
                file.write(chunk)
    except (
        OSError,
        EOFError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
        pl.exceptions.PolarsError,
    ) as error:
        raise damaged(path.name, error) from error
    return copy, inner


@contextmanager
def packed(path: Path, compression: Compression | None, inner: str) -> Iterator[Any]:
    """A binary file whose bytes are compressed on their way to `path`, under the name `inner`."""
    # No time goes into an archive, so that the same rows give the same bytes.
    if compression == "zip":
        member = zipfile.ZipInfo(inner)
        member.compress_type = zipfile.ZIP_DEFLATED
        with (
            zipfile.ZipFile(path, "w") as archive,
            archive.open(member, "w", force_zip64=True) as file,
        ):
            yield file
    elif compression == "gz":
        with path.open("wb") as raw, gzip.GzipFile(inner, "wb", 4, raw, mtime=0) as zipped:
            yield zipped
    else:
        with _OPENERS[compression](path, "wb") as other:
            yield other


_OPENERS: dict[str | None, Any] = {None: open, "gz": gzip.open, "bz2": bz2.open, "xz": lzma.open}


def _chunks(path: Path, compression: Compression, inner: str) -> Iterator[bytes]:
    if compression == "zst":
        for batch in pl.scan_lines(path, glob=False).collect_batches():
            yield (batch.to_series().str.join("\n").item() + "\n").encode()
    elif compression == "zip":
        with zipfile.ZipFile(path) as archive, archive.open(inner) as member:
            yield from iter(lambda: member.read(_CHUNK), b"")
    else:
        with _OPENERS[compression](path, "rb") as file:
            yield from iter(lambda: file.read(_CHUNK), b"")


def _only_member(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
    names = [name for name in names if not name.startswith("__MACOSX/")]
    if len(names) != 1:
        raise InputError(
            f"{path.name} holds {len(names):,} files ({listed(names)}). "
            "Unpack it and name the table."
        )
    return names[0]


@cache
def _scratch_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="heldout-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)

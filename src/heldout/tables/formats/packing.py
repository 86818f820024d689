"""Compressed files, in and out."""

import bz2
import gzip
import lzma
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from heldout.display import legible
from heldout.errors import InputError, listed
from heldout.tables.cells import damaged
from heldout.tables.limits import MOST_UNPACKED_BYTES, MOST_UNPACKED_RATIO
from heldout.tables.paths import scratch_file
from heldout.tables.schema import Compression

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SIGNATURES: dict[Compression, bytes] = {
    "gz": b"\x1f\x8b",
    "bz2": b"BZh",
    "xz": b"\xfd7zXZ",
    "zst": b"\x28\xb5\x2f\xfd",
    "zip": b"PK\x03\x04",
}
_OPENERS: dict[str | None, Any] = {
    None: open,
    "gz": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zst": zstd.open,
}
_DAMAGE = (EOFError, RuntimeError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)


def unpack(path: Path, name: str, compression: Compression) -> tuple[Path, str]:
    """An uncompressed copy, and the name of the file inside."""
    copy, inner = scratch_file(), Path(name).stem
    limit = max(MOST_UNPACKED_BYTES, MOST_UNPACKED_RATIO * path.stat().st_size)
    try:
        with ExitStack() as stack, copy.open("wb") as file:
            if compression == "zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                content = stack.enter_context(archive.open(inner := _only_member(archive, name)))
            else:
                content = stack.enter_context(_OPENERS[compression](path, "rb"))
            while file.write(content.read(1 << 20)):
                if file.tell() > limit:
                    raise InputError(
                        f"{name} unpacks to more than {limit / 1e9:.3g} GB, the limit for a "
                        "file of its size. If that is right, unpack it first."
                    )
    except _DAMAGE as error:
        raise damaged(name, error) from error
    return copy, inner


@contextmanager
def packed(path: Path, compression: Compression | None, inner: str) -> Iterator[Any]:
    """A binary file whose bytes are compressed on their way to `path`, under the name `inner`."""
    # No time goes into an archive, so that the same rows give the same bytes.
    if compression == "zip":
        member = zipfile.ZipInfo(legible(inner))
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


def _only_member(archive: zipfile.ZipFile, name: str) -> str:
    names = [one for one in archive.namelist() if not one.endswith("/")]
    names = [one for one in names if not one.startswith("__MACOSX/")]
    if len(names) != 1:
        raise InputError(
            f"{name} holds {len(names):,} files ({listed(names)}). Unpack it and name the table."
        )
    return names[0]

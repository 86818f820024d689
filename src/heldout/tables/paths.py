"""Temporary files, and paths that Polars can open."""

import atexit
import os
import shutil
import tempfile
import uuid
from functools import cache
from pathlib import Path


def scratch_file() -> Path:
    """A new path that lasts as long as the process, since lazy frames may outlive their table."""
    return _scratch_folder() / uuid.uuid4().hex


def for_polars(path: Path) -> Path:
    """The path to read or write, or a link to it if its bytes are not the UTF-8 of its text.

    Polars takes every path to be UTF-8. That holds on Windows and macOS, but on Linux not in a
    GBK locale, nor for a name out of an archive that was made in one.
    """
    if os.name == "nt" or os.fsencode(path) == str(path).encode(errors="replace"):
        return path
    link = scratch_file()
    link.symlink_to(path.absolute())
    return link


@cache
def _scratch_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="heldout-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)

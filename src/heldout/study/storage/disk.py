"""Writes that survive a crash: whole and synced, or not there at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from heldout.errors import RefusedError

PARTIAL_PREFIX = ".partial-"
LOCK_WAIT_SECONDS = 60
_DRAFT = "heldout-draft"


def partial_path(folder: Path) -> Path:
    """A name for something that is still being written."""
    return folder / f"{PARTIAL_PREFIX}{secrets.token_hex(8)}"


def write_whole(path: Path, content: bytes) -> None:
    partial = partial_path(path.parent)
    try:
        partial.write_bytes(content)
        settle(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def settle(partial: Path, path: Path) -> None:
    """Sync a finished file and give it its name."""
    with partial.open("r+b") as file:
        os.fsync(file.fileno())
    partial.replace(path)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    if os.name == "nt":  # Windows cannot open a folder, and journals renames by itself.
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def drafting(parent: Path) -> Iterator[Path]:
    """A hidden place to build a folder in. Those that killed processes left here are removed."""
    for draft in parent.glob(f"{PARTIAL_PREFIX}*/{_DRAFT}"):
        with suppress(OSError):  # A `Timeout` too: its process is still at work.
            FileLock(draft.with_name("lock")).acquire(blocking=False).lock.release()
            shutil.rmtree(draft.parent)
    (place := partial_path(parent)).mkdir()
    try:
        with locked(place):
            (place / _DRAFT).mkdir()
            yield place / _DRAFT
    finally:
        shutil.rmtree(place, ignore_errors=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the folder's one writer. The system lets go of the lock if the process dies."""
    lock = FileLock(folder / "lock")
    try:
        lock.acquire(timeout=LOCK_WAIT_SECONDS)
    except Timeout:
        raise RefusedError(
            f"Another heldout command is still writing to {folder}. Try again when it has ended."
        ) from None
    try:
        yield
    finally:
        lock.release()

"""Writing beside users' files without ever replacing one of theirs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from heldout.errors import InputError
from heldout.study.seal.spent import memory_beside
from heldout.study.storage.files import digest

_END_BYTES = 2**20


def check_free(study: Path, paths: Sequence[Path]) -> None:
    """Refuse to replace anything but an untouched file that heldout wrote."""
    for path in paths:
        if path.resolve().is_relative_to(study.resolve()):
            raise InputError(f"{path} is inside the study. Choose an --out outside it.")
        if blocker := next((one for one in path.parents if one.is_file()), None):
            raise InputError(f"{blocker} is a file, not a folder. Choose another --out.")
        is_ours = path.is_file() and (not path.stat().st_size or _receipt(study, path).exists())
        if path.exists() and not is_ours:
            raise InputError(
                f"{path} already exists, and may hold work of yours. "
                "Choose another --out, or remove it first."
            )


def remove_own(study: Path, paths: Sequence[Path]) -> None:
    """Remove earlier exports that no longer stand for a part, if they are untouched."""
    for path in paths:
        if path.is_file() and _receipt(study, path).exists():
            path.unlink()


@contextmanager
def replacing(study: Path, paths: Sequence[Path]) -> Iterator[None]:
    """Write `paths` inside this block, and a later command may write them again."""
    check_free(study, paths)
    yield
    for path in filter(Path.is_file, paths):
        receipt = _receipt(study, path)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()


def _receipt(study: Path, path: Path) -> Path:
    """Named by a file's size, time and ends, which is quick however large it is."""
    status = path.stat()
    with path.open("rb") as file:
        start = file.read(_END_BYTES)
        file.seek(-min(_END_BYTES, status.st_size), os.SEEK_END)
        name = digest(f"{status.st_size} {status.st_mtime_ns}".encode(), start, file.read())
    return memory_beside(study) / "written" / name

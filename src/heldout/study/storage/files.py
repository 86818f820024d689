"""A study's immutable files, each named by the hash of its bytes."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
import xxhash

from heldout.errors import InputError, RefusedError
from heldout.results import from_stored, to_stored
from heldout.study.storage.disk import PARTIAL_PREFIX, partial_path, settle, write_whole
from heldout.tables.digests import file_digest

T = TypeVar("T")

# The pattern keeps a ledger from naming anything outside its folder.
FileName = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{32}(\.[a-z0-9]{1,12})?\Z")]


class DamagedError(RefusedError):
    """A study's ledger or files are not as they were written."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"{fault}\nRestore the study from a copy. `heldout verify` lists faults.")
        self.fault = fault


def digest(*pieces: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(b"".join(pieces))


def readable(value: object) -> bytes:
    """A value as it is stored. One that could not be read back would lock the study for good."""
    try:
        from_stored(stored := to_stored(value), type(value))
    except ValueError as error:
        raise InputError(f"Nothing was recorded, as a value cannot be stored: {error}.") from None
    return stored


class Files:
    def __init__(self, study: Path) -> None:
        self._study = study.absolute()
        self._folder = self._study / "files"

    def put(self, content: bytes, suffix: str) -> str:
        name = digest(content) + suffix
        write_whole(self._inside(name), content)
        return name

    def put_result(self, result: object) -> str:
        return self.put(readable(result), ".json")

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder to write a large file in before `adopt` takes it."""
        folder = self._inside(partial_path(self._folder).name)
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder)

    def adopt(self, path: Path) -> str:
        name = file_digest(path) + path.suffix.lower()
        settle(path, self._inside(name))
        return name

    def path(self, name: str) -> Path:
        path = self._inside(name)
        if not path.is_file():
            raise DamagedError(f"The file {path} is missing.")
        return path

    def read(self, name: str) -> bytes:
        content = self.path(name).read_bytes()
        self._expect(name, digest(content))
        return content

    def read_result(self, name: str, kind: type[T]) -> T:
        try:
            return from_stored(self.read(name), kind)
        except msgspec.DecodeError as error:
            raise DamagedError(f"The file {self.path(name)} cannot be read: {error}.") from None

    def check(self, name: str) -> None:
        self._expect(name, file_digest(self.path(name)))

    def sweep(self) -> None:
        """Remove what a killed writer left half-written. The caller holds the lock."""
        self._refuse_link(self._folder)
        for folder in (self._study, self._folder):
            for partial in folder.glob(f"{PARTIAL_PREFIX}*"):
                if partial.is_dir() and not partial.is_symlink():
                    shutil.rmtree(partial)
                else:
                    partial.unlink()

    def _expect(self, name: str, found: str) -> None:
        if not name.startswith(found):
            raise DamagedError(f"The file {self.path(name)} was edited after it was written.")

    def _inside(self, name: str) -> Path:
        path = self._folder / name
        if path.parent != self._folder:  # An image's name comes from a table's cell.
            raise DamagedError(f"{self._study} names a file outside its folder, {name!r}.")
        self._refuse_link(self._folder)
        self._refuse_link(path)
        return path

    @staticmethod
    def _refuse_link(path: Path) -> None:
        if path.is_symlink():
            raise DamagedError(f"{path} is a link, but a study holds only plain files.")

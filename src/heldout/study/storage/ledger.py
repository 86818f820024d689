"""The append-only, hash-chained list of everything that has happened to a study."""

import hashlib
import os
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from heldout.errors import InputError
from heldout.results import from_stored, to_stored
from heldout.study.storage.disk import write_whole
from heldout.study.storage.events import Event, RowState
from heldout.study.storage.files import DamagedError, readable

FORMAT = 1
LEDGER = "ledger.jsonl"
HEAD = "head.json"


class Entry(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One line. `rows` is there if the event changed any row's part or use."""

    format: int
    line: int
    at: str
    event: Event
    rows: RowState | None = None
    previous: str


class _Head(msgspec.Struct, frozen=True):
    """The end of the chain, noted apart from it so that a lost last line shows."""

    lines: int
    hash: str


class _Format(msgspec.Struct, frozen=True):
    format: int


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Ledger:
    def __init__(self, study: Path) -> None:
        self._path = study.absolute() / LEDGER
        self._head_path = study.absolute() / HEAD
        self.entries: list[Entry] = []
        self._hashes = [""]
        self._size = 0

    @property
    def head(self) -> str:
        return self._hashes[-1]

    def refresh(self) -> None:
        """Read what has been appended since the last call, and check the chain."""
        # A writer notes the head last, so reading it first never finds it ahead of the lines.
        head = self._read_head()
        with self._plain(self._path).open("rb") as file:
            file.seek(self._size)
            for line in file:
                if line.endswith(b"\n"):  # Otherwise a crash cut it short, and it never counted.
                    self._accept(line)
        if head.lines > len(self.entries):
            raise DamagedError(f"Line {len(self.entries) + 1} of {self._path} is missing.")
        if head.lines < 1 or self._hashes[head.lines] != head.hash:
            raise DamagedError(f"Line {head.lines} of {self._path}, or {HEAD}, was edited.")

    def append(self, event: Event, rows: RowState | None = None) -> Entry:
        """Make an event part of the study. The caller holds the lock."""
        entry = Entry(
            format=FORMAT,
            line=len(self.entries) + 1,
            at=now(),
            event=event,
            rows=rows,
            previous=self.head,
        )
        line = readable(entry) + b"\n"
        with self._path.open("ab") as file:
            file.truncate(self._size)
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self._accept(line)
        write_whole(self._head_path, to_stored(_Head(entry.line, self.head)) + b"\n")
        return self.entries[-1]

    def _accept(self, line: bytes) -> None:
        number = len(self.entries) + 1
        entry = self._decode(line, number)
        if entry.line != number:
            raise DamagedError(f"Line {number} of {self._path} is missing or out of place.")
        if entry.previous != self.head:
            where = f"Line {number - 1} or {number}" if number > 1 else "Line 1"
            raise DamagedError(f"{where} of {self._path} was edited.")
        self.entries.append(entry)
        self._hashes.append(hashlib.sha256(line.rstrip(b"\r\n")).hexdigest())
        self._size += len(line)

    def _decode(self, line: bytes, number: int) -> Entry:
        try:
            written_in = msgspec.json.decode(line, type=_Format).format
            if written_in <= FORMAT:
                return from_stored(line, Entry)
        except (ValueError, RecursionError) as error:
            raise DamagedError(f"Line {number} of {self._path} was edited: {error}.") from None
        raise InputError(
            f"{self._path.parent} is in study format {written_in}, which is newer than the format "
            f"{FORMAT} that this heldout reads. Upgrade heldout to open it."
        )

    def _read_head(self) -> _Head:
        try:
            return msgspec.json.decode(self._plain(self._head_path).read_bytes(), type=_Head)
        except ValueError:
            raise DamagedError(f"{self._head_path} was edited.") from None

    @staticmethod
    def _plain(path: Path) -> Path:
        if path.is_symlink() or not path.is_file():
            raise DamagedError(f"The file {path} is missing.")
        return path

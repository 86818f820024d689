"""A study's folder: finding it, reading it, and being its one writer."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from heldout.display import legible
from heldout.errors import HeldoutError, InputError, listed
from heldout.shell import option
from heldout.study.results import Basics, StudyResult
from heldout.study.storage.disk import locked
from heldout.study.storage.events import Event, RowState
from heldout.study.storage.files import Files
from heldout.study.storage.ledger import HEAD, LEDGER, Entry, Ledger
from heldout.study.storage.state import State


class Store:
    def __init__(self, folder: Path, trust: bool = False) -> None:
        if not is_study(folder):
            raise InputError(
                f"{folder} is not a study. Make one with: heldout split DATA --target COLUMN"
            )
        self._named, self._absolute, self.trust = folder, folder.absolute(), trust
        self.files = Files(folder)
        self._ledger = Ledger(folder)
        self._ledger.refresh()
        self.state = State.replay(self._ledger.entries)

    def refresh(self) -> None:
        """Catch up with what other processes have recorded."""
        self._ledger.refresh()
        for entry in self._ledger.entries[len(self.state.entries) :]:
            self.state.apply(entry)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with locked(self.folder):
            self.refresh()
            self.files.sweep()
            try:
                yield
            except HeldoutError as error:
                error.result = error.result or StudyResult(**self.basics())
                raise

    def record(self, event: Event, rows: RowState | None = None) -> Entry:
        entry = self._ledger.append(event, rows)
        self.state.apply(entry)
        return entry

    @property
    def folder(self) -> Path:
        """As the user named it, unless they have changed directory since."""
        return self._named if self._named.absolute() == self._absolute else self._absolute

    @property
    def name(self) -> str:
        return legible(self.folder.resolve().name)

    @property
    def report_path(self) -> Path:
        return report_path(self.folder)

    def basics(self) -> Basics:
        return {"study": legible(self.folder), "parts": dict(self.state.rows.parts)}

    def command(self, words: str) -> str:
        """A command to paste, which names the study unless it is the only one here."""
        here = studies_in(Path())
        if len(here) == 1 and here[0].resolve() == self.folder.resolve():
            return f"heldout {words}"
        return f"heldout {words} {option('--study', [legible(self.folder)])}"


def report_path(study: Path) -> Path:
    named = study if study.name not in ("", "..") else study.resolve()
    return named.with_name(f"{named.name.removesuffix('.study')}.report.html")


def is_study(folder: Path) -> bool:
    return (folder / LEDGER).exists() or ((folder / HEAD).exists() and (folder / "files").is_dir())


def studies_in(folder: Path) -> list[Path]:
    return sorted({ledger.parent for ledger in folder.glob(f"[!.]*/{LEDGER}")})


def find_study(folder: Path | None) -> Path:
    """The folder named, or else the only study in the current one."""
    if folder is not None:
        return folder
    found = [Path()] if is_study(Path()) else studies_in(Path())
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"There are {len(found)} studies here: {listed(map(str, found))}. "
            "Name one with --study DIR."
        )
    raise InputError(
        "There is no study in this folder. Name one with --study DIR, "
        "or make one with: heldout split DATA --target COLUMN"
    )

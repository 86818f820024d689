"""Where a study stands: its ledger, replayed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from heldout.parts import OPEN_PARTS
from heldout.study.storage import events
from heldout.study.storage.events import Batch, RefitOn, RowState, Setup, Spending, StoredModel
from heldout.study.storage.files import DamagedError
from heldout.study.storage.ledger import Entry

E = TypeVar("E", bound=events.Action)


@dataclass
class Fit:
    """One of the study's models. It was fitted on the rows as they stood at `line`."""

    stored: StoredModel
    line: int
    selected: events.Select
    refit_on: RefitOn | None = None
    refit_of: "Fit | None" = None

    @property
    def title(self) -> str:
        return f"model {self.stored.number} ({self.stored.name})"


@dataclass
class State:
    setup: Setup
    split: events.Split
    rows: RowState
    entries: list[Entry] = field(default_factory=list)
    split_line: int = 1
    index_line: int = 1
    """Where the index of all rows was last made afresh."""
    batches: list[Batch] = field(default_factory=list)
    indexes: list[str] = field(default_factory=list)
    fits: dict[int, Fit] = field(default_factory=dict)
    fit: Fit | None = None
    """The model that `test` and `predict` use."""
    audit: events.Audit | None = None
    """None once the rows or columns have changed."""
    forward: str | None = None
    inherited: Spending | None = None

    @classmethod
    def replay(cls, entries: Sequence[Entry]) -> "State":
        first = entries[0]
        if not isinstance(first.event, events.Split) or not first.event.batches or not first.rows:
            raise DamagedError("Line 1 of the ledger is not a split.")
        state = cls(first.event.setup, first.event, first.rows)
        for entry in entries:
            state.apply(entry)
        return state

    def all(self, kind: type[E], since: int = 1) -> list[E]:
        """The events of one kind, from line `since` on."""
        return [entry.event for entry in self.entries[since - 1 :] if isinstance(entry.event, kind)]

    @property
    def accepted(self) -> set[str]:
        return {name for event in self.all(events.Accept) for name in event.findings}

    @property
    def looks(self) -> int:
        """How many candidates have seen validation rows, in any search or from outside."""
        outside = {event.fingerprint for event in self.all(events.Validate)}
        return len(self.all(events.Trial)) + len(outside) + len(self.all(events.Monitor))

    def has_new_rows_since(self, line: int) -> bool:
        """Whether there are other rows or columns to fit on than there were at this line."""
        added = (part for event in self.all(events.Add, line) for part in event.placed)
        is_rearranged = self.index_line > line or bool(self.all(events.Move, line))
        return is_rearranged or not set(map(str, OPEN_PARTS)).isdisjoint(added)

    def apply(self, entry: Entry) -> None:
        self.entries.append(entry)
        self.rows = entry.rows or self.rows
        self._apply_to_rows(entry)
        try:
            self._apply_to_models(entry)
        except KeyError:
            raise DamagedError(f"Line {entry.line} of the ledger names no known model.") from None

    def _apply_to_rows(self, entry: Entry) -> None:
        match event := entry.event:
            case events.Split():
                self.setup, self.split, self.split_line = event.setup, event, entry.line
                self.batches = list(event.batches) or self.batches
                self.indexes, self.index_line, self.audit = [event.index], entry.line, None
            case events.Add():
                self.batches.append(event.batch)
                self.indexes.append(event.index)
                self.audit = self.audit if set(event.placed) == {"pending"} else None
            case events.Columns():
                roles = replace(self.setup.roles, drop=(*self.setup.roles.drop, *event.dropped))
                self.setup = replace(self.setup, roles=roles)
                self.indexes, self.index_line, self.audit = [event.index], entry.line, None
            case events.Move():
                self.audit = None
            case events.Audit():
                self.audit = event
        if isinstance(event, events.Add | events.Labels) and event.target:
            self.setup = replace(self.setup, target=event.target)
        if isinstance(event, events.Add | events.Split):
            self.inherited = event.inherited or self.inherited
        if isinstance(event, events.Labels | events.Predict):
            self.forward = event.forward

    def _apply_to_models(self, entry: Entry) -> None:
        match event := entry.event:
            case events.Select():
                self.fit = self.fits[event.model.number] = Fit(event.model, entry.line, event)
            case events.Refit():
                earlier = self.fits[event.of]
                self.fit = Fit(event.model, entry.line, earlier.selected, event.on, earlier)
                self.fits[event.model.number] = self.fit
            case events.Rebuild():
                self.fits[event.model.number].stored = event.model
            case events.Split():
                self.fit = None
            case events.Columns() if self.fit and set(event.dropped) & set(self.fit.stored.columns):
                # Testing a model that still reads a dropped column would hide the leak.
                self.fit = None

"""What a split says of itself: what was guessed, and why its parts are as they are."""

from msgspec import Struct

from heldout.auditing.results import Finding, small_test_finding
from heldout.phrases import Phrase
from heldout.splitting.table_split import TableSplit
from heldout.study.data.rows import Rows
from heldout.study.data.summaries import summarise
from heldout.study.results import SplitResult
from heldout.study.seal.sittings import spent_by
from heldout.study.storage.store import Store
from heldout.study.views.status import described, next_steps


class Account(Struct, frozen=True):
    guesses: tuple[str, ...]
    """What was guessed about the file."""
    notes: tuple[Phrase, ...]
    findings: tuple[Finding, ...]


def account_of(split: TableSplit, guesses: list[str]) -> Account:
    notes, findings = [split.why, *split.notes], []
    if split.margin and split.margin.small:
        findings.append(small_test_finding(split.margin.message))
    elif split.margin:
        notes.insert(1, split.margin.message)
    spellings = split.target.notes if split.target else ()
    return Account((*guesses, *spellings), tuple(notes), tuple(findings))


def split_result(store: Store) -> SplitResult:
    rows, state = Rows(store), store.state
    account = store.files.read_result(state.split.account, Account)
    spent = spent_by(state) if state.inherited else None
    return SplitResult(
        **described(store),
        details=summarise(rows, rows.parts),
        notes=(*account.guesses, *map(str, account.notes), *([str(spent)] if spent else [])),
        findings=account.findings,
        next=next_steps(store),
    )

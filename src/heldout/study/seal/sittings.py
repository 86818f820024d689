"""What the ledger says of the test rows: their sittings, and who spent them."""

from msgspec.structs import replace

from heldout.errors import RefusedError
from heldout.phrases import Phrase, say
from heldout.report.record import ForwardTest, Sitting
from heldout.report.words import listed, model_name, moment
from heldout.study.storage import events
from heldout.study.storage.events import Spending
from heldout.study.storage.state import Fit, State
from heldout.study.storage.store import Store


def read_sitting(store: Store, event: events.Test) -> Sitting:
    return store.files.read_result(event.result, Sitting)


def stored_forward(store: Store) -> tuple[ForwardTest, ...]:
    name = store.state.forward
    return store.files.read_result(name, tuple[ForwardTest, ...]) if name else ()


def tests_of(state: State, fit: Fit) -> list[events.Test]:
    return [test for test in state.all(events.Test) if test.model == fit.stored.number]


def best_standing(tests: list[events.Test]) -> events.Test | None:
    """The latest true test score, or else the latest reused figure."""
    true_scores = [test for test in tests if test.standing != "reused"]
    return (true_scores or tests)[-1] if tests else None


def estimate_of(store: Store, fit: Fit) -> Sitting | None:
    """A model's own sitting. One refitted on all rows carries that of a fit before it."""
    earlier: Fit | None = fit
    while earlier:
        if test := best_standing(tests_of(store.state, earlier)):
            return replace(read_sitting(store, test), earlier_fit=earlier is not fit)
        earlier = earlier.refit_of if fit.refit_on == "all" else None
    return None


def standing_sitting(store: Store) -> Sitting | None:
    """The sitting that stands for the study as it is split now."""
    state = store.state
    if state.fit and state.fit.refit_on == "all" and not state.rows.parts["test"]:
        return estimate_of(store, state.fit)
    test = best_standing(state.all(events.Test, since=state.split_line))
    return read_sitting(store, test) if test else None


def spent_by(state: State) -> Phrase | None:
    """When and by what the present test rows were spent, if they were."""
    if state.rows.standing != "reused":
        return None
    for entry in reversed(state.entries):
        if isinstance(event := entry.event, events.Reveal) and _spent_first(state, entry.line):
            return say("The test rows were revealed by an export on {at}.", at=moment(entry.at))
        if isinstance(event, events.Test) and _spent_first(state, entry.line):
            by = listed(map(model_name, event.names))
            return say("The test rows were spent on {at} by {by}.", at=moment(entry.at), by=by)
    if state.inherited:
        return spent_in(state.inherited)
    return say("The test rows are tied to rows that have been scored before.")


def spent_in(spending: Spending) -> Phrase:
    return say(
        "Some of the test rows were spent on {at} by {by}, in an earlier or other study, {study}.",
        at=moment(spending.at),
        by=spending.by,
        study=spending.study,
    )


def refusal(store: Store, why: Phrase | None, again: str) -> RefusedError:
    return RefusedError(
        f"{why} A second look would make them validation rows, so it gives no test score.\n"
        f"See where the study stands:\n    {store.command('status')}\n"
        f"Bring new test rows:\n    {store.command('add NEW --as test')}\n"
        f"Draw a new test from rows that were never spent:\n    {store.command('resplit')}\n"
        f"Or look anyway, for a figure marked `reused`:\n    {store.command(f'{again} --again')}"
    )


def _spent_first(state: State, line: int) -> bool:
    """Whether the test rows were unspent until this line."""
    before = next(entry.rows for entry in reversed(state.entries[: line - 1]) if entry.rows)
    return before.standing != "reused"

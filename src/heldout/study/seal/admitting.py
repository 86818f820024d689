"""The one final score. The look is in the ledger before anyone is shown its result."""

import os
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from heldout.errors import InputError, RefusedError
from heldout.numeric import Positions
from heldout.report.record import Sitting, Standing
from heldout.report.words import moment
from heldout.results import Progress
from heldout.shell import option
from heldout.study.data.rows import Rows
from heldout.study.modelling.entrants import Entrant, named, predictions_of, widened
from heldout.study.modelling.models import current_fit, load_model
from heldout.study.results import Tested
from heldout.study.seal import sittings
from heldout.study.seal.auditing import accepted_findings, audit, blocked
from heldout.study.seal.scoring import record_sitting, score_sitting
from heldout.study.seal.spent import own_records, spending, spent_elsewhere
from heldout.study.storage import events
from heldout.study.storage.marks import sitting_rows, standing_of
from heldout.study.storage.state import Fit
from heldout.study.storage.store import Store
from heldout.tables.options import GUESS, ReadOptions


@dataclass(frozen=True)
class SittingRequest:
    """`models` is None for the study's own. `seen` counts the ledger's lines when it was asked."""

    seen: int
    models: Any = None
    name: str | None = None
    again: bool = False
    accept: tuple[str, ...] = ()
    reading: ReadOptions = GUESS


def take_test(store: Store, request: SittingRequest, progress: Progress) -> Tested:
    rows = Rows(store)
    positions = rows.ordered(sitting_rows(rows.marks))
    fit = current_fit(store) if request.models is None else None
    with spending(store):
        sat = sittings.estimate_of(store, fit) if fit else None
        is_waiting = len(positions) and store.state.rows.standing != "reused"
        if sat and not is_waiting and not _is_raced(store, request):
            return _repeated(store, sat)
        if not len(positions):
            raise RefusedError(
                "No test rows are left, and a score on training rows would mean nothing. Bring "
                f"new ones with:\n    {store.command('add NEW --as test')}"
            )
        entrants = _entrants(store, rows, positions, fit, request, progress)
        if not _is_raced(store, request) and (sat := _sat_before(store, rows, positions, entrants)):
            return _repeated(store, sat)
        standing = _admit(store, rows, positions, request)
        for name in (*store.state.indexes, *(batch.table for batch in store.state.batches)):
            store.files.check(name)
        audited = audit(store, request.accept, progress)
        if audited.blocking and standing != "reused":
            raise blocked(store, audited)
        if fit and (previous := _previous(store, fit, rows)):
            entrants.append(_own_entrant(store, previous, rows, positions, progress))
        caveats = tuple(one.caveat for one in audited.findings if one.question and one.caveat)
        sitting = score_sitting(store, rows, positions, entrants, fit, standing)
        sitting = replace(sitting, caveats=caveats, accepted=accepted_findings(store))
        record_sitting(store, rows, positions, entrants, fit, sitting)
    return Tested(**store.basics(), test=sitting)


def _repeated(store: Store, sitting: Sitting) -> Tested:
    note = f"This is the stored result of {moment(sitting.at)}. Nothing was scored again."
    return Tested(**store.basics(), test=sitting, notes=(note,))


def _is_raced(store: Store, request: SittingRequest) -> bool:
    """Whether another command took the test while this one waited for its turn."""
    return not request.again and bool(store.state.all(events.Test, since=request.seen + 1))


def _entrants(
    store: Store,
    rows: Rows,
    positions: Positions,
    fit: Fit | None,
    request: SittingRequest,
    progress: Progress,
) -> list[Entrant]:
    if fit:
        return [_own_entrant(store, fit, rows, positions, progress)]
    validated = store.state.all(events.Validate, since=store.state.split_line)
    thresholds = {event.name: event.threshold for event in validated}
    entrants = [
        _own_entrant(store, current_fit(store), rows, positions, progress)
        if model is None
        else Entrant(
            name,
            predictions_of(model, rows, positions, "test rows", request.reading),
            thresholds.get(name),
        )
        for name, model in named(request.models, request.name).items()
    ]
    if not entrants:
        raise InputError("The list of models to test is empty.")
    return entrants


def _own_entrant(
    store: Store, fit: Fit, rows: Rows, positions: Positions, progress: Progress
) -> Entrant:
    predictions = load_model(store, fit, progress).predict(
        rows.frame(positions, fit.stored.columns)
    )
    threshold = fit.stored.recipe.threshold if rows.target.task == "binary" else None
    return Entrant(fit.title, widened(predictions, fit.stored.target, rows.target), threshold)


def _sat_before(
    store: Store, rows: Rows, positions: Positions, entrants: list[Entrant]
) -> Sitting | None:
    """The stored sitting in which all these models took part, led by the first of them."""
    asked = [entrant.fingerprint(rows, positions) for entrant in entrants]
    for test in store.state.all(events.Test):
        if set(asked) <= set(test.fingerprints):
            sitting, name = sittings.read_sitting(store, test), test.fingerprints.index(asked[0])
            if not name or sitting.comparison is None:
                return sitting
            score = sitting.comparison.scores[test.names[name]]
            led = {"score": score, "metrics": score.metrics, "baseline": score.baseline}
            return replace(sitting, model=test.names[name], explanation=None, **led)
    return None


def _admit(store: Store, rows: Rows, positions: Positions, request: SittingRequest) -> Standing:
    standing, why = standing_of(rows.marks[positions]), sittings.spent_by(store.state)
    if standing != "reused":
        values, own = rows.values(list(rows.columns)), own_records(store)
        spent, by = spent_elsewhere(
            store.folder, rows.roles.target, rows.index, rows.keys, values, own
        )
        if by and spent[positions].any():
            standing, why = "reused", sittings.spent_in(by)
    if standing == "reused" and not request.again:
        given = request.models if isinstance(request.models, list) else [request.models]
        files = option("--predictions", [one for one in given if isinstance(one, os.PathLike)])
        raise sittings.refusal(store, why, f"test {files}".strip())
    return standing


def _previous(store: Store, fit: Fit, rows: Rows) -> Fit | None:
    """The last model to have had a test score, if it can still be run on these rows."""
    for earlier in reversed(store.state.fits.values()):
        if earlier is not fit and earlier.line > store.state.split_line:
            is_readable = set(earlier.stored.columns) <= set(rows.features)
            if is_readable and sittings.estimate_of(store, earlier):
                return earlier
    return None

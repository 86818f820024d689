"""The whole job in one call: split, audit, select, report, and on request the test."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from heldout.display import legible
from heldout.errors import HeldoutError, InputError
from heldout.report.record import Sitting
from heldout.report.writing import check_report, write_report
from heldout.results import Progress, no_progress
from heldout.study import results
from heldout.study.arguments import SearchArguments, SourceArguments
from heldout.study.dividing.account import split_result
from heldout.study.dividing.creating import create, default_folder
from heldout.study.dividing.split_request import SplitRequest
from heldout.study.modelling.selecting import Search, select
from heldout.study.seal.admitting import SittingRequest, take_test
from heldout.study.seal.auditing import audit, blocked
from heldout.study.seal.sittings import estimate_of
from heldout.study.storage.store import Store, report_path
from heldout.study.views.reporting import record_of
from heldout.study.views.status import next_steps


def run(
    data: Any,
    splitting: SourceArguments,
    searching: SearchArguments,
    *,
    folder: Path | None = None,
    final: bool = False,
    accept: Sequence[str] = (),
    lang: str | None = None,
    command: str | None = None,
    progress: Progress = no_progress,
) -> results.Run:
    """Finished steps are reused. `command` is how to run this again, for the advice on a leak."""
    folder = folder or default_folder(data)
    if splitting.get("near_duplicates") is None and splitting.get("duplicates") != "apart":
        splitting = {**splitting, "near_duplicates": True}
    request, search = SplitRequest.of(data, splitting), Search.of(searching)
    if request.arguments.get("target") is None and not request.is_images:
        raise InputError("Say which column to predict, with --target COLUMN.")
    if final and request.is_images:
        raise InputError(
            "heldout has no learner for images, so `run` has no model to test. Leave out --final, "
            "and score your own model with: heldout test --predictions FILE"
        )
    report = report_path(folder)
    check_report(report, lang)
    store = create(folder, request, progress)
    seen = len(store.state.entries)
    with store.writing():
        audited = audit(store, accept, progress)
        done = results.Run(**asdict(split_result(store)))
        done = replace(done, findings=audited.findings, next=(), report=legible(report))
        try:
            if audited.blocking:
                raise blocked(store, audited, None if store.state.rows.marked else command)
            if not store.state.setup.images:
                chosen = select(store, search.from_now(), progress, reuse=True)
                done = replace(done, selection=chosen.selection)
            if final:
                done = replace(done, test=take_test(store, SittingRequest(seen), progress).test)
        except HeldoutError as error:
            error.result = done
            raise
        finally:
            write_report(record_of(store), report, lang)
    return replace(
        done, test=done.test or _own_sitting(store), next=() if final else next_steps(store)
    )


def _own_sitting(store: Store) -> Sitting | None:
    return estimate_of(store, store.state.fit) if store.state.fit else None

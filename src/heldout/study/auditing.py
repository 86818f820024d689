"""The audit of a study, and the gate that it puts before the test."""

import shlex
from collections.abc import Sequence

from msgspec.structs import replace

from heldout.auditing.results import CODES, Audit, Finding
from heldout.errors import InputError, RefusedError, listed, unknown_name
from heldout.parts import Part
from heldout.phrases import say
from heldout.report.record import Step
from heldout.results import Progress
from heldout.study import events
from heldout.study.results import Audited
from heldout.study.store import Store

_AUDITED = (Part.TRAIN, Part.TRAIN_DEV, Part.VALIDATION)


def stored_audit(store: Store) -> Audit | None:
    event = store.state.audit
    return store.files.read_result(event.result, Audit) if event else None


def audit(
    store: Store, accept: Sequence[str], progress: Progress, checks: Sequence[str] | None = None
) -> Audited:
    """The audit of the present rows, run now unless it is stored. A partial one is not stored."""
    found = None if checks else stored_audit(store)
    if found is None:
        found = _run(store, checks, progress)
        if not checks:
            counts = {"findings": len(found.findings), "blocking": len(found.blocking)}
            store.record(events.Audit(**counts, result=store.files.put_result(found)))
    check_accept(accept, found.findings)
    if new := tuple(name for name in dict.fromkeys(accept) if name not in store.state.accepted):
        store.record(events.Accept(findings=new))
    return Audited(
        **store.basics(),
        findings=unblocked(found.findings, store.state.accepted),
        accepted=tuple(sorted(store.state.accepted)),
        checks=found.checks,
        skipped=found.skipped,
        sampled=found.sampled,
    )


def is_accepted(finding: Finding, accepted: set[str]) -> bool:
    return not accepted.isdisjoint(
        {finding.code, *(f"{finding.code}:{c}" for c in finding.columns)}
    )


def unblocked(findings: Sequence[Finding], accepted: set[str]) -> tuple[Finding, ...]:
    return tuple(
        replace(one, blocking=False, question=False) if is_accepted(one, accepted) else one
        for one in findings
    )


def accepted_findings(store: Store) -> tuple[Finding, ...]:
    found = stored_audit(store)
    findings = found.findings if found else ()
    return tuple(one for one in findings if is_accepted(one, store.state.accepted))


def check_accept(accept: Sequence[str], findings: Sequence[Finding]) -> None:
    for name in accept:
        code, _, column = name.partition(":")
        if code not in CODES:
            raise unknown_name("finding", code, CODES)
        columns = [one for finding in findings if finding.code == code for one in finding.columns]
        if column and columns and column not in columns:
            raise InputError(f"No {code} finding is about {column!r}, but about {listed(columns)}.")


def accept_options(findings: Sequence[Finding]) -> str:
    names = (f"{one.code}:{one.columns[0]}" if one.columns else one.code for one in findings)
    return " ".join(f"--accept {shlex.quote(name)}" for name in dict.fromkeys(names))


def ways_past(findings: Sequence[Finding], again: str | None = None) -> list[Step]:
    """The fix for blocking findings, and accepting them. `again` is a command that takes both."""
    steps = []
    if fixes := list(dict.fromkeys(str(one.fix) for one in findings if one.fix_is_option)):
        verb = "columns" if all(fix.startswith("--drop ") for fix in fixes) else "resplit"
        steps.append(Step(" ".join([again or verb, *fixes]), say("Mend the leak:")))
    accepting = say("Or accept it, which is recorded and shown beside the score:")
    return [*steps, Step(f"{again or 'audit'} {accept_options(findings)}", accepting)]


def blocked(store: Store, audited: Audited, again: str | None = None) -> RefusedError:
    lines = ["The audit blocks the test, which has not been spent."]
    for one in audited.blocking:
        lines.append(f"{one.code}: {one.message}" + ("" if one.fix_is_option else f" {one.fix}"))
    for step in ways_past(audited.blocking, again):
        lines += [
            str(step.purpose),
            f"    {step.command if again else store.command(step.command)}",
        ]
    error = RefusedError("\n".join(lines))
    error.result = audited
    return error


def _run(store: Store, checks: Sequence[str] | None, progress: Progress) -> Audit:
    from heldout.auditing.runner import run_checks
    from heldout.auditing.subject import Subject
    from heldout.study.account import sitting_summary
    from heldout.study.marks import in_parts, sitting_rows
    from heldout.study.rows import IMAGE, IMAGE_FILE, Rows

    rows = Rows(store.files, store.state)
    roles, setup = rows.roles, rows.setup
    masks = {part: in_parts(rows.marks, part) for part in _AUDITED}
    masks[Part.TEST] = sitting_rows(rows.marks)
    # An image's path names its class, so it is as sealed as the label.
    columns = [name for name in rows.columns if not (setup.images and name == IMAGE_FILE)]
    sealed = [name for name in columns if name != roles.target]
    positions = {part: mask.nonzero()[0] for part, mask in masks.items() if mask.any()}
    test = sitting_summary(rows)
    subject = Subject(
        parts={
            part: rows.frame(own, sealed if part == Part.TEST else columns)
            for part, own in positions.items()
        },
        roles=replace(roles, drop=tuple(name for name in roles.drop if name in columns)),
        target=setup.target,
        row_numbers={part: rows.numbers(own) for part, own in positions.items()},
        test_classes=test.classes if test and test.classes else None,
        two_sources=setup.two_sources,
        image_column=IMAGE if setup.images else None,
    )
    return run_checks(subject, checks, progress)

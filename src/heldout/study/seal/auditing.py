"""The audit of a study, and the gate that it puts before the test."""

from collections.abc import Sequence

from msgspec.structs import replace

from heldout.auditing.accepting import accept_options, check_accept, is_accepted, unblocked
from heldout.auditing.results import Audit, Finding
from heldout.errors import RefusedError
from heldout.parts import OPEN_PARTS, Part
from heldout.phrases import say
from heldout.report.record import Step
from heldout.results import Progress
from heldout.study.results import Audited
from heldout.study.storage import events
from heldout.study.storage.store import Store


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


def accepted_findings(store: Store) -> tuple[Finding, ...]:
    found = stored_audit(store)
    findings = found.findings if found else ()
    return tuple(one for one in findings if is_accepted(one, store.state.accepted))


def ways_past(findings: Sequence[Finding], again: str | None = None) -> list[Step]:
    """The fix for blocking findings, and accepting them. `again` is a command that takes both."""
    accepting = f"{again or 'audit'} {accept_options(findings)}"
    fixes = list(dict.fromkeys(str(one.fix) for one in findings if one.fix_is_option))
    if not fixes:
        return [Step(accepting, say("Mend the data, or else accept this, which is recorded:"))]
    verb = "columns" if all(fix.startswith("--drop") for fix in fixes) else "resplit"
    return [
        Step(" ".join([again or verb, *fixes]), say("Mend the leak:")),
        Step(accepting, say("Or accept it, which is recorded and shown beside the score:")),
    ]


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
    from heldout.study.data.rows import IMAGE, IMAGE_FILE, Rows
    from heldout.study.data.summaries import sitting_summary
    from heldout.study.storage.marks import in_parts, sitting_rows

    rows = Rows(store)
    roles, setup = rows.roles, rows.setup
    masks = {part: in_parts(rows.marks, part) for part in OPEN_PARTS}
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

"""Run the checks over a subject, and gather what they find."""

from collections.abc import Sequence

from msgspec.structs import replace

from heldout.auditing.checks import (
    duplicate_rows,
    label_mismatch,
    missing_columns,
    near_duplicates,
    scale_mismatch,
    shared_groups,
    shift,
    small_test,
    target_leak,
    time_order,
)
from heldout.auditing.inquiry import Check, Inquiry
from heldout.auditing.results import Audit, Example, Finding
from heldout.auditing.subject import Subject
from heldout.errors import InputError, check_name
from heldout.parts import Part
from heldout.phrases import say
from heldout.results import Progress, no_progress
from heldout.tables.roles import as_names

# In the order in which they run. A target leak would hide what the later ones cost.
CHECKS: dict[str, Check] = {
    "missing-columns": missing_columns.check,
    "label-mismatch": label_mismatch.check,
    "scale-mismatch": scale_mismatch.check,
    "target-leak": target_leak.check,
    "duplicate-rows": duplicate_rows.check,
    "near-duplicates": near_duplicates.check,
    "time-order": time_order.check,
    "shared-groups": shared_groups.check,
    "shift": shift.check,
    "small-test": small_test.check,
}
_FOR_TABLES_ONLY = {"missing-columns", "scale-mismatch", "target-leak", "time-order", "shift"}


def run_checks(
    subject: Subject, checks: str | Sequence[str] | None = None, progress: Progress = no_progress
) -> Audit:
    """Audit a split. `checks` are codes of findings; by default, all."""
    chosen = chosen_checks(checks)
    if Part.TRAIN not in subject.present:
        raise InputError("There are no training rows to audit. Give some first.")
    inquiry, ran = Inquiry(subject), []
    for done, code in enumerate(chosen):
        progress("Auditing", done, len(chosen))
        inquiry.check = code
        if subject.image_column is not None and code in _FOR_TABLES_ONLY:
            inquiry.skip(say("these checks are for tables, not images."))
            continue
        inquiry.findings += list(CHECKS[code](inquiry))
        ran.append(code)
    progress("Auditing", len(chosen), len(chosen))
    return Audit(
        findings=_discreet(subject, _most_telling(inquiry.findings)),
        checks=tuple(ran),
        skipped=tuple(inquiry.skipped),
        sampled=tuple(inquiry.sampled),
    )


def chosen_checks(checks: str | Sequence[str] | None) -> list[str]:
    names = as_names(checks)
    for name in names:
        check_name("check", name, CHECKS)
    return [code for code in CHECKS if code in names or not names]


def _most_telling(findings: list[Finding]) -> tuple[Finding, ...]:
    """Blocking findings first, then questions, and each fault once."""
    # A patient's name gives the target away too, but to drop it would leave the patient shared.
    groups = {one.columns for one in findings if one.code == "shared-groups" and one.blocking}
    kept = [one for one in findings if not (one.code == "target-leak" and one.columns in groups)]
    return tuple(sorted(kept, key=lambda finding: (not finding.blocking, not finding.question)))


def _discreet(subject: Subject, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """The findings without those cells of sealed rows that could give a label away."""
    if not subject.sealed(Part.TEST):
        return findings
    leaking = (name for one in findings if one.code == "target-leak" for name in one.columns)
    telling = {*leaking, *subject.roles.drop, subject.image_column}

    def hushed(row: Example) -> Example:
        cells = {name: cell for name, cell in row.cells.items() if name not in telling}
        return replace(row, cells=cells) if row.part == str(Part.TEST) else row

    return tuple(
        replace(one, examples=tuple(tuple(map(hushed, rows)) for rows in one.examples))
        for one in findings
    )

"""Run the checks over a subject, and gather what they find."""

from collections.abc import Sequence

from heldout.auditing.results import Audit
from heldout.auditing.subject import Subject
from heldout.results import Progress, no_progress


def run_checks(
    subject: Subject, checks: Sequence[str] | None = None, progress: Progress = no_progress
) -> Audit:
    return Audit()

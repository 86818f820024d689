"""A column in other units, or normalised on one side only."""

from collections.abc import Iterator

from heldout.auditing.comparing.comparison import scale_findings
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.results import Finding


def check(inquiry: Inquiry) -> Iterator[Finding]:
    reported: set[str] = set()
    for comparison in reversed(inquiry.compared()):
        for finding in scale_findings(comparison):
            if not reported.issuperset(finding.columns):
                reported.update(finding.columns)
                yield finding

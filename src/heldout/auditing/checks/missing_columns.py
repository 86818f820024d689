"""Features that the training rows have and a held-out part lacks."""

from collections.abc import Iterator

from heldout.auditing.comparing.comparison import missing_findings
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.results import Finding


def check(inquiry: Inquiry) -> Iterator[Finding]:
    for comparison in inquiry.comparisons.values():
        yield from missing_findings(comparison)

"""Rows that are in two parts, perhaps in other letter case or with another label."""

from collections.abc import Iterator

from heldout.auditing.copies import copies_finding, crossing
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.results import Finding
from heldout.phrases import say


def check(inquiry: Inquiry) -> Iterator[Finding]:
    subject = inquiry.subject
    if not subject.features:
        inquiry.skip(say("there is no feature to compare."))
    elif finding := copies_finding(inquiry, "duplicate-rows", crossing(subject, inquiry.copies)):
        yield finding

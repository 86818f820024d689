"""Features that the training rows have and a held-out part lacks."""

from collections.abc import Iterator

from heldout.auditing.comparison import missing_finding
from heldout.auditing.evidence import rows_in
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.results import Finding
from heldout.parts import Part


def check(inquiry: Inquiry) -> Iterator[Finding]:
    subject = inquiry.subject
    features = subject.roles.features(subject.parts[Part.TRAIN].columns)
    for part in subject.held_out:
        has = {*subject.parts[part].columns, subject.target and subject.target.name}
        if missing := [name for name in features if name not in has]:
            yield missing_finding(missing, rows_in(part))

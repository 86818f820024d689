"""Rows that are in two parts, perhaps in other letter case or with another label."""

from collections.abc import Iterator

from heldout.auditing.copies import Copies, copies_finding
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.results import Finding
from heldout.auditing.subject import Subject
from heldout.parts import Part
from heldout.phrases import say
from heldout.similarity.rows import copies_between


def check(inquiry: Inquiry) -> Iterator[Finding]:
    if not inquiry.subject.features:
        return inquiry.skip(say("there is no feature to compare."))
    found = [exact_copies(inquiry.subject, *pair) for pair in inquiry.subject.pairs]
    if finding := copies_finding(inquiry, "duplicate-rows", found):
        yield finding
    return None


def exact_copies(subject: Subject, early: Part, late: Part) -> Copies:
    # An image is known by its other features, such as a hash of its bytes, rather than its path.
    named = subject.roles.features(subject.columns)
    columns = [name for name in named if name != subject.image_column] or named
    sides = (subject.shared(part, columns) for part in (early, late))
    return Copies(early, late, *copies_between(*sides))

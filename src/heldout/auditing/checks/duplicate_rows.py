"""Rows that are in two parts, perhaps in other letter case or with another label."""

from collections.abc import Iterator

from heldout.auditing.copies import Copies, copies_finding
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.results import Finding
from heldout.parts import Part
from heldout.phrases import say
from heldout.similarity.rows import copies_between


def check(inquiry: Inquiry) -> Iterator[Finding]:
    if not inquiry.subject.features:
        return inquiry.skip(say("there is no feature to compare."))
    found = [exact_copies(inquiry, *pair) for pair in inquiry.subject.pairs]
    if finding := copies_finding(inquiry, "duplicate-rows", found):
        yield finding
    return None


def exact_copies(inquiry: Inquiry, early: Part, late: Part) -> Copies:
    subject, columns = inquiry.subject, inquiry.content
    if subject.image_column is not None:
        # An image is better known by its other features, such as a hash of its bytes.
        named = subject.roles.features(subject.columns)
        columns = [name for name in named if name != subject.image_column] or columns
    sides = (subject.shared(part, columns) for part in (early, late))
    return Copies(early, late, *copies_between(*sides))

"""Rows, texts or images that are in two parts but for rounding, rewording or resizing."""

from collections.abc import Iterator

import numpy as np

from heldout.auditing.checks.duplicate_rows import exact_copies
from heldout.auditing.copies import Copies, copies_finding
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.results import Finding
from heldout.parts import Part
from heldout.phrases import say
from heldout.similarity.links import near_between


def check(inquiry: Inquiry) -> Iterator[Finding]:
    if not inquiry.subject.features:
        return inquiry.skip(say("there is no feature to compare."))
    found = [_near_copies(inquiry, *pair) for pair in inquiry.subject.pairs]
    if finding := copies_finding(inquiry, "near-duplicates", found):
        yield finding
    return None


def _near_copies(inquiry: Inquiry, early: Part, late: Part) -> Copies:
    subject = inquiry.subject
    first, second = (subject.shared(part, inquiry.content) for part in (early, late))
    twins, rows = near_between(first, second, subject.image_column)
    if subject.image_column is not None:
        # Equal files under two paths are the other finding's.
        inexact = ~np.isin(rows, exact_copies(inquiry, early, late).rows)
        twins, rows = twins[inexact], rows[inexact]
    return Copies(early, late, twins, rows)

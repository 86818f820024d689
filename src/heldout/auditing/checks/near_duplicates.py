"""Rows, texts or images that are in two parts but for rounding, rewording or resizing."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from heldout.auditing.copies import Copies, copies_finding, crossing
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.results import Finding
from heldout.phrases import say


def check(inquiry: Inquiry) -> Iterator[Finding]:
    subject = inquiry.subject
    if not subject.features:
        inquiry.skip(say("there is no feature to compare."))
        return
    near, exact = crossing(subject, inquiry.near_copies), crossing(subject, inquiry.copies)
    if finding := copies_finding(inquiry, "near-duplicates", list(map(_besides, near, exact))):
        yield finding


def _besides(near: Copies, exact: Copies) -> Copies:
    inexact = ~np.isin(near.rows, exact.rows)
    return replace(near, twins=near.twins[inexact], rows=near.rows[inexact])

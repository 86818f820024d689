"""A test part too small to say much."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from heldout.auditing.comparing.labels import class_of
from heldout.auditing.groups.keys import key_codes
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.results import Finding, small_test_finding
from heldout.parts import Part
from heldout.phrases import say
from heldout.scoring.margins import Outlook
from heldout.splitting.rows.codes import connect
from heldout.tables.target import Target


def check(inquiry: Inquiry) -> Iterator[Finding]:
    subject, target = inquiry.subject, inquiry.target
    if target is None:
        return inquiry.skip(say("no target is named."))
    if Part.TEST not in subject.present:
        return inquiry.skip(say("there are no test rows."))
    test = subject.parts[Part.TEST]
    linked = connect([key_codes(test, key) for key in subject.roles.groups])
    groups = None if linked is None else len(np.unique(linked))
    counts, timed = _class_counts(inquiry, target), subject.roles.time is not None
    margin = Outlook(target, len(test), counts, groups, timed).margin()
    if margin.small:
        yield small_test_finding(margin.message)
    return None


def _class_counts(inquiry: Inquiry, target: Target) -> list[int]:
    """The test part's rows in each class, or what the training rows' shares lead one to expect."""
    if target.task == "regression":
        return []
    by_code: Counter[int] = Counter()
    for text, rows in (inquiry.class_counts(Part.TEST) or {}).items():
        by_code[class_of(text, target)] += rows
    counts = [by_code[code] for code in range(len(target.classes))]
    if sum(counts) > by_code[-1]:
        return counts
    trained = np.bincount(inquiry.labels[inquiry.labelled(Part.TRAIN)])
    rows = len(inquiry.subject.parts[Part.TEST])
    return [round(rows * count / trained.sum()) for count in trained]

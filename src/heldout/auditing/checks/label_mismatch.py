"""Held-out labels that are spelt, coded or scaled unlike the training labels."""

from collections.abc import Iterator

from heldout.auditing.comparison import amount_findings
from heldout.auditing.inquiry import Inquiry, rows_in
from heldout.auditing.labels import unknown_classes
from heldout.auditing.results import Finding
from heldout.phrases import say


def check(inquiry: Inquiry) -> Iterator[Finding]:
    subject, target = inquiry.subject, inquiry.target
    if target is None:
        return inquiry.skip(say("no target is named."))
    for part in subject.held_out:
        if target.task == "regression" and subject.labelled(part):
            yield from amount_findings(inquiry.comparisons[part], target.name)
        elif target.task == "regression" or (counts := inquiry.class_counts(part)) is None:
            inquiry.skip(say("the labels of the {rows} cannot be read.", rows=rows_in(part)))
        elif finding := unknown_classes(counts, target, rows_in(part)):
            yield finding
    return None

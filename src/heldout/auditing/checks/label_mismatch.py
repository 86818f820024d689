"""Held-out labels that are spelt, coded or scaled unlike the training labels."""

from collections.abc import Iterator

import numpy as np

from heldout.auditing.columns import draw
from heldout.auditing.comparing.comparison import amount_findings
from heldout.auditing.comparing.labels import unknown_classes
from heldout.auditing.costs.pricing import Bench, price
from heldout.auditing.evidence import rows_in
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.results import Finding
from heldout.parts import Part
from heldout.phrases import say

_MOST_ROWS = 2000
_FEWEST_ROWS = 30
_LEAF = 20
_UPSIDE_DOWN = 0.3
_SURELY_BETTER_SWAPPED = 0.3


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
        elif target.task == "binary" and subject.labelled(part):
            yield from _swapped(inquiry, part, target.name)
    return None


def _swapped(inquiry: Inquiry, part: Part, name: str) -> Iterator[Finding]:
    """The two classes have each other's names, so that a model does far worse than chance."""
    known, new = draw(inquiry.labelled(Part.TRAIN), _MOST_ROWS), inquiry.labelled(part)
    if inquiry.why_no_model or min(len(known), len(new)) < _FEWEST_ROWS:
        return
    sample = inquiry.sample_of(np.concatenate([known, draw(new, _MOST_ROWS // 2)]))
    train, held = np.split(np.arange(len(sample)), [len(known)])
    predicted = Bench.of(sample, [(train, held)], inquiry.strongest()).predict(leaf=_LEAF)
    cost = price(sample, held, 1 - predicted, predicted)
    if cost is None or cost.without > _UPSIDE_DOWN or (cost.low or 0) < _SURELY_BETTER_SWAPPED:
        return
    # Few groups, or a later time, can turn a relation round by themselves.
    blocking = not inquiry.keys and inquiry.subject.roles.time is None
    yield Finding(
        code="label-mismatch",
        blocking=blocking,
        question=not blocking,
        message=say(
            "The two classes seem to be swapped in the {rows}: a quick model's ROC AUC there is "
            "{auc}, where 0.5 is chance.",
            rows=rows_in(part),
            auc=cost.without,
        ),
        fix=say("Check that each label means the same in every file."),
        columns=(name,),
    )

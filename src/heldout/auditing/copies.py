"""Turn pairs of copied rows into a priced finding, for exact copies and near ones alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from heldout import shell
from heldout.auditing.columns import draw
from heldout.auditing.costs.pricing import Bench, caveat, cost_facts, price
from heldout.auditing.costs.sample import Sample
from heldout.auditing.evidence import example, percent, rows_in, sentences
from heldout.auditing.inquiry import SAMPLE_ROWS, Inquiry
from heldout.auditing.results import MOST_ROWS, Code, Cost, Finding, Row
from heldout.auditing.subject import Subject
from heldout.numeric import Positions
from heldout.parts import Part
from heldout.phrases import Phrase, say
from heldout.similarity.pairs import Pairs, across, clusters
from heldout.splitting.outcome import has_label

_MOST_HELD = 2000
_FEWEST_ROWS = 10
_EXAMPLES = 4
# Without a fair price, so large a share of copies is taken for a fault.
_PLAINLY_MANY = 0.05


@dataclass(frozen=True)
class Copies:
    """Each of `rows`, in the later part, repeats the one of `twins` in the earlier part."""

    early: Part
    late: Part
    twins: Positions
    rows: Positions


def crossing(subject: Subject, links: Pairs) -> list[Copies]:
    """For every two parts, the rows that these links join across them."""
    place = subject.present.index
    return [
        Copies(early, late, *across(links, subject.sizes, place(early), place(late)))
        for early, late in subject.pairs
    ]


def copies_finding(inquiry: Inquiry, code: Code, found: Sequence[Copies]) -> Finding | None:
    subject = inquiry.subject
    found = sorted((one for one in found if len(one.rows)), key=lambda one: -_share(subject, one))
    if not found:
        return None
    worst = found[0]
    cost = None if inquiry.why_no_model else _cost(inquiry, found)
    across_sources = subject.two_sources and any(one.late == Part.TEST for one in found)
    certain = across_sources and code == "duplicate-rows"
    # A network learns a picture by heart far better than a model of thumbnails does.
    unpriced = cost is None or subject.image_column is not None
    matters = (cost is not None and cost.material) or (
        unpriced and _share(subject, worst) >= _PLAINLY_MANY
    )
    listed = np.concatenate([subject.rows(one.late)[one.rows] for one in found])
    return Finding(
        code=code,
        blocking=certain or matters,
        message=_message(inquiry, code, found, cost),
        fix=_fix(inquiry),
        fix_is_option=not subject.two_sources,
        rows=_rows(subject, found)[:MOST_ROWS],
        row_count=len(np.unique(listed)),
        cost=cost,
        caveat=caveat(cost, say("that have no copy among the training rows")),
        examples=tuple(
            (
                example(subject, worst.early, int(twin), subject.features),
                example(subject, worst.late, int(row), subject.features),
            )
            for twin, row in zip(worst.twins[:_EXAMPLES], worst.rows, strict=False)
        ),
    )


def _fix(inquiry: Inquiry) -> Phrase:
    if inquiry.subject.two_sources:
        return say(
            "Take the listed rows out of their file, or pool both files with heldout resplit."
        )
    dropping = shell.option("--drop", inquiry.serials)
    return say("{options}", options=f"--near-duplicates {dropping}".strip())


def _count(subject: Subject, code: Code, one: Copies) -> Phrase:
    facts = {
        "count": len(one.rows),
        "total": len(subject.parts[one.late]),
        "late": rows_in(one.late),
        "share": percent(_share(subject, one)),
        "early": rows_in(one.early),
    }
    if code == "duplicate-rows":
        return say("{count} of {total} {late} ({share}) are copies of {early}.", **facts)
    return say("{count} of {total} {late} ({share}) nearly repeat {early}.", **facts)


def _message(inquiry: Inquiry, code: Code, found: Sequence[Copies], cost: Cost | None) -> Phrase:
    message = sentences(*(_count(inquiry.subject, code, one) for one in found))
    if conflicts := sum(_conflicts(inquiry, one) for one in found):
        message = say(
            "{finding} In {count} of these pairs the labels disagree.",
            finding=message,
            count=conflicts,
        )
    if cost is None:
        return message
    return say(
        "{finding} A quick model's {metric} is {leaky} when it has seen the twins, and {mended} "
        "when it has not.",
        finding=message,
        **cost_facts(cost),
    )


def _conflicts(inquiry: Inquiry, one: Copies) -> int:
    if inquiry.target is None:
        return 0
    theirs = inquiry.labels[inquiry.subject.rows(one.early)[one.twins]]
    ours = inquiry.labels[inquiry.subject.rows(one.late)[one.rows]]
    return int((has_label(theirs) & has_label(ours) & (theirs != ours)).sum())


def _rows(subject: Subject, found: Sequence[Copies]) -> tuple[Row, ...]:
    rows: dict[tuple[Part, int], Row] = {}
    for one in sorted(found, key=lambda one: (one.late != Part.TEST, one.early)):
        order = np.argsort(one.rows)[:MOST_ROWS]
        numbers = subject.numbers(one.late, one.rows[order])
        for number, twin in zip(numbers, subject.numbers(one.early, one.twins[order]), strict=True):
            rows.setdefault(
                (one.late, number), Row(str(one.late), number, Row(str(one.early), twin))
            )
    return tuple(rows.values())


def _share(subject: Subject, one: Copies) -> float:
    return len(one.rows) / len(subject.parts[one.late])


def _cost(inquiry: Inquiry, found: Sequence[Copies]) -> Cost | None:
    """On the pairs themselves where their labels may be read, or else on a likeness of them."""
    subject, worst = inquiry.subject, found[0]
    for one in found:
        typical = _share(subject, one) >= _share(subject, worst) / 2
        if typical and (cost := _cost_as_found(inquiry, one)):
            return cost
    inquiry.note_sampling(
        say("the copies' labels cannot be read, so the cost is of as many planted ones.")
    )
    return _cost_if_planted(inquiry, _share(subject, worst))


def _cost_as_found(inquiry: Inquiry, one: Copies) -> Cost | None:
    subject, early = inquiry.subject, inquiry.labelled(one.early)
    held = draw(inquiry.labelled(one.late), _MOST_HELD)
    is_held = np.isin(subject.rows(one.late)[one.rows], held)
    twins = np.intersect1d(subject.rows(one.early)[one.twins[is_held]], early)
    others = draw(early[~np.isin(early, twins)], SAMPLE_ROWS - _MOST_HELD)
    if min(len(others), len(held)) < _FEWEST_ROWS:
        return None
    if len(twins) + len(others) < len(early) or len(held) < len(subject.parts[one.late]) / 2:
        inquiry.note_sampling(say("every row was compared, and the cost is from a sample."))
    rows = np.concatenate([twins, others, held])
    # A twin may have further copies among the training rows, which must go with it.
    cluster = clusters(inquiry.near_copies, len(subject.frame))
    copied = np.isin(cluster[rows], cluster[twins])
    fitted, scored = np.split(np.arange(len(rows)), [len(rows) - len(held)])
    sample = inquiry.sample_of(rows)
    return _priced(inquiry, sample, fitted, fitted[~copied[fitted]], scored, copied[scored])


def _cost_if_planted(inquiry: Inquiry, share: float) -> Cost | None:
    sample = inquiry.sample()
    if not sample.folds:
        return None
    train, held = sample.folds[0]
    planted = draw(held, max(1, round(share * len(held))))
    return _priced(inquiry, sample, np.r_[train, planted], train, held, np.isin(held, planted))


def _priced(
    inquiry: Inquiry,
    sample: Sample,
    leaky: Positions,
    clean: Positions,
    held: Positions,
    copied: NDArray[np.bool_],
) -> Cost | None:
    """`leaky` and `clean` are the rows to fit. `copied` marks those of `held` that have a twin."""
    if len(clean) < _FEWEST_ROWS:
        return None
    bench = Bench.of(sample, [(leaky, held), (clean, held)], inquiry.strongest(), memorise=True)
    seen, unseen = np.split(bench.predict(), 2)
    # On the other rows, two fits differ by chance alone, which would only blur the price.
    seen[~copied] = unseen[~copied]
    return price(sample, held, seen, unseen)

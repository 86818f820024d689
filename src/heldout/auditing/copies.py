"""Turn pairs of copied rows into a priced finding, for exact copies and near ones alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.auditing.evidence import draw, example, option, percent
from heldout.auditing.inquiry import SAMPLE_ROWS, Inquiry, rows_in
from heldout.auditing.labels import has_label
from heldout.auditing.pricing import Bench, caveat, metric_name, price, strongest
from heldout.auditing.results import MOST_ROWS, Code, Cost, Finding, Row
from heldout.auditing.sample import Sample
from heldout.auditing.subject import Positions, Subject
from heldout.parts import Part
from heldout.phrases import Phrase, say
from heldout.similarity.links import near_links
from heldout.similarity.pairs import clusters
from heldout.tables.names import cols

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
    rows = _rows(subject, found)
    return Finding(
        code=code,
        blocking=certain or matters,
        message=_message(inquiry, code, found, cost),
        fix=_fix(inquiry),
        fix_is_option=not subject.two_sources,
        rows=rows[:MOST_ROWS],
        row_count=sum(len(np.unique(np.concatenate(each))) for each in _by_part(found).values()),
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
    return say(
        "{options}", options=f"--near-duplicates {option('--drop', inquiry.serials)}".strip()
    )


def _message(inquiry: Inquiry, code: Code, found: Sequence[Copies], cost: Cost | None) -> Phrase:
    subject, message = inquiry.subject, None
    for one in found:
        facts = {
            "count": len(one.rows),
            "total": len(subject.parts[one.late]),
            "late": rows_in(one.late),
            "share": percent(_share(subject, one)),
            "early": rows_in(one.early),
        }
        if code == "duplicate-rows":
            sentence = say("{count} of {total} {late} ({share}) are copies of {early}.", **facts)
        else:
            sentence = say("{count} of {total} {late} ({share}) nearly repeat {early}.", **facts)
        message = (
            sentence
            if message is None
            else say("{finding} {advice}", finding=message, advice=sentence)
        )
    assert message is not None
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
        metric=metric_name(cost),
        leaky=cost.with_leak,
        mended=cost.without,
    )


def _conflicts(inquiry: Inquiry, one: Copies) -> int:
    if inquiry.target is None or not all(map(inquiry.subject.labelled, (one.early, one.late))):
        return 0
    theirs, ours = inquiry.labels(one.early)[one.twins], inquiry.labels(one.late)[one.rows]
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


def _by_part(found: Sequence[Copies]) -> dict[Part, list[Positions]]:
    return {one.late: [same.rows for same in found if same.late == one.late] for one in found}


def _share(subject: Subject, one: Copies) -> float:
    return len(one.rows) / len(subject.parts[one.late])


def _cost(inquiry: Inquiry, found: Sequence[Copies]) -> Cost | None:
    """On the pairs themselves where their labels may be read, or else on a likeness of them."""
    subject, worst = inquiry.subject, found[0]
    for one in found:
        readable = subject.labelled(one.early) and subject.labelled(one.late)
        typical = _share(subject, one) >= _share(subject, worst) / 2
        if readable and typical and (cost := _cost_as_found(inquiry, one)):
            return cost
    inquiry.note_sampling(
        say("the copies' labels cannot be read, so the cost is of as many planted ones.")
    )
    return _cost_if_planted(inquiry, _share(subject, worst))


def _cost_as_found(inquiry: Inquiry, one: Copies) -> Cost | None:
    subject = inquiry.subject
    early_labels, late_labels = inquiry.labels(one.early), inquiry.labels(one.late)
    held = np.flatnonzero(has_label(late_labels))
    held = held[draw(len(held), _MOST_HELD)]
    known = has_label(early_labels)
    twins = np.unique(one.twins[np.isin(one.rows, held)])
    twins = twins[known[twins]]
    others = np.setdiff1d(np.flatnonzero(known), twins)
    if len(others) > SAMPLE_ROWS - _MOST_HELD or len(held) < len(late_labels) / 2:
        inquiry.note_sampling(say("every row was compared, and the cost is from a sample."))
    train = np.concatenate([twins, others[draw(len(others), SAMPLE_ROWS - _MOST_HELD)]])
    if min(len(train) - len(twins), len(held)) < _FEWEST_ROWS:
        return None
    frame = pl.concat([subject.shared(one.early)[train], subject.shared(one.late)[held]])
    sample = inquiry.sample_of(frame, np.concatenate([early_labels[train], late_labels[held]]))
    # A twin may have further copies among the training rows, which must go with it.
    alike = _clusters(inquiry, frame)
    copied = np.isin(alike, alike[: len(twins)])
    copied[len(train) :] |= np.isin(held, one.rows)
    fitted, scored = np.arange(len(train)), np.arange(len(train), len(frame))
    return _priced(inquiry, sample, fitted, fitted[~copied[fitted]], scored, copied[scored])


def _clusters(inquiry: Inquiry, frame: pl.DataFrame) -> Positions:
    subject = inquiry.subject
    links = near_links(frame.select(cols(inquiry.content)), subject.image_column)
    return clusters(links, len(frame))


def _cost_if_planted(inquiry: Inquiry, share: float) -> Cost | None:
    sample = inquiry.sample()
    if not (folds := sample.folds()):
        return None
    train, held = folds[0]
    planted = held[draw(len(held), max(1, round(share * len(held))))]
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
    names = strongest(sample, inquiry.usable(sample))
    both = Bench.of(sample, [(leaky, held), (clean, held)], names, memorise=True).predict()
    seen, unseen = np.split(both, 2)
    # On the other rows, two fits differ by chance alone, which would only blur the price.
    seen[~copied] = unseen[~copied]
    return price(sample, held, seen, unseen)

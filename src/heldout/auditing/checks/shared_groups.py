"""Rows of one patient, customer or place on both sides of a cut, declared or not."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from heldout.auditing.costs.pricing import caveat, cost_facts
from heldout.auditing.costs.sample import Sample
from heldout.auditing.evidence import example, percent, role_fix, rows_in, rows_of, sentences
from heldout.auditing.groups.candidates import Candidate
from heldout.auditing.groups.costs import cost_of_sharing
from heldout.auditing.groups.keys import Key, key_codes, key_hashes
from heldout.auditing.groups.search import search_groups
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.results import Cost, Example, Finding
from heldout.auditing.subject import Subject
from heldout.numeric import Positions
from heldout.parts import Part
from heldout.phrases import Phrase, say
from heldout.splitting.rows.codes import connect

_MOST_PRICED = 3
_COST_OF_A_PAIR = 0.05
_LARGEST_SHARE = 0.4
_LEAST_SHARED = 0.02


class _Crossing(NamedTuple):
    """The `rows` of the later part, and their `share` of it, whose group is in the earlier one."""

    early: Part
    late: Part
    rows: Positions
    share: float


def check(inquiry: Inquiry) -> Iterator[Finding]:
    subject = inquiry.subject
    if not subject.roles.known_groups:
        yield from filter(None, (_declared(inquiry, key) for key in subject.roles.groups))
    if subject.image_column is not None:
        return
    if inquiry.why_no_model:
        inquiry.skip(
            say("undeclared groups were not sought: {reason}", reason=inquiry.why_no_model)
        )
    else:
        yield from _undeclared(inquiry)


def _declared(inquiry: Inquiry, key: Key) -> Finding | None:
    subject = inquiry.subject
    crossings = _crossings(subject, key)
    if not crossings:
        return None
    early, late, rows, _ = worst = max(crossings, key=lambda one: (len(one.rows), one.late))
    listed = {
        part: np.unique(np.concatenate([one.rows for one in crossings if one.late == part]))
        for part in dict.fromkeys(one.late for one in crossings)
    }
    cost = None if inquiry.why_no_model else cost_of_sharing(inquiry, inquiry.sample(key), key)
    message = say(
        "{count} of {total} {late} belong to a group of {key} that is among the {early} too.",
        count=len(rows),
        total=len(subject.parts[late]),
        late=rows_in(late),
        key=repr("+".join(key)),
        early=rows_in(early),
    )
    advice = say("If the model will only ever meet these same groups, say so with --known-groups.")
    return Finding(
        code="shared-groups",
        blocking=True,
        message=_with_cost(message, cost, advice),
        fix=say(
            "Take the shared groups out of one file, or put the files together and split again."
        ),
        columns=key,
        rows=tuple(row for part, at in listed.items() for row in rows_of(subject, part, at)),
        row_count=sum(map(len, listed.values())),
        cost=cost,
        caveat=caveat(cost, say("from new groups of {key}", key=repr("+".join(key)))),
        examples=_examples(subject, key, worst),
    )


def _undeclared(inquiry: Inquiry) -> Iterator[Finding]:
    """The first candidate that costs something. Most others are the same rows by another name."""
    priced = 0
    for candidate in search_groups(inquiry):
        key = candidate.key
        crossings = [one for one in _crossings(inquiry.subject, key) if one.early == Part.TRAIN]
        crossing = max(crossings, key=lambda one: (one.share, one.late), default=None)
        if crossing is None or crossing.share < _LEAST_SHARED:
            continue
        if not _could_be_kept_apart(sample := inquiry.sample(key), key):
            continue
        cost = cost_of_sharing(inquiry, sample, key, candidate)
        if cost is not None and _convincing(candidate, cost):
            yield _discovered(inquiry, candidate, crossing, cost)
            return
        if (priced := priced + 1) == _MOST_PRICED:
            return


def _convincing(candidate: Candidate, cost: Cost) -> bool:
    """The best of a hundred pairs of columns must cost more than one column need."""
    one_of_many = len(candidate.key) > 1 and not candidate.is_a_place
    return cost.material and (not one_of_many or cost.with_leak - cost.without >= _COST_OF_A_PAIR)


def _could_be_kept_apart(sample: Sample, key: Key) -> bool:
    """Whether this key would change the sets of rows that stay together, yet not join them all."""
    ties = sample.structure.ties()
    if ties is None:
        return True
    sizes = np.bincount(connect([ties, key_codes(sample.frame, key)]))  # type: ignore[arg-type]
    coarser = np.count_nonzero(sizes) < 0.95 * len(np.unique(ties))
    return bool(coarser and sizes.max() <= _LARGEST_SHARE * len(sample))


def _discovered(inquiry: Inquiry, candidate: Candidate, crossing: _Crossing, cost: Cost) -> Finding:
    subject, key = inquiry.subject, candidate.key
    _, late, rows, share = crossing
    name = "+".join(key)
    message = say(
        "{key} looks like a group, and {share} of the {late} share theirs with training rows.",
        key=repr(name),
        share=percent(share),
        late=rows_in(late),
    )
    advice = say(
        "Will the model meet new ones? Then keep them apart. If it will only meet the same ones "
        "again, add --known-groups as well."
    )
    # A forecast is usually for the same shops or customers.
    blocking = not candidate.could_be_a_category and subject.roles.time is None
    fix, fix_is_option = role_fix(subject, "--group", key)
    return Finding(
        code="shared-groups",
        blocking=blocking,
        question=not blocking,
        message=_with_cost(message, cost, advice),
        fix=fix,
        fix_is_option=fix_is_option,
        columns=key,
        rows=rows_of(subject, late, rows),
        row_count=len(rows),
        cost=cost,
        caveat=caveat(cost, say("from new groups of {key}", key=repr(name))),
        examples=_examples(subject, key, crossing),
    )


def _with_cost(message: Phrase, cost: Cost | None, advice: Phrase) -> Phrase:
    if cost is not None:
        message = say(
            "{finding} A quick model's {metric} is {leaky} with groups shared, and {mended} with "
            "groups apart.",
            finding=message,
            **cost_facts(cost),
        )
    return sentences(message, advice)


def _crossings(subject: Subject, key: Key) -> list[_Crossing]:
    """For every two parts that share a group, the rows of the later one that do."""
    hashes = {part: pl.Series(key_hashes(subject.parts[part], key)) for part in subject.present}
    crossings = []
    for early, late in subject.pairs:
        shared = hashes[late].is_in(hashes[early].implode()) & (hashes[late] != 0)
        if len(rows := np.flatnonzero(shared.to_numpy())):
            crossings.append(_Crossing(early, late, rows, len(rows) / len(shared)))
    return crossings


def _examples(subject: Subject, key: Key, crossing: _Crossing) -> tuple[tuple[Example, ...], ...]:
    early, late, rows, _ = crossing
    columns = list(dict.fromkeys([*key, *subject.features]))
    first = key_hashes(subject.parts[late][rows[:1]], key)[0]
    fellow = int((key_hashes(subject.parts[early], key) == first).argmax())
    return (
        (example(subject, early, fellow, columns), example(subject, late, int(rows[0]), columns)),
    )

"""Training rows from the future of the rows that they are scored on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from heldout.auditing.columns import at_most, column
from heldout.auditing.costs.pricing import caveat, cost_facts
from heldout.auditing.evidence import example, percent, role_fix, rows_in, rows_of
from heldout.auditing.inquiry import SAMPLE_ROWS, Inquiry
from heldout.auditing.results import Cost, Finding
from heldout.auditing.subject import Subject
from heldout.auditing.times.periods import as_moments, is_bare_year, is_calendar, is_period
from heldout.auditing.times.time_costs import EDGE, cost_of_disorder
from heldout.parts import Part
from heldout.phrases import Phrase, say
from heldout.splitting.rows.structure import Structure
from heldout.splitting.rows.times import check_times, with_times
from heldout.tables.labels import label_text

_MOST_CANDIDATES = 3
_IN_ORDER = 0.002
_BACKWARDS = 0.99
# In a small table, a cost that comes to fewer rows than this hangs on where the cuts fall.
_FEWEST_ROWS_GAINED = 20


def check(inquiry: Inquiry) -> Iterator[Finding]:
    subject = inquiry.subject
    if subject.roles.time is not None:
        yield from _declared(inquiry, subject.roles.time)
        return
    train = at_most(subject.parts[Part.TRAIN], SAMPLE_ROWS)
    periods = {name: column(train, name) for name in subject.columns if is_period(train, name)}
    ordered = sorted(
        periods, key=lambda at: (not is_calendar(periods[at]), -periods[at].n_unique())
    )
    mixtures = [_Mixture.of(subject, name, periods[name]) for name in ordered if subject.held_out]
    # A table has one order in time, however many columns tell it.
    if all(mixture.depth >= _IN_ORDER for mixture in mixtures):
        found = filter(None, (_undeclared(inquiry, one) for one in mixtures[:_MOST_CANDIDATES]))
        yield from sorted(found, key=lambda one: (not one.blocking, not one.question))[:1]


def _declared(inquiry: Inquiry, name: str) -> Iterator[Finding]:
    subject = inquiry.subject
    timed = {part: _timed(subject, part, name) for part in subject.present}
    first = {part: column(subject.parts[part], name).sort().head(1) for part in subject.present}
    crossings = [
        (early, late, np.flatnonzero(timed[early].settled() >= first[late].to_physical()[0]))
        for early, late in subject.pairs
        if late != Part.TRAIN_DEV
    ]
    if not any(len(rows) for _, _, rows in crossings):
        return
    early, late, rows = max(crossings, key=lambda crossing: len(crossing[2]))
    times = column(subject.parts[early], name)
    facts = {
        "count": len(rows),
        "early": rows_in(early),
        "late": rows_in(late),
        "column": repr(name),
        "start": label_text(first[late])[0],
    }
    if (times >= first[late]).any():
        message = say(
            "{count} {early} are not earlier than the first of the {late} ({column} {start}), so "
            "the model has seen the future. Every cut must follow time.",
            **facts,
        )
    else:
        message = say(
            "The labels of {count} {early} are not yet known when the {late} begin ({column} "
            "{start}). Rows whose label window crosses a cut must be left out.",
            **facts,
        )
    late_share = len(rows) / len(times)
    cost = cost_of_disorder(inquiry, name, late_share)
    yield Finding(
        code="time-order",
        blocking=True,
        message=_with_cost(message, cost, mixed=late_share > EDGE),
        fix=say("Put the files together, and split them again with the same options."),
        columns=(name,),
        rows=rows_of(subject, early, rows),
        row_count=len(rows),
        cost=cost,
        caveat=caveat(cost, say("when the training rows come before them in time")),
        examples=((example(subject, early, times.arg_max() or 0, [name]),),),
    )


def _timed(subject: Subject, part: Part, name: str) -> Structure:
    frame, roles = subject.parts[part], subject.roles
    check_times(column(frame, name), name)
    known = column(frame, str(roles.label_time)) if roles.label_time in frame.columns else None
    return with_times(Structure.plain(len(frame)), column(frame, name), known, roles.horizon, None)


@dataclass(frozen=True)
class _Mixture:
    """`depth` is the share of training rows that are later than an average row of `part`.

    It is 0 for a split by time, and 0.5 for one at random.
    """

    name: str
    values: pl.Series
    part: Part
    depth: float

    @classmethod
    def of(cls, subject: Subject, name: str, values: pl.Series) -> "_Mixture":
        train, depths = np.sort(as_moments(values)), {}
        train = train[~np.isnan(train)]
        for part in reversed(subject.held_out):
            held = as_moments(column(subject.parts[part], name))
            earlier = np.searchsorted(train, held[~np.isnan(held)], "right")
            depths[part] = float(1 - earlier.mean() / len(train)) if len(earlier) else 0.0
        part = max(depths, key=depths.__getitem__)
        return cls(name, values, part, depths[part])


def _undeclared(inquiry: Inquiry, mixture: _Mixture) -> Finding | None:
    values, name = mixture.values, mixture.name
    late_share, backwards = 2 * mixture.depth, mixture.depth >= _BACKWARDS
    cost = cost_of_disorder(inquiry, name, late_share, backwards)
    material = cost is not None and cost.material
    if not material and not is_calendar(values):
        return None
    message = say(
        "{column} looks like a time, and the {held} are not the latest: {share} of the training "
        "rows come after a typical one.",
        column=repr(name),
        share=percent(mixture.depth),
        held=rows_in(mixture.part),
    )
    message = _with_cost(message, cost, mixed=late_share > EDGE and not backwards)
    gained = (cost.with_leak - cost.without) * len(inquiry.pool) if cost and material else 0
    blocking = gained >= _FEWEST_ROWS_GAINED and not backwards and not is_bare_year(values)
    fix, fix_is_option = role_fix(inquiry.subject, "--time", [name])
    if values.dtype == pl.String:
        fix = say("Write the periods as dates or as numbers, and name the column with --time.")
    return Finding(
        code="time-order",
        blocking=blocking,
        question=not blocking and (material or backwards or cost is None),
        message=say(
            "{finding} Will the model predict later rows? Then split by time.", finding=message
        ),
        fix=fix,
        fix_is_option=fix_is_option and values.dtype != pl.String,
        columns=(name,),
        cost=cost,
        caveat=caveat(cost, say("if it must predict later values of {column}", column=repr(name))),
    )


def _with_cost(message: Phrase, cost: Cost | None, mixed: bool) -> Phrase:
    if cost is None:
        return message
    if mixed:
        return say(
            "{finding} A quick model's {metric} is {leaky} in periods that it has seen, and "
            "{mended} across a cut in time.",
            finding=message,
            **cost_facts(cost),
        )
    return say(
        "{finding} A quick model's {metric} is {leaky} when it has seen the future, and {mended} "
        "when it has seen only the past.",
        finding=message,
        **cost_facts(cost),
    )

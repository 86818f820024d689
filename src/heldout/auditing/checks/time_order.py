"""Training rows from the future of the rows that they are scored on."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from heldout.auditing.distances import as_floats
from heldout.auditing.evidence import at_most, example, option, percent, rows_of
from heldout.auditing.inquiry import SAMPLE_ROWS, Inquiry, rows_in
from heldout.auditing.periods import as_moments, is_calendar, is_period
from heldout.auditing.pricing import caveat, metric_name
from heldout.auditing.results import Finding
from heldout.auditing.subject import Subject
from heldout.auditing.time_costs import cost_backwards, cost_of_edge, cost_of_mixing
from heldout.parts import Part
from heldout.phrases import say
from heldout.splitting.structure import Structure
from heldout.splitting.times import check_times, with_times
from heldout.tables.labels import label_text

_MOST_CANDIDATES = 3
_OVERLAP = 0.02
# Up to this share of late rows is a ragged cut. More is a mixture.
_EDGE = 0.2


def check(inquiry: Inquiry) -> Iterator[Finding]:
    subject = inquiry.subject
    if subject.roles.time is not None:
        yield from _declared(inquiry, subject.roles.time)
        return
    train = at_most(subject.shared(Part.TRAIN), SAMPLE_ROWS)
    periods = [values for values in train.iter_columns() if is_period(values)]
    periods.sort(key=lambda values: (not is_calendar(values), -values.n_unique()))
    found = [_undeclared(inquiry, values) for values in periods[:_MOST_CANDIDATES]]
    # A table has one order in time, however many columns tell it.
    yield from sorted(filter(None, found), key=lambda one: (not one.blocking, not one.caveat))[:1]


def _declared(inquiry: Inquiry, name: str) -> Iterator[Finding]:
    subject = inquiry.subject
    timed = {part: _timed(subject, part, name) for part in subject.present}
    first = {part: subject.parts[part][name].sort().head(1) for part in subject.present}
    crossings = [
        (early, late, np.flatnonzero(timed[early].settled() >= first[late].to_physical()[0]))
        for early, late in subject.pairs
        if late != Part.TRAIN_DEV
    ]
    if not any(len(rows) for _, _, rows in crossings):
        return
    early, late, rows = max(crossings, key=lambda crossing: len(crossing[2]))
    times = subject.parts[early][name]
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
    share = len(rows) / len(times)
    cost = cost_of_mixing(inquiry, name) if share > _EDGE else cost_of_edge(inquiry, name, share)
    yield Finding(
        code="time-order",
        blocking=True,
        message=message,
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
    check_times(frame[name], name)
    known = frame.get_column(roles.label_time, default=None) if roles.label_time else None
    return with_times(Structure.plain(len(frame)), frame[name], known, roles.horizon, None)


def _undeclared(inquiry: Inquiry, values: pl.Series) -> Finding | None:
    subject, name = inquiry.subject, values.name
    if not subject.held_out:
        return None
    train = as_floats(as_moments(subject.parts[Part.TRAIN][name]))
    held = {part: as_floats(as_moments(subject.parts[part][name])) for part in subject.held_out}
    later = {part: np.flatnonzero(train > np.fmin.reduce(held[part])) for part in held}
    part = max(later, key=lambda part: (len(later[part]), part))
    if (share := len(later[part]) / len(train)) < _OVERLAP:
        return None
    backwards = bool(np.nanmin(train) >= np.nanmax(held[part]))
    cost = cost_backwards(inquiry, name) if backwards else cost_of_mixing(inquiry, name)
    material = cost is not None and cost.material
    # A bare year may be a car's or a building's, unless the file is in its order.
    surely_time = is_calendar(values) or _in_file_order(values) or not _is_year(values)
    if not material and not is_calendar(values):
        return None
    message = say(
        "{column} looks like a time, and {share} of the training rows are later than the first of "
        "the {held}.",
        column=repr(name),
        share=percent(share),
        held=rows_in(part),
    )
    if cost is not None:
        message = say(
            "{finding} A quick model's {metric} is {leaky} when it has seen the future, and "
            "{mended} when it has seen only the past.",
            finding=message,
            metric=metric_name(cost),
            leaky=cost.with_leak,
            mended=cost.without,
        )
    blocking = material and surely_time and not backwards
    as_option = values.dtype != pl.String
    return Finding(
        code="time-order",
        blocking=blocking,
        question=not blocking and (material or backwards or cost is None),
        message=say(
            "{finding} Will the model predict later rows? Then split by time.", finding=message
        ),
        fix=option("--time", [name])
        if as_option
        else say("Write the periods as dates or as numbers, and name the column with --time."),
        fix_is_option=as_option,
        columns=(name,),
        cost=cost,
        caveat=caveat(cost, say("if it must predict later values of {column}", column=repr(name))),
    )


def _is_year(values: pl.Series) -> bool:
    numbers = as_floats(values.drop_nulls())
    return bool(numbers.min() >= 1900 and numbers.max() <= 2100 and (numbers % 1 == 0).all())


def _in_file_order(values: pl.Series) -> bool:
    return values.drop_nulls().is_sorted() or values.drop_nulls().is_sorted(descending=True)

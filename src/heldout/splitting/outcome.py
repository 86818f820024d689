"""A holdout of rows with labels, some of them missing, and what a person should know about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import polars as pl

from heldout.errors import listed
from heldout.numeric import Array, Mask
from heldout.parts import Part
from heldout.phrases import Phrase, say
from heldout.scoring.margins import Outlook
from heldout.scoring.results import Margin
from heldout.splitting.holdout import Assignment, assign_parts
from heldout.splitting.options import SplitOptions
from heldout.splitting.rows.codes import Codes, Counts, PartCodes, set_count, set_sizes, span
from heldout.splitting.rows.strata import cross_tally, no_strata, strata_of
from heldout.splitting.rows.structure import Structure
from heldout.tables.coding import tally
from heldout.tables.target import Target

_MISSED_BY = 0.02


@dataclass(frozen=True)
class Outcome:
    """`why` says why the sizes were chosen, and `margin` what they buy (None with no target)."""

    target: Target | None
    parts: PartCodes
    why: Phrase
    margin: Margin | None
    notes: list[Phrase]


def split_rows(
    structure: Structure,
    labels: Array | None,
    target: Target | None,
    stratify: Sequence[pl.Series],
    options: SplitOptions,
    not_for_test: Codes | None = None,
) -> Outcome:
    """Split rows by their encoded labels. Those without one are pending."""
    if labels is not None and not (known := has_label(labels)).all():
        outcome = split_rows(
            structure.take(known),
            labels[known],
            target,
            [column.filter(known) for column in stratify],
            options,
            None if not_for_test is None else not_for_test[known],
        )
        parts = np.full(len(known), Part.PENDING, np.uint8)
        parts[known] = outcome.parts
        note = say("Rows without a label are pending: {rows}.", rows=int((~known).sum()))
        return replace(outcome, parts=parts, notes=[*outcome.notes, note])

    classes = labels if target is not None and target.classes else None
    rarest = None
    if classes is not None and options.sizes is None:
        counts = tally(classes, span(classes))
        rarest = int(counts[counts > 0].min(initial=len(classes)))
    stratified = structure.time is None and (labels is not None or len(stratify) > 0)
    strata = strata_of(labels, target, stratify) if stratified else no_strata(len(structure))
    assignment = assign_parts(structure, strata, options, rarest=rarest, not_for_test=not_for_test)
    outcome = _explained(assignment, structure, classes, target)
    if len(stratify) and not stratified:
        outcome.notes.append(say("Time alone orders the parts, so nothing is stratified."))
    return outcome


def has_label(labels: Array) -> Mask:
    return ~np.isnan(labels) if labels.dtype.kind == "f" else labels >= 0


def _explained(
    assignment: Assignment, structure: Structure, classes: Codes | None, target: Target | None
) -> Outcome:
    parts = assignment.parts
    names = target.classes if target else ()
    classes = no_strata(len(parts)) if classes is None else classes
    table = cross_tally(classes, parts, (max(span(classes), len(names)), len(Part)))
    sizes = table.sum(axis=0)
    if foreign := int(table[len(names) :].sum()) if names else 0:
        # Counts by class would mislead: the second source probably spells its classes otherwise.
        table, names = table[:0], ()
    notes = [*_class_notes(table, names), *_size_notes(assignment, structure, sizes)]
    if foreign:
        notes.append(say("Rows with a class that the first source lacks: {rows}.", rows=foreign))
    margin = None
    if target is not None:
        groups = None if structure.groups is None else structure.groups[parts == Part.TEST.value]
        rows, counts = int(sizes[Part.TEST]), table[: len(names), Part.TEST].tolist()
        units = None if groups is None else set_count(groups)
        margin = Outlook(target, rows, counts, units, structure.time is not None).margin()
    return Outcome(target, parts, assignment.why, margin, notes)


def _class_notes(table: Counts, names: Sequence[str]) -> Iterator[Phrase]:
    table = table[: len(names)]
    trained, tested = table[:, Part.TRAIN] > 0, table[:, Part.TEST] > 0
    if untrained := list(compress(names, ~trained & table.any(axis=1))):
        yield say("No training row has the class {names}.", names=listed(untrained))
    if lone := list(compress(names, trained & (table.sum(axis=1) == 1))):
        yield say("The class {names} has a single row, which trains.", names=listed(lone))
    if rare := list(compress(names, ~tested & (table.sum(axis=1) > 1))):
        yield say("No test row has the class {names}.", names=listed(rare))


def _size_notes(assignment: Assignment, structure: Structure, sizes: Counts) -> Iterator[Phrase]:
    parts, purged = assignment.parts, int(sizes[Part.PURGED])
    if structure.copies is not None:
        sets = set_sizes(structure.copies)
        if copied := int(sets[sets > 1].sum()):
            yield say("{rows} rows have copies, and stay with them.", rows=copied)
    if purged:
        yield say(
            "Rows purged because their label, group or copies cross a cut in time: {rows}.",
            rows=purged,
        )
    kept, slack = 1 - purged / len(parts), max(1, _MISSED_BY * len(parts))
    planned = assignment.planned
    held = [part for part in planned if part != Part.TRAIN]
    if all(planned[p] * kept - slack <= sizes[p] <= planned[p] + slack for p in held):
        return
    aim = " / ".join(f"{size:,}" for size in planned.values())
    if structure.time is None and (ties := structure.ties()) is not None:
        yield say(
            "The sizes miss their aim of {aim} rows: groups and copies stay whole, and the "
            "largest has {largest} rows.",
            aim=aim,
            largest=int(set_sizes(ties).max()),
        )
    elif structure.time is not None:
        yield say(
            "The sizes miss their aim of {aim} rows: the times allow no nearer cuts.", aim=aim
        )

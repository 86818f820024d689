"""Search a table's columns, and pairs of them, for groups that nobody declared."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from heldout.auditing.columns import are_whole, as_floats, column, draw, standardised
from heldout.auditing.costs.sample import Sample, outcomes_of
from heldout.auditing.groups.candidates import Candidate
from heldout.auditing.groups.keys import dense_codes
from heldout.auditing.groups.traits import Traits, standard_ranks
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.names import COORDINATE, hints
from heldout.auditing.times.periods import as_moments
from heldout.numeric import Floats
from heldout.phrases import say
from heldout.tables.arrays import factorize

_SCREENED_ROWS = 20_000
_MOST_CLASSES = 5
_LEAST_FILLED = 0.7
_MOST_PAIRED = 14
_MOST_EXAMINED = 24
_LARGEST_SHARE_OF_A_PAIR = 0.1
# Where other columns vouch for a group, its target need only hint at it.
_STANDARD_ERRORS_OF_A_HINT = 2
_ABOUT_EQUAL = 0.03


def search_groups(inquiry: Inquiry) -> list[Candidate]:
    """Keys that may be groups, the likeliest first."""
    sample = _independent_rows(inquiry)
    frame, roles = sample.frame, inquiry.subject.roles
    declared = {name for key in roles.groups for name in key if len(key) == 1}
    timed = [found.columns[0] for found in inquiry.findings if found.code == "time-order"]
    besides = {roles.id, roles.time, roles.label_time, *declared, *timed}
    names = [name for name in frame.columns if name not in besides]
    outcomes = standardised(outcomes_of(sample.labels, sample.classes, _MOST_CLASSES))
    found = _find(frame, outcomes, names, inquiry.usable())
    # A key that the model does not read, and that no column gives away, cannot cost anything.
    found = [one for one in found if one.marked or one.named or one.key[0] in sample.features]
    clocks = [as_moments(column(frame, name)) for name in (*timed, roles.time) if name is not None]
    if any(one.code == "near-duplicates" and one.blocking for one in inquiry.findings):
        # Near-copies agree in any two columns, and in any rounded measurement.
        found = [one for one in found if len(one.key) == 1 and not one.measured]
    return [
        one
        for one in found
        if one.key not in roles.groups and not any(_is_a_stretch_of(one, at) for at in clocks)
    ]


def _independent_rows(inquiry: Inquiry) -> Sample:
    total = len(inquiry.pool)
    # Even groups of two rows then leave thousands of pairs in the sample.
    sample = inquiry.sample_of(draw(inquiry.pool, max(_SCREENED_ROWS, 80 * math.isqrt(total))))
    if len(sample) < total:
        inquiry.note_sampling(
            say("groups were sought in {rows} of {total} rows.", rows=len(sample), total=total)
        )
    # Copies agree in every column, and the rows of a declared group in some, which would make
    # each of those look like a group. So one row stands for them all.
    ties = sample.structure.ties()
    return sample if ties is None else sample.take(np.sort(np.unique(ties, return_index=True)[1]))


def _is_a_stretch_of(candidate: Candidate, clock: Floats) -> bool:
    """Whether each group is a day or a month, say, which a split by time keeps together."""
    ranks = standard_ranks([pl.Series(clock, nan_to_null=True)])
    return not candidate.named and bool(candidate.between(ranks)[0] > 0.85)


def _find(
    frame: pl.DataFrame, outcomes: Floats, names: Sequence[str], features: Sequence[str]
) -> list[Candidate]:
    coded = (_coded(name, column(frame, name), outcomes) for name in names)
    singles = sorted(filter(None, coded), key=lambda single: -single.strength)
    traits = Traits(frame, features)
    found = []
    hinted = [one for one in singles if one.plausible(_STANDARD_ERRORS_OF_A_HINT)]
    for single in hinted[:_MOST_EXAMINED]:
        traits.mark(single)
        if single.recognisable or (single.marked and single.plausible()) or single.is_a_name:
            found.append(single)
    pairs = sorted(_pairs(singles, names), key=lambda entry: -entry[0].strength)[:_MOST_EXAMINED]
    for pair, halves in pairs:
        pair.measured = not pair.is_a_place and any(half.measured for half in halves)
        traits.mark(pair, halves)
        pair.marked = pair.marked or pair.is_a_place
        if pair.recognisable or (pair.marked and pair.plausible()):
            found.append(pair)
    return _in_order(found)


def _coded(name: str, values: pl.Series, outcomes: Floats) -> Candidate | None:
    filled = len(values) - values.null_count()
    if filled < _LEAST_FILLED * len(values) or values.dtype not in (pl.String, pl.Float64):
        return None
    if not 2 <= values.n_unique() <= 0.9 * filled:
        return None
    if values.dtype == pl.String:
        return Candidate((name,), factorize(values)[0].astype(np.intp), outcomes)
    numbers = as_floats(values)
    known = ~np.isnan(numbers)
    return Candidate((name,), dense_codes(numbers, known), outcomes, not are_whole(numbers[known]))


def _pairs(
    singles: Sequence[Candidate], names: Sequence[str]
) -> Iterator[tuple[Candidate, Sequence[Candidate]]]:
    hinted = [one for one in singles if one.named or hints(COORDINATE, one.key[0])][:4]
    chosen = list({one.key: one for one in [*hinted, *singles]}.values())[:_MOST_PAIRED]
    for halves in combinations(sorted(chosen, key=lambda one: names.index(one.key[0])), 2):
        pair = halves[0].paired(halves[1])
        finer = all(len(pair.sizes) > len(half.sizes) for half in halves)
        if not (finer or pair.is_a_place) or not pair.plausible(_STANDARD_ERRORS_OF_A_HINT):
            continue
        small = pair.sizes.max() <= _LARGEST_SHARE_OF_A_PAIR * len(pair.codes)
        if pair.is_a_place or (small and all(pair.strength > one.strength for one in halves)):
            yield pair, halves


def _in_order(found: list[Candidate]) -> list[Candidate]:
    """A named key, then the strongest. Of keys about as strong, the most natural first."""
    natural = [one for one in found if one.named or one.is_a_place]
    ordered = sorted(natural, key=lambda one: -one.strength)[:1]
    if ordered:
        # A measurement that repeats, such as a fare, is then most likely a trait of that group.
        found = [one for one in found if one is not ordered[0] and not one.measured]
    while found:
        best = max(candidate.strength for candidate in found)
        close = [entry for entry in found if entry.strength >= best - max(_ABOUT_EQUAL, 0.1 * best)]
        ordered.append(min(close, key=_awkwardness))
        found = [entry for entry in found if entry is not ordered[-1]]
    return ordered


def _awkwardness(candidate: Candidate) -> tuple[object, ...]:
    return (
        not candidate.named,
        not candidate.is_a_place,
        len(candidate.key),
        -round(candidate.likeness, 2),
        candidate.measured,
    )

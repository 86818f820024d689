"""Search a table's columns, and pairs of them, for groups that nobody declared."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import entr

from heldout.auditing.columns import (
    Floats,
    are_whole,
    as_floats,
    column,
    draw,
    some_of,
    standardised,
)
from heldout.auditing.group_candidates import STANDARD_ERRORS, Candidate, Codes
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.names import COORDINATE, hints
from heldout.auditing.periods import as_moments
from heldout.auditing.sample import Sample, outcomes_of
from heldout.phrases import say
from heldout.tables.arrays import factorize

_SCREENED_ROWS = 20_000
_MOST_CLASSES = 5
_LEAST_FILLED = 0.7
_MOST_PAIRED = 14
_MOST_EXAMINED = 24
_FEWEST_TRAITS, _CELLS_OF_TRAITS = 32, 600_000
_LEAST_TRAIT = 0.1
# Any two informative columns say a little about the others, so a pair must say more.
_LEAST_TRAIT_OF_A_PAIR = 0.3
_LARGEST_SHARE_OF_A_PAIR = 0.1
_FINGERPRINT = 0.4
_SHARE_OF_A_NAME = 0.6
_MANY_TRAITS, _MANY_GROUPS = 4, 30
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
    ranks = _ranks([pl.Series(clock, nan_to_null=True)])
    return not candidate.named and bool(candidate.between(ranks)[0] > 0.85)


def _find(
    frame: pl.DataFrame, outcomes: Floats, names: Sequence[str], features: Sequence[str]
) -> list[Candidate]:
    coded = (_coded(name, column(frame, name), outcomes) for name in names)
    singles = sorted(filter(None, coded), key=lambda single: -single.strength)
    traits = _Traits(frame, features)
    found = []
    hinted = [one for one in singles if one.plausible(_STANDARD_ERRORS_OF_A_HINT)]
    for single in hinted[:_MOST_EXAMINED]:
        traits.mark(single, traits.fingerprint(single))
        if single.recognisable or (single.marked and single.plausible()) or single.is_a_name:
            found.append(single)
    pairs = sorted(_pairs(singles, names), key=lambda entry: -entry[0].strength)[:_MOST_EXAMINED]
    for pair, halves in pairs:
        pair.measured = not pair.is_a_place and any(half.measured for half in halves)
        traits.mark(pair, traits.fingerprint_beyond(pair, halves))
        pair.marked = pair.marked or pair.is_a_place
        if pair.marked:
            found.append(pair)
    return _in_order(found)


@dataclass
class _Traits:
    """Some other columns as standardised ranks."""

    frame: pl.DataFrame
    features: Sequence[str]

    @cached_property
    def names(self) -> Sequence[str]:
        return some_of(self.features, max(_FEWEST_TRAITS, _CELLS_OF_TRAITS // len(self.frame)))

    @cached_property
    def columns(self) -> Floats:
        return _ranks([column(self.frame, name) for name in self.names])

    @cached_property
    def entropies(self) -> Floats:
        counts = (np.unique(values, return_counts=True)[1] for values in self.columns.T)
        return np.array([entr(each / each.sum()).sum() for each in counts])

    def mark(self, candidate: Candidate, shares: Floats) -> None:
        """`shares` are how much of each column's variance the groups explain."""
        candidate.marked = bool(shares.sum() >= _FINGERPRINT)
        candidate.traits = int(np.count_nonzero(shares)) if candidate.marked else 0
        if candidate.traits >= 2 and not candidate.measured:
            # A column tells no more of the group than it holds: a sex halves the field at best.
            told = np.minimum(-np.log(np.maximum(1 - shares, 1e-9)) / 2, self.entropies).sum()
            levels = len(candidate.sizes)
            widely = candidate.traits >= _MANY_TRAITS and levels >= _MANY_GROUPS
            candidate.recognisable = widely or bool(told >= _SHARE_OF_A_NAME * np.log(levels))

    def fingerprint(self, candidate: Candidate) -> Floats:
        shares = np.minimum(candidate.between(self.columns), candidate.jumps(self.columns))
        return self._clear(candidate, shares)

    def fingerprint_beyond(self, pair: Candidate, halves: Sequence[Candidate]) -> Floats:
        """What the pair tells of other columns that neither its halves nor its neighbours do."""
        apart = sum(np.maximum(half.between(self.columns), 0) for half in halves)
        between, jumps = pair.between(self.columns), pair.jumps(self.columns)
        crosswise = _joined(*reversed(halves)).jumps(self.columns)
        shares = np.minimum.reduce([between - apart, jumps, crosswise])
        return self._clear(pair, shares, _LEAST_TRAIT_OF_A_PAIR)

    def _clear(self, candidate: Candidate, shares: Floats, least: float = _LEAST_TRAIT) -> Floats:
        others = np.array([name not in candidate.key for name in self.names])
        least = max(least, STANDARD_ERRORS / np.sqrt(candidate.repeats))
        return np.where(others & (shares > min(least, 0.8)), shares, 0.0)


def _ranks(columns: Sequence[pl.Series]) -> Floats:
    ranks = [as_floats(values.rank()) for values in columns]
    return standardised(np.nan_to_num(np.array(ranks).T))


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
    return Candidate((name,), _codes(numbers, known), outcomes, not are_whole(numbers[known]))


def _codes(values: NDArray[Any], known: NDArray[np.bool_]) -> Codes:
    codes = np.full(len(values), -1)
    codes[known] = np.unique(values[known], return_inverse=True)[1]
    return codes


def _pairs(
    singles: Sequence[Candidate], names: Sequence[str]
) -> Iterator[tuple[Candidate, Sequence[Candidate]]]:
    hinted = [one for one in singles if one.named or hints(COORDINATE, one.key[0])][:4]
    chosen = list({one.key: one for one in [*hinted, *singles]}.values())[:_MOST_PAIRED]
    for halves in combinations(sorted(chosen, key=lambda one: names.index(one.key[0])), 2):
        pair = _joined(*halves)
        finer = all(len(pair.sizes) > len(half.sizes) for half in halves)
        if not (finer or pair.is_a_place) or not pair.plausible():
            continue
        small = pair.sizes.max() <= _LARGEST_SHARE_OF_A_PAIR * len(pair.codes)
        if pair.is_a_place or (small and all(pair.strength > one.strength for one in halves)):
            yield pair, halves


def _joined(first: Candidate, second: Candidate) -> Candidate:
    known = (first.codes >= 0) & (second.codes >= 0)
    codes = _codes(first.codes * len(second.sizes) + second.codes, known)
    return Candidate((*first.key, *second.key), codes, first.outcomes)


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

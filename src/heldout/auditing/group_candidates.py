"""Find the columns, and pairs of columns, whose values may name a patient, a shop or a place.

Rows of one group share their target more than chance allows. What sets a group apart from an
ordinary category is that a model can tell it from its other columns too, or that it has too
few rows to be anything that one would learn from.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.auditing.distances import Floats
from heldout.auditing.evidence import column
from heldout.auditing.names import CATEGORY, COORDINATE, ENTITY, hints
from heldout.tables.arrays import factorize

Codes = NDArray[np.intp]

_FEWEST_LEVELS = 12
_FEWEST_NAMED_LEVELS = 5
_MANY_LEVELS = 70
_VERY_MANY_LEVELS = 150
_LARGEST_SHARE = 0.3
_LARGEST_MEASURED_SHARE = 0.05
_LEAST_FILLED = 0.7
_LEAST_STRENGTH = 0.015
_STANDARD_ERRORS = 4
_MOST_PAIRED = 14
_MOST_EXAMINED = 24
_MOST_TRAITS = 32
_LEAST_TRAIT = 0.1
# Any two informative columns say a little about the others, so a pair must say more.
_LEAST_TRAIT_OF_A_PAIR = 0.3
_LARGEST_SHARE_OF_A_PAIR = 0.1
_FINGERPRINT = 0.4
_ABOUT_EQUAL = 0.03


@dataclass
class Candidate:
    """`codes` are consecutive and follow the order of the values; -1 is missing."""

    key: tuple[str, ...]
    codes: Codes
    outcomes: Floats
    measured: bool = False
    """The values are fractions, which nobody uses as names."""
    marked: bool = False
    """Other columns give the members of a group away."""

    @cached_property
    def sizes(self) -> Codes:
        return np.bincount(self.codes + 1)[1:]

    @cached_property
    def repeats(self) -> int:
        return int(self.sizes.sum()) - len(self.sizes)

    @cached_property
    def likeness(self) -> float:
        """The share of the target's variance that lies between the groups."""
        return float(self.shares(self.outcomes)[0].mean())

    @property
    def strength(self) -> float:
        """How much of the target a model could look up from other rows of the same group."""
        return self.likeness * self.repeats / len(self.codes)

    @property
    def named(self) -> bool:
        return len(self.key) == 1 and hints(ENTITY, self.key[0])

    @property
    def is_a_place(self) -> bool:
        return len(self.key) == 2 and all(hints(COORDINATE, name) for name in self.key)

    @property
    def called_a_category(self) -> bool:
        return not self.named and all(hints(CATEGORY, name) for name in self.key)

    def plausible(self) -> bool:
        rows, levels = len(self.codes), len(self.sizes)
        if levels < (_FEWEST_NAMED_LEVELS if self.named else _FEWEST_LEVELS):
            return False
        largest = _LARGEST_MEASURED_SHARE if self.measured else _LARGEST_SHARE
        if self.sizes.max() > largest * rows or self.repeats < 10:
            return False
        pairs = float((self.sizes * (self.sizes - 1.0)).sum() / 2)
        noise = np.sqrt(1 / pairs + 1 / (4 * self.repeats))
        return bool(self.strength > _LEAST_STRENGTH and self.likeness > _STANDARD_ERRORS * noise)

    @property
    def is_a_name(self) -> bool:
        """Whether the key alone marks a group, though no other column gives its members away."""
        if len(self.key) > 1 or self.called_a_category:
            return False
        jump = float(self.shares(self.outcomes)[1].mean())
        levels, mean_size = len(self.sizes), float(self.sizes.mean())
        many_and_small = (levels >= 30 and mean_size <= 12) or levels >= _VERY_MANY_LEVELS
        one_label_each = self.likeness >= 0.8 and levels >= 20 and jump >= 0.4
        return self.named or one_label_each or (many_and_small and jump >= 0.5 * self.likeness)

    @property
    def could_be_a_category(self) -> bool:
        """A city has traits of its own too, and strangers pay the same fare."""
        levels = len(self.sizes)
        if self.measured or (self.called_a_category and levels < _VERY_MANY_LEVELS):
            return True
        return not (self.named or self.marked or self.likeness >= 0.6 or levels >= _MANY_LEVELS)

    def shares(self, columns: Floats) -> tuple[Floats, Floats]:
        """For standardised columns: the variance between groups, and between neighbouring ones.

        A measurement such as age also sorts rows into sets that are alike. But the next age is
        nearly the same, whereas the next patient is someone else.
        """
        sizes, known = self.sizes, self.codes + 1
        sums = np.array([np.bincount(known, values)[1:] for values in columns.T])
        # A row that is alone in its group says nothing of how alike the members of one are.
        shared = sizes > 1
        members = columns[np.r_[False, shared][known]]
        squares = (members**2).sum(axis=0)
        within = (squares - (sums**2 / sizes)[:, shared].sum(axis=1)) / max(self.repeats, 1)
        between = members.var(axis=0) - within if self.repeats else within
        weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
        steps = (np.diff(sums / sizes, axis=1) ** 2 * weights).sum(axis=1)
        return between, (steps - within * len(weights)) / (2 * weights.sum() or 1.0)


def find_candidates(
    frame: pl.DataFrame, outcomes: Floats, names: Sequence[str], features: Sequence[str]
) -> list[Candidate]:
    """Keys that may be groups, the likeliest first."""
    outcomes = _standard(outcomes)
    coded = (_coded(name, column(frame, name), outcomes) for name in names)
    singles = sorted(filter(None, coded), key=lambda single: -single.strength)
    traits = _Traits(frame, features)
    found = []
    for single in [one for one in singles if one.plausible()][:_MOST_EXAMINED]:
        single.marked = traits.fingerprint(single) >= _FINGERPRINT
        if single.marked or single.is_a_name:
            found.append(single)
    pairs = sorted(_pairs(singles, names), key=lambda entry: -entry[0].strength)[:_MOST_EXAMINED]
    for pair, halves in pairs:
        if pair.is_a_place or traits.fingerprint_beyond(pair, halves) >= _FINGERPRINT:
            pair.marked = True
            found.append(pair)
    return _in_order(found)


@dataclass
class _Traits:
    """Some other columns as standardised ranks."""

    frame: pl.DataFrame
    features: Sequence[str]

    @cached_property
    def names(self) -> Sequence[str]:
        return self.features[:: len(self.features) // (_MOST_TRAITS + 1) + 1]

    @cached_property
    def columns(self) -> Floats:
        ranks = [column(self.frame, name).rank().fill_null(0).to_numpy() for name in self.names]
        return _standard(np.array(ranks, np.float64).T)

    def fingerprint(self, candidate: Candidate) -> float:
        between, jumps = candidate.shares(self.columns)
        return self._total(candidate, np.minimum(between, jumps))

    def fingerprint_beyond(self, pair: Candidate, halves: Sequence[Candidate]) -> float:
        """What the pair tells of other columns that neither its halves nor its neighbours do."""
        apart = sum(np.maximum(half.shares(self.columns)[0], 0) for half in halves)
        between, jumps = pair.shares(self.columns)
        crosswise = _joined(*reversed(halves)).shares(self.columns)[1]
        shares = np.minimum.reduce([between - apart, jumps, crosswise])
        return self._total(pair, shares, _LEAST_TRAIT_OF_A_PAIR)

    def _total(self, candidate: Candidate, shares: Floats, least: float = _LEAST_TRAIT) -> float:
        others = np.array([name not in candidate.key for name in self.names])
        least = max(least, _STANDARD_ERRORS / np.sqrt(candidate.repeats))
        return float(shares[others & (shares > min(least, 0.8))].sum())


def _coded(name: str, values: pl.Series, outcomes: Floats) -> Candidate | None:
    if values.count() < _LEAST_FILLED * len(values) or values.dtype in (pl.Boolean, pl.Datetime):
        return None
    if not 2 <= values.n_unique() <= 0.9 * values.count():
        return None
    codes, levels = factorize(values)
    measured = levels.dtype == pl.Float64 and bool((levels != levels.round()).any())
    return Candidate((name,), codes.astype(np.intp), outcomes, measured)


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
    missing = pl.Series((first.codes < 0) | (second.codes < 0))
    both = pl.Series(first.codes * len(second.sizes) + second.codes).set(missing, None)
    return Candidate((*first.key, *second.key), factorize(both)[0].astype(np.intp), first.outcomes)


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


def _standard(columns: Floats) -> Floats:
    spread = columns.std(axis=0)
    return np.asfortranarray((columns - columns.mean(axis=0)) / np.where(spread > 0, spread, 1))

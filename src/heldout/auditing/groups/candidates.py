"""A column, or a pair of columns, whose values may name a patient, a shop or a place.

Rows of one group share their target more than chance allows. What sets a group apart from an
ordinary category is that a model can tell it from its other columns too, or that it has too
few rows to be anything that one would learn from.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heldout.auditing.groups.keys import Key, dense_codes
from heldout.auditing.names import COORDINATE, KeyKind, hints, kind_of_key
from heldout.numeric import Floats
from heldout.splitting.rows.codes import Codes

_FEWEST_LEVELS = 12
_FEWEST_NAMED_LEVELS = 5
_FEW_LEVELS = 25
_MANY_LEVELS = 70
_VERY_MANY_LEVELS = 150
_LARGEST_SHARE = 0.3
_LARGEST_MEASURED_SHARE = 0.05
_LEAST_STRENGTH = 0.015
_ALIKE = 0.6
STANDARD_ERRORS = 4


@dataclass
class Candidate:
    """`codes` are consecutive and follow the order of the values; -1 is missing."""

    key: Key
    codes: Codes
    outcomes: Floats
    measured: bool = False
    """The values are fractions, which nobody uses as names."""
    marked: bool = False
    """Other columns give the members of a group away."""
    traits: int = 0
    """How many columns do so."""
    recognisable: bool = False
    """They say so much that a large model would know a group nearly as well as by its name."""

    @cached_property
    def sizes(self) -> Codes:
        return np.bincount(self.codes + 1)[1:]

    @cached_property
    def repeats(self) -> int:
        return int(self.sizes.sum()) - len(self.sizes)

    @cached_property
    def common_levels(self) -> float:
        """How many values of equal size would bring two rows together as often."""
        return float(self.sizes.sum() ** 2 / (self.sizes**2).sum())

    @cached_property
    def likeness(self) -> float:
        """The share of the target's variance that lies between the groups."""
        return float(self.between(self.outcomes).mean())

    @property
    def strength(self) -> float:
        """How much of the target a model could look up from other rows of the same group."""
        return self.likeness * self.repeats / len(self.codes)

    @cached_property
    def kind(self) -> KeyKind | None:
        return kind_of_key(self.key[0]) if len(self.key) == 1 else None

    @property
    def named(self) -> bool:
        return self.kind in ("entity", "id")

    @property
    def is_a_place(self) -> bool:
        return len(self.key) == 2 and all(hints(COORDINATE, name) for name in self.key)

    @property
    def called_a_category(self) -> bool:
        return all(kind_of_key(name) == "category" for name in self.key)

    def paired(self, other: "Candidate") -> "Candidate":
        known = (self.codes >= 0) & (other.codes >= 0)
        codes = dense_codes(self.codes * len(other.sizes) + other.codes, known)
        return Candidate((*self.key, *other.key), codes, self.outcomes)

    def plausible(self, standard_errors: float = STANDARD_ERRORS) -> bool:
        rows, levels = len(self.codes), len(self.sizes)
        if levels < (_FEWEST_NAMED_LEVELS if self.named else _FEWEST_LEVELS):
            return False
        largest = _LARGEST_MEASURED_SHARE if self.measured else _LARGEST_SHARE
        if self.sizes.max() > largest * rows or self.repeats < 10:
            return False
        pairs = float((self.sizes * (self.sizes - 1.0)).sum() / 2)
        noise = np.sqrt(1 / pairs + 1 / (4 * self.repeats))
        return bool(self.strength > _LEAST_STRENGTH and self.likeness > standard_errors * noise)

    @property
    def is_a_name(self) -> bool:
        """Whether the key alone marks a group, though no other column gives its members away."""
        if len(self.key) > 1 or self.called_a_category or not self.plausible():
            return False
        jump = float(self.jumps(self.outcomes).mean())
        levels, mean_size = len(self.sizes), float(self.sizes.mean())
        many_and_small = (levels >= 30 and mean_size <= 12) or levels >= _VERY_MANY_LEVELS
        one_label_each = self.likeness >= 0.8 and levels >= 20 and jump >= 0.4
        unordered = jump >= 0.5 * self.likeness and not self.measured
        return self.named or one_label_each or (many_and_small and unordered)

    @property
    def could_be_a_category(self) -> bool:
        """A city has traits of its own too, and strangers pay the same fare."""
        levels = len(self.sizes)
        if self.measured or self.called_a_category:
            return True
        if self.kind == "entity" or (self.named and levels >= _FEW_LEVELS):
            return False
        if self._is_lopsided and not self.is_a_place:
            return True
        # One trait may be no more than the wider category that each value belongs to.
        many_traits = self.traits >= 2 or self.is_a_place
        alike = self.likeness >= _ALIKE and levels >= _FEWEST_LEVELS
        return not (many_traits or alike or levels >= _MANY_LEVELS)

    @property
    def _is_lopsided(self) -> bool:
        """A few large towns or trades hold most rows. A study's few subjects have equal shares."""
        levels = len(self.sizes)
        # The plainer the other signs of a group, the more uneven its sizes may be.
        plain = self.recognisable or self.traits > 2 or self.likeness >= _ALIKE
        evenness = 4 / 5 if levels < _FEW_LEVELS else 1 / 2 if plain else 2 / 3
        return self.common_levels < evenness * min(levels, _MANY_LEVELS)

    def between(self, columns: Floats) -> Floats:
        """The variance between the groups, for standardised columns."""
        sizes, sums, squares = self._moments(columns)
        if not len(sizes):
            return np.zeros(len(sums))
        total = squares.sum(axis=1) / sizes.sum() - (sums.sum(axis=1) / sizes.sum()) ** 2
        return np.asarray(total - (squares - sums**2 / sizes).sum(axis=1) / self.repeats)

    def jumps(self, columns: Floats) -> Floats:
        """The variance between neighbouring groups, for standardised columns.

        A measurement such as age also sorts rows into sets that are alike. But the next age is
        nearly the same, whereas the next patient is someone else.
        """
        sizes, sums, squares = self._moments(columns)
        # Each mean has a noise of its own: long calls are rarer, and vary more, than short ones.
        noise = (squares - sums**2 / sizes) / (sizes * (sizes - 1.0))
        steps = np.diff(sums / sizes, axis=1) ** 2 - noise[:, 1:] - noise[:, :-1]
        weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
        return np.asarray(steps @ weights / (2 * weights.sum() or 1.0))

    def _moments(self, columns: Floats) -> tuple[Codes, Floats, Floats]:
        """Sizes, sums and sums of squares. A row that is alone says nothing of its group."""
        codes, shared = self.codes + 1, np.flatnonzero(self.sizes > 1)
        sums, squares = (
            np.array([np.bincount(codes, line)[shared + 1] for line in lines.T], np.float64)
            for lines in (columns, columns**2)
        )
        return self.sizes[shared], sums, squares

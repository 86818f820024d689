"""The few columns, or formulas of them, that deserve a trial for giving the target away."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from heldout.auditing.columns import as_floats, column, in_order, is_naming, is_numbering
from heldout.auditing.costs.pricing import Bench
from heldout.auditing.costs.sample import Sample
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.names import kind_of_key
from heldout.auditing.targets.formulas import best_formula
from heldout.auditing.targets.trial import Giveaway
from heldout.auditing.times.periods import is_period
from heldout.errors import listed
from heldout.numeric import Floats
from heldout.phrases import say
from heldout.similarity.links import free_text_columns

# Errors are shares of the target's variance.
_STRONG = 0.3
_ALL_BUT_EXACT = 0.04
_CLIFF = 2
_LEAD_FOR_AMOUNTS, _LEAD_FOR_CLASSES = 0.01, 0.12
_TELLING = 0.97
_LEAST_FILLED, _FEWEST_FILLED = 0.2, 30
_FEWEST_OF_OTHER_CLASSES = 15
_ROWS_TO_JUDGE_A_PAIR = 200
_MOST_SHUFFLED = 10
_NEVER_BY_CHANCE = math.log(1e-12)


@dataclass
class Lineup:
    """Finds the suspects among a sample's features."""

    inquiry: Inquiry
    sample: Sample

    def suspects(self, bench: Bench) -> Iterator[Giveaway]:
        """The likeliest first. `bench` holds the model of the columns that are no leak."""
        singles = [one for one in self._singles if one.columns[0] not in self.inquiry.leaks]
        yield from (single for single in singles if single.certain)
        if formula := self._formula(singles):
            yield formula
        likeliest = [one for one in singles[:2] if one.error <= _STRONG]
        yield from likeliest
        if (leant_on := self._leant_on(singles, bench)) and leant_on.error > _STRONG:
            yield leant_on
        if len(likeliest) == 2 and all(map(self._could_be_one_of_two, likeliest)):
            yield _together(likeliest)
        if len(leading := _before_a_cliff(singles)) > 2:
            yield _together(leading)
        yield from [one for one in singles if one.one_sided][:1]

    def _could_be_one_of_two(self, single: Giveaway) -> bool:
        # In few rows, two honest measurements of one petal are now and then too good to be true.
        if len(self.sample) < _ROWS_TO_JUDGE_A_PAIR:
            return single.error <= _ALL_BUT_EXACT
        # A patient's number foretells much, but the cure for that is to keep patients apart.
        return kind_of_key(single.columns[0]) != "entity"

    def _leant_on(self, singles: Sequence[Giveaway], bench: Bench) -> Giveaway | None:
        telling = {one.columns[0]: one for one in singles[:_MOST_SHUFFLED] if one.error < _TELLING}
        # The screen knows a text only as a whole, whereas the model reads its words.
        prose = free_text_columns(self.sample.frame)[:_MOST_SHUFFLED]
        telling |= {one.columns[0]: one for one in singles if one.columns[0] in prose}
        return telling[bench.leant_on(list(telling))] if telling else None

    @cached_property
    def _singles(self) -> list[Giveaway]:
        singles = (self._single(name, self.sample.errors[name]) for name in self.sample.features)
        return sorted(filter(None, singles), key=lambda single: single.error)

    def _single(self, name: str, error: float) -> Giveaway | None:
        frame = self.sample.frame
        values = column(frame, name)
        if values.has_nulls() and (by_gaps := self._missingness(name, values.is_null(), error)):
            return by_gaps
        # When a row was recorded is known, and the check of time order prices what it does.
        if name == self.inquiry.subject.roles.time or (error < 1 and is_period(frame, name)):
            return None
        single = Giveaway((name,), repr(name), values, error)
        if error > (_TELLING if values.has_nulls() else _STRONG):
            return single
        numbers_the_rows = is_numbering(values, len(self.inquiry.subject.frame))
        if not numbers_the_rows and self._is_the_target(values):
            how = say("{column} is the target in another form.", column=repr(name))
            return replace(single, how=how, certain=True)
        if error <= _STRONG and (numbers_the_rows or is_naming(values)):
            return self._as_row_number(single)
        return single

    def _as_row_number(self, single: Giveaway) -> Giveaway:
        """It is certain if the classes come in blocks, or the amounts only rise or fall."""
        is_text, classes = single.values.dtype == pl.String, self.sample.classes
        numbers = in_order(single.values) if is_text else as_floats(single.values)
        labels = self.sample.labels[np.argsort(numbers)]
        in_blocks = np.count_nonzero(np.diff(labels)) < 2 * classes
        is_sorted = bool(in_blocks) if classes else _is_monotonic(labels)
        # Under a split by time, a target that rises with the row number is a trend.
        certain = is_sorted and self.inquiry.subject.roles.time is None
        how = say(
            "{column} numbers the rows, in an order that follows the target.", column=single.text
        )
        return replace(single, values=pl.Series(numbers), how=how, certain=certain)

    def _missingness(self, name: str, missing: pl.Series, error: float) -> Giveaway | None:
        by_gaps = self.sample.screen.of_codes(missing.to_numpy().astype(np.intp))
        if 1 - by_gaps < 0.9 * (1 - error) or by_gaps >= 1:
            return None
        suspect = Giveaway((name,), repr(name), missing, by_gaps)
        if by_gaps > _STRONG and (label := self._only_class(~missing.to_numpy())):
            how = say(
                "{column} is filled in only where the label is {label}.",
                column=repr(name),
                label=repr(label),
            )
            return replace(suspect, how=how, one_sided=True)
        how = say("Whether {column} is filled in tells the target.", column=repr(name))
        return replace(suspect, how=how)

    def _only_class(self, rows: np.ndarray) -> str | None:
        labels = self.sample.labels
        if not self.sample.classes or not rows.any() or np.ptp(labels[rows]):
            return None
        code = int(labels[rows][0])
        by_chance = rows.sum() * math.log((labels == code).mean())
        return self.sample.target.classes[code] if by_chance < _NEVER_BY_CHANCE else None

    def _is_the_target(self, values: pl.Series) -> bool:
        """Whether each class has a value of its own, or the amount rises exactly with it.

        A column that is filled in for some rows only is judged by those.
        """
        pairs = pl.DataFrame({"value": values, "label": self.sample.labels})
        if values.has_nulls():
            pairs = pairs.drop_nulls()
            if len(pairs) < max(_LEAST_FILLED * len(values), _FEWEST_FILLED):
                return False
        levels, labels = pairs["value"].n_unique(), pairs["label"].n_unique()
        if self.sample.classes:
            # In some rows only, a flag may well agree with the one or two of a rare class.
            others = len(pairs) - np.bincount(pairs["label"]).max()
            enough = others >= _FEWEST_OF_OTHER_CLASSES or not values.has_nulls()
            return bool(enough) and 1 < labels == levels == pairs.n_unique()
        if values.dtype != pl.Float64 or min(levels, labels) < 10:
            return False
        return _is_monotonic(pairs.sort("value")["label"].to_numpy())

    def _formula(self, singles: Sequence[Giveaway]) -> Giveaway | None:
        if (found := best_formula(self.sample, self.inquiry.usable())) is None:
            return None
        # A period is no suspect, but it too may say alone all that the formula says.
        halves = (self.sample.errors[name] for name in found.columns)
        best_single = min(1.0, *halves, *(one.error for one in singles))
        # A formula must do far better than any one column, which would be the simpler story.
        # An amount can be matched to the digit, whereas a class is merely right or wrong.
        lead = _LEAD_FOR_CLASSES if self.sample.classes else _LEAD_FOR_AMOUNTS
        most = min(1.5 * _STRONG, 0.5 * best_single, best_single - lead)
        if self.sample.classes and len(self.sample) < _ROWS_TO_JUDGE_A_PAIR:
            # Of all the sums of two honest markers, some part a few rows nearly without fault.
            most = min(most, _ALL_BUT_EXACT)
        return found if found.error <= most else None


def _is_monotonic(amounts: Floats) -> bool:
    return bool((np.diff(amounts) >= 0).all() or (np.diff(amounts) <= 0).all())


def _before_a_cliff(singles: Sequence[Giveaway]) -> Sequence[Giveaway]:
    """The all but exact columns, if the next is far weaker. Last years' values fade gradually."""
    exact = [one for one in singles if one.error <= _ALL_BUT_EXACT]
    following = singles[len(exact)].error if len(singles) > len(exact) else 1.0
    return exact if exact and following >= _CLIFF * exact[-1].error else []


def _together(singles: Sequence[Giveaway]) -> Giveaway:
    columns = tuple(single.columns[0] for single in singles)
    how = say("Each of {columns} gives the target away.", columns=listed(columns))
    return Giveaway(
        columns, listed(columns), singles[0].values, singles[0].error, how, redundant=True
    )

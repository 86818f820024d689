"""Later rows beside the training rows, column by column. A held-out part and a new batch alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl

from heldout.auditing.columns import (
    are_whole,
    as_floats,
    as_lines,
    at_most,
    column,
    in_blocks,
    standardised,
)
from heldout.auditing.comparing.distances import chance_gap, distance, may_differ, missing_first
from heldout.auditing.comparing.rescaling import LEAST_GAP, Rescaling, find_rescaling
from heldout.auditing.evidence import option, percent
from heldout.auditing.groups.keys import Key, key_codes
from heldout.auditing.results import Code, Finding
from heldout.errors import listed
from heldout.phrases import Phrase, say
from heldout.splitting.rows.codes import span
from heldout.tables.roles import Roles

COMPARED_ROWS = 5000
_LEAST_SHIFT = 0.2
# A new value of another order of size must be looked at, though one row shows no shift.
_FAR_APART = 0.8
_COLUMNS_NAMED = 5
_MOST_ROWS_A_GROUP = 5


@dataclass
class Comparison:
    """Samples of both sides. `where` names the later rows."""

    old: pl.DataFrame
    new: pl.DataFrame
    roles: Roles
    where: Phrase

    def __post_init__(self) -> None:
        self.old, self.new = at_most(self.old, COMPARED_ROWS), at_most(self.new, COMPARED_ROWS)

    @cached_property
    def columns(self) -> list[str]:
        """The features that ought to look alike. Dates and serial numbers always move on."""
        later = {values.name: values.dtype for values in self.new.iter_columns()}
        features = map(self.old.get_column, self.roles.features(self.old.columns))
        return [
            values.name
            for values in features
            if values.name != self.roles.time
            and later.get(values.name) == values.dtype != pl.Datetime
            and not _is_serial(values)
        ]

    @cached_property
    def rescaled(self) -> dict[str, Rescaling]:
        numeric = [name for name in self._doubtful(self.columns) if self._is_numeric(name)]
        return {name: found for name in numeric if (found := self.rescaling(name))}

    def rescaling(self, name: str) -> Rescaling | None:
        sides = column(self.old, name), column(self.new, name)
        worth = self._rows_a_group(name) if self._keys(self.old) else 1
        old, new = (worth * count for count in self._units)
        return find_rescaling(sides, len(self.columns) + 1, (old, new), self.roles.time is not None)

    def shifted(self, columns: Sequence[str]) -> dict[str, float]:
        """The columns that differ by more than a little and more than chance, the worst first."""
        gaps = {}
        for name in self._doubtful(columns):
            gap, comparisons = distance(column(self.old, name), column(self.new, name))
            if gap >= max(_LEAST_SHIFT, chance_gap(*self._units, comparisons * len(columns))):
                gaps[name] = gap
        return dict(sorted(gaps.items(), key=lambda entry: -entry[1]))

    def _doubtful(self, columns: Sequence[str]) -> list[str]:
        return [name for name in columns if name not in self._plainly_alike]

    @cached_property
    def _plainly_alike(self) -> set[str]:
        """The numbers that need no closer look, which in a wide table are nearly all."""
        chance = chance_gap(len(self.old), len(self.new), len(self.columns) or 1)
        gap = float(np.clip(chance, LEAST_GAP, _FAR_APART))
        alike: set[str] = set()
        for names in in_blocks(list(filter(self._is_numeric, self.columns)), len(self.old)):
            old, new = as_lines(self.old, names), as_lines(self.new, names)
            # A column that is mostly zero shows its units only in the other rows.
            old_sizes, new_sizes = (np.where(one == 0, np.nan, np.abs(one)) for one in (old, new))
            differ = may_differ(missing_first(old), missing_first(new), gap)
            alike.update(compress(names, ~(differ | may_differ(old_sizes, new_sizes, gap))))
        return alike

    def _is_numeric(self, name: str) -> bool:
        return self.old.get_column(name).dtype == pl.Float64

    @cached_property
    def _units(self) -> tuple[int, int]:
        """How many independent rows each side is worth."""
        old, new = (
            min([len(side), *(span(key_codes(side, key)) for key in self._keys(side))])
            for side in (self.old, self.new)
        )
        return old, new

    def _rows_a_group(self, name: str) -> float:
        """What a group is worth: one row if its rows agree in this column, and more if not."""
        ranks = standardised(column(self.old, name).rank().fill_null(0).to_numpy())
        shares = [1 / _MOST_ROWS_A_GROUP]
        for key in self._keys(self.old):
            codes = key_codes(self.old, key)
            shares.append((np.bincount(codes, ranks) ** 2 / np.bincount(codes)).sum() / len(codes))
        return 1 / max(shares)

    def _keys(self, side: pl.DataFrame) -> list[Key]:
        return [key for key in self.roles.groups if all(name in side for name in key)]


def scale_findings(comparison: Comparison) -> list[Finding]:
    """One finding for each kind of cause, however many columns it touches."""
    kinds: dict[tuple[str, bool], dict[str, Rescaling]] = {}
    for name, found in comparison.rescaled.items():
        kinds.setdefault((found.cause.template, found.certain), {})[name] = found
    return [_rescaled_finding("scale-mismatch", same, comparison.where) for same in kinds.values()]


def amount_findings(comparison: Comparison, target: str) -> list[Finding]:
    """The finding, if any, for a regression target that is in other units."""
    both = all(side.schema.get(target) == pl.Float64 for side in (comparison.old, comparison.new))
    found = comparison.rescaling(target) if both else None
    return [_rescaled_finding("label-mismatch", {target: found}, comparison.where)] if found else []


def _rescaled_finding(code: Code, columns: dict[str, Rescaling], where: Phrase) -> Finding:
    (name, first), *others = columns.items()
    message = say(
        "{column} is mostly {old} in the training rows, but {new} in the {where}. {cause}",
        column=repr(name),
        old=first.old,
        new=first.new,
        where=where,
        cause=first.cause,
    )
    if others:
        more = listed(other for other, _ in others)
        message = say("{finding} The like holds for {columns}.", finding=message, columns=more)
    if first.certain:
        fix = say("Give every file the same units, and leave normalising to the model.")
    else:
        fix = say("Did the values really change? If not, give every file the same units.")
    return Finding(
        code=code,
        blocking=first.certain,
        question=not first.certain,
        message=message,
        fix=fix,
        columns=tuple(columns),
    )


def shift_finding(gaps: dict[str, float], where: Phrase, auc: float | None = None) -> Finding:
    """`auc` is that of a classifier that tells the two sides apart."""
    worst = list(gaps.items())[:_COLUMNS_NAMED]
    message = say("The {where} do not look like the training rows.", where=where)
    if auc is not None:
        message = say(
            "{finding} A quick model tells them apart with ROC AUC {auc}, where 0.5 is chance.",
            finding=message,
            auc=auc,
        )
    if worst:
        message = say(
            "{finding} The columns that differ most, and in what share of rows: {columns}.",
            finding=message,
            columns=", ".join(f"{name!r} {percent(gap)}" for name, gap in worst),
        )
    return Finding(
        code="shift",
        blocking=False,
        message=message,
        fix=say(
            "If the model will meet rows like these, add some to the training and validation "
            "rows. If not, check how they were collected and prepared."
        ),
        columns=tuple(gaps),
    )


def missing_findings(comparison: Comparison) -> Iterator[Finding]:
    has = set(comparison.new.columns)
    columns = [one for one in comparison.roles.features(comparison.old.columns) if one not in has]
    if not columns:
        return
    yield Finding(
        code="missing-columns",
        blocking=True,
        message=say(
            "The {where} lack {columns}, which the training rows have. Supply what is missing, "
            "or, if it is not known at prediction time, leave it out of the model.",
            where=comparison.where,
            columns=listed(columns),
        ),
        fix=option("--drop", columns),
        fix_is_option=True,
        columns=tuple(columns),
    )


def _is_serial(values: pl.Series) -> bool:
    """Whole numbers that never repeat and only ever rise."""
    if values.dtype != pl.Float64 or len(values) < 2:
        return False
    steps = np.diff(as_floats(values))
    return bool((steps > 0).all()) and are_whole(steps)

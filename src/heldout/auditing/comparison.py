"""Later rows beside the training rows, column by column. A held-out part and a new batch alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from heldout.auditing.distances import chance_gap, distance
from heldout.auditing.evidence import at_most, column, option, percent
from heldout.auditing.rescaling import Rescaling, find_rescaling
from heldout.auditing.results import Code, Finding
from heldout.errors import listed
from heldout.phrases import Phrase, say
from heldout.tables.roles import Roles

COMPARED_ROWS = 5000
_LEAST_SHIFT = 0.2
_COLUMNS_NAMED = 5
# Rows of one group are alike, but a change of units shows in each of them.
_ROWS_A_GROUP = 5


@dataclass(frozen=True)
class Comparison:
    """Samples of both sides. `where` names the later rows."""

    old: pl.DataFrame
    new: pl.DataFrame
    roles: Roles
    where: Phrase

    @classmethod
    def of(cls, old: pl.DataFrame, new: pl.DataFrame, roles: Roles, where: Phrase) -> "Comparison":
        return cls(at_most(old, COMPARED_ROWS), at_most(new, COMPARED_ROWS), roles, where)

    @cached_property
    def columns(self) -> list[str]:
        """The features that ought to look alike. Dates and serial numbers always move on."""
        later = self.new.schema
        return [
            name
            for name in self.roles.features(self.old.columns)
            if name != self.roles.time
            and later.get(name) == column(self.old, name).dtype != pl.Datetime
            and not _is_serial(column(self.old, name))
        ]

    @cached_property
    def units(self) -> tuple[float, float]:
        """How many independent rows each side is worth."""
        return self._units(self.old), self._units(self.new)

    @cached_property
    def rescaled(self) -> dict[str, Rescaling]:
        numeric = [name for name in self.columns if column(self.old, name).dtype == pl.Float64]
        return {name: found for name in numeric if (found := self.rescaling(name))}

    def rescaling(self, name: str) -> Rescaling | None:
        units = _ROWS_A_GROUP * self.units[1]
        sides = column(self.old, name), column(self.new, name)
        return find_rescaling(*sides, len(self.columns) + 1, units, self.roles.time is not None)

    def shifted(self, columns: Sequence[str]) -> dict[str, float]:
        """The columns that differ by more than a little and more than chance, the worst first."""
        gaps = {}
        for name in columns:
            gap, comparisons = distance(column(self.old, name), column(self.new, name))
            if gap >= max(_LEAST_SHIFT, chance_gap(*self.units, comparisons * len(columns))):
                gaps[name] = gap
        return dict(sorted(gaps.items(), key=lambda entry: -entry[1]))

    def _units(self, frame: pl.DataFrame) -> float:
        keys = [key for key in self.roles.groups if set(key) <= set(frame.columns)]
        counts = [
            pl.DataFrame({str(at): column(frame, name) for at, name in enumerate(key)}).n_unique()
            for key in keys
        ]
        return min([len(frame), *counts])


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


def missing_finding(columns: Sequence[str], where: Phrase) -> Finding:
    return Finding(
        code="missing-columns",
        blocking=True,
        message=say(
            "The {where} lack {columns}, which the training rows have. Supply what is missing, "
            "or, if it is not known at prediction time, leave it out of the model.",
            where=where,
            columns=listed(columns),
        ),
        fix=option("--drop", columns),
        fix_is_option=True,
        columns=tuple(columns),
    )


def _is_serial(values: pl.Series) -> bool:
    """Whole numbers that never repeat and only ever rise."""
    if values.dtype != pl.Float64 or values.has_nulls() or len(values) < 2:
        return False
    steps = values.diff().drop_nulls()
    return bool((steps > 0).all() and (steps == steps.round()).all())

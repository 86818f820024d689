"""Which columns of a table are the predictions of which model."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from heldout.errors import InputError, check_name, listed
from heldout.scoring.reading.frames import PREDICTION, PROBABILITY, class_in_name, is_probability
from heldout.scoring.reading.guessing import texts_of
from heldout.tables.names import folded
from heldout.tables.roles import group_keys
from heldout.tables.table import Table


class PredictionTable:
    """The columns of a table that scoring was pointed to, read in one pass."""

    def __init__(
        self,
        table: Table,
        truth: str,
        predicted: Sequence[str],
        probability: Sequence[str],
        group: str | None,
        others: Sequence[str | None],
    ) -> None:
        unasked = not predicted and not probability
        if unasked:
            predicted, probability = _by_convention(table, truth)
        self._predicted = predicted
        self._chances = {name: _columns_of(name, table, truth) for name in probability}
        self._group = group_keys(group, table.columns)[0] if group else ()
        chances = [name for columns in self._chances.values() for name in columns]
        needed = [truth, *predicted, *chances, *self._group, *filter(None, others)]
        for name in needed:
            check_name("column", name, table.columns, table.name)
        if truth in (*predicted, *chances):
            raise InputError(f"{truth!r} is the truth, so it cannot also be a model's prediction.")
        advice = "Name other columns with --predicted or --probability."
        self.notes = [f"Scoring {listed([*predicted, *chances])}. {advice}"] if unasked else []
        self._frame = table.frame(list(dict.fromkeys(needed)))
        self.truth = self._frame.get_column(truth)

    def column(self, name: str | None) -> pl.Series | None:
        return None if name is None else self._frame.get_column(name)

    def group(self) -> pl.Series | None:
        """One key, of one column or several. It is missing where any of them is."""
        columns = [self._frame.get_column(name) for name in dict.fromkeys(self._group)]
        if len(columns) < 2:
            return columns[0] if columns else None
        key = pl.when(pl.all_horizontal(pl.all().is_not_null())).then(
            pl.struct(pl.all()).rank("dense")
        )
        return pl.DataFrame(columns).select(key).to_series().alias("+".join(self._group))

    def models(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Each model's predicted values and probabilities, under its name."""
        said = {name: self.column(name) for name in self._predicted}
        chances = {name: self._probabilities(name) for name in self._chances}
        if len(chances) > 1 and self._are_classes(list(chances)):
            chances = {PROBABILITY: chances}
        if not (said and chances):
            return said, chances
        if len(said) != len(chances):
            raise InputError(
                f"There are {len(said)} --predicted and {len(chances)} --probability columns. "
                "Give each model one of each, in the same order, or use only one of the options."
            )
        return said, dict(zip(said, chances.values(), strict=True))

    def _probabilities(self, option: str) -> Any:
        if self._chances[option] == [option]:
            return self.column(option)
        names = self._chances[option]
        if option == PROBABILITY:
            return {name: self.column(name) for name in names}
        return {PROBABILITY + name.removeprefix(option): self.column(name) for name in names}

    def _are_classes(self, names: Sequence[str]) -> bool:
        return texts_of(self.truth) <= texts_of(pl.Series([class_in_name(name) for name in names]))


def _by_convention(table: Table, truth: str) -> tuple[list[str], list[str]]:
    names = [name for name in table.columns if name != truth]
    predicted = [name for name in names if folded(name) in (PREDICTION, "predicted")][:1]
    probability = [name for name in names if folded(name) == "probability"][:1]
    if any(map(is_probability, names)):
        probability = [PROBABILITY]
    if not predicted and not probability:
        raise InputError(
            f"Which columns of {table.name} hold the predictions? Name them with --predicted or "
            f"--probability. It has {listed(table.columns, most=20)}."
        )
    return predicted, probability


def _columns_of(option: str, table: Table, truth: str) -> list[str]:
    """The column of this name; or, for a prefix such as `probability_`, one for each class."""
    if option == PROBABILITY:
        found = list(filter(is_probability, table.columns))
    elif option not in table.columns and option.endswith(("_", ".", ":", "-")):
        found = [name for name in table.columns if name.startswith(option)]
    else:
        found = []
    return [name for name in found if name != truth] or [option]

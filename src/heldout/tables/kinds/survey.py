"""The kinds of a table's columns: guessed from its first rows, then checked against them all."""

from collections.abc import Iterator
from dataclasses import replace
from operator import methodcaller

import polars as pl

from heldout.errors import InputError, listed
from heldout.results import Progress
from heldout.tables.cells import Source
from heldout.tables.kinds.guesses import Guess, Hints
from heldout.tables.kinds.guessing import guess_kinds
from heldout.tables.kinds.parsing import MISSING, parse_series
from heldout.tables.kinds.passes import Query, run_pass
from heldout.tables.names import cols
from heldout.tables.schema import Column

SAMPLE_ROWS = 2000
_CELLS_AT_ONCE = 50_000_000


class Survey:
    def __init__(self, source: Source, hints: Hints) -> None:
        self._source, self._hints = source, hints
        sample = source.cells.head(SAMPLE_ROWS)
        if sample.is_empty():
            raise InputError(
                f"{source.name} has no rows. Give a table with a row for each example."
            )
        self.guesses = guess_kinds(sample, source, hints)
        self._serial_times = [name for name in hints.times if self._is_serial(sample, name)]
        self.is_whole = source.cells.is_counted and source.cells.count() == len(sample)

    def check(self, query: Query | None, progress: Progress) -> pl.DataFrame | None:
        """Settle every guess, and answer the query in the same pass if the guesses hold."""
        if self.is_whole or not any(guess.doubt for guess in self.guesses.values()):
            return None
        guessed = self._columns(sure=False)
        guesses = [
            replace(g, column=c) for g, c in zip(self.guesses.values(), guessed, strict=True)
        ]
        answer, doubted = run_pass(self._source.cells, guesses, query, progress)
        for cells in self._whole_columns(doubted, progress):
            self.guesses |= guess_kinds(cells, self._source, self._hints)
        return answer if query and self._columns(sure=False) == guessed else None

    def columns(self) -> list[Column]:
        return self._columns(sure=True)

    def notes(self) -> list[str]:
        columns, options = self.columns(), self._hints.options
        notes = [guess.note for guess in self.guesses.values() if guess.note]
        if len(notes) > 6:
            notes[5:] = [f"There are like notes on {len(notes) - 5:,} more columns."]
        if words := sorted({word for guess in self.guesses.values() for word in guess.words}):
            names = [name for name, guess in self.guesses.items() if guess.words]
            notes.append(f"Read {listed(words)} as missing in {listed(names, 3)} (--text).")
        commas = [column.name for column in columns if column.decimal == ","]
        if commas and options.decimal is None:
            notes.append(f"Read decimal commas in {listed(commas, 3)} (--decimal).")
        if formatted := [
            column.name for column in columns if column.formatted and not column.formats
        ]:
            notes.append(
                f"Read {listed(formatted, 3)} as numbers, less separators and units (--text)."
            )
        dated = [c for c in columns if c.formats and not c.formats[0].startswith("%Y")]
        for column in () if options.date_format else dated:
            notes.append(f"Read {column.name!r} as dates like {column.formats[0]} (--date-format).")
        return notes + [
            f"The time {name!r} is read as numbers. If they are a spreadsheet's dates (45292 is "
            "2024-01-01), the order is the same; save them as dates for models to see the calendar."
            for name in self._serial_times
        ]

    def _is_serial(self, sample: pl.DataFrame, name: str) -> bool:
        """Whether a column might be days as spreadsheets count them, from 2000 to 2039."""
        if name not in self.guesses or self.guesses[name].column.kind != "number":
            return False
        days = parse_series(sample.get_column(name), self.guesses[name].column).drop_nulls()
        return len(days) > 0 and days.is_between(36_526, 51_135).all()

    def _whole_columns(self, names: list[str], progress: Progress) -> Iterator[pl.DataFrame]:
        cells = self._source.cells
        at_once = max(_CELLS_AT_ONCE // cells.count(), 1)
        for start in range(0, len(names), at_once):
            wanted = methodcaller("select", cols(names[start : start + at_once]))
            yield pl.concat(cells.map(wanted, progress))

    def _columns(self, sure: bool) -> list[Column]:
        settled = [guess for guess in self.guesses.values() if guess.rival is None]
        habits = {
            _habit(guess.column)
            for guess in settled
            if guess.has_fraction or guess.column.formats or guess.column.formatted
        }
        return [
            self._chosen(guess, guess.rival, habits, sure) if guess.rival else guess.column
            for guess in self.guesses.values()
        ]

    def _chosen(self, guess: Guess, rival: Column, habits: set[str], sure: bool) -> Column:
        """Of two readings, the one that the user, other columns or an earlier batch point to."""
        row, text = guess.example
        told = {(self._hints.options.date_format or "")[:2]}
        for known in (told, habits, _earlier_habits(self._hints.like.get(rival.name), text)):
            usual = [column for column in (guess.column, rival) if _habit(column) in known]
            if len(usual) == 1:
                return usual[0]
        # Points are decimal, and so commas group, except where semicolons hint at Europe.
        is_european = self._source.layout.dialect.separator == ";" and "," in text
        if not sure or (rival.kind == "number" and not is_european):
            return guess.column
        if rival.kind == "date" and rival.name in self._hints.unused:
            return Column(rival.name, "string", (*MISSING, *self._hints.options.missing))
        where = f"{self._source.name}, {self._source.place(row)}, has {text!r} in {rival.name!r}"
        if rival.kind == "number":
            raise InputError(
                f"{where}, and no row shows whether the comma is a decimal mark or separates "
                "thousands. Give --decimal ',' or --decimal '.'."
            )
        raise InputError(
            f"{where}, and every date there fits both day first and month first. Give "
            f"--date-format '{guess.column.formats[0]}' or --date-format '{rival.formats[0]}'."
        )


def _habit(column: Column) -> str:
    """The decimal mark of numbers, or the first field of dates."""
    if column.kind == "number":
        return column.decimal
    return next((form[:2] for form in column.formats if form[:2] != "%Y" and "%m" in form), "")


def _earlier_habits(like: Column | None, text: str) -> set[str]:
    """An earlier batch of numbers tells only of a mark that it had itself."""
    has_mark = like and (like.kind == "date" or like.formatted or like.decimal in text)
    return {_habit(like)} if like and has_mark else set()

"""A table's cells as they are written, before any is read as a number or a date."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

import polars as pl

from heldout.errors import InputError
from heldout.results import Progress
from heldout.tables.schema import Layout

T = TypeVar("T")
Place = Callable[[int], str]
"""Where the row at a position is, for a message: `line 12`."""

SAMPLE_RUNS = 16
_BATCH_CELLS = 4_000_000
_FEWEST_BATCH_ROWS = 20_000


def row_number(position: int) -> str:
    return f"row {position + 1:,}"


class BareNumbers(NamedTuple):
    """A column of text that the CSV parser can read as numbers, much faster than we could."""

    are_whole: bool
    gap: str | None
    """How it spells a missing value."""


class Cells(Protocol):
    schema: pl.Schema

    @property
    def is_counted(self) -> bool:
        """Whether `count` costs no pass over the rows."""

    def head(self, rows: int) -> pl.DataFrame: ...

    def last_row(self) -> pl.DataFrame: ...

    def sample(self, rows: int) -> pl.DataFrame:
        """At most `rows` of the rows, which are more, in runs spread over the whole table."""

    def scan(self) -> pl.LazyFrame: ...

    def count(self) -> int: ...

    def map(
        self,
        work: Callable[[pl.DataFrame], T],
        progress: Progress,
        numbers: Mapping[str, BareNumbers] | None = None,
    ) -> list[T]:
        """`work` on each batch of rows in turn, with only a few batches in memory.

        In any batch, a column in `numbers` may come as Float64 in place of its text, if each
        of its cells is missing or a finite number that nothing in its spelling puts in doubt.
        """


@dataclass
class Source:
    """An opened file or frame. Its layout has no columns yet."""

    name: str
    cells: Cells
    layout: Layout
    place: Place = row_number
    unnamed: tuple[str, ...] = ()
    late_notes: Sequence[str] = ()
    """What turns up only once every row has been read."""


class FrameCells:
    """Cells in memory, or in a file that Polars scans."""

    is_counted = True
    parquet_file: Path | None = None
    """The file, if the cells are just those of one Parquet file."""

    def __init__(
        self, frame: pl.DataFrame | pl.LazyFrame, name: str = "The table", rows: int | None = None
    ) -> None:
        self._frame, self._name = frame, name
        self._rows = len(frame) if isinstance(frame, pl.DataFrame) else rows
        self.schema = frame.collect_schema()

    def head(self, rows: int) -> pl.DataFrame:
        return _collected(self._frame.head(rows))

    def last_row(self) -> pl.DataFrame:
        return self.scan().tail(1).collect()

    def sample(self, rows: int) -> pl.DataFrame:
        if self.count() * len(self.schema) <= _BATCH_CELLS:
            return self.scan().gather_every(-(-self.count() // rows)).collect()
        runs = min(SAMPLE_RUNS, rows)
        starts = (self.count() * run // runs for run in range(runs))
        return pl.concat(self.scan().slice(start, rows // runs) for start in starts).collect()

    def scan(self) -> pl.LazyFrame:
        return self._frame.lazy()

    def count(self) -> int:
        if self._rows is None:
            self._rows = int(self.scan().select(pl.len()).collect().item())
        return self._rows

    def map(
        self,
        work: Callable[[pl.DataFrame], T],
        progress: Progress,
        numbers: Mapping[str, BareNumbers] | None = None,
    ) -> list[T]:
        results, done = [], 0
        for batch in self._batches(max(_BATCH_CELLS // len(self.schema), _FEWEST_BATCH_ROWS)):
            results.append(work(batch))
            done += len(batch)
            progress("Reading", done, self.count())
        return results

    def _batches(self, rows: int) -> Iterator[pl.DataFrame]:
        try:
            if self.count() <= rows:
                yield _collected(self._frame)
            elif isinstance(self._frame, pl.DataFrame):
                yield from self._frame.iter_slices(rows)
            else:
                yield from self._frame.collect_batches(chunk_size=rows)
        except (pl.exceptions.PolarsError, OSError) as error:
            raise damaged(self._name, error) from error


def _collected(frame: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
    return frame if isinstance(frame, pl.DataFrame) else frame.collect()


def damaged(name: str, error: BaseException) -> InputError:
    cause = next(iter(str(error).splitlines()), type(error).__name__)[:200]
    return InputError(f"{name} cannot be read: {cause}. Save or download it again.")

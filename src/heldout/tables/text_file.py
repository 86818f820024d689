"""A big delimited file, read a block at a time so that memory does not grow with its size."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import polars as pl

from heldout.results import Progress, no_progress
from heldout.tables.cells import SAMPLE_RUNS
from heldout.tables.limits import MOST_CELL_CHARACTERS, MOST_ROW_BYTES
from heldout.tables.schema import Dialect

T = TypeVar("T")
U = TypeVar("U")
BLOCK_BYTES = 4_000_000


class IrregularError(Exception):
    """The text is not one that Polars reads faithfully."""


class TextFile:
    """UTF-8 text, taken to be regular until a block shows otherwise.

    Regular text has a row after each of `lines_before_rows` lines, none ragged or empty, and
    quotes only around cells. `rewrite` gives a regular copy under one header line, or says what
    is wrong with the file.
    """

    def __init__(
        self,
        path: Path,
        dialect: Dialect,
        names: Sequence[str],
        lines_before_rows: int,
        *,
        rows: int | None = None,
        rewrite: Callable[[], tuple[Path, Dialect]] | None = None,
        sample: pl.DataFrame | None = None,
    ) -> None:
        self.path, self.dialect, self.lines_before_rows = path, dialect, lines_before_rows
        self.schema = pl.Schema(dict.fromkeys(names, pl.String()))
        self._rows, self._rewrite, self._sample = rows, rewrite, sample
        self._last_row: pl.DataFrame | None = None

    @property
    def is_counted(self) -> bool:
        return self._rows is not None

    def head(self, rows: int) -> pl.DataFrame:
        return self.scan().head(rows).collect() if self._sample is None else self._sample.head(rows)

    def last_row(self) -> pl.DataFrame:
        if self._last_row is None:
            self.map(len, no_progress)
        assert self._last_row is not None
        return self._last_row

    def sample(self, rows: int) -> pl.DataFrame:
        runs, end = min(8 * SAMPLE_RUNS, rows), _end_of_rows(self.path)
        size, pieces = end * rows // (self.count() * runs), []
        with self._at_first_row() as file:
            first = file.tell()
            for run in range(runs):
                if run:
                    file.seek(max(first + (end - first) * run // runs, file.tell()) - 1)
                    file.readline()
                # A run that starts inside a quoted cell does not parse, and is done without.
                with suppress(IrregularError):
                    if file.tell() < end:
                        pieces.append(
                            self._parse_checked(self._whole_rows(file, file.tell(), size, end))
                        )
        return pl.concat([self.schema.to_frame(), *(piece.head(rows // runs) for piece in pieces)])

    def scan(self) -> pl.LazyFrame:
        rows = self.count()
        skip = self.lines_before_rows
        return pl.scan_csv(self.path, skip_lines=skip, glob=False, **self._options()).head(rows)

    def count(self) -> int:
        return sum(self.map(len, no_progress)) if self._rows is None else self._rows

    def map(self, work: Callable[[pl.DataFrame], T], progress: Progress) -> list[T]:
        def parse_and_work(block: bytes) -> tuple[int, tuple[Any, ...], T]:
            cells = self.parse(block) if self._rewrite is None else self._parse_checked(block)
            return len(cells), cells.row(-1), work(cells)

        try:
            done = list(in_parallel(parse_and_work, self.blocks("Reading", progress)))
        except IrregularError:
            assert self._rewrite is not None
            self.path, self.dialect = self._rewrite()
            self.lines_before_rows, self._rewrite = 1, None
            return self.map(work, progress)
        self._rows, self._rewrite = sum(rows for rows, _, _ in done), None
        self._last_row = pl.DataFrame([done[-1][1]], self.schema, orient="row")
        return [result for _, _, result in done]

    def blocks(self, label: str, progress: Progress) -> Iterator[bytes]:
        """The bytes of the rows, in pieces that end where a row does."""
        # A block's fixed cost grows with the number of columns.
        size = min(max(BLOCK_BYTES, len(self.schema) * BLOCK_BYTES // 64), 32 * BLOCK_BYTES)
        end = _end_of_rows(self.path)
        with self._at_first_row() as file:
            while (start := file.tell()) < end:
                block = self._whole_rows(file, start, size, end)
                yield block
                progress(label, start + len(block), end)

    def parse(self, block: bytes) -> pl.DataFrame:
        return pl.scan_csv(block, **self._options()).collect()

    def rows_of(self, block: bytes) -> pl.Series:
        """Each row's text, without its line end."""
        lines = pl.scan_lines(block).collect().to_series()
        if not self.dialect.quoted or b'"' not in block:
            return lines
        is_odd = lines.str.count_matches('"', literal=True) % 2
        if not is_odd.sum():
            return lines
        # Some cells span lines, and must keep the line ends that they have.
        lines = pl.Series([block.decode().removesuffix("\n")]).str.split("\n").explode()
        row = ((is_odd.cum_sum() - is_odd) % 2 == 0).cum_sum()
        joined = lines.to_frame("line").group_by(row.alias("row"), maintain_order=True)
        return joined.agg(pl.col("line").str.join("\n").str.strip_suffix("\r")).get_column("line")

    @contextmanager
    def _at_first_row(self) -> Iterator[BinaryIO]:
        with self.path.open("rb") as file:
            for _ in range(self.lines_before_rows):
                file.readline()
            yield file

    def _whole_rows(self, file: BinaryIO, start: int, size: int, end: int) -> bytes:
        file.seek(min(start + size, end))
        stop = min(file.tell() + len(file.readline(MOST_ROW_BYTES)), end)
        file.seek(start)
        pieces: list[bytes] = [file.read(stop - start)]
        in_quotes = self.dialect.quoted and b'"' in pieces[0] and pieces[0].count(b'"') % 2
        while in_quotes and file.tell() < min(end, stop + MOST_ROW_BYTES):
            pieces.append(file.readline(MOST_ROW_BYTES))
            in_quotes = pieces[-1].count(b'"') % 2 == 0
        if file.tell() >= stop + MOST_ROW_BYTES or stop - start >= size + MOST_ROW_BYTES:
            raise IrregularError
        return b"".join(pieces)

    def _parse_checked(self, block: bytes) -> pl.DataFrame:
        try:
            cells = self.parse(block)
        except pl.exceptions.PolarsError as error:
            raise IrregularError from error
        ends = (cells.to_series(0), cells.to_series(-1))
        repeats_header = all((column == column.name).any() for column in ends)
        if (
            repeats_header
            or self._joins_rows(cells, block)
            or self._has_gaps(cells, block)
            or _has_huge_cell(cells, block)
        ):
            raise IrregularError
        return cells

    def _joins_rows(self, cells: pl.DataFrame, block: bytes) -> bool:
        """Whether two stray quotes may have made one cell of several whole rows."""
        if self.dialect.separator != "\t" or b'"' not in block:
            return False
        lines = block.count(b"\n") + (not block.endswith(b"\n"))
        return lines > len(cells) and block.count(b"\t") == lines * (cells.width - 1)

    def _has_gaps(self, cells: pl.DataFrame, block: bytes) -> bool:
        """Whether a row is empty or short. Polars pads such rows without a word."""
        blank = pl.all().str.strip_chars().fill_null("") == ""
        last = cells.to_series(-1).alias("")
        suspects = cells.filter(last.is_null() | (last <= " "))
        if suspects.is_empty():
            return False
        separator = self.dialect.separator
        inside = cells.select(pl.all().str.count_matches(separator, literal=True).sum())
        between = block.count(separator.encode()) - sum(inside.row(0))
        is_ragged = between != len(cells) * (cells.width - 1)
        return is_ragged or suspects.select(pl.all_horizontal(blank).any()).item() is True

    def _options(self) -> dict[str, Any]:
        return {
            "has_header": False,
            "schema": self.schema,
            "separator": self.dialect.separator,
            "quote_char": '"' if self.dialect.quoted else None,
        }


def in_parallel(work: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """Results in order, with only a few items taken ahead (`Executor.map` would take them all)."""
    workers = min(pl.thread_pool_size(), 8)
    with ThreadPoolExecutor(workers) as pool:
        running: deque[Future[U]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > workers:
                yield running.popleft().result()
        for future in running:
            yield future.result()


def _end_of_rows(path: Path) -> int:
    """The file's length without the blank lines at its end."""
    with path.open("rb") as file:
        start = file.seek(max(path.stat().st_size - 4096, 0))
        return start + len(file.read().rstrip(b"\r\n"))


def _has_huge_cell(cells: pl.DataFrame, block: bytes) -> bool:
    if len(block) <= MOST_CELL_CHARACTERS:
        return False
    longest = cells.select(pl.all().str.len_chars().max().fill_null(0)).row(0)
    return bool(max(longest) > MOST_CELL_CHARACTERS)

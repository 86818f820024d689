"""A big delimited file, read a block at a time so that memory does not grow with its size."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import polars as pl

from heldout.results import Progress, no_progress
from heldout.tables.cells import SAMPLE_RUNS, BareNumbers
from heldout.tables.formats.blocks import Block, IrregularError, csv_options
from heldout.tables.limits import MOST_ROW_BYTES
from heldout.tables.schema import Dialect

T = TypeVar("T")
U = TypeVar("U")
BLOCK_BYTES = 8_000_000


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
                            self._whole_rows(file, file.tell(), size, end).checked_cells()
                        )
        return pl.concat([self.schema.to_frame(), *(piece.head(rows // runs) for piece in pieces)])

    def scan(self) -> pl.LazyFrame:
        rows = self.count()
        skip, options = self.lines_before_rows, csv_options(self.schema, self.dialect)
        return pl.scan_csv(self.path, skip_lines=skip, glob=False, **options).head(rows)

    def count(self) -> int:
        return sum(self.map(len, no_progress)) if self._rows is None else self._rows

    def map(
        self,
        work: Callable[[pl.DataFrame], T],
        progress: Progress,
        numbers: Mapping[str, BareNumbers] | None = None,
    ) -> list[T]:
        def parse_and_work(block: Block) -> tuple[int, tuple[Any, ...], T]:
            cells = block.checked_cells(numbers) if self._rewrite else block.cells(numbers)
            return len(cells), cells.row(-1), work(cells)

        try:
            done = list(in_parallel(parse_and_work, self.blocks("Reading", progress)))
        except IrregularError:
            assert self._rewrite is not None
            self.path, self.dialect = self._rewrite()
            self.lines_before_rows, self._rewrite = 1, None
            return self.map(work, progress, numbers)
        self._rows, self._rewrite = sum(rows for rows, _, _ in done), None
        self._last_row = pl.DataFrame([done[-1][1]], self.schema.names(), orient="row").cast(
            pl.String
        )
        return [result for _, _, result in done]

    def blocks(self, label: str, progress: Progress) -> Iterator[Block]:
        """The bytes of the rows, in pieces that end where a row does."""
        # A block's fixed cost grows with the number of columns.
        size = min(max(BLOCK_BYTES, len(self.schema) * BLOCK_BYTES // 128), 16 * BLOCK_BYTES)
        end = _end_of_rows(self.path)
        with self._at_first_row() as file:
            while (start := file.tell()) < end:
                block = self._whole_rows(file, start, size, end)
                yield block
                progress(label, start + len(block.text), end)

    @contextmanager
    def _at_first_row(self) -> Iterator[BinaryIO]:
        with self.path.open("rb") as file:
            for _ in range(self.lines_before_rows):
                file.readline()
            yield file

    def _whole_rows(self, file: BinaryIO, start: int, size: int, end: int) -> Block:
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
        return Block(b"".join(pieces), self.schema, self.dialect)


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

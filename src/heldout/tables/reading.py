"""Any file or frame as a table."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from msgspec import structs

from heldout.errors import InputError, check_name, listed
from heldout.results import Progress, no_progress
from heldout.tables.cells import FrameCells, Source
from heldout.tables.formats.files import find_files, open_file, with_partitions
from heldout.tables.formats.frames import to_polars
from heldout.tables.formats.headers import column_names, numbered
from heldout.tables.kinds.guesses import Hints
from heldout.tables.kinds.parsing import MISSING, as_text
from heldout.tables.kinds.survey import Survey
from heldout.tables.limits import check_width
from heldout.tables.names import col, folded
from heldout.tables.options import GUESS, ReadOptions
from heldout.tables.schema import Column, Layout
from heldout.tables.table import Table

# What pandas and readr call a first column that had no name.
_MADE_UP_NAME = re.compile(r"Unnamed: 0(\.\d+)?|\.\.\.1")


def read_table(
    source: Any,
    options: ReadOptions = GUESS,
    *,
    like: Sequence[Column] = (),
    as_text: Sequence[str] = (),
    groups: Sequence[str] = (),
    times: Sequence[str] = (),
    dropped: Sequence[str] = (),
    has_features: bool = True,
    code_page: str = "utf-8",
    progress: Progress = no_progress,
) -> Table:
    """Open a path, a pattern, a list of paths, a pandas, Polars or Arrow table, or a 2-D array.

    Columns named in `like` get those kinds, and a cell that does not fit is an error. Those in
    `as_text` are ids: they stay text, and only an empty cell is missing. For both, a name that
    differs only in letter case or spacing is taken to mean the same column.

    In `groups`, an `A7` among numbers makes the column text, where it would otherwise be missing.
    In `times`, digits such as nanoseconds since 1970 are numbers, where they would be ids.
    Dates that fit both day first and month first stay text, rather than being refused, where no
    model reads them: in `dropped`, and in a file of labels or predictions, without features.
    A few accents cannot tell one single-byte encoding from another, so an earlier file's
    `code_page` is then taken.
    """
    if isinstance(source, Table):
        return source
    _check_options(options)
    opened = _open(source, options)
    guessed = options.encoding is None and {opened.layout.dialect.encoding, code_page}
    if guessed and len(guessed) > 1 and all(map(_is_single_byte, guessed)):
        options = structs.replace(options, encoding=code_page)
        opened = _open(source, options)
    expected = {column.name for column in like}
    is_numbered = expected and all(re.fullmatch(r"column_\d+", name) for name in expected)
    if is_numbered and options.header is None and expected.isdisjoint(opened.cells.schema):
        # The earlier batch had no header, so this one's first row is data too.
        opened = _open(source, structs.replace(options, header=False))
    check_width(len(opened.cells.schema), opened.name)
    known = [*(column.name for column in like), *as_text]
    opened = _renamed(opened, known, 0 if is_numbered else len(like))
    names = opened.cells.schema
    if len(names) > 1 and _MADE_UP_NAME.fullmatch(first := next(iter(names))):
        opened = replace(opened, layout=structs.replace(opened.layout, row_names=first))
    for name in options.text:
        check_name("column", name, names, opened.name)
    settled = {name: Column(name, "string", MISSING) for name in options.text}
    settled |= {column.name: column for column in like}
    settled |= {name: Column(name, "string", key=True) for name in as_text}
    unused = [name for name in (dropped if has_features else names) if name not in times]
    hints = Hints(options, settled, groups, times, unused)
    return Table(opened, Survey(opened, hints), progress)


def _is_single_byte(encoding: str) -> bool:
    high = bytes(range(128, 256))
    return not encoding.startswith("utf") and len(high.decode(encoding, "replace")) == len(high)


def _check_options(options: ReadOptions) -> None:
    if options.decimal not in (None, ".", ","):
        raise InputError(f"--decimal takes '.' or ',', but got {options.decimal!r}.")
    if options.skip is not None and options.skip < 0:
        raise InputError(f"--skip takes a number of lines, but got {options.skip}.")
    if options.date_format is not None:
        try:
            if "%" not in options.date_format:
                raise pl.exceptions.ComputeError
            pl.Series(["?"]).str.to_datetime(options.date_format, strict=False)
        except pl.exceptions.PolarsError:
            raise InputError(
                f"{options.date_format!r} is no date format. Write one like '%d/%m/%Y %H:%M'."
            ) from None


def _open(source: Any, options: ReadOptions) -> Source:
    given = source if isinstance(source, (list, tuple)) else [source]
    if not given or not all(isinstance(one, (str, os.PathLike)) for one in given):
        return Source("the table", FrameCells(to_polars(source)), Layout())
    paths = [(path, Path(one).expanduser()) for one in given for path in find_files(one)]
    twice = [path for path, uses in Counter(p.resolve() for p, _ in paths).items() if uses > 1]
    if twice:
        raise InputError(f"{twice[0].name} is given twice. Name each file once.")
    sources = [with_partitions(open_file(path, options), path, root) for path, root in paths]
    return _stacked(sources) if sources[1:] else sources[0]


def _renamed(source: Source, known: Sequence[str], width: int = 0) -> Source:
    """Names without surrounding space, and spelt as `known` spells them.

    If the table has the `width` of an earlier one, a column that was nameless there may have a
    name here, and is known by its place.
    """
    written = source.cells.schema.names()
    names, _ = column_names(written, source.name)
    uses, present = Counter(map(_loosely, names)), set(names)
    spelling = {_loosely(name): name for name in known if name not in present}
    wanted = [spelling.get(_loosely(n), n) if uses[_loosely(n)] == 1 else n for n in names]
    lacking, new = set(known) - set(wanted), set(wanted) - set(known)
    if len(wanted) == width > len(new):
        places = zip(wanted, numbered(width), strict=True)
        wanted = [made if name in new and made in lacking else name for name, made in places]
    if wanted == written:
        return source
    frame = source.cells.scan().rename(dict(zip(written, wanted, strict=True)))
    return replace(source, cells=FrameCells(frame, source.name))


def _loosely(name: str) -> str:
    return folded(name.replace("_", " "))


def _stacked(sources: list[Source]) -> Source:
    """Several files as one table, in the format of the first."""
    first = _renamed(sources[0], ())
    names = first.cells.schema.names()
    sources = [first, *(_continuing(source, first) for source in sources[1:])]
    dtypes = {
        name: {source.cells.schema[name] for source in sources} - {pl.Null()} for name in names
    }

    def aligned(source: Source, name: str) -> pl.Expr:
        agree = len(dtypes[name]) <= 1 or all(dtype.is_numeric() for dtype in dtypes[name])
        return col(name) if agree else as_text(col(name), source.cells.schema[name]).alias(name)

    def place(position: int) -> str:
        for source in sources:
            if position < source.cells.count():
                break
            position -= source.cells.count()
        return f"{source.place(position)} of {source.name}"

    frames = [
        source.cells.scan().select(aligned(source, name) for name in names) for source in sources
    ]
    rows = sum(source.cells.count() for source in sources)
    name = f"{first.name} and {len(sources) - 1:,} more"
    notes = tuple(dict.fromkeys(note for source in sources for note in source.layout.notes))
    cells = FrameCells(pl.concat(frames, how="vertical_relaxed"), name, rows)
    return Source(name, cells, structs.replace(first.layout, notes=notes), place, first.unnamed)


def _continuing(source: Source, first: Source) -> Source:
    names = first.cells.schema.names()
    source = _renamed(source, names)
    own = source.cells.schema.names()
    if differing := [name for name in (*names, *own) if (name in names) != (name in own)]:
        lacks_header = numbered(len(own)) in (tuple(own), tuple(names))
        raise InputError(
            f"{source.name} and {first.name} cannot be one table: only one of them has "
            + ("a header" if lacks_header else listed(differing))
            + ". Give files with the same columns."
        )
    return source

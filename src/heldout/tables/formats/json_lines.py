"""JSON Lines, and JSON files that hold a whole table."""

import json
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import polars as pl
from msgspec import structs

from heldout.errors import InputError
from heldout.tables.cells import FrameCells, Source
from heldout.tables.formats.frames import to_polars
from heldout.tables.formats.text import HEAD_BYTES, Text
from heldout.tables.limits import MOST_EMPTY_CELLS, MOST_UNPACKED_BYTES
from heldout.tables.schema import Layout

Record = dict[str, Any]
_EXAMPLE = '{"age": 41, "label": "yes"}'


def open_json(text: Text, layout: Layout) -> Source:
    first, *further = [*islice(filter(None, map(str.strip, text.lines())), 2)] or [""]
    is_one_object = first == "{" or (".json." in f"{layout.suffix}." and first and not further)
    if first.startswith("[") or is_one_object:
        cells = FrameCells(_document(text))
        return Source(text.name, cells, structs.replace(layout, format="json"))
    return Source(text.name, _line_cells(text), layout)


def _line_cells(text: Text) -> FrameCells:
    if text.path.stat().st_size > HEAD_BYTES and text.encoding == "utf-8":
        _check_keys(_line_records(text.head_lines(), text.name), text.name)
        try:
            cells = FrameCells(pl.scan_ndjson(text.path, infer_schema_length=None), text.name)
            cells.head(1)
            return cells
        except pl.exceptions.PolarsError:
            pass  # Python's parser takes NaN and mixed types, and names the line of a fault.
    return FrameCells(_frame(_line_records(text.lines(), text.name), text.name))


def _line_records(lines: Iterable[str], name: str) -> list[Record]:
    records = []
    for number, line in enumerate(lines, 1):
        if line.strip():
            records.append(_parsed(line, name, number))
            if not isinstance(records[-1], dict):
                raise InputError(
                    f"{name}, line {number:,}, is no JSON object. "
                    f"Each line must be one row, such as {_EXAMPLE}."
                )
    return records


def _document(text: Text) -> pl.DataFrame | pl.LazyFrame:
    """A list of rows, alone or under a key; or an object of columns, as pandas writes."""
    if text.path.stat().st_size > MOST_UNPACKED_BYTES:
        raise InputError(f"{text.name} is too big for one JSON document. Save it as JSON Lines.")
    whole = _parsed("".join(text.lines()), text.name, 1)
    if isinstance(whole, dict):
        if columns := _as_columns(whole):
            return to_polars(columns)
        lists = list(filter(_are_rows, whole.values()))
        whole = lists[0] if len(lists) == 1 else [whole]
    if not _are_rows(whole):
        raise InputError(
            f"{text.name} is no list of rows. Each row must be an object, such as {_EXAMPLE}."
        )
    return _frame(whole, text.name)


def _as_columns(whole: Record) -> Record | None:
    """If the members are lists of values of one length, or objects with the same keys."""
    first = next(iter(whole.values()), None)
    if not all(type(one) is type(first) and not _are_rows(one) for one in whole.values()):
        return None
    if isinstance(first, dict) and all(one.keys() == first.keys() for one in whole.values()):
        return {name: [one[row] for row in first] for name, one in whole.items()}
    return whole if isinstance(first, list) and len(set(map(len, whole.values()))) == 1 else None


def _are_rows(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {dict}


def _frame(records: list[Record], name: str) -> pl.DataFrame | pl.LazyFrame:
    _check_keys(records, name)
    return to_polars(records) if records else pl.DataFrame()


def _check_keys(records: list[Record], name: str) -> None:
    """Every key is a column, so rows with keys of their own make a table far beyond the file."""
    keys = len(set(chain.from_iterable(records)))
    if keys * len(records) - sum(map(len, records)) > MOST_EMPTY_CELLS:
        raise InputError(
            f"{name} has {keys:,} different keys in {len(records):,} rows, which makes more than "
            f"the limit of {MOST_EMPTY_CELLS:,} empty cells. Give every row the same keys."
        )


def _parsed(document: str, name: str, first_line: int) -> Any:
    try:
        return json.loads(document.rstrip())
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", "it is too long or too deeply nested")
        raise InputError(
            f"{name}, line {line:,}, is not valid JSON ({cause}). Mend it: the file must have one "
            "object on each line, or be one list of objects."
        ) from None

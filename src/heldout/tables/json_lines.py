"""JSON Lines, and JSON files that hold one list of records."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl
from msgspec import structs

from heldout.errors import InputError
from heldout.tables.cells import FrameCells, Source
from heldout.tables.frames import to_polars
from heldout.tables.limits import MOST_UNPACKED_BYTES
from heldout.tables.schema import Layout
from heldout.tables.text import HEAD_BYTES, Text


def open_json(text: Text, layout: Layout) -> Source:
    if next(filter(str.strip, text.lines()), "").lstrip().startswith("["):
        frame = to_polars(_listed_records(text))
        return Source(text.name, FrameCells(frame), structs.replace(layout, format="json"))
    return Source(text.name, _line_cells(text), layout)


def _line_cells(text: Text) -> FrameCells:
    if text.path.stat().st_size > HEAD_BYTES and text.encoding == "utf-8":
        try:
            cells = FrameCells(pl.scan_ndjson(text.path, infer_schema_length=None), text.name)
            cells.head(1)
            return cells
        except pl.exceptions.PolarsError:
            pass  # Python's parser takes NaN and mixed types, and names the line of a fault.
    records = list(_line_records(text))
    return FrameCells(to_polars(records) if records else pl.DataFrame())


def _line_records(text: Text) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(text.lines(), 1):
        if line.strip():
            record = _parsed(line, text.name, number)
            if not isinstance(record, dict):
                raise InputError(
                    f"{text.name}, line {number:,}, is no JSON object. "
                    'Each line must be one row, such as {"age": 41, "label": "yes"}.'
                )
            yield record


def _listed_records(text: Text) -> list[dict[str, Any]]:
    if text.path.stat().st_size > MOST_UNPACKED_BYTES:
        raise InputError(f"{text.name} is too big for one JSON list. Save it as JSON Lines.")
    records: list[Any] = _parsed("".join(text.lines()), text.name, 1)
    if not records or not all(isinstance(record, dict) for record in records):
        raise InputError(
            f"{text.name} is no list of rows. Each row must be an object, such as "
            '{"age": 41, "label": "yes"}.'
        )
    return records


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

"""What a user may say about how a file is written."""

from msgspec import Struct


class ReadOptions(Struct, frozen=True, kw_only=True):
    """Whatever is None is guessed.

    `skip` counts the lines above the header. `missing` lists further spellings of a missing
    value, and `text` the columns that stay text whatever they look like.
    """

    header: bool | None = None
    skip: int | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = ()
    text: tuple[str, ...] = ()


GUESS = ReadOptions()

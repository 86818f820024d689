"""A file's bytes as lines of text."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from heldout.errors import InputError
from heldout.tables.limits import MOST_ROW_BYTES
from heldout.tables.paths import scratch_file

HEAD_BYTES = 1_000_000
_SAMPLE_BYTES = 1_000_000
_FEWEST_LINES = 20
# What programs save tables in. Given all that it knows, the detector takes a few accents for a
# rare code page, and base64 for UTF-7.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be"),
    *("gb18030", "big5hkscs", "cp932", "cp949", "euc_jis_2004", "iso2022_jp_2"),
    *(f"cp{page}" for page in (874, *range(1250, 1259))),
    *("iso8859-2", "koi8-r", "mac-roman"),
)


class Text:
    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        self.path, self.name = path, name
        self.encoding = self._codec(encoding or _detected(_telling_bytes(path)))

    def lines(self) -> Iterator[str]:
        """Every line, with the line end that it has."""
        # Undecodable bytes become lone surrogates, which lets the error name their line.
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with self.path.open(encoding=encoding, newline="", errors="surrogateescape") as file:
            number = 0
            try:
                while line := file.readline(MOST_ROW_BYTES):
                    number += 1
                    if len(line) == MOST_ROW_BYTES:
                        raise self._too_long(number)
                    if not line.isascii():
                        line.encode()
                    yield line
            except UnicodeError:
                raise InputError(
                    f"{self.name} is not {self.encoding} text (see line {max(number, 1):,}). "
                    "Name its --encoding, such as gb18030, big5 or cp1252."
                ) from None

    def head_lines(self) -> list[str]:
        """About the first megabyte, if possible not ending inside a quoted cell."""
        lines, size, quotes = [], 0, 0
        for line in self.lines():
            lines.append(line)
            size, quotes = size + len(line), quotes + line.count('"')
            is_enough = size > HEAD_BYTES and len(lines) >= _FEWEST_LINES
            if (is_enough and quotes % 2 == 0) or size > 4 * _SAMPLE_BYTES:
                break
        return lines

    def as_utf8(self) -> Path:
        """The file itself, or a copy if it is in another encoding."""
        if self.encoding.startswith("utf-8"):
            return self.path
        copy = scratch_file()
        with copy.open("w", encoding="utf-8", newline="") as file:
            file.writelines(self.lines())
        return copy

    def _codec(self, encoding: str | None) -> str:
        if encoding is None:
            raise InputError(
                f"{self.name} is not a table that heldout reads: delimited text, Parquet, Arrow, "
                "JSON Lines or a workbook. If it is text, name its --encoding."
            )
        try:
            "a".encode(encoding)
        except LookupError:
            raise InputError(
                f"There is no encoding {encoding!r}. Try utf-8, gb18030, big5 or cp1252."
            ) from None
        return codecs.lookup(encoding).name

    def _too_long(self, number: int) -> InputError:
        return InputError(
            f"{self.name}, line {number:,}, is longer than the limit of {MOST_ROW_BYTES:,} "
            "characters. Each row of the table must be on a line of its own."
        )


def _telling_bytes(path: Path) -> bytes:
    """The first cells that are not ASCII, once each. Digits and repeats mislead the detector."""
    with path.open("rb") as file:
        head = piece = file.read(_SAMPLE_BYTES)
        if b"\0" in head or b"\x1b$" in head:  # UTF-16, ISO-2022, or no text at all.
            return head
        while piece and piece.isascii():
            piece = file.read(_SAMPLE_BYTES)
        cells = re.split(rb"[,;\t\r\n]", piece + file.readline(_SAMPLE_BYTES))
    return b"".join(dict.fromkeys(cell + b"\n" for cell in cells if not cell.isascii()))


def _detected(sample: bytes) -> str | None:
    if not sample:
        return "utf-8"
    import chardet

    return chardet.detect(sample, compat_names=False, include_encodings=_ENCODINGS)["encoding"]

"""Options that several commands share."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from heldout.tables.options import ReadOptions

Json = Annotated[bool, Parameter(help="Print one JSON object instead of text.")]


@Parameter(name="*", group="Reading files")
@dataclass(frozen=True, kw_only=True)
class Reading:
    no_header: bool = False
    "The first line is data. Columns are then named column_1, column_2, ..."
    separator: str | None = None
    "The character between cells, if the guess is wrong."
    encoding: str | None = None
    "The text encoding, such as gb18030 or big5, if the guess is wrong."
    sheet: str | None = None
    "The sheet of a workbook."
    decimal: str | None = None
    "The decimal mark: a full stop or a comma."
    date_format: str | None = None
    "How dates are spelt, such as %d/%m/%Y."

    def options(self) -> ReadOptions:
        return ReadOptions(
            header=False if self.no_header else None,
            separator=self.separator,
            encoding=self.encoding,
            sheet=self.sheet,
            decimal=self.decimal,
            date_format=self.date_format,
        )


GUESS = Reading()
